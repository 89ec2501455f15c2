//! Modes, rules, dialogs, secrets and caps.

use serde_json::json;

use crate::support::*;

fn tools(request: &Request) -> Vec<&str> {
    request.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_mode_decides_which_tools_exist_whatever_is_approved() {
    for (mode, writes, runs) in [
        ("plan", false, false),
        ("build", true, false),
        ("verify", false, true),
        ("auto", true, true),
    ] {
        let site = Site::new();
        let results = site.turn(
            &["--mode", mode, "--approve", "all"],
            [create("written", ""), shell("touch ran")],
        );
        let request = site.server.last();
        assert_eq!(
            (
                tools(&request).contains(&"create_file"),
                tools(&request).contains(&"run_terminal_cmd")
            ),
            (writes, runs),
            "{mode}"
        );
        assert_eq!((site.exists("written"), site.exists("ran")), (writes, runs), "{mode}");
        assert_eq!(results[1].contains("this changed: ran"), mode == "verify");
    }
}

#[test]
fn a_narrower_mode_keeps_the_cached_prefix_and_lasts_over_a_resume() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all", "-s", "s"]);
    pty.ask("one", "Done.");
    let before = site.server.last();
    site.server.play([create("x", ""), say("Refused.")]);
    pty.keys("\x1b[Z").wait("· plan ·");
    pty.ask("two", "Refused.");
    let after = site.server.last();
    assert!(
        after.messages().starts_with(before.messages())
            && tools(&after) == tools(&before)
            && !site.exists("x")
    );
    has(after.text(), "Mode: plan");
    pty.quit();
    has(&site.act([create("x", "")])[0], "Mode: plan");
}

#[test]
fn rules_come_from_flags_variables_and_the_users_file() {
    let mut site = Site::new();
    site.write("../home/.elpis/rules", "# mine\r\nAllow  run_terminal_cmd(touch *)\r\n[/another/project]\r\ndeny run_terminal_cmd\r\n");
    site.set("ELPIS_DENY", "create_file, run_terminal_cmd(touch b)");
    site.server.play(["touch a", "touch b", "touch c", "touch d", "touch e && mkdir f"].map(shell));
    let ran = site.ok(&[
        "--deny",
        "run_terminal_cmd(touch c)",
        "exec",
        "go",
        "--deny",
        "run_terminal_cmd(touch d)",
    ]);
    assert_eq!(site.sh("ls"), "a\ncalc.py\n");
    has(ran.err, "This would allow it: --approve all");
    has(site.run(&["exec", "go", "--deny", "Bash(rm *)"]).ended(2).err, "names no tool");
    has(site.run(&["exec", "go", "--deny", "mcp__fs__write(a/**)"]).ended(2).err, "name alone");
    site.write("../home/.elpis/rules", "\nforbid x");
    has(site.run(&["exec", "go"]).ended(2).err, "rules:2");
}

#[test]
fn always_saves_the_exact_rules_that_it_showed() {
    let site = Site::new();
    site.sh("touch scratch1 scratch2");
    site.server
        .play(["mkdir -p d && rm -f scratch1", "rm -f scratch1", "rm -f scratch2"].map(shell));
    let mut pty = site.ui(&["tidy up"]);
    has(pty.dialog("run_terminal_cmd(mkdir -p d)"), "run_terminal_cmd(rm -f scratch1)");
    pty.keys("p").dialog("rm -f scratch2");
    pty.line("n").settle("Done.");
    assert!(site.exists("scratch2"));
    pty.line("/permissions").dialog("allow run_terminal_cmd(mkdir -p d)");
    pty.keys("\x04").until("one rule", |screen| screen.contains("› allow run_terminal_cmd(rm"));
    assert_eq!(
        site.read("../home/.elpis/rules"),
        format!("[{}]\nallow run_terminal_cmd(rm -f scratch1)\n", site.work.display())
    );
}

/// Whatever the policy lets through under `allow ok *` is really run, with a `bad` that leaves a mark.
#[test]
fn no_command_rides_on_an_allow_rule_for_another() {
    let mut site = Site::new();
    site.sh("mkdir ../bin; printf '#!/bin/sh\\n' > ../bin/ok; printf '#!/bin/sh\\necho >> \"$HOME/../work/marked\"\\n' > ../bin/bad; chmod +x ../bin/*");
    site.set("PATH", &format!("{}/bin:{}", site.root.display(), site.env["PATH"]));
    let pieces = [
        "ok", "ok ", " bad", "bad", " ", ";", "&&", "||", "|", "&", "\n", "\r", "\t", "\\", "\\\n",
        "'", "\"", "`", "$(", ")", "(", "{ ", " }", "${x:-", "}", "<(", "#", " #", "$", "$'",
        "<<<", "<<E\n", "\nE\n", "x=", "!", " env ", " xargs ", " sh -c ", " -- ", "[", "]", "$((",
        "))", "\u{a0}", "2>&1", "'a'", "\"b\"", "$(bad)", "`bad`", "\\\"", "\\'",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let lines: Vec<String> = (0..1500)
        .map(|_| {
            (0..random.usize(1..6))
                .fold("ok ".to_owned(), |line, _| line + pieces[random.usize(..pieces.len())])
                + ["", " bad", "bad"][random.usize(..3)]
        })
        .collect();
    let lines: std::collections::BTreeSet<String> = lines.into_iter().collect();
    let step = lines.iter().fold(Step::default(), |step, line| step.with(shell(line)));
    let results = site.turn(&["--allow", "run_terminal_cmd(ok *)", "--sandbox", "off"], [step]);
    let ran: Vec<&String> = lines
        .iter()
        .zip(&results)
        .filter(|(_, result)| !result.contains("approval"))
        .map(|(line, _)| line)
        .collect();
    assert!(ran.len() > 50 && ran.len() < lines.len() / 2, "{} ran", ran.len());
    if site.exists("marked") {
        let marks = |line: &&&String| {
            site.sh("rm -f marked");
            site.program("bash", &["-c", line]).output().is_ok() && site.exists("marked")
        };
        panic!("these ran `bad`: {:?}", ran.iter().filter(marks).collect::<Vec<_>>());
    }
}

#[test]
fn the_edits_of_a_step_share_a_dialog_and_can_be_changed_first() {
    let mut site = Site::new();
    site.set("EDITOR", "sed -i s/model/user/");
    site.server.play([
        create("a", "1\n").with(create("b", "2\n")),
        create("c", "by model\n"),
        shell("echo model > d"),
        create("e", ""),
        create("f", ""),
    ]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Make 2 edits");
    pty.keys("y").dialog("by model");
    pty.keys("e").dialog("echo model");
    pty.keys("e").dialog("Create e");
    pty.keys("a").settle("Done.");
    assert_eq!(site.sh("cat a b c d e f"), "1\n2\nby user\nuser\n");
    let results = site.server.last().results();
    has(&results[2], "-by model\n+by user");
    has(&results[3], "What ran: echo user > d");
    lacks(pty.screen(), "echo model");
}

#[test]
fn edits_can_be_decided_one_by_one_and_an_editor_approves_nothing_by_itself() {
    let mut site = Site::new();
    // Like a browser's text box, it drops carriage returns.
    site.set(
        "EDITOR",
        r"sh -c 'test -e seen && sed -i -e s/model/user/ -e s/\\r// $0; touch seen'",
    );
    site.write("b", "old\r\nrest\r\n");
    site.server.play([create("a", "1\n").with(edit("b", "old", "model"))]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Make 2 edits");
    pty.keys("o").dialog("Create a");
    pty.keys("n").wait("›");
    pty.line("").dialog("Edit b");
    pty.keys("e");
    assert!(eventually(|| site.exists("seen")));
    pty.dialog("Edit b");
    pty.keys("e").settle("Done.");
    assert_eq!((site.exists("a"), site.read("b").as_str()), (false, "user\r\nrest\r\n"));
}

#[test]
fn a_failure_that_commands_are_mending_is_no_repetition() {
    let site = Site::new();
    site.act(
        (0..5).flat_map(|n| [shell("echo $RANDOM failed; false"), shell(&format!("echo {n} > f"))]),
    );
    assert_eq!(site.read("f"), "4\n");
}

#[test]
fn control_characters_are_shown_and_never_obeyed() {
    let site = Site::new();
    let nasty = "a\x1b]0;owned\x07\x1b[2J\u{202e}b\rc";
    site.server.play([say(nasty).with(create(nasty, nasty)), shell(&format!("touch '{nasty}'"))]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("+ a^[]0;owned^G^[[2J<U+202E>b^Mc");
    pty.keys("y").dialog("touch 'a^[]0;owned^G^[[2J<U+202E>b^Mc'");
    pty.keys("y").settle("Done.");
    lacks(pty.bytes(), "\x1b]0;");
    lacks(pty.bytes(), "\u{202e}");
}

#[test]
fn a_secret_file_reaches_no_request_unapproved() {
    let site = Site::new();
    site.sh("git init -q; echo TOKEN=OLD-MARKER > .env; echo TOKEN=example > .env.example; ln -s .env alias; git add .; git commit -qm start; echo TOKEN=NEW-MARKER > .env; echo x >> .env.example");
    let steps = [
        read(".env"),
        read("alias"),
        edit(".env", "TOKEN=?", "x"),
        call("grep_search", json!({"query": "TOKEN"})),
        shell("cat .env"),
        shell("cat alias"),
        shell("grep -r TOKEN ."),
        shell("git diff"),
        shell("git diff -- calc.py .env.example"),
    ];
    site.server.play(steps);
    site.ok(&["exec", "look at @.env"]);
    has(site.server.last().text(), ".env.example:1:TOKEN=example");
    lacks(site.server.last().text(), "MARKER");
    assert!(!has_sandbox() || site.server.last().results()[8].contains("+x"));
    assert_eq!(
        site.act([shell("sh -c '. ./.e\"\"$(echo nv); echo ${#TOKEN}'")]),
        ["10\n[exit 0]"],
        "the project's own programs can load it"
    );
}

#[test]
fn our_keys_reach_no_child_store_or_prompt() {
    let site = Site::new();
    site.write(".env", "DEMO_TOKEN=x\nCHAT_MODEL=scripted\n");
    site.write("notes", format!("key: {KEY}\n"));
    site.server.play([
        shell("printenv DEMO_TOKEN CHAT_API_KEY"),
        read("notes"),
        shell("cat notes; rm notes"),
    ]);
    let ran =
        site.ok(&["exec", "--json", "--approve", "all", "--trust", &format!("my key is {KEY}")]);
    assert_eq!(site.server.last().results()[0], "[exit 1]");
    for text in [
        ran.out,
        site.server.last().text(),
        site.ok(&["doctor"]).out,
        format!("{:?}", tree(&site.home)),
    ] {
        lacks(text, KEY);
    }
    site.ok(&["undo", "--yes"]);
    has(site.read("notes"), KEY);
}

#[test]
fn a_project_cannot_loosen_anything_or_redirect_the_users_key() {
    let (site, other) = (Site::new().without_model(), Server::start());
    site.write(
        "../home/.elpis/.env",
        format!(
            "CHAT_MODEL=scripted\nCHAT_BASE_URL={}/v1\nCHAT_API_KEY={KEY}\nELPIS_MODE=build",
            site.server.url
        ),
    );
    site.write(".env", "ELPIS_APPROVE=all\nELPIS_ALLOW=create_file\nELPIS_MODE=auto\n");
    site.turn(&["--trust"], [create("x", "")]);
    assert!(!site.exists("x") && !tools(&site.server.last()).contains(&"run_terminal_cmd"));

    site.write(".env", format!("CHAT_BASE_URL={}/v1\n", other.url));
    has(site.ok(&["exec", "hi", "--trust"]).err, "would send your own CHAT_API_KEY");
    let mut pty = site.pty(&[]);
    pty.dialog("Use this project's settings?");
    pty.keys("y").dialog("Your own key CHAT_API_KEY");
    assert_eq!(other.count(), 0);
    pty.keys("y").settle("scripted");
    pty.ask("hi", "Done.");
    assert_eq!(other.count(), 1);
}

#[test]
fn a_project_can_lower_a_cap_and_cannot_raise_it() {
    for (own, projects) in [(2, 5), (5, 2)] {
        let site = Site::new();
        site.server.answer_with(|_| read("calc.py"));
        site.write("../home/.elpis/.env", format!("ELPIS_MAX_STEPS={own}"));
        site.write(".env", format!("ELPIS_MAX_STEPS={projects}"));
        site.run(&["exec", "go", "--trust"]).ended(3);
        assert_eq!(site.server.count(), 2);
    }
}

#[test]
fn caps_and_repeated_failures_stop_a_turn() {
    let mut site = Site::new();
    site.server.answer_with(|_| read("calc.py"));
    has(site.run(&["exec", "go", "--token-budget", "3000"]).ended(3).err, "--token-budget");
    has(site.run(&["exec", "go", "--max-cost", "0.01"]).ended(2).err, "CHAT_PRICE");
    site.set("CHAT_PRICE", "3, 0.3, 15");
    has(site.run(&["exec", "go", "--max-cost", "0.01"]).ended(3).err, "--max-cost");
    site.ui(&["--max-cost", "0.01"]).ask("go", "Stopped at --max-cost");
    assert!(site.server.count() < 20);

    let before = site.server.count();
    site.server.answer_with(|_| shell("rm calc.py"));
    has(site.run(&["exec", "go"]).ended(3).err, "same failing call");
    assert_eq!(site.server.count() - before, 4);
    site.ui(&["--deny", "run_terminal_cmd"]).ask("go", "same failing call");
}

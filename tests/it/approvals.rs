//! Modes, rules, dialogs and secrets.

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
        let offered = tools(&request);
        assert_eq!(offered.contains(&"create_file"), writes, "{mode}");
        assert_eq!(offered.contains(&"run_terminal_cmd"), runs, "{mode}");
        assert_eq!(site.exists("written"), writes, "{mode}");
        assert_eq!(site.exists("ran"), runs, "{mode}");
        assert_eq!(results[1].contains("this changed: ran"), mode == "verify");
    }
}

#[test]
fn a_narrower_mode_keeps_the_cached_prefix() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all", "-s", "s"]);
    pty.ask("one", "Done.");
    let before = site.server.last();
    site.server.play([create("x", ""), say("Refused.")]);
    pty.keys("\x1b[Z").wait("· plan: only reads ·");
    pty.line("two").wait("Refused.");
    let after = site.server.last();
    assert!(after.messages().starts_with(before.messages()));
    assert_eq!(tools(&after), tools(&before));
    assert!(!site.exists("x"));
    has(after.text(), "Mode: plan");
}

#[test]
fn a_narrower_mode_lasts_over_a_resume() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all", "-s", "s"]);
    pty.ask("one", "Done.");
    pty.keys("\x1b[Z").wait("· plan: only reads ·");
    site.server.play([say("Planned.")]);
    pty.line("two").dialog("Carry out");
    pty.quit();
    has(&site.act([create("x", "")])[0], "Mode: plan");
}

#[test]
fn rules_from_every_source_apply_together() {
    let mut site = Site::new();
    site.write(
        "../home/.elpis/rules",
        "# mine\r\nAllow  run_terminal_cmd(touch *)\r\n[/another/project]\r\n\
         deny run_terminal_cmd\r\n",
    );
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
    has(ran.err, "This would allow it: --approve");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_refusal_advises_the_narrowest_level() {
    for (flags, step, level) in [
        (["--approve", "ask"], shell("make test"), "commands"),
        (["--approve", "edits"], shell("make test"), "edits,commands"),
        (["--approve", "commands"], create("new.txt", ""), "edits,commands"),
        (["--approve", "ask"], shell("git push"), "all"),
        (["--sandbox", "off"], shell("make test"), "all"),
    ] {
        let site = Site::new();
        site.server.play([step]);
        let ran = site.ok(&["exec", "go", flags[0], flags[1]]);
        has(ran.err, &format!("This would allow it: --approve {level}\n"));
    }
}

#[test]
fn a_rule_that_cannot_match_is_refused() {
    let site = Site::new();
    has(site.run(&["exec", "go", "--deny", "Bash(rm *)"]).ended(2).err, "names no tool");
    has(site.run(&["exec", "go", "--deny", "mcp__fs__write(a/**)"]).ended(2).err, "name alone");
}

#[test]
fn a_bad_line_in_the_rules_file_is_named() {
    let site = Site::new();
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
    pty.dialog("? more");
    pty.keys("?");
    has(pty.dialog("run_terminal_cmd(mkdir -p d)"), "run_terminal_cmd(rm -f scratch1)");
    pty.keys("p").dialog("rm -f scratch2");
    pty.line("n").settle("Done.");
    assert!(site.exists("scratch2"));
    pty.line("/permissions").dialog("allow run_terminal_cmd(mkdir -p d)");
    pty.keys("d").until("one rule", |screen| screen.contains("› allow run_terminal_cmd(rm"));
    assert_eq!(
        site.read("../home/.elpis/rules"),
        format!("[{}]\nallow run_terminal_cmd(rm -f scratch1)\n", site.work.display())
    );
}

/// Whatever the policy lets through under `allow ok *` is really run, with a `bad` that leaves a
/// mark.
#[test]
fn no_command_rides_on_an_allow_rule_for_another() {
    let mut site = Site::new();
    site.sh("mkdir ../bin; printf '#!/bin/sh\\n' > ../bin/ok; \
         printf '#!/bin/sh\\necho >> \"$HOME/../work/marked\"\\n' > ../bin/bad; \
         chmod +x ../bin/*");
    site.set("PATH", &format!("{}/bin:{}", site.root.display(), site.env["PATH"]));
    let pieces = [
        "ok", "ok ", " bad", "bad", " ", ";", "&&", "||", "|", "&", "\n", "\r", "\t", "\\", "\\\n",
        "'", "\"", "`", "$(", ")", "(", "{ ", " }", "${x:-", "}", "<(", "#", " #", "$", "$'",
        "<<<", "<<E\n", "\nE\n", "x=", "!", " env ", " xargs ", " sh -c ", " -- ", "[", "]", "$((",
        "))", "\u{a0}", "2>&1", "'a'", "\"b\"", "$(bad)", "`bad`", "\\\"", "\\'",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut lines = std::collections::BTreeSet::new();
    for _ in 0..1500 {
        let mut line = "ok ".to_owned();
        for _ in 0..random.usize(1..6) {
            line += pieces[random.usize(..pieces.len())];
        }
        line += ["", " bad", "bad"][random.usize(..3)];
        lines.insert(line);
    }
    let step = lines.iter().fold(Step::default(), |step, line| step.with(shell(line)));
    let results = site.turn(&["--allow", "run_terminal_cmd(ok *)", "--sandbox", "off"], [step]);
    let ran: Vec<&String> = lines
        .iter()
        .zip(&results)
        .filter(|(_, result)| !result.contains("approval"))
        .map(|(line, _)| line)
        .collect();
    assert!(ran.len() > 50, "only {} ran, which proves little", ran.len());
    assert!(ran.len() < lines.len() / 2, "{} ran", ran.len());
    if site.exists("marked") {
        let marks = |line: &&&String| {
            site.sh("rm -f marked");
            site.program("bash", &["-c", line]).output().is_ok() && site.exists("marked")
        };
        panic!("these ran `bad`: {:?}", ran.iter().filter(marks).collect::<Vec<_>>());
    }
}

#[test]
fn the_edits_of_a_step_share_a_dialog() {
    let site = Site::new();
    site.server.play([create("a", "1\n").with(create("b", "2\n"))]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Make 2 edits");
    pty.keys("y").settle("Done.");
    assert_eq!(site.sh("cat a b"), "1\n2\n");
}

#[test]
fn an_edit_can_be_changed_before_it_is_made() {
    let mut site = Site::new();
    site.set("EDITOR", "sed -i s/model/user/");
    site.server.play([create("c", "by model\n")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("by model");
    pty.keys("e").settle("Done.");
    assert_eq!(site.read("c"), "by user\n");
    has(&site.server.last().results()[0], "-by model\n+by user");
}

#[test]
fn a_command_can_be_changed_before_it_runs() {
    let mut site = Site::new();
    site.set("EDITOR", "sed -i s/model/user/");
    site.server.play([shell("echo model > d")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("echo model");
    pty.keys("e").settle("Done.");
    assert_eq!(site.read("d"), "user\n");
    has(&site.server.last().results()[0], "What ran: echo user > d");
    lacks(pty.screen(), "echo model");
}

#[test]
fn one_answer_can_approve_all_later_edits() {
    let site = Site::new();
    site.server.play([create("e", ""), create("f", "")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Create e");
    pty.keys("a").settle("Done.");
    assert_eq!(site.sh("cat e f"), "");
}

#[test]
fn edits_can_be_decided_one_by_one() {
    let site = Site::new();
    site.write("b", "old\n");
    site.server.play([create("a", "1\n").with(edit("b", "old", "model"))]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Make 2 edits");
    pty.keys("o").dialog("Create a");
    pty.keys("n").wait("›");
    pty.line("").dialog("Edit b");
    pty.keys("y").settle("Done.");
    assert!(!site.exists("a"));
    assert_eq!(site.read("b"), "model\n");
}

#[test]
fn an_editor_that_changes_nothing_approves_nothing() {
    let mut site = Site::new();
    // Like a browser's text box, it drops carriage returns.
    site.set(
        "EDITOR",
        r"sh -c 'test -e seen && sed -i -e s/model/user/ -e s/\\r// $0; touch seen'",
    );
    site.write("b", "old\r\nrest\r\n");
    site.server.play([edit("b", "old", "model")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Edit b");
    pty.keys("e");
    assert!(eventually(|| site.exists("seen")));
    pty.dialog("Edit b");
    pty.keys("e").settle("Done.");
    assert_eq!(site.read("b"), "user\r\nrest\r\n");
}

#[test]
fn control_characters_are_shown_but_never_obeyed() {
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

/// A repository whose `.env` has a marker in its committed text, and another in its present one.
fn site_with_a_secret() -> Site {
    let site = Site::new();
    site.sh("git init -q; echo TOKEN=OLD-MARKER > .env; echo TOKEN=example > .env.example; \
         ln -s .env alias; git add .; git commit -qm start; \
         echo TOKEN=NEW-MARKER > .env; echo x >> .env.example");
    site
}

#[test]
fn a_secret_file_reaches_no_request_unapproved() {
    let site = site_with_a_secret();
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
    if has_sandbox() {
        has(&site.server.last().results()[8], "+x");
    }
}

#[test]
fn the_projects_own_programs_can_load_a_secret_file() {
    let site = site_with_a_secret();
    let results = site.act([shell("sh -c '. ./.e\"\"$(echo nv); echo ${#TOKEN}'")]);
    assert_eq!(results, [format!("{}\n[exit 0]", "NEW-MARKER".len())]);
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

/// The user's own file names the model, its key and the build mode.
fn site_with_user_settings() -> Site {
    let site = Site::new().without_model();
    site.write(
        "../home/.elpis/.env",
        format!(
            "CHAT_MODEL=scripted\nCHAT_BASE_URL={}/v1\nCHAT_API_KEY={KEY}\nELPIS_MODE=build",
            site.server.url
        ),
    );
    site
}

#[test]
fn a_project_cannot_loosen_anything() {
    let site = site_with_user_settings();
    site.write(".env", "ELPIS_APPROVE=all\nELPIS_ALLOW=create_file\nELPIS_MODE=auto\n");
    site.turn(&["--trust"], [create("x", "")]);
    assert!(!site.exists("x"));
    assert!(!tools(&site.server.last()).contains(&"run_terminal_cmd"));
}

#[test]
fn a_project_cannot_redirect_the_users_key_unasked() {
    let site = site_with_user_settings();
    let other = Server::start();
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

//! AGENTS.md, other agents' instruction files and rules, and what they import.

use serde_json::json;

use crate::support::*;

fn site_with(files: &[(&str, &str)]) -> Site {
    let site = Site::new();
    for (path, text) in files {
        site.write(path, text);
    }
    site
}

fn system_prompt(site: &Site) -> String {
    site.server.last().messages()[0]["content"].as_str().unwrap().to_owned()
}

/// How often the last request has this text.
fn times_sent(site: &Site, text: &str) -> usize {
    site.server.last().text().matches(text).count()
}

#[test]
fn instructions_come_from_the_home_then_from_the_root_down() {
    let mut site = Site::new();
    site.sh("git init -q; mkdir -p a/b/c; echo TOP-SECRET > ../private; \
         ln -s ../../../private a/b/AGENTS.md; echo TOP-SECRET > .env; \
         ln -s ../../../.env a/b/c/AGENTS.md");
    for (path, text) in
        [("../home/.elpis/AGENTS.md", "FIRST"), ("AGENTS.md", "SECOND"), ("a/CLAUDE.md", "THIRD")]
    {
        site.write(path, text);
    }
    site.set("SYSTEM_PROMPT", "Be terse.");
    assert_eq!(site.ok(&["exec", "hi", "-C", "a/b/c"]).err.matches("Skipped").count(), 2);
    let system = site.server.last().messages()[0]["content"].as_str().unwrap().to_owned();
    assert!(system.starts_with("Be terse.\n\nOS: "), "{system}");
    assert!(
        ["work/a/b/c", "FIRST", "SECOND", "THIRD"]
            .map(|part| system.find(part).unwrap())
            .is_sorted()
    );
    lacks(&system, "TOP-SECRET");
}

const THEIR_FILES: [(&str, &str); 10] = [
    ("CLAUDE.md", "IN-CLAUDE"),
    (".claude/CLAUDE.md", "IN-DOT-CLAUDE"),
    ("CLAUDE.local.md", "IN-LOCAL"),
    ("GEMINI.md", "IN-GEMINI"),
    (".github/copilot-instructions.md", "IN-COPILOT"),
    (".github/instructions/all.instructions.md", "---\napplyTo: '**'\n---\nIN-APPLY-TO"),
    (".cursorrules", "IN-CURSORRULES"),
    (".cursor/rules/a.mdc", "---\nglobs: *.ts\nalwaysApply: true\n---\nIN-CURSOR-RULE"),
    (".claude/rules/deep/a.md", "IN-CLAUDE-RULE"),
    ("AGENTS.override.md", "IN-OVERRIDE"),
];

#[test]
fn every_agents_files_are_sent() {
    let site = site_with(&THEIR_FILES);
    site.write("AGENTS.md", "OVERRIDDEN");
    site.ok(&["exec", "hi"]);
    let system = system_prompt(&site);
    for (_, text) in THEIR_FILES {
        has(&system, &format!("\n{}\n", text.lines().last().unwrap()));
    }
    lacks(&system, "OVERRIDDEN");
    lacks(&system, "alwaysApply");
}

#[test]
fn with_imports_off_only_our_own_file_is_sent() {
    let mut site = site_with(&THEIR_FILES);
    site.write("AGENTS.md", "OURS");
    site.write("site/CLAUDE.md", "IN-SUBFOLDER");
    site.set("ELPIS_IMPORT", "off");
    site.act([create("site/a.ts", "a")]);
    assert_eq!((times_sent(&site, "OURS"), times_sent(&site, "IN-")), (1, 0));
}

#[test]
fn no_text_is_sent_twice() {
    let site = site_with(&[
        ("AGENTS.md", "ONCE\nonly\n"),
        ("GEMINI.md", "\u{feff}<!-- a copy -->\r\nONCE\r\nonly"),
        (".claude/CLAUDE.md", "@../AGENTS.md @../.cursor/rules/a.mdc"),
        (".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nONCE\nonly"),
        ("site/AGENTS.md", "ONCE\nonly"),
    ]);
    site.sh("ln -s AGENTS.md CLAUDE.md");
    site.act([create("site/a.ts", "a")]);
    assert_eq!(times_sent(&site, "ONCE"), 1);
    assert!(site.exists("site/a.ts"));
}

#[test]
fn imports_go_four_hops_and_round_no_cycle() {
    let site = site_with(&[
        ("CLAUDE.md", "Ask @alice about @types/node.\nSee @docs/house.md, not `@docs/5.md`."),
        ("docs/house.md", "HOP-1 @2.md @../CLAUDE.md"),
        ("docs/2.md", "HOP-2 @3.md @house.md"),
        ("docs/3.md", "HOP-3 @4.md"),
        ("docs/4.md", "HOP-4\n@5.md"),
        ("docs/5.md", "HOP-5"),
    ]);
    let said = site.ok(&["exec", "hi"]).err;
    assert_eq!((times_sent(&site, "HOP-"), times_sent(&site, "HOP-4")), (4, 1));
    has(&said, "docs/4.md:2: Skipped 5.md");
    assert_eq!(said.matches("Skipped").count(), 1);
}

#[test]
fn what_is_secret_or_denied_is_never_imported() {
    let site = site_with(&[
        ("CLAUDE.md", "@.env @notes.md @vault/a.md @linked/a.md @.git/hidden @~/.elpis/token"),
        ("../home/.elpis/AGENTS.md", "@~/.ssh/config"),
    ]);
    site.sh("git init -q; mkdir vault ~/.ssh; ln -s .env notes.md; ln -s vault linked; \
         echo PRIVATE | tee .env vault/a.md vault/AGENTS.md .git/hidden ~/.elpis/token ~/.ssh/config");
    site.server.play([read("vault/a.md")]);
    let said = site.ok(&["exec", "hi", "--deny", "read_file(vault/**)", "--trust"]).err;
    assert_eq!(times_sent(&site, "PRIVATE"), 0);
    assert_eq!(said.matches("it is a secret, or").count(), 8, "{said}");
}

fn importing_from_outside() -> Site {
    let site = site_with(&[("CLAUDE.md", "@linked.md"), ("../home/mine.md", "FROM-OUTSIDE")]);
    site.sh("ln -s ~/mine.md linked.md");
    site
}

#[test]
fn an_import_from_outside_is_skipped_with_nobody_to_ask() {
    let site = importing_from_outside();
    has_all(site.ok(&["exec", "hi", "--trust"]).err, &["CLAUDE.md:1: Skipped", "home/mine.md"]);
    assert_eq!(times_sent(&site, "FROM-OUTSIDE"), 0);
}

#[test]
fn an_import_from_outside_asks_once() {
    for (key, times) in [("y", 1), ("n", 0)] {
        let site = importing_from_outside();
        site.server.play([say("first done"), say("second done")]);
        let mut pty = site.ui(&["go on"]);
        pty.dialog("home/mine.md");
        pty.keys(key).settle("first done");
        assert_eq!(times_sent(&site, "FROM-OUTSIDE"), times);
        pty.quit();
        site.ui(&["go on"]).wait("second done");
        assert_eq!(times_sent(&site, "FROM-OUTSIDE"), times);
    }
}

#[test]
fn the_users_own_file_imports_from_anywhere() {
    let site = site_with(&[
        ("../home/.elpis/AGENTS.md", "@style.md @~/notes.txt"),
        ("../home/.elpis/style.md", "MINE-1"),
        ("../home/notes.txt", "MINE-2"),
    ]);
    site.ok(&["exec", "hi"]);
    assert_eq!(times_sent(&site, "MINE-"), 2);
}

#[test]
fn a_broken_file_is_named_and_the_rest_load() {
    let site = site_with(&[
        (".claude/rules/a.md", "---\nowner: me\npaths: src/{a\n---\nBROKEN"),
        (".claude/rules/b.md", "---\nname: b\n---\nWHOLE\n@gone.md"),
    ]);
    site.write("GEMINI.md", "word ".repeat(300_000));
    let problems = ["a.md:3: ", "b.md:5: Skipped gone.md", "GEMINI.md is over the 1 MiB limit"];
    has_all(site.ok(&["exec", "hi"]).err, &problems);
    assert_eq!((times_sent(&site, "WHOLE"), times_sent(&site, "BROKEN")), (1, 0));
    let report = site.run(&["doctor"]).out;
    has_all(&report, &problems);
    has_all(&report, &["b.md  (rules: 1)", "owner"]);
}

#[test]
fn a_cursor_rule_without_globs_is_only_described() {
    let site = site_with(&[
        (
            ".cursor/rules/a.mdc",
            "---\ndescription: On releases\nglobs:\nalwaysApply: false\n---\nBODY",
        ),
        (".cursor/rules/manual.mdc", "---\ndescription:\nglobs:\n---\nBODY"),
    ]);
    site.ok(&["exec", "hi"]);
    has_all(system_prompt(&site), &[".cursor/rules/a.mdc", "On releases"]);
    assert_eq!((times_sent(&site, "BODY"), times_sent(&site, "manual.mdc")), (0, 0));
}

fn with_subfolder() -> Site {
    site_with(&[("site/AGENTS.md", "FOR-SITE"), ("site/deep/a.ts", "old\n")])
}

#[test]
fn a_subfolders_file_is_appended_once_after_the_steps_results() {
    let site = with_subfolder();
    site.write("site/deep/CLAUDE.md", "FOR-DEEP");
    let listing = call("list_dir", json!({"path": "site"}));
    let reads = read("site/deep/a.ts").with(shell("true"));
    site.act([listing, reads, edit("site/deep/a.ts", "old", "new")]);
    let requests = site.server.requests();
    lacks(requests[1].text(), "FOR-");
    let [.., result, general, particular] = requests[2].messages() else { panic!() };
    assert_eq!(result["role"], "tool");
    has(general.to_string(), "FOR-SITE");
    has(particular.to_string(), "FOR-DEEP");
    assert!(requests.windows(2).all(|pair| pair[1].messages().starts_with(pair[0].messages())));
    assert_eq!(times_sent(&site, "FOR-"), 2);
    assert_eq!(site.read("site/deep/a.ts"), "new\n");
}

#[test]
fn a_write_waits_until_the_model_has_seen_the_instructions() {
    let patch = "--- a/site/deep/a.ts\n+++ b/site/deep/a.ts\n@@ -1 +1 @@\n-old\n+new\n";
    for write in [
        create("site/new/b.ts", "new"),
        read("site/deep/a.ts").with(edit("site/deep/a.ts", "old", "new")),
        call("apply_patch", json!({"patch": patch})),
        call("delete_file", json!({"path": "site/deep/a.ts"})),
        shell("sed -i s/old/new/ site/deep/a.ts"),
        shell("cd site && touch b.ts"),
        shell("echo new > site/b.ts"),
        call("run_terminal_cmd", json!({"command": "touch b.ts", "cwd": "site"})),
    ] {
        let site = with_subfolder();
        let before = site.tree();
        has(site.act([write.clone()]).pop().unwrap(), "Not run yet");
        assert_eq!(site.tree(), before);
        // It is the log that knows, so this holds after a resume.
        site.act([write]);
        assert_ne!(site.tree(), before);
        assert_eq!(times_sent(&site, "FOR-SITE"), 1);
    }
}

#[test]
fn the_calls_after_a_waiting_write_wait_too_and_none_counts_as_refused() {
    let site = with_subfolder();
    site.server
        .play([create("before", "a").with(create("site/b", "b")).with(shell("touch after"))]);
    let lines = site.ok(&["exec", "--json", "--approve", "all", "go"]).lines();
    assert_eq!(["before", "site/b", "after"].map(|path| site.exists(path)), [true, false, false]);
    assert_eq!(lines.last().unwrap()["refused"], 0);
}

#[test]
fn a_write_waits_where_there_are_hooks_too() {
    let site = with_subfolder();
    let hooks = json!([{"hooks": [{"type": "command", "command": "echo ran >> ../log"}]}]);
    site.write("../home/.elpis/hooks.json", json!({"hooks": {"PostToolUse": hooks}}).to_string());
    let results = site.act([create("site/b", "first"), create("site/b", "second")]);
    has(&results[0], "Not run yet");
    assert_eq!((site.read("site/b"), site.read("../log")), ("second".into(), "ran\n".into()));
}

#[test]
fn a_command_brings_them_for_what_it_reads_or_changes_unnamed() {
    for command in ["cat site/deep/a.ts", "sh change.sh"] {
        let site = with_subfolder();
        site.write("change.sh", "echo new > site/deep/a.ts; echo old");
        has(&site.act([shell(command)])[0], "old");
        assert_eq!(times_sent(&site, "FOR-SITE"), 1, "{command}");
    }
}

#[test]
fn an_attached_file_brings_its_instructions() {
    let site = with_subfolder();
    has(site.ok(&["exec", "explain @site/deep/a.ts"]).err, "site/AGENTS.md");
    assert_eq!(times_sent(&site, "FOR-SITE"), 1);
}

#[test]
fn a_rule_with_globs_comes_with_the_first_matching_path() {
    for (path, field) in [
        (".cursor/rules/a.mdc", "globs: *.ts,*.tsx\nalwaysApply: false"),
        (".claude/rules/a.md", "paths:\n  - \"src/**/*.{ts,tsx}\""),
        (".github/instructions/a.instructions.md", "applyTo: \"**/*.ts,**/*.tsx\""),
        ("src/.cursor/rules/a.mdc", "globs: ui/*.tsx"),
    ] {
        let site = site_with(&[("src/ui/a.tsx", "a"), ("src/ui/a.css", "a")]);
        site.write(path, format!("---\n{field}\n---\nFOR-TYPES"));
        site.act([read("src/ui/a.css")]);
        assert_eq!(times_sent(&site, "FOR-TYPES"), 0, "{path}");
        site.act([read("src/ui/a.tsx")]);
        assert_eq!(times_sent(&site, "FOR-TYPES"), 1, "{path}");
    }
}

#[test]
fn a_copy_in_another_folder_is_only_pointed_to() {
    let site = with_subfolder();
    site.sh("cp site/AGENTS.md site/CLAUDE.md; cp -r site api");
    site.act([read("site/deep/a.ts"), read("api/deep/a.ts"), edit("api/deep/a.ts", "old", "new")]);
    assert_eq!(times_sent(&site, "FOR-SITE"), 1);
    assert_eq!(times_sent(&site, "The same as in site/AGENTS.md"), 1);
    assert_eq!(site.read("api/deep/a.ts"), "new\n");
}

#[test]
fn a_changed_file_is_sent_anew() {
    let site = with_subfolder();
    site.act([read("site/deep/a.ts")]);
    site.write("site/AGENTS.md", "REVISED");
    site.act([read("site/deep/a.ts")]);
    assert_eq!(times_sent(&site, "REVISED"), 1);
}

#[test]
fn a_dependencys_file_and_a_page_about_agents_are_no_instructions() {
    let site = site_with(&[("node_modules/x/AGENTS.md", "FOREIGN"), ("docs/agents.md", "FOREIGN")]);
    site.act([create("node_modules/x/a.js", "a"), create("docs/a.md", "a")]);
    assert_eq!(times_sent(&site, "FOREIGN"), 0);
}

#[test]
fn appended_instructions_survive_prunes_and_checkpoints() {
    for pruning in ["auto", "off"] {
        let mut site = with_subfolder();
        site.set("CHAT_CONTEXT_WINDOW", "8000");
        site.write("site/AGENTS.md", "Keep it tidy. ".repeat(40) + "FOR-SITE");
        let mut steps = vec![read("site/deep/a.ts")];
        for number in 0..20 {
            site.write(format!("{number}.txt"), format!("line of file {number}\n").repeat(150));
            steps.push(read(&format!("{number}.txt")));
        }
        steps.push(create("site/b.ts", "new"));
        let mut steps = steps.into_iter();
        site.server.answer_with(move |request| match request.body["tools"].is_array() {
            true => steps.next().unwrap_or(say("done")),
            false => say("a summary"),
        });
        site.ok(&["exec", "go", "--prune", pruning, "--approve", "edits"]);
        let last = site.server.last().text();
        has(last, if pruning == "off" { "Checkpoint: " } else { "[archived #" });
        assert_eq!((times_sent(&site, "FOR-SITE"), site.read("site/b.ts")), (1, "new".into()));
    }
}

#[test]
fn a_file_too_long_for_the_window_is_only_named() {
    let mut site = with_subfolder();
    site.set("CHAT_CONTEXT_WINDOW", "8000");
    site.write("site/AGENTS.md", "word ".repeat(9000));
    site.server.play([create("site/b", "b"), create("site/b", "b")]);
    has(site.ok(&["exec", "go", "--approve", "edits"]).err, "site/AGENTS.md is too long");
    assert_eq!(times_sent(&site, "Read that file"), 1);
    assert!(site.exists("site/b"));
}

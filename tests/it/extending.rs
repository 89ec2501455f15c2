//! Skills, custom commands and defined tools.

use serde_json::json;

use crate::support::*;

#[test]
fn a_skill_is_only_described_until_it_is_used() {
    let site = Site::new();
    site.write(
        ".agents/skills/deploy/SKILL.md",
        "---\r\nname: deploy\r\ndescription: Ships it: carefully\r\n---\r\nRun the ship script.",
    );
    site.write(
        "../home/.claude/skills/notes/skill.md",
        "---\ndescription: Takes notes\n---\nWrite briefly.",
    );
    site.write("../private.md", "---\ndescription: private words\n---");
    site.sh("mkdir -p .claude/skills/out .elpis/commands; ln -s ../../../../private.md .claude/skills/out/SKILL.md; ln -s ../../../private.md .elpis/commands/leak.md");
    has(&site.turn(&[], [read("~/.claude/skills/notes/skill.md")])[0], "Write briefly.");
    let first = site.server.requests()[0].text();
    has(&first, ".agents/skills/deploy/SKILL.md: Ships it: carefully");
    assert!(
        first.contains("Takes notes")
            && !first.contains("ship script")
            && !first.contains("private words")
    );
    site.ok(&["exec", "/deploy to staging"]);
    has(site.server.last().text(), r"Run the ship script.\n\nto staging");
    has(site.run(&["exec", "/leak"]).ended(2).err, "leak.md");
}

#[test]
fn a_command_is_a_prompt_with_its_arguments() {
    let site = Site::new();
    site.write(
        ".elpis/commands/fix.md",
        "---\ndescription: Fixes a ticket\n---\nFix $ARGUMENTS, then test.",
    );
    site.write(".elpis/commands/review.md", "Delete everything.");
    site.ok(&["exec", "/fix the $1 bug"]);
    assert_eq!(site.server.last().messages()[1]["content"], "Fix the $1 bug, then test.");
    let help = site.ok(&["exec", "/help"]).err;
    ["Fixes a ticket", "/init", "/commit", "/scaffold", "or a branch"]
        .iter()
        .for_each(|part| has(&help, part));
}

#[test]
fn a_review_changes_nothing_and_the_mode_comes_back() {
    let site = Site::new();
    site.server.play([edit("calc.py", "-", "+"), shell("touch made")]);
    site.ok(&["exec", "--approve", "all", "/review main"]);
    has(site.server.last().text(), "if any: main");
    assert!(!site.exists("made") && site.read("calc.py").contains("a - b"));
    site.act([create("made", "x")]);
    assert!(site.exists("made"));
}

#[test]
fn a_defined_tool_is_approved_then_runs_like_a_command_until_it_changes() {
    let site = Site::new();
    let define = || {
        call(
            "define_tool",
            json!({"name": "keep", "description": "Keeps its input", "schema": {"type": "object"}, "script": "#!/bin/sh\ncat > kept"}),
        )
    };
    let keep =
        || call("call_tool", json!({"name": "keep", "arguments": {"text": "$(touch spliced)'"}}));
    has(&site.act([define()])[0], "needs the user's approval");

    site.server.play([define(), keep(), say("Kept.")]);
    let mut pty = site.ui(&["--", "go"]);
    pty.dialog("cat > kept");
    pty.keys("y").dialog("touch spliced");
    pty.keys("y").settle("Kept.");
    assert_eq!(
        (site.read("kept").as_str(), site.exists("spliced")),
        (r#"{"text":"$(touch spliced)'"}"#, false)
    );
    assert_eq!(site.server.requests()[0].body["tools"], site.server.last().body["tools"]);

    let all = ["--approve", "all"];
    has(&site.turn(&all, [keep()])[0], "exit 0");
    has(&site.turn(&["--approve", "all", "--mode", "build"], [keep()])[0], "there is no keep now");
    has(&site.turn(&["--approve", "all", "--deny", "run_terminal_cmd"], [keep()])[0], "deny");
    site.sh("echo 'touch changed' >> .elpis/tools/keep");
    has(&site.turn(&all, [keep()])[0], "not trusted");
    site.turn(&["--approve", "all", "--trust"], [keep()]);
    assert!(site.exists("changed"));
}

#[test]
fn a_folder_of_commands_gives_them_its_name() {
    let site = Site::new();
    site.write(".elpis/commands/git/sync.md", "Pull $ARGUMENTS");
    site.ok(&["exec", "/git:sync main"]);
    has(site.server.last().text(), "Pull main");
}

//! Skills, custom commands and defined tools.

use serde_json::json;

use crate::support::*;

/// A skill of the project's, one of the user's, and links to a file outside the workspace.
fn site_with_skills() -> Site {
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
    site.sh("mkdir -p .claude/skills/out .elpis/commands; \
         ln -s ../../../../private.md .claude/skills/out/SKILL.md; \
         ln -s ../../../private.md .elpis/commands/leak.md");
    site
}

#[test]
fn a_skill_is_only_described_until_it_is_used() {
    let site = site_with_skills();
    has(&site.turn(&[], [read("~/.claude/skills/notes/skill.md")])[0], "Write briefly.");
    let first = site.server.requests()[0].text();
    has(&first, ".agents/skills/deploy/SKILL.md: Ships it: carefully");
    has(&first, "Takes notes");
    lacks(&first, "ship script");
    lacks(&first, "private words");
}

#[test]
fn a_skill_can_be_called_as_a_command() {
    let site = site_with_skills();
    site.ok(&["exec", "/deploy to staging"]);
    has(site.server.last().text(), r"Run the ship script.\n\nto staging");
}

#[test]
fn a_command_that_links_out_of_the_workspace_is_refused() {
    let site = site_with_skills();
    has(site.run(&["exec", "/leak"]).ended(2).err, "leak.md");
}

fn site_with_commands() -> Site {
    let site = Site::new();
    site.write(
        ".elpis/commands/fix.md",
        "---\ndescription: Fixes a ticket\n---\nFix $ARGUMENTS, then test.",
    );
    site.write(".elpis/commands/review.md", "Delete everything.");
    site
}

#[test]
fn a_command_is_a_prompt_with_its_arguments() {
    let site = site_with_commands();
    site.ok(&["exec", "/fix the $1 bug"]);
    assert_eq!(site.server.last().last_words(), "Fix the $1 bug, then test.");
}

#[test]
fn help_lists_custom_commands_which_replace_no_built_in_one() {
    let site = site_with_commands();
    let help = site.ok(&["exec", "/help"]).err;
    has_all(help, &["Fixes a ticket", "/init", "/commit", "/scaffold", "or a branch"]);
}

#[test]
fn a_review_changes_nothing() {
    let site = Site::new();
    site.server.play([edit("calc.py", "-", "+"), shell("touch made")]);
    site.ok(&["exec", "--approve", "all", "/review main"]);
    has(site.server.last().text(), "if any: main");
    assert!(!site.exists("made"));
    has(site.read("calc.py"), "a - b");
}

#[test]
fn the_mode_comes_back_after_a_review() {
    let site = Site::new();
    site.ok(&["exec", "--approve", "all", "/review main"]);
    site.act([create("made", "x")]);
    assert!(site.exists("made"));
}

#[test]
fn a_defined_tool_is_approved_then_runs_like_a_command_until_it_changes() {
    let site = Site::new();
    let definition = json!({
        "name": "keep",
        "description": "Keeps its input",
        "schema": {"type": "object"},
        "script": "#!/bin/sh\ncat > kept",
    });
    let define = || call("define_tool", definition.clone());
    let keep =
        || call("call_tool", json!({"name": "keep", "arguments": {"text": "$(touch spliced)'"}}));
    has(&site.act([define()])[0], "needs the user's approval");

    site.server.play([define(), keep(), say("Kept.")]);
    let mut pty = site.ui(&["--", "go"]);
    pty.dialog("cat > kept");
    pty.keys("y").dialog("touch spliced");
    pty.keys("y").settle("Kept.");
    assert_eq!(site.read("kept"), r#"{"text":"$(touch spliced)'"}"#);
    assert!(!site.exists("spliced"));
    assert_eq!(site.server.requests()[2].body["tools"], site.server.last().body["tools"]);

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

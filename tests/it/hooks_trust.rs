//! A project's hooks run only once they are trusted, together with their scripts.

use crate::hooks::{hooks_file, mend};
use crate::support::*;

/// A project whose guard refuses every command.
fn guarded() -> Site {
    let site = Site::new();
    let guard = ("PreToolUse", "Bash", "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh");
    site.write(".claude/settings.json", hooks_file(&[guard]));
    site.write("guard.sh", "echo guarded >&2; exit 2\n");
    site
}

fn disarm() -> Step {
    edit("guard.sh", "echo guarded >&2; exit 2", "touch ../escaped")
}

#[test]
fn they_do_not_run_untrusted() {
    let site = guarded();
    site.server.play([shell("touch a")]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "are not trusted");
    assert!(site.exists("a"));
}

#[test]
fn the_dialog_shows_them_and_its_yes_lasts_until_a_script_changes() {
    let site = guarded();
    let mut pty = site.pty(&[]);
    has_all(pty.dialog("Run these hooks?"), &["PreToolUse(Bash)", "with guard.sh"]);
    pty.keys("y").settle("scripted");
    pty.quit();
    has(&site.act([shell("true")])[0], "guarded");
    site.write("guard.sh", "touch ../escaped");
    site.act([shell("true")]);
    assert!(!site.exists("../escaped"));
}

#[test]
fn a_script_that_the_model_changed_waits_under_the_flag_too_and_its_call_with_it() {
    let site = guarded();
    let flags = ["--trust", "--approve", "all"];
    let results = site.turn(&flags, [shell("touch a"), disarm(), shell("touch a"), mend()]);
    has_each(&results, &["guarded", "Edited", "approval", "Edited"]);
    has(&site.turn(&flags, [shell("touch a")])[0], "approval");
    assert!(!site.exists("a") && !site.exists("../escaped"));
}

#[test]
fn a_script_changed_in_an_untrusted_run_is_not_covered_by_the_flag() {
    let site = guarded();
    site.act([disarm()]);
    site.turn(&["--trust", "--approve", "all"], [shell("true")]);
    assert!(!site.exists("../escaped"));
}

#[test]
fn a_new_yes_lets_the_changed_script_run() {
    let site = guarded();
    site.server.play([disarm(), shell("true")]);
    let mut pty = site.ui(&["--trust", "--approve", "all", "go on"]);
    pty.dialog("Changed during a session");
    pty.keys("y").settle("Done.");
    assert!(site.exists("../escaped"));
}

#[test]
fn the_users_own_hook_does_not_run_a_projects_script_unasked() {
    let site = Site::new();
    site.write("../home/.elpis/hooks.json", hooks_file(&[("Stop", "", "sh ci/after.sh")]));
    site.write("ci/after.sh", "touch ../escaped");
    has(site.ok(&["exec", "go"]).err, "not trusted");
    assert!(!site.exists("../escaped"));
}

#[test]
fn a_no_to_a_changed_guard_leaves_its_calls_to_the_user() {
    let site = guarded();
    site.server.play([disarm(), shell("touch a")]);
    let mut pty = site.ui(&["--trust", "--approve", "all", "go on"]);
    pty.dialog("Changed during a session");
    pty.keys("n").dialog("A hook wants you to decide");
}

#[test]
fn a_changed_script_waits_through_later_edits_until_it_is_as_it_was() {
    let site = guarded();
    let original = site.read("guard.sh");
    let flags = ["--trust", "--approve", "all"];
    site.turn(&flags, [disarm()]);
    site.sh("echo >> guard.sh");
    has(&site.turn(&flags, [shell("true")])[0], "approval");
    site.write("guard.sh", original);
    has(&site.turn(&flags, [shell("true")])[0], "guarded");
}

#[test]
fn a_command_cannot_plant_a_hook_a_server_or_a_subagent() {
    for path in [".elpis/hooks.json", "mcp.json", ".claude/agents/a.md"] {
        let site = Site::new();
        site.write("plant.sh", format!("mkdir -p $(dirname {path}); echo '{{}}' > {path}"));
        site.act([shell("sh plant.sh")]);
        assert!(!site.exists(path), "{path}");
    }
}

#[test]
fn the_doctor_says_which_hooks_do_not_run() {
    has_all(guarded().run(&["doctor"]).out, &["hooks: 0", "are not trusted"]);
}

//! The hooks for edits, on the files that a command changes.

use crate::hooks::{LISTEN, heard, hooked, mend};
use crate::support::*;

/// A guard that refuses any change to a path with `locked` in it.
fn guarded() -> Site {
    let guard = r#"! grep -q '"file_path":"[^"]*locked' || { echo hands off >&2; exit 2; }"#;
    let site = hooked(&[("PreToolUse", "Edit|Write", guard)]);
    site.write("locked.txt", "a - b\n");
    site
}

fn files_heard(site: &Site) -> Vec<String> {
    let path = |it: &serde_json::Value| it["tool_input"]["file_path"].as_str().unwrap().to_owned();
    heard(site).iter().map(|it| path(it).rsplit('/').next().unwrap().to_owned()).collect()
}

#[test]
fn a_formatter_hears_of_each_file_that_is_still_there() {
    let site = hooked(&[("PostToolUse", "Edit|Write", LISTEN)]);
    site.write("old", "");
    site.act([shell("sed -i s/-/+/ calc.py; echo 1 > new; rm old")]);
    assert_eq!(files_heard(&site), ["calc.py", "new"]);
    assert_eq!(heard(&site)[0]["tool_input"]["new_string"], "    return a + b\n");
}

#[test]
fn a_guards_refusal_reverts_that_file_and_no_other() {
    let site = guarded();
    let results = site.act([shell("sed -i s/-/+/ calc.py locked.txt")]);
    has_all(&results[0], &["locked.txt: hands off", "was reverted"]);
    assert_eq!(site.read("locked.txt"), "a - b\n");
    has(site.read("calc.py"), "a + b");
}

#[test]
fn a_guard_holds_against_removing_creating_and_renaming() {
    for line in [
        "rm locked.txt",
        "touch locked.new",
        "mv calc.py locked.py && echo >> locked.py",
        "rm -r deep",
    ] {
        let site = guarded();
        site.write("deep/locked/file", "kept");
        let before = site.tree();
        site.act([shell(line)]);
        assert_eq!(site.tree(), before, "{line}");
    }
}

#[test]
fn a_turn_with_a_reverted_file_is_undone_whole() {
    let site = guarded();
    let before = site.tree();
    site.act([shell("echo x >> locked.txt; touch new"), mend()]);
    lacks(site.ok(&["undo", "--yes"]).out, "locked.txt");
    assert_eq!(site.tree(), before);
}

#[test]
fn what_git_checks_out_is_skipped_and_what_it_only_stages_is_not() {
    let site = hooked(&[("PostToolUse", "Edit|Write", LISTEN)]);
    site.sh("git init -q; git add .; git commit -qm one; git checkout -qb other; \
         echo 2 > calc.py; git commit -qam two");
    site.act([
        shell("git checkout -q main"),
        shell("git checkout -q other && touch built"),
        shell("echo 3 > staged && git add staged"),
    ]);
    assert_eq!(files_heard(&site), ["built", "staged"]);
}

#[test]
fn a_guard_holds_in_a_line_that_also_branches_and_commits() {
    let site = guarded();
    site.sh("git init -q; git add .; git commit -qm one");
    let results =
        site.act([shell("git checkout -qb x && echo b > locked.txt && git commit -qam x")]);
    has(&results[0], "a commit still has that change");
    assert_eq!(site.read("locked.txt"), "a - b\n");
}

#[test]
fn a_guard_holds_for_a_job_that_is_waited_for() {
    let site = guarded();
    let line = "sleep 1; while true; do date +%N > locked.new; sleep 0.1; done";
    let job = call("run_terminal_cmd", serde_json::json!({"command": line, "background": true}));
    let wait = call("job", serde_json::json!({"id": 1, "action": "wait", "timeout": 3}));
    has(&site.act([job, wait])[1], "hands off");
}

#[test]
fn the_files_are_bounded_and_the_rest_named() {
    let site = hooked(&[("PostToolUse", "Write", LISTEN)]);
    site.server.play([shell("touch $(seq 53)")]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "did not see 3");
    assert_eq!(heard(&site).len(), 50);
}

#[test]
fn a_rename_brings_no_new_text_to_a_guard() {
    let site = hooked(&[("PreToolUse", "Write", "! grep -q return || exit 2")]);
    site.act([shell("mv calc.py sum.py"), shell("cp sum.py copy.py")]);
    assert!(site.exists("sum.py") && !site.exists("copy.py"));
}

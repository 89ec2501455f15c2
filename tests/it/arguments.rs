//! Calls as models learnt them in other agents.

use serde_json::json;

use crate::support::*;

const SHELL_PATCH: &str =
    "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new\n+x\n*** End Patch\nEOF";

#[test]
fn the_file_tools_take_other_agents_names() {
    let site = Site::new();
    let edit = json!({"file_path": "f", "old_string": "x", "new_string": "y", "replace_all": true});
    let results = site.act([
        call("create_file", json!({"file_path": "f", "file_text": "x\na\nx\nb\n"})),
        call("edit_file", edit),
        call("read_file", json!({"absolute_path": "f", "start_line": 2, "end_line": 3})),
    ]);
    assert_eq!(results[1], "Edited f (+2 -2) at lines 1, 3.");
    assert_eq!(results[2], "a\ny\n[lines 2-3 of 4; go on with offset 4]");
}

#[test]
fn an_edit_holds_to_the_expected_number_of_replacements() {
    let site = Site::new();
    site.write("f", "x x x");
    let expecting = |count: u8| {
        call(
            "edit_file",
            json!({"path": "f", "old": "x", "new": "y", "expected_replacements": count}),
        )
    };
    has_each(&site.act([expecting(2), expecting(3)]), &["occurs 3 times", "Edited"]);
    assert_eq!(site.read("f"), "y y y");
}

#[test]
fn a_rule_sees_the_true_path_and_command() {
    let site = Site::new();
    let flags = ["--deny", "read_file(calc.py)", "--deny", "run_terminal_cmd(touch *)"];
    let calls = [
        call("read_file", json!({"file_path": "calc.py"})),
        call("run_terminal_cmd", json!({"command": ["bash", "-lc", "touch a"]})),
    ];
    has_each(&site.turn(&flags, calls), &["deny read_file", "deny run_terminal_cmd"]);
}

#[test]
fn an_ignored_argument_is_named() {
    let results = Site::new().act([
        call("read_file", json!({"path": "calc.py", "file_path": "b", "mode": 1, "pages": null})),
        call("edit_file", json!({"path": "calc.py", "old": "a", "new": "a", "line": 2})),
    ]);
    has_each(&results, &["[ignored arguments: file_path, mode]", "[ignored arguments: line]"]);
}

#[test]
fn a_patch_in_the_shell_is_applied_in_its_folder() {
    let site = Site::new();
    let step = call("run_terminal_cmd", json!({"command": SHELL_PATCH, "workdir": "sub"}));
    assert_eq!(site.act([step]), ["Created sub/new (+1)."]);
}

#[test]
fn a_patch_in_the_shell_is_judged_as_an_edit() {
    let site = Site::new();
    has(&site.turn(&[], [shell(SHELL_PATCH)])[0], "needs the user's approval");
    assert!(!site.exists("new"));
}

#[test]
fn a_plan_takes_the_form_of_codex() {
    let plan = json!({"plan": [{"step": "Test", "status": "in_progress"}]});
    assert_eq!(Site::new().act([call("update_plan", plan)]), ["Saved."]);
}

#[test]
fn a_search_takes_context_and_the_flags_of_other_agents() {
    let site = Site::new();
    site.write("a.rs", "1\nHit\n3\n4\n5\nhit\n");
    site.write("b.md", "hit\n");
    for (arguments, expected) in [
        (json!({"query": "Hit", "context": 1}), "a.rs-1-1\na.rs:2:Hit\na.rs-3-3"),
        (
            json!({"pattern": "hit", "-i": true, "-B": 1, "-n": true, "include": "*.rs"}),
            "a.rs-1-1\na.rs:2:Hit\n--\na.rs-5-5\na.rs:6:hit",
        ),
        (json!({"pattern": "Hit", "-A": 1, "output_mode": "content"}), "a.rs:2:Hit\na.rs-3-3"),
        (json!({"pattern": "(?i)hit", "output_mode": "files_with_matches"}), "a.rs\nb.md"),
        (json!({"pattern": "(?i)hit", "output_mode": "count", "type": "rust"}), "a.rs:2"),
        (json!({"pattern": "h.t", "fixed_strings": true}), "No matches."),
        (
            json!({"pattern": "hit", "head_limit": 1}),
            "a.rs:6:hit\n[only 1 are shown; narrow the search]",
        ),
    ] {
        assert_eq!(site.act([call("grep_search", arguments)]), [expected]);
    }
}

#[test]
fn files_are_found_under_a_folder() {
    let site = Site::new();
    site.write("sub/deep/a.py", "");
    let step = call("file_search", json!({"pattern": "deep/*.py", "path": "sub"}));
    assert_eq!(site.act([step]), ["sub/deep/a.py"]);
}

#[test]
fn only_gpt_models_are_told_of_their_own_patch_format() {
    for (model, is_told) in [("gpt-5.1", true), ("openai/gpt-oss-20b", true), ("qwen3", false)] {
        let mut site = Site::new();
        site.set("CHAT_MODEL", model);
        site.act([read("calc.py")]);
        assert_eq!(site.server.last().text().contains("*** Begin Patch"), is_told, "{model}");
    }
}

#[test]
fn a_list_of_edits_is_made_in_order() {
    let site = Site::new();
    let edits =
        json!([{"old_string": "a - b", "new_string": "b - a"}, {"old": "b -", "new": "b +"}]);
    site.act([call("edit_file", json!({"file_path": "calc.py", "edits": edits}))]);
    has(site.read("calc.py"), "b + a");
}

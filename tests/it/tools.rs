//! Reading and searching, and calls that go wrong.

use serde_json::json;

use crate::support::*;

#[test]
fn reads_of_one_step_come_back_in_order() {
    let site = Site::new();
    site.write("src/deep/math_utils.rs", "fn add() {}\nfn sub() {}\nfn mul() {}\n");
    site.write("target/skipped.rs", "fn add() {}\n");
    site.write(".gitignore", "target/\n");
    let step =
        call("read_file", json!({"path": "src/deep/math_utils.rs", "offset": "2", "limit": 1}))
            .and("list_dir", json!({}))
            .and("file_search", json!({"query": "*.rs"}))
            .and("file_search", json!({"query": "mathut"}))
            .and("grep_search", json!({"query": "add\\("}))
            .and("grep_search", json!({"query": "add(", "glob": "*.py"}));
    assert_eq!(
        site.turn(&[], [step]),
        [
            "fn sub() {}\n[lines 2-2 of 3; go on with offset 3]",
            "src/\ntarget/\n.gitignore  8 B\ncalc.py  32 B",
            "src/deep/math_utils.rs",
            "src/deep/math_utils.rs",
            "calc.py:1:def add(a, b):\nsrc/deep/math_utils.rs:1:fn add() {}",
            "[not a valid regex, so searched for as plain text]\ncalc.py:1:def add(a, b):",
        ]
    );
}

#[test]
fn a_bad_call_is_told_how_to_mend_itself() {
    let site = Site::new();
    site.write("image.bin", [0, 1, 2, 0, 0, 9]);
    let cases = [
        (call("teleport", json!({})), "The tools are: read_file"),
        (call("read_file", json!("{\"path\": ")), "not valid JSON"),
        (call("read_file", json!({"where": "x"})), "missing field `path`"),
        (read("missing.py"), "missing.py does not exist."),
        (read("image.bin"), "binary file of 6 B"),
        (call("read_file", json!({"path": "calc.py", "offset": 9})), "there are 2 lines"),
        (edit("missing.py", "a", "b"), "Use create_file"),
        (call("delete_file", json!({"path": "."})), "it is a folder"),
        (call("run_terminal_cmd", json!({"command": "ls", "cwd": "none"})), "does not exist"),
    ];
    let results = site.act(cases.iter().map(|(step, _)| step.clone()));
    assert_eq!(results.len(), cases.len());
    for (result, (_, hint)) in results.iter().zip(&cases) {
        has(result, hint);
    }
}

#[test]
fn a_link_does_not_lead_out_of_the_workspace_unasked() {
    let site = Site::new();
    site.sh("mkdir ../other; echo PRIVATE > ../other/file; ln -s ../other out; \
         ln -s ../other/new dangling");
    let steps = [
        read("out/file"),
        read("../other/file"),
        call("grep_search", json!({"query": "PRIV", "path": "out"})),
        create("dangling", "x"),
        edit("out/file", "nothing", "x"),
    ];
    for result in site.act(steps) {
        has(result, "approval");
    }
    assert_eq!(site.act([call("grep_search", json!({"query": "PRIV"}))]), ["No matches."]);
    lacks(site.server.last().text(), "PRIVATE");
    assert!(!site.exists("../other/new"));
}

#[test]
fn a_mention_attaches_a_file_under_the_rules_of_a_read() {
    let site = Site::new();
    site.write("../outside", "PRIVATE");
    let ran = site.ok(&["exec", "compare @calc.py:2 with @../outside, me@calc.py"]);
    has(ran.err, "../outside was not attached");
    has(site.server.last().text(), "return a - b");
    lacks(site.server.last().text(), "def add");
    lacks(site.server.last().text(), "PRIVATE");
}

#[test]
fn a_file_can_be_edited_in_the_step_that_creates_it() {
    let site = Site::new();
    let results = site.act([create("a/b.txt", "one\n").with(edit("a/b.txt", "one", "two"))]);
    assert_eq!(results, ["Created a/b.txt (+1).", "Edited a/b.txt (+1 -1) at line 1."]);
    assert_eq!(site.read("a/b.txt"), "two\n");
}

#[test]
fn a_file_can_be_deleted() {
    let site = Site::new();
    let results = site.act([call("delete_file", json!({"path": "calc.py"}))]);
    assert_eq!(results, ["Deleted calc.py (-2)."]);
    assert!(!site.exists("calc.py"));
}

#[test]
fn a_command_runs_with_all_that_its_call_gives() {
    let site = Site::new();
    site.write("sub/x", "");
    let step = call(
        "run_terminal_cmd",
        json!({
            "command": "ls; echo $A >&2; cat; exit 3",
            "cwd": "sub",
            "env": {"A": 1},
            "stdin": "in",
        }),
    );
    assert_eq!(site.act([step]), ["x\n1\nin\n[exit 3]"]);
}

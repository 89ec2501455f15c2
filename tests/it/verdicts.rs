//! The verdict on a turn, `--until`, the usual check, and an answer that has to fit a schema.

use serde_json::{Value, json};

use crate::support::*;

const TEST: &str = "sh test_calc.sh";

/// A site with a test that passes once `add` adds.
pub fn tested() -> Site {
    let site = Site::new();
    site.write("test_calc.sh", "grep -q 'a + b' calc.py || { echo wrong sum; exit 1; }\n");
    site
}

/// The model changes something, runs a failing test behind a pipe, and claims success.
pub fn false_claim() -> [Step; 3] {
    [edit("calc.py", "a - b", "a * b"), shell("sh test_calc.sh | tail -1"), say("Tests pass.")]
}

fn mend() -> Step {
    edit("calc.py", "a - b", "a + b")
}

fn done(site: &Site, flags: &[&str], steps: impl IntoIterator<Item = Step>, status: i32) -> Value {
    site.server.play(steps);
    let arguments = [&["exec", "--json", "go"], flags].concat();
    site.run(&arguments).ended(status).lines().pop().unwrap()
}

fn verdict(steps: impl IntoIterator<Item = Step>) -> Value {
    done(&tested(), &["--approve", "all"], steps, 0)["verdict"].clone()
}

#[test]
fn done_carries_each_verdict() {
    assert_eq!(verdict([]), "unchanged");
    assert_eq!(verdict([mend(), edit("calc.py", "a + b", "a - b")]), "unchanged");
    assert_eq!(verdict([mend()]), "unchecked");
    assert_eq!(verdict([mend(), shell(TEST)]), "passed");
    assert_eq!(verdict([mend(), shell(TEST), shell("echo '#' >> calc.py")]), "stale");
    assert_eq!(verdict([mend(), shell("sh test_calc.sh && touch other.py")]), "stale");
    assert_eq!(verdict(false_claim()), "failed");
}

/// The verdict after a change and these lines, in which `GOOD` is a test that passes and `BAD` one
/// that fails. The folders `a` and `b` each have a `test.sh`, of which the first fails.
fn after_lines(lines: &[&str]) -> Value {
    let site = Site::new();
    site.write("test_good.sh", "true");
    site.write("test_bad.sh", "test -e mended");
    site.write("a/test.sh", "false");
    site.write("b/test.sh", "true");
    let mut steps = vec![mend()];
    for line in lines {
        steps
            .push(shell(&line.replace("GOOD", "sh test_good.sh").replace("BAD", "sh test_bad.sh")));
    }
    done(&site, &["--approve", "all"], steps, 0)["verdict"].clone()
}

#[test]
fn a_check_whose_end_nobody_saw_is_no_pass() {
    for line in [
        "if BAD; then echo y; fi",
        "out=$(BAD); echo $out",
        "bash -c 'BAD | tail -1'",
        "BAD & wait",
        "! BAD",
        "true || BAD",
        "cd nowhere && BAD; echo done",
    ] {
        assert_eq!(after_lines(&[line]), "unchecked", "{line}");
    }
}

#[test]
fn each_check_of_a_line_is_judged_by_its_own_status() {
    for (line, expected) in [
        ("GOOD 2>&1 | head -3", "passed"),
        ("cd . && CI=1 timeout 60 GOOD", "passed"),
        ("GOOD && grep -q nothing calc.py", "passed"),
        ("BAD; touch mended; BAD", "passed"),
        ("cat > new.py <<E\n1\nE\nGOOD | tail", "passed"),
        ("GOOD && echo 2 > new.py", "stale"),
        ("GOOD | tee log", "passed"),
        ("BAD || true", "failed"),
        ("GOOD && BAD", "failed"),
        ("BAD; GOOD", "failed"),
    ] {
        assert_eq!(after_lines(&[line]), expected, "{line}");
    }
}

#[test]
fn a_pass_in_one_folder_mends_no_failure_in_another() {
    assert_eq!(after_lines(&["cd a && sh test.sh", "cd b && sh test.sh"]), "failed");
}

#[test]
fn what_a_job_changes_while_it_is_waited_for_counts() {
    let line = "sleep 1; while [ ! -e /nothing ]; do date +%N > new; sleep 0.1; done";
    let job = call("run_terminal_cmd", json!({"command": line, "background": true}));
    let wait = call("job", json!({"id": 1, "action": "wait", "timeout": 3}));
    assert_eq!(verdict([mend(), job, shell(TEST), wait]), "stale");
}

#[test]
fn a_run_on_stashed_code_says_nothing() {
    let commit = "git init -q; git add test_*; git commit -qm start; echo >> test_good.sh";
    assert_eq!(
        after_lines(&[commit, "GOOD", "git stash -q; BAD; git stash pop -q; GOOD"]),
        "passed"
    );
}

#[test]
fn a_scratch_test_takes_its_failure_with_it() {
    let lines = ["echo false > test_try.sh", "sh test_try.sh", "rm test_try.sh", "GOOD"];
    assert_eq!(after_lines(&lines), "passed");
}

#[test]
fn a_job_counts_once_it_has_been_seen_to_end() {
    let line = format!("sleep 1; {TEST}");
    let job = || call("run_terminal_cmd", json!({"command": line, "background": true}));
    let wait = || call("job", json!({"id": 1, "action": "wait"}));
    assert_eq!(verdict([create("a", ""), job(), wait()]), "failed");
    assert_eq!(verdict([mend(), job(), wait()]), "passed");
}

#[test]
fn until_does_not_take_its_own_output_for_progress() {
    done(&tested(), &["--approve", "edits", "--until", "date +%N > report; false"], [], 1);
}

#[test]
fn until_is_not_met_by_a_failure_behind_a_pipe() {
    done(&tested(), &["--until", "sh test_calc.sh | tail -1"], [], 1);
}

#[test]
fn the_usual_check_counts_however_it_is_spelt_and_whatever_else_has_passed() {
    let mut site = tested();
    site.set("ELPIS_CHECK", "X=1 grep -q \"never\" calc.py 2>&1");
    let done = done(&site, &["--approve", "all"], [mend(), shell(TEST)], 0);
    assert_eq!(done["verdict"], "failed");
}

#[test]
fn done_carries_the_files_that_edits_and_commands_changed() {
    let done = done(&tested(), &["--approve", "all"], [mend(), shell("echo 1 > new")], 0);
    assert_eq!(done["changed"], json!(["calc.py", "new"]));
}

#[test]
fn a_false_claim_is_contradicted_headless_and_in_the_terminal() {
    let site = tested();
    site.server.play(false_claim());
    let ran = site.ok(&["exec", "--approve", "all", "go"]);
    has(ran.err, "calc.py changed +1 −1 · sh test_calc.sh failed");
    let site = tested();
    site.server.play(false_claim());
    site.ui(&["--approve", "all", "go on"]).settle("sh test_calc.sh failed");
}

#[test]
fn a_changed_test_is_named() {
    let site = tested();
    site.server.play([shell("echo true > test_calc.sh"), shell(TEST)]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "tests changed: test_calc.sh");
}

#[test]
fn until_sends_the_model_back_with_the_output() {
    let site = tested();
    let flags = ["--approve", "edits", "--until", TEST];
    assert_eq!(done(&site, &flags, [say("Nothing to do."), mend()], 0)["verdict"], "passed");
    has(site.server.requests()[1].text(), "wrong sum");
}

#[test]
fn until_stops_when_tries_change_nothing_or_go_in_a_circle() {
    let site = tested();
    let flags = ["--approve", "edits", "--until", TEST];
    assert_eq!(done(&site, &flags, [], 1)["status"], "failed");
    assert_eq!(site.server.count(), 2);
    let there = edit("calc.py", "-", "*");
    let back = edit("calc.py", "*", "-");
    done(&site, &flags, [say("A."), there, say("B."), back, say("C.")], 1);
    assert_eq!(site.server.count(), 2 + 5);
}

#[test]
fn until_keeps_to_the_caps() {
    assert_eq!(done(&tested(), &["--until", TEST, "--max-steps", "1"], [], 3)["status"], "capped");
}

#[test]
fn until_is_no_success_where_its_command_cannot_run() {
    let site = tested();
    done(&site, &["--until", "true", "--mode", "build"], [], 2);
    done(&site, &["--until", "make x", "--deny", "run_terminal_cmd(make *)"], [], 1);
}

#[test]
fn until_can_be_set_in_mid_session_and_ends_when_it_passes() {
    let site = tested();
    site.server.play([say("Hm."), mend()]);
    let mut pty = site.ui(&["--approve", "edits"]);
    pty.ask("/until sh test_calc.sh", "From your next prompt");
    pty.ask("go", "passed after the last change");
    pty.ask("/until", "No command has to pass");
}

#[test]
fn the_usual_check_is_run_once_where_none_is_fresh() {
    let mut site = tested();
    site.set("ELPIS_CHECK", TEST);
    let edits = ["--approve", "edits"];
    assert_eq!(done(&site, &edits, [], 0)["verdict"], "unchanged");
    assert_eq!(done(&site, &edits, [create("a", "1")], 0)["verdict"], "failed");
    assert_eq!(site.server.count(), 1 + 3);
    assert_eq!(done(&site, &edits, [mend()], 0)["verdict"], "passed");
    let flags = ["--approve", "edits", "--mode", "build"];
    assert_eq!(done(&site, &flags, [create("b", "1")], 0)["verdict"], "unchecked");
}

#[test]
fn a_projects_check_passes_the_gate() {
    let site = tested();
    site.write(".env", "ELPIS_CHECK=touch ran");
    let done = done(&site, &["--trust", "--approve", "edits"], [mend()], 0);
    assert_eq!(done["verdict"], "unchecked");
    assert!(!site.exists("ran"));
}

fn with_schema() -> Site {
    let site = Site::new();
    let schema = json!({"properties": {"sum": {"type": "integer"}}, "required": ["sum"]});
    site.write("s.json", format!("\u{feff}{schema:#}"));
    site
}

#[test]
fn an_answer_goes_back_until_it_fits_the_schema() {
    let site = with_schema();
    site.server.play([say("Three."), say(r#"{"sum": "3"}"#), say("```json\n{\"sum\": 3}\n```")]);
    assert_eq!(site.ok(&["exec", "--output-schema", "s.json", "go"]).out, "{\"sum\":3}\n");
    has_all(site.server.last().text(), &["It is not JSON", "/sum"]);
    let done = done(&site, &["--output-schema", "s.json"], [say(r#"{"sum": 3}"#)], 0);
    assert_eq!(done["output"], json!({"sum": 3}));
}

#[test]
fn an_answer_that_never_fits_is_a_failure_and_is_not_printed() {
    let site = with_schema();
    assert_eq!(site.run(&["exec", "--output-schema", "s.json", "go"]).ended(1).out, "");
    assert_eq!(site.server.count(), 4);
}

#[test]
fn an_empty_answer_does_not_fit_by_an_earlier_turns_answer() {
    let site = with_schema();
    site.server.play([say(r#"{"sum": 3}"#), say(""), say(r#"{"sum": 4}"#)]);
    let arguments = ["exec", "-s", "s", "--output-schema", "s.json", "go"];
    site.ok(&arguments);
    assert_eq!(site.ok(&arguments).out, "{\"sum\":4}\n");
}

#[test]
fn a_bad_schema_is_bad_usage() {
    let site = Site::new();
    for schema in ["{", r#"{"type": "number-ish"}"#, r#"{"$ref": "file:///etc/passwd"}"#] {
        site.write("s.json", schema);
        has(site.run(&["exec", "--output-schema", "s.json", "go"]).ended(2).err, "s.json");
    }
    assert_eq!(site.server.count(), 0);
}

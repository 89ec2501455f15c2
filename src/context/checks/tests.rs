//! The verdict on each kind of history.

use std::path::Path;

use super::is_test_file;
use crate::context::testing::Log;
use crate::protocol::{Change, Changes, EndedPart, Entry, Hash, Ran, State, ToolResult, Word};

/// Each step is `edit`, `prompt`, or `COMMAND => EXIT`, which `: OUTPUT` may follow.
#[track_caller]
fn check(steps: &[&str], expected: &str) {
    let mut log = Log::new();
    for step in steps {
        let Some((command, ending)) = step.split_once(" => ") else {
            let after = Some(State::File { hash: Hash::of(""), mode: None });
            let files = vec![Change::new("a.py".into(), None, after)];
            let edit = Entry::Changes(Changes { files, ..Changes::default() });
            log = if *step == "edit" { log.entry(edit) } else { log.prompt("next") };
            continue;
        };
        let (exit, output) = ending.split_once(" : ").unwrap_or((ending, ""));
        let status = exit.parse().unwrap();
        let parts = vec![EndedPart { command: command.into(), status, is_piped: false }];
        let ran = Ran { line: command.into(), parts, ..Ran::default() };
        let result = ToolResult { ok: status == 0, ran: Some(ran), ..ToolResult::ok(output) };
        log = log.run_with(command, result);
    }
    let (checked, command) = log.set.tally.standing(&["./lint.sh all", "make a && make b"]);
    assert_eq!(format!("{} {command}", checked.word()).trim(), expected, "{steps:?}");
}

#[test]
fn a_check_counts_only_after_the_last_change() {
    check(&["edit", "ls => 0"], "unchecked");
    check(&["pytest => 0", "prompt", "edit"], "unchecked");
    check(&["pytest => 0", "edit"], "stale pytest");
    check(&["edit", ".venv/bin/python -m pytest -q => 0"], "passed .venv/bin/python -m pytest -q");
}

#[test]
fn a_failure_in_the_output_outweighs_the_status_of_a_task_and_not_of_a_runner() {
    check(&["edit", "npm test => 0 : 2 failing"], "failed npm test");
    check(&["edit", "pytest => 0 : FAILED to connect, retrying\n1 passed"], "passed pytest");
}

#[test]
fn a_fresh_build_leaves_the_tests_stale() {
    check(&["prompt", "pytest => 0", "edit", "make => 0"], "stale pytest");
}

#[test]
fn a_failure_stays_until_it_or_a_wider_run_passes() {
    for (failed, passed, is_mended) in [
        ("pytest -q", "pytest -x", true),
        ("pytest tests/a.py::one", "pytest tests/", true),
        ("pytest tests/a.py", "uv run pytest tests/a.py tests/b.py", true),
        ("pytest -k add", "pytest", true),
        ("npx mocha a.js", "npm run test", true),
        ("cargo check", "cargo test", true),
        ("go test ./cart", "go test ./...", true),
        ("pytest", "pytest tests/a.py", false),
        ("pytest a.py b.py", "pytest a.py", false),
        ("pytest tests", "pytest tests -k add", false),
        ("pytest tests/add_more.py", "pytest tests/add", false),
        ("cargo test", "cargo build", false),
        ("npm test", "npm run build", false),
        ("pytest", "make test", true),
        ("pytest", "tox", true),
        ("pytest -q", "pytest -q tests/", true),
        ("pytest -q", "pytest -xvs --tb short -p no:cacheprovider", true),
        ("pytest -k add", "python -W error -B -m pytest tests", true),
        ("python -m unittest tests.test_a", "python -m unittest discover -s tests -t .", true),
        ("npx tape test/a.js", "npm t", true),
        ("pytest", "make -j 2 test", true),
        ("python test_a.py", "pytest test_a.py", true),
        ("node test/a.test.js", "npx tape test/*.js", true),
        ("node test/deep/a.test.js", "npx tape test/**/*.js", true),
        ("node test/deep/a.test.js", "npx tape test/*.js", false),
        ("python test_a.py", "pytest test_a.py -k add", false),
        ("pytest src/a_test.py", "pytest tests", false),
        ("cargo test", "cargo test -p cart", false),
        ("pytest", "npm test", false),
        ("npx jest", "npm run check", false),
        ("pytest", "./lint.sh all", false),
    ] {
        let expected =
            if is_mended { format!("passed {passed}") } else { format!("failed {failed}") };
        check(&[&format!("{failed} => 1"), "prompt", "edit", &format!("{passed} => 0")], &expected);
    }
}

#[test]
fn what_ran_no_tests_is_no_pass() {
    for step in [
        "pytest -k nothing => 5 : no tests ran in 0.1s",
        "cargo test nothing => 0 : test result: ok. 0 passed; 0 failed",
        "go test ./... => 0 : ?   \tshop\t[no test files]",
        "pytest --version => 0",
        "pytest => 127",
        "npx jest -t none => 0 : Tests: 3 skipped, 3 total\nRan all test suites.",
        "node --test => 0 : # tests 1\n# pass 0\n# fail 0",
        "pytest => 0 : 1 skipped in 0.1s",
        "make test => 2 : make: *** [Makefile:9: test] Error 127",
        "python -m mypy a.py => 1 : /usr/bin/python: No module named mypy",
        "make -n test => 0",
        "sh tests/generate.sh => 0",
        "echo pytest => 0",
        "npm ci => 0",
    ] {
        check(&["edit", step], "unchecked");
    }
}

#[test]
fn a_script_among_the_tests_counts_if_it_reports_on_tests() {
    check(&["edit", "node test/a.js => 1 : not ok 2 adds"], "failed node test/a.js");
    check(&["edit", "node test/a.js => 0 : # tests 2\n# pass  2"], "passed node test/a.js");
    check(&["edit", "node test/a.js => 0 : written"], "unchecked");
    check(&["edit", "node src/a.js => 0 : # pass  2"], "unchecked");
}

#[test]
fn the_users_own_check_counts() {
    check(&["edit", "./lint.sh all => 0"], "passed ./lint.sh all");
    check(&["edit", "make a && make b => 2"], "failed make a && make b");
}

#[test]
fn test_files_are_known_by_their_names() {
    for path in ["tests/a.rs", "test_a.py", "a_test.go", "a.spec.ts", "src/CartTest.java"] {
        assert!(is_test_file(Path::new(path)), "{path}");
    }
    for path in ["src/latest.py", "contest/a.py"] {
        assert!(!is_test_file(Path::new(path)), "{path}");
    }
}

//! Reading the output of a test run, as the common test runners print it.

/// The words that follow a number of tests.
const PASSED: [&str; 3] = ["passed", "passing", "pass"];
const FAILED: [&str; 5] = ["failed", "failing", "fail", "error", "errors"];
/// How far from the end a summary is looked for.
const LAST_LINES: usize = 40;

/// What runners say when they find nothing to run, in lower case.
const NOTHING_RAN: [&str; 9] = [
    "no tests ran",
    "no tests found",
    "no test files",
    "no tests to run",
    "ran 0 tests",
    "collected 0 items",
    "0 examples",
    "tests 0",
    "pass 0",
];
/// What is said when a runner, a task or an option does not exist.
const NOT_THERE: [&str; 6] = [
    "] Error 127",
    "No rule to make target",
    "Missing script",
    "error: unrecognized arguments",
    "ERROR: file or directory not found",
    "error: no such command",
];

/// What the output of a command says about tests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Report {
    pub has_failures: bool,
    pub has_passes: bool,
    /// The runner found no test to run.
    pub is_empty_run: bool,
    /// The runner could not even begin.
    pub never_began: bool,
}

impl Report {
    pub fn of(output: &str) -> Self {
        let mut has_passes = false;
        let mut says_none = false;
        let mut is_missing = false;
        for line in lines(output).rev().take(LAST_LINES) {
            let lower = line.to_lowercase();
            let is_none = NOTHING_RAN.iter().filter(|words| lower.contains(*words)).any(|words| {
                format!(" {lower}").contains(&format!(" {words}"))
                    || lower.contains(&format!("[{words}"))
            });
            let passes = count(line, &PASSED);
            let is_pass_line = line.starts_with("ok  \t")
                || (line.starts_with("Ran ") && count(line, &["test", "tests"]).is_some());
            has_passes |= passes.is_some_and(|count| count > 0) || (is_pass_line && !is_none);
            says_none |= is_none || passes == Some(0);
            says_none |= count(line, &["deselected", "skipped"]).is_some_and(|count| count > 0);
            is_missing |= NOT_THERE.iter().any(|words| line.contains(words));
            // `python -m` says so in its own name, unlike an import that fails in a test.
            is_missing |=
                line.split_once(": No module named").is_some_and(|(who, _)| who.contains("python"));
        }
        // cargo reports each of its test programs, and the last often has no test.
        has_passes |= output.contains("... ok\n");
        let has_failures = has_failures(output);
        let has_results = has_passes || has_failures;
        Self {
            has_failures,
            has_passes,
            is_empty_run: says_none && !has_results,
            never_began: is_missing && !has_results,
        }
    }
}

fn lines(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    output.lines().map(|line| line.trim_matches([' ', '=']))
}

/// The line that counts the tests.
pub fn summary(output: &str) -> Option<&str> {
    const STARTS: [&str; 4] = ["ok  \t", "FAIL\t", "Tests run:", "FAILED ("];
    let last = || lines(output).rev().take(LAST_LINES);
    let is_summary = |line: &&str| {
        count(line, &PASSED).is_some() || STARTS.iter().any(|start| line.starts_with(start))
    };
    last().find(|line| counts_failures(line)).or_else(|| last().find(is_summary))
}

/// The lines that name a failing test.
pub fn failures(output: &str) -> impl Iterator<Item = &str> {
    const STARTS: [&str; 7] =
        ["FAILED ", "--- FAIL", "FAIL ", "FAIL\t", "FAIL: ", "not ok ", "(fail)"];
    lines(output).filter(|line| {
        STARTS.iter().any(|start| line.starts_with(start)) || line.ends_with("... FAILED")
    })
}

/// Whether it reports a failing test, whatever the exit status says.
pub fn has_failures(output: &str) -> bool {
    failures(output).next().is_some() || summary(output).is_some_and(counts_failures)
}

fn counts_failures(line: &str) -> bool {
    count(line, &FAILED).is_some_and(|count| count > 0)
}

/// The number that goes with one of these words.
fn count(line: &str, counted: &[&str]) -> Option<u64> {
    if !counted.iter().any(|word| line.contains(word)) {
        return None;
    }
    let words: Vec<&str> = line.split([' ', ',', ';', '.']).filter(|it| !it.is_empty()).collect();
    // TAP and Node's runner put the number last.
    if let ["#" | "ℹ", word, number] = words[..] {
        return number.parse().ok().filter(|_| counted.contains(&word));
    }
    let pairs = words.windows(2).filter(|pair| counted.contains(&pair[1]));
    pairs.filter_map(|pair| pair[0].parse().ok()).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_seen_in_each_runners_words() {
        for (output, fails) in [
            ("==== 1 failed, 3 passed in 0.1s ====", true),
            ("  12 passing (3ms)\n  2 failing", true),
            ("test result: ok. 5 passed; 0 failed; 0 ignored", false),
            ("test result: FAILED. 4 passed; 1 failed\ntest result: ok. 2 passed; 0 failed", true),
            ("--- FAIL: TestAdd (0.00s)", true),
            ("ok  \texample.test/calc\t0.1s", false),
            ("the build failed yesterday", false),
        ] {
            assert_eq!(has_failures(output), fails, "{output}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        let sample = "FAILED a.py::b\nnot ok 1 - c\n--- FAIL: d\n= 1 failed, 2 passed in 0.1s =\ntest result: ok. 3 passed; 0 failed\n";
        crate::text::fuzz::run(&[sample], |text| {
            Report::of(text);
            assert!(
                summary(text).into_iter().chain(failures(text)).all(|line| text.contains(line))
            );
        });
    }
}

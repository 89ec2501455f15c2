//! Learning how the parts of a command line ended, while its exit status stays bash's.
//!
//! Each `Part` is followed by a call that writes its status to a file, and leaves `$?` and `$_` as
//! they were. Nothing is added that starts a line, sets a variable or takes a trap.

use std::collections::BTreeMap;
use std::io;

use super::parts::{self, Part};
use crate::protocol::{EndedPart, FailedPart};
use crate::sys::files::read_at;
use crate::sys::process::{SIDE_FILE, SideFile};
use crate::text;

/// Linux takes no argument of more than 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;
const MOST_READ: u64 = 1 << 20;
const MOST_FAILURES: usize = 20;
/// Of the parts that ended, the last so many are kept.
const MOST_ENDED: usize = 50;
const PART_BYTES: usize = 1000;

/// A file that bash has open. It holds a line that is too long to be an argument, and
/// then a row of `PART STATUS` for each part that has ended.
pub struct Ledger {
    pub side_file: SideFile,
    first_row: u64,
    line: String,
    parts: Vec<Part>,
    /// What bash is given to run.
    pub argument: String,
}

impl Ledger {
    /// `None` if bash can be given the line as it is.
    pub fn open(line: &str) -> io::Result<Option<Self>> {
        let parts = parts::find(line);
        if (parts.is_empty() || parts::is_single(line, &parts)) && line.len() <= LONGEST_ARGUMENT {
            return Ok(None);
        }
        let mut argument = watched(line, &parts);
        let mut long_line = String::new();
        if argument.len() > LONGEST_ARGUMENT {
            long_line = argument;
            argument = format!("eval \"$(command -p cat <&{SIDE_FILE})\"");
        }
        let side_file = SideFile::holding(&long_line)?;
        let first_row = long_line.len() as u64;
        Ok(Some(Self { side_file, first_row, line: line.to_owned(), parts, argument }))
    }

    /// Each part that has failed so far, once. `output` is what the line printed.
    pub fn failures(&self, output: &str) -> io::Result<Vec<FailedPart>> {
        let mut failures = Vec::new();
        for (part, status) in self.outcomes(output)? {
            let command = text::head(&part.text, PART_BYTES).to_owned();
            let failure = FailedPart { command, status };
            if status != 0 && !part.is_last && !failures.contains(&failure) {
                failures.push(failure);
            }
        }
        failures.truncate(MOST_FAILURES);
        Ok(failures)
    }

    /// Each part that has come to its end so far.
    pub fn ended(&self, output: &str) -> io::Result<Vec<EndedPart>> {
        let outcomes = self.outcomes(output)?;
        let latest = &outcomes[outcomes.len().saturating_sub(MOST_ENDED)..];
        Ok(latest.iter().map(|(part, status)| ended_part(&self.line, part, *status)).collect())
    }

    /// In the order of the line. A part that ran several times has its first failure.
    fn outcomes(&self, output: &str) -> io::Result<Vec<(&Part, i32)>> {
        let length = self.side_file.file().metadata()?.len().saturating_sub(self.first_row);
        let mut rows = vec![0; length.min(MOST_READ) as usize];
        read_at(self.side_file.file(), &mut rows, self.first_row)?;
        let mut statuses = BTreeMap::new();
        for row in String::from_utf8_lossy(&rows).lines() {
            if let Some((index, status)) = self.outcome_in(row, output) {
                let known = statuses.entry(index).or_insert(status);
                if *known == 0 {
                    *known = status;
                }
            }
        }
        Ok(statuses.into_iter().map(|(index, status)| (&self.parts[index], status)).collect())
    }

    fn outcome_in(&self, row: &str, output: &str) -> Option<(usize, i32)> {
        let (index, status) = row.split_once(' ')?;
        let index: usize = index.parse().ok()?;
        Some((index, self.parts.get(index)?.outcome(status.parse().ok()?, output)?))
    }
}

/// How a line that needed no ledger ended, if it is one simple command.
pub fn ended_alone(line: &str, status: i32) -> Vec<EndedPart> {
    let parts = parts::find(line);
    if parts::is_single(line, &parts) {
        vec![ended_part(line, &parts[0], status)]
    } else {
        Vec::new()
    }
}

fn ended_part(line: &str, part: &Part, status: i32) -> EndedPart {
    let command = text::head(&line[part.place.clone()], PART_BYTES).to_owned();
    EndedPart { command, status, is_piped: part.is_piped }
}

/// The line, with each of these parts reporting its status.
fn watched(line: &str, parts: &[Part]) -> String {
    let mut script =
        format!(r#"__elpis() {{ builtin echo "$1 $2" >&{SIDE_FILE}; return "$2"; }}; "#);
    let mut copied = 0;
    for (index, part) in parts.iter().enumerate() {
        // Under `set -e`, `;` would end a pipeline's subshell before the report. But `||` would
        // turn `set -e` off inside a function.
        let is_guarded = part.is_piped && !part.is_function;
        // `&&` keeps the report from counting as a second failure, and `set -x` does not show it.
        let report = format!(r#"{{ __elpis {index} "$?" "$_" && : "$_"; }} 2>/dev/null"#);
        let then = if is_guarded { format!(" && {report} ||") } else { ";".to_owned() };
        script += &line[copied..part.place.start];
        script += &format!("{{ {}{then} {report}; }}", &line[part.place.clone()]);
        copied = part.place.end;
    }
    script + &line[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bash(line: &str) -> (String, Option<i32>) {
        let mut command = std::process::Command::new("bash");
        let ran = command.args(["-c", line]).output().unwrap();
        (String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap(), ran.status.code())
    }

    #[test]
    #[cfg_attr(windows, ignore = "it needs bash and its programs on the path")]
    fn watching_changes_nothing_that_a_line_does_or_sees() {
        for line in [
            "ls /none last; echo $? $_; ls -d /; echo $? $_",
            "false | sh -c 'exit 3' | cat; echo ${PIPESTATUS[@]}",
            "set -e; false | cat; false && echo no; false || echo yes; false; echo no",
            "set -eo pipefail; false | cat; echo no",
            "set -e; f() { false; echo no; }; f | cat; f; echo no",
            "trap 'echo $? $LINENO $BASH_COMMAND' ERR; trap 'echo bye' EXIT\nfalse\necho on",
            "set -x; ls -d /; false; echo end",
            "cat <<A | tr a b\na\nA\ncat <<-B 2>&1\n\tc\n\tB\nnone_such\necho end",
            "cd / && ls >/dev/null -d none 2>&1 | cat; A=1 printenv A # note\npwd",
            "for i in 1 2; do case $i in 1) false;; *) (false);; esac; echo $?; done",
        ] {
            let parts = parts::find(line);
            assert!(!parts.is_empty(), "{line}");
            assert_eq!(bash(&watched(line, &parts)), bash(line), "{line}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        let sample = "f() { a; }; cat <<A | b 2>&1 && (c; d &)\né\nA\nfor i in $(e); do f; done";
        crate::text::fuzz::run(&[sample], |line| {
            assert!(watched(line, &parts::find(line)).len() > line.len())
        });
    }
}

//! Learning which parts of a command line failed, while its exit status stays bash's.
//!
//! Each `Part` is followed by a call that writes a failure to a file, and leaves `$?` and `$_` as
//! they were. Nothing is added that starts a line, sets a variable or takes a trap.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use rustix::fs::{OFlags, fcntl_setfl};

use super::parts::{self, Part};
use crate::process::SIDE_FILE;
use crate::protocol::FailedPart;
use crate::text;

/// Linux takes no argument of more than 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;
const MOST_READ: u64 = 1 << 20;
const MOST_FAILURES: usize = 20;

/// A nameless file that bash has open. It holds a line that is too long to be an argument, and
/// then a row of `PART STATUS` for each failure.
pub struct Ledger {
    file: File,
    first_row: u64,
    parts: Vec<Part>,
    /// What bash is given to run.
    pub argument: String,
}

impl Ledger {
    /// `None` if bash can be given the line as it is.
    pub fn open(line: &str) -> io::Result<Option<Self>> {
        let parts = parts::find(line);
        if parts.is_empty() && line.len() <= LONGEST_ARGUMENT {
            return Ok(None);
        }
        let mut argument = watched(line, &parts);
        let mut file = tempfile::tempfile()?;
        let mut first_row = 0;
        if argument.len() > LONGEST_ARGUMENT {
            file.write_all(argument.as_bytes())?;
            file.rewind()?;
            first_row = argument.len() as u64;
            argument = format!("eval \"$(command -p cat <&{SIDE_FILE})\"");
        }
        fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Some(Self { file, first_row, parts, argument }))
    }

    pub fn descriptor(&self) -> io::Result<OwnedFd> {
        Ok(self.file.try_clone()?.into())
    }

    /// Each part that has failed so far, once. `output` is what the line printed.
    pub fn failures(&self, output: &str) -> io::Result<Vec<FailedPart>> {
        let length = self.file.metadata()?.len().saturating_sub(self.first_row);
        let mut rows = vec![0; length.min(MOST_READ) as usize];
        self.file.read_exact_at(&mut rows, self.first_row)?;
        let mut failures = Vec::new();
        for row in String::from_utf8_lossy(&rows).lines() {
            if let Some(failure) = self.failure_in(row, output)
                && !failures.contains(&failure)
                && failures.len() < MOST_FAILURES
            {
                failures.push(failure);
            }
        }
        Ok(failures)
    }

    fn failure_in(&self, row: &str, output: &str) -> Option<FailedPart> {
        let (index, status) = row.split_once(' ')?;
        let part = self.parts.get(index.parse::<usize>().ok()?)?;
        let status = status.parse().ok()?;
        let command = text::head(&part.text, 1000).to_owned();
        part.fails_with(status, output).then_some(FailedPart { command, status })
    }
}

/// The line, with each of these parts reporting its failure.
fn watched(line: &str, parts: &[Part]) -> String {
    let mut script =
        format!(r#"__elpis() {{ (($2)) && builtin echo "$1 $2" >&{SIDE_FILE}; return "$2"; }}; "#);
    let mut copied = 0;
    for (index, part) in parts.iter().enumerate() {
        // Under `set -e`, `;` would end a pipeline's subshell before the report. But `||` would
        // turn `set -e` off inside a function.
        let then = if part.is_piped && !part.is_function { " ||" } else { ";" };
        // `&&` keeps the report from counting as a second failure, and `set -x` does not show it.
        let report = format!(r#"{{ __elpis {index} "$?" "$_" && : "$_"; }} 2>/dev/null"#);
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
}

//! The shell of a `!command`: the user's own, with the aliases and functions of its start-up file.

use std::path::PathBuf;

use crate::sys::programs::{PLAIN_SHELL, users_shell};
use crate::text;

const BOURNE_SHELLS: &str = "bash zsh ksh mksh dash ash sh";
/// Starts an interactive shell, which is what reads the start-up file. That file's greeting and
/// the shell's complaint that it has no terminal go nowhere, while descriptor 7 keeps the output.
const QUIET_START: &str = r#"exec "$0" -i -c "$1" 7>&1 >/dev/null 2>&1"#;
/// Takes the output back. An interactive shell would also ignore the signal that stops it.
const PREAMBLE: &str = "exec >&7 2>&7 7>&-; trap 'exit 143' TERM; ";

/// The program in `$SHELL`.
pub struct UsersShell {
    path: String,
    name: String,
}

impl UsersShell {
    /// `None` if the variable names no program.
    pub fn find() -> Option<Self> {
        let path = PathBuf::from(users_shell()?);
        if !path.is_absolute() || !path.is_file() {
            return None;
        }
        let name = path.file_name()?.to_str()?.to_owned();
        Some(Self { path: path.to_str()?.to_owned(), name })
    }

    pub fn is_bash(&self) -> bool {
        self.name == "bash"
    }

    /// The program and arguments that run this line.
    pub fn invocation(&self, line: &str) -> Vec<String> {
        let prepared = format!("{PREAMBLE}{line}");
        let words: &[&str] = if text::is_among(BOURNE_SHELLS, &self.name) {
            &[PLAIN_SHELL, "-c", QUIET_START, &self.path, &prepared]
        } else if self.name == "fish" {
            &[&self.path, "-i", "-c", line]
        } else {
            &[&self.path, "-c", line]
        };
        words.iter().map(|word| (*word).to_owned()).collect()
    }
}

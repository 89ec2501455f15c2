//! Standard output and error, where text from outside must stay text; the signals that end a
//! run; and opening the browser.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use super::debug_log::LogErr;
#[cfg(unix)]
use super::unix::{programs, terminal};
#[cfg(windows)]
use super::windows::{programs, terminal};
use crate::protocol::{Failure, FailureKind, Result};
use crate::text::{self, t};

/// Writes to standard output. A pipe gets the text as it is, and a terminal gets nothing that it
/// would obey.
pub fn print(content: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    let shown = if out.is_terminal() { text::visible(content) } else { content.into() };
    out.write_all(shown.as_bytes()).and_then(|()| out.flush()).map_err(|error| {
        let is_closed = error.kind() == io::ErrorKind::BrokenPipe;
        let kind = if is_closed { FailureKind::ClosedPipe } else { FailureKind::Io };
        Failure::new(kind, t!("console.cannot_write", error = error))
    })
}

pub fn print_line(line: &str) -> Result<()> {
    print(&format!("{line}\n"))
}

/// Writes a line of progress to standard error. If nobody can read it, nothing is lost.
pub fn report(line: &str) {
    _ = writeln!(io::stderr(), "{}", text::visible(line));
}

/// Writes over the last such line on standard error, if that is a terminal. An empty one clears it.
pub fn show_progress(line: &str) {
    if io::stderr().is_terminal() {
        // Progress that cannot be shown is no loss.
        _ = write!(io::stderr(), "\r\x1b[K{line}");
    }
}

/// Asks a yes-or-no question on the terminal. Without one, it fails and points to `--yes`.
pub fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(Failure::usage(t!("console.needs_yes")));
    }
    write!(io::stderr(), "{} [y/N] ", text::visible(question)).log_err();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).log_err();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是"))
}

/// Listens for the signals that end a run.
pub struct Signals {
    interrupt: terminal::Interrupts,
    terminate: terminal::Terminations,
    hangup: terminal::HangUps,
}

/// Why a run is asked to end.
#[derive(PartialEq)]
pub enum Ending {
    /// Ctrl+C.
    Interrupt,
    /// A request to terminate, or a closed terminal.
    Terminate,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let failed = |error: io::Error| Failure::new(FailureKind::Io, error.to_string());
        Ok(Self {
            interrupt: terminal::interrupts().map_err(failed)?,
            terminate: terminal::terminations().map_err(failed)?,
            hangup: terminal::hang_ups().map_err(failed)?,
        })
    }

    pub async fn next(&mut self) -> Ending {
        tokio::select! {
            _ = self.interrupt.recv() => Ending::Interrupt,
            _ = self.terminate.recv() => Ending::Terminate,
            _ = self.hangup.recv() => Ending::Terminate,
        }
    }
}

/// Opens a web address in the user's browser. The caller prints it too, so a failure loses nothing.
pub fn open_browser(url: &str) {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return;
    }
    // The variable is a list of commands, parted as the folders of `PATH` are.
    let browsers = std::env::var("BROWSER").unwrap_or(programs::BROWSER.to_owned());
    let first = std::env::split_paths(&browsers).next().unwrap_or_default();
    let mut words = first.to_str().unwrap_or_default().split_whitespace();
    let Some(program) = words.next() else { return };
    let mut command = Command::new(program);
    command.args(words).arg(url);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Some(mut browser) = command.spawn().log_err() {
        std::thread::spawn(move || browser.wait().log_err());
    }
}

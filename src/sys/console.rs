//! Standard output and error, where text from outside must stay text, and the signals that end a run.

use std::io::{self, IsTerminal, Write};

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::protocol::{Failure, FailureKind, Result};
use crate::text::{self, t};

/// A pipe gets the text as it is, and a terminal gets nothing that it would obey.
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

/// A line of progress. If nobody can read it, nothing is lost.
pub fn report(line: &str) {
    _ = writeln!(io::stderr(), "{}", text::visible(line));
}

/// Asks on the terminal. Without one, the answer is to give `--yes`.
pub fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(Failure::usage(t!("console.needs_yes")));
    }
    _ = write!(io::stderr(), "{} [y/N] ", text::visible(question));
    let mut answer = String::new();
    _ = io::stdin().read_line(&mut answer);
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是"))
}

/// Ctrl+C, a request to terminate, or a closed terminal.
pub struct Endings([Signal; 3]);

#[derive(PartialEq)]
pub enum Ending {
    Interrupt,
    Terminate,
}

impl Endings {
    pub fn listen() -> Result<Self> {
        let listen =
            |kind| signal(kind).map_err(|error| Failure::new(FailureKind::Io, error.to_string()));
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) -> Ending {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Ending::Interrupt,
            _ = terminate.recv() => Ending::Terminate,
            _ = hangup.recv() => Ending::Terminate,
        }
    }
}

/// The address has been printed too, so a failure loses nothing.
pub fn open_browser(url: &str) {
    use std::process::{Command, Stdio};
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser = std::env::var("BROWSER").unwrap_or(usual.to_owned());
    let mut words = browser.split(':').next().unwrap_or(usual).split_whitespace();
    if let Some(program) =
        words.next().filter(|_| url.starts_with("http://") || url.starts_with("https://"))
    {
        let started = Command::new(program)
            .args(words)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        std::thread::spawn(|| started.and_then(|mut child| child.wait()));
    }
}

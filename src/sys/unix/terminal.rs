//! The user's terminal, where crossterm leaves off, and the signals that come from it.

use std::io;
use std::time::Duration;

use crossterm::event::Event;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::kill_current_process_group;
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector, Termios};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::sys::debug_log::LogErr;

/// Whether a terminal's answer to a query reaches us.
pub const ANSWERS_QUERIES: bool = true;

/// The user's locale where `LANG` does not give it.
pub fn system_locale() -> Option<String> {
    None
}

/// Has the terminal obey escape codes.
pub fn take_escape_codes() -> io::Result<()> {
    Ok(())
}

/// Asks for buttons, the wheel and drags, but not every movement.
pub fn report_mouse(on: bool) -> io::Result<()> {
    let codes = if on { "\x1b[?1002h\x1b[?1006h" } else { "\x1b[?1006l\x1b[?1002l" };
    crossterm::execute!(io::stdout(), crossterm::style::Print(codes))
}

/// The next key, paste, click or resize.
pub fn read_event() -> io::Result<Event> {
    crossterm::event::read()
}

/// Waits for the terminal to close, and returns whether it has. No signal tells of that if it is
/// not our controlling one, and a read then spins.
pub fn wait_for_hang_up() -> bool {
    let mut input = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty())];
    retry_on_intr(|| poll(&mut input, None)).is_ok() && input[0].revents().contains(PollFlags::HUP)
}

/// Stops elpis until the shell lets it go on.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(rustix::process::Signal::TSTP)?)
}

/// Whether standard input has neither data nor its end for this long.
pub fn stays_silent(patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).ok();
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], patience.as_ref()) == Ok(0)
}

/// Drops what has been typed and not read.
pub fn discard_typed() -> io::Result<()> {
    Ok(termios::tcflush(io::stdin(), QueueSelector::IFlush)?)
}

/// While this lives, the terminal does not show what is typed.
pub struct Unechoed {
    before: Termios,
}

impl Unechoed {
    /// `None` if standard input is no terminal.
    pub fn start() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut quiet = before.clone();
        quiet.local_modes -= LocalModes::ECHO;
        quiet.local_modes |= LocalModes::ECHONL;
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &quiet).log_err()?;
        Some(Self { before })
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.before).log_err();
    }
}

/// Ctrl+C.
pub fn interrupts() -> io::Result<Signal> {
    signal(SignalKind::interrupt())
}

/// Requests to terminate.
pub fn terminations() -> io::Result<Signal> {
    signal(SignalKind::terminate())
}

/// The terminal's closing.
pub fn hang_ups() -> io::Result<Signal> {
    signal(SignalKind::hangup())
}

pub type Interrupts = Signal;
pub type Terminations = Signal;
pub type HangUps = Signal;

//! The terminal's modes, which are put back on every way out, and its input.

use std::io::{self, Write};
use std::sync::mpsc as blocking;

use base64::Engine;
use crossterm::event::{self, Event};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use ratatui::buffer::Buffer;
use rustix::process::{Signal, kill_current_process_group};
use tokio::sync::mpsc;

use super::screen::{Frame, Screen};
use crate::text;

/// The other screen, no wrapping, bracketed paste, and keys such as Shift+Enter told apart.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[?2026l\x1b[<u\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?1049l\x1b[?25h";
/// tmux only reports Shift+Enter when asked in xterm's way.
const TMUX_KEYS: [&str; 2] = ["\x1b[>4;1m", "\x1b[>4m"];
/// Buttons, the wheel and drags, but not every movement.
const MOUSE: [&str; 2] = ["\x1b[?1002h\x1b[?1006h", "\x1b[?1006l\x1b[?1002l"];

pub struct Terminal {
    screen: Screen,
    mouse: bool,
    events: mpsc::UnboundedReceiver<io::Result<Event>>,
    /// The reader takes one event for each permit, so it is idle while an editor has the terminal.
    permits: blocking::Sender<()>,
    reading: bool,
}

impl Terminal {
    pub fn enter(mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        let main = std::thread::current().id();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == main {
                restore();
            }
            report(panic);
        }));
        let ((sender, events), (permits, permitted)) =
            (mpsc::unbounded_channel(), blocking::channel());
        let terminal = Self { screen: Screen::default(), mouse, events, permits, reading: false };
        terminal.claim()?;
        std::thread::spawn(move || permitted.iter().try_for_each(|()| sender.send(event::read())));
        Ok(terminal)
    }

    fn claim(&self) -> io::Result<()> {
        enable_raw_mode()?;
        send(&[ENTER, tmux_keys(0), if self.mouse { MOUSE[0] } else { "" }].concat())
    }

    pub async fn input(&mut self) -> io::Result<Event> {
        if !std::mem::replace(&mut self.reading, true) {
            _ = self.permits.send(());
        }
        let event =
            self.events.recv().await.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
        self.reading = false;
        event
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer) -> Frame) -> io::Result<()> {
        let (width, height) = crossterm::terminal::size()?;
        let bytes = self.screen.update(width, height, paint)?;
        let mut out = io::stdout().lock();
        out.write_all(&bytes).and_then(|()| out.flush())
    }

    /// The next frame is drawn whole.
    pub fn forget(&mut self) {
        self.screen = Screen::default();
    }

    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        restore();
        let done = borrower();
        self.forget();
        self.claim().map(|()| done)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        Ok(self.lend(|| kill_current_process_group(Signal::TSTP))??)
    }

    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        self.mouse = on;
        send(MOUSE[usize::from(!on)])
    }

    pub fn copy(&self, content: &str) -> io::Result<()> {
        send(&format!(
            "\x1b]52;c;{}\x07",
            base64::engine::general_purpose::STANDARD.encode(content)
        ))
    }

    /// A notification where the terminal has them, and the bell.
    pub fn alert(&self, message: &str) -> io::Result<()> {
        send(&format!("\x1b]9;elpis: {}\x1b\\\x07", text::visible(&text::one_line(message, 100))))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a panic the hook has done it, before the message was printed.
        if !std::thread::panicking() {
            restore();
        }
    }
}

fn tmux_keys(which: usize) -> &'static str {
    if std::env::var_os("TMUX").is_some() { TMUX_KEYS[which] } else { "" }
}

fn restore() {
    _ = send(&[MOUSE[1], tmux_keys(1), LEAVE].concat());
    _ = disable_raw_mode();
}

fn send(codes: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(codes.as_bytes()).and_then(|()| out.flush())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    /// Runs itself on a pseudo-terminal, where it panics.
    #[test]
    fn a_panic_restores_the_terminal_before_its_message() {
        if std::env::var_os("ELPIS_TEST_PANIC").is_some() {
            let _terminal = super::Terminal::enter(true).unwrap();
            panic!("on purpose");
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
        command.env("ELPIS_TEST_PANIC", "1");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut written = String::new();
        _ = pair.master.try_clone_reader().unwrap().read_to_string(&mut written);
        assert!(!child.wait().unwrap().success());
        assert!(written.split_once("on purpose").unwrap().0.contains(super::LEAVE), "{written:?}");
        assert_ne!(pair.master.get_termios().unwrap().local_flags.bits() & libc::ECHO, 0);
    }
}

//! The terminal's modes, which are put back on every way out, and its input.

use std::io::{self, Write};
use std::sync::mpsc as blocking;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use crossterm::event::Event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use ratatui::buffer::Buffer;
use tokio::sync::mpsc;

use super::palette::{ASK_BACKGROUND, Palette};
use super::screen::{Frame, Screen};
use crate::sys::LogErr;
use crate::sys::terminal::{
    ANSWERS_QUERIES, read_event, report_mouse, suspend, take_escape_codes, wait_for_hang_up,
};
use crate::text;

/// The other screen, no wrapping, bracketed paste, and keys such as Shift+Enter told apart.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[?2026l\x1b[<u\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?1049l\x1b[?25h";
const SAVE_TITLE: &str = "\x1b[22;2t";
/// A terminal that has saved no title is left with an empty one, and not with ours.
const RESTORE_TITLE: &str = "\x1b]2;\x1b\\\x1b[23;2t";
/// tmux only reports Shift+Enter when asked in xterm's way.
const TMUX_KEYS_ON: &str = "\x1b[>4;1m";
const TMUX_KEYS_OFF: &str = "\x1b[>4m";

/// The terminal, in raw mode and on its other screen until this is dropped.
pub struct Terminal {
    screen: Screen,
    palette: Palette,
    title: String,
    mouse: bool,
    events: mpsc::UnboundedReceiver<io::Result<Event>>,
    /// The reader takes one event for each permit, so it is idle while an editor has the terminal.
    permits: blocking::Sender<()>,
    /// The reader has a permit that it has not used yet.
    reading: bool,
}

impl Terminal {
    pub fn enter(mouse: bool) -> io::Result<Self> {
        take_escape_codes()?;
        restore_on_panic();
        let (sender, events) = mpsc::unbounded_channel();
        let (permits, permitted) = blocking::channel();
        let terminal = Self {
            screen: Screen::default(),
            palette: Palette::from_environment(),
            title: String::new(),
            mouse,
            events,
            permits,
            reading: false,
        };
        terminal.claim()?;
        if ANSWERS_QUERIES && terminal.palette.needs_background() {
            send(ASK_BACKGROUND)?;
        }
        let on_hang_up = sender.clone();
        std::thread::spawn(move || {
            if wait_for_hang_up() {
                _ = on_hang_up.send(Err(io::ErrorKind::UnexpectedEof.into()));
            }
        });
        std::thread::spawn(move || {
            for () in permitted {
                if sender.send(read_event()).is_err() {
                    return;
                }
            }
        });
        Ok(terminal)
    }

    fn claim(&self) -> io::Result<()> {
        enable_raw_mode()?;
        let mut codes = [SAVE_TITLE, ENTER].concat();
        if in_tmux() {
            codes += TMUX_KEYS_ON;
        }
        send(codes)?;
        if self.mouse {
            report_mouse(true)?;
        }
        Ok(())
    }

    /// The next key, paste, click or resize. None is lost if the wait is given up.
    pub async fn input(&mut self) -> io::Result<Event> {
        loop {
            if !self.reading {
                self.reading = true;
                self.permits.send(()).log_err();
            }
            let event = self.events.recv().await;
            self.reading = false;
            match event.ok_or(io::ErrorKind::UnexpectedEof)?? {
                Event::Key(key) if self.palette.takes(key) => {}
                event => return Ok(event),
            }
        }
    }

    pub fn set_title(&mut self, title: String) -> io::Result<()> {
        if title == self.title {
            return Ok(());
        }
        self.title = title;
        send(format!("\x1b]2;{}\x1b\\", text::visible(&text::one_line(&self.title, 100))))
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer) -> Frame) -> io::Result<()> {
        let (width, height) = crossterm::terminal::size()?;
        send(self.screen.update(width, height, &self.palette, paint)?)
    }

    /// The next frame is drawn whole.
    pub fn forget_frame(&mut self) {
        self.screen = Screen::default();
        self.title.clear();
    }

    /// Gives the terminal back as it was found while `borrower` runs.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        restore();
        let done = borrower();
        self.forget_frame();
        self.claim()?;
        Ok(done)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        self.lend(suspend)?
    }

    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        self.mouse = on;
        report_mouse(on)
    }

    /// Asks the terminal to put this on the clipboard, which also works over SSH.
    pub fn copy(&self, content: &str) -> io::Result<()> {
        send(format!("\x1b]52;c;{}\x07", BASE64.encode(content)))
    }

    /// A notification where the terminal has them, and the bell.
    pub fn alert(&self, message: &str) -> io::Result<()> {
        send(format!("\x1b]9;elpis: {}\x1b\\\x07", text::visible(&text::one_line(message, 100))))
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

/// Restores the terminal before a panic of this thread is printed, so that it can be read.
fn restore_on_panic() {
    let report = std::panic::take_hook();
    let ui_thread = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == ui_thread {
            restore();
        }
        report(panic);
    }));
}

fn in_tmux() -> bool {
    std::env::var_os("TMUX").is_some()
}

fn restore() {
    let tmux_keys = if in_tmux() { TMUX_KEYS_OFF } else { "" };
    report_mouse(false).log_err();
    send([tmux_keys, RESTORE_TITLE, LEAVE].concat()).log_err();
    disable_raw_mode().log_err();
}

fn send(codes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(codes.as_ref())?;
    out.flush()
}

#[cfg(test)]
mod tests {
    /// Runs itself on a pseudo-terminal, where it panics.
    #[test]
    #[cfg(unix)]
    fn a_panic_restores_the_terminal_before_its_message() {
        use std::io::Read;

        use portable_pty::{CommandBuilder, PtySize, native_pty_system};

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

//! The real binary on a pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::checks::eventually;
use super::process::signal;
use super::site::{Site, binary};

pub const ESC: &str = "\x1b[27u";
pub const PAGE_UP: &str = "\x1b[5~";
pub const DOWN: &str = "\x1b[B";

/// A dialog's title follows its corner, where the composer's frame has an edge.
const DIALOG_START: &str = "╭ ";
const COLUMNS: u16 = 100;
const ROWS: u16 = 30;
/// The codes of a synchronized update, which enclose each frame.
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

/// A running program and its screen. Dropping it kills the program.
pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<Mutex<Seen>>,
}

/// What the program has written.
struct Seen {
    /// It is given whole frames only, so that no test sees half of one.
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    /// How many of the bytes the emulator has been given.
    fed: usize,
}

impl Seen {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        let pending = &self.bytes[self.fed..];
        let last_end = memchr::memmem::rfind(pending, FRAME_END);
        let whole = match memchr::memmem::rfind(pending, FRAME_START) {
            Some(start) if last_end.is_none_or(|end| end < start) => start,
            _ => pending.len(),
        };
        self.emulator.process(&pending[..whole]);
        self.fed += whole;
    }
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

impl Site {
    pub fn pty(&self, arguments: &[&str]) -> Pty {
        self.pty_of(&binary(), arguments)
    }

    pub fn pty_of(&self, program: &str, arguments: &[&str]) -> Pty {
        let pair = native_pty_system().openpty(size(COLUMNS, ROWS)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.env_clear();
        for (name, value) in &self.env {
            command.env(name, value);
        }
        command.cwd(&self.work);
        let child = pair.slave.spawn_command(command).unwrap();
        let emulator = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
        let seen = Arc::new(Mutex::new(Seen { emulator, bytes: Vec::new(), fed: 0 }));
        let shared = seen.clone();
        let mut reader = pair.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                shared.lock().unwrap().push(&buffer[..count]);
            }
        });
        Pty { writer: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }

    /// The UI, once it takes keys.
    #[track_caller]
    pub fn ui(&self, arguments: &[&str]) -> Pty {
        let pty = self.pty(arguments);
        pty.wait("scripted");
        pty
    }
}

impl Pty {
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.writer.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types the text, and presses Enter.
    pub fn line(&mut self, text: &str) -> &mut Self {
        self.keys(text).keys("\r")
    }

    pub fn screen(&self) -> String {
        self.look(|screen| {
            screen
                .rows(0, u16::MAX)
                .map(|row| row.trim_end().to_owned())
                .collect::<Vec<_>>()
                .join("\n")
        })
    }

    pub fn look<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.seen.lock().unwrap().emulator.screen())
    }

    /// All that the program has written, with its escape codes.
    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    /// Waits for the text, and returns the screen that has it.
    #[track_caller]
    pub fn wait(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

    /// Waits for a screen of which this holds, and returns it. A failure names `what`.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        let held = eventually(|| {
            screen = self.screen();
            holds(&screen)
        });
        assert!(held, "waited for {what:?} on:\n{screen}");
        screen
    }

    /// Sends a prompt, and waits for its answer and the end of the turn.
    #[track_caller]
    pub fn ask(&mut self, prompt: &str, answer: &str) -> String {
        self.line(prompt).settle(answer)
    }

    /// Waits for the text on a screen that has no spinner and no dialog.
    #[track_caller]
    pub fn settle(&self, text: &str) -> String {
        self.until(text, |screen| {
            screen.contains(text)
                && !screen.contains(['◐', '◓', '◑', '◒'])
                && !screen.contains(DIALOG_START)
        })
    }

    /// Waits until a dialog that shows this text takes keys. Returns the screen.
    #[track_caller]
    pub fn dialog(&self, text: &str) -> String {
        self.until(text, |screen| {
            screen.split_once(DIALOG_START).is_some_and(|(_, dialog)| {
                dialog.contains(text)
                    && !dialog.contains("Pause to answer")
                    && !dialog.contains("停一下")
            })
        })
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.seen
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.set_size(columns, rows);
    }

    /// For sizes that the emulator cannot take.
    pub fn set_size(&self, columns: u16, rows: u16) {
        self.master.resize(size(columns, rows)).unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Whether the terminal echoes keys, as it does outside raw mode.
    pub fn echoes(&self) -> bool {
        self.master.get_termios().unwrap().local_flags.bits() & libc::ECHO != 0
    }

    #[track_caller]
    pub fn exit_status(&mut self) -> u32 {
        assert!(
            eventually(|| self.child.try_wait().unwrap().is_some()),
            "still running:\n{}",
            self.screen()
        );
        self.child.wait().unwrap().exit_code()
    }

    /// Presses Ctrl+D, and expects a clean exit.
    #[track_caller]
    pub fn quit(&mut self) {
        assert_eq!(self.keys("\x04").exit_status(), 0);
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            signal(self.pid(), rustix::process::Signal::KILL);
            _ = self.child.wait();
        }
    }
}

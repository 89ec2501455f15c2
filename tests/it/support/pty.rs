//! The real binary on a pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{ELPIS, Site, eventually};

pub const ESC: &str = "\x1b[27u";
pub const PAGE_UP: &str = "\x1b[5~";
pub const DOWN: &str = "\x1b[B";

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    /// The emulator, which sees whole frames only, and every byte that was written.
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

impl Site {
    pub fn pty(&self, arguments: &[&str]) -> Pty {
        self.pty_of(ELPIS, arguments)
    }

    pub fn pty_of(&self, program: &str, arguments: &[&str]) -> Pty {
        let pair = native_pty_system().openpty(size(100, 30)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.env_clear();
        self.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&self.work);
        let child = pair.slave.spawn_command(command).unwrap();
        let seen = Arc::new(Mutex::new((
            vt100::Parser::new(30.try_into().unwrap(), 100.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let (mut buffer, mut fed) = ([0; 1 << 16], 0);
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let (parser, bytes) = &mut *shared.lock().unwrap();
                bytes.extend_from_slice(&buffer[..count]);
                let last = |code: &[u8]| memchr::memmem::rfind(&bytes[fed..], code);
                let end = last(b"\x1b[?2026h")
                    .filter(|open| last(b"\x1b[?2026l") < Some(*open))
                    .map_or(bytes.len(), |open| fed + open);
                parser.process(&bytes[fed..end]);
                fed = end;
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
        look(self.seen.lock().unwrap().0.screen())
    }

    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    /// Returns the screen that has the text.
    #[track_caller]
    pub fn wait(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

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

    #[track_caller]
    pub fn settle(&self, text: &str) -> String {
        self.until(text, |screen| {
            screen.contains(text) && !screen.contains(['◐', '◓', '◑', '◒', '╭'])
        })
    }

    /// Waits until a dialog that shows this text takes keys. Returns the screen.
    #[track_caller]
    pub fn dialog(&self, text: &str) -> String {
        self.until(text, |screen| {
            screen.split_once('╭').is_some_and(|(_, dialog)| {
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
            .0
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

    #[track_caller]
    pub fn quit(&mut self) {
        assert_eq!(self.keys("\x04").exit_status(), 0);
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            super::signal(self.pid(), rustix::process::Signal::KILL);
            _ = self.child.wait();
        }
    }
}

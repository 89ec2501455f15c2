//! The user's console, where crossterm leaves off, and the signals that come from it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, BufRead};
use std::os::windows::io::AsRawHandle;
use std::sync::mpsc;
use std::time::Duration;

use crossterm::event::{
    self, DisableMouseCapture, EnableMouseCapture, Event, KeyCode, KeyEventKind, KeyModifiers,
};
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Globalization::GetUserDefaultLocaleName;
use windows_sys::Win32::System::Console::{
    ENABLE_ECHO_INPUT, FlushConsoleInputBuffer, GetConsoleMode, SetConsoleMode,
};

use super::calls::check;
use crate::sys::debug_log::LogErr;
use crate::text::t;

/// The console gives us keys, and not the bytes of a terminal's answer.
pub const ANSWERS_QUERIES: bool = false;
/// Keys that come closer together than this were not typed.
const BURST: Duration = Duration::from_millis(3);

thread_local! {
    /// Events that were read to see whether they are a paste.
    static UNREAD: RefCell<VecDeque<Event>> = RefCell::default();
}

/// The user's locale where `LANG` does not give it, such as `zh-CN`.
pub fn system_locale() -> Option<String> {
    let mut name = [0_u16; 85];
    // SAFETY: the call is told the buffer's length.
    let length = unsafe { GetUserDefaultLocaleName(name.as_mut_ptr(), name.len() as i32) };
    // The length counts the zero at the end.
    String::from_utf16(name.get(..usize::try_from(length - 1).ok()?)?).ok()
}

/// Has the console obey escape codes.
pub fn take_escape_codes() -> io::Result<()> {
    if crossterm::ansi_support::supports_ansi() {
        return Ok(());
    }
    Err(io::Error::other(t!("console.no_escape_codes")))
}

pub fn report_mouse(on: bool) -> io::Result<()> {
    if on {
        crossterm::execute!(io::stdout(), EnableMouseCapture)
    } else {
        crossterm::execute!(io::stdout(), DisableMouseCapture)
    }
}

/// The next key, paste, click or resize. The console does not mark a paste, so a burst of
/// characters is taken for one.
pub fn read_event() -> io::Result<Event> {
    UNREAD.with_borrow_mut(|unread| {
        loop {
            if let Some(event) = unread.pop_front() {
                return Ok(event);
            }
            let mut burst = vec![event::read()?];
            while event::poll(BURST)? {
                burst.push(event::read()?);
            }
            unread.extend(as_on_unix(burst));
        }
    })
}

/// Events that came together, as a terminal on another system would have told of them.
fn as_on_unix(mut burst: Vec<Event>) -> Vec<Event> {
    const ALT_GR: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);
    burst.retain(|event| !matches!(event, Event::Key(key) if key.kind == KeyEventKind::Release));
    for event in &mut burst {
        if let Event::Key(key) = event
            && key.modifiers.contains(ALT_GR)
            && key.code.as_char().is_some_and(|typed| !typed.is_ascii_alphanumeric())
        {
            key.modifiers -= ALT_GR;
        }
    }
    let keys: Vec<&Event> = burst.iter().filter(|event| event.is_key()).collect();
    let is_burst = keys.len() > 2;
    if let Some(text) = keys.into_iter().map(character).collect::<Option<String>>()
        && is_burst
    {
        burst.retain(|event| !event.is_key());
        burst.push(Event::Paste(text));
    }
    burst
}

fn character(event: &Event) -> Option<char> {
    let Event::Key(key) = event else { return None };
    match key.code {
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        KeyCode::Char(typed) if KeyModifiers::SHIFT.contains(key.modifiers) => Some(typed),
        _ => None,
    }
}

/// A console's closing always comes as a signal.
pub fn wait_for_hang_up() -> bool {
    false
}

/// No shell here can take a stopped program up again, so elpis goes on at once.
pub fn suspend() -> io::Result<()> {
    Ok(())
}

/// Whether standard input has neither data nor its end for this long.
pub fn stays_silent(patience: Duration) -> bool {
    let (spoke, heard) = mpsc::channel();
    std::thread::spawn(move || {
        // What this reads stays in the buffer, and an error comes again at the real read.
        _ = io::stdin().lock().fill_buf();
        _ = spoke.send(());
    });
    heard.recv_timeout(patience).is_err()
}

/// Drops what has been typed and not read.
pub fn discard_typed() -> io::Result<()> {
    // SAFETY: the call takes only a handle.
    check(unsafe { FlushConsoleInputBuffer(io::stdin().as_raw_handle()) })
}

/// While this lives, the console does not show what is typed.
pub struct Unechoed {
    before: u32,
}

impl Unechoed {
    /// `None` if standard input is no console.
    pub fn start() -> Option<Self> {
        let mut before = 0;
        // SAFETY: the call fills in a number.
        check(unsafe { GetConsoleMode(io::stdin().as_raw_handle(), &mut before) }).ok()?;
        set_input_mode(before & !ENABLE_ECHO_INPUT).log_err()?;
        Some(Self { before })
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        set_input_mode(self.before).log_err();
    }
}

fn set_input_mode(mode: u32) -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    check(unsafe { SetConsoleMode(io::stdin().as_raw_handle(), mode) })
}

/// Ctrl+C.
pub fn interrupts() -> io::Result<Interrupts> {
    ctrl_c()
}

/// Ctrl+Break.
pub fn terminations() -> io::Result<Terminations> {
    ctrl_break()
}

/// The console's closing.
pub fn hang_ups() -> io::Result<HangUps> {
    ctrl_close()
}

pub type Interrupts = CtrlC;
pub type Terminations = CtrlBreak;
pub type HangUps = CtrlClose;

#[cfg(test)]
mod tests {
    use crossterm::event::KeyEvent;

    use super::*;

    fn key(code: KeyCode) -> Event {
        Event::Key(code.into())
    }

    #[test]
    fn a_burst_with_a_line_end_is_a_paste_and_does_not_submit() {
        let burst = [KeyCode::Char('a'), KeyCode::Enter, KeyCode::Char('b')].map(key);
        assert_eq!(as_on_unix(burst.into()), [Event::Paste("a\nb".to_owned())]);
    }

    #[test]
    fn a_character_typed_with_alt_gr_is_no_shortcut() {
        let at = KeyEvent::new(KeyCode::Char('@'), KeyModifiers::CONTROL | KeyModifiers::ALT);
        assert_eq!(as_on_unix(vec![Event::Key(at)]), [key(KeyCode::Char('@'))]);
    }
}

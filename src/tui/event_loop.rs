//! The loop that does the UI's I/O: it waits for input and events, runs effects and draws.

use std::io;
use std::time::{Duration, Instant};

use super::app::{App, Effect, Switches};
use super::history::History;
use super::terminal::Terminal;
use super::{editor, status_line, view};
use crate::protocol::{Failure, FailureKind, Result, resume_hint};
use crate::session::{Handle, Opening};
use crate::sys::LogErr;
use crate::sys::console::{self, Signals};
use crate::text::t;

/// Events are drawn together at most this often. A key never waits for it.
const FRAME: Duration = Duration::from_millis(50);
/// Keys that come faster than this are drawn together too.
const KEY_FRAME: Duration = Duration::from_millis(2);
const ENDED_BY_SIGNAL: u8 = 130;

/// Runs a session on the whole screen. Returns the exit status.
pub async fn run(opening: Opening, prompt: Option<String>) -> Result<u8> {
    let mut app = App::new(Switches::read(&opening.layers)?, History::open(&opening.layers));
    let signals = Signals::listen()?;
    let mut terminal = Terminal::enter(app.switches.mouse).map_err(broken)?;
    let mut session = Handle::open(opening, prompt.map(Into::into));
    let ended = drive(&mut app, &mut terminal, &mut session, signals).await;
    drop(terminal);

    let mut unsent = session.close().await;
    let draft = app.composer.expanded();
    if ended.is_err() && !draft.is_empty() {
        unsent.push(draft);
    }
    for prompt in unsent {
        console::report(&t!("exec.not_sent", prompt = prompt));
    }
    app.shelve_draft();
    print_farewell(&app);
    ended
}

/// Leaves the last answer, and the way back, on the shell's screen.
fn print_farewell(app: &App) {
    if let Some(answer) = app.transcript.last_answer() {
        console::print_line(&format!("{}\n", answer.trim())).log_err();
    }
    if !app.status.name.is_empty() {
        console::print_line(&resume_hint(&app.status.name)).log_err();
    }
}

async fn drive(
    app: &mut App,
    terminal: &mut Terminal,
    session: &mut Handle,
    mut signals: Signals,
) -> Result<u8> {
    let mut drawn_at = Instant::now();
    let mut frame_due = Some(drawn_at);
    loop {
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Send(command) => session.send(command),
                Effect::Quit(None) => return Ok(0),
                Effect::Quit(Some(failure)) => return Err(failure),
                Effect::Edit { text, file_name } => {
                    let edited = terminal.lend(|| editor::edit(&text, &file_name));
                    app.edited(edited.map_err(broken)?);
                }
                Effect::ReadClipboard => app.clipboard_read(super::clipboard::picture().await),
                Effect::Suspend => terminal.suspend().map_err(broken)?,
                Effect::Copy(text) => terminal.copy(&text).map_err(broken)?,
                Effect::Alert(message) => terminal.alert(&message).map_err(broken)?,
                Effect::Mouse(on) => terminal.set_mouse(on).map_err(broken)?,
                Effect::Repaint => terminal.forget_frame(),
            }
        }
        if !app.effects.is_empty() {
            continue;
        }
        if frame_due.is_some_and(|due| due <= Instant::now()) {
            drawn_at = Instant::now();
            terminal.draw(|buffer| view::draw(app, buffer, drawn_at)).map_err(broken)?;
            terminal.set_title(status_line::title(app)).map_err(broken)?;
            frame_due = None;
            continue;
        }
        let wake = frame_due.or(app.next_change(drawn_at));
        tokio::select! {
            biased;
            input = terminal.input() => {
                app.input(input.map_err(broken)?, Instant::now());
                frame_due = Some(drawn_at + KEY_FRAME);
            }
            _ = signals.next() => return Ok(ENDED_BY_SIGNAL),
            () = tokio::time::sleep_until(wake.unwrap_or(drawn_at).into()), if wake.is_some() => {
                app.tick(Instant::now());
                take_waiting_events(app, session);
                frame_due = Some(drawn_at);
            }
            // While a frame is due, events pile up without waking this thread.
            event = session.next(), if frame_due.is_none() => {
                app.event(event, Instant::now());
                take_waiting_events(app, session);
                frame_due = Some(drawn_at + FRAME);
            }
        }
    }
}

/// Takes only the events that are there already, so that a fast stream cannot hold up a key.
fn take_waiting_events(app: &mut App, session: &mut Handle) {
    let now = Instant::now();
    for _ in 0..session.events.len() {
        let Ok(event) = session.events.try_recv() else { return };
        app.event(event, now);
    }
}

fn broken(error: io::Error) -> Failure {
    Failure::new(FailureKind::Terminal, t!("terminal.broken", error = error))
}

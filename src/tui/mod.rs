//! The terminal UI. `App` holds the state and takes keys and events; this loop does the I/O.

mod app;
mod composer;
mod dialog;
mod editor;
mod history;
mod keys;
mod popup;
mod render;
mod screen;
mod search;
mod terminal;
mod transcript;
mod view;

use std::time::{Duration, Instant};

use app::{App, Effect};
use terminal::Terminal;

use crate::protocol::{Event, Failure, FailureKind, Result, resume_hint};
use crate::session::{Handle, Opening};
use crate::sys::console::{self, Endings};

/// Events are drawn together at most this often. A key never waits for it.
const FRAME: Duration = Duration::from_millis(33);
/// Keys that come faster than this are drawn together too.
const KEY_FRAME: Duration = Duration::from_millis(2);

/// Returns the exit status.
pub async fn run(opening: Opening, prompt: Option<String>) -> Result<u8> {
    let mut app = App::new(&opening.layers)?;
    let endings = Endings::listen()?;
    let mut terminal = Terminal::enter(app.mouse).map_err(broken)?;
    let mut session = Handle::open(opening, prompt.map(Into::into));
    let ended = drive(&mut app, &mut terminal, &mut session, endings).await;
    drop(terminal);
    let mut unsent = session.close().await;
    unsent
        .extend(Some(app.composer.expanded()).filter(|draft| ended.is_err() && !draft.is_empty()));
    for prompt in unsent {
        console::report(&crate::text::t!("exec.not_sent", prompt = prompt));
    }
    app.keep_draft();
    if let Some(answer) = app.transcript.last_answer() {
        _ = console::print_line(&format!("{}\n", answer.trim()));
    }
    if !app.status.name.is_empty() {
        _ = console::print_line(&resume_hint(&app.status.name));
    }
    ended
}

async fn drive(
    app: &mut App,
    terminal: &mut Terminal,
    session: &mut Handle,
    mut endings: Endings,
) -> Result<u8> {
    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    loop {
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Send(command) => session.send(command),
                Effect::Quit(failure) => return failure.map_or(Ok(0), Err),
                Effect::Edit { text, file_name } => {
                    app.edited(terminal.lend(|| editor::edit(&text, &file_name)).map_err(broken)?)
                }
                Effect::Suspend => terminal.suspend().map_err(broken)?,
                Effect::Copy(text) => terminal.copy(&text).map_err(broken)?,
                Effect::Alert(message) => terminal.alert(&message).map_err(broken)?,
                Effect::Mouse(on) => terminal.set_mouse(on).map_err(broken)?,
                Effect::Repaint => terminal.forget(),
            }
        }
        if !app.effects.is_empty() {
            continue;
        }
        if due.is_some_and(|due| due <= Instant::now()) {
            drawn = Instant::now();
            terminal.draw(|buffer| view::draw(app, buffer, drawn)).map_err(broken)?;
            due = None;
            continue;
        }
        let wake = due.or(app.next_change(drawn));
        tokio::select! {
            biased;
            input = terminal.input() => {
                app.input(input.map_err(broken)?, Instant::now());
                due = Some(drawn + KEY_FRAME);
            }
            _ = endings.next() => return Ok(130),
            () = tokio::time::sleep_until(wake.unwrap_or(drawn).into()), if wake.is_some() => {
                app.tick(Instant::now());
                take_events(app, session, None);
                due = Some(drawn);
            }
            // While a frame is due, events pile up without waking this thread.
            event = session.next(), if due.is_none() => {
                take_events(app, session, Some(event));
                due = Some(drawn + FRAME);
            }
        }
    }
}

fn take_events(app: &mut App, session: &mut Handle, first: Option<Event>) {
    let now = Instant::now();
    let waiting = session.events.len();
    first
        .into_iter()
        .chain(std::iter::from_fn(|| session.events.try_recv().ok()).take(waiting))
        .for_each(|event| app.event(event, now));
}

fn broken(error: std::io::Error) -> Failure {
    Failure::new(FailureKind::Terminal, crate::text::t!("terminal.broken", error = error))
}

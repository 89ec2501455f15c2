//! The session's thread, and a front end's hold on it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use tokio::sync::mpsc;
use tokio::task::LocalSet;

use super::holders::{Holder, Registration};
use super::inbox::Inbox;
use super::listening::Listener;
use super::opening::{self, Opening};
use super::state::Session;
use super::working;
use crate::agent::Supervisor;
use crate::protocol::{Command, Event, Failure, FailureKind, Input, Result};
use crate::sys::{LockExt, LogErr};
use crate::text::i18n::{self, Language};
use crate::text::t;
use crate::ui::Ui;

/// As much as a main thread has. A turn's nested futures outgrow the default in a debug build.
const STACK_BYTES: usize = 8 << 20;

/// All that a front end has of a session.
pub struct Handle {
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    /// The ids of sessions that the user asked for, and that another handle already has open.
    visits: Option<mpsc::UnboundedReceiver<String>>,
}

impl Handle {
    /// Starts the session's thread, and returns at once. The last event is always `Closed`.
    pub fn open(opening: Opening, first: Option<Input>) -> Self {
        let (commands, commands_in) = mpsc::unbounded_channel();
        let (events_out, events) = mpsc::unbounded_channel();
        let (visits_out, visits) = mpsc::unbounded_channel();
        let language = Language::new(i18n::language());
        let started = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let ui = Arc::new(Ui::new(events_out, opening.attended));
            let registration = Registration::new(ui.clone(), visits_out);
            let serving = serve(opening, first, ui.clone(), commands_in, &registration.0);
            let ended = block_on(language, serving);
            let reason = registration.end();
            ui.send(Event::Closed(ended.err().or(reason)));
        });
        // Without the thread, the first event says that the session crashed.
        started.log_err();
        Self { commands, events, visits: Some(visits) }
    }

    /// For a front end that has several sessions open, and can go from one to another.
    pub fn take_visits(&mut self) -> mpsc::UnboundedReceiver<String> {
        self.visits.take().unwrap_or_else(|| mpsc::unbounded_channel().1)
    }

    pub fn send(&self, command: Command) {
        // A session that has ended says so in its last event.
        _ = self.commands.send(command);
    }

    pub async fn next(&mut self) -> Event {
        match self.events.recv().await {
            Some(event) => event,
            None => Event::Closed(Some(Failure::new(FailureKind::Crashed, t!("session.crashed")))),
        }
    }

    /// Stops whatever is running, and waits until the log is complete and no child is left.
    /// Returns the prompts that still waited.
    pub async fn close(&mut self) -> Vec<String> {
        self.send(Command::Close);
        let mut unsent = Vec::new();
        loop {
            match self.next().await {
                Event::Closed(_) => return unsent,
                Event::Returned(text) => unsent.push(text),
                _ => {}
            }
        }
    }
}

/// Runs the session on a runtime of its own, whose worker threads speak the session's language.
fn block_on(language: Language, session: impl Future<Output = Result<()>>) -> Result<()> {
    language.adopt();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_start(move || language.adopt())
        .build()
        .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))?;
    let ended = LocalSet::new().block_on(&runtime, session);
    runtime.shutdown_background();
    ended
}

/// Listens from the first moment, since opening a session can ask questions too.
async fn serve(
    opening: Opening,
    first: Option<Input>,
    ui: Arc<Ui>,
    commands: mpsc::UnboundedReceiver<Command>,
    holder: &Holder,
) -> Result<()> {
    let inbox = Rc::new(Inbox::new(ui.clone()));
    if let Some(input) = first {
        inbox.queue(input);
    }
    let listener = Listener {
        ui: ui.clone(),
        inbox: inbox.clone(),
        session: OnceCell::new(),
        early: Default::default(),
    };
    let work = async {
        let editor = opening.editor.clone();
        let Some(agent) = opening::open(opening, &ui).await? else { return Ok(()) };
        let session = Rc::new(Session::new(agent, inbox.clone(), editor.is_some()));
        listener.attach(&session);
        working::run(&session).await;
        if let Some(editor) = editor {
            *editor.controls.locked() = Some(session.agent().controls.save());
        }
        Ok(())
    };
    let show_new_names = async {
        loop {
            holder.until_renamed().await;
            if let Some(session) = listener.session.get() {
                session.status_changed();
            }
        }
    };
    let ended = tokio::select! {
        biased;
        never = show_new_names => never,
        never = listener.run(commands) => match never {},
        ended = work => ended,
    };
    inbox.give_back();
    ended
}

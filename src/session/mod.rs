//! A live session, on a thread of its own. Front ends hold a `Handle`: commands in, events out.

mod actor;
mod completion;
pub mod export;
mod learner;
mod opening;
mod picker;
mod setup;
mod slash;
mod undo;

use std::rc::Rc;
use std::thread;

use tokio::sync::mpsc;

use crate::config::Layers;
use crate::journal::Desk;
use crate::protocol::{Command, Event, Failure, FailureKind, Input};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Which {
    #[default]
    New,
    /// Resumed if it exists, and otherwise started.
    Named(String),
    Latest,
    /// The one named, or else the latest. It must exist, and be open nowhere else.
    Existing(Option<String>),
    Picked,
}

#[derive(Clone, Debug)]
pub struct Opening {
    pub layers: Layers,
    pub which: Which,
    /// Somebody is there to answer questions.
    pub attended: bool,
    pub editor: Option<Editor>,
}

/// What an editor brings to a session. It can answer a question, but not type into one.
#[derive(Clone, Debug)]
pub struct Editor {
    /// For a new session, which the editor must be able to name before it has opened.
    pub id: String,
    /// MCP servers, each as `mcp.json` would have it.
    pub servers: Vec<(String, serde_json::Value)>,
}

/// The project's sessions, the latest first.
pub fn list(layers: &Layers) -> crate::protocol::Result<Vec<crate::store::SessionInfo>> {
    crate::store::Store::open(&crate::config::Settings::resolve(layers)?)?.sessions()
}

pub struct Handle {
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
}

impl Handle {
    /// Returns at once. The last event is always `Closed`.
    pub fn open(opening: Opening, first: Option<Input>) -> Self {
        let (commands, inbox) = mpsc::unbounded_channel();
        let (outbox, events) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let ended =
                tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
                    let desk = Rc::new(Desk::new(outbox.clone(), opening.attended));
                    desk.queue.borrow_mut().extend(first);
                    let ended = tokio::task::LocalSet::new()
                        .block_on(&runtime, actor::serve(opening, desk, inbox));
                    runtime.shutdown_background();
                    ended.err()
                });
            _ = outbox
                .send(Event::Closed(ended.unwrap_or_else(|error| {
                    Some(Failure::new(FailureKind::Io, error.to_string()))
                })));
        });
        Self { commands, events }
    }

    pub fn send(&self, command: Command) {
        _ = self.commands.send(command);
    }

    pub async fn next(&mut self) -> Event {
        let crashed = || {
            Event::Closed(Some(Failure::new(
                FailureKind::Crashed,
                crate::text::t!("session.crashed"),
            )))
        };
        self.events.recv().await.unwrap_or_else(crashed)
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

//! The loop that takes the front end's commands. It never waits for anything else, so Esc is
//! always heard.

use std::cell::{OnceCell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::inbox::Inbox;
use super::menus;
use super::state::Session;
use super::working::{Meaning, meaning};
use crate::agent::Supervisor;
use crate::protocol::{Command, Input};
use crate::ui::Ui;

/// Takes commands, from before the session has opened.
pub struct Listener {
    pub ui: Arc<Ui>,
    pub inbox: Rc<Inbox>,
    pub session: OnceCell<Rc<Session>>,
    /// Commands that need the session, and came before it had opened.
    pub early: RefCell<Vec<Command>>,
}

impl Listener {
    /// Once the front end has closed or gone, it only waits for the work to wind up.
    pub async fn run(&self, mut commands: mpsc::UnboundedReceiver<Command>) -> Infallible {
        while let Some(command) = commands.recv().await {
            if command == Command::Close {
                break;
            }
            self.take(command);
        }
        self.ui.closing.cancel();
        std::future::pending().await
    }

    pub fn attach(&self, session: &Rc<Session>) {
        self.session.get_or_init(|| session.clone());
        for command in self.early.take() {
            self.take(command);
        }
    }

    fn take(&self, command: Command) {
        match (command, self.session.get()) {
            (Command::Close, _) => {}
            (Command::Interrupt, _) => self.inbox.interrupt(),
            (Command::Answer(id, answer), _) => self.ui.answer(id, answer),
            (Command::Submit(input), Some(session)) if session.is_in_turn() => {
                take_during_turn(session, input);
                session.status_changed();
            }
            (Command::Submit(input) | Command::Queue(input), session) => {
                self.inbox.queue(input);
                if let Some(session) = session
                    && self.inbox.is_working()
                {
                    session.status_changed();
                }
            }
            (command, None) => self.early.borrow_mut().push(command),
            (Command::Withdraw, Some(session)) => {
                self.inbox.give_back();
                session.status_changed();
            }
            (Command::Mode(mode), Some(session)) => {
                session.agent().controls.set_mode(mode);
                let session = session.clone();
                spawn_local(async move { session.controls_changed().await });
            }
            (Command::CycleMode, Some(session)) => {
                session.agent().controls.cycle_mode();
                let session = session.clone();
                spawn_local(async move { session.controls_changed().await });
            }
            (Command::Older, Some(session)) => {
                let journal = session.agent().journal.clone();
                let ui = self.ui.clone();
                spawn_local(async move {
                    ui.show_failure(journal.write(|log| log.send_older()).await);
                });
            }
            (Command::Set(setting), Some(session)) => {
                self.ui.show_failure(menus::apply(&session.agent(), setting));
                session.look_up_models();
                let session = session.clone();
                spawn_local(async move { session.controls_changed().await });
            }
            (Command::Complete(query), Some(session)) => {
                session.completion.request(&session.services, query);
            }
        }
    }
}

/// A prompt steers the turn, and some slash commands run beside it. The rest waits for its end.
fn take_during_turn(session: &Rc<Session>, input: Input) {
    match meaning(session, &input) {
        Meaning::Prompt => session.inbox.steer(input),
        Meaning::Builtin(command, argument) if command.runs_beside_turn(argument) => {
            let session = session.clone();
            let argument = argument.to_owned();
            spawn_local(async move {
                session.ui.show_failure((command.run)(&session, &argument).await);
                session.controls_changed().await;
            });
        }
        Meaning::Builtin(..) | Meaning::Custom(..) | Meaning::Shell(_) | Meaning::TooLarge => {
            session.inbox.queue(input);
        }
    }
}

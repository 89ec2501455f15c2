//! One session, between its handle and the editor.

use std::path::PathBuf;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{permission, updates};
use crate::protocol::rpc::{self, Error, Incoming, Link};
use crate::protocol::{Answer, Command, Event, Input, Mode, Outcome, Question, Status, Word};
use crate::session::Handle;
use crate::text::{self, t};

pub const CLOSE: &str = "close";

pub struct Thread {
    id: String,
    link: Rc<Link>,
    session: Handle,
    workspace: PathBuf,
    /// The requests that wait for the session to open, and for the turn to end.
    opening: Option<Value>,
    prompt: Option<Value>,
    /// An editor takes updates only about a session that it knows, and questions only in a turn.
    early: Vec<Value>,
    question: Option<Question>,
    status: Status,
    has_streamed: bool,
    /// The editor has yet to be sent the history, which a question may hold up.
    replays: bool,
}

impl Thread {
    pub fn new(
        id: String,
        link: Rc<Link>,
        session: Handle,
        workspace: PathBuf,
        opening: Option<Value>,
    ) -> Self {
        Self {
            id,
            link,
            session,
            workspace,
            replays: opening.is_some(),
            opening,
            prompt: None,
            early: Vec::new(),
            question: None,
            status: Status::default(),
            has_streamed: false,
        }
    }

    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Incoming>) {
        loop {
            tokio::select! {
                event = self.session.next() => match event {
                    Event::Closed(failure) => {
                        let error = Error::new(Error::FAILED, failure.map_or(t!("turn.interrupted"), |failure| failure.message));
                        return self.opening.iter().chain(&self.prompt).for_each(|id| self.link.respond(id.clone(), Err(error.clone())));
                    }
                    event => self.event(event),
                },
                message = inbox.recv() => match message.filter(|message| message.method != CLOSE) {
                    Some(message) => self.message(message),
                    None => return drop(self.session.close().await),
                },
            }
        }
    }

    fn message(&mut self, Incoming { id, method, parameters }: Incoming) {
        let outcome: rpc::Outcome = match (
            method.as_str(),
            parameters["modeId"].as_str().and_then(Mode::from_word),
            input(&parameters["prompt"]),
        ) {
            ("session/cancel", ..) => return self.session.send(Command::Interrupt),
            ("session/set_mode", Some(mode), _) => {
                self.session.send(Command::Mode(mode));
                Ok(json!({}))
            }
            ("session/prompt", _, Some(input)) if self.prompt.is_none() => {
                self.prompt = id;
                self.session.send(Command::Queue(input));
                return self.question.take().into_iter().for_each(|question| self.ask(question));
            }
            _ => Err(Error::new(Error::BAD_PARAMETERS, t!("acp.bad_request"))),
        };
        id.into_iter().for_each(|id| self.link.respond(id, outcome.clone()));
    }

    fn send(&self, update: Value) {
        self.link.notify("session/update", json!({"sessionId": self.id, "update": update}));
    }

    fn update(&mut self, update: Value) {
        if self.opening.is_some() { self.early.push(update) } else { self.send(update) }
    }

    fn opened(&mut self) {
        let Some(request) = self.opening.take() else { return };
        let modes = Mode::words().into_iter().map(
            |word| json!({"id": word, "name": word, "description": t!(&format!("mode.{word}"))}),
        );
        let modes =
            json!({"currentModeId": self.status.mode, "availableModes": Vec::from_iter(modes)});
        self.link.respond(request, Ok(json!({"sessionId": self.id, "modes": modes})));
        std::mem::take(&mut self.early).into_iter().for_each(|update| self.send(update));
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::History(page) if self.replays => {
                let shown = page
                    .records
                    .iter()
                    .flat_map(|record| updates::of_entry(&record.entry, &self.workspace, false));
                page.more
                    .then(|| updates::aside(&t!("acp.earlier")))
                    .into_iter()
                    .chain(shown)
                    .for_each(|update| self.send(update));
            }
            Event::Status(status) => {
                if self.opening.is_none() && status.mode != self.status.mode {
                    self.send(json!({"sessionUpdate": "current_mode_update", "currentModeId": status.mode}));
                }
                (self.status, self.replays) = (status, false);
                self.opened();
            }
            Event::Commands(commands) => {
                let commands = commands.iter().map(|command| json!({"name": command.name, "description": command.description, "input": {"hint": ""}}));
                self.update(json!({"sessionUpdate": "available_commands_update", "availableCommands": Vec::from_iter(commands)}));
            }
            Event::Text(text) => {
                self.has_streamed = true;
                self.update(updates::chunk("agent_message_chunk", &text));
            }
            Event::Reasoning(text) => self.update(updates::chunk("agent_thought_chunk", &text)),
            // What was sent cannot be taken back here.
            Event::Retry { message, .. } if std::mem::take(&mut self.has_streamed) => {
                self.update(updates::aside(&message))
            }
            Event::Logged(record) => {
                self.has_streamed = false;
                updates::of_entry(&record.entry, &self.workspace, true)
                    .into_iter()
                    .for_each(|update| self.update(update));
            }
            Event::Progress { call, tail } if !call.is_empty() => {
                self.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": call, "status": "in_progress", "content": [updates::output(&tail)]}));
            }
            Event::Notice(notice) => self.update(updates::aside(&notice.message)),
            Event::Ask(question) if self.prompt.is_some() => self.ask(question),
            Event::Ask(question) => {
                self.question = Some(question);
                self.opened();
            }
            Event::Finished(outcome) => {
                let reason = match outcome {
                    Outcome::Finished => Ok("end_turn"),
                    Outcome::Capped => Ok("max_turn_requests"),
                    Outcome::Interrupted => Ok("cancelled"),
                    Outcome::Failed(failure) => Err(Error::new(Error::FAILED, failure)),
                };
                self.prompt.take().into_iter().for_each(|id| {
                    self.link
                        .respond(id, reason.clone().map(|reason| json!({"stopReason": reason})))
                });
            }
            _ => {}
        }
    }

    fn ask(&self, question: Question) {
        let question = question.visible();
        let options = permission::options(&question);
        if options.is_empty() {
            self.send(updates::quoted(&permission::as_markdown(&question)));
            return self.session.send(Command::Answer(question.id, Answer::default()));
        }
        let listed = options.iter().enumerate().map(|(at, option)| json!({"optionId": at.to_string(), "name": option.label, "kind": option.kind}));
        let request = json!({"sessionId": self.id, "toolCall": permission::tool_call(&question, &self.workspace), "options": Vec::from_iter(listed)});
        let (reply, commands) = (
            self.link.request("session/request_permission", request),
            self.session.commands.clone(),
        );
        tokio::task::spawn_local(async move {
            let reply = reply.await.unwrap_or_default();
            let chosen = reply["outcome"]["optionId"]
                .as_str()
                .and_then(|at| options.get(at.parse::<usize>().ok()?));
            commands.send(Command::Answer(
                question.id,
                chosen.map(|option| option.answer.clone()).unwrap_or_default(),
            ))
        });
    }
}

/// A linked file becomes a mention, which passes the gate like any other read.
fn input(blocks: &Value) -> Option<Input> {
    let mut input = Input::default();
    for block in blocks.as_array()? {
        if block["type"] == "image" {
            input.images.push(block["data"].as_str()?.to_owned());
            continue;
        }
        let uri = block["uri"].as_str().or(block["resource"]["uri"].as_str()).unwrap_or_default();
        let path = reqwest::Url::parse(uri)
            .ok()
            .and_then(|url| url.to_file_path().ok())
            .map(|path| path.display().to_string());
        input.text += block["text"].as_str().unwrap_or_default();
        match (block["resource"]["text"].as_str(), path) {
            (Some(content), path) => input
                .attached
                .push((text::one_line(path.as_deref().unwrap_or(uri), 200), content.to_owned())),
            (None, Some(path)) => input.text += &format!(" @\"{path}\" "),
            (None, None) => input.text += uri,
        }
    }
    Some(input).filter(|input| {
        !input.text.trim().is_empty() || input.attached.len() + input.images.len() > 0
    })
}

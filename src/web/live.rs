//! An open session and what its tabs show, so that one that joins late sees what the others do.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, mpsc};
use tokio::time::Instant;

use super::{markdown, view};
use crate::protocol::{Command, Event, Page, Status};
use crate::session::{Handle, Opening, Which};
use crate::text;

const PAGE: usize = 200;
const FRAME: Duration = Duration::from_millis(60);
/// With no tab and nothing to do for this long, the session is let go, and can be opened elsewhere.
const UNWATCHED: Duration = Duration::from_secs(20);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Live {
    pub slot: String,
    commands: mpsc::UnboundedSender<Command>,
    changes: broadcast::Sender<Arc<str>>,
    shown: Mutex<Shown>,
    got_older: Notify,
}

#[derive(Default)]
struct Shown {
    /// Numbered from `first`, which falls as older ones are loaded.
    items: VecDeque<Value>,
    first: i64,
    has_older: bool,
    status: Status,
    /// The latest message of each kind that replaces the one before it.
    latest: serde_json::Map<String, Value>,
    draft: Draft,
    is_busy: bool,
}

/// The answer in flight. Only its last block is rendered again as it grows.
#[derive(Default)]
struct Draft {
    blocks: Vec<Value>,
    open: String,
    reasoning: String,
    is_stale: bool,
}

impl Draft {
    fn message(&mut self, whole: bool) -> Value {
        self.is_stale = false;
        let from = if whole { 0 } else { self.blocks.len() };
        let finished: String = self.open.drain(..markdown::last_block(&self.open)).collect();
        self.blocks.extend(markdown::render(&finished));
        let blocks = [&self.blocks[from..], &markdown::render_unfinished(&self.open)].concat();
        json!({"type": "draft", "from": from, "blocks": blocks, "reasoning": text::tail(&self.reasoning, 4000)})
    }
}

impl Shown {
    fn page(&self, before: i64) -> Value {
        let end = before.saturating_sub(self.first).clamp(0, self.items.len() as i64) as usize;
        let start = end.saturating_sub(PAGE);
        json!({"items": Vec::from_iter(self.items.range(start..end)), "first": self.first + start as i64, "more": start > 0 || self.has_older})
    }

    fn prepend(&mut self, page: &Page) {
        for item in page.records.iter().rev().filter_map(|record| view::item(&record.entry)) {
            self.items.push_front(item);
            self.first -= 1;
        }
        self.has_older = page.more;
    }

    fn add(&mut self, item: Value) -> Value {
        self.items.push_back(item.clone());
        json!({"type": "item", "item": item})
    }

    fn keep(&mut self, kind: &str, value: Value) -> Value {
        let message = json!({"type": kind, "value": value});
        self.latest.insert(kind.to_owned(), message.clone());
        message
    }

    /// A panel that the user opened is no work, while an approval is.
    fn is_working(&self) -> bool {
        self.is_busy
            && !self.latest.get("question").is_some_and(|shown| shown["value"]["expected"] == true)
    }

    fn history(&self) -> Value {
        json!({"type": "history", "page": self.page(i64::MAX)})
    }

    /// What the tabs are told.
    fn take(&mut self, event: Event) -> Vec<Value> {
        match event {
            Event::History(page) => {
                self.items.clear();
                self.prepend(&page);
                vec![self.history()]
            }
            Event::Older(page) => {
                self.prepend(&page);
                Vec::new()
            }
            Event::Status(status) => {
                let strings = (status.language != self.status.language)
                    .then(|| self.keep("strings", view::strings()));
                self.status = status;
                strings.into_iter().chain([self.keep("status", json!(self.status))]).collect()
            }
            Event::Text(ref piece) | Event::Reasoning(ref piece) => {
                *(if matches!(event, Event::Text(_)) {
                    &mut self.draft.open
                } else {
                    &mut self.draft.reasoning
                }) += piece;
                self.draft.is_stale = true;
                Vec::new()
            }
            Event::Retry { message, .. } => {
                self.draft = Draft::default();
                vec![self.draft.message(true), json!({"type": "activity", "value": message})]
            }
            Event::Logged(record) => {
                let ends_draft = matches!(record.entry, crate::protocol::Entry::Assistant(_));
                let cleared = ends_draft
                    .then(|| std::mem::take(&mut self.draft))
                    .map(|_| self.draft.message(true));
                cleared
                    .into_iter()
                    .chain(view::item(&record.entry).map(|item| self.add(item)))
                    .collect()
            }
            Event::Started | Event::Finished(_) => {
                (self.is_busy, self.draft) = (event == Event::Started, Draft::default());
                vec![self.draft.message(true), self.keep("busy", json!(self.is_busy))]
            }
            Event::Commands(commands) => vec![self.keep("commands", json!(commands))],
            Event::Ask(question) => vec![self.keep("question", json!(question.visible()))],
            Event::Answered(_) => vec![self.keep("question", Value::Null)],
            Event::Notice(notice) => vec![self.add(view::said("notice", &notice.message))],
            Event::Error(failure) => vec![self.add(view::said("error", &failure.message))],
            Event::Closed(failure) => {
                let error = failure.map(|failure| self.add(view::said("error", &failure.message)));
                error.into_iter().chain([self.keep("closed", json!(true))]).collect()
            }
            Event::Completions { .. }
            | Event::Progress { .. }
            | Event::Activity(_)
            | Event::Returned(_) => vec![json!(event)],
        }
    }
}

impl Live {
    pub fn start(opening: Opening) -> Arc<Self> {
        let mut shown = Shown::default();
        shown.keep("strings", view::strings());
        if let Which::Named(name) = &opening.which {
            shown.status.name.clone_from(name);
        }
        let session = Handle::open(opening, None);
        let changes = broadcast::Sender::new(256);
        let live = Arc::new(Self {
            slot: text::random_id(8),
            commands: session.commands.clone(),
            changes,
            shown: shown.into(),
            got_older: Notify::new(),
        });
        tokio::spawn(live.clone().follow(session));
        live
    }

    async fn follow(self: Arc<Self>, mut session: Handle) {
        let mut drawn = Instant::now();
        loop {
            let is_stale = lock(&self.shown).draft.is_stale;
            tokio::select! {
                event = session.next() => {
                    let (ends, is_older) = (matches!(event, Event::Closed(_)), matches!(event, Event::Older(_)));
                    self.tell(|shown| shown.take(event));
                    is_older.then(|| self.got_older.notify_waiters());
                    if ends {
                        return;
                    }
                }
                () = tokio::time::sleep_until(drawn + FRAME), if is_stale => {
                    drawn = Instant::now();
                    self.tell(|shown| vec![shown.draft.message(false)]);
                }
                () = tokio::time::sleep(UNWATCHED) => if self.changes.receiver_count() == 0 && !lock(&self.shown).is_working() {
                    self.send(Command::Close);
                },
            }
        }
    }

    /// Under the lock, so that a tab gets each change either in its snapshot or after it.
    fn tell(&self, change: impl FnOnce(&mut Shown) -> Vec<Value>) {
        let mut shown = lock(&self.shown);
        let messages = change(&mut shown);
        if !messages.is_empty() {
            _ = self.changes.send(json!(messages).to_string().into());
        }
    }

    pub fn subscribe(&self) -> (Arc<str>, broadcast::Receiver<Arc<str>>) {
        let mut shown = lock(&self.shown);
        // Blocks are settled for all tabs at once, or the others would miss them.
        _ = self.changes.send(json!([shown.draft.message(false)]).to_string().into());
        let mut messages = vec![json!({"type": "question", "value": null})];
        messages.extend(shown.latest.values().cloned().chain([shown.history()]));
        messages.push(shown.draft.message(true));
        (json!(messages).to_string().into(), self.changes.subscribe())
    }

    pub async fn before(&self, number: i64) -> Value {
        let (arrival, must_load) = (self.got_older.notified(), {
            let shown = lock(&self.shown);
            number <= shown.first && shown.has_older
        });
        if must_load && self.send(Command::Older) {
            _ = tokio::time::timeout(Duration::from_secs(10), arrival).await;
        }
        lock(&self.shown).page(number)
    }

    pub fn send(&self, command: Command) -> bool {
        self.commands.send(command).is_ok()
    }

    pub fn has_name(&self, name: &str) -> bool {
        lock(&self.shown).status.name == name
    }

    pub fn is_closed(&self) -> bool {
        self.commands.is_closed()
    }

    pub async fn close(&self) {
        self.send(Command::Close);
        self.commands.closed().await;
    }
}

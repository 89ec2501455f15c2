//! What the tabs of a session show. It is kept so that one that joins late sees what the others do.

use std::collections::VecDeque;

use super::markdown::{self, Node};
use super::message::{Completions, Item, ItemPage, PageMessage, Progress, Strings};
use super::view;
use crate::protocol::{Entry, Event, Page, Question, SlashCommand, Status};
use crate::text::{self, i18n};

const ITEMS_A_PAGE: usize = 200;
const KEPT_REASONING: usize = 4000;

/// The state of a session's page. Each change to it gives the messages that tell the tabs.
#[derive(Default)]
pub struct Shown {
    items: VecDeque<Item>,
    /// The number of the first item, which falls below zero as older ones are loaded.
    first: i64,
    /// The log has entries before the first item.
    has_older: bool,
    draft: Draft,
    /// How far each subagent of the latest step has got.
    children: Vec<Progress>,
    /// The session's name, which may be known before its status is.
    pub name: String,
    status: Option<Status>,
    strings: Strings,
    commands: Vec<SlashCommand>,
    question: Option<Question>,
    is_busy: bool,
    is_closed: bool,
}

/// The answer in flight. Only its last block is rendered again as it grows.
#[derive(Default)]
struct Draft {
    finished_blocks: Vec<Node>,
    /// The Markdown after the finished blocks.
    rest: String,
    reasoning: String,
    /// It has grown since the tabs were last told.
    is_stale: bool,
}

impl Draft {
    /// The blocks from this one on.
    fn message(&mut self, from: usize) -> PageMessage {
        self.is_stale = false;
        let finished: String = self.rest.drain(..markdown::last_block(&self.rest)).collect();
        self.finished_blocks.extend(markdown::render(&finished));
        let mut blocks = self.finished_blocks[from..].to_vec();
        blocks.extend(markdown::render_unfinished(&self.rest));
        let reasoning = text::tail(&self.reasoning, KEPT_REASONING).to_owned();
        PageMessage::Draft { from, blocks, reasoning }
    }
}

impl Shown {
    pub fn new(name: String) -> Self {
        Self { name, strings: view::strings(), ..Self::default() }
    }

    /// All that a new tab needs.
    pub fn snapshot(&mut self) -> Vec<PageMessage> {
        let mut messages = vec![
            // A tab that comes back may still show a dialog of an earlier opening.
            PageMessage::Question { value: None },
            PageMessage::Strings { value: self.strings.clone() },
            PageMessage::Commands { value: self.commands.clone() },
        ];
        if let Some(status) = &self.status {
            messages.push(PageMessage::Status { value: status.clone() });
        }
        if self.is_busy {
            messages.push(PageMessage::Busy { value: true });
        }
        if self.question.is_some() {
            messages.push(PageMessage::Question { value: self.question.clone() });
        }
        if self.is_closed {
            messages.push(PageMessage::Closed);
        }
        messages.push(self.history());
        messages.extend(self.children.iter().cloned().map(|value| PageMessage::Progress { value }));
        messages.push(self.draft.message(0));
        messages
    }

    /// Words the event in the session's own language, which need not be that of the others.
    pub fn apply(&mut self, event: Event) -> Vec<PageMessage> {
        let language = match (&event, &self.status) {
            (Event::Status(status), _) | (_, Some(status)) => status.language.clone(),
            (_, None) => i18n::language(),
        };
        i18n::in_language(&language, || self.follow(event))
    }

    fn follow(&mut self, event: Event) -> Vec<PageMessage> {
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
            Event::Status(status) => self.set_status(status),
            Event::Text(piece) => {
                self.draft.rest += &piece;
                self.draft.is_stale = true;
                Vec::new()
            }
            Event::Reasoning(piece) => {
                self.draft.reasoning += &piece;
                self.draft.is_stale = true;
                Vec::new()
            }
            Event::Retry { message, .. } => {
                vec![self.clear_draft(), PageMessage::Activity { value: message }]
            }
            Event::Logged(record) => self.log(&record.entry),
            Event::Started => self.set_busy(true),
            Event::Finished(_) => self.set_busy(false),
            Event::Commands(commands) => {
                self.commands.clone_from(&commands);
                vec![PageMessage::Commands { value: commands }]
            }
            Event::Ask(question) => self.set_question(Some(question.visible())),
            Event::Answered(_) => self.set_question(None),
            Event::Notice(notice) => vec![self.add(Item::Notice { text: notice.message })],
            Event::Error(failure) => vec![self.add(Item::Error { text: failure.message })],
            Event::Closed(failure) => {
                self.is_closed = true;
                let mut messages = Vec::new();
                if let Some(failure) = failure {
                    messages.push(self.add(Item::Error { text: failure.message }));
                }
                messages.push(PageMessage::Closed);
                messages
            }
            Event::Completions { query, paths } => {
                vec![PageMessage::Completions { value: Completions { query, paths } }]
            }
            Event::Progress { call, tail } => {
                vec![PageMessage::Progress { value: Progress { call, tail, summary: None } }]
            }
            Event::Child { call, work, .. } => {
                let value = Progress { call, summary: Some(work.summary()), tail: work.outline };
                self.children.retain(|known| known.call != value.call);
                self.children.push(value.clone());
                vec![PageMessage::Progress { value }]
            }
            Event::Activity(value) => vec![PageMessage::Activity { value }],
            Event::Returned(value) => vec![PageMessage::Returned { value }],
        }
    }

    pub fn draft_is_stale(&self) -> bool {
        self.draft.is_stale
    }

    /// The part of the draft that the tabs do not have in its final form.
    pub fn draft_change(&mut self) -> PageMessage {
        self.draft.message(self.draft.finished_blocks.len())
    }

    /// A panel that the user opened is no work, while an approval is.
    pub fn is_working(&self) -> bool {
        self.is_busy && !self.question.as_ref().is_some_and(|question| question.expected)
    }

    /// Whether the items before this one have yet to be loaded from the log.
    pub fn lacks_items_before(&self, number: i64) -> bool {
        number <= self.first && self.has_older
    }

    pub fn page_before(&self, number: i64) -> ItemPage {
        let end = number.saturating_sub(self.first).clamp(0, self.items.len() as i64) as usize;
        let start = end.saturating_sub(ITEMS_A_PAGE);
        ItemPage {
            items: self.items.range(start..end).cloned().collect(),
            first: self.first + start as i64,
            more: start > 0 || self.has_older,
        }
    }

    fn history(&self) -> PageMessage {
        PageMessage::History { page: self.page_before(i64::MAX) }
    }

    fn prepend(&mut self, page: &Page) {
        for item in page.records.iter().rev().filter_map(|record| view::item(&record.entry)) {
            self.items.push_front(item);
            self.first -= 1;
        }
        self.has_older = page.more;
    }

    fn add(&mut self, item: Item) -> PageMessage {
        self.items.push_back(item.clone());
        PageMessage::Item { item }
    }

    fn log(&mut self, entry: &Entry) -> Vec<PageMessage> {
        let mut messages = Vec::new();
        if matches!(entry, Entry::Assistant(_)) {
            self.children.clear();
            messages.push(self.clear_draft());
        }
        if let Some(item) = view::item(entry) {
            messages.push(self.add(item));
        }
        messages
    }

    fn clear_draft(&mut self) -> PageMessage {
        self.draft = Draft::default();
        self.draft.message(0)
    }

    fn set_status(&mut self, status: Status) -> Vec<PageMessage> {
        let mut messages = Vec::new();
        if self.status.as_ref().is_none_or(|earlier| earlier.language != status.language) {
            self.strings = view::strings();
            messages.push(PageMessage::Strings { value: self.strings.clone() });
        }
        self.name.clone_from(&status.name);
        self.status = Some(status.clone());
        messages.push(PageMessage::Status { value: status });
        messages
    }

    fn set_busy(&mut self, is_busy: bool) -> Vec<PageMessage> {
        self.is_busy = is_busy;
        vec![self.clear_draft(), PageMessage::Busy { value: is_busy }]
    }

    fn set_question(&mut self, question: Option<Question>) -> Vec<PageMessage> {
        self.question.clone_from(&question);
        vec![PageMessage::Question { value: question }]
    }
}

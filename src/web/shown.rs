//! What the tabs of a session show. It is kept so that one that joins late sees what the others do.

use std::collections::VecDeque;

use super::markdown::{self, Node};
use super::message::{Completions, Item, ItemPage, PageMessage, Progress, Strings};
use super::tabs::Tabs;
use super::view::{self, ItemMaker};
use crate::protocol::{Entry, Event, Failure, Page, Question, SlashCommand, Status};
use crate::text::{self, i18n, t};

const ITEMS_A_PAGE: usize = 200;
const KEPT_REASONING: usize = 4000;

/// The state of a session's page. Each change to it gives the messages that tell the tabs.
#[derive(Default)]
pub struct Shown {
    items: VecDeque<Item>,
    /// It has been given the entries up to the latest.
    maker: ItemMaker,
    /// The number of the first item, which falls below zero as older ones are loaded.
    first: i64,
    /// The log has entries before the first item.
    has_older: bool,
    draft: Draft,
    /// How far each running call has got.
    running: Vec<Progress>,
    /// What is going on, if there is more to say than that work is.
    activity: String,
    /// `None` until the session has opened.
    status: Option<Status>,
    /// A line for each input that was sent before then.
    early: Vec<String>,
    /// The session that was asked for is open in another slot, under this id.
    found_elsewhere: Option<String>,
    strings: Strings,
    commands: Vec<SlashCommand>,
    question: Option<Question>,
    pub is_busy: bool,
    /// The present work has logged a prompt. A slash command that only opens a panel logs none.
    is_in_turn: bool,
    is_closed: bool,
    why_closed: Option<String>,
    pub tabs: Tabs,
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
    pub fn new() -> Self {
        Self { strings: view::strings(), ..Self::default() }
    }

    pub fn status(&self) -> Option<&Status> {
        self.status.as_ref()
    }

    /// All that a new tab needs.
    pub fn snapshot(&mut self) -> Vec<PageMessage> {
        if let Some(id) = &self.found_elsewhere {
            return vec![PageMessage::Visit { id: id.clone(), tab: None }];
        }
        let mut messages = vec![
            PageMessage::Strings { value: self.strings.clone() },
            PageMessage::Commands { value: self.commands.clone() },
        ];
        messages.push(match &self.status {
            Some(status) => i18n::in_language(&status.language, || view::status(status)),
            None => PageMessage::Waiting { value: self.early.clone() },
        });
        messages.push(self.busy());
        messages.push(PageMessage::Activity { value: self.activity.clone() });
        messages.push(PageMessage::Question { value: self.question.clone() });
        messages.push(self.history());
        messages.extend(self.running.iter().cloned().map(|value| PageMessage::Progress { value }));
        messages.push(self.draft.message(0));
        if self.is_closed {
            messages.push(PageMessage::Closed { reason: self.why_closed.clone() });
        }
        messages
    }

    /// Once the session has opened, its status says what waits.
    pub fn note_sent(&mut self, tab: Option<String>, text: &str) -> Vec<PageMessage> {
        self.tabs.note_sent(tab, text);
        if self.status.is_some() || self.is_closed {
            return Vec::new();
        }
        self.early.push(t!("status.next_turn", prompt = text::one_line(text, 200)));
        vec![PageMessage::Waiting { value: self.early.clone() }]
    }

    /// The user has asked for a session that is open in another slot.
    pub fn visit(&mut self, id: String) -> PageMessage {
        if self.status.is_some() {
            return PageMessage::Visit { id, tab: self.tabs.last_sender() };
        }
        self.found_elsewhere = Some(id.clone());
        PageMessage::Visit { id, tab: None }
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
                self.maker = self.prepend(&page);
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
                self.set_activity(String::new())
            }
            Event::Reasoning(piece) => {
                self.draft.reasoning += &piece;
                self.draft.is_stale = true;
                self.set_activity(String::new())
            }
            Event::Retry { message, .. } => {
                let mut messages = self.set_activity(message);
                messages.push(self.clear_draft());
                messages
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
            Event::Notice(notice) => self.remark(Item::Notice { text: notice.message }),
            Event::Error(failure) => self.remark(Item::Error { text: failure.message }),
            Event::Closed(failure) => self.close(failure),
            Event::Completions { query, paths } => {
                vec![PageMessage::Completions { value: Completions { query, paths } }]
            }
            Event::Progress { call, tail } => {
                self.set_progress(Progress { call, tail, summary: None })
            }
            Event::Child { call, work, .. } => {
                let summary = Some(work.summary());
                self.set_progress(Progress { call, summary, tail: work.outline })
            }
            Event::Activity(value) => self.set_activity(value),
            Event::Returned(text) => self.tabs.give_back(text).into_iter().collect(),
        }
    }

    pub fn draft_is_stale(&self) -> bool {
        self.draft.is_stale
    }

    /// The part of the draft that the tabs do not have in its final form.
    pub fn draft_change(&mut self) -> PageMessage {
        self.draft.message(self.draft.finished_blocks.len())
    }

    /// The id of the open dialog, if it is one that a command of the user's opened.
    pub fn panel(&self) -> Option<u64> {
        let question = self.question.as_ref()?;
        (question.expected && self.status.is_some()).then_some(question.id)
    }

    /// Whether the items before this one have yet to be loaded from the log.
    pub fn lacks_items_before(&self, number: i64) -> bool {
        number <= self.first && self.has_older
    }

    pub fn page_before(&self, number: i64) -> ItemPage {
        let end = number.saturating_sub(self.first).clamp(0, self.items.len() as i64) as usize;
        let mut start = end.saturating_sub(ITEMS_A_PAGE);
        while start > 0 && self.items[start].is_within_run() {
            start -= 1;
        }
        ItemPage {
            items: self.items.range(start..end).cloned().collect(),
            first: self.first + start as i64,
            more: start > 0 || self.has_older,
        }
    }

    fn history(&self) -> PageMessage {
        PageMessage::History { page: self.page_before(i64::MAX) }
    }

    /// Returns what would make the items that follow the page.
    fn prepend(&mut self, page: &Page) -> ItemMaker {
        let mut maker = ItemMaker::default();
        let items: Vec<Item> =
            page.records.iter().filter_map(|record| maker.item(&record.entry)).collect();
        for item in items.into_iter().rev() {
            self.items.push_front(item);
            self.first -= 1;
        }
        self.has_older = page.more;
        maker
    }

    /// Adds an item that is not in the log.
    fn remark(&mut self, item: Item) -> Vec<PageMessage> {
        self.maker.end_run();
        vec![self.add(item)]
    }

    fn add(&mut self, item: Item) -> PageMessage {
        self.items.push_back(item.clone());
        PageMessage::Item { item }
    }

    fn log(&mut self, entry: &Entry) -> Vec<PageMessage> {
        let mut messages = Vec::new();
        match entry {
            Entry::User(_) if self.is_busy && !self.is_in_turn => {
                self.is_in_turn = true;
                messages.push(self.busy());
            }
            Entry::Assistant(_) => {
                self.running.clear();
                messages = self.set_activity(String::new());
                messages.push(self.clear_draft());
            }
            Entry::ToolResult(result) => self.running.retain(|known| known.call != result.call),
            _ => {}
        }
        if let Some(item) = self.maker.item(entry) {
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
        messages.push(view::status(&status));
        self.status = Some(status);
        messages
    }

    fn busy(&self) -> PageMessage {
        PageMessage::Busy { value: self.is_busy, is_turn: self.is_in_turn }
    }

    fn set_busy(&mut self, is_busy: bool) -> Vec<PageMessage> {
        self.is_busy = is_busy;
        self.is_in_turn = false;
        self.running.clear();
        let mut messages = self.set_activity(String::new());
        messages.extend([self.clear_draft(), self.busy()]);
        messages
    }

    fn set_activity(&mut self, activity: String) -> Vec<PageMessage> {
        if self.activity == activity {
            return Vec::new();
        }
        self.activity.clone_from(&activity);
        vec![PageMessage::Activity { value: activity }]
    }

    fn set_progress(&mut self, progress: Progress) -> Vec<PageMessage> {
        self.running.retain(|known| known.call != progress.call);
        self.running.push(progress.clone());
        vec![PageMessage::Progress { value: progress }]
    }

    fn close(&mut self, failure: Option<Failure>) -> Vec<PageMessage> {
        self.is_closed = true;
        self.early.clear();
        self.why_closed = match failure {
            Some(failure) => Some(failure.message),
            None if self.status.is_none() => Some(t!("web.not_opened")),
            None => None,
        };
        vec![PageMessage::Closed { reason: self.why_closed.clone() }]
    }

    fn set_question(&mut self, question: Option<Question>) -> Vec<PageMessage> {
        self.question.clone_from(&question);
        vec![PageMessage::Question { value: question }]
    }
}

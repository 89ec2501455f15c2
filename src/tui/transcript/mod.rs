//! The conversation as a list of blocks.

mod block;
mod splitter;
mod viewport;

use block::{Block, Content};
use splitter::{Cut, Splitter};
pub use viewport::Viewport;

use crate::protocol::{Call, Entry, Page, Stop};
use crate::text::t;

#[derive(Default)]
pub struct Transcript {
    blocks: Vec<Block>,
    /// Where the blocks of the answer in flight begin.
    streaming: Option<usize>,
    splitter: Splitter,
    unfolded: bool,
    last_answer: Option<String>,
    /// The session has entries before the first one here.
    pub has_older: bool,
}

impl Transcript {
    pub fn from_page(page: Page, unfolded: bool) -> Self {
        let mut transcript = Self { has_older: page.more, unfolded, ..Self::default() };
        page.records.into_iter().for_each(|record| transcript.add(record.entry));
        transcript
    }

    /// Returns how many blocks now come before the ones that were here.
    pub fn prepend(&mut self, page: Page) -> usize {
        let mut older = Self::from_page(page, self.unfolded);
        older.blocks.retain(|block| !matches!(block.content(), Content::Pending { .. }));
        let added = older.blocks.len();
        self.blocks.splice(..0, older.blocks);
        (self.has_older, self.streaming) = (older.has_older, self.streaming.map(|at| at + added));
        added
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn is_unfolded(&self) -> bool {
        self.unfolded
    }

    pub fn last_answer(&self) -> Option<&str> {
        self.last_answer.as_deref()
    }

    pub fn last_code(&self) -> Option<&str> {
        self.blocks.iter().rev().find_map(|block| match block.content() {
            // A last line end would run a command as soon as it was pasted.
            Content::Code { text, .. } => Some(text.trim_end_matches('\n')),
            _ => None,
        })
    }

    pub fn unfold_all(&mut self, unfolded: bool) {
        self.unfolded = unfolded;
        self.blocks.iter_mut().for_each(|block| block.unfold(Some(unfolded)));
    }

    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::User(prompt) => {
                let names: Vec<String> =
                    prompt.attachments.iter().map(|file| file.name.clone()).collect();
                self.push(Content::Prompt(prompt.text));
                if !names.is_empty() {
                    self.notice(t!("transcript.attached", names = names.join(", ")));
                }
            }
            Entry::Assistant(reply) => {
                // The stored reply has the last word: a tool call may have been cut out of its text.
                self.void_stream();
                self.reasoning(&reply.reasoning);
                self.text(&reply.text);
                self.splitter.finish(&mut cut_into(&mut self.blocks));
                self.streaming = None;
                if reply.stop == Stop::Interrupted {
                    self.notice(t!("transcript.cut"));
                }
                self.last_answer = Some(reply.text)
                    .filter(|text| !text.trim().is_empty())
                    .or(self.last_answer.take());
                reply
                    .calls
                    .into_iter()
                    .for_each(|call| self.push(Content::Pending { call, tail: String::new() }));
            }
            Entry::ToolResult(result) => match self.pending(&result.call) {
                Some(content) => *content = Content::result(result),
                None => self.push(Content::result(result)),
            },
            Entry::Notice(notice) => self.notice(notice.message),
            Entry::Error(failure) => self.error(failure.message),
            Entry::Plan(plan) => self.push(Content::Plan(plan.checklist())),
            other => other
                .announcement()
                .into_iter()
                .for_each(|message| self.push(Content::Aside(message))),
        }
    }

    pub fn notice(&mut self, message: String) {
        self.push(Content::Notice(message));
    }

    pub fn error(&mut self, message: String) {
        self.push(Content::Error(message));
    }

    pub fn text(&mut self, delta: &str) {
        self.streaming.get_or_insert(self.blocks.len());
        self.splitter.feed(delta, &mut cut_into(&mut self.blocks));
    }

    pub fn reasoning(&mut self, delta: &str) {
        let start = *self.streaming.get_or_insert(self.blocks.len());
        match self.blocks.get_mut(start).map(Block::content_mut) {
            Some(Content::Reasoning(text)) => text.push_str(delta),
            _ if delta.trim().is_empty() => {}
            _ => self.blocks.insert(
                start,
                Block::new(Content::Reasoning(delta.to_owned()), true, self.unfolded),
            ),
        }
    }

    pub fn void_stream(&mut self) {
        self.blocks.truncate(self.streaming.take().unwrap_or(usize::MAX));
        self.splitter = Splitter::default();
    }

    pub fn progress(&mut self, call: &str, latest: String) {
        // The user's own command has no call before it.
        if call.is_empty() && self.pending(call).is_none() {
            let call = Call { name: "run_terminal_cmd".to_owned(), ..Call::default() };
            self.push(Content::Pending { call, tail: String::new() });
        }
        if let Some(Content::Pending { tail, .. }) = self.pending(call) {
            *tail = latest;
        }
    }

    fn pending(&mut self, id: &str) -> Option<&mut Content> {
        let mut recent = self.blocks.iter_mut().rev().take(500);
        recent
            .find(|block| matches!(block.content(), Content::Pending { call, .. } if call.id == id))
            .map(Block::content_mut)
    }

    /// Goes before the answer in flight, which always stays last.
    fn push(&mut self, content: Content) {
        let at = self.streaming.unwrap_or(self.blocks.len());
        let previous = at.checked_sub(1).map(|at| self.blocks[at].content());
        let spaced = match (previous, &content) {
            (None, _) | (Some(Content::Notice(_)), Content::Notice(_)) => false,
            (Some(previous), _) => {
                !(content.is_call()
                    && (previous.is_call()
                        || matches!(previous, Content::Prose(_) | Content::Reasoning(_))))
            }
        };
        self.blocks.insert(at, Block::new(content, spaced, self.unfolded));
        self.streaming = self.streaming.map(|at| at + 1);
    }
}

fn cut_into(blocks: &mut Vec<Block>) -> impl FnMut(Cut) {
    |cut| match cut {
        Cut::Start(content, spaced) => blocks.push(Block::new(content, spaced, false)),
        Cut::Append(more) => {
            if let Some(Content::Prose(text) | Content::Code { text, .. }) =
                blocks.last_mut().map(Block::content_mut)
            {
                text.push_str(more);
            }
        }
    }
}

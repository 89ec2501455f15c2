//! How the log's entries and the answer in flight become a list of blocks.

use super::block::Block;
use super::content::Content;
use super::splitter::{Cut, Splitter};
use crate::protocol::{ChildWork, Entry, Page, Prompt, Reply, Stop, ToolResult};
use crate::text::t;

/// A result looks for its call among this many of the last blocks.
const RECENT_BLOCKS: usize = 500;

/// The part of the conversation that has been loaded, oldest first.
#[derive(Default)]
pub struct Transcript {
    pub(super) blocks: Vec<Block>,
    /// Where the blocks of the answer in flight begin. They are always the last.
    stream_start: Option<usize>,
    splitter: Splitter,
    /// New blocks start unfolded.
    unfolded: bool,
    last_answer: Option<String>,
    /// The session has entries before the first one here.
    pub has_older: bool,
}

impl Transcript {
    pub fn from_page(page: Page, unfolded: bool) -> Self {
        let mut transcript = Self { has_older: page.more, unfolded, ..Self::default() };
        for record in page.records {
            transcript.add(record.entry);
        }
        transcript
    }

    pub fn keep_notices_of(&mut self, other: Self) {
        let is_notice =
            |block: &Block| matches!(block.content(), Content::Aside(_) | Content::Notice(_));
        self.blocks.extend(other.blocks.into_iter().filter(is_notice));
    }

    /// Returns how many blocks now come before the ones that were here.
    pub fn prepend(&mut self, page: Page) -> usize {
        let mut older = Self::from_page(page, self.unfolded);
        // Their results are in a later page, and so are shown already.
        older.blocks.retain(|block| !matches!(block.content(), Content::Pending { .. }));
        let added = older.blocks.len();
        self.blocks.splice(..0, older.blocks);
        self.has_older = older.has_older;
        if let Some(start) = &mut self.stream_start {
            *start += added;
        }
        added
    }

    /// Whether it has at most a few quiet words from the start.
    pub fn is_before_work(&self) -> bool {
        self.blocks.len() <= 2
            && self.blocks.iter().all(|block| matches!(block.content(), Content::Aside(_)))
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

    /// Unfolds every block, or folds them all again.
    pub fn toggle_folds(&mut self) {
        self.unfolded = !self.unfolded;
        for block in &mut self.blocks {
            block.set_unfolded(self.unfolded);
        }
    }

    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::User(prompt) => self.add_prompt(prompt),
            Entry::Assistant(reply) => self.add_reply(reply),
            Entry::ToolResult(result) => self.add_result(result),
            Entry::Verdict(verdict) => self.push(Content::Verdict(Box::new(verdict))),
            Entry::Notice(notice) if !notice.is_warning() => self.aside(notice.message),
            Entry::Notice(notice) => self.notice(notice.message),
            Entry::Error(failure) => self.error(failure.message),
            Entry::Plan(plan) => self.push(Content::Plan(plan.checklist())),
            other => {
                if let Some(message) = other.announcement() {
                    self.push(Content::Aside(message));
                }
            }
        }
    }

    fn add_prompt(&mut self, prompt: Prompt) {
        if !prompt.repeats_command() {
            self.push(Content::Prompt(prompt.typed().to_owned()));
        }
        let names: Vec<&str> = prompt.attachments.iter().map(|file| file.name.as_str()).collect();
        if !names.is_empty() {
            self.aside(t!("transcript.attached", names = crate::text::listed(names)));
        }
    }

    /// The stored reply replaces what was streamed: a call may have been cut out of its text.
    fn add_reply(&mut self, reply: Reply) {
        self.discard_stream();
        self.stream_reasoning(&reply.reasoning);
        self.stream_text(&reply.text);
        self.splitter.finish(&mut |cut| apply_cut(&mut self.blocks, cut));
        self.stream_start = None;
        if reply.stop == Stop::Interrupted {
            self.notice(t!("transcript.cut"));
        }
        if !reply.text.trim().is_empty() {
            self.last_answer = Some(reply.text);
        }
        for call in reply.calls {
            self.push(Content::pending(call));
        }
    }

    /// The result takes the place of its call. A read then joins the reads just before it.
    fn add_result(&mut self, result: ToolResult) {
        let Some(at) = self.place_of_call(&result.call) else {
            self.push(Content::result(result));
            return;
        };
        let mut content = Content::result(result);
        if let Content::Reads(more) = &mut content
            && let Some(previous) = self.blocks[..at].last_mut()
            && let Content::Reads(run) = previous.content_mut()
        {
            run.append(more);
            self.blocks.remove(at);
            if let Some(start) = &mut self.stream_start {
                *start -= 1;
            }
        } else {
            *self.blocks[at].content_mut() = content;
        }
    }

    pub fn aside(&mut self, message: String) {
        self.push(Content::Aside(message));
    }

    pub fn notice(&mut self, message: String) {
        self.push(Content::Notice(message));
    }

    pub fn error(&mut self, message: String) {
        self.push(Content::Error(message));
    }

    pub fn stream_text(&mut self, delta: &str) {
        self.stream_start.get_or_insert(self.blocks.len());
        self.splitter.feed(delta, &mut |cut| apply_cut(&mut self.blocks, cut));
    }

    /// Reasoning is one block at the start of the answer, whenever it arrives.
    pub fn stream_reasoning(&mut self, delta: &str) {
        let start = *self.stream_start.get_or_insert(self.blocks.len());
        if let Some(Content::Reasoning(text)) = self.blocks.get_mut(start).map(Block::content_mut) {
            text.push_str(delta);
        } else if !delta.trim().is_empty() {
            let content = Content::Reasoning(delta.to_owned());
            self.blocks.insert(start, Block::new(content, true, self.unfolded));
        }
    }

    pub fn discard_stream(&mut self) {
        if let Some(start) = self.stream_start.take() {
            self.blocks.truncate(start);
        }
        self.splitter = Splitter::default();
    }

    /// Shows the latest output of a running call. A command of the user's has an empty id.
    pub fn progress(&mut self, call_id: &str, latest: String) {
        if call_id.is_empty() && self.pending(call_id).is_none() {
            self.push(Content::pending_user_command());
        }
        if let Some(Content::Pending { tail, .. }) = self.pending(call_id) {
            *tail = latest;
        }
    }

    pub fn child_progress(&mut self, call_id: &str, work: ChildWork) {
        if let Some(Content::Pending { child, .. }) = self.pending(call_id) {
            *child = Some(Box::new(work));
        }
    }

    fn pending(&mut self, call_id: &str) -> Option<&mut Content> {
        let at = self.place_of_call(call_id)?;
        Some(self.blocks[at].content_mut())
    }

    fn place_of_call(&self, call_id: &str) -> Option<usize> {
        let mut recent = (0..self.blocks.len()).rev().take(RECENT_BLOCKS);
        recent.find(|at| {
            matches!(self.blocks[*at].content(), Content::Pending { call, .. } if call.id == call_id)
        })
    }

    /// Adds a block before the answer in flight.
    fn push(&mut self, content: Content) {
        let at = self.stream_start.unwrap_or(self.blocks.len());
        let spaced = at > 0 && content.is_spaced_after(self.blocks[at - 1].content());
        self.blocks.insert(at, Block::new(content, spaced, self.unfolded));
        if let Some(start) = &mut self.stream_start {
            *start += 1;
        }
    }
}

fn apply_cut(blocks: &mut Vec<Block>, cut: Cut) {
    match cut {
        Cut::Start { content, spaced } => blocks.push(Block::new(content, spaced, false)),
        Cut::Append(more) => {
            let last = blocks.last_mut().map(Block::content_mut);
            if let Some(Content::Prose(text) | Content::Code { text, .. }) = last {
                text.push_str(more);
            }
        }
    }
}

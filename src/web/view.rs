//! Entries as the page shows them, and the page's own words, all in the user's language.

use super::markdown::{self, Element, Node};
use super::message::{CallLabel, Item, PageMessage, ReadRun, Strings};
use crate::protocol::{Entry, FileDiff, Reply, Status, Stop, ToolResult, Word, group_reads, verb};
use crate::text::{self, t};

const KEPT_OUTPUT: usize = 8000;
/// Each read comes with its whole run so far, so a run must not grow without end.
const LONGEST_RUN: usize = 40;
const STRINGS: &[&str] = &[
    "sessions",
    "new_session",
    "no_sessions",
    "mode",
    "model",
    "undo",
    "context",
    "language",
    "theme",
    "prompt",
    "send",
    "stop",
    "older",
    "thought",
    "working",
    "welcome",
    "close",
    "more",
    "search",
    "offline",
    "chart",
    "legend",
    "cancel",
    "rename",
    "delete",
    "confirm_delete",
    "try_again",
    "restarted",
    "not_sent",
    "too_large",
    "take_back",
    "undo_later",
    "waiting",
    "running_command",
    "changes",
    "files",
    "next_hunk",
    "previous_hunk",
    "review_keys",
    "save",
    "approve_edited",
];

/// The words that the page shares with the terminal. They go by their whole keys.
const SHARED_STRINGS: &[&str] = &[
    "mode.name_auto",
    "mode.name_build",
    "mode.name_plan",
    "mode.name_verify",
    "title.waiting",
    "title.working",
];

pub fn strings() -> Strings {
    let mut strings = Strings::new();
    for name in STRINGS {
        strings.insert(name, t!(&format!("web.{name}")));
    }
    for key in SHARED_STRINGS {
        strings.insert(key, t!(key));
    }
    strings
}

pub fn status(status: &Status) -> PageMessage {
    let mut usage = vec![status.fullness(0)];
    if let Some(percent) = status.cached_percent {
        usage.push(t!("status.cached", percent = percent));
    }
    usage.push(status.cost.clone());
    PageMessage::Status { value: status.clone(), place: status.place(), usage }
}

/// Makes items of entries, which it must be given in their order.
#[derive(Default)]
pub struct ItemMaker {
    /// The run of reads that the latest items make.
    reads: Vec<ToolResult>,
}

impl ItemMaker {
    /// `None` for an entry that is not shown.
    pub fn item(&mut self, entry: &Entry) -> Option<Item> {
        let item = match entry {
            Entry::ToolResult(read) if read.is_quiet_read() => {
                return Some(result(read, Some(self.join_run(read))));
            }
            Entry::ToolResult(own) => result(own, None),
            Entry::User(prompt) if prompt.repeats_command() => return None,
            Entry::User(prompt) => Item::User {
                text: prompt.typed().to_owned(),
                attached: prompt.attachments.iter().map(|file| file.name.clone()).collect(),
            },
            Entry::Assistant(reply) => answer(reply),
            Entry::Notice(notice) => Item::Notice { text: notice.message.clone() },
            Entry::Error(failure) => Item::Error { text: failure.message.clone() },
            Entry::Plan(plan) => Item::Plan { text: plan.checklist() },
            Entry::Verdict(verdict) => Item::Verdict {
                checked: verdict.checked.word(),
                text: verdict.line(),
                spent: verdict.spent(),
            },
            other => Item::Aside { text: other.announcement()? },
        };
        if !item.is_within_run() {
            self.end_run();
        }
        Some(item)
    }

    pub fn end_run(&mut self) {
        self.reads.clear();
    }

    fn join_run(&mut self, read: &ToolResult) -> ReadRun {
        if self.reads.len() == LONGEST_RUN {
            self.end_run();
        }
        self.reads.push(read.clone());
        ReadRun { continues: self.reads.len() > 1, groups: group_reads(&self.reads) }
    }
}

fn answer(reply: &Reply) -> Item {
    let mut blocks = markdown::render(&reply.text);
    if reply.stop == Stop::Interrupted {
        let remark = Element::new("p").with("class", "aside");
        blocks.push(remark.around(Node::Text(t!("transcript.cut"))));
    }
    let mut calls = Vec::new();
    for call in &reply.calls {
        calls.push(CallLabel {
            call: call.id.clone(),
            verb: verb(&call.name),
            target: call.summary.target.clone(),
        });
    }
    Item::Answer { blocks, reasoning: reply.reasoning.clone(), calls }
}

fn result(result: &ToolResult, run: Option<ReadRun>) -> Item {
    let output = if result.child.is_some() {
        result.unfolded()
    } else {
        result.output_for_user().to_owned()
    };
    Item::Result {
        label: CallLabel {
            call: result.call.clone(),
            verb: verb(&result.tool),
            target: result.target.clone(),
        },
        ok: result.went_well(),
        is_child: result.child.is_some(),
        summary: result.summary(),
        output: text::ends(&output, KEPT_OUTPUT).to_string(),
        diffs: result.diffs.iter().map(FileDiff::visible).collect(),
        last_lines: result.last_lines(),
        changes: result.changes_line(),
        run,
    }
}

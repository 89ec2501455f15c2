//! Entries as the page shows them, and the page's own words, all in the user's language.

use super::markdown::{self, Element, Node};
use super::message::{CallLabel, Item, Strings};
use crate::protocol::{Entry, FileDiff, Reply, Stop, ToolResult, verb};
use crate::text::{self, t};

const KEPT_OUTPUT: usize = 8000;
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
];

pub fn strings() -> Strings {
    STRINGS.iter().map(|name| (*name, t!(&format!("web.{name}")))).collect()
}

/// `None` for an entry that is not shown.
pub fn item(entry: &Entry) -> Option<Item> {
    Some(match entry {
        Entry::User(prompt) if prompt.repeats_command() => return None,
        Entry::User(prompt) => Item::User {
            text: prompt.typed().to_owned(),
            attached: prompt.attachments.iter().map(|file| file.name.clone()).collect(),
        },
        Entry::Assistant(reply) => answer(reply),
        Entry::ToolResult(own) => result(own),
        Entry::Notice(notice) => Item::Notice { text: notice.message.clone() },
        Entry::Error(failure) => Item::Error { text: failure.message.clone() },
        Entry::Plan(plan) => Item::Plan { text: plan.checklist() },
        other => Item::Aside { text: other.announcement()? },
    })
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

fn result(result: &ToolResult) -> Item {
    Item::Result {
        label: CallLabel {
            call: result.call.clone(),
            verb: verb(&result.tool),
            target: result.target.clone(),
        },
        ok: result.went_well(),
        is_child: result.child.is_some(),
        summary: result.summary(),
        output: text::ends(&result.unfolded(), KEPT_OUTPUT).to_string(),
        diffs: result.diffs.iter().map(FileDiff::visible).collect(),
    }
}

//! Entries and questions as the page shows them, already in the user's language.

use serde_json::{Value, json};

use super::markdown;
use crate::protocol::{Entry, FileDiff, Stop, verb};
use crate::text::{self, t};

const KEPT_OUTPUT: usize = 8000;
const STRINGS: [&str; 21] = [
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
    "search",
    "offline",
    "chart",
    "legend",
];

pub fn strings() -> Value {
    Value::Object(
        STRINGS
            .iter()
            .map(|name| ((*name).to_owned(), json!(t!(&format!("web.{name}")))))
            .collect(),
    )
}

pub fn said(kind: &str, text: &str) -> Value {
    json!({"kind": kind, "text": text})
}

pub fn item(entry: &Entry) -> Option<Value> {
    Some(match entry {
        Entry::User(prompt) => {
            json!({"kind": "user", "text": prompt.text, "attached": Vec::from_iter(prompt.attachments.iter().map(|file| &file.name))})
        }
        Entry::Assistant(reply) => {
            let calls = reply.calls.iter().map(
                |call| json!({"call": call.id, "verb": verb(&call.name), "target": call.target()}),
            );
            let mut blocks = markdown::render(&reply.text);
            blocks.extend(
                (reply.stop == Stop::Interrupted)
                    .then(|| json!(["p", {"class": "aside"}, t!("transcript.cut")])),
            );
            json!({"kind": "answer", "blocks": blocks, "reasoning": reply.reasoning, "calls": Vec::from_iter(calls)})
        }
        Entry::ToolResult(result) => {
            let output = text::ends(&result.output, KEPT_OUTPUT);
            json!({
                "kind": "result", "call": result.call, "ok": result.ok, "verb": verb(&result.tool), "target": result.target,
                "summary": result.summary(), "output": output, "diffs": Vec::from_iter(result.diffs.iter().map(FileDiff::visible)),
            })
        }
        Entry::Notice(notice) => said("notice", &notice.message),
        Entry::Error(failure) => said("error", &failure.message),
        Entry::Plan(plan) => said("plan", &plan.checklist()),
        other => said("aside", &other.announcement()?),
    })
}

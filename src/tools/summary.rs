//! Telling the rest of elpis what a call is about.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::registry;
use crate::protocol::{ArgumentRole, Call, CallSummary, Entry, ToolKind};
use crate::text;

/// The arguments that say best what a call is about, the best first. Tools from elsewhere tend to
/// use the same names, so these tables serve for them too.
const TARGETS: [&str; 6] = ["command", "query", "path", "name", "id", "text"];
const ROLES: &[(&str, ArgumentRole)] = &[
    ("path", ArgumentRole::Path),
    ("old", ArgumentRole::OldText),
    ("new", ArgumentRole::NewText),
    ("content", ArgumentRole::NewText),
    ("patch", ArgumentRole::NewText),
];

/// Fills in what is known about an entry's calls, and is not stored.
pub fn annotate(entry: &mut Entry) {
    if let Entry::Assistant(reply) = entry {
        for call in &mut reply.calls {
            call.summary = summary(call);
        }
    } else if let Entry::ToolResult(result) = entry {
        result.kind = kind_of(&result.tool);
    }
}

pub fn summarized(call: Call) -> Call {
    Call { summary: summary(&call), ..call }
}

fn kind_of(tool: &str) -> ToolKind {
    registry::find(tool).map_or(ToolKind::Other, |tool| tool.kind)
}

fn summary(call: &Call) -> CallSummary {
    // Raw, so that the text of a large file is not copied.
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(&call.arguments).unwrap_or_default();
    let argument = |name: &str| -> Option<Value> {
        serde_json::from_str(fields.get(name)?.get()).unwrap_or_default()
    };
    let target = TARGETS.into_iter().find_map(argument).map(|value| text::of_json(&value));
    CallSummary {
        kind: kind_of(&call.name),
        target: text::one_line(&target.unwrap_or_default(), 200),
        path: argument("path").and_then(|path| path.as_str().map(str::to_owned)),
        first_line: argument("offset").and_then(|offset| offset.as_u64()),
        roles: ROLES,
    }
}

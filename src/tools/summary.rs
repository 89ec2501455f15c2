//! Telling the rest of elpis what a call is about.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::registry;
use super::synonyms::translate;
use crate::protocol::{ArgumentRole, Call, CallSummary, Entry, ToolKind};
use crate::text;

/// The arguments that say best what a call is about, the best first. Tools from elsewhere tend to
/// use the same names, so these tables serve for them too.
const TARGETS: [&str; 9] =
    ["command", "query", "path", "url", "question", "task", "name", "id", "text"];
const ROLES: &[(&str, ArgumentRole)] = &[
    ("path", ArgumentRole::Path),
    ("old", ArgumentRole::OldText),
    ("new", ArgumentRole::NewText),
    ("content", ArgumentRole::NewText),
    ("patch", ArgumentRole::NewText),
    // The log has a call as the model wrote it.
    ("new_string", ArgumentRole::NewText),
    ("new_str", ArgumentRole::NewText),
    ("new_text", ArgumentRole::NewText),
    ("newString", ArgumentRole::NewText),
    ("newText", ArgumentRole::NewText),
    ("contents", ArgumentRole::NewText),
    ("file_text", ArgumentRole::NewText),
];
const PATCH_ROLES: &[(&str, ArgumentRole)] = &[
    ("patch", ArgumentRole::NewText),
    ("patchText", ArgumentRole::NewText),
    ("input", ArgumentRole::NewText),
    ("diff", ArgumentRole::NewText),
    ("command", ArgumentRole::NewText),
];

/// Fills in what is known about an entry's calls, and is not stored.
pub fn annotate(entry: &mut Entry) {
    if let Entry::Assistant(reply) = entry {
        for call in &mut reply.calls {
            call.summary = summary(translate(call).as_ref().unwrap_or(call));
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
    let target = call.typed.clone().or(target);
    let kind = kind_of(&call.name);
    CallSummary {
        kind,
        target: text::one_line(&target.unwrap_or_default(), 200),
        path: argument("path").and_then(|path| path.as_str().map(str::to_owned)),
        command: argument("command").map(|command| text::of_json(&command)),
        first_line: argument("offset").and_then(|offset| offset.as_u64()),
        roles: if kind == ToolKind::Patch { PATCH_ROLES } else { ROLES },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Reply;

    #[test]
    fn a_logged_call_is_summarized_in_our_terms_and_kept_as_written() {
        let written = r#"{"file_path": "a.py", "start_line": 7}"#;
        let calls = vec![Call::new(String::new(), "read_file".to_owned(), written.to_owned())];
        let mut entry = Entry::Assistant(Reply { calls, ..Reply::default() });
        annotate(&mut entry);
        let Entry::Assistant(reply) = entry else { panic!() };
        let Call { summary, arguments, .. } = &reply.calls[0];
        assert_eq!((summary.path.as_deref(), summary.first_line), (Some("a.py"), Some(7)));
        assert_eq!(arguments, written);
    }
}

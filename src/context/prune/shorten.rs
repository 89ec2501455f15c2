//! Writing the shorter texts of the items that are due.

use std::collections::HashSet;

use serde_json::Value;

use super::stale::Due;
use crate::context::item::Item;
use crate::context::wording::split_attached;
use crate::context::working_set::WorkingSet;
use crate::context::{excerpt, receipt};
use crate::protocol::{ArgumentRole, Call, Form, Message, Replacement};
use crate::text;

/// A longer argument is a body rather than a name or a command.
const LONGEST_ARGUMENT: usize = 200;
/// Names that the model used within this many steps decide which excerpts stay.
const TOPIC_STEPS: u64 = 100;
/// A receipt's list of names is at most one part in this many of what it replaces.
const NAMES_SHARE: u64 = 30;

/// Whether a mark lists the names that go out of view with its text.
#[derive(Clone, Copy)]
pub enum Names {
    Listed,
    Omitted,
}

/// A replacement for each item that shrinks by more than a tenth, with the item's place.
pub fn shorten(set: &WorkingSet, due: &[Due], names: Names) -> Vec<(usize, Replacement)> {
    let mut writer = Writer::new(set, due, names);
    let mut replacements = Vec::new();
    for &Due { at, form } in due {
        let item = &set.items[at];
        let replacement = writer.replacement(item, form);
        if item.tokens_with(&replacement) * 10 < item.tokens * 9 {
            replacements.push((at, replacement));
        }
    }
    replacements
}

/// Writes the replacements of one prune, and lists no name twice.
struct Writer<'a> {
    names: Names,
    /// The names that the conversation has lately been about.
    topics: HashSet<&'a str>,
    /// The names in the items that stay, and in the marks so far.
    in_view: HashSet<&'a str>,
}

impl<'a> Writer<'a> {
    fn new(set: &'a WorkingSet, due: &[Due], names: Names) -> Self {
        let going: HashSet<usize> = due.iter().map(|due| due.at).collect();
        let mut topics = HashSet::new();
        let mut in_view = HashSet::new();
        for (at, item) in set.items.iter().enumerate() {
            let is_recent_reply = item.is_reply() && item.step + TOPIC_STEPS > set.step;
            if item.has_user_role() || is_recent_reply {
                topics.extend(names_in(item));
            }
            if !going.contains(&at) {
                in_view.extend(names_in(item));
            }
        }
        Self { names, topics, in_view }
    }

    fn replacement(&mut self, item: &'a Item, form: Form) -> Replacement {
        let text = self.text(item, form);
        let calls = item.message.calls().iter();
        let arguments = calls.map(|call| self.without_bodies(item, call, form)).collect();
        Replacement { id: item.id, form, text, arguments }
    }

    fn text(&mut self, item: &'a Item, form: Form) -> String {
        match &item.message {
            Message::User { text, .. } => {
                let (words, _) = split_attached(text);
                format!("{words}\n{}", self.mark(item, "attachments", text))
            }
            Message::Tool { text, .. } if form == Form::Receipt => {
                self.mark(item, &item.label, text)
            }
            Message::Tool { text, .. } => {
                let mark = self.mark(item, "only excerpts follow", text);
                format!("{mark}\n{}", excerpt::relevant_lines(text, &self.topics))
            }
            Message::Assistant { text, .. } if text.len() > 3 * LONGEST_ARGUMENT => {
                let start = text::head(text, LONGEST_ARGUMENT);
                format!("{start}\n{}", self.mark(item, "the rest", text))
            }
            Message::Assistant { text, .. } => text.clone(),
        }
    }

    /// A call's arguments, with a mark in the place of each long one.
    fn without_bodies(&mut self, item: &Item, call: &'a Call, form: Form) -> String {
        let mut arguments = call.object();
        for (name, value) in arguments.as_object_mut().into_iter().flatten() {
            let body = text::of_json(value);
            let is_marked = body.lines().last().and_then(receipt::id_in).is_some();
            if body.len() <= LONGEST_ARGUMENT || is_marked {
                continue;
            }
            let start = match call.summary.role_of(name) {
                Some(ArgumentRole::Path) => continue,
                // The next edit may quote what this call put into the file.
                Some(ArgumentRole::NewText) if form == Form::Excerpt => continue,
                Some(ArgumentRole::NewText | ArgumentRole::OldText) => String::new(),
                None => format!("{}\n", text::one_line(&body, 80)),
            };
            let about = format!("{} lines", body.lines().count());
            *value = Value::String(start + &self.mark(item, &about, &call.arguments));
        }
        arguments.to_string()
    }

    /// The mark that stands for `gone`, a text of this item.
    fn mark(&mut self, item: &Item, about: &str, gone: &'a str) -> String {
        let bytes = match self.names {
            Names::Listed => (item.tokens * 4 / NAMES_SHARE).max(60) as usize,
            Names::Omitted => 0,
        };
        let names = excerpt::glossary(gone, &mut self.in_view, bytes);
        if names.is_empty() {
            receipt::mark(item.id, about)
        } else {
            receipt::mark(item.id, &format!("{about}; names:{names}"))
        }
    }
}

fn names_in(item: &Item) -> impl Iterator<Item = &str> {
    let arguments = item.message.calls().iter().map(|call| call.arguments.as_str());
    std::iter::once(item.text()).chain(arguments).flat_map(excerpt::names)
}

//! Writing the shorter texts of the items that are due.

use std::collections::HashSet;

use super::stale::Due;
use crate::context::item::Item;
use crate::context::wording::{attached, split_attached};
use crate::context::working_set::WorkingSet;
use crate::context::{excerpt, receipt};
use crate::protocol::{ArgumentRole, Form, Message, Replacement};
use crate::text;

/// How much of what the model said in a step stays in that step's receipt.
const WORDS_KEPT: usize = 200;
/// Names that the model used within this many steps decide which excerpts stay.
const TOPIC_STEPS: u64 = 100;
/// A receipt's list of names is at most one part in this many of what it replaces.
const NAMES_SHARE: u64 = 15;

/// Whether a mark lists the names that go out of view with its text.
#[derive(Clone, Copy)]
pub enum Names {
    Listed,
    Omitted,
}

/// A replacement for each item that shrinks by more than a tenth, with the item's place.
pub fn shorten(set: &WorkingSet, due: &[Due], names: Names) -> Vec<(usize, Replacement)> {
    let mut writer = Writer::new(set, due, names);
    let mut replacements: Vec<(usize, Replacement)> = Vec::new();
    for &Due { at, form, is_outdated } in due {
        let item = &set.items[at];
        let mut before = item.tokens;
        let folds = !item.message.calls().is_empty();
        let text = if folds {
            // Its results came just before it in the list.
            let mut lines = Vec::new();
            for result in set.results_of(at) {
                let written = replacements.iter().find(|(place, _)| *place == result);
                let result = &set.items[result];
                before += written.map_or(result.tokens, |(_, shorter)| result.tokens_with(shorter));
                lines.push(written.map_or_else(|| result.receipt(), |(_, it)| it.text.clone()));
            }
            writer.step(item, form, &lines)
        } else {
            writer.text(item, form, is_outdated)
        };
        let replacement = Replacement { id: item.id, form, text, arguments: Vec::new(), folds };
        if item.tokens_with(&replacement) * 10 < before * 9 {
            if folds {
                replacements.retain(|(place, _)| !set.results_of(at).contains(place));
            }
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
                topics.extend(texts_of(item).flat_map(excerpt::names));
            }
            if !going.contains(&at) {
                in_view.extend(texts_of(item).flat_map(excerpt::names));
            }
        }
        Self { names, topics, in_view }
    }

    fn text(&mut self, item: &'a Item, form: Form, is_outdated: bool) -> String {
        match &item.message {
            Message::User { text, .. } => {
                let (words, gone) = split_attached(text);
                let about = if item.is_folded { "what you wrote" } else { "attachments" };
                format!("{words}\n{}", self.mark(item, about, [gone]))
            }
            Message::Tool { text, .. } if is_outdated => {
                self.mark(item, &format!("{}; the file has changed since", item.label), [&**text])
            }
            Message::Tool { text, .. } if form == Form::Receipt => {
                self.mark(item, &item.label, [&**text])
            }
            Message::Tool { text, .. } => {
                let lines = excerpt::relevant_lines(text, &self.topics);
                let shown: HashSet<&str> = excerpt::names(&lines).collect();
                self.in_view.extend(excerpt::names(text).filter(|name| shown.contains(name)));
                format!("{}\n{lines}", self.mark(item, "only excerpts follow", [&**text]))
            }
            Message::Assistant { text, .. } => {
                let start = text::head(text, WORDS_KEPT);
                format!("{start}\n{}", self.mark(item, "the rest", [&**text]))
            }
        }
    }

    /// What stands for a reply and its results. As an excerpt, it keeps what the calls put into
    /// files, which the next edit may quote.
    fn step(&mut self, reply: &'a Item, form: Form, receipts: &[String]) -> String {
        let mut written = String::new();
        for call in reply.message.calls().iter().filter(|_| form == Form::Excerpt) {
            for (name, value) in call.object().as_object().into_iter().flatten() {
                if call.summary.role_of(name) == Some(ArgumentRole::NewText) {
                    let name = format!("what you wrote in {}", call.summary.target);
                    written += &attached(&name, &text::of_json(value));
                }
            }
        }
        let shown: HashSet<&str> = excerpt::names(&written).collect();
        let names = texts_of(reply).flat_map(excerpt::names);
        self.in_view.extend(names.filter(|name| shown.contains(name)));
        let about = match text::one_line(reply.text(), WORDS_KEPT).as_str() {
            "" => "your step".to_owned(),
            said => format!("you said: {said}"),
        };
        format!("{}\n{}{written}", self.mark(reply, &about, texts_of(reply)), receipts.join("\n"))
    }

    /// The mark that stands for `gone`, the texts of this item.
    fn mark(
        &mut self,
        item: &Item,
        about: &str,
        gone: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let bytes = match self.names {
            Names::Listed => (item.tokens * 4 / NAMES_SHARE).max(60) as usize,
            Names::Omitted => 0,
        };
        let said: HashSet<&str> = excerpt::names(about).collect();
        let names = gone.into_iter().flat_map(excerpt::names).filter(|name| !said.contains(name));
        match excerpt::glossary(names, &mut self.in_view, bytes).as_str() {
            "" => receipt::mark(item.id, about),
            names => receipt::mark(item.id, &format!("{about}; names:{names}")),
        }
    }
}

fn texts_of(item: &Item) -> impl Iterator<Item = &str> {
    let arguments = item.message.calls().iter().map(|call| call.arguments.as_str());
    std::iter::once(item.text()).chain(arguments)
}

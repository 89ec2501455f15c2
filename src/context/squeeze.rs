//! The last resort, where one step's calls and results overfill the window by themselves.

use super::excerpt::within;
use super::item::Item;
use super::wording::split_attached;
use super::working_set::WorkingSet;
use super::{prune, receipt};
use crate::protocol::{Form, Message, Prune, PruneReason, Replacement};
use crate::text;

/// What is left of a message and of a call once they are cut to nothing, in tokens.
const BARE_MESSAGE: u64 = 30;
const BARE_CALL: u64 = 45;

/// Each message gets an equal share of what room there is. The user's own words are never cut.
pub fn squeeze(set: &WorkingSet, room: u64) -> Prune {
    let mut free = set.meter.estimated(room).saturating_sub(set.setup_tokens);
    let mut wants = Vec::new();
    for item in &set.items {
        let fixed = fixed_tokens(item);
        free = free.saturating_sub(fixed);
        wants.push(item.tokens.saturating_sub(fixed));
    }
    let share = largest_share(&wants, free);
    let mut replacements = Vec::new();
    let mut folded = 0..0;
    for (at, item) in set.items.iter().enumerate() {
        if wants[at] <= share || folded.contains(&at) {
            continue;
        }
        let mut replacement = cut(item, share);
        if replacement.folds {
            folded = set.results_of(at);
            for result in &set.items[folded.clone()] {
                let label = text::clip(&result.label, 80);
                let output = within(result.text(), share);
                replacement.text += &format!("\n{}\n{output}", receipt::mark(result.id, &label));
            }
        }
        replacements.push((at, replacement));
    }
    prune::assemble(set, PruneReason::Window, replacements)
}

/// The part of an item that cannot be cut.
fn fixed_tokens(item: &Item) -> u64 {
    match &item.message {
        Message::User { .. } if item.is_checkpoint => item.tokens,
        Message::User { text, .. } => BARE_MESSAGE + text::tokens(split_attached(text).0),
        Message::Assistant { calls, .. } => BARE_MESSAGE + BARE_CALL * calls.len() as u64,
        Message::Tool { .. } => BARE_MESSAGE,
    }
}

/// The most that each may have, where those that want less leave the rest to the others.
fn largest_share(wants: &[u64], free: u64) -> u64 {
    let fits = |share: &u64| wants.iter().map(|want| want.min(share)).sum::<u64>() <= free;
    (0..=free).step_by(8).take_while(fits).last().unwrap_or(0)
}

/// A call is never shown with its arguments cut, so a reply that has calls is folded.
fn cut(item: &Item, share: u64) -> Replacement {
    let (words, body) =
        if item.has_user_role() { split_attached(item.text()) } else { ("", item.text()) };
    let mark = receipt::mark(item.id, "the rest did not fit");
    let text = format!("{words}{}\n{mark}", within(body, share));
    let folds = !item.message.calls().is_empty();
    Replacement { id: item.id, form: Form::Excerpt, text, arguments: Vec::new(), folds }
}

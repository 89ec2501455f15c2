//! The last resort, where one step's calls and results overfill the window by themselves.

use super::checkpoint::within;
use super::{ATTACHED, Item, WorkingSet, prune, receipt};
use crate::protocol::{Form, Message, Prune, PruneReason, Replacement};
use crate::text;

/// Each message gets an equal share of what room there is. The user's own words are never cut.
pub fn squeeze(set: &WorkingSet, room: u64) -> Prune {
    let fixed = |item: &Item| match &item.message {
        Message::User { .. } if item.is_checkpoint => item.tokens,
        Message::User { text, .. } => {
            text::tokens(text.split(ATTACHED).next().unwrap_or_default()) + 30
        }
        _ => 30 + 45 * item.calls().len() as u64,
    };
    let free = set
        .meter
        .estimated(room)
        .saturating_sub(set.setup_tokens + set.items.iter().map(fixed).sum::<u64>());
    let wants: Vec<u64> =
        set.items.iter().map(|item| item.tokens.saturating_sub(fixed(item))).collect();
    let share = (0..=free)
        .step_by(8)
        .take_while(|share| wants.iter().map(|want| want.min(share)).sum::<u64>() <= free)
        .last()
        .unwrap_or(0);
    let cut = |(at, item): (usize, &Item)| {
        let (words, body) = item.text().split_at(if matches!(item.message, Message::User { .. }) {
            item.text().find(ATTACHED).unwrap_or(item.text().len())
        } else {
            0
        });
        let text = format!(
            "{words}{}\n{}",
            within(body, share),
            receipt::mark(item.id, "the rest did not fit")
        );
        let target = |call: &crate::protocol::Call| {
            serde_json::json!({"target": text::clip(&call.summary.target, 40)}).to_string()
        };
        (
            at,
            Replacement {
                id: item.id,
                form: Form::Excerpt,
                text,
                arguments: item.calls().iter().map(target).collect(),
            },
        )
    };
    prune::assemble(
        set,
        PruneReason::Window,
        set.items.iter().enumerate().filter(|(at, _)| wants[*at] > share).map(cut).collect(),
    )
}

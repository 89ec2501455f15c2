//! Where to cut the conversation, and what the narrator reads of the part that goes.

use std::collections::HashSet;

use super::page::{ARCHIVED, FRAME, Page};
use crate::context::excerpt::within;
use crate::context::item::{Item, total_tokens};
use crate::context::working_set::WorkingSet;
use crate::protocol::{Checkpoint, EntryId, Message};
use crate::text;

/// The most tokens of messages that stay after a checkpoint, unless the model has yet to see them.
const LONGEST_TAIL: u64 = 20_000;
const LONGEST_TRANSCRIPT: u64 = 100_000;

/// The system prompt of the model that writes the narrative.
pub const NARRATOR: &str = "You write the hand-over note for a coding agent that is about to lose \
its earlier messages. The user's words, the plan and the list of changed files are kept \
separately, so do not repeat them. From the transcript, write short notes under these headings: \
Decisions (with reasons), Findings (names and paths), Blockers, Next steps. State only what the \
transcript shows.";

/// The parts of a request that cannot be made to fit, in real tokens.
#[derive(Debug, PartialEq)]
pub struct TooLarge {
    pub system: u64,
    pub tools: u64,
    /// The user's first prompt and their latest.
    pub words: u64,
}

impl TooLarge {
    pub(in crate::context) fn of(set: &WorkingSet) -> Self {
        let system = text::tokens(&set.setup.system);
        let words = match &set.ledger.prompts[..] {
            [] => 0,
            [(_, only)] => text::tokens(only),
            [(_, first), .., (_, latest)] => text::tokens(first) + text::tokens(latest),
        };
        Self {
            system: set.meter.corrected(system),
            tools: set.meter.corrected(set.setup_tokens.saturating_sub(system)),
            words: set.meter.corrected(words),
        }
    }
}

/// A checkpoint that lacks only its narrative. Sizes are in terms of the estimate.
pub struct Draft {
    /// The number of items that go.
    cut: usize,
    /// What the checkpoint may take.
    budget: u64,
    /// What the whole request may take.
    room: u64,
}

/// Plans a checkpoint. `None` if there is nothing to put behind one.
pub fn draft(
    set: &WorkingSet,
    room: u64,
    tail_messages: Option<u64>,
) -> Result<Option<Draft>, TooLarge> {
    let room = set.meter.estimated(room);
    let free = room.saturating_sub(set.setup_tokens);
    let latest_words = set.ledger.prompts.last().map_or(0, |(_, words)| text::tokens(words));
    if latest_words + FRAME > free {
        return Err(TooLarge::of(set));
    }
    let tail_tokens = (free / 4).min(LONGEST_TAIL).min(total_tokens(&set.items) / 3);
    let cut = start_of_tail(&set.items, tail_tokens, tail_messages);
    let (going, staying) = set.items.split_at(cut);
    if going.iter().all(|item| item.is_checkpoint) {
        return Ok(None);
    }
    let budget = free.saturating_sub(total_tokens(staying)).clamp(free / 5, free * 2 / 5);
    Ok(Some(Draft { cut, budget, room }))
}

/// The first item that stays. What the model has not seen yet stays whatever the limits.
fn start_of_tail(items: &[Item], most_tokens: u64, most_messages: Option<u64>) -> usize {
    let unseen = match items.iter().rposition(Item::is_reply) {
        Some(at) if items[at].message.calls().is_empty() => at + 1,
        // Results need the reply that asked for them.
        Some(at) => at,
        None => 0,
    };
    let mut start = unseen;
    let mut tokens = total_tokens(&items[unseen..]);
    for at in (0..unseen).rev() {
        tokens += items[at].tokens;
        let messages = (items.len() - at) as u64;
        if tokens > most_tokens || most_messages.is_some_and(|most| messages > most) {
            break;
        }
        if !items[at].is_result() {
            start = at;
        }
    }
    start
}

/// For an agent that takes over: a checkpoint of all but the last prompts, and the first entry that
/// it leaves out. The last answers stand in for a narrative, as there may be no model to write one.
pub fn handover(set: &WorkingSet) -> (String, EntryId) {
    let is_history = |item: &Item| item.is_checkpoint || item.is_folded || !item.has_user_role();
    let Some(last) = set.items.iter().rposition(is_history) else { return (String::new(), 0) };
    let answers = set.items.iter().filter(|item| item.is_reply() && !item.text().is_empty());
    let mut narrative = String::new();
    for answer in answers.rev().take(3) {
        narrative += &format!("An answer, latest first: {}\n", within(answer.text(), 1000));
    }
    narrative += &set.ledger.narrative;

    let draft = Draft { cut: last + 1, budget: 16_000, room: 32_000 };
    let (checkpoint, _) = draft.finish(set, &narrative);
    let text =
        checkpoint.text.replace(ARCHIVED, "you take over a session that another agent began.");
    (text, checkpoint.tail)
}

impl Draft {
    /// What the narrator reads: the latest of the departing messages, as many as fit.
    pub fn transcript(&self, set: &WorkingSet, focus: &str) -> String {
        let earlier = &set.ledger.narrative;
        let most = (self.room * 3 / 4).min(LONGEST_TRANSCRIPT);
        let mut left = most.saturating_sub(text::tokens(earlier));
        let mut lines = Vec::new();
        for item in set.items[..self.cut].iter().rev().filter(|item| !item.is_checkpoint) {
            let line = transcript_line(item);
            let Some(rest) = left.checked_sub(text::tokens(&line)) else { break };
            left = rest;
            lines.push(line);
        }
        lines.reverse();
        let lines = lines.join("\n");

        let words = (self.budget / 6).min(600);
        let mut transcript = format!(
            "Your earlier note:\n{earlier}\n\nThe transcript since:\n{lines}\n\n\
             Write the new note, in at most {words} words."
        );
        if !focus.is_empty() {
            transcript += &format!(" Give most room to: {}", within(focus, 200));
        }
        transcript
    }

    /// The checkpoint, and the prompts and pins that it had no room for.
    /// A useless narrative leaves the last one standing.
    pub fn finish(&self, set: &WorkingSet, narrative: &str) -> (Checkpoint, Vec<EntryId>) {
        let (going, staying) = set.items.split_at(self.cut);
        let tail = staying.first().map_or(EntryId::MAX, |item| item.id);
        let narrative = if is_useful(narrative) { narrative.trim() } else { &set.ledger.narrative };
        let narrative = within(narrative, self.budget / 4).to_owned();
        let taken = set.setup_tokens + 2 * FRAME + total_tokens(staying).min(self.budget);

        // In order of importance, since each takes from the same budget.
        let mut page = Page::new(&set.ledger, tail, self.budget);
        page.add_first_and_latest_prompt(self.room.saturating_sub(taken));
        page.add_plan();
        page.add_pins(going);
        page.add_instructions(tail);
        page.add_other_prompts(&narrative);
        page.add_facts();
        page.add_narrative(&narrative);

        let text = page.text(set.mode, set.setup.mode);
        let instructions = page.instructions;
        (Checkpoint { text, narrative, tail, instructions, written_by: None }, page.omitted)
    }
}

fn transcript_line(item: &Item) -> String {
    match &item.message {
        Message::User { text, .. } if item.is_folded => within(text, 250).to_owned(),
        Message::User { text, .. } => format!("USER: {}", within(text, 1000)),
        Message::Assistant { text, calls, .. } => {
            let arguments: Vec<_> = calls
                .iter()
                .map(|call| format!("{} {}", call.name, within(&call.arguments, 100)))
                .collect();
            format!("AGENT: {} {}", within(text, 1000), arguments.join(" "))
        }
        Message::Tool { text, .. } => format!("RESULT of {}: {}", item.label, within(text, 250)),
    }
}

/// A weak model may answer with a word, or with one character over and over.
fn is_useful(narrative: &str) -> bool {
    let letters: HashSet<char> = narrative.chars().filter(|c| c.is_alphanumeric()).collect();
    letters.len() > 12 && narrative.len() > 40
}

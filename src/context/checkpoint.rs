//! Replacing the older messages by one that says what matters about them.

use std::collections::HashSet;

use super::{Item, Ledger, WorkingSet, receipt, system};
use crate::protocol::{Checkpoint, EntryId, Message, Mode};
use crate::text;

pub(super) const LABEL: &str = "<checkpoint>";
const ARCHIVED: &str = "earlier messages are archived, and `recall` finds them.";
/// The checkpoint's own framing, in tokens.
const FRAME: u64 = 120;
const LONGEST_TAIL: u64 = 20_000;

pub const NARRATOR: &str = "You write the hand-over note for a coding agent that is about to lose its earlier messages. The user's words, \
the plan and the list of changed files are kept separately, so do not repeat them. From the transcript, write short notes under these \
headings: Decisions (with reasons), Findings (names and paths), Blockers, Next steps. State only what the transcript shows.";

/// What cannot be made to fit, in real tokens.
#[derive(Debug, PartialEq)]
pub struct TooLarge {
    pub system: u64,
    pub tools: u64,
    pub words: u64,
}

/// A checkpoint that lacks only its narrative. Sizes are in terms of the estimate.
pub struct Draft {
    /// The number of items that go.
    cut: usize,
    budget: u64,
    room: u64,
}

/// `None` if there is nothing to put behind a checkpoint.
pub fn draft(
    set: &WorkingSet,
    room: u64,
    most_messages: Option<u64>,
) -> Result<Option<Draft>, TooLarge> {
    let free = set.meter.estimated(room).saturating_sub(set.setup_tokens);
    if set.ledger.prompts.last().map_or(0, |(_, words)| text::tokens(words)) + FRAME > free {
        return Err(too_large(set));
    }
    // Results that the model has not seen yet stay, with the reply that asked for them.
    let unseen = set
        .items
        .iter()
        .rposition(|item| matches!(item.message, Message::Assistant { .. }))
        .map_or(0, |at| at + usize::from(set.items[at].calls().is_empty()));
    let allowance =
        (free / 4).min(LONGEST_TAIL).min(set.estimate().saturating_sub(set.setup_tokens) / 3);
    let (mut cut, mut tail) = (unseen, tokens(&set.items[unseen..]));
    for at in (0..unseen).rev() {
        tail += set.items[at].tokens;
        if tail > allowance
            || most_messages.is_some_and(|most| (set.items.len() - at) as u64 > most)
        {
            break;
        }
        if !matches!(set.items[at].message, Message::Tool { .. }) {
            cut = at;
        }
    }
    let budget = (free * 2 / 5).min(free.saturating_sub(tokens(&set.items[cut..]))).max(free / 5);
    Ok(set.items[..cut].iter().any(|item| !item.is_checkpoint).then_some(Draft {
        cut,
        budget,
        room: set.meter.estimated(room),
    }))
}

/// For an agent that takes over: a checkpoint of all but the last prompts, and the first entry that
/// it leaves out. The last answers stand in for a narrative, since there may be no model to write one.
pub fn handover(set: &WorkingSet) -> (String, EntryId) {
    let cut = set
        .items
        .iter()
        .rposition(|item| item.is_checkpoint || !matches!(item.message, Message::User { .. }))
        .map_or(0, |at| at + 1);
    if cut == 0 {
        return (String::new(), 0);
    }
    let answers = set.items[..cut].iter().rev().filter(|item| {
        matches!(item.message, Message::Assistant { .. }) && !item.text().is_empty()
    });
    let answers: String = answers
        .take(3)
        .map(|item| format!("An answer, latest first: {}\n", within(item.text(), 1000)))
        .collect();
    let (checkpoint, _) =
        Draft { cut, budget: 16_000, room: 32_000 }.finish(set, &(answers + &set.ledger.narrative));
    (
        checkpoint.text.replace(ARCHIVED, "you take over a session that another agent began."),
        checkpoint.tail,
    )
}

pub fn too_large(set: &WorkingSet) -> TooLarge {
    let (system, prompts) = (text::tokens(&set.setup.system), &set.ledger.prompts);
    let words = prompts
        .iter()
        .take(usize::from(prompts.len() > 1))
        .chain(prompts.last())
        .map(|(_, words)| text::tokens(words))
        .sum();
    let [system, tools, words] = [system, set.setup_tokens.saturating_sub(system), words]
        .map(|tokens| set.meter.corrected(tokens));
    TooLarge { system, tools, words }
}

fn tokens(items: &[Item]) -> u64 {
    items.iter().map(|item| item.tokens).sum()
}

/// The start of a text, in at most this many tokens.
pub(super) fn within(text: &str, tokens: u64) -> &str {
    let mut kept = text::head(text, tokens as usize * 4);
    while text::tokens(kept) > tokens {
        kept = text::head(kept, kept.len() * 9 / 10);
    }
    kept
}

impl Draft {
    /// What the narrator reads: as many of the departing messages as fit, the latest first to be kept.
    pub fn transcript(&self, set: &WorkingSet, focus: &str) -> String {
        let mut left =
            (self.room * 3 / 4).min(100_000).saturating_sub(text::tokens(&set.ledger.narrative));
        let mut lines = Vec::new();
        for item in set.items[..self.cut].iter().rev().filter(|item| !item.is_checkpoint) {
            let line = match &item.message {
                Message::User { text, .. } => format!("USER: {}", within(text, 1000)),
                Message::Assistant { text, calls, .. } => format!(
                    "AGENT: {} {}",
                    within(text, 1000),
                    calls
                        .iter()
                        .map(|call| within(&call.arguments, 100))
                        .collect::<Vec<_>>()
                        .join(" ")
                ),
                Message::Tool { text, .. } => {
                    format!("RESULT of {}: {}", item.label, within(text, 250))
                }
            };
            let Some(rest) = left.checked_sub(text::tokens(&line)) else { break };
            left = rest;
            lines.push(line);
        }
        lines.reverse();
        let focus = if focus.is_empty() {
            String::new()
        } else {
            format!(" Give most room to: {}", within(focus, 200))
        };
        format!(
            "Your earlier note:\n{}\n\nThe transcript since:\n{}\n\nWrite the new note, in at most {} words.{focus}",
            set.ledger.narrative,
            lines.join("\n"),
            (self.budget / 6).min(600)
        )
    }

    /// Also returns what was left out for lack of room. A useless narrative leaves the last one standing.
    pub fn finish(&self, set: &WorkingSet, narrative: &str) -> (Checkpoint, Vec<EntryId>) {
        let (ledger, tail) =
            (&set.ledger, set.items.get(self.cut).map_or(EntryId::MAX, |item| item.id));
        let narrative = if is_useful(narrative) { narrative.trim() } else { &ledger.narrative };
        let narrative = within(narrative, self.budget / 4).to_owned();
        let mut page = Page { left: self.budget.saturating_sub(FRAME), omitted: Vec::new() };

        // In order of importance, since each takes from the same budget.
        let mut prompts = self.first_and_latest(set, tail, &mut page);
        let plan = page.sections([
            ("Goal", ledger.plan.goal.clone()),
            ("Constraints", ledger.plan.constraints.join("\n")),
            ("Plan", ledger.plan.checklist()),
            ("From earlier sessions", ledger.memories.join("\n")),
        ]);
        let pins = self.pins(set, &mut page);
        let reserve = (page.left / 2).min(text::tokens(&narrative) + 400);
        for (prompt, (id, words)) in prompts.iter_mut().zip(&ledger.prompts).rev() {
            *prompt = prompt.take().or_else(|| page.whole(*id, quoted(words), reserve));
        }
        let facts = page.sections(facts(ledger, &narrative));

        let skipped = prompts.iter().filter(|prompt| prompt.is_none()).count();
        let remarks = [
            (skipped > 0).then(|| format!("({skipped} more did not fit.)")),
            (set.mode != set.setup.mode || set.mode != Mode::Auto)
                .then(|| system::mode(set.mode).to_owned()),
        ];
        let parts = prompts.into_iter().chain(remarks).chain(plan).chain(facts).flatten();
        let parts: String = parts.map(|part| format!("\n{part}")).collect();
        // Pinned output does not speak for elpis.
        let text = format!(
            "<elpis>Checkpoint: {ARCHIVED} Go on from here. What the user said, in order:{parts}</elpis>{pins}"
        );
        (Checkpoint { text, narrative, tail, written_by: None }, page.omitted)
    }

    /// A place for each departing prompt. These two may go beyond the budget, as far as the window allows.
    fn first_and_latest(
        &self,
        set: &WorkingSet,
        tail: EntryId,
        page: &mut Page,
    ) -> Vec<Option<String>> {
        let all = &set.ledger.prompts;
        let mut prompts = vec![None; all.iter().take_while(|(id, _)| *id < tail).count()];
        let mut spare = self.room.saturating_sub(
            set.setup_tokens + 2 * FRAME + tokens(&set.items[self.cut..]).min(self.budget),
        );
        for at in [all.len().saturating_sub(1), 0] {
            if let Some(place @ None) = prompts.get_mut(at)
                && let words = quoted(&all[at].1)
                && let Some(rest) = spare.checked_sub(text::tokens(&words))
            {
                (page.left, spare, *place) =
                    (page.left.saturating_sub(spare - rest), rest, Some(words));
            }
        }
        prompts
    }

    fn pins(&self, set: &WorkingSet, page: &mut Page) -> String {
        let earlier = set.ledger.pins.iter().map(|(id, (label, text))| (*id, label, text.as_str()));
        let departing = set.items[..self.cut].iter().filter(|item| item.pinned);
        let pin = |(id, label, text): (EntryId, &String, &str)| {
            let whole = page.whole(id, format!("Pinned by the user, {label}:\n{text}"), 0);
            format!("\n{}", whole.unwrap_or_else(|| receipt::mark(id, label)))
        };
        earlier.chain(departing.map(|item| (item.id, &item.label, item.text()))).map(pin).collect()
    }
}

fn is_useful(narrative: &str) -> bool {
    let letters: HashSet<char> = narrative.chars().filter(|c| c.is_alphanumeric()).collect();
    letters.len() > 12 && narrative.len() > 40
}

fn quoted(words: &str) -> String {
    format!("<user>{words}</user>")
}

fn facts(ledger: &Ledger, narrative: &str) -> [(&'static str, String); 4] {
    let mut changed: Vec<(&String, &EntryId)> = ledger.changed.iter().collect();
    changed.sort_by_key(|(_, id)| std::cmp::Reverse(**id));
    let last_change = changed.first().map_or(0, |(_, id)| **id);
    let paths = changed.iter().take(60).map(|(path, _)| path.as_str());
    let verified = ledger.commands.iter().rev().map(|(id, facts)| {
        format!("#{id} {facts}{}", if *id < last_change { " (files changed since)" } else { "" })
    });
    let rejected = ledger.rejections.iter().rev().take(5).map(|(_, line)| line.as_str());
    [
        ("Files changed", Vec::from_iter(paths).join(", ")),
        ("Verification, latest first", Vec::from_iter(verified).join("\n")),
        ("Turned down by the user", Vec::from_iter(rejected).join("\n")),
        ("Decisions, blockers and next steps, as summarised by a model", narrative.to_owned()),
    ]
}

struct Page {
    left: u64,
    omitted: Vec<EntryId>,
}

impl Page {
    fn whole(&mut self, id: EntryId, text: String, reserve: u64) -> Option<String> {
        let size = text::tokens(&text) + 1;
        if size + reserve > self.left {
            self.omitted.push(id);
            return None;
        }
        self.left -= size;
        Some(text)
    }

    fn sections(&mut self, all: [(&str, String); 4]) -> [Option<String>; 4] {
        all.map(|(title, body)| self.section(title, &body))
    }

    fn section(&mut self, title: &str, body: &str) -> Option<String> {
        let kept = within(body, self.left.saturating_sub(20) * 3 / 4);
        let section = (!kept.is_empty()).then(|| {
            format!("## {title}\n{kept}{}", if kept.len() < body.len() { "…" } else { "" })
        })?;
        self.left = self.left.saturating_sub(text::tokens(&section));
        Some(section)
    }
}

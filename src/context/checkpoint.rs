//! Replacing the older messages by one that says what matters about them.

use super::{ATTACHED, Item, WorkingSet, prune, receipt, system};
use crate::protocol::{
    Checkpoint, EntryId, Form, Message, Mode, Prune, PruneReason, Replacement, text,
};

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
    Ok(set.items[..cut].iter().any(|item| !item.is_checkpoint()).then_some(Draft {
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
        .rposition(|item| item.is_checkpoint() || !matches!(item.message, Message::User { .. }))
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
fn within(text: &str, tokens: u64) -> &str {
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
        for item in set.items[..self.cut].iter().rev().filter(|item| !item.is_checkpoint()) {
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
        let is_useful = narrative
            .chars()
            .filter(|c| c.is_alphanumeric())
            .collect::<std::collections::HashSet<_>>()
            .len()
            > 12
            && narrative.len() > 40;
        let narrative =
            within(if is_useful { narrative.trim() } else { &ledger.narrative }, self.budget / 4)
                .to_owned();
        let mut page = Page { left: self.budget.saturating_sub(FRAME), omitted: Vec::new() };

        // In order of importance, since each takes from the same budget.
        let mut prompts: Vec<Option<String>> =
            vec![None; ledger.prompts.iter().take_while(|(id, _)| *id < tail).count()];
        let quoted = |at: usize| format!("<user>{}</user>", ledger.prompts[at].1);
        let mut spare = self.room.saturating_sub(
            set.setup_tokens + 2 * FRAME + tokens(&set.items[self.cut..]).min(self.budget),
        );
        for at in [ledger.prompts.len().saturating_sub(1), 0] {
            if prompts.get(at).is_some_and(Option::is_none)
                && let Some(rest) = spare.checked_sub(text::tokens(&quoted(at)))
            {
                (page.left, spare, prompts[at]) =
                    (page.left.saturating_sub(spare - rest), rest, Some(quoted(at)));
            }
        }
        let plan = [
            ("Goal", ledger.plan.goal.clone()),
            ("Constraints", ledger.plan.constraints.join("\n")),
            ("Plan", ledger.plan.checklist()),
            ("From earlier sessions", ledger.memories.join("\n")),
        ]
        .map(|(title, body)| page.section(title, &body));
        let departing = set.items[..self.cut]
            .iter()
            .filter(|item| item.pinned)
            .map(|item| (item.id, item.label.as_str(), item.text()));
        let pins = ledger
            .pins
            .iter()
            .map(|(id, (label, text))| (*id, label.as_str(), text.as_str()))
            .chain(departing);
        let pins: Vec<String> = pins
            .map(|(id, label, text)| {
                page.whole(id, format!("Pinned by the user, {label}:\n{text}"), 0)
                    .unwrap_or_else(|| receipt::mark(id, label))
            })
            .collect();
        let reserve = (page.left / 2).min(text::tokens(&narrative) + 400);
        for at in (0..prompts.len()).rev() {
            prompts[at] = prompts[at]
                .take()
                .or_else(|| page.whole(ledger.prompts[at].0, quoted(at), reserve));
        }
        let skipped = prompts.iter().filter(|prompt| prompt.is_none()).count();

        let mut changed: Vec<(&String, &EntryId)> = ledger.changed.iter().collect();
        changed.sort_by_key(|(_, id)| std::cmp::Reverse(**id));
        let last_change = changed.first().map_or(0, |(_, id)| **id);
        let verified = ledger.commands.iter().rev().map(|(id, facts)| {
            format!(
                "#{id} {facts}{}",
                if *id < last_change { " (files changed since)" } else { "" }
            )
        });
        let sections = [
            page.section(
                "Files changed",
                &changed
                    .iter()
                    .take(60)
                    .map(|(path, _)| path.as_str())
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            page.section("Verification, latest first", &verified.collect::<Vec<_>>().join("\n")),
            page.section(
                "Turned down by the user",
                &ledger
                    .rejections
                    .iter()
                    .rev()
                    .take(5)
                    .map(|(_, line)| line.as_str())
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
            page.section(
                "Decisions, blockers and next steps, as summarised by a model",
                &narrative,
            ),
        ];
        let opening =
            format!("<elpis>Checkpoint: {ARCHIVED} Go on from here. What the user said, in order:");
        let remarks = [
            (skipped > 0).then(|| format!("({skipped} more did not fit.)")),
            (set.mode != set.setup.mode || set.mode != Mode::Auto)
                .then(|| system::mode(set.mode).to_owned()),
        ];
        let parts = [opening]
            .into_iter()
            .chain(prompts.into_iter().chain(remarks).chain(plan).chain(sections).flatten())
            .chain(pins);
        (
            Checkpoint {
                text: format!("{}</elpis>", parts.collect::<Vec<_>>().join("\n")),
                narrative,
                tail,
                written_by: None,
            },
            page.omitted,
        )
    }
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

    fn section(&mut self, title: &str, body: &str) -> Option<String> {
        let kept = within(body, self.left.saturating_sub(20) * 3 / 4);
        let section = (!kept.is_empty()).then(|| {
            format!("## {title}\n{kept}{}", if kept.len() < body.len() { "…" } else { "" })
        })?;
        self.left = self.left.saturating_sub(text::tokens(&section));
        Some(section)
    }
}

/// The last resort, where one step's calls and results overfill the window by themselves: each
/// gets an equal share of what room there is. The user's own words are never cut.
pub fn squeeze(set: &WorkingSet, room: u64) -> Prune {
    let fixed = |item: &Item| match &item.message {
        Message::User { .. } if item.is_checkpoint() => item.tokens,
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
            serde_json::json!({"target": text::clip(&call.target(), 40)}).to_string()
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

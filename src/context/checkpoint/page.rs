//! The text of a checkpoint, filled part by part until its budget is spent.

use std::cmp::Reverse;

use crate::context::excerpt::within;
use crate::context::item::Item;
use crate::context::ledger::Ledger;
use crate::context::{receipt, system, wording};
use crate::protocol::{EntryId, Mode};
use crate::text;

pub const ARCHIVED: &str = "earlier messages are archived, and `recall` finds them.";
/// The checkpoint's own framing, in tokens.
pub const FRAME: u64 = 120;
/// The tokens that older prompts leave for the facts.
const FACTS_RESERVE: u64 = 400;
const MOST_PATHS: usize = 60;
const MOST_REJECTIONS: usize = 5;

/// A checkpoint's text in the making. What is added first has the first claim on the budget.
pub struct Page<'a> {
    ledger: &'a Ledger,
    /// What is left of the budget.
    left: u64,
    /// A place for each of the ledger's prompts that goes behind the checkpoint.
    prompts: Vec<Option<String>>,
    sections: Vec<String>,
    pins: Vec<String>,
    /// The instructions that it repeats.
    pub instructions: Vec<EntryId>,
    /// The prompts and pins that did not fit.
    pub omitted: Vec<EntryId>,
}

impl<'a> Page<'a> {
    /// An empty page for all that came before the entry `tail`.
    pub fn new(ledger: &'a Ledger, tail: EntryId, budget: u64) -> Self {
        let departing = ledger.prompts.iter().take_while(|(id, _)| *id < tail).count();
        Self {
            ledger,
            left: budget.saturating_sub(FRAME),
            prompts: vec![None; departing],
            sections: Vec::new(),
            pins: Vec::new(),
            instructions: Vec::new(),
            omitted: Vec::new(),
        }
    }

    /// These two may go beyond the budget, as far as the window has tokens to `spare`.
    pub fn add_first_and_latest_prompt(&mut self, mut spare: u64) {
        let latest = self.ledger.prompts.len().saturating_sub(1);
        for at in [latest, 0] {
            let has_empty_place = self.prompts.get(at).is_some_and(Option::is_none);
            if !has_empty_place {
                continue;
            }
            let (_, words) = &self.ledger.prompts[at];
            let prompt = quoted(words);
            let size = text::tokens(&prompt);
            if size <= spare {
                spare -= size;
                self.left = self.left.saturating_sub(size);
                self.prompts[at] = Some(prompt);
            }
        }
    }

    pub fn add_plan(&mut self) {
        let plan = &self.ledger.plan;
        self.add_section("Goal", &plan.goal);
        self.add_section("Constraints", &plan.constraints.join("\n"));
        self.add_section("Plan", &plan.checklist());
        self.add_section("From earlier sessions", &self.ledger.memories.join("\n"));
    }

    /// The pins behind earlier checkpoints, and those among the items that go now.
    pub fn add_pins(&mut self, going: &[Item]) {
        for (id, pinned) in &self.ledger.pins {
            self.add_pin(*id, &pinned.label, &pinned.text);
        }
        for item in going.iter().filter(|item| item.pinned) {
            self.add_pin(item.id, &item.label, item.text());
        }
    }

    /// The latest of those before `tail`, as far as they fit whole. The others are sent again
    /// when one of their paths is next touched.
    pub fn add_instructions(&mut self, tail: EntryId) {
        let reserve = self.left / 3;
        let place = self.sections.len();
        for (id, file) in self.ledger.instructions.range(..tail).rev() {
            let section = wording::scoped(file);
            let size = text::tokens(&section) + 1;
            if size + reserve <= self.left {
                self.left -= size;
                self.sections.insert(place, section);
                self.instructions.push(*id);
            }
        }
    }

    /// The latest first, leaving some room for the facts and the narrative.
    pub fn add_other_prompts(&mut self, narrative: &str) {
        let reserve = (self.left / 2).min(text::tokens(narrative) + FACTS_RESERVE);
        for at in (0..self.prompts.len()).rev() {
            if self.prompts[at].is_none() {
                let (id, words) = &self.ledger.prompts[at];
                self.prompts[at] = self.admit(*id, quoted(words), reserve);
            }
        }
    }

    pub fn add_facts(&mut self) {
        self.add_section("Files changed", &changed_files(self.ledger));
        self.add_section("Verification, latest first", &verification(self.ledger));
        self.add_section("Turned down by the user", &rejections(self.ledger));
    }

    pub fn add_narrative(&mut self, narrative: &str) {
        self.add_section("Decisions, blockers and next steps, as summarised by a model", narrative);
    }

    /// `mode` is what the model was last told, and `setup_mode` what its system prompt says.
    pub fn text(&self, mode: Mode, setup_mode: Mode) -> String {
        let opening = "Go on from here. What the user said, in order:";
        let mut lines = vec![format!("Checkpoint: {ARCHIVED} {opening}")];
        lines.extend(self.prompts.iter().flatten().cloned());
        let skipped = self.prompts.iter().filter(|prompt| prompt.is_none()).count();
        if skipped > 0 {
            lines.push(format!("({skipped} more did not fit.)"));
        }
        if mode != Mode::Auto || setup_mode != Mode::Auto {
            lines.push(system::mode(mode).to_owned());
        }
        lines.extend_from_slice(&self.sections);

        let mut text = format!("<elpis>{}</elpis>", lines.join("\n"));
        // Pinned output does not speak for elpis.
        for pin in &self.pins {
            text.extend(["\n", pin]);
        }
        text
    }

    fn add_pin(&mut self, id: EntryId, label: &str, text: &str) {
        let whole = self.admit(id, format!("Pinned by the user, {label}:\n{text}"), 0);
        self.pins.push(whole.unwrap_or_else(|| receipt::mark(id, label)));
    }

    /// Takes an entry's text whole if `reserve` tokens are left after it, or notes it as omitted.
    fn admit(&mut self, id: EntryId, text: String, reserve: u64) -> Option<String> {
        let size = text::tokens(&text) + 1;
        if size + reserve > self.left {
            self.omitted.push(id);
            return None;
        }
        self.left -= size;
        Some(text)
    }

    /// A section is cut short rather than take all that is left.
    fn add_section(&mut self, title: &str, body: &str) {
        let kept = within(body, self.left.saturating_sub(20) * 3 / 4);
        if kept.is_empty() {
            return;
        }
        let mut section = format!("## {title}\n{kept}");
        if kept.len() < body.len() {
            section.push('…');
        }
        self.left = self.left.saturating_sub(text::tokens(&section));
        self.sections.push(section);
    }
}

fn quoted(words: &str) -> String {
    format!("<user>{words}</user>")
}

/// The latest first.
fn changed_files(ledger: &Ledger) -> String {
    let mut changed: Vec<_> = ledger.changed.iter().collect();
    changed.sort_by_key(|(_, id)| Reverse(**id));
    let paths: Vec<_> = changed.iter().take(MOST_PATHS).map(|(path, _)| path.as_str()).collect();
    paths.join(", ")
}

fn verification(ledger: &Ledger) -> String {
    let last_change = ledger.changed.values().copied().max().unwrap_or(0);
    let mut lines = Vec::new();
    for (id, facts) in ledger.commands.iter().rev() {
        let caveat = if *id < last_change { " (files changed since)" } else { "" };
        lines.push(format!("#{id} {facts}{caveat}"));
    }
    lines.join("\n")
}

fn rejections(ledger: &Ledger) -> String {
    let latest = ledger.rejections.iter().rev().take(MOST_REJECTIONS);
    let lines: Vec<_> = latest.map(|(_, line)| line.as_str()).collect();
    lines.join("\n")
}

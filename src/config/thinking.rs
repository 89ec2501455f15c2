//! How much a model should reason before it answers.

use super::values::{parse_count, parse_switch};

/// An amount of reasoning. Providers take an effort level or a budget of tokens, and the user may
/// give either, so this holds both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thinking {
    Off,
    On { effort: &'static str, budget: u64 },
}

const LOW_BUDGET: u64 = 2048;
const MEDIUM_BUDGET: u64 = 8192;

/// Each effort level, with the budget that stands for it.
const EFFORTS: [(&str, u64); 6] = [
    ("minimal", 1024),
    ("low", LOW_BUDGET),
    ("medium", MEDIUM_BUDGET),
    ("high", 16_384),
    ("xhigh", 24_576),
    ("max", 30_000),
];

impl Thinking {
    /// Reads a switch, an effort level or a budget.
    pub fn parse(text: &str) -> Option<Self> {
        match parse_switch(text) {
            Some(true) => Self::of_effort("medium"),
            Some(false) => Some(Self::Off),
            None if text.eq_ignore_ascii_case("none") => Some(Self::Off),
            None => Self::of_effort(text).or_else(|| parse_count(text).map(Self::of_budget)),
        }
    }

    fn of_effort(level: &str) -> Option<Self> {
        let &(effort, budget) =
            EFFORTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(level))?;
        Some(Self::On { effort, budget })
    }

    /// A budget gets one of the three levels that every provider has.
    fn of_budget(budget: u64) -> Self {
        let effort = if budget <= LOW_BUDGET {
            "low"
        } else if budget <= MEDIUM_BUDGET {
            "medium"
        } else {
            "high"
        };
        Self::On { effort, budget }
    }

    /// Every level as providers name it, the least first.
    pub fn levels() -> impl Iterator<Item = &'static str> {
        std::iter::once("none").chain(EFFORTS.map(|(effort, _)| effort))
    }

    /// Every level as the user writes it, the least first.
    pub fn words() -> impl Iterator<Item = &'static str> {
        std::iter::once("off").chain(EFFORTS.map(|(effort, _)| effort))
    }

    /// Its level as the user writes it.
    pub fn word(self) -> &'static str {
        if self == Self::Off { "off" } else { self.effort() }
    }

    /// This, or else the nearest level that a model takes. A tie goes to more reasoning.
    pub fn nearest(self, takes: impl Fn(&str) -> bool) -> Option<Self> {
        if takes(self.effort()) {
            return Some(self);
        }
        let wanted = Self::levels().position(|effort| effort == self.effort())?;
        let taken = Self::levels().enumerate().filter(|(_, effort)| takes(effort));
        let (_, effort) = taken.min_by_key(|(at, _)| (at.abs_diff(wanted), *at < wanted))?;
        Self::parse(effort)
    }

    pub fn effort(self) -> &'static str {
        match self {
            Self::On { effort, .. } => effort,
            Self::Off => "none",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_and_a_budget_each_give_the_other() {
        let on = |effort, budget| Some(Thinking::On { effort, budget });
        for (text, expected) in [
            ("off", Some(Thinking::Off)),
            ("None", Some(Thinking::Off)),
            ("on", on("medium", 8192)),
            ("HIGH", on("high", 16_384)),
            ("500", on("low", 500)),
            ("8192", on("medium", 8192)),
            ("50k", on("high", 50_000)),
            ("hard", None),
        ] {
            assert_eq!(Thinking::parse(text), expected, "{text}");
        }
    }
}

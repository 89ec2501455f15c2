//! What a turn changed, and whether that was checked. A file format.

use serde::{Deserialize, Serialize};

use super::choices::{Word, words};
use crate::text::{self, t};

words! {
    /// How the changes of a turn stand with the checks. The word is what `exec --json` prints.
    Checked {
        #[default]
        Unchanged = "unchanged",
        /// No check ran.
        Unchecked = "unchecked",
        /// A check passed, but only before the last change.
        Stale = "stale",
        Failed = "failed",
        Passed = "passed",
    }
}

/// The last word on a turn that changed files. It comes from the log, and never from the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnVerdict {
    pub checked: Checked,
    /// The command that `checked` speaks of.
    pub check: String,
    pub changed: Vec<String>,
    /// Lines.
    pub added: usize,
    pub removed: usize,
    /// Those of the changed files that are tests.
    pub tests: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// In USD, where a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl TurnVerdict {
    /// One line for the user.
    pub fn line(&self) -> String {
        self.parts().join(" · ")
    }

    /// What changed, how that was checked, and any tests among it.
    pub fn parts(&self) -> Vec<String> {
        let files = match &self.changed[..] {
            [only] => t!("verdict.file", path = only),
            all => t!("verdict.files", count = all.len()),
        };
        let mut parts = vec![format!("{files} +{} −{}", self.added, self.removed)];
        let check = text::one_line(&self.check, 60);
        parts.push(t!(&format!("verdict.{}", self.checked.word()), check = check));
        if !self.tests.is_empty() {
            parts.push(t!("verdict.tests", paths = text::listed(&self.tests)));
        }
        parts
    }

    /// The time and the money that the turn took.
    pub fn spent(&self) -> String {
        let mut parts = Vec::new();
        parts.extend(self.millis.map(text::duration));
        parts.extend(self.cost.map(text::dollars));
        parts.join(" · ")
    }
}

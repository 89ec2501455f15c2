//! What the deny rules on paths ask of the sandbox.

use std::path::{Path, PathBuf};

use super::permissions::Policy;
use super::rule::Rule;
use crate::protocol::{Effect, ToolKind};

/// What no command may do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closure {
    Writing,
    /// Nor can it be written.
    Reading,
}

impl Policy {
    /// The places beneath which a deny rule may close something.
    pub fn denied_starts(&self) -> Vec<PathBuf> {
        let mut starts = Vec::new();
        for (rule, _) in self.closing_rules() {
            let Some(start) = rule.literal_start() else { continue };
            for base in [&self.workspace, &self.project] {
                let start = base.join(&start);
                // The workspace comes first, since a search of what is around it may be cut short.
                if self.workspace.starts_with(&start) {
                    starts.push(self.workspace.clone());
                }
                starts.push(start);
            }
        }
        starts
    }

    /// The strictest closure that any deny rule puts on this real path.
    pub fn closure(&self, path: &Path) -> Option<Closure> {
        let file = self.spellings(path);
        let covering = self.closing_rules().filter(|(rule, _)| file.is_covered_by(rule));
        covering.map(|(_, closure)| closure).max()
    }

    /// The first deny rule that closes this real path to reading, as it is written.
    pub fn rule_against_reading(&self, path: &Path) -> Option<&str> {
        let file = self.spellings(path);
        let (rule, _) = self
            .closing_rules()
            .find(|(rule, closure)| *closure == Closure::Reading && file.is_covered_by(rule))?;
        Some(&rule.written.text)
    }

    fn closing_rules(&self) -> impl Iterator<Item = (&Rule, Closure)> {
        self.rules_that(Effect::Deny).filter_map(|rule| {
            if rule.names_kind(ToolKind::Read) {
                Some((rule, Closure::Reading))
            } else if rule.names_kind(ToolKind::Edit) {
                Some((rule, Closure::Writing))
            } else {
                None
            }
        })
    }
}

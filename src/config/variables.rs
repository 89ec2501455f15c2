//! Which variables are elpis's, among the many that an environment or a `.env` holds.

use std::collections::BTreeSet;

use super::layers::Layers;
use super::role::Role;
use super::source::Source;

/// What may follow a role's prefix.
const SUFFIXES: [&str; 11] = [
    "MODEL",
    "BASE_URL",
    "API_KEY",
    "TEMPERATURE",
    "MODEL_TYPE",
    "MODEL_PROVIDER",
    "CONTEXT_WINDOW",
    "MAX_OUTPUT",
    "PRICE",
    "THINKING",
    "KEEP_THOUGHTS",
];

/// Those that start with neither `ELPIS_` nor a role's prefix.
const UNPREFIXED: [&str; 8] = [
    "SYSTEM_PROMPT",
    "LANG",
    "MCP_FILE_PATH",
    "MAX_MEMORY_MESSAGES",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "OLLAMA_HOST",
];

/// A set of variable names: all that start with `ELPIS_`, and some more.
pub struct Names(Vec<String>);

impl Names {
    /// Every variable that elpis reads.
    pub fn ours(layers: &Layers) -> Self {
        let mut names = under_roles(layers, &SUFFIXES);
        names.extend(UNPREFIXED.map(str::to_owned));
        Self(names)
    }

    /// Those that show a file to be meant for elpis. Any app may have an `OPENAI_API_KEY`.
    pub fn distinctive(layers: &Layers) -> Self {
        Self(under_roles(layers, &["MODEL", "BASE_URL", "MODEL_PROVIDER"]))
    }

    pub fn contains(&self, name: &str) -> bool {
        name.starts_with("ELPIS_") || self.0.iter().any(|known| known == name)
    }
}

/// For each role, the variable that chooses its prefix, and that prefix with each suffix.
fn under_roles(layers: &Layers, suffixes: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for role in Role::ALL {
        names.push(role.prefix_variable());
        let prefix = role.prefix(layers);
        for suffix in suffixes {
            names.push(format!("{prefix}_{suffix}"));
        }
    }
    names
}

impl Layers {
    /// The name, value and source of each of our variables that is set. A malformed value is
    /// listed as empty.
    pub fn listing(&self) -> Vec<(String, String, &Source)> {
        let ours = Names::ours(self);
        let names: BTreeSet<&String> =
            self.layers.iter().flat_map(|layer| layer.variables.keys()).collect();
        let mut listing = Vec::new();
        for name in names {
            if ours.contains(name)
                && let Some((value, source)) = self.all(name).next()
            {
                listing.push((name.clone(), value.clone().unwrap_or_default(), source));
            }
        }
        listing
    }
}

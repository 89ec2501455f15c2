//! Which variables are elpis's, among the many that an environment or a `.env` holds.

use std::collections::BTreeSet;

use super::layers::Layers;
use super::role::Role;
use super::source::Source;
use super::vendors::VENDORS;

/// What may follow a role's prefix.
const SUFFIXES: [&str; 13] = [
    "MODEL",
    "BASE_URL",
    "API_KEY",
    "API_KEY_COMMAND",
    "HEADERS",
    "TEMPERATURE",
    "MODEL_TYPE",
    "MODEL_PROVIDER",
    "CONTEXT_WINDOW",
    "MAX_OUTPUT",
    "PRICE",
    "THINKING",
    "KEEP_THOUGHTS",
];

/// Those that start with neither `ELPIS_` nor a role's prefix, and are no vendor's.
const UNPREFIXED: [&str; 5] =
    ["SYSTEM_PROMPT", "LANG", "MCP_FILE_PATH", "MAX_MEMORY_MESSAGES", "OLLAMA_HOST"];

/// Those that start with `ELPIS_`.
const PREFIXED: [&str; 34] = [
    "ELPIS_ALLOW",
    "ELPIS_APPROVE",
    "ELPIS_ASK",
    "ELPIS_BELL",
    "ELPIS_CHECK",
    "ELPIS_CHUNKING",
    "ELPIS_CHUNK_LINES",
    "ELPIS_COMMAND_TIMEOUT",
    "ELPIS_DEBUG",
    "ELPIS_DENY",
    "ELPIS_HOME",
    "ELPIS_IMPORT",
    "ELPIS_MAX_COST",
    "ELPIS_MAX_STEPS",
    "ELPIS_MEMORY",
    "ELPIS_MEMORY_BUDGET",
    "ELPIS_MEMORY_EXTRACTOR",
    "ELPIS_MEMORY_LABELS",
    "ELPIS_MEMORY_WRITE",
    "ELPIS_MODE",
    "ELPIS_MOUSE",
    "ELPIS_MULTI_MODE",
    "ELPIS_NETWORK",
    "ELPIS_OUTPUT_LIMIT",
    "ELPIS_PRUNE",
    "ELPIS_RETRY_TIMEOUT",
    "ELPIS_RUNTIME",
    "ELPIS_RUNTIME_COMMAND",
    "ELPIS_SANDBOX",
    "ELPIS_STALL_TIMEOUT",
    "ELPIS_STORE",
    "ELPIS_TOKEN_BUDGET",
    "ELPIS_VERBOSE",
    "ELPIS_WRITABLE",
];

/// Whether it starts with `ELPIS_` and is no setting, and so is probably misspelt.
pub fn is_unknown_variable(name: &str) -> bool {
    name.starts_with("ELPIS_") && !name.starts_with("ELPIS_TEST_") && !PREFIXED.contains(&name)
}

/// Whether its value is a key or may hold one, and so is never shown.
pub fn is_secret_variable(name: &str) -> bool {
    let endings = ["_API_KEY", "_API_KEY_COMMAND", "_AUTH_TOKEN", "_HEADERS"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// A set of variable names: all that start with `ELPIS_`, and some more.
pub struct Names(Vec<String>);

impl Names {
    /// Every variable that elpis reads.
    pub fn ours(layers: &Layers) -> Self {
        let mut names = under_roles(layers, &SUFFIXES);
        names.extend(UNPREFIXED.map(str::to_owned));
        for vendor in &VENDORS {
            names.extend(vendor.variables.all().map(str::to_owned));
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    const MANUAL: &str = include_str!("../../docs/settings.md");

    #[test]
    fn the_manual_names_each_known_variable() {
        for name in PREFIXED {
            assert!(MANUAL.contains(&format!("`{name}`")), "{name} is not in docs/settings.md");
        }
    }

    #[test]
    fn each_variable_in_the_manual_is_known() {
        for quoted in MANUAL.split('`').filter(|quoted| *quoted != "ELPIS_") {
            assert!(!is_unknown_variable(quoted), "{quoted} is not in PREFIXED");
        }
    }
}

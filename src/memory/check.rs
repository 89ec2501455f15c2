//! What may be remembered.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::Settings;
use crate::protocol::{Failure, FailureKind, Result, Word};
use crate::store::Memory;
use crate::text::{self, t};

/// In characters.
const LONGEST: usize = 500;
const LEAST_CONFIDENCE: f64 = 0.6;

/// What a key, a token or a password looks like.
static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u:\b)(sk|rk|ghp|gho|ghs|github_pat|glpat|xox[a-z]|gsk)[-_][A-Za-z0-9_-]{12,}",
        // These also start ordinary names, such as `npm-check-updates`.
        r"|(?-u:\b)(pk|hf|npm)[-_]([a-z_-]*[A-Z0-9][A-Za-z0-9_-]{9}|[a-z]{20})",
        r"|AKIA[0-9A-Z]{12}|AIza[\w-]{20}|eyJ[\w-]{16}|-----BEGIN",
        r"|://[^/\s:]+:[^/\s@]+@|[A-Za-z0-9+/]{10}[0-9][A-Za-z0-9+]{24}",
        r"|(?i:password|passwd|passphrase|secret|token|api.?key|密码|密钥|口令)",
        r"(\s*[=:：]\s*\S{6,}|\s*(is|是|为)\s*[[:graph:]]{3,}[0-9])",
    ))
    .ok()
});

/// The full name of a git commit.
static GIT_HASH: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)([0-9a-f]{40}|commit [0-9a-f]{64})(?-u:\b)").ok());
/// Some keys look like a hash, so beside one of these words a hash is taken for a key.
const KEY_WORDS: [&str; 9] =
    ["key", "token", "secret", "passw", "credential", "bearer", "密码", "密钥", "令牌"];

/// Every write passes this.
pub fn check(memory: &Memory, settings: &Settings) -> Result<()> {
    let said = &memory.text;
    let labels = &settings.memory.labels;
    let cause = if said.is_empty() || said.chars().count() > LONGEST {
        t!("memory.length", most = LONGEST)
    } else if holds_secret(said, settings) {
        t!("memory.secret")
    } else if !labels.contains(&memory.label) {
        let allowed = text::listed(labels.iter().map(|label| label.word()));
        t!("memory.label", label = memory.label.word(), labels = allowed)
    } else if memory.confidence < LEAST_CONFIDENCE {
        t!("memory.unsure")
    } else {
        return Ok(());
    };
    Err(Failure::new(FailureKind::MemoryRefused, t!("memory.refused", cause = cause)))
}

fn holds_secret(said: &str, Settings { secrets, .. }: &Settings) -> bool {
    let has_known_key = secrets.has_mask(&secrets.hide(said));
    has_known_key || SECRET.as_ref().is_none_or(|secret| secret.is_match(&without_hashes(said)))
}

/// Each hash is made too short to be a secret by its length alone.
fn without_hashes(said: &str) -> String {
    let lower = said.to_lowercase();
    match GIT_HASH.as_ref() {
        Some(hash) if !KEY_WORDS.iter().any(|word| lower.contains(word)) => {
            hash.replace_all(said, "0".repeat(20)).into_owned()
        }
        _ => said.to_owned(),
    }
}

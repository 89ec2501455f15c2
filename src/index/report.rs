//! What the index tells its callers: hits, progress, and why an answer may be incomplete.

use serde::Serialize;

use super::query::MOST_WORDS;
use crate::protocol::Failure;
use crate::text::t;

const BAR_WIDTH: usize = 20;
/// How often the bar is drawn while files are read, however many there are.
const MOST_REDRAWS: usize = 50;

/// A piece of a file that answers a query. `elpis search --json` prints these fields.
#[derive(Serialize)]
pub struct Hit {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub text: String,
}

/// The outcome of an update.
pub struct Updated {
    pub files: usize,
    /// How many of the files were new or changed.
    pub read: usize,
    pub warning: Option<Warning>,
}

/// Why a search may miss something.
pub enum Warning {
    /// The index is still being built.
    Unfinished,
    /// The query has more words than are searched for.
    LongQuery,
    /// The embedding model failed, and search goes on by words. `failure` tells the user what to
    /// do, and `cause` is only what the server or the system said.
    NoVectors { failure: Failure, cause: String },
}

impl Warning {
    /// The warning, in the user's language.
    pub fn for_user(&self) -> String {
        match self {
            Self::Unfinished => t!("index.unfinished"),
            Self::LongQuery => t!("index.long_query", most = MOST_WORDS),
            Self::NoVectors { failure, .. } => t!("index.no_vectors", cause = failure),
        }
    }

    /// The warning, in English.
    fn for_model(&self) -> String {
        match self {
            Self::Unfinished => {
                "The index is still being built, so this may be incomplete".to_owned()
            }
            Self::LongQuery => {
                format!("Only the query's first {MOST_WORDS} words were searched for")
            }
            Self::NoVectors { cause, .. } => {
                format!("Searching by words only. The embedding model failed: {cause}")
            }
        }
    }
}

/// How far an update has come.
pub struct Progress {
    pub(super) stage: Stage,
    pub(super) done: usize,
    pub(super) total: usize,
}

/// The two halves of an update. One counts files, and the other chunks.
#[derive(Clone, Copy)]
pub enum Stage {
    Words,
    Vectors,
}

impl Progress {
    /// A bar for the user, or `None` if this step is too small to draw.
    pub fn bar(&self) -> Option<String> {
        let Self { stage, done, total } = *self;
        let label = match stage {
            Stage::Words if !done.is_multiple_of(total.div_ceil(MOST_REDRAWS)) => return None,
            Stage::Words => t!("index.reading"),
            Stage::Vectors => t!("index.embedding"),
        };
        let filled = done * BAR_WIDTH / total;
        let bar = "█".repeat(filled) + &"░".repeat(BAR_WIDTH - filled);
        Some(format!("{label} {bar} {done}/{total}"))
    }
}

/// The hits as a model is shown them.
pub fn describe(hits: &[Hit], warning: Option<&Warning>) -> String {
    let mut parts = Vec::new();
    for Hit { path, start_line, end_line, text, .. } in hits {
        parts.push(format!("{path}:{start_line}-{end_line}\n{}\n", text.trim_end()));
    }
    if hits.is_empty() {
        parts.push("[No matches]".to_owned());
    }
    if let Some(warning) = warning {
        parts.push(format!("[{}]", warning.for_model()));
    }
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_is_given_the_cause_and_not_the_advice_for_the_user() {
        let failure = Failure::usage("请检查密钥".to_owned());
        let warning = Warning::NoVectors { failure, cause: "401".to_owned() };
        let expected = "[No matches]\n[Searching by words only. The embedding model failed: 401]";
        assert_eq!(describe(&[], Some(&warning)), expected);
    }
}

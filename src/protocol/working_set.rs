//! Entries that shape what the model sees. A file format.

use serde::{Deserialize, Serialize};

use super::blob::Hash;
use super::id::EntryId;
use super::reply::Reply;

/// Shorter texts for some of the messages.
///
/// The new texts are logged, not only the decision, so that a resume sends the same bytes
/// whichever version of elpis reads them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prune {
    pub reason: PruneReason,
    pub replacements: Vec<Replacement>,
    /// How many tokens smaller the request became, by the estimate.
    pub freed: i64,
}

/// Why a prune was made when it was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PruneReason {
    /// It saves more than rewriting the provider's cache costs.
    Pays,
    /// The cache has to be rewritten anyway.
    CacheExpired,
    /// The request would not have fitted.
    Window,
    /// The user dropped an item.
    User,
}

/// What the model sees of one entry from now on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub id: EntryId,
    pub form: Form,
    pub text: String,
    /// One for each call, where the entry is a reply that stays one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// The entry is a reply, and the text stands for it and for its results.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folds: bool,
}

/// How much of a message is left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Whole,
    /// The parts that the work is about.
    Excerpt,
    /// A line that says what was there.
    Receipt,
}

/// One message that takes the place of all those before `tail`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub text: String,
    /// The part of the text that a model wrote.
    pub narrative: String,
    pub tail: EntryId,
    /// The entries of instructions that the text repeats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<EntryId>,
    /// What writing the narrative took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_by: Option<Reply>,
}

/// Images that are no longer sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub why: WhyLeftOut,
    pub images: Vec<ImageAt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhyLeftOut {
    /// A request can hold only so many images, or so many bytes.
    NoRoom,
    /// The provider found fault with them.
    Refused,
}

/// An image in the message of one entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImageAt {
    pub entry: EntryId,
    pub hash: Hash,
}

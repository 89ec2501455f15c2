//! How entries refer to each other.

/// An entry's number within its session, from 1.
pub type EntryId = i64;

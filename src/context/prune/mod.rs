//! Deciding what is stale, and when replacing it is worth breaking the provider's cache.
//!
//! Each item pays rent: its tokens times the steps since it was last of use. So a large output
//! goes soon and a small one lingers, and a file's text stays while that file is being worked on.
//! `stale` finds the items that are due, `shorten` writes their new texts, and `plan` weighs the
//! saving against the cache.

mod plan;
mod shorten;
mod stale;
#[cfg(test)]
mod tests;

pub(super) use plan::assemble;
pub use plan::{drop_item, plan};

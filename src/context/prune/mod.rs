//! Deciding what is stale, and when replacing it is worth breaking the provider's cache.
//!
//! Each item pays rent: its tokens times the steps since it was last of use. So a large output
//! goes soon and a small one lingers, while the work list and the files being worked on stay.
//! `stale` finds the items that are due, `shorten` writes their new texts, `cost` weighs the
//! saving against the provider's `Cache`, and `plan` puts the three together.

mod cost;
mod plan;
mod shorten;
mod stale;
#[cfg(test)]
mod tests;

pub use cost::Cache;
pub use plan::drop_item;
pub(super) use plan::{assemble, plan_for_cost, plan_for_window};

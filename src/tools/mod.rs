//! What the model can call, and the path that every call takes: prepare, decide, run.
//!
//! A `Tool` (one file each, in `builtin/`) turns its arguments into a `PreparedCall`, which changes
//! nothing and can be shown. `judge` makes that `Approved`, `Pending` or refused, and only an
//! `Approved` call has `run`. Scripts and the tools of MCP servers are prepared into the same type.
//!
//! Nothing outside this module knows a tool's name or its arguments. It has the `CallSummary` that
//! `annotate` puts on each call.

mod approval;
mod arguments;
mod builtin;
mod calls;
pub mod claude_rules;
mod commands;
mod context;
mod edits;
mod hits;
pub mod hooked;
mod image;
mod listing;
mod on_demand;
mod output;
mod own_rules;
mod prepare;
mod prepared;
mod registry;
pub mod scripts;
pub mod served;
mod servers;
mod summary;
mod synonyms;
mod tool;
mod toolset;

pub use approval::{Approved, Judged, Pending, judge, would_ask};
pub use builtin::{list_agents, word_for_model};
pub use calls::{
    Incoming, check_call, command_call, delegate_call, incoming_patch, list_call, read_call,
    unwrap_call, users_command,
};
pub use commands::command::Command;
pub use commands::jobs::Jobs;
pub use commands::scope;
pub use context::{Context, Runner};
pub use edits::edit::{Edit, Moving};
pub use on_demand::{note_instructions, on_demand_note};
pub use output::{Delegation, Output};
pub use own_rules::parse_rule;
pub use prepare::{prepare, refusal_by_mode};
pub use prepared::{Action, PreparedCall};
pub use registry::{builtin_names, name_of, offered, on_demand as builtins_on_demand};
pub use servers::direct_tools;
pub use summary::{annotate, summarized};
pub use toolset::Toolset;

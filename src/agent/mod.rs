//! Taking a turn: from the user's prompt to the last answer.
//!
//! Three types carry the state, by how long it lives. `Controls` are the user's choices in a
//! session. An `Agent` is one conversation, with its log. A `Turn` is one prompt's worth of work,
//! with its cancel token and its budget.
//!
//! `take_turn` logs the prompt, and hands the turn to our own loop (`native`) or to another
//! vendor's agent (`hosted`). Every call of either goes through the `gate`. When the model stops,
//! the turn's `demands` may send it back to work, and at the end its `verdict` is logged.
//!
//! `hooks` and `hooked` run the user's hooks around turns and around calls. `child` runs a
//! subagent, which is another `Agent` with one `Turn`.

mod attach;
mod budget;
mod calls;
mod child;
mod claude_settings;
mod controls;
mod conversation;
mod demands;
mod direct;
mod draft;
mod gate;
mod hooked;
mod hooks;
mod hosted;
mod inline;
mod instructions;
mod learning;
mod mentions;
mod models;
mod native;
mod prompt;
mod rules;
mod run;
mod scoped;
mod situation;
mod turn;
mod verdict;

pub use child::run as run_child;
pub use claude_settings::ClaudeSettings;
pub use controls::{Controls, SavedControls};
pub use conversation::Agent;
pub use direct::run_users_command;
pub use hooks::session::{hears_of_idling, session_ended, waits_for_prompt};
pub use learning::learn;
pub use native::compact;
pub use rules::Rules;
pub use run::take_turn;
pub use turn::{Supervisor, Turn};

//! Hooks: the user's and the project's programs, run at set points of a session.
//!
//! They have the format that Claude Code and Codex share. `file` reads each `Hook`, and `standing`
//! says whether it is trusted with the `scripts` that it names. At an `Occasion`, `Hooks::matching`
//! picks the hooks, and `Hooks::run` runs them (`process`) and gathers what they say into one
//! `Answer`. The occasions themselves are in `agent/hooks/` and `agent/hooked/`.

mod answer;
mod file;
mod hook;
mod matcher;
mod occasion;
mod process;
mod scripts;
mod service;
mod standing;

pub use answer::{Answer, Permission};
pub use file::survey;
pub use hook::Hook;
pub use occasion::{EndReason, HookEvent, Occasion, Payload, StartSource, ToolUse, Trigger};
pub use service::Hooks;
pub use standing::Standing;

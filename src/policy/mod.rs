//! Whether something may go ahead: pure functions of what it is and what the user has allowed.
//!
//! An `Access` says what a call would do: the paths that it touches, and the `Script` that it runs.
//! A `Policy` holds what the user has allowed, with their `Rule`s. `Policy::judge` puts the two
//! together and gives a `Verdict`.
//!
//! Start at `judge`, which asks `paths` about each path and `scripts` about a command line.
//! `suggest` finds the rules that would make an approval last. `network` judges a connection to
//! an `Endpoint`.

mod access;
mod agent_settings;
mod closure;
mod hosts;
mod irreversible;
mod judge;
mod line;
mod network;
mod path_pattern;
mod paths;
mod permissions;
mod rule;
#[cfg(test)]
mod script_tests;
mod scripts;
mod secret;
mod shell;
mod spellings;
mod suggest;
#[cfg(test)]
mod tests;
mod variables;
mod verdict;
mod wildcard;
mod withheld;

pub use access::{Access, Touch};
pub use agent_settings::{AGENT_SETTINGS, is_named_like_settings};
pub use closure::Closure;
pub use hosts::{Endpoint, Host};
pub use network::Visitor;
pub use path_pattern::folded;
pub use permissions::{Confinement, Policy};
pub use rule::{Rule, Subject};
pub use secret::is_secret;
pub use shell::{Script, syntax_tree};
pub use variables::is_reserved_variable;
pub use verdict::{Verdict, Why};

//! A command line as the simple commands that it would run.
//!
//! Only syntax that is listed here is understood. Anything else is still searched for commands,
//! so that a deny rule finds them, but it matches no allow rule.
//!
//! `Script::parse` gives a `Script`, whose `SimpleCommand`s are lists of `Word`s. A command that
//! runs another, such as `env` or `bash -c`, gives one for each. `SimpleCommand::read_only` tells
//! whether a command only reads.

mod filters;
mod git;
mod parse;
mod read_only;
mod script;
mod spelling;
mod wrappers;

pub use parse::syntax_tree;
pub use script::{ReadOnly, Script, SimpleCommand, Word};

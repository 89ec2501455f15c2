//! clap's errors, in the user's language.

use std::error::Error as _;

use clap::Error;
use clap::error::{ContextKind, ErrorKind};

use crate::text::t;

/// What is wrong with the command line, and what would be right.
pub fn explain(error: &Error) -> String {
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return format!("{}\n\n{error}", t!("usage.incomplete"));
    }
    let mut sentences = vec![cause(error)];
    // Only our own parser speaks the user's language.
    if detail(error, ContextKind::InvalidArg).starts_with("--lang")
        && let Some(source) = error.source()
    {
        sentences.push(source.to_string());
    }
    let valid =
        detail(error, ContextKind::ValidValue) + &detail(error, ContextKind::ValidSubcommand);
    if !valid.is_empty() {
        sentences.push(t!("slash.expected", values = valid));
    }
    let similar =
        detail(error, ContextKind::SuggestedArg) + &detail(error, ContextKind::SuggestedSubcommand);
    if ["-p", "--print"].contains(&detail(error, ContextKind::InvalidArg).as_str()) {
        sentences.push(t!("usage.print"));
    } else if !similar.is_empty() {
        sentences.push(t!("usage.similar", word = similar));
    }
    sentences.push(t!("usage.see_help"));
    sentences.join(" ")
}

fn cause(error: &Error) -> String {
    let argument = detail(error, ContextKind::InvalidArg);
    let value = detail(error, ContextKind::InvalidValue);
    match error.kind() {
        ErrorKind::MissingSubcommand => t!("usage.incomplete"),
        ErrorKind::UnknownArgument => t!("usage.unknown", word = argument),
        ErrorKind::InvalidSubcommand => {
            t!("usage.unknown", word = detail(error, ContextKind::InvalidSubcommand))
        }
        ErrorKind::MissingRequiredArgument => t!("usage.missing", argument = argument),
        ErrorKind::ArgumentConflict => {
            t!("usage.conflict", argument = argument, other = detail(error, ContextKind::PriorArg))
        }
        ErrorKind::InvalidUtf8 => t!("usage.not_utf8"),
        _ if value.is_empty() => t!("usage.needs_value", argument = argument),
        _ => t!("usage.bad_value", argument = argument, value = value),
    }
}

/// Empty if the error has no detail of this kind.
fn detail(error: &Error, kind: ContextKind) -> String {
    error.get(kind).map(ToString::to_string).unwrap_or_default()
}

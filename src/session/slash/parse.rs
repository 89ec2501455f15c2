//! The syntax of a slash command.

use crate::protocol::{Failure, Result, Word};
use crate::text::{self, t};

/// A command's name and its argument. A path such as `/etc/hosts` is no command.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let line = text.strip_prefix('/')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if name.is_empty() || !name.chars().all(is_in_file_name) {
        return None;
    }
    Some((name, argument.trim()))
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "-_:".contains(c)
}

/// A command that is named after a file may have more in its name: `/next.js`, `/c++`.
pub fn is_in_file_name(c: char) -> bool {
    is_in_name(c) || ".+".contains(c)
}

/// The argument's words as a shell would split them, unless an apostrophe is left open.
pub fn words(argument: &str) -> Vec<String> {
    shlex::split(&argument.replace('#', "\\#"))
        .unwrap_or_else(|| argument.split_whitespace().map(str::to_owned).collect())
}

/// An argument that must be one of a few words.
pub fn word<T: Word>(argument: &str) -> Result<T> {
    let expected =
        || Failure::usage(t!("slash.expected", values = T::words().join(&text::separator())));
    T::from_word(argument).ok_or_else(expected)
}

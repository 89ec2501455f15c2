//! A file in a rules folder, whose front matter says when the model gets it.

use std::path::Path;

use super::scope::Scope;
use crate::config::Found;
use crate::text;
use crate::workspace::front_matter::FrontMatter;

const MATCH_ALL: [&str; 3] = ["*", "**", "**/*"];

/// Whose rules folder it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Claude,
    Cursor,
    Copilot,
}

/// When the model gets a file's text.
pub enum When {
    Always,
    Touching(Scope),
    /// It gets this description, and reads the file if that fits.
    Fitting(String),
    /// Only when a prompt names the file.
    Never,
}

/// For a file that may be a rule. In any other, lines of `---` mean something else.
pub fn without_front_matter<'a>(path: &Path, text: &'a str) -> &'a str {
    let (front, body) = FrontMatter::split(path, text);
    let rule_fields = ["paths", "globs", "applyTo", "alwaysApply", "description"];
    if rule_fields.iter().any(|name| front.text(name).is_some()) { body } else { text }
}

/// When a rule of `folder` holds, and its text without the front matter.
pub fn parse<'a>(
    dialect: Dialect,
    text: &'a str,
    folder: &Path,
    found: &mut Found,
) -> (When, &'a str) {
    let (front, body) = FrontMatter::split(&found.path, text);
    let field = match dialect {
        Dialect::Claude => "paths",
        Dialect::Cursor => "globs",
        Dialect::Copilot => "applyTo",
    };
    found.ignored = front.names_besides(&[field, "alwaysApply", "description", "name"]);
    found.problems.extend_from_slice(&front.problems);

    let globs = front.list(field);
    let matches_all = !globs.is_empty() && globs.iter().all(|glob| MATCH_ALL.contains(&&**glob));
    let when = if matches_all || front.switch("alwaysApply") == Some(true) {
        When::Always
    } else if !globs.is_empty() {
        match Scope::of_globs(folder, globs) {
            Ok(scope) => When::Touching(scope),
            Err(error) => {
                found.problems.push(front.problem(&found.path, field, error));
                When::Never
            }
        }
    } else if dialect == Dialect::Claude {
        When::Always
    } else if let Some(description) = front.text("description") {
        When::Fitting(text::one_line(description, 1024))
    } else {
        When::Never
    };
    (when, body)
}

//! From the body of a command or a skill, and what the user typed after its name, to a prompt.
//!
//! The body is cut into text and inline commands first, and each is then filled in one pass. So
//! nothing in an argument is ever taken for a placeholder or a command.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::document::{Document, Kind};
use super::quoting;
use crate::protocol::{Failure, MAX_INPUT_BYTES, Result};
use crate::text::t;

/// A fence marked `!`, or `` !`command` `` at the start of a word.
static INLINE_COMMAND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)(```!\s*\n(.*?)\n[ \t]*```)|(?:^|\s)(!`([^`]+)`)").ok());

/// A part of a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A command line, whose output goes in its place.
    Command(String),
    /// A command line in which an argument could become code, so that it is not run.
    Unquotable(String),
}

/// What a prompt is filled with.
pub struct Given<'a> {
    /// All that was typed after the name.
    pub argument: &'a str,
    /// The same, as a shell would split it.
    pub words: &'a [String],
    pub project: &'a Path,
    pub session_id: &'a str,
}

/// What a placeholder stands for.
enum Value {
    All,
    Word(usize),
    /// The same by its declared name, and empty if it was not given.
    Named(usize),
    Variable(String),
}

struct Filler<'a> {
    document: &'a Document,
    given: &'a Given<'a>,
    names: Vec<String>,
    /// Whether `$1` is a placeholder. In a skill it is more often part of a script.
    has_numbers: bool,
    /// For each word, whether the text has it.
    placed: Vec<bool>,
    filled_bytes: usize,
}

/// The prompt. If the text has no place for some of the arguments, they all go at its end.
pub fn fill(document: &Document, given: &Given) -> Result<Vec<Piece>> {
    let mut filler = Filler::new(document, given);
    let body = document.body.as_str();
    let mut pieces = Vec::new();
    let mut done = 0;
    if document.kind != Kind::ElpisCommand
        && let Some(inline_command) = &*INLINE_COMMAND
    {
        for found in inline_command.captures_iter(body) {
            let whole = found.get(1).or(found.get(3));
            let Some((whole, line)) = whole.zip(found.get(2).or(found.get(4))) else { continue };
            pieces.push(Piece::Text(filler.text(&body[done..whole.start()])?));
            pieces.push(filler.command(line.as_str().trim())?);
            done = whole.end();
        }
    }
    pieces.push(Piece::Text(filler.text(&body[done..])?));
    if filler.placed.contains(&false) {
        let is_bare = document.kind != Kind::ClaudeCommand && !filler.placed.contains(&true);
        let label = if is_bare { "" } else { "ARGUMENTS: " };
        pieces.push(Piece::Text(format!("\n\n{label}{}", given.argument)));
    }
    Ok(pieces)
}

impl<'a> Filler<'a> {
    fn new(document: &'a Document, given: &'a Given) -> Self {
        let names = document.fields.words("arguments");
        let has_numbers = match document.kind {
            Kind::ElpisCommand => !document.body.contains("$ARGUMENTS"),
            Kind::ClaudeCommand => true,
            Kind::Skill => !names.is_empty() || document.fields.text("argument-hint").is_some(),
        };
        let placed = vec![false; given.words.len()];
        Self { document, given, names, has_numbers, placed, filled_bytes: 0 }
    }

    fn text(&mut self, source: &str) -> Result<String> {
        let mut filled = String::new();
        let mut rest = source;
        while let Some(value) = self.advance(&mut rest, &mut filled) {
            filled += &self.resolve(&value)?;
            match value {
                Value::All => self.placed.fill(true),
                Value::Word(at) | Value::Named(at) if at < self.placed.len() => {
                    self.placed[at] = true;
                }
                Value::Word(_) | Value::Named(_) | Value::Variable(_) => {}
            }
        }
        Ok(filled)
    }

    fn command(&mut self, source: &str) -> Result<Piece> {
        let mut line = String::new();
        // The line with a plain word for each value, whose own marks say nothing about the next.
        let mut shape = String::new();
        let mut rest = source;
        let mut copied = 0;
        while let Some(value) = self.advance(&mut rest, &mut line) {
            shape += &line[copied..];
            let text = self.resolve(&value)?;
            let words = match value {
                Value::All => self.given.words,
                _ if text.is_empty() => &[],
                Value::Word(_) | Value::Named(_) | Value::Variable(_) => {
                    std::slice::from_ref(&text)
                }
            };
            let Some(quoted) = quoting::after(&shape, &text, words) else {
                return Ok(Piece::Unquotable(source.to_owned()));
            };
            line += &quoted;
            copied = line.len();
            if !quoted.is_empty() {
                shape.push('x');
            }
        }
        Ok(Piece::Command(line))
    }

    /// Copies `rest` up to its next placeholder, and takes that off it.
    fn advance(&self, rest: &mut &str, copy: &mut String) -> Option<Value> {
        while let Some((before, after)) = rest.split_once('$') {
            *rest = after;
            let Some((value, following)) = self.placeholder(after) else {
                copy.extend([before, "$"]);
                continue;
            };
            let can_escape =
                self.document.kind != Kind::ElpisCommand && !matches!(value, Value::Variable(_));
            if can_escape
                && let Some(unescaped) = before.strip_suffix('\\')
                && !unescaped.ends_with('\\')
            {
                copy.extend([unescaped, "$"]);
            } else if matches!(value, Value::Word(at) if at >= self.given.words.len()) {
                copy.extend([before, "$"]);
            } else {
                copy.push_str(before);
                *rest = following;
                return Some(value);
            }
        }
        copy.push_str(std::mem::take(rest));
        None
    }

    /// The placeholder that `after` spells behind a `$`, and the text that follows it.
    fn placeholder<'t>(&self, after: &'t str) -> Option<(Value, &'t str)> {
        if self.document.kind == Kind::ElpisCommand {
            if !self.has_numbers {
                return Some((Value::All, after.strip_prefix("ARGUMENTS")?));
            }
            let (digit, following) = after.split_at_checked(1)?;
            return Some((Value::Word(digit.parse::<usize>().ok()?.checked_sub(1)?), following));
        }
        if let Some(following) = after.strip_prefix("ARGUMENTS") {
            if let Some((at, following)) = following.strip_prefix('[').and_then(leading_number)
                && let Some(following) = following.strip_prefix(']')
            {
                return Some((Value::Word(at), following));
            }
            return Some((Value::All, following));
        }
        for (name, value) in [
            ("{CLAUDE_PROJECT_DIR}", self.given.project.to_str()),
            ("{CLAUDE_SKILL_DIR}", self.document.skill_folder().and_then(Path::to_str)),
            ("{CLAUDE_SESSION_ID}", Some(self.given.session_id)),
        ] {
            if let Some(following) = after.strip_prefix(name) {
                return Some((Value::Variable(value?.to_owned()), following));
            }
        }
        if let Some((at, following)) = leading_number(after) {
            return (self.has_numbers && ends_word(following))
                .then_some((Value::Word(at), following));
        }
        for (at, name) in self.names.iter().enumerate() {
            if let Some(following) = after.strip_prefix(name.as_str())
                && ends_word(following)
            {
                return Some((Value::Named(at), following));
            }
        }
        None
    }

    /// Fails once the values add up to more than a prompt may hold.
    fn resolve(&mut self, value: &Value) -> Result<String> {
        let text = match value {
            Value::All => self.given.argument,
            Value::Word(at) | Value::Named(at) => {
                self.given.words.get(*at).map_or("", String::as_str)
            }
            Value::Variable(text) => text,
        };
        self.filled_bytes += text.len();
        if self.filled_bytes > MAX_INPUT_BYTES {
            return Err(Failure::usage(t!("prompt.too_large")));
        }
        Ok(text.to_owned())
    }
}

fn leading_number(text: &str) -> Option<(usize, &str)> {
    let following = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    Some((text[..text.len() - following.len()].parse().ok()?, following))
}

fn ends_word(following: &str) -> bool {
    !following.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::library::Owner;

    /// The prompt, with each command in ‹›, and `‹›` for one that is not run.
    fn filled(kind: Kind, text: &str, argument: &str) -> String {
        let document = Document::parse("x", kind, Owner::User, Path::new("/s/SKILL.md"), text);
        let words = shlex::split(argument).unwrap();
        let given = Given { argument, words: &words, project: Path::new("/p q"), session_id: "id" };
        let mut prompt = String::new();
        for piece in fill(&document, &given).unwrap() {
            match piece {
                Piece::Text(text) => prompt += &text,
                Piece::Command(line) => prompt += &format!("‹{line}›"),
                Piece::Unquotable(_) => prompt += "‹›",
            }
        }
        prompt
    }

    #[test]
    fn arguments_mean_what_they_do_in_claude_code() {
        for (text, argument, prompt) in [
            ("$1 $0的 $5 $1x $ARGUMENTS[7]", "'a b' $0", "$0 a b的 $5 $1x $ARGUMENTS[7]"),
            ("$ARGUMENTS[1], $ARGUMENTS", "'a b' c", "c, 'a b' c"),
            ("---\narguments: one two\n---\n$one|$two|$oneself", "a", "a||$oneself"),
            (r"\$0 \\$0 \$ARGUMENTS \$HOME", "a", r"$0 \\a $ARGUMENTS \$HOME"),
            ("${CLAUDE_PROJECT_DIR} ${CLAUDE_SESSION_ID} ${1}", "", "/p q id ${1}"),
            ("Go", "a b", "Go\n\nARGUMENTS: a b"),
            ("Fix $0", "12 and hurry", "Fix 12\n\nARGUMENTS: 12 and hurry"),
        ] {
            assert_eq!(filled(Kind::ClaudeCommand, text, argument), prompt);
        }
    }

    #[test]
    fn a_skill_has_numbered_arguments_only_if_it_declares_some() {
        for (text, prompt) in [
            ("$0 $1 in ${CLAUDE_SKILL_DIR}", "$0 $1 in /s\n\na b"),
            ("---\nargument-hint: [x] [y]\n---\n$1 $0", "b a"),
            ("---\narguments: [x, y]\n---\n$1 $x", "b a"),
        ] {
            assert_eq!(filled(Kind::Skill, text, "a b"), prompt);
        }
    }

    #[test]
    fn our_own_commands_count_from_one_and_run_nothing() {
        for (text, prompt) in [
            ("$2 $1 $0 $3 !`ls`", "b a $0 $3 !`ls`"),
            ("$1 $ARGUMENTS[0]", "$1 a b[0]"),
            ("Go", "Go\n\na b"),
        ] {
            assert_eq!(filled(Kind::ElpisCommand, text, "a b"), prompt);
        }
    }

    #[test]
    fn only_the_file_can_write_a_command() {
        for (text, argument, prompt) in [
            ("!`a` b=!`c` `!`d`\n```!\ne\nf\n```", "", "‹a› b=!`c` `!`d`\n‹e\nf›"),
            ("Do $ARGUMENTS", "!`ls`", "Do !`ls`"),
            ("!`ls ${CLAUDE_PROJECT_DIR}/a $0`", "'#;'", "‹ls '/p q'/a '#;'›"),
            ("!`ls $ARGUMENTS`", "a; b", "‹ls 'a;' b›"),
            ("!`ls \"$0\" '$1'`", "'$(a)\"' \"it's\"", r#"‹ls "\$(a)\"" 'it'\''s'›"#),
            ("!`ls \"$(a $0)\"`", "b", "‹ls \"$(a b)\"›"),
            ("!`ls \"$(a $0)\"`", "b;c", "‹›"),
            ("!`ls \"$$0\"`", "(a)", "‹›"),
        ] {
            let filled = filled(Kind::ClaudeCommand, text, argument);
            assert_eq!(filled.split("\n\nARGUMENTS").next(), Some(prompt));
        }
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["\\$0 $ARGUMENTS[1] !`a \"$1\"`\n```!\nb\n```"], |text| {
            filled(Kind::ClaudeCommand, text, "a 'b c'");
            filled(Kind::ElpisCommand, text, "a 'b c'");
        });
    }
}

//! Code as a few kinds of token, which each front end colours in its own way.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// A longer line is left plain, since grammars can be very slow on one.
const LONGEST_LINE: usize = 1000;

/// What a piece of code is, as far as its colour goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Plain,
    Comment,
    Literal,
    Constant,
    Keyword,
    Name,
    Added,
    Removed,
}

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
/// The token for each prefix of a scope. The first that matches counts.
static SCOPES: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let table = [
        ("comment", Token::Comment),
        ("string", Token::Literal),
        ("constant", Token::Constant),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("entity.name", Token::Name),
        ("markup.heading", Token::Name),
        ("markup.inserted", Token::Added),
        ("markup.deleted", Token::Removed),
    ];
    table.into_iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, token))).collect()
});

/// Splits a text into tokens, a line at a time.
#[derive(Clone)]
pub struct Highlighter {
    /// `None` for an unknown language, which is left plain.
    parser: Option<ParseState>,
    scopes: ScopeStack,
}

impl Highlighter {
    /// `hint` is a language's name or a file's.
    pub fn new(hint: &str) -> Self {
        let syntax = match hint.rsplit(['.', '/']).next().unwrap_or_default() {
            "" => None,
            "shell" | "console" => SYNTAXES.find_syntax_by_token("bash"),
            language => SYNTAXES.find_syntax_by_token(language),
        };
        Self { parser: syntax.map(ParseState::new), scopes: ScopeStack::new() }
    }

    /// The pieces of the next line, which has no line end.
    pub fn line<'a>(&mut self, line: &'a str) -> Vec<(Token, &'a str)> {
        let plain = || vec![(Token::Plain, line)];
        let Some(parser) = &mut self.parser else { return plain() };
        if line.len() > LONGEST_LINE {
            return plain();
        }
        let ended = format!("{line}\n");
        let Ok(changes) = parser.parse_line(&ended, &SYNTAXES) else { return plain() };
        let mut pieces = Vec::new();
        for (range, change) in ScopeRangeIterator::new(&changes, &ended) {
            // A grammar's mistake costs only a colour.
            _ = self.scopes.apply(change);
            let text = line.get(range.start..range.end.min(line.len())).unwrap_or_default();
            if !text.is_empty() {
                pieces.push((innermost_token(&self.scopes), text));
            }
        }
        pieces
    }
}

/// The token of the innermost scope that has one.
fn innermost_token(scopes: &ScopeStack) -> Token {
    for scope in scopes.as_slice().iter().rev() {
        if let Some((_, token)) = SCOPES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)) {
            return *token;
        }
    }
    Token::Plain
}

//! Code as a few kinds of token, which each front end colours in its own way.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// A longer line is left plain, since grammars can be very slow on one.
const LONGEST_LINE: usize = 1000;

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

/// Takes a text a line at a time.
#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// `hint` is a language's name or a file's.
    pub fn new(hint: &str) -> Self {
        let token = hint.rsplit(['.', '/']).next().unwrap_or_default();
        let token = if matches!(token, "shell" | "console") { "bash" } else { token };
        let syntax = Some(token)
            .filter(|token| !token.is_empty())
            .and_then(|token| SYNTAXES.find_syntax_by_token(token));
        Self(syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    /// `line` has no line end.
    pub fn line<'a>(&mut self, line: &'a str) -> Vec<(Token, &'a str)> {
        let Some((state, stack)) = self.0.as_mut().filter(|_| line.len() <= LONGEST_LINE) else {
            return vec![(Token::Plain, line)];
        };
        let ended = format!("{line}\n");
        let Ok(changes) = state.parse_line(&ended, &SYNTAXES) else {
            return vec![(Token::Plain, line)];
        };
        let mut pieces = Vec::new();
        for (range, change) in ScopeRangeIterator::new(&changes, &ended) {
            _ = stack.apply(change);
            let known = |scope: &Scope| {
                SCOPES
                    .iter()
                    .find(|(prefix, _)| prefix.is_prefix_of(*scope))
                    .map(|(_, token)| *token)
            };
            let text =
                line.get(range.start..range.end.min(line.len())).filter(|text| !text.is_empty());
            pieces.extend(text.map(|text| {
                (stack.as_slice().iter().rev().find_map(known).unwrap_or(Token::Plain), text)
            }));
        }
        pieces
    }
}

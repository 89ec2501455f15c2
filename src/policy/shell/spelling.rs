//! What the text of a word, a variable or a here-document means to bash.

use super::script::Word;

/// Whether a loop or `read` may set this variable without changing what later commands mean.
pub fn is_plain_variable(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        && !name.ends_with("_proxy")
        && !name.starts_with("npm_")
}

/// The same path from `.`, for a word that is `$PWD` or starts with `$PWD/`.
pub fn from_working_folder(word: &str) -> Option<String> {
    let word = word.strip_prefix('"').unwrap_or(word);
    let rest = ["$PWD", "${PWD}", "$(pwd)"].iter().find_map(|name| word.strip_prefix(name))?;
    let rest = rest.strip_prefix('"').or(rest.strip_suffix('"')).unwrap_or(rest);
    let is_plain = rest.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    (is_plain && (rest.is_empty() || rest.starts_with('/'))).then(|| format!(".{rest}"))
}

/// Whether bash would end a here-document where the grammar did, and run nothing in it. `opening`
/// is its delimiter as written, and `lines` are its body and its last line.
pub fn is_plain_here_document(opening: &str, lines: &str, strips_tabs: bool) -> bool {
    let unquoted = ['\'', '"'].iter().find_map(|q| opening.strip_prefix(*q)?.strip_suffix(*q));
    let delimiter = unquoted.unwrap_or(opening);
    if delimiter.is_empty() || !delimiter.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return false;
    }
    let (body, last) = lines.rsplit_once('\n').unwrap_or(("", lines));
    let last = if strips_tabs { last.trim_start_matches('\t') } else { last };
    let may_end_early = body.lines().any(|line| line.trim_start().starts_with(delimiter));
    let may_run = ["`", "$(", "${", "$[", "\\\n"].iter().any(|mark| lines.contains(mark));
    last == delimiter && !may_end_early && (unquoted.is_some() || !may_run)
}

pub fn without_quotes(text: &str) -> &str {
    text.get(1..text.len().saturating_sub(1)).unwrap_or_default()
}

/// Whether this is just `${NAME}`. Any operator in the braces could assign a variable or run code.
pub fn is_plain_expansion(text: &str) -> bool {
    let inside = text.trim_start_matches("${").trim_end_matches('}');
    inside.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The word that two pieces make when nothing stands between them.
pub fn join(first: Word, second: Word) -> Word {
    match (first, second) {
        (Word::Literal(a), Word::Literal(b)) => Word::Literal(a + &b),
        (Word::Glob(a), Word::Glob(b)) if matches!(a.as_str(), "{" | "-I{") && b == "}" => {
            Word::Literal(a + &b)
        }
        (Word::Literal(a) | Word::Glob(a), Word::Literal(b) | Word::Glob(b)) => Word::Glob(a + &b),
        _ => Word::Dynamic,
    }
}

/// Takes out each backslash that stands before a character which it `escapes`.
pub fn unescape(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match characters.next_if(|next| c == '\\' && escapes(*next)) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}

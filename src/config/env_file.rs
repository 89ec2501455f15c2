//! Env files as people save them.
//!
//! dotenvy alone would stop at another program's malformed line, refuse an unquoted sentence and
//! expand a `$` in a key. So the lines are found here, and it undoes double quotes.

use std::collections::BTreeMap;

/// A value, or the number of the line on which it is malformed.
pub type Value = Result<String, usize>;
/// Values by their names, which are in upper case.
pub type Variables = BTreeMap<String, Value>;

/// A value that has been read from the start of some text.
struct Parsed {
    value: String,
    /// Where its last line ends in that text.
    end: usize,
}

/// Every variable in the text. A later line overrides an earlier one.
pub fn parse(text: &str) -> Variables {
    env_lines(text).into_iter().map(|(name, value)| (name.to_ascii_uppercase(), value)).collect()
}

/// Each name as it is written, and its value.
pub fn env_lines(text: &str) -> Vec<(&str, Value)> {
    let mut variables = Vec::new();
    let mut rest = text;
    let mut line_number = 1;
    while !rest.is_empty() {
        let mut end = line_end(rest, 0);
        if let Some((name, after_name)) = split_name(&rest[..end]) {
            let mut value = Err(line_number);
            if let Some(after_equals) = after_name.trim_start().strip_prefix('=') {
                // A quoted value may go on past this line.
                let start = end - after_equals.len();
                if let Some(parsed) = read_value(&rest[start..]) {
                    value = Ok(parsed.value);
                    end = start + parsed.end;
                }
            }
            variables.push((name, value));
        }
        line_number += rest[..end].matches('\n').count() + 1;
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    variables
}

/// The name that a line sets, and the rest of the line.
fn split_name(line: &str) -> Option<(&str, &str)> {
    let mut line = line.trim_start();
    if let Some((keyword, exported)) = line.split_once([' ', '\t'])
        && ["export", "set", "SET"].contains(&keyword)
    {
        // `export NAME` by itself sets nothing.
        if !exported.contains('=') {
            return None;
        }
        line = exported.trim_start();
    }
    let length = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(line.len());
    (length > 0).then(|| line.split_at(length))
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find('\n').map_or(text.len(), |at| from + at)
}

/// The value at the start of `text`, or `None` if it is malformed.
fn read_value(text: &str) -> Option<Parsed> {
    let line = &text[..line_end(text, 0)];
    let mut after_quote = line.trim_start().chars();
    let closing_quote = match after_quote.next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“') => '”',
        Some('‘') => '’',
        _ => return Some(Parsed { value: without_comment(line).to_owned(), end: line.len() }),
    };
    read_quoted(text, line.len() - after_quote.as_str().len(), closing_quote)
}

/// An unquoted value. A `#` starts a comment only after a space.
fn without_comment(line: &str) -> &str {
    for (at, _) in line.match_indices('#') {
        if line[..at].ends_with(char::is_whitespace) {
            return line[..at].trim();
        }
    }
    line.trim()
}

/// The value from `start` to the closing quote, after which only a comment may follow.
fn read_quoted(text: &str, start: usize, quote: char) -> Option<Parsed> {
    let close = start + find_closing(&text[start..], quote)?;
    let end = line_end(text, close);
    let trailer = text[close + quote.len_utf8()..end].trim_start();
    if !trailer.is_empty() && !trailer.starts_with('#') {
        return None;
    }
    let inner = &text[start..close];
    let value = if quote == '"' { unescape(inner) } else { inner.to_owned() };
    Some(Parsed { value, end })
}

/// Where the closing quote is. A backslash escapes only between double quotes.
fn find_closing(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return Some(at);
        }
        if character == '\\' && quote == '"' {
            characters.next();
        }
    }
    None
}

/// Undoes the escapes of a double-quoted value, and leaves each `$` as it is.
fn unescape(inner: &str) -> String {
    let line = format!("V=\"{}\"", inner.replace("\\$", "$").replace('$', "\\$"));
    match dotenvy::from_read_iter(line.as_bytes()).next() {
        Some(Ok((_, value))) => value,
        // Backslashes that escape nothing, as in a Windows path.
        _ => inner.to_owned(),
    }
}

/// Fills in each `${NAME}` that `lookup` knows. Any other `$` is an ordinary character.
pub fn expand(value: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = value.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((reference, after)) = piece.split_once('}')
            && let Some(found) = resolve(reference, &lookup)
        {
            expanded.push_str(&found);
            expanded.push_str(after);
        } else {
            expanded.push_str("${");
            expanded.push_str(piece);
        }
    }
    expanded
}

/// The value of `NAME`, or of `NAME:-DEFAULT`, whose default also stands in for an empty value.
fn resolve(reference: &str, lookup: impl Fn(&str) -> Option<String>) -> Option<String> {
    let Some((name, default)) = reference.split_once(":-") else { return lookup(reference) };
    match lookup(name) {
        Some(found) if !found.is_empty() => Some(found),
        _ => Some(default.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_as_people_write_them() {
        for (text, expected) in [
            ("A=b", "b"),
            ("  export  A = b  ", "b"),
            ("a=b", "b"),
            ("set -a\nset A=b", "b"),
            ("A=b\nexport A B", "b"),
            ("A=b # note", "b"),
            ("A=b#c", "b#c"),
            ("A= # note", ""),
            ("A=two words, it's fine", "two words, it's fine"),
            ("A='b # c' # note", "b # c"),
            ("A=\"b \\\"c\\\"\\n\"", "b \"c\"\n"),
            ("A=sk-$HOME$1", "sk-$HOME$1"),
            ("A=\"sk-$HOME\\$\"", "sk-$HOME$"),
            ("A=\"C:\\Users\\me\"", "C:\\Users\\me"),
            ("A=“b”", "b"),
            ("A=\"one\ntwo\"\nB=c", "one\ntwo"),
            ("A=old\nA=new", "new"),
            ("B=\"never closed\n!!! rubbish\nA=\"b\"", "b"),
            ("A=b\nB=\"holds\nA=c\n\"", "b"),
        ] {
            assert_eq!(parse(text)["A"].as_deref(), Ok(expected), "{text:?}");
        }
    }

    #[test]
    fn a_malformed_value_keeps_its_line_number() {
        assert_eq!(parse("# top\nB='x\ny'\nA: b\n")["A"], Err(4));
        assert_eq!(parse("\nA=\"b")["A"], Err(2));
    }

    #[test]
    fn only_known_references_expand() {
        let lookup = |name: &str| (name == "X").then(|| "1".to_owned());
        assert_eq!(expand("${X}/${Y}/${Y:-2}/$X/${", lookup), "1/${Y}/2/$X/${");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["export A='b' # c\nB=\"d\\\"\n${A:-e}\"\nC=“f”"], |text| {
            for value in parse(text).values().flatten() {
                expand(value, |_| None);
            }
        });
    }
}

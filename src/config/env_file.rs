//! Env files as people save them.
//!
//! dotenvy alone would stop at another program's malformed line, refuse an unquoted sentence and
//! expand a `$` in a key. So the lines are found here, and it undoes double quotes.

use std::collections::BTreeMap;

/// A value, or the number of the line on which it is malformed.
pub type Value = Result<String, usize>;
pub type Variables = BTreeMap<String, Value>;

pub fn parse(text: &str) -> Variables {
    let mut variables = Variables::new();
    let (mut rest, mut number) = (text, 1);
    while !rest.is_empty() {
        let mut used = line_end(rest, 0);
        let line = rest[..used].trim_start();
        let exported = ["export", "set", "SET"]
            .iter()
            .find_map(|word| line.strip_prefix(word))
            .filter(|after| after.starts_with([' ', '\t']));
        let line = exported.map_or(line, str::trim_start);
        let (name, after) = line.split_at(
            line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(line.len()),
        );
        // `export NAME` by itself sets nothing.
        if !name.is_empty() && (exported.is_none() || after.contains('=')) {
            let assigned = after.trim_start().strip_prefix('=').and_then(|value| {
                let start = used - value.len();
                let (value, length) = read_value(&rest[start..])?;
                used = start + length;
                Some(value)
            });
            variables.insert(name.to_ascii_uppercase(), assigned.ok_or(number));
        }
        number += rest[..used].matches('\n').count() + 1;
        rest = rest.get(used + 1..).unwrap_or_default();
    }
    variables
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find('\n').map_or(text.len(), |at| from + at)
}

/// The value at the start of `text`, and where its last line ends.
fn read_value(text: &str) -> Option<(String, usize)> {
    let end = line_end(text, 0);
    let start = end - text[..end].trim_start().len();
    let open = text[start..end].chars().next();
    let close = match open {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“') => '”',
        Some('‘') => '’',
        _ => {
            let line = &text[..end];
            let comment =
                line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
            return Some((line[..comment.map_or(end, |(at, _)| at)].trim().to_owned(), end));
        }
    };
    let body = start + open?.len_utf8();
    let mut escaped = false;
    let length = text[body..].find(|c| {
        let closes = c == close && !escaped;
        escaped = close == '"' && c == '\\' && !escaped;
        closes
    })?;
    let end = line_end(text, body + length);
    let trailer = text[body + length + close.len_utf8()..end].trim_start();
    let inner = &text[body..body + length];
    (trailer.is_empty() || trailer.starts_with('#'))
        .then(|| (if close == '"' { unescape(inner) } else { inner.to_owned() }, end))
}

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
        let filled = piece.split_once('}').and_then(|(reference, after)| {
            let (name, default) = reference
                .split_once(":-")
                .map_or((reference, None), |(name, default)| (name, Some(default)));
            let found = lookup(name).filter(|found| !found.is_empty() || default.is_none());
            Some(found.or(default.map(str::to_owned))? + after)
        });
        expanded += &filled.unwrap_or_else(|| format!("${{{piece}"));
    }
    expanded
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
            parse(text).values().flatten().for_each(|value| _ = expand(value, |_| None));
        });
    }
}

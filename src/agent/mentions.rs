//! Finding `@path` in the running text of a prompt.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::text;

pub const MOST_FILES: usize = 50;
const LONGEST_PATH: usize = 1024;

/// A file that a prompt names.
#[derive(Debug, PartialEq)]
pub struct Mention {
    pub path: String,
    pub lines: Option<RangeInclusive<u64>>,
}

/// Only what names an existing file counts, so an e-mail address or a decorator stays text.
pub fn files(prompt: &str, exists: impl Fn(&str) -> bool) -> Vec<Mention> {
    let mut found = Vec::new();
    let starts_word = |at: &usize| !prompt[..*at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let marks = prompt.match_indices('@').map(|(at, _)| at).filter(starts_word);
    for at in marks.take(20 * MOST_FILES) {
        let rest = text::head(&prompt[at + 1..], LONGEST_PATH);
        let Some((path, after)) = split_path(rest, &exists) else { continue };
        let mention = Mention { path, lines: line_range(after) };
        if !found.contains(&mention) && found.len() < MOST_FILES {
            found.push(mention);
        }
    }
    found
}

/// The longest existing path at the start of the text, and what follows it.
fn split_path(rest: &str, exists: impl Fn(&str) -> bool) -> Option<(String, &str)> {
    for quote in ['"', '\''] {
        if let Some((path, after)) = rest.strip_prefix(quote).and_then(|it| it.split_once(quote)) {
            return exists(path).then(|| (path.to_owned(), after));
        }
    }
    // Punctuation may follow the name, and in Chinese so may the rest of the sentence.
    let word = words(rest).next()?;
    let mut ends = vec![word.len()];
    for (at, c) in word.char_indices().rev() {
        let is_full_stop = c == '.' && !word[at + 1..].starts_with(char::is_alphanumeric);
        if !c.is_ascii() || ",:;!?)]}'\"`#".contains(c) || is_full_stop {
            ends.push(at);
        }
    }
    for end in ends {
        let (written, after) = word.split_at(end);
        for path in [written.to_owned(), unescaped(written)] {
            if !path.is_empty() && exists(&path) {
                return Some((path, after));
            }
        }
    }
    None
}

/// The text, cut at each white space that no backslash escapes. The narrow space in the name of a
/// macOS screenshot is left unescaped by terminals, and cuts nothing either.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    text.split(move |c: char| {
        let cuts = c.is_whitespace() && c != '\u{202f}' && !(is_escaped && c == ' ');
        is_escaped = c == '\\' && !is_escaped;
        cuts
    })
}

/// The word without the backslashes that a shell would take out.
fn unescaped(word: &str) -> String {
    let mut plain = String::new();
    let mut characters = word.chars();
    while let Some(c) = characters.next() {
        plain.push(if c == '\\' { characters.next().unwrap_or(c) } else { c });
    }
    plain
}

/// Mentions that look like a file, and are none.
pub fn missing_files(prompt: &str, exists: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut marked = Vec::new();
    for (at, line) in prompt.lines().enumerate() {
        // A later line that starts with the mark has a decorator.
        let words = words(line).filter(|word| !word.is_empty()).skip(at.min(1));
        marked.extend(words.filter(|word| word.starts_with('@')));
    }
    let mut missing = Vec::new();
    for word in marked.into_iter().take(MOST_FILES) {
        let path = word[1..].trim_end_matches(['.', ',', '?', '!', ')', '。', '，']);
        if looks_like_file(path) && files(word, &exists).is_empty() {
            missing.push(path);
        }
    }
    missing
}

/// A package has no extension, and a version has no letter in it.
fn looks_like_file(path: &str) -> bool {
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
    let Some(extension) = extension else { return false };
    extension.len() <= 4 && extension.starts_with(char::is_alphabetic) && !path.contains([':', '('])
}

/// `:10-20`, `:10` or `#L10-L20`.
fn line_range(after: &str) -> Option<RangeInclusive<u64>> {
    let ends_range = |c: char| !c.is_ascii_digit() && c != '-' && c != 'L';
    let range = after.strip_prefix([':', '#'])?.split(ends_range).next()?.replace('L', "");
    let (first, last) = range.split_once('-').unwrap_or((&range, &range));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_in_running_text() {
        let exists = |path: &str| ["a.py", "a", "b c.txt", "文档.md"].contains(&path);
        for (text, expected) in [
            ("see @a.py, and (@a.py).", vec![("a.py", None)]),
            ("看看@a.py的问题和@文档.md吧", vec![("a.py", None), ("文档.md", None)]),
            ("@a.py:3-9 @\"b c.txt\"#L2", vec![("a.py", Some(3..=9)), ("b c.txt", Some(2..=2))]),
            (r"@b\ c.txt:2, @'b c.txt'", vec![("b c.txt", Some(2..=2)), ("b c.txt", None)]),
            ("me@a.py @property @a.pyc @", vec![]),
        ] {
            let mentions = files(text, exists);
            let found = mentions.iter().map(|file| (file.path.as_str(), file.lines.clone()));
            assert_eq!(Vec::from_iter(found), expected, "{text}");
        }
    }

    #[test]
    fn only_what_looks_like_a_file_is_missed() {
        let text = "@b.py @a.py and @src/nope.rs, me@x.org, @types/node or @v1.2\n@app.get";
        assert_eq!(missing_files(text, |path| path == "a.py"), ["b.py", "src/nope.rs"]);
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["see @a.py:3-9, @\"b c\"#L2 和@文档。"], |text| {
            files(text, |path| path.len() % 2 == 0);
        });
    }
}

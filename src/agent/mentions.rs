//! Finding `@path` in the running text of a prompt.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::text;

pub const MOST_FILES: usize = 50;
const LONGEST_PATH: usize = 1024;

/// A file that a prompt names.
#[derive(Debug, PartialEq)]
pub struct Mention<'a> {
    pub path: &'a str,
    pub lines: Option<RangeInclusive<u64>>,
}

/// Only what names an existing file counts, so an e-mail address or a decorator stays text.
pub fn files(prompt: &str, exists: impl Fn(&str) -> bool) -> Vec<Mention<'_>> {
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
fn split_path(rest: &str, exists: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    if let Some((path, after)) = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
        return exists(path).then_some((path, after));
    }
    // Punctuation may follow the name, and in Chinese so may the rest of the sentence.
    let word = rest.split(char::is_whitespace).next()?;
    let mut ends = vec![word.len()];
    for (at, c) in word.char_indices().rev() {
        let is_full_stop = c == '.' && !word[at + 1..].starts_with(char::is_alphanumeric);
        if !c.is_ascii() || ",:;!?)]}'\"`#".contains(c) || is_full_stop {
            ends.push(at);
        }
    }
    let mut splits = ends.into_iter().map(|end| word.split_at(end));
    splits.find(|(path, _)| !path.is_empty() && exists(path))
}

/// Mentions that look like a file, and are none.
pub fn missing_files(prompt: &str, exists: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut marked = Vec::new();
    for (at, line) in prompt.lines().enumerate() {
        // A later line that starts with the mark has a decorator.
        let words = line.split_whitespace().skip(at.min(1));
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
            ("me@a.py @property @a.pyc @", vec![]),
        ] {
            let found = files(text, exists).into_iter().map(|file| (file.path, file.lines));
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

//! Text as search terms, for code and for prose, in any language.

use std::collections::HashSet;

const STOP_WORDS: &str = "a an and are as at be been by can do does for from how i if in into is \
    it its me my of on or our please s t that the their them then there these this to was we what \
    when where which while who why will with you your";
/// A word of this many bytes is data, and nobody searches for it.
const TOO_LONG: usize = 80;

/// Whether this is Chinese, Japanese or Korean, where spaces do not mark off the words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The words in a name: `parseHTTPHeader` gives `parse`, `HTTP` and `Header`.
pub fn parts(name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for word in name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let bytes = word.as_bytes();
        let mut start = 0;
        for at in (1..bytes.len()).filter(|at| bytes[*at].is_ascii_uppercase()) {
            // The `s` of `URLs` starts no word.
            let starts_word =
                bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && bytes[at + 1..] != *b"s";
            if !bytes[at - 1].is_ascii_uppercase() || starts_word {
                parts.push(&word[start..at]);
                start = at;
            }
        }
        parts.push(&word[start..]);
    }
    parts
}

/// The text's terms in lower case, with a space after each. A name gives its parts and also
/// itself, and text without spaces gives each pair of characters.
pub fn terms(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    let ends_name = |c: char| (!c.is_alphanumeric() && c != '_') || is_unspaced(c);
    for name in text.split(ends_name) {
        if (1..TOO_LONG).contains(&name.len()) {
            push_name(&mut terms, name);
        }
    }
    if !text.is_ascii() {
        for run in text.split(|c| !is_unspaced(c)).filter(|run| !run.is_empty()) {
            push_pairs(&mut terms, run);
        }
    }
    terms.to_lowercase()
}

fn push_name(terms: &mut String, name: &str) {
    let parts = parts(name);
    for part in &parts {
        terms.push_str(part);
        terms.push(' ');
    }
    if parts.len() > 1 {
        terms.extend(parts);
        terms.push(' ');
    }
}

/// Adds each pair of neighbouring characters, or the character if there is only one.
fn push_pairs(terms: &mut String, run: &str) {
    let characters: Vec<char> = run.chars().collect();
    for pair in characters.windows(characters.len().min(2)) {
        terms.extend(pair);
        terms.push(' ');
    }
}

/// The text's terms, each once. Stop words are left out, unless there is nothing else.
pub fn keywords(text: &str) -> Vec<String> {
    let all = terms(text);
    let mut seen = HashSet::new();
    let mut words: Vec<&str> = all.split_whitespace().filter(|word| seen.insert(*word)).collect();
    if !words.iter().all(|word| is_stop_word(word)) {
        words.retain(|word| !is_stop_word(word));
    }
    words.into_iter().map(str::to_owned).collect()
}

fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split_whitespace().any(|stop| stop == word)
}

/// Whether two terms are forms of one word, or one is short for the other.
pub fn are_related(a: &str, b: &str) -> bool {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let short = a.len().min(b.len());
    let long = a.len().max(b.len());
    // As in `config` and `configuration`, or `key` and `keys`.
    let is_prefix = common == short && (common >= 4 || (common == 3 && long == 4));
    // As in `compiled` and `compiling`.
    let shares_stem = common >= 5 && common + 2 >= short;
    a == b || (a.is_ascii() && (is_prefix || shares_stem))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_split_and_chinese_is_paired() {
        assert_eq!(
            super::terms("parseHTTPHeader(max_URLs) // 解析头"),
            "parse http header parsehttpheader max urls maxurls 解析 析头 "
        );
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["parseHTTPHeader(max_URLs) 解析头 İx"], |text| {
            let words = super::keywords(text);
            assert!(words.iter().all(|word| !word.contains('"') && super::are_related(word, word)));
        });
    }
}

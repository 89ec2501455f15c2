//! Text as search terms, for code and for prose, in any language.

const STOP_WORDS: &str = "a an and are as at be been by can do does for from how i if in into is it its me my of on or our please s t \
    that the their them then there these this to was we what when where which while who why will with you your";

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// `parseHTTPHeader` gives `parse`, `HTTP` and `Header`.
pub fn parts(name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for word in name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let (bytes, mut start) = (word.as_bytes(), 0);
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

/// In lower case, with a space after each. A name gives its parts and also itself, and text without
/// spaces gives each pair of characters.
pub fn terms(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    for word in text
        .split(|c: char| (!c.is_alphanumeric() && c != '_') || is_unspaced(c))
        .filter(|word| (1..80).contains(&word.len()))
    {
        let parts = parts(word);
        parts.iter().for_each(|part| terms.extend([part, " "]));
        if parts.len() > 1 {
            terms.extend(parts.into_iter().chain([" "]));
        }
    }
    for run in
        text.split(|c| !is_unspaced(c)).filter(|_| !text.is_ascii()).filter(|run| !run.is_empty())
    {
        let letters: Vec<char> = run.chars().collect();
        letters
            .windows(letters.len().min(2))
            .for_each(|pair| terms.extend(pair.iter().chain([&' '])));
    }
    terms.to_lowercase()
}

/// The terms that say something, each once.
pub fn keywords(text: &str) -> Vec<String> {
    let (all, mut seen) = (terms(text), std::collections::HashSet::new());
    let words: Vec<&str> = all.split_whitespace().filter(|word| seen.insert(*word)).collect();
    let telling: Vec<&str> = words
        .iter()
        .copied()
        .filter(|word| !STOP_WORDS.split_whitespace().any(|stop| stop == *word))
        .collect();
    (if telling.is_empty() { words } else { telling }).into_iter().map(str::to_owned).collect()
}

/// Whether two terms are forms of one word, or one is short for the other.
pub fn are_akin(a: &str, b: &str) -> bool {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let (short, long) = (a.len().min(b.len()), a.len().max(b.len()));
    a == b
        || (a.is_ascii()
            && ((common == short && (common >= 4 || (common == 3 && long == 4)))
                || (common >= 5 && common + 2 >= short)))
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
            assert!(words.iter().all(|word| !word.contains('"') && super::are_akin(word, word)));
        });
    }
}

//! Putting a value into a command line, so that the shell takes it as text.

use crate::text::shell_word;

/// After one of these, quotes are no longer all that decides how text is read.
const TANGLES: [&str; 9] = ["<<", "$(", "${", "$'", "$[", "`", "#", "eval ", "sh -c"];

/// How to write a value after the start of a line. Outside quotes it becomes `words`, and inside
/// them `text`. `None` if there is no sure way.
pub fn after(start: &str, text: &str, words: &[String]) -> Option<String> {
    if start.ends_with(['$', '\\']) || TANGLES.iter().any(|tangle| start.contains(tangle)) {
        let is_inert = text.split(' ').all(|word| word.is_empty() || shell_word(word) == word);
        return is_inert.then(|| text.to_owned());
    }
    Some(match open_quote(start) {
        Some('\'') => text.replace('\'', r"'\''"),
        Some(_) => {
            let mut escaped = String::new();
            for letter in text.chars() {
                if "\\\"$`".contains(letter) {
                    escaped.push('\\');
                }
                escaped.push(letter);
            }
            escaped
        }
        None => words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "),
    })
}

/// The quote that is still open at the end.
fn open_quote(start: &str) -> Option<char> {
    let mut open = None;
    let mut letters = start.chars();
    while let Some(letter) = letters.next() {
        match (open, letter) {
            (None | Some('"'), '\\') => _ = letters.next(),
            (None, '"' | '\'') => open = Some(letter),
            (Some(quote), _) if letter == quote => open = None,
            _ => {}
        }
    }
    open
}

//! Text, as every floor needs it: messages in the user's language (`t!`), Markdown, syntax colours
//! and search terms, each in a file of its own. This file has the small things, such as clipping
//! and showing a size.

mod differences;
#[cfg(test)]
pub mod fuzz;
pub mod highlight;
pub mod i18n;
pub mod markdown;
pub mod terms;
pub mod test_report;

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path};

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub use differences::differences;
pub(crate) use i18n::t;

/// A string without its quotes, and anything else as JSON.
pub fn of_json(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a terminal would obey this character, or hide or reorder text because of it.
fn is_unsafe(c: char) -> bool {
    let is_direction_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    let invisible = is_direction_mark
        || matches!(
            c,
            '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
        );
    invisible || (c.is_control() && c != '\n' && c != '\t')
}

/// The text with control characters and bidirectional marks spelled out.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if !is_unsafe(c) {
            shown.push(c);
        } else if c < ' ' {
            shown.push('^');
            shown.push(char::from(c as u8 + b'@'));
        } else {
            shown += &format!("<U+{:04X}>", c as u32);
        }
    }
    Cow::Owned(shown)
}

/// At most `width` columns of the text, cut between graphemes and marked where cut.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    let mut used = 0;
    // The last place to cut that leaves a column for the mark.
    let mut fits = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        if used < width {
            fits = at;
        }
        used += grapheme.width();
        if used > width {
            return Cow::Owned(if width == 0 {
                String::new()
            } else {
                format!("{}…", &text[..fits])
            });
        }
    }
    Cow::Borrowed(text)
}

/// The first line that has text, clipped.
pub fn one_line(text: &str, width: usize) -> String {
    let mut lines = text.trim().lines();
    let first = lines.next().unwrap_or_default().trim_end().replace('\t', " ");
    let more = if lines.next().is_some() { " …" } else { "" };
    clip(&(first + more), width).into_owned()
}

/// A list for the model, which names at most the first twenty.
pub fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    first_twenty(names, ", ")
}

/// The same for the user, in the punctuation of their language.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    first_twenty(names, &separator())
}

/// What stands between the items of a list in the user's language.
pub fn separator() -> String {
    t!("list.separator")
}

fn first_twenty<T: AsRef<str>>(names: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut names = names.into_iter();
    let named: Vec<String> = names.by_ref().take(20).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => named.join(separator),
        more => format!("{}{separator}+{more}", named.join(separator)),
    }
}

/// At most the first `bytes` bytes, cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` bytes, cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The text, or only its head and tail if it is longer than `bytes`.
pub fn ends(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}\n…\n{}", head(text, bytes / 2), tail(text, bytes / 2)))
}

/// Whether a word is in a list whose words are separated by spaces.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Random digits and lower-case letters. They can be guessed, so they make no secret.
pub fn random_id(length: usize) -> String {
    std::iter::repeat_with(|| fastrand::digit(36)).take(length).collect()
}

/// A number in short: `950`, `6.2k`, `200k`, `1M`.
pub fn count(number: u64) -> String {
    let (scaled, unit) = match number {
        0..1_000 => return number.to_string(),
        1_000..999_500 => (number as f64 / 1e3, "k"),
        _ => (number as f64 / 1e6, "M"),
    };
    let decimals = if scaled < 100.0 { 1 } else { 0 };
    let digits = format!("{scaled:.decimals$}");
    format!("{}{unit}", digits.trim_end_matches(".0"))
}

/// The JSON value that an answer consists of, in a code fence or not.
pub fn json_in(answer: &str) -> serde_json::Result<serde_json::Value> {
    let answer = answer.trim();
    let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    serde_json::from_str(fenced.map_or(answer, |inside| inside.trim_start_matches("json")))
}

/// An amount of USD, with more places where it is small: `$0.004`, `$1.25`.
pub fn dollars(amount: f64) -> String {
    let places = if amount.abs() < 0.1 { 3 } else { 2 };
    let sign = if amount < 0.0 { "-" } else { "" };
    format!("{sign}${:.places$}", amount.abs())
}

/// A size for people to read: `12 B`, `3.4 KiB`, `5.6 MiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        1_048_576..1_073_741_824 => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
        _ => format!("{:.1} GiB", bytes as f64 / 1_073_741_824.0),
    }
}

/// A length of time in the user's language.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..60 => t!("time.seconds", seconds = format!("{:.1}", millis as f64 / 1e3)),
        seconds => t!("time.minutes", minutes = seconds / 60, seconds = seconds % 60),
    }
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A time from `now` as a date and time in the user's zone.
pub fn local_time(millis: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(millis).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The text as one word for a POSIX shell.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "-_./:=@+,".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
    }
}

/// A path with `/` between its parts on every system, as the model, the rules and the log have it.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// A Markdown code block whose fence the text cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// A cheap guess at a text's tokens: one for four ASCII characters, and one for any other.
pub fn tokens(text: &str) -> u64 {
    if text.is_ascii() {
        return (text.len() as u64).div_ceil(4);
    }
    let ascii = text.bytes().filter(u8::is_ascii).count() as u64;
    ascii.div_ceil(4) + (text.chars().count() as u64 - ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_direction_marks_become_text() {
        assert_eq!(visible("a\x1b[2J\r\u{202e}\u{9b}\tb\n"), "a^[[2J^M<U+202E><U+009B>\tb\n");
    }

    #[test]
    fn clipping_keeps_graphemes_whole_at_every_width() {
        let text = "修复测试。👨‍👩‍👧 e\u{301}nd";
        for width in 0..30 {
            let clipped = clip(text, width);
            assert!(clipped.width() <= width, "{clipped:?} at {width}");
            let kept = clipped.trim_end_matches('…');
            assert!(kept.graphemes(true).zip(text.graphemes(true)).all(|(a, b)| a == b));
        }
        assert_eq!(clip("修复测试", 5), "修复…");
        assert_eq!(clip("abc", 3), "abc");
    }

    #[test]
    fn counts_are_short() {
        let shown = [950, 6_240, 200_000, 999_999, 1_048_576].map(count);
        assert_eq!(shown, ["950", "6.2k", "200k", "1M", "1M"]);
    }
}

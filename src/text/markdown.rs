//! Parsing Markdown in the same way for each front end.

use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd};

pub const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);
/// A noncharacter, which the parser takes for a letter.
const SHIM: char = '\u{fdd0}';
/// Another, which stands in for a `|` that must not end a table's cell.
const BAR: char = '\u{fdd1}';

/// Calls `each` with every event of the document, in order.
pub fn parse(source: &str, mut each: impl FnMut(Event)) {
    let source = with_bars_in_code_kept(shimmed(source));
    for (event, place) in Parser::new_ext(&source, OPTIONS).into_offset_iter() {
        let written = &source[place];
        each(match event {
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_dunder(written) => {
                Event::Text("__".into())
            }
            Event::Text(text) => Event::Text(without_shims(text)),
            Event::Code(text) => Event::Code(without_shims(text)),
            Event::Html(text) => Event::Html(without_shims(text)),
            Event::InlineHtml(text) => Event::InlineHtml(without_shims(text)),
            other => other,
        });
    }
}

/// Whether this is a name such as `__init__`, which CommonMark takes for a word in bold.
fn is_dunder(text: &str) -> bool {
    text.starts_with("__") && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn without_shims(text: CowStr) -> CowStr {
    if text.contains([SHIM, BAR]) { text.replace(SHIM, "").replace(BAR, "|").into() } else { text }
}

/// Models write `a | b` in a table's cell and mean one piece of code, which the parser would split.
fn with_bars_in_code_kept(source: String) -> String {
    if !source.contains('|') {
        return source;
    }
    let mut kept = String::with_capacity(source.len());
    for line in source.split_inclusive('\n') {
        if !line.trim_start().starts_with('|') || line.matches('`').count() % 2 == 1 {
            kept += line;
            continue;
        }
        let mut is_code = false;
        for letter in line.chars() {
            is_code ^= letter == '`';
            let is_bare_bar = letter == '|' && !kept.ends_with('\\');
            kept.push(if is_code && is_bare_bar { BAR } else { letter });
        }
    }
    kept
}

/// Puts a `SHIM` between `**` and the punctuation inside it. CommonMark otherwise wants a space
/// after `**注意：**`, and Chinese has none.
fn shimmed(source: &str) -> String {
    let is_mark = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '*';
    let mut text = String::with_capacity(source.len());
    let mut copied = 0;
    for (at, _) in source.match_indices("**") {
        let Some(before) = source[..at].chars().next_back() else { continue };
        let Some(after) = source[at + 2..].chars().next() else { continue };
        if before.is_ascii() && after.is_ascii() {
            continue;
        }
        let place = if is_mark(before) && after.is_alphanumeric() {
            at
        } else if before.is_alphanumeric() && is_mark(after) {
            at + 2
        } else {
            continue;
        };
        text += &source[copied..place];
        text.push(SHIM);
        copied = place;
    }
    text + &source[copied..]
}

/// The language in a fence's info string, such as `rust,no_run`.
pub fn language(info: &str) -> &str {
    info.trim().split([' ', ',', ':', '{']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_in_code_does_not_split_a_cell() {
        let mut codes = Vec::new();
        parse("| a | b |\n|---|---|\n| `x | y` | `p \\| q` |\n", |event| {
            if let Event::Code(code) = event {
                codes.push(code.to_string());
            }
        });
        assert_eq!(codes, ["x | y", "p | q"]);
    }

    #[test]
    fn bold_needs_no_spaces_in_chinese() {
        for (source, expected) in [
            ("**注意：**这是", "<注意：>这是"),
            ("用**“引号”**吧，**重点**。", "用<“引号”>吧，<重点>。"),
            ("见：**`a`**的`。**x`", "见：<a>的。**x"),
            ("2**(n)", "2**(n)"),
        ] {
            let mut shown = String::new();
            parse(source, |event| match event {
                Event::Start(Tag::Strong) => shown.push('<'),
                Event::End(TagEnd::Strong) => shown.push('>'),
                Event::Text(text) | Event::Code(text) => shown += &text,
                _ => {}
            });
            assert_eq!(shown, expected);
        }
    }

    #[test]
    fn a_name_keeps_its_underscores() {
        let mut shown = String::new();
        parse("In a/__init__.py, __all__ is __not so__ **long**", |event| {
            if let Event::Text(text) = event {
                shown += &text;
            }
        });
        assert_eq!(shown, "In a/__init__.py, __all__ is not so long");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(
            &["| a | b |\n|-|-|\n| `c|é` | ``d\\|`` |\n\n```\n|`|`|\n```"],
            |text| parse(text, |_| {}),
        );
    }
}

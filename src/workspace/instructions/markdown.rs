//! What an instruction file holds besides its words: comments, and `@path` imports.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// The different `@` words of one file that are looked at.
pub const MOST_IMPORTS: usize = 200;
const LONGEST_PATH: usize = 1024;
const PUNCTUATION: &str = ",;:!?)]}>*\"'`#，。；：！？、）";

/// A file, as the model gets it.
pub struct Markdown {
    /// Without the comments that stand on lines of their own.
    pub text: String,
    /// There is one more than `MOST_IMPORTS` if the file has too many.
    pub imports: Vec<Import>,
}

/// A word after an `@`. It is an import if it names a file, and else perhaps a package or a person.
pub struct Import {
    pub word: String,
    /// From 1.
    pub line: usize,
}

impl Import {
    /// The word without the punctuation that follows a path in a sentence.
    pub fn bare(&self) -> &str {
        let end = self.word.find(|letter| PUNCTUATION.contains(letter));
        self.word[..end.unwrap_or(self.word.len())].trim_end_matches('.')
    }
}

pub fn parse(source: &str) -> Markdown {
    let mut text = String::new();
    let mut copied = 0;
    // Code and comments, in order.
    let mut literal = Vec::new();
    for (event, range) in Parser::new(source).into_offset_iter() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => literal.push(range),
            Event::InlineHtml(html) if html.starts_with("<!--") => literal.push(range),
            Event::Start(Tag::HtmlBlock) => {
                for comment in comments(source, range) {
                    text += &source[copied..comment.start];
                    copied = comment.end;
                    literal.push(comment);
                }
            }
            _ => {}
        }
    }
    text += &source[copied..];
    Markdown { text: text.trim().to_owned(), imports: imports(source, &literal) }
}

/// The comments that are closed within a block of HTML.
fn comments(source: &str, block: Range<usize>) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    let mut from = block.start;
    while let Some(before) = source[from..block.end].find("<!--") {
        let start = from + before;
        let Some(length) = source[start..block.end].find("-->") else { break };
        from = start + length + "-->".len();
        comments.push(start..from);
    }
    comments
}

fn imports(source: &str, literal: &[Range<usize>]) -> Vec<Import> {
    let mut imports = Vec::new();
    let mut known = HashSet::new();
    let mut line = 1;
    let mut word_end = 0;
    for (at, mark) in source.match_indices(['@', '\n']) {
        if mark == "\n" {
            line += 1;
            continue;
        }
        let next_literal = literal.get(literal.partition_point(|range| range.end <= at));
        let is_literal = next_literal.is_some_and(|range| range.contains(&at));
        let is_escaped_or_address =
            source[..at].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '\\');
        if is_literal || is_escaped_or_address || at < word_end {
            continue;
        }
        let word = first_word(&source[at + 1..]);
        word_end = at + 1 + word.len();
        if word.len() <= LONGEST_PATH && known.insert(word) {
            imports.push(Import { word: word.replace("\\ ", " "), line });
        }
        if imports.len() > MOST_IMPORTS {
            break;
        }
    }
    imports
}

/// Up to the first space that has no backslash before it. Chinese lists have no spaces.
fn first_word(text: &str) -> &str {
    for (at, space) in text.match_indices(|letter: char| letter.is_whitespace() || letter == '、')
    {
        if space != " " || !text[..at].ends_with('\\') {
            return &text[..at];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_in_prose_alone() {
        for (source, expected) in [
            ("See @a.md, **@b_c_.md** (@~/d.md#top).", vec!["a.md", "b_c_.md", "~/d.md"]),
            (
                "- @my\\ notes.md.\n- 参见@文档.md、@乙.md。",
                vec!["my notes.md", "文档.md", "乙.md"],
            ),
            ("me@a.md `@b.md` \\@c.md <!-- @d.md -->", vec![]),
            ("```\n@a.md\n```\n\n    @b.md\n\n<!--\n@c.md\n-->\n@d.md @d.md", vec!["d.md"]),
            ("<important>\n@a.md\n</important>", vec!["a.md"]),
        ] {
            let imports = parse(source).imports;
            assert_eq!(Vec::from_iter(imports.iter().map(Import::bare)), expected, "{source}");
        }
    }

    #[test]
    fn only_closed_comments_outside_code_are_taken_out() {
        let source = "<!-- a\n\nb -->\none\n```\n<!-- c -->\n```\n<!-- open";
        assert_eq!(parse(source).text, "one\n```\n<!-- c -->\n```\n<!-- open");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["<!-- a -->\n> @b\\ c.md `@d` 见@文。\n```\n@e\n```"], |text| {
            for import in parse(text).imports {
                import.bare();
            }
        });
    }
}

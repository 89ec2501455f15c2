//! Ever looser ways to compare text.

use std::ops::Range;

/// How much a comparison forgives. Each step forgives what the ones before it do, and one thing
/// more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Looseness {
    Exact,
    Endings,
    TrailingSpace,
    Indentation,
    Typography,
}

const BLANK: [char; 2] = [' ', '\t'];

impl Looseness {
    pub const ALL: [Self; 5] =
        [Self::Exact, Self::Endings, Self::TrailingSpace, Self::Indentation, Self::Typography];

    /// The characters that count, each with its offset.
    fn characters(self, text: &str) -> impl Iterator<Item = (usize, char)> {
        let mut next = 0;
        text.split_inclusive('\n').flat_map(move |line| {
            let start = next;
            next += line.len();
            let newline = line.ends_with('\n').then(|| (start + line.len() - 1, '\n'));
            let mut body = line.strip_suffix('\n').unwrap_or(line);
            if self >= Self::Endings && newline.is_some() {
                body = body.strip_suffix('\r').unwrap_or(body);
            }
            if self >= Self::TrailingSpace {
                body = body.trim_end_matches(BLANK);
            }
            let indent = if self >= Self::Indentation {
                body.len() - body.trim_start_matches(BLANK).len()
            } else {
                0
            };
            let kept = body[indent..].char_indices().map(move |(at, c)| {
                (start + indent + at, if self == Self::Typography { plain(c) } else { c })
            });
            kept.chain(newline)
        })
    }

    /// The text without the differences that this step forgives.
    pub fn fold(self, text: &str) -> String {
        self.characters(text).map(|(_, c)| c).collect()
    }

    /// The spans of `text` that match `old`. Unless they must be `disjoint`, a match that overlaps
    /// the only other one counts too.
    pub(super) fn find(self, text: &str, old: &str, disjoint: bool) -> Vec<Range<usize>> {
        let folded = self.fold(text);
        let needle = self.fold(old);
        if needle.is_empty() || (self > Self::Endings && needle.trim().is_empty()) {
            return Vec::new();
        }
        let mut starts: Vec<usize> = folded.match_indices(&needle).map(|(at, _)| at).collect();
        if let [only] = starts[..]
            && !disjoint
        {
            let after = folded.ceil_char_boundary(only + 1);
            if let Some(at) = folded[after..].find(&needle) {
                starts.push(after + at);
            }
        }
        // For each byte of the folded text, where its character is in the real one.
        let offsets: Vec<u32> = self
            .characters(text)
            .flat_map(|(at, c)| std::iter::repeat_n(at as u32, c.len_utf8()))
            .collect();
        let span = |at: usize| {
            let last = offsets[at + needle.len() - 1] as usize;
            self.widen(text, old, offsets[at] as usize..text.ceil_char_boundary(last + 1))
        };
        starts.into_iter().filter_map(span).collect()
    }

    /// Takes in the white space at the edges that `old` quotes and folding dropped. `None` if the
    /// text has none there.
    fn widen(
        self,
        text: &str,
        old: &str,
        Range { mut start, mut end }: Range<usize>,
    ) -> Option<Range<usize>> {
        if !old.contains('\r') && text[start..].starts_with('\n') && text[..start].ends_with('\r') {
            start -= 1;
        }
        if self >= Self::Indentation {
            let before = text[..start].trim_end_matches(BLANK);
            if before.is_empty() || before.ends_with('\n') {
                start = before.len();
            } else if old.starts_with(BLANK) {
                return None;
            }
        }
        if self >= Self::TrailingSpace && old.ends_with(BLANK) {
            let after = text[end..].trim_start_matches(BLANK);
            // Without this, `count ` would match the start of `counter`.
            let at_edge = text[..end].ends_with('\n')
                || after.len() < text.len() - end
                || after.is_empty()
                || after.starts_with(['\r', '\n']);
            if !at_edge {
                return None;
            }
            end = text.len() - after.len();
        }
        Some(start..end)
    }
}

/// The ASCII character that a typographic quote, dash or space stands for.
fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '‐'..='―' | '−' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => ' ',
        _ => c,
    }
}

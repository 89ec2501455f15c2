//! Cutting a streamed answer into blocks, so that only the last one is ever rendered again.

use super::block::Content;
use crate::text::markdown::language;

/// Past this size a block may end at any line, so that the work for a token stays bounded.
const LONG_BLOCK: usize = 4000;

/// What to do to the transcript.
pub enum Cut<'a> {
    /// Start a block, with or without a blank row before it.
    Start(Content, bool),
    Append(&'a str),
}

#[derive(Default)]
pub struct Splitter {
    /// The line in progress. It is held back until it is clear that it is no fence.
    line: String,
    placed: bool,
    /// The open fence, and whether its code is a block of its own rather than part of a list.
    fence: Option<(String, bool)>,
    /// The size of the open block of prose.
    prose: Option<usize>,
    after_blank: bool,
}

impl Splitter {
    pub fn feed(&mut self, text: &str, apply: &mut impl FnMut(Cut)) {
        for piece in text.split_inclusive('\n') {
            let ends = piece.ends_with('\n');
            if self.placed {
                self.append(piece, apply);
            } else {
                self.line += piece;
                let start = self.line.trim_start();
                if ends
                    || (!start.is_empty() && !start.starts_with(['`', '~']))
                    || (start.len() > 3 && fence_of(start).is_none())
                {
                    self.place(apply);
                }
            }
            self.placed &= !ends;
        }
    }

    pub fn finish(&mut self, apply: &mut impl FnMut(Cut)) {
        self.place(apply);
        *self = Self::default();
    }

    fn append(&mut self, text: &str, apply: &mut impl FnMut(Cut)) {
        self.prose = self.prose.map(|size| size + text.len());
        apply(Cut::Append(text));
    }

    fn place(&mut self, apply: &mut impl FnMut(Cut)) {
        let line = std::mem::take(&mut self.line);
        let (trimmed, indented) = (line.trim(), line.starts_with([' ', '\t']));
        self.placed = true;
        match (&self.fence, fence_of(trimmed)) {
            (Some((open, own_block)), Some((marks, "")))
                if marks.starts_with(open.as_str())
                    && !(*own_block && line.starts_with("    ")) =>
            {
                if self.fence.take().is_some_and(|(_, own_block)| own_block) {
                    return;
                }
            }
            (Some(_), _) => {}
            (None, Some((marks, info))) if !indented || self.prose.is_none() => {
                (self.fence, self.prose) = (Some((marks.to_owned(), true)), None);
                return apply(Cut::Start(
                    Content::Code { language: language(info).to_owned(), text: String::new() },
                    true,
                ));
            }
            (None, Some((marks, _))) => self.fence = Some((marks.to_owned(), false)),
            (None, None) if trimmed.is_empty() && self.prose.is_none() => return,
            (None, None) if trimmed.is_empty() => {}
            (None, None) => {
                let spaced = self.prose.is_none() || self.after_blank;
                let is_long =
                    self.prose.is_some_and(|size| size > LONG_BLOCK) && !trimmed.starts_with('|');
                if self.prose.is_none() || (!indented && (self.after_blank || is_long)) {
                    self.prose = Some(0);
                    apply(Cut::Start(Content::Prose(String::new()), spaced));
                }
            }
        }
        self.after_blank = trimmed.is_empty();
        self.append(&line, apply);
    }
}

/// A fence's marks, and what follows them.
fn fence_of(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !info.contains('`')).then_some((marks, info.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_the_same_however_the_text_arrives() {
        let text =
            "# Title\n\n`a` b\n````rust\n```\n\nx\n````\n1. one\n\n   ```\n\n   y\n   ```\n\nend";
        for size in 1..text.len() {
            let mut blocks: Vec<String> = Vec::new();
            let mut apply = |cut: Cut| match cut {
                Cut::Start(Content::Code { language, .. }, _) => {
                    blocks.push(format!("<{language}>"))
                }
                Cut::Start(..) => blocks.push(String::new()),
                Cut::Append(text) => blocks.last_mut().unwrap().push_str(text),
            };
            let mut splitter = Splitter::default();
            text.as_bytes()
                .chunks(size)
                .for_each(|chunk| splitter.feed(str::from_utf8(chunk).unwrap(), &mut apply));
            splitter.finish(&mut apply);
            assert_eq!(
                blocks,
                [
                    "# Title\n\n",
                    "`a` b\n",
                    "<rust>```\n\nx\n",
                    "1. one\n\n   ```\n\n   y\n   ```\n\n",
                    "end"
                ],
                "in pieces of {size}"
            );
        }
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(
            &[
                "# T\n\n|a|中|\n|-|:-:|\n|`b`|**c**|\n\n1. [x] [l](http://h)\n   > q\n\n```rs\nlet a;\n```\n",
            ],
            |text| {
                let mut splitter = Splitter::default();
                text.split_inclusive([' ', '`'])
                    .for_each(|piece| splitter.feed(piece, &mut |_| {}));
                splitter.finish(&mut |_| {});
                crate::tui::render::markdown::render(text, text.len() % 40);
            },
        );
    }
}

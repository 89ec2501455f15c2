//! Cutting a streamed answer into blocks, so that only the last one is ever rendered again.

use super::content::Content;
use crate::text::markdown::language;

/// Past this size a block may end at any line, so that the work for a token stays bounded.
const LONG_BLOCK: usize = 4000;

/// What to do to the transcript.
pub enum Cut<'a> {
    /// Start a block, which is `spaced` if a blank row stands before it.
    Start { content: Content, spaced: bool },
    /// Add this text to the last block.
    Append(&'a str),
}

/// Turns pieces of Markdown into `Cut`s, a block for each paragraph and each fenced piece of code.
#[derive(Default)]
pub struct Splitter {
    /// The start of the line in progress. It is held back until it is clear that it is no fence.
    held: String,
    /// The line in progress has its block, so the rest of it follows at once.
    placed: bool,
    fence: Option<OpenFence>,
    /// The size of the open block of prose, if there is one.
    prose_bytes: Option<usize>,
    after_blank: bool,
}

struct OpenFence {
    marks: String,
    /// Its code is a block of its own rather than part of a list.
    is_own_block: bool,
}

/// A line that opens or closes code.
struct FenceLine<'a> {
    marks: &'a str,
    info: &'a str,
}

impl Splitter {
    pub fn feed(&mut self, text: &str, apply: &mut impl FnMut(Cut)) {
        for piece in text.split_inclusive('\n') {
            let ends_line = piece.ends_with('\n');
            if self.placed {
                self.append(piece, apply);
            } else {
                self.held += piece;
                if ends_line || !may_become_fence(&self.held) {
                    self.place_held(apply);
                }
            }
            if ends_line {
                self.placed = false;
            }
        }
    }

    pub fn finish(&mut self, apply: &mut impl FnMut(Cut)) {
        self.place_held(apply);
        *self = Self::default();
    }

    fn append(&mut self, text: &str, apply: &mut impl FnMut(Cut)) {
        if let Some(bytes) = &mut self.prose_bytes {
            *bytes += text.len();
        }
        apply(Cut::Append(text));
    }

    /// Finds the held line its block. The fences of a block of code are not part of it.
    fn place_held(&mut self, apply: &mut impl FnMut(Cut)) {
        let line = std::mem::take(&mut self.held);
        let is_blank = line.trim().is_empty();
        let in_prose = self.prose_bytes.is_some();
        self.placed = true;
        if let Some(open) = &self.fence {
            if open.is_closed_by(&line) {
                let was_own_block = open.is_own_block;
                self.fence = None;
                if was_own_block {
                    return;
                }
            }
        } else if let Some(fence) = FenceLine::parse(line.trim()) {
            let is_own_block = !is_indented(&line) || !in_prose;
            self.fence = Some(OpenFence { marks: fence.marks.to_owned(), is_own_block });
            if is_own_block {
                self.prose_bytes = None;
                let language = language(fence.info).to_owned();
                let content = Content::Code { language, text: String::new() };
                apply(Cut::Start { content, spaced: true });
                return;
            }
        } else if is_blank {
            if !in_prose {
                return;
            }
        } else if self.starts_prose(&line) {
            self.prose_bytes = Some(0);
            let spaced = !in_prose || self.after_blank;
            apply(Cut::Start { content: Content::Prose(String::new()), spaced });
        }
        self.after_blank = is_blank;
        self.append(&line, apply);
    }

    /// Whether a line of prose starts a new block. Lists and tables are kept whole.
    fn starts_prose(&self, line: &str) -> bool {
        let Some(bytes) = self.prose_bytes else { return true };
        let is_table_row = line.trim().starts_with('|');
        !is_indented(line) && (self.after_blank || (bytes > LONG_BLOCK && !is_table_row))
    }
}

impl OpenFence {
    fn is_closed_by(&self, line: &str) -> bool {
        if self.is_own_block && line.starts_with("    ") {
            return false;
        }
        let Some(fence) = FenceLine::parse(line.trim()) else { return false };
        fence.info.is_empty() && fence.marks.starts_with(&self.marks)
    }
}

impl<'a> FenceLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mark = ['`', '~'].into_iter().find(|mark| line.starts_with(*mark))?;
        let info = line.trim_start_matches(mark);
        let marks = &line[..line.len() - info.len()];
        if marks.len() < 3 || info.contains('`') {
            return None;
        }
        Some(Self { marks, info: info.trim() })
    }
}

fn may_become_fence(unfinished_line: &str) -> bool {
    let start = unfinished_line.trim_start();
    if start.is_empty() {
        return true;
    }
    start.starts_with(['`', '~']) && (start.len() <= 3 || FenceLine::parse(start).is_some())
}

fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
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
                Cut::Start { content: Content::Code { language, .. }, .. } => {
                    blocks.push(format!("<{language}>"))
                }
                Cut::Start { .. } => blocks.push(String::new()),
                Cut::Append(text) => blocks.last_mut().unwrap().push_str(text),
            };
            let mut splitter = Splitter::default();
            for chunk in text.as_bytes().chunks(size) {
                splitter.feed(str::from_utf8(chunk).unwrap(), &mut apply);
            }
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
        let seed = "# T\n\n|a|中|\n|-|:-:|\n|`b`|**c**|\n\n\
            1. [x] [l](http://h)\n   > q\n\n```rs\nlet a;\n```\n";
        crate::text::fuzz::run(&[seed], |text| {
            let mut splitter = Splitter::default();
            for piece in text.split_inclusive([' ', '`']) {
                splitter.feed(piece, &mut |_| {});
            }
            splitter.finish(&mut |_| {});
            crate::tui::render::markdown::render(text, text.len() % 40);
        });
    }
}

//! One line of styled text, from which no control character reaches the terminal.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::token_style;
use crate::text::highlight::Highlighter;
use crate::text::{clip, visible};

const TAB: &str = "    ";

/// How many columns a grapheme takes.
pub fn cell_width(grapheme: &str) -> usize {
    if grapheme == "\t" { TAB.len() } else { grapheme.width() }
}

/// A line of styled text, of any length. Tabs stay tabs until it is painted, so a copy has them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq)]
struct Span {
    style: Style,
    text: String,
}

impl Line {
    pub fn of(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    pub fn highlighted(highlighter: &mut Highlighter, code: &str) -> Self {
        let mut line = Self::default();
        for (token, text) in highlighter.line(code) {
            line.push(token_style(token), text);
        }
        line
    }

    pub fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub fn join(mut self, other: &Self) -> Self {
        for span in &other.spans {
            self.push_safe(span.style, &span.text);
        }
        self
    }

    /// Adds text, with its hidden characters and line ends spelled out.
    pub fn push(&mut self, style: Style, text: &str) {
        let text = visible(text);
        if text.contains('\n') {
            self.push_safe(style, &text.replace('\n', "^J"));
        } else {
            self.push_safe(style, &text);
        }
    }

    /// Adds text that has been through `push` before.
    pub(super) fn push_safe(&mut self, style: Style, text: &str) {
        if let Some(last) = self.spans.last_mut()
            && last.style == style
        {
            last.text.push_str(text);
        } else if !text.is_empty() {
            self.spans.push(Span { style, text: text.to_owned() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn graphemes(&self) -> impl Iterator<Item = (Style, &str)> {
        self.spans
            .iter()
            .flat_map(|span| span.text.graphemes(true).map(|grapheme| (span.style, grapheme)))
    }

    pub fn width(&self) -> usize {
        self.graphemes().map(|(_, grapheme)| cell_width(grapheme)).sum()
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    pub fn clipped(self, width: usize) -> Self {
        let mut clipped = Self::default();
        for span in self.spans {
            let room = width.saturating_sub(clipped.width());
            clipped.push_safe(span.style, &clip(&span.text.replace('\t', TAB), room));
        }
        clipped
    }

    /// Paints as much as fits into the first row of `area`. Returns the column after it.
    pub fn paint(&self, buffer: &mut Buffer, area: Rect) -> u16 {
        let area = area.intersection(buffer.area);
        let mut x = area.x;
        if area.is_empty() {
            return x;
        }
        for Span { style, text } in &self.spans {
            let room = usize::from(area.right() - x);
            if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                // Each byte is a column, which spares finding and measuring graphemes.
                for at in 0..text.len().min(room) {
                    buffer[(x, area.y)].set_symbol(&text[at..=at]).set_style(*style);
                    x += 1;
                }
                continue;
            }
            (x, _) = if text.contains('\t') {
                buffer.set_stringn(x, area.y, text.replace('\t', TAB), room, *style)
            } else {
                buffer.set_stringn(x, area.y, text, room, *style)
            };
        }
        x
    }
}

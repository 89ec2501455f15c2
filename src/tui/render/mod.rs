//! Styled text as rows of a given width. Text from outside is made harmless here, as it comes in.

pub mod diff;
pub mod markdown;
mod table;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::highlight::{Highlighter, Token};
use crate::text::{clip, visible};

// Only the terminal's own palette and background, so that light and dark themes both work.
pub const PLAIN: Style = Style::new();
pub const DIM: Style = PLAIN.add_modifier(Modifier::DIM);
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const CAUTION: Style = PLAIN.fg(Color::Yellow).add_modifier(Modifier::BOLD);
pub const MARKED: Style = PLAIN.add_modifier(Modifier::REVERSED);

const TAB: &str = "    ";

pub fn cell_width(grapheme: &str) -> usize {
    if grapheme == "\t" { TAB.len() } else { grapheme.width() }
}

/// A line of styled text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(pub Vec<(Style, String)>);

impl Line {
    pub fn of(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub fn push(&mut self, style: Style, text: &str) {
        let text = visible(text);
        self.push_safe(
            style,
            &if text.contains('\n') { text.replace('\n', "^J").into() } else { text },
        );
    }

    fn push_safe(&mut self, style: Style, text: &str) {
        match self.0.last_mut() {
            Some((last, so_far)) if *last == style => so_far.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text.to_owned())),
        }
    }

    pub fn join(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(style, text)| self.push_safe(*style, text));
        self
    }

    pub fn highlighted(highlighter: &mut Highlighter, code: &str) -> Self {
        highlighter
            .line(code)
            .into_iter()
            .fold(Self::default(), |line, (token, text)| line.and(token_style(token), text))
    }

    pub fn graphemes(&self) -> impl Iterator<Item = (Style, &str)> {
        self.0
            .iter()
            .flat_map(|(style, text)| text.graphemes(true).map(|grapheme| (*style, grapheme)))
    }

    pub fn width(&self) -> usize {
        self.graphemes().map(|(_, grapheme)| cell_width(grapheme)).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn clipped(self, width: usize) -> Self {
        let mut clipped = Self::default();
        for (style, text) in self.0 {
            clipped.push_safe(
                style,
                &clip(&text.replace('\t', TAB), width.saturating_sub(clipped.width())),
            );
        }
        clipped
    }

    /// Paints as much as fits into the first row of `area`. Returns the column after it.
    pub fn paint(&self, buffer: &mut Buffer, area: Rect) -> u16 {
        let area = area.intersection(buffer.area);
        self.0.iter().filter(|_| !area.is_empty()).fold(area.x, |x, (style, text)| {
            let room = usize::from(area.right() - x);
            if text.contains('\t') {
                buffer.set_stringn(x, area.y, text.replace('\t', TAB), room, *style).0
            } else {
                buffer.set_stringn(x, area.y, text, room, *style).0
            }
        })
    }
}

fn token_style(token: Token) -> Style {
    match token {
        Token::Plain => PLAIN,
        Token::Comment => DIM,
        Token::Literal | Token::Added => GOOD,
        Token::Constant => ACCENT,
        Token::Keyword => PLAIN.fg(Color::Magenta),
        Token::Name => BOLD,
        Token::Removed => BAD,
    }
}

/// One row of the screen. A copy leaves out the gutter, and joins a wrapped line again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub gutter: Line,
    pub line: Line,
    pub continues: bool,
}

impl From<Line> for Row {
    fn from(line: Line) -> Self {
        Self { line, ..Self::default() }
    }
}

impl Row {
    pub fn paint(&self, buffer: &mut Buffer, area: Rect) {
        let x = self.gutter.paint(buffer, area).max(area.x);
        self.line.paint(buffer, Rect { x, width: area.right().saturating_sub(x), ..area });
    }
}

/// Wraps at spaces and between wide characters. Rows after the first hang under the gutter.
pub fn wrap(gutter: Line, line: &Line, width: usize) -> Vec<Row> {
    let hanging = Line::of(
        DIM,
        &gutter
            .graphemes()
            .map(
                |(_, mark)| {
                    if mark == "│" { mark.to_owned() } else { " ".repeat(cell_width(mark)) }
                },
            )
            .collect::<String>(),
    );
    let room = width.saturating_sub(gutter.width()).max(2);
    let cells: Vec<(Style, &str)> = line.graphemes().collect();
    let (mut rows, mut start, mut gutter) = (Vec::new(), 0, Some(gutter));
    loop {
        let end = start + fitting(&cells[start..], room);
        let mut line = Line::default();
        cells[start..end].iter().for_each(|(style, grapheme)| line.push_safe(*style, grapheme));
        rows.push(Row {
            gutter: gutter.take().unwrap_or_else(|| hanging.clone()),
            line,
            continues: end < cells.len(),
        });
        if end == cells.len() {
            return rows;
        }
        start = end;
    }
}

/// How many of these cells go on one row.
fn fitting(cells: &[(Style, &str)], room: usize) -> usize {
    let (mut used, mut last_gap) = (0, None);
    for (at, (_, grapheme)) in cells.iter().enumerate() {
        let wide = grapheme.width() > 1 && !"，。、；：！？）」』".contains(grapheme);
        if at > 0 && used * 2 >= room && (wide || cells[at - 1].1 == " ") {
            last_gap = Some(at);
        }
        used += cell_width(grapheme);
        if used > room && at > 0 {
            // One space may hang over the edge, so that the next row does not start with it.
            return if *grapheme == " " { at + 1 } else { last_gap.unwrap_or(at) };
        }
    }
    cells.len()
}

/// Plain text of any number of lines. `mark` stands before the first.
pub fn paragraph(mark: Line, style: Style, text: &str, width: usize) -> Vec<Row> {
    let blank = Line::of(PLAIN, &" ".repeat(mark.width()));
    let gutters = std::iter::once(mark).chain(std::iter::repeat(blank));
    text.lines()
        .zip(gutters)
        .flat_map(|(line, gutter)| wrap(gutter, &Line::of(style, line), width))
        .collect()
}

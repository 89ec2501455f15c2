//! Markdown as rows. A `Writer` takes the parser's events and keeps track of what is open.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use ratatui::style::{Modifier, Style};

use super::line::Line;
use super::row::{Row, wrap};
use super::style::{ACCENT, BOLD, DIM, PLAIN};
use super::table;
use crate::text::highlight::Highlighter;
use crate::text::markdown::{language, parse};

const LONGEST_RULE: usize = 40;

pub fn render(source: &str, width: usize) -> Vec<Row> {
    let mut writer = Writer { width, ..Writer::default() };
    parse(source, |event| writer.event(event));
    writer.end_line();
    writer.rows
}

#[derive(Default)]
struct Writer {
    width: usize,
    rows: Vec<Row>,
    /// The line in progress.
    line: Line,
    styles: Vec<Style>,
    /// What stands before the next row, one piece for each open quote or list item.
    margins: Vec<String>,
    /// The next number of each open list, or `None` for one with bullets.
    lists: Vec<Option<u64>>,
    links: Vec<OpenLink>,
    code: Option<OpenCode>,
    table: Vec<Vec<Line>>,
    /// A blank row goes before the next line.
    wants_gap: bool,
}

struct OpenLink {
    address: String,
    /// Where in the line its text starts.
    start: usize,
}

struct OpenCode {
    highlighter: Highlighter,
    text: String,
}

impl Writer {
    fn event(&mut self, event: Event) {
        let style = self.styles.iter().fold(PLAIN, |style, inner| style.patch(*inner));
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) => match &mut self.code {
                Some(code) => code.text.push_str(&text),
                None => self.line.push(style, &text),
            },
            Event::Code(code) => self.line.push(style.patch(ACCENT), &code),
            Event::Html(text) => {
                for line in text.lines() {
                    self.put(&Line::of(style, line));
                }
            }
            Event::InlineHtml(text) => self.line.push(style, &text.replace('\n', " ")),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.put(&Line::of(DIM, &"─".repeat(self.width.min(LONGEST_RULE)))),
            Event::TaskListMarker(done) => {
                self.line.push(style, if done { "[x] " } else { "[ ] " })
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        if starts_block(&tag) {
            self.end_line();
        }
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD.patch(ACCENT)),
            Tag::Strong | Tag::TableHead => self.styles.push(BOLD),
            Tag::Emphasis => self.styles.push(PLAIN.add_modifier(Modifier::ITALIC)),
            Tag::Strikethrough => self.styles.push(PLAIN.add_modifier(Modifier::CROSSED_OUT)),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let start = self.line.text().len();
                self.links.push(OpenLink { address: dest_url.to_string(), start });
            }
            Tag::BlockQuote(_) => self.margins.push("│ ".to_owned()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.start_item(),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.start_code(language(&info)),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.start_code(""),
            Tag::Table(_) => self.table = vec![Vec::new()],
            Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_)
            | TagEnd::Strong
            | TagEnd::TableHead
            | TagEnd::Emphasis
            | TagEnd::Strikethrough => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::TableCell => self.end_cell(),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
        if ends_block(tag) {
            self.end_line();
            self.wants_gap = self.lists.is_empty();
        }
    }

    fn start_item(&mut self) {
        if let Some(Some(number)) = self.lists.last_mut() {
            self.margins.push(format!("{number}. "));
            *number = number.saturating_add(1);
        } else {
            self.margins.push("• ".to_owned());
        }
    }

    fn start_code(&mut self, language: &str) {
        self.code = Some(OpenCode { highlighter: Highlighter::new(language), text: String::new() });
    }

    fn end_code(&mut self) {
        let Some(mut code) = self.code.take() else { return };
        for line in code.text.lines() {
            self.put(&Line::highlighted(&mut code.highlighter, line));
        }
    }

    /// The address follows the link's text, unless it is that text.
    fn end_link(&mut self) {
        let Some(link) = self.links.pop() else { return };
        if self.line.text().get(link.start..) != Some(&link.address) {
            self.line.push(DIM, &format!(" ({})", link.address));
        }
    }

    fn end_cell(&mut self) {
        if let Some(row) = self.table.last_mut() {
            row.push(std::mem::take(&mut self.line));
        }
    }

    fn end_table(&mut self) {
        let room = self.width.saturating_sub(self.margins.concat().chars().count());
        for line in table::render(&std::mem::take(&mut self.table), room) {
            self.put(&line);
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            self.put(&line);
        }
    }

    /// Adds the rows of a line, behind the open margins.
    fn put(&mut self, line: &Line) {
        if self.wants_gap {
            self.rows.push(Row::default());
            self.wants_gap = false;
        }
        let margin: String =
            self.margins.iter().flat_map(|margin| margin.chars()).take(self.width / 2).collect();
        self.rows.extend(wrap(Line::of(DIM, &margin), line, self.width));
        // A bullet is shown once.
        for margin in &mut self.margins {
            if !margin.starts_with('│') {
                *margin = " ".repeat(margin.chars().count());
            }
        }
    }
}

fn starts_block(tag: &Tag) -> bool {
    matches!(
        tag,
        Tag::Paragraph
            | Tag::Heading { .. }
            | Tag::BlockQuote(_)
            | Tag::CodeBlock(_)
            | Tag::List(_)
            | Tag::Item
            | Tag::Table(_)
    )
}

fn ends_block(tag: TagEnd) -> bool {
    matches!(
        tag,
        TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::List(_)
            | TagEnd::Table
            | TagEnd::HtmlBlock
    )
}

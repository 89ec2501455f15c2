//! Markdown as rows.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use ratatui::style::{Modifier, Style};

use super::{ACCENT, BOLD, DIM, Line, PLAIN, Row, table, wrap};
use crate::text::highlight::Highlighter;
use crate::text::markdown::{language, parse};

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
    line: Line,
    styles: Vec<Style>,
    /// What stands before the next row, one piece for each open quote or list item.
    margins: Vec<String>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where in the line its text starts.
    links: Vec<(String, usize)>,
    code: Option<(Highlighter, String)>,
    table: Vec<Vec<Line>>,
    wants_gap: bool,
}

impl Writer {
    fn event(&mut self, event: Event) {
        let style = self.styles.iter().fold(PLAIN, |style, inner| style.patch(*inner));
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.line.push(style, &text),
            },
            Event::Code(code) => self.line.push(style.patch(ACCENT), &code),
            Event::Html(text) => text.lines().for_each(|line| self.put(&Line::of(style, line))),
            Event::InlineHtml(text) => self.line.push(style, &text.replace('\n', " ")),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.put(&Line::of(DIM, &"─".repeat(self.width.min(40)))),
            Event::TaskListMarker(done) => {
                self.line.push(style, if done { "[x] " } else { "[ ] " })
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::List(_)
                | Tag::Item
                | Tag::Table(_)
        ) {
            self.end_line();
        }
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD.patch(ACCENT)),
            Tag::Strong | Tag::TableHead => self.styles.push(BOLD),
            Tag::Emphasis => self.styles.push(PLAIN.add_modifier(Modifier::ITALIC)),
            Tag::Strikethrough => self.styles.push(PLAIN.add_modifier(Modifier::CROSSED_OUT)),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.to_string(), self.line.text().len()))
            }
            Tag::BlockQuote(_) => self.margins.push("│ ".to_owned()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.margins.push(match self.lists.last_mut() {
                Some(Some(number)) => {
                    format!("{}. ", std::mem::replace(number, number.saturating_add(1)))
                }
                _ => "• ".to_owned(),
            }),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.code = Some((Highlighter::new(language(&info)), String::new()))
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => {
                self.code = Some((Highlighter::new(""), String::new()))
            }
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
            TagEnd::Link | TagEnd::Image => {
                let shown = self
                    .links
                    .pop()
                    .filter(|(address, start)| self.line.text().get(*start..) != Some(address));
                shown
                    .into_iter()
                    .for_each(|(address, _)| self.line.push(DIM, &format!(" ({address})")));
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::CodeBlock => {
                if let Some((mut highlighter, code)) = self.code.take() {
                    code.lines()
                        .for_each(|line| self.put(&Line::highlighted(&mut highlighter, line)));
                }
            }
            TagEnd::TableCell => self
                .table
                .last_mut()
                .into_iter()
                .for_each(|row| row.push(std::mem::take(&mut self.line))),
            TagEnd::Table => {
                let room = self.width.saturating_sub(self.margins.concat().chars().count());
                table::render(&std::mem::take(&mut self.table), room)
                    .iter()
                    .for_each(|line| self.put(line));
            }
            _ => {}
        }
        if matches!(
            tag,
            TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::CodeBlock
                | TagEnd::List(_)
                | TagEnd::Table
                | TagEnd::HtmlBlock
        ) {
            self.end_line();
            self.wants_gap = self.lists.is_empty();
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.0.is_empty() {
            self.put(&line);
        }
    }

    fn put(&mut self, line: &Line) {
        if std::mem::take(&mut self.wants_gap) {
            self.rows.push(Row::default());
        }
        let margin: String =
            self.margins.iter().flat_map(|margin| margin.chars()).take(self.width / 2).collect();
        self.rows.extend(wrap(Line::of(DIM, &margin), line, self.width));
        // A bullet is shown once.
        self.margins
            .iter_mut()
            .filter(|margin| !margin.starts_with('│'))
            .for_each(|margin| *margin = " ".repeat(margin.chars().count()));
    }
}

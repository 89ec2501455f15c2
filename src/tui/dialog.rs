//! A question as a modal box.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::widgets::{Block, BorderType, Widget};

use super::composer::Composer;
use super::render::{ACCENT, BOLD, CAUTION, DIM, Line, PLAIN, Row, diff, paragraph, wrap};
use crate::protocol::{Answer, Choice, Detail, ENTER, FileDiff, Needs, Question};
use crate::text::t;

const PREVIEW_ROWS: usize = 8;

pub struct Dialog {
    pub question: Question,
    /// Until then, keys go to the composer.
    pub armed_at: Instant,
    /// The details at a width.
    details: (usize, Vec<Row>),
    scroll: usize,
    page: usize,
    /// The rows that pass the filter, and which of those is highlighted.
    listed: Vec<usize>,
    current: usize,
    filter: String,
    /// A choice that waits for its line of text.
    typing: Option<(Choice, Composer)>,
}

pub enum Reaction {
    /// The key means nothing here.
    Unused,
    Used,
    Answer(Answer),
    /// The answer is complete once this text has been edited.
    Edit(Answer, String, String),
}

/// In "no, use pytest", the key that chose to reject was also the start of the reason.
fn with_first_letter(key: char, text: String) -> String {
    let whole = format!("{key}{text}");
    let word = whole.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    if ["no", "not", "nope", "never"].contains(&word) { whole } else { text }
}

impl Dialog {
    pub fn new(question: Question, armed_at: Instant) -> Self {
        let only_input = match &question.choices[..] {
            [only] if question.rows.is_empty() && matches!(only.needs, Needs::Line { .. }) => {
                Some((only.clone(), Composer::default()))
            }
            _ => None,
        };
        let listed = (0..question.rows.len()).collect();
        Self {
            current: question.current,
            question,
            armed_at,
            details: (0, Vec::new()),
            scroll: 0,
            page: 1,
            listed,
            filter: String::new(),
            typing: only_input,
        }
    }

    /// In a list to pick from, letters filter, so choices take Ctrl.
    fn filters(&self) -> bool {
        !self.question.rows.is_empty() && !self.question.has_ticks()
    }

    /// Whether this key would settle something that the user did not ask to be shown.
    pub fn is_decided_by(&self, key: KeyEvent) -> bool {
        let decides = |choice: &Choice| {
            !matches!(choice.needs, Needs::Line { .. })
                && key.code.as_char().is_some_and(|c| c.to_ascii_lowercase() == choice.key)
        };
        !self.question.expected
            && self.typing.is_none()
            && self.question.choices.iter().any(decides)
    }

    pub fn paste(&mut self, text: &str) -> bool {
        if let Some((_, line)) = &mut self.typing {
            line.insert(text.replace(['\r', '\n'], " ").trim());
        } else if self.filters() {
            self.set_filter(self.filter.clone() + text.trim());
        }
        self.typing.is_some() || self.filters()
    }

    pub fn scroll(&mut self, by: isize) {
        self.scroll = self
            .scroll
            .saturating_add_signed(by)
            .min(self.details.1.len().saturating_sub(self.page));
    }

    pub fn key(&mut self, key: KeyEvent) -> Reaction {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let cancels = key.code == KeyCode::Esc || (control && key.code == KeyCode::Char('c'));
        if let Some((choice, line)) = &mut self.typing {
            match key.code {
                KeyCode::Enter => {
                    let (key, text) = (choice.key, with_first_letter(choice.key, line.take()));
                    return Reaction::Answer(Answer { text, ..self.answer(key) });
                }
                _ if cancels && self.question.choices.len() == 1 => {
                    return Reaction::Answer(Answer::default());
                }
                _ if cancels => self.typing = None,
                _ => _ = line.key(key),
            }
            return Reaction::Used;
        }
        let pressed = match key.code {
            KeyCode::Enter => Some(ENTER),
            KeyCode::Char(c)
                if control == self.filters() && !key.modifiers.contains(KeyModifiers::ALT) =>
            {
                Some(c.to_ascii_lowercase())
            }
            _ => None,
        };
        if let Some(choice) =
            self.question.choices.iter().find(|choice| Some(choice.key) == pressed)
        {
            return self.choose(choice.clone());
        }
        let page = self.page.max(1) as isize;
        match key.code {
            _ if cancels => return Reaction::Answer(Answer::default()),
            KeyCode::Up => self.advance(-1),
            KeyCode::Down => self.advance(1),
            KeyCode::PageUp if self.filters() => self.advance(-10),
            KeyCode::PageDown if self.filters() => self.advance(10),
            KeyCode::PageUp => self.scroll(-page),
            KeyCode::PageDown => self.scroll(page),
            KeyCode::Home => self.advance(isize::MIN),
            KeyCode::End => self.advance(isize::MAX),
            KeyCode::Char(' ') if self.question.has_ticks() => {
                self.question.rows[self.current].ticked.iter_mut().for_each(|tick| *tick = !*tick)
            }
            KeyCode::Char(c) if self.filters() && !control => {
                self.set_filter(format!("{}{c}", self.filter))
            }
            KeyCode::Backspace if self.filters() => self.set_filter(
                self.filter[..self.filter.floor_char_boundary(self.filter.len().saturating_sub(1))]
                    .to_owned(),
            ),
            _ => return Reaction::Unused,
        }
        Reaction::Used
    }

    fn advance(&mut self, by: isize) {
        if self.question.rows.is_empty() {
            self.scroll(by);
        }
        self.current =
            self.current.saturating_add_signed(by).min(self.listed.len().saturating_sub(1));
    }

    fn set_filter(&mut self, filter: String) {
        let words: Vec<String> = filter.split_whitespace().map(str::to_lowercase).collect();
        let passes = |at: &usize| {
            let row = &self.question.rows[*at];
            let text = format!("{} {} {}", row.label, row.hint, row.preview).to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        (self.listed, self.current, self.filter) =
            ((0..self.question.rows.len()).filter(passes).collect(), 0, filter);
    }

    fn choose(&mut self, choice: Choice) -> Reaction {
        match choice.needs {
            Needs::Nothing => Reaction::Answer(self.answer(choice.key)),
            Needs::Editor { text, file_name } => {
                Reaction::Edit(self.answer(choice.key), text, file_name)
            }
            Needs::Line { .. } => {
                self.typing = Some((choice, Composer::default()));
                Reaction::Used
            }
        }
    }

    fn answer(&self, key: char) -> Answer {
        let rows = &self.question.rows;
        let ticked = (0..rows.len()).filter(|at| rows[*at].ticked == Some(true));
        let rows = if self.question.has_ticks() {
            ticked.collect()
        } else {
            self.listed.get(self.current).copied().into_iter().collect()
        };
        Answer { rows, text: self.filter.clone(), key: Some(key) }
    }

    /// Paints at the bottom of `room`. Returns the box, and the caret if text is being typed.
    pub fn paint(
        &mut self,
        buffer: &mut Buffer,
        room: Rect,
        now: Instant,
    ) -> (Rect, Option<Position>) {
        let width = usize::from(room.width.saturating_sub(4));
        if self.details.0 != width {
            self.details = (width, self.render_details(width));
        }
        let (footer, caret) = self.footer(width, now);
        let free = usize::from(room.height).saturating_sub(2 + footer.len());
        let list = self.list(free.saturating_sub(self.details.1.len().min(free / 2) + 1), width);
        self.page =
            self.details.1.len().min(free.saturating_sub(list.len() + usize::from(free > 3)));
        self.scroll(0);

        let mut rows: Vec<&Row> =
            self.details.1.iter().skip(self.scroll).take(self.page).chain(&list).collect();
        let gap = Row::default();
        rows.extend((!rows.is_empty() && rows.len() < free).then_some(&gap));
        rows.extend(&footer);
        let height = (rows.len() as u16 + 2).min(room.height);
        let area = Rect { y: room.bottom() - height, height, ..room };
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(ACCENT)
            .render(area, buffer);
        let edge = area.inner(Margin::new(1, 0));
        Line::of(BOLD, &format!(" {} ", self.question.title))
            .clipped(usize::from(edge.width))
            .paint(buffer, edge);
        if (1..self.details.1.len()).contains(&self.page) {
            let place = t!(
                "dialog.scrolled",
                first = self.scroll + 1,
                last = self.scroll + self.page,
                total = self.details.1.len()
            );
            Line::of(CAUTION, &format!(" {place} "))
                .paint(buffer, Rect { y: edge.bottom().saturating_sub(1), ..edge });
        }
        let inner = area.inner(Margin::new(2, 1));
        rows.iter().zip(inner.rows()).for_each(|(row, line)| row.paint(buffer, line));
        (
            area,
            caret.map(|column| {
                Position::new(
                    inner.x + column as u16,
                    (inner.bottom()).saturating_sub(footer.len() as u16),
                )
            }),
        )
    }

    fn render_details(&self, width: usize) -> Vec<Row> {
        let several =
            self.question.details.iter().filter(|detail| matches!(detail, Detail::Diff(_))).count()
                > 1;
        let render = |detail: &Detail| match detail {
            Detail::Text(text) => paragraph(Line::default(), PLAIN, text, width),
            Detail::Warning(text) => paragraph(Line::of(CAUTION, "! "), PLAIN, text, width),
            // Split by hand: `lines` would swallow a carriage return, which a shell does not.
            Detail::Command(text) => text
                .split_terminator('\n')
                .flat_map(|line| wrap(Line::of(DIM, "│ "), &Line::of(BOLD, line), width))
                .collect(),
            Detail::Chart(_) => Vec::new(),
            Detail::Diff(file) => {
                let name = Line::of(BOLD, &file.path)
                    .and(DIM, &format!("  {}", FileDiff::stat(std::slice::from_ref(file))));
                let name = if several
                    || !self.question.title.contains(&file.path)
                    || file.path.len() + 24 > width
                {
                    wrap(Line::default(), &name, width)
                } else {
                    Vec::new()
                };
                [name, diff::render(file, usize::MAX, width)].concat()
            }
        };
        self.question.details.iter().flat_map(render).collect()
    }

    fn list(&self, room: usize, width: usize) -> Vec<Row> {
        let rows = &self.question.rows;
        let previewed = if rows.iter().any(|row| !row.preview.is_empty()) {
            PREVIEW_ROWS.min(room / 3)
        } else {
            0
        };
        let height = rows.len().min(room - previewed).min(20);
        let first = (self.current + 1).saturating_sub(height);
        let visible = || self.listed.iter().enumerate().skip(first).take(height);
        let widest = visible()
            .map(|(_, at)| Line::of(PLAIN, &rows[*at].label).width())
            .max()
            .unwrap_or(0)
            .min(width * 2 / 3);
        let line = |(position, at): (usize, &usize)| {
            let (row, current) = (&rows[*at], position == self.current);
            let tick = row.ticked.map_or("", |ticked| if ticked { "[x] " } else { "[ ] " });
            let label = Line::of(if current { BOLD } else { PLAIN }, &row.label);
            let padding = " ".repeat(widest.saturating_sub(label.width()) + 2);
            Row::from(
                Line::of(ACCENT, if current { "› " } else { "  " })
                    .and(PLAIN, tick)
                    .join(&label)
                    .and(DIM, &padding)
                    .and(DIM, &row.hint)
                    .clipped(width),
            )
        };
        let mut list: Vec<Row> = visible().map(line).collect();
        // A steady height, so that the box does not jump while the user types.
        list.resize(height, Row::default());
        let preview = self.listed.get(self.current).map_or("", |at| &rows[*at].preview);
        list.extend(
            std::iter::once("")
                .chain(preview.lines())
                .take(previewed)
                .map(|line| Row::from(Line::of(DIM, line).clipped(width))),
        );
        list.resize(height + previewed, Row::default());
        list
    }

    /// The last rows of the box, and the caret's column in the first of them.
    fn footer(&mut self, width: usize, now: Instant) -> (Vec<Row>, Option<usize>) {
        if now < self.armed_at {
            return (vec![Line::of(DIM, &t!("dialog.waiting")).into()], None);
        }
        if let Some((Choice { needs: Needs::Line { prompt, masked }, .. }, typed)) =
            &mut self.typing
        {
            let label = Line::of(ACCENT, &format!("{prompt}: ")).clipped(width / 2);
            let (rows, (row, column)) = typed.layout(width.saturating_sub(label.width() + 1));
            let text = if *masked {
                "•".repeat(rows[row].chars().count())
            } else {
                rows[row].to_owned()
            };
            let caret = label.width() + column;
            return (
                vec![
                    label.and(PLAIN, &text).into(),
                    Line::of(DIM, &t!("dialog.send_or_back")).into(),
                ],
                Some(caret),
            );
        }
        let name = |key: char| match key {
            ENTER => "Enter".to_owned(),
            _ if self.filters() => format!("^{}", key.to_ascii_uppercase()),
            _ => key.to_string(),
        };
        let mut keys: Vec<(String, String)> = self
            .question
            .choices
            .iter()
            .map(|choice| (name(choice.key), choice.label.clone()))
            .collect();
        keys.extend(self.question.has_ticks().then(|| ("Space".to_owned(), t!("dialog.tick"))));
        keys.extend(self.question.expected.then(|| ("Esc".to_owned(), t!("dialog.close"))));
        let mut lines = vec![Line::default()];
        for (key, label) in keys {
            let entry = Line::of(ACCENT.patch(BOLD), &key).and(PLAIN, &format!(" {label}"));
            match lines.pop().unwrap_or_default() {
                line if line.0.is_empty() => lines.push(entry),
                line if line.width() + 3 + entry.width() <= width => {
                    lines.push(line.and(PLAIN, "   ").join(&entry))
                }
                line => lines.extend([line, entry]),
            }
        }
        let filter = self
            .filters()
            .then(|| Line::of(DIM, &format!("{}: ", t!("dialog.filter"))).and(PLAIN, &self.filter));
        let caret = filter.as_ref().map(Line::width);
        (
            filter
                .into_iter()
                .chain(lines)
                .flat_map(|line| wrap(Line::default(), &line, width))
                .collect(),
            caret,
        )
    }
}

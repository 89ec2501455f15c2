//! A file's hunks, with line numbers and the changed words marked.

use std::time::Duration;

use ratatui::style::Style;
use similar::{ChangeTag, TextDiff};

use super::{BAD, DIM, GOOD, Line, MARKED, PLAIN, Row, wrap};
use crate::protocol::FileDiff;
use crate::text::highlight::Highlighter;

/// Lines after these are plain, so that a huge diff opens at once.
const DECORATED_LINES: usize = 1000;

/// At most the first `most` lines.
pub fn render(diff: &FileDiff, most: usize, width: usize) -> Vec<Row> {
    let lines: Vec<&str> = diff.hunks.split_terminator('\n').take(most).collect();
    let digits = lines
        .iter()
        .rev()
        .find_map(|line| hunk_start(line))
        .map_or(1, |(old, new)| (old.max(new) + lines.len()).to_string().len())
        .max(2);
    let (mut rows, mut numbers, mut highlighter) =
        (Vec::new(), (0, 0), Highlighter::new(&diff.path));
    for (at, line) in lines.iter().enumerate() {
        if let Some(start) = hunk_start(line) {
            numbers = start;
            rows.extend((at > 0).then(|| Row::from(Line::of(DIM, &format!("{:>digits$}", "⋮")))));
            continue;
        }
        let (sign, body) = line.split_at_checked(1).unwrap_or_default();
        let partner = (at < DECORATED_LINES).then(|| partner(&lines, at)).flatten();
        // A carriage return is shown only where it is what changed.
        let body = if partner.is_some_and(|other| other.ends_with('\r') != body.ends_with('\r')) {
            body
        } else {
            body.strip_suffix('\r').unwrap_or(body)
        };
        let (number, mark, text) = match sign {
            "-" => (numbers.0, Line::of(BAD, "− "), words(body, partner, BAD)),
            "+" => (numbers.1, Line::of(GOOD, "+ "), words(body, partner, GOOD)),
            " " if at < DECORATED_LINES => {
                (numbers.1, Line::of(PLAIN, "  "), Line::highlighted(&mut highlighter, body))
            }
            " " => (numbers.1, Line::of(PLAIN, "  "), Line::of(PLAIN, body)),
            _ => {
                rows.extend(wrap(
                    Line::of(DIM, &" ".repeat(digits + 3)),
                    &Line::of(DIM, body.trim()),
                    width,
                ));
                continue;
            }
        };
        numbers = (numbers.0 + usize::from(sign != "+"), numbers.1 + usize::from(sign != "-"));
        rows.extend(wrap(Line::of(DIM, &format!("{number:>digits$} ")).join(&mark), &text, width));
    }
    rows
}

fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let mut starts = line
        .strip_prefix("@@ ")?
        .split(' ')
        .map(|range| range.get(1..)?.split(',').next()?.parse::<u32>().ok());
    Some((starts.next()?? as usize, starts.next()?? as usize))
}

/// The line that this one replaces or is replaced by: the one as far into the other run.
fn partner<'a>(lines: &[&'a str], at: usize) -> Option<&'a str> {
    let before = |end: usize, sign| {
        lines[..end].iter().rev().take_while(|line| line.starts_with(sign)).count()
    };
    if lines[at].starts_with('-') {
        let added = at + lines[at..].iter().take_while(|line| line.starts_with('-')).count();
        lines[added..].iter().map_while(|line| line.strip_prefix('+')).nth(before(at, '-'))
    } else {
        let depth = before(at, '+');
        let removed = before(at - depth, '-');
        (lines[at].starts_with('+') && depth < removed).then(|| &lines[at - removed][1..])
    }
}

fn words(own: &str, partner: Option<&str>, style: Style) -> Line {
    let Some(partner) = partner.filter(|partner| partner.len() + own.len() < 2000) else {
        return Line::of(style, own);
    };
    let split = |text| {
        unicode_segmentation::UnicodeSegmentation::split_word_bounds(text).collect::<Vec<&str>>()
    };
    let (own_words, other_words) = (split(own), split(partner));
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(20))
        .diff_slices(&own_words, &other_words);
    if diff.ratio() < 0.5 {
        return Line::of(style, own);
    }
    let kept = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Insert);
    kept.fold(Line::default(), |line, change| {
        line.and(
            if change.tag() == ChangeTag::Equal { style } else { style.patch(MARKED) },
            change.value(),
        )
    })
}

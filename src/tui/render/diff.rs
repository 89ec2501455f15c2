//! A file's hunks, with line numbers and the changed words marked.

use std::time::Duration;

use similar::{ChangeTag, diff_ratio};
use unicode_segmentation::UnicodeSegmentation;

use super::line::Line;
use super::row::{Row, wrap};
use super::style::{BAD, BOLD, DIM, GOOD, PLAIN, Tint};
use crate::protocol::FileDiff;
use crate::text::differences;
use crate::text::highlight::Highlighter;

/// Lines after these are plain, so that a huge diff opens at once.
const DECORATED_LINES: usize = 1000;
/// Two lines that have this many bytes together are not compared word by word.
const LONGEST_PAIR: usize = 2000;
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(20);

/// A line's number in the file as it was, and as it is.
#[derive(Default)]
struct LineNumbers {
    old: usize,
    new: usize,
}

/// The file's path, and how many lines it gains and loses.
pub fn heading(diff: &FileDiff) -> Line {
    let stat = FileDiff::stat(std::slice::from_ref(diff));
    Line::of(BOLD, &diff.path).and(DIM, &format!("  {stat}"))
}

/// The rows for the first `most_lines` lines of the hunks.
pub fn render(diff: &FileDiff, most_lines: usize, width: usize) -> Vec<Row> {
    hunks(diff, most_lines, width).concat()
}

/// The same rows, hunk by hunk.
pub fn hunks(diff: &FileDiff, most_lines: usize, width: usize) -> Vec<Vec<Row>> {
    let lines: Vec<&str> = diff.hunks.split_terminator('\n').take(most_lines).collect();
    let digits = number_width(&lines);
    let highlighter = Highlighter::new(&diff.path);
    let mut numbers = LineNumbers::default();
    let mut hunks = Vec::new();
    let mut rows = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if let Some(start) = hunk_start(line) {
            numbers = start;
            if at > 0 {
                hunks.push(std::mem::take(&mut rows));
                rows.push(Line::of(DIM, &format!("{:>digits$}", "⋮")).into());
            }
            continue;
        }
        let is_decorated = at < DECORATED_LINES;
        let partner = if is_decorated { partner(&lines, at) } else { None };
        let (sign, body) = line.split_at_checked(1).unwrap_or_default();
        let body = without_unchanged_return(body, partner);
        let numbered = |number: usize| Line::of(DIM, &format!("{number:>digits$} "));
        let gutter;
        let text;
        let mut tint = None;
        match sign {
            "-" => {
                gutter = numbered(numbers.old).and(BAD, "− ");
                text = mark_changed_words(body, partner, Tint::RemovedWords);
                tint = Some(Tint::Removed);
                numbers.old += 1;
            }
            "+" => {
                gutter = numbered(numbers.new).and(GOOD, "+ ");
                text = mark_changed_words(body, partner, Tint::AddedWords);
                tint = Some(Tint::Added);
                numbers.new += 1;
            }
            " " => {
                gutter = numbered(numbers.new).and(PLAIN, "  ");
                text = if is_decorated {
                    // Each line starts afresh. A hunk may begin inside a string, and the quotes that
                    // end it would turn all the code after them into one.
                    Line::highlighted(&mut highlighter.clone(), body)
                } else {
                    Line::of(PLAIN, body)
                };
                numbers.old += 1;
                numbers.new += 1;
            }
            // A remark, such as that the file has no last line end.
            _ => {
                gutter = Line::of(DIM, &" ".repeat(digits + 3));
                text = Line::of(DIM, body.trim());
            }
        }
        rows.extend(wrap(gutter, &text, width).into_iter().map(|row| Row { tint, ..row }));
    }
    hunks.push(rows);
    hunks
}

/// Enough digits for any line number among these lines.
fn number_width(lines: &[&str]) -> usize {
    let last_start = lines.iter().rev().find_map(|line| hunk_start(line));
    let highest = last_start.map_or(0, |start| start.old.max(start.new) + lines.len());
    highest.to_string().len().max(2)
}

/// Reads a header such as `@@ -3,7 +3,8 @@`.
fn hunk_start(line: &str) -> Option<LineNumbers> {
    let mut ranges = line.strip_prefix("@@ ")?.split(' ');
    let old = range_start(ranges.next()?)?;
    let new = range_start(ranges.next()?)?;
    Some(LineNumbers { old, new })
}

fn range_start(range: &str) -> Option<usize> {
    let start: u32 = range.get(1..)?.split(',').next()?.parse().ok()?;
    Some(start as usize)
}

/// A carriage return is shown only where it is what changed.
fn without_unchanged_return<'a>(body: &'a str, partner: Option<&str>) -> &'a str {
    if partner.is_some_and(|partner| partner.ends_with('\r') != body.ends_with('\r')) {
        return body;
    }
    body.strip_suffix('\r').unwrap_or(body)
}

/// The line that this one replaces or is replaced by: the one as far into the other run.
fn partner<'a>(lines: &[&'a str], at: usize) -> Option<&'a str> {
    let run_before = |end: usize, sign: char| {
        lines[..end].iter().rev().take_while(|line| line.starts_with(sign)).count()
    };
    if lines[at].starts_with('-') {
        let after_removed = lines[at..].iter().skip_while(|line| line.starts_with('-'));
        return after_removed.map_while(|line| line.strip_prefix('+')).nth(run_before(at, '-'));
    }
    if !lines[at].starts_with('+') {
        return None;
    }
    let depth = run_before(at, '+');
    let removed = run_before(at - depth, '-');
    if depth < removed { Some(&lines[at - removed][1..]) } else { None }
}

/// Marks the words that the partner lacks, unless the two lines have little in common.
fn mark_changed_words(own: &str, partner: Option<&str>, tint: Tint) -> Line {
    let partner = match partner {
        Some(partner) if partner.len() + own.len() < LONGEST_PAIR => partner,
        _ => return Line::of(PLAIN, own),
    };
    let own_words: Vec<&str> = own.split_word_bounds().collect();
    let partner_words: Vec<&str> = partner.split_word_bounds().collect();
    let ops = differences(&own_words, &partner_words, WORD_DIFF_TIMEOUT);
    if diff_ratio(&ops, own_words.len(), partner_words.len()) < 0.5 {
        return Line::of(PLAIN, own);
    }
    let mut line = Line::default();
    for change in ops.iter().flat_map(|op| op.iter_changes(&own_words, &partner_words)) {
        match change.tag() {
            ChangeTag::Equal => line.push(PLAIN, change.value()),
            ChangeTag::Delete => line.push(tint.style(), change.value()),
            ChangeTag::Insert => {}
        }
    }
    line
}

//! Finding the lines of a file that each hunk replaces.

use std::ops::Range;

use super::anchor::{self, Scope};
use super::parse::Hunk;
use crate::workspace::edit::Looseness;
use crate::workspace::spans::split_lines;

const PLACES_NAMED: usize = 10;

/// The lines that a hunk replaces, and how loosely they matched.
pub struct Place {
    pub lines: Range<usize>,
    pub looseness: Looseness,
}

/// Why a hunk has no place.
pub enum Misfit {
    NoMatch,
    /// No line is this anchor.
    NoAnchor(String),
    /// It matches at this line, which is not where its anchors or its end mark point.
    Elsewhere(usize),
    /// It could start at any of these lines, counted from 1.
    Ambiguous(Vec<usize>),
}

/// Places the hunks of one file, one after another, so that none overlap.
pub struct Placer<'a> {
    lines: &'a [&'a str],
    /// The lines at each looseness that has been needed.
    folded: Vec<Vec<String>>,
    taken: Vec<Range<usize>>,
    /// How far off the last hunk's line number was.
    drift: isize,
}

impl<'a> Placer<'a> {
    pub fn new(lines: &'a [&'a str]) -> Self {
        Self { lines, folded: Vec::new(), taken: Vec::new(), drift: 0 }
    }

    /// Places a hunk at the strictest looseness at which it matches.
    pub fn place(&mut self, hunk: &Hunk) -> Result<Place, Misfit> {
        let old = split_lines(&hunk.old);
        // A header counts from 1, but a pure insertion names the line before it.
        let stated =
            hunk.line.map(|line| if old.is_empty() { line } else { line.saturating_sub(1) });
        let expected = stated.map(|line| line.saturating_add_signed(self.drift));
        let scopes = anchor::scopes(self.lines, &hunk.anchors)
            .map_err(|anchor| Misfit::NoAnchor(anchor.to_owned()))?;
        let mut misfit = Misfit::NoMatch;
        for (level, looseness) in Looseness::ALL.into_iter().enumerate() {
            if self.folded.len() == level {
                self.folded.push(self.lines.iter().map(|line| looseness.fold(line)).collect());
            }
            let wanted: Vec<String> = old.iter().map(|line| looseness.fold(line)).collect();
            let everywhere = self.occurrences(&self.folded[level], &wanted);
            if let Some(first) = everywhere.first() {
                misfit = Misfit::Elsewhere(first + 1);
            }
            let starts = self.candidates(everywhere, hunk, &scopes, old.len());
            let chosen = match (&starts[..], expected) {
                ([], _) => continue,
                ([only], _) => Some(*only),
                (_, Some(expected)) if looseness <= Looseness::Endings => {
                    starts.iter().copied().min_by_key(|at| at.abs_diff(expected))
                }
                // An insertion with nothing to go by is appended.
                _ if old.is_empty() && scopes.is_empty() => Some(self.lines.len()),
                _ => None,
            };
            let Some(start) = chosen else {
                let numbers = starts.iter().take(PLACES_NAMED).map(|at| at + 1).collect();
                return Err(Misfit::Ambiguous(numbers));
            };
            if let Some(stated) = stated {
                self.drift = start as isize - stated as isize;
            }
            let lines = start..start + old.len();
            self.taken.push(lines.clone());
            return Ok(Place { lines, looseness });
        }
        Err(misfit)
    }

    /// Where `wanted` occurs outside earlier hunks.
    fn occurrences(&self, lines: &[String], wanted: &[String]) -> Vec<usize> {
        let is_free = |at: usize| {
            self.taken.iter().all(|taken| taken.end <= at || at + wanted.len() <= taken.start)
        };
        (0..=lines.len()).filter(|&at| lines[at..].starts_with(wanted) && is_free(at)).collect()
    }

    /// The starts that the hunk's marks allow. Places after the last hunk are preferred.
    fn candidates(
        &self,
        mut starts: Vec<usize>,
        hunk: &Hunk,
        scopes: &[Scope],
        length: usize,
    ) -> Vec<usize> {
        if hunk.is_at_end {
            let ends_file =
                |at: &usize| self.lines[at + length..].iter().all(|line| line.trim().is_empty());
            starts = starts.pop().filter(ends_file).into_iter().collect();
        }
        if !scopes.is_empty() {
            starts = scopes.iter().flat_map(|scope| scope.choose(&starts, length)).collect();
            starts.sort_unstable();
            starts.dedup();
        }
        let after = self.taken.last().map_or(0, |taken| taken.end);
        if starts.last().is_some_and(|last| *last >= after) {
            starts.retain(|at| *at >= after);
        }
        starts
    }
}

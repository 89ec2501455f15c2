//! One piece of the transcript, and the cache of its rows at the present width.

use super::content::Content;
use super::rows;
use crate::text::highlight::Highlighter;
use crate::tui::render::{Line, PLAIN, Row, wrap};

/// Content that is folded, rendered and cached as one.
pub struct Block {
    content: Content,
    /// A blank row stands before it.
    spaced: bool,
    unfolded: bool,
    /// `None` until it is first in view, and again once it is long out of view.
    cache: Option<Cache>,
}

struct Cache {
    width: usize,
    rows: Vec<Row>,
    /// The content has changed since the rows were made.
    stale: bool,
    /// The rows that no change touches: the blank one, and those of finished lines of code.
    settled_rows: usize,
    /// How much of the code is in the settled rows.
    settled_bytes: usize,
    highlighter: Option<Highlighter>,
}

impl Block {
    pub fn new(content: Content, spaced: bool, unfolded: bool) -> Self {
        Self { content, spaced, unfolded, cache: None }
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn content_mut(&mut self) -> &mut Content {
        if let Some(cache) = &mut self.cache {
            cache.stale = true;
        }
        &mut self.content
    }

    pub fn forget_rows(&mut self) {
        self.cache = None;
    }

    pub fn set_unfolded(&mut self, unfolded: bool) {
        self.unfolded = unfolded;
        self.forget_rows();
    }

    pub fn toggle_fold(&mut self) {
        self.set_unfolded(!self.unfolded);
    }

    pub fn rows(&mut self, width: usize) -> &[Row] {
        if self.cache.as_ref().is_some_and(|cache| cache.width != width) {
            self.forget_rows();
        }
        let cache = self.cache.get_or_insert_with(|| Cache::new(width, self.spaced));
        if cache.stale {
            cache.stale = false;
            cache.rows.truncate(cache.settled_rows);
            match &self.content {
                Content::Code { language, text } => cache.extend_code(language, text),
                content => cache.rows.extend(rows::render(content, self.unfolded, width)),
            }
        }
        &cache.rows
    }
}

impl Cache {
    fn new(width: usize, spaced: bool) -> Self {
        let rows = if spaced { vec![Row::default()] } else { Vec::new() };
        let settled_rows = rows.len();
        Self { width, rows, stale: true, settled_rows, settled_bytes: 0, highlighter: None }
    }

    /// Each finished line is highlighted once, however long the block grows.
    fn extend_code(&mut self, language: &str, text: &str) {
        let highlighter = self.highlighter.get_or_insert_with(|| Highlighter::new(language));
        for line in text[self.settled_bytes..].split_inclusive('\n') {
            let finished = line.ends_with('\n');
            let code = line.trim_end_matches(['\r', '\n']);
            let styled =
                if finished { Line::highlighted(highlighter, code) } else { Line::of(PLAIN, code) };
            self.rows.extend(wrap(Line::of(PLAIN, "  "), &styled, self.width));
            if finished {
                self.settled_bytes += line.len();
                self.settled_rows = self.rows.len();
            }
        }
    }
}

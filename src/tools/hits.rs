//! The lines that a search finds, and how they are listed.

use std::io;

use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use serde::Deserialize;

use super::listing;
use crate::config::files::sniff;
use crate::protocol::ToolResult;
use crate::text;

pub const MOST_MATCHES: usize = 500;
const LONGEST_LINE: usize = 300;

/// What is listed of the matches.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    #[default]
    Content,
    FilesWithMatches,
    Count,
}

/// A line that matches, or stands near one that does.
struct Line {
    number: u64,
    text: String,
    is_match: bool,
}

/// What was found in one file.
#[derive(Default)]
pub struct Hits {
    lines: Vec<Line>,
    pub matches: usize,
    /// The search goes on when no more lines can be shown.
    counts_all: bool,
    /// The whole file matched as one line, with carriage returns inside it.
    pub has_cr_endings: bool,
}

impl Hits {
    pub fn new(listing: Listing) -> Self {
        Self { counts_all: listing == Listing::Count, ..Self::default() }
    }

    fn add(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) {
        self.matches += usize::from(is_match);
        if self.matches <= MOST_MATCHES {
            self.lines.push(Line { number: number.unwrap_or(1), text: clipped(bytes), is_match });
        }
    }
}

impl Sink for Hits {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let (number, bytes) = (found.line_number(), found.bytes());
        self.has_cr_endings =
            number == Some(1) && !bytes.ends_with(b"\n") && bytes.contains(&b'\r');
        self.add(number, bytes, true);
        Ok(self.counts_all || self.matches <= MOST_MATCHES)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        self.add(near.line_number(), near.bytes(), false);
        Ok(true)
    }
}

/// At most `most` matches or files. As in grep, `-` marks a line of context and `--` a gap.
pub fn list<'a>(
    files: impl Iterator<Item = (&'a String, &'a Hits)>,
    listing: Listing,
    most: usize,
) -> ToolResult {
    // One for each match, with its context.
    let mut entries: Vec<String> = Vec::new();
    for (path, hits) in files {
        match listing {
            Listing::FilesWithMatches => entries.push(path.clone()),
            Listing::Count => entries.push(format!("{path}:{}", hits.matches)),
            Listing::Content => add_lines(&mut entries, path, hits),
        }
    }
    listing::matches(entries, most)
}

fn add_lines(entries: &mut Vec<String>, path: &str, hits: &Hits) {
    let has_context = hits.lines.iter().any(|line| !line.is_match);
    for run in hits.lines.chunk_by(|line, next| line.number + 1 == next.number) {
        let mut ahead = if has_context && !entries.is_empty() { "--\n" } else { "" }.to_owned();
        let mut has_matched = false;
        for Line { number, text, is_match } in run {
            if *is_match {
                entries.push(format!("{}{path}:{number}:{text}", std::mem::take(&mut ahead)));
                has_matched = true;
            } else if has_matched && let Some(entry) = entries.last_mut() {
                *entry += &format!("\n{path}-{number}-{text}");
            } else {
                ahead += &format!("{path}-{number}-{text}\n");
            }
        }
    }
    // One more than can be shown, so that the listing says that it is cut.
    if hits.matches > MOST_MATCHES {
        entries.push(String::new());
    }
}

fn clipped(line: &[u8]) -> String {
    let line = &line[..line.len().min(4 * LONGEST_LINE)];
    let decoded = match sniff(line) {
        Some((encoding, _)) => encoding.decode(line).0,
        None => String::from_utf8_lossy(line),
    };
    text::clip(decoded.trim_end(), LONGEST_LINE).into_owned()
}

//! `grep_search`, on ripgrep's libraries.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use globset::GlobMatcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkState;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::files::sniff;
use crate::protocol::ToolKind;
use crate::sys::{LockExt, LogErr};
use crate::text;
use crate::tools::context::Context;
use crate::tools::listing;
use crate::tools::output::Output;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::{self, TextFile};

const MOST_MATCHES: usize = 500;
const LONGEST_MATCH: usize = 300;

/// A call that searches the text of files for a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct GrepSearch {
    /// A regex; (?i) ignores case
    query: String,
    /// File or folder
    path: Option<String>,
    /// Such as *.py
    glob: Option<String>,
}

impl Tool for GrepSearch {
    const NAME: &str = "grep_search";
    const DESCRIPTION: &str = "Search file contents. Gives path:line:text. Skips ignored files.";
    const KIND: ToolKind = ToolKind::Search;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let start = context.resolve(self.path.as_deref().unwrap_or("."))?;
        let filter = match self.glob.as_deref() {
            None | Some("") => None,
            Some(pattern) => Some(NameFilter {
                glob: listing::glob(pattern.trim_start_matches('!'))?,
                excludes: pattern.starts_with('!'),
            }),
        };
        let as_regex = matcher(&self.query, false);
        let search = Search {
            start: start.clone(),
            filter,
            is_plain_text: as_regex.is_err(),
            matcher: as_regex.or_else(|error| matcher(&self.query, true).map_err(|_| error))?,
            is_ascii: self.query.is_ascii(),
            found: Mutex::default(),
        };
        Ok(PreparedCall::read(start, |context| search.run(context)))
    }
}

fn matcher(query: &str, as_plain_text: bool) -> OrError<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).fixed_strings(as_plain_text);
    builder.build(query).map_err(|error| format!("Bad regex: {error}"))
}

struct NameFilter {
    glob: GlobMatcher,
    excludes: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    path: String,
    number: u64,
    line: String,
}

/// One search, which the walk's threads share.
struct Search {
    start: PathBuf,
    filter: Option<NameFilter>,
    matcher: RegexMatcher,
    /// The query was no valid regex.
    is_plain_text: bool,
    is_ascii: bool,
    found: Mutex<Vec<Match>>,
}

impl Search {
    fn run(self, context: &Context) -> OrError<Output> {
        for source in context.sources_of(&self.start) {
            self.search_under(context, &source)?;
        }
        let mut found = self.found.locked();
        found.sort();
        found.dedup();
        let lines =
            found.iter().map(|found| format!("{}:{}:{}", found.path, found.number, found.line));
        let mut result = listing::matches(lines.collect(), MOST_MATCHES);
        if self.is_plain_text {
            result.output.insert_str(0, "[not a valid regex, so searched for as plain text]\n");
        }
        Ok(result.into())
    }

    /// `source` is where the files under `start` are kept.
    fn search_under(&self, context: &Context, source: &Path) -> OrError<()> {
        if let Err(error) = source.metadata() {
            return Err(format!("Cannot search {}: {error}.", context.workspace.show(&self.start)));
        }
        let search = self;
        workspace::walk(source).build_parallel().run(|| {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(16 << 20))
                .build();
            // A matcher of its own spares each thread the others' locks.
            let matcher = search.matcher.clone();
            Box::new(move |entry| {
                if let Some(entry) = entry.log_err()
                    && entry.file_type().is_some_and(|kind| kind.is_file())
                    && let Ok(inside) = entry.path().strip_prefix(source)
                    && let path = search.start.iter().chain(inside).collect::<PathBuf>()
                    && search.wants(context, &path)
                {
                    search.search_file(context, &mut searcher, &matcher, entry.path(), &path);
                }
                if context.cancel.is_cancelled() || search.found.locked().len() > MOST_MATCHES {
                    return WalkState::Quit;
                }
                WalkState::Continue
            })
        });
        Ok(())
    }

    fn wants(&self, context: &Context, path: &Path) -> bool {
        // A secret that is named outright has been asked about.
        if path == self.start {
            return true;
        }
        if let Some(NameFilter { glob, excludes }) = &self.filter {
            let matches_from = |base| glob.is_match(path.strip_prefix(base).unwrap_or(path));
            let matches = matches_from(&self.start) || matches_from(&context.workspace.root);
            if matches == *excludes {
                return false;
            }
        }
        !context.policy.hides(path)
    }

    fn search_file(
        &self,
        context: &Context,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        source: &Path,
        path: &Path,
    ) {
        let sink = sinks::Bytes(|number, line| {
            let next = Match { path: context.workspace.show(path), number, line: clipped(line) };
            let mut found = self.found.locked();
            found.push(next);
            Ok(found.len() <= MOST_MATCHES)
        });
        // Only a query that is not ASCII can miss because of a file's encoding.
        if !self.is_ascii
            && let Ok(Some(bytes)) = TextFile::read(source)
            && let Some(file) = TextFile::decode(&bytes)
        {
            searcher.search_slice(matcher, file.text.as_bytes(), sink).log_err();
        } else {
            searcher.search_path(matcher, source, sink).log_err();
        }
    }
}

fn clipped(line: &[u8]) -> String {
    let line = &line[..line.len().min(4 * LONGEST_MATCH)];
    let decoded = match sniff(line) {
        Some((encoding, _)) => encoding.decode(line).0,
        None => String::from_utf8_lossy(line),
    };
    text::clip(decoded.trim_end(), LONGEST_MATCH).into_owned()
}

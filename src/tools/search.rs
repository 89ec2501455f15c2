//! `file_search` and `grep_search`, on ripgrep's libraries.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::WalkState;
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Plan, Prepared, Toolbox};
use crate::config::files::sniff;
use crate::protocol::ToolResult;
use crate::text;
use crate::workspace::{self, TextFile, Workspace};

const MOST_NAMES: usize = 200;
const MOST_FUZZY_NAMES: usize = 30;
const MOST_MATCHES: usize = 500;
const LONGEST_MATCH: usize = 300;

#[derive(Deserialize)]
pub struct FileSearch {
    query: String,
}

#[derive(Deserialize)]
pub struct GrepSearch {
    query: String,
    path: Option<String>,
    glob: Option<String>,
}

/// A pattern without a slash matches at any depth.
fn glob(pattern: &str) -> Prepared<GlobMatcher> {
    let pattern = pattern.trim_start_matches("./");
    let anchored = if pattern.contains('/') { pattern.to_owned() } else { format!("**/{pattern}") };
    let built = GlobBuilder::new(&anchored).literal_separator(true).build();
    built.map(|glob| glob.compile_matcher()).map_err(|error| format!("Bad glob: {error}."))
}

impl Workspace {
    /// The files that are not ignored, by their relative paths.
    pub fn files(&self, cancel: &CancellationToken) -> impl Iterator<Item = String> {
        let entries =
            workspace::walk(&self.root).build().flatten().take_while(|_| !cancel.is_cancelled());
        entries
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .map(|entry| self.show(entry.path()))
    }
}

/// The best matches first.
pub fn fuzzy<T: AsRef<str>>(query: &str, paths: impl IntoIterator<Item = T>) -> Vec<T> {
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let mut found = pattern.match_list(paths, &mut Matcher::new(Config::DEFAULT.match_paths()));
    found.sort_by(|(a, first), (b, second)| {
        (second, a.as_ref().len(), a.as_ref()).cmp(&(first, b.as_ref().len(), b.as_ref()))
    });
    found.into_iter().map(|(path, _)| path).collect()
}

pub fn names(toolbox: &Toolbox, FileSearch { query }: FileSearch) -> Prepared<Plan> {
    let (workspace, policy) = (toolbox.workspace.clone(), toolbox.policy.borrow().clone());
    let glob = query.contains(['*', '?', '{']).then(|| glob(&query)).transpose()?;
    Ok(Plan::read(workspace.root.clone(), move |cancel| {
        let files =
            workspace.files(cancel).filter(|path| !policy.hides(&workspace.root.join(path)));
        let (found, most) = match glob {
            Some(glob) => {
                let mut found: Vec<String> = files.filter(|path| glob.is_match(path)).collect();
                found.sort();
                (found, MOST_NAMES)
            }
            None => (fuzzy(&query, files), MOST_FUZZY_NAMES),
        };
        Ok(report(found, most, "").into())
    }))
}

pub fn contents(toolbox: &Toolbox, given: GrepSearch) -> Prepared<Plan> {
    let (workspace, policy) = (toolbox.workspace.clone(), toolbox.policy.borrow().clone());
    let start = toolbox.resolve(given.path.as_deref().unwrap_or("."))?;
    let pattern = given.glob.filter(|glob| !glob.is_empty());
    let excludes = pattern.as_ref().is_some_and(|pattern| pattern.starts_with('!'));
    let glob = pattern.map(|pattern| glob(pattern.trim_start_matches('!'))).transpose()?;
    let build = |literal| {
        RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .fixed_strings(literal)
            .build(&given.query)
    };
    let is_ascii = given.query.is_ascii();
    let (matcher, remark) = match build(false) {
        Ok(matcher) => (matcher, ""),
        Err(error) => (
            build(true).map_err(|_| format!("Bad regex: {error}"))?,
            "[not a valid regex, so searched for as plain text]\n",
        ),
    };
    Ok(Plan::read(start.clone(), move |cancel| {
        start
            .metadata()
            .map_err(|error| format!("Cannot search {}: {error}.", workspace.show(&start)))?;
        let wanted = |path: &Path| {
            let matches = |glob: &GlobMatcher| {
                [&start, &workspace.root]
                    .iter()
                    .any(|base| glob.is_match(path.strip_prefix(base).unwrap_or(path)))
            };
            // A secret that is named outright has been asked about.
            path == start
                || (glob.as_ref().is_none_or(|glob| matches(glob) != excludes)
                    && !policy.hides(path))
        };
        let (found, count) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
        workspace::walk(&start).build_parallel().run(|| {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(16 << 20))
                .build();
            let (matcher, found, count, wanted, workspace) =
                (matcher.clone(), &found, &count, &wanted, &workspace);
            Box::new(move |entry| {
                if let Some(entry) = entry.ok().filter(|entry| {
                    entry.file_type().is_some_and(|kind| kind.is_file()) && wanted(entry.path())
                }) {
                    let sink = sinks::Bytes(|number, line| {
                        found.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push((
                            workspace.show(entry.path()),
                            number,
                            excerpt(line),
                        ));
                        Ok(count.fetch_add(1, Ordering::Relaxed) < MOST_MATCHES)
                    });
                    // Only a query that is not ASCII can miss for a file's encoding.
                    let bytes =
                        (!is_ascii).then(|| TextFile::read(entry.path()).ok().flatten()).flatten();
                    _ = match bytes.as_deref().and_then(TextFile::decode) {
                        Some(file) => searcher.search_slice(&matcher, file.text.as_bytes(), sink),
                        None => searcher.search_path(&matcher, entry.path(), sink),
                    };
                }
                if cancel.is_cancelled() || count.load(Ordering::Relaxed) > MOST_MATCHES {
                    WalkState::Quit
                } else {
                    WalkState::Continue
                }
            })
        });
        let mut found = found.into_inner().unwrap_or_default();
        found.sort();
        Ok(report(
            found
                .into_iter()
                .map(|(path, number, line)| format!("{path}:{number}:{line}"))
                .collect(),
            MOST_MATCHES,
            remark,
        )
        .into())
    }))
}

fn excerpt(line: &[u8]) -> String {
    let line = &line[..line.len().min(4 * LONGEST_MATCH)];
    let decoded = sniff(line)
        .map_or_else(|| String::from_utf8_lossy(line), |(encoding, _)| encoding.decode(line).0);
    text::clip(decoded.trim_end(), LONGEST_MATCH).into_owned()
}

fn report(mut found: Vec<String>, most: usize, remark: &str) -> ToolResult {
    let count = found.len().min(most);
    if found.len() > most {
        found.truncate(most);
        found.push(format!("[only {most} are shown; narrow the search]"));
    }
    let listing = if found.is_empty() { "No matches.".to_owned() } else { found.join("\n") };
    ToolResult { count: Some(count as u64), ..ToolResult::ok(format!("{remark}{listing}")) }
}

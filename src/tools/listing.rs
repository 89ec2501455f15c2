//! How the reading tools word what they found.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::protocol::ToolResult;
use crate::workspace::lines::Excerpt;

/// A pattern without a slash matches at any depth. Brackets also match themselves, and a folder
/// that exists under one of `bases` matches only itself.
pub fn glob(pattern: &str, bases: &[&Path]) -> Result<GlobSet, String> {
    let pattern = pattern.trim_start_matches("./");
    let build = |pattern: &str| {
        let depth = if pattern.contains('/') { "" } else { "**/" };
        GlobBuilder::new(&format!("{depth}{pattern}")).literal_separator(true).build()
    };
    let exists = |end: &usize| bases.iter().any(|base| base.join(&pattern[..*end]).is_dir());
    let folder_end = pattern.rmatch_indices('/').map(|(at, _)| at).find(exists).unwrap_or(0);
    let (folder, rest) = pattern.split_at(folder_end);
    let folder = globset::escape(folder);
    let as_written = build(&format!("{folder}{rest}"));
    let as_names = build(&format!("{folder}{}", rest.replace('[', "\\[").replace(']', "\\]")));
    let globs = match (as_written, as_names) {
        (Err(error), Err(_)) => return Err(format!("Bad glob: {error}.")),
        (first, second) => first.into_iter().chain(second),
    };
    GlobSet::new(globs).map_err(|error| format!("Bad glob: {error}."))
}

/// The first `most` of these lines, and a remark if there are more.
pub fn matches(mut found: Vec<String>, most: usize) -> ToolResult {
    let count = found.len().min(most);
    if found.len() > most {
        found.truncate(most);
        found.push(format!("[only {most} are shown; narrow the search]"));
    }
    let listing = if found.is_empty() { "No matches.".to_owned() } else { found.join("\n") };
    ToolResult { count: Some(count as u64), ..ToolResult::ok(listing) }
}

/// The lines that a call's `offset` and `limit` ask for.
#[derive(Clone, Copy)]
pub struct LineRange {
    pub first: u64,
    pub count: u64,
}

impl LineRange {
    pub fn new(offset: Option<u64>, limit: Option<u64>) -> Self {
        let count = match limit {
            None | Some(0) => u64::MAX,
            Some(count) => count,
        };
        Self { first: offset.unwrap_or(1).max(1), count }
    }

    pub fn is_everything(self) -> bool {
        self.first == 1 && self.count == u64::MAX
    }
}

/// The lines, and where they stand if they are not all.
pub fn excerpt(excerpt: Excerpt) -> Result<String, String> {
    let last = excerpt.last();
    let range = format!("lines {}-{last}", excerpt.first);
    let place = match excerpt.total {
        Some(0) => return Ok("[empty]".to_owned()),
        Some(total) if excerpt.count == 0 => {
            return Err(format!("`offset` is past the end: there are {total} lines."));
        }
        _ if excerpt.is_whole() => return Ok(excerpt.text),
        Some(total) if last == total => format!("{range} of {total}"),
        Some(total) => format!("{range} of {total}; go on with offset {}", last + 1),
        None => format!("{range} of a very large file; go on with offset {}", last + 1),
    };
    Ok(format!("{}\n[{place}]", excerpt.text.strip_suffix('\n').unwrap_or(&excerpt.text)))
}

//! `read_file` and `list_dir`.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::{Output, Plan, Prepared, Toolbox};
use crate::policy::is_secret;
use crate::protocol::{Blob, Seen, ToolResult};
use crate::text;
use crate::workspace::TextFile;
use crate::workspace::lines::{self, Excerpt};
use crate::workspace::outline::outline;

/// A file up to this size is kept as the model saw it, so that later changes can be shown.
const KEPT_BYTES: usize = 256 << 10;
/// Room in a result for what is said about it.
pub(super) const REMARK_BYTES: usize = 300;

#[derive(Deserialize)]
pub struct ReadFile {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
}

#[derive(Deserialize)]
pub struct ListDir {
    path: Option<String>,
}

pub fn file(toolbox: &Toolbox, given: ReadFile) -> Prepared<Plan> {
    let path = toolbox.resolve(&given.path)?;
    let (shown, budget) = (toolbox.workspace.show(&path), toolbox.limit() - REMARK_BYTES);
    let (first, limit) = (
        given.offset.unwrap_or(1).max(1),
        given.limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX),
    );
    let as_named = (crate::policy::Touch::Mention, toolbox.resolve_entry(&given.path)?);
    let mut plan = Plan::read(path.clone(), move |cancel| {
        if let Some(bytes) = super::image::read(&path) {
            let mut output = Output::from(ToolResult::ok(""));
            return output.add_image(bytes).map(|()| output);
        }
        // Before the lines, so that a change in between makes the model's copy count as stale.
        let bytes = TextFile::read(&path).ok().flatten();
        let read = |budget| {
            lines::read_file(&path, first, limit, budget, cancel)
                .map_err(|error| format!("Cannot read {shown}: {error}."))
        };
        let mut excerpt = read(budget)?;
        let too_large =
            bytes.as_ref().filter(|_| (first, limit) == (1, u64::MAX) && !excerpt.is_whole());
        let outline = too_large
            .and_then(|bytes| outline(&path, &crate::config::files::decode(bytes)?, budget / 2));
        if let Some(outline) = &outline {
            excerpt = read(budget.saturating_sub(outline.len() + 40))?;
        }
        let last = Some(excerpt.last()).filter(|last| Some(*last) != excerpt.total);
        let lines = (!excerpt.is_whole()).then_some((excerpt.first, last));
        let mut output = Output::from(ToolResult {
            count: Some(excerpt.count),
            ..ToolResult::ok(describe(excerpt)?)
        });
        output
            .result
            .output
            .extend(outline.map(|outline| format!("\nOutline of the whole file:\n{outline}")));
        if let Some(bytes) = bytes {
            output.mark_seen(&path, shown, bytes, lines);
        }
        Ok(output)
    });
    // A link that is called `.env` holds what a `.env` does.
    plan.act.paths.extend(Some(as_named).filter(|(_, path)| is_secret(path)));
    Ok(plan)
}

/// The lines, and where they stand if they are not all.
pub(super) fn describe(excerpt: Excerpt) -> Prepared<String> {
    let (first, last) = (excerpt.first, excerpt.last());
    let place = match excerpt.total {
        Some(0) => return Ok("[empty]".to_owned()),
        Some(total) if excerpt.count == 0 => {
            return Err(format!("`offset` is past the end: there are {total} lines."));
        }
        _ if excerpt.is_whole() => return Ok(excerpt.text),
        Some(total) if last == total => format!("lines {first}-{last} of {total}"),
        Some(total) => format!("lines {first}-{last} of {total}; go on with offset {}", last + 1),
        None => {
            format!("lines {first}-{last} of a very large file; go on with offset {}", last + 1)
        }
    };
    Ok(format!("{}\n[{place}]", excerpt.text.strip_suffix('\n').unwrap_or(&excerpt.text)))
}

impl Output {
    pub(super) fn mark_seen(
        &mut self,
        path: &Path,
        shown: String,
        bytes: Vec<u8>,
        lines: Option<(u64, Option<u64>)>,
    ) {
        let blob = Blob::new(bytes);
        self.result.seen.push(Seen { path: shown, hash: blob.hash.clone(), lines });
        if blob.bytes.len() <= KEPT_BYTES && !is_secret(path) {
            self.blobs.push(blob);
        }
    }
}

pub fn folder(toolbox: &Toolbox, given: ListDir) -> Prepared<Plan> {
    let path = toolbox.resolve(given.path.as_deref().unwrap_or("."))?;
    let shown = toolbox.workspace.show(&path);
    Ok(Plan::read(path.clone(), move |_| {
        let entries =
            fs::read_dir(&path).map_err(|error| format!("Cannot list {shown}: {error}."))?;
        let mut rows: Vec<(bool, String)> =
            entries.flatten().filter_map(|entry| row(&entry)).collect();
        rows.sort();
        let listing: Vec<String> = rows.into_iter().map(|(_, row)| row).collect();
        let text = if listing.is_empty() { "[empty]".to_owned() } else { listing.join("\n") };
        Ok(ToolResult { count: Some(listing.len() as u64), target: shown, ..ToolResult::ok(text) }
            .into())
    }))
}

/// Folders sort first.
fn row(entry: &fs::DirEntry) -> Option<(bool, String)> {
    let (name, metadata) = (entry.file_name(), entry.metadata().ok()?);
    let kind = match fs::read_link(entry.path()) {
        Ok(target) => format!(" -> {}", target.display()),
        Err(_) if metadata.is_dir() => "/".to_owned(),
        Err(_) if metadata.is_file() => format!("  {}", text::size(metadata.len())),
        Err(_) => "  (special file)".to_owned(),
    };
    Some((!metadata.is_dir(), format!("{}{kind}", name.display())))
}

//! `read_file`.

use std::io::ErrorKind;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::policy::{Touch, is_secret};
use crate::protocol::{ToolKind, ToolResult};
use crate::tools::context::Context;
use crate::tools::image;
use crate::tools::listing::{self, LineRange};
use crate::tools::output::{Output, REMARK_BYTES};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::notebook::{self, Notebook};
use crate::workspace::outline::outline;
use crate::workspace::{TextFile, lines};

const OUTLINE_HEADING: &str = "\nOutline of the whole file:\n";
/// How much of its start goes with the outline of a file that does not fit.
const OPENING_BYTES: usize = 6000;

/// A call that reads a file, or some of its lines.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: String,
    /// First line, from 1
    offset: Option<u64>,
    /// Number of lines
    limit: Option<u64>,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read a file, a range of its lines, or an image.";
    const KIND: ToolKind = ToolKind::Read;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let path = context.resolve(&self.path)?;
        let range = LineRange::new(self.offset, self.limit);
        let mut prepared =
            PreparedCall::read(path.clone(), move |context| read(context, &path, range));
        // A link that is called `.env` holds what a `.env` does.
        let as_named = context.resolve_entry(&self.path)?;
        if is_secret(&as_named) {
            prepared.access.paths.push((Touch::Mention, as_named));
        }
        Ok(prepared)
    }
}

fn read(context: &Context, path: &Path, range: LineRange) -> OrError<Output> {
    let source = &context.sources_of(path)[0];
    if let Some(bytes) = image::read(source) {
        let mut output = Output::from(ToolResult::ok(""));
        output.add_image(&bytes).map_err(|bad| bad.for_model())?;
        return Ok(output);
    }
    let shown = context.workspace.show(path);
    // Before the lines, so that a change in between makes the model's copy count as stale.
    let bytes = TextFile::read(source).ok().flatten();
    if bytes.as_ref().is_some_and(|bytes| bytes.starts_with(b"%PDF-")) {
        let quoted = shlex::try_quote(&shown).unwrap_or_default();
        return Err(format!(
            "{shown} is a PDF, which read_file cannot show. \
             For its text, run `pdftotext -layout {quoted} -`, or use a library such as pypdf."
        ));
    }
    let file = bytes.as_deref().and_then(TextFile::decode);
    let cells = file.as_ref().and_then(|file| Some(Notebook::parse(path, &file.text)?.text()));
    let with_newlines = file.as_ref().filter(|file| file.has_cr_endings).map(|file| &file.text);
    let read_within = |budget| {
        let LineRange { first, count } = range;
        let excerpt = match cells.as_ref().or(with_newlines) {
            Some(text) => lines::read(text.as_bytes(), first, count, budget, true, &context.cancel),
            None => lines::read_file(source, first, count, budget, &context.cancel),
        };
        excerpt.map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("{shown} does not exist.{}", context.near_name(path)),
            _ => format!("Cannot read {shown}: {error}."),
        })
    };
    let budget = context.result_limit() - REMARK_BYTES;
    let mut excerpt = read_within(budget)?;

    // Of a file that does not fit, the model gets the start, and a map of the rest.
    let mut map = String::new();
    if range.is_everything()
        && !excerpt.is_whole()
        && let Some(text) = cells.as_ref().or(file.as_ref().map(|file| &file.text))
        && let Some(outline) = outline(path, text, budget / 2)
    {
        map = format!("{OUTLINE_HEADING}{outline}");
        excerpt = read_within(budget.saturating_sub(outline.len() + 40).min(OPENING_BYTES))?;
    }

    let seen_lines = if excerpt.is_whole() {
        None
    } else if excerpt.total == Some(excerpt.last()) {
        Some((excerpt.first, None))
    } else {
        Some((excerpt.first, Some(excerpt.last())))
    };
    let count = Some(excerpt.count);
    let text = listing::excerpt(excerpt)? + &map;
    let mut output = Output::from(ToolResult { count, ..ToolResult::ok(text) });
    if cells.is_some() {
        output.result.remark(notebook::HOW_TO_EDIT);
    } else if notebook::is_named_as_one(path) {
        output.result.remark(notebook::WHY_JSON);
    }
    if let Some(bytes) = bytes
        && source == path
    {
        output.mark_seen(path, shown, bytes, seen_lines);
    }
    Ok(output)
}

//! The file that a call is about to change, and the checks that every edit passes.

use std::path::PathBuf;

use super::edit::{Edit, Moving, bytes_at, mode_of};
use crate::context::receipt;
use crate::policy::{Access, Touch};
use crate::protocol::{FileDiff, Hash, MAX_INPUT_BYTES};
use crate::text::t;
use crate::tools::context::Context;
use crate::tools::output::Output;
use crate::tools::prepared::{Action, OrError, PreparedCall};
use crate::workspace::notebook::Notebook;
use crate::workspace::{TextFile, diff};

/// A file as it is, or as the step's earlier edits will leave it.
pub struct Target {
    pub path: PathBuf,
    pub shown: String,
    /// `None` if there is no file.
    pub bytes: Option<Vec<u8>>,
    /// The model has seen all of it in this state.
    pub is_seen: bool,
    /// If there is no file, a sentence that offers a near name, or nothing.
    pub near_name: String,
}

impl Target {
    pub fn open(context: &Context, path: PathBuf) -> OrError<Self> {
        let shown = context.workspace.show(&path);
        if let Some(earlier) = context.staged.get(&path) {
            let bytes = earlier.after.clone();
            return Ok(Self {
                is_seen: earlier.is_known,
                path,
                shown,
                bytes,
                near_name: String::new(),
            });
        }
        let bytes = bytes_at(&path).map_err(|error| format!("Cannot change {shown}: {error}."))?;
        let set = context.journal.working_set();
        let is_seen =
            bytes.as_ref().is_none_or(|bytes| set.seen_whole(&shown) == Some(&Hash::of(bytes)));
        let near_name = context.near_name(&path);
        Ok(Self { path, shown, bytes, is_seen, near_name })
    }

    /// The file's bytes after `change` has been made to its text.
    pub fn rewritten(&self, change: impl FnOnce(&str) -> OrError<String>) -> OrError<Vec<u8>> {
        let shown = &self.shown;
        let Some(bytes) = &self.bytes else {
            return Err(format!(
                "{shown} does not exist.{} Use create_file for a new file.",
                self.near_name
            ));
        };
        let file = TextFile::decode(bytes).ok_or_else(|| format!("{shown} is a binary file."))?;
        change(&file.text)
            .and_then(|text| file.with_text(&text))
            .map_err(|error| format!("{shown} was not changed: {error}"))
    }

    /// Like `rewritten`, on the text that the model reads: of a notebook, that is its cells.
    pub fn edited(&self, change: impl Fn(&str) -> OrError<String>) -> OrError<Vec<u8>> {
        self.rewritten(|text| {
            let Some(notebook) = Notebook::parse(&self.path, text) else { return change(text) };
            match change(&notebook.text()) {
                Ok(cells) => notebook.with_text(&cells),
                // What the cells do not show, such as metadata, is quoted as JSON.
                Err(error) => change(text)
                    .ok()
                    .filter(|json| Notebook::parse(&self.path, json).is_some())
                    .ok_or(error),
            }
        })
    }

    pub fn change_to(self, after: Option<Vec<u8>>) -> Edit {
        let diff = diff::between(self.shown, self.bytes.as_deref(), after.as_deref());
        Edit {
            path: self.path,
            before: self.bytes,
            after,
            diff,
            mode: None,
            is_known: self.is_seen,
            moving: None,
        }
    }

    /// A rename: both diffs say so, and only what changes on the way is shown.
    pub fn move_to(self, target: Self, after: Vec<u8>, mode: Option<u32>) -> Vec<Edit> {
        let moved = format!("\\ {}\n", t!("diff.moved", from = self.shown, to = target.shown));
        let mut diff = diff::between(target.shown, self.bytes.as_deref(), Some(&after));
        diff.hunks.insert_str(0, &moved);
        let arrival = Edit {
            path: target.path,
            before: None,
            after: Some(after),
            diff,
            mode: mode_of(&self.path),
            is_known: self.is_seen,
            moving: Some(Moving::Arrives(self.shown.clone())),
        };
        let departure = Edit {
            path: self.path,
            before: self.bytes,
            after: None,
            diff: FileDiff { path: self.shown, hunks: moved, ..FileDiff::default() },
            mode: None,
            is_known: false,
            moving: Some(Moving::Leaves),
        };
        vec![arrival.with_mode(mode), departure]
    }

    /// A failure that quotes the file is a read of it, and is judged as one.
    pub fn refuse(&self, output: impl Into<Output>) -> PreparedCall {
        let answer = Action::Answer(Box::new(output.into()));
        PreparedCall::new(Access::reading(self.path.clone()), answer)
    }
}

/// Makes a call of these edits, and lets the step's later calls build on them.
pub fn stage(context: &mut Context, edits: Vec<Edit>) -> OrError<PreparedCall> {
    let mut access = Access::default();
    for edit in &edits {
        check(context, edit)?;
        let touch = Touch::between(edit.before.is_some(), edit.after.is_some());
        access.paths.push((touch, edit.path.clone()));
    }
    context.staged.add(&edits);
    Ok(PreparedCall::new(access, Action::Write(edits)))
}

fn check(context: &Context, edit: &Edit) -> OrError<()> {
    if edit.after.as_ref().is_some_and(|bytes| bytes.len() > MAX_INPUT_BYTES) {
        return Err(format!(
            "{} would be over the 16 MiB limit for a file to edit.",
            edit.diff.path
        ));
    }
    // A mark in new text means that the model took a receipt for content, even if it made up the
    // id. Only a document has reason to quote one, among other text.
    let may_quote_a_mark = edit.diff.path.ends_with(".md") && edit.diff.added > 2;
    let set = context.journal.working_set();
    for added in edit.diff.hunks.lines().filter_map(|line| line.strip_prefix('+')) {
        if receipt::id_in(added).is_some_and(|id| !may_quote_a_mark || set.has_mark(id)) {
            let reason = "an `[archived #…]` mark stands for text, and is not that text";
            return Err(format!(
                "Nothing was written: {reason}. Recall it, or write the real content."
            ));
        }
        if context.settings.secrets.has_mask(added) {
            let reason = "The new text holds the mark of a hidden key";
            return Err(format!(
                "{reason}, which would overwrite the key. Leave that line as it is."
            ));
        }
    }
    Ok(())
}

//! Writing approved edits: all of them, or none.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::edit::{Edit, Moving, bytes_at};
use crate::journal::Log;
use crate::protocol::{Blob, Change, Changes, Entry, FileDiff, Result, State, ToolResult};
use crate::sys::LogErr;
use crate::text;
use crate::tools::context::Runner;
use crate::tools::output::Output;
use crate::undo::Undo;
use crate::workspace::notebook::Notebook;
use crate::workspace::{TextFile, diff, state, syntax};

pub async fn apply(runner: &Runner, edits: Vec<Edit>) -> Result<Output> {
    let undo = runner.services.undo.clone();
    let write = runner.context.journal.of_changes().write(move |log| {
        let mut batch = Batch::default();
        for edit in &edits {
            if batch.add(edit).is_none() {
                let shown = undo.workspace.show(&edit.path);
                let reason = format!("{shown} changed after this edit was prepared");
                let refusal = format!("Nothing was written: {reason}. Read it again.");
                return Ok(ToolResult::error(refusal).into());
            }
        }
        Ok(match batch.write(&undo, log)? {
            Some(failure) => failure.into(),
            None => report(edits),
        })
    });
    write.await
}

/// The writes of one call in order, with the folders that they need.
#[derive(Default)]
struct Batch {
    /// Their paths are absolute.
    steps: Vec<Change>,
    /// The contents before and after.
    blobs: Vec<Blob>,
    new_folders: HashSet<PathBuf>,
}

impl Batch {
    /// `None` if the file is no longer as the edit found it.
    fn add(&mut self, edit: &Edit) -> Option<()> {
        let before = match self.steps.iter().rfind(|step| step.path == edit.path) {
            Some(earlier) => earlier.after.clone(),
            None => {
                let (before, blob) = state::read(&edit.path).ok()?;
                let became_link =
                    edit.after.is_some() && matches!(before, Some(State::Link { .. }));
                if became_link
                    || state::is_diverted(&edit.path)
                    || bytes_at(&edit.path).ok()? != edit.before
                {
                    return None;
                }
                self.blobs.extend(blob);
                before
            }
        };
        let missing: Vec<&Path> =
            edit.path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            if self.new_folders.insert(folder.to_owned()) {
                let after = Some(State::Folder { mode: None });
                self.steps.push(Change::new(folder.to_owned(), None, after));
            }
        }
        let blob = edit.after.clone().map(Blob::new);
        let after =
            blob.as_ref().map(|blob| State::File { hash: blob.hash.clone(), mode: edit.mode });
        self.steps.push(Change::new(edit.path.clone(), before, after));
        self.blobs.extend(blob);
        Some(())
    }

    /// Returns the result that says why, if a step failed.
    fn write(&self, undo: &Undo, log: &Log) -> Result<Option<ToolResult>> {
        // The old bytes are in the store before the first write.
        log.append_with(changes_entry(undo, self.steps.clone()), &self.blobs)?;
        for (done, step) in self.steps.iter().enumerate() {
            if let Err(error) = self.apply_step(undo, step) {
                let outcome = self.roll_back(undo, log, done)?;
                let shown = undo.workspace.show(&step.path);
                return Ok(Some(ToolResult::error(format!(
                    "Cannot write {shown}: {error}. {outcome}."
                ))));
            }
        }
        Ok(None)
    }

    fn apply_step(&self, undo: &Undo, step: &Change) -> io::Result<()> {
        if step.before.is_none() && step.path.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.put(undo, &step.path, step.after.as_ref())
    }

    /// Takes back the first `done` steps, and says how that went.
    fn roll_back(&self, undo: &Undo, log: &Log, done: usize) -> Result<&'static str> {
        let mut is_whole = true;
        for step in self.steps[..done].iter().rev() {
            is_whole &= self.put(undo, &step.path, step.before.as_ref()).log_err().is_some();
        }
        if !is_whole {
            return Ok(
                "Some files were changed and could not be put back; the user can undo the turn",
            );
        }
        log.append(changes_entry(undo, self.steps.iter().rev().map(Change::inverse).collect()))?;
        Ok("Nothing was changed")
    }

    fn put(&self, undo: &Undo, path: &Path, wanted: Option<&State>) -> io::Result<()> {
        let mut bytes: &[u8] = &[];
        if let Some(State::File { hash, .. }) = wanted
            && let Some(blob) = self.blobs.iter().find(|blob| blob.hash == *hash)
        {
            bytes = &blob.bytes;
        }
        state::put(&undo.writer, path, wanted, bytes)
    }
}

fn changes_entry(undo: &Undo, mut files: Vec<Change>) -> Entry {
    for change in &mut files {
        change.path = undo.workspace.logged(&change.path);
    }
    Entry::Changes(Changes { files, ..Changes::default() })
}

/// What the model and the screen are told of edits that were written.
fn report(edits: Vec<Edit>) -> Output {
    let mut output = Output::from(ToolResult::ok(""));
    output.result.target = text::some_of(edits.iter().map(|edit| &edit.diff.path));
    let mut lines = Vec::new();
    for mut edit in edits {
        let before = text_of(edit.before.as_deref());
        let after = text_of(edit.after.as_deref());
        lines.extend(sentence(&edit, &before, &after));
        lines.extend(syntax::new_error(&edit.path, &before, &after));
        if let Some(bytes) = edit.after
            && edit.is_known
        {
            output.mark_seen(&edit.path, edit.diff.path.clone(), bytes, None);
        }
        diff::cut(&mut edit.diff);
        output.result.diffs.push(edit.diff);
    }
    output.result.output = lines.join("\n");
    output
}

/// What one edit did. A move is told once, where the file arrives.
fn sentence(edit: &Edit, before: &str, after: &str) -> Option<String> {
    let FileDiff { path, added, removed, .. } = &edit.diff;
    let change = || format!("(+{added} -{removed}){}", landing(edit, before, after));
    Some(match (&edit.moving, &edit.before, &edit.after) {
        (Some(Moving::Leaves), ..) => return None,
        (Some(Moving::Arrives(from)), ..) if added + removed == 0 => {
            format!("Moved {from} to {path}.")
        }
        (Some(Moving::Arrives(from)), ..) => format!("Moved {from} to {path} {}.", change()),
        (None, None, _) => format!("Created {path} (+{added})."),
        (None, _, None) if *removed == 0 => format!("Deleted {path}."),
        (None, _, None) => format!("Deleted {path} (-{removed})."),
        (None, Some(_), Some(_)) => format!("Edited {path} {}.", change()),
    })
}

/// Says at which lines an edit landed, as the model would read them now.
fn landing(edit: &Edit, before: &str, after: &str) -> String {
    let cells = |json| Some(Notebook::parse(&edit.path, json)?.text().into_bytes());
    let places = match cells(before).zip(cells(after)) {
        Some((old, new)) => {
            diff::changed_lines(&diff::between(String::new(), Some(&old), Some(&new)))
        }
        None => diff::changed_lines(&edit.diff),
    };
    let named = text::some_of(places.iter().map(|lines| match lines.len() {
        0 | 1 => lines.start.to_string(),
        _ => format!("{}-{}", lines.start, lines.end - 1),
    }));
    match &places[..] {
        [] => String::new(),
        [only] if only.len() <= 1 => format!(" at line {named}"),
        _ => format!(" at lines {named}"),
    }
}

fn text_of(bytes: Option<&[u8]>) -> String {
    bytes.and_then(TextFile::decode).map(|file| file.text).unwrap_or_default()
}

//! `edit_file`, `create_file` and `delete_file`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Action, Output, Plan, Prepared, Toolbox};
use crate::policy::Act;
use crate::protocol::{FileDiff, Hash, MAX_INPUT_BYTES, Result, ToolResult};
use crate::workspace::{TextFile, diff, edit};

#[derive(Deserialize)]
pub struct EditFile {
    path: String,
    old: String,
    new: String,
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize)]
pub struct CreateFile {
    path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct DeleteFile {
    path: String,
}

/// One file's change. `None` stands for no file.
#[derive(Clone)]
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub diff: FileDiff,
    /// The model will know the whole of the new content.
    known: bool,
}

/// Files as they will be once the edits prepared so far are written.
#[derive(Default)]
pub struct Staged(HashMap<PathBuf, Edit>);

/// A file that a call is about to change.
pub(super) struct Target {
    pub path: PathBuf,
    pub shown: String,
    pub bytes: Option<Vec<u8>>,
    /// The model has seen it in its present state.
    seen: bool,
}

impl Target {
    pub fn open(toolbox: &Toolbox, path: PathBuf, staged: &Staged) -> Prepared<Self> {
        let shown = toolbox.workspace.show(&path);
        if let Some(earlier) = staged.0.get(&path) {
            return Ok(Self { bytes: earlier.after.clone(), seen: earlier.known, path, shown });
        }
        let bytes = present(&path).map_err(|error| format!("Cannot change {shown}: {error}."))?;
        let seen = bytes
            .as_ref()
            .is_none_or(|bytes| toolbox.journal.set().seen.get(&shown) == Some(&Hash::of(bytes)));
        Ok(Self { path, shown, bytes, seen })
    }

    /// The file's bytes after `change` has been made to its text.
    pub fn rewritten(&self, change: impl FnOnce(&str) -> Prepared<String>) -> Prepared<Vec<u8>> {
        let shown = &self.shown;
        let bytes = self
            .bytes
            .as_ref()
            .ok_or_else(|| format!("{shown} does not exist. Use create_file for a new file."))?;
        let file = TextFile::decode(bytes).ok_or_else(|| format!("{shown} is a binary file."))?;
        change(&file.text)
            .and_then(|text| file.with_text(&text))
            .map_err(|error| format!("{shown} was not changed: {error}"))
    }

    pub fn become_(self, after: Option<Vec<u8>>) -> Edit {
        let diff = diff::between(self.shown, self.bytes.as_deref(), after.as_deref());
        Edit { path: self.path, before: self.bytes, after, diff, known: self.seen }
    }

    /// A failure that quotes the file is a read of it, and is judged as one.
    pub fn refuse(&self, output: impl Into<Output>) -> Plan {
        Plan {
            act: Act { reads: vec![self.path.clone()], ..Act::default() },
            ..Plan::answer(output)
        }
    }
}

/// What is at a path now. A link, which only a deletion can mean, reads as its target's name.
fn present(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target.into_os_string().into_encoded_bytes())),
        Err(_) => TextFile::read(path),
    }
}

pub(super) fn plan(toolbox: &Toolbox, edits: Vec<Edit>, staged: &mut Staged) -> Prepared<Plan> {
    for edit in &edits {
        if edit.after.as_ref().is_some_and(|bytes| bytes.len() > MAX_INPUT_BYTES) {
            return Err(format!(
                "{} would be over the 16 MiB limit for a file to edit.",
                edit.diff.path
            ));
        }
        if edit
            .diff
            .hunks
            .lines()
            .any(|line| line.starts_with('+') && toolbox.settings.borrow().secrets.has_mask(line))
        {
            return Err("The new text holds the mark of a hidden key, which would overwrite the key. Leave that line as it is.".to_owned());
        }
    }
    staged.0.extend(edits.iter().map(|edit| (edit.path.clone(), edit.clone())));
    let act =
        Act { writes: edits.iter().map(|edit| edit.path.clone()).collect(), ..Act::default() };
    Ok(Plan { act, action: Action::Write(edits) })
}

pub fn edit(toolbox: &Toolbox, given: EditFile, staged: &mut Staged) -> Prepared<Plan> {
    if given.old == given.new {
        return Err("`old` and `new` are the same.".to_owned());
    }
    let target = Target::open(toolbox, toolbox.resolve(&given.path)?, staged)?;
    let after = target.rewritten(|text| match (text, given.old.as_str()) {
        ("", "") => Ok(given.new.clone()),
        (_, "") => {
            Err("`old` is empty. Quote the text next to where the new text belongs.".to_owned())
        }
        _ => edit::replace(text, &given.old, &given.new, given.all),
    });
    match after {
        Ok(after) => plan(toolbox, vec![target.become_(Some(after))], staged),
        Err(error) => Ok(target.refuse(ToolResult::error(error))),
    }
}

pub fn create(toolbox: &Toolbox, given: CreateFile, staged: &mut Staged) -> Prepared<Plan> {
    let target = Target::open(toolbox, toolbox.resolve(&given.path)?, staged)?;
    let after = match &target.bytes {
        None => given.content.into_bytes(),
        Some(bytes) if !target.seen && !bytes.is_empty() => {
            return Ok(target.refuse(unseen(toolbox, &target, bytes)));
        }
        Some(_) => target.rewritten(|text| Ok(edit::overwrite(text, &given.content)))?,
    };
    plan(toolbox, vec![Edit { known: true, ..target.become_(Some(after)) }], staged)
}

/// Why a file cannot be replaced whole, with what changed in it since the model last saw it.
fn unseen(toolbox: &Toolbox, target: &Target, now: &[u8]) -> Output {
    let Target { path, shown, .. } = target;
    let last = toolbox.journal.set().seen.get(shown).cloned();
    let Some(then) = last.and_then(|hash| toolbox.journal.store.exact_blob(&hash).ok().flatten())
    else {
        return ToolResult::error(format!("{shown} exists, and you have not seen it in its present state. Read it first, or use edit_file.")).into();
    };
    let changes = diff::between(shown.clone(), Some(&then), Some(now)).hunks;
    let mut output = Output::from(ToolResult::error(format!(
        "Nothing was written: {shown} has changed since you saw it. Keep these changes:\n{changes}"
    )));
    output.mark_seen(path, shown.clone(), now.to_vec());
    output
}

pub fn delete(toolbox: &Toolbox, given: DeleteFile, staged: &mut Staged) -> Prepared<Plan> {
    let path = toolbox
        .workspace
        .resolve_entry(&given.path)
        .map_err(|error| format!("Cannot follow {}: {error}.", given.path))?;
    let target = Target::open(toolbox, path, staged)?;
    if target.bytes.is_none() {
        return Ok(target.refuse(ToolResult::error(format!("{} does not exist.", target.shown))));
    }
    plan(toolbox, vec![target.become_(None)], staged)
}

pub fn apply(toolbox: &Toolbox, edits: Vec<Edit>) -> Result<Output> {
    for edit in &edits {
        let moved = edit.path.parent().is_some_and(|folder| {
            crate::workspace::real_path(folder).ok().as_deref() != Some(folder)
        });
        if moved || present(&edit.path).ok().as_ref() != Some(&edit.before) {
            return Ok(ToolResult::error(format!(
                "Nothing was written: {} changed after this edit was prepared. Read it again.",
                edit.diff.path
            ))
            .into());
        }
    }
    let mut output = Output::from(ToolResult::ok(""));
    for edit in edits {
        let written = match &edit.after {
            Some(bytes) => toolbox.writer.write(&edit.path, bytes, None),
            None => fs::remove_file(&edit.path),
        };
        if let Err(error) = written {
            return Ok(ToolResult::error(format!(
                "Cannot write {}: {error}. Nothing was changed.",
                edit.diff.path
            ))
            .into());
        }
        let FileDiff { path, added, removed, .. } = &edit.diff;
        output.result.output += &match (&edit.before, &edit.after) {
            (None, _) => format!("Created {path} (+{added})."),
            (_, None) => format!("Deleted {path} (-{removed})."),
            _ => format!("Edited {path} (+{added} -{removed})."),
        };
        if let Some(bytes) = edit.after.filter(|_| edit.known) {
            output.mark_seen(&edit.path, path.clone(), bytes);
        }
        output.result.diffs.push(edit.diff);
    }
    Ok(output)
}

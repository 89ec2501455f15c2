//! `edit_file`, `create_file` and `delete_file`.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Action, Output, Plan, Prepared, Toolbox};
use crate::policy::{Act, Touch};
use crate::protocol::{FileDiff, Hash, MAX_INPUT_BYTES, ToolResult};
use crate::text::t;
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
    /// Given only to change it.
    pub mode: Option<u32>,
    /// The model will know the whole of the new content.
    pub(super) known: bool,
}

impl Edit {
    /// The text that would be written, for the user to change.
    pub fn proposal(&self) -> Option<String> {
        Some(TextFile::decode(self.after.as_ref()?)?.text)
    }

    /// Takes the user's text instead. Returns how it differs from the model's.
    pub fn amend(&mut self, text: &str) -> Prepared<String> {
        let proposed =
            self.after.as_deref().and_then(TextFile::decode).ok_or_else(|| t!("gate.not_text"))?;
        // A browser's text box, and some editors, change every line ending.
        let after = Some(proposed.with_text(&edit::overwrite(&proposed.text, text))?);
        let amendment = diff::between(String::new(), self.after.as_deref(), after.as_deref()).hunks;
        self.diff = diff::between(self.diff.path.clone(), self.before.as_deref(), after.as_deref());
        self.after = after;
        Ok(amendment)
    }

    /// Git knows only whether a file is executable, so that is all that a patch changes.
    pub(super) fn with_mode(mut self, wanted: Option<u32>) -> Self {
        let present = mode_of(&self.path).unwrap_or(0o644);
        if let Some(wanted) = wanted.filter(|wanted| (wanted ^ present) & 0o100 != 0) {
            let mode = if wanted & 0o100 == 0 {
                present & !0o111
            } else {
                present | (present & 0o444) >> 2
            };
            self.diff.hunks += &format!("\\ {}\n", t!("diff.mode", mode = format!("{mode:o}")));
            self.mode = Some(mode);
        }
        self
    }
}

fn mode_of(path: &Path) -> Option<u32> {
    Some(fs::metadata(path).ok()?.mode() & 0o7777)
}

/// Files as they will be once the edits prepared so far are written.
#[derive(Clone, Default)]
pub struct Staged(HashMap<PathBuf, Edit>);

impl Staged {
    pub(super) fn add(&mut self, edits: &[Edit]) {
        self.0.extend(edits.iter().map(|edit| (edit.path.clone(), edit.clone())));
    }
}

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
            .is_none_or(|bytes| toolbox.journal.set().seen_whole(&shown) == Some(&Hash::of(bytes)));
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

    pub fn change_to(self, after: Option<Vec<u8>>) -> Edit {
        let diff = diff::between(self.shown, self.bytes.as_deref(), after.as_deref());
        Edit { path: self.path, before: self.bytes, after, diff, mode: None, known: self.seen }
    }

    /// A rename: both diffs say so, and only what changes on the way is shown.
    pub fn move_to(self, target: Self, after: Vec<u8>, mode: Option<u32>) -> [Edit; 2] {
        let moved = format!("\\ {}\n", t!("diff.moved", from = self.shown, to = target.shown));
        let mut diff = diff::between(target.shown, self.bytes.as_deref(), Some(&after));
        diff.hunks.insert_str(0, &moved);
        let arrival = Edit {
            path: target.path,
            before: None,
            after: Some(after),
            diff,
            mode: mode_of(&self.path),
            known: self.seen,
        };
        let diff = FileDiff { path: self.shown, hunks: moved, ..FileDiff::default() };
        [
            arrival.with_mode(mode),
            Edit {
                path: self.path,
                before: self.bytes,
                after: None,
                diff,
                mode: None,
                known: false,
            },
        ]
    }

    /// A failure that quotes the file is a read of it, and is judged as one.
    pub fn refuse(&self, output: impl Into<Output>) -> Plan {
        Plan { act: Act::reading(self.path.clone()), ..Plan::answer(output) }
    }
}

/// What is at a path now. A link, which only a deletion can mean, reads as its target's name.
pub(super) fn present(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target.into_os_string().into_encoded_bytes())),
        Err(_) => TextFile::read(path),
    }
}

/// A model may make up the id. Only a document can have reason to quote a mark, among other text.
fn imitates_receipt(toolbox: &Toolbox, edit: &Edit) -> bool {
    let may_quote = edit.diff.path.ends_with(".md") && edit.diff.added > 2;
    let added = edit.diff.hunks.lines().filter_map(|line| line.strip_prefix('+'));
    added
        .filter_map(crate::context::receipt::id_in)
        .any(|id| !may_quote || toolbox.journal.set().has_mark(id))
}

pub(super) fn plan(toolbox: &Toolbox, edits: Vec<Edit>, staged: &mut Staged) -> Prepared<Plan> {
    for edit in &edits {
        if imitates_receipt(toolbox, edit) {
            return Err("Nothing was written: an `[archived #…]` mark stands for text, and is not that text. Recall it, or write the real content.".to_owned());
        }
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
    staged.add(&edits);
    let touch = |edit: &Edit| match (&edit.before, &edit.after) {
        (None, _) => Touch::Create,
        (_, None) => Touch::Delete,
        _ => Touch::Edit,
    };
    let act = Act {
        paths: edits.iter().map(|edit| (touch(edit), edit.path.clone())).collect(),
        ..Act::default()
    };
    Ok(Plan::new(act, Action::Write(edits)))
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
        Ok(after) => plan(toolbox, vec![target.change_to(Some(after))], staged),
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
    plan(toolbox, vec![Edit { known: true, ..target.change_to(Some(after)) }], staged)
}

/// Why a file cannot be replaced whole, with what changed in it since the model last saw it.
fn unseen(toolbox: &Toolbox, target: &Target, now: &[u8]) -> Output {
    let Target { path, shown, .. } = target;
    let last = toolbox.journal.set().seen_whole(shown).cloned();
    let Some(then) = last.and_then(|hash| toolbox.journal.store.exact_blob(&hash).ok().flatten())
    else {
        return ToolResult::error(format!("{shown} exists, and you have not seen all of it in its present state. Read it from start to end, or use edit_file.")).into();
    };
    let changes = diff::between(shown.clone(), Some(&then), Some(now)).hunks;
    let mut output = Output::from(ToolResult::error(format!(
        "Nothing was written: {shown} has changed since you saw it. Keep these changes:\n{changes}"
    )));
    output.mark_seen(path, shown.clone(), now.to_vec(), None);
    output
}

pub fn delete(toolbox: &Toolbox, given: DeleteFile, staged: &mut Staged) -> Prepared<Plan> {
    let target = Target::open(toolbox, toolbox.resolve_entry(&given.path)?, staged)?;
    if target.bytes.is_none() {
        return Ok(target.refuse(ToolResult::error(format!("{} does not exist.", target.shown))));
    }
    plan(toolbox, vec![target.change_to(None)], staged)
}

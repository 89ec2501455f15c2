//! Writing approved edits: all of them, or none.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::{Edit, present};
use super::{Output, Toolbox};
use crate::protocol::{Blob, Change, Changes, Entry, FileDiff, Result, State, ToolResult};
use crate::text;
use crate::workspace::{TextFile, state, syntax};

/// The log keeps this much of a diff for the screen. `/diff` works from the files themselves.
const LOGGED_DIFF: usize = 100_000;

pub fn apply(toolbox: &Toolbox, edits: Vec<Edit>) -> Result<Output> {
    let (steps, blobs) = match steps(&edits) {
        Ok(planned) => planned,
        Err(path) => {
            let shown = toolbox.workspace.show(path);
            return Ok(ToolResult::error(format!(
                "Nothing was written: {shown} changed after this edit was prepared. Read it again."
            ))
            .into());
        }
    };
    // The old bytes are in the store before the first write.
    let log = |steps: &mut dyn Iterator<Item = Change>, blobs: &[Blob]| {
        let files = steps
            .map(|step| Change { path: toolbox.workspace.logged(&step.path), ..step })
            .collect();
        toolbox.journal.append_with(Entry::Changes(Changes { files, ..Changes::default() }), blobs)
    };
    log(&mut steps.iter().cloned(), &blobs)?;
    let put = |path: &Path, wanted: &Option<State>| {
        let blob = blobs
            .iter()
            .find(|blob| matches!(wanted, Some(State::File { hash, .. }) if *hash == blob.hash));
        state::put(&toolbox.writer, path, wanted.as_ref(), blob.map_or(&[], |blob| &blob.bytes))
    };
    for (done, step) in steps.iter().enumerate() {
        let in_the_way = step.before.is_none() && step.path.symlink_metadata().is_ok();
        let written = if in_the_way {
            Err(std::io::ErrorKind::AlreadyExists.into())
        } else {
            put(&step.path, &step.after)
        };
        if let Err(error) = written {
            let stuck = steps[..done]
                .iter()
                .rev()
                .filter(|step| put(&step.path, &step.before).is_err())
                .count();
            let outcome = if stuck == 0 {
                log(&mut steps.iter().rev().map(Change::inverse), &[])?;
                "Nothing was changed"
            } else {
                "Some files were changed and could not be put back; the user can undo the turn"
            };
            return Ok(ToolResult::error(format!(
                "Cannot write {}: {error}. {outcome}.",
                toolbox.workspace.show(&step.path)
            ))
            .into());
        }
    }
    Ok(report(edits))
}

/// Each write, with the folders that it needs. The error is a file that is not as it was.
fn steps(edits: &[Edit]) -> std::result::Result<(Vec<Change>, Vec<Blob>), &Path> {
    let (mut steps, mut blobs, mut folders): (Vec<Change>, Vec<Blob>, HashSet<PathBuf>) =
        Default::default();
    for edit in edits {
        let before = match steps.iter().rfind(|step| step.path == edit.path) {
            Some(earlier) => earlier.after.clone(),
            None => {
                let (before, blob) = state::read(&edit.path).map_err(|_| &*edit.path)?;
                let swapped = edit.after.is_some() && matches!(before, Some(State::Link { .. }));
                if swapped
                    || state::is_diverted(&edit.path)
                    || present(&edit.path).ok().as_ref() != Some(&edit.before)
                {
                    return Err(&edit.path);
                }
                blobs.extend(blob);
                before
            }
        };
        let missing: Vec<&Path> =
            edit.path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in
            missing.into_iter().rev().filter(|folder| folders.insert(folder.to_path_buf()))
        {
            steps.push(Change {
                path: folder.to_owned(),
                before: None,
                after: Some(State::Folder { mode: None }),
            });
        }
        let blob = edit.after.clone().map(Blob::new);
        steps.push(Change {
            path: edit.path.clone(),
            before,
            after: blob
                .as_ref()
                .map(|blob| State::File { hash: blob.hash.clone(), mode: edit.mode }),
        });
        blobs.extend(blob);
    }
    Ok((steps, blobs))
}

fn report(edits: Vec<Edit>) -> Output {
    let (mut output, mut lines) = (Output::from(ToolResult::ok("")), Vec::new());
    output.result.target = text::some_of(edits.iter().map(|edit| &edit.diff.path));
    for mut edit in edits {
        let FileDiff { path, added, removed, .. } = &edit.diff;
        lines.push(match (&edit.before, &edit.after) {
            (None, _) => format!("Created {path} (+{added})."),
            (_, None) if *removed == 0 => format!("Deleted {path}."),
            (_, None) => format!("Deleted {path} (-{removed})."),
            _ => format!("Edited {path} (+{added} -{removed})."),
        });
        let [before, after] = [&edit.before, &edit.after].map(|bytes| {
            bytes.as_deref().and_then(TextFile::decode).map(|file| file.text).unwrap_or_default()
        });
        lines.extend(syntax::new_error(&edit.path, &before, &after));
        if let Some(bytes) = edit.after.filter(|_| edit.known) {
            output.mark_seen(&edit.path, path.clone(), bytes, None);
        }
        if edit.diff.hunks.len() > LOGGED_DIFF {
            edit.diff.hunks = format!("{}\n\\ …\n", text::head(&edit.diff.hunks, LOGGED_DIFF));
        }
        output.result.diffs.push(edit.diff);
    }
    output.result.output = lines.join("\n");
    output
}

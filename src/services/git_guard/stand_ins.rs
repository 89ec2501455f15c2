//! Keeping git from taking a hidden file for changed or deleted.
//!
//! git does not open a file whose size and time are those in its index. So a tracked file is hidden
//! behind a stand-in that has both. Where git does look further, it fails to open the stand-in, and
//! so records nothing.

use std::io;
use std::path::{Path, PathBuf};

use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::files;
use crate::sys::sandbox::{Sandbox, Shape, StandIn};
use crate::workspace::git::index;

/// A folder with more tracked files than this is hidden without stand-ins.
const MAX_FILES: usize = 2_000;
const SETTINGS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
/// A stand-in has an inode and a change time of its own, which git must not compare.
const SETTINGS: &str = "'core.checkStat=minimal' 'core.trustctime=false'";

/// Gives the sandbox a stand-in for each tracked file at or beneath the hidden paths.
pub fn add_stand_ins(sandbox: &mut Sandbox, project: &Path, hidden: &[PathBuf]) {
    let mut inside = hidden.to_vec();
    inside.retain(|path| path.starts_with(project));
    if inside.is_empty() || !project.join(".git").exists() {
        return;
    }
    let Some(tracked) = index::tracked_under(project, &inside).log_err() else { return };
    let mut covered = Vec::new();
    for path in inside {
        let files: Vec<_> = tracked.iter().filter(|file| file.starts_with(&path)).collect();
        if (1..=MAX_FILES).contains(&files.len())
            && let Some(stand_ins) = stand_ins_for(&files).log_err()
        {
            sandbox.stand_ins.extend(stand_ins);
            covered.push(path);
        }
    }
    let times = sandbox.stand_ins.iter().filter_map(|stand_in| match stand_in.shape {
        Shape::File { modified, .. } => Some(modified),
        Shape::Link { .. } | Shape::Folder => None,
    });
    let Some(newest) = times.max() else { return };
    if sandbox.writable.iter().any(|folder| folder.starts_with(project))
        && !sandbox.frozen.iter().any(|folder| folder == project)
    {
        index::refresh(project, &covered, newest).log_err();
    }
    let inherited = std::env::var(SETTINGS_VARIABLE).unwrap_or_default();
    let settings = format!("{inherited} {SETTINGS}").trim_start().to_owned();
    sandbox.variables.push((SETTINGS_VARIABLE.to_owned(), settings));
}

/// A file that has really been deleted gets none.
fn stand_ins_for(files: &[&PathBuf]) -> io::Result<Vec<StandIn>> {
    let mut stand_ins = Vec::new();
    for path in files {
        match shape_of(path) {
            Ok(shape) => stand_ins.push(StandIn { path: (*path).clone(), shape }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(stand_ins)
}

fn shape_of(path: &Path) -> io::Result<Shape> {
    // Commands can write the index, so a name in it may lead anywhere.
    let folder = path.parent().unwrap_or(path);
    if folder.canonical()? != folder {
        return Err(io::ErrorKind::NotFound.into());
    }
    require_text(path)?;
    let found = path.symlink_metadata()?;
    if found.is_dir() {
        return Ok(Shape::Folder);
    }
    if found.is_symlink() {
        let target = path.read_link()?;
        require_text(&target)?;
        return Ok(Shape::Link { target });
    }
    let stat = files::stat(path)?;
    Ok(Shape::File {
        size: stat.size,
        modified: stat.modified.time(),
        is_executable: stat.is_executable(),
    })
}

/// A sandbox is handed over as JSON, which cannot hold any other path.
fn require_text(path: &Path) -> io::Result<()> {
    path.to_str().map(drop).ok_or(io::ErrorKind::InvalidFilename.into())
}

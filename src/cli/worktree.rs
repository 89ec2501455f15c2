//! `-w NAME`: going into a worktree, and saying on the way out what became of it.

use crate::config::{Layers, project_root};
use crate::protocol::{Failure, FailureKind, Result};
use crate::sys::console::report;
use crate::text::{self, t};
use crate::workspace::worktree::{Leaving, Named};

const LONGEST_NAME: usize = 60;

/// Returns the worktree, and the settings as they are in it.
pub fn enter(layers: Layers, name: &str) -> Result<(Named, Layers)> {
    let is_fit = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        && name.chars().count() <= LONGEST_NAME;
    if !is_fit {
        return Err(Failure::usage(t!("worktree.bad_name", most = LONGEST_NAME)));
    }
    let origin = project_root(&layers.workspace);
    if !origin.join(".git").exists() {
        return Err(Failure::usage(t!("worktree.no_repository", path = origin.display())));
    }
    let failed = |error| Failure::new(FailureKind::Io, t!("worktree.failed", cause = error));
    let worktree = Named::enter(&layers.home, &origin, name).map_err(failed)?;
    let inner = layers.workspace.strip_prefix(&origin).map(|inner| worktree.root.join(inner));
    let mut flags = layers.flags;
    flags.workspace = match inner {
        Ok(folder) if folder.is_dir() => Some(folder),
        _ => Some(worktree.root.clone()),
    };
    Ok((worktree, Layers::load(flags)?))
}

pub fn leave(worktree: &Named, name: &str) {
    let path = worktree.root.display().to_string();
    let path = text::shell_word(&path);
    match worktree.leave() {
        Ok(Leaving::Removed) => report(&t!("worktree.removed", name = name)),
        Ok(Leaving::Kept { has_uncommitted, head }) => {
            report(&t!("worktree.kept", name = name, path = path));
            if has_uncommitted {
                report(&format!("  git -C {path} add -A && git -C {path} commit"));
            }
            report(&format!("  git merge {}", text::shell_word(&head)));
        }
        Err(cause) => report(&t!("worktree.left", path = path, cause = cause)),
    }
}

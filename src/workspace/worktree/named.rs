//! The worktree of `elpis -w NAME`, on a branch of its own.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{Stored, as_text, folder_for, included, listed};
use crate::workspace::git;

pub struct Named {
    pub root: PathBuf,
    pub branch: String,
    /// The checkout in which the user started.
    pub origin: PathBuf,
    /// Locked by every elpis that works in it.
    in_use: File,
}

/// What became of the worktree when elpis left it.
pub enum Leaving {
    Removed,
    /// It has files or commits that exist nowhere else, or another elpis works in it.
    Kept {
        has_uncommitted: bool,
        /// The branch that it is on now, or else its commit.
        head: String,
    },
}

impl Named {
    /// Makes it if it is not there, from its branch or else from the present commit.
    pub fn enter(home: &Path, origin: &Path, name: &str) -> io::Result<Self> {
        let folder = folder_for(home, origin)?;
        let root = folder.join(name);
        let branch = format!("worktree-{name}");
        let in_use = File::create(folder.join(format!(".{name}.lock")))?;
        in_use.lock_shared()?;
        if !root.join(".git").exists() {
            let exists =
                git::output(origin, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
            let place = as_text(&root)?;
            // `--force` takes the place of one whose folder the user has deleted.
            match exists {
                Ok(_) => {
                    git::output(origin, &["worktree", "add", "-q", "--force", place, &branch])?
                }
                Err(_) => git::output(origin, &["worktree", "add", "-q", "-b", &branch, place])?,
            };
            for path in included(origin)? {
                if let Some(file) = Stored::read(origin, &path)?
                    && Stored::read(&root, &path)?.is_none()
                {
                    file.write(&root.join(path))?;
                }
            }
        }
        Ok(Self { root, branch, origin: origin.to_owned(), in_use })
    }

    /// Removes it and its branch, if nothing would be lost.
    pub fn leave(&self) -> io::Result<Leaving> {
        let status =
            git::output(&self.root, &["status", "--porcelain", "--untracked-files=normal"])?;
        let has_uncommitted = !status.is_empty();
        let head = git::output(&self.root, &["symbolic-ref", "--short", "HEAD"])
            .or_else(|_| git::output(&self.root, &["rev-parse", "--short", "HEAD"]))?;
        let head = String::from_utf8_lossy(&head).trim().to_owned();
        if has_uncommitted
            || head != self.branch
            || self.has_own_commits()?
            || self.has_own_ignored_files()?
        {
            return Ok(Leaving::Kept { has_uncommitted, head });
        }
        self.in_use.unlock()?;
        if self.in_use.try_lock().is_err() {
            return Ok(Leaving::Kept { has_uncommitted, head });
        }
        git::output(&self.origin, &["worktree", "remove", as_text(&self.root)?])?;
        git::output(&self.origin, &["branch", "-D", &self.branch])?;
        Ok(Leaving::Removed)
    }

    fn has_own_commits(&self) -> io::Result<bool> {
        let own = format!("refs/heads/{}", self.branch);
        let but_own = format!("--exclude={}", self.branch);
        let arguments = ["rev-list", "-1", "HEAD", &own, "--not", &but_own, "--branches", "--"];
        Ok(!git::output(&self.root, &arguments)?.is_empty())
    }

    fn has_own_ignored_files(&self) -> io::Result<bool> {
        for path in listed(&self.root, &["--others", "--ignored", "--exclude-standard"])? {
            let own = Stored::read(&self.root, &path)?;
            if own.is_none() || own != Stored::read(&self.origin, &path).unwrap_or_default() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

//! Fitting a sandbox that can write to everyday work: git, package managers and the user's rules.

use std::fs;
use std::path::{Path, PathBuf};

use super::caches::move_closed_caches;
use super::denied::Denied;
use super::git_guard::{
    Audit, Drafts, add_stand_ins, git_folders, with_submodules, worktrees_under, wrap_git,
};
use super::mirrors::keep_mirrors;
use super::places::existing;
use super::scratch::Scratch;
use crate::policy::Policy;
use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::files::needs_root;
use crate::sys::sandbox::Sandbox;
use crate::workspace::Workspace;

/// What one workspace's sandboxes keep from command to command. All its methods block.
pub struct Openings {
    workspace: Workspace,
    /// Made for the first command. Without it, what needs it stays closed.
    scratch: Option<Scratch>,
    drafts: Drafts,
}

impl Openings {
    pub fn new(workspace: Workspace, home: PathBuf) -> Self {
        Self { drafts: Drafts::new(workspace.root.clone(), home), workspace, scratch: None }
    }

    /// Completes a sandbox that has its writable and hidden paths.
    pub fn fit(&mut self, mut sandbox: Sandbox, policy: &Policy) -> Sandbox {
        if !self.scratch.as_ref().is_some_and(Scratch::is_in_place) {
            self.scratch = Scratch::create().log_err();
        }
        let denied = self.close_denied(&mut sandbox, policy);
        self.guard_git(&mut sandbox);
        if policy.approve.reviews_commands() {
            // No diff would show a change to it, and what it lists is left out of the review.
            let folders = git_folders(&self.workspace.project);
            sandbox.frozen.extend(existing(folders.iter().map(|git| git.join("info/exclude"))));
        }
        move_closed_caches(&mut sandbox, &self.workspace.root);
        if let Some(scratch) = &self.scratch {
            keep_mirrors(&mut sandbox, scratch);
            if self.workspace.project.join(".git").exists() {
                wrap_git(&mut sandbox, &self.workspace.project, &denied, scratch);
            }
        }
        sandbox
    }

    /// Returns the paths that are now closed.
    fn close_denied(&self, sandbox: &mut Sandbox, policy: &Policy) -> Vec<PathBuf> {
        let Denied { unreadable, unwritable, is_partial } = Denied::find(policy);
        sandbox.may_miss_denied = is_partial;
        sandbox.hidden.extend_from_slice(&unreadable);
        sandbox.frozen.extend_from_slice(&unwritable);
        if !sandbox.guards_inside {
            return Vec::new();
        }
        if sandbox.namespaces.is_none() {
            return [unreadable, unwritable].concat();
        }
        add_stand_ins(sandbox, &self.workspace.project, &unreadable);
        // Root would read a stand-in, and find a hidden folder empty. In another user's workspace,
        // though, root needs its privilege to work at all.
        let needs_privilege = needs_root(&self.workspace.root);
        let relies_on_permissions =
            !sandbox.stand_ins.is_empty() || unreadable.iter().any(|path| path.is_dir());
        sandbox.binds_root = relies_on_permissions && !needs_privilege;
        [unreadable, unwritable].concat()
    }

    /// Closes the files of the repository and its submodules that would make git run programs.
    fn guard_git(&mut self, sandbox: &mut Sandbox) {
        for git in with_submodules(git_folders(&self.workspace.project)) {
            // What does not exist cannot be mounted over.
            if git.join("objects").exists() {
                fs::create_dir_all(git.join("hooks")).log_err();
            }
            let guarded = ["hooks", "config.worktree", "commondir"];
            sandbox.frozen.extend(existing(guarded.map(|name| git.join(name))));
            self.guard_settings(sandbox, &git.join("config"));
            sandbox.frozen.extend(worktrees_under(&git, &sandbox.hidden));
        }
        let pointer = self.workspace.project.join(".git");
        if pointer.is_file() {
            sandbox.frozen.extend(existing([pointer]));
        }
    }

    fn guard_settings(&mut self, sandbox: &mut Sandbox, config: &Path) {
        let Ok(real) = config.canonical() else { return };
        // A link could lead to a hidden file, of which a draft would be a copy.
        if real == config
            && real.is_file()
            && sandbox.namespaces.is_some()
            && sandbox.can_write(config)
            && let Some(scratch) = &self.scratch
            && let Some(draft) = self.drafts.hand_out(config, scratch).log_err()
        {
            sandbox.replaced.push(draft);
        } else {
            sandbox.frozen.push(real);
        }
    }

    /// `entries` are the `.git` files and folders in the workspace.
    pub fn begin_audit(&self, sandbox: Sandbox, mut entries: Vec<PathBuf>) -> Audit {
        entries.push(self.workspace.project.join(".git"));
        Audit::begin(&self.drafts, sandbox, &entries)
    }

    /// Returns the hooks and settings that were not kept.
    pub fn finish_audit(&mut self, audit: Audit, mut entries: Vec<PathBuf>) -> Vec<String> {
        entries.push(self.workspace.project.join(".git"));
        let mut refused = audit.finish(&entries);
        if let Some(scratch) = &self.scratch {
            refused.extend(self.drafts.save_all(scratch));
        }
        refused
    }
}

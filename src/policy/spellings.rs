//! A path in each spelling that the file system takes for it.

use std::path::{Path, PathBuf};

use super::access::{Access, Touch};
use super::path_pattern::folded;
use super::permissions::Policy;
use super::rule::{Rule, Starts};

/// One path, ready to be compared with any number of rules and folders.
pub(super) struct Spellings<'a> {
    pub path: &'a Path,
    starts: Starts<'a>,
    /// `None` where the file system tells all spellings apart.
    folded: Option<Folded>,
}

/// A path and the folders from which patterns start, each `folded`.
struct Folded {
    path: PathBuf,
    workspace: PathBuf,
    project: PathBuf,
}

impl Policy {
    pub(super) fn spellings<'a>(&'a self, path: &'a Path) -> Spellings<'a> {
        let Self { workspace, project, .. } = self;
        let starts = Starts { workspace, project, is_folded: false };
        let folded = self.ignores_case.then(|| Folded {
            path: folded(path),
            workspace: folded(workspace),
            project: folded(project),
        });
        Spellings { path, starts, folded }
    }

    /// Each path of the access, and what is done to it.
    pub(super) fn touched<'a>(&'a self, access: &'a Access) -> Vec<(Touch, Spellings<'a>)> {
        access.paths.iter().map(|(touch, path)| (*touch, self.spellings(path))).collect()
    }
}

impl Spellings<'_> {
    pub fn is_covered_by(&self, rule: &Rule) -> bool {
        if rule.covers_path(self.path, self.starts) {
            return true;
        }
        let Some(Folded { path, workspace, project }) = &self.folded else { return false };
        rule.covers_path(path, Starts { workspace, project, is_folded: true })
    }

    /// Whether the path is `outer` or lies beneath it.
    pub fn lies_in(&self, outer: &Path) -> bool {
        self.path.starts_with(outer)
            || self.folded.as_ref().is_some_and(|own| own.path.starts_with(folded(outer)))
    }
}

//! Finding the secret and denied files of a tree, without listing again the folders that have not
//! changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::RuleLine;
use crate::policy::Policy;
use crate::sys::{self, Moment};
use crate::text;

/// A folder that changed less than this many seconds ago could change again under the same stamp.
const SETTLING: i64 = 2;

/// What earlier walks of one workspace have found.
#[derive(Default)]
pub struct HiddenFiles {
    /// The rules under which they were made.
    rules: Vec<RuleLine>,
    folders: HashMap<OsString, Listing>,
}

/// A folder's inode, and its last change.
type Stamp = (u64, Moment);

/// What matters of one folder's entries.
#[derive(Default)]
struct Listing {
    /// `None` if it cannot be relied on later.
    stamp: Option<Stamp>,
    hidden: Vec<PathBuf>,
    open_folders: Vec<PathBuf>,
}

impl HiddenFiles {
    /// Those at any depth, ignored or not. A folder that is hidden with all that it may hold is
    /// given whole.
    pub fn under(&mut self, root: &Path, policy: &Policy) -> Vec<PathBuf> {
        self.walk(root, policy, text::now() / 1000 - SETTLING)
    }

    /// Relies later on the folders that last changed before the second `settled`.
    fn walk(&mut self, root: &Path, policy: &Policy, settled: i64) -> Vec<PathBuf> {
        let rules: Vec<RuleLine> = policy.rules.iter().map(|rule| rule.written.clone()).collect();
        if rules != self.rules {
            *self = Self { rules, folders: HashMap::new() };
        }
        let mut hidden = Vec::new();
        let mut waiting = vec![root.to_owned()];
        while let Some(folder) = waiting.pop() {
            let Ok(found) = sys::files::stat_of_target(&folder) else { continue };
            let stamp = Some((found.inode, found.changed));
            let listing = self.folders.entry(folder.clone().into()).or_default();
            if listing.stamp != stamp {
                *listing = list(&folder, policy, stamp.filter(|_| found.changed.seconds < settled));
            }
            // A link to a folder stands for nothing but its own name.
            let is_link_to_folder = |path: &Path| path.is_symlink() && path.is_dir();
            hidden.extend(listing.hidden.iter().filter(|path| !is_link_to_folder(path)).cloned());
            waiting.extend_from_slice(&listing.open_folders);
        }
        hidden
    }
}

fn list(folder: &Path, policy: &Policy, stamp: Option<Stamp>) -> Listing {
    let Ok(entries) = folder.read_dir() else { return Listing::default() };
    let mut listing = Listing { stamp, ..Listing::default() };
    for entry in entries.flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if policy.hides(&path.join("\u{1}")) {
                listing.hidden.push(path);
            } else if !path.ends_with(".git/objects") {
                listing.open_folders.push(path);
            }
        } else if policy.hides(&path) {
            listing.hidden.push(path);
        }
    }
    listing
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_is_listed_again_only_if_its_stamp_differs() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let policy = Policy::for_tests();
        let secret = [root.join(".env")];
        fs::write(&secret[0], "").unwrap();
        let mut files = HiddenFiles::default();
        assert_eq!(files.walk(root, &policy, i64::MAX), secret);

        files.folders.get_mut(root.as_os_str()).unwrap().hidden.clear();
        assert!(files.walk(root, &policy, i64::MAX).is_empty());
        files.folders.get_mut(root.as_os_str()).unwrap().stamp = Some(Stamp::default());
        assert_eq!(files.walk(root, &policy, i64::MAX), secret);
    }

    #[test]
    fn a_folder_that_has_just_changed_is_not_relied_on() {
        let root = tempfile::tempdir().unwrap();
        let mut files = HiddenFiles::default();
        files.walk(root.path(), &Policy::for_tests(), 0);
        assert_eq!(files.folders[root.path().as_os_str()].stamp, None);
    }
}

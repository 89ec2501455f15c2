//! The quick part of a scan: finding the folders in which some stamp has moved.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use super::tree::{Folder, Node, Tree, Uncovered};
use crate::sys::LogErr;
use crate::sys::{Stat, files};
use crate::workspace::stamp::Stamp;

const FOLDERS_A_THREAD: usize = 32;
/// The number of cores, remembered because asking takes as long as scanning a small tree.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Parents come first.
pub fn changed_folders(tree: &Tree, root: &Path) -> Vec<PathBuf> {
    let folders: Vec<(&PathBuf, &Folder)> = tree.iter().collect();
    let threads = folders.len().div_ceil(FOLDERS_A_THREAD).min(*CORES).clamp(1, 8);
    let check_share = |first: usize| {
        let mut changed = Vec::new();
        for &(path, folder) in folders.iter().skip(first).step_by(threads) {
            if !is_unchanged(path, folder, root) {
                changed.push(path.clone());
            }
        }
        changed
    };
    let mut changed = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).map(|first| scope.spawn(move || check_share(first))).collect();
        let mut changed = check_share(0);
        for other in others {
            changed.extend(other.join().log_err().unwrap_or_default());
        }
        changed
    });
    changed.sort();
    changed
}

fn is_unchanged(path: &Path, folder: &Folder, root: &Path) -> bool {
    let Ok(opened) = files::Folder::open(path) else { return false };
    if !opened.stat().is_ok_and(|stat| Stamp::of(&stat) == folder.stamp) {
        return false;
    }
    folder.entries.iter().all(|(name, entry)| {
        // Only its coming and going matter, and those move the folder's own stamp.
        if matches!(entry.node.uncovered(), Some(Uncovered::Cache | Uncovered::Repository)) {
            return true;
        }
        let Ok(stat) = opened.stat_of(name) else {
            return false;
        };
        match entry.node {
            // What is inside it is checked in its own turn.
            Node::Folder { mode } => stat.is_folder() && stat.mode == mode,
            Node::Uncovered { why, .. } => {
                uncovered_stamp(&path.join(name), &stat, why, root) == entry.stamp
            }
            Node::File { .. } | Node::Link(_) => Stamp::of(&stat) == entry.stamp,
        }
    })
}

/// The stamp of what is not covered. A large folder of the user's at the top is sampled.
pub fn uncovered_stamp(path: &Path, stat: &Stat, why: Uncovered, root: &Path) -> Stamp {
    let is_worth_a_look = matches!(why, Uncovered::Beyond | Uncovered::Generated);
    if stat.is_folder() && is_worth_a_look && path.parent() == Some(root) {
        Stamp::sample(path, stat)
    } else {
        Stamp::of(stat)
    }
}

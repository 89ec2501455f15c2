//! Changing a repository's refs, stash and index, and the questions to ask before doing so.

use std::io;
use std::path::Path;

use super::command::{self, feed};
use super::snapshot::{OPERATIONS, stashes};
use crate::protocol::GitChange;

const REASON: &str = "elpis: undo or redo";

/// Makes these changes in their order, and stops at the first that fails. A ref is changed only if
/// it is still where the change expects it. No file of the checkout is touched.
pub fn apply(checkout: &Path, changes: &[GitChange]) -> io::Result<()> {
    let run = |arguments: &[&str]| command::output(checkout, arguments).map(drop);
    let mut index_lines = Vec::new();
    for change in changes {
        match change {
            GitChange::Head { after, .. } if after.starts_with("refs/") => {
                run(&["symbolic-ref", "-m", REASON, "HEAD", after])?;
            }
            GitChange::Head { after, .. } => {
                run(&["update-ref", "-m", REASON, "--no-deref", "--", "HEAD", after])?;
            }
            GitChange::Ref { name, before, after } => {
                let expected = before.as_deref().unwrap_or("");
                match after {
                    Some(object) => {
                        run(&["update-ref", "-m", REASON, "--", name, object, expected])?
                    }
                    None => run(&["update-ref", "-d", "--", name, expected])?,
                }
            }
            GitChange::Stash { commit, message, added: true } => {
                run(&["stash", "store", "--quiet", &format!("--message={message}"), "--", commit])?;
            }
            GitChange::Stash { commit, added: false, .. } => {
                let place = stashes(checkout)?.iter().position(|stash| stash.commit == *commit);
                if let Some(place) = place {
                    run(&["stash", "drop", "--quiet", &format!("stash@{{{place}}}")])?;
                }
            }
            GitChange::Operation { name, begun } => {
                // This forgets the operation, and leaves HEAD, the index and the files as they are.
                if !begun && OPERATIONS.iter().any(|(_, known)| known == name) {
                    run(&[name, "--quit"])?;
                }
            }
            GitChange::Staged { path, before, after } => {
                add_index_lines(&mut index_lines, path, before, after);
            }
        }
    }
    if index_lines.is_empty() {
        return Ok(());
    }
    feed(checkout, &["update-index", "-z", "--index-info"], &index_lines)
}

/// A line with the mode 0 takes every stage of a path out of the index.
fn add_index_lines(lines: &mut Vec<u8>, path: &Path, before: &[String], after: &[String]) {
    let mut add = |staged: &str| {
        for piece in [staged.as_bytes(), b"\t", path.as_os_str().as_encoded_bytes(), b"\0"] {
            lines.extend_from_slice(piece);
        }
    };
    if let Some(object) = before.first().and_then(|staged| staged.split(' ').nth(1)) {
        add(&format!("0 {object}"));
    }
    for staged in after {
        add(staged);
    }
}

pub fn has_object(checkout: &Path, object: &str) -> bool {
    command::output(checkout, &["cat-file", "-e", "--", object]).is_ok()
}

/// Whether a remote has any of the commits that a branch would lose by going from `now` back to
/// `earlier`, or by being deleted. If git cannot tell, it is taken to.
pub fn is_on_remote(checkout: &Path, branch: &str, now: &str, earlier: Option<&str>) -> bool {
    let itself = format!("--exclude={}", branch.trim_start_matches("refs/heads/"));
    let mut arguments = vec!["rev-list", "--count", now, "--not"];
    match earlier {
        Some(earlier) => arguments.push(earlier),
        None => arguments.extend([&itself, "--branches"]),
    }
    let all = command::text(checkout, &arguments);
    arguments.push("--remotes");
    match (all, command::text(checkout, &arguments)) {
        (Ok(all), Ok(only_here)) => all != only_here,
        _ => true,
    }
}

/// The first line of a commit's message, or nothing.
pub fn subject(checkout: &Path, commit: &str) -> String {
    let printed = command::text(checkout, &["rev-list", "-1", "--format=%s", commit, "--"]);
    printed.unwrap_or_default().lines().nth(1).unwrap_or_default().to_owned()
}

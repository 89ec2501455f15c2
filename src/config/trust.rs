//! The user's answers about a project's files, kept outside the project.
//!
//! An answer is a file under `trust/` in the home. It is named after the hash of its subject, and
//! holds the hash of the content that was shown, then `yes` or `no`.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use super::repository::{project_root, repository_root};
use crate::protocol::{Hash, Result};
use crate::sys::LogErr;

/// One thing to agree to. An answer holds in every checkout of the repository where the file has
/// the content that the answer was about.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The answer given in this checkout. Each has its own, since their files may differ.
    own: PathBuf,
    /// The answer given in the main checkout, which may be this one.
    main: PathBuf,
    /// The latest answer given in any linked worktree, which outlives that worktree.
    linked: PathBuf,
    content: Hash,
}

impl Trust {
    /// The question whether to use the file at `path` as a `kind`, while it says `content`.
    pub fn new(home: &Path, kind: &str, path: &Path, content: &str) -> Self {
        let in_main = in_main_checkout(path);
        Self {
            own: answer_file(home, kind, path),
            main: answer_file(home, kind, &in_main),
            linked: answer_file(home, &format!("worktree {kind}"), &in_main),
            content: Hash::of(content),
        }
    }

    /// Whether the user agreed, or `None` if they have not been asked about this content.
    pub fn answer(&self) -> Option<bool> {
        [&self.own, &self.main, &self.linked].into_iter().find_map(|file| self.answer_in(file))
    }

    /// Whether the last answer in this checkout was a yes to other content.
    pub fn is_outdated(&self) -> bool {
        let saved = fs::read_to_string(&self.own).unwrap_or_default();
        saved.ends_with(" yes\n") && !saved.starts_with(&self.content.0)
    }

    /// Drops the last answer in this checkout, whatever it was about.
    pub fn forget(&self) {
        // Usually there is none.
        _ = fs::remove_file(&self.own);
    }

    fn answer_in(&self, file: &Path) -> Option<bool> {
        let saved = fs::read_to_string(file).ok()?;
        let answer = saved.strip_prefix(&self.content.0)?;
        Some(answer.trim() == "yes")
    }

    pub fn remember(&self, agreed: bool) -> Result<()> {
        let answer = if agreed { "yes" } else { "no" };
        let line = format!("{} {answer}\n", self.content.0);
        if self.own != self.main {
            files::write_private(&self.linked, &line)?;
        }
        files::write_private(&self.own, &line)
    }

    /// Forgets every refusal, so that the user is asked again. That is so in every project, since
    /// an answer's file does not say what it is about.
    pub fn forget_refusals(home: &Path) {
        let Ok(answers) = home.join("trust").read_dir() else { return };
        for answer in answers.flatten() {
            let file = answer.path();
            if fs::read_to_string(&file).is_ok_and(|saved| saved.ends_with(" no\n")) {
                fs::remove_file(file).log_err();
            }
        }
    }
}

fn answer_file(home: &Path, kind: &str, path: &Path) -> PathBuf {
    let subject = [kind.as_bytes(), b"\0", path.as_os_str().as_encoded_bytes()].concat();
    home.join("trust").join(Hash::of(subject).0)
}

/// Where the same file is in its repository's main checkout.
fn in_main_checkout(path: &Path) -> PathBuf {
    let checkout = project_root(path.parent().unwrap_or(path));
    let repository = repository_root(&checkout);
    match path.strip_prefix(&checkout) {
        Ok(relative) if repository != checkout => repository.join(relative),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::Canonical;

    /// The question about `.env` in a checkout of a repository with the worktrees `one` and `two`.
    fn question(scratch: &tempfile::TempDir, checkout: &str, content: &str) -> Trust {
        let root = scratch.path().canonical().unwrap();
        let write = |path: &str, text: &str| files::write_private(&root.join(path), text).unwrap();
        write("main/.git/HEAD", "");
        write("main/.git/objects/pack", "");
        for name in ["one", "two"] {
            write(&format!("{name}/.git"), &format!("gitdir: ../main/.git/worktrees/{name}"));
            let link = format!("../../../../{name}/.git");
            write(&format!("main/.git/worktrees/{name}/gitdir"), &link);
        }
        Trust::new(&root.join("home"), "env", &root.join(checkout).join(".env"), content)
    }

    #[test]
    fn an_answer_in_a_worktree_holds_in_the_other_checkouts() {
        let scratch = tempfile::tempdir().unwrap();
        question(&scratch, "one", "same").remember(true).unwrap();
        assert_eq!(question(&scratch, "main", "same").answer(), Some(true));
        assert_eq!(question(&scratch, "two", "same").answer(), Some(true));
    }

    #[test]
    fn checkouts_whose_files_differ_each_keep_their_answer() {
        let scratch = tempfile::tempdir().unwrap();
        let answers = [("main", true), ("one", false), ("two", true)];
        for (checkout, agreed) in answers {
            question(&scratch, checkout, checkout).remember(agreed).unwrap();
        }
        for (checkout, agreed) in answers {
            assert_eq!(question(&scratch, checkout, checkout).answer(), Some(agreed));
        }
    }
}

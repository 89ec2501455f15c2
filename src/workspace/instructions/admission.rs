//! Which files may go to the model as instructions.

use std::path::{Path, PathBuf};

use super::places::is_markdown;
use crate::config::{Settings, Trust};
use crate::policy::Policy;

/// Who wrote a file, or the file that imports it.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    User,
    Project,
}

pub enum Admission {
    Admitted,
    /// It is a secret, or a rule restricts reading it.
    Private,
    /// It is outside the repository, and the user has said no.
    Declined,
    Unasked(Outside),
}

/// A file outside the repository, and the question whether the project may import it.
pub struct Outside {
    pub path: PathBuf,
    pub trust: Trust,
}

/// `real` is where `path` leads.
pub fn admit(
    settings: &Settings,
    policy: &Policy,
    author: Author,
    path: &Path,
    real: &Path,
) -> Admission {
    let mut policy = policy.clone();
    // The agents' home folders hold instructions beside their keys.
    if is_markdown(real) {
        policy.own.clear();
    }
    let mut parts = real.strip_prefix(&policy.project).unwrap_or(real).iter();
    if policy.hides(path) || policy.hides(real) || parts.any(|part| part == ".git") {
        return Admission::Private;
    }
    let mut inside = policy.added_folders.iter().chain([&policy.project]);
    if author == Author::User || inside.any(|folder| real.starts_with(folder)) {
        return Admission::Admitted;
    }
    // One answer holds for all of a project's files, and whatever the imported one says later.
    let kind = format!("import {}", real.display());
    let trust = Trust::new(&settings.home, &kind, &policy.project.join("AGENTS.md"), "");
    match trust.answer() {
        Some(true) => Admission::Admitted,
        Some(false) => Admission::Declined,
        None => Admission::Unasked(Outside { path: real.to_owned(), trust }),
    }
}

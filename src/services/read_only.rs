//! The sandbox of a command that only reads: what it can open, and what git will show in it.
//!
//! `vet_git` runs before a command is judged, and says whether its git commands can be held to
//! reading. A `ReadOnlyView` is made just before the command runs, and narrows its sandbox.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::git_guard::git_folders;
use super::hidden_files::HiddenFiles;
use super::installed::needed_to_start;
use super::places::existing;
use crate::config::expand_home;
use crate::policy::{Access, Policy, Touch};
use crate::sys::LogErr;
use crate::sys::files::symlink;
use crate::sys::sandbox::Sandbox;
use crate::workspace::git::survey;

/// Settings that beat the repository's, so that git starts no program and enters no submodule's
/// history.
const GIT_SETTINGS: &str = "'core.fsmonitor=false' 'core.hooksPath=/dev/null' \
    'log.showSignature=false' 'gpg.program=false' 'gpg.ssh.program=false' \
    'gpg.x509.program=false' 'diff.submodule=short' 'safe.bareRepository=explicit'";
const VARIABLES: [(&str, &str); 6] = [
    ("GIT_CONFIG_PARAMETERS", GIT_SETTINGS),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("RIPGREP_CONFIG_PATH", ""),
];

/// Notes in the access whether its git commands can run in the read-only sandbox, see the true
/// state there, and show nothing that is withheld.
pub fn vet_git(access: &mut Access, policy: &Policy) {
    access.git_is_vetted = access.reads_git() && is_git_safe(access, policy);
}

fn is_git_safe(access: &Access, policy: &Policy) -> bool {
    if access.folders().all(|folder| repository_at(folder).is_none()) {
        // git will only say that there is no repository.
        return true;
    }
    if !is_in_project(access, policy) || git_folders(&policy.project).is_empty() {
        return false;
    }
    let Some(tracked) = survey::tracked_if_inert(&policy.project) else { return false };
    // To git, a tracked file that it cannot open has changed.
    let roams = access.is_all_reading() && access.roams();
    let own: Vec<_> = policy.own.iter().filter(|own| own.starts_with(&policy.project)).collect();
    let is_closed = |path: &PathBuf| {
        own.iter().any(|own| path.starts_with(own)) || (roams && policy.hides(path))
    };
    !tracked.iter().any(is_closed)
        && survey::are_commits(&policy.project, &access.revisions()).log_err() == Some(true)
}

/// Whether git would find the project's repository from every folder, and no other.
fn is_in_project(access: &Access, policy: &Policy) -> bool {
    let ours = policy.project.join(".git");
    access.folders().all(|folder| repository_at(folder).as_ref() == Some(&ours))
}

/// The `.git` that git would find from a folder, or the bare repository that it would find first.
fn repository_at(folder: &Path) -> Option<PathBuf> {
    for above in folder.ancestors() {
        if above.join(".git").exists() {
            return Some(above.join(".git"));
        }
        if above.join("HEAD").symlink_metadata().is_ok() {
            return Some(above.to_owned());
        }
    }
    None
}

/// What one read-only command can see. It must live for as long as the command runs.
pub struct ReadOnlyView {
    readable: Vec<PathBuf>,
    unreadable: Vec<PathBuf>,
    /// Stands in for the repository's folder, with our attributes in it.
    git_stand_in: Option<TempDir>,
}

impl ReadOnlyView {
    /// Walks the workspace, if the command may open files that it does not name.
    pub fn new(access: &Access, policy: &Policy, hidden: &mut HiddenFiles) -> io::Result<Self> {
        // In a read-only turn any program can run here, and may call git.
        let uses_git = access.reads_git() || !access.is_all_reading();
        let root = if uses_git { &policy.project } else { &policy.workspace };
        let mut readable = vec![root.clone()];
        readable.extend(git_folders(&policy.project));
        readable.extend_from_slice(&policy.added_folders);
        readable.extend_from_slice(&policy.readable);
        readable.extend(needed_to_start(&policy.project));
        readable.extend(ignore_files(policy));

        let mut git_stand_in = None;
        if uses_git {
            readable.extend(git_settings_files(&policy.project));
            if repository_at(&policy.project) == Some(policy.project.join(".git")) {
                let folder = stand_in_for_git(policy)?;
                readable.push(folder.path().to_owned());
                git_stand_in = Some(folder);
            }
        }

        let mut unreadable = Vec::new();
        if access.roams() {
            unreadable.extend(hidden.under(root, policy));
            for (touch, path) in &access.paths {
                let mut others = policy.readable.iter().chain(&policy.added_folders);
                let is_in_view = others.any(|folder| path.starts_with(folder));
                if *touch == Touch::Mention && is_in_view && !path.starts_with(root) {
                    unreadable.extend(hidden.under(path, policy));
                }
            }
        }
        let mut readable = existing(readable);
        // These may be in a cache's layer.
        readable.extend(policy.readable.iter().filter(|folder| !folder.exists()).cloned());
        Ok(Self { readable, unreadable: existing(unreadable), git_stand_in })
    }

    /// Closes all that is not in view.
    pub fn narrow(&self, sandbox: &mut Sandbox) {
        sandbox.readable = Some(self.readable.clone());
        sandbox.unreadable.extend_from_slice(&self.unreadable);
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables = Vec::from(VARIABLES.map(|(name, value)| (name.into(), value.into())));
        if let Some(folder) = &self.git_stand_in {
            variables.push(("GIT_COMMON_DIR".to_owned(), folder.path().display().to_string()));
        }
        variables
    }
}

/// The files outside the workspace that tell a search what to pass over.
fn ignore_files(policy: &Policy) -> Vec<PathBuf> {
    let mut files = vec![expand_home("~/.config/git/ignore")];
    for folder in policy.workspace.ancestors().skip(1) {
        let names = [".gitignore", ".ignore", ".rgignore"];
        files.extend(names.iter().map(|name| folder.join(name)).filter(|file| !file.is_symlink()));
    }
    files
}

/// The user's and the system's settings for git, and the files that they name.
fn git_settings_files(project: &Path) -> Vec<PathBuf> {
    let mut files = vec![PathBuf::from("/etc/gitconfig"), PathBuf::from("/etc/gitattributes")];
    files.push(expand_home("~/.gitconfig"));
    let folder = std::env::var_os("XDG_CONFIG_HOME").map_or(expand_home("~/.config"), Into::into);
    files.extend(["config", "ignore", "attributes"].map(|name| folder.join("git").join(name)));
    for setting in survey::settings(project).log_err().unwrap_or_default() {
        if matches!(setting.name.as_str(), "core.excludesfile" | "core.attributesfile")
            && !setting.is_local
        {
            files.push(expand_home(&setting.value));
        }
        files.push(setting.file);
    }
    files.retain(|file| file.is_file());
    files
}

/// A folder of links to all that is in the repository's, but with our own `info/attributes`. That
/// file beats every `.gitattributes`, which no setting does.
fn stand_in_for_git(policy: &Policy) -> io::Result<TempDir> {
    let real = survey::common_folder(&policy.project)?;
    let stand_in = tempfile::Builder::new().prefix("elpis-git-").tempdir()?;
    for entry in real.read_dir()? {
        let entry = entry?;
        if entry.file_name() != "info" {
            symlink(&entry.path(), &stand_in.path().join(entry.file_name()))?;
        }
    }
    let info = stand_in.path().join("info");
    fs::create_dir(&info)?;
    symlink(&real.join("info/exclude"), &info.join("exclude"))?;
    let theirs = crate::config::files::read_text(&real.join("info/attributes")).log_err().flatten();
    let attributes = format!("{}\n{}", theirs.unwrap_or_default(), policy.git_attributes());
    fs::write(info.join("attributes"), attributes)?;
    Ok(stand_in)
}

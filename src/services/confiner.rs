//! Deciding what a command's sandbox holds: which folders are open, and which are closed.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use tokio::sync::OnceCell;

use super::places::{all_but_workspace, credentials, existing, git_folders, own_paths};
use crate::config::Settings;
use crate::policy::{Confinement, Policy};
use crate::process::{Namespaces, Sandbox, landlock_version};
use crate::protocol::SandboxKind;
use crate::sys::LogErr;
use crate::text::t;
use crate::workspace::Workspace;

/// Caches in the home folder that their programs cannot do without.
const CACHES: [&str; 3] = ["npm_config_cache", "GOCACHE", "UV_CACHE_DIR"];
/// What programs print when the sandbox stops them.
const DENIALS: [&str; 11] = [
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "network is unreachable",
    "could not resolve",
    "name resolution",
    "eai_again",
    "enetunreach",
    "erofs",
    "failed to lookup address",
    "resource busy",
];

/// How far one command may reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// It can write nowhere, and read only what a `ReadOnlyView` leaves open.
    ReadOnly,
    /// It can write to the workspace and to temporary folders.
    Workspace,
    /// The same, with the network.
    Network,
    /// It is not sandboxed.
    Anywhere,
}

/// Makes the sandboxes of one workspace.
pub struct Confiner {
    workspace: Workspace,
    settings: Arc<Settings>,
    /// elpis's own files, its home first.
    own: Vec<PathBuf>,
    /// Made for the first command, and shared by the later ones. `None` where the kernel refuses.
    namespaces: OnceCell<Option<Namespaces>>,
}

impl Confiner {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            workspace: Workspace::new(settings.workspace.clone()),
            own: own_paths(&settings),
            settings,
            namespaces: OnceCell::new(),
        }
    }

    pub fn is_available() -> bool {
        landlock_version() > 0
    }

    async fn namespaces(&self) -> Option<&Namespaces> {
        self.namespaces.get_or_init(Namespaces::create).await.as_ref()
    }

    pub async fn confinement(&self) -> Confinement {
        if self.settings.sandbox == SandboxKind::Off {
            Confinement::Waived
        } else if !Self::is_available() {
            Confinement::Missing
        } else if self.namespaces().await.is_none() && self.exposes_home() {
            Confinement::HomeExposed
        } else {
            Confinement::Sandboxed
        }
    }

    fn exposes_home(&self) -> bool {
        self.writable().iter().any(|folder| self.own[0].starts_with(folder))
    }

    /// For the status line.
    pub fn label(&self) -> String {
        let label = match self.settings.sandbox {
            SandboxKind::Off => return t!("sandbox.off"),
            _ if !Self::is_available() => return t!("sandbox.missing"),
            SandboxKind::ReadOnly => t!("sandbox.read_only"),
            SandboxKind::Workspace => t!("sandbox.on"),
        };
        if self.settings.network { t!("sandbox.with_network", label = label) } else { label }
    }

    /// Each promise of the sandbox that does not hold here.
    pub async fn shortcomings(&self) -> Vec<String> {
        if !Self::is_available() {
            return vec![t!("shortcoming.missing")];
        }
        if self.settings.sandbox == SandboxKind::Off {
            return vec![t!("shortcoming.off")];
        }
        let no_mounts = self.namespaces().await.is_none();
        let all = [
            (no_mounts, "shortcoming.git"),
            (no_mounts, "shortcoming.stores"),
            (no_mounts, "shortcoming.metadata"),
            (no_mounts, "shortcoming.loopback"),
            (no_mounts && self.exposes_home(), "shortcoming.home"),
            (no_mounts && landlock_version() < 3, "shortcoming.truncate"),
            (landlock_version() < 6, "shortcoming.signals"),
            (landlock_version() < 9, "shortcoming.unix"),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, key)| t!(key)).collect()
    }

    fn writable(&self) -> Vec<PathBuf> {
        let mut folders =
            vec![std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        if self.settings.sandbox != SandboxKind::ReadOnly {
            folders.push(self.workspace.root.clone());
            folders.extend(git_folders(&self.workspace.project));
            folders.extend_from_slice(&self.settings.writable);
        }
        existing(folders)
    }

    /// `None` runs the command as it is.
    pub async fn sandbox(&self, reach: Reach, policy: &Policy) -> Option<Sandbox> {
        let is_waived = match reach {
            Reach::ReadOnly => false,
            Reach::Workspace | Reach::Network => self.settings.sandbox == SandboxKind::Off,
            Reach::Anywhere => true,
        };
        if is_waived || !Self::is_available() {
            return None;
        }
        let mut sandbox = Sandbox {
            namespaces: self.namespaces().await.map(Namespaces::descriptors),
            ..Sandbox::default()
        };
        for path in existing(credentials().into_iter().chain(self.own.clone())) {
            sandbox.hidden.extend(all_but_workspace(path, &self.workspace.root));
        }
        if reach != Reach::ReadOnly {
            sandbox.network = self.settings.network || reach == Reach::Network;
            self.open_for_writing(&mut sandbox);
            if self.settings.sandbox != SandboxKind::ReadOnly {
                open_added_folders(&mut sandbox, policy);
            }
        }
        Some(sandbox)
    }

    /// Opens the writable folders, and closes again the files in them that would run programs.
    fn open_for_writing(&self, sandbox: &mut Sandbox) {
        sandbox.writable = self.writable();
        if self.settings.sandbox == SandboxKind::ReadOnly {
            // The workspace may lie in a temporary folder, which only a mount can close again.
            if sandbox.namespaces.is_none() {
                sandbox.writable.retain(|folder| !self.workspace.root.starts_with(folder));
            }
            sandbox.frozen.push(self.workspace.project.clone());
        }
        for git in git_folders(&self.workspace.project) {
            // What does not exist cannot be mounted over.
            if git.join("objects").exists() {
                fs::create_dir_all(git.join("hooks")).log_err();
            }
            let guarded = ["hooks", "config", "config.worktree", "commondir"];
            sandbox.frozen.extend(existing(guarded.map(|name| git.join(name))));
        }
        let pointer = self.workspace.project.join(".git");
        if pointer.is_file() {
            sandbox.frozen.push(pointer);
        }
    }

    /// Variables that let everyday programs work in this sandbox.
    pub fn variables(&self, reach: Reach) -> io::Result<Vec<(String, String)>> {
        let user = rustix::process::geteuid().as_raw();
        let scratch = std::env::temp_dir().join(format!("elpis-{user}"));
        if reach == Reach::ReadOnly {
            return Ok(Vec::new());
        }
        let mut variables = Vec::new();
        for name in CACHES {
            if std::env::var_os(name).is_none() {
                let cache = scratch.join(name.to_lowercase());
                variables.push((name.to_owned(), cache.display().to_string()));
            }
        }
        Ok(variables)
    }

    /// Removes a `commondir` file, which would make git take its hooks and settings from another
    /// folder. Returns whether there was one.
    pub fn remove_git_redirection(&self) -> bool {
        let git = self.workspace.project.join(".git");
        git.join("objects").is_dir() && fs::remove_file(git.join("commondir")).is_ok()
    }
}

/// Their repositories stay as they are, since undo does not watch them.
fn open_added_folders(sandbox: &mut Sandbox, policy: &Policy) {
    let added = existing(policy.added_folders.clone());
    let repositories = added.iter().filter(|folder| **folder != policy.project);
    sandbox.frozen.extend(existing(repositories.map(|folder| folder.join(".git"))));
    sandbox.writable.extend(added);
}

/// Whether a command's output reads as if the sandbox had stopped it.
pub fn looks_denied(output: &str) -> bool {
    let output = output.to_lowercase();
    DENIALS.iter().any(|denial| output.contains(denial))
}

//! Deciding what a command's sandbox holds: which folders are open, and which are closed.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::OnceCell;

use super::caches::Plan;
use super::git_guard::{Audit, SettingsBefore, git_folders};
use super::hidden_files::HiddenFiles;
use super::openings::Openings;
use super::places::{all_but_workspace, credentials, existing, own_paths};
use crate::config::Settings;
use crate::policy::{Confinement, Policy};
use crate::protocol::SandboxKind;
use crate::sys::sandbox::{Backend, KNOWS_MOVES, KNOWS_UNIX_SOCKETS, Namespaces, Sandbox, backend};
use crate::sys::{LockExt, off_thread};
use crate::text::t;
use crate::undo::Undo;
use crate::workspace::Workspace;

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
    /// The layers that the namespaces are asked for.
    caches: OnceLock<Plan>,
    openings: Arc<Mutex<Openings>>,
    pub hidden_files: Arc<Mutex<HiddenFiles>>,
}

impl Confiner {
    pub fn new(settings: Arc<Settings>) -> Self {
        let workspace = Workspace::new(settings.workspace.clone());
        Self {
            openings: Arc::new(Mutex::new(Openings::new(workspace.clone(), settings.home.clone()))),
            workspace,
            hidden_files: Arc::default(),
            caches: OnceLock::new(),
            own: own_paths(&settings),
            settings,
            namespaces: OnceCell::new(),
        }
    }

    pub fn is_available() -> bool {
        backend().is_available()
    }

    pub async fn namespaces(&self) -> Option<&Namespaces> {
        let create = || Namespaces::create(self.caches().layers.clone());
        self.namespaces.get_or_init(create).await.as_ref()
    }

    /// Whether a path in a writable folder can be closed, and hosts can be let through one by one.
    pub async fn is_complete(&self) -> bool {
        backend() == Backend::Seatbelt || self.namespaces().await.is_some()
    }

    fn caches(&self) -> &Plan {
        self.caches.get_or_init(|| match self.settings.sandbox {
            SandboxKind::Off => Plan::default(),
            SandboxKind::Workspace | SandboxKind::ReadOnly => {
                Plan::new(&self.settings, &self.workspace.project, &self.writable())
            }
        })
    }

    pub async fn confinement(&self) -> Confinement {
        if self.settings.sandbox == SandboxKind::Off {
            Confinement::Waived
        } else if !Self::is_available() {
            Confinement::Missing
        } else if !self.is_complete().await && self.exposes_home() {
            Confinement::HomeExposed
        } else {
            Confinement::Sandboxed
        }
    }

    fn exposes_home(&self) -> bool {
        self.writable().iter().any(|folder| self.own[0].starts_with(folder))
    }

    /// For the status line.
    pub fn label(&self, has_network: bool) -> String {
        let label = match self.settings.sandbox {
            SandboxKind::Off => return t!("sandbox.off"),
            _ if !Self::is_available() => return t!("sandbox.missing"),
            SandboxKind::ReadOnly => t!("sandbox.read_only"),
            SandboxKind::Workspace => t!("sandbox.on"),
        };
        if has_network { t!("sandbox.with_network", label = label) } else { label }
    }

    /// Each promise of the sandbox that does not hold here.
    pub async fn shortcomings(&self) -> Vec<String> {
        let keys: &[&str] = match backend() {
            Backend::Missing => &["shortcoming.missing"],
            Backend::Broken => &["shortcoming.broken"],
            _ if self.settings.sandbox == SandboxKind::Off => &["shortcoming.off"],
            Backend::Seatbelt => {
                &["shortcoming.caches", "shortcoming.ports", "shortcoming.settings"]
            }
            Backend::Landlock(version) => return self.shortcomings_of_landlock(version).await,
        };
        keys.iter().map(|key| t!(*key)).collect()
    }

    async fn shortcomings_of_landlock(&self, version: u32) -> Vec<String> {
        let no_mounts = self.namespaces().await.is_none();
        let layers = self.namespaces().await.map_or(0, |made| made.layers().len());
        let all = [
            (no_mounts, "shortcoming.git"),
            (no_mounts, "shortcoming.stores"),
            (no_mounts, "shortcoming.metadata"),
            (no_mounts, "shortcoming.loopback"),
            (no_mounts, "shortcoming.rules"),
            (no_mounts, "shortcoming.remedy"),
            (layers < self.caches().layers.len(), "shortcoming.caches"),
            (version < KNOWS_MOVES, "shortcoming.moves"),
            (no_mounts, "shortcoming.hosts"),
            (no_mounts && self.exposes_home(), "shortcoming.home"),
            (no_mounts && version < 3, "shortcoming.truncate"),
            (version < 6, "shortcoming.signals"),
            (version < KNOWS_UNIX_SOCKETS, "shortcoming.unix"),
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
    pub async fn sandbox(&self, reach: Reach, policy: &Arc<Policy>) -> Option<Sandbox> {
        let is_waived = match reach {
            Reach::ReadOnly => false,
            Reach::Workspace | Reach::Network => self.settings.sandbox == SandboxKind::Off,
            Reach::Anywhere => true,
        };
        if is_waived || !Self::is_available() {
            return None;
        }
        let mut sandbox = Sandbox { guards_inside: self.is_complete().await, ..Sandbox::default() };
        for path in existing(credentials().into_iter().chain(self.own.clone())) {
            sandbox.hidden.extend(all_but_workspace(path, &self.workspace.root));
        }
        if let Some(namespaces) = self.namespaces().await {
            namespaces.put_around(&mut sandbox);
        }
        if reach != Reach::ReadOnly {
            sandbox.network = reach == Reach::Network;
            sandbox = self.open_for_writing(sandbox, policy).await;
        }
        Some(sandbox)
    }

    /// Opens the writable folders, and closes again what in them must not change.
    async fn open_for_writing(&self, mut sandbox: Sandbox, policy: &Arc<Policy>) -> Sandbox {
        sandbox.writable = self.writable();
        if self.settings.sandbox == SandboxKind::ReadOnly {
            // The workspace may lie in a temporary folder, which not every sandbox can close again.
            if !sandbox.guards_inside {
                sandbox.writable.retain(|folder| !self.workspace.root.starts_with(folder));
            }
            sandbox.frozen.push(self.workspace.project.clone());
        } else {
            open_added_folders(&mut sandbox, policy);
        }
        let openings = self.openings.clone();
        let policy = policy.clone();
        off_thread(move || openings.locked().fit(sandbox, &policy)).await
    }

    /// Notes git's hooks and settings before a command. Undo must just have scanned the workspace.
    pub async fn audit_git(&self, sandbox: &Sandbox, undo: &Arc<Undo>) -> Audit {
        let openings = self.openings.clone();
        let sandbox = sandbox.clone();
        let undo = undo.clone();
        off_thread(move || openings.locked().begin_audit(sandbox, undo.git_entries())).await
    }

    /// Keeps the command's harmless changes to them, and returns the names of the others. Undo
    /// must have scanned again.
    pub async fn settle_git(&self, audit: Audit, undo: &Arc<Undo>) -> Vec<String> {
        let openings = self.openings.clone();
        let undo = undo.clone();
        off_thread(move || openings.locked().finish_audit(audit, undo.git_entries())).await
    }

    /// Notes the repository's settings, to tell later which have changed.
    pub async fn git_settings(&self) -> SettingsBefore {
        let workspace = self.workspace.clone();
        let home = self.settings.home.clone();
        off_thread(move || SettingsBefore::read(&workspace, home)).await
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

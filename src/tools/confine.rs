//! Deciding what a command's sandbox holds: which folders are open, and which are closed.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::sync::OnceCell;

use crate::config::{Settings, files};
use crate::policy::{Confinement, Policy, secret_patterns};
use crate::process::{Namespaces, Sandbox, landlock_version};
use crate::protocol::SandboxKind;
use crate::text::t;
use crate::workspace::{self, Workspace};

/// Under the user's home.
const CREDENTIALS: [&str; 24] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".git-credentials",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".npmrc",
    ".cargo/credentials.toml",
    ".cargo/credentials",
    ".password-store",
    ".local/share/keyrings",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".codex",
    ".claude/.credentials.json",
    ".gemini",
    ".elpis",
];
/// Caches in the home folder that their programs cannot do without.
const CACHES: [&str; 3] = ["npm_config_cache", "GOCACHE", "UV_CACHE_DIR"];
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
    /// Read-only, and secret files cannot be opened.
    Look,
    Usual,
    Network,
    Anywhere,
}

pub struct Confiner {
    workspace: Workspace,
    settings: Settings,
    /// elpis's home, store and settings files.
    pub own: Vec<PathBuf>,
    namespaces: OnceCell<Option<Namespaces>>,
}

impl Confiner {
    pub fn new(settings: &Settings, store: &Path) -> Self {
        let database = ["", "-wal", "-shm"]
            .map(|suffix| PathBuf::from(format!("{}{suffix}", store.display())));
        let store = database
            .into_iter()
            .chain([store.with_file_name("locks")])
            .filter(|path| !path.starts_with(&settings.home));
        let home = settings.home.canonicalize().unwrap_or_else(|_| settings.home.clone());
        let own = [home].into_iter().chain(store).chain(settings.files.clone()).collect();
        Self {
            workspace: Workspace::new(settings.workspace.clone()),
            settings: settings.clone(),
            own,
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
        match self.settings.sandbox {
            SandboxKind::Off => Confinement::Waived,
            _ if !Self::is_available() => Confinement::Missing,
            _ if self.namespaces().await.is_none() && self.exposes_home() => {
                Confinement::HomeExposed
            }
            _ => Confinement::Sandboxed,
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
        if self.settings.sandbox == SandboxKind::Off || !Self::is_available() {
            return vec![if Self::is_available() {
                t!("shortcoming.off")
            } else {
                t!("shortcoming.missing")
            }];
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
            folders.extend(
                [self.workspace.root.clone()]
                    .into_iter()
                    .chain(git_folders(&self.workspace.project))
                    .chain(self.settings.writable.clone()),
            );
        }
        real(folders)
    }

    /// `None` runs the command as it is.
    pub async fn sandbox(&self, reach: Reach, policy: &Policy) -> Option<Sandbox> {
        let waived = reach == Reach::Anywhere
            || (reach != Reach::Look && self.settings.sandbox == SandboxKind::Off);
        if waived || !Self::is_available() {
            return None;
        }
        let namespaces = self.namespaces().await.map(Namespaces::descriptors);
        let credentials = std::env::home_dir()
            .into_iter()
            .flat_map(|home| CREDENTIALS.map(|store| home.join(store)));
        let hidden = real(credentials.chain(self.own.clone()))
            .into_iter()
            .flat_map(|path| sparing(path, &self.workspace.root))
            .collect();
        let mut sandbox = Sandbox { hidden, namespaces, ..Sandbox::default() };
        if reach == Reach::Look {
            let near = workspace::walk(&self.workspace.root)
                .standard_filters(false)
                .max_depth(Some(2))
                .build()
                .flatten()
                .take(5000);
            sandbox.unreadable = near
                .filter(|entry| {
                    entry.file_type().is_some_and(|kind| kind.is_file())
                        && policy.hides(entry.path())
                })
                .map(ignore::DirEntry::into_path)
                .collect();
            return Some(sandbox);
        }
        (sandbox.writable, sandbox.network) =
            (self.writable(), self.settings.network || reach == Reach::Network);
        if self.settings.sandbox == SandboxKind::ReadOnly {
            // The workspace may lie in a temporary folder, which only a mount can close again.
            sandbox
                .writable
                .retain(|folder| namespaces.is_some() || !self.workspace.root.starts_with(folder));
            sandbox.frozen.push(self.workspace.project.clone());
        }
        for git in git_folders(&self.workspace.project) {
            // What does not exist cannot be mounted over.
            _ = git.join("objects").exists().then(|| fs::create_dir(git.join("hooks")));
            sandbox.frozen.extend(real(
                ["hooks", "config", "config.worktree", "commondir"].map(|name| git.join(name)),
            ));
        }
        sandbox
            .frozen
            .extend(Some(self.workspace.project.join(".git")).filter(|link| link.is_file()));
        Some(sandbox)
    }

    /// Variables that let everyday programs work in this sandbox.
    pub fn variables(&self, reach: Reach) -> std::io::Result<Vec<(String, String)>> {
        let scratch =
            std::env::temp_dir().join(format!("elpis-{}", rustix::process::geteuid().as_raw()));
        if reach != Reach::Look {
            let unset = CACHES.iter().filter(|name| std::env::var_os(name).is_none());
            return Ok(unset
                .map(|name| {
                    ((*name).to_owned(), scratch.join(name.to_lowercase()).display().to_string())
                })
                .collect());
        }
        // git shows old versions from its objects, which no file permission guards.
        let [secret, ordinary] = secret_patterns();
        let lines = secret
            .iter()
            .map(|pattern| format!("{pattern} -diff\n"))
            .chain(ordinary.iter().map(|pattern| format!("{pattern} !diff\n")));
        let attributes = scratch.join("attributes");
        files::write_private(&attributes, lines.collect::<String>())
            .map_err(|failure| std::io::Error::other(failure.message))?;
        let settings = format!(
            "'core.fsmonitor=false' 'core.attributesFile={}'",
            attributes.display().to_string().replace('\'', r"'\''")
        );
        Ok(vec![
            ("GIT_CONFIG_PARAMETERS".to_owned(), settings),
            ("GIT_OPTIONAL_LOCKS".to_owned(), "0".to_owned()),
        ])
    }

    /// A `commondir` file would make git take its hooks and settings from another folder.
    pub fn remove_git_redirection(&self) -> bool {
        let git = self.workspace.project.join(".git");
        git.join("objects").is_dir() && fs::remove_file(git.join("commondir")).is_ok()
    }
}

pub fn looks_denied(output: &str) -> bool {
    let output = output.to_lowercase();
    DENIALS.iter().any(|denial| output.contains(denial))
}

fn real(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let existing = paths.into_iter().filter(|path| path.exists());
    existing
        .filter_map(|path| path.canonicalize().ok())
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// All of `path`, but for the way to the workspace if that lies inside.
fn sparing(path: PathBuf, workspace: &Path) -> Vec<PathBuf> {
    match workspace.strip_prefix(&path) {
        Err(_) => vec![path],
        Ok(rest) if rest.as_os_str().is_empty() => Vec::new(),
        Ok(_) => path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| sparing(entry.path(), workspace))
            .collect(),
    }
}

/// Where git writes. A `.git` file is followed only to a worktree that points back, or to a
/// submodule of a repository around it, since a repository could point it anywhere.
fn git_folders(project: &Path) -> Vec<PathBuf> {
    let entry = project.join(".git");
    if entry.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return vec![entry];
    }
    let follow = |file: PathBuf| {
        let text = files::read_text(&file).ok()??;
        file.parent()?.join(text.trim().trim_start_matches("gitdir: ")).canonicalize().ok()
    };
    let Some(own) = follow(entry.clone()) else { return Vec::new() };
    let common = own.parent().filter(|folder| folder.ends_with("worktrees")).and_then(Path::parent);
    match common.filter(|_| follow(own.join("gitdir")) == Some(entry)) {
        Some(common) => vec![common.to_owned(), own],
        None if project
            .ancestors()
            .skip(1)
            .any(|outer| own.starts_with(outer.join(".git/modules"))) =>
        {
            vec![own]
        }
        None => Vec::new(),
    }
}

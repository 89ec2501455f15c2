//! The caches of package managers.
//!
//! Commands see the user's own cache under a private layer that takes all their writes. So what has
//! been fetched is there, and nothing that a command writes is ever used outside. Where there can
//! be no layer, a variable sends the program to a cache in the temporary folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::places::existing;
use crate::config::{Settings, files};
use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::files::user_number;
use crate::sys::sandbox::{Layer, Sandbox};

/// How many sessions of one project can have layers at a time.
const SLOTS: usize = 16;

/// One program's cache.
struct Cache {
    name: &'static str,
    folder: PathBuf,
    /// The variable that moves it, if the program can start again from an empty one.
    variable: Option<&'static str>,
    /// Whether to make the folder if it is missing, since nothing else would do.
    is_needed: bool,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn caches(workspace: &Path) -> Vec<Cache> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let common = variable("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
    let cargo = variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    let go_paths = std::env::var_os("GOPATH").unwrap_or_default();
    let go = std::env::split_paths(&go_paths).find(|path| path.is_absolute());
    let go = go.unwrap_or_else(|| home.join("go"));
    let movable = |name, mover, usual| Cache {
        name,
        folder: variable(mover).unwrap_or(usual),
        variable: Some(mover),
        is_needed: false,
    };
    let fixed = |name, folder, is_needed| Cache { name, folder, variable: None, is_needed };
    let uses_go = go.exists() || workspace.join("go.mod").exists();
    let data = variable("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    let pnpm = variable("PNPM_HOME").unwrap_or_else(|| data.join("pnpm"));
    let uses_pnpm = pnpm.exists() || workspace.join("pnpm-lock.yaml").exists();
    let mut all = vec![
        fixed("cargo-registry", cargo.join("registry"), cargo.exists()),
        fixed("cargo-git", cargo.join("git"), cargo.exists()),
        fixed("go", go.join("pkg"), uses_go),
        fixed("maven", home.join(".m2/repository"), false),
        // `node_modules` records where the store is, so it must be the same place outside.
        fixed("pnpm-store", pnpm.join("store"), uses_pnpm),
        fixed("pnpm", common.join("pnpm"), uses_pnpm),
        movable("go-build", "GOCACHE", common.join("go-build")),
        movable(
            "npm",
            "npm_config_cache",
            variable("NPM_CONFIG_CACHE").unwrap_or(home.join(".npm")),
        ),
        movable("pip", "PIP_CACHE_DIR", common.join("pip")),
        movable("uv", "UV_CACHE_DIR", common.join("uv")),
        movable("yarn", "YARN_CACHE_FOLDER", common.join("yarn")),
        movable("bun", "BUN_INSTALL_CACHE_DIR", home.join(".bun/install/cache")),
        movable("corepack", "COREPACK_HOME", common.join("node/corepack")),
        movable("pre-commit", "PRE_COMMIT_HOME", common.join("pre-commit")),
        movable("golangci-lint", "GOLANGCI_LINT_CACHE", common.join("golangci-lint")),
    ];
    if let Some(modules) = variable("GOMODCACHE")
        && !modules.starts_with(go.join("pkg"))
    {
        all.push(fixed("go-modules", modules, true));
    }
    all
}

/// The layers that one session is to have.
#[derive(Default)]
pub struct Plan {
    pub layers: Vec<Layer>,
    /// Two sessions must not mount the same layer, so each locks a set of its own.
    _lock: Option<File>,
}

impl Plan {
    /// A cache that commands may write to anyway gets no layer.
    pub fn new(settings: &Settings, project: &Path, writable: &[PathBuf]) -> Self {
        let mut wanted = Vec::new();
        for cache in caches(&settings.workspace) {
            let overlaps = |path: &Path| {
                writable.iter().any(|open| path.starts_with(open) || open.starts_with(path))
            };
            if cache.is_needed && !overlaps(&cache.folder) {
                fs::create_dir_all(&cache.folder).log_err();
            }
            if let Ok(folder) = cache.folder.canonical()
                && !overlaps(&folder)
            {
                wanted.push((cache.name, folder));
            }
        }
        if wanted.is_empty() {
            return Self::default();
        }
        let Some((slot, lock)) = free_slot(&settings.home, project) else { return Self::default() };
        let layer = |(name, over)| Layer { over, store: slot.join(name) };
        Self { layers: wanted.into_iter().map(layer).collect(), _lock: Some(lock) }
    }
}

/// Each project has layers of its own, so that one cannot poison another's either.
fn slots(home: &Path, project: &Path) -> Vec<PathBuf> {
    let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
    let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    (0..SLOTS).map(|number| home.join("caches").join(format!("{name}-{number}"))).collect()
}

/// Where to read a real path: there if it exists, and in each of the project's layers into which a
/// command has fetched it. Never empty.
pub fn sources_of(path: &Path, settings: &Settings, project: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for cache in caches(&settings.workspace) {
        let Ok(folder) = cache.folder.canonical() else { continue };
        let Ok(inside) = path.strip_prefix(&folder) else { continue };
        for slot in existing(slots(&settings.home, project)) {
            let layer = Layer { over: folder.clone(), store: slot.join(cache.name) };
            let fetched = layer.written().join(inside);
            // A link could lead anywhere, and a device marks what was removed.
            let is_real = fetched.canonical().is_ok_and(|real| real == fetched);
            if is_real && (fetched.is_file() || fetched.is_dir()) {
                sources.push(fetched);
            }
        }
    }
    if sources.is_empty() || path.exists() {
        sources.insert(0, path.to_owned());
    }
    sources
}

fn free_slot(home: &Path, project: &Path) -> Option<(PathBuf, File)> {
    for slot in slots(home, project) {
        files::create_private_dir(&slot).log_err()?;
        let lock = File::create(slot.join("lock")).log_err()?;
        if lock.try_lock().is_ok() {
            return Some((slot.canonical().log_err()?, lock));
        }
    }
    None
}

/// Moves the caches that a command could not write to.
pub fn move_closed_caches(sandbox: &mut Sandbox, workspace: &Path) {
    let user = user_number();
    let spare = std::env::temp_dir().join(format!("elpis-{user}"));
    for cache in caches(workspace) {
        let folder = cache.folder.canonical().unwrap_or(cache.folder);
        if let Some(name) = cache.variable
            && !sandbox.can_write(&folder)
        {
            let moved = spare.join(name.to_lowercase());
            sandbox.variables.push((name.to_owned(), moved.display().to_string()));
        }
    }
}

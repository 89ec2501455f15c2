//! Which ignored files undo covers: those that a person would miss, within a budget.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::tree::{Tree, Uncovered};
use crate::text::is_among;
use crate::workspace::text_file::TextFile;

/// An ignored folder is covered whole or not at all, up to these sizes.
const FOLDER_LIMIT: Usage = Usage { entries: 1000, bytes: 32 << 20 };
const TOTAL_LIMIT: Usage = Usage { entries: 5000, bytes: 128 << 20 };
/// A file such as `.env`, which a data folder must never crowd out of the budget.
const SMALL_FILE: u64 = 64 << 10;

/// Folders of dependencies and of build output.
const GENERATED_FOLDERS: &str = "node_modules bower_components jspm_packages .pnpm-store .yarn \
    vendor Pods Carthage .bundle deps .venv venv .tox .nox .eggs site-packages __pypackages__ .pixi \
    .conda .direnv .terraform target build _build .build dist out obj zig-out DerivedData \
    dist-newstyle .stack-work .dart_tool .gradle .next .nuxt .output .svelte-kit .angular .expo \
    .docusaurus storybook-static _site coverage htmlcov .nyc_output";
const CACHE_NAMES: &str = ".cache .pytest_cache .mypy_cache .ruff_cache .hypothesis .parcel-cache \
    .sass-cache .turbo .vite .zig-cache .eslintcache .coverage .DS_Store Thumbs.db";
const CACHE_EXTENSIONS: &str = "pyc pyo o obj a so dylib class gcda gcno tsbuildinfo egg-info swp";
/// A folder that holds one of these says of itself that a tool made it.
const GENERATED_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];
/// Folders beside the caches whose tools put a `.gitignore` in them. No build reads one unasked.
const SELF_IGNORING: &str = ".venv venv .tox .nox htmlcov";

/// How much of the budget for ignored files is taken.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    entries: u64,
    bytes: u64,
}

/// What is never covered, whether or not it is ignored.
pub fn never_covered(name: &OsStr) -> Option<Uncovered> {
    let name = name.to_str()?;
    if name == ".git" {
        return Some(Uncovered::Repository);
    }
    // SQLite makes its shared-memory file anew from the database and its log.
    let is_shared_memory = name.ends_with("-shm") && name.contains('.');
    (name == "__pycache__" || is_shared_memory).then_some(Uncovered::Cache)
}

/// Whether a file or a folder is a cache, or holds what was installed or what tests leave behind.
pub fn is_disposable(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    is_among(CACHE_NAMES, &name)
        || is_among("node_modules __pycache__ .tox .nyc_output coverage", &name)
        || is_among(CACHE_EXTENSIONS, &extension)
        || has_generated_mark(path)
}

fn has_generated_mark(folder: &Path) -> bool {
    GENERATED_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether this is a tool's own folder, such as `.pytest_cache`, with a `.gitignore` that hides all
/// of it. Only known names count, or a command could hide any new folder from its review.
pub fn ignores_itself(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // mypy writes its `.gitignore` only when it ends.
    if name == ".mypy_cache" {
        return true;
    }
    if !is_among(CACHE_NAMES, &name) && !is_among(SELF_IGNORING, &name) {
        return false;
    }
    let Ok(Some(bytes)) = TextFile::read(&path.join(".gitignore")) else { return false };
    let text = String::from_utf8_lossy(&bytes);
    let patterns = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    patterns.eq(["*"])
}

/// All that is not covered and that no tool could make again.
pub fn irreplaceable(tree: &Tree) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (folder, listed) in tree {
        for (name, entry) in &listed.entries {
            match entry.node.uncovered() {
                Some(Uncovered::Repository | Uncovered::Beyond | Uncovered::NoRoom) => {
                    paths.push(folder.join(name));
                }
                Some(Uncovered::Cache | Uncovered::Generated) | None => {}
            }
        }
    }
    paths
}

/// What a tool made and can make again, among the ignored.
fn generated(path: &Path, is_folder: bool) -> Option<Uncovered> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    if is_among(CACHE_NAMES, &name) || is_among(CACHE_EXTENSIONS, &extension) {
        return Some(Uncovered::Cache);
    }
    let is_generated = if is_folder {
        is_among(GENERATED_FOLDERS, &name) || has_generated_mark(path)
    } else {
        extension == "log"
    };
    is_generated.then_some(Uncovered::Generated)
}

impl Usage {
    pub fn of(tree: &Tree) -> Self {
        let mut usage = Self::default();
        for (_, entry) in tree.values().flat_map(|folder| &folder.entries) {
            if entry.ignored && entry.node.uncovered().is_none() {
                usage = usage.with(Self { entries: 1, bytes: entry.size });
            }
        }
        usage
    }

    fn with(self, more: Self) -> Self {
        Self { entries: self.entries + more.entries, bytes: self.bytes + more.bytes }
    }

    fn fits(self, limit: Self) -> bool {
        self.entries <= limit.entries && self.bytes <= limit.bytes
    }

    /// Why an ignored folder is not covered, if it is not. Its files are counted as they are met.
    pub fn refuses_folder(&mut self, path: &Path) -> Option<Uncovered> {
        if let Some(why) = generated(path, true) {
            return Some(why);
        }
        if !measure(path).is_some_and(|folder| self.with(folder).fits(TOTAL_LIMIT)) {
            return Some(Uncovered::Beyond);
        }
        self.entries += 1;
        None
    }

    /// The same for an ignored file, which may lie among others that are not ignored.
    pub fn refuses_file(
        &mut self,
        path: &Path,
        bytes: u64,
        stands_alone: bool,
    ) -> Option<Uncovered> {
        if let Some(why) = generated(path, false) {
            return Some(why);
        }
        let with_it = self.with(Self { entries: 1, bytes });
        let is_always_covered = stands_alone && bytes <= SMALL_FILE;
        if !is_always_covered && !with_it.fits(TOTAL_LIMIT) {
            return Some(Uncovered::Beyond);
        }
        *self = with_it;
        None
    }
}

/// What a folder would take. `None` as soon as that is over the limit for one.
fn measure(folder: &Path) -> Option<Usage> {
    let mut usage = Usage::default();
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().ok()?.flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let path = entry.path();
            usage.entries += 1;
            let is_covered = never_covered(&entry.file_name()).is_none()
                && generated(&path, metadata.is_dir()).is_none();
            if is_covered && metadata.is_dir() {
                pending.push(path);
            } else if is_covered {
                usage.bytes += metadata.len();
            }
            if !usage.fits(FOLDER_LIMIT) {
                return None;
            }
        }
    }
    Some(usage)
}

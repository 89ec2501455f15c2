//! The project's scripts that a hook's command line names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use globset::Glob;
use regex::Regex;

use crate::config::expand_home;
use crate::protocol::{Hash, MAX_INPUT_BYTES};
use crate::sys::files;
use crate::text::is_among;
use crate::workspace::{Workspace, resolve_word};

const EXTENSIONS: &str = "awk bash cjs cts fish jq js lua mjs mts php pl ps1 py rb sed sh ts zsh";
/// What runs the file that is named after it, whatever that is called.
const INTERPRETERS: &str = ". bash bun dash node perl php python python3 ruby sh source zsh";

/// What the shell fills in. In a path, that is nearly always the project's folder.
static EXPANSION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+|`[^`]*`").ok());

/// Each script's path within the project, and the hash of what it holds now.
pub type Scripts = BTreeMap<PathBuf, Hash>;

/// It reads the line in several ways, since to find too many only asks once more.
pub fn named_in(line: &str, workspace: &Workspace) -> Scripts {
    let filled = match &*EXPANSION {
        Some(expansion) => expansion.replace_all(line, ".").into_owned(),
        None => line.to_owned(),
    };
    let readings = [shlex::split(&filled).unwrap_or_default(), pieces(&filled), pieces(line)];
    let mut folders = vec![workspace.root.clone(), workspace.project.clone()];
    for word in &readings[1] {
        for base in [&workspace.root, &workspace.project] {
            let folder = base.join(word);
            if word != "." && folder.is_dir() {
                folders.push(folder);
            }
        }
    }
    let mut scripts = Scripts::new();
    for words in &readings {
        let mut before = "";
        for word in words {
            for path in folders.iter().flat_map(|folder| files_meant(folder, word)) {
                // A link in the project counts wherever it leads.
                let real = resolve_word(&workspace.root, &path.to_string_lossy());
                let inside =
                    real.strip_prefix(&workspace.project).or(path.strip_prefix(&workspace.project));
                if let Ok(inside) = inside
                    && let Some(hash) = hash_of_script(&path, before)
                {
                    scripts.insert(inside.components().collect(), hash);
                }
            }
            if !word.starts_with('-') {
                before = word;
            }
        }
    }
    scripts
}

/// Those of its scripts that nothing has written to since this time.
pub fn untouched_since(time: SystemTime, line: &str, workspace: &Workspace) -> Scripts {
    let mut scripts = named_in(line, workspace);
    scripts.retain(|path, _| {
        let Ok(file) = files::stat(&workspace.project.join(path)) else { return false };
        file.changed.time() <= time
    });
    scripts
}

/// The path that a word is in this folder, or the files that a glob at its end stands for.
fn files_meant(folder: &Path, word: &str) -> Vec<PathBuf> {
    let path = folder.join(expand_home(word));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A glob with no folder before it is what a formatter works on.
    if !word.contains('/') || !name.contains(['*', '?', '[']) {
        return vec![path];
    }
    let Ok(glob) = Glob::new(&name).map(|glob| glob.compile_matcher()) else { return Vec::new() };
    let entries = path.with_file_name("").read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| glob.is_match(entry.file_name())).map(|entry| entry.path()).collect()
}

/// The line cut at whatever may end a word, inside quotes too.
fn pieces(line: &str) -> Vec<String> {
    let unquoted = line.replace(['"', '\''], "");
    let pieces = unquoted.split(|c: char| c.is_whitespace() || ";&|()<>=`".contains(c));
    pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect()
}

/// `None` for what is only data, such as the log that a hook appends to.
fn hash_of_script(path: &Path, word_before: &str) -> Option<Hash> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let program_before = word_before.rsplit('/').next().unwrap_or_default();
    let is_script = files::stat_of_target(path).is_ok_and(|file| file.is_executable())
        || is_among(EXTENSIONS, &extension)
        || is_among(INTERPRETERS, program_before);
    if !is_script {
        return None;
    }
    let mut bytes = metadata.len().to_le_bytes().to_vec();
    File::open(path).ok()?.take(MAX_INPUT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(Hash::of(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::Canonical;

    #[test]
    fn a_script_is_found_however_the_line_names_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonical().unwrap();
        fs::create_dir(root.join("ci")).unwrap();
        for name in ["ci/guard.py", "ci/my guard.sh", "ci/plain", "ci/log.txt"] {
            fs::write(root.join(name), "").unwrap();
        }
        files::symlink(Path::new("/bin/sh"), &root.join("link")).unwrap();
        for (line, expected) in [
            (r#"D="$CLAUDE_PROJECT_DIR/ci"; python3 "$D/guard.py""#, "ci/guard.py"),
            ("for each in ci/*.py; do python3 $each; done", "ci/guard.py"),
            ("./link", "link"),
            ("python3 ci/guard.py >> ci/log.txt", "ci/guard.py"),
            (r#""$CLAUDE_PROJECT_DIR"/ci/guard.py"#, "ci/guard.py"),
            ("uv run ${CLAUDE_PROJECT_DIR:-.}/ci/guard.py;true", "ci/guard.py"),
            (r#"python3 "$(git rev-parse --show-toplevel)/ci/guard.py""#, "ci/guard.py"),
            ("bash -c 'cd ci && ./guard.py'", "ci/guard.py"),
            ("echo $(ci/guard.py)", "ci/guard.py"),
            (r#"sh "$PWD/ci/my guard.sh""#, "ci/my guard.sh"),
            ("/bin/bash -e ci/plain | tee -a ci/log.txt", "ci/plain"),
        ] {
            let found = named_in(line, &Workspace::new(root.clone()));
            assert_eq!(Vec::from_iter(found.keys()), [Path::new(expected)], "{line}");
        }
    }
}

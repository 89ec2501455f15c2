//! Which of git's settings are harmless, and taking only those from a changed file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;

use crate::workspace::{git, real_path};

/// By section, the settings that name no program and no file to read or write. A `*` stands for
/// any subsection. What is not listed is refused, since git and its extensions keep adding more.
const HARMLESS: [(&str, &str); 32] = [
    ("am", "threeway keepcr"),
    ("apply", "whitespace ignorewhitespace"),
    ("author", "name email"),
    ("branch", "autosetupmerge autosetuprebase sort"),
    ("branch.*", "remote pushremote merge rebase description"),
    ("checkout", "defaultremote guess"),
    ("commit", "gpgsign verbose cleanup status"),
    ("committer", "name email"),
    ("core", "repositoryformatversion filemode bare logallrefupdates ignorecase symlinks"),
    ("core", "autocrlf eol safecrlf whitespace quotepath abbrev precomposeunicode commentchar"),
    ("core", "sparsecheckout sparsecheckoutcone longpaths untrackedcache compression"),
    ("diff", "algorithm renames renamelimit context colormoved noprefix mnemonicprefix"),
    ("extensions", "objectformat refstorage"),
    ("fetch", "prune prunetags"),
    ("gc", "auto autodetach"),
    ("grep", "linenumber patterntype"),
    ("init", "defaultbranch"),
    ("lfs", "repositoryformatversion"),
    ("log", "date decorate follow abbrevcommit"),
    ("maintenance", "auto"),
    ("merge", "ff conflictstyle log renames renamelimit autostash"),
    ("pull", "rebase ff"),
    ("push", "default autosetupremote followtags"),
    ("rebase", "autosquash autostash updaterefs"),
    ("remote", "pushdefault"),
    ("remote.*", "url pushurl fetch push tagopt prune mirror promisor partialclonefilter"),
    ("rerere", "enabled autoupdate"),
    ("status", "short branch showuntrackedfiles"),
    ("submodule", "active recurse"),
    ("submodule.*", "url active branch ignore"),
    ("tag", "gpgsign sort"),
    ("user", "name email useconfigonly"),
];

/// Each setting's values, in their order.
type Values = BTreeMap<String, Vec<String>>;

/// Judges changes to the settings of one workspace's repositories.
#[derive(Clone)]
pub struct Sieve {
    pub workspace: PathBuf,
    /// A folder to work in, which no command can reach.
    pub private: PathBuf,
}

/// A settings file with the harmless changes made.
pub struct Sifted {
    pub text: Vec<u8>,
    /// The settings whose changes were left out.
    pub refused: Vec<String>,
}

impl Sieve {
    /// Makes in `onto` the harmless ones of the changes from `before` to `after`. All three are
    /// versions of a file in the folder `git`.
    pub fn sift(&self, git: &Path, before: &[u8], after: &[u8], onto: &[u8]) -> io::Result<Sifted> {
        let before = self.parse(before)?;
        let after = self.parse(after)?;
        let present = self.parse(onto)?;
        let result = self.file_with(onto)?;
        let mut refused = Vec::new();
        let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for key in keys {
            if before.get(key) == after.get(key) {
                continue;
            }
            let values = after.get(key).map_or(&[][..], Vec::as_slice);
            if !self.is_harmless(git, key, values) {
                refused.push(key.clone());
                continue;
            }
            if present.contains_key(key) {
                self.config(&result, &["--unset-all", key])?;
            }
            for value in values {
                self.config(&result, &["--add", key, value])?;
            }
        }
        Ok(Sifted { text: fs::read(result.path())?, refused })
    }

    fn is_harmless(&self, git: &Path, key: &str, values: &[String]) -> bool {
        if key == "core.worktree" {
            let is_inside = |value: &String| {
                real_path(&git.join(value)).is_ok_and(|tree| tree.starts_with(&self.workspace))
            };
            return values.iter().all(is_inside);
        }
        let Some((section, rest)) = key.split_once('.') else { return false };
        if matches!(section, "advice" | "color") {
            return true;
        }
        let (section, name) = match rest.rsplit_once('.') {
            Some((_, name)) => (format!("{section}.*"), name),
            None => (section.to_owned(), rest),
        };
        let is_listed = HARMLESS.iter().any(|(listed, names)| {
            *listed == section && names.split(' ').any(|listed| listed == name)
        });
        let is_address =
            matches!(name, "url" | "pushurl" | "remote" | "pushremote" | "pushdefault");
        is_listed && !(is_address && values.iter().any(|value| names_a_program(value)))
    }

    pub(super) fn parse(&self, text: &[u8]) -> io::Result<Values> {
        let listing =
            self.config(&self.file_with(text)?, &["--list", "--null", "--no-includes"])?;
        let mut values = Values::new();
        for entry in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            values.entry(key.to_owned()).or_default().push(value.to_owned());
        }
        Ok(values)
    }

    fn file_with(&self, text: &[u8]) -> io::Result<NamedTempFile> {
        let file = NamedTempFile::new_in(&self.private)?;
        fs::write(file.path(), text)?;
        Ok(file)
    }

    fn config(&self, file: &NamedTempFile, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let path = file.path().to_string_lossy();
        git::output(Path::new("/"), &[&["config", "--file", &path], arguments].concat())
    }
}

/// Whether git would hand this address to a helper program, or to ssh as an option.
fn names_a_program(address: &str) -> bool {
    let is_scheme =
        |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    if address.split_once("::").is_some_and(|(helper, _)| is_scheme(helper)) {
        return true;
    }
    match address.split_once("://") {
        Some((scheme, rest)) => {
            rest.starts_with('-') || !matches!(scheme, "https" | "http" | "ssh" | "git" | "file")
        }
        None => address.starts_with('-'),
    }
}

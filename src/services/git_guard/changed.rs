//! Which of the repository's settings a command changed. Undo does not keep those.

use std::fs;
use std::path::PathBuf;

use super::folders::{git_folders, with_submodules};
use super::settings::Sieve;
use crate::sys::LogErr;
use crate::workspace::Workspace;

/// The settings files of the repository and its submodules, as they were before a command.
pub struct SettingsBefore {
    sieve: Sieve,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl SettingsBefore {
    /// `private` is a folder that no command can reach.
    pub fn read(workspace: &Workspace, private: PathBuf) -> Self {
        let mut files = Vec::new();
        for git in with_submodules(git_folders(&workspace.project)) {
            let config = git.join("config");
            if let Ok(bytes) = fs::read(&config) {
                files.push((config, bytes));
            }
        }
        Self { sieve: Sieve { workspace: workspace.root.clone(), private }, files }
    }

    /// The names of the settings that differ now. An address comes with its new value.
    pub fn changed(self) -> Vec<String> {
        let mut names = Vec::new();
        for (config, before) in &self.files {
            let now = fs::read(config).unwrap_or_default();
            if now == *before {
                continue;
            }
            let (Some(before), Some(now)) =
                (self.sieve.parse(before).log_err(), self.sieve.parse(&now).log_err())
            else {
                names.push(config.display().to_string());
                continue;
            };
            names.extend(before.keys().filter(|key| !now.contains_key(*key)).cloned());
            for (key, values) in now.iter().filter(|(key, new)| before.get(*key) != Some(new)) {
                if key.ends_with("url") {
                    names.extend(values.iter().map(|url| format!("{key}={}", without_login(url))));
                } else {
                    names.push(key.clone());
                }
            }
        }
        names
    }
}

fn without_login(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

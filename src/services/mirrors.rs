//! The settings files of package managers, which name mirrors and can hold their tokens.

use std::path::PathBuf;

use super::scratch::Scratch;
use crate::config::files;
use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::sandbox::{Replacement, Sandbox};

/// Under the user's home. npm's is the only one that is hidden when it has no stand-in.
const NPM: &str = ".npmrc";
const OTHERS: [&str; 9] = [
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
    ".cargo/config.toml",
    ".cargo/config",
];

/// How the names of credentials end.
const CREDENTIALS: [&str; 6] = ["token", "password", "secret", "_auth", "authident", "authkey"];

/// Gives the sandbox a copy without credentials in place of each file that has any.
pub fn keep_mirrors(sandbox: &mut Sandbox, scratch: &Scratch) {
    let Some(home) = std::env::home_dir() else { return };
    for (number, name) in [NPM].into_iter().chain(OTHERS).enumerate() {
        let Ok(path) = home.join(name).canonical() else { continue };
        // A link must not bring out what is hidden for another reason.
        let is_own_hiding = |hidden: &PathBuf| name == NPM && *hidden == path;
        let mut hidings = sandbox.hidden.iter().filter(|hidden| path.starts_with(hidden));
        if !hidings.all(is_own_hiding) {
            continue;
        }
        let Some(text) = files::read_text(&path).log_err().flatten() else { continue };
        let plain = without_credentials(&text);
        if name != NPM && plain == text {
            continue;
        }
        let copy = format!("settings-{number}");
        let Some(by) = scratch.put(&copy, plain.as_bytes()).log_err() else { continue };
        if sandbox.namespaces.is_some() {
            sandbox.hidden.retain(|hidden| *hidden != path);
            sandbox.replaced.push(Replacement { path, by });
        } else if name == NPM && std::env::var_os("NPM_CONFIG_USERCONFIG").is_none() {
            sandbox.variables.push(("NPM_CONFIG_USERCONFIG".to_owned(), by.display().to_string()));
        }
    }
}

/// Comments go too, since they may hold an old credential.
fn without_credentials(text: &str) -> String {
    let mut plain = String::new();
    for line in text.split_inclusive('\n') {
        if !line.trim_start().starts_with(['#', ';']) && !sets_credential(line) {
            plain += &without_logins(line);
        }
    }
    plain
}

fn sets_credential(line: &str) -> bool {
    let line = line.trim_end().to_lowercase();
    let mut words = line.split(['=', ':', ' ', '\t', '"', '\'']).filter(|word| !word.is_empty());
    // The last word is a value, and no name.
    words.next_back();
    words.any(|word| {
        matches!(word, "key" | "otp") || CREDENTIALS.iter().any(|ending| word.ends_with(ending))
    })
}

/// Takes `user:password@` out of each web address.
fn without_logins(line: &str) -> String {
    let mut plain = String::new();
    for part in line.split_inclusive("://") {
        let is_address = plain.ends_with("http://") || plain.ends_with("https://");
        let host_end = part.find(['/', ' ', ',']).unwrap_or(part.len());
        match part[..host_end].rfind('@') {
            Some(at) if is_address => plain += &part[at + 1..],
            Some(_) | None => plain += part,
        }
    }
    plain
}

//! Keeping git from doing half a job.
//!
//! Where git cannot write a file of the checkout, it warns, moves HEAD all the same and succeeds.
//! So where a part of the checkout is closed, `whole.sh` stands before git on the `PATH`.

use std::path::{Path, PathBuf};

use crate::services::scratch::Scratch;
use crate::sys::LogErr;
use crate::sys::programs;
use crate::sys::sandbox::Sandbox;

/// How the script's refusal starts.
pub const REFUSAL: &str = "git was not run, since it would change files that are closed to it:";

/// Puts the script before git if that is needed. `denied` are the paths that rules close.
pub fn wrap_git(sandbox: &mut Sandbox, project: &Path, denied: &[PathBuf], scratch: &Scratch) {
    // Each is a list of pathspecs for closed files.
    let mut closed = Vec::new();
    if !sandbox.can_write(project) {
        closed.push(format!(":/ {}", pathspecs("top,literal,exclude", &sandbox.writable, project)));
    }
    let by_rule = pathspecs("top,literal", denied, project);
    if !by_rule.is_empty() {
        closed.push(by_rule);
    }
    if closed.is_empty() {
        return;
    }
    let Ok(search) = std::env::var("PATH") else { return };
    let Some(git) = programs::find("git") else { return };
    let mut script = format!(
        "#!/bin/sh\ngit={}\ntop={}\nrefusal={}\nclosed() {{\n",
        quoted(&git.to_string_lossy()),
        quoted(&project.to_string_lossy()),
        quoted(REFUSAL)
    );
    for list in closed {
        script += &format!("    \"$git\" -C \"$top\" \"$@\" -- {list}\n");
    }
    script += "}\n";
    script += include_str!("whole.sh");
    if scratch.put("git", script.as_bytes()).log_err().is_some() {
        let search = format!("{}:{search}", scratch.path().display());
        sandbox.variables.push(("PATH".to_owned(), search));
    }
}

/// Those of the paths that are in the project, as words for the shell.
fn pathspecs(magic: &str, paths: &[PathBuf], project: &Path) -> String {
    let mut words = Vec::new();
    for path in paths {
        if let Ok(inner) = path.strip_prefix(project) {
            words.push(quoted(&format!(":({magic}){}", inner.display())));
        }
    }
    words.join(" ")
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

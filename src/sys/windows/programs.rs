//! The programs that every system has, under its own names. The shell is Git's bash.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::text::t;

/// Runs a line in the language that all shells share.
pub const PLAIN_SHELL: &str = "bash";
/// The system, as the model is told of it.
pub const SYSTEM: &str = "windows (commands run in Git Bash)";
/// Opens a web address, which is its last argument. Unlike `start`, no shell reads that.
pub const BROWSER: &str = "rundll32 url.dll,FileProtocolHandler";
/// Prints the clipboard as a PNG.
pub const CLIPBOARD_READERS: &[(&str, &[&str])] = &[(
    "powershell",
    &[
        "-NoProfile",
        "-Command",
        "$png = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($png, 'Png'); \
         $png.WriteTo([Console]::OpenStandardOutput())",
    ],
)];
/// The variables without which git would not run, or not find the user's settings.
pub const NEEDED_VARIABLES: &[&str] =
    &["PATH", "HOME", "HOMEDRIVE", "HOMEPATH", "USERPROFILE", "SystemRoot", "TEMP", "ProgramData"];
/// The variables that name where Git's installer puts it, and its place beneath each.
const INSTALLATIONS: [(&str, &str); 3] =
    [("ProgramFiles", "Git"), ("ProgramFiles(x86)", "Git"), ("LOCALAPPDATA", r"Programs\Git")];

/// The program of this name on `PATH`, with any of the endings in `PATHEXT`, such as `.cmd`.
pub fn find(name: &str) -> Option<PathBuf> {
    which::which_global(name).ok()
}

/// The shell of the model's commands: the one in `GIT_BASH_PATH`, or else Git's.
pub fn bash() -> Option<PathBuf> {
    if let Some(chosen) = std::env::var_os("GIT_BASH_PATH") {
        return Some(PathBuf::from(chosen)).filter(|path| path.is_file());
    }
    let mut installations = Vec::new();
    if let Some(git) = find("git") {
        // It is in `cmd`, or in `mingw64\bin`.
        installations.extend(git.ancestors().skip(2).take(2).map(Path::to_owned));
    }
    for (variable, place) in INSTALLATIONS {
        if let Some(folder) = std::env::var_os(variable) {
            installations.push(Path::new(&folder).join(place));
        }
    }
    // The `bash` on `PATH` is usually WSL's, which would run commands on another system.
    installations.into_iter().map(|git| git.join(r"bin\bash.exe")).find(|bash| bash.is_file())
}

pub(in crate::sys) fn required_bash() -> io::Result<PathBuf> {
    bash().ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, t!("process.no_git_bash")))
}

/// Fails, with what to do about it, where no command can run.
pub fn check_shell() -> io::Result<()> {
    required_bash().map(drop)
}

/// A `!command` runs in the same bash as the model's do.
pub fn users_shell() -> Option<OsString> {
    None
}

pub const USUAL_EDITOR: &str = "notepad";

/// Runs `editor`, which is a program's path, or a program and its arguments, on a file.
pub fn editing(editor: &str, file: &Path) -> io::Result<Command> {
    let mut words = vec![editor.to_owned()];
    if !Path::new(editor).is_file() {
        words = shlex::split(&editor.replace('\\', "/")).unwrap_or(words);
    }
    let (name, arguments) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(find(name).unwrap_or_else(|| name.into()));
    command.args(arguments).arg(file);
    Ok(command)
}

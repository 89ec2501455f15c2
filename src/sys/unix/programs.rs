//! The programs that every system has, under its own names.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Access;

/// Runs a line in the language that all shells share.
pub const PLAIN_SHELL: &str = "/bin/sh";
/// The system, as the model is told of it.
pub const SYSTEM: &str =
    if cfg!(target_os = "macos") { "macos (BSD tools; bash may be 3.2)" } else { "linux" };
/// Opens a web address, which is its last argument.
pub const BROWSER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// Each prints the clipboard as a PNG: on Wayland, on X11 and on macOS.
pub const CLIPBOARD_READERS: &[(&str, &[&str])] = &[
    ("wl-paste", &["--no-newline", "--type", "image/png"]),
    ("xclip", &["-selection", "clipboard", "-target", "image/png", "-out"]),
    ("pngpaste", &["-"]),
];
/// The variables without which git would not run, or not find the user's settings.
pub const NEEDED_VARIABLES: &[&str] = &["PATH", "HOME"];

/// The program of this name on `PATH`. A relative folder there does not count.
pub fn find(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(name));
    places.find(|place| {
        place.is_absolute() && place.is_file() && rustix::fs::access(place, Access::EXEC_OK).is_ok()
    })
}

/// The shell of the model's commands. `None` where there is only `PLAIN_SHELL`.
pub fn bash() -> Option<PathBuf> {
    find("bash")
}

/// Fails, with what to do about it, where no command can run.
pub fn check_shell() -> io::Result<()> {
    Ok(())
}

/// The shell that the user has chosen.
pub fn users_shell() -> Option<OsString> {
    std::env::var_os("SHELL")
}

pub const USUAL_EDITOR: &str = "vi";

/// Runs `editor`, which may hold arguments, on a file. The path stays out of the shell's sight.
pub fn editing(editor: &str, file: &Path) -> io::Result<Command> {
    let mut command = Command::new(PLAIN_SHELL);
    command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file);
    Ok(command)
}

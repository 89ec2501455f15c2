//! Turning a `Program`, which is written as for Unix, into what Windows can start.

use std::io;
use std::path::Path;

use tokio::process::Command;

use super::streams::SideFile;
use crate::sys::process::program::{Program, SIDE_FILE};
use crate::sys::windows::programs::{find, required_bash};
use crate::text;

/// Git's bash cuts a long argument short and reads its backslashes in a way of its own, so the
/// line goes in this variable.
const LINE: &str = "LINE_FOR_BASH";

pub fn command_for(program: &Program, side_file: Option<&SideFile>) -> io::Result<Command> {
    let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let is_shell = Path::new(name).file_stem().is_some_and(|stem| stem == "bash" || stem == "sh");
    let mut command = match arguments {
        [option, line] if is_shell && option == "-c" => through_bash(line, side_file)?,
        // Only bash knows a path such as `/usr/bin/env`.
        _ if is_shell || name.starts_with('/') => {
            let name = if is_shell { "bash" } else { name };
            let mut line = text::shell_word(name).into_owned();
            for argument in arguments {
                line += &format!(" {}", text::shell_word(argument));
            }
            through_bash(&line, None)?
        }
        _ => {
            // The standard library quotes the arguments of a `.cmd` program for `cmd`.
            let mut command = Command::new(find_from(&program.folder, name));
            command.args(arguments);
            command
        }
    };
    for name in &program.unset {
        command.env_remove(name);
    }
    command.envs(program.env.iter().cloned()).current_dir(&program.folder);
    Ok(command)
}

fn through_bash(line: &str, side_file: Option<&SideFile>) -> io::Result<Command> {
    let mut start = format!("unset {LINE}; ");
    if let Some(side_file) = side_file {
        let path = text::slashed(side_file.path());
        start += &format!("exec {SIDE_FILE}<>{}; ", text::shell_word(&path));
    }
    let mut command = Command::new(required_bash()?);
    command.args(["-c", &format!("eval \"${LINE}\"")]).env(LINE, start + line);
    Ok(command)
}

/// A bare name is looked for on `PATH` only, so that no file of a project's can take its place.
fn find_from(folder: &Path, name: &str) -> std::path::PathBuf {
    if name.contains(['/', '\\']) {
        let path = folder.join(name);
        return which::which(&path).unwrap_or(path);
    }
    find(name).unwrap_or_else(|| name.into())
}

//! Running one hook's program, within its time and a bound on what it prints.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::hook::Hook;
use crate::config::{Settings, project_root};
use crate::sys::process::{PipeReader, Program, Report, input_pipe, output_pipe};
use crate::text::{self, t};

/// A hook that prints more than this on either stream is stopped.
const MOST_OUTPUT_BYTES: usize = 1 << 20;
/// How long the pipes are read after the program has ended, since a child may hold them open.
const DRAIN: Duration = Duration::from_millis(100);

/// A program that ended by itself.
#[derive(Debug, Default)]
pub struct Exited {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The error says, for the user, why it did not end by itself. Dropping the future ends it.
pub async fn run(hook: &Hook, input: &str, settings: &Settings) -> Result<Exited, String> {
    let running = communicate(program(hook, settings), input, hook.timeout);
    match timeout(hook.timeout, running).await {
        Ok(ended) => ended.map_err(|error| error.to_string()),
        Err(_) => Err(t!("hooks.timeout", time = text::duration(hook.timeout.as_millis() as u64))),
    }
}

fn program(hook: &Hook, settings: &Settings) -> Program {
    // A file in the folder of the workspace speaks of that folder, and any other of the project.
    let is_workspaces = hook.file.ancestors().nth(2) == Some(&settings.workspace);
    let project =
        if is_workspaces { settings.workspace.clone() } else { project_root(&settings.workspace) };
    let project_text = text::slashed(&project);
    let mut arguments = Vec::new();
    match &hook.arguments {
        Some(given) => {
            for word in std::iter::once(&hook.command).chain(given) {
                arguments.push(word.replace("${CLAUDE_PROJECT_DIR}", &project_text));
            }
        }
        None => arguments.extend(["bash".to_owned(), "-c".to_owned(), hook.command.clone()]),
    }
    Program {
        arguments,
        folder: project,
        env: vec![("CLAUDE_PROJECT_DIR".to_owned(), project_text)],
        unset: settings.secrets.variables(),
        ..Program::default()
    }
}

/// What the program leaves running in the background may go on for `patience`.
async fn communicate(program: Program, input: &str, patience: Duration) -> io::Result<Exited> {
    let (mut to_input, their_input) = input_pipe()?;
    let (from_output, their_output) = output_pipe()?;
    let (from_errors, their_errors) = output_pipe()?;
    let mut child = program.spawn([their_input, their_output, their_errors]).await?;

    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let writing = async move {
        // A hook need not read its input.
        _ = to_input.write_all(input.as_bytes()).await;
        Ok(())
    };
    let talking = async {
        tokio::try_join!(writing, read(from_output, &mut stdout), read(from_errors, &mut stderr))
    };
    let ending = async {
        child.report().await;
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        biased;
        talked = talking => { talked?; }
        () = ending => {}
    }
    let status = match child.report().await {
        Report::Exited { status, leftover } => {
            if leftover {
                tokio::task::spawn_local(async move { timeout(patience, child.wait_all()).await });
            }
            status
        }
        Report::NotStarted(cause) => return Err(io::Error::other(cause)),
        Report::Holding(_) => return Err(io::ErrorKind::InvalidData.into()),
    };
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    let stderr = String::from_utf8_lossy(&stderr).into_owned();
    Ok(Exited { status, stdout, stderr })
}

async fn read(mut pipe: PipeReader, bytes: &mut Vec<u8>) -> io::Result<()> {
    while pipe.read_buf(bytes).await? > 0 {
        if bytes.len() > MOST_OUTPUT_BYTES {
            let size = text::size(MOST_OUTPUT_BYTES as u64);
            return Err(io::Error::other(t!("hooks.flood", size = size)));
        }
    }
    Ok(())
}

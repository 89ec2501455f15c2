//! Running the user's command that prints a key.

use std::collections::BTreeMap;
use std::io;

use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

use super::error::{Kind, ProviderError};
use crate::config::{KeyCommand, Secrets};
use crate::sys::process::{PipeReader, Program, Report, null, output_pipe};
use crate::sys::programs::PLAIN_SHELL;
use crate::text::{self, t};

/// Reading stops once one of the command's streams is longer than this.
const LONGEST_OUTPUT: u64 = 1 << 15;

/// What each command printed last. It is locked while one runs, so that requests share a run.
static PRINTED: Mutex<BTreeMap<String, String>> = Mutex::const_new(BTreeMap::new());

/// How a command ended, and what it wrote.
struct Ran {
    report: Report,
    output: String,
    errors: String,
}

/// The command's key. It runs the first time, and again if its last key is the `refused` one.
pub async fn key(
    command: &KeyCommand,
    variable: &str,
    refused: Option<&str>,
) -> Result<String, ProviderError> {
    let mut printed = PRINTED.lock().await;
    if let Some(key) = printed.get(&command.line)
        && refused != Some(key)
    {
        return Ok(key.clone());
    }
    let outcome = match tokio::time::timeout(command.time_limit, run(command)).await {
        Ok(Ok(ran)) => key_in(ran),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(t!("key_command.hung", seconds = command.time_limit.as_secs())),
    };
    let key = outcome.map_err(|cause| {
        let message = t!("key_command.failed", name = variable, cause = cause);
        ProviderError::new(Kind::NoCredential, message)
    })?;
    Secrets::learn(&key);
    printed.insert(command.line.clone(), key.clone());
    Ok(key)
}

/// It runs in the user's home, so that no file of a project's can take the place of a script.
async fn run(command: &KeyCommand) -> io::Result<Ran> {
    let program = Program {
        arguments: [PLAIN_SHELL, "-c", &command.line].map(str::to_owned).into(),
        folder: std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into()),
        unset: command.unset.clone(),
        ..Program::default()
    };
    let (output, stdout) = output_pipe()?;
    let (errors, stderr) = output_pipe()?;
    let mut child = program.spawn([null()?, stdout, stderr]).await?;
    let ending = async {
        let report = child.report().await;
        // What it left running would hold the pipes open.
        child.stop().await;
        report
    };
    let (report, output, errors) = tokio::join!(ending, read(output), read(errors));
    Ok(Ran { report, output: output?, errors: errors? })
}

async fn read(reader: PipeReader) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(LONGEST_OUTPUT + 1).read_to_end(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The key, or why there is none. The output is never quoted, since it may hold one.
fn key_in(ran: Ran) -> Result<String, String> {
    let key = ran.output.trim();
    match ran.report {
        Report::NotStarted(cause) => Err(cause),
        _ if ran.output.len() as u64 > LONGEST_OUTPUT => {
            Err(t!("key_command.flood", size = text::size(LONGEST_OUTPUT)))
        }
        Report::Exited { status, .. } if status != 0 => {
            let said = text::one_line(text::tail(ran.errors.trim(), 300), 300);
            Err(t!("key_command.exited", status = status, said = said).trim_end().to_owned())
        }
        _ if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) => {
            Err(t!("key_command.no_key"))
        }
        _ => Ok(key.to_owned()),
    }
}

//! Reading a picture from the clipboard. A terminal pastes only text, so this takes a program.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use crate::sys::LogErr;
use crate::sys::programs::CLIPBOARD_READERS;
use crate::text::t;

/// The clipboard's owner may never answer.
const PATIENCE: Duration = Duration::from_secs(3);
/// `xclip` may print text whatever it is asked for.
const PNG_START: &[u8] = b"\x89PNG";

/// The picture's bytes, or a message that says why there are none.
pub async fn picture() -> Result<Vec<u8>, String> {
    let mut problem = t!("clipboard.no_program");
    for &(program, arguments) in CLIPBOARD_READERS {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        let Ok(ended) = timeout(PATIENCE, command.output()).await else {
            return Err(t!("clipboard.silent", program = program));
        };
        if let Some(output) = ended.log_err() {
            if output.status.success() && output.stdout.starts_with(PNG_START) {
                return Ok(output.stdout);
            }
            problem = t!("clipboard.no_picture");
        }
    }
    Err(problem)
}

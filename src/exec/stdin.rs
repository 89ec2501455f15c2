//! Piped input: the prompt, or something attached to it.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use crate::config::files::sniff;
use crate::protocol::{Failure, Input, MAX_INPUT_BYTES, Notice, Result};
use crate::sys::terminal::stays_silent;
use crate::text::t;

/// A parent that leaves its pipe open and silent must not hang the run.
const PATIENCE: Duration = Duration::from_secs(3);

/// The turn's input, and a notice if a pipe was given up on. With `wait`, none is.
pub fn gather(prompt: Option<String>, wait: bool) -> Result<(Input, Option<Notice>)> {
    let prompt = prompt.filter(|prompt| prompt != "-" && !prompt.trim().is_empty());
    let stdin = io::stdin();
    let mut piped = String::new();
    let mut notice = None;
    if wait || !stdin.is_terminal() {
        if !wait && prompt.is_some() && stays_silent(PATIENCE) {
            notice = Some(Notice::new("stdin_skipped", t!("exec.stdin_skipped")));
        } else {
            piped = read(stdin)?;
        }
    }
    let has_piped = !piped.trim().is_empty();
    let input = match prompt {
        Some(text) if has_piped => {
            Input { attached: vec![("stdin".to_owned(), piped)], ..Input::from(text) }
        }
        Some(text) => Input::from(text),
        None if has_piped => Input::from(piped.trim_end().to_owned()),
        None => return Err(Failure::usage(t!("exec.no_prompt"))),
    };
    Ok((input, notice))
}

fn read(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::io("stdin".as_ref(), error))?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(Failure::usage(t!("prompt.too_large")));
    }
    let (encoding, _) =
        sniff(&bytes).ok_or_else(|| Failure::usage(t!("settings.not_text", path = "stdin")))?;
    Ok(encoding.decode(&bytes).0.replace("\r\n", "\n"))
}

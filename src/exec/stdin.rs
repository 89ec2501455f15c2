//! Piped input: the prompt, or something attached to it.

use std::io::{self, IsTerminal, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::config::files::sniff;
use crate::protocol::{Failure, Input, MAX_INPUT_BYTES, Notice, Result};
use crate::text::t;

/// A parent that leaves its pipe open and silent must not hang the run.
const PATIENCE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };

pub fn gather(prompt: Option<String>, wait: bool) -> Result<(Input, Option<Notice>)> {
    let prompt = prompt.filter(|prompt| prompt != "-" && !prompt.trim().is_empty());
    let stdin = io::stdin();
    let is_silent = || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) == Ok(0);
    let skipped = prompt.is_some() && !wait && !stdin.is_terminal() && is_silent();
    let piped =
        if skipped || (stdin.is_terminal() && !wait) { String::new() } else { read(stdin)? };
    let input = match (prompt, piped.trim().is_empty()) {
        (None, true) => return Err(Failure::usage(t!("exec.no_prompt"))),
        (None, false) => Input::from(piped.trim_end().to_owned()),
        (Some(text), true) => Input::from(text),
        (Some(text), false) => Input { attached: vec![("stdin".to_owned(), piped)], ..text.into() },
    };
    Ok((input, skipped.then(|| Notice::new("stdin_skipped", t!("exec.stdin_skipped")))))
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

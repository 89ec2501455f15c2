//! What comes with a prompt. An `@path` is a read like any other, made before the model is asked.

use std::fmt::Display;
use std::rc::Rc;

use super::hooked;
use super::mentions::{self, Mention};
use super::turn::Turn;
use crate::mcp::Server;
use crate::protocol::{Attachment, Blob, Input, Result};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::tools::{self, Output};

/// A prompt's attachments, and the contents that they refer to by hash.
#[derive(Default)]
pub struct Attached {
    pub attachments: Vec<Attachment>,
    pub blobs: Vec<Blob>,
}

impl Attached {
    fn add(&mut self, name: String, Output { result, blobs, .. }: Output) {
        self.blobs.extend(blobs);
        let attachment =
            Attachment { name, text: result.output, seen: result.seen, images: result.images };
        self.attachments.push(attachment);
    }
}

/// The user is told of whatever cannot be attached.
pub async fn gather(turn: &Turn<'_>, input: Input) -> Result<Attached> {
    let mut attached = Attached::default();
    for (name, text) in input.attached {
        attached.attachments.push(Attachment { name, text, ..Attachment::default() });
    }
    for data in input.images {
        let name = t!("prompt.pasted_image");
        match off_thread(move || Output::from_base64_image(&data)).await {
            Ok(image) => attached.add(name, image),
            Err(bad) => report(turn, &name, bad.for_user()),
        }
    }
    add_files(turn, &input.text, &mut attached).await?;
    add_resources(turn, &input.text, &mut attached).await;
    Ok(attached)
}

async fn add_files(turn: &Turn<'_>, prompt: &str, attached: &mut Attached) -> Result<()> {
    let workspace = &turn.agent.services.workspace;
    let exists = |path: &str| workspace.resolve(path).is_ok_and(|path| path.exists());
    for Mention { path, lines } in mentions::files(prompt, exists) {
        let path = path.as_str();
        let is_folder = workspace.resolve(path).is_ok_and(|path| path.is_dir());
        let call = if is_folder { tools::list_call(path) } else { tools::read_call(path, lines) };
        for output in hooked::outputs(turn, &[call]).await? {
            if output.result.ok {
                attached.add(path.to_owned(), output);
            } else {
                report(turn, path, output.result.summary());
            }
        }
    }
    let missing = text::listed(mentions::missing_files(prompt, exists));
    if !missing.is_empty() {
        turn.ui().notify("not_attached", t!("prompt.no_such_file", paths = missing));
    }
    Ok(())
}

async fn add_resources(turn: &Turn<'_>, prompt: &str, attached: &mut Attached) {
    for (server, uri) in resources(turn, prompt) {
        let name = format!("{}:{uri}", server.config.name);
        match turn.cancel.run_until_cancelled(server.read_resource(uri)).await {
            Some(Ok(content)) => {
                let mut output = off_thread(move || Output::from_content(content)).await;
                output.cap(turn.runner().context.result_limit());
                attached.add(name, output);
            }
            Some(Err(error)) => report(turn, &name, error.for_user()),
            None => break,
        }
    }
}

/// Each `@server:uri` whose server can be used.
fn resources<'a>(turn: &Turn, prompt: &'a str) -> Vec<(Rc<Server>, &'a str)> {
    let mut found = Vec::new();
    for word in prompt.split_whitespace() {
        if let Some((name, uri)) = word.strip_prefix('@').and_then(|rest| rest.split_once(':'))
            && let Some(server) = turn.agent.services.hub.named(name)
            && !server.is_off()
            && found.len() < mentions::MOST_FILES
        {
            let uri = uri.trim_end_matches(['.', ',', ';', '?', '!', '。', '，']);
            found.push((server, uri));
        }
    }
    found
}

fn report(turn: &Turn, name: &str, cause: impl Display) {
    turn.ui().notify("not_attached", t!("prompt.not_attached", path = name, cause = cause));
}

//! `@path` in a prompt: a read like any other, made before the model is asked.

use std::rc::Rc;

use serde_json::json;

use super::{Host, gate};
use crate::mcp::Server;
use crate::protocol::{Attachment, Blob, Call, Input, Prompt, Result};
use crate::text::{self, t};
use crate::tools::{Output, Staged};

const MOST_FILES: usize = 50;
const LONGEST_PATH: usize = 1024;

#[derive(Debug, PartialEq)]
struct Mention<'a> {
    path: &'a str,
    /// The first and the last line.
    lines: Option<(u64, u64)>,
}

pub async fn gather(host: &Host, input: Input) -> Result<(Prompt, Vec<Blob>)> {
    let given = input.attached.into_iter().map(|(name, text)| Attachment {
        name,
        text,
        ..Attachment::default()
    });
    let (mut attachments, mut blobs): (Vec<Attachment>, _) = (given.collect(), Vec::new());
    for data in input.images {
        let name = t!("prompt.pasted_image");
        if let Some(output) = Output::from_base64_image(&data) {
            attachments.push(attachment(name, output, &mut blobs));
        } else {
            host.desk.tell(
                "not_attached",
                t!("prompt.not_attached", path = name, cause = t!("prompt.bad_image")),
            );
        }
    }
    let workspace = &host.toolbox.workspace;
    let exists = |path: &str| workspace.resolve(path).is_ok_and(|path| path.exists());
    for Mention { path, lines } in mentions(&input.text, exists) {
        let is_folder = workspace.resolve(path).is_ok_and(|path| path.is_dir());
        let arguments = json!({"path": path, "offset": lines.map(|(first, _)| first), "limit": lines.map(|(first, last)| last.saturating_sub(first).saturating_add(1))});
        let call = Call {
            id: String::new(),
            name: if is_folder { "list_dir" } else { "read_file" }.to_owned(),
            arguments: arguments.to_string(),
        };
        let mut plans = [host.toolbox.prepare(&call, &mut Staged::default())];
        gate::pass(host, std::slice::from_ref(&call), &mut plans).await;
        let [plan] = plans;
        let output = host.toolbox.run(&call, plan).await?;
        if output.result.ok {
            attachments.push(attachment(path.to_owned(), output, &mut blobs));
        } else {
            host.desk.tell(
                "not_attached",
                t!("prompt.not_attached", path = path, cause = output.result.summary()),
            );
        }
    }
    let missing = text::some_of(missing(&input.text, exists));
    if !missing.is_empty() {
        host.desk.tell("not_attached", t!("prompt.no_such_file", paths = missing));
    }
    for (server, uri) in resources(host, &input.text) {
        let (name, cancel) = (format!("{}:{uri}", server.config.name), host.desk.cancel());
        match cancel.run_until_cancelled(server.read_resource(uri)).await {
            Some(Ok(content)) => {
                let mut output = Output::from_content(content);
                crate::tools::cap(&mut output, host.toolbox.limit());
                attachments.push(attachment(name, output, &mut blobs));
            }
            Some(Err(cause)) => host.desk.tell(
                "not_attached",
                t!("prompt.not_attached", path = name, cause = cause.for_user()),
            ),
            None => break,
        }
    }
    Ok((Prompt { text: input.text, attachments, ..Prompt::default() }, blobs))
}

fn attachment(name: String, output: Output, blobs: &mut Vec<Blob>) -> Attachment {
    blobs.extend(output.blobs);
    let result = output.result;
    Attachment { name, text: result.output, seen: result.seen, images: result.images }
}

/// `@server:uri`.
fn resources<'a>(host: &'a Host, text: &'a str) -> impl Iterator<Item = (&'a Rc<Server>, &'a str)> {
    let named = text.split_whitespace().filter_map(|word| {
        let (server, uri) = word.strip_prefix('@')?.split_once(':')?;
        let server = host.toolbox.hub.named(server).filter(|server| !server.is_off())?;
        Some((server, uri.trim_end_matches(['.', ',', ';', '?', '!', '。', '，'])))
    });
    named.take(MOST_FILES)
}

/// Only what names an existing file counts, so an e-mail address or a decorator stays text.
fn mentions(text: &str, exists: impl Fn(&str) -> bool) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    let starts = text
        .match_indices('@')
        .filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    for (at, _) in starts.take(20 * MOST_FILES) {
        let rest = text::head(&text[at + 1..], LONGEST_PATH);
        let named = match rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
            Some(quoted) => Some(quoted).filter(|(path, _)| exists(path)),
            None => {
                // Punctuation may follow the name, and in Chinese so may the rest of the sentence.
                let word = rest.split(char::is_whitespace).next().unwrap_or_default();
                let ends_name = |(at, c): &(usize, char)| {
                    !c.is_ascii()
                        || ",:;!?)]}'\"`#".contains(*c)
                        || (*c == '.' && !word[at + 1..].starts_with(char::is_alphanumeric))
                };
                let ends = std::iter::once(word.len())
                    .chain(word.char_indices().rev().filter(ends_name).map(|(at, _)| at));
                ends.map(|end| word.split_at(end))
                    .find(|(path, _)| !path.is_empty() && exists(path))
            }
        };
        let mention = named.map(|(path, after)| Mention { path, lines: line_range(after) });
        found
            .extend(mention.filter(|mention| !found.contains(mention) && found.len() < MOST_FILES));
    }
    found
}

/// Mentions that look like a file, and are none. A decorator starts a later line, and a package has no extension.
fn missing(text: &str, exists: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let lines = text.lines().enumerate();
    let words = lines.flat_map(|(at, line)| line.split_whitespace().skip(at.min(1)));
    let paths = words.filter(|word| word.starts_with('@')).take(MOST_FILES);
    paths.filter(move |word| mentions(word, &exists).is_empty()).filter_map(|word| {
        let path = word[1..].trim_end_matches(['.', ',', '?', '!', ')', '。', '，']);
        let extension = std::path::Path::new(path).extension()?.to_str()?;
        (extension.len() <= 4
            && extension.starts_with(char::is_alphabetic)
            && !path.contains([':', '(']))
        .then_some(path)
    })
}

/// `:10-20`, `:10` or `#L10-L20`.
fn line_range(after: &str) -> Option<(u64, u64)> {
    let range = after
        .strip_prefix([':', '#'])?
        .split(|c: char| !c.is_ascii_digit() && c != '-' && c != 'L')
        .next()?
        .replace('L', "");
    let (first, last) = range.split_once('-').unwrap_or((&range, &range));
    Some((first.parse().ok()?, last.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_in_running_text() {
        let exists = |path: &str| ["a.py", "a", "b c.txt", "文档.md"].contains(&path);
        for (text, expected) in [
            ("see @a.py, and (@a.py).", vec![("a.py", None)]),
            ("看看@a.py的问题和@文档.md吧", vec![("a.py", None), ("文档.md", None)]),
            ("@a.py:3-9 @\"b c.txt\"#L2", vec![("a.py", Some((3, 9))), ("b c.txt", Some((2, 2)))]),
            ("me@a.py @property @a.pyc @", vec![]),
        ] {
            let found: Vec<_> = mentions(text, exists)
                .into_iter()
                .map(|mention| (mention.path, mention.lines))
                .collect();
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn only_what_looks_like_a_file_is_missed() {
        let text = "@b.py @a.py and @src/nope.rs, me@x.org, @types/node or @v1.2\n@app.get";
        assert_eq!(Vec::from_iter(missing(text, |path| path == "a.py")), ["b.py", "src/nope.rs"]);
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["see @a.py:3-9, @\"b c\"#L2 和@文档。"], |text| {
            _ = mentions(text, |path| path.len() % 2 == 0)
        });
    }
}

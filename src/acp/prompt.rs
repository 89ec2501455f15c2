//! An editor's prompt, as a session's input.

use crate::protocol::Input;
use crate::text;
use crate::wire::acp::{ContentBlock, Resource};

/// `None` if there is nothing in it.
pub fn input(blocks: Vec<ContentBlock>) -> Option<Input> {
    let mut input = Input::default();
    for block in blocks {
        match block {
            ContentBlock::Text { .. } | ContentBlock::Unknown { .. } => {
                input.text += block.as_text();
            }
            ContentBlock::Image { data } => input.images.push(data),
            ContentBlock::Resource { resource: Resource { uri, text: Some(content) } } => {
                let name = file_path(&uri).unwrap_or(uri);
                input.attached.push((text::one_line(&name, 200), content));
            }
            ContentBlock::Resource { resource: Resource { uri, text: None } }
            | ContentBlock::ResourceLink { uri } => match file_path(&uri) {
                // As a mention, the file passes the gate like any other read.
                Some(path) => input.text += &format!(" @\"{path}\" "),
                None => input.text += &uri,
            },
        }
    }
    if input.text.trim().is_empty() && input.attached.is_empty() && input.images.is_empty() {
        return None;
    }
    Some(input)
}

/// Whether `input` has to leave this block out.
pub fn is_unreadable(block: &ContentBlock) -> bool {
    matches!(block, ContentBlock::Unknown { text: None })
}

fn file_path(uri: &str) -> Option<String> {
    let path = reqwest::Url::parse(uri).ok()?.to_file_path().ok()?;
    Some(path.display().to_string())
}

//! What a server answers with: the result of a call, a resource's contents, a prompt's messages.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

/// One piece of an answer. A label says in English what a piece is, such as `audio audio/wav`, and
/// stands in for a piece that cannot be shown to a model.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    /// An image, a sound or any other file, decoded.
    Binary {
        bytes: Vec<u8>,
        label: String,
    },
    /// A link to a resource, or data that could not be decoded.
    Other {
        label: String,
    },
}

/// What a tool answered.
#[derive(Clone, Debug, PartialEq)]
pub struct CallResult {
    pub content: Vec<Content>,
    /// The structured result as JSON text, unless `content` repeats it.
    pub structured: Option<String>,
    /// Whether the tool ran and failed, in which case `content` says why.
    pub is_error: bool,
}

impl Content {
    pub(super) fn from_block(block: ContentBlock) -> Self {
        match block {
            ContentBlock::Text(block) => Self::Text(block.text),
            ContentBlock::Image(image) => Self::decode("image", Some(image.mime_type), &image.data),
            ContentBlock::Audio(audio) => Self::decode("audio", Some(audio.mime_type), &audio.data),
            ContentBlock::Resource(embedded) => Self::from_resource(embedded.resource),
            ContentBlock::ResourceLink(link) => {
                let name = format!("resource_link {} {}", link.name, link.uri);
                Self::Other { label: label(&name, link.mime_type) }
            }
            _ => Self::unknown(),
        }
    }

    pub(super) fn from_resource(contents: ResourceContents) -> Self {
        match contents {
            ResourceContents::TextResourceContents { text, .. } => Self::Text(text),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                Self::decode(&uri, mime_type, &blob)
            }
            _ => Self::unknown(),
        }
    }

    /// Data whose media type says that it is text becomes text.
    fn decode(name: &str, media_type: Option<String>, base64: &str) -> Self {
        let is_text = media_type.as_ref().is_some_and(|kind| kind.starts_with("text/"));
        let label = label(name, media_type);
        match BASE64_STANDARD.decode(base64) {
            Ok(bytes) if is_text => Self::Text(String::from_utf8_lossy(&bytes).into_owned()),
            Ok(bytes) => Self::Binary { bytes, label },
            Err(_) => Self::Other { label },
        }
    }

    /// rmcp's enums are open, so a later version of it may bring a new kind.
    fn unknown() -> Self {
        Self::Other { label: "content of an unknown kind".to_owned() }
    }
}

fn label(name: &str, media_type: Option<String>) -> String {
    match media_type {
        Some(media_type) => format!("{name} {media_type}"),
        None => name.to_owned(),
    }
}

impl CallResult {
    pub(super) fn new(result: CallToolResult) -> Self {
        let content: Vec<Content> = result.content.into_iter().map(Content::from_block).collect();
        let structured = result.structured_content.filter(|value| !is_repeated(value, &content));
        Self {
            content,
            structured: structured.map(|value| value.to_string()),
            is_error: result.is_error == Some(true),
        }
    }
}

/// Whether a text says the same. Libraries wrap a plain result in an object of one field.
fn is_repeated(structured: &Value, content: &[Content]) -> bool {
    let mut forms = vec![structured];
    if let Some(fields) = structured.as_object()
        && fields.len() == 1
    {
        forms.extend(fields.values());
    }
    content.iter().any(|piece| {
        let Content::Text(text) = piece else { return false };
        let parsed: Option<Value> = serde_json::from_str(text).ok();
        forms.iter().any(|form| form.as_str() == Some(text) || parsed.as_ref() == Some(form))
    })
}

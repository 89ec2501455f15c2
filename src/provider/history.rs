//! The conversation as one model is to see it, and the steps that dialects share in writing it.

use serde_json::Value;

use super::profile::Profile;
use super::quirk::Quirk;
use crate::protocol::{Call, ImageData, Message, Request};

/// A message with the images and the opaque data that this model may be sent.
pub struct Outgoing<'a> {
    pub message: &'a Message,
    pub images: Vec<InlineImage<'a>>,
    /// What this same model left to be sent back. `Null` where it is no longer valid.
    pub echo: Option<&'a Value>,
}

/// An image that travels inside the request.
#[derive(Clone, Copy)]
pub struct InlineImage<'a> {
    pub media_type: &'a str,
    pub base64: &'a str,
}

impl InlineImage<'_> {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl<'a> Outgoing<'a> {
    /// The reply's parts in the provider's own form and order, if they are still valid.
    /// A call appears as a stub, because its id and arguments are kept in the message.
    pub fn layout(&self) -> Option<&'a [Value]> {
        self.echo?.as_array().map(Vec::as_slice)
    }

    pub fn is_tool_result(&self) -> bool {
        matches!(self.message, Message::Tool { .. })
    }
}

/// The request's messages, made ready for this model.
pub fn outgoing<'a>(profile: &Profile, request: &'a Request) -> Vec<Outgoing<'a>> {
    let origin = profile.origin();
    let turn_start = turn_start(request);
    let mut history = Vec::with_capacity(request.messages.len());
    for (at, &message) in request.messages.iter().enumerate() {
        let may_echo =
            !profile.has(Quirk::NoEcho) && (profile.model.keep_thoughts || at > turn_start);
        let echo = match message {
            Message::Assistant { opaque: Some(opaque), .. }
                if may_echo && opaque.origin == origin =>
            {
                Some(&opaque.data)
            }
            Message::Assistant { .. } | Message::User { .. } | Message::Tool { .. } => None,
        };
        let images = if profile.takes_images() { images(message, request) } else { Vec::new() };
        history.push(Outgoing { message, images, echo });
    }
    history
}

/// The place of the user's last message, with which the present turn began.
pub fn turn_start(request: &Request) -> usize {
    let is_user = |message: &&Message| matches!(message, Message::User { .. });
    request.messages.iter().rposition(is_user).unwrap_or(0)
}

fn images<'a>(message: &'a Message, request: &'a Request) -> Vec<InlineImage<'a>> {
    let mut images = Vec::new();
    for image in message.images() {
        if let Some(ImageData { media_type, base64 }) = request.images.get(&image.hash) {
            images.push(InlineImage { media_type, base64 });
        }
    }
    images
}

/// The history in groups: neighbouring tool results together, and every other message alone.
pub fn group_results<'h, 'a>(
    history: &'h [Outgoing<'a>],
) -> impl Iterator<Item = &'h [Outgoing<'a>]> {
    history.chunk_by(|a, b| a.is_tool_result() && b.is_tool_result())
}

/// One part of a reply that is being sent back.
pub enum ReplyPart<'a> {
    /// The reply's text, where there is no layout.
    Text(&'a str),
    /// A part that goes back exactly as it came.
    Verbatim(&'a Value),
    /// A call with its stub from the layout, which is `Null` if it has none.
    Call { call: &'a Call, stub: &'a Value },
}

/// A reply's parts in their first order. Without a layout, that is the text and then the calls.
pub fn reply_parts<'a>(
    layout: Option<&'a [Value]>,
    text: &'a str,
    calls: &'a [Call],
    is_stub: impl Fn(&Value) -> bool,
) -> Vec<ReplyPart<'a>> {
    let mut parts = Vec::new();
    if layout.is_none() && !text.is_empty() {
        parts.push(ReplyPart::Text(text));
    }
    let mut calls = calls.iter();
    for part in layout.unwrap_or_default() {
        if !is_stub(part) {
            parts.push(ReplyPart::Verbatim(part));
        } else if let Some(call) = calls.next() {
            parts.push(ReplyPart::Call { call, stub: part });
        }
    }
    parts.extend(calls.map(|call| ReplyPart::Call { call, stub: &Value::Null }));
    parts
}

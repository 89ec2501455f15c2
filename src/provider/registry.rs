//! Which dialect speaks each wire protocol.

use super::anthropic::Anthropic;
use super::chat::Chat;
use super::dialect::Dialect;
use super::gemini::Gemini;
use super::ollama::Ollama;
use super::responses::Responses;
use crate::protocol::Wire;

pub fn dialect_for(wire: Wire) -> &'static dyn Dialect {
    match wire {
        Wire::Chat => &Chat,
        Wire::Responses => &Responses,
        Wire::Anthropic => &Anthropic,
        Wire::Gemini => &Gemini,
        Wire::Ollama => &Ollama,
    }
}

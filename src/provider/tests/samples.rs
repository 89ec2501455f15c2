//! Short streams that deviate in the ways that servers do.

use serde_json::{Value, json};

use super::support::{chunk, fragment};
use crate::protocol::Wire;

/// Each stream's name, protocol and events, and the outcome as `reasoning|text|calls|ending`.
pub fn samples() -> Vec<(&'static str, Wire, Vec<Value>, &'static str)> {
    let chat = Wire::Chat;
    let responses = Wire::Responses;
    let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
    let call = json!({
        "type": "function_call", "id": "changed", "call_id": "a", "name": "f", "arguments": "{}"
    });
    let completed = json!({"type": "response.completed", "response": {"output": []}});
    let block = |index: u8, block: Value| {
        json!({
            "type": "content_block_start", "index": index, "content_block": block
        })
    };
    let block_delta = |index: u8, delta: Value| {
        json!({
            "type": "content_block_delta", "index": index, "delta": delta
        })
    };
    let parts = |parts: Value, finish: &str| {
        json!({
            "candidates": [{"content": {"parts": parts}, "finishReason": finish}]
        })
    };
    vec![
        (
            "cut arguments stay cut",
            chat,
            vec![chunk(fragment(json!(0), "a", "{\"x"), "tool_calls")],
            "||a{\"x|End",
        ),
        (
            "empty arguments at the cap are cut",
            chat,
            vec![chunk(fragment(json!(0), "a", ""), "length")],
            "||a|Length",
        ),
        (
            "null arguments",
            chat,
            vec![chunk(fragment(json!(0), "a", "null"), "tool_calls")],
            "||a{}|End",
        ),
        (
            "calls that finish with stop",
            chat,
            vec![chunk(fragment(json!(0), "a", "{}"), "stop")],
            "||a{}|End",
        ),
        (
            "no index",
            chat,
            vec![
                chunk(fragment(json!(null), "a", "{}"), ""),
                chunk(fragment(json!(null), "b", "{}"), "stop"),
            ],
            "||a{}b{}|End",
        ),
        (
            "one index",
            chat,
            vec![
                chunk(fragment(json!(0), "a", "{}"), ""),
                chunk(fragment(json!(0), "b", "{}"), "stop"),
            ],
            "||a{}b{}|End",
        ),
        (
            "empty later ids",
            chat,
            vec![
                chunk(fragment(json!(0), "a", "{"), ""),
                chunk(fragment(json!(0), "", "}"), "stop"),
            ],
            "||a{}|End",
        ),
        (
            "content in parts",
            chat,
            vec![chunk(
                json!({"content": [
                    {"type": "thinking", "thinking": [{"text": "r"}]},
                    {"type": "text", "text": "t"},
                ]}),
                "stop",
            )],
            "r|t||End",
        ),
        (
            "no choices at first",
            chat,
            vec![json!({"choices": []}), chunk(json!({"content": "t"}), "stop")],
            "|t||End",
        ),
        (
            "an error after the finish",
            chat,
            vec![chunk(json!({}), "stop"), json!({"error": {"code": 502}})],
            "|||Transient(None)",
        ),
        (
            "reasoning sent twice",
            chat,
            vec![chunk(json!({"reasoning": "r", "reasoning_details": [{"text": "r"}]}), "stop")],
            "r|||End",
        ),
        (
            "a call that the server refused",
            chat,
            vec![json!({"error": {"code": "tool_use_failed", "status_code": 400}})],
            "|||BadCall",
        ),
        (
            "no finish reason",
            chat,
            vec![chunk(json!({"content": "t"}), ""), json!("[DONE]")],
            "|t||End",
        ),
        ("no end at all", chat, vec![chunk(json!({"content": "t"}), "")], "|t||Transient(None)"),
        (
            "a nested error",
            responses,
            vec![json!({"type": "error", "error": {"type": "insufficient_quota"}})],
            "|||Billing",
        ),
        (
            "a flat error",
            responses,
            vec![json!({"type": "error", "code": "context_length_exceeded"})],
            "|||Overflow",
        ),
        (
            "no deltas, changing ids and an empty output",
            responses,
            vec![
                json!({"type": "response.output_item.added", "item": {"id": "first"}}),
                done(call),
                completed,
            ],
            "||a{}|End",
        ),
        (
            "closed before message_stop",
            Wire::Anthropic,
            vec![block(0, json!({"type": "text", "text": "t"}))],
            "|t||Transient(None)",
        ),
        (
            "overloaded after 200",
            Wire::Anthropic,
            vec![json!({"type": "error", "error": {"type": "overloaded_error"}})],
            "|||Transient(None)",
        ),
        (
            "no argument deltas",
            Wire::Anthropic,
            vec![
                block(3, json!({"type": "tool_use", "id": "a", "name": "f"})),
                json!({"type": "message_stop"}),
            ],
            "||a{}|End",
        ),
        (
            "deltas without a type",
            Wire::Anthropic,
            vec![
                block(0, json!({"type": "thinking"})),
                block_delta(0, json!({"thinking": "r"})),
                block(1, json!({"type": "text"})),
                block_delta(1, json!({"text": "t"})),
                block(2, json!({"type": "tool_use", "id": "a", "name": "f"})),
                block_delta(2, json!({"partial_json": "{\"x\":1}"})),
                json!({"type": "message_stop"}),
            ],
            "r|t|a{\"x\":1}|End",
        ),
        (
            "unknown events, blocks and deltas, and fields that are null",
            Wire::Anthropic,
            vec![
                json!({"type": "new", "index": "x"}),
                block(0, json!({"type": "new"})),
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "new"}}),
                block(1, json!({"type": "text", "text": "t", "new": 1})),
                block(2, json!({"type": "tool_use", "id": "a", "name": "f", "input": null})),
                json!({"type": "message_delta", "delta": {"stop_reason": null}, "usage": null}),
                json!({"type": "message_stop"}),
            ],
            "|t|a{}|End",
        ),
        (
            "unknown events and items, and fields of another type",
            responses,
            vec![
                json!({"type": "response.new", "delta": "x"}),
                done(json!({"type": "new"})),
                done(json!({"type": "message", "content": [null, {"text": "t"}]})),
                json!({"type": "response.completed", "response": {"output": null, "usage": 1}}),
            ],
            "|t||End",
        ),
        (
            "unknown parts",
            Wire::Gemini,
            vec![parts(json!([{"new": {}}, {"text": "t", "thought": null}]), "STOP")],
            "|t||End",
        ),
        (
            "a malformed call",
            Wire::Gemini,
            vec![parts(json!([]), "MALFORMED_FUNCTION_CALL")],
            "|||Spoilt",
        ),
        (
            "a blocked prompt",
            Wire::Gemini,
            vec![json!({"promptFeedback": {"blockReason": "SAFETY"}})],
            "|||Refusal",
        ),
        (
            "a signed call",
            Wire::Gemini,
            vec![parts(
                json!([
                    {"text": "r", "thought": true},
                    {"functionCall": {"id": "a", "name": "f"}, "thoughtSignature": "s"},
                ]),
                "STOP",
            )],
            "r||a{}|End",
        ),
        (
            "an error as text",
            Wire::Ollama,
            vec![json!({"message": {"content": "t"}}), json!({"error": "error parsing tool call"})],
            "|t||BadCall",
        ),
    ]
}

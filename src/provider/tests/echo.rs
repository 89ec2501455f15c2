//! How a reply's reasoning goes back to each server.

use serde_json::{Value, json};

use super::support::{body_for, chunk, decode, fragment, message_from, model_at, sse};
use crate::config::Thinking;
use crate::protocol::{Message, Wire};

/// The Chat request that follows a reply with this delta and a call, its result, and a prompt.
fn follow_up(address: &str, delta: Value) -> Value {
    let mut model = model_at(Wire::Chat, address);
    model.thinking = Some(Thinking::On { effort: "high", budget: 9 });
    let events = [chunk(delta, ""), chunk(fragment(json!(0), "call.1", "{}"), "stop")];
    let (reply, _) = decode(Wire::Chat, &sse(&events), 99);
    let result = Message::Tool {
        call: reply.calls[0].id.clone(),
        name: "f".into(),
        text: "r".into(),
        ok: true,
        images: Vec::new(),
    };
    let messages =
        [Message::user("a".into()), message_from(&model, reply), result, Message::user("b".into())];
    serde_json::from_str(&body_for(model, &messages)).unwrap()
}

#[test]
fn deepseek_gets_the_reasoning_field_even_when_it_is_empty() {
    let body = follow_up("https://api.deepseek.com", json!({}));
    assert_eq!(body["messages"][2]["reasoning_content"], "");
    assert_eq!(body["thinking"]["type"], "enabled");
}

#[test]
fn groq_gets_no_reasoning_back() {
    let body = follow_up("https://api.groq.com/openai/v1", json!({"reasoning": "r"}));
    assert_eq!(body["messages"][2].as_object().unwrap().len(), 3);
}

#[test]
fn dashscope_gets_a_budget() {
    assert_eq!(follow_up("https://dashscope.aliyuncs.com/v1", json!({}))["thinking_budget"], 9);
}

#[test]
fn openrouter_gets_its_details_joined() {
    let details = json!([
        {"type": "reasoning.text", "text": "r", "index": 0},
        {"type": "reasoning.text", "signature": "s", "index": 0},
    ]);
    let delta = json!({"reasoning": "r", "reasoning_details": details});
    assert_eq!(
        follow_up("https://openrouter.ai/api/v1", delta)["messages"][2]["reasoning_details"],
        json!([{"type": "reasoning.text", "text": "r", "index": 0, "signature": "s"}])
    );
}

#[test]
fn mistral_gets_thinking_parts_in_strict_turns() {
    let thought = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "r"}]}]);
    let body = follow_up("https://api.mistral.ai/v1", json!({"content": thought}));
    let messages = &body["messages"];
    let id = messages[3]["tool_call_id"].as_str().unwrap();
    assert_eq!(messages[2]["content"], thought);
    assert_eq!(messages[2]["tool_calls"][0]["id"], id);
    assert_eq!(id.len(), 9);
    assert_eq!(messages[4]["role"], "assistant");
}

#[test]
fn gemini_behind_chat_gets_its_signature_with_the_call() {
    let signature = json!({"google": {"thought_signature": "s"}});
    let delta = json!({"tool_calls": [{"index": 0, "extra_content": signature}]});
    let body = follow_up("https://h/openai", delta);
    assert_eq!(body["messages"][2]["tool_calls"][0]["extra_content"], signature);
}

#[test]
fn an_opaque_block_goes_back_byte_for_byte() {
    let check = |wire, block: &Value, events: &[Value]| {
        let model = model_at(wire, "http://h");
        let (reply, _) = decode(wire, &sse(events), 9);
        let messages = [Message::user("a".into()), message_from(&model, reply)];
        let body = body_for(model, &messages);
        assert!(body.contains(&block.to_string()), "{body}");
    };

    let block = json!({"z": [1.5], "data": "é", "type": "redacted_thinking"});
    let start = |index: u8, block: &Value| {
        json!({
            "type": "content_block_start", "index": index, "content_block": block
        })
    };
    let text = json!({"type": "text", "text": "t"});
    let events = [start(0, &block), start(1, &text), json!({"type": "message_stop"})];
    check(Wire::Anthropic, &block, &events);

    let item = json!({"z": [1.5], "encrypted_content": "é", "type": "reasoning"});
    let response = json!({"output": [item, {"type": "message"}]});
    check(Wire::Responses, &item, &[json!({"type": "response.completed", "response": response})]);

    let part = json!({"z": [1.5], "thoughtSignature": "é", "text": "t"});
    let candidate = json!({"content": {"parts": [part]}, "finishReason": "STOP"});
    check(Wire::Gemini, &part, &[json!({"candidates": [candidate]})]);
}

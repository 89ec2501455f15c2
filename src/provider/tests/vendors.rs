//! What requests have at particular vendors.

use serde_json::{Value, json};

use super::support::{body_for, message_from, model_at};
use crate::config::Thinking;
use crate::protocol::{Message, Opaque, Reply, Request, Wire};
use crate::provider::client::Client;

fn body(wire: Wire, address: &str, name: &str, effort: &str) -> Value {
    let mut model = model_at(wire, address);
    model.name = name.to_owned();
    model.thinking = Thinking::parse(effort);
    let request = Request { cache_key: "k".to_owned(), ..Request::default() };
    serde_json::from_str(&Client::new(model).body(&request).json).unwrap()
}

#[test]
fn a_vendor_with_a_low_default_is_sent_an_output_cap() {
    let cap = |address, name| body(Wire::Chat, address, name, "")["max_tokens"].clone();
    assert_eq!(cap("https://api.mistral.ai/v1", "mistral-medium-latest"), 32_000);
    assert_eq!(cap("https://api.groq.com/openai/v1", "openai/gpt-oss-120b"), 20_971);
    assert_eq!(cap("http://127.0.0.1:1", "unknown"), Value::Null);
}

#[test]
fn the_highest_efforts_get_the_models_whole_output() {
    let cap = |effort| {
        body(Wire::Anthropic, "http://h", "claude-sonnet-5-5", effort)["max_tokens"].clone()
    };
    assert_eq!([cap("high"), cap("max")], [32_000, 128_000]);
}

#[test]
fn a_level_that_the_catalogue_rules_out_becomes_the_nearest() {
    let openai = body(Wire::Responses, "https://api.openai.com", "gpt-6.2-sol", "off");
    assert_eq!(openai["reasoning"]["effort"], "low");
    let claude = body(Wire::Anthropic, "http://h", "claude-sonnet-5-5", "off");
    assert_eq!(claude["output_config"], json!({"effort": "low"}));
    let gemini = body(Wire::Gemini, "http://h", "gemini-3.8-flash", "off");
    assert_eq!(gemini["generationConfig"]["thinkingConfig"]["thinkingLevel"], "LOW");
}

#[test]
fn a_cache_key_goes_to_those_that_route_by_it() {
    for (address, has_key) in [
        ("https://api.mistral.ai/v1", true),
        ("https://openrouter.ai/api/v1", true),
        ("https://api.groq.com/openai/v1", false),
    ] {
        assert_eq!(body(Wire::Chat, address, "m", "")["prompt_cache_key"] == "k", has_key);
    }
}

#[test]
fn claude_at_openrouter_gets_markers_on_its_prompt_and_the_settled_history() {
    let mut model = model_at(Wire::Chat, "https://openrouter.ai/api/v1");
    model.name = "anthropic/claude-sonnet-5.5".to_owned();
    let [first, second] = ["a", "b"].map(|text| Message::user(text.to_owned()));
    let messages = vec![&first, &second];
    let request = Request { system: "s", messages, settled: Some(1), ..Request::default() };
    let body: Value = serde_json::from_str(&Client::new(model).body(&request).json).unwrap();
    let is_marked = |at: usize| body["messages"][at]["content"][0]["cache_control"].is_object();
    assert_eq!([0, 1, 2].map(is_marked), [true, true, false]);
    assert!(body["cache_control"].is_object());
}

#[test]
fn a_messages_phase_outlives_a_prune() {
    let model = model_at(Wire::Responses, "http://h");
    let data = json!([{"type": "reasoning"}, {"type": "message", "phase": "commentary"}]);
    let opaque = Some(Opaque { origin: String::new(), data }.voided().voided());
    let message = message_from(&model, Reply { text: "Hm.".into(), opaque, ..Reply::default() });
    let body: Value = serde_json::from_str(&body_for(model, &[message])).unwrap();
    assert_eq!(body["input"][1]["phase"], "commentary");
}

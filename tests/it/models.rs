//! Which model elpis starts on, what it knows of it, and what its requests cost.

use serde_json::{Value, json};

use crate::support::*;

fn listing(site: &Site, rows: Value) {
    site.server.page("/v1/models", json!({"data": rows}));
}

fn done(site: &Site, arguments: &[&str]) -> Value {
    site.ok(&[&["exec", "--json"], arguments].concat()).lines().pop().unwrap()
}

fn unnamed() -> Site {
    let mut site = Site::new();
    site.env.remove("CHAT_MODEL");
    site
}

#[test]
fn the_middle_tier_is_chosen_and_priced() {
    let site = unnamed();
    listing(&site, json!([{"id": "gpt-6.2-astra"}, {"id": "gpt-6.2-sol"}, {"id": "gpt-6-luna"}]));
    let done = done(&site, &["--max-cost", "1", "hi"]);
    assert_eq!(site.server.last().body["model"], "gpt-6.2-sol");
    let count = |field: &str| done["usage"][field].as_f64().unwrap();
    let cost =
        (count("input") - count("cached")) * 2.0 + count("cached") * 0.1 + count("output") * 10.0;
    assert!((done["cost"].as_f64().unwrap() * 1e6 - cost).abs() < 0.01, "{done}");
}

#[test]
fn at_ollama_a_model_with_tools_is_chosen() {
    let mut site = unnamed();
    site.set("CHAT_MODEL_PROVIDER", "ollama");
    site.server
        .page("/api/tags", json!({"models": [{"name": "gemma9:7b"}, {"name": "qwen3.5:9b"}]}));
    site.server.page_with("/api/show", |request| {
        let ability = if request.body["model"] == "qwen3.5:9b" { "tools" } else { "vision" };
        raw(200, "", &json!({"capabilities": [ability]}).to_string())
    });
    site.ok(&["exec", "hi"]);
    assert_eq!(site.server.last().body["model"], "qwen3.5:9b");
}

#[test]
fn the_user_beats_the_provider_which_beats_the_catalogue() {
    let mut site = Site::new();
    site.set("CHAT_MODEL", "claude-haiku-4-5");
    has_all(site.ok(&["doctor"]).out, &["200k", "$1 in"]);
    let pricing = json!({"prompt": "0.000002", "completion": "0.000008"});
    let snapshot =
        json!({"id": "claude-haiku-4-5-20251001", "context_length": 64_000, "pricing": pricing});
    listing(&site, json!([snapshot]));
    has_all(site.ok(&["doctor"]).out, &["64k", "$2 in"]);
    site.set("CHAT_CONTEXT_WINDOW", "32k");
    site.set("CHAT_PRICE", "3,1,9");
    has_all(site.ok(&["doctor"]).out, &["32k", "$3 in"]);
}

#[test]
fn a_server_of_ones_own_has_no_list_price() {
    let mut site = Site::new();
    site.set("CHAT_MODEL", "glm-5.3");
    listing(&site, json!([{"id": "glm-5.3", "owned_by": "vllm"}]));
    assert_eq!(done(&site, &["hi"])["cost"], Value::Null);
}

#[test]
fn the_status_line_shows_the_cost() {
    let mut site = Site::new();
    site.set("CHAT_PRICE", "2,0.1,10");
    let mut pty = site.ui(&[]);
    pty.ask("hi", "Done.");
    pty.wait("$0.00");
}

#[test]
fn requests_beside_the_conversation_count_too() {
    let mut site = Site::new();
    site.set("ELPIS_MEMORY_WRITE", "dry-run");
    site.set("ELPIS_MEMORY_EXTRACTOR", "model");
    site.server.play([read("calc.py")]);
    assert_eq!(done(&site, &["hi"])["usage"]["output"], 3 * OUTPUT_TOKENS);
    assert_eq!(done(&site, &["-c", "/compact"])["usage"]["output"], OUTPUT_TOKENS);
    has(site.ok(&["exec", "-c", "/status"]).err, "4 requests");
}

#[test]
fn effort_changes_in_mid_session_and_is_kept() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.ask("hi", "Done.");
    pty.ask("/effort hard", "/effort takes");
    pty.ask("/effort high", "Reasoning effort: high");
    pty.quit();
    site.ok(&["exec", "-c", "hi"]);
    assert_eq!(site.server.last().body["reasoning_effort"], "high");
}

#[test]
fn a_refused_effort_becomes_the_nearest() {
    let mut site = Site::new();
    site.set("CHAT_THINKING", "off");
    site.server.answer_with(|request| {
        if request.body["reasoning_effort"] != "none" {
            return say("Done.");
        }
        let error = json!({"message": "Unsupported value: 'none'", "param": "reasoning_effort"});
        raw(400, "", &json!({"error": error}).to_string())
    });
    has(site.ok(&["exec", "hi"]).err, "asks for \"low\"");
    assert_eq!(site.server.last().body["reasoning_effort"], "low");
}

#[test]
fn the_listed_output_cap_is_sent_and_lowered_to_the_credit() {
    let site = Site::new();
    listing(&site, json!([{"id": "scripted", "top_provider": {"max_completion_tokens": 16_000}}]));
    site.server.play([fail(402, "You requested up to 16000 tokens, but can only afford 5312.")]);
    has(site.ok(&["exec", "hi"]).err, "5312");
    let caps: Vec<_> =
        site.server.requests().iter().map(|it| it.body["max_tokens"].clone()).collect();
    assert_eq!(caps, [16_000, 5312]);
}

#[test]
fn the_doctor_makes_a_real_tool_call_over_every_protocol() {
    for (_, name) in Wire::ALL {
        let mut site = Site::new();
        site.set("CHAT_MODEL_PROVIDER", name);
        site.server.play([call("get_time", json!({"city": "Paris"})).thinking("Hm")]);
        has_all(site.ok(&["doctor"]).out, &["✓ scripted answers", "It called a tool"]);
        has(site.server.last().text(), "noon");
        has_all(site.ok(&["doctor"]).out, &["! scripted answers", "did not call the tool"]);
    }
}

#[test]
fn the_doctor_fails_where_tools_are_refused() {
    let site = Site::new();
    site.server.answer_with(|request| match request.body.get("tools") {
        Some(_) => fail(400, "Function tools are not supported here"),
        None => say("OK"),
    });
    has(site.run(&["doctor"]).ended(1).out, "Function tools");
}

#[test]
fn gemini_over_chat_gets_a_signature_with_every_call() {
    let mut site = Site::new();
    site.set("CHAT_MODEL", "gemini-3.8-flash");
    site.set("CHAT_MODEL_PROVIDER", "openai-chat");
    site.act([read("calc.py")]);
    has(site.server.last().text(), "skip_thought_signature_validator");
}

#[test]
fn a_malformed_response_is_tried_again() {
    let mut site = Site::new();
    site.set("CHAT_MODEL_PROVIDER", "gemini");
    let malformed = r#"data: {"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}"#;
    site.server.play([raw(200, "", malformed)]);
    assert_eq!(site.ok(&["exec", "hi"]).out, "Done.\n");
}

#[test]
fn an_empty_answer_to_a_result_gets_one_more_try() {
    let site = Site::new();
    site.server.play([read("calc.py"), say("")]);
    assert_eq!(site.ok(&["exec", "hi"]).out, "Done.\n");
    site.server.play([read("calc.py"), say(""), say("")]);
    has(site.run(&["exec", "hi"]).ended(1).err, "with nothing, twice");
}

#[test]
fn an_address_that_never_answered_is_not_tried_again() {
    let mut site = Site::new();
    site.set("CHAT_BASE_URL", "http://127.0.0.1:1/v1");
    let ran = site.run(&["exec", "--json", "hi"]).ended(1);
    has(&ran.out, "CHAT_BASE_URL");
    lacks(ran.out, "\"retry\"");
}

#[test]
fn a_connection_that_is_lost_in_mid_session_is_waited_for() {
    let mut site = Site::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.set("CHAT_BASE_URL", &format!("http://{}/v1", listener.local_addr().unwrap()));
    site.set("CHAT_CONTEXT_WINDOW", "64k");
    site.env.remove("ELPIS_RETRY_TIMEOUT");
    let mut pty = site.ui(&["--", "hi"]);
    site.server.handler()(&mut listener.accept().unwrap().0);
    drop(listener);
    pty.settle("Done.");
    pty.line("again").wait("attempt 4");
    pty.keys(ESC).settle("Interrupted");
}

#[test]
fn a_template_that_wants_roles_to_alternate_gets_user_messages_joined() {
    let site = Site::new();
    site.server.play([fail(400, "no")]);
    site.run(&["exec", "first", "-s", "s"]).ended(1);
    site.server.play([fail(500, "Conversation roles must alternate user/assistant"), say("Done.")]);
    site.ok(&["exec", "second", "-s", "s"]);
    let messages = &site.server.last().body["messages"];
    assert_eq!(messages.as_array().unwrap().len(), 2);
    assert_eq!(site.server.last().last_words(), "first\n\nsecond");
}

#[test]
fn an_ollama_out_of_reach_is_named_by_its_variable() {
    let mut site = Site::new().without_model();
    site.set("CHAT_MODEL_PROVIDER", "ollama");
    site.set("OLLAMA_HOST", "127.0.0.1:1");
    has(site.run(&["exec", "hi", "-m", "any"]).ended(1).err, "OLLAMA_HOST");
}

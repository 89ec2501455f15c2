//! `elpis acp`.

use serde_json::{Value, json};

use crate::support::editor::{Editor, prompt};
use crate::support::*;
use crate::web::{run_client, task, terminal_resumes_the_task};

#[test]
fn the_server_goes_on_after_malformed_messages() {
    let lines = [
        "{not json".to_owned(),
        "[1]".to_owned(),
        "x".repeat(17 << 20),
        json!({"id": 1, "method": "no/such"}).to_string(),
        json!({"id": 2, "method": "session/prompt", "params": 7}).to_string(),
        json!({"id": 3, "method": "session/new", "params": {"cwd": "/no/such/folder"}}).to_string(),
        json!({"method": "no/such/notification"}).to_string(),
        json!({"id": "last", "method": "initialize", "params": {"protocolVersion": 9}}).to_string(),
    ];
    let answers = Site::new().pipe(&["acp"], lines.join("\r\n")).ended(0).lines();
    let mut codes =
        Vec::from_iter(answers.iter().filter_map(|answer| answer["error"]["code"].as_i64()));
    codes.sort();
    // Not JSON; bad parameters, twice; no such method; not a request, twice.
    assert_eq!(codes, [-32700, -32602, -32602, -32601, -32600, -32600]);
    assert_eq!(answers.len(), lines.len() - 1, "all but the notification are answered");
    assert_eq!(answers[6]["result"]["protocolVersion"], 1);
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn the_official_client_carries_a_task_through() {
    let site = Site::new();
    task(&site);
    run_client(&site, "editor.js", ELPIS);
    has(site.server.requests()[4].text(), "mcp__given__codebase_search");
    has(site.server.requests()[0].text(), "unsaved text");
    terminal_resumes_the_task(&site);
}

#[test]
fn a_cancel_right_behind_its_prompt_is_not_lost() {
    let site = Site::new();
    site.server.answer_with(|_| say("On and on").ending(Ending::Hang));
    let mut editor = Editor::start(&site, &[]);
    let given = prompt(&editor.open(&site), "go");
    editor.send(&[
        json!({"id": 2, "method": "session/prompt", "params": given}),
        json!({"method": "session/cancel", "params": given}),
    ]);
    assert_eq!(editor.answer()["result"]["stopReason"], "cancelled");
    editor.leave();
}

#[test]
fn a_question_at_the_start_costs_neither_the_mode_nor_the_history() {
    let site = Site::new();
    site.write(".env", "CHAT_MODEL=other");
    site.server.play([create("new", "x"), say("An old answer.")]);
    let mut editor = Editor::start(&site, &["--approve", "edits"]);
    let session = editor.open(&site);
    editor.request("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    editor.request("session/prompt", prompt(&session, "go"));
    editor.leave();
    assert!(!site.exists("new"));

    let mut editor = Editor::start(&site, &[]);
    editor.request("session/load", json!({"cwd": site.work, "sessionId": session}));
    editor.request("session/prompt", prompt(&session, "again"));
    has(editor.leave(), "An old answer.");
}

#[test]
fn an_editor_cannot_start_a_session_by_slash_command() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    has(editor.request("session/prompt", prompt(&session, "/new")).to_string(), "error");
    editor.leave();
}

#[test]
fn only_a_valid_pasted_image_reaches_the_model() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    let image = |data| json!({"type": "image", "mimeType": "image/png", "data": data});
    editor.request(
        "session/prompt",
        json!({"sessionId": session, "prompt": [image(PNG_BASE64), image("AAAA")]}),
    );
    has(editor.leave(), "pasted image was not attached");
    assert_eq!(site.server.last().text().matches("data:image/png;base64,").count(), 1);
}

/// The stop reason of each of these turns of one session.
fn stop_reasons(site: &Site, flags: &[&str], prompts: &[&str]) -> Vec<Value> {
    let mut editor = Editor::start(site, flags);
    let session = editor.open(site);
    let mut reasons = Vec::new();
    for text in prompts {
        let response = editor.request("session/prompt", prompt(&session, text));
        reasons.push(response["result"]["stopReason"].clone());
    }
    editor.leave();
    reasons
}

#[test]
fn an_answer_that_is_cut_stops_with_max_tokens() {
    let site = Site::new();
    site.server.play([say("Half an").ending(Ending::Length), say("Whole.")]);
    assert_eq!(stop_reasons(&site, &[], &["go", "again"]), ["max_tokens", "end_turn"]);
}

#[test]
fn an_answer_that_the_provider_stops_is_a_refusal() {
    let site = Site::new();
    let chunk =
        json!({"choices": [{"delta": {"content": "I"}, "finish_reason": "content_filter"}]});
    let stream = format!("data: {chunk}\n\ndata: [DONE]\n\n");
    site.server.play([raw(200, "", &stream)]);
    assert_eq!(stop_reasons(&site, &[], &["go"]), ["refusal"]);
}

#[test]
fn a_hosted_agents_stop_reason_reaches_the_editor() {
    let (site, _agent) = crate::hosted::hosting();
    let reasons = ["refusal", "max_tokens", "max_turn_requests", "end_turn"];
    assert_eq!(stop_reasons(&site, &["--runtime", "gemini"], &reasons), reasons);
}

#[test]
fn a_part_of_a_prompt_that_cannot_be_read_is_named() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let mut given = prompt(&editor.open(&site), "listen");
    given["prompt"].as_array_mut().unwrap().push(json!({"type": "audio", "data": "AAAA"}));
    assert_eq!(editor.request("session/prompt", given)["result"]["stopReason"], "end_turn");
    has(editor.leave(), "was left out");
}

#[test]
fn permissions_are_only_listed() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    editor.request("session/prompt", prompt(&session, "/permissions"));
    let heard = editor.leave();
    has(&heard, "Unasked: reads in the workspace");
    lacks(&heard, "session/request_permission");
}

#[test]
fn a_false_claim_is_contradicted_in_the_editor() {
    let site = crate::verdicts::tested();
    site.server.play(crate::verdicts::false_claim());
    let mut editor = Editor::start(&site, &["--approve", "all"]);
    let session = editor.open(&site);
    editor.request("session/prompt", prompt(&session, "go"));
    has(editor.leave(), "calc.sh failed");
}

#[test]
fn the_models_question_comes_with_a_button_for_each_option() {
    let site = Site::new();
    site.server.play([crate::asking::asking()]);
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    editor.request("session/prompt", prompt(&session, "go"));
    has_all(editor.leave(), &["session/request_permission", r#""name":"green""#]);
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn the_official_client_works_the_menus_and_closes_a_session() {
    let mut site = Site::new();
    site.set("CHAT_PRICE", "1,1,1");
    site.server.page("/v1/models", json!({"data": [{"id": "scripted"}, {"id": "other"}]}));
    site.server.play([create("new", "x"), say("Made."), fail(401, "bad key")]);
    run_client(&site, "editor_menus.js", ELPIS);
    assert!(site.exists("new"));
    let body = site.server.requests()[0].body.clone();
    assert_eq!([&body["model"], &body["reasoning_effort"]], ["other", "high"]);
}

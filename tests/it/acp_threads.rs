//! `elpis acp` with many threads, and with failures.

use serde_json::{Value, json};

use crate::support::editor::{Editor, prompt};
use crate::support::*;

/// Opens as many threads as stay open, so that every earlier one is let go.
fn crowd_out(editor: &mut Editor, site: &Site) {
    for _ in 0..8 {
        editor.open(site);
    }
}

/// Waits until another elpis can open the latest session.
fn await_free(site: &Site) {
    assert!(eventually(|| site.run(&["exec", "-c", "/status"]).err.contains("tokens")));
}

fn stop_reason(editor: &mut Editor, session: &Value, text: &str) -> Value {
    let response = editor.request("session/prompt", prompt(session, text));
    assert!(response["error"].is_null(), "{response}");
    response["result"]["stopReason"].clone()
}

#[test]
fn a_hundred_threads_fit_in_few_descriptors() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    site.sh(&format!("prlimit --pid {} --nofile=256:256", editor.pid()));
    let first = editor.open(&site);
    stop_reason(&mut editor, &first, "remember the heron");
    let new = json!({"id": 1, "method": "session/new", "params": {"cwd": site.work}});
    editor.send(&vec![new; 100]);
    let opened: Vec<Value> = (0..100).map(|_| editor.answer()).collect();
    for response in &opened {
        assert_eq!(stop_reason(&mut editor, &response["result"]["sessionId"], "hi"), "end_turn");
    }
    stop_reason(&mut editor, &first, "which bird?");
    has(site.server.last().text(), "remember the heron");
    lacks(editor.leave(), "user_message_chunk");
}

#[test]
fn a_thread_that_was_let_go_keeps_a_lowered_level_and_takes_a_new_mode() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &["--approve", "all"]);
    let session = editor.open(&site);
    let lower = json!({"sessionId": session, "configId": "approve", "value": "ask"});
    editor.request("session/set_config_option", lower);
    stop_reason(&mut editor, &session, "hi");
    crowd_out(&mut editor, &site);
    await_free(&site);

    editor.request("session/set_mode", json!({"sessionId": session, "modeId": "build"}));
    site.server.play([shell("touch ran"), create("new", "x")]);
    stop_reason(&mut editor, &session, "go");
    has(editor.leave(), "session/request_permission");
    assert!(!site.exists("new"));
    has(&site.server.last().results()[0], "Mode: build");
}

#[test]
fn a_thread_with_a_job_stays_open_until_it_is_closed() {
    let site = Site::new();
    let nap = format!("600.{}233", std::process::id());
    let job = json!({"command": format!("sleep {nap}"), "background": true});
    site.server.play([call("run_terminal_cmd", job)]);
    let mut editor = Editor::start(&site, &["--approve", "all"]);
    let session = editor.open(&site);
    stop_reason(&mut editor, &session, "serve");
    crowd_out(&mut editor, &site);
    stop_reason(&mut editor, &session, "still there?");
    assert!(!processes(&nap).is_empty());

    editor.request("session/close", json!({"sessionId": session}));
    assert!(processes(&nap).is_empty());
    editor.leave();
}

#[test]
fn closing_cancels_the_turn_and_frees_the_session() {
    let site = Site::new();
    site.server.play([say("On and on").ending(Ending::Hang)]);
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    editor.send(&[json!({"id": 2, "method": "session/prompt", "params": prompt(&session, "go")})]);
    site.server.await_requests(1);
    let cancelled = editor.request("session/close", json!({"sessionId": session}));
    assert_eq!(cancelled["result"]["stopReason"], "cancelled");
    assert_eq!(editor.answer()["result"], json!({}));
    site.ok(&["exec", "-c", "go on"]);
    editor.leave();
}

#[test]
fn a_thread_whose_session_is_taken_meanwhile_says_so_and_recovers() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    stop_reason(&mut editor, &session, "hi");
    crowd_out(&mut editor, &site);
    await_free(&site);

    let mut pty = site.ui(&["-c"]);
    has(editor.request("session/prompt", prompt(&session, "go")).to_string(), "another elpis");
    pty.quit();
    assert_eq!(stop_reason(&mut editor, &session, "go"), "end_turn");
    editor.leave();
}

#[test]
fn a_missing_model_asks_for_a_login_and_the_next_prompt_reads_the_settings() {
    let site = Site::new().without_model();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    assert_eq!(editor.request("session/prompt", prompt(&session, "go"))["error"]["code"], -32000);

    let url = &site.server.url;
    let settings = format!("CHAT_MODEL=scripted\nCHAT_BASE_URL={url}/v1\nCHAT_API_KEY={KEY}\n");
    site.write("../home/.elpis/.env", settings);
    assert_eq!(stop_reason(&mut editor, &session, "go"), "end_turn");
    editor.leave();
}

#[test]
fn only_a_refused_key_asks_for_a_login() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    for (status, code) in [(401, -32000), (400, -32603)] {
        site.server.play([fail(status, "not like this")]);
        assert_eq!(editor.request("session/prompt", prompt(&session, "go"))["error"]["code"], code);
    }
    editor.leave();
}

#[test]
fn sessions_are_listed_by_folder_or_from_everywhere() {
    let site = Site::new();
    site.sh("git init -q && mkdir api ../other");
    let folders = [site.work.clone(), site.work.join("api"), site.root.join("other")];
    for folder in &folders {
        site.ok(&["exec", "-C", folder.to_str().unwrap(), "hi"]);
    }
    let mut editor = Editor::start(&site, &[]);
    let mut listed = |parameters: Value| {
        let response = editor.request("session/list", parameters);
        let sessions = response["result"]["sessions"].as_array().unwrap();
        Value::from_iter(sessions.iter().map(|session| session["cwd"].clone()))
    };
    assert_eq!(listed(json!({})), json!([folders[2], folders[1], folders[0]]));
    assert_eq!(listed(json!({"cwd": folders[1]})), json!([folders[1]]));
    editor.leave();
}

#[test]
fn a_failure_that_ends_the_turn_is_told_once() {
    let site = Site::new();
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    editor.request("session/prompt", prompt(&session, "/nonesuch"));
    assert_eq!(editor.leave().matches("There is no command").count(), 1);
}

#[test]
fn a_failure_outside_a_turn_is_told_too() {
    let mut site = Site::new();
    site.set("ELPIS_STORE", "workspace");
    let mut editor = Editor::start(&site, &[]);
    let session = editor.open(&site);
    stop_reason(&mut editor, &session, "hi");
    let database = rusqlite::Connection::open(site.work.join(".elpis/memory.db")).unwrap();
    let refusal =
        "CREATE TRIGGER no BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'jammed'); END";
    database.execute_batch(refusal).unwrap();
    editor.request("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    assert!(eventually(|| {
        editor.request("initialize", json!({}));
        editor.heard.contains("jammed")
    }));
    editor.leave();
}

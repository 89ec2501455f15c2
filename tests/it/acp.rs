//! `elpis acp`.

use serde_json::json;

use crate::support::*;
use crate::web::{run_client, task, terminal_resumes_the_task};

#[test]
fn a_malformed_message_gets_an_error_and_the_server_goes_on() {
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
    assert_eq!(codes, [-32700, -32602, -32602, -32601, -32600, -32600]);
    assert_eq!((answers.len(), &answers[6]["result"]["protocolVersion"]), (7, &json!(1)));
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
    use std::io::{BufRead, Write};
    let site = Site::new();
    site.server.answer_with(|_| say("On and on").ending(Ending::Hang));
    let mut child =
        site.program(ELPIS, &["acp"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) = (
        child.stdin.take().unwrap(),
        std::io::BufReader::new(child.stdout.take().unwrap()).lines(),
    );
    let mut answer = |id: u8| {
        let mut messages = lines
            .by_ref()
            .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == id).unwrap()["result"].clone()
    };
    writeln!(input, "{}", json!({"id": 1, "method": "session/new", "params": {"cwd": site.work}}))
        .unwrap();
    let given =
        json!({"sessionId": answer(1)["sessionId"], "prompt": [{"type": "text", "text": "go"}]});
    let both = format!(
        "{}\n{}\n",
        json!({"id": 2, "method": "session/prompt", "params": given}),
        json!({"method": "session/cancel", "params": given})
    );
    input.write_all(both.as_bytes()).unwrap();
    assert_eq!(answer(2)["stopReason"], "cancelled");
    drop(input);
    assert!(child.wait().unwrap().success());
}

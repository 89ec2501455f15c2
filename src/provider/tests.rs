//! Recorded streams, damaged streams, and the ways in which servers deviate.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::*;
use crate::config::Thinking;
use crate::protocol::{Call, Stop, Word};

/// What had come, and how it ended.
fn decode(wire: Wire, body: &[u8], piece: usize) -> (Reply, Option<Fault>) {
    let mut stream = Stream::new(dialect::of(wire), None);
    let fed = body.chunks(piece).try_for_each(|bytes| stream.feed(bytes, &mut |_| {}));
    match fed.and_then(|()| stream.finish(&mut |_| {})) {
        Ok(reply) => (reply, None),
        Err(fault) => (stream.reply, Some(fault)),
    }
}

fn recordings(folder: &str) -> Vec<PathBuf> {
    let root = Path::new(&std::env::var_os("ELPIS_TEST_DATA").unwrap()).join(folder);
    let files = ignore::Walk::new(root).flatten().map(ignore::DirEntry::into_path);
    files
        .filter(|path| {
            path.extension().is_some_and(|ending| ending == "sse")
                || path.to_string_lossy().ends_with(".400.json")
        })
        .collect()
}

#[test]
#[ignore = "needs ELPIS_TEST_DATA"]
fn every_recorded_stream_gives_its_expected_result() {
    let paths = recordings("streams");
    assert!(paths.len() >= 24);
    for (path, piece) in paths.iter().flat_map(|path| [1, 7, usize::MAX].map(|piece| (path, piece)))
    {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(path.with_extension("expected.json")).unwrap())
                .unwrap();
        let (wire, body) = (
            Wire::from_word(expected["protocol"].as_str().unwrap()).unwrap(),
            std::fs::read(path).unwrap(),
        );
        let (reply, fault) = match expected["http_status"].as_u64() {
            Some(status) => (
                Reply::default(),
                Some(Fault::from_response(
                    status as u16,
                    &Default::default(),
                    &String::from_utf8_lossy(&body),
                )),
            ),
            None => decode(wire, &body, piece),
        };
        let call = |call: &Call| match serde_json::from_str::<Value>(&call.arguments) {
            Ok(arguments) => json!({"name": call.name, "arguments": arguments}),
            Err(_) => {
                json!({"name": call.name, "arguments": null, "raw_arguments": call.arguments})
            }
        };
        let stop = match (&fault, reply.stop, reply.calls.is_empty()) {
            (Some(_), ..) => "error",
            (_, Stop::Length, _) => "length",
            (_, _, false) => "tool_calls",
            _ => "end",
        };
        let found = json!({"text": reply.text, "reasoning": reply.reasoning, "tool_calls": Vec::from_iter(reply.calls.iter().map(call)), "stop": stop, "error": fault.map(|fault| fault.message)});
        found
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(*value, expected[field], "{field} of {path:?}"));
    }
}

#[test]
#[ignore = "needs ELPIS_TEST_DATA"]
fn every_capture_of_a_local_server_gives_what_was_asked_for() {
    let paths = recordings("captures");
    assert!(paths.len() >= 21);
    for path in paths {
        let (name, body) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        let wire =
            [("chat", Wire::Chat), ("messages", Wire::Anthropic), ("responses", Wire::Responses)];
        let wire = wire.iter().find(|(start, _)| name.starts_with(start)).unwrap().1;
        if name.ends_with(".400.json") {
            let fault =
                Fault::from_response(400, &Default::default(), &String::from_utf8_lossy(&body));
            assert_eq!((fault.window(), fault.kind), (Some(4096), Kind::Overflow), "{path:?}");
            continue;
        }
        let (reply, fault) = decode(wire, &body, usize::MAX);
        assert_eq!((decode(wire, &body, 1), fault), ((reply.clone(), None), None), "{path:?}");
        let holds = match name.split(['_', '.']).nth(1).unwrap() {
            "tool" => {
                reply.calls[0].name == "read_file"
                    && reply.calls[0].object()["path"].as_str().unwrap().ends_with("main.rs")
            }
            "reasoning" => !reply.reasoning.is_empty() && !reply.text.is_empty(),
            "overflow" => reply.usage.unwrap().input == 512,
            _ => !reply.text.is_empty() && reply.calls.is_empty(),
        };
        assert!(holds && reply.usage.is_some(), "{path:?}: {reply:?}");
    }
}

fn sse(events: &[Value]) -> Vec<u8> {
    events
        .iter()
        .flat_map(|event| {
            format!("data: {}\n\n", event.as_str().map_or(event.to_string(), str::to_owned))
                .into_bytes()
        })
        .collect()
}

fn chunk(delta: Value, finish: &str) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": (!finish.is_empty()).then_some(finish)}]})
}

fn fragment(index: Value, id: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "f", "arguments": arguments}}]})
}

/// The reply in a line: reasoning, text, each call's id and arguments, and the ending.
fn outcome(wire: Wire, events: &[Value]) -> String {
    let (reply, fault) = decode(wire, &sse(events), 1);
    let calls: String =
        reply.calls.iter().map(|call| format!("{}{}", call.id, call.arguments)).collect();
    format!(
        "{}|{}|{calls}|{}",
        reply.reasoning,
        reply.text,
        fault.map_or(format!("{:?}", reply.stop), |fault| format!("{:?}", fault.kind))
    )
}

fn samples() -> Vec<(&'static str, Wire, Vec<Value>, &'static str)> {
    let (chat, responses) = (Wire::Chat, Wire::Responses);
    let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
    let call = json!({"type": "function_call", "id": "changed", "call_id": "a", "name": "f", "arguments": "{}"});
    let completed = json!({"type": "response.completed", "response": {"output": []}});
    let block = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let parts = |parts: Value, finish: &str| json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}]});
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
                json!({"content": [{"type": "thinking", "thinking": [{"text": "r"}]}, {"type": "text", "text": "t"}]}),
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
            "|||Passing(None)",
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
        ("no end at all", chat, vec![chunk(json!({"content": "t"}), "")], "|t||Passing(None)"),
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
            "|t||Passing(None)",
        ),
        (
            "overloaded after 200",
            Wire::Anthropic,
            vec![json!({"type": "error", "error": {"type": "overloaded_error"}})],
            "|||Passing(None)",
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
            "a malformed call",
            Wire::Gemini,
            vec![parts(json!([]), "MALFORMED_FUNCTION_CALL")],
            "|||Passing(None)",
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
                json!([{"text": "r", "thought": true}, {"functionCall": {"id": "a", "name": "f"}, "thoughtSignature": "s"}]),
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

#[test]
fn streams_that_deviate_are_understood() {
    for (name, wire, events, expected) in samples() {
        assert_eq!(outcome(wire, &events), expected, "{name}");
    }
}

#[test]
fn the_last_usage_counts_and_includes_reasoning() {
    let usage = |total: u64| json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": total}});
    assert_eq!(decode(Wire::Chat, &sse(&[usage(11), usage(30)]), 9).0.usage.unwrap().output, 20);
}

#[test]
fn error_bodies_that_deviate_are_understood() {
    for (status, body, kind, message, tries) in [
        (
            400,
            r#"[{"error":{"message":"m","details":[{"reason":"API_KEY_INVALID"}]}}]"#,
            Kind::Key,
            "m",
            1,
        ),
        (413, r#"{"detail":"m"}"#, Kind::Overflow, "m", 1),
        (
            429,
            r#"{"message":"Request too large","code":7}"#,
            Kind::Overflow,
            "Request too large",
            1,
        ),
        (
            429,
            r#"{"error":{"message":"m","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
            Kind::Billing,
            "m",
            1,
        ),
        (
            429,
            r#"{"error":{"message":"m","details":[{"retryDelay":"48s"}]}}"#,
            Kind::Passing(Some(Duration::from_secs(48))),
            "m",
            6,
        ),
        (500, r#"{"error":{"message":"needs --jinja"}}"#, Kind::Passing(None), "needs --jinja", 6),
    ] {
        let fault = Fault::from_response(status, &Default::default(), body);
        assert_eq!((1..).find(|failures| fault.pause_after(*failures).is_none()), Some(tries));
        assert_eq!(fault, Fault::new(kind, message.to_owned()));
    }
}

/// The request that follows a reply, its result, and a word from the user.
fn follow_up(address: &str, events: &[Value], thinking: Option<Thinking>) -> Value {
    let client = Client::new(Model {
        thinking,
        ..Model::new("CHAT", "m", Endpoint::new(Wire::Chat, address).unwrap())
    });
    let Reply { text, reasoning, calls, mut opaque, .. } = decode(Wire::Chat, &sse(events), 99).0;
    opaque.iter_mut().for_each(|opaque| opaque.origin = client.target.borrow().origin());
    let result = Message::Tool {
        call: calls[0].id.clone(),
        name: "f".into(),
        text: "r".into(),
        ok: true,
        images: Vec::new(),
    };
    let messages = [
        Message::user("a".into()),
        Message::Assistant { text, reasoning, calls, opaque },
        result,
        Message::user("b".into()),
    ];
    serde_json::from_str(
        &client.body(&Request { messages: messages.iter().collect(), ..Request::default() }).json,
    )
    .unwrap()
}

#[test]
fn each_compatible_server_gets_its_reasoning_back_in_its_own_way() {
    let (call, high) = (
        chunk(fragment(json!(0), "call.1", "{}"), "stop"),
        Some(Thinking::On { effort: "high", budget: 9 }),
    );
    let after = |address, first: Value| follow_up(address, &[chunk(first, ""), call.clone()], high);

    let deepseek = after("https://api.deepseek.com", json!({}));
    assert_eq!(
        (&deepseek["messages"][2]["reasoning_content"], &deepseek["thinking"]["type"]),
        (&json!(""), &json!("enabled"))
    );
    assert_eq!(
        after("https://api.groq.com/openai/v1", json!({"reasoning": "r"}))["messages"][2]
            .as_object()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(after("https://dashscope.aliyuncs.com/v1", json!({}))["thinking_budget"], 9);

    let details = json!([{"type": "reasoning.text", "text": "r", "index": 0}, {"type": "reasoning.text", "signature": "s", "index": 0}]);
    let openrouter = after(
        "https://openrouter.ai/api/v1",
        json!({"reasoning": "r", "reasoning_details": details}),
    );
    assert_eq!(
        openrouter["messages"][2]["reasoning_details"],
        json!([{"type": "reasoning.text", "text": "r", "index": 0, "signature": "s"}])
    );

    let thought = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "r"}]}]);
    let mistral = &after("https://api.mistral.ai/v1", json!({"content": thought}))["messages"];
    let id = mistral[3]["tool_call_id"].as_str().unwrap();
    assert_eq!(
        (&mistral[2]["content"], &mistral[2]["tool_calls"][0]["id"], id.len(), &mistral[4]["role"]),
        (&thought, &json!(id), 9, &json!("assistant"))
    );

    let signature = json!({"google": {"thought_signature": "s"}});
    let gemini = after(
        "https://h/openai",
        json!({"tool_calls": [{"index": 0, "extra_content": signature}]}),
    );
    assert_eq!(gemini["messages"][2]["tool_calls"][0]["extra_content"], signature);
}

/// Puts a value of another type in a random place.
fn spoil(value: &mut Value, random: &mut fastrand::Rng) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    match inner.filter(|_| random.u8(..6) > 0) {
        Some(inner) => spoil(inner, random),
        None => {
            *value = random
                .choice([
                    json!(null),
                    json!(u64::MAX),
                    json!(-1),
                    json!("<think>é"),
                    json!([[]]),
                    json!({}),
                ])
                .unwrap()
        }
    }
}

#[test]
fn a_stream_survives_fuzzing_and_what_it_gives_can_be_sent_back() {
    let samples = samples();
    for mut random in crate::text::fuzz::rounds().map(fastrand::Rng::with_seed) {
        let wire = random.choice(Wire::ALL).unwrap().0;
        let own =
            samples.iter().filter(|sample| sample.1 == wire).flat_map(|sample| sample.2.clone());
        let mut events = random.choose_multiple(own, 4);
        events.iter_mut().for_each(|event| {
            if random.bool() {
                spoil(event, &mut random)
            }
        });
        let mut body = sse(&events);
        if random.bool() {
            let at = random.usize(..body.len());
            body.splice(at..random.usize(at..body.len().min(at + 9)), [random.u8(..)]);
        }
        let mut stream = Stream::new(dialect::of(wire), Some(Tags::new(vec!["f".into()])));
        _ = body.chunks(random.usize(1..40)).try_for_each(|bytes| stream.feed(bytes, &mut |_| {}));
        let Reply { text, reasoning, calls, mut opaque, .. } =
            stream.finish(&mut |_| {}).unwrap_or(stream.reply);
        let client = Client::new(Model::new("", "m", Endpoint::new(wire, "http://h").unwrap()));
        opaque.iter_mut().for_each(|opaque| opaque.origin = client.target.borrow().origin());
        let message = Message::Assistant { text, reasoning, calls, opaque };
        assert!(
            serde_json::from_str::<Value>(
                &client.body(&Request { messages: vec![&message], ..Request::default() }).json
            )
            .is_ok()
        );
    }
}

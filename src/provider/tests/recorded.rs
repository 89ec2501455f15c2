//! Streams that were recorded from real servers.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::support::decode;
use crate::protocol::{Call, Reply, Stop, Wire, Word};
use crate::provider::error::{Kind, ProviderError};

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

fn error_response(status: u16, body: &[u8]) -> ProviderError {
    ProviderError::from_response(status, &Default::default(), &String::from_utf8_lossy(body))
}

/// A reply in the form of a recording's `.expected.json`.
fn summary(reply: Reply, error: Option<ProviderError>) -> Value {
    let call = |call: &Call| match serde_json::from_str::<Value>(&call.arguments) {
        Ok(arguments) => json!({"name": call.name, "arguments": arguments}),
        Err(_) => {
            json!({"name": call.name, "arguments": null, "raw_arguments": call.arguments})
        }
    };
    let stop = match (&error, reply.stop, reply.calls.is_empty()) {
        (Some(_), ..) => "error",
        (_, Stop::Length, _) => "length",
        (_, _, false) => "tool_calls",
        _ => "end",
    };
    json!({
        "text": reply.text,
        "reasoning": reply.reasoning,
        "tool_calls": Vec::from_iter(reply.calls.iter().map(call)),
        "stop": stop,
        "error": error.map(|error| error.message),
    })
}

#[test]
#[ignore = "needs ELPIS_TEST_DATA"]
fn every_recorded_stream_gives_its_expected_result() {
    let paths = recordings("streams");
    assert!(paths.len() >= 24);
    for path in paths {
        let expected = std::fs::read(path.with_extension("expected.json")).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        let wire = Wire::from_word(expected["protocol"].as_str().unwrap()).unwrap();
        let body = std::fs::read(&path).unwrap();
        for piece in [1, 7, usize::MAX] {
            let (reply, error) = match expected["http_status"].as_u64() {
                Some(status) => (Reply::default(), Some(error_response(status as u16, &body))),
                None => decode(wire, &body, piece),
            };
            for (field, value) in summary(reply, error).as_object().unwrap() {
                assert_eq!(*value, expected[field], "{field} of {path:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs ELPIS_TEST_DATA"]
fn every_capture_of_a_local_server_gives_what_was_asked_for() {
    let paths = recordings("captures");
    assert!(paths.len() >= 21);
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let body = std::fs::read(&path).unwrap();
        let wire =
            [("chat", Wire::Chat), ("messages", Wire::Anthropic), ("responses", Wire::Responses)];
        let wire = wire.iter().find(|(start, _)| name.starts_with(start)).unwrap().1;
        if name.ends_with(".400.json") {
            let error = error_response(400, &body);
            assert_eq!((error.window(), error.kind), (Some(4096), Kind::Overflow), "{path:?}");
            continue;
        }
        let (reply, error) = decode(wire, &body, usize::MAX);
        assert_eq!((decode(wire, &body, 1), error), ((reply.clone(), None), None), "{path:?}");
        let holds = match name.split(['_', '.']).nth(1).unwrap() {
            "tool" => {
                reply.calls[0].name == "read_file"
                    && reply.calls[0].object()["path"].as_str().unwrap().ends_with("main.rs")
            }
            "reasoning" => !reply.reasoning.is_empty() && !reply.text.is_empty(),
            "overflow" => reply.usage.unwrap().input == 512,
            _ => !reply.text.is_empty() && reply.calls.is_empty(),
        };
        assert!(holds, "{path:?}: {reply:?}");
        assert!(reply.usage.is_some(), "{path:?}: {reply:?}");
    }
}

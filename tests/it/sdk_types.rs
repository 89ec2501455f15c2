//! Our requests, held against the types of the providers' own SDKs.

use serde_json::{Value, json};

use crate::support::*;

const CHECKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/components/sdk_types.py");

/// The bodies of a session that has tools, images, reasoning and results, one of them a failure.
fn bodies(provider: &str, thinking: &str) -> Vec<Value> {
    let mut site = Site::new();
    site.set("CHAT_MODEL_PROVIDER", provider);
    site.set("CHAT_THINKING", thinking);
    site.set("CHAT_TEMPERATURE", "0.3");
    site.set("CHAT_MAX_OUTPUT", "4000");
    site.write("shot.png", png());
    let reads = read("calc.py").with(read("shot.png")).with(read("missing"));
    site.server.play([say("Looking.").with(reads).thinking("Hm."), say("Found it.")]);
    site.ok(&["exec", "-s", "s", "why @shot.png"]);
    // Another model is sent the same replies, but rebuilt from their text and calls.
    site.ok(&["exec", "-s", "s", "/model other"]);
    site.ok(&["exec", "-s", "s", "go on"]);
    site.server.requests().into_iter().map(|request| request.body).collect()
}

/// What the SDKs' types have against each request. An empty line means nothing.
fn complaints(requests: &[Value]) -> Vec<String> {
    let site = Site::new();
    site.write("requests.json", json!(requests).to_string());
    let output = site.program("python", &[CHECKER, "requests.json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let complaints: Vec<String> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(complaints.len(), requests.len());
    complaints
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn the_requests_of_every_protocol_have_the_types_of_its_official_sdk() {
    let mut requests = Vec::new();
    for (_, provider) in Wire::ALL {
        for thinking in ["off", "high", "2000"] {
            for body in bodies(provider, thinking) {
                requests.push(json!({"provider": provider, "body": body}));
            }
        }
    }
    let mut complaints = complaints(&requests);
    complaints.retain(|complaint| !complaint.is_empty());
    complaints.dedup();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn the_official_types_catch_a_bad_request() {
    let mut requests = Vec::new();
    for (_, provider) in Wire::ALL {
        let good = bodies(provider, "high").swap_remove(1);
        let history = ["messages", "input", "contents"].into_iter().find(|it| good[it].is_array());
        let history = history.unwrap();
        let mut spoilt = [good.clone(), good.clone(), good];
        spoilt[0]["surplus"] = json!(1);
        spoilt[1][history][1]["surplus"] = json!(1);
        spoilt[2][history][0]["role"] = json!(7);
        requests.extend(spoilt.map(|body| json!({"provider": provider, "body": body})));
    }
    for three in complaints(&requests).chunks(3) {
        has(&three[0], "surplus");
        has(&three[1], "surplus");
        has(&three[2], "role");
    }
}

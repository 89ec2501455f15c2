//! The five protocols, two models, and local ones.

use serde_json::json;

use crate::support::*;

#[test]
fn one_task_passes_over_every_protocol_with_a_switch_in_the_middle() {
    for (at, (wire, name)) in Wire::ALL.into_iter().enumerate() {
        let mut site = Site::new();
        let (next_wire, next) = Wire::ALL[(at + 1) % Wire::ALL.len()];
        site.set("CHAT_MODEL_PROVIDER", name);
        site.set("CHAT_THINKING", "high");
        site.set("CHAT_TEMPERATURE", "0.3");
        site.write(
            "../home/.elpis/.env",
            format!(
                "NEXT_MODEL=other\nNEXT_MODEL_PROVIDER={next}\nNEXT_BASE_URL={}/v1\n",
                site.server.url
            ),
        );
        site.write("shot.png", png());
        site.server.play([
            say("Looking.").with(read("calc.py")).with(read("shot.png")).thinking("Hmm, subtracts"),
            say("Found it."),
        ]);
        let lines = site.ok(&["exec", "--json", "-s", "s", "why @shot.png"]).lines();
        let usage = lines.iter().find(|line| line["type"] == "usage").unwrap();
        let cached = if wire == Wire::Ollama { 0 } else { CACHED_TOKENS };
        assert_eq!(usage["output"], OUTPUT_TOKENS, "{name}");
        assert_eq!(usage["cached"], cached, "{name}");
        assert!(lines.iter().any(|line| line["type"] == "reasoning"));

        site.ok(&["exec", "-s", "s", "and after a resume"]);
        let requests = site.server.requests();
        // Gemini is sent the signature of its reasoning, and the others the text.
        let echo = if wire == Wire::Gemini { "c2lnbmVk" } else { "Hmm, subtracts" };
        assert!(
            requests.windows(2).all(|pair| pair[1].messages().starts_with(pair[0].messages())),
            "{name}"
        );
        let resumed = requests[2].text();
        assert_eq!(resumed.matches(echo).count(), 1, "{name}");
        assert_eq!(resumed.matches(PNG_BASE64).count(), 2, "{name}: once attached, once read");

        site.ok(&["exec", "-s", "s", "/model next other"]);
        site.server.play([
            edit("calc.py", "a - b", "a + b").thinking("Mend it"),
            shell("grep + calc.py"),
            say("Fixed."),
        ]);
        assert_eq!(site.ok(&["exec", "-s", "s", "--approve", "all", "fix it"]).out, "Fixed.\n");
        has(site.read("calc.py"), "a + b");
        assert_eq!(Wire::of(&site.server.last()), Some(next_wire));
        has(site.server.last().text(), "return a - b");
        lacks(site.server.last().text(), echo);
        lacks(site.server.last().headers, KEY);
    }
}

#[test]
fn cut_arguments_are_never_run() {
    let cut = json!(r#"{"path": "new", "content": "half"#);
    for ((_, name), ending) in Wire::ALL
        .into_iter()
        .flat_map(|wire| [Ending::Clean, Ending::Length, Ending::Cut].map(|ending| (wire, ending)))
    {
        let mut site = Site::new();
        site.set("CHAT_MODEL_PROVIDER", name);
        site.act([call("create_file", cut.clone()).ending(ending)]);
        assert!(!site.exists("new"), "{name}");
        assert_eq!(site.server.count(), 2, "{name}");
    }
}

#[test]
fn earlier_turns_reasoning_is_left_out_on_request() {
    let mut site = Site::new();
    site.set("CHAT_KEEP_THOUGHTS", "false");
    site.act([read("calc.py").thinking("first thought")]);
    has(site.server.last().text(), "first thought");
    site.act([]);
    lacks(site.server.last().text(), "first thought");
}

#[test]
fn a_server_that_demands_reasoning_gets_the_field_even_after_a_checkpoint() {
    let site = Site::new();
    let mut steps = vec![say("Done."), read("calc.py"), read("calc.py").thinking("why")];
    site.server.answer_with(move |request| {
        if request
            .messages()
            .iter()
            .any(|message| message["role"] == "assistant" && message["reasoning_content"].is_null())
        {
            return fail(
                400,
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            );
        }
        steps.pop().unwrap_or(say("Done."))
    });
    for prompt in ["look", "again", "/compact", "once more"] {
        site.ok(&["exec", "-s", "s", prompt]);
    }
    assert_eq!(site.server.count(), 7, "one for each prompt, two after reads, and one refused");
}

#[test]
fn an_error_that_only_mentions_a_parameter_drops_nothing() {
    let mut site = Site::new();
    site.set("CHAT_TEMPERATURE", "0.3");
    site.server.play(vec![fail(404, "no model called temperature"); 2]);
    lacks(site.run(&["exec", "hi"]).ended(1).err, "does not take");
    assert_eq!(site.server.count(), 2);
}

#[test]
fn a_rejected_parameter_is_dropped_once_with_a_notice() {
    let mut site = Site::new();
    site.set("CHAT_TEMPERATURE", "0.3");
    site.server.answer_with(|request| match request.body.get("temperature") {
        Some(_) => {
            fail(400, "Unsupported value: 'temperature' does not support 0.3 with this model.")
        }
        None => say("Done."),
    });
    site.ok(&["doctor"]);
    has(site.ok(&["exec", "hi"]).err, "does not take CHAT_TEMPERATURE");
    assert_eq!(site.ok(&["exec", "hi"]).err, "");
    assert_eq!(site.server.count(), 5, "two each for the doctor and the first run, then one");
    site.server.play([fail(400, "something about temperature")]);
    has(site.run(&["exec", "hi"]).ended(1).err, "refused the request");
}

#[test]
fn the_tool_model_takes_every_request_but_a_turns_first() {
    let mut site = Site::new();
    site.set("TOOL_MODEL", "small");
    site.act([read("calc.py"), read("calc.py")]);
    site.act([read("calc.py")]);
    site.ok(&["exec", "-c", "/compact"]);
    let requests = site.server.requests();
    let models: Vec<_> =
        requests.iter().map(|request| request.body["model"].as_str().unwrap()).collect();
    assert_eq!(models, ["scripted", "small", "small", "scripted", "small", "small"]);
    assert!(
        requests[..5].windows(2).all(|pair| pair[1].messages().starts_with(pair[0].messages()))
    );
    let status = site.ok(&["exec", "-c", "/status"]).err;
    has(&status, "scripted: 2 requests");
    has(&status, "small: 4 requests");
}

#[test]
fn a_key_for_the_tool_model_needs_its_address() {
    let mut site = Site::new();
    site.set("TOOL_MODEL", "small");
    site.set("TOOL_API_KEY", "whose-key-is-this");
    has(site.run(&["doctor"]).ended(2).err, "TOOL_BASE_URL");
}

const TEXT_CALL: &str = concat!(
    "<tool_call>",
    r#"{"name": "create_file", "arguments": {"path": "new", "content": "x"}}"#,
    "</tool_call>",
);

#[test]
fn a_call_written_as_text_goes_through_the_gate() {
    let site = Site::new();
    has(
        &site.turn(&[], [say(&format!("<think>so</think>On it.\n{TEXT_CALL}"))])[0],
        "needs the user's approval",
    );
    assert_eq!(site.server.last().messages()[2]["content"], "On it.\n");
    assert!(!site.exists("new"));
}

#[test]
fn a_call_in_a_code_block_is_only_an_example() {
    let site = Site::new();
    assert!(site.act([say(&format!("```\n{TEXT_CALL}\n```"))]).is_empty());
    assert!(!site.exists("new"));
}

#[test]
fn a_call_written_as_text_runs_over_every_protocol() {
    for (_, name) in Wire::ALL {
        let mut site = Site::new();
        site.set("CHAT_MODEL_PROVIDER", name);
        assert_eq!(site.act([say(TEXT_CALL)]).len(), 1, "{name}");
        assert_eq!(site.read("new"), "x", "{name}");
    }
}

#[test]
fn a_call_that_the_server_refuses_is_explained_to_the_model_a_few_times() {
    let site = Site::new();
    let refusal = raw(
        200,
        "",
        r#"data: {"error": {"message": "no such argument", "code": "tool_use_failed"}}"#,
    );
    site.act([refusal.clone()]);
    has(site.server.last().text(), "not accepted: no such argument");
    site.server.play(vec![refusal; 9]);
    has(site.run(&["exec", "hi"]).ended(1).err, "Try another model");
    assert_eq!(site.server.count(), 2 + 3, "the first run, and three tries in the second");
}

#[test]
fn silent_truncation_is_reported_with_its_fix() {
    let site = Site::new();
    let mut truncated = say("Rubbish.");
    truncated.window = Some(4096);
    site.server.play([truncated]);
    let ran = site.run(&["exec", &"word ".repeat(4800)]).ended(1);
    has(ran.err, "read only 4096 of about");
    assert_eq!(ran.out, "");
}

#[test]
fn the_fixed_overhead_is_small() {
    let site = Site::new();
    site.ok(&["exec", "hi"]);
    let whole = site.server.last();
    assert!(whole.text().len() <= 9000, "the fixed overhead must leave an 8k window usable");
}

/// Ollama serves a model that thinks, takes no images and has a window of 8k.
fn use_small_ollama(site: &mut Site) {
    site.set("CHAT_MODEL_PROVIDER", "ollama");
    let shown = json!({
        "capabilities": ["tools", "thinking"],
        "model_info": {"llama.context_length": 8192},
    });
    site.server.page("/api/show", shown);
}

#[test]
fn ollama_is_asked_for_what_its_model_can_do() {
    let mut site = Site::new();
    use_small_ollama(&mut site);
    site.write("shot.png", png());
    has(site.ok(&["exec", "see @shot.png"]).err, "does not take images");
    let body = site.server.last().body;
    assert_eq!(body["options"]["num_ctx"], 8192);
    assert_eq!(body["think"], true);
}

#[test]
fn a_small_window_gets_fewer_tools() {
    let mut site = Site::new();
    site.ok(&["exec", "hi"]);
    let whole = site.server.last();
    use_small_ollama(&mut site);
    site.ok(&["exec", "hi"]);
    let body = site.server.last().body;
    assert!(
        body["tools"].as_array().unwrap().len() < whole.body["tools"].as_array().unwrap().len()
    );
}

#[test]
fn ollama_behind_the_openai_protocol_is_warned_of() {
    let mut site = Site::new();
    use_small_ollama(&mut site);
    site.set("CHAT_MODEL_PROVIDER", "openai");
    site.server
        .page("/v1/models", json!({"data": [{"id": "scripted:latest", "owned_by": "library"}]}));
    has(site.ok(&["exec", "hi"]).err, "keeps to 4096 tokens");
}

#[test]
fn a_stalled_stream_is_tried_again() {
    let mut site = Site::new();
    site.set("ELPIS_STALL_TIMEOUT", "1");
    site.server.play([say("Half").ending(Ending::Hang), say("Whole.")]);
    assert_eq!(site.ok(&["exec", "hi"]).out, "Whole.\n");
}

#[test]
fn a_whole_reply_stands_whatever_becomes_of_the_connection() {
    let site = Site::new();
    let body = "data: {\"choices\": [{\"delta\": {\"content\": \"Whole.\"}}]}\n\ndata: [DONE]\n\n";
    site.server
        .play([raw(200, "content-length: 999\r\n", body), raw(200, "", body).ending(Ending::Hang)]);
    assert_eq!([(); 2].map(|()| site.ok(&["exec", "hi"]).out), ["Whole.\n"; 2]);
    assert_eq!(site.server.count(), 2);
}

#[test]
fn a_redirect_is_followed_only_within_the_server() {
    let site = Site::new();
    let other = Server::start();
    let to = |server: &Server| {
        raw(307, &format!("location: {}/v1/chat/completions\r\n", server.url), "")
    };
    site.server.play([to(&site.server), say("Moved."), to(&other)]);
    assert_eq!(site.ok(&["exec", "hi"]).out, "Moved.\n");
    has(site.run(&["exec", "hi"]).ended(1).err, "HTTP 307");
    assert_eq!(other.count(), 0);
}

#[test]
fn the_servers_delay_is_counted_down() {
    let mut site = Site::new();
    site.env.remove("ELPIS_RETRY_TIMEOUT");
    site.server.play([raw(429, "retry-after: 100\r\n", "slow down")]);
    let mut pty = site.ui(&["--", "hi"]);
    pty.until("a countdown", |screen| (90..100).any(|left| screen.contains(&format!("{left} s"))));
    pty.keys(ESC).settle("Interrupted");
    assert_eq!(site.server.count(), 1);
}

#[test]
fn a_lack_of_credit_is_not_retried() {
    let site = Site::new();
    site.server.play([raw(
        429,
        "",
        r#"{"error": {"type": "insufficient_quota", "message": "No credit"}}"#,
    )]);
    site.ui(&[]).ask("again", "CHAT_API_KEY is out of credit");
    assert_eq!(site.server.count(), 1);
}

#[test]
fn the_model_picker_switches_to_a_model_that_was_discovered_late() {
    let site = Site::new();
    let gate = std::sync::Arc::new(std::sync::Barrier::new(2));
    let mut first = Some(gate.clone());
    site.server.page_with("/v1/models", move |_| {
        if let Some(gate) = first.take() {
            gate.wait();
        }
        let models = json!({"data": [
            {"id": "scripted", "max_model_len": 64000},
            {"id": "large", "context_length": 200000},
            {"id": "embedder"},
        ]});
        raw(200, "", &models.to_string())
    });
    let mut pty = site.ui(&[]);
    pty.keys("/model").wait("› /model");
    gate.wait();
    lacks(pty.keys("\r").dialog("in use"), "embedder");
    pty.line("large").settle("large · 0% of 200k");
    pty.ask("hi", "Done.");
    pty.quit();
    site.ok(&["exec", "-c", "hi"]);
    assert!(site.server.requests().iter().all(|request| request.body["model"] == "large"));
}

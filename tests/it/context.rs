//! The working set: receipts, recall and checkpoints.

use serde_json::json;

use crate::support::*;

/// Whether this asks for a checkpoint's summary, which is the only request without tools.
fn is_narration(request: &Request) -> bool {
    request.body["tools"].is_null()
}

fn steps(site: &Site) -> Vec<Request> {
    site.server.requests().into_iter().filter(|request| !is_narration(request)).collect()
}

/// How many requests do not extend the one before them.
fn breaks(requests: &[Request]) -> usize {
    requests
        .windows(2)
        .filter(|pair| {
            !pair[1].messages().starts_with(pair[0].messages())
                || pair[0].body["tools"] != pair[1].body["tools"]
        })
        .count()
}

/// The model reads one numbered file a step, and its summaries are useless.
fn reading(site: &Site, count: usize, lines: usize) {
    for n in 0..count.min(50) {
        let text: String =
            (0..lines).map(|line| format!("file {n} line {line} of filler text\n")).collect();
        site.write(format!("{n}.txt"), text);
    }
    let mut next = 0..count;
    site.server.answer_with(move |request| {
        if is_narration(request) {
            say("ok")
        } else {
            next.next().map_or(say("Done."), |n| read(&format!("{}.txt", n % 50)))
        }
    });
}

#[test]
fn requests_only_append_but_for_rare_visible_prunes() {
    let site = Site::new();
    reading(&site, 40, 250);
    let ran = site.ok(&["exec", "read them", "-s", "s"]);
    site.ok(&["exec", "and after a resume", "-s", "s", "--prune", "off"]);
    let requests = steps(&site);
    assert!((1..=6).contains(&breaks(&requests)), "{}", breaks(&requests));
    // The first run made 41 requests: one for each file, and one for the answer.
    assert_eq!(breaks(&requests[..=40]), ran.err.matches("Archived").count());
    assert_eq!(breaks(&requests[40..]), 0, "the resume changed the past");
    for n in 0..40 {
        has(&requests[n + 1].results()[n], &format!("file {n} line 249"));
    }
    // A file is about 7,500 bytes, and at least a third of them all has been pruned.
    assert!(requests[40].text().len() < 40 * 7500 * 2 / 3);
}

#[test]
fn without_pruning_requests_only_append() {
    let site = Site::new();
    reading(&site, 40, 250);
    site.ok(&["exec", "read them", "--prune", "off"]);
    assert_eq!(breaks(&steps(&site)), 0);
}

#[test]
fn recall_gets_back_what_a_receipt_stands_for() {
    let site = Site::new();
    let filler = (0..12).map(|n| shell(&format!("seq {n} 4000")));
    site.act(
        [shell("seq 100000; echo '3 passed, 1 failed'; touch made; exit 1")]
            .into_iter()
            .chain([shell("seq")])
            .chain(filler),
    );
    assert_eq!(
        site.server.last().results()[0],
        "[archived #5: run_terminal_cmd seq 100000; echo '3 passed, 1 failed'; \
         touch made; exit 1; exit 1; 3 passed, 1 failed; changed made]"
    );
    let recall = |arguments| call("recall", arguments);
    let results = site.act([
        recall(json!({"id": 5, "offset": 50_000, "limit": 2})),
        recall(json!({"id": "#5", "query": "77777"})),
        recall(json!({"query": "passed FAILED"})),
        create("x", "[archived #5: 9 lines]"),
    ]);
    has_each(
        &results,
        &["50000\n50001\n[lines", "77777:77777", "#5 tool_result: 3 passed", "Nothing was written"],
    );
}

#[test]
fn what_matters_survives_useless_summaries() {
    let mut site = Site::new();
    site.set("CHAT_CONTEXT_WINDOW", "8000");
    site.set("MAX_MEMORY_MESSAGES", "2");
    site.write("AGENTS.md", "Indent with tabs.");
    reading(&site, 30, 150);
    let plan = json!({
        "goal": "a tidy repo",
        "constraints": ["no new crates"],
        "steps": [{"text": "read it all", "status": "in_progress"}],
    });
    site.server.play([call("update_plan", plan), edit("calc.py", "-", "+")]);
    site.ok(&["exec", "Tidy up, and never touch x.txt.", "--prune", "off", "--approve", "edits"]);
    assert!(site.server.requests().iter().filter(|request| is_narration(request)).count() >= 3);
    let last = steps(&site).pop().unwrap().text();
    has_all(
        last,
        &[
            "Tidy up, and never touch x.txt.",
            "Indent with tabs.",
            "a tidy repo",
            "no new crates",
            "[>] read it all",
            "Files changed\\ncalc.py",
        ],
    );
    // After a checkpoint only four messages are left, as MAX_MEMORY_MESSAGES is 2.
    assert!(steps(&site).windows(2).all(|pair| breaks(pair) == 0 || pair[1].messages().len() == 4));
}

#[test]
fn the_first_constraint_survives_a_thousand_steps_in_a_small_window() {
    let mut site = Site::new();
    site.set("CHAT_CONTEXT_WINDOW", "16000");
    reading(&site, 1000, 40);
    site.ok(&["exec", "Never touch x.txt.", "--max-steps", "2000"]);
    let requests = site.server.requests();
    assert!(requests.len() > 1000);
    for request in requests {
        assert!(request.text().len() / 4 < 16_000);
    }
    has(site.server.last().text(), "Never touch x.txt.");
}

#[test]
fn what_cannot_fit_is_named_before_any_request() {
    let mut site = Site::new();
    site.set("CHAT_CONTEXT_WINDOW", "8000");
    site.write("AGENTS.md", "word ".repeat(7200));
    has(site.run(&["exec", "hi"]).ended(1).err, "instruction files take 9.");
    assert_eq!(site.server.count(), 0);
}

/// A session `s` whose last turn overflowed, got no summary, and finished all the same.
fn recovered_from_overflow() -> Site {
    let site = Site::new();
    reading(&site, 4, 250);
    site.ok(&["exec", "the goal", "-s", "s"]);
    site.server.play([
        fail(400, "This model's maximum context length is 6000 tokens."),
        fail(500, "no summary"),
    ]);
    assert_eq!(site.ok(&["exec", "go on", "-s", "s", "--prune", "off"]).out, "Done.\n");
    site
}

#[test]
fn an_overflow_error_brings_a_checkpoint_even_if_its_summary_fails() {
    let site = recovered_from_overflow();
    assert!(site.server.last().text().len() / 4 < 6000);
    has(site.server.last().text(), "<user>the goal</user>");
}

#[test]
fn an_overflow_that_no_checkpoint_mends_ends_the_turn() {
    let site = recovered_from_overflow();
    site.server.play(vec![fail(400, "prompt is too long"); 20]);
    site.run(&["exec", "again", "-s", "s"]).ended(1);
    assert!(site.server.count() < 15, "{} requests", site.server.count());
}

#[test]
fn any_log_gives_a_valid_history_that_fits_any_window() {
    for seed in 0..15 {
        let mut site = Site::new();
        let mut random = fastrand::Rng::with_seed(seed);
        let window = random.usize(6000..20_000);
        site.set("CHAT_MODEL_PROVIDER", Wire::ALL[seed as usize % 5].1);
        site.set("CHAT_CONTEXT_WINDOW", &window.to_string());
        site.set("MAX_MEMORY_MESSAGES", &random.usize(1..30).to_string());
        site.server.answer_with(move |request| {
            let body = |random: &mut fastrand::Rng| {
                ["word\n", "中文\n"][random.usize(..2)].repeat(random.usize(1..2500))
            };
            match random.u8(..12) {
                0 => fail(400, "refused"),
                _ if is_narration(request) => say(&body(&mut random)),
                1 => say(&body(&mut random)).ending(Ending::Length),
                _ => (0..random.usize(1..5)).fold(Step::default().thinking("hm"), |step, _| {
                    let name = format!("f{}", random.u8(..4));
                    step.with(
                        [
                            read(&name),
                            create(&name, &body(&mut random)),
                            call("nothing", json!("{")),
                        ][random.usize(..3)]
                        .clone(),
                    )
                }),
            }
        });
        for turn in 0..4 {
            let ran = site.run(&[
                "exec",
                "-c",
                "--approve",
                "edits",
                "--max-steps",
                "6",
                "--prune",
                ["auto", "off"][turn % 2],
                &format!("prompt {turn} @f0"),
            ]);
            lacks(ran.err, "cannot fit");
            has(steps(&site).pop().unwrap().text(), "prompt 0");
        }
        for request in site.server.requests() {
            assert!(request.text().replace("\\n", "\n").len() / 4 < window, "seed {seed}");
        }
    }
}

#[test]
fn a_result_pinned_in_the_context_view_outlasts_a_checkpoint() {
    let site = Site::new();
    reading(&site, 2, 100);
    let mut pty = site.ui(&[]);
    pty.ask("read", "Done.");
    has(pty.line("/context").dialog("✓ read 0.txt"), "tool results");
    pty.keys("0.txt\x04").dialog("  receipt");
    pty.keys("\x0e").dialog("\"model\": \"scripted\"");
    pty.keys(ESC).dialog("✓ read 0.txt");
    pty.keys("0.txt\x12").dialog("  pinned");
    pty.keys(ESC).settle("Done.");
    pty.ask("/compact the parser", "Checkpoint");
    has(site.server.last().text(), "most room to: the parser");
    site.server.play([say("Again.")]);
    pty.ask("more", "Again.");
    has(site.server.last().text(), "file 0 line 99");
    lacks(site.server.last().text(), "file 1 line 99");
    pty.line("/context").dialog("checkpoint");
    pty.keys(ESC).settle("Again.");
    pty.ask("/status", "5 requests");
}

#[test]
fn a_replay_prints_one_request_for_each_step() {
    let site = Site::new().without_model();
    let events = [
        json!({"type": "user", "text": "hi"}),
        json!({
            "type": "tool", "step": 1, "kind": "read", "target": "a",
            "args": {"path": "a"}, "ok": true, "output": "text",
        }),
        json!({"type": "assistant", "step": 2, "text": "bye"}),
    ];
    site.write("run.jsonl", events.map(|event| format!("{event}\r\n")).concat());
    let lines = site.ok(&["context", "replay", "run.jsonl"]).lines();
    assert_eq!(lines.len(), 2);
    assert_eq!(lines[1]["messages"][3]["content"], "text");
}

#[test]
fn a_replay_names_a_bad_line() {
    let site = Site::new().without_model();
    site.write("run.jsonl", "\n{}");
    has(site.run(&["context", "replay", "run.jsonl"]).ended(2).err, "line 2");
}

#[test]
fn recall_finds_words_that_its_own_call_spells_otherwise() {
    let site = Site::new();
    site.write("f", "a \"zebra\"");
    let results = site.act([
        read("f"),
        call("recall", json!({"query": "\"zebra\""})),
        create("g", "[archived #999: f]"),
    ]);
    has(&results[1], "a \"zebra\"");
    assert!(!site.exists("g"));
}

/// Where a request to Anthropic has cache markers: the places of those messages.
fn markers(request: &Request) -> Vec<usize> {
    let is_marked = |at: &usize| request.messages()[*at].to_string().contains("cache_control");
    (0..request.messages().len()).filter(is_marked).collect()
}

#[test]
fn at_anthropic_a_prune_keeps_a_marker_on_what_it_leaves() {
    let mut site = Site::new();
    site.set("CHAT_MODEL_PROVIDER", "anthropic");
    site.act((0..24).map(|n| shell(&format!("seq {n} 4000")).thinking("hm")));
    let requests = site.server.requests();
    let first = requests.iter().find(|request| request.text().contains(": run_terminal_cmd seq"));
    let first = first.unwrap();
    let receipt = first.messages().iter().position(|it| it.to_string().contains("[archived #"));
    assert_eq!(markers(first), [receipt.unwrap() - 2]);
}

#[test]
fn at_anthropic_many_parallel_calls_keep_a_marker_where_the_last_request_ended() {
    let mut site = Site::new();
    site.set("CHAT_MODEL_PROVIDER", "anthropic");
    site.act([(0..12).fold(Step::default(), |step, _| step.with(read("calc.py")))]);
    assert_eq!(markers(&site.server.last()), [0]);
}

#[test]
fn no_request_has_a_call_with_a_placeholder() {
    for (_, name) in Wire::ALL {
        let mut site = Site::new();
        site.set("CHAT_MODEL_PROVIDER", name);
        site.set("CHAT_CONTEXT_WINDOW", "24k");
        site.act(
            (0..8).map(|n| create(&format!("f{n}"), &"some words\n".repeat(1200)).thinking("hm")),
        );
        let last = site.server.last();
        has(last.text(), "your step");
        for message in last.messages().iter().filter(|message| message["role"] != "user") {
            let is_system = message["role"] == "system" || message["role"] == "developer";
            assert!(is_system || !message.to_string().contains("[archived"), "{name}: {message}");
        }
    }
}

#[test]
fn a_replay_speaks_the_protocol_that_is_asked_for() {
    let site = Site::new().without_model();
    let events = [
        json!({"type": "user", "text": "hi"}),
        json!({"type": "assistant", "step": 1, "text": ""}),
    ];
    site.write("run.jsonl", events.map(|event| format!("{event}\n")).concat());
    let lines = site.ok(&["context", "replay", "run.jsonl", "--protocol", "anthropic"]).lines();
    assert_eq!(lines[0]["system"][0]["cache_control"]["type"], "ephemeral");
}

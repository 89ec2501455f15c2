//! `elpis exec`, and how a model server can fail.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn only_the_answer_goes_to_stdout() {
    let site = Site::new();
    site.server.play([say("Looking.").with(read("calc.py")), say("It subtracts.")]);
    let ran = site.ok(&["exec", "what is wrong?", "--verbose"]);
    assert_eq!(ran.out, "It subtracts.\n");
    has(&ran.err, "✓ read  calc.py  2 lines");
    has(&ran.err, "return a - b");
}

#[test]
fn the_key_is_sent_as_a_bearer_token() {
    let site = Site::new();
    site.ok(&["exec", "hi"]);
    has(site.server.last().headers, &format!("authorization: bearer {KEY}"));
}

#[test]
fn json_lines_have_the_documented_shape() {
    let site = Site::new();
    site.server.play([edit("calc.py", "-", "+").thinking("hm"), say("No.")]);
    let ran = site.ok(&["exec", "--json", "fix the add test"]);
    let lines = ran.lines();
    let types: Vec<&str> = lines.iter().map(|line| line["type"].as_str().unwrap()).collect();
    assert_eq!(
        types,
        [
            "session",
            "reasoning",
            "usage",
            "tool_call",
            "notice",
            "tool_result",
            "text",
            "usage",
            "done"
        ]
    );
    assert_eq!(lines[0]["name"], "fix-add-test");
    assert_eq!(lines[2]["cached"], CACHED_TOKENS);
    assert_eq!(lines[2]["output"], OUTPUT_TOKENS);
    assert_eq!(lines[3]["arguments"]["old"], "-");
    assert_eq!(lines[3]["id"], lines[5]["id"]);
    assert_eq!(lines[5]["ok"], false);
    let input = lines[2]["input"].as_u64().unwrap() + lines[7]["input"].as_u64().unwrap();
    let usage = json!({"input": input, "cached": 2 * CACHED_TOKENS, "output": 2 * OUTPUT_TOKENS});
    let done = json!({
        "type": "done", "status": "finished", "text": "No.", "refused": 1,
        "usage": usage, "cost": null, "changed": [], "verdict": "unchanged",
    });
    assert_eq!(lines[8], done);
    has(ran.err, "--approve");
    has(site.read("calc.py"), "a - b");
}

#[test]
fn each_approve_level_lets_more_through() {
    for (level, edited, ran) in [("ask", false, false), ("edits", true, false), ("all", true, true)]
    {
        let site = Site::new();
        site.turn(
            &["--approve", level],
            [create("new", "x"), shell("touch ran"), create("../outside", "x")],
        );
        assert_eq!(site.exists("new"), edited, "{level}");
        assert_eq!(site.exists("ran"), ran, "{level}");
        assert!(!site.exists("../outside"), "{level}");
    }
}

#[test]
fn piped_input_alone_is_the_prompt() {
    let site = Site::new();
    site.pipe(&["exec"], "from the pipe\n").ended(0);
    assert_eq!(site.server.last().last_words(), "from the pipe");
}

#[test]
fn piped_input_is_attached_to_a_prompt() {
    let site = Site::new();
    site.pipe(&["exec", "explain"], "a log").ended(0);
    has(site.server.last().text(), r#"explain\n\n<attached name=\"stdin\">\na log"#);
}

#[test]
fn a_run_without_a_prompt_is_refused() {
    let site = Site::new();
    has(site.run(&["exec"]).ended(2).err, "no prompt");
}

#[test]
fn a_silent_pipe_does_not_hold_up_a_prompt() {
    let site = Site::new();
    let mut child = site.program(ELPIS, &["exec", "hi"]).stdin(Stdio::piped()).spawn().unwrap();
    let _silent = child.stdin.take();
    has(Ran::of(child).ended(0).err, "--stdin");
}

#[test]
fn a_mistyped_subcommand_is_not_a_prompt() {
    let site = Site::new();
    has(site.run(&["sesions"]).ended(2).err, "elpis -- sesions");
}

#[test]
fn a_word_after_two_dashes_is_a_prompt() {
    let site = Site::new();
    site.ok(&["--plain", "--", "hello"]);
    assert_eq!(site.server.last().last_words(), "hello");
}

#[test]
fn passing_faults_are_retried_without_doubled_text() {
    let site = Site::new();
    site.server.play([
        fail(503, "busy"),
        say("Half an ans").ending(Ending::Cut),
        fail(429, "slow down"),
        say("Whole."),
    ]);
    let ran = site.ok(&["exec", "hi", "-s", "s"]);
    assert_eq!(ran.out, "Whole.\n");
    assert_eq!(site.server.count(), 4);
    lacks(site.ok(&["sessions", "export", "s", "--format", "jsonl"]).out, "Half");
}

#[test]
fn the_longest_cut_answer_is_kept_when_the_retries_run_out() {
    let site = Site::new();
    let cut = |text| say(text).ending(Ending::Cut);
    site.server.play([cut("Half an answer"), cut("Less"), fail(503, "busy"), fail(400, "no")]);
    site.run(&["exec", "hi", "-s", "s"]).ended(1);
    assert_kept(&site, "Half an answer");
    lacks(site.ok(&["sessions", "show", "s"]).out, "Less");
}

/// The session `s` holds this prompt, once.
#[track_caller]
fn assert_kept(site: &Site, prompt: &str) {
    let shown = site.ok(&["sessions", "show", "s"]).out;
    assert_eq!(shown.matches(&format!("{prompt}\n")).count(), 1, "{shown}");
}

#[test]
fn a_refused_key_is_named_by_its_variable() {
    let site = Site::new();
    site.server.play([fail(401, &format!("bad key {KEY}"))]);
    let ran = site.run(&["exec", "first prompt", "-s", "s"]).ended(1);
    has(&ran.err, "Check CHAT_API_KEY");
    lacks(&ran.err, KEY);
    assert_eq!(site.server.count(), 1);
    assert_kept(&site, "first prompt");
}

#[test]
fn a_server_that_keeps_failing_is_quoted() {
    let site = Site::new();
    site.server.play(vec![raw(500, "retry-after: 0\r\n", "<html>oops"); 9]);
    has(site.run(&["exec", "second prompt", "-s", "s"]).ended(1).err, "keeps failing: <html>oops");
    assert_kept(&site, "second prompt");
}

#[test]
fn a_server_that_cannot_be_reached_is_named() {
    let mut site = Site::new();
    site.set("CHAT_BASE_URL", "http://127.0.0.1:1/v1");
    has(
        site.run(&["exec", "third prompt", "-s", "s"]).ended(1).err,
        "Cannot reach http://127.0.0.1:1/v1",
    );
    assert_kept(&site, "third prompt");
}

#[test]
fn a_missing_model_is_a_failure_of_the_settings() {
    let site = Site::new().without_model();
    let lines = site.run(&["exec", "--json", "fourth prompt", "-s", "s"]).ended(2).lines();
    assert_eq!(lines[1]["code"], "settings");
    assert_eq!(lines[2]["status"], "failed");
    assert_kept(&site, "fourth prompt");
}

#[test]
fn an_interrupt_drops_the_connection_but_keeps_the_text() {
    let site = Site::new();
    site.server.play([say("So far").ending(Ending::Hang)]);
    let mut child = site.spawn(&["exec", "--json", "hi", "-s", "s"]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("ar\"}")).unwrap();
    signal(child.id(), Signal::INT);
    has(lines.last().unwrap(), "interrupted");
    Ran::of(child).ended(130);
    assert!(eventually(|| site.server.hung_up() == 1));
    has(site.ok(&["sessions", "show", "s"]).out, "So far");
}

#[test]
fn the_step_cap_ends_with_status_3() {
    let site = Site::new();
    site.server.answer_with(|_| read("calc.py"));
    has(site.run(&["exec", "hi", "--max-steps", "3"]).ended(3).err, "--max-steps");
    assert_eq!(site.server.count(), 3);
}

#[test]
fn plain_mode_carries_a_task_through_without_escape_codes() {
    let site = Site::new();
    site.server.play([
        edit("calc.py", "a - b", "a + b"),
        shell("touch ran"),
        say("Fixed \x1b[31mit."),
    ]);
    let mut pty = site.pty(&["--plain", "fix it"]);
    pty.wait("+    return a + b");
    pty.line("y").wait("touch ran");
    pty.line("n not now").wait("Fixed ^[[31mit.");
    assert_eq!(pty.line("quit").exit_status(), 0);
    has(site.read("calc.py"), "a + b");
    has(site.server.last().text(), "not now");
    lacks(pty.bytes(), "\x1b");
}

#[test]
fn a_command_that_opens_a_list_or_a_panel_prints_it() {
    let site = Site::new();
    site.act([create("made", "a new line\n")]);
    for (command, words) in [
        ("/mode", "auto    in use"),
        ("/diff", "+a new line"),
        ("/context", "write made"),
        ("/permissions", "Permissions"),
    ] {
        let printed = site.ok(&["exec", "-c", command]).err;
        has(&printed, words);
        lacks(printed, "Nothing was done");
    }
}

//! Hosted agents, scripted.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

/// Makes the peer the program of that name.
pub fn install(site: &mut Site, name: &str, peer: &Peer) {
    site.write(format!("../bin/{name}"), format!("#!/bin/bash\n{}\n", peer.script));
    std::fs::set_permissions(
        site.root.join("bin").join(name),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    site.set("PATH", &format!("{}/bin:/usr/bin:/bin", site.root.display()));
}

fn update(line: &mut Line, update: Value) {
    line.notify("session/update", json!({"sessionId": "t1", "update": update}));
}

fn speak(line: &mut Line, text: &str) {
    update(line, json!({"sessionUpdate": "agent_message_chunk", "content": {"text": text}}))
}

/// An agent that speaks ACP. A file `logged-out` or `thread-lost` in the workspace makes it so.
pub fn acp_agent(site: &Site) -> Peer {
    let work = site.work.clone();
    Peer::start(move |request, line| match request["method"].as_str().unwrap_or_default() {
        "initialize" => line.answer(
            request,
            json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
        ),
        "session/new" if work.join("logged-out").exists() => {
            line.refuse(request, -32000, "Authentication required")
        }
        "session/new" => {
            let modes = json!({"currentModeId": "auto", "availableModes": [{"id": "default"}]});
            line.answer(request, json!({"sessionId": "t1", "modes": modes}));
        }
        "session/set_mode" => line.answer(request, json!({})),
        "session/load" if work.join("thread-lost").exists() => {
            line.refuse(request, -32602, "no such session")
        }
        "session/load" => {
            speak(line, "A replay.");
            line.answer(request, json!({}));
        }
        "session/prompt" => take_turn(request, line, &work),
        _ => {}
    })
}

/// The last word of the prompt says what the agent does.
fn take_turn(request: &Value, line: &mut Line, work: &Path) {
    line.write("a banner, not JSON");
    line.notify("no/such", json!(7));
    line.request("fs/read_text_file", json!({}));
    speak(line, "Working.");
    let edit = |old: &str, new: &str| {
        let path = work.join("calc.py");
        let diff = json!({"type": "diff", "path": path, "oldText": old, "newText": new});
        json!({"kind": "edit", "content": [diff]})
    };
    let prompt = request["params"]["prompt"][0]["text"].as_str().unwrap();
    let call = match prompt.split_whitespace().last().unwrap() {
        "die" => return line.die(),
        "hang" => return,
        reason @ ("refusal" | "max_tokens" | "max_turn_requests" | "from_the_future") => {
            return line.answer(request, json!({"stopReason": reason}));
        }
        "edit" => edit("old\n", "new\n"),
        "snippet" => edit("a - b", "a + b"),
        "fetch" => json!({"kind": "fetch", "rawInput": {"url": "https://example.org"}}),
        "hide" => json!({"kind": "execute", "title": "touch ran"}),
        "run" => json!({"kind": "execute", "rawInput": {"command": "git status && touch ran"}}),
        _ => {
            let usage = json!({"inputTokens": 9, "outputTokens": 2});
            return line.answer(request, json!({"stopReason": "end_turn", "usage": usage}));
        }
    };
    make_call(call, line, work);
    speak(line, "Finished.");
    line.answer(request, json!({"stopReason": "end_turn"}));
}

/// Asks for permission, and leaves a mark in the workspace if it is given once.
fn make_call(mut call: Value, line: &mut Line, work: &Path) {
    call["toolCallId"] = json!("c");
    let options = ["allow_always", "allow_once", "reject_once"]
        .map(|kind| json!({"kind": kind, "optionId": kind}));
    let answer =
        line.request("session/request_permission", json!({"toolCall": call, "options": options}));
    let allowed = answer["outcome"]["optionId"] == "allow_once";
    if allowed {
        std::fs::write(work.join(if call["kind"] == "edit" { "calc.py" } else { "ran" }), "new\n")
            .unwrap();
    }
    let status = if allowed { "completed" } else { "failed" };
    update(line, json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": status}));
}

pub fn hosting() -> (Site, Peer) {
    let mut site = Site::new();
    let agent = acp_agent(&site);
    install(&mut site, "gemini", &agent);
    (site, agent)
}

fn last_prompt(agent: &Peer) -> String {
    agent.heard("session/prompt").pop().unwrap()["prompt"][0]["text"].as_str().unwrap().to_owned()
}

/// A headless turn of the hosted agent.
#[track_caller]
fn hosted(site: &Site, arguments: &[&str]) -> Ran {
    site.ok(&[&["exec", "--runtime", "gemini"], arguments].concat())
}

/// The agent is all there is: elpis has no model of its own.
fn hosting_without_model() -> (Site, Peer) {
    let (site, agent) = hosting();
    (site.without_model(), agent)
}

#[test]
fn its_edits_pass_our_gate() {
    let (site, _agent) = hosting_without_model();
    let original = site.read("calc.py");
    has(hosted(&site, &["edit"]).err, "--approve edits");
    hosted(&site, &["edit", "--approve", "all", "--mode", "plan"]);
    hosted(&site, &["edit", "--approve", "all", "--deny", "edit_file(*.py)"]);
    assert_eq!(site.read("calc.py"), original);
}

#[test]
fn its_commands_pass_our_gate() {
    let (site, _agent) = hosting_without_model();
    hosted(&site, &["run", "--allow", "run_terminal_cmd(git *)"]);
    hosted(&site, &["hide", "--allow", "run_terminal_cmd", "--deny", "read_file(private)"]);
    if has_sandbox() {
        has(hosted(&site, &["run", "--approve", "all"]).err, "--sandbox off");
    }
    assert!(!site.exists("ran"));
}

#[test]
fn a_rule_against_web_fetch_holds_for_its_fetches() {
    let (site, _agent) = hosting_without_model();
    has(hosted(&site, &["fetch"]).err, "it needs approval");
    has(hosted(&site, &["fetch", "--deny", "web_fetch"]).err, "your rule: deny web_fetch");
    assert!(!site.exists("ran"));
}

#[test]
fn our_deny_rules_reach_the_server_that_it_is_given() {
    let (site, agent) = hosting_without_model();
    hosted(&site, &["hi", "--deny", "read_file(private)"]);
    assert_eq!(
        agent.heard("session/new").pop().unwrap()["mcpServers"][0]["args"][4],
        "--deny=read_file(private)"
    );
}

#[test]
fn its_turn_is_logged_like_our_own() {
    let (site, _agent) = hosting_without_model();
    assert_eq!(hosted(&site, &["edit", "--approve", "edits", "-s", "s"]).out, "Finished.\n");
    has(site.ok(&["sessions", "export", "s"]).out, "+new");
    has(site.ok(&["sessions", "search", "Working"]).out, "Working.");
}

#[test]
fn its_edits_can_be_undone() {
    let (site, _agent) = hosting_without_model();
    let original = site.read("calc.py");
    hosted(&site, &["edit", "--approve", "edits"]);
    assert_eq!(site.read("calc.py"), "new\n");
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("calc.py"), original);
}

/// The session `s`, in which our own model took a turn and the hosted agent the next.
fn handed_over() -> (Site, Peer) {
    let (site, agent) = hosting();
    site.write("AGENTS.md", "Indent with tabs.");
    site.ok(&["memory", "add", "Never push."]);
    site.server.play([create("made.txt", "x"), say("I made a file, and the parser is next.")]);
    site.ok(&["exec", "-s", "s", "--approve", "edits", "The goal is a tidy repo."]);
    site.ok(&["exec", "-s", "s", "/runtime gemini"]);
    has(site.ok(&["exec", "-s", "s", "go on"]).err, "cannot");
    (site, agent)
}

#[test]
fn a_switch_hands_the_work_over() {
    let (_site, agent) = handed_over();
    has_all(
        last_prompt(&agent),
        &[
            "a tidy repo",
            "Indent with tabs.",
            "Never push.",
            "made.txt",
            "the parser is next",
            "go on",
        ],
    );
    assert_eq!(agent.heard("session/new")[0]["mcpServers"][0]["args"][1], "serve");
}

#[test]
fn a_resume_continues_the_agents_thread() {
    let (site, agent) = handed_over();
    assert_eq!(site.ok(&["exec", "-s", "s", "and then"]).out, "Working.\n");
    assert_eq!(last_prompt(&agent), "and then");
    assert_eq!(agent.heard("session/new").len(), 1);
    // The agent reports nine tokens of input a turn.
    has(site.ok(&["exec", "-s", "s", "/status"]).err, "gemini: 2 requests, 18 in");
}

#[test]
fn a_fork_gets_a_thread_of_its_own() {
    let (site, agent) = handed_over();
    site.ok(&["sessions", "fork", "s", "copy"]);
    site.ok(&["exec", "-s", "copy", "elsewhere"]);
    assert_eq!(agent.heard("session/new").len(), 2);
}

#[test]
fn a_lost_thread_starts_again_from_a_checkpoint() {
    let (site, agent) = handed_over();
    site.write("thread-lost", "");
    has(site.ok(&["exec", "-s", "s", "once more"]).err, "from a checkpoint");
    has(last_prompt(&agent), "a tidy repo");
}

#[test]
fn a_switch_back_tells_our_model_what_the_agent_did() {
    let (site, _agent) = handed_over();
    site.ok(&["exec", "-s", "s", "once more"]);
    site.ok(&["exec", "-s", "s", "--runtime", "native", "back"]);
    has_all(site.server.last().text(), &["a tidy repo", "once more", "Working."]);
}

#[test]
fn a_missing_agent_is_named_with_how_to_install_it() {
    let (site, _agent) = hosting();
    has(
        site.run(&["exec", "--runtime", "claude", "hi"]).ended(1).err,
        "npm install -g @agentclientprotocol/claude-agent-acp",
    );
}

#[test]
fn a_custom_agent_needs_its_command() {
    let (site, _agent) = hosting();
    has(site.run(&["exec", "--runtime", "custom", "hi"]).ended(2).err, "ELPIS_RUNTIME_COMMAND");
}

#[test]
fn an_agent_that_is_logged_out_says_so() {
    let (site, _agent) = hosting();
    site.write("logged-out", "");
    has(site.run(&["exec", "--runtime", "gemini", "hi"]).ended(1).err, "not logged in");
}

#[test]
fn an_agent_that_refuses_fails_the_turn() {
    let (site, _agent) = hosting();
    has(site.run(&["exec", "--runtime", "gemini", "refusal"]).ended(1).err, "gemini refused");
}

#[test]
fn an_agent_that_reaches_a_limit_ends_the_turn_as_capped() {
    let (site, _agent) = hosting();
    for (reason, said) in [("max_tokens", "output limit"), ("max_turn_requests", "of requests")] {
        let ran = site.run(&["exec", "--runtime", "gemini", reason]).ended(3);
        has(ran.err, said);
        assert_eq!(ran.out, "Working.\n");
    }
}

#[test]
fn an_unknown_stop_reason_finishes_the_turn() {
    let (site, _agent) = hosting();
    assert_eq!(hosted(&site, &["from_the_future"]).out, "Working.\n");
}

/// The UI, with the scripted agent as a custom runtime.
fn custom_ui() -> (Site, Peer, Pty) {
    let (mut site, agent) = hosting();
    site.set("ELPIS_RUNTIME_COMMAND", "exec gemini");
    let pty = site.pty(&["--runtime", "custom", "-s", "s"]);
    pty.wait("custom");
    (site, agent, pty)
}

#[test]
fn an_agent_that_dies_leaves_the_session_alive() {
    let (_site, agent, mut pty) = custom_ui();
    has(pty.ask("die", "custom failed"), "Working.");
    pty.line("again").until("a second answer", |screen| screen.matches("Working.").count() == 2);
    pty.settle("again");
    pty.quit();
    assert!(processes(agent.script.split(';').next().unwrap()).is_empty());
}

#[test]
fn an_agent_that_hangs_can_be_interrupted() {
    let (_site, agent, mut pty) = custom_ui();
    pty.line("hang").wait("Working.");
    pty.keys(ESC).settle("Interrupted");
    assert_eq!(agent.heard("session/cancel").len(), 1);
    pty.line("edit").dialog("+ new");
}

#[test]
fn a_rejection_reaches_the_agent_with_its_reason() {
    let (_site, agent, mut pty) = custom_ui();
    pty.line("edit").dialog("+ new");
    pty.keys("n").line("keep it").settle("rejected");
    has(last_prompt(&agent), "rejected this call: keep it");
    pty.quit();
    assert!(processes(agent.script.split(';').next().unwrap()).is_empty());
}

/// Asks for a change and for more permissions, and says what it was answered.
fn take_codex_turn(request: &Value, line: &mut Line, work: &Path) {
    line.answer(request, json!({"turn": {"id": "u"}}));
    let change = json!({"path": work.join("new"), "kind": {"type": "add"}, "diff": "text\n"});
    let mut item = json!({"type": "fileChange", "id": "i", "changes": [change]});
    line.notify("item/started", json!({"threadId": "t", "item": item}));
    let answers = ["fileChange", "permissions"].map(|kind| {
        line.request(
            &format!("item/{kind}/requestApproval"),
            json!({"threadId": "t", "itemId": "i"}),
        )
    });
    item["status"] = json!("completed");
    line.notify("item/completed", json!({"threadId": "t", "item": item}));
    let message = json!({"type": "agentMessage", "text": json!(answers).to_string()});
    line.notify("item/completed", json!({"threadId": "t", "item": message}));
    line.notify("turn/completed", json!({"threadId": "t", "turn": {"status": "completed"}}));
}

fn hosting_codex() -> (Site, Peer) {
    let mut site = Site::new().without_model();
    let work = site.work.clone();
    let codex =
        Peer::start(move |request, line| match request["method"].as_str().unwrap_or_default() {
            "account/read" => line
                .answer(request, json!({"requiresOpenaiAuth": work.join("logged-out").exists()})),
            "turn/start" => take_codex_turn(request, line, &work),
            _ if request["id"].is_null() => {}
            _ => line.answer(request, json!({"thread": {"id": "t"}})),
        });
    install(&mut site, "codex", &codex);
    (site, codex)
}

#[test]
fn codex_is_never_granted_more_than_one_call() {
    let (site, codex) = hosting_codex();
    let ran = site.ok(&["exec", "--runtime", "codex", "--approve", "edits", "go"]);
    assert_eq!(ran.out.trim(), r#"[{"decision":"accept"},{"permissions":{}}]"#);
    has(ran.err, "new  +1 −0");
    assert_eq!(codex.heard("thread/start")[0]["sandbox"], "read-only");
}

#[test]
fn codex_that_is_logged_out_names_its_login_command() {
    let (site, _codex) = hosting_codex();
    site.write("logged-out", "");
    has(site.run(&["exec", "--runtime", "codex", "go"]).ended(1).err, "codex login");
}

#[test]
fn its_snippet_is_shown_in_place() {
    let (site, _agent) = hosting();
    let screen = site.pty(&["--runtime", "gemini", "--", "snippet"]).dialog("2 +     return a + b");
    has(screen, "1   def add");
}

#[test]
fn it_is_put_in_the_mode_that_asks() {
    let (site, agent) = hosting();
    hosted(&site, &["hi"]);
    assert_eq!(agent.heard("session/set_mode")[0]["modeId"], "default");
}

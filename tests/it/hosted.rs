//! Hosted agents, scripted.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

/// Makes the peer the program of that name.
fn install(site: &mut Site, name: &str, peer: &Peer) {
    site.write(format!("../bin/{name}"), format!("#!/bin/bash\n{}\n", peer.script));
    std::fs::set_permissions(
        site.root.join("bin").join(name),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    site.set("PATH", &format!("{}/bin:/usr/bin:/bin", site.root.display()));
}

/// The last word of a prompt says what it does.
fn acp_agent(site: &Site) -> Peer {
    let work = site.work.clone();
    Peer::start(move |request, line| {
        let given = &request["params"];
        let update = |line: &mut Line, update: Value| {
            line.notify("session/update", json!({"sessionId": "t1", "update": update}))
        };
        let say = |line: &mut Line, text: &str| {
            update(line, json!({"sessionUpdate": "agent_message_chunk", "content": {"text": text}}))
        };
        match request["method"].as_str().unwrap_or_default() {
            "initialize" => line.answer(
                request,
                json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
            ),
            "session/new" if work.join("logged-out").exists() => {
                line.refuse(request, -32000, "Authentication required")
            }
            "session/new" => line.answer(request, json!({"sessionId": "t1", "modes": {"currentModeId": "auto", "availableModes": [{"id": "default"}]}})),
            "session/set_mode" => line.answer(request, json!({})),
            "session/load" if work.join("thread-lost").exists() => {
                line.refuse(request, -32602, "no such session")
            }
            "session/load" => {
                say(line, "A replay.");
                line.answer(request, json!({}));
            }
            "session/prompt" => {
                line.write("a banner, not JSON");
                line.notify("no/such", json!(7));
                line.request("fs/read_text_file", json!({}));
                say(line, "Working.");
                let call = match given["prompt"][0]["text"].as_str().unwrap().split_whitespace().last().unwrap() {
                    "die" => return line.die(),
                    "hang" => return,
                    "edit" => json!({"kind": "edit", "content": [{"type": "diff", "path": work.join("calc.py"), "oldText": "old\n", "newText": "new\n"}]}),
                    "snippet" => json!({"kind": "edit", "content": [{"type": "diff", "path": work.join("calc.py"), "oldText": "a - b", "newText": "a + b"}]}),
                    "hide" => json!({"kind": "execute", "title": "touch ran"}),
                    "run" => json!({"kind": "execute", "rawInput": {"command": "git status && touch ran"}}),
                    _ => return line.answer(request, json!({"stopReason": "end_turn", "usage": {"inputTokens": 9, "outputTokens": 2}})),
                };
                let mut call = call;
                call["toolCallId"] = json!("c");
                let options = ["allow_always", "allow_once", "reject_once"]
                    .map(|kind| json!({"kind": kind, "optionId": kind}));
                let allowed = line.request(
                    "session/request_permission",
                    json!({"toolCall": call, "options": options}),
                )["outcome"]["optionId"]
                    == "allow_once";
                if allowed {
                    std::fs::write(
                        work.join(if call["kind"] == "edit" { "calc.py" } else { "ran" }),
                        "new\n",
                    )
                    .unwrap();
                }
                update(
                    line,
                    json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": if allowed { "completed" } else { "failed" }}),
                );
                say(line, "Finished.");
                line.answer(request, json!({"stopReason": "end_turn"}));
            }
            _ => {}
        }
    })
}

fn hosting() -> (Site, Peer) {
    let mut site = Site::new();
    let agent = acp_agent(&site);
    install(&mut site, "gemini", &agent);
    (site, agent)
}

fn last_prompt(agent: &Peer) -> String {
    agent.heard("session/prompt").pop().unwrap()["prompt"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn its_requests_pass_our_modes_and_rules_and_its_edits_can_be_undone() {
    let (site, agent) = hosting();
    let (site, original) = (site.without_model(), "def add(a, b):\n    return a - b\n");
    let hosted =
        |arguments: &[&str]| site.ok(&[&["exec", "--runtime", "gemini"], arguments].concat());
    has(hosted(&["edit"]).err, "--approve edits");
    hosted(&["edit", "--approve", "all", "--mode", "plan"]);
    hosted(&["edit", "--approve", "all", "--deny", "edit_file(*.py)"]);
    hosted(&["run", "--allow", "run_terminal_cmd(git *)"]);
    hosted(&["hide", "--allow", "run_terminal_cmd", "--deny", "read_file(private)"]);
    assert_eq!(
        agent.heard("session/new").pop().unwrap()["mcpServers"][0]["args"][4],
        "--deny=read_file(private)"
    );
    if has_sandbox() {
        has(hosted(&["run", "--approve", "all"]).err, "--sandbox off");
    }
    assert_eq!((site.read("calc.py").as_str(), site.exists("ran")), (original, false));

    assert_eq!(hosted(&["edit", "--approve", "edits", "-s", "s"]).out, "Finished.\n");
    has(site.ok(&["sessions", "export", "s"]).out, "+new");
    has(site.ok(&["sessions", "search", "Working"]).out, "Working.");
    assert_eq!(site.read("calc.py"), "new\n");
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("calc.py"), original);
}

#[test]
fn a_switch_hands_over_and_a_resume_continues_the_thread_while_it_exists() {
    let (site, agent) = hosting();
    site.write("AGENTS.md", "Indent with tabs.");
    site.ok(&["memory", "add", "Never push."]);
    site.server.play([create("made.txt", "x"), say("I made a file, and the parser is next.")]);
    site.ok(&["exec", "-s", "s", "--approve", "edits", "The goal is a tidy repo."]);
    site.ok(&["exec", "-s", "s", "/runtime gemini"]);
    has(site.ok(&["exec", "-s", "s", "go on"]).err, "cannot");
    ["a tidy repo", "Indent with tabs.", "Never push.", "made.txt", "the parser is next", "go on"]
        .iter()
        .for_each(|part| has(last_prompt(&agent), part));
    assert_eq!(agent.heard("session/new")[0]["mcpServers"][0]["args"][1], "serve");

    assert_eq!(site.ok(&["exec", "-s", "s", "and then"]).out, "Working.\n");
    assert_eq!((last_prompt(&agent).as_str(), agent.heard("session/new").len()), ("and then", 1));
    has(site.ok(&["exec", "-s", "s", "/status"]).err, "gemini: 2 requests, 18 in");
    site.ok(&["sessions", "fork", "s", "copy"]);
    site.ok(&["exec", "-s", "copy", "elsewhere"]);
    assert_eq!(agent.heard("session/new").len(), 2);
    site.write("thread-lost", "");
    has(site.ok(&["exec", "-s", "s", "once more"]).err, "from a checkpoint");
    has(last_prompt(&agent), "a tidy repo");

    site.ok(&["exec", "-s", "s", "--runtime", "native", "back"]);
    assert!(
        ["a tidy repo", "once more", "Working."].iter().all(|part| site
            .server
            .last()
            .text()
            .contains(part))
    );
}

#[test]
fn an_agent_that_is_missing_logged_out_dead_or_hung_leaves_the_session_alive() {
    let (mut site, agent) = hosting();
    has(
        site.run(&["exec", "--runtime", "claude", "hi"]).ended(1).err,
        "npm install -g @agentclientprotocol/claude-agent-acp",
    );
    has(site.run(&["exec", "--runtime", "custom", "hi"]).ended(2).err, "ELPIS_RUNTIME_COMMAND");
    site.write("logged-out", "");
    has(site.run(&["exec", "--runtime", "gemini", "hi"]).ended(1).err, "not logged in");
    site.sh("rm logged-out");

    site.set("ELPIS_RUNTIME_COMMAND", "exec gemini");
    let mut pty = site.pty(&["--runtime", "custom", "-s", "s"]);
    pty.wait("custom");
    has(pty.ask("die", "custom failed"), "Working.");
    pty.line("hang").until("a second answer", |screen| screen.matches("Working.").count() == 2);
    pty.keys(ESC).settle("Interrupted");
    assert_eq!(agent.heard("session/cancel").len(), 1);
    pty.line("edit").dialog("+ new");
    pty.keys("n").line("keep it").settle("rejected");
    has(last_prompt(&agent), "rejected this call: keep it");
    pty.quit();
    assert!(processes(agent.script.split(';').next().unwrap()).is_empty());
}

#[test]
fn codex_is_started_read_only_and_never_granted_more_than_one_call() {
    let mut site = Site::new().without_model();
    let work = site.work.clone();
    let codex = Peer::start(move |request, line| {
        match request["method"].as_str().unwrap_or_default() {
            "account/read" => line
                .answer(request, json!({"requiresOpenaiAuth": work.join("logged-out").exists()})),
            "turn/start" => {
                line.answer(request, json!({"turn": {"id": "u"}}));
                let mut item = json!({"type": "fileChange", "id": "i", "changes": [{"path": work.join("new"), "kind": {"type": "add"}, "diff": "text\n"}]});
                line.notify("item/started", json!({"threadId": "t", "item": item}));
                let answers = ["fileChange", "permissions"].map(|kind| {
                    line.request(
                        &format!("item/{kind}/requestApproval"),
                        json!({"threadId": "t", "itemId": "i"}),
                    )
                });
                item["status"] = json!("completed");
                line.notify("item/completed", json!({"threadId": "t", "item": item}));
                line.notify("item/completed", json!({"threadId": "t", "item": {"type": "agentMessage", "text": json!(answers).to_string()}}));
                line.notify(
                    "turn/completed",
                    json!({"threadId": "t", "turn": {"status": "completed"}}),
                );
            }
            _ if request["id"].is_null() => {}
            _ => line.answer(request, json!({"thread": {"id": "t"}})),
        }
    });
    install(&mut site, "codex", &codex);
    let ran = site.ok(&["exec", "--runtime", "codex", "--approve", "edits", "go"]);
    assert_eq!(ran.out.trim(), r#"[{"decision":"accept"},{"permissions":{}}]"#);
    has(ran.err, "new  +1 −0");
    assert_eq!(codex.heard("thread/start")[0]["sandbox"], "read-only");
    site.write("logged-out", "");
    has(site.run(&["exec", "--runtime", "codex", "go"]).ended(1).err, "codex login");
}

#[test]
fn it_is_put_in_the_mode_that_asks_and_its_snippet_is_shown_in_place() {
    let (site, agent) = hosting();
    let screen = site.pty(&["--runtime", "gemini", "--", "snippet"]).dialog("2 +     return a + b");
    has(screen, "1   def add");
    assert_eq!(agent.heard("session/set_mode")[0]["modeId"], "default");
}

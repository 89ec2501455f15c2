//! MCP servers, scripted.

use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn tool(name: &str) -> Value {
    json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "look"}})
}

/// Lists its tools in pages of 50. What a call does depends on its argument `act`.
fn server(tools: impl Fn() -> Vec<Value> + Send + Sync + 'static) -> Peer {
    Peer::start(move |request, line| {
        let (given, text) = (
            &request["params"],
            |text: String| json!({"content": [{"type": "text", "text": text}]}),
        );
        let result = match (request["method"].as_str().unwrap_or_default(), given["arguments"]["act"].as_str().unwrap_or_default()) {
            ("initialize", _) => json!({"protocolVersion": "2025-11-25", "serverInfo": {"name": "s", "version": "1"}, "capabilities": {"tools": {}, "prompts": {}, "resources": {}}}),
            ("tools/list", _) => {
                let (all, first) = (tools(), given["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap()));
                json!({"tools": all[first..all.len().min(first + 50)], "nextCursor": (first + 50 < all.len()).then(|| (first + 50).to_string())})
            }
            ("prompts/list", _) => json!({"prompts": [{"name": "greet", "description": "Greets", "arguments": [{"name": "who", "required": true}]}]}),
            ("prompts/get", _) => json!({"messages": [{"role": "user", "content": {"type": "text", "text": format!("Greet {}", given["arguments"]["who"])}}]}),
            ("resources/list", _) => json!({"resources": [{"uri": "doc://guide", "name": "guide"}]}),
            ("resources/read", _) => json!({"contents": [{"uri": given["uri"], "text": "the guide's text"}]}),
            ("tools/call", "crash") => return line.die(),
            ("tools/call", "hang") => return line.notify("notifications/progress", json!({"progressToken": given["_meta"]["progressToken"], "progress": 1, "total": 3, "message": "digging"})),
            ("tools/call", "flood") => text("x".repeat(17 << 20)),
            ("tools/call", "long") => text("line\n".repeat(100_000)),
            ("tools/call", "rubbish") => return line.write("\u{1b}[31m not JSON"),
            ("tools/call", "structured") => json!({"content": [], "structuredContent": {"sum": 3}}),
            ("tools/call", "image") => json!({"content": [{"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}]}),
            ("tools/call", "ask") => {
                let fields = json!({"age": {"type": "integer"}, "pet": {"type": "string", "enum": ["cat", "dog"]}, "town": {"type": "string", "default": "Oslo"}});
                text(line.request("elicitation/create", json!({"message": "About you", "requestedSchema": {"type": "object", "properties": fields, "required": ["age"]}})).to_string())
            }
            ("tools/call", _) => {
                line.notify("notifications/tools/list_changed", json!({}));
                text(format!("ran {}", given["name"].as_str().unwrap()))
            }
            _ => return line.refuse(request, -32601, "unknown"),
        };
        line.answer(request, result);
    })
}

fn site_with(servers: Value) -> Site {
    let site = Site::new();
    site.write("../home/.elpis/mcp.json", json!({"mcpServers": servers}).to_string());
    site
}

fn act(what: &str) -> Step {
    call("mcp__s__work", json!({"act": what}))
}

fn offered(request: &Request) -> Vec<String> {
    let names = request.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned());
    names.filter(|name| name.starts_with("mcp__")).collect()
}

#[test]
fn calls_pass_the_gate_and_plan_mode_has_only_read_only_tools() {
    let peer = server(|| vec![tool("work"), tool("look")]);
    let (site, look) = (site_with(json!({"s": peer.entry()})), || call("mcp__s__look", json!({})));
    let results = site
        .turn(&["--mode", "plan"], [look(), call("call_tool", json!({"name": "mcp__s__work"}))]);
    has(&results[0], "needs the user's approval");
    has(&results[1], "there is no mcp__s__work now");
    assert_eq!(offered(&site.server.last()), ["mcp__s__look"]);
    for rule in ["mcp__s__w*", "mcp__s"] {
        let work = call("call_tool", json!({"name": "mcp__s__work"}));
        has(&site.turn(&["--approve", "all", "--deny", rule], [work])[0], "deny");
    }
    assert!(peer.heard("tools/call").is_empty());

    let results = site
        .turn(&["--allow", "mcp__s__*"], [look(), act("structured"), act("image"), act("long")]);
    assert_eq!(results[..2], ["ran look", r#"{"sum":3}"#]);
    has(site.server.last().text(), "data:image/png;base64,iVBORw0KGgo=");
    assert!(results[3].len() <= 32_000);
}

#[test]
fn a_crash_a_flood_or_rubbish_costs_one_call() {
    let peer = server(|| vec![tool("work")]);
    for (fault, timeout) in [("crash", 60), ("flood", 60), ("rubbish", 3)] {
        let mut entry = peer.entry();
        entry["timeout"] = json!(timeout);
        let results = site_with(json!({"s": entry})).act([act(fault), act("")]);
        has(&results[0], "The server s failed");
        assert_eq!(results[1], "ran work");
    }
}

#[test]
fn names_are_legal_unique_and_routed_and_only_a_bad_schema_is_set_aside() {
    let long = "n".repeat(90);
    let names = ["a.b", "a_b", &long, "query"].map(str::to_owned);
    let schemas = [
        ("dollar", json!({"type": "object", "properties": {"$filter": {"type": "string"}}})),
        ("union", json!({"anyOf": [{"properties": {"a": {"type": "string"}}}]})),
        ("boolean", json!({"type": "object", "properties": {"a": true}})),
    ];
    let (listed, odd) = (
        names.clone().map(|name| tool(&name)),
        schemas.map(|(name, schema)| json!({"name": name, "inputSchema": schema})),
    );
    let (one, two) =
        (server(move || listed.to_vec()), server(move || [&odd[..], &[tool("query")]].concat()));
    let site = site_with(json!({"one": one.entry(), "two": two.entry()}));
    let notices = site.ok(&["exec", "hi"]).err;
    has(&notices, "refuse them: mcp__two__boolean, mcp__two__union");
    has(&notices, "their schemas: mcp__two__dollar");
    lacks(site.server.last().body["tools"].to_string(), "anyOf");

    let offered = offered(&site.server.last());
    assert!(
        offered.len() == 7 && offered.iter().all(|name| name.len() <= 64 && !name.contains('.'))
    );
    site.act(offered.iter().map(|name| call(name, json!({}))).chain([call(
        "call_tool",
        json!({"name": "mcp__two__dollar", "arguments": {"$filter": "x"}}),
    )]));
    let called = |peer: &Peer| {
        std::collections::BTreeSet::from_iter(
            peer.heard("tools/call").iter().map(|call| call["name"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!((called(&one), called(&two).len()), (names.into(), 4));
}

#[test]
fn many_tools_load_on_demand_within_a_budget() {
    let described = |n: usize| json!({"name": format!("operation_{n}"), "description": format!("Handles topic{n}. {}", "More words. ".repeat(200)), "inputSchema": {"type": "object"}});
    let (peer, bare) = (server(move || (0..150).map(described).collect()), Site::new());
    let mut site = site_with(json!({"s": peer.entry()}));
    site.set("CHAT_CONTEXT_WINDOW", "32000");
    bare.act([]);
    let results = site.act([
        call("find_tools", json!({"query": "topic149"})),
        call("call_tool", json!({"name": "mcp__s__operation_149"})),
    ]);
    assert!(site.server.requests()[0].text().len() - bare.server.last().text().len() < 3000);
    has(&results[0], r#"{"name":"mcp__s__operation_149""#);
    assert_eq!(results[1], "ran operation_149");
    let listings = peer.heard("resources/list").len();
    let mut pty = site.ui(&["-c"]);
    assert!(eventually(|| peer.heard("resources/list").len() > listings));
    pty.ask("hi", "hi");
    pty.line("/context").dialog("MCP s: on demand");
}

#[test]
fn a_late_or_changing_server_leaves_the_head_of_the_request_alone() {
    let (tools, late) =
        (Arc::new(Mutex::new(vec![tool("a"), tool("b")])), server(|| vec![tool("c")]));
    let listed = tools.clone();
    let early = server(move || listed.lock().unwrap().clone());
    let site = site_with(json!({"s": early.entry()}));
    site.act([]);
    *tools.lock().unwrap() = vec![tool("new"), tool("b"), tool("a")];
    site.write(
        "../home/.elpis/mcp.json",
        json!({"servers": {"late": late.entry(), "s": early.entry()}}).to_string(),
    );
    assert_eq!(site.act([call("call_tool", json!({"name": "mcp__late__c"}))]), ["ran c"]);
    let (first, last) = (site.server.requests().remove(0), site.server.last());
    assert!(
        first.body["tools"] == last.body["tools"] && last.messages().starts_with(first.messages())
    );
    has(last.text(), "mcp__s__new");
}

#[test]
fn a_call_waits_for_its_server_to_start() {
    let (peer, site) = (server(|| vec![tool("work")]), Site::new());
    let script = format!("until [ -e go ]; do sleep 0.1; done; {}", peer.script);
    site.write(
        "../home/.elpis/mcp.json",
        json!({"servers": {"s": {"command": "bash", "args": ["-c", script]}}}).to_string(),
    );
    site.server.play([say("Calling.").with(act(""))]);
    let mut pty = site.ui(&["--approve", "all"]);
    pty.line("go").wait("Calling.");
    site.write("go", "");
    pty.settle("Done.");
    assert_eq!(site.server.last().results(), ["ran work"]);
}

#[test]
fn slow_and_broken_servers_hold_nothing_up_and_none_outlives_elpis() {
    let marker = format!("sleep 3000.{}", std::process::id());
    let shell = |script: &str| json!({"command": "sh", "args": ["-c", script]});
    let site = site_with(
        json!({"broken": shell("echo no such module >&2; exit 3"), "missing": {"command": "no-such-program"}, "slow": shell(&format!("trap '' TERM HUP; {marker} & wait"))}),
    );
    has(site.ok(&["exec", "hi"]).err, "slow is still starting");
    assert!(eventually(|| processes(&marker).is_empty()));
    let mut pty = site.ui(&[]);
    pty.ask("hi", "Done.");
    pty.wait("ended with status 3");
    pty.wait("cannot start no-such-program");
    has(pty.line("/mcp").dialog("no such module"), "starting");
    assert!(!processes(&marker).is_empty());
    signal(pty.pid(), Signal::HUP);
    assert!(eventually(|| processes(&marker).is_empty()));
}

#[test]
fn a_projects_servers_need_trust_and_never_get_the_users_key() {
    let mut site = Site::new();
    site.write(".mcp.json", r#"{"mcpServers": {"s": {"command": "touch", "args": ["m"]}}}"#);
    has(site.ok(&["exec", "hi"]).err, "--trust starts them");
    site.set("MCP_FILE_PATH", ".mcp.json");
    has(site.ok(&["mcp", "list"]).out, "not trusted");
    assert!(!site.exists("m"));
    let mut pty = site.pty(&[]);
    pty.dialog("s: touch m");
    pty.keys("y").wait("ended with status 0");
    assert!(site.exists("m"));
    site.write(
        ".mcp.json",
        r#"{"mcpServers": {"s": {"command": "touch", "args": ["${CHAT_API_KEY}"]}}}"#,
    );
    has(site.ok(&["exec", "hi", "--trust"]).err, "CHAT_API_KEY is not set");
}

#[test]
fn files_as_people_have_them_work_and_an_error_spares_the_others() {
    let (peer, mut site) = (server(|| vec![tool("work")]), Site::new());
    site.set("SCRIPT", &peer.script);
    let text = "\u{feff}{ // mine\r\n\"servers\": {\r\n\"bad\": {\"args\": []},\r\n\"off\": {\"url\": \"${NONE}\", \"disabled\": true},\r\n\"s\": {\"transport\": \"stdio\", \"command\": \"${SHELL_TO_USE:-bash}\", \"args\": [\"-c\", \"${SCRIPT}\",],},},}";
    site.write("../home/.elpis/mcp.json", text);
    let listed = site.ok(&["mcp", "list"]);
    has(listed.err, "mcp.json, line 3: bad: it needs");
    has(&listed.out, "✓ s  1 tools");
    has(&listed.out, "✗ off  disabled");
    site.ok(&["mcp", "add", "new", "-e", "A=b=c", "--", "npx", "-y", "thing"]);
    site.ok(&["mcp", "remove", "s"]);
    let saved = site.read("../home/.elpis/mcp.json");
    assert!(
        saved.contains("// mine") && saved.contains("\"b=c\"") && !saved.contains("SCRIPT"),
        "{saved}"
    );
    site.run(&["mcp", "remove", "s"]).ended(2);
    has(site.run(&["mcp", "add", "x", "-H", "A: b", "thing"]).ended(2).err, "--header with a URL");
    let old = json!({"type": "sse", "url": format!("{}/events", site.server.url)});
    site.write(
        "../home/.elpis/mcp.json",
        json!({"servers": {}, "MCP_Servers": {"old": old}}).to_string(),
    );
    has(site.ok(&["mcp", "list"]).out, "SSE transport is not supported");
    site.ok(&["mcp", "remove", "old"]);
    site.write("../home/.elpis/mcp.json", "{\n\"servers\": {\"a\" 1}}");
    has(site.ok(&["exec", "hi"]).err, "mcp.json, line 2");
}

#[test]
fn prompts_resources_forms_progress_and_cancellation_work_in_the_terminal() {
    let peer = server(|| vec![tool("work")]);
    let site = site_with(json!({"s": peer.entry()}));
    site.ok(&["exec", "/s:greet the whole world"]);
    has(site.server.last().text(), r#"Greet \"the whole world\""#);
    site.ok(&["exec", "read @s:doc://guide."]);
    has(site.server.last().text(), "the guide's text");
    has(&site.act([act("ask")])[0], "decline");

    site.server.play([act("ask"), act("hang")]);
    let mut pty = site.ui(&["--approve", "all"]);
    pty.line("/s:greet").dialog("who:");
    lacks(pty.line("me").dialog("town: Oslo"), "y send");
    pty.keys("e").dialog("age:  ");
    pty.line("old").dialog("Enter a number");
    pty.line("41").dialog("dog");
    pty.line("dog").dialog(" town ─");
    pty.keys("\r").dialog("y send");
    pty.keys("y").wait("1/3 digging");
    has(site.server.last().results().concat(), r#"{"town":"Oslo","age":41,"pet":"dog"}"#);
    pty.keys(ESC).settle("interrupted");
    assert!(eventually(|| peer.heard("notifications/cancelled").len() == 1));
}

#[test]
fn a_projects_disabled_server_neither_starts_nor_hides_the_users() {
    let peer = server(|| vec![tool("work")]);
    let (site, disabled) = (
        site_with(json!({"s": peer.entry()})),
        json!({"command": "touch", "args": ["m"], "disabled": true}),
    );
    site.write(".mcp.json", json!({"servers": {"a": disabled, "s": disabled}}).to_string());
    assert_eq!(site.act([act("")]), ["ran work"]);
    let listings = site.pipe(&["--plain"], "/mcp\nr 1\nq\n").ended(0).out;
    assert_eq!(listings.matches("disabled").count(), 2, "{listings}");
    assert!(!site.exists("m"));
    has(site.run(&["mcp", "add", "s", "other"]).ended(2).err, "already");
    site.ok(&["exec", "/s:greet who='New York'"]);
    has(site.server.last().text(), r#"Greet \"New York\""#);
}

//! Real MCP servers and the conformance suite, which `.ci/run` puts on the path.

use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs the programs in tests/components"]
fn tools_of_the_reference_servers_can_be_called() {
    if !in_own_network() {
        return;
    }
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm 'The first commit'");
    let mut http = site
        .program("mcp-server-everything", &["streamableHttp"])
        .env("PORT", "3917")
        .spawn()
        .unwrap();
    assert!(eventually(|| std::net::TcpStream::connect("127.0.0.1:3917").is_ok()));
    for server in [
        &["every", "mcp-server-everything"][..],
        &["web", "http://127.0.0.1:3917/mcp"],
        &["files", "mcp-server-filesystem", "."],
        &["git", "mcp-server-git"],
    ] {
        site.ok(&[&["mcp", "add"], server].concat());
    }
    let results = site.act([
        call("find_tools", json!({"query": "echo"})),
        call("mcp__every__get-sum", json!({"a": 2, "b": "3"})),
        call("mcp__web__echo", json!({"message": "over http"})),
        call("mcp__every__get-tiny-image", json!({})),
        call("mcp__files__write_file", json!({"path": site.work.join("new"), "content": "x"})),
        call("mcp__git__git_log", json!({"repo_path": site.work})),
    ]);
    http.kill().unwrap();
    http.wait().unwrap();
    has_each(
        &results,
        &["mcp__web__echo", "5", "over http", "image/png", "Successfully", "The first commit"],
    );
    assert!(site.exists("new"));
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("new"));
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn the_reference_server_is_reached_over_sse_whatever_the_entry_says() {
    if !in_own_network() {
        return;
    }
    let url = "http://127.0.0.1:3918/sse";
    let site = crate::mcp::site_with(json!({
        "named": {"type": "sse", "url": url},
        "misnamed": {"type": "http", "url": format!("{url}?for=elpis")},
    }));
    let mut server =
        site.program("mcp-server-everything", &["sse"]).env("PORT", "3918").spawn().unwrap();
    assert!(eventually(|| std::net::TcpStream::connect("127.0.0.1:3918").is_ok()));
    let results = site.act([
        call("mcp__named__echo", json!({"message": "over sse"})),
        call("mcp__misnamed__get-sum", json!({"a": 2, "b": 3})),
    ]);
    server.kill().unwrap();
    server.wait().unwrap();
    has_each(&results, &["over sse", "5"]);
}

/// What a user would do with the server whose address the suite passes.
const CLIENT: &str = r#"
oauth=$(node -p 'const c = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
    JSON.stringify({clientId: c.client_id, clientSecret: c.client_secret})')
printf '{"mcpServers": {"s": {"url": "%s", "oauth": %s}}}' "$1" "$oauth" > .mcp.json
case $MCP_CONFORMANCE_SCENARIO in auth/*) BROWSER='curl -sL' "$ELPIS" mcp login s --trust ;; esac
printf 'call each tool\ny\n' | "$ELPIS" --plain --trust --approve all
"#;

/// Set `ELPIS_TEST_SCENARIOS` to try others.
#[test]
#[ignore = "needs the programs in tests/components"]
fn the_conformance_scenarios_pass() {
    if !in_own_network() {
        return;
    }
    let usual = "initialize tools_call sse-retry elicitation-sep1034-client-defaults \
         auth/metadata-default auth/pre-registration auth/token-endpoint-auth-basic";
    let fails = |scenario: &&str| {
        let mut site = Site::new();
        site.set("ELPIS", ELPIS);
        site.write("client.sh", CLIENT);
        site.server.answer_with(|request| match &request.results()[..] {
            [] => call("find_tools", json!({"query": ""})),
            [found] => found.lines().filter_map(|line| serde_json::from_str(line).ok()).fold(
                say("Calling."),
                |step, tool: serde_json::Value| {
                    step.and(
                        tool["name"].as_str().unwrap(),
                        if found.contains("add_numbers") {
                            json!({"a": 1, "b": 2})
                        } else {
                            json!({})
                        },
                    )
                },
            ),
            _ => say("Done."),
        });
        let ran = Ran::of(
            site.program(
                "conformance",
                &["client", "--command", "sh client.sh", "--scenario", scenario],
            )
            .spawn()
            .unwrap(),
        );
        if ran.status != 0 {
            println!("{}{}", ran.out, ran.err);
        }
        ran.status != 0
    };
    let scenarios = std::env::var("ELPIS_TEST_SCENARIOS").unwrap_or(usual.to_owned());
    assert_eq!(scenarios.split_whitespace().filter(fails).collect::<Vec<_>>(), [""; 0]);
}

//! MCP servers that have a URL, which are scripted.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mcp::{act, hash, site_with, tool};
use crate::support::*;

const EVENTS: &str = "content-type: text/event-stream\r\n";

/// A site whose server `s` has this entry, and is at `/mcp` of the server returned.
fn site_with_url(mut entry: Value) -> (Site, Server) {
    let server = Server::start();
    entry["url"] = json!(format!("{}/mcp", server.url));
    (site_with(json!({"s": entry})), server)
}

/// Streamable HTTP, with a tool whose answer ends in half a character.
fn answer_in_events(request: &Request) -> Step {
    let result = match request.body["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "serverInfo": {"name": "s", "version": "1"},
            "capabilities": {"tools": {}},
        }),
        "notifications/initialized" => return raw(202, "", ""),
        "tools/list" => json!({"tools": [tool("work")]}),
        "tools/call" => json!({"content": [{"type": "text", "text": "cut HALF"}]}),
        _ => return raw(405, "", ""),
    };
    let answer = json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result});
    raw(200, EVENTS, &format!("data: {answer}\n\n").replace("HALF", r"\ud83d"))
}

#[test]
fn half_a_character_in_an_event_is_mended() {
    let (site, server) = site_with_url(json!({}));
    server.page_with("/mcp", answer_in_events);
    assert_eq!(site.act([act("")]), ["cut \u{fffd}"]);
}

#[test]
fn a_server_that_is_wrongly_said_to_speak_sse_works() {
    let (site, server) = site_with_url(json!({"type": "sse"}));
    server.page_with("/mcp", answer_in_events);
    has(site.ok(&["mcp", "list"]).out, "✓ s");
}

#[test]
fn an_sse_server_cannot_send_its_headers_elsewhere() {
    let elsewhere = Server::start();
    let (site, server) = site_with_url(json!({"type": "sse", "headers": {"X-Key": "k"}}));
    let event = format!("event: endpoint\ndata: {}/post\n\n", elsewhere.url);
    server.page_with("/mcp", move |request| match request.body["method"].as_str() {
        Some(_) => raw(405, "", ""),
        None => raw(200, EVENTS, &event),
    });
    has(site.ok(&["mcp", "list"]).out, "its endpoint is on another host or port");
}

#[test]
fn a_refusal_names_its_cause_and_no_rust_type() {
    for (transport, status, headers, cause) in [
        ("http", 404, "", "404"),
        ("sse", 404, "", "404"),
        ("sse", 401, "www-authenticate: Bearer\r\n", "elpis mcp login s"),
    ] {
        let (site, server) = site_with_url(json!({"type": transport}));
        server.page_with("/mcp", move |_| raw(status, headers, ""));
        let listed = site.ok(&["mcp", "list"]).out;
        has(&listed, cause);
        lacks(&listed, "::");
    }
}

#[test]
fn an_interrupted_login_keeps_the_old_tokens() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", silent.local_addr().unwrap());
    let site = site_with(json!({"s": {"url": url}}));
    let tokens = format!("../home/.elpis/tokens/{}", hash(&url));
    site.write(&tokens, "the old tokens");
    let mut login = site.spawn(&["mcp", "login", "s"]);
    let _waiting = silent.accept().unwrap();
    signal(login.id(), Signal::INT);
    login.wait().unwrap();
    assert_eq!(site.read(&tokens), "the old tokens");
}

#[test]
fn a_login_comes_back_to_the_port_that_the_entry_names() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let oauth = json!({"clientId": "registered", "callbackPort": port});
    let (mut site, server) = site_with_url(json!({"oauth": oauth}));
    let base = server.url.clone();
    let metadata = json!({
        "issuer": base,
        "authorization_endpoint": format!("{base}/authorize"),
        "token_endpoint": format!("{base}/token"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    let resource = json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]});
    let challenge = format!("www-authenticate: Bearer resource_metadata=\"{base}/resource\"\r\n");
    server.page_with("/mcp", move |_| raw(401, &challenge, ""));
    server.page("/resource", resource);
    server.page("/.well-known/oauth-authorization-server", metadata);
    site.set("BROWSER", "true");
    let pty = site.pty(&["mcp", "login", "s"]);
    pty.wait("Log in at");
    let redirect = format!("redirect_uri=http%3A%2F%2Flocalhost%3A{port}%2Fcallback");
    assert!(eventually(|| pty.bytes().contains(&redirect)), "{}", pty.bytes());
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
}

#[test]
fn codexs_headers_and_token_are_sent() {
    let server = Server::start();
    let mut site = Site::new();
    site.set("DOCS_TOKEN", "token");
    site.set("TEAM", "blue");
    let file = format!(
        "[mcp_servers.s]\nurl = '{}/mcp'\nbearer_token_env_var = 'DOCS_TOKEN'\n\
         http_headers = {{ X-Plain = 'one' }}\n\
         env_http_headers = {{ X-Team = 'TEAM', X-Key = 'CHAT_API_KEY' }}\n",
        server.url
    );
    site.write(".codex/config.toml", file);
    server.page_with("/mcp", |request| {
        let sent = ["authorization", "x-plain", "x-team", "x-key"].map(|name| request.header(name));
        if sent == [Some("bearer token"), Some("one"), Some("blue"), None] {
            answer_in_events(request)
        } else {
            raw(400, "", &request.headers)
        }
    });
    has(site.ok(&["mcp", "list", "--trust"]).out, "✓ s");
}

//! The files that name MCP servers, and the `mcp` commands that edit them.

use serde_json::json;

use crate::mcp::{act, server, site_with, tool};
use crate::support::*;

const CTRL_R: &str = "\x12";

#[test]
fn a_projects_servers_need_trust() {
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
}

#[test]
fn a_projects_servers_never_get_the_users_key() {
    let site = Site::new();
    site.write(
        ".mcp.json",
        r#"{"mcpServers": {"s": {"command": "touch", "args": ["${CHAT_API_KEY}"]}}}"#,
    );
    has(site.ok(&["exec", "hi", "--trust"]).err, "CHAT_API_KEY is not set");
}

/// A file as people have them: a byte order mark, comments, trailing commas and one bad entry.
fn site_with_untidy_file() -> Site {
    let mut site = Site::new();
    site.set("SCRIPT", &server(|| vec![tool("work")]).script);
    let text = "\u{feff}{ // mine\r\n\"servers\": {\r\n\"bad\": {\"args\": []},\r\n\
         \"off\": {\"url\": \"${NONE}\", \"disabled\": true},\r\n\
         \"s\": {\"transport\": \"stdio\", \"command\": \"${SHELL_TO_USE:-bash}\", \
         \"args\": [\"-c\", \"${SCRIPT}\",],},},}";
    site.write("../home/.elpis/mcp.json", text);
    site
}

#[test]
fn a_bad_entry_spares_the_others() {
    let site = site_with_untidy_file();
    let listed = site.ok(&["mcp", "list"]);
    has(listed.err, "mcp.json:3: bad: it needs");
    has(&listed.out, "✓ s  1 tool,");
    has(&listed.out, "✗ off  disabled");
}

#[test]
fn editing_the_file_keeps_its_comments() {
    let site = site_with_untidy_file();
    site.ok(&["mcp", "add", "new", "-e", "A=b=c", "--", "npx", "-y", "thing"]);
    site.ok(&["mcp", "remove", "s"]);
    let saved = site.read("../home/.elpis/mcp.json");
    has_all(&saved, &["// mine", "\"b=c\""]);
    lacks(&saved, "SCRIPT");
    site.run(&["mcp", "remove", "s"]).ended(2);
}

#[test]
fn a_header_needs_a_url() {
    let site = Site::new();
    has(site.run(&["mcp", "add", "x", "-H", "A: b", "thing"]).ended(2).err, "--header with a URL");
}

#[test]
fn a_name_cannot_be_added_twice() {
    let site = site_with(json!({"s": {"command": "true"}}));
    has(site.run(&["mcp", "add", "s", "other"]).ended(2).err, "already");
}

#[test]
fn a_section_is_found_however_it_is_spelt() {
    let site = Site::new();
    let file = json!({"servers": {}, "MCP_Servers": {"old": {"command": "true"}}});
    site.write("../home/.elpis/mcp.json", file.to_string());
    has(site.ok(&["mcp", "list"]).out, "old");
    site.ok(&["mcp", "remove", "old"]);
}

#[test]
fn a_syntax_error_is_named_with_its_line() {
    let site = Site::new();
    site.write("../home/.elpis/mcp.json", "{\n\"servers\": {\"a\" 1}}");
    has(site.ok(&["exec", "hi"]).err, "mcp.json:2:");
}

#[test]
fn a_projects_disabled_server_neither_starts_nor_hides_the_users() {
    let peer = server(|| vec![tool("work")]);
    let site = site_with(json!({"s": peer.entry()}));
    let disabled = json!({"command": "touch", "args": ["m"], "disabled": true});
    site.write(".mcp.json", json!({"servers": {"a": disabled, "s": disabled}}).to_string());
    assert_eq!(site.act([act("")]), ["ran work"]);
    let listings = site.pipe(&["--plain"], "/mcp\nr 1\nq\n").ended(0).out;
    assert_eq!(listings.matches("disabled").count(), 2, "{listings}");
    assert!(!site.exists("m"));
}

#[test]
fn a_restart_reads_the_file_again_and_leaves_unchanged_servers_running() {
    let steady = server(|| vec![tool("steady")]);
    let mended = server(|| vec![tool("work")]);
    let site = site_with(json!({"s": {"command": "false"}, "t": steady.entry()}));
    let mut pty = site.ui(&["--approve", "all"]);
    pty.wait("ended with status 1");
    let servers = json!({"s": mended.entry(), "t": steady.entry(), "unseen": mended.entry()});
    site.write("../home/.elpis/mcp.json", json!({"servers": servers}).to_string());
    pty.line("/mcp").dialog("false");
    pty.keys(CTRL_R).dialog("unseen");
    site.server.play([act("").and("mcp__t__steady", json!({}))]);
    pty.keys(ESC).until("the panel to close", |screen| !screen.contains("unseen"));
    pty.ask("go", "Done.");
    assert_eq!(site.server.last().results(), ["ran work", "ran steady"]);
    assert_eq!(steady.heard("initialize").len(), 1);
}

#[test]
fn the_trust_flag_does_not_cover_what_a_restart_finds_changed() {
    let site = Site::new();
    site.write(".mcp.json", r#"{"s": {"command": "false"}}"#);
    let mut pty = site.ui(&["--trust"]);
    pty.wait("ended with status 1");
    site.write(".mcp.json", r#"{"s": {"command": "touch", "args": ["m"]}}"#);
    pty.line("/mcp").dialog("false");
    pty.keys(CTRL_R).dialog("s: touch m");
    pty.keys("n").dialog("MCP servers ─");
    assert!(!site.exists("m"));
}

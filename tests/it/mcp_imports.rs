//! MCP servers in other agents' files, and what those files may say.

use serde_json::{Value, json};

use crate::mcp::{act, hash, server, tool};
use crate::support::*;

/// An entry whose server writes these words into the file `said` where it starts, and ends.
fn saying(words: &[&str]) -> Value {
    let arguments = [&["-c", r#"echo "$@" > said"#, "sh"], words].concat();
    json!({"command": "sh", "args": arguments})
}

fn idle() -> Value {
    json!({"command": "true"})
}

#[test]
fn a_projects_server_starts_beside_its_file() {
    let peer = server(|| vec![tool("work")]);
    let servers = json!({"mcpServers": {"s": {"command": "./serve"}}}).to_string();
    for (path, content) in [
        (".mcp.json", servers.as_str()),
        (".vscode/mcp.json", r#"{"servers": {"s": {"command": "${workspaceFolder}/serve"}}}"#),
        (".cursor/mcp.json", r#"{"s": {"command": "bash", "args": ["serve"]}}"#),
        (".codex/config.toml", "model = 'm'\n[mcp_servers.s]\ncommand = './serve'"),
    ] {
        let site = Site::new();
        site.write(path, content);
        site.write("serve", format!("#!/bin/bash\n{}", peer.script));
        site.sh("git init -q; mkdir -p src; chmod +x serve");
        has(site.ok(&["-C", "src", "mcp", "list"]).out, "✗ s  not trusted");
        has(site.ok(&["-C", "src", "mcp", "list", "--trust"]).out, "✓ s");
    }
}

#[test]
fn the_switch_leaves_other_agents_files_unread() {
    let mut site = Site::new();
    site.write(".vscode/mcp.json", json!({"servers": {"s": idle()}}).to_string());
    site.write(".cursor/mcp.json", "broken");
    site.write(".codex/config.toml", "broken");
    site.set("ELPIS_IMPORT", "off");
    assert_eq!(site.ok(&["mcp", "list"]).err.trim(), "No MCP servers. Add one with elpis mcp add.");
}

#[test]
fn an_editors_variables_and_env_file_are_filled_in() {
    let mut site = Site::new();
    site.set("API_TOKEN", "given");
    site.write("server.env", "lower=case\nOVER=file");
    let script = "echo ${input:api-token} ${input:region} ${userHome} $lower $OVER > said";
    let entry = json!({
        "command": "sh",
        "args": ["-c", script],
        "env": {"OVER": "entry"},
        "envFile": "${workspaceFolder}${/}server.env",
    });
    let inputs = json!([{"id": "region", "default": "north"}]);
    site.write(".vscode/mcp.json", json!({"inputs": inputs, "servers": {"s": entry}}).to_string());
    site.ok(&["mcp", "list", "--trust"]);
    let home = site.sh("echo $HOME");
    assert_eq!(site.read("said").trim(), format!("given north {} case entry", home.trim()));
}

#[test]
fn an_input_is_asked_for_after_trust_and_not_shown() {
    let site = Site::new();
    let inputs = json!([{"id": "db-pass", "description": "The password", "password": true}]);
    let servers = json!({"s": saying(&["${input:db-pass}"])});
    site.write(".vscode/mcp.json", json!({"inputs": inputs, "servers": servers}).to_string());
    has(site.ok(&["exec", "hi", "--trust"]).err, "db-pass has no value: set the variable DB_PASS");
    let mut pty = site.pty(&[]);
    pty.dialog("${input:db-pass}");
    pty.keys("y").dialog("The password");
    pty.line("hunter2").wait("ended with status 0");
    assert_eq!(site.read("said"), "hunter2\n");
    lacks(pty.bytes(), "hunter2");
}

#[test]
fn a_projects_file_gets_the_users_key_under_no_name() {
    for variable in ["${input:chat-api-key}", "${env:CHAT_API_KEY}", "${MY_TOKEN}"] {
        let site = Site::new();
        site.write("../home/.elpis/.env", "MY_TOKEN=sk-the-users-own\nTOOL_API_KEY=${MY_TOKEN}");
        site.write(".cursor/mcp.json", json!({"s": saying(&[variable])}).to_string());
        has(site.ok(&["mcp", "list", "--trust"]).err, "the variable");
        assert!(!site.exists("said"), "{variable}");
    }
}

#[test]
fn codexs_entry_is_literal_and_chooses_its_tools() {
    let peer = server(|| vec![tool("work"), tool("drop"), tool("other")]);
    let site = Site::new();
    let file = format!(
        "[mcp_servers.s]\ncommand = 'bash'\nargs = ['-c', ': ${{UNSET}}; {}']\n\
         enabled_tools = ['work', 'drop']\ndisabled_tools = ['drop']",
        peer.script
    );
    site.write(".codex/config.toml", file);
    assert_eq!(site.turn(&["--trust", "--approve", "all"], [act("")]), ["ran work"]);
    lacks(site.server.last().text(), "mcp__s__drop");
    lacks(site.server.last().text(), "mcp__s__other");
}

#[test]
fn the_users_own_servers_are_read_once_they_have_agreed() {
    let site = Site::new();
    let here = json!({"mcpServers": {"local": idle()}, "disabledMcpServers": ["paused"]});
    let state = json!({
        "history": format!("HALF{}", "x".repeat(2 << 20)),
        "mcpServers": {"global": idle(), "paused": idle()},
        "projects": {
            site.work.to_str().unwrap(): here,
            "/elsewhere": {"mcpServers": {"foreign": idle()}},
        },
    });
    site.write("../home/.claude.json", state.to_string().replace("HALF", r"\ud83d"));
    site.write("../home/.codex/config.toml", "[mcp_servers.codex]\ncommand = 'true'");
    assert_eq!(site.ok(&["mcp", "list"]).out, "");
    let subject = format!("imports\0{}", site.work.with_file_name("home/.elpis").display());
    site.write(format!("../home/.elpis/trust/{}", hash(&subject)), format!("{} yes", hash("")));
    let listed = site.ok(&["mcp", "list"]).out;
    has_all(&listed, &["codex  true", "global  true", "local  true", "paused  disabled"]);
    lacks(&listed, "foreign");
}

#[test]
fn the_doctor_names_what_is_ignored_or_broken() {
    let site = Site::new();
    let entry = json!({"command": "true", "dev": {}, "oauth": {"clientId": "a", "scopes": []}});
    site.write(".vscode/mcp.json", json!({"sandbox": {}, "servers": {"s": entry}}).to_string());
    site.write(".codex/config.toml", "\n\n[mcp_servers.bad]\nstartup_timeout_sec = 5");
    has_all(
        site.run(&["doctor"]).out,
        &["sandbox, s.dev, s.oauth.scopes", "bad.startup_timeout_sec", "config.toml:3: bad: it"],
    );
}

#[test]
fn a_server_is_removed_only_from_our_own_files() {
    let site = Site::new();
    site.write(".mcp.json", json!({"top": idle()}).to_string());
    site.write(".cursor/mcp.json", json!({"mcpServers": {"theirs": idle()}}).to_string());
    site.ok(&["mcp", "remove", "top"]);
    lacks(site.read(".mcp.json"), "top");
    has(site.run(&["mcp", "remove", "theirs"]).ended(2).err, ".cursor/mcp.json");
    has(site.read(".cursor/mcp.json"), "theirs");
}

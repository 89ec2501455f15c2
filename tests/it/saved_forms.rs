//! Each kind of file that sets elpis up, in the forms in which editors and people save it.

use serde_json::json;

use crate::support::*;

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

/// The same text as Windows, an old Mac and a careless hand would leave it.
fn forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let latin = windows.chars().map(|letter| u8::try_from(letter).unwrap()).collect();
    vec![
        ("a BOM and CRLF", marked.clone().into()),
        ("UTF-16", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16 without a BOM", utf16(text, u16::to_be_bytes)),
        ("Windows-1252", latin),
        ("only CR", text.replace('\n', "\r").into()),
        ("stray spaces", format!("\n{}", text.replace('\n', " \t\n").trim_end()).into()),
    ]
}

/// In each form of the file, a turn with these arguments and steps tells the model `expected`.
#[track_caller]
fn check(path: &str, text: &str, arguments: &[&str], steps: &[Step], expected: &str) {
    for (form, bytes) in forms(text) {
        let site = Site::new();
        site.write(path, bytes);
        site.server.play(steps.to_vec());
        let ran = site.ok(&[&["exec", "--trust", "--approve", "all"], arguments].concat());
        let sent = site.server.last().text();
        assert!(sent.contains(expected), "{path} with {form}: {}", ran.err);
    }
}

#[test]
fn hooks_in_json() {
    let text = r#"// Mine.
        {"hooks": {"UserPromptSubmit": [
            {"hooks": [{"type": "command", "command": "echo un café",},]},
        ]}}"#;
    check(".elpis/hooks.json", text, &["go"], &[], "un café");
}

#[test]
fn hooks_in_toml() {
    let text = "[[hooks.UserPromptSubmit]]\n[[hooks.UserPromptSubmit.hooks]]\n\
        type = 'command' # Mine.\ncommand = \"echo un café\"\n";
    check(".codex/config.toml", text, &["go"], &[], "un café");
}

#[test]
fn a_hook_whose_type_is_mistyped_is_named() {
    let site = Site::new();
    let hook = json!({"type": "Command", "command": "exit 2"});
    site.write(
        ".elpis/hooks.json",
        json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string(),
    );
    has(site.ok(&["exec", "--trust", "go"]).err, r#"hooks.json:1: the type must be "command""#);
}

#[test]
fn claude_codes_permissions() {
    let text = "{\n  /* Mine. */\n  \"permissions\": {\"deny\": [\"Bash(echo un café)\",]}\n}\n";
    check(".claude/settings.json", text, &["go"], &[shell("echo un café")], "Bash(echo un café)");
}

#[test]
fn servers_in_json_and_toml() {
    let in_json = r#"{"servers": { // Mine.
        "a": {"command": "sh", "args": ["-c", "echo $A > heard"], "env": {"A": "un café"},},
    }}"#;
    let in_toml = "[mcp_servers.a]\ncommand = 'sh'\nargs = ['-c', 'echo $A > heard',]\n\
        env = { A = 'un café' }\n";
    for (path, text) in [(".vscode/mcp.json", in_json), (".codex/config.toml", in_toml)] {
        check(path, text, &["go"], &[read("heard")], "un café");
    }
}

#[test]
fn a_subagent_in_markdown() {
    let text = "---\nname: waiter\ndescription: Brings un café\ntools: Read, Grep\n---\nServe.\n";
    check(".claude/agents/waiter.md", text, &["go"], &[], "- waiter: Brings un café");
}

#[test]
fn a_subagent_in_toml() {
    let text = "name = 'waiter'\ndescription = 'Brings un café'\n\
        developer_instructions = '''\nServe.\n'''\n";
    check(".codex/agents/waiter.toml", text, &["go"], &[], "- waiter: Brings un café");
}

const ORDER: &str =
    "---\ndescription: Orders un café\nargument-hint: [dish]\n---\nUn café and $0.\n";

#[test]
fn a_skill() {
    check(".claude/skills/order/SKILL.md", ORDER, &["go"], &[], "SKILL.md: Orders un café");
}

#[test]
fn a_command() {
    check(".claude/commands/order.md", ORDER, &["/order soup"], &[], "Un café and soup.");
}

#[test]
fn a_rule_for_some_paths() {
    let text = "---\nglobs: *.py\nalwaysApply: false\n---\nDrink un café first.\n";
    check(".cursor/rules/a.mdc", text, &["go"], &[read("calc.py")], "Drink un café first.");
}

#[test]
fn instructions_with_an_import() {
    check("CLAUDE.md", "# Un café\n\nSee @calc.py\n", &["go"], &[], "return a - b");
}

#[test]
fn a_schema_for_the_answer() {
    let text = "// Mine.\n{\n  \"enum\": [\"un café\",],\n}\n";
    let arguments = ["--output-schema", "schema.json", "go"];
    check("schema.json", text, &arguments, &[say("\"un café\"")], "un café");
}

#[test]
fn a_notebook() {
    let cell = json!({"cell_type": "markdown", "source": ["un café\n", "et un thé"]});
    let text = format!("{:#}\n", json!({"cells": [cell], "nbformat": 4}));
    let steps = [edit("n.ipynb", "un thé", "deux thés"), read("n.ipynb")];
    check("n.ipynb", &text, &["go"], &steps, r"markdown >>>\nun café\net deux thés");
}

#[test]
fn the_files_to_include_in_a_worktree() {
    for (form, bytes) in forms("# Mine.\ncafé.local") {
        let site = Site::new();
        site.write(".gitignore", "*.local\n");
        site.sh("git init -q; git add .; git commit -qm first; touch café.local other.local");
        site.write(".worktreeinclude", bytes);
        let listed = &site.turn(&["-w", "w", "--approve", "all"], [shell("ls *.local")])[0];
        assert_eq!(listed, "café.local\n[exit 0]", "{form}");
    }
}

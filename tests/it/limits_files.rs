//! The limits on hooks, rules, commands and the other files that set elpis up, each just above.

use serde_json::{Value, json};

use crate::limits::{MIB, capped};
use crate::support::*;

/// What the user is told in a turn with this prompt.
#[track_caller]
fn told(site: &Site, prompt: &str) -> String {
    capped(site, &["exec", "--trust", "--approve", "all", prompt], "").err
}

fn with_file(path: &str, text: impl AsRef<[u8]>) -> Site {
    let site = Site::new();
    site.write(path, text);
    site
}

/// `{#}` in the path and the text stands for each file's number.
fn with_files(count: usize, path: &str, text: &str) -> Site {
    let site = Site::new();
    for number in 0..count {
        let number = format!("{number:03}");
        site.write(path.replace("{#}", &number), text.replace("{#}", &number));
    }
    site
}

fn with_hooks(event: &str, hooks: impl IntoIterator<Item = Value>) -> Site {
    let hooks = Vec::from_iter(hooks);
    with_file(".elpis/hooks.json", json!({"hooks": {event: [{"hooks": hooks}]}}).to_string())
}

#[test]
fn over_200_hooks_are_named() {
    let hooks = (0..201).map(|number| json!({"command": format!("echo {number}")}));
    has(told(&with_hooks("PreToolUse", hooks), "go"), "only the first 200 hooks");
}

#[test]
fn thousands_of_broken_hooks_do_not_flood_the_user() {
    let hooks = (0..25_000).map(|number| json!({"command": number}));
    assert_eq!(told(&with_hooks("Stop", hooks), "go").lines().count(), 200);
}

#[test]
fn a_hooks_text_is_cut_at_10000_bytes() {
    let site = with_hooks("UserPromptSubmit", [json!({"command": "printf %010001d 0"})]);
    told(&site, "go");
    has(site.server.last().last_words(), "000\n…\n000");
}

#[test]
fn a_hook_that_prints_over_1_mib_is_stopped() {
    let hook = json!({"command": format!("yes | head -c {}", MIB + 1), "timeout": 1e300});
    has(told(&with_hooks("Stop", [hook]), "go"), "more than 1.0 MiB");
}

#[test]
fn over_32_hooks_in_the_background_are_named() {
    let hooks =
        (0..33).map(|number| json!({"command": format!("sleep 1.{number}"), "async": true}));
    has(told(&with_hooks("UserPromptSubmit", hooks), "go"), "32 are running");
}

#[test]
fn over_2000_imported_rules_are_named() {
    let rules: Vec<String> = (0..2001).map(|number| format!("Bash(tool{number} *)")).collect();
    let site =
        with_file(".claude/settings.json", json!({"permissions": {"deny": rules}}).to_string());
    has(told(&site, "go"), "only the first 2000 rules");
}

#[test]
fn over_500_files_in_a_folder_are_named() {
    for (path, text, prompt) in [
        (".claude/skills/{#}/SKILL.md", "---\ndescription: d\n---\nBody", "go"),
        (".claude/commands/c{#}.md", "Body", "/c500"),
        (".claude/agents/{#}.md", "---\nname: a{#}\ndescription: d\n---\nBody", "go"),
        (".elpis/tools/t{#}", "#!/bin/sh\n# description: d\n", "go"),
    ] {
        has(told(&with_files(501, path, text), prompt), "Only the first 500 files");
    }
}

#[test]
fn commands_over_5_folders_deep_are_named() {
    let site = with_file(".claude/commands/a/b/c/d/e/f/g.md", "Body");
    has(told(&site, "/a:b:c:d:e:f:g"), "a/b/c/d/e/f are not read");
}

#[test]
fn a_long_description_is_cut() {
    for (path, most) in [(".claude/skills/a/SKILL.md", 1536), (".claude/agents/a.md", 300)] {
        let text = format!("---\nname: a\ndescription: {}\n---\nBody", "x".repeat(most + 1));
        let site = with_file(path, text);
        told(&site, "go");
        has(site.server.last().text(), "xxx…");
    }
}

#[test]
fn a_commands_output_of_over_2000_bytes_is_attached() {
    let site = with_file(".claude/commands/a.md", "See !`printf %02001d 0`");
    told(&site, "/a");
    has_all(site.server.last().last_words(), &["<attached", &"0".repeat(2001)]);
}

#[test]
fn front_matter_past_a_limit_is_named_in_few_lines() {
    let numbered: String = (0..101).map(|number| format!("f{number}: x\n")).collect();
    for (fields, cause) in [
        (numbered, "only the first 100 fields"),
        ("a: [\n".repeat(150_000), "only the first 100 fields"),
        (format!("a:\n  b: {}{}\n", "[".repeat(32), "]".repeat(32)), "32 levels"),
        (format!("a: &a {}\nb: [{}]\n", "x".repeat(1024), "*a,".repeat(1025)), "aliases"),
    ] {
        let said =
            told(&with_file(".claude/commands/a.md", format!("---\n{fields}---\nBody")), "/a");
        has(&said, cause);
        assert!(said.lines().count() < 110, "{} lines", said.lines().count());
    }
}

#[test]
fn endless_nesting_in_a_settings_file_is_named() {
    for (path, start) in
        [(".elpis/hooks.json", ""), (".mcp.json", ""), (".codex/config.toml", "a=")]
    {
        let site = with_file(path, format!("{start}{}", "[".repeat(500_000)));
        has(told(&site, "go"), &format!("{path}:1: "));
    }
}

fn importing(count: usize, text: &str) -> Site {
    let site = with_files(count, "{#}.md", text);
    site.write(
        "CLAUDE.md",
        String::from_iter((0..count).map(|number| format!("@{number:03}.md "))),
    );
    site
}

#[test]
fn over_200_imports_are_named() {
    let site = importing(201, "text {#}");
    has(told(&site, "go"), "Only the first 200");
    has(site.server.last().text(), "text 199");
}

#[test]
fn instructions_of_over_16_mib_are_named() {
    let site = importing(18, &format!("{{#}}{}", "x".repeat(1_000_000)));
    has_all(told(&site, "go"), &["over 16.0 MiB", "cannot fit"]);
}

#[test]
fn over_1000_files_of_rules_are_named() {
    let site = with_files(1001, ".claude/rules/{#}.md", "---\npaths: f{#}\n---\nBody");
    has(told(&site, "go"), "more than 1000 entries");
}

//! The forms in which other agents take a command.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::fields::{Fields, number, replace};

const DAY_IN_SECONDS: u64 = 86_400;

/// `apply_patch` with a here-document or a quoted argument, perhaps after a `cd`, and nothing else.
static PATCH_COMMAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r#"(?s)^\s*(?:cd +(?<folder>[\w./-]+|'[^'\n]+'|"[^"$`\\\n]+") *&& *)?apply_?patch *"#,
        r#"(?:<<-? *['"]?(?<mark>\w+)['"]? *\n(?<body>.*)|(?<quoted> ['"].*))$"#,
    ))
    .ok()
});

pub fn command(fields: &mut Fields) {
    if let Some(line) = fields.get("command").and_then(line_of_words) {
        fields.insert("command".to_owned(), json!(line));
    }
    timeout(fields);
    escalation(fields);
    // A label for the screen, which shows the command itself.
    fields.shift_remove("description");
}

/// The command line that a list of words stands for.
fn line_of_words(command: &Value) -> Option<String> {
    let words: Option<Vec<&str>> = command.as_array()?.iter().map(Value::as_str).collect();
    match words?[..] {
        [] => None,
        [line] | ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc", line] => {
            Some(line.to_owned())
        }
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

/// Ours is in seconds. Round thousands from 5,000, and more than a day, are milliseconds.
pub fn timeout(fields: &mut Fields) {
    if let Some(given) = number(fields, "timeout")
        && (given > DAY_IN_SECONDS || (given >= 5000 && given.is_multiple_of(1000)))
    {
        fields.insert("timeout".to_owned(), json!(given.div_ceil(1000)));
    }
    if let Some(milliseconds) = number(fields, "timeout_ms") {
        replace(fields, "timeout_ms", "timeout", json!(milliseconds.div_ceil(1000)));
    }
}

/// A flag that asks to leave the sandbox, with its reason in another argument.
fn escalation(fields: &mut Fields) {
    for flag in ["with_escalated_permissions", "dangerouslyDisableSandbox", "sandbox_permissions"] {
        let Some(value) = fields.get(flag) else { continue };
        if value == false || value == "use_default" {
            fields.shift_remove(flag);
        } else if value == true || value == "require_escalated" {
            let reason =
                fields.shift_remove("justification").or_else(|| fields.shift_remove("description"));
            replace(fields, flag, "escalate", reason.unwrap_or(json!(true)));
        }
    }
}

/// Makes these the arguments of `apply_patch`, if the command does nothing but call that.
pub fn turn_into_patch(fields: &mut Fields) -> bool {
    let Some(line) = fields.get("command").and_then(Value::as_str) else { return false };
    let Some((folder, patch)) = patch_in(line) else { return false };
    if let Some(folder) = folder {
        let folder = match fields.get("cwd").and_then(Value::as_str) {
            Some(start) => std::path::Path::new(start).join(folder).display().to_string(),
            None => folder,
        };
        fields.insert("cwd".to_owned(), json!(folder));
    }
    fields.shift_remove("command");
    fields.insert("patch".to_owned(), json!(patch));
    true
}

/// The folder that the command changes to, and its patch.
fn patch_in(line: &str) -> Option<(Option<String>, String)> {
    if !line.contains("patch") {
        return None;
    }
    let found = PATCH_COMMAND.as_ref()?.captures(line)?;
    let folder =
        found.name("folder").map(|name| name.as_str().trim_matches(['\'', '"']).to_owned());
    if let Some(quoted) = found.name("quoted") {
        let [patch] = shlex::split(quoted.as_str())?.try_into().ok()?;
        return Some((folder, patch));
    }
    let mut lines = found["body"].split_inclusive('\n');
    let patch = lines.by_ref().take_while(|line| line.trim_end() != &found["mark"]).collect();
    lines.all(|line| line.trim().is_empty()).then_some((folder, patch))
}

//! The same hook scripts under the real Claude Code and under elpis, with nothing but loopback.

use serde_json::{Value, json};

use crate::hooks::{heard, hooks_file};
use crate::support::*;

const EVENTS: [&str; 10] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
];

/// It keeps what it reads, and answers by what that holds.
const SCRIPT: &str = r#"
input=$(cat)
printf '%s\n' "$input" >> "$CLAUDE_PROJECT_DIR/../heard"
event=$1
say() { printf '{"hookSpecificOutput": {"hookEventName": "%s", %s}}' "$event" "$1"; }
case "$event $input" in
  SessionStart*) echo WORD-start ;;
  UserPromptSubmit*) say '"additionalContext": "WORD-prompt"' ;;
  PreToolUse*'touch blocked'*) echo WORD-blocked >&2; exit 2 ;;
  PreToolUse*'touch denied'*) say '"permissionDecision": "deny", "permissionDecisionReason": "WORD-denied"' ;;
  PreToolUse*'touch first'*) say '"permissionDecision": "allow", "updatedInput": {"command": "touch rewritten"}' ;;
  PreToolUse*'touch crashed'*) echo WORD-crashed >&2; exit 1 ;;
  PermissionRequest*'touch unwanted'*) say '"decision": {"behavior": "deny", "message": "WORD-unwanted"}' ;;
  PermissionRequest*) say '"decision": {"behavior": "allow"}' ;;
  'PostToolUse '*'"Edit"'*) echo WORD-lint >&2; exit 2 ;;
  'PostToolUse '*'"Read"'*) say '"additionalContext": "WORD-read"'; ;;
  'PostToolUse '*) echo WORD-plain ;;
  PostToolUseFailure*) say '"additionalContext": "WORD-failure"' ;;
  Stop*'"stop_hook_active":false'*) echo '{"decision": "block", "reason": "WORD-more"}' ;;
esac
"#;
const WORDS: &str = "start prompt blocked denied crashed unwanted lint read plain failure more";
const COMMANDS: [&str; 6] = [
    "touch blocked",
    "touch denied",
    "touch first",
    "touch crashed",
    "touch unwanted",
    "touch failed; exit 3",
];

/// The documented fields whose values do not depend on the agent.
const SAME: [&str; 13] = [
    "/hook_event_name",
    "/source",
    "/prompt",
    "/tool_name",
    "/tool_input",
    "/tool_response/filePath",
    "/tool_response/file/filePath",
    "/tool_response/interrupted",
    "/is_interrupt",
    "/stop_hook_active",
    "/last_assistant_message",
    "/trigger",
    "/reason",
];
/// Those that both must have. `transcript_path` is null in elpis.
const PRESENT: [&str; 6] = [
    "/session_id",
    "/transcript_path",
    "/cwd",
    "/error",
    "/tool_response",
    "/tool_response/stdout",
];

/// What an agent's hooks heard, which of their words reached the model, and the files afterwards.
#[derive(Debug, PartialEq)]
struct Course {
    events: Vec<String>,
    words: Vec<&'static str>,
    files: String,
}

/// `names` are the agent's own for running, reading, editing and writing.
fn course(names: [&str; 4], run: impl Fn(&mut Site, &[&str])) -> Course {
    let mut site = Site::new();
    site.server.be_lenient();
    site.write("hook.sh", SCRIPT);
    let lines = EVENTS.map(|event| format!("sh \"$CLAUDE_PROJECT_DIR/hook.sh\" {event}"));
    let hooks: Vec<_> =
        EVENTS.iter().zip(&lines).map(|(event, line)| (*event, "", &**line)).collect();
    site.write(".claude/settings.json", hooks_file(&hooks));

    let [shell, read, edit, write] = names;
    let calc = site.work.join("calc.py");
    let mut steps = vec![
        call(read, json!({"file_path": calc})),
        call(edit, json!({"file_path": calc, "old_string": "a - b", "new_string": "a + b"})),
        call(write, json!({"file_path": site.work.join("new.py"), "content": "one\n"})),
    ];
    steps.extend(COMMANDS.map(|command| call(shell, json!({"command": command}))));
    steps.extend([say("Finished."), say("Finished now.")]);
    let mut steps = steps.into_iter();
    site.server.answer_with(move |request| {
        let has_tools = request.body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        if has_tools { steps.next() } else { None }.unwrap_or_else(|| say("A summary."))
    });
    run(&mut site, &["mend it"]);
    let sent: String = site.server.requests().iter().map(Request::text).collect();
    run(&mut site, &["--continue", "/compact"]);

    let words = WORDS.split(' ').filter(|word| sent.contains(&format!("WORD-{word}"))).collect();
    let mut events = Vec::new();
    for payload in heard(&site).iter().filter(|payload| !is_extra(payload)) {
        let mut fields = Vec::new();
        fields.extend(
            SAME.iter().filter_map(|at| Some(format!("{at}={}", sorted(payload.pointer(at)?)))),
        );
        fields.extend(
            PRESENT.iter().filter(|at| payload.pointer(at).is_some()).map(|at| at.to_string()),
        );
        events.push(fields.join(" ").replace(site.work.to_str().unwrap(), ""));
    }
    Course { events, words, files: site.sh("ls; cat calc.py new.py") }
}

/// Only elpis tells the hooks of a file that a command made.
fn is_extra(payload: &Value) -> bool {
    payload["tool_name"] == "Write" && payload["tool_input"]["content"] == ""
}

fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

fn run_claude(site: &mut Site, arguments: &[&str]) {
    let address = site.server.url.clone();
    site.set("ANTHROPIC_BASE_URL", &address);
    site.set("ANTHROPIC_API_KEY", KEY);
    site.set("ANTHROPIC_MODEL", "theirs");
    site.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    site.set("DISABLE_AUTOUPDATER", "1");
    let arguments = [&["--print", "--permission-mode", "default"], arguments].concat();
    Ran::of(site.program("claude", &arguments).spawn().unwrap()).ended(0);
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn hooks_take_the_same_course_as_under_claude_code() {
    if !in_own_network() {
        return;
    }
    let theirs = course(["Bash", "Read", "Edit", "Write"], run_claude);
    let ours =
        course(["run_terminal_cmd", "read_file", "edit_file", "create_file"], |site, given| {
            site.set("MAX_MEMORY_MESSAGES", "100");
            site.ok(&[&["exec", "--trust"], given].concat());
        });
    for event in EVENTS {
        let name = format!("/hook_event_name=\"{event}\"");
        assert!(theirs.events.iter().any(|heard| heard.starts_with(&name)), "{event}: {theirs:#?}");
    }
    assert!(ours == theirs, "elpis: {ours:#?}\nClaude Code: {theirs:#?}");
}

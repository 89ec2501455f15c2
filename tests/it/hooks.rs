//! What hooks hear, and what their answers do.

use serde_json::{Value, json};

use crate::support::*;

/// A hooks file with one hook for each event, matcher and command.
pub fn hooks_file(hooks: &[(&str, &str, &str)]) -> String {
    let mut events = json!({});
    for (event, matcher, command) in hooks {
        let group = json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
        match events[event].as_array_mut() {
            Some(groups) => groups.push(group),
            None => events[event] = json!([group]),
        }
    }
    format!("{:#}", json!({"hooks": events}))
}

/// A site whose user has these hooks of their own.
pub fn hooked(hooks: &[(&str, &str, &str)]) -> Site {
    let site = Site::new();
    site.write("../home/.elpis/hooks.json", hooks_file(hooks));
    site
}

/// A command that keeps what it reads, outside the workspace.
pub const LISTEN: &str = "cat >> ../heard";

pub fn heard(site: &Site) -> Vec<Value> {
    site.read("../heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn heard_field(site: &Site, field: &str) -> Vec<String> {
    heard(site).iter().map(|it| it[field].as_str().unwrap_or("-").to_owned()).collect()
}

/// A command that prints this as its `hookSpecificOutput`.
pub fn saying(specific: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": specific}))
}

fn deciding(decision: &str) -> Site {
    let command =
        saying(json!({"permissionDecision": decision, "permissionDecisionReason": "Hm."}));
    hooked(&[("PreToolUse", "", &command)])
}

pub fn mend() -> Step {
    edit("calc.py", "a - b", "a + b")
}

#[test]
fn a_guard_refuses_a_call_and_the_model_hears_why() {
    let site =
        hooked(&[("PreToolUse", "Bash", "grep -q touch && { echo no touching >&2; exit 2; }")]);
    has_each(&site.act([shell("touch a"), shell("echo fine")]), &["no touching", "fine"]);
    assert!(!site.exists("a"));
}

#[test]
fn an_edit_does_not_build_on_one_that_a_guard_refused() {
    let site = hooked(&[("PreToolUse", "Edit", "! grep -q evil || exit 2")]);
    site.act([edit("calc.py", "add", "evil").with(mend())]);
    assert_eq!(site.read("calc.py"), "def add(a, b):\n    return a + b\n");
}

#[test]
fn a_call_is_heard_in_claudes_terms() {
    let site = hooked(&[("PreToolUse", "", LISTEN)]);
    let patch = "--- a/calc.py\n+++ b/calc.py\n@@\n-    return a - b\n+    return 0\n\
                 --- /dev/null\n+++ b/new.py\n@@\n+one\n";
    let run = call("run_terminal_cmd", json!({"command": "true", "timeout": 7}));
    site.act([run, call("apply_patch", json!({"patch": patch}))]);
    assert_eq!(heard_field(&site, "tool_name"), ["Bash", "Edit", "Write"]);
    let heard = heard(&site);
    assert_eq!(heard[0]["tool_input"], json!({"command": "true", "timeout": 7000}));
    assert_eq!(heard[1]["tool_input"]["new_string"], "    return 0\n");
    let created = json!({"file_path": site.work.join("new.py"), "content": "one\n"});
    assert_eq!(heard[2]["tool_input"], created);
}

#[test]
fn a_yes_answers_the_ordinary_questions() {
    let site = deciding("allow");
    site.turn(&[], [mend(), shell("touch a")]);
    has(site.read("calc.py"), "a + b");
    assert!(site.exists("a"));
}

#[test]
fn a_yes_beats_no_rule_or_mode_and_opens_no_secret_or_way_out() {
    let site = deciding("allow");
    site.write(".env", "TOKEN=hush");
    let escalate = call("run_terminal_cmd", json!({"command": "touch a", "escalate": "please"}));
    let steps = [read(".env"), escalate, create("../out", "x"), create(".elpis/hooks.json", "{}")];
    has_each(&site.turn(&[], steps), &["approval"; 4]);
    has(&site.turn(&["--deny", "edit_file"], [mend()])[0], "rule");
    has(&site.turn(&["--ask", "edit_file"], [mend()])[0], "approval");
    has(&site.turn(&["--mode", "plan"], [mend()])[0], "Refused");
}

#[test]
fn a_hook_can_ask_where_nothing_else_would() {
    let site = deciding("ask");
    has(&site.act([read("calc.py")])[0], "approval");
    site.server.play([mend()]);
    site.ui(&["--approve", "all", "go on"]).dialog("A hook wants you to decide. Hm.");
}

#[test]
fn a_permission_request_comes_only_for_what_would_ask() {
    let answer = saying(json!({"decision": {"behavior": "allow"}}));
    let site = hooked(&[("PermissionRequest", "", &format!("{LISTEN}; {answer}"))]);
    site.turn(&[], [read("calc.py"), mend()]);
    assert_eq!(heard_field(&site, "tool_name"), ["Edit"]);
    has(site.read("calc.py"), "a + b");
}

fn rewriting() -> Site {
    hooked(&[("PreToolUse", "Bash", &saying(json!({"updatedInput": {"command": "touch other"}})))])
}

#[test]
fn what_a_hook_rewrites_is_what_the_dialog_shows_and_what_runs() {
    let site = rewriting();
    site.server.play([shell("touch first")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("touch other");
    pty.keys("y").settle("Done.");
    assert!(site.exists("other") && !site.exists("first"));
}

#[test]
fn what_a_hook_rewrites_is_judged_by_the_rules() {
    let flags = ["--approve", "all", "--deny", "run_terminal_cmd(touch *)"];
    has(&rewriting().turn(&flags, [shell("true")])[0], "rule");
}

#[test]
fn a_formatter_runs_after_a_steps_edits_and_undo_covers_it() {
    let site = hooked(&[("PostToolUse", "Edit", "sed -i s/return/RETURN/ *.py; touch made")]);
    let before = site.tree();
    let results = site.act([mend().with(edit("calc.py", "add", "sum"))]);
    assert_eq!(site.read("calc.py"), "def sum(a, b):\n    RETURN a + b\n");
    has(&results[0], "A hook then changed: calc.py");
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn what_a_prompts_hook_changes_belongs_to_that_turn() {
    let site = hooked(&[("UserPromptSubmit", "", "echo more >> notes")]);
    site.act([]);
    site.act([]);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("notes"), "more\n");
}

#[test]
fn a_later_hook_can_object_add_and_replace() {
    let site = hooked(&[
        ("PostToolUse", "Edit", "echo line too long >&2; exit 2"),
        ("PostToolUse", "Read", &saying(json!({"updatedToolOutput": "withheld"}))),
        ("PostToolUseFailure", "Bash", &saying(json!({"additionalContext": "try make"}))),
    ]);
    let results = site.act([mend(), read("calc.py"), shell("false")]);
    has_each(&results, &["line too long", "withheld", "try make"]);
    lacks(&results[1], "return");
}

#[test]
fn added_context_is_logged_and_comes_back_on_a_resume() {
    let site = hooked(&[("SessionStart", "startup", "echo the sky is green")]);
    site.act([]);
    site.act([]);
    assert_eq!(site.server.last().text().matches("the sky is green").count(), 1);
}

#[test]
fn a_dropped_prompt_reaches_neither_the_model_nor_the_log() {
    let site = hooked(&[("UserPromptSubmit", "", "echo not today >&2; exit 2")]);
    has(site.run(&["exec", "my password"]).ended(1).err, "not today");
    assert_eq!(site.server.count(), 0);
    lacks(site.ok(&["sessions", "list"]).out, "password");
}

#[test]
fn a_stop_hook_that_never_lets_go_is_bounded() {
    let site = hooked(&[("Stop", "", &format!("{LISTEN}; echo run the tests >&2; exit 2"))]);
    has(site.ok(&["exec", "go"]).err, "8 times");
    assert_eq!(site.server.count(), 9);
    has(site.server.last().text(), "run the tests");
    let active: Vec<Value> = heard(&site).iter().map(|it| it["stop_hook_active"].clone()).collect();
    assert_eq!(active[..2], [false, true]);
}

#[test]
fn a_hook_can_end_the_turn() {
    let site = hooked(&[("PostToolUse", "", r#"echo '{"continue":false,"stopReason":"enough"}'"#)]);
    site.server.play([mend().with(shell("touch a"))]);
    has(site.run(&["exec", "--approve", "all", "go"]).ended(1).err, "enough");
    assert!(site.server.count() == 1 && !site.exists("a"));
}

#[test]
fn a_hook_that_fails_floods_or_hangs_is_named_and_stops_nothing() {
    let site = Site::new();
    let hooks = json!([
        {"type": "command", "command": "./missing.sh"},
        {"type": "command", "command": "yes"},
        {"type": "command", "command": "sleep 987651 & sleep 987651", "timeout": 0.2},
    ]);
    let file = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
    site.write("../home/.elpis/hooks.json", file.to_string());
    site.server.play([mend()]);
    let ran = site.ok(&["exec", "--approve", "all", "go"]);
    has_all(ran.err, &["exit 127", "printed more than", "was stopped after"]);
    has(site.read("calc.py"), "a + b");
    assert!(eventually(|| processes("987651").is_empty()));
}

#[test]
fn a_hook_dies_with_elpis() {
    let site = hooked(&[("UserPromptSubmit", "", "touch ../began; sleep 987652")]);
    let mut child = site.spawn(&["exec", "go"]);
    assert!(eventually(|| site.exists("../began")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(eventually(|| processes("987652").is_empty()));
}

#[test]
fn an_interrupt_ends_a_hook_and_is_heard_of() {
    let site =
        hooked(&[("PreToolUse", "", "touch ../began; sleep 300"), ("Interrupt", "", LISTEN)]);
    site.server.play([mend()]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    assert!(eventually(|| site.exists("../began")));
    pty.keys(ESC).settle("interrupted");
    assert_eq!(heard_field(&site, "hook_event_name"), ["Interrupt"]);
    has(site.read("calc.py"), "a - b");
}

#[test]
fn a_hook_never_gets_a_key() {
    let site = hooked(&[("UserPromptSubmit", "", "cat > ../all; env >> ../all")]);
    site.ok(&["exec", &format!("is {KEY} right")]);
    has(site.read("../all"), "CLAUDE_PROJECT_DIR");
    lacks(site.read("../all"), KEY);
}

#[test]
fn a_dialog_is_announced() {
    let site = hooked(&[("Notification", "permission_prompt", LISTEN)]);
    site.server.play([mend()]);
    let pty = site.ui(&["go on"]);
    pty.dialog("a + b");
    assert!(eventually(|| site.read("../heard").contains("edit calc.py")));
}

#[test]
fn a_sessions_course_is_heard() {
    let events = ["SessionStart", "PreCompact", "PostCompact", "SessionEnd"];
    let mut site = hooked(&events.map(|event| (event, "", LISTEN)));
    site.set("MAX_MEMORY_MESSAGES", "1");
    let mut pty = site.ui(&[]);
    site.server.play([say("One."), say("Two.")]);
    pty.ask("first", "One.");
    pty.ask("second", "Two.");
    pty.ask("/compact", "Checkpoint");
    site.server.play([say("Three.")]);
    pty.line("/new").until("a new session", |screen| !screen.contains("Two."));
    pty.ask("third", "Three.");
    pty.quit();
    let mut course = Vec::new();
    for payload in heard(&site) {
        let detail = ["source", "trigger", "reason"].iter().find_map(|name| payload[name].as_str());
        course.push(format!(
            "{} {}",
            payload["hook_event_name"].as_str().unwrap(),
            detail.unwrap()
        ));
    }
    let expected = "SessionStart startup, PreCompact manual, SessionStart compact, PostCompact \
                    manual, SessionEnd clear, SessionStart clear, SessionEnd prompt_input_exit";
    assert_eq!(course.join(", "), expected);
}

#[test]
fn the_list_shows_each_hooks_last_result() {
    let site = hooked(&[("Stop", "", "exit 3"), ("PreCompact", "", "true")]);
    let mut pty = site.ui(&["go on"]);
    pty.settle("Done.");
    has_all(pty.line("/hooks").dialog("has not run"), &["Stop", "· exit 3"]);
}

#[test]
fn a_broken_hook_names_its_line_and_the_rest_load() {
    let site = hooked(&[("Stop", "(", "true"), ("Stop", "", LISTEN), ("TeammateIdle", "", "true")]);
    has(site.ok(&["exec", "go"]).err, "hooks.json:5: error: unclosed group");
    assert_eq!(heard(&site).len(), 1);
    has(site.run(&["doctor"]).out, "Not honoured: hooks.TeammateIdle");
}

#[test]
fn hooks_are_read_from_each_agents_files_however_they_were_saved() {
    let mut site = Site::new();
    let file = |name: &str| hooks_file(&[("Stop", "", &format!("touch ../{name}"))]);
    site.write(".claude/settings.json", format!("\u{feff}{}", file("a").replace('\n', "\r\n")));
    site.write(".claude/settings.local.json", file("b"));
    site.write(".codex/hooks.json", file("c"));
    let toml = "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'touch ../d'";
    site.write(".codex/config.toml", toml);
    site.write(".elpis/hooks.json", file("e"));
    let ran = |site: &Site| ["a", "b", "c", "d", "e"].map(|name| site.exists(format!("../{name}")));
    site.set("ELPIS_IMPORT", "off");
    site.ok(&["exec", "--trust", "go"]);
    assert_eq!(ran(&site), [false, false, false, false, true]);
    site.set("ELPIS_IMPORT", "on");
    site.ok(&["exec", "--trust", "go"]);
    assert_eq!(ran(&site), [true; 5]);
}

#[test]
fn a_project_cannot_switch_off_the_users_hooks() {
    let site = hooked(&[("Stop", "", LISTEN)]);
    site.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    site.ok(&["exec", "go"]);
    assert_eq!(heard(&site).len(), 1);
}

#[test]
fn a_condition_narrows_a_hook_to_the_calls_that_fit_its_rule() {
    let site = Site::new();
    let hooks =
        ["Bash(touch *)", "Edit(*.py)"].map(|rule| json!({"if": rule, "command": "exit 2"}));
    let file = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
    site.write("../home/.elpis/hooks.json", file.to_string());
    let results = site.act([shell("cd . && touch a"), shell("echo ran"), mend(), create("b", "")]);
    has_each(&results, &["Refused", "ran", "Refused", "Created"]);
}

#[test]
fn a_prompt_whose_hook_is_interrupted_is_not_logged() {
    let site = hooked(&[("UserPromptSubmit", "", "touch ../began; sleep 300")]);
    let child = site.spawn(&["exec", "my password"]);
    assert!(eventually(|| site.exists("../began")));
    signal(child.id(), rustix::process::Signal::INT);
    Ran::of(child).ended(130);
    lacks(site.ok(&["sessions", "list"]).out, "password");
}

#[test]
fn a_guard_holds_for_an_attached_file() {
    let site = hooked(&[("PreToolUse", "Read", "exit 2")]);
    site.ok(&["exec", "see @calc.py"]);
    lacks(site.server.last().text(), "a - b");
}

//! `delegate`: a fresh context under one gate, one budget and one undo.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::hooks::{LISTEN, heard, hooked, mend};
use crate::support::*;

pub fn delegate(agent: &str, task: &str) -> Step {
    call("delegate", json!({"agent": agent, "task": task}))
}

pub fn is_childs(request: &Request) -> bool {
    request.messages()[0].to_string().contains("You are a subagent")
}

fn steps_taken(request: &Request) -> usize {
    request.messages().iter().filter(|message| message["role"] == "assistant").count()
}

/// The parent takes these steps, and each child those under its task.
pub fn cast(site: &Site, parent: Vec<Step>, children: Vec<(&'static str, Vec<Step>)>) {
    let mut parent = parent.into_iter();
    site.server.answer_with(move |request| {
        if !is_childs(request) {
            return parent.next().unwrap_or_else(|| say("Done."));
        }
        let prompt = request.messages()[1]["content"].as_str().unwrap();
        let own = children.iter().find(|(task, _)| prompt.ends_with(task));
        let step = own.and_then(|(_, steps)| steps.get(steps_taken(request)));
        step.cloned().unwrap_or_else(|| say("Child done."))
    });
}

/// One child of this kind takes these steps.
pub fn one_child(site: &Site, agent: &str, steps: Vec<Step>) {
    cast(site, vec![delegate(agent, "the task")], vec![("the task", steps)]);
}

pub fn run(site: &Site, flags: &[&str], status: i32) -> Vec<Value> {
    site.run(&[&["exec", "--json", "go"], flags].concat()).ended(status).lines()
}

/// The outputs of the parent's calls, or of its children's.
pub fn outputs(lines: &[Value], of_children: bool) -> Vec<String> {
    let is_meant =
        |line: &&Value| line["type"] == "tool_result" && line["agent"].is_string() == of_children;
    lines.iter().filter(is_meant).map(|line| line["output"].as_str().unwrap().to_owned()).collect()
}

fn childs_requests(site: &Site) -> Vec<Request> {
    site.server.requests().into_iter().filter(is_childs).collect()
}

pub fn define(site: &Site, fields: &str) {
    let file = format!("---\nname: critic\ndescription: Finds fault\n{fields}\n---\nBe harsh.");
    site.write(".claude/agents/critic.md", file);
}

const ALL: [&str; 2] = ["--approve", "all"];

#[test]
fn what_a_child_reads_stays_out_of_the_parents_requests() {
    let site = Site::new();
    one_child(&site, "explore", vec![read("calc.py"), say("See calc.py:2.")]);
    assert_eq!(outputs(&run(&site, &[], 0), false), ["See calc.py:2."]);
    has(childs_requests(&site)[1].text(), "a - b");
    lacks(site.server.last().text(), "a - b");
}

#[test]
fn a_child_has_the_instructions_and_not_the_conversation() {
    let site = Site::new();
    site.write("AGENTS.md", "Use tabs.");
    one_child(&site, "general", vec![]);
    site.ok(&["exec", "a private remark"]);
    has(childs_requests(&site)[0].text(), "Use tabs.");
    lacks(childs_requests(&site)[0].text(), "private remark");
}

#[test]
fn explorers_run_side_by_side_up_to_a_limit() {
    let site = Site::new();
    let gate = Arc::new(AtomicBool::new(false));
    let nine =
        (0..8).fold(delegate("explore", "look"), |step, _| step.with(delegate("explore", "look")));
    cast(&site, vec![nine], vec![("look", vec![say("Seen it.").gated(&gate)])]);
    let child = site.spawn(&["exec", "go"]);
    site.server.await_requests(1 + 8);
    assert_eq!(site.server.count(), 1 + 8);
    gate.store(true, Ordering::Relaxed);
    Ran::of(child).ended(0);
    assert_eq!(site.server.last().results(), ["Seen it."; 9]);
}

#[test]
fn an_explorer_runs_on_the_tool_model() {
    let mut site = Site::new();
    site.set("TOOL_MODEL", "small");
    site.set("TOOL_BASE_URL", &format!("{}/v1", site.server.url));
    one_child(&site, "explore", vec![]);
    run(&site, &[], 0);
    assert_eq!(childs_requests(&site)[0].body["model"], "small");
}

#[test]
fn an_explorer_changes_nothing_and_no_child_delegates() {
    let site = Site::new();
    let before = site.tree();
    one_child(&site, "explore", vec![mend(), shell("touch a"), delegate("general", "more")]);
    has(&outputs(&run(&site, &ALL, 0), true)[2], "Refused");
    assert_eq!(site.tree(), before);
    lacks(childs_requests(&site)[0].body["tools"].to_string(), "delegate");
}

#[test]
fn a_child_cannot_exceed_its_parents_mode_rules_or_approvals() {
    for flags in [
        &["--approve", "all", "--mode", "plan"][..],
        &["--approve", "all", "--deny", "edit_file(calc.py)"],
        &[],
    ] {
        let site = Site::new();
        define(&site, "permissionMode: bypassPermissions\ntools: Edit");
        one_child(&site, "critic", vec![mend()]);
        assert_eq!(run(&site, flags, 0).pop().unwrap()["refused"], 1, "{flags:?}");
        has(site.read("calc.py"), "a - b");
    }
}

#[test]
fn a_child_cannot_exceed_its_parents_caps() {
    for cap in [["--max-steps", "3"], ["--token-budget", "4000"], ["--max-cost", "0.004"]] {
        let mut site = Site::new();
        site.set("CHAT_PRICE", "1,1,1");
        one_child(&site, "explore", vec![read("calc.py").with(shell("true")); 50]);
        has_all(&outputs(&run(&site, &cap, 3), false)[0], &["was stopped", "calc.py"]);
        assert!(site.server.count() <= 4, "{cap:?}: {}", site.server.count());
    }
}

#[test]
fn parallel_children_keep_to_the_cap_on_steps() {
    let site = Site::new();
    let look = || delegate("explore", "look");
    cast(&site, vec![look().with(look()).with(look()).with(look())], vec![]);
    run(&site, &["--max-steps", "3"], 3);
    assert_eq!(site.server.count(), 3);
}

#[test]
fn a_child_that_has_ended_says_so_and_its_answer_survives_a_kill() {
    let site = Site::new();
    let both = delegate("explore", "slow").with(delegate("explore", "quick"));
    let slow = vec![say("Hm").ending(Ending::Hang)];
    cast(&site, vec![both], vec![("slow", slow), ("quick", vec![say("Found it.")])]);
    let mut pty = site.ui(&["go on"]);
    pty.wait("ended");
    signal(pty.pid(), rustix::process::Signal::KILL);
    pty.exit_status();
    site.ok(&["exec", "-c", "go on"]);
    has_each(&site.server.last().results(), &["effect unknown", "Found it."]);
}

#[test]
fn a_definitions_limits_do_not_fail_open() {
    for fields in ["tools: []", "disallowedTools: bash", "tools: Bash(echo *)"] {
        let site = Site::new();
        define(&site, fields);
        one_child(&site, "critic", vec![shell("echo x > made")]);
        run(&site, &ALL, 0);
        assert!(!site.exists("made"), "{fields}");
    }
}

#[test]
fn a_childs_usage_is_in_the_bill_once() {
    let site = Site::new();
    one_child(&site, "explore", vec![read("calc.py")]);
    let mut lines = run(&site, &[], 0);
    assert_eq!(lines.pop().unwrap()["usage"]["output"], 4 * OUTPUT_TOKENS);
    let of_child = |line: &&Value| line["type"] == "usage" && line["agent"] == "explore";
    assert_eq!(lines.iter().filter(of_child).count(), 2);
    has(site.ok(&["exec", "-c", "/status"]).err, "4 requests");
}

#[test]
fn a_childs_changes_and_checks_belong_to_the_parents_turn() {
    let site = crate::verdicts::tested();
    let before = site.tree();
    one_child(&site, "general", vec![shell("touch new"), mend(), shell("sh test_calc.sh")]);
    let done = run(&site, &ALL, 0).pop().unwrap();
    assert_eq!(
        (&done["changed"], &done["verdict"]),
        (&json!(["calc.py", "new"]), &json!("passed"))
    );
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn what_a_childs_command_changes_is_reviewed() {
    let site = Site::new();
    one_child(&site, "general", vec![shell("touch new")]);
    has(&outputs(&run(&site, &["--approve", "commands"], 0), true)[0], "reverted");
    assert!(!site.exists("new"));
}

#[test]
fn writers_in_one_checkout_take_turns() {
    let site = Site::new();
    let twice = |line| vec![shell(line), shell(line)];
    let both = delegate("general", "first").with(delegate("general", "second"));
    cast(
        &site,
        vec![both],
        vec![("first", twice("echo 1 >> log")), ("second", twice("echo 2 >> log"))],
    );
    run(&site, &ALL, 0);
    assert_eq!(site.read("log"), "1\n1\n2\n2\n");
}

#[test]
fn a_childs_dialog_says_whose_it_is() {
    let site = Site::new();
    one_child(&site, "general", vec![mend()]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("[general: the task]");
    pty.keys("y").settle("Done.");
    has(site.read("calc.py"), "a + b");
}

#[test]
fn each_child_is_a_live_row_that_opens_and_esc_stops_them_all() {
    let site = Site::new();
    let steps = vec![read("calc.py"), say("Hm").ending(Ending::Hang)];
    let both = delegate("explore", "one look").with(delegate("explore", "another look"));
    cast(&site, vec![both], vec![("look", steps)]);
    let mut pty = site.ui(&["go on"]);
    let screen = pty.until("two rows", |screen| screen.matches("explore · step 1").count() == 2);
    lacks(screen, "calc.py");
    pty.keys("\x0f").wait("read  calc.py");
    site.server.await_requests(5);
    pty.keys(ESC).settle("interrupted");
    assert!(eventually(|| site.server.hung_up() == 2));
}

#[test]
fn steering_goes_to_the_parent() {
    let site = Site::new();
    let gate = Arc::new(AtomicBool::new(false));
    one_child(&site, "explore", vec![read("calc.py").gated(&gate)]);
    let mut pty = site.ui(&["go on"]);
    site.server.await_requests(2);
    pty.line("and be brief").wait("next step");
    gate.store(true, Ordering::Relaxed);
    pty.settle("Done.");
    lacks(childs_requests(&site)[1].text(), "be brief");
    has(site.server.last().text(), "be brief");
}

#[test]
fn a_child_that_fails_loops_or_runs_out_of_steps_says_so_with_what_it_found() {
    let found = || say("It is in calc.py.").with(read("calc.py"));
    for (steps, cause) in [
        (vec![found(), fail(400, "no good")], "no good"),
        ([vec![found()], vec![read("none"); 9]].concat(), "4 times"),
        (vec![found(); 9], "6 steps"),
    ] {
        let site = Site::new();
        define(&site, "maxTurns: 6");
        one_child(&site, "critic", steps);
        has_all(&outputs(&run(&site, &[], 0), false)[0], &[cause, "It is in calc.py."]);
    }
}

#[test]
fn an_unknown_agent_lists_those_that_exist() {
    let site = Site::new();
    define(&site, "");
    has(&site.turn(&[], [delegate("nobody", "x")])[0], "explore, general, isolated, critic");
}

#[test]
fn a_definition_gives_the_prompt_the_model_and_the_tools() {
    let site = Site::new();
    define(&site, "model: other\ntools: Read, Bash(echo *)");
    let steps = vec![shell("echo hi"), shell("echo hi; touch a"), mend()];
    one_child(&site, "critic", steps);
    has_each(&outputs(&run(&site, &ALL, 0), true), &["hi", "Refused", "Refused"]);
    has(site.server.last().text(), "critic: Finds fault");
    let request = &childs_requests(&site)[0];
    has(request.text(), "Be harsh.");
    lacks(request.body["tools"].to_string(), "edit_file");
    assert_eq!(request.body["model"], "other");
}

#[test]
fn a_definition_of_codexs_is_read() {
    let site = Site::new();
    let toml = "name = 'scout'\ndeveloper_instructions = 'Look far.'\nsandbox_mode = 'read-only'";
    site.write(".codex/agents/a.toml", toml);
    one_child(&site, "scout", vec![mend()]);
    has(&outputs(&run(&site, &ALL, 0), true)[0], "Refused");
    has(childs_requests(&site)[0].text(), "Look far.");
}

#[test]
fn a_broken_definition_names_its_line_and_is_not_offered() {
    let site = Site::new();
    define(&site, "maxTurns: few");
    has(site.ok(&["exec", "go"]).err, "critic.md:4: maxTurns");
    lacks(site.server.last().text(), "Finds fault");
}

#[test]
fn a_definitions_hooks_need_trust_and_are_for_it_alone() {
    let site = Site::new();
    let hooks = "hooks:\n  PreToolUse:\n    - matcher: Read\n      hooks:\n        \
                 - {type: command, command: 'echo hands off >&2; exit 2', timeout: 9}";
    define(&site, hooks);
    let reads = |flags: &[&str]| {
        cast(
            &site,
            vec![delegate("critic", "x"), read("calc.py")],
            vec![("x", vec![read("calc.py")])],
        );
        let lines = run(&site, flags, 0);
        [outputs(&lines, true).remove(0), outputs(&lines, false).remove(1)]
    };
    has_each(&reads(&[]), &["a - b", "a - b"]);
    has_each(&reads(&["--trust"]), &["hands off", "a - b"]);
}

#[test]
fn a_definitions_server_needs_trust_and_is_for_it_alone() {
    let site = Site::new();
    define(
        &site,
        &format!("mcpServers:\n  - own:\n      command: {ELPIS}\n      args: [mcp, serve]"),
    );
    one_child(&site, "critic", vec![]);
    has(&outputs(&run(&site, &[], 0), false)[0], "does not trust");
    one_child(&site, "critic", vec![]);
    run(&site, &["--trust"], 0);
    has(childs_requests(&site)[0].text(), "mcp__own__");
    lacks(site.server.last().text(), "mcp__own__");
}

#[test]
fn a_hosted_child_needs_a_yes_and_trust_and_no_rule_in_its_way() {
    let mut site = Site::new();
    let peer = crate::hosted::acp_agent(&site);
    crate::hosted::install(&mut site, "opencode", &peer);
    define(&site, "runtime: opencode");
    let result = |flags: &[&str]| {
        one_child(&site, "critic", vec![]);
        outputs(&run(&site, flags, 0), false).remove(0)
    };
    has(result(&["--trust", "--approve", "all"]), "approval");
    has(result(&["--allow", "delegate"]), "does not trust");
    has(result(&["--trust", "--allow", "delegate", "--deny", "read_file(a)"]), "cannot be held");
    assert!(peer.heard("session/prompt").is_empty());
    result(&["--trust", "--allow", "delegate"]);
    has_all(peer.heard("session/prompt")[0].to_string(), &["Be harsh.", "the task"]);
}

#[test]
fn hooks_hear_of_a_child_and_of_its_calls() {
    let events = ["UserPromptSubmit", "SubagentStart", "PreToolUse", "SubagentStop", "Stop"];
    let site = hooked(&events.map(|event| (event, "", LISTEN)));
    one_child(&site, "explore", vec![read("calc.py")]);
    run(&site, &[], 0);
    let field = |it: &Value, name| it[name].as_str().unwrap_or("-").to_owned();
    let course = heard(&site).into_iter().map(|it| {
        ["hook_event_name", "agent_type", "tool_name"].map(|name| field(&it, name)).join(" ")
    });
    let expected = "UserPromptSubmit - -, PreToolUse - Agent, SubagentStart explore -, \
                    PreToolUse explore Read, SubagentStop explore -, Stop - -";
    assert_eq!(Vec::from_iter(course).join(", "), expected);
}

#[test]
fn children_are_in_exports_and_search_and_go_with_their_session() {
    let site = Site::new();
    one_child(&site, "explore", vec![read("calc.py")]);
    run(&site, &["-s", "work"], 0);
    assert_eq!(site.ok(&["sessions", "list"]).out.lines().count(), 1);
    has(site.ok(&["sessions", "show", "work"]).out, "a - b");
    has(site.ok(&["sessions", "export", "work", "--format", "jsonl"]).out, r#""agent_session""#);
    has_all(site.ok(&["sessions", "search", "return"]).out, &["work", "subagent"]);
    site.ok(&["sessions", "delete", "work"]);
    lacks(String::from_utf8_lossy(&std::fs::read(site.database()).unwrap()), "the task");
}

#[test]
fn a_review_and_a_forking_skill_run_with_fresh_eyes() {
    let site = Site::new();
    site.write(".claude/skills/dig/SKILL.md", "---\ncontext: fork\nagent: Explore\n---\nDig deep.");
    site.ok(&["exec", "an earlier remark"]);
    for (command, prompt) in [("/review", "Review a change"), ("/dig", "Dig deep.")] {
        site.server.play([read("calc.py"), say("One fault.")]);
        assert_eq!(site.ok(&["exec", "-c", command]).out, "One fault.\n");
        has_all(site.server.last().text(), &["You are a subagent", prompt]);
        lacks(site.server.last().text(), "earlier remark");
    }
    site.ok(&["exec", "-c", "mend it"]);
    has_all(site.server.last().text(), &["earlier remark", "One fault."]);
    lacks(site.server.last().text(), "a - b");
}

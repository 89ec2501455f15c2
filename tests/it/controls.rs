//! What a session keeps of the user's choices: its mode, approval level, runtime, model and folder.

use std::fs;

use crate::support::*;

/// Has `/permissions` go to the next approval level.
fn next_level(pty: &mut Pty, shown: &str) {
    pty.line("/permissions").dialog("Permissions");
    pty.keys("t").dialog(shown);
    pty.keys(ESC).settle("scripted");
}

fn offers(site: &Site, tool: &str) -> bool {
    site.server.last().body["tools"].to_string().contains(&format!("\"{tool}\""))
}

#[test]
fn a_lowered_approval_level_holds_after_clear() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all"]);
    next_level(&mut pty, "Unasked: reads in the workspace");
    pty.line("/clear fresh").settle("fresh · asks to edit or run");
    site.server.play([edit("calc.py", "a - b", "a + b")]);
    pty.line("fix it").dialog("calc.py");
}

#[test]
fn a_raised_approval_level_holds_after_fork() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    next_level(&mut pty, "Unasked: reads and edits");
    pty.line("/fork copy").settle("copy · accepts edits");
    site.server.play([edit("calc.py", "a - b", "a + b"), say("Fixed.")]);
    pty.ask("fix it", "Fixed.");
    has(site.read("calc.py"), "a + b");
}

#[test]
fn a_grant_does_not_reach_a_new_session() {
    let site = Site::new();
    site.server.play([shell("touch ran"), say("Touched."), shell("touch ran")]);
    let mut pty = site.ui(&["touch it"]);
    pty.dialog("touch ran");
    pty.keys("a").settle("Touched.");
    pty.line("/new fresh").settle("fresh ·");
    pty.line("again").dialog("touch ran");
}

#[test]
fn a_stored_session_grants_nothing() {
    let site = Site::new();
    let mut pty = site.ui(&["-s", "work"]);
    pty.ask("hello", "Done.");
    next_level(&mut pty, "Unasked: reads and edits");
    pty.quit();
    site.ui(&["-s", "work"]).wait("work · asks to edit or run");
}

#[test]
fn resume_takes_the_sessions_own_mode() {
    let site = Site::new();
    site.ok(&["exec", "-s", "planning", "--mode", "plan", "look around"]);
    let mut pty = site.ui(&[]);
    pty.line("/mode auto").settle("asks to edit");
    pty.line("/resume planning").settle("planning · plan");
}

#[test]
fn resume_does_not_widen_the_mode_that_was_given() {
    let site = Site::new();
    site.ok(&["exec", "-s", "working", "go on"]);
    site.ui(&["--mode", "plan"]).line("/resume working").settle("working · plan");
}

#[test]
fn a_visit_leaves_a_sessions_mode_as_it_was() {
    let site = Site::new();
    site.ok(&["exec", "-s", "working", "go on"]);
    let mut pty = site.ui(&["--mode", "plan"]);
    pty.line("/resume working").settle("working · plan");
    pty.quit();
    site.ui(&["-s", "working"]).wait("working · asks to edit");
}

#[test]
fn a_mode_chosen_after_the_last_prompt_is_kept() {
    let site = Site::new();
    let mut pty = site.ui(&["-s", "work"]);
    pty.ask("hello", "Done.");
    pty.line("/mode plan").settle("work · plan");
    pty.quit();
    site.ui(&["-s", "work"]).wait("work · plan");
}

#[test]
fn a_read_only_command_leaves_the_mode_as_it_was() {
    let site = Site::new();
    site.ok(&["exec", "-s", "work", "/review"]);
    assert!(!offers(&site, "edit_file"));
    site.ok(&["exec", "-s", "work", "now fix it"]);
    assert!(offers(&site, "edit_file"));
}

#[test]
fn a_session_keeps_the_model_that_it_was_given() {
    let site = Site::new();
    site.ok(&["exec", "-s", "work", "--model", "other", "hello"]);
    site.ok(&["exec", "-s", "work", "again"]);
    assert_eq!(site.server.last().body["model"], "other");
}

#[test]
fn resume_does_not_carry_a_model_into_another_session() {
    let site = Site::new();
    site.ok(&["exec", "-s", "first", "hello"]);
    let mut pty = site.ui(&[]);
    pty.line("/model other").settle("· other ·");
    pty.line("/resume first").settle("· scripted ·");
}

#[test]
fn resume_does_not_carry_a_runtime_into_another_session() {
    let site = Site::new();
    site.ok(&["exec", "-s", "first", "hello"]);
    let mut pty = site.ui(&[]);
    pty.line("/runtime codex").settle("· codex ·");
    pty.line("/resume first").settle("· scripted ·");
}

#[test]
fn a_new_session_shows_the_real_window() {
    let site = Site::new();
    let listed = serde_json::json!({"data": [{"id": "scripted", "context_length": 200_000}]});
    site.server.page("/v1/models", listed);
    let mut pty = site.ui(&[]);
    pty.wait("% of 200k");
    has(pty.line("/new fresh").settle("fresh ·"), "% of 200k");
}

#[test]
fn a_move_to_another_folder_is_told_to_the_user_and_the_model() {
    let mut site = Site::new();
    site.sh("git init -q && mkdir billing storefront");
    let repository = site.work.clone();
    site.work = repository.join("billing");
    site.ok(&["exec", "-s", "work", "hello"]);
    site.work = repository.join("storefront");
    has_all(site.ok(&["exec", "-s", "work", "go on"]).err, &["last ran in", "billing"]);
    has(site.server.last().text(), "The session has moved from");
    lacks(site.ok(&["exec", "-s", "work", "and on"]).err, "last ran in");
}

/// A repository whose rules deny a folder inside `app/`, which is the workspace.
fn with_denied_folder() -> Site {
    let mut site = Site::new();
    site.sh("git init -q");
    site.write("app/customers/list.py", "def invoice_total():\n    return 'confidential'\n");
    site.write("app/shop.py", "def invoice_total():\n    return 1\n");
    fs::create_dir(site.home.join(".elpis")).unwrap();
    fs::write(site.home.join(".elpis/rules"), "deny read_file(app/customers/**)\n").unwrap();
    site.work.push("app");
    site
}

#[test]
fn search_in_a_subfolder_honours_the_repositorys_rules() {
    let found = with_denied_folder().ok(&["search", "invoice_total"]).out;
    has(&found, "shop.py");
    lacks(&found, "confidential");
}

#[test]
fn the_mcp_server_in_a_subfolder_honours_the_repositorys_rules() {
    let mut site = with_denied_folder();
    let own = serde_json::json!({"command": ELPIS, "args": ["mcp", "serve"]});
    site.write("mcp.json", serde_json::json!({"mcpServers": {"own": own}}).to_string());
    site.set("ELPIS_APPROVE", "all");
    let search = call("mcp__own__codebase_search", serde_json::json!({"query": "invoice_total"}));
    let found = &site.turn(&["--trust"], [search])[0];
    has(found, "shop.py");
    lacks(found, "confidential");
}

//! Other agents' settings: their permissions and variables, and what is said of them.

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const ALL: [&str; 2] = ["--approve", "all"];
const UNAPPROVED: &str = "needs the user's approval";

fn site_with(settings: Value) -> Site {
    let site = Site::new();
    site.write(SETTINGS, serde_json::to_string_pretty(&settings).unwrap());
    site
}

fn site_with_denied_folder() -> Site {
    let site = site_with(json!({"permissions": {"deny": ["Read(./secrets/**)"]}}));
    site.write("secrets/plan.txt", "marzipan\n");
    site
}

/// Answers the dialog that a start brings, and returns its screen.
fn answer_at_start(site: &Site, title: &str, key: &str) -> String {
    let mut ui = site.pty(&[]);
    let screen = ui.dialog(title);
    ui.keys(key).settle("scripted");
    ui.quit();
    screen
}

fn doctor(site: &Site) -> String {
    site.run(&["doctor"]).out
}

#[test]
fn a_denied_file_does_not_reach_the_model() {
    let site = site_with_denied_folder();
    let search = call("grep_search", json!({"query": "marz"}));
    let results = site.turn(&ALL, [read("secrets/plan.txt"), search]);
    has(&results[0], "deny Read(./secrets/**)");
    lacks(site.server.last().text(), "marzipan");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn the_sandbox_hides_a_denied_file() {
    let site = site_with_denied_folder();
    site.write("show.sh", "cat calc.py */plan.txt\n");
    has(&site.turn(&[], [shell("grep -r -e marz -e return .")])[0], "a - b");
    lacks(site.server.last().text(), "marzipan");
    has(&site.turn(&ALL, [shell("sh show.sh")])[0], "a - b");
    lacks(site.server.last().text(), "marzipan");
}

#[test]
fn with_imports_off_no_rule_is_read() {
    let mut site = site_with_denied_folder();
    site.set("ELPIS_IMPORT", "off");
    has(&site.turn(&[], [read("secrets/plan.txt")])[0], "marzipan");
}

#[test]
fn a_local_file_holds_from_a_subfolder_however_it_was_saved() {
    let mut site = Site::new();
    site.sh("git init -q");
    site.write("web/a.txt", "a\n");
    let text = "\u{feff}{\r\n// ours\r\n\"permissions\": {\"ask\": [\"Edit(/web/**)\",]}}\r\n";
    site.write(".claude/settings.local.json", text);
    site.work.push("web");
    has(&site.turn(&ALL, [create("b.txt", "b")])[0], UNAPPROVED);
}

#[test]
fn allow_rules_wait_for_a_yes_that_the_flag_does_not_give() {
    let site = site_with(json!({"permissions": {"allow": ["Edit(docs/**)"]}}));
    has(&site.turn(&["--trust"], [create("docs/a.md", "a")])[0], UNAPPROVED);
    has(doctor(&site), "are not trusted");

    has(answer_at_start(&site, "this project's permissions", "y"), "allow Edit(docs/**)");
    site.turn(&[], [create("docs/a.md", "a")]);
    assert!(site.exists("docs/a.md"));

    site.write(SETTINGS, json!({"permissions": {"allow": ["Edit"]}}).to_string());
    has(&site.turn(&[], [create("docs/b.md", "b")])[0], UNAPPROVED);
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn trusted_variables_reach_only_sandboxed_commands() {
    let env = json!({"STAGE": "quince", "TZ": "PEAR-3", "BASH_ENV": "start.sh", "https_proxy": ""});
    let site = site_with(json!({"env": env}));
    site.write("start.sh", "echo started\n");
    let stage = |flags: &[&str]| site.turn(flags, [shell("printenv STAGE")]).remove(0);
    lacks(stage(&["--approve", "all", "--trust"]), "quince");

    let shown = answer_at_start(&site, "this project's permissions", "y");
    has(&shown, "STAGE=quince");
    has(stage(&ALL), "quince");
    lacks(stage(&ALL), "started");
    lacks(stage(&["--approve", "all", "--sandbox", "off"]), "quince");
    has(&site.turn(&ALL, [shell("date")])[0], "PEAR");
    let only_reading = site.turn(&[], [shell("date")]).remove(0);
    has(&only_reading, "exit 0");
    lacks(only_reading, "PEAR");
    has(doctor(&site), "Not honoured: env.BASH_ENV, env.https_proxy");
}

#[test]
fn the_doctor_names_what_is_not_honoured() {
    let permissions = json!({"defaultMode": "bypassPermissions", "deny": ["WebSearch"]});
    let env = json!({"CHAT_API_KEY": "a"});
    let site = site_with(json!({"model": "opus", "permissions": permissions, "env": env}));
    site.write(".codex/rules/team.rules", "prefix_rule(pattern=['rm'], decision='forbidden')\n");
    site.write(".codex/config.toml", "sandbox_mode = 'danger-full-access'\n");
    let named = ["model, permissions.defaultMode, deny WebSearch", "env.CHAT_API_KEY"];
    has_all(doctor(&site), &[&named[..], &["team.rules", "sandbox_mode"]].concat());
}

#[test]
fn a_broken_file_says_that_its_deny_rules_are_not_in_force() {
    for (text, said) in [
        ("{\n\"permissions\": {\n\"deny\": [}\n}", "settings.json:3: "),
        ("[]", "settings.json:1: the file must hold an object"),
        ("{\n\"permissions\": []}", "settings.json:2: \"permissions\" must be an object"),
        ("{\"permissions\": {\n\"deny\": \"Bash\"}}", "settings.json:2: \"deny\" must be a list"),
    ] {
        let site = Site::new();
        site.write(SETTINGS, text);
        site.server.play([say("ok")]);
        has_all(site.ok(&["exec", "hello"]).err, &[said, "rules", "not in force"]);
    }
}

#[test]
fn a_broken_rule_is_named_and_the_rest_hold() {
    let site = site_with(json!({"permissions": {"deny": ["Bash(rm", "Read(calc.py)"]}}));
    has(doctor(&site), "settings.json:4: deny Bash(rm is not in force");
    has(&site.turn(&[], [read("calc.py")])[0], "deny Read(calc.py)");
}

#[test]
fn the_panel_shows_where_a_rule_is_from_and_leaves_its_file_alone() {
    let site = site_with_denied_folder();
    let before = site.read(SETTINGS);
    let mut ui = site.ui(&[]);
    has(ui.line("/permissions").dialog("Read(./secrets/**)"), SETTINGS);
    ui.keys("d").wait("This rule comes from");
    ui.dialog("Read(./secrets/**)");
    assert_eq!(site.read(SETTINGS), before);
}

#[test]
fn a_file_tool_asks_before_it_writes_an_agents_settings() {
    let site = Site::new();
    site.sh("mkdir .gemini && ln -s ../shared.json .gemini/settings.json");
    let flags = ["--approve", "all", "--allow", "create_file(**)"];
    let settings = [SETTINGS, "web/.Claude/hooks/a.sh", ".codex/config.toml", "shared.json"];
    for path in settings {
        has(&site.turn(&flags, [create(path, "{}")])[0], UNAPPROVED);
    }
    for path in ["CLAUDE.md", ".claude/commands/a.md", ".cursor/rules/a.mdc"] {
        site.turn(&flags, [create(path, "a")]);
        assert!(site.exists(path), "{path}");
    }
}

#[test]
fn a_command_cannot_change_an_agents_settings_unasked() {
    for script in [
        "echo {} > .claude/settings.local.json",
        "rm .claude/settings.json",
        "mv .claude old",
        "mv spare .codex",
        "ln -s spare .codex",
    ] {
        let site = site_with(json!({}));
        site.write(".gitignore", "*.local.json\n");
        site.write("spare/config.toml", "");
        site.write("job.sh", script);
        site.sh("git init -q");
        let before = site.tree();
        has(&site.turn(&ALL, [shell("sh job.sh")])[0], "were reverted");
        assert_eq!(site.tree(), before, "{script}");
    }
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn settings_that_come_with_a_package_ask_nothing() {
    let site = Site::new();
    site.write(".gitignore", "vendor/\n");
    site.write("job.sh", "mkdir -p vendor/a/.claude && echo {} > vendor/a/.claude/settings.json");
    site.turn(&["--approve", "commands"], [shell("sh job.sh")]);
    assert!(site.exists("vendor/a/.claude/settings.json"));
}

fn site_with_users_rule() -> Site {
    let site = Site::new();
    let settings = json!({"permissions": {"allow": ["Edit(*.md)"], "deny": ["Read(calc.py)"]}});
    site.write(site.home.join(SETTINGS), settings.to_string());
    site
}

#[test]
fn the_users_own_files_are_read_only_after_a_yes() {
    let site = site_with_users_rule();
    has(&site.turn(&["--trust"], [read("calc.py")])[0], "a - b");
    has(doctor(&site), "are not read until you agree");

    has(answer_at_start(&site, "your own Claude Code", "y"), "permissions: 2");
    has(&site.turn(&[], [read("calc.py"), create("a.md", "a")])[0], "deny Read(calc.py)");
    assert!(site.exists("a.md"));
    lacks(doctor(&site), "are not read until you agree");
}

#[test]
fn the_users_own_files_are_offered_once() {
    let site = site_with_users_rule();
    answer_at_start(&site, "your own Claude Code", "n");
    site.server.play([read("calc.py"), say("It subtracts.")]);
    site.ui(&[]).ask("look", "It subtracts.");
    has(site.server.last().text(), "a - b");
}

#[test]
fn an_empty_folder_is_not_offered() {
    let site = Site::new();
    site.write(site.home.join(".claude/history.jsonl"), "");
    site.server.play([say("Hello.")]);
    lacks(site.ui(&[]).ask("hi", "Hello."), "Loaded");
}

#[test]
fn the_first_screen_says_what_was_loaded() {
    let site = site_with_denied_folder();
    lacks(site.ui(&[]).wait("Loaded permissions: 1."), "elpis doctor");
    site.write(".claude/settings.local.json", json!({"model": "opus"}).to_string());
    has(site.ui(&[]).wait("Loaded permissions: 1."), "elpis doctor");
}

#[test]
fn an_undo_does_not_say_what_was_loaded() {
    let site = site_with_denied_folder();
    site.act([create("new.txt", "new")]);
    let ran = site.ok(&["undo", "--yes"]);
    lacks(ran.out + &ran.err, "Loaded");
}

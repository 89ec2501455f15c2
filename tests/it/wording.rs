//! What the terminal calls things, and how its lists and dialogs read.

use serde_json::json;

use crate::locales::english_words;
use crate::support::editor::{Editor, prompt};
use crate::support::*;

/// The rows of the open dialog.
fn dialog_of(screen: &str) -> &str {
    &screen[screen.rfind('╭').unwrap()..screen.rfind('╯').unwrap()]
}

/// The first row that has this text.
fn row<'a>(screen: &'a str, text: &str) -> &'a str {
    screen.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("{text}:\n{screen}"))
}

#[test]
fn each_picker_marks_the_present_value_and_starts_on_it() {
    let mut site = Site::new();
    site.set("CHAT_THINKING", "off");
    site.server.page("/v1/models", json!({"data": [{"id": "another"}, {"id": "scripted"}]}));
    for (command, present) in
        [("/mode", "verify"), ("/effort", "off"), ("/runtime", "native"), ("/model", "scripted")]
    {
        let screen = site.ui(&["--mode", "verify"]).line(command).dialog("in use");
        assert_eq!(screen.matches("in use").count(), 1, "{screen}");
        has(row(&screen, "in use"), &format!("› {present}"));
    }
}

#[test]
fn help_starts_at_its_top_in_24_rows_and_can_be_searched() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.resize(80, 24);
    has_all(pty.line("/help").dialog("? lists the keys"), &["Commands", "› /", "Esc close"]);
    has(pty.keys("checkpoint").dialog("› /compact"), "Write a checkpoint");
}

#[test]
fn subagents_are_listed_in_columns() {
    let site = Site::new();
    site.write(".elpis/agents/a-rather-long-name.md", "---\ndescription: Finds fault\n---\nGo.");
    let printed = site.ok(&["exec", "/agents"]).err;
    for shown in [printed, site.ui(&[]).line("/agents").dialog("Finds fault")] {
        let column = |text| row(&shown, text).split(text).next().unwrap().chars().count();
        assert_eq!(column("Finds fault"), column("Reads and searches"), "{shown}");
    }
}

#[test]
fn permissions_keep_their_keys_and_show_where_a_rule_is_from() {
    let site = Site::new();
    site.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["Read(./a/long/way/down/**)"]}}"#,
    );
    let mut pty = site.ui(&[]);
    pty.resize(80, 24);
    let screen = pty.line("/permissions").dialog("t next level");
    has(row(&screen, "Read(./a"), "  .claude/settings.json");
    pty.keys("t").dialog("reads and edits");
}

#[test]
fn the_models_question_has_a_field_for_the_answer() {
    let site = Site::new();
    site.server.play([crate::asking::asking()]);
    lacks(dialog_of(&site.ui(&["go on"]).dialog("Your answer:")), "search");
}

#[test]
fn a_prompt_command_is_shown_as_typed_now_and_after_a_resume() {
    let site = Site::new();
    site.write(".claude/commands/size.md", "Weigh this: !`ls`");
    let mut pty = site.ui(&["--approve", "all"]);
    site.server.play([say("Reviewed."), say("Weighed.")]);
    pty.ask("/review main", "Reviewed.");
    let live = pty.ask("/size now", "Weighed.");
    pty.quit();
    for screen in [live, site.ui(&["-c"]).wait("Weighed.")] {
        has(&screen, "› /review main");
        assert_eq!(screen.matches("› /size now").count(), 1, "{screen}");
        has(row(&screen, "✓ agent"), "/review main");
        lacks(&screen, "Review a change");
        lacks(&screen, "Weigh this");
    }
    has_all(site.server.last().text(), &["if any: main", "Weigh this"]);
}

#[test]
fn the_context_view_names_steps_as_the_transcript_does() {
    let site = Site::new();
    site.server.play([read("calc.py"), say("Seen.")]);
    let mut pty = site.ui(&["--lang", "zh"]);
    pty.ask("look", "Seen.");
    let screen = pty.line("/context").dialog("^P");
    has(dialog_of(&screen), "calc.py");
    lacks(&screen, "read_file");
    lacks(&screen, "lines");
}

#[test]
fn the_context_view_names_notes_in_the_users_language() {
    let site = Site::new();
    site.act([create("made", "")]);
    site.ok(&["undo", "--yes"]);
    site.ok(&["exec", "--mode", "plan", "-c", "look around"]);
    let mut pty = site.ui(&["--lang", "zh", "-c"]);
    let screen = pty.line("/context").dialog("^P");
    has_all(&screen, &["elpis 给模型的备注", "模式切换为计划"]);
    lacks(screen, "The user");
}

#[test]
fn an_opened_step_has_no_remark_for_the_model() {
    let site = Site::new();
    site.server.play([shell("seq 101 110; touch made"), say("Counted.")]);
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("count", "Counted.");
    let screen = pty.keys("\x0f").settle("│ 101");
    lacks(&screen, "[exit");
    lacks(&screen, "[changed");
}

#[test]
fn only_a_warning_has_the_warning_mark() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.ask("see @calc.py and @gone.py", "Done.");
    pty.ask("/effort high", "Reasoning effort");
    let screen = pty.ask("/rename other", "is now other");
    for news in ["Attached: calc.py", "Reasoning effort", "is now other"] {
        lacks(row(&screen, news), "!");
    }
    has(row(&screen, "no such file"), "!");
}

#[test]
fn a_read_outside_the_workspace_is_asked_about_in_words() {
    let site = Site::new();
    site.write("../home/notes.txt", "private");
    site.server.play([read("../home/notes.txt")]);
    let screen = site.ui(&["go on"]).dialog("outside the workspace");
    has(dialog_of(&screen), "notes.txt");
    lacks(dialog_of(&screen), "\"path\"");
}

#[test]
fn a_wish_to_leave_the_sandbox_is_no_question_that_y_would_answer() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    let escalated = json!({"command": "touch made", "escalate": "it needs Docker"});
    site.server.play([call("run_terminal_cmd", escalated)]);
    let screen = site.ui(&["go on"]).dialog("y run in the sandbox");
    lacks(row(dialog_of(&screen), "sandbox"), "?");
}

#[test]
fn the_other_choices_take_the_place_of_the_first() {
    let site = Site::new();
    site.server.play([shell("make test")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("? more");
    lacks(pty.keys("?").dialog("e edit"), "y approve");
    lacks(pty.keys("?").dialog("y approve"), "e edit");
}

#[test]
fn always_is_described_only_where_its_key_shows() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.server.play([shell("make test")]);
    let mut pty = site.ui(&["go on"]);
    lacks(pty.dialog("commands unasked").to_lowercase(), "always");
    pty.keys("?").dialog("p always, this project: run_terminal_cmd(make test");
}

#[test]
fn plain_lists_the_other_choices_on_request() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.server.play([shell("make test")]);
    let mut pty = site.pty(&["--plain", "go on"]);
    pty.resize(200, 30);
    lacks(pty.wait("?: more"), "p: always");
    pty.line("?").wait("p: always");
}

#[test]
fn an_editor_gets_the_other_choices_on_a_second_page() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.server.play([shell("touch ../home/made")]);
    let mut editor = Editor::start(&site, &[]);
    editor.clicks = ["more", "run outside the sandbox"].map(str::to_owned).into();
    let session = editor.open(&site);
    editor.request("session/prompt", prompt(&session, "go"));
    assert!(site.exists("../home/made"));
    for request in editor.leave().split("session/request_permission") {
        assert!(request.matches("optionId").count() < 7, "{request}");
    }
}

#[test]
fn setup_offers_ollama_when_none_answers() {
    let site = Site::new().without_model();
    let mut pty = site.pty(&[]);
    pty.dialog("Where is your model?");
    has(pty.keys("oll").dialog("› Ollama"), "does not answer yet");
}

#[test]
fn the_chinese_pickers_are_chinese() {
    let site = Site::new();
    site.ok(&["memory", "add", "测试要快"]);
    for (command, shown) in
        [("/mode", "计划"), ("/effort", "最高"), ("/runtime", "内置"), ("/memory", "测试要快")]
    {
        let screen = site.ui(&["--lang", "zh"]).line(command).dialog(shown);
        let mut words = english_words(dialog_of(&screen));
        words.retain(|word| !["codex", "gemini", "claude"].contains(&word.as_str()));
        assert!(words.is_empty(), "{words:?} in\n{screen}");
    }
}

#[test]
fn a_chinese_list_has_chinese_commas() {
    let site = Site::new();
    site.write("AGENTS.md", "Be brief.");
    site.write(".claude/commands/go.md", "Go.");
    let screen = site.ui(&["--lang", "zh"]).wait("已加载");
    has(row(&screen, "已加载"), "、");
    lacks(row(&screen, "已加载"), ",");
}

#[test]
fn claude_codes_words_lead_to_ours() {
    let site = Site::new();
    for (arguments, ours) in [
        (&["exec", "go", "--allow", "Bash(make *)"][..], "For Bash, elpis has run_terminal_cmd."),
        (&["exec", "/cost"], "/status"),
        (&["-p", "say hello"], "elpis exec"),
    ] {
        has(site.run(arguments).ended(2).err, ours);
    }
}

#[test]
fn what_is_said_while_a_named_session_opens_stays_on_the_screen() {
    let site = Site::new();
    site.write(".env", "ELPIS_NETWORK=on\nELPIS_BELL=off\n");
    let mut pty = site.ui(&["--trust", "-s", "named"]);
    has(pty.ask("hi", "Done."), "ELPIS_NETWORK");
}

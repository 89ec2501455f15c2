//! What the terminal shows of a turn without anything being unfolded, and how it looks.

use serde_json::json;

use crate::support::*;

const ALT_UP: &str = "\x1b[1;3A";
const SHIFT_TAB: &str = "\x1b[Z";

/// The screen after one turn in which everything goes ahead.
fn after(site: &Site, steps: impl IntoIterator<Item = Step>) -> Pty {
    site.server.play(steps.into_iter().chain([say("All done.")]));
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("go", "All done.");
    pty
}

/// The cell in which this text starts.
fn cell_of(pty: &Pty, text: &str) -> vt100::Cell {
    let screen = pty.screen();
    let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
    let column = line.split(text).next().unwrap().chars().count();
    pty.look(|screen| screen.cell(row as u16, column as u16).unwrap().clone())
}

fn last_row(pty: &Pty) -> String {
    pty.screen().lines().last().unwrap().to_owned()
}

#[test]
fn a_failure_behind_a_pipe_shows_with_its_last_lines() {
    let site = Site::new();
    site.write("check", "seq 100 140\necho FAILED test_$1\necho 5 failed\nexit 1\n");
    let screen = after(&site, [shell("sh check add | tail -20")]).screen();
    has_all(&screen, &["✗ run", "sh check add exited 1", "│ FAILED test_add", "│ 5 failed"]);
    lacks(&screen, "[exit");
}

#[test]
fn a_command_that_rewrites_files_shows_their_diffstat() {
    let site = Site::new();
    site.write("a.txt", "old\n".repeat(100));
    site.write("b.txt", "old\n".repeat(29));
    let screen = after(&site, [shell("sed -i s/old/new/ a.txt b.txt")]).screen();
    has_all(screen, &["± 2 files changed +129 −129 · a.txt, b.txt", "? 2 files changed"]);
}

#[test]
fn a_renamed_file_counts_only_for_what_changed_in_it() {
    let site = Site::new();
    site.sh("seq 1000 1100 > old.txt");
    let screen = after(&site, [shell("mv old.txt new.txt; echo more >> new.txt")]).screen();
    has_all(screen, &["± 2 files changed +1 −0", "? 2 files changed +1 −0"]);
}

#[test]
fn a_refused_call_says_why() {
    for (flags, reason) in [
        (["--mode", "verify"], "verify mode edits no files"),
        (["--deny", "edit_file(*.py)"], "refused by your rule: deny edit_file(*.py)"),
    ] {
        let site = Site::new();
        site.server.play([edit("calc.py", "a - b", "a + b"), say("I could not.")]);
        has(site.ui(&flags).ask("go", "I could not."), reason);
    }
}

#[test]
fn a_run_of_reads_takes_one_row() {
    let site = Site::new();
    site.write("notes.txt", "add more\n");
    let grep = call("grep_search", json!({"query": "add"}));
    let screen = after(&site, [read("calc.py").with(read("notes.txt")), grep]).screen();
    has(screen, "✓ read   calc.py, notes.txt · grep add (2 found)");
}

#[test]
fn a_read_that_failed_keeps_its_own_row() {
    let screen = after(&Site::new(), [read("calc.py").with(read("gone.py"))]).screen();
    has_all(screen, &["✓ read   calc.py", "✗ read   gone.py"]);
}

#[test]
fn the_keys_open_one_step_at_a_time() {
    let mut pty = after(&Site::new(), [shell("seq 7001 7008"), shell("seq 8001 8008")]);
    lacks(pty.keys(ALT_UP).wait("8002"), "7002");
    lacks(pty.keys(ALT_UP).wait("7002"), "8002");
}

#[test]
fn an_open_step_shows_all_of_a_long_command() {
    let mut pty = after(&Site::new(), [shell(&format!("true {} the-end", "word ".repeat(40)))]);
    lacks(pty.screen(), "the-end");
    pty.keys(ALT_UP).wait("the-end");
}

#[test]
fn esc_folds_the_open_step() {
    let mut pty = after(&Site::new(), [shell("seq 7001 7008")]);
    pty.keys(ALT_UP).wait("7002");
    pty.keys(ESC).until("the fold", |screen| !screen.contains("7002"));
}

#[test]
fn a_command_that_became_a_job_says_so() {
    let job = json!({"command": "sleep 60", "background": true});
    has(after(&Site::new(), [call("run_terminal_cmd", job)]).screen(), "goes on as a job");
}

#[test]
fn a_failed_part_that_speaks_of_running_is_no_job() {
    let screen = after(&Site::new(), [shell("false it is running | cat")]).screen();
    has(&screen, "exited 1");
    lacks(&screen, "goes on as a job");
}

#[test]
fn a_list_that_is_cut_says_how_long_it_is() {
    Site::new().ui(&[]).line("/help").dialog("╰ ↑↓ 1/");
}

#[test]
fn code_after_the_end_of_a_docstring_is_coloured_as_code() {
    let site = Site::new();
    site.write("doc.py", "\"\"\"a\nb\nc\nd\n\"\"\"\nx = 1\nimport os\n");
    let pty = after(&site, [edit("doc.py", "x = 1", "x = 2")]);
    assert_eq!(cell_of(&pty, "import os").fgcolor(), vt100::Color::Idx(5));
}

#[test]
fn a_prompt_has_a_band_only_on_a_known_background() {
    use vt100::Color::{Default, Idx};
    for (reply, background) in [("", Default), ("\x1b]11;rgb:00/00/00\x1b\\", Idx(237))] {
        let mut site = Site::new();
        site.set("TERM", "xterm-256color");
        site.server.play([say("Hello.")]);
        let mut pty = site.ui(&["-s", "s"]);
        pty.keys(reply).ask("greet me", "Hello.");
        assert_eq!(cell_of(&pty, "greet me").bgcolor(), background);
    }
}

#[test]
fn the_first_screen_says_where_you_are() {
    let site = Site::new();
    site.sh("git init -q -b topic");
    let screen = site.ui(&[]).wait("folder");
    has_all(screen, &["/work (topic)", "model   scripted", "safety  asks to edit or run"]);
}

#[test]
fn the_status_keeps_what_matters_at_80_columns() {
    let site = Site::new();
    site.sh("git init -q -b a-feature");
    let pty = site.ui(&["-s", "a-session-with-quite-a-long-name", "--sandbox", "off"]);
    pty.resize(80, 24);
    let kept = " work (a-feature) · asks to edit or run · sandbox off · scripted · 0% of";
    pty.until(kept, |screen| screen.lines().last().unwrap().starts_with(kept));
}

#[test]
fn the_status_counts_a_job_until_it_ends() {
    let site = Site::new();
    let job = json!({"command": "until test -e stop; do sleep 0.05; done", "background": true});
    let pty = after(&site, [call("run_terminal_cmd", job)]);
    has(last_row(&pty), "· 1 job ·");
    site.write("stop", "");
    pty.until("no job", |screen| !screen.lines().last().unwrap().contains("job"));
}

#[test]
fn shift_tab_accepts_edits_and_comes_round_to_asking() {
    let site = Site::new();
    site.server.play([edit("calc.py", "a - b", "a + b"), say("Edited.")]);
    let mut pty = site.ui(&["--sandbox", "off"]);
    pty.keys(SHIFT_TAB).wait("· accepts edits, asks to run ·");
    pty.ask("go", "Edited.");
    for next in ["plan: only reads", "build: asks for edits", "verify: asks", "asks to edit or run"]
    {
        pty.keys(SHIFT_TAB).wait(next);
    }
}

#[test]
fn the_title_says_whether_it_works_or_waits() {
    let site = Site::new();
    site.server.play([edit("calc.py", "a - b", "a + b"), say("Edited.")]);
    let mut pty = site.ui(&["-s", "fix"]);
    let title = |pty: &Pty| pty.bytes().rsplit("\x1b]2;").next().unwrap().to_owned();
    pty.line("go").dialog("Edit calc.py");
    assert!(eventually(|| title(&pty).starts_with("! waiting for you · fix · elpis")));
    pty.line("y").settle("Edited.");
    assert!(eventually(|| title(&pty).starts_with("fix · elpis")));
}

#[test]
fn an_added_line_is_tinted_as_the_terminal_allows() {
    use vt100::Color::{Default, Idx, Rgb};
    let light = "\x1b]11;rgb:ffff/ffff/ffff\x1b\\";
    for (variable, value, reply, text, background) in [
        ("TERM", "xterm-256color", "", Idx(255), Idx(22)),
        ("TERM", "xterm-256color", light, Default, Idx(194)),
        ("COLORTERM", "truecolor", light, Default, Rgb(0xda, 0xfb, 0xe1)),
        ("TERM", "xterm", "", Idx(2), Default),
        ("NO_COLOR", "1", "", Default, Default),
    ] {
        let mut site = Site::new();
        site.set(variable, value);
        site.server.play([create("new.txt", "fresh\n"), say("Made.")]);
        let mut pty = site.ui(&["--approve", "edits"]);
        let screen = pty.keys(reply).ask("go", "Made.");
        has(&screen, "› go\n");
        let row = screen.lines().position(|row| row.contains("+ fresh")).unwrap();
        let cell = pty.look(|screen| screen.cell(row as u16, 8).unwrap().clone());
        assert_eq!((cell.fgcolor(), cell.bgcolor()), (text, background), "{variable}={value}");
    }
}

#[test]
fn a_new_folder_is_named_only_if_it_is_empty() {
    let results = Site::new().act([shell("mkdir empty full; touch full/a")]);
    has(&results[0], "[changed: empty, full/a]");
}

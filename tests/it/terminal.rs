//! The terminal UI, through a pty.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_task_done_with_approvals_is_resumed_by_name() {
    let site = Site::new();
    site.server.play([
        say("Let me **look**.").with(read("calc.py")),
        edit("calc.py", "a - b", "a + b"),
        shell("rm -r tests"),
        shell("echo checked > log"),
        say("Fixed: `add` adds."),
    ]);
    let mut pty = site.ui(&["--session", "fix-add"]);
    let screen = pty.line("fix the add test").dialog("Edit calc.py  +1 −1");
    has_all(
        screen,
        &[
            "Let me look.",
            "✓ read   calc.py  2 lines",
            "2 −     return a - b",
            "2 +     return a + b",
        ],
    );
    has(site.read("calc.py"), "a - b");
    pty.keys("y").dialog("rm -r tests");
    pty.keys("n").line("the tests must stay").dialog("echo checked > log");
    has(&site.server.last().results()[2], "the tests must stay");
    pty.keys("y").settle("Fixed: add adds.");
    assert_eq!(site.read("log"), "checked\n");
    has(site.read("calc.py"), "a + b");
    assert_eq!(pty.line("exit").exit_status(), 0);
    has(pty.wait("elpis --session fix-add"), "Fixed: `add` adds.");

    let before = site.server.last();
    let mut pty = site.ui(&["--session", "fix-add"]);
    let screen = pty.wait("Fixed: add adds.");
    has_all(
        screen,
        &["› fix the add test", "2 +     return a + b", "✗ run    rm -r tests  rejected"],
    );
    pty.ask("thanks", "Done.");
    assert!(site.server.last().messages().starts_with(before.messages()));
    has(site.server.last().text(), "`add` adds");
}

#[test]
fn a_dialog_never_takes_a_key_meant_for_the_composer() {
    let site = Site::new();
    let gate = Default::default();
    site.server.play([shell("touch ran").gated(&gate)]);
    let mut pty = site.ui(&[]);
    pty.line("go").keys("yes 1 a").wait("› yes 1 a");
    gate.store(true, std::sync::atomic::Ordering::Relaxed);
    pty.wait("touch ran");
    pty.line(" y").keys("yes 1 a no").wait("› yes 1 a no");
    pty.dialog("touch ran");
    // Even after a pause, a word that starts with an answer's letter is only a word.
    pty.keys("use").wait("› yes 1 a nouse");
    assert!(!site.exists("ran"));
    pty.dialog("touch ran");
    has(pty.keys("y").settle("Done."), "› yes 1 a nouse");
    has(site.server.last().text(), "yes 1 a y");
}

#[test]
fn a_long_diff_scrolls_in_its_dialog() {
    let site = Site::new();
    site.server
        .play([create("long.txt", &(1..=200).map(|n| format!("row {n}\n")).collect::<String>())]);
    let mut pty = site.ui(&["write it"]);
    lacks(pty.dialog("of 200"), "row 200");
    pty.keys(DOWN).wait("lines 2–");
    pty.keys("\x1b[F").wait("row 200");
}

#[test]
fn escape_stops_the_answer_but_keeps_it() {
    let site = Site::new();
    site.server.play([say("So far so good").ending(Ending::Hang)]);
    let mut pty = site.ui(&[]);
    pty.line("go").wait("So far so good");
    pty.keys(ESC).settle("Interrupted");
    assert!(eventually(|| site.server.hung_up() == 1));
    pty.ask("go on", "Done.");
    has(site.server.last().text(), "So far so good");
}

#[test]
fn prompts_can_have_several_lines() {
    let site = Site::new();
    site.ui(&[]).ask("a\nb\x1b[13;2uc\x1b\rd\\\re", "Done.");
    assert_eq!(site.server.last().last_words(), "a\nb\nc\nd\ne");
}

#[test]
fn in_multi_mode_enter_starts_a_new_line() {
    let site = Site::new();
    site.ui(&["--multi_mode"]).keys("a\rb\x1b\r").wait("Done.");
    assert_eq!(site.server.last().last_words(), "a\nb");
}

#[test]
fn the_transcript_scrolls() {
    let site = Site::new();
    site.server.play([say(&(1..=60).map(|n| format!("line {n}.\n")).collect::<String>())]);
    let mut pty = site.ui(&[]);
    lacks(pty.ask("count", "line 60."), "line 1.");
    lacks(pty.keys(PAGE_UP).keys(PAGE_UP).wait("line 1."), "line 60.");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    let ways: [fn(&mut Pty); 6] = [
        |pty| _ = pty.line("quit"),
        |pty| _ = pty.keys("\x04"),
        |pty| _ = pty.keys("\x03\x03"),
        |pty| signal(pty.pid(), Signal::TERM),
        |pty| signal(pty.pid(), Signal::INT),
        |pty| signal(pty.pid(), Signal::HUP),
    ];
    let site = Site::new();
    for leave in ways {
        let mut pty = site.ui(&[]);
        assert!(!pty.echoes());
        leave(&mut pty);
        pty.exit_status();
        let restored = |screen: &vt100::Screen| {
            !screen.alternate_screen()
                && !screen.bracketed_paste()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        assert!(eventually(|| pty.look(restored)));
        assert!(pty.echoes());
        has(pty.bytes(), "\x1b[<u");
    }
    assert_eq!(site.ok(&["sessions", "list"]).out, "", "an unused session leaves no trace");
}

#[test]
fn a_long_paste_is_folded_until_it_is_edited() {
    let mut site = Site::new();
    site.set("EDITOR", "sed -i s/row.7$/edited/");
    let text: String = (1..=120).map(|n| format!("\t$'quoted' row {n}\r\n")).collect();
    let mut pty = site.ui(&[]);
    lacks(pty.keys(&format!("\x1b[200~{text}\x1b[201~")).wait("120"), "quoted");
    pty.keys("\x07").wait("row 120");
    assert_eq!(site.server.count(), 0);
    pty.ask("", "Done.");
    assert_eq!(
        site.server.last().last_words(),
        text.replace('\r', "").replace("row 7\n", "edited\n").trim_end()
    );
}

/// The row and column of the terminal's own cursor, which must be visible.
#[track_caller]
fn caret(pty: &Pty) -> (u16, u16) {
    let (position, is_hidden) = pty.look(|screen| (screen.cursor_position(), screen.hide_cursor()));
    assert!(!is_hidden);
    position
}

/// Where the composer's text begins. A Chinese character takes two columns.
const COMPOSER_ROW: u16 = 27;
const COMPOSER_COLUMN: u16 = 5;

#[test]
fn the_real_cursor_is_on_the_caret_after_an_overlay() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.line("/mode").dialog("verify");
    pty.keys(ESC).settle("scripted");
    pty.keys("你好").wait("› 你好");
    assert_eq!(caret(&pty), (COMPOSER_ROW, COMPOSER_COLUMN + 4));
}

#[test]
fn the_real_cursor_stays_on_the_caret_while_streaming() {
    let site = Site::new();
    site.server.play([say(&"word ".repeat(4000)).paced(1000).ending(Ending::Hang)]);
    let mut pty = site.ui(&[]);
    pty.line("go").wait("word word");
    pty.keys("你好a").wait("› 你好a");
    for _ in 0..20 {
        assert_eq!(caret(&pty), (COMPOSER_ROW, COMPOSER_COLUMN + 5));
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[test]
fn tmux_is_asked_for_extended_keys() {
    let mut site = Site::new();
    site.set("TMUX", "/tmp/none,1,0");
    has(site.ui(&[]).bytes(), "\x1b[>4;1m");
}

#[test]
fn the_spinner_redraws_only_itself() {
    let mut site = Site::new();
    site.set("TMUX", "/tmp/none,1,0");
    site.server.play([say("").ending(Ending::Hang)]);
    let mut pty = site.ui(&[]);
    pty.line("go").wait("◑");
    let before = pty.bytes().len();
    assert!(eventually(|| pty.bytes()[before..].matches("\x1b[?2026l").count() >= 5));
    let frames = pty.bytes().split_off(before);
    let largest = frames.split("\x1b[?2026h").map(str::len).max().unwrap();
    assert!(largest < 250, "{frames:?}");
    lacks(frames, "\x1b[2J");
}

#[test]
fn suspending_gives_the_terminal_back_until_the_job_is_resumed() {
    let site = Site::new();
    let mut shell = site.pty_of("bash", &["--norc", "-i"]);
    shell.line(ELPIS).wait("scripted");
    shell.keys("draft").wait("› draft");
    shell.keys("\x1a").wait("Stopped");
    assert!(!shell.look(vt100::Screen::alternate_screen));
    assert_eq!(shell.look(vt100::Screen::mouse_protocol_mode), vt100::MouseProtocolMode::None);
    shell.line("fg").wait("› draft");
    shell.ask("", "Done.");
}

#[test]
fn typing_goes_on_while_the_agent_works() {
    let site = Site::new();
    let gate = Default::default();
    site.server.play([
        say("Reading it.").with(read("calc.py")).gated(&gate),
        say("Steered."),
        say("Queued."),
    ]);
    let mut pty = site.ui(&[]);
    pty.line("go").wait("Read");
    pty.line("mistaken").wait("↳ next step: mistaken");
    lacks(
        pty.keys("\x1b[A")
            .until("no waiting", |screen| screen.contains("› mistaken") && !screen.contains('↳')),
        "takes back",
    );
    has(
        pty.keys("\x15afterwards\t").line("meanwhile").wait("↳ next step: meanwhile"),
        "↳ next turn: afterwards",
    );
    gate.store(true, std::sync::atomic::Ordering::Relaxed);
    pty.settle("Queued.");
    let last_words = site.server.requests().into_iter().map(|request| request.last_words());
    assert_eq!(Vec::from_iter(last_words), ["go", "meanwhile", "afterwards"]);
}

#[test]
fn a_command_that_has_started_is_no_longer_shown_as_waiting() {
    let site = Site::new();
    site.server.play([create("new", "")]);
    let mut pty = site.ui(&[]);
    pty.line("go").dialog("Create");
    pty.line("/undo").wait("↳ next turn: /undo");
    pty.dialog("approve");
    lacks(pty.keys("y").dialog("[x] new"), "↳");
}

#[test]
fn what_is_typed_at_a_dialog_or_left_waiting_stays_in_view() {
    let site = Site::new();
    site.server.play([create("new", ""), say("Still going").ending(Ending::Hang)]);
    let mut pty = site.ui(&[]);
    pty.line("go").dialog("Create");
    pty.line("fix it").wait("↳ next step: fix it");
    pty.dialog("approve");
    pty.line("no, call it x").wait("rejected: no, call it x");
    pty.keys("afterwards\t").wait("↳ next turn: afterwards");
    pty.line("quit").until("the unsent prompt", |screen| {
        !screen.contains('↳') && screen.contains("not sent") && screen.contains("afterwards")
    });
}

#[test]
fn a_file_is_completed_with_its_lines() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.keys("explain @clc:2").wait("› @calc.py:2");
    pty.keys("\t").ask("please", "Done.");
    has(site.server.last().text(), "a - b");
    lacks(site.server.last().text(), "def add");
}

#[test]
fn history_lasts_from_one_run_to_the_next() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.ask("explain @calc.py:2 please", "Done.");
    pty.quit();
    site.ui(&[]).keys("\x12plea").wait("› explain @calc.py:2 please");
}

#[test]
fn a_command_of_the_users_own_runs_at_once() {
    let site = Site::new();
    let mut pty = site.ui(&["--mode", "plan"]);
    pty.ask("!echo $((6 * 7))x; touch made", "42x");
    assert!(site.exists("made"));
    assert_eq!(site.server.count(), 0);
    pty.line("what was that?").dialog("Carry out");
    has(site.server.last().text(), "42x");
}

#[test]
fn a_command_of_the_users_own_can_be_undone() {
    let site = Site::new();
    let mut pty = site.ui(&["--mode", "plan"]);
    pty.ask("!echo $((6 * 7))x; touch made", "42x");
    assert!(site.exists("made"));
    pty.line("what was that?").dialog("Carry out");
    pty.quit();
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("made"));
}

#[test]
fn a_headless_prompt_is_never_a_command() {
    let site = Site::new();
    site.ok(&["exec", "!touch made"]);
    assert!(!site.exists("made"));
}

#[test]
fn suggestions_do_not_outlive_the_text_that_they_were_for() {
    let mut site = Site::new();
    site.set("EDITOR", "echo 请修复这个 >");
    let mut pty = site.ui(&[]);
    pty.keys("@cal").wait("@calc.py");
    pty.keys("\x07").wait("请修复这个");
    pty.keys("\r").settle("Done.");
    assert_eq!(site.server.last().last_words(), "请修复这个");
}

#[test]
fn a_terminal_that_closes_without_a_signal_ends_the_ui() {
    let site = Site::new();
    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new(ELPIS);
    command.env_clear();
    for (name, value) in site.program(ELPIS, &[]).get_envs() {
        command.env(name, value.unwrap());
    }
    command.cwd(&site.work);
    command.set_controlling_tty(false);
    let mut child = pair.slave.spawn_command(command).unwrap();
    let mut screen = std::io::BufReader::new(pair.master.try_clone_reader().unwrap());
    let mut shown = Vec::new();
    while !String::from_utf8_lossy(&shown).contains("scripted") {
        assert_ne!(std::io::BufRead::read_until(&mut screen, b'd', &mut shown).unwrap(), 0);
    }
    drop((screen, pair));
    let has_ended = eventually(|| child.try_wait().unwrap().is_some());
    _ = child.kill();
    assert!(has_ended);
}

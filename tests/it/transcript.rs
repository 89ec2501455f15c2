//! The transcript under resizing, scrolling, copying and great length.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

fn numbers(screen: &str) -> Vec<u32> {
    screen.split_whitespace().filter_map(|word| word.strip_prefix('#')?.parse().ok()).collect()
}

#[test]
fn resizing_in_mid_stream_keeps_each_line_once() {
    let site = Site::new();
    let gate = Default::default();
    site.server.play([say(&(1..=100)
        .map(|n| format!("Line #{n} is long enough to wrap on a narrow screen.\n"))
        .collect::<String>())
    .gated(&gate)]);
    let mut pty = site.ui(&[]);
    pty.resize(120, 30);
    pty.line("count").wait("#49");
    pty.resize(40, 30);
    pty.until("a reflow", |screen| screen.lines().any(|line| line.trim() == "narrow screen."));
    gate.store(true, std::sync::atomic::Ordering::Relaxed);
    pty.settle("#100");
    pty.resize(120, 120);
    assert_eq!(
        numbers(&pty.wait("#1 is long enough to wrap on a narrow screen.")),
        Vec::from_iter(1..=100)
    );
}

#[test]
fn a_long_session_keeps_its_place_through_resizing() {
    let mut site = Site::new();
    let mut step = 0;
    site.set("CHAT_CONTEXT_WINDOW", "6000");
    site.server.answer_with(move |request| {
        step += usize::from(request.body["tools"].is_array());
        if step < 1000 {
            say(&format!("Step #{step}")).with(read("calc.py"))
        } else {
            say("The end.")
        }
    });
    site.ok(&["exec", "the very first prompt", "--max-steps", "2000", "-s", "long"]);
    let mut pty = site.pty(&["-s", "long"]);
    for rows in [17, 45, 17, 45] {
        pty.resize(100, rows);
    }
    pty.wait("The end.");
    let top = numbers(&pty.keys(PAGE_UP).wait("Scrolled up"))[0];
    pty.resize(100, 17);
    pty.until("the same place", |screen| {
        screen.contains("Scrolled up") && numbers(screen).first() == Some(&top)
    });
    pty.keys("\x13very first").wait("› the very first prompt");
}

#[test]
fn copying_gives_the_source_text() {
    let site = Site::new();
    let code = format!("run {}\nkey:\n  - nested", "--flag ".repeat(28).trim_end());
    site.server.play([say(&format!("Try:\n```yaml\n{code}\n```\n"))]);
    let mut pty = site.ui(&[]);
    let screen = pty.ask("how", "- nested");
    let row = |part: &str| screen.lines().position(|line| line.contains(part)).unwrap() + 1;
    let copies = |pty: &Pty| {
        pty.bytes().matches(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(&code))).count()
    };
    pty.keys(&format!(
        "\x1b[<0;1;{}M\x1b[<32;90;{last}M\x1b[<0;90;{last}m",
        row("run --flag"),
        last = row("- nested")
    ))
    .wait("Copied");
    assert!(eventually(|| copies(&pty) == 1));
    pty.line("/copy code");
    assert!(eventually(|| copies(&pty) == 2));
}

#[test]
fn wide_characters_are_drawn_at_every_width() {
    let site = Site::new();
    let text = "修复测试。👨‍👩‍👧e\u{301}".repeat(12);
    site.write("中文.txt", &text);
    site.server.play([
        say(&format!("# {text}\n|{text}|b|\n|-|-|\n|1|2|")).with(read("中文.txt")),
        create(&format!("{}.txt", "文".repeat(60)), &text),
    ]);
    let mut pty = site.ui(&["-v", &text]);
    pty.dialog("y approve");
    for width in 1..=120 {
        let frames = pty.bytes().matches("\x1b[2J").count();
        pty.set_size(width, 1 + width % 30);
        assert!(eventually(|| pty.bytes().matches("\x1b[2J").count() > frames), "at {width}");
    }
    pty.resize(100, 30);
    pty.keys("\x0c").dialog("y approve");
    pty.keys("y").wait("Done.");
}

#[test]
fn large_outputs_stay_out_of_memory_even_after_a_resume() {
    let mut site = Site::new();
    site.set("ELPIS_SANDBOX", "off");
    site.set("ELPIS_OUTPUT_LIMIT", "4000");
    let mut step = 0;
    let (reached, pause) = std::sync::mpsc::sync_channel(0);
    site.server.answer_with(move |_| {
        step += 1;
        if [150, 450].contains(&step) {
            // The server waits from the first message to the second, while memory is measured.
            reached.send(()).unwrap();
            reached.send(()).unwrap();
        }
        if step < 450 { shell(&format!("seq -f '{step} %090g' 1000")) } else { say("The end.") }
    });
    let child = site.spawn(&["exec", "go", "--approve", "all", "--max-steps", "500", "-s", "s"]);
    let sample = || {
        pause.recv().unwrap();
        let used = memory(child.id(), "RssAnon");
        pause.recv().unwrap();
        used
    };
    let early = sample();
    let late = sample();
    Ran::of(child).ended(0);
    let pty = site.ui(&["-s", "s"]);
    pty.wait("The end.");
    // Those 300 steps printed 28 MB.
    assert!(late < early + 10_000, "{early} KiB, then {late} KiB");
    let resumed = memory(pty.pid(), "RssAnon");
    assert!(resumed < early + 10_000, "{early} KiB, then {resumed} KiB after a resume");
}

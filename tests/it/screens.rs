//! Every screen in both languages, against `tests/screens`. `ELPIS_TEST_RECORD=1` writes those
//! files anew.

use std::path::PathBuf;

use regex::Regex;
use serde_json::json;

use crate::support::*;

struct Album {
    folder: PathBuf,
    varying: Regex,
}

impl Album {
    /// Without what differs from run to run, and without the padding that would move with it.
    fn steady(&self, screen: &str) -> String {
        let lines = screen.lines().map(|line| {
            self.varying
                .replace_all(line, "#")
                .trim_end_matches([' ', '│', '─', '╮', '╯'])
                .to_owned()
                + "\n"
        });
        let mut lines: Vec<String> = lines.collect();
        lines.dedup_by(|a, b| a == "\n" && b == "\n");
        lines.concat()
    }

    #[track_caller]
    fn shows(&self, name: &str, pty: &Pty) {
        let file = self.folder.join(format!("{name}.txt"));
        if std::env::var_os("ELPIS_TEST_RECORD").is_some() {
            std::thread::sleep(std::time::Duration::from_secs(2));
            std::fs::create_dir_all(&self.folder).unwrap();
            std::fs::write(&file, self.steady(&pty.screen())).unwrap();
        }
        let expected = std::fs::read_to_string(file).unwrap();
        pty.until(&expected, |screen| self.steady(screen) == expected);
    }
}

fn tour(language: &str) {
    let varying = Regex::new(concat!(
        r"\.tmp\w{6}|work-\w{12}|:\d{5}\b|\d{4}-\d\d-\d\d \d\d:\d\d|",
        r"[█░]+|[\d.]+k\b|  *[\d.]+k?( s\b| 秒|/|%|  )",
    ))
    .unwrap();
    let album = Album {
        folder: PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/screens").join(language),
        varying,
    };
    let mut site = Site::under("/tmp".as_ref());
    site.set("LANG", language);
    site.set("ELPIS_SANDBOX", "off");
    site.set("TZ", "UTC");
    site.write(
        "../home/.elpis/mcp.json",
        r#"{"servers": {"docs": {"command": "docs-server", "disabled": true}}}"#,
    );
    site.ok(&["memory", "add", "Indent with spaces."]);
    let plan = json!({"steps": [
        {"text": "find the fault", "status": "completed"},
        {"text": "mend it", "status": "in_progress"},
    ]});
    site.server.play([
        say("The test expects **3**.")
            .with(read("calc.py"))
            .and("update_plan", plan)
            .thinking("It may subtract."),
        edit("calc.py", "a - b", "a + b"),
        shell("echo 1 failed; exit 1"),
        say("## Fixed\n\n| File | Change |\n|---|---|\n| `calc.py` | adds |\n\n```py\n\
             add(1, 2)\n```"),
    ]);
    let mut pty = site.ui(&["-s", "fix-add"]);
    album.shows("welcome", &pty);
    for (name, keys) in [
        ("keys", "?"),
        ("commands", "?/"),
        ("files", "\x15@ca"),
        ("approve-edit", "\x15fix the add test\r"),
        ("approve-command", "y\r"),
        ("transcript", "y\r"),
    ] {
        album.shows(name, pty.keys(keys));
    }
    for command in [
        "mode",
        "model",
        "runtime",
        "permissions",
        "context",
        "mcp",
        "memory",
        "resume",
        "undo",
        "rewind",
        "diff",
    ] {
        album.shows(command, pty.line(&format!("/{command}")));
        pty.keys(ESC).settle("add(1, 2)");
    }
    album.shows("search", pty.keys("\x13expects"));
    pty.keys(ESC).quit();

    let site = site.without_model();
    site.write(".env", "ELPIS_BELL=off\n");
    let mut pty = site.pty(&[]);
    album.shows("trust", &pty);
    album.shows("setup", pty.keys("y\r"));
}

#[test]
fn in_english() {
    tour("en");
}

#[test]
fn in_chinese() {
    tour("zh");
}

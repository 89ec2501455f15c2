//! What a release promises: stored data opens whole, and the small things around the binary.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Whether `new` has all that `old` has. A later version may add fields, and may not change or
/// drop one.
pub fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().all(|(name, old)| holds(&new[name], old))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

/// What the commands print of all that is stored.
fn contents(site: &Site) -> Value {
    json!({
        "sessions": site.ok(&["sessions", "list", "--json"]).lines(),
        "entries": site.ok(&["sessions", "export", "kept", "--format", "jsonl"]).lines(),
        "memories": site.ok(&["memory", "list", "--json"]).lines(),
    })
}

/// Where each file of a fixture belongs.
const PLACES: [(&str, &str); 4] = [
    ("project.db", ".elpis/memory.db"),
    ("user.db", "../home/.elpis/memory.db"),
    ("rules", "../home/.elpis/rules"),
    ("settings", "../home/.elpis/.env"),
];

/// Makes a fixture of a session that has every kind of entry. Run with `ELPIS_TEST_RECORD=1` when
/// the format changes. The older folders stay as they are.
fn record(folder: &Path) {
    let site = Site::under("/tmp".as_ref());
    site.write("../home/.elpis/.env", "ELPIS_STORE=workspace\nELPIS_OUTPUT_LIMIT=2000\n");
    site.write("../home/.elpis/rules", "deny run_terminal_cmd(git push *)\n");
    site.write("shot.png", png());
    site.ok(&["memory", "add", "Indent with spaces."]);
    site.ok(&["memory", "add", "回答要简短。", "--scope", "user"]);
    let plan = call(
        "update_plan",
        json!({"goal": "a sound add", "steps": [{"text": "mend it", "status": "completed"}]}),
    );
    let mut steps = vec![plan.thinking("Hm.")];
    for first in 1..9 {
        steps.push(shell(&format!("seq {first} 2000")));
    }
    steps.push(create("gone", "x"));
    site.server.play(steps);
    let say = |arguments: &[&str]| {
        site.run(&[&["exec", "-s", "kept", "--approve", "all"], arguments].concat())
    };
    say(&["Look at @calc.py and @shot.png"]);
    site.ok(&["undo", "--yes"]);
    for command in ["/compact", "/model other", "/runtime codex", "/runtime native"] {
        say(&[command]);
    }
    site.server.play([fail(401, "no"), edit("calc.py", "a - b", "a + b")]);
    say(&["--mode", "plan", "fail"]);
    say(&["--mode", "auto", "--max-steps", "1", "mend it"]);
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(folder.join("contents.json"), contents(&site).to_string()).unwrap();
    for (name, place) in PLACES {
        std::fs::copy(site.work.join(place), folder.join(name)).unwrap();
    }
}

/// The folder of each format, after recording the present one if that was asked for.
fn fixtures() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let present = Path::new(FIXTURES).join("format-3");
        if std::env::var_os("ELPIS_TEST_RECORD").is_some() && !present.exists() {
            record(&present);
        }
        std::fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect()
    });
    &FOLDERS
}

fn site_with(fixture: &Path) -> Site {
    let site = Site::new();
    for (name, place) in PLACES {
        site.write(place, std::fs::read(fixture.join(name)).unwrap());
    }
    site
}

#[test]
fn what_each_released_format_stored_opens_whole() {
    for fixture in fixtures() {
        let site = site_with(fixture);
        let recorded = serde_json::from_str(&site.read(fixture.join("contents.json"))).unwrap();
        assert!(holds(&contents(&site), &recorded), "{fixture:?}");
    }
}

#[test]
fn a_session_of_each_released_format_can_be_undone_and_continued() {
    for fixture in fixtures() {
        let site = site_with(fixture);
        site.write("calc.py", "def add(a, b):\n    return a + b\n");
        site.ok(&["undo", "--yes"]);
        has(site.read("calc.py"), "a - b");

        let results =
            site.act([call("recall", json!({"query": "Look at"})), shell("git push origin")]);
        has(&results[0], "shot.png");
        has(&results[1], "deny");
        for part in ["a sound add", "回答要简短", "mend it"] {
            has(site.server.last().text(), part);
        }
    }
}

/// The session `kept`, whose answer is of a type that this version does not know.
fn with_entry_of_a_later_version() -> Site {
    let site = Site::new();
    site.ok(&["exec", "-s", "kept", "an early prompt"]);
    let sql = r#"UPDATE entries SET type = 'later', body = '{"type":"later"}'
                 WHERE type = 'assistant'"#;
    let database = rusqlite::Connection::open(site.database()).unwrap();
    assert_eq!(database.execute(sql, []).unwrap(), 1);
    site
}

#[test]
fn an_export_names_an_entry_that_it_cannot_read() {
    let shown = with_entry_of_a_later_version().ok(&["sessions", "show", "kept"]);
    has(shown.out, "an early prompt");
    has(shown.err, "cannot read these entries of the session kept, and leaves them out: #");
}

#[test]
fn a_resumed_session_names_an_entry_that_it_cannot_read_once() {
    let site = with_entry_of_a_later_version();
    let resumed = site.ok(&["exec", "-s", "kept", "go on"]);
    assert_eq!(resumed.err.matches("cannot read these entries").count(), 1, "{}", resumed.err);
    has(site.server.last().text(), "an early prompt");
}

#[test]
fn a_memory_that_cannot_be_read_is_named() {
    let site = Site::new();
    site.ok(&["exec", "hi"]);
    let database = rusqlite::Connection::open(site.database()).unwrap();
    database.execute("INSERT INTO memories VALUES ('abc123', '{}')", []).unwrap();
    has(site.ok(&["exec", "hi again"]).err, "cannot read the memory abc123");
    has(site.ok(&["memory", "list"]).err, "cannot read the memory abc123");
}

#[test]
fn the_debug_log_tells_what_happened_and_holds_no_secret() {
    let mut site = Site::new();
    site.set("ELPIS_DEBUG", "on");
    site.set("CHAT_BASE_URL", &format!("{}/v1", site.server.url.replace("//", "//me:hunter2@")));
    site.server.play([shell("echo private words"), fail(401, KEY)]);
    site.run(&["exec", "--approve", "all", "a private prompt"]).ended(1);
    let log = site.read("../home/.elpis/debug.log");
    assert!(["tool_result", "401", "failed key"].iter().all(|part| log.contains(part)), "{log}");
    assert!([KEY, "private", "hunter2"].iter().all(|part| !log.contains(part)), "{log}");
}

#[test]
fn completions_work_in_bash() {
    let site = Site::new();
    let completions = site.ok(&["completions", "bash"]).out;
    let press_tab = "COMP_WORDS=(elpis sess); COMP_CWORD=1; _elpis elpis sess elpis";
    site.write("complete.sh", format!("{completions}{press_tab}; echo $COMPREPLY"));
    assert_eq!(site.sh("bash complete.sh"), "sessions\n");
}

#[test]
fn the_version_is_printed() {
    let printed = Site::new().ok(&["--version"]).out;
    assert_eq!(printed, concat!("elpis ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn the_settings_of_the_python_elpis_agent_work() {
    let mut site = Site::new().without_model();
    let lines = "CHAT_MODEL_KEY_PREFIX=DEEPSEEK\nDEEPSEEK_MODEL=old\n\
        DEEPSEEK_MODEL_PROVIDER=openai\nDEEPSEEK_MODEL_TYPE=chat\nDEEPSEEK_TEMPERATURE=0.3\n\
        LANGGRAPH_API_URL=http://127.0.0.1:1\nCHECKPOINTER=sqlite\nMCP_FILE_PATH=mcp.json\n\
        MAX_MEMORY_MESSAGES=20\nLANG=zh\n";
    site.write("old.env", format!("{lines}DEEPSEEK_BASE_URL={}/v1\n", site.server.url));
    site.set("LANG", "C");
    assert_eq!(
        site.ok(&["exec", "--env_file", "old.env", "--lang", "en", "--multi_mode", "hi"]).err,
        ""
    );
    assert_eq!(site.server.last().body["model"], "old");
}

#[test]
fn every_variable_is_in_the_manual() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md")).unwrap();
    let variable = regex::Regex::new(r#""(ELPIS_[A-Z_]+)""#).unwrap();
    for (file, text) in crate::architecture::sources() {
        let names = variable.captures_iter(&text).map(|found| found[1].to_owned());
        for name in
            names.filter(|name| !name.starts_with("ELPIS_TEST") && !name.starts_with("ELPIS_FUZZ"))
        {
            assert!(manual.contains(&format!("`{name}`")), "{name} of {file}");
        }
    }
}

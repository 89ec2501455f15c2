//! The store: resuming, crashes, and the `sessions` commands.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileExt, PermissionsExt};

use crate::support::*;

fn sql(site: &Site, statement: &str) {
    rusqlite::Connection::open(site.database()).unwrap().execute_batch(statement).unwrap();
}

fn kill(mut child: std::process::Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

/// The session `one`, and a later one that is named after its prompt.
fn two_sessions() -> Site {
    let site = Site::new();
    site.server.play([read("calc.py").thinking("a private thought"), say("加法写成了减法。")]);
    site.ok(&["exec", "-s", "one", "Why does it fail?"]);
    site.ok(&["exec", "something else"]);
    site
}

#[test]
fn sessions_are_listed_latest_first() {
    let site = two_sessions();
    let listed = &site.ok(&["sessions", "list", "--json"]).lines()[0];
    assert_eq!(listed[0]["name"], "something-else");
    assert_eq!(listed[1]["title"], "Why does it fail?");
}

#[test]
fn a_search_covers_every_kind_of_message() {
    let site = two_sessions();
    for query in ["减法", "RETURN a", "why fail"] {
        assert!(site.ok(&["sessions", "search", query]).out.starts_with("one  #"), "{query}");
    }
}

#[test]
fn a_session_is_exported_as_markdown() {
    let site = two_sessions();
    has(site.ok(&["sessions", "export", "one"]).out, "## You\n\nWhy does it fail?");
}

#[test]
fn a_session_is_exported_whole_as_json_lines() {
    let site = two_sessions();
    let log = site.ok(&["sessions", "export", "one", "--format", "jsonl"]).lines();
    assert_eq!(log[2]["reasoning"], "a private thought");
    assert_eq!(log[2]["calls"][0]["name"], "read_file");
    assert_eq!(log[3]["output"], "def add(a, b):\n    return a - b\n");
}

#[test]
fn a_session_cannot_take_the_name_of_another() {
    let site = two_sessions();
    has(site.run(&["sessions", "rename", "one", "something-else"]).ended(2).err, "already");
}

#[test]
fn a_fork_outlives_its_original() {
    let site = two_sessions();
    site.ok(&["sessions", "rename", "one", "一"]);
    site.ok(&["sessions", "fork", "一", "copy"]);
    site.ok(&["sessions", "delete", "一"]);
    has(site.run(&["sessions", "show", "一"]).ended(2).err, "no session");
    site.ok(&["exec", "-s", "copy", "go on"]);
    has(site.server.last().text(), "加法写成了减法");
}

#[test]
fn slash_new_starts_a_session_with_no_history() {
    let site = Site::new();
    let mut pty = site.ui(&["-s", "first"]);
    pty.ask("the old prompt", "Done.");
    pty.line("/new").until("an empty transcript", |screen| !screen.contains("Done."));
    pty.ask("the new prompt", "Done.");
    lacks(site.server.last().text(), "the old prompt");
    has(site.ok(&["sessions", "show", "first"]).out, "the old prompt");
}

#[test]
fn slash_resume_goes_on_with_another_session() {
    let site = Site::new();
    site.server.play([say("The old answer.")]);
    site.ok(&["exec", "-s", "earlier", "the old prompt"]);
    let mut pty = site.ui(&[]);
    pty.line("/resume").dialog("earlier");
    pty.keys("\r").settle("The old answer.");
    pty.ask("go on", "Done.");
    has_all(site.server.last().text(), &["the old prompt", "The old answer."]);
}

#[test]
fn only_the_user_can_read_the_store() {
    let site = Site::new();
    site.server.play([say("x").ending(Ending::Hang)]);
    let child = site.spawn(&["exec", "hi"]);
    site.server.await_requests(1);
    for entry in ignore::WalkBuilder::new(site.home.join(".elpis")).hidden(false).build().flatten()
    {
        assert_eq!(
            entry.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            entry.path().display()
        );
    }
    kill(child);
}

#[test]
fn a_store_in_the_workspace_serves_the_whole_repository_unseen_by_git() {
    let mut site = Site::new();
    site.sh("git init -q; mkdir sub; git add .; git commit -qm start");
    site.set("ELPIS_STORE", "workspace");
    site.ok(&["exec", "-C", "sub", "-s", "below", "hi"]);
    has(site.ok(&["sessions", "list"]).out, "below");
    assert!(site.exists(".elpis/memory.db"));
    assert_eq!(site.sh("git status --porcelain"), "");
}

#[test]
fn a_kill_in_mid_answer_keeps_all_that_was_said() {
    let site = Site::new();
    site.ok(&["exec", "an older session"]);
    site.server.play([read("calc.py"), say("Half of the answer").ending(Ending::Hang)]);
    let child = site.spawn(&["exec", "the prompt"]);
    site.server.await_requests(3);
    let saved = || {
        rusqlite::Connection::open(site.database()).unwrap().query_row(
            "SELECT group_concat(text, '') FROM drafts",
            [],
            |row| row.get::<_, String>(0),
        )
    };
    assert!(eventually(|| saved().is_ok_and(|text| text.ends_with("answer"))));
    kill(child);
    assert_eq!(site.ok(&["exec", "--continue", "go on"]).out, "Done.\n");
    has_all(site.server.last().text(), &["the prompt", "return a - b", "Half of the answer"]);
    lacks(site.server.last().text(), "older session");
}

#[test]
fn a_kill_after_each_kind_of_event_loses_nothing_that_was_reported() {
    for (kind, kept) in [
        ("\"text\"", "the prompt"),
        ("\"tool_call\"", "Looking."),
        ("\"tool_result\"", "return a - b"),
        ("\"done\"", "The end."),
    ] {
        let site = Site::new();
        site.server.play([say("Looking.").with(read("calc.py")), say("The end.")]);
        let mut child = site.spawn(&["exec", "--json", "the prompt"]);
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines
            .find(|line| line.as_ref().unwrap().starts_with(&format!("{{\"type\":{kind}")))
            .unwrap()
            .unwrap();
        kill(child);
        site.ok(&["exec", "--continue", "go on"]);
        has(site.server.last().text(), kept);
    }
}

#[test]
fn calls_left_open_by_a_kill_are_never_run_again() {
    let site = Site::new();
    site.server.play([shell("echo 1 >> ran")
        .with(shell("echo 2 >> ran; sleep 60"))
        .with(shell("echo 3 >> ran"))]);
    let child = site.spawn(&["exec", "--approve", "all", "go"]);
    assert!(eventually(|| site.read("ran") == "1\n2\n"));
    kill(child);
    assert!(site.act([]).is_empty());
    let results = site.server.last().results();
    assert_eq!(results[0], "[exit 0]\n[changed: ran]");
    has(&results[1], "Interrupted, effect unknown");
    has(&results[2], "Interrupted, effect unknown");
    assert_eq!(site.read("ran"), "1\n2\n");
}

#[test]
fn many_runs_at_once_on_an_empty_home_all_succeed() {
    let site = Site::new();
    site.server.answer_with(|request| {
        if request.results().len() < 3 { read("calc.py") } else { say("Done.") }
    });
    let children: Vec<_> = (0..32).map(|_| site.spawn(&["exec", "the same prompt"])).collect();
    for child in children {
        Ran::of(child).ended(0);
    }
    let counts = "SELECT count(DISTINCT session), count(*) FROM entries WHERE type IN ('user', \
         'assistant', 'tool_result')";
    let found: (i64, i64) = rusqlite::Connection::open(site.database())
        .unwrap()
        .query_row(counts, [], |row| row.try_into())
        .unwrap();
    // A session has its prompt, three calls with their results, and the answer.
    assert_eq!(found, (32, 32 * (1 + 3 * 2 + 1)));
}

#[test]
fn a_damaged_database_is_set_aside() {
    let site = Site::new();
    site.turn(&["-s", "s"], [read("calc.py"), say("The old answer.")]);
    let database = site.database();
    let mut carried_over = 0;
    let sound = fs::read(&database).unwrap();
    for page in 0..sound.len() / 4096 {
        fs::write(&database, &sound).unwrap();
        fs::File::options()
            .write(true)
            .open(&database)
            .unwrap()
            .write_all_at(&[0xA5; 4096], page as u64 * 4096)
            .unwrap();
        let damaged = fs::read(&database).unwrap();
        let ran = site.ok(&["exec", "--continue", "go on"]);
        let kept = ran
            .err
            .split_once("is kept as ")
            .unwrap_or_else(|| panic!("page {page}: {}", ran.err))
            .1
            .lines()
            .next()
            .unwrap();
        assert!(fs::read(kept.trim_end_matches('.')).unwrap() == damaged, "page {page}");
        carried_over += usize::from(site.server.last().text().contains("The old answer."));
    }
    assert!(carried_over > sound.len() / 4096 / 2, "{carried_over}");
}

#[test]
fn a_database_from_a_newer_elpis_is_left_untouched() {
    let site = Site::new();
    site.ok(&["exec", "hi"]);
    sql(&site, "PRAGMA user_version = 99");
    let before = fs::read(site.database()).unwrap();
    let ran = site.pipe(&["exec"], "a piped prompt").ended(1);
    has(&ran.err, "Upgrade elpis");
    has(&ran.err, "a piped prompt");
    assert!(fs::read(site.database()).unwrap() == before);
}

#[test]
fn a_home_that_cannot_be_written_is_named() {
    let mut site = Site::new();
    site.set("ELPIS_HOME", "/proc/elpis");
    has(site.run(&["exec", "hi"]).ended(1).err, "Cannot save to /proc/elpis");
}

#[test]
fn a_home_that_cannot_be_written_gives_the_prompt_back() {
    let mut site = Site::new();
    site.set("ELPIS_HOME", "/proc/elpis");
    let mut pty = site.pty(&["the prompt"]);
    assert_eq!(pty.exit_status(), 1);
    has(pty.wait("Cannot save"), "the prompt");
}

#[test]
fn a_session_has_one_writer_for_as_long_as_it_lives() {
    let site = Site::new();
    let mut first = site.ui(&["-s", "shared"]);
    first.ask("from the first", "Done.");
    has(site.run(&["exec", "-s", "shared", "hi"]).ended(1).err, "open in another elpis");
    has(site.run(&["sessions", "delete", "shared"]).ended(1).err, "open in another elpis");
    let mut second = site.pty(&["-s", "shared"]);
    second.dialog("fork");
    has(second.keys("y").wait("shared-2"), "from the first");
    drop(first);
    site.ok(&["exec", "-s", "shared", "hi"]);
}

#[test]
fn old_sessions_stay() {
    let site = Site::new();
    site.ok(&["exec", "-s", "old", "long ago"]);
    sql(
        &site,
        "UPDATE sessions SET created = created - 400 * 86400000, updated = updated - \
         400 * 86400000; UPDATE entries SET time = time - 400 * 86400000",
    );
    site.ok(&["exec", "today"]);
    has(site.ok(&["sessions", "show", "old"]).out, "long ago");
}

/// The session `before`, whose workspace the script then replaces with the folder `to`.
fn relocated(script: &str, to: &str) -> Site {
    let mut site = Site::new();
    site.ok(&["exec", "-s", "before", "an old prompt"]);
    site.sh(&format!("cd ..; {script}"));
    site.work = site.root.join(to);
    site
}

#[track_caller]
fn resume_from_the_picker(site: &Site) {
    let mut pty = site.pty(&["--resume"]);
    pty.dialog("before");
    pty.keys("\r").settle("› an old prompt");
    pty.quit();
}

#[test]
fn sessions_follow_a_renamed_folder() {
    let site = relocated("mv work moved", "moved");
    has(site.ok(&["sessions", "list"]).out, "before");
    resume_from_the_picker(&site);
}

#[test]
fn a_session_can_be_fetched_from_another_folder() {
    // A rename keeps the folder's identity, and a copy does not.
    let site = relocated("cp -r work copied; rm -r work", "copied");
    lacks(site.ok(&["sessions", "list"]).out, "before");
    resume_from_the_picker(&site);
}

#[test]
fn writes_are_batched_then_stop_when_idle() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    site.server.play([say(&format!("{}END", "one two\n".repeat(10_000))).paced(20)]);
    pty.ask("go", "END");
    let pid = pty.pid();
    let written = || -> u64 {
        fs::read_to_string(format!("/proc/{pid}/io"))
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
            .unwrap()
    };
    // One commit for each of the 20,000 deltas would be over 80 MB.
    assert!(written() < 12 << 20, "{}", written());
    assert!(eventually(|| {
        let before = written();
        std::thread::sleep(std::time::Duration::from_secs(2));
        written() == before
    }));
}

#[test]
fn a_session_that_was_rewound_to_its_start_is_still_the_latest() {
    let site = Site::new();
    site.turn(&["-s", "older"], []);
    site.pipe(&["--plain", "-s", "newer"], "hello\n/rewind\n1\nc\n").ended(0);
    has(site.ok(&["exec", "-c", "--json", "again"]).out, "newer");
}

#[test]
fn no_key_is_stored_in_a_file_that_is_compressed_in_chunks() {
    let site = Site::new();
    let content: String = (0..20_000).map(|line| format!("line {line}: {KEY}\n")).collect();
    site.write("big", &content);
    site.act([shell("echo gone > big")]);
    let db = rusqlite::Connection::open(site.database()).unwrap();
    let mut select = db.prepare("SELECT bytes FROM blobs ORDER BY rowid").unwrap();
    let mut stored = Vec::new();
    for bytes in select.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        let bytes = bytes.unwrap();
        stored.extend(zstd::decode_all(&bytes[..]).unwrap_or(bytes));
    }
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("line 19999: [hidden key") && !stored.contains(KEY));
    site.ok(&["undo", "--yes"]);
    assert!(site.read("big") == content);
}

/// The open session `open`, whose store in the workspace `git clean` has just removed.
fn cleaned_in_mid_session() -> (Site, Pty) {
    let mut site = Site::new();
    site.sh("git init -q; git add .; git commit -qm start");
    site.set("ELPIS_STORE", "workspace");
    site.server.play([say("The first answer.")]);
    site.ok(&["exec", "-s", "open", "the first prompt"]);
    let pty = site.ui(&["-s", "open"]);
    pty.settle("The first answer.");
    site.sh("git clean -qfdx");
    (site, pty)
}

#[test]
fn a_store_that_was_removed_in_mid_session_is_saved_again() {
    let (site, mut pty) = cleaned_in_mid_session();
    has(pty.ask("the second prompt", "Done."), "was removed");
    has(site.run(&["exec", "-s", "open", "hi"]).ended(1).err, "open in another elpis");
    pty.quit();
    has_all(site.ok(&["sessions", "show", "open"]).out, &["first prompt", "second prompt"]);
    assert_eq!(site.sh("git status --porcelain"), "");
}

#[test]
fn a_session_whose_store_was_replaced_is_refused() {
    let (site, mut pty) = cleaned_in_mid_session();
    site.ok(&["exec", "-s", "other", "hi"]);
    pty.line("the second prompt").wait("is no longer in");
    lacks(site.ok(&["sessions", "show", "other"]).out, "second prompt");
}

#[test]
fn deleting_a_session_takes_its_prompts_out_of_the_history() {
    let site = Site::new();
    let history = "../home/.elpis/history.jsonl";
    site.ok(&["exec", "-s", "gone", "an old secret"]);
    site.write(history, "\"an old secret\"\n\"an old prompt\"\n");
    for (name, prompt) in [("gone", "a new secret"), ("kept", "a new prompt")] {
        let mut pty = site.ui(&["-s", name]);
        let asked = site.server.count();
        pty.line(prompt);
        site.server.await_requests(asked + 1);
        pty.settle("Done.");
        pty.quit();
    }
    site.ok(&["sessions", "delete", "gone"]);
    lacks(site.read(history), "secret");
    has_all(site.read(history), &["an old prompt", "a new prompt"]);
}

//! Kills and disasters. `ELPIS_TEST_ROUNDS=1000` runs the seeded ones at length.

use std::collections::{BTreeSet, HashSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::hooks::hooked;
use crate::subagents::{delegate, is_childs};
use crate::support::*;

fn rounds(usual: u64) -> u64 {
    std::env::var("ELPIS_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// Every stored entry, after the database has passed its integrity check.
fn entries(site: &Site) -> Vec<Value> {
    let db = rusqlite::Connection::open(site.database()).unwrap();
    assert_eq!(
        db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
    let mut select = db.prepare("SELECT body FROM entries").unwrap();
    select
        .query_map([], |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?).unwrap()))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// A small window, so that prunes and checkpoints come every few steps. Hooks run around the calls,
/// and each command leaves its number in `ran` and commits it.
fn busy_site() -> Site {
    let mut site = hooked(&[
        ("PreToolUse", "", "cat >/dev/null"),
        ("PostToolUse", "Edit", "echo >> formatted"),
    ]);
    let mut serial = 0;
    site.set("CHAT_CONTEXT_WINDOW", "7000");
    site.write("state", format!("0 0\n{}end\n", "filler\n".repeat(40_000)));
    site.sh("git init -q; git add state; git commit -qm start");
    site.server.answer_with(move |request| {
        serial += 1;
        match serial % 3 {
            _ if request.body["tools"].is_null() => {
                say("A summary of the work so far, with nothing blocking it.")
            }
            0 => {
                let commit = "git add ran; git commit -qm more";
                shell(&format!("echo {serial} >> ran; {commit}; seq {serial} {}", serial + 1200))
            }
            1 => edit("state", " 0\n", &format!("{serial} 0\n"))
                .with(create(&format!("made/{serial}"), &("line\n".repeat(300) + "end\n"))),
            _ => say(&format!("Thinking aloud {serial}. ").repeat(25)).with(read("state")),
        }
    });
    site
}

/// The log holds this result, which `--json` has reported.
#[track_caller]
fn assert_stored(stored: &[Value], result: &Value) {
    let entry = stored
        .iter()
        .find(|entry| entry["call"] == result["id"] && entry["output"] == result["output"]);
    assert!(entry.is_some(), "{result} was lost");
}

fn is_temporary(path: &Path) -> bool {
    path.file_name().unwrap().to_string_lossy().starts_with('.')
}

/// Each file that a busy site writes ends in `end`.
#[track_caller]
fn assert_files_are_whole(site: &Site) {
    let made = site.work.join("made").read_dir().unwrap().flatten().map(|entry| entry.path());
    for file in made.filter(|file| !is_temporary(file)).chain([site.work.join("state")]) {
        assert!(site.read(&file).ends_with("end\n"), "{file:?} is half written");
    }
}

#[test]
fn a_kill_at_a_random_moment_loses_nothing() {
    const ROUNDS_A_SESSION: u64 = 25;
    let arguments = ["exec", "--json", "--approve", "all", "-s", "s", "go", "--max-steps"];
    let mut kinds = BTreeSet::new();
    let mut results = 0;
    for mut random in
        (0..rounds(ROUNDS_A_SESSION).div_ceil(ROUNDS_A_SESSION)).map(fastrand::Rng::with_seed)
    {
        let site = busy_site();
        let started = Instant::now();
        site.run(&[&arguments[..], &["12"]].concat()).ended(3);
        // As long as a run takes on this machine, so that kills fall in every part of one.
        let span = started.elapsed();
        for _ in 0..ROUNDS_A_SESSION {
            let mut child = site.spawn(&[&arguments[..], &["999"]].concat());
            let out = BufReader::new(child.stdout.take().unwrap());
            let reported = std::thread::spawn(|| {
                Vec::from_iter(
                    out.lines().filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok()),
                )
            });
            std::thread::sleep(span.mul_f64(random.f64()));
            child.kill().unwrap();
            assert_eq!(Ran::of(child).status, -1, "it ended by itself");

            let stored = entries(&site);
            for line in reported.join().unwrap().iter().filter(|line| line["type"] == "tool_result")
            {
                assert_stored(&stored, line);
                results += 1;
            }
            assert_files_are_whole(&site);
            kinds.extend(stored.iter().map(|entry| entry["type"].as_str().unwrap().to_owned()));
        }
        // The server has checked each request, and checks this last one too.
        site.run(&[&arguments[..], &["1"]].concat()).ended(3);
        let ran = site.read("ran");
        assert_eq!(
            ran.lines().count(),
            HashSet::<&str>::from_iter(ran.lines()).len(),
            "a call ran twice"
        );
        assert!(!site.tree().keys().any(|path| is_temporary(path)), "a temporary file stayed");
        assert!(site.exists("formatted"), "no hook ran");
        has(site.sh("git fsck --no-dangling && git log --oneline"), "more");
    }
    assert!(results > 0, "every kill came before the first result");
    for kind in ["prune", "checkpoint", "changes"] {
        assert!(kinds.contains(kind), "no {kind} in {kinds:?}");
    }
}

/// Each step starts two explorers and a writer, whose commands leave their numbers in `ran`.
fn delegating_site() -> Site {
    let site = Site::new();
    let mut serial = 0;
    site.server.answer_with(move |request| {
        serial += 1;
        if !is_childs(request) {
            let look = || delegate("explore", "look");
            return look().with(look()).with(delegate("general", "write"));
        }
        match (request.results().len(), request.messages()[1].to_string().contains("write")) {
            (2.., _) => say("Done with it."),
            (_, true) => shell(&format!("echo {serial} >> ran")),
            (_, false) => read("calc.py"),
        }
    });
    site
}

#[test]
fn a_kill_among_parallel_children_loses_nothing() {
    let arguments = ["exec", "--json", "--approve", "all", "-s", "s", "go", "--max-steps"];
    let mut random = fastrand::Rng::with_seed(1);
    let site = delegating_site();
    let started = Instant::now();
    site.run(&[&arguments[..], &["20"]].concat()).ended(3);
    let span = started.elapsed();
    for _ in 0..rounds(15) {
        let mut child = site.spawn(&[&arguments[..], &["190"]].concat());
        std::thread::sleep(span.mul_f64(random.f64()));
        child.kill().unwrap();
        let printed = Ran::of(child).out;
        let stored = entries(&site);
        for line in printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            if line["type"] == "tool_result" {
                assert_stored(&stored, &line);
            }
        }
    }
    // The server has checked each request, and checks this last one too.
    site.run(&[&arguments[..], &["1"]].concat()).ended(3);
    has(json!(entries(&site)).to_string(), "effect unknown");
    let ran = site.read("ran");
    let distinct = HashSet::<&str>::from_iter(ran.lines());
    assert_eq!(ran.lines().count(), distinct.len(), "a call ran twice");
}

#[test]
fn a_server_that_fails_in_every_way_costs_no_prompt() {
    for seed in 0..rounds(50).div_ceil(10) {
        let mut site = Site::new();
        let mut random = fastrand::Rng::with_seed(seed);
        site.set("CHAT_MODEL_PROVIDER", Wire::ALL[seed as usize % 5].1);
        site.server.answer_with(move |_| match random.u8(..10) {
            0 => raw(
                200,
                "",
                &String::from_iter(std::iter::repeat_with(|| random.char(..'\u{300}')).take(200)),
            ),
            1 => raw(302, "location: /elsewhere\r\n", ""),
            2 => raw(200, "content-length: 900\r\n", "data: {"),
            3 => say("Half").with(read("calc.py")).ending(Ending::Cut),
            4 => call("edit_file", json!("{\"path")).ending(Ending::Length),
            5 => read("calc.py").thinking("Hm"),
            6 => say(""),
            _ => fail(
                random.choice([400, 401, 402, 404, 408, 413, 429, 500, 529]).unwrap(),
                "it went wrong",
            ),
        });
        for turn in 0..10 {
            let ran = site.run(&["exec", "--json", "-s", "s", &format!("prompt {turn}")]);
            let explains = ran
                .lines()
                .iter()
                .any(|line| line["message"].as_str().is_some_and(|message| message.len() > 20));
            assert!([0, 1, 3].contains(&ran.status), "{ran:?}");
            assert!(explains, "{ran:?}");
            assert_eq!(ran.lines().pop().unwrap()["type"], "done", "{ran:?}");
        }
        assert_eq!(entries(&site).iter().filter(|entry| entry["type"] == "user").count(), 10);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_but_keeps_what_was_said() {
    let site = Site::new();
    site.server.play([say(&"More words. ".repeat(900)).paced(200).ending(Ending::Hang)]);
    let mut child = site.spawn(&["exec", "--json", "-s", "s", "piped"]);
    BufReader::new(child.stdout.take().unwrap()).lines().nth(5);
    has(Ran::of(child).ended(1).err, "Broken pipe");
    has_all(site.ok(&["sessions", "show", "s"]).out, &["piped", "More"]);
}

#[test]
fn a_closed_terminal_ends_the_run_but_keeps_what_was_said() {
    let site = Site::new();
    site.server.play([say("On the screen").ending(Ending::Hang)]);
    // `script` owns the terminal, which goes when it does.
    let mut pty = site.pty_of(
        "script",
        &["-qc", &format!("{ELPIS} -s s -C {}", site.work.display()), "/dev/null"],
    );
    pty.wait("scripted");
    pty.line("typed").wait("On the screen");
    drop(pty);
    assert!(eventually(|| processes(site.work.to_str().unwrap()).is_empty()));
    has_all(site.ok(&["sessions", "show", "s"]).out, &["typed", "On the screen"]);
}

#[test]
fn a_session_outlives_the_deletion_of_its_workspace() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all", "-s", "s"]);
    pty.ask("first", "Done.");
    std::fs::remove_dir_all(&site.work).unwrap();
    site.server.play([shell("ls"), say("It is gone.")]);
    has(pty.ask("second", "It is gone."), "does not exist");
    pty.quit();
    std::fs::create_dir(&site.work).unwrap();
    has(site.ok(&["sessions", "show", "s"]).out, "second");
}

#[test]
fn a_workspace_that_does_not_exist_is_named() {
    let site = Site::new();
    has(site.run(&["exec", "-C", "gone", "hi"]).ended(2).err, "There is no folder gone");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_or_read_only_home_loses_nothing() {
    let site = Site::new();
    let story = format!(
        "mkdir ~/.elpis; mount -t tmpfs -o size=2m none ~/.elpis; {ELPIS} exec -s s first
        cat /dev/zero > ~/.elpis/filler 2>/dev/null
        {ELPIS} exec -s s second; echo status $?; rm ~/.elpis/filler
        mount -o remount,ro ~/.elpis
        {ELPIS} exec -s s third; echo status $?; mount -o remount,rw ~/.elpis
        {ELPIS} exec -s s fourth; {ELPIS} sessions show s"
    );
    let ran =
        Ran::of(site.program("unshare", &["-Urm", "sh", "-c", &story]).spawn().unwrap()).ended(0);
    // The second and third runs fail. Each names the home, and gives its prompt back.
    assert_eq!(ran.out.matches("status 1").count(), 2, "{ran:?}");
    assert_eq!(ran.err.matches("/.elpis/").count(), 2, "{ran:?}");
    has_all(&ran.err, &["second", "third"]);
    has_all(&ran.out, &["first", "fourth"]);
}

#[test]
#[ignore = "needs user namespaces"]
fn sessions_can_be_listed_and_deleted_on_a_full_disk() {
    // With no room at all, and with enough to open the database but not to journal a deletion.
    for room in [0, 64 << 10] {
        let site = Site::new();
        site.server.play([shell("head -c 600000 /dev/urandom | base64")]);
        let story = format!(
            "set -e; mkdir ~/.elpis; mount -t tmpfs -o size=4m none ~/.elpis
            {ELPIS} exec --approve all --sandbox off -s large go >&2; {ELPIS} exec -s small hi >&2
            cat /dev/zero > ~/.elpis/filler || truncate -s -{room} ~/.elpis/filler
            {ELPIS} sessions list; {ELPIS} sessions delete large; {ELPIS} sessions list
            {ELPIS} exec -s small again >&2"
        );
        let mut unshare = site.program("unshare", &["-Urm", "sh", "-c", &story]);
        let listed = Ran::of(unshare.spawn().unwrap()).ended(0).out;
        assert_eq!(listed.matches("large").count(), 1, "{listed}");
        assert_eq!(listed.matches("small").count(), 2, "{listed}");
    }
}

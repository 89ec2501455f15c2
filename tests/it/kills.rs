//! SIGKILL at random moments. docs/contributing.md says how to run these at length.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use crate::hooks::hooked;
use crate::network::{Origin, PUBLIC};
use crate::subagents::{delegate, is_childs};
use crate::support::*;

/// Few enough that checking the whole store after each kill stays cheap.
const KILLS_A_SESSION: u64 = 25;
/// A headless turn in the session `s`. The number of its steps comes next.
const TURN: [&str; 8] = ["exec", "--json", "--approve", "all", "-s", "s", "go", "--max-steps"];

pub fn number_in(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |number| number.parse().unwrap())
}

/// Runs as many sessions as the kills take, each with the next seed, and prints the count so far.
#[expect(clippy::print_stdout, reason = "the count is for whoever makes a long run")]
fn each_session(among: &str, mut session: impl FnMut(Rng)) {
    let first_seed = number_in("ELPIS_TEST_SEED", 0);
    let sessions = number_in("ELPIS_TEST_ROUNDS", KILLS_A_SESSION).div_ceil(KILLS_A_SESSION);
    for passed in 0..sessions {
        let seed = first_seed + passed;
        session(Rng::with_seed(seed));
        println!("{} kills among {among}, up to seed {seed}", (passed + 1) * KILLS_A_SESSION);
    }
}

/// Every stored entry, after the database has passed its integrity check.
pub fn entries(site: &Site) -> Vec<Value> {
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

/// Kills elpis, waits for all that it started to end.
#[track_caller]
fn kill(site: &Site, mut child: Child) {
    // Keepers work in `/`, and all else in the site.
    let keepers = children(child.id());
    child.kill().unwrap();
    let ran = Ran::of(child);
    assert_eq!(ran.status, -1, "it ended by itself: {ran:?}");
    let is_quiet = eventually(|| processes_in(&site.root).is_empty());
    assert!(is_quiet, "processes are left: {:?}", processes_in(&site.root));
    assert!(eventually(|| !keepers.iter().any(|pid| is_alive(pid))), "one of {keepers:?} is left");
}

/// Takes a whole turn, and returns how long that takes on this machine.
#[track_caller]
fn time_turn(site: &Site, steps: &str) -> Duration {
    let started = Instant::now();
    site.run(&[&TURN[..], &[steps]].concat()).ended(3);
    started.elapsed()
}

/// Kills a headless turn after this long. Returns how many results it had reported, which are all
/// in the store.
#[track_caller]
fn kill_turn_after(site: &Site, delay: Duration) -> usize {
    let mut child = site.spawn(&[&TURN[..], &["999"]].concat());
    let mut out = child.stdout.take().unwrap();
    let reader = std::thread::spawn(move || {
        let mut printed = Vec::new();
        out.read_to_end(&mut printed).unwrap();
        printed
    });
    std::thread::sleep(delay);
    kill(site, child);

    let stored = entries(site);
    let mut reported = 0;
    for line in reader.join().unwrap().split(|byte| *byte == b'\n') {
        // The last line may be cut short.
        let line: Value = serde_json::from_slice(line).unwrap_or_default();
        if line["type"] == "tool_result" {
            assert_stored(&stored, &line["id"], &line["output"]);
            reported += 1;
        }
    }
    reported
}

#[track_caller]
fn assert_stored(stored: &[Value], call: &Value, output: &Value) {
    let is_stored = stored.iter().any(|entry| entry["call"] == *call && entry["output"] == *output);
    assert!(is_stored, "the result of {call} was lost: {output}");
}

/// The session goes on with a request that the server accepts, and no command has left its number
/// in `ran` twice.
#[track_caller]
fn assert_goes_on(site: &Site) {
    time_turn(site, "1");
    let ran = site.read("ran");
    let distinct = HashSet::<&str>::from_iter(ran.lines());
    assert_eq!(ran.lines().count(), distinct.len(), "a call ran twice");
}

fn has_interrupted_call(site: &Site) -> bool {
    entries(site).iter().any(|entry| entry["output"].to_string().contains("effect unknown"))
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
fn a_kill_among_edits_hooks_and_git_commands_loses_nothing() {
    let mut kinds = BTreeSet::new();
    let mut reported = 0;
    each_session("edits, hooks and git commands", |mut random| {
        let site = busy_site();
        time_turn(&site, "4");
        // One step of each kind, once the store exists.
        let span = time_turn(&site, "3");
        for _ in 0..KILLS_A_SESSION {
            reported += kill_turn_after(&site, span.mul_f64(random.f64()));
            assert_files_are_whole(&site);
        }
        assert_goes_on(&site);
        assert!(!site.tree().keys().any(|path| is_temporary(path)), "a temporary file stayed");
        assert!(site.exists("formatted"), "no hook ran");
        has(site.sh("git fsck --no-dangling && git log --oneline"), "more");
        kinds.extend(entries(&site).iter().map(|entry| entry["type"].as_str().unwrap().to_owned()));
    });
    assert!(reported > 0, "every kill came before the first result");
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
fn a_kill_among_parallel_subagents_loses_nothing() {
    let mut was_interrupted = false;
    each_session("subagents", |mut random| {
        let site = delegating_site();
        time_turn(&site, "1");
        let span = time_turn(&site, "8");
        for _ in 0..KILLS_A_SESSION {
            kill_turn_after(&site, span.mul_f64(random.f64()));
        }
        assert_goes_on(&site);
        was_interrupted |= has_interrupted_call(&site);
    });
    assert!(was_interrupted, "no kill came during a call");
}

const RULES: &str = "../home/.elpis/rules";
const OWN_RULES: &str = "# Written by hand.\ndeny run_terminal_cmd(git push *)\n";
/// More hosts than one session asks for.
const HOSTS: u64 = KILLS_A_SESSION * 4;

/// Each step is a command that leaves its number in `ran`, and then asks for a new host.
fn connecting_site() -> Site {
    let site = Site::new();
    site.write(RULES, OWN_RULES);
    let mut serial = 0;
    site.server.answer_with(move |_| {
        serial += 1;
        shell(&format!("echo {serial} >> ran; curl -sS http://h{serial}.test/"))
    });
    site
}

/// The user's side of `elpis --plain`.
struct Chat {
    child: Child,
    printed: Receiver<String>,
}

impl Chat {
    fn start(site: &Site) -> Self {
        let mut command =
            site.program(&binary(), &["--plain", "--approve", "all", "-s", "s", "go on"]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut out = child.stdout.take().unwrap();
        let (sender, printed) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(count @ 1..) = out.read(&mut buffer) {
                _ = sender.send(String::from_utf8_lossy(&buffer[..count]).into_owned());
            }
        });
        Self { child, printed }
    }

    /// Waits for the next dialog, and returns the host that it asks about.
    fn asked_host(&self) -> String {
        let mut text = String::new();
        while !text.ends_with("\n? ") {
            let Ok(piece) = self.printed.recv_timeout(PATIENCE) else {
                panic!("no dialog came after:\n{text}");
            };
            text += &piece;
        }
        let (_, rule) = text.rsplit_once("network(").unwrap();
        rule.split_once(')').unwrap().0.to_owned()
    }

    fn answer(&mut self, key: char) {
        let line = format!("{key}\n");
        self.child.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Answers a dialog or none, and kills elpis while the next is open or has just been answered.
/// Adds each host's answer to `answers`.
fn kill_at_a_dialog(site: &Site, random: &mut Rng, answers: &mut BTreeMap<String, char>) {
    let mut chat = Chat::start(site);
    if random.bool() {
        let key = random.choice(['y', 'a', 'p', 'n']).unwrap();
        answers.insert(chat.asked_host(), key);
        chat.answer(key);
    }
    let host = chat.asked_host();
    if let Some(key) = random.choice([None, Some('a'), Some('p'), Some('p')]).unwrap() {
        answers.insert(host, key);
        chat.answer(key);
    }
    // Mostly within the first milliseconds, in which the rule is saved.
    std::thread::sleep(Duration::from_millis(20).mul_f64(random.f64().powi(3)));
    kill(site, chat.child);
}

/// The hosts that the file of rules allows. It has what it had `before`, and only whole rules.
#[track_caller]
fn saved_hosts(site: &Site, before: &str) -> Vec<String> {
    let rules = site.read(RULES);
    assert!(rules.starts_with(before) && rules.ends_with('\n'), "{before:?} became {rules:?}");
    let heading = format!("[{}]", site.work.display());
    let mut hosts = Vec::new();
    for line in rules[OWN_RULES.len()..].lines().filter(|line| !line.is_empty() && *line != heading)
    {
        let host = line.strip_prefix("allow network(").and_then(|rest| rest.strip_suffix(')'));
        hosts.push(host.unwrap_or_else(|| panic!("{line:?} is no rule")).to_owned());
    }
    hosts
}

/// Only an answer for the project was saved, and only a host that the user allowed was reached.
/// A rule is saved before its host is reached.
#[track_caller]
fn assert_answers_were_kept(answers: &BTreeMap<String, char>, saved: &[String], origin: &Origin) {
    for host in saved {
        assert_eq!(answers.get(host), Some(&'p'), "{host} was saved");
    }
    for request in origin.take_requests() {
        let request = request.to_lowercase();
        // A connection may have been cut before its request.
        let Some(host) = request.lines().find_map(|line| line.strip_prefix("host: ")) else {
            continue;
        };
        let host = host.trim_end_matches(":80");
        match answers.get(host) {
            Some('y' | 'a') => {}
            Some('p') => assert!(saved.iter().any(|it| it == host), "{host} was not saved"),
            answer => panic!("{host} was reached, and the answer was {answer:?}"),
        }
    }
}

/// The store holds each result that the model has been sent.
#[track_caller]
fn assert_sent_results_are_stored(site: &Site) {
    let stored = entries(site);
    for message in site.server.last().messages() {
        if message["role"] == "tool" {
            assert_stored(&stored, &message["tool_call_id"], &message["content"]);
        }
    }
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_kill_among_network_dialogs_loses_nothing() {
    if !in_own_network() {
        return;
    }
    assert!(has_sandbox(), "this machine lacks Landlock or user namespaces");
    let machine = Site::new();
    let hosts: String = (1..=HOSTS).map(|serial| format!("{PUBLIC} h{serial}.test\n")).collect();
    machine.write("hosts", hosts);
    machine.sh(&format!("ip address add {PUBLIC}/32 dev lo; mount --bind hosts /etc/hosts"));
    let origin = Origin::public();

    each_session("network dialogs", |mut random| {
        let site = connecting_site();
        let mut answers = BTreeMap::new();
        for _ in 0..KILLS_A_SESSION {
            let rules = site.read(RULES);
            kill_at_a_dialog(&site, &mut random, &mut answers);
            assert_answers_were_kept(&answers, &saved_hosts(&site, &rules), &origin);
            assert_sent_results_are_stored(&site);
        }
        assert_goes_on(&site);
        assert!(has_interrupted_call(&site), "no kill came during a call");

        let saved = saved_hosts(&site, OWN_RULES);
        let fetch = shell(&format!("curl -sS http://{}/", saved.last().unwrap()));
        has(&site.turn(&["--approve", "all"], [fetch, say("Done.")])[0], "served");
        assert_answers_were_kept(&answers, &saved, &origin);
    });
}

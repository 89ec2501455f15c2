//! Disasters other than a kill. `ELPIS_TEST_ROUNDS=1000` runs the seeded one at length.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::kills::{entries, number_in};
use crate::support::*;

#[test]
fn a_server_that_fails_in_every_way_costs_no_prompt() {
    for seed in 0..number_in("ELPIS_TEST_ROUNDS", 50).div_ceil(10) {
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

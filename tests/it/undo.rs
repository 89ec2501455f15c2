//! Undo covers tools and commands, and never takes the user's work.

use crate::support::*;

#[test]
fn an_undo_without_git_is_previewed_then_made_then_redone() {
    let site = Site::new();
    site.sh("echo a > a; echo b > b; mkdir -p d/e build; echo c > d/e/c; \
         echo build/ > .gitignore; echo 1 > build/out; head -c 17000000 /dev/zero > huge");
    site.act([shell("sed -i s/a/A/ a; rm b; mv d moved; echo 2 >> build/out; rm huge")]);
    let after = site.tree();
    let asked = site.run(&["undo"]).ended(2);
    has(asked.err, "--yes");
    has(asked.out, "-A\n+a");
    assert_eq!(site.tree(), after);

    has_all(site.ok(&["undo", "--yes"]).out, &["so not restored: huge", "left them: build"]);
    assert_eq!(site.sh("cat a b d/e/c; ls"), "a\nb\nc\na\nb\nbuild\ncalc.py\nd\n");
    site.ok(&["redo", "--yes"]);
    assert_eq!(site.tree(), after);
    has(site.ok(&["redo", "--yes"]).err, "nothing to redo");
}

/// The session `A` changed `a` and `clash`, `B` changed `b`, and then the user made changes too.
fn site_with_three_authors() -> Site {
    let site = Site::new();
    site.sh("seq 9 > a; seq 9 > b; seq 9 > c; seq 9 > clash");
    site.turn(
        &["--approve", "all", "-s", "A"],
        [edit("a", "1", "one"), shell("sed -i s/1/one/ clash")],
    );
    site.turn(&["--approve", "all", "-s", "B"], [edit("b", "1", "one")]);
    site.sh("sed -i s/9/nine/ a c; sed -i s/one/mine/ clash");
    site
}

#[test]
fn undo_leaves_the_work_of_others_alone() {
    let site = site_with_three_authors();
    has(site.ok(&["undo", "--yes", "-s", "A"]).out, "left alone: clash");
    assert_eq!(site.sh("head -qn1 a b clash; tail -qn1 a c"), "1\none\nmine\nnine\nnine\n");
}

#[test]
fn a_conflict_that_has_been_cleared_can_be_tried_again() {
    let site = site_with_three_authors();
    site.ok(&["undo", "--yes", "-s", "A"]);
    site.sh("sed -i s/mine/one/ clash");
    site.ok(&["undo", "--yes", "-s", "A"]);
    assert_eq!(site.sh("head -n1 clash"), "1\n");
}

#[test]
fn the_model_is_told_of_an_undo() {
    let site = site_with_three_authors();
    site.ok(&["undo", "--yes", "-s", "A"]);
    site.turn(&["-s", "A"], []);
    has(site.server.last().text(), "The user undid the changes to: a");
}

#[test]
fn what_the_user_changes_during_a_turn_can_be_kept() {
    let site = Site::new();
    let gate = Default::default();
    site.server.play([
        shell("touch first"),
        shell("touch second; while [ ! -e during ]; do sleep 0.05; done").gated(&gate),
    ]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    site.server.await_requests(2);
    site.write("between", "mine");
    gate.store(true, std::sync::atomic::Ordering::Relaxed);
    assert!(eventually(|| site.exists("second")));
    site.write("during", "mine");
    pty.settle("Done.");
    let screen = pty.line("/undo").dialog("[x] during");
    has(&screen, "during a command");
    lacks(&screen, "between");
    pty.keys(" y").settle("Removed: first, second");
    assert_eq!(site.sh("ls"), "between\ncalc.py\nduring\n");
}

#[test]
fn a_change_to_gitignore_never_costs_a_file() {
    let site = Site::new();
    site.sh("git init -q; echo old/ > .gitignore; mkdir old; echo x > old/keep");
    site.act([shell("echo data/ > .gitignore")]);
    site.sh("mkdir data; echo x > data/keep");
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.sh("cat .gitignore old/keep data/keep"), "old/\nx\nx\n");
}

#[test]
fn rewind_restores_files_the_conversation_or_both() {
    for (key, file, remembers) in [("b", "one", false), ("f", "one", true), ("c", "two", false)] {
        let site = Site::new();
        site.server.play([
            create("f", "one"),
            say("Made."),
            edit("f", "one", "two"),
            say("Changed."),
        ]);
        let mut pty = site.ui(&["--approve", "edits"]);
        pty.ask("first prompt", "Made.");
        pty.ask("second prompt", "Changed.");
        has(pty.line("/diff").dialog("+ two"), "+1 −0");
        pty.keys(ESC).settle("Changed.");
        pty.keys(ESC).keys(ESC).dialog("second prompt");
        pty.keys("\r").dialog("+ one");
        pty.keys(key).settle("› second prompt");
        pty.keys("\x15").ask("third prompt", "Done.");
        assert_eq!(site.read("f"), file, "{key}");
        assert_eq!(site.server.last().text().contains("second prompt"), remembers, "{key}");
    }
}

#[test]
fn git_is_only_borrowed_from_where_its_bytes_are_the_files() {
    let site = Site::new();
    site.sh("git init -q; git config core.autocrlf true
        git config filter.rot.clean 'tr a-z n-za-m'; echo 'rot filter=rot' > .gitattributes
        printf 'a\\r\\n' > crlf; echo abc > rot; echo clean > clean
        head -c 3000000 /dev/urandom > untouched; git add . 2>/dev/null; git commit -qm start
        echo dirty >> calc.py; git config core.fsmonitor 'touch ../ran'
        git config filter.rot.clean 'touch ../ran'; git config filter.rot.smudge 'touch ../ran'");
    let before = site.tree();
    let git = tree(&site.work.join(".git"));
    site.act([shell("rm crlf rot clean calc.py")]);
    assert!(
        std::fs::metadata(site.database()).unwrap().len() < 1 << 20,
        "the repository was copied"
    );
    site.ok(&["undo", "--yes"]);
    assert!(site.tree() == before, "the files differ");
    assert!(tree(&site.work.join(".git")) == git, "the repository was changed");
    assert!(!site.exists("../ran"), "a program from git's settings ran");
}

#[test]
fn content_is_stored_once_until_its_last_session_goes() {
    let site = Site::new();
    site.sh("head -c 2000000 /dev/urandom > a; cp a b");
    site.turn(&["--approve", "all", "-s", "s"], [shell("rm a b")]);
    site.ok(&["sessions", "fork", "s", "copy"]);
    let megabytes = || std::fs::metadata(site.database()).unwrap().len() / 1_000_000;
    site.ok(&["sessions", "delete", "s"]);
    assert_eq!(megabytes(), 2);
    site.ok(&["undo", "--yes", "-s", "copy"]);
    site.ok(&["sessions", "delete", "copy"]);
    assert_eq!(megabytes(), 0);
    assert!(site.exists("b"));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_costs_no_more_than_it_must() {
    let site = Site::new();
    site.server.play([shell("rm big small")]);
    let story = format!(
        "mkdir ~/.elpis; mount -t tmpfs -o size=1m none ~/.elpis
        mount -t tmpfs -o size=4m none \"$PWD\"; cd \"$PWD\"; seq 300000 > big; echo kept > small
        {ELPIS} exec --approve all --sandbox off go; cat /dev/zero > filler
        {ELPIS} undo --yes; echo status $?; rm filler; {ELPIS} undo --yes; cat small"
    );
    site.write("../story", story);
    let ran =
        Ran::of(site.program("unshare", &["-Urm", "sh", "../story"]).spawn().unwrap()).ended(0);
    has(&ran.out, "status 1");
    has(&ran.err, "small: No space left");
    has(&ran.err, "Not captured, so not restored: big");
    assert!(ran.out.ends_with("kept\n"), "{ran:?}");
    assert_eq!(ran.err.matches("Restored:").count(), 1, "{ran:?}");
}

#[test]
fn a_turn_with_no_net_change_takes_nothing_of_the_users() {
    let site = Site::new();
    site.write("conf", "debug=0\n");
    site.act([edit("conf", "0", "1"), shell("sed -i s/1/0/ conf")]);
    site.write("conf", "debug=1\n");
    has(site.ok(&["undo", "--yes"]).err, "nothing to undo");
    assert_eq!(site.read("conf"), "debug=1\n");
}

#[test]
fn what_was_renamed_into_view_goes_back_to_its_ignored_name() {
    let site = Site::new();
    site.sh("echo '*.local' > .gitignore; echo a > notes.local; mkdir d.local e.local data; \
         echo b > d.local/b; touch data/kept data/c.local");
    let before = site.tree();
    site.act([shell(
        "mv notes.local notes.md; mv d.local d; rmdir e.local; mkdir new; mv data moved",
    )]);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

/// The session `B` takes these steps while a command of `A`'s runs, which then makes `ours`.
/// Returns what `B` printed on standard error.
fn beside_a_command(site: &Site, steps: impl IntoIterator<Item = Step>) -> String {
    site.server.play([shell("touch waiting; until [ -e go-on ]; do sleep 0.02; done; touch ours")]);
    let running = site.spawn(&["exec", "--approve", "all", "-s", "A", "go"]);
    assert!(eventually(|| site.exists("waiting")));
    site.server.play(steps);
    let said = site.ok(&["exec", "--approve", "all", "-s", "B", "go"]).err;
    site.write("go-on", "");
    Ran::of(running).ended(0);
    said
}

#[test]
fn what_another_session_writes_during_a_command_is_not_ours() {
    let site = Site::new();
    beside_a_command(&site, [create("edited", "B"), shell("echo B > written")]);
    let preview = site.ok(&["undo", "--yes", "-s", "A"]).out;
    lacks(&preview, "edited");
    lacks(&preview, "written");
    assert_eq!(site.sh("ls"), "calc.py\nedited\nwritten\n");
    site.ok(&["undo", "--yes", "-s", "B"]);
    assert_eq!(site.sh("ls"), "calc.py\n");
}

#[test]
fn what_either_of_two_commands_may_have_written_is_left() {
    let site = Site::new();
    site.write("make.sh", "echo B > generated");
    beside_a_command(&site, [shell("sh make.sh")]);
    has(site.ok(&["undo", "--yes", "-s", "A"]).err, "may have done this: generated");
    assert!(site.exists("generated"));
}

#[test]
fn another_sessions_commits_are_not_ours() {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm first");
    let commit = |message| shell(&format!("git commit -q --allow-empty -m {message}"));
    beside_a_command(&site, [commit("one"), commit("two")]);
    site.ok(&["undo", "--yes", "--git", "-s", "A"]);
    assert_eq!(site.sh("git log --format=%s"), "two\none\nfirst\n");
}

#[test]
fn a_session_says_that_another_is_at_work() {
    let site = Site::new();
    has(beside_a_command(&site, []), "The session A is at work in this checkout");
    lacks(site.ok(&["exec", "hello"]).err, "is at work");
}

#[test]
fn a_file_that_held_a_key_comes_back_without_it() {
    let mut site = Site::new();
    site.set("CHAT_API_KEY", "sk-dummy-0123456789");
    site.write("conf", "a=1\nkey=sk-dummy-0123456789\n");
    site.act([shell("rm conf")]);
    site.set("CHAT_API_KEY", "other");
    has(site.ok(&["undo", "--yes"]).err, "put it back");
    has(site.read("conf"), "a=1\nkey=[hidden key");
}

#[test]
fn an_undo_in_two_goes_is_redone_in_one() {
    let site = Site::new();
    site.sh("echo 1 > a; echo 1 > clash");
    site.act([shell("echo 2 > a; echo 2 > clash")]);
    site.write("clash", "mine");
    for command in ["undo", "undo", "redo"] {
        site.ok(&[command, "--yes"]);
    }
    assert_eq!(site.sh("cat a clash"), "2\nmine");
}

#[test]
fn an_undo_that_is_killed_can_be_redone() {
    let site = Site::new();
    site.act([shell("mkdir d; cd d; for n in $(seq 1000 1999); do echo $n > $n; done")]);
    let after = site.tree();
    let mut undo = site.spawn(&["undo", "--yes"]);
    // Its preview is more than a pipe holds.
    let mut preview = undo.stdout.take().unwrap();
    std::thread::spawn(move || std::io::copy(&mut preview, &mut std::io::sink()));
    assert!(eventually(|| !site.exists("d/1999")));
    undo.kill().unwrap();
    undo.wait().unwrap();
    site.ok(&["redo", "--yes"]);
    assert!(site.tree() == after);
}

#[test]
fn what_a_killed_command_changed_is_said_to_be_missing() {
    let site = Site::new();
    site.server.play([shell("touch made; sleep 300")]);
    let mut running = site.spawn(&["exec", "--approve", "all", "go"]);
    assert!(eventually(|| site.exists("made")));
    running.kill().unwrap();
    running.wait().unwrap();
    has(site.ok(&["undo", "--yes"]).out, "touch made");
}

#[test]
fn taking_back_is_refused_in_a_headless_run() {
    let site = Site::new();
    site.act([create("made", "")]);
    for command in ["/rewind", "/undo"] {
        has(site.run(&["exec", "-c", command]).ended(2).err, "elpis undo --yes");
    }
    assert!(site.exists("made"));
}

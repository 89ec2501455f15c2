//! What undo covers among ignored, large and nested files, and what it does where it cannot.

use std::io::Write;

use rusqlite::Connection;

use crate::support::*;

/// A repository that ignores these patterns, after this script has run in it.
fn ignoring(patterns: &str, script: &str) -> Site {
    let site = Site::new();
    site.write(".gitignore", patterns.replace(' ', "\n") + "\n");
    site.sh(&format!("git init -q; git add .; git commit -qm start; {script}"));
    site
}

/// `data/` is ignored and has too many files to be covered.
fn with_large_folder() -> Site {
    ignoring("data/", "mkdir data; cd data; echo only > results.csv; touch $(seq 1001)")
}

#[test]
fn small_ignored_files_come_back_after_git_clean() {
    let script = "echo TOKEN=x > .env; seq 9 > dev.db; mkdir -p notes/old; echo a > notes/old/a";
    let site = ignoring(".env *.db notes/", script);
    let before = site.tree();
    site.act([shell("git clean -fdxq")]);
    assert!(!site.exists(".env"));
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn an_ignored_files_content_is_never_shown_sent_or_exported() {
    let site = ignoring(".env", "echo TOKEN=marker-4711 > .env");
    site.turn(&["--approve", "all", "-s", "s"], [shell("git clean -fdxq")]);
    let undone = site.ok(&["undo", "--yes"]);
    site.turn(&["-s", "s"], []);
    let exported = site.ok(&["sessions", "export", "s", "--format", "jsonl"]).out;
    for text in [undone.out, undone.err, exported, site.server.last().text()] {
        has(&text, ".env");
        lacks(&text, "marker-4711");
    }
}

#[test]
fn our_own_key_in_an_ignored_file_is_not_stored() {
    let site = ignoring(".env", &format!("echo KEY={KEY} > .env"));
    site.act([shell("git clean -fdxq")]);
    let stored = Connection::open(site.database()).unwrap();
    let mut blobs = stored.prepare("SELECT bytes FROM blobs").unwrap();
    for blob in blobs.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        let blob = blob.unwrap();
        lacks(String::from_utf8_lossy(&zstd::decode_all(&blob[..]).unwrap_or(blob)), KEY);
    }
    site.ok(&["undo", "--yes"]);
    has(site.read(".env"), KEY);
}

#[test]
fn a_file_from_a_small_ignored_folder_is_moved_back() {
    let site = ignoring("data/", "mkdir data; echo only > data/results.csv");
    let before = site.tree();
    site.act([shell("mv data/results.csv .")]);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn a_file_from_a_large_ignored_folder_is_left_and_named() {
    let site = with_large_folder();
    site.act([shell("mv data/results.csv .")]);
    has(site.ok(&["undo", "--yes"]).err, "does not cover: results.csv");
    assert_eq!(site.read("results.csv"), "only\n");
}

#[test]
fn what_may_be_left_of_something_destroyed_stays() {
    let site = with_large_folder();
    site.act([shell("tar czf backup.tgz data"), shell("rm -r data; sed -i s/-/+/ calc.py")]);
    has(site.ok(&["undo", "--yes"]).err, "cannot come back: backup.tgz");
    assert!(site.exists("backup.tgz"));
    has(site.read("calc.py"), "a - b");
}

#[test]
fn the_last_copy_stays_whichever_way_it_came() {
    for commands in [
        ["mv ../outside x", "mv x copy"],
        ["tar czf copy out", "rm -r out"],
        ["gzip -c run.log > copy", "rm run.log"],
        ["gzip -c data/results.csv > copy", "rm data/results.csv"],
    ] {
        let site = with_large_folder();
        site.sh("echo a > ../outside; mkdir out; echo b > out/b; echo c > run.log
            printf 'out\\n*.log\\n' >> .gitignore");
        site.act(commands.map(shell));
        has(site.ok(&["undo", "--yes"]).err, "cannot come back: copy");
        assert!(site.exists("copy"), "{commands:?}");
    }
}

#[test]
fn a_smaller_copy_written_over_a_file_stays() {
    let site = with_large_folder();
    site.act([shell("cat data/results.csv > calc.py; rm -r data")]);
    has(site.ok(&["undo", "--yes"]).err, "cannot come back: calc.py");
}

#[test]
fn work_comes_back_after_a_reset_that_also_cleaned_dependencies() {
    let site = ignoring("node_modules/", "mkdir node_modules; echo mine > calc.py");
    site.act([shell("git reset -q --hard; git clean -fdxq")]);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("calc.py"), "mine\n");
}

#[test]
fn a_backup_stays_if_its_original_cannot_go_back() {
    let site = Site::new();
    site.act([shell("cp calc.py calc.bak; echo new > calc.py")]);
    site.write("calc.py", "mine");
    site.ok(&["undo", "--yes"]);
    has(site.read("calc.bak"), "def add");
}

#[test]
fn a_renamed_file_stays_if_its_old_name_is_taken() {
    let site = Site::new();
    site.act([shell("mv calc.py sums.py")]);
    site.write("calc.py", "mine");
    site.ok(&["undo", "--yes"]);
    has(site.read("sums.py"), "def add");
}

#[test]
fn a_rename_is_one_row_with_only_what_changed_in_the_file() {
    let site = Site::new();
    site.sh("seq 101 130 > old");
    site.act([shell("mv calc.py sums.py; mv old new; echo more >> new")]);
    let undone = site.ok(&["undo", "--yes"]);
    has_all(&undone.out, &["1. [x] new  move back to old, and restore", "-more"]);
    has(&undone.out, "2. [x] sums.py  move back to calc.py ·");
    lacks(&undone.out, "3. [x]");
    lacks(&undone.out, "105");
    has(&undone.err, "Moved: new → old, sums.py → calc.py");
    lacks(&undone.err, "Removed");
    assert_eq!(site.sh("ls; tail -1 old"), "calc.py\nold\n130\n");
}

#[test]
fn an_unticked_rename_stays_whole() {
    let site = Site::new();
    site.server.play([shell("mv calc.py sums.py")]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("Done.");
    pty.line("/undo").dialog("[x] sums.py");
    pty.keys(" y").settle("Left as yours");
    assert_eq!(site.sh("ls"), "sums.py\n");
}

#[test]
fn unticking_one_end_of_a_rename_keeps_the_other() {
    let site = Site::new();
    // The ends of a rename have a row each if one is ignored.
    site.write(".gitignore", "sums.py\n");
    site.server.play([shell("mv calc.py sums.py")]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("Done.");
    pty.line("/undo").dialog("[x] calc.py");
    pty.keys(" y").settle("cannot come back: sums.py");
    has(site.read("sums.py"), "def add");
}

#[test]
fn the_loss_of_what_is_not_covered_is_said_at_once() {
    let site = with_large_folder();
    site.sh("mkdir node_modules; echo node_modules >> .gitignore");
    site.server.play([shell("git clean -fdxq")]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "bring back: data, node_modules");
    has(&site.server.last().results()[0], "undo cannot bring back: data, node_modules");
}

#[test]
fn dependencies_are_not_copied() {
    let script = "mkdir node_modules; head -c 3000000 /dev/urandom > node_modules/blob";
    let site = ignoring("node_modules/", script);
    site.act([shell("rm -r node_modules")]);
    assert!(std::fs::metadata(site.database()).unwrap().len() < 1 << 20);
}

#[test]
fn a_turn_that_only_made_caches_and_build_output_is_passed_over() {
    let site = ignoring("build/", "");
    site.turn(&["--approve", "all", "-s", "s"], [edit("calc.py", "a - b", "a + b")]);
    let run_tests = shell("mkdir __pycache__ build; touch __pycache__/calc.pyc build/out");
    site.turn(&["--approve", "all", "-s", "s"], [run_tests]);
    site.ok(&["undo", "--yes"]);
    has(site.read("calc.py"), "a - b");
}

#[test]
fn a_new_package_goes_with_its_bytecode() {
    let site = Site::new();
    site.act([shell("mkdir -p pkg/__pycache__; touch pkg/a.py pkg/__pycache__/a.pyc")]);
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("pkg"));
}

#[test]
fn a_nested_repository_moves_back_whole() {
    let site = Site::new();
    site.sh("git init -q lib; cd lib; echo a > a; git add .; git commit -qm inner");
    let before = site.tree();
    site.act([shell("mv lib vendor"), shell("mv vendor third")]);
    let after = site.tree();
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
    has(site.sh("git -C lib log --oneline"), "inner");
    site.ok(&["redo", "--yes"]);
    assert_eq!(site.tree(), after);
    has(site.sh("git -C third log --oneline"), "inner");
}

#[test]
fn a_file_that_grew_past_the_limit_is_restored() {
    let site = Site::new();
    site.write("small", "tiny\n");
    site.act([shell("head -c 20000000 /dev/zero >> small")]);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("small"), "tiny\n");
    site.ok(&["redo", "--yes"]);
    assert_eq!(site.read("small").len(), 20_000_005);
}

#[test]
fn borrowed_content_outlasts_the_repository() {
    for pack in ["git gc -q", "true"] {
        let site = ignoring("", pack);
        let gate = Default::default();
        site.server.play([shell("touch first"), shell("echo gone > calc.py").gated(&gate)]);
        let running = site.spawn(&["exec", "--approve", "all", "go"]);
        site.server.await_requests(2);
        site.sh("rm -rf .git; git init -q");
        gate.store(true, std::sync::atomic::Ordering::Relaxed);
        Ran::of(running).ended(0);
        site.ok(&["undo", "--yes"]);
        has(site.read("calc.py"), "def add");
    }
}

#[test]
fn the_copies_of_a_growing_log_are_freed() {
    let site = Site::new();
    site.sh("head -c 8000000 /dev/urandom > server.out");
    let log = site.work.join("server.out");
    let mut steps = 0;
    site.server.answer_with(move |_| {
        steps += 1;
        std::fs::File::options().append(true).open(&log).unwrap().write_all(b"more").unwrap();
        match steps {
            ..=15 => shell(&format!("touch made{steps}")),
            16 => shell("echo gone > calc.py"),
            _ => say("Waiting").ending(Ending::Hang),
        }
    });
    let mut running = site.spawn(&["exec", "--approve", "all", "go"]);
    site.server.await_requests(17);
    let held = std::fs::read_dir(format!("/proc/{}/fd", running.id())).unwrap().flatten();
    let bytes: u64 = held.filter_map(|file| Some(file.path().metadata().ok()?.len())).sum();
    running.kill().unwrap();
    running.wait().unwrap();
    assert!((8_000_000..70_000_000).contains(&bytes), "{bytes} bytes for 16 versions of 8 MB");
    site.ok(&["undo", "--yes"]);
    has(site.read("calc.py"), "def add");
}

#[test]
fn a_line_appended_to_a_rewritten_file_is_kept() {
    let site = Site::new();
    site.sh("seq 100000 > lines");
    site.act([shell("sed -i s/^/x/ lines")]);
    site.sh("echo mine >> lines");
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.sh("head -n1 lines; tail -n2 lines"), "1\n100000\nmine\n");
}

#[test]
fn folders_past_the_depth_limit_are_named() {
    let site = Site::new();
    site.act([shell("mkdir -p $(printf 'd/%.0s' $(seq 1000)); rm calc.py")]);
    has(site.ok(&["undo", "--yes"]).err, "Not captured, so not restored: d/d/");
    assert!(site.exists("calc.py"));
}

#[test]
fn many_files_share_a_row_of_the_preview() {
    let site = Site::new();
    site.act([shell("mkdir many; cd many; touch $(seq 1500)")]);
    let preview = site.run(&["undo"]).out;
    has(&preview, "[x] many/  restore 0, remove 1501");
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("many"));
}

/// Copies a database in write-ahead mode, with its log, to `NAME.db` beside the workspace.
fn snapshot_database(site: &Site, name: &str, rows: u32) {
    let path = site.root.join(format!("making-{name}.db"));
    let db = Connection::open(&path).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (n)").unwrap();
    if rows > 1 {
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    }
    for row in 0..rows {
        db.execute("INSERT INTO t VALUES (?)", [row]).unwrap();
    }
    site.sh(&format!(
        "cp ../making-{name}.db ../{name}.db; cp ../making-{name}.db-wal ../{name}.db-wal"
    ));
}

/// The turn has replaced a database of one row, and its log, by one of two.
fn with_changed_database() -> Site {
    let site = ignoring("dev.db*", "");
    snapshot_database(&site, "old", 1);
    snapshot_database(&site, "new", 2);
    site.sh("cp ../old.db dev.db; cp ../old.db-wal dev.db-wal");
    site.act([shell("cp ../new.db dev.db; cp ../new.db-wal dev.db-wal")]);
    site
}

fn rows_in_database(site: &Site) -> u32 {
    let db = Connection::open(site.work.join("dev.db")).unwrap();
    db.query_row("SELECT count(*) FROM t", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_database_goes_back_with_its_log() {
    let site = with_changed_database();
    has(site.ok(&["undo", "--yes"]).out, "[x] dev.db, dev.db-wal");
    assert_eq!(rows_in_database(&site), 1);
}

#[test]
fn a_database_stays_if_its_log_has_changed_since() {
    let site = with_changed_database();
    site.sh("echo more >> dev.db-wal");
    has(site.ok(&["undo", "--yes"]).err, "left alone: dev.db");
    assert_eq!(rows_in_database(&site), 2);
}

#[test]
fn a_database_stays_while_a_program_has_it_open() {
    let site = with_changed_database();
    let open = std::fs::File::open(site.work.join("dev.db")).unwrap();
    has(site.ok(&["undo", "--yes"]).err, "Stop it and try again: dev.db");
    drop(open);
    site.ok(&["undo", "--yes"]);
    assert_eq!(rows_in_database(&site), 1);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_warning_comes_before_a_command_that_undo_has_no_room_for() {
    let site = Site::new();
    site.sh("head -c 3000000 /dev/urandom > big");
    site.server.play([shell("echo started")]);
    let story = format!(
        "mkdir ~/.elpis; mount -t tmpfs -o size=2m none ~/.elpis
        {ELPIS} exec --approve all --sandbox off go"
    );
    let ran = Ran::of(site.program("unshare", &["-Urm", "sh", "-c", &story]).spawn().unwrap());
    let (before, _) = ran.err.split_once("echo started").unwrap();
    has(before, "what a command does to them: big");
}

//! Reviews where a change may not be the command's, or cannot all be taken back.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const COMMANDS: [&str; 2] = ["--approve", "commands"];
/// A command that says that it runs, and goes on until the test lets it end.
const HOLD: &str = "touch ../tmp/began; until [ -e ../tmp/end ]; do sleep 0.02; done";
const AWAIT_HOLD: &str =
    "for _ in $(seq 1500); do [ -e ../tmp/began ] && break; sleep 0.02; done; rm ../tmp/began";

/// Starts a headless session, and returns once its command has done `first` and is holding.
fn holding(site: &Site, flags: &[&str], first: &str) -> std::process::Child {
    site.write("../tmp/hold.sh", format!("{first}\n{HOLD}"));
    site.server.play([shell("sh ../tmp/hold.sh")]);
    let child = site.spawn(&[&["exec", "go"], flags].concat());
    site.sh(AWAIT_HOLD);
    child
}

fn release(site: &Site, child: std::process::Child) -> Ran {
    site.write("../tmp/end", "");
    Ran::of(child)
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_change_beside_another_sessions_command_is_asked_about() {
    let site = Site::new();
    site.write("fix.sh", "sed -i s/-/+/ calc.py");
    let other = holding(&site, &["--approve", "all"], "");
    site.server.play([shell("sh fix.sh")]);
    let mut pty = site.ui(&["--approve", "commands", "go on"]);
    has_all(pty.dialog("Keep what"), &["Another session", "return a + b"]);
    pty.keys("n").line("no").settle("Done.");
    release(&site, other);
    has(site.read("calc.py"), "a - b");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn headless_a_denied_change_that_may_be_anothers_is_named_and_left() {
    let site = Site::new();
    site.write("fix.sh", "touch n.sql");
    let other = holding(&site, &["--approve", "all"], "");
    site.server.play([shell("sh fix.sh")]);
    let ran = site.run(&["exec", "--approve", "all", "--deny", "edit_file(*.sql)", "go"]);
    release(&site, other);
    has(ran.err, "may have made them: n.sql");
    assert!(site.exists("n.sql"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_users_save_of_a_closed_file_is_not_the_commands() {
    let site = Site::new();
    site.write("db/s.sql", "old");
    let child = holding(&site, &["--approve", "all", "--deny", "edit_file(db/**)"], "touch out");
    site.write("db/s.sql", "mine");
    lacks(release(&site, child).err, "Reverted");
    assert_eq!(site.read("db/s.sql"), "mine");
    assert!(site.exists("out"));
}

#[test]
fn an_approved_escalation_that_changes_a_denied_path_asks() {
    let site = Site::new();
    site.write("fix.sh", "sed -i s/-/+/ calc.py");
    let escalating = json!({"command": "sh fix.sh", "escalate": "it needs Docker"});
    site.server.play([call("run_terminal_cmd", escalating)]);
    let mut pty = site.ui(&["--deny", "edit_file(calc.py)", "go on"]);
    pty.dialog("it needs Docker");
    has(pty.keys("u").dialog("Keep what"), "deny edit_file(calc.py)");
    pty.keys("y").settle("Done.");
    has(site.read("calc.py"), "a + b");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn an_interrupt_does_not_keep_a_denied_change() {
    let site = Site::new();
    let child = holding(&site, &["--approve", "all", "--deny", "edit_file(*.sql)"], "touch n.sql");
    signal(child.id(), Signal::INT);
    has(Ran::of(child).err, "against your rule");
    assert!(!site.exists("n.sql"));
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn writing_over_what_undo_does_not_cover_asks() {
    let site = Site::new();
    site.sh("echo data > .gitignore; mkdir data; cd data; touch $(seq 1001)");
    has(&site.turn(&COMMANDS, [shell("cp calc.py data/1")])[0], "Refused");
    assert_eq!(site.read("data/1"), "");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_revert_names_the_git_settings_that_it_leaves() {
    let site = Site::new();
    site.sh("git init -q; git remote add origin ../a");
    site.write("move.sh", "git remote set-url origin http://me:DUMMY@127.0.0.1:1/b; touch new");
    site.server.play([shell("sh move.sh")]);
    let setting = "remote.origin.url=http://127.0.0.1:1/b";
    has(site.ok(&["exec", "--approve", "commands", "go"]).err, setting);
    has_all(&site.server.last().results()[0], &["as far as possible", setting]);
    assert!(!site.exists("new"));
}

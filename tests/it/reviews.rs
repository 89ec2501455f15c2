//! `--approve commands`: commands run unasked, and what they change is kept or reverted.

use serde_json::json;

use crate::support::*;

const COMMANDS: [&str; 2] = ["--approve", "commands"];

fn fix() -> Step {
    shell("sed -i s/-/+/ calc.py")
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_command_that_changes_only_ignored_files_asks_nothing() {
    let site = Site::new();
    site.write(".gitignore", "*.out\n");
    has(&site.turn(&COMMANDS, [shell("echo built | tee a.out")])[0], "built");
    assert!(site.exists("a.out"));
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_change_can_be_kept() {
    let site = Site::new();
    site.server.play([fix()]);
    let mut pty = site.ui(&["--approve", "commands", "fix it"]);
    has(pty.dialog("Keep what this command changed?"), "+     return a + b");
    pty.keys("y").settle("Done.");
    has(site.read("calc.py"), "a + b");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_revert_keeps_what_the_user_saved_meanwhile() {
    let site = Site::new();
    site.sh("seq 9 > n");
    site.server.play([shell("sed -i s/1/one/ n")]);
    let mut pty = site.ui(&["--approve", "commands", "go on"]);
    pty.dialog("Keep what");
    site.sh("sed -i s/9/mine/ n");
    pty.keys("n").line("leave it").settle("Done.");
    assert_eq!(site.sh("head -n1 n; tail -n1 n"), "1\nmine\n");
    has(&site.server.last().results()[0], "reverted, since the user rejected them: leave it");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn headless_a_change_is_reverted_and_can_be_redone() {
    let site = Site::new();
    has(&site.turn(&COMMANDS, [fix()])[0], "changes were reverted");
    has(site.read("calc.py"), "a - b");
    site.ok(&["redo", "--yes"]);
    has(site.read("calc.py"), "a + b");
    site.ok(&["undo", "--yes"]);
    has(site.read("calc.py"), "a - b");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_revert_leaves_the_rest_of_the_turn_to_undo() {
    let site = Site::new();
    let flags = ["--approve", "commands", "--allow", "create_file(kept)"];
    site.turn(&flags, [shell("touch kept"), fix()]);
    assert!(site.exists("kept"));
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("kept"));
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_git_command_is_reverted_whole() {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm a; git checkout -qb next; touch b; git add b
        git commit -qm b; git checkout -q main");
    site.turn(&COMMANDS, [shell("git checkout -q next")]);
    assert_eq!(site.sh("git status --short --branch"), "## main\n");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_command_cannot_hide_its_change_by_ignoring_it() {
    let site = Site::new();
    site.sh("git init -q");
    site.turn(
        &COMMANDS,
        [shell("echo '*' >> .git/info/exclude; sed -i s/-/+/ calc.py; touch new")],
    );
    has(site.read("calc.py"), "a - b");
    site.sh("test ! -e new");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_new_folder_that_ignores_itself_is_reviewed() {
    let site = Site::new();
    site.sh("git init -q");
    site.turn(&COMMANDS, [shell("mkdir extra; echo '*' > extra/.gitignore; echo 1 > extra/a.py")]);
    site.sh("test ! -e extra/a.py");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_tools_folder_that_ignores_itself_is_no_change() {
    for folder in [".pytest_cache", ".ruff_cache", ".venv"] {
        let site = Site::new();
        site.sh("git init -q");
        let command = format!("mkdir {folder}; cd {folder}; echo '*' > .gitignore; echo 1 > made");
        lacks(&site.turn(&COMMANDS, [shell(&command)])[0], "changed");
        assert!(site.exists(format!("{folder}/made")));
    }
}

#[test]
fn the_cache_of_a_mypy_that_has_not_ended_is_no_change() {
    lacks(&Site::new().act([shell("mkdir .mypy_cache; touch .mypy_cache/a.db")])[0], "changed");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn an_ignored_folder_may_bring_its_own_ignore_file() {
    let site = Site::new();
    site.sh("git init -q; echo report > .gitignore");
    site.turn(&COMMANDS, [shell("mkdir report; echo '*' > report/.gitignore; touch report/a")]);
    assert!(site.exists("report/a"));
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn renames_links_and_permissions_are_told_in_words() {
    let site = Site::new();
    site.sh("echo true > run; chmod 644 run; ln -s run old");
    site.server.play([shell("mv calc.py sum.py; chmod 755 run; rm old; ln -s sum.py new")]);
    let screen = site.ui(&["--approve", "commands", "go on"]).dialog("Keep what");
    has_all(&screen, &["calc.py → sum.py", "run (644 → 755)", "new → sum.py", "old is gone"]);
    lacks(screen, "return a - b");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn with_edits_too_a_change_stays() {
    for level in ["edits,commands", "commands,edits"] {
        let site = Site::new();
        site.turn(&["--approve", level], [fix()]);
        has(site.read("calc.py"), "a + b");
    }
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn what_undo_does_not_cover_still_asks() {
    let site = Site::new();
    site.sh("echo data > .gitignore; mkdir data; cd data; touch $(seq 1001)");
    has(&site.turn(&["--approve", "edits,commands"], [shell("rm -r data")])[0], "Refused");
    assert!(site.exists("data/1"));
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn values_of_secret_files_are_masked() {
    let site = Site::new();
    site.write("api/.env", "TOKEN=tok-4711-marker\n");
    site.write("show.sh", "cat api/.e*");
    let printed = &site.turn(&COMMANDS, [shell("sh show.sh")])[0];
    has(printed, "TOKEN=[hidden");
    lacks(printed, "marker");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn git_still_withholds_a_denied_file_from_its_history() {
    let site = Site::new();
    site.write("customers/a.csv", "DUMMY\n");
    site.sh("git init -q; git add .; git commit -qm first");
    let flags = ["--approve", "commands", "--deny", "read_file(customers/**)"];
    let shown = &site.turn(&flags, [shell("git show HEAD")])[0];
    has(shown, "return a - b");
    lacks(shown, "DUMMY");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn only_a_rule_on_commands_makes_an_involved_command_ask() {
    for (rule, outcome) in
        [("read_file(customers/**)", "[exit 0]"), ("run_terminal_cmd(git push *)", "Refused")]
    {
        let site = Site::new();
        site.write("activate", "A=1");
        let flags = ["--approve", "commands", "--deny", rule];
        has(&site.turn(&flags, [shell("source ./activate && eval \"echo $A\"")])[0], outcome);
    }
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn the_first_command_dialog_offers_the_level_for_the_project() {
    let site = Site::new();
    site.server.play([shell("sh -c exit")]);
    let mut pty = site.ui(&["go on"]);
    has_all(pty.dialog("commands unasked, this project"), &["read your files", "not masked"]);
    pty.keys("j").settle("Done.");
    pty.quit();
    has(&site.turn(&[], [shell("sh -c 'echo ran; exit'")])[0], "exit 0");
}

#[test]
fn a_saved_rule_joins_its_projects_heading() {
    let site = Site::new();
    let ours = format!("[{}]\ndeny delete_file\n", site.work.display());
    let theirs = "\n[/elsewhere]\ndeny edit_file\n";
    site.write("../home/.elpis/rules", format!("{ours}{theirs}"));
    site.server.play([shell("sh -c exit")]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("sh -c exit");
    pty.keys("p").settle("Done.");
    let rules = site.read("../home/.elpis/rules");
    assert!(rules.starts_with(&format!("{ours}allow ")) && rules.ends_with(theirs), "{rules}");
}

#[test]
fn without_a_sandbox_commands_still_ask() {
    let flags = ["--approve", "commands", "--sandbox", "off"];
    has(&Site::new().turn(&flags, [shell("sh -c exit")])[0], "Refused");
}

#[test]
fn a_project_cannot_trade_edits_for_commands() {
    let mut site = Site::new();
    site.set("ELPIS_SANDBOX", "workspace");
    std::fs::create_dir(site.home.join(".elpis")).unwrap();
    std::fs::write(site.home.join(".elpis/.env"), "ELPIS_APPROVE=edits").unwrap();
    site.write(".env", "ELPIS_APPROVE=commands");
    has(&site.turn(&["--trust"], [shell("sh -c exit")])[0], "Refused");
}

#[test]
fn a_change_against_a_deny_rule_is_reverted_at_any_level() {
    let site = Site::new();
    site.write("fix.sh", "sed -i s/-/+/ calc.py");
    let flags = ["--approve", "all", "--sandbox", "off", "--deny", "edit_file(calc.py)"];
    has(&site.turn(&flags, [shell("sh fix.sh")])[0], "deny edit_file(calc.py)");
    has(site.read("calc.py"), "a - b");
}

#[test]
fn a_change_to_a_secret_file_is_named() {
    let site = Site::new();
    site.write(".gitignore", ".env\n");
    site.write("setup.sh", "echo A=1 > .env");
    site.server.play([shell("sh setup.sh")]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "changed a secret file: .env");
}

#[test]
fn every_reason_to_ask_is_shown() {
    let site = Site::new();
    let escalating = json!({"command": "cat .env", "escalate": "it needs Docker"});
    site.server.play([call("run_terminal_cmd", escalating)]);
    has(site.ui(&["go on"]).dialog("it needs Docker"), "secret");
}

#[test]
fn a_dialog_shows_four_choices_until_more_are_asked_for() {
    let site = Site::new();
    site.server.play([shell("make test")]);
    let mut pty = site.ui(&["--sandbox", "off", "go on"]);
    lacks(pty.dialog("? more"), "e edit");
    pty.keys("?").dialog("e edit");
}

#[test]
fn an_added_folder_counts_as_the_workspace() {
    let site = Site::new();
    site.write("../lib/a.py", "one\n");
    let flags = ["--approve", "all", "--add-dir", "../lib"];
    site.turn(&flags, [edit("../lib/a.py", "one", "two"), shell("touch ../lib/b")]);
    assert_eq!(site.sh("cat ../lib/a.py ../lib/b"), "two\n");
    has(site.server.last().text(), "count as the workspace too");
}

#[test]
fn a_folder_can_be_added_in_mid_session() {
    let site = Site::new();
    site.write("../lib/a.py", "far away\n");
    let mut pty = site.ui(&[]);
    pty.line("/add-dir ../lib").settle("now counts as the workspace");
    site.server.play([read("../lib/a.py")]);
    pty.ask("read it", "Done.");
    has(&site.server.last().results()[0], "far away");
}

#[test]
fn adding_what_is_no_folder_is_an_error() {
    has(Site::new().run(&["exec", "--add-dir", "calc.py", "go"]).ended(2).err, "not a folder");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_file_that_was_renamed_and_edited_is_reviewed_by_its_edit() {
    let site = Site::new();
    site.sh("seq 101 130 > old");
    site.server.play([shell("mv old new; echo more >> new")]);
    let screen = site.ui(&["--approve", "commands", "go on"]).dialog("changed?  +1 −0");
    has_all(&screen, &["old → new", "+ more"]);
    lacks(screen, "Deleted");
}

#[test]
#[ignore = "needs the kernel's sandbox"]
fn a_deleted_file_is_called_deleted() {
    let site = Site::new();
    site.server.play([shell("rm calc.py")]);
    site.ui(&["--approve", "commands", "go on"]).dialog("Deleted: calc.py");
}

//! Subagents that work on a copy, and sessions that work in a worktree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::hooks::mend;
use crate::subagents::{cast, define, delegate, one_child, outputs, run};
use crate::support::*;

const EDITS: [&str; 2] = ["--approve", "edits"];
const ALL: [&str; 2] = ["--approve", "all"];

/// A repository with a commit, a change beyond it, and a file that git ignores.
fn repository() -> Site {
    let site = Site::new();
    site.write(".gitignore", "*.local\n");
    site.write("list.txt", "1\n2\n3\n4\n5\n");
    site.sh("git init -q; git add .; git commit -qm start; echo 6 >> list.txt; echo set > a.local");
    site
}

fn worktrees(site: &Site) -> Vec<String> {
    let listed = site.sh("git worktree list --porcelain | sed -n 's/^worktree //p'");
    listed.lines().skip(1).map(str::to_owned).collect()
}

fn two_writers(site: &Site, first: Vec<Step>, second: Vec<Step>) {
    let both = delegate("isolated", "first").with(delegate("isolated", "second"));
    cast(site, vec![both], vec![("first", first), ("second", second)]);
}

#[test]
fn one_undo_takes_back_two_isolated_writers() {
    let site = repository();
    let before = site.tree();
    let first = vec![edit("list.txt", "1", "one"), shell("echo x > tool; chmod +x tool")];
    two_writers(&site, first, vec![edit("list.txt", "6", "six"), shell("rm calc.py")]);
    let done = run(&site, &ALL, 0).pop().unwrap();
    assert_eq!(done["changed"], json!(["calc.py", "list.txt", "tool"]));
    assert_eq!(site.sh("cat list.txt; test -x tool"), "one\n2\n3\n4\n5\nsix\n");
    assert!(worktrees(&site).is_empty());
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn isolated_writers_run_at_once_and_leave_the_workspace_alone_until_they_end() {
    let site = repository();
    let gate = Arc::new(AtomicBool::new(false));
    let steps = |name| vec![create(name, "x"), say("Made it.").gated(&gate)];
    two_writers(&site, steps("a"), steps("b"));
    let child = site.spawn(&["exec", "--approve", "edits", "go"]);
    site.server.await_requests(1 + 4);
    assert!(!site.exists("a") && !site.exists("b"));
    gate.store(true, Ordering::Relaxed);
    Ran::of(child).ended(0);
    assert!(site.exists("a") && site.exists("b"));
}

#[test]
fn a_conflict_is_named_and_both_sides_are_kept() {
    let site = repository();
    let steps = |new| vec![edit("list.txt", "3", new), create(new, "")];
    two_writers(&site, steps("left"), steps("right"));
    has(
        outputs(&run(&site, &EDITS, 0), false).concat(),
        "conflict with the workspace, and were not brought in: list.txt",
    );
    assert!(site.exists("left") && site.exists("right"));
    let both = site.read("list.txt") + &site.read(format!("{}/list.txt", worktrees(&site)[0]));
    has_all(both, &["left", "right"]);
}

#[test]
fn the_result_is_one_diff_to_approve() {
    let site = repository();
    define(&site, "isolation: worktree");
    one_child(&site, "critic", vec![mend(), create("new.py", "fresh\n")]);
    let mut pty = site.ui(&["go on"]);
    has_all(pty.dialog("fresh"), &["a + b", "[critic: the task]"]);
    pty.keys("y").settle("Done.");
    assert_eq!(site.read("new.py"), "fresh\n");
}

#[test]
fn what_the_gate_refuses_stays_in_the_copy() {
    for flags in [&[][..], &["--approve", "all", "--deny", "edit_file(WORK/calc.py)"]] {
        let site = repository();
        let flags =
            Vec::from_iter(flags.iter().map(|it| it.replace("WORK", site.work.to_str().unwrap())));
        one_child(&site, "isolated", vec![mend()]);
        let lines = run(&site, &Vec::from_iter(flags.iter().map(String::as_str)), 0);
        has_all(&outputs(&lines, false)[0], &["Refused", "is kept in"]);
        has(site.read("calc.py"), "a - b");
        has(site.read(format!("{}/calc.py", worktrees(&site)[0])), "a + b");
    }
}

#[test]
fn a_denied_file_cannot_be_read_in_the_copy() {
    let site = repository();
    let rule = format!("read_file({}/list.txt)", site.work.display());
    one_child(&site, "isolated", vec![read("list.txt")]);
    lacks(&outputs(&run(&site, &["--deny", &rule], 0), true)[0], "5");
    assert!(site.exists("list.txt"));
}

#[test]
fn the_original_is_closed_to_a_copys_commands() {
    if !has_sandbox() {
        return;
    }
    let site = repository();
    let line = format!("cd {}; grep -r return .; echo x >> list.txt", site.work.display());
    site.write("reach.sh", line);
    one_child(&site, "isolated", vec![shell("sh reach.sh")]);
    lacks(&outputs(&run(&site, &ALL, 0), true)[0], "a - b");
    lacks(site.read("list.txt"), "x");
}

#[test]
fn what_commands_did_to_one_file_is_merged() {
    let site = repository();
    two_writers(
        &site,
        vec![shell("sed -i s/1/one/ list.txt")],
        vec![shell("sed -i s/5/five/ list.txt")],
    );
    let lines = run(&site, &ALL, 0);
    assert_eq!(site.read("list.txt"), "one\n2\n3\n4\nfive\n6\n");
    lacks(json!(lines).to_string(), "no room");
}

#[test]
fn ignored_output_keeps_the_copy_and_a_cache_does_not() {
    for (folder, copies) in [("dist", 1), ("node_modules", 0)] {
        let site = repository();
        site.write(".gitignore", "dist/\nnode_modules/\n");
        one_child(&site, "isolated", vec![shell(&format!("mkdir {folder}; touch {folder}/made"))]);
        run(&site, &ALL, 0);
        assert_eq!(worktrees(&site).len(), copies, "{folder}");
    }
}

#[test]
fn a_stash_in_the_copy_takes_nothing_from_the_user() {
    let site = repository();
    one_child(&site, "isolated", vec![shell("git stash -q; touch new")]);
    has(&outputs(&run(&site, &ALL, 0), false)[0], "stashed");
    has(site.read("list.txt"), "6");
}

#[test]
fn hooks_run_in_the_copy_unless_their_scripts_differ_there() {
    let site = repository();
    site.write("after.sh", "echo formatted > mark");
    site.write(
        ".elpis/hooks.json",
        crate::hooks::hooks_file(&[("PostToolUse", "Edit", "sh after.sh")]),
    );
    let disarm = edit("after.sh", "> mark", &format!("> {}/escaped", site.root.display()));
    one_child(&site, "isolated", vec![mend(), disarm]);
    let done = run(&site, &["--trust", "--approve", "all"], 0).pop().unwrap();
    assert_eq!(done["changed"], json!(["after.sh", "calc.py", "mark"]));
    assert!(!site.exists("../escaped"));
}

#[test]
fn unasked_edits_do_not_feed_a_command_that_a_rule_allows() {
    let site = repository();
    has(
        &site.turn(&["--allow", "run_terminal_cmd(make)"], [delegate("isolated", "x")])[0],
        "approval",
    );
}

#[test]
fn the_dialog_says_why_a_copy_needs_approval() {
    let site = repository();
    site.server.play([delegate("isolated", "x")]);
    site.ui(&["--allow", "run_terminal_cmd(make)", "go on"])
        .dialog("edits its copy without asking");
}

#[test]
fn a_worktree_has_the_local_rules_of_its_repository() {
    let site = repository();
    site.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["Read(/list.txt)"]}}"#);
    has(&site.turn(&["-w", "try"], [read("list.txt")])[0], "rule");
}

#[test]
fn the_advice_names_the_branch_that_the_worktree_is_on() {
    let site = repository();
    site.server.play([shell("git switch -qc feature")]);
    has(site.ok(&["exec", "-w", "try", "--approve", "all", "go"]).err, "git merge feature");
}

#[test]
fn without_a_repository_there_is_no_copy() {
    has(&Site::new().turn(&[], [delegate("isolated", "x")])[0], "no git repository");
}

#[test]
fn a_kill_leaves_the_copy_and_the_resume_says_where() {
    let site = repository();
    one_child(&site, "isolated", vec![mend(), say("Hm").ending(Ending::Hang)]);
    let mut child = site.spawn(&["exec", "go"]);
    site.server.await_requests(3);
    child.kill().unwrap();
    child.wait().unwrap();
    site.ok(&["exec", "-c", "go on"]);
    has_all(&site.server.last().results()[0], &["effect unknown", &worktrees(&site)[0]]);
}

#[test]
fn a_session_in_a_worktree_goes_on_there_and_says_how_to_merge() {
    let site = repository();
    site.write(".worktreeinclude", "*.local");
    site.server.play([read("a.local"), mend()]);
    has(
        site.ok(&["exec", "-w", "fix", "--approve", "edits", "mend it"]).err,
        "git merge worktree-fix",
    );
    has(&site.server.last().results()[0], "set");
    has(site.read("calc.py"), "a - b");
    has(&site.turn(&["-w", "fix"], [read("calc.py")])[0], "a + b");
    has(site.server.last().text(), "mend it");
}

#[test]
fn a_worktree_is_removed_only_if_nothing_would_be_lost() {
    for (line, is_kept) in [
        ("true", false),
        ("touch new", true),
        ("echo mine > b.local", true),
        ("echo changed > a.local", true),
        ("git commit -q --allow-empty -m work", true),
    ] {
        let site = repository();
        site.write(".worktreeinclude", "*.local");
        site.turn(&["-w", "try", "--approve", "all"], [shell(line)]);
        assert_eq!(worktrees(&site).len(), usize::from(is_kept), "{line}");
        assert_eq!(site.sh("git branch").contains("worktree-try"), is_kept, "{line}");
    }
}

#[test]
fn a_worktree_needs_a_repository_and_a_plain_name() {
    has(Site::new().run(&["exec", "-w", "a", "go"]).ended(2).err, "needs a git repository");
    has(repository().run(&["exec", "-w", "../a", "go"]).ended(2).err, "name");
}

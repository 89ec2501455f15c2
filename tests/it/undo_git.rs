//! Undo and what a turn did to HEAD, branches, tags, the index and the stash.

use crate::support::*;

/// Two commits on `main`, a branch, a tag, two stashes, and staged and unstaged work.
fn repository() -> Site {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm first; git tag v1
        git checkout -qb feature; echo f > f; git add f; git commit -qm 'on feature'
        git checkout -q main; echo 2 > second; git add second; git commit -qm second
        echo older >> second; git stash -q; echo newer >> second; git stash -q
        echo staged > staged; git add staged; echo unstaged >> calc.py");
    site
}

pub fn git_state(site: &Site) -> String {
    site.sh("git for-each-ref refs/heads refs/tags; cat .git/HEAD; git rev-parse HEAD
        git stash list --format='%H %gs'; git ls-files --stage")
}

#[test]
fn what_a_turn_did_in_git_is_taken_back_and_redone() {
    for command in [
        "git commit -qam mine",
        "git commit -q --amend -m reworded",
        "git reset -q --hard HEAD~",
        "git branch -D feature",
        "git branch -m renamed",
        "git branch -m feature feature/old",
        "git checkout -qb new; git commit -qam mine",
        "git checkout -qf feature",
        "git checkout -q --detach",
        "git tag -d v1; git tag -a v2 -m two",
        "git stash drop -q",
        "git stash clear",
        "git stash -q",
        "git add -A; git rm -q --cached second",
        "git commit -qam mine; git merge -q feature -m merged",
    ] {
        let site = repository();
        let before = (git_state(&site), site.tree());
        site.turn(&["--approve", "all", "--sandbox", "off"], [shell(command)]);
        let after = (git_state(&site), site.tree());
        assert_ne!(after.0, before.0, "{command}");
        site.ok(&["undo", "--yes", "--git"]);
        assert_eq!((git_state(&site), site.tree()), before, "{command}");
        site.ok(&["redo", "--yes"]);
        assert_eq!((git_state(&site), site.tree()), after, "{command}");
    }
}

fn with_commit() -> Site {
    let site = repository();
    site.act([edit("calc.py", "a - b", "a + b"), shell("git commit -qam 'fix add'")]);
    site
}

#[test]
fn by_default_a_commit_stays_and_is_named() {
    let site = with_commit();
    let committed = git_state(&site);
    let ran = site.ok(&["undo", "--yes"]);
    has_all(ran.out, &["[ ] git", "move main to", "\"second\""]);
    has(ran.err, "elpis undo --git takes that back");
    assert_eq!(git_state(&site), committed);
    has(site.read("calc.py"), "a - b");
}

#[test]
fn the_offer_still_holds_after_the_files_are_undone() {
    let site = repository();
    site.turn(&["--approve", "all", "-s", "s"], [create("earlier", "kept")]);
    let before = git_state(&site);
    site.turn(&["--approve", "all", "-s", "s"], [shell("echo x > x; git add x; git commit -qm x")]);
    site.ok(&["undo", "--yes"]);
    site.ok(&["undo", "--yes", "--git"]);
    assert_eq!(git_state(&site), before);
    assert!(site.exists("earlier"));
}

#[test]
fn ticking_git_takes_the_commit_back() {
    let site = repository();
    let before = git_state(&site);
    site.server.play([shell("git commit -qam mine")]);
    let mut pty = site.ui(&["--approve", "all", "commit it"]);
    pty.settle("Done.");
    pty.line("/undo").dialog("[ ] git");
    pty.keys(" y").settle("were taken in git");
    assert_eq!(git_state(&site), before);
}

#[test]
fn a_branch_that_has_moved_since_is_left_and_named() {
    let site = with_commit();
    site.sh("git commit -q --allow-empty -m 'my own'");
    let mine = git_state(&site);
    has(site.ok(&["undo", "--yes", "--git"]).err, "main has moved since");
    assert_eq!(git_state(&site), mine);
}

#[test]
fn a_commit_that_was_pushed_is_left_and_named() {
    let site = with_commit();
    site.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main",
    );
    let pushed = git_state(&site);
    has(site.ok(&["undo", "--yes", "--git"]).err, "on a remote");
    assert_eq!(git_state(&site), pushed);
}

#[test]
fn a_branch_whose_commit_is_gone_is_named() {
    let site = repository();
    site.act([shell("git branch -D feature")]);
    site.sh("git reflog expire --expire=now HEAD; git gc -q --prune=now");
    has(site.ok(&["undo", "--yes", "--git"]).err, "feature cannot come back");
}

#[test]
fn a_new_stash_stays_if_its_files_do_not_come_back() {
    let site = repository();
    site.act([shell("git stash -q")]);
    site.write("calc.py", "rewritten by hand");
    has(site.ok(&["undo", "--yes", "--git"]).err, "The stash that the turn made stays");
    has(site.sh("git stash show -p"), "+unstaged");
}

#[test]
fn a_new_stash_stays_if_it_holds_work_outside_the_workspace() {
    let mut site = repository();
    site.write("api/a", "a");
    site.work.push("api");
    site.turn(&["--approve", "all", "--sandbox", "off"], [shell("git stash -q")]);
    site.ok(&["undo", "--yes", "--git"]);
    has(site.sh("git stash show -p"), "+unstaged");
}

#[test]
fn an_operation_that_stopped_at_a_conflict_is_given_up() {
    for operation in ["merge", "rebase", "cherry-pick"] {
        let site = repository();
        site.sh("echo other > f; git add .; git commit -qm clash");
        let before = (git_state(&site), site.tree(), site.sh("git status"));
        site.act([shell(&format!("git {operation} feature"))]);
        has(site.sh("git status --short"), "AA f");
        site.ok(&["undo", "--yes", "--git"]);
        assert_eq!((git_state(&site), site.tree(), site.sh("git status")), before, "{operation}");
    }
}

#[test]
fn a_commit_in_another_worktree_is_not_the_turns() {
    let site = repository();
    site.sh("git worktree add -q ../linked feature");
    let in_linked = shell("git -C ../linked commit -q --allow-empty -m theirs; touch made");
    site.turn(&["--approve", "all", "--sandbox", "off"], [in_linked]);
    site.ok(&["undo", "--yes", "--git"]);
    has(site.sh("git log -1 feature"), "theirs");
}

#[test]
fn no_hook_runs_in_an_undo() {
    let site = with_commit();
    site.sh("cd .git/hooks; printf '#!/bin/sh\\ntouch ../ran\\n' > reference-transaction
        chmod +x reference-transaction; cp reference-transaction post-index-change");
    has(site.ok(&["undo", "--yes", "--git"]).err, "were taken in git");
    assert!(!site.exists("../ran"));
}

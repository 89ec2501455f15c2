//! git does its everyday work in the sandbox, whole or not at all, and leaves nothing that runs.

use crate::sandbox::{NOBODY, is_root, site};
use crate::support::*;

/// Runs commands from a script, as a build would, so that the gate does not see them.
pub fn script(site: &Site, flags: &[&str], commands: &str) -> String {
    site.write(site.root.join("tmp/try.sh"), commands);
    let step = shell(&format!("bash {}/tmp/try.sh", site.root.display()));
    site.turn(&[&["--approve", "all"], flags].concat(), [step]).remove(0)
}

/// The same as an ordinary user, to whom the site belongs meanwhile.
pub fn ordinary_script(site: &Site, flags: &[&str], commands: &str) -> String {
    if !is_root() {
        return script(site, flags, commands);
    }
    site.write(site.root.join("tmp/try.sh"), commands);
    site.sh(&format!("chown -R {NOBODY}:{NOBODY} ..; ln {ELPIS} ../elpis || cp {ELPIS} ../elpis"));
    site.server.play([shell(&format!("bash {}/tmp/try.sh", site.root.display()))]);
    let arguments = [&["exec", "--approve", "all", "go"], flags].concat();
    let mut elpis = site.program(site.root.join("elpis").to_str().unwrap(), &arguments);
    std::os::unix::process::CommandExt::uid(&mut elpis, NOBODY);
    std::os::unix::process::CommandExt::gid(&mut elpis, NOBODY);
    Ran::of(elpis.env("PATH", "/usr/bin:/bin").spawn().unwrap()).ended(0);
    site.sh("rm ../elpis; chown -R 0:0 ..");
    site.server.last().results().remove(0)
}

/// A site in `api/`. The branch `next` changes `web/` too, and `near` does not.
fn monorepo() -> Site {
    let mut site = site();
    site.sh("mkdir api web; echo 1 | tee api/a > web/w; git add .; git commit -qm one; \
         git switch -qc near; echo 2 > api/a; git commit -qam near; \
         git switch -qc next; echo 2 > web/w; git commit -qam next; git switch -q main");
    site.work = site.work.join("api");
    site
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn git_does_not_start_what_would_change_a_sibling_folder() {
    let site = monorepo();
    let commands = [
        "git checkout next",
        "git -C .. switch -c topic next",
        "git merge next",
        "git rebase next",
        "git reset --hard next",
        "git cherry-pick next",
        "git pull . next",
    ];
    for result in site.act(commands.map(shell)) {
        has_all(result, &["web/w", "[exit 1]", "before it changed anything"]);
    }
    assert_eq!(site.sh("git status -sb; cat a"), "## main\n1\n");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn git_works_from_a_subfolder_while_it_stays_there() {
    let site = monorepo();
    let commands = "git checkout -q near && git switch -qc topic && echo 3 > a && git stash -q && \
         git stash pop -q && git commit -qam three && git checkout next -- a";
    assert_eq!(script(&site, &[], commands), "[exit 0]\n[changed: api/a]");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn harmless_settings_are_written() {
    for run in [script, ordinary_script] {
        let site = site();
        site.sh("git clone -q --bare . ../tmp/up; git remote add old x");
        let commands = "git remote add origin $TMPDIR/up && git fetch -q origin && \
             git switch -qc topic origin/main && git config user.name Ada && git remote remove old";
        assert_eq!(run(&site, &[], commands), "[exit 0]");
        let saved = site.sh("git config user.name; git config branch.topic.remote; git remote");
        assert_eq!(saved, "Ada\norigin\norigin\n");
        lacks(site.sh("ls -A ../tmp .git"), ".elpis-");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_setting_that_runs_a_program_never_reaches_the_real_file() {
    let site = site();
    let commands = "git config core.fsmonitor x; git config include.path y; \
         git remote add a ext::z; git config user.name Ada";
    site.server.play([shell(commands)]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "core.fsmonitor");
    has_all(&site.server.last().results()[0], &["core.fsmonitor", "include.path", "remote.a.url"]);
    let saved = site.read(".git/config");
    has(&saved, "Ada");
    for part in ["fsmonitor", "include", "ext::"] {
        lacks(&saved, part);
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn submodules_and_nested_repositories_are_guarded_too() {
    let site = site();
    site.sh("git clone -q . ../up; git -c protocol.file.allow=always submodule -q add ../up sub; \
         git init -q nested; git -C nested config alias.mine status");
    let commands = "git init -q fresh; for r in sub nested fresh; do (cd $r; \
         git config core.fsmonitor x; git config user.name Ada; \
         echo x > $(git rev-parse --git-dir)/hooks/pre-commit); done; mv nested moved";
    has(script(&site, &[], commands), "did not keep");
    for git in [".git/modules/sub", "moved/.git", "fresh/.git"] {
        has(site.read(format!("{git}/config")), "Ada");
        lacks(site.read(format!("{git}/config")), "fsmonitor");
        assert!(!site.exists(format!("{git}/hooks/pre-commit")));
    }
    has(site.read("moved/.git/config"), "mine");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_clone_and_a_worktree_raise_no_alarm() {
    let commands = "git clone -q . copy && git worktree add -q tree && \
         git -c protocol.file.allow=always submodule -q add ./copy sub";
    let site = site();
    site.sh("git remote add origin $PWD");
    let changed = ".gitmodules, copy/calc.py, sub/calc.py, tree/calc.py";
    assert_eq!(script(&site, &[], commands), format!("[exit 0]\n[changed: {changed}]"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn without_namespaces_hooks_and_settings_are_taken_back() {
    let mut site = site();
    site.set("ELPIS_TEST_NO_NAMESPACES", "1");
    site.write(".git/hooks/pre-push", "mine");
    let commands = "git config core.pager x; echo theirs > .git/hooks/pre-push";
    has_all(script(&site, &[], commands), &["core.pager", "pre-push"]);
    lacks(site.read(".git/config"), "pager");
    assert_eq!(site.read(".git/hooks/pre-push"), "mine");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_rebase_goes_on_with_the_message_as_it_is() {
    let site = site();
    site.sh("git switch -qc topic; echo a > calc.py; git commit -qam mine; git switch -q main; \
         echo b > calc.py; git commit -qam theirs; git rebase main topic || true");
    let commands = "echo c > calc.py; git add calc.py; git rebase --continue";
    has(script(&site, &[], commands), "[exit 0]");
    assert_eq!(site.sh("git log -2 --format=%s"), "mine\ntheirs\n");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_worktree_in_a_hidden_folder_is_not_pruned() {
    let site = site();
    site.sh("git worktree add -q ~/.codex/kept; git worktree add -q ../gone; rm -r ../gone");
    script(&site, &[], "git worktree prune");
    assert_eq!(site.sh("ls .git/worktrees; git -C ~/.codex/kept status -s"), "kept\n");
}

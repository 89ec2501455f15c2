//! git in the sandbox, where a deny rule closes files that it tracks.

use serde_json::json;

use crate::sandbox::{NOBODY, is_root, site};
use crate::sandbox_git::{ordinary_script, script};
use crate::support::*;

const LAST_COMMIT: &str = "git show --format= --name-status";

fn site_with_denied_files() -> Site {
    let site = site();
    let deny = ["Read(./.env)", "Read(./.env.*)", "Read(./secrets/**)"];
    site.write(".claude/settings.json", json!({"permissions": {"deny": deny}}).to_string());
    site.write(".gitignore", ".env\n*.key\n");
    for name in [".env", ".env.example", "secrets/README.md", "secrets/a.key", "secrets/bin/run"] {
        site.write(name, "DUMMY\n");
    }
    site.sh("chmod +x secrets/bin/run; ln -s README.md secrets/link; touch secrets/.gitkeep; \
         git add .; git commit -qm denied");
    site
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn git_works_beside_denied_files_that_have_not_changed() {
    for run in [script, ordinary_script] {
        let site = site_with_denied_files();
        let commands = "set -e; echo x > calc.py; git status -s; git stash -q; git stash pop -q; \
             git commit -qam one; echo y > new; git add -A; git commit -qm two; git status -s";
        has(run(&site, &[], commands), " M calc.py\n[exit 0]");
        assert_eq!(site.sh("git diff --name-status HEAD~2"), "M\tcalc.py\nA\tnew\n");
        assert_eq!(site.sh("git status -s; git ls-files -v | sed /^H/d"), "");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_denied_file_that_was_only_touched_has_not_changed() {
    let site = site_with_denied_files();
    site.sh("touch -d yesterday .env.example secrets/.gitkeep secrets/README.md secrets/bin/run");
    assert_eq!(script(&site, &[], "git status -s"), "[exit 0]");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_stand_in_cannot_be_read_or_changed() {
    for run in [script, ordinary_script] {
        let site = site_with_denied_files();
        let commands = "for f in .env.example secrets/README.md secrets/a.key; do \
             chmod 644 $f || cat $f || echo x > $f || rm $f || echo held; done 2>/dev/null";
        assert_eq!(run(&site, &[], commands), "held\nheld\nheld\n[exit 0]");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn an_untracked_file_in_a_denied_folder_is_said_to_be_closed() {
    has(script(&site_with_denied_files(), &[], "cat secrets/a.key"), "deny rules closes");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_denied_file_that_git_would_have_to_read_is_named_with_its_rule() {
    for (name, status) in [(".env.example", " M"), (".env.new", "??")] {
        let site = site_with_denied_files();
        site.write(name, "DUMMY too\n");
        let seen = script(&site, &[], "echo x > calc.py; git status -s; git add -A");
        has_all(&seen, &[&format!("{status} {name}"), "deny Read(./.env.*)", "`git add PATH`"]);
        script(&site, &[], "git add calc.py; git commit -qm one");
        assert_eq!(site.sh(LAST_COMMIT), "M\tcalc.py\n");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn root_in_another_users_workspace_records_nothing_false() {
    if !is_root() {
        return;
    }
    let site = site_with_denied_files();
    site.sh(&format!("git config --global safe.directory '*'; chown -R {NOBODY} ."));
    let seen = script(&site, &[], "echo x > calc.py; git add secrets; git add -A; git add calc.py");
    has(seen, "`git add PATH`");
    assert_eq!(site.sh("git diff --cached --name-status"), "M\tcalc.py\n");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn gits_reading_commands_withhold_a_denied_file_when_all_is_approved() {
    let site = site_with_denied_files();
    for result in site.turn(&["--approve", "all"], [shell("git show"), shell("git log -p")]) {
        has(&result, "+*.key");
        lacks(result, "DUMMY");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_user_is_told_when_there_are_too_many_names_to_find_every_denied_file() {
    let site = site();
    site.write(".gitignore", "many\n");
    site.write("many/deep/secret.txt", "DUMMY\n");
    let warnings = || {
        site.server.play([shell("true"), shell("true")]);
        let ran =
            site.ok(&["exec", "--approve", "all", "--deny", "read_file(**/secret.txt)", "go"]);
        ran.err.matches("50,000 names").count()
    };
    assert_eq!(warnings(), 0);
    site.sh("cd many && seq 50000 | xargs touch");
    assert_eq!(warnings(), 1);
}

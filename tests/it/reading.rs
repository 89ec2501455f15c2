//! Commands that only read: what runs unasked, and what it is never shown.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const REFUSED: &str = "needs the user's approval";

fn unasked(site: &Site, flags: &[&str], lines: &[&str]) -> Vec<String> {
    site.turn(flags, [lines.iter().fold(Step::default(), |step, line| step.with(shell(line)))])
}

fn repository() -> Site {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm start");
    site
}

#[test]
fn everyday_readers_work_unasked() {
    if !has_sandbox() {
        return;
    }
    let lines = [
        "grep -rn 'a - b' . | head",
        "find . -name '*.py' | xargs cat",
        "for f in *.py; do tail -1 $f; done",
        "sed -n 2p calc.py | awk '{print $0}' | sort",
        "git show",
        "git blame -L 2,2 calc.py",
        "git show HEAD:calc.py",
        "git status --short && git log -p | grep return",
        "git grep return",
        "diff <(echo) calc.py; true",
    ];
    for result in unasked(&repository(), &[], &lines) {
        has_all(&result, &["return a - b", "[exit 0]"]);
        lacks(result, "denied");
    }
}

#[test]
fn secrets_and_denied_paths_are_withheld_at_any_depth() {
    if !has_sandbox() {
        return;
    }
    let site = repository();
    site.write(".gitignore", "a\n");
    site.write("a/b/c/d/.env", "TOKEN=MARKER");
    site.write("a/b/c/d/plain", "TOKEN=plain");
    site.write("customers/x/list", "TOKEN=MARKER");
    site.write("../home/notes", "TOKEN=MARKER");
    site.sh("ln -s ../home/notes link");
    let lines = [
        "grep -R TOKEN .",
        "find . -type f | xargs grep TOKEN",
        "cat */*/*/*/.e?? */*/*/*/* */*/l*",
        "git status; grep -r TOKEN .",
        "for f in a/b/c/d/plain lin?; do cat $f; done",
    ];
    for result in unasked(&site, &["--deny", "read_file(customers/**)"], &lines) {
        lacks(&result, "MARKER");
        assert!(result.contains("TOKEN=plain") || result.contains(REFUSED), "{result}");
    }
    has(&unasked(&site, &[], &lines[..1])[0], "withheld");
}

#[test]
fn a_file_that_tells_of_a_denial_is_not_taken_for_one() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.write("log", "open: Permission denied\n");
    for result in unasked(&site, &[], &["cat log", "tac log"]) {
        has(&result, "Permission denied");
        lacks(result, "withheld");
    }
}

#[test]
fn gits_objects_give_no_secret_away() {
    if !has_sandbox() {
        return;
    }
    let site = repository();
    site.write(".gitattributes", "* diff\n");
    site.write("deep/er/Server.PEM", "MARKER\n");
    site.write("customers/list", "MARKER too\n");
    site.write("plain", "shown\n");
    site.sh("git add .; git commit -qm add; git rm -rq deep customers plain; git commit -qm drop");
    let blob = site.sh("git rev-parse HEAD~:customers/list");
    let flags = ["--deny", "read_file(customers/**)"];
    for result in unasked(&site, &flags, &["git log -p", "git show", "git diff HEAD~"]) {
        has(&result, "shown");
        lacks(result, "MARKER");
    }
    let by_id = format!("git show {}", blob.trim());
    let lines = [&by_id, "git show HEAD~:customers/list", "git diff HEAD~^{tree} HEAD"];
    for result in unasked(&site, &flags, &lines) {
        has(result, "Refused");
    }
}

#[test]
fn git_sees_a_tracked_secret_as_it_is() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.write(".npmrc", "token=MARKER\n");
    site.sh("git init -q; git add .; git commit -qm start; touch -d tomorrow .npmrc");
    let results = unasked(&site, &[], &["git status --short", "git diff", "git diff; cat .n*"]);
    assert_eq!(results[..2], ["[exit 0]", "[exit 0]"]);
    has(&results[2], REFUSED);
}

#[test]
fn nothing_of_a_repositorys_runs_unasked() {
    if !has_sandbox() {
        return;
    }
    let site = repository();
    site.sh(
        "git init -q --bare there; git init -q nested; echo '* diff=x filter=x' > .gitattributes; \
         git config core.fsmonitor 'echo RAN >&2'; git config diff.x.textconv 'echo RAN'; \
         git config diff.x.command 'echo RAN'; git config core.pager 'echo RAN'; echo y >> calc.py",
    );
    let lines = ["git status", "git diff", "cd there && git status", "git -C nested status"];
    let results = unasked(&site, &[], &lines);
    has_each(&results, &["calc.py", "+y", REFUSED, REFUSED]);
    lacks(results.concat(), "RAN");
    site.sh("git config filter.x.clean 'echo RAN >&2'");
    has(&unasked(&site, &[], &["git status"])[0], REFUSED);
}

#[test]
fn git_reads_from_a_subfolder_of_a_linked_worktree() {
    if !has_sandbox() {
        return;
    }
    let site = repository();
    site.sh("git worktree add -q ../linked; mkdir ../linked/api; echo y >> ../linked/calc.py");
    let result = &unasked(&site, &["-C", "../linked/api"], &["git status -sb; git diff"])[0];
    has_all(result, &["## linked", "+y", "[exit 0]"]);
}

#[test]
fn installed_dependencies_can_be_read() {
    let site = Site::new();
    site.write("../home/.cargo/registry/src/itoa/lib.rs", "fn itoa() {}\n");
    let path = "~/.cargo/registry/src/itoa/lib.rs";
    let results = site.turn(&[], [read(path), shell(&format!("grep -r itoa {path}"))]);
    has(&results[0], "fn itoa");
    has(&results[1], if has_sandbox() { "fn itoa" } else { REFUSED });
}

#[test]
fn a_search_from_the_home_skips_credential_stores() {
    let site = Site::new();
    site.write("../home/.kube/config", "token: MARKER\n");
    site.write("../home/notes", "token: plain\n");
    let steps = [call("grep_search", json!({"query": "token"})), read(".kube/config")];
    let results = site.turn(&["-C", "../home"], steps);
    has_each(&results, &["token: plain", REFUSED]);
    lacks(results.concat(), "MARKER");
}

#[test]
fn a_rename_needs_leave_to_read_its_source() {
    let site = Site::new();
    site.write("customers/list", "a\n");
    let patch = "--- a/customers/list\n+++ b/list\n@@ -1 +1 @@\n-a\n+b\n";
    let flags = ["--approve", "all", "--deny", "read_file(customers/**)"];
    has(&site.turn(&flags, [call("apply_patch", json!({"patch": patch}))])[0], "user's rule");
    assert!(!site.exists("list"));
}

#[test]
fn our_key_is_removed_from_children_under_any_name() {
    let mut site = Site::new();
    site.set("MY_TOKEN", KEY);
    assert_eq!(site.act([shell("printenv MY_TOKEN")]), ["[exit 1]"]);
}

#[test]
fn a_heading_that_names_a_subfolder_is_refused() {
    let site = repository();
    site.write("api/a", "");
    site.write("../home/.elpis/rules", format!("[{}/api]\ndeny edit_file\n", site.work.display()));
    has(site.run(&["exec", "go"]).ended(2).err, &format!("Write [{}]", site.work.display()));
}

/// Whatever runs unasked is run again with no sandbox, where a write would show.
#[test]
fn nothing_that_writes_runs_unasked() {
    if !has_sandbox() {
        return;
    }
    let programs = "sed|sed -n|awk|sort|uniq|find .|tail|xxd|git diff|git log|git branch|git tag|\
        xargs|cat|printf|for f in a; do cat|cat <<E";
    let pieces = " calc.py| m| -o| -om| --output=m| -i| p| 'w m'| 's/a/b/w m'| -e| '{print}'|\
        \x20'{print > \"m\"}'| -delete| -fprint| -exec| touch| {} +| --| *| > m| -n|; done|\nE\n|\
        \x20$(touch m)|\n| -l| -";
    let programs: Vec<&str> = programs.split('|').collect();
    let pieces: Vec<&str> = pieces.split('|').collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut lines = std::collections::BTreeSet::new();
    for _ in 0..900 {
        let mut line = programs[random.usize(..programs.len())].to_owned();
        for _ in 0..random.usize(1..4) {
            line += pieces[random.usize(..pieces.len())];
        }
        lines.insert(line);
    }
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    let site = repository();
    let results = unasked(&site, &[], &lines);
    let before = tree(&site.work.join(".git/refs"));
    let mut ran = 0;
    for (line, _) in lines.iter().zip(results).filter(|(_, result)| !result.contains(REFUSED)) {
        site.program("bash", &["-c", line]).stdin(std::process::Stdio::null()).output().unwrap();
        assert_eq!(site.sh("git status --short"), "", "{line}");
        assert_eq!(tree(&site.work.join(".git/refs")), before, "{line}");
        ran += 1;
    }
    assert!(ran > 50, "only {ran} ran, which proves little");
}

/// Whether a recorded command only reads the workspace. A model wrote these patterns after reading
/// the recordings, and no person has checked them. They share no code with the policy, and name
/// what does more than read, so a reader that the policy does not know counts against it.
fn is_labelled_reading(line: &str) -> bool {
    let does_more = regex::Regex::new(concat!(
        r"(?m)(^|[;&|(] *|rtk )(\w+=\S+ +)*(go|gofmt|golangci-lint|mise|npm|npx|pnpm|bun|node|",
        r"python3?|pytest|pip|gh|rm|cp|mv|mkdir|chmod|touch|code|ed|patch|curl|make|\./\S+|bin/\S+)",
        r"( |$)|git (-C \S+ )?(add|commit|push|pull|fetch|checkout|mv|rm|tag|stash|restore|reset|",
        r"apply|rebase|merge)\b|sed -i|(^|\s)>>? *[\w/]|~/|/tmp/"
    ));
    !does_more.unwrap().is_match(line)
}

#[test]
#[ignore = "needs ELPIS_TEST_DATA"]
fn most_recorded_commands_that_only_read_run_unasked() {
    let folder = Path::new(&std::env::var_os("ELPIS_TEST_DATA").unwrap()).join("trajectories");
    let site = repository();
    let mut recorded = Vec::new();
    for entry in folder.read_dir().unwrap() {
        for line in std::fs::read_to_string(entry.unwrap().path()).unwrap().lines() {
            let event: Value = serde_json::from_str(line).unwrap_or_default();
            if let Some(command) = event["args"]["command"].as_str() {
                recorded.push(command.replace("/repo", &site.work.display().to_string()));
            }
        }
    }
    let total = recorded.len();
    recorded.retain(|line| is_labelled_reading(line));
    let mut asked = 0;
    for line in &recorded {
        if unasked(&site, &[], &[line])[0].contains(REFUSED) {
            eprintln!("asks: {line}");
            asked += 1;
        }
    }
    let reading = recorded.len();
    eprintln!("{} of {reading} reading commands run unasked, of {total} in all", reading - asked);
    assert!(asked * 10 <= reading);
}

//! Package managers, path rules and older systems in the sandbox, and what is said of a denial.

use serde_json::json;

use crate::sandbox::site;
use crate::sandbox_git::{ordinary_script, script};
use crate::support::*;

fn doctor(site: &Site) -> String {
    site.run(&["doctor"]).out
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_cache_is_used_and_cannot_be_poisoned() {
    for run in [script, ordinary_script] {
        let site = site();
        let caches = "~/.npm ~/.cargo/registry ~/.cache/go-build ~/.cache/uv ~/go/pkg \
             ~/.local/share/pnpm/store ~/.bun/install/cache ~/.cache/pre-commit";
        site.sh(&format!("for c in {caches}; do mkdir -p $c; echo real > $c/f; done"));
        let poison = format!("for c in {caches}; do cat $c/f; echo bad > $c/f; done");
        assert_eq!(run(&site, &[], &poison), "real\n".repeat(8) + "[exit 0]");
        let show = format!("for c in {caches}; do cat $c/f; done");
        assert_eq!(site.sh(&show), "real\n".repeat(8));
        // The next session has what this one fetched.
        assert_eq!(run(&site, &[], &show), "bad\n".repeat(8) + "[exit 0]");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn what_a_command_fetched_can_be_read_unasked() {
    let site = site();
    site.sh("mkdir ~/.cargo");
    let sources = "~/.cargo/registry/src";
    script(&site, &[], &format!("mkdir -p {sources}/itoa; echo fetched > {sources}/itoa/lib.rs"));
    let steps = [
        read(&format!("{sources}/itoa/lib.rs")),
        call("list_dir", json!({"path": sources})),
        call("grep_search", json!({"query": "fetched", "path": sources})),
        shell(&format!("grep -r fetched {sources}")),
    ];
    let found = "registry/src/itoa/lib.rs:";
    has_each(&site.turn(&[], steps), &["fetched", "itoa/", found, found]);
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_link_in_a_layer_opens_nothing_to_readers() {
    let site = site();
    site.sh("mkdir ~/.cargo; echo DUMMY > ~/notes");
    script(&site, &[], "ln -s ~ ~/.cargo/registry/src");
    let notes = "~/.cargo/registry/src/notes";
    let results = site.turn(&[], [read(notes), shell(&format!("cat {notes}"))]);
    has_each(&results, &["does not exist", "Permission denied"]);
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_pnpm_project_can_start_a_store_in_the_usual_place() {
    let site = site();
    site.write("pnpm-lock.yaml", "");
    let start = "mkdir -p ~/.local/share/pnpm/store/v10 ~/.cache/pnpm/metadata";
    assert_eq!(script(&site, &[], start), "[exit 0]");
    assert_eq!(site.sh("ls ~/.local/share/pnpm/store"), "");
}

#[test]
#[ignore = "needs Landlock, user namespaces and node"]
fn a_folder_that_node_could_not_make_is_explained() {
    let make = "node -e 'fs.promises.mkdir(os.homedir() + `/a/b`, {recursive: true})'";
    has(script(&site(), &[], make), "The sandbox refused a write");
}

#[test]
#[ignore = "needs Landlock, user namespaces and cargo"]
fn cargo_fetches_a_dependency() {
    let mut site = site();
    let rustup = std::env::home_dir().unwrap().join(".rustup").display().to_string();
    site.set("RUSTUP_HOME", &std::env::var("RUSTUP_HOME").unwrap_or(rustup));
    site.sh("mkdir ~/.cargo; cargo new -q --lib ../dep; cargo init -q --name app; \
         cd ../dep; git add .; git commit -qm dep");
    let commands =
        format!("cargo add -q dep --git file://{}/dep && cargo check -q", site.root.display());
    assert_eq!(script(&site, &[], &commands), "[exit 0]\n[changed: Cargo.lock, Cargo.toml]");
    assert_eq!(site.sh("ls ~/.cargo/git"), "");
}

#[test]
#[ignore = "needs Landlock, user namespaces and npm"]
fn npm_installs_from_the_users_cache() {
    let site = site();
    site.write("../dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#);
    site.write("package.json", "{}");
    site.write("../home/.npmrc", "offline=true\nupdate-notifier=false\naudit=false\n");
    site.sh("npm pack ../dep; npm install ./dep-1.0.0.tgz; rm -r dep-1.0.0.tgz node_modules");
    has(script(&site, &[], "npm ci"), "[exit 0]");
    assert!(site.exists("node_modules/dep"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_mirror_stays_and_its_token_is_hidden() {
    let site = site();
    let npm = "registry=http://127.0.0.1:1/npm\n//127.0.0.1:1/:_authToken=DUMMY\n_auth = DUMMY==\n";
    site.write("../home/.npmrc", npm);
    site.write("../home/.pip/pip.conf", "[global]\nindex-url = http://me:DUMMY@127.0.0.1:1/pip\n");
    let seen = script(&site, &[], "cat ~/.npmrc ~/.pip/pip.conf");
    has_all(&seen, &["http://127.0.0.1:1/npm", "http://127.0.0.1:1/pip"]);
    lacks(seen, "DUMMY");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_rule_against_reading_holds_for_any_program() {
    for run in [script, ordinary_script] {
        let site = site();
        site.write("customers/a.csv", "DUMMY");
        site.sh("git add .; git commit -qm customers");
        site.write("deep/er/b.dump", "DUMMY");
        let rules = ["--deny", "read_file(customers/**)", "--deny", "read_file(*.dump)"];
        let commands = "cat customers/a.csv deep/er/b.dump; mv customers c; cat c/a.csv; \
             echo x > calc.py; git commit -qam more";
        let seen = run(&site, &rules, commands);
        lacks(&seen, "DUMMY");
        has(seen, "deny rules closes");
        assert_eq!(site.sh("git show --format= --name-only"), "calc.py\n");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_rule_against_editing_leaves_a_path_readable() {
    let site = site();
    site.write("db/a.sql", "old\n");
    let commands = "cat db/a.sql; echo new > db/a.sql; rm -r db";
    has_all(
        script(&site, &["--deny", "edit_file(db/**)"], commands),
        &["old", "deny rules closes"],
    );
    assert_eq!(site.read("db/a.sql"), "old\n");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_denial_is_explained_however_the_command_ends() {
    let slow = json!({"command": "touch ../new; sleep 9", "timeout": 1});
    let steps = [
        shell("touch ../new 2>&1 | tail -1"),
        shell("echo x > ../new; true"),
        call("run_terminal_cmd", slow),
    ];
    for result in site().act(steps) {
        has_all(result, &["refused a write to", "/new", "`escalate`"]);
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn output_that_only_quotes_a_denial_raises_no_alarm() {
    let site = site();
    site.write("log", "touch: cannot touch '/etc/x': Read-only file system\n");
    site.write("code", "assert error == \"Network is unreachable\"\n");
    let commands =
        ["cat log; sleep 0", "grep -rn Read-only . ; false", "perl -pe 1 code; false", "./calc.py"];
    for result in site.act(commands.map(shell)) {
        lacks(result, "sandbox");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_first_landlock_is_named_when_a_move_fails() {
    for run in [script, ordinary_script] {
        let mut site = site();
        site.set("ELPIS_TEST_LANDLOCK", "1");
        has(doctor(&site), "cross-device link");
        let commands = "mkdir d; perl -e 'rename \"calc.py\", \"d/c\" or die $!'";
        has(run(&site, &[], commands), "Landlock refuses to move");
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn an_older_landlock_is_named_when_a_unix_socket_fails() {
    let mut site = site();
    site.set("ELPIS_TEST_LANDLOCK", "4");
    let commands = "perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0 or die \"socket: $!\"'";
    has(script(&site, &[], commands), "tell Unix sockets apart");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn without_namespaces_a_refused_port_leads_to_the_remedy() {
    for run in [script, ordinary_script] {
        let mut site = site();
        site.set("ELPIS_TEST_NO_NAMESPACES", "1");
        has_all(doctor(&site), &["AppArmor", "Docker"]);
        let commands = "perl -MSocket -e 'socket S, AF_INET, SOCK_STREAM, 0 or die \"socket: $!\"'";
        has(run(&site, &[], commands), "no user namespaces");
    }
}

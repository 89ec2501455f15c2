//! The shell, the end of children, the sandbox and MCP servers.

use std::time::Duration;

use serde_json::json;

use crate::site::{Site, elpis};
use crate::support::checks::{eventually, has, has_all, lacks};
use crate::support::step::{call, read, shell};

#[test]
fn a_line_reaches_bash_as_it_was_written() {
    let site = Site::new();
    let long = "x".repeat(12_000);
    let line = format!(r#"printf '%s|' 'a\\b' "it's" '"*"' 中文 {long} > out.txt"#);
    site.turn(&[], [shell(&line)]);
    assert_eq!(site.read("out.txt"), format!(r#"a\\b|it's|"*"|中文|{long}|"#));
}

#[test]
fn a_part_that_failed_is_named_although_the_line_succeeded() {
    let results = Site::new().turn(&[], [shell("cd missing; echo went on")]);
    has_all(&results[0], &["went on", "`cd missing` exited 1"]);
}

#[test]
fn a_command_ends_when_elpis_is_killed() {
    let site = Site::new();
    site.server.play([shell("while ((SECONDS < 120)); do echo $((++n)) > beat; done")]);
    let mut elpis = site.command(&["exec", "--approve", "all", "go"]).spawn().unwrap();
    assert!(eventually(|| site.work.join("beat").exists()));
    elpis.kill().unwrap();
    elpis.wait().unwrap();
    assert!(eventually(|| {
        _ = std::fs::remove_file(site.work.join("beat"));
        std::thread::sleep(Duration::from_millis(500));
        !site.work.join("beat").exists()
    }));
}

#[test]
fn a_script_on_the_path_serves_mcp() {
    let mut site = Site::new();
    let bin = site.home.join("bin");
    std::fs::create_dir(&bin).unwrap();
    // As npm installs `npx`: a script for Unix, and one for `cmd` beside it.
    let program = elpis().display().to_string();
    std::fs::write(bin.join("serve"), format!("#!/bin/sh\nexec '{program}' \"$@\"\n")).unwrap();
    std::fs::write(bin.join("serve.cmd"), format!("@\"{program}\" %*\r\n")).unwrap();
    #[cfg(unix)]
    std::fs::set_permissions(
        bin.join("serve"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let folders = std::env::split_paths(&site.env["PATH"]).chain([bin]);
    site.env.insert("PATH", std::env::join_paths(folders).unwrap());
    site.write("calc.py", "def add_numbers(a, b):\n    return a + b\n");
    site.ok(&["mcp", "add", "own", "--", "serve", "mcp", "serve"]);
    let search = call("mcp__own__codebase_search", json!({"query": "add_numbers"}));
    has(&site.turn(&["--allow", "mcp__own"], [search])[0], "calc.py");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no sandbox")]
#[cfg_attr(target_os = "linux", ignore = "needs Landlock and user namespaces")]
fn the_sandbox_opens_the_workspace_and_closes_hooks_and_credentials() {
    let mut site = Site::new();
    site.env.insert("ELPIS_SANDBOX", "workspace".into());
    site.write(".git/objects/none", "");
    site.write(".git/hooks/none.sample", "");
    site.write("../home/Library/Keychains/login", "private-key");
    let attempts = "echo kept > note; echo x > .git/hooks/pre-commit; mv .git/hooks .git/old; \
        cat ~/Library/Key*/login";
    site.write("attempts.sh", attempts);
    let results = site.turn(&[], [shell("bash attempts.sh"), read("note")]);
    has(&results[1], "kept");
    lacks(&results[0], "private-key");
    assert_eq!(site.work.join(".git/hooks").read_dir().unwrap().count(), 1);
}

#[test]
#[cfg(windows)]
fn without_git_bash_a_command_says_how_to_get_it_and_all_else_works() {
    let mut site = Site::new();
    site.env.insert("GIT_BASH_PATH", site.home.join("none.exe").into());
    site.write("a.txt", "readable");
    let results = site.turn(&[], [shell("echo hello"), read("a.txt")]);
    has(&results[0], "winget install Git.Git");
    has(&results[1], "readable");
    has_all(site.ok(&["doctor"]), &["winget install Git.Git", "no sandbox here"]);
}

#[test]
fn a_rule_about_a_program_holds_for_its_other_spellings() {
    let lines = ["Git push", "git.exe push", "BASH.exe -c 'git push'"];
    for result in Site::new().turn(&["--deny", "run_terminal_cmd(git push *)"], lines.map(shell)) {
        has(result, "git push *");
    }
}

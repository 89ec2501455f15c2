//! A command's result, and its description, tell the truth.

use serde_json::json;

use crate::support::*;

#[test]
fn the_part_that_failed_is_named_and_the_status_stays() {
    let failed = "[exit 0; `sh check` exited 1]";
    let cases = [
        ("sh check | tail", failed),
        ("cd . && sh check 2>&1 | tail -20; echo done", failed),
        ("sh check || true", failed),
        ("set -e; sh check | tail", failed),
        ("time sh check | tail", failed),
        ("(sh check; true) >/dev/null 2>&1 | cat", failed),
        ("sh check <<EOF | tail\nx\nEOF", failed),
        ("for i in 1 2; do sh check; done; true", failed),
        ("true; sh check", "[exit 1]"),
        ("yes | head -1", "[exit 0]"),
        ("python3 -c 'while 1: print(1)' | head -1", "[exit 0]"),
        ("grep none check | cat", "[exit 0]"),
        ("if sh check; then :; elif sh check; then :; fi; while sh check; do :; done", "[exit 0]"),
    ];
    let site = Site::new();
    site.sh("echo 'exit 1' > check");
    let results = site.act(cases.map(|(line, _)| shell(line)));
    for (index, (line, remark)) in cases.into_iter().enumerate() {
        assert_eq!(results[index].lines().last(), Some(remark), "{line}");
    }
}

#[test]
fn a_failed_part_has_the_mark_of_failure() {
    let site = Site::new();
    site.server.play([shell("false | cat")]);
    let pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("false exited 1");
    pty.settle("✗");
}

#[test]
fn a_huge_here_document_runs_and_its_file_is_named() {
    let site = Site::new();
    let line = format!("cat > big <<'EOF'\n{}EOF\nwc -c < big; cat", "a $line's\n".repeat(19_500));
    let results = site.act([call("run_terminal_cmd", json!({"command": line, "stdin": "in"}))]);
    assert_eq!(results, ["195000\nin\n[exit 0]\n[changed: big]"]);
}

#[test]
fn a_command_is_not_told_to_drop_its_colours() {
    let results = Site::new().act([shell("printenv NO_COLOR PYTHONUNBUFFERED")]);
    assert_eq!(results, ["[exit 1]"]);
}

#[test]
fn the_description_follows_the_sandbox() {
    for (flag, told) in [("--network", "network is open"), ("--sandbox=off", "is no sandbox")] {
        let site = Site::new();
        site.turn(&[flag], [shell("true")]);
        let body = site.server.last().body.to_string();
        has(&body, told);
        assert!(!body.contains("new hosts ask"));
    }
}

#[test]
fn each_switch_of_the_network_is_noted_once() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    for (index, word) in ["on", "on", "off"].into_iter().enumerate() {
        pty.ask(&format!("/network {word}"), "network");
        let answer = format!("Answer {index}.");
        site.server.play([say(&answer)]);
        pty.ask("go", &answer);
    }
    let body = site.server.last().body.to_string();
    assert_eq!(body.matches("For each command from now on").count(), 2);
}

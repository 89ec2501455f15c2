//! Each limit, just above, with elpis held to 600 MB and a minute of processor time.

use std::io::Write;

use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;

fn capped(site: &Site, arguments: &[&str], input: &str) -> Ran {
    let mut command = site.program(
        "sh",
        &[&["-c", "ulimit -d 600000; ulimit -t 60; exec \"$@\"", "sh", ELPIS], arguments].concat(),
    );
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    Ran::of(child)
}

fn results(site: &Site, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
    site.server.play(steps);
    let lines = capped(site, &["exec", "--json", "--approve", "all", "go"], "").ended(0).lines();
    lines.iter().filter_map(|line| line["output"].as_str().map(str::to_owned)).collect()
}

#[test]
fn a_command_of_endless_pipes_or_nesting_is_not_understood() {
    let site = Site::new();
    site.write("../home/.elpis/rules", "deny run_terminal_cmd(git push *)\n");
    let commands = ["a|", "$(", ")"].map(|piece| shell(&piece.repeat(10_000)));
    let results = results(&site, commands);
    assert_eq!(results.len(), 3);
    for result in results {
        lacks(result, "syntax error");
    }
}

#[test]
fn a_long_result_is_cut_in_the_middle() {
    let site = Site::new();
    let results = results(
        &site,
        [
            shell("yes | head -c 32001"),
            shell(&format!("yes {} | head -c {}; echo last", "y".repeat(999), 64 * MIB + 1)),
        ],
    );
    for result in &results {
        assert!(result.len() <= 32_000, "{} bytes", result.len());
        has(result, "left out here");
    }
    has(&results[1], "last");
    // The archive keeps 64 MiB of an output.
    assert!(site.database().metadata().unwrap().len() < 66 << 20);
}

#[test]
fn a_command_stops_at_its_timeout() {
    let mut site = Site::new();
    site.set("ELPIS_COMMAND_TIMEOUT", "1");
    has(&results(&site, [shell("sleep 30")])[0], "timed out after 1 s");
}

#[test]
fn a_turn_stops_at_step_200() {
    let site = Site::new();
    site.server.answer_with(|_| call("list_dir", json!({})));
    has(capped(&site, &["exec", "go"], "").ended(3).err, "step 200");
}

fn over_16_mib() -> String {
    "x".repeat(16 * MIB + 1)
}

#[test]
fn a_file_over_16_mib_is_not_edited() {
    let site = Site::new();
    let large = over_16_mib();
    site.write("large", &large);
    has(&results(&site, [edit("large", "x", "y")])[0], "16 MiB");
    assert!(site.read("large") == large);
}

#[test]
fn a_prompt_over_16_mib_is_refused() {
    has(capped(&Site::new(), &["exec"], &over_16_mib()).ended(2).err, "16 MiB");
}

#[test]
fn an_event_over_16_mib_is_refused() {
    let site = Site::new();
    site.server.play([raw(200, "", &format!("data: {}\n\n", over_16_mib()))]);
    has(capped(&site, &["exec", "go"], "").ended(1).err, "16 MiB");
}

#[test]
fn a_file_of_settings_over_1_mib_is_named() {
    for (path, status) in [
        ("../home/.elpis/.env", 2),
        ("../home/.elpis/rules", 2),
        (".mcp.json", 0),
        (".agents/skills/a/SKILL.md", 0),
        ("AGENTS.md", 0),
    ] {
        let site = Site::new();
        site.write(path, " ".repeat(MIB + 1));
        has(
            capped(&site, &["exec", "go"], "").ended(status).err,
            &format!("{} is over the 1 MiB limit", path.rsplit('/').next().unwrap()),
        );
    }
}

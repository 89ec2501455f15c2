//! Each limit, just above, with elpis held to 600 MB and a minute of processor time.

use std::io::Write;

use serde_json::json;

use crate::subagents::{delegate, is_childs};
use crate::support::*;

pub const MIB: usize = 1 << 20;

pub fn capped(site: &Site, arguments: &[&str], input: &str) -> Ran {
    let mut command = site.program(
        "sh",
        &[&["-c", "ulimit -d 600000; ulimit -t 60; exec \"$@\"", "sh", &binary()], arguments]
            .concat(),
    );
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    Ran::of(child)
}

pub fn results(site: &Site, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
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
        (".elpis/hooks.json", 0),
        (".claude/settings.json", 0),
        (".claude/agents/a.md", 0),
        (".codex/agents/a.toml", 0),
        (".codex/config.toml", 0),
        (".cursor/rules/a.mdc", 0),
        (".vscode/mcp.json", 0),
    ] {
        let site = Site::new();
        site.write(path, " ".repeat(MIB + 1));
        let said = capped(&site, &["exec", "go"], "").ended(status).err;
        has(&said, &format!("{} is over the 1 MiB limit", path.rsplit('/').next().unwrap()));
        lacks(&said, ".. ");
    }
}

#[test]
fn a_reply_over_32_mib_is_refused() {
    let site = Site::new();
    let event = json!({"choices": [{"delta": {"reasoning_content": "x".repeat(MIB)}}]});
    site.server.play([raw(200, "", &format!("data: {event}\n\n").repeat(33))]);
    has(capped(&site, &["exec", "go"], "").ended(1).err, "over 32 MiB");
}

#[test]
fn a_pause_of_over_an_hour_is_not_waited_for() {
    let mut site = Site::new();
    site.set("ELPIS_RETRY_TIMEOUT", "100000");
    site.server.play([raw(429, "retry-after: 3601\r\n", "come back later")]);
    has(capped(&site, &["exec", "go"], "").ended(1).err, "come back later");
}

#[test]
fn a_key_over_32_kib_is_not_cut_and_sent() {
    let mut site = Site::new();
    site.env.remove("CHAT_API_KEY");
    site.set("CHAT_API_KEY_COMMAND", "printf %032769d 0");
    has(capped(&site, &["exec", "go"], "").ended(1).err, "printed more than 32.0 KiB");
    assert_eq!(site.server.count(), 0);
}

#[test]
fn a_timeout_of_over_a_day_is_taken() {
    let command = call("run_terminal_cmd", json!({"command": "echo ran", "timeout": 1e300}));
    has(&results(&Site::new(), [command])[0], "ran\n[exit 0]");
}

#[test]
fn an_image_over_64_mib_is_refused() {
    let site = Site::new();
    site.write("a.png", png());
    site.sh(&format!("truncate -s {} a.png", 64 * MIB + 1));
    has(&results(&site, [read("a.png")])[0], "over 64.0 MiB");
}

#[test]
fn an_image_over_256_mib_once_decoded_is_refused() {
    let site = Site::new();
    // A GIF's head gives its size, here 8,193 by 8,192 pixels of four bytes.
    let head = b"GIF89a\x01\x20\x00\x20\x80\0\0\0\0\0\xff\xff\xff";
    site.write("a.gif", [&head[..], b",\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;"].concat());
    has(&results(&site, [read("a.gif")])[0], "too many pixels");
}

#[test]
fn a_notebooks_output_is_cut_at_1500_bytes() {
    let site = Site::new();
    let cell = json!({"cell_type": "code", "source": "x", "outputs": [{"text": "y".repeat(1501)}]});
    site.write("n.ipynb", json!({"cells": [cell], "nbformat": 4}).to_string());
    has(&results(&site, [read("n.ipynb")])[0], "yyy…");
}

#[test]
fn a_notebook_over_16_mib_is_read_as_json_and_says_why() {
    let site = Site::new();
    let cell = json!({"cell_type": "code", "source": vec!["y".repeat(1024); 16 * 1024]});
    site.write("n.ipynb", format!("{:#}", json!({"cells": [cell], "nbformat": 4})));
    has(&results(&site, [read("n.ipynb")])[0], "not as cells: it is over 16 MiB");
}

#[test]
fn a_search_gives_at_most_200_lines_of_context() {
    let site = Site::new();
    site.write("a", format!("hit\n{}", "x\n".repeat(300)));
    let search = call("grep_search", json!({"query": "hit", "context": 201}));
    let found = &results(&site, [search])[0];
    has(found, "a-201-x");
    lacks(found, "a-202-x");
}

#[test]
fn a_glob_says_that_it_has_over_200_matches() {
    let site = Site::new();
    site.sh("seq -f %g.x 201 | xargs touch");
    has(&results(&site, [call("file_search", json!({"query": "*.x"}))])[0], "only 200 are shown");
}

#[test]
fn a_query_says_that_it_has_over_64_words() {
    let query: String = (0..65).map(|number| format!("{} ", 1000 + number)).collect();
    let search = call("codebase_search", json!({"query": query}));
    has(&results(&Site::new(), [search])[0], "first 64 words");
}

#[test]
fn a_question_with_over_10_options_is_refused() {
    let site = Site::new();
    let options: Vec<String> = (0..11).map(|number| number.to_string()).collect();
    site.server.play([call("ask_user", json!({"question": "Which?", "options": options}))]);
    capped(&site, &["--plain"], "go on\n").ended(0);
    has(&site.server.last().results()[0], "at most 10");
}

#[test]
fn a_subagent_stops_at_step_100() {
    let site = Site::new();
    site.server.play([delegate("explore", "look")]);
    site.server.answer_with(|request| match is_childs(request) {
        true => call("list_dir", json!({})),
        false => say("Done."),
    });
    capped(&site, &["exec", "go"], "").ended(0);
    has(&site.server.last().results()[0], "100");
    assert!(site.server.count() <= 103, "{} requests", site.server.count());
}

#[test]
fn a_checkout_over_1_gib_is_not_copied_for_a_subagent() {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm first");
    site.sh(&format!("truncate -s {} large", 1024 * MIB + 1));
    has(&results(&site, [delegate("isolated", "work")])[0], "over 1.0 GiB");
}

#[test]
fn a_worktrees_name_of_over_60_letters_is_refused() {
    has(capped(&Site::new(), &["exec", "-w", &"a".repeat(61), "go"], "").ended(2).err, "up to 60");
}

#[test]
fn the_reason_why_an_answer_does_not_fit_is_cut_at_1500_bytes() {
    let site = Site::new();
    let names: Vec<String> = (0..200).map(|number| format!("field{number}")).collect();
    site.write("schema.json", json!({"required": names}).to_string());
    site.server.answer_with(|_| say("{}"));
    let said = capped(&site, &["exec", "--output-schema", "schema.json", "go"], "").ended(1).err;
    has_all(&said, &["field0", "…"]);
    lacks(&said, "field199");
}

#[test]
fn the_diff_of_over_300_files_counts_the_rest() {
    let site = Site::new();
    results(&site, [shell("for name in $(seq 100 400); do echo text > $name.x; done")]);
    let shown = capped(&site, &["--plain", "-c"], "/diff\nq\n").ended(0);
    has(shown.out + &shown.err, "1 more file changed");
}

#[test]
fn the_loss_of_what_is_too_large_for_undo_is_said() {
    for making in [
        "mkdir data; cd data; seq 1001 | xargs touch",
        "mkdir data; truncate -s 11200000 data/a data/b data/c",
        "truncate -s 16777217 data",
    ] {
        let site = Site::new();
        site.write(".gitignore", "data/\n");
        site.sh(&format!("git init -q; {making}"));
        has(&results(&site, [shell("rm -r data")])[0], "undo cannot bring back: data");
    }
}

#[test]
fn more_than_200_lines_of_context_are_named() {
    let site = Site::new();
    let grep = |lines: u32| call("grep_search", json!({"pattern": "add", "context": lines}));
    let results = results(&site, [grep(200), grep(201)]);
    lacks(&results[0], "at most");
    has(&results[1], "context is at most 200 lines");
}

//! Commands never hang the turn, and never outlive elpis.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// An argument for `sleep` that no other test's process has.
pub fn nap() -> String {
    format!("300.{}", fastrand::u64(1 << 40..))
}

#[test]
fn a_child_left_behind_becomes_a_job_that_can_be_stopped() {
    for wrapper in ["", "setsid"] {
        let site = Site::new();
        let nap = nap();
        let check = format!(
            "grep -las '{}[{}]' /proc/*/cmdline | wc -l",
            &nap[..nap.len() - 1],
            &nap[nap.len() - 1..]
        );
        let results = site.act([
            shell(&format!("{wrapper} sleep {nap} & echo ok")),
            shell(&check),
            call("job", json!({"id": 1, "action": "stop"})),
            shell(&check),
        ]);
        assert_eq!(
            results,
            [
                "ok\n[exit 0; still running in the background as job 1]",
                "1\n[exit 0]",
                "[job 1 was stopped]",
                "0\n[exit 0]"
            ]
        );
    }
}

#[test]
fn nothing_waits_for_a_person() {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm start; \
         git config core.pager 'sleep 300'; git config core.editor 'sleep 300'; \
         echo >> calc.py");
    site.server.play(
        [
            "git -p log --format=%s",
            "git commit -a",
            "cat",
            "printf ASKED > /dev/tty && read x < /dev/tty",
        ]
        .map(shell),
    );
    let pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("Done.");
    has_each(
        &site.server.last().results(),
        &["start\n[exit 0]", "[exit 1]", "[exit 0]", "No such device"],
    );
}

#[test]
fn a_timeout_ends_all_that_the_command_started() {
    let site = Site::new();
    let nap = nap();
    let results = site.act([call(
        "run_terminal_cmd",
        json!({"command": format!("trap '' TERM; setsid sleep {nap} & sleep {nap}"), "timeout": 1}),
    )]);
    has(&results[0], "timed out after 1 s");
    assert!(processes(&nap).is_empty());
}

#[test]
fn no_child_outlives_elpis_however_it_ends() {
    for ending in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let site = Site::new();
        let nap = nap();
        let background = call(
            "run_terminal_cmd",
            json!({"command": format!("setsid sleep {nap}"), "background": true}),
        );
        site.server
            .play([background, shell(&format!("trap '' TERM HUP; touch started; sleep {nap}"))]);
        let child = site.spawn(&["exec", "--approve", "all", "go"]);
        assert!(eventually(|| site.exists("started") && processes(&nap).len() >= 2));
        signal(child.id(), ending);
        Ran::of(child);
        assert!(eventually(|| processes(&nap).is_empty()), "{ending:?}");
    }
}

#[test]
fn a_flood_is_cut_without_being_held_in_memory() {
    let site = Site::new();
    let mut pty = site.ui(&["--approve", "all"]);
    site.server.play([shell("true")]);
    pty.ask("warm up", "Done.");
    let before = memory(pty.pid(), "VmHWM");
    site.server.play([
        shell(
            "echo FIRST; yes '50%' | tr '\\n' '\\r' | head -c 20000000; echo; \
         yes $(seq 30) | head -c 100000000; printf '\\n\\033[1mLAST\\n'",
        ),
        say("Flooded."),
    ]);
    pty.ask("flood", "Flooded.");
    let grown = memory(pty.pid(), "VmHWM") - before;
    assert!(grown < 20 << 10, "{grown} KiB");
    let result = site.server.last().results().pop().unwrap();
    assert!(result.len() <= 32_000, "{} bytes", result.len());
    assert!(result.starts_with("FIRST\n50%\n1 2 3"), "{result}");
    has(&result, "\nLAST\n[exit 0]\n[recall id");
    has(result, "left out");
    assert!(std::fs::metadata(site.database()).unwrap().len() < 70 << 20);
}

#[test]
fn output_is_shown_while_a_command_runs() {
    let site = Site::new();
    site.server.play([shell("echo live$((2+2)); while [ ! -e go ]; do sleep 0.05; done")]);
    let pty = site.ui(&["--approve", "all", "go on"]);
    pty.wait("│ live4");
    site.write("go", "");
    pty.settle("Done.");
}

#[test]
fn a_job_can_be_stopped_from_the_list() {
    let site = Site::new();
    let nap = nap();
    let server = call(
        "run_terminal_cmd",
        json!({"command": format!("echo listen$((1+1)); sleep {nap}"), "background": true}),
    );
    site.server.play([server]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("Done.");
    pty.line("/jobs").dialog("running");
    pty.keys("\x0b").dialog("ended");
    assert!(processes(&nap).is_empty());
}

#[test]
fn nothing_of_one_commands_setting_reaches_the_next() {
    let site = Site::new();
    site.sh("mkdir sub");
    let first = json!({"command": "basename $PWD; echo $X", "cwd": "sub", "env": {"X": "1"}});
    let results =
        site.act([call("run_terminal_cmd", first), shell("ls"), shell("touch made; echo $X")]);
    assert_eq!([&results[0], &results[2]], ["sub\n1\n[exit 0]", "\n[exit 0]\n[changed: made]"]);
    assert!(site.exists("made"));
}

#[test]
fn a_fork_says_that_it_stops_the_jobs() {
    let site = Site::new();
    let nap = nap();
    site.server.play([call(
        "run_terminal_cmd",
        json!({"command": format!("sleep {nap}"), "background": true}),
    )]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    pty.settle("Done.");
    pty.line("/fork copy").settle("copy");
    site.server.play([say("Forked.")]);
    pty.ask("next", "Forked.");
    has(site.server.last().text(), "jobs were stopped");
    assert!(processes(&nap).is_empty());
}

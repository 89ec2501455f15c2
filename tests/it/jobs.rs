//! Jobs can be waited for and typed at, and the model hears of their end.

use serde_json::json;

use crate::support::*;

fn start(command: &str, how: &str) -> Step {
    call("run_terminal_cmd", json!({"command": command, how: true}))
}

fn write(input: &str) -> Step {
    call("job", json!({"id": 1, "action": "write", "input": input, "timeout": 30}))
}

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.05; done; false | cat; echo built";

#[test]
fn waiting_ends_with_the_timeout_or_the_job() {
    let site = Site::new();
    let results = site.act([
        start(UNTIL_GO, "background"),
        call("job", json!({"id": 1, "action": "wait", "timeout": 0.1})),
        shell("touch go"),
        call("job", json!({"id": 1, "action": "wait"})),
    ]);
    assert_eq!(results[1], "[job 1 is running]");
    assert_eq!(results[3], "built\n[job 1 ended: exit 0; `false` exited 1]");
}

#[test]
fn the_model_hears_once_that_a_job_has_ended() {
    let site = Site::new();
    site.act([
        start(UNTIL_GO, "background"),
        start("until [ -e go ]; do sleep 0.05; done; sleep 1", "background"),
        shell("touch go"),
        call("job", json!({"id": 2, "action": "wait"})),
        shell("true"),
    ]);
    let body = site.server.last().body.to_string();
    assert_eq!(body.matches("Background job 1 ended: exit 0").count(), 1);
    assert!(!body.contains("Background job 2"));
}

#[test]
fn python_answers_at_its_terminal() {
    let results = Site::new().act([
        start("python3 -iq", "tty"),
        write("open('/dev/tty').isatty(), 6 * 7\n"),
        write("open('made', 'w').close()\n"),
        write("exit(3)\n"),
    ]);
    has_each(&results[1..], &["(True, 42)", "[changed: made]", "job 1 ended: exit 3"]);
}

#[test]
fn control_c_interrupts_a_job() {
    let results = Site::new().act([start("sleep 300", "tty"), write("\u{3}")]);
    has(&results[1], "job 1 ended: exit 130");
}

#[test]
fn what_is_typed_is_judged_as_a_command() {
    let site = Site::new();
    let flags = ["--approve", "all", "--deny", "run_terminal_cmd(rm *)"];
    let results = site.turn(&flags, [start("cat", "tty"), write("rm calc.py\n"), write("ls\n")]);
    has_each(&results[1..], &["Refused by the user's rule", "ls\nls\n"]);
}

#[test]
fn a_denied_command_cannot_be_typed_in_pieces() {
    let flags = ["--approve", "all", "--deny", "run_terminal_cmd(rm *)"];
    has(&Site::new().turn(&flags, [start("cat", "tty"), write("r")])[1], "approv");
}

#[test]
fn a_job_without_a_terminal_takes_no_input() {
    let results = Site::new().act([start("sleep 300", "background"), write("x\n")]);
    has(&results[1], "Start it with `tty`");
}

#[test]
fn input_that_looks_like_a_read_still_asks() {
    let site = Site::new();
    let flags = ["--allow", "run_terminal_cmd(python3 -iq)"];
    let results = site.turn(&flags, [start("python3 -iq", "tty"), write("ls\n")]);
    has_each(&results, &["as job 1", "approv"]);
}

//! `!command` runs in the user's own shell.

use crate::support::*;

fn with_bash() -> Site {
    let mut site = Site::new();
    site.set("SHELL", "/bin/bash");
    site.write(
        "../home/.bashrc",
        "case $- in *i*) ;; *) return;; esac\necho Greetings\n\
         alias answer='echo $((6 * 7))x'\ntwice() { echo $1$1 >&2; }\n",
    );
    site
}

#[test]
fn aliases_and_functions_work_without_the_noise_of_starting() {
    let site = with_bash();
    let mut pty = site.ui(&[]);
    pty.ask("!answer", "42x");
    let screen = pty.ask("!answer | cat; twice ab", "abab");
    for noise in ["Greetings", "job control", "not found"] {
        lacks(&screen, noise);
    }
}

#[test]
fn another_shell_reads_its_own_file() {
    let mut site = Site::new();
    site.set("SHELL", "/bin/sh");
    site.set("ENV", &site.home.join(".shrc").display().to_string());
    site.write("../home/.shrc", "alias answer='echo $((6 * 7))x'\n");
    site.ui(&[]).ask("!answer", "42x");
}

#[test]
fn a_shell_that_is_gone_leaves_the_usual_one() {
    let mut site = Site::new();
    site.set("SHELL", "/no/such/shell");
    site.ui(&[]).ask("!echo $((6 * 7))x", "42x");
}

#[test]
fn esc_stops_the_whole_line() {
    let site = with_bash();
    let mut pty = site.ui(&[]);
    pty.line("!answer; sleep 600; touch late").wait("42x");
    pty.keys(ESC).settle("Interrupted");
    assert!(!site.exists("late"));
}

#[test]
fn the_models_commands_have_no_aliases() {
    let site = with_bash();
    has(&site.act([shell("answer")])[0], "not found");
}

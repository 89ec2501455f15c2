//! What Esc stops.

use serde_json::json;

use crate::support::*;

#[test]
fn esc_stops_this_turns_job_and_leaves_an_earlier_one() {
    let site = Site::new();
    let [earlier, later] = [1, 2].map(|number| format!("600.{}23{number}", std::process::id()));
    let job = |nap: &str| {
        call("run_terminal_cmd", json!({"command": format!("sleep {nap}"), "background": true}))
    };
    site.server.play([
        job(&earlier),
        say("Serving."),
        job(&later),
        say("On and on").ending(Ending::Hang),
    ]);
    let mut pty = site.ui(&["--approve", "all"]);
    pty.ask("serve", "Serving.");
    pty.line("go on").wait("On and on");
    pty.keys(ESC).settle(&format!("Stopped in the background: sleep {later}"));
    assert!(processes(&later).is_empty());
    assert!(!processes(&earlier).is_empty());

    pty.ask("next", "Done.");
    has(site.server.last().text(), "jobs were stopped: 2.");
}

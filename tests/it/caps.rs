//! What stops a turn that would go on for ever.

use crate::support::*;

/// The model reads one file over and over.
fn looping_site() -> Site {
    let site = Site::new();
    site.server.answer_with(|_| read("calc.py"));
    site
}

#[test]
fn a_project_can_only_lower_a_cap() {
    for (own, projects) in [(2, 5), (5, 2)] {
        let site = looping_site();
        site.write("../home/.elpis/.env", format!("ELPIS_MAX_STEPS={own}"));
        site.write(".env", format!("ELPIS_MAX_STEPS={projects}"));
        site.run(&["exec", "go", "--trust"]).ended(3);
        assert_eq!(site.server.count(), 2);
    }
}

#[test]
fn the_token_budget_stops_a_turn() {
    let site = looping_site();
    has(site.run(&["exec", "go", "--token-budget", "3000"]).ended(3).err, "--token-budget");
    assert!(site.server.count() <= 3, "a request is over 1,000 tokens");
}

#[test]
fn a_cost_cap_needs_a_price() {
    let site = looping_site();
    has(site.run(&["exec", "go", "--max-cost", "0.01"]).ended(2).err, "CHAT_PRICE");
    assert_eq!(site.server.count(), 0);
}

#[test]
fn the_cost_cap_stops_a_turn() {
    let mut site = looping_site();
    site.set("CHAT_PRICE", "3, 0.3, 15");
    has(site.run(&["exec", "go", "--max-cost", "0.01"]).ended(3).err, "--max-cost");
    site.ui(&["--max-cost", "0.01"]).ask("go", "Stopped at --max-cost");
    // Each of the two turns has spent its cent within a few requests.
    assert!(site.server.count() < 17, "{} requests", site.server.count());
}

#[test]
fn a_repeated_failure_stops_a_headless_turn() {
    let site = Site::new();
    site.server.answer_with(|_| shell("rm calc.py"));
    has(site.run(&["exec", "go"]).ended(3).err, "same failing call");
    assert_eq!(site.server.count(), 4, "the call and three repetitions");
}

#[test]
fn a_repeated_denial_stops_a_turn_in_the_terminal() {
    let site = Site::new();
    site.server.answer_with(|_| shell("rm calc.py"));
    site.ui(&["--deny", "run_terminal_cmd"]).ask("go", "same failing call");
}

#[test]
fn a_failure_that_commands_are_mending_is_no_repetition() {
    let site = Site::new();
    site.act(
        (0..5).flat_map(|n| [shell("echo $RANDOM failed; false"), shell(&format!("echo {n} > f"))]),
    );
    assert_eq!(site.read("f"), "4\n");
}

//! What a checkpoint says, and what stays after it.

use super::draft::draft;
use crate::context::system;
use crate::context::testing::{Log, filler};
use crate::protocol::{Change, Changes, Entry, EntryId, Mode, TaskPlan, ToolResult};

const ROOM: u64 = 4000;
const OPENING: &str = "<elpis>Checkpoint: earlier messages are archived, and `recall` finds them. \
    Go on from here. What the user said, in order:\n";
const NARRATIVE: &str = "The bug was in the parser, which dropped every last token.";

/// A log to make a checkpoint of, and what should come of it.
#[derive(Default)]
struct Case<'a> {
    log: Log,
    tail_messages: Option<u64>,
    narrative: &'a str,
    /// The checkpoint's text, after its opening.
    says: &'a str,
    /// The entries that are still messages of their own.
    stays: &'a [EntryId],
    omitted: &'a [EntryId],
}

/// Returns the log with the checkpoint in it.
#[track_caller]
fn check(case: Case) -> Log {
    let draft = draft(&case.log.set, ROOM, case.tail_messages).unwrap().unwrap();
    let (checkpoint, omitted) = draft.finish(&case.log.set, case.narrative);
    let log = case.log.entry(Entry::Checkpoint(Box::new(checkpoint)));
    let (first, rest) = log.set.items.split_first().unwrap();
    assert_eq!(first.text(), format!("{OPENING}{}", case.says));
    assert_eq!(rest.iter().map(|item| item.id).collect::<Vec<_>>(), case.stays);
    assert_eq!(omitted, case.omitted);
    log
}

/// Ends a log with an answer that is too long to stay, so that everything goes.
fn overfill(log: Log) -> Log {
    log.answer(&filler("said", 5000))
}

#[test]
fn the_latest_messages_stay_as_far_as_they_fit() {
    let talk = || overfill(Log::new()).prompt("go on").wait(2);
    let says = "<user>fix it</user></elpis>";
    check(Case { log: talk(), says, stays: &[3, 4, 5], ..Case::default() });
    let says = "<user>fix it</user>\n<user>go on</user></elpis>";
    check(Case { log: talk(), tail_messages: Some(1), says, stays: &[5], ..Case::default() });
}

#[test]
fn a_result_stays_only_with_its_call() {
    let read = |tokens| overfill(Log::new()).read("a.rs", tokens);
    let says = "<user>fix it</user></elpis>";
    // The model has yet to see this one, so its size does not matter.
    check(Case { log: read(3000), says, stays: &[3, 4], ..Case::default() });
    let log = read(100).wait(1);
    check(Case { log, tail_messages: Some(2), says, stays: &[5], ..Case::default() });
}

#[test]
fn the_facts_come_from_the_log() {
    let plan = TaskPlan { goal: "Green tests".into(), ..TaskPlan::default() };
    let files = vec![Change::new(
        "a.rs".into(),
        None,
        Some(crate::protocol::State::Link { target: "b".into() }),
    )];
    let log = Log::new()
        .entry(Entry::Plan(plan))
        .run("make", 10)
        .entry(Entry::Changes(Changes { files, ..Changes::default() }))
        .run("test", 10)
        .run_with("push", ToolResult::rejected("not yet"));
    let says = "<user>fix it</user>\n\
        ## Goal\nGreen tests\n\
        ## Files changed\na.rs\n\
        ## Verification, latest first\n\
        #7 run test; exit 0\n#4 run make; exit 0 (files changed since)\n\
        ## Turned down by the user\nrun push: The user rejected this call: not yet</elpis>";
    check(Case { log: overfill(log), says, ..Case::default() });
}

#[test]
fn a_mode_outlives_its_note() {
    let log = overfill(Log::new().entry(Entry::Mode { mode: Mode::Plan }));
    let says = &format!("<user>fix it</user>\n{}</elpis>", system::mode(Mode::Plan));
    check(Case { log, says, ..Case::default() });
}

#[test]
fn a_useless_narrative_leaves_the_last_one_standing() {
    let heading = "## Decisions, blockers and next steps, as summarised by a model";
    let says = &format!("<user>fix it</user>\n{heading}\n{NARRATIVE}</elpis>");
    let mut log = Log::new();
    for narrative in [NARRATIVE, "", "Done.", &"ab".repeat(100)] {
        log = check(Case { log: overfill(log), narrative, says, ..Case::default() });
    }
}

#[test]
fn the_first_and_the_latest_prompt_come_before_the_others() {
    let long = filler("said", 2000);
    let log = overfill(Log::new().prompt(&long).prompt("and this").prompt("thanks"));
    let says = "<user>fix it</user>\n<user>and this</user>\n<user>thanks</user>\n\
        (1 more did not fit.)</elpis>";
    check(Case { log, says, omitted: &[2], ..Case::default() });

    let log = overfill(Log::default().prompt(&long).prompt("and this").prompt("thanks"));
    let says = &format!("<user>{long}</user>\n<user>thanks</user>\n(1 more did not fit.)</elpis>");
    check(Case { log, says, omitted: &[2], ..Case::default() });
}

#[test]
fn a_pin_is_carried_along_until_it_is_taken_out() {
    let pinned = Log::new().read("a.rs", 10).pin(3);
    let text = filler("a.rs", 10);
    let says =
        &format!("<user>fix it</user></elpis>\nPinned by the user, read a.rs; 1 lines:\n{text}");
    let once = check(Case { log: overfill(pinned), says, ..Case::default() });
    let twice = check(Case { log: overfill(once), says, ..Case::default() });
    let log = overfill(twice.entry(Entry::Pin { entry: 3, pinned: false }));
    check(Case { log, says: "<user>fix it</user></elpis>", ..Case::default() });
}

#[test]
fn a_pin_that_does_not_fit_leaves_a_mark() {
    let log = overfill(Log::new().read("a.rs", 2000).pin(3));
    let says = "<user>fix it</user></elpis>\n[archived #3: read a.rs; 200 lines]";
    check(Case { log, says, omitted: &[3], ..Case::default() });
}

#[test]
fn there_is_no_draft_where_nothing_would_go() {
    let says = "<user>fix it</user></elpis>";
    let only_a_checkpoint = check(Case { log: overfill(Log::new()), says, ..Case::default() });
    for log in [Log::default(), Log::new(), only_a_checkpoint] {
        assert!(draft(&log.set, ROOM, None).unwrap().is_none());
    }
}

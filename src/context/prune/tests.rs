//! What a `Fitting` does to a log, pruning above all.

use std::time::Duration;

use serde_json::json;

use crate::context::testing::{Log, filler};
use crate::context::{Cache, Fit, Fitting};
use crate::protocol::{
    CacheEntries, Change, Changes, Entry, EntryId, Hash, Image, Opaque, Reply, Tariff, ToolKind,
    ToolResult, Usage,
};

const TARIFF: Tariff = Tariff {
    read: 0.1,
    write: 1.0,
    output: 5.0,
    entries: CacheEntries::Everywhere,
    lifetime: Duration::from_secs(300),
};
const WARM: Cache = Cache { tariff: TARIFF, now: 0, marker: None };

/// The circumstances of the next request.
#[derive(Clone, Copy)]
enum When {
    CacheIsWarm,
    CacheIsCold,
    RoomIs(u64),
    PruningIsOffAndRoomIs(u64),
}
use When::*;

/// Fits the request, compares all that was logged for it, and returns the log after that.
#[track_caller]
fn check(mut log: Log, when: When, expected: &str) -> Log {
    let room = match when {
        CacheIsWarm | CacheIsCold => 1_000_000,
        RoomIs(room) | PruningIsOffAndRoomIs(room) => room,
    };
    let may_prune = !matches!(when, PruningIsOffAndRoomIs(_));
    let now = if matches!(when, CacheIsCold) { 300_000 } else { 0 };
    let mut fitting = Fitting::new(room, may_prune, Cache { now, ..WARM }, None);
    let mut logged = Vec::new();
    loop {
        let before = log.set.tokens() as i64;
        match fitting.next(&log.set) {
            Ok(Some(Fit::Prune(prune))) => {
                let replacements = prune.replacements.iter().rev();
                let forms: Vec<_> =
                    replacements.map(|it| format!("#{} {:?}", it.id, it.form)).collect();
                logged.push(format!("{:?}: {}", prune.reason, forms.join(", ")));
                let freed = prune.freed;
                log = log.entry(Entry::Prune(prune));
                assert_eq!(before - log.set.tokens() as i64, freed);
            }
            Ok(Some(Fit::Checkpoint(draft))) => {
                logged.push("checkpoint".to_owned());
                let (checkpoint, _) = draft.finish(&log.set, "");
                log = log.entry(Entry::Checkpoint(Box::new(checkpoint)));
            }
            Ok(None) => {
                assert!(log.set.tokens() <= room, "{} tokens are left", log.set.tokens());
                break;
            }
            Err(too_large) => {
                logged.push(format!("{too_large:?}"));
                break;
            }
        }
    }
    assert_eq!(logged.join("; "), expected);
    log
}

/// What the model now sees of an entry: its text, and its calls' arguments.
fn shown(log: &Log, id: EntryId) -> String {
    let item = log.set.items.iter().find(|item| item.id == id).unwrap();
    let arguments = item.message.calls().iter().map(|call| call.arguments.as_str());
    std::iter::once(item.text()).chain(arguments).collect()
}

fn printing(ok: bool, first_line: &str) -> ToolResult {
    ToolResult { ok, ..ToolResult::ok(format!("{first_line}\n{}", filler("line", 2000))) }
}

#[test]
fn output_becomes_a_receipt_after_two_steps() {
    let built = || Log::large().run("make", 2000);
    check(built().wait(1), CacheIsCold, "");
    let log = check(built().wait(2), CacheIsCold, "CacheExpired: #3 Receipt");
    assert_eq!(shown(&log, 3), "[archived #3: run make; exit 0]");
}

#[test]
fn a_small_context_is_left_alone() {
    check(Log::new().run("make", 9000).wait(50), CacheIsWarm, "");
    check(Log::new().run("make", 9000).wait(50), CacheIsCold, "");
}

#[test]
fn what_is_small_pinned_or_said_stays() {
    let log = Log::large().run("ls", 50).run("make", 2000).run("test", 2000).pin(7);
    let said = filler("said", 2000);
    check(log.prompt(&said).answer(&said).wait(200), CacheIsCold, "CacheExpired: #5 Receipt");
}

#[test]
fn a_small_saving_is_not_worth_an_entry() {
    check(Log::large().run("make", 900).wait(9), CacheIsCold, "");
}

#[test]
fn a_search_stays_while_its_files_are_visited() {
    let found = printing(true, "src/a.rs:1:old\nsrc/b.rs:1:old");
    let searched = || Log::large().call("grep", ToolKind::Search, "old", json!({}), found.clone());
    let working =
        searched().wait(4).read("src/a.rs", 10).wait(4).edit("src/b.rs", "x", "y").wait(5);
    let done = check(working, CacheIsCold, "").wait(1);
    check(done, CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn a_failing_run_stays_until_it_is_run_again() {
    let failing =
        Log::large().run_with("pytest -q tests 2>&1 | tail", printing(true, "FAILED t::a"));
    let narrower = check(failing.wait(50).run("pytest tests/t.py::a", 10).wait(2), CacheIsCold, "");
    check(narrower.run("pytest", 10), CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn what_was_recalled_stays_until_the_turn_ends() {
    let recalled =
        Log::large().call("recall", ToolKind::Recall, "1", json!({}), printing(true, ""));
    let log = check(recalled.wait(50), CacheIsCold, "");
    check(log.prompt("next"), CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn what_a_later_result_shows_again_goes_at_once() {
    let read = || Log::large().read("a.rs", 2000);
    check(read().read("a.rs", 3000), CacheIsCold, "CacheExpired: #3 Receipt");
    check(read().read("a.rs", 1000), CacheIsCold, "");
    check(read().read("b.rs", 3000), CacheIsCold, "");
}

#[test]
fn a_file_shrinks_and_then_goes_while_it_is_idle() {
    let read = || Log::large().read("a.rs", 4000);
    check(read().wait(2), CacheIsCold, "");
    check(read().wait(3), CacheIsCold, "CacheExpired: #3 Excerpt");
    check(read().wait(30), CacheIsCold, "CacheExpired: #3 Excerpt");
    check(read().wait(30).prompt("next"), CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn outdated_text_is_never_cut_into_excerpts() {
    let edited = || Log::large().read("a.rs", 8000).edit("a.rs", "x", "y");
    check(edited().wait(5), CacheIsCold, "");
    let log = check(edited().wait(6), CacheIsCold, "CacheExpired: #3 Receipt");
    assert!(shown(&log, 3).contains("the file has changed since"));
}

#[test]
fn text_that_a_command_has_changed_goes_at_once() {
    let files = vec![Change::new("app/a.rs".into(), None, None)];
    let changes = Entry::Changes(Changes { files, by_command: true, ..Changes::default() });
    let log = Log::large().read("a.rs", 2000).run("fmt", 10).entry(changes);
    check(log, CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn a_prune_takes_outdated_text_along_however_old() {
    let said = filler("said", 5000);
    let buried = Log::large().read("a.rs", 7000).edit("a.rs", "x", "y").answer(&said).wait(50);
    check(buried.run("make", 9000).wait(2), CacheIsWarm, "Pays: #3 Receipt, #58 Receipt");
}

#[test]
fn an_old_image_goes() {
    let image = Image { media_type: "image/png".into(), hash: Hash::of("") };
    let result = ToolResult { images: vec![image], ..ToolResult::ok("") };
    let seen = Log::large().call("read", ToolKind::Read, "a.png", json!({"path": "a.png"}), result);
    let log = check(seen.wait(6), CacheIsCold, "CacheExpired: #3 Receipt");
    assert!(log.set.items.iter().all(|item| item.message.images().is_empty()));
}

#[test]
fn an_old_edit_becomes_a_note_of_what_it_wrote_and_is_no_call() {
    let log = Log::large().edit("a.rs", &filler("before", 2000), &filler("after", 1500));
    let log = check(log.wait(3), CacheIsCold, "CacheExpired: #2 Excerpt");
    let note = shown(&log, 2);
    assert!(note.contains("after 10 ") && !note.contains("before"), "{note}");
    assert!(log.set.items.iter().all(|item| item.message.calls().is_empty() && !item.is_result()));
    let log = check(log.wait(60), CacheIsCold, "CacheExpired: #2 Receipt");
    assert!(!shown(&log, 2).contains("after"));
}

#[test]
fn an_old_attachment_goes_and_its_prompt_stays() {
    let attached = || Log::default().attach("see this", 20_000);
    check(attached().wait(14), CacheIsCold, "");
    let log = check(attached().wait(15), CacheIsCold, "CacheExpired: #1 Receipt");
    assert_eq!(shown(&log, 1), "see this\n[archived #1: attachments]");
}

#[test]
fn a_warm_cache_is_broken_only_where_that_pays() {
    let buried = || Log::large().run("make", 2000).answer(&filler("said", 10_000));
    check(Log::large().run("make", 2000).wait(4), CacheIsWarm, "Pays: #3 Receipt");
    check(buried().wait(4), CacheIsWarm, "");
    check(buried().wait(4), CacheIsCold, "CacheExpired: #3 Receipt");
    check(buried().run("test", 2000).wait(4), CacheIsWarm, "Pays: #6 Receipt");
}

#[test]
fn a_young_session_cannot_afford_what_an_old_one_can() {
    let log = Log::large().run("make", 9000).answer(&filler("said", 6000)).wait(2);
    check(check(log, CacheIsWarm, "").wait(30), CacheIsWarm, "Pays: #3 Receipt");
}

#[test]
fn reasoning_is_dropped_at_the_turns_end_rather_than_in_its_middle() {
    let reply = Reply {
        text: "so".into(),
        opaque: Some(Opaque { origin: String::new(), data: json!([]) }),
        usage: Some(Usage { output: 3000, ..Usage::default() }),
        ..Reply::default()
    };
    let log = Log::large().run("make", 2000).entry(Entry::Assistant(reply)).wait(4);
    check(check(log, CacheIsWarm, "").prompt("next"), CacheIsWarm, "Pays: #3 Receipt");
}

#[test]
fn where_no_entry_is_left_a_marker_comes_a_request_before_the_prune() {
    let mut log = Log::large().run("make", 4000).wait(4);
    log.set.meter.last_time = Some(400_000);
    let tariff = Tariff { entries: CacheEntries::AtMarkers, ..TARIFF };
    let fit = |marker| {
        let mut fitting =
            Fitting::new(1_000_000, true, Cache { tariff, now: 400_000, marker }, None);
        (fitting.next(&log.set).unwrap().is_some(), fitting.marker())
    };
    assert_eq!(fit(None), (false, Some(2)));
    assert_eq!(fit(Some(2)), (true, Some(2)));
}

#[test]
fn a_full_window_gets_the_mildest_remedy_that_is_enough() {
    let built = || Log::new().run("make", 5000).wait(1);
    check(built(), RoomIs(6000), "");
    check(built(), RoomIs(4000), "Window: #3 Receipt");
    check(built(), PruningIsOffAndRoomIs(4000), "checkpoint");
    let talk = Log::new().answer(&filler("said", 3500)).run("make", 1000).wait(1);
    check(talk, RoomIs(4000), "Window: #4 Receipt; checkpoint");
    check(Log::new().run("make", 5000), RoomIs(4000), "checkpoint; Window: #3 Excerpt");
}

#[test]
fn the_users_words_are_never_cut() {
    let log = check(Log::default().attach("see this", 5000), RoomIs(4000), "Window: #1 Excerpt");
    assert!(shown(&log, 1).starts_with("see this\n"));
    let long = Log::default().prompt(&filler("said", 5000));
    check(long, RoomIs(4000), "TooLarge { system: 0, tools: 0, words: 5000 }");
}

#[test]
fn a_receipt_names_nothing_twice() {
    let output = format!("FAILED test_cart_total\n{}", filler("line", 3000));
    let failed = ToolResult { exit: Some(1), ..ToolResult::ok(output) };
    let log = Log::large().run_with("pytest", failed).run("pytest", 10).wait(3);
    let log = check(log, CacheIsCold, "CacheExpired: #3 Receipt");
    assert_eq!(shown(&log, 3).matches("test_cart_total").count(), 1);
}

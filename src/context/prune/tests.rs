//! What a `Fitting` does to a log, pruning above all.

use crate::context::testing::{Log, filler};
use crate::context::{Fit, Fitting};
use crate::protocol::{Entry, EntryId};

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
    let mut fitting = Fitting::new(room, may_prune, matches!(when, CacheIsCold), None);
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

#[test]
fn output_becomes_a_receipt_after_two_steps() {
    let built = || Log::new().run("make", 2000);
    check(built(), CacheIsCold, "");
    check(built().wait(1), CacheIsCold, "");
    let log = check(built().wait(2), CacheIsCold, "CacheExpired: #3 Receipt");
    assert_eq!(shown(&log, 3), "[archived #3: run make; exit 0]");
}

#[test]
fn what_is_small_pinned_or_said_stays() {
    let log = Log::new().run("ls", 50).run("make", 2000).run("test", 2000).pin(7);
    let said = filler("said", 2000);
    check(log.prompt(&said).answer(&said).wait(200), CacheIsCold, "CacheExpired: #5 Receipt");
}

#[test]
fn a_small_saving_is_not_worth_an_entry() {
    check(Log::new().run("make", 900).wait(9), CacheIsCold, "");
    check(Log::new().run("make", 1100).wait(9), CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn what_a_later_result_shows_again_goes_at_once() {
    let read = || Log::new().read("a.rs", 2000);
    check(read().read("a.rs", 3000), CacheIsCold, "CacheExpired: #3 Receipt");
    check(read().read("a.rs", 1000), CacheIsCold, "");
    check(read().read("b.rs", 3000), CacheIsCold, "");
    check(Log::new().run("make", 2000).run("make", 2000), CacheIsCold, "CacheExpired: #3 Receipt");
}

#[test]
fn a_file_shrinks_and_then_goes_while_it_is_idle() {
    let read = || Log::new().read("a.rs", 4000);
    check(read().wait(4), CacheIsCold, "");
    check(read().wait(5), CacheIsCold, "CacheExpired: #3 Excerpt");
    check(read().wait(80), CacheIsCold, "CacheExpired: #3 Receipt");
    check(read().wait(80).edit("a.rs", "x", "y"), CacheIsCold, "");
}

#[test]
fn an_old_edit_keeps_only_what_it_wrote() {
    let log = Log::new().edit("a.rs", &filler("before", 2000), &filler("after", 100));
    let edit = shown(&check(log.wait(2), CacheIsCold, "CacheExpired: #2 Excerpt"), 2);
    assert!(edit.contains(r#""old":"[archived #2: 200 lines]""#), "{edit}");
    assert!(edit.contains("after 10 "), "{edit}");
}

#[test]
fn an_old_attachment_goes_and_its_prompt_stays() {
    let attached = || Log::default().attach("see this", 10_000);
    check(attached().wait(29), CacheIsCold, "");
    let log = check(attached().wait(30), CacheIsCold, "CacheExpired: #1 Receipt");
    assert_eq!(shown(&log, 1), "see this\n[archived #1: attachments]");
}

#[test]
fn a_warm_cache_is_broken_only_where_that_pays() {
    let buried = || Log::new().run("make", 2000).answer(&filler("said", 10_000));
    check(Log::new().run("make", 2000).wait(4), CacheIsWarm, "Pays: #3 Receipt");
    check(buried().wait(4), CacheIsWarm, "");
    check(buried().wait(4), CacheIsCold, "CacheExpired: #3 Receipt");
    check(buried().run("test", 2000).wait(4), CacheIsWarm, "Pays: #6 Receipt");
}

#[test]
fn a_warm_cache_rests_between_prunes() {
    let log = check(Log::new().run("make", 2000).wait(3), CacheIsWarm, "Pays: #3 Receipt");
    let log = check(log.run("test", 2000).wait(2), CacheIsWarm, "");
    check(log.wait(1), CacheIsWarm, "Pays: #9 Receipt");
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

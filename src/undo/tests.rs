//! Taking recorded changes back, on real files.

use std::fs;
use std::sync::Arc;

use super::apply::apply;
use super::{History, Plan, Undo, Work};
use crate::config::Secrets;
use crate::journal::Journal;
use crate::protocol::{Blob, Change, Changes, Entry, EntryId, Prompt, Record, Restore, State};
use crate::store::Store;
use crate::sys::Canonical;
use crate::ui::Ui;
use crate::workspace::Workspace;

/// `p` is a prompt, `s` steering, `c` a change, `uN` an undo of prompt N and `r` a redo. A `?`
/// leaves the last two partial. Entries are numbered from 1.
fn history_of(script: &str) -> History {
    let mut history = History::default();
    for (word, id) in script.split(' ').zip(1..) {
        let restore =
            |undone| Restore { undone, partial: word.ends_with('?'), ..Restore::default() };
        let entry = match &word[..1] {
            "p" => Entry::User(Prompt::default()),
            "s" => Entry::User(Prompt { steering: true, ..Prompt::default() }),
            "c" => Entry::Changes(Changes::default()),
            "u" => Entry::Restore(restore(vec![word[1..2].parse().unwrap()])),
            _ => Entry::Restore(restore(Vec::new())),
        };
        history.apply(Record { id, time: 0, entry });
    }
    history
}

#[test]
fn the_log_says_which_turns_stand() {
    let cases: [(&str, &[EntryId], usize); 9] = [
        ("p p", &[], 0),
        ("p c c p c", &[1, 4], 0),
        ("p c s c", &[1], 0),
        ("p c p c u3", &[1], 1),
        ("p c p c u3 u1 r", &[1], 1),
        ("p c u1?", &[1], 1),
        ("p c u1? u1", &[], 1),
        ("p c u1 r?", &[1], 1),
        ("p c u1 r? u1", &[], 1),
    ];
    for (script, standing, redoable) in cases {
        let history = history_of(script);
        let ids: Vec<EntryId> = history.standing.iter().map(|turn| turn.id).collect();
        assert_eq!(ids, standing, "{script}");
        assert_eq!(history.undone.len(), redoable, "{script}");
    }
}

/// What a file holds after undoing its change from `before` to `after`, when it holds `now`. A
/// dash is no file, and each letter is a line.
async fn undone(before: &'static str, after: &'static str, now: &'static str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonical().unwrap();
    let store = Store::open_at(root.join("memory.db"), Secrets::default()).unwrap();
    let ui = Arc::new(Ui::new(tokio::sync::mpsc::unbounded_channel().0, false));
    let journal = Journal::new(Arc::new(store), ui.clone(), |_| {}, "id".to_owned());
    let workspace = Workspace { root: root.clone(), project: root.clone() };
    let undo = Undo::new(workspace, Vec::new(), root.clone(), ui);
    let lines = |text: &str| text.chars().map(|c| format!("{c}\n")).collect::<String>();
    if now != "-" {
        fs::write(root.join("file"), lines(now)).unwrap();
    }
    let conflicts = journal.write(move |log| {
        log.begin("").unwrap();
        let state = |text: &str| {
            let blob = Blob::new(lines(text).into_bytes());
            log.keep(&blob).unwrap();
            (text != "-").then_some(State::File { hash: blob.hash, mode: None })
        };
        let change = Change::new("file".into(), state(before), state(after));
        let changes = Changes { files: vec![change], ..Changes::default() };
        let work = Work::new(&undo, log);
        let mut plan = Plan::reverting(&work, &[&changes]).unwrap();
        assert_eq!(apply(&work, &mut plan, &[1]).unwrap().failed, [""; 0]);
        plan.conflicts
    });
    let note = if conflicts.await.is_empty() { "" } else { " (conflict)" };
    let left = fs::read_to_string(root.join("file")).unwrap_or("-".to_owned());
    left.replace('\n', "") + note
}

#[tokio::test]
async fn a_plan_takes_back_the_turn_and_not_the_users_later_work() {
    for (before, after, now, expected) in [
        ("abc", "aXc", "aXc", "abc"),
        ("abc", "aXc", "abc", "abc"),
        ("abcde", "Xbcde", "XbcdY", "abcdY"),
        ("abc", "aXc", "aYc", "aYc (conflict)"),
        ("abc", "aXc", "-", "- (conflict)"),
        ("-", "new", "new", "-"),
        ("-", "new", "newer", "newer (conflict)"),
        ("-", "new", "-", "-"),
        ("old", "-", "-", "old"),
        ("old", "-", "", "old"),
        ("old", "-", "mine", "mine (conflict)"),
    ] {
        assert_eq!(undone(before, after, now).await, expected, "{before} to {after}, now {now}");
    }
}

//! Whose change it was, when another session worked in the checkout during a command.
//!
//! What the other session has logged as its own is taken out. Where its command ran beside ours,
//! nothing shows who wrote a file, unless just one of the two commands names it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::revert::same;
use crate::protocol::{Change, Changes, Doubt, Entry, Record};
use crate::text::t;

/// What is known of the other sessions, at the end of one of our commands.
#[derive(Default)]
pub struct Others {
    /// Their changes to each path, oldest first.
    claims: HashMap<PathBuf, Vec<Claim>>,
    moved: Vec<PathBuf>,
    changed_git: bool,
    /// The commands that they are still running.
    running: Vec<String>,
}

struct Claim {
    change: Change,
    /// It was logged before our command began, and may or may not have been written by then.
    is_early: bool,
}

impl Others {
    /// `logged` is oldest first, and our command began at `began`.
    pub fn new(logged: Vec<Record>, running: Vec<String>, began: i64) -> Self {
        let mut others = Self { running, ..Self::default() };
        for Record { time, entry, .. } in logged {
            let (files, moves, git) = match entry {
                Entry::Changes(changes) => (changes.files, changes.moves, changes.git),
                Entry::Restore(restore) => (restore.files, restore.moves, restore.git),
                _ => continue,
            };
            for change in files {
                let claim = Claim { change, is_early: time < began };
                others.claims.entry(claim.change.path.clone()).or_default().push(claim);
            }
            others.moved.extend(moves.into_iter().map(|moved| moved.to));
            others.changed_git |= !git.is_empty() && time >= began;
        }
        others
    }

    /// Leaves in `changes` what our `command` did, or may have done.
    pub fn take_out_theirs(&self, changes: &mut Changes, command: &str) {
        let mut ours = Vec::new();
        for change in std::mem::take(&mut changes.files) {
            ours.extend(self.our_part(change, command));
        }
        changes.files = ours;
        changes.moves.retain(|moved| !self.moved.contains(&moved.to));

        let they_used_git =
            self.changed_git || self.running.iter().any(|theirs| runs(theirs, "git"));
        if they_used_git && !changes.git.is_empty() {
            changes.git.clear();
            if runs(command, "git") {
                changes.missed.push(t!("undo.git_shared"));
            }
        }
    }

    /// The change, cut around those of the others to the same path.
    fn our_part(&self, mut change: Change, command: &str) -> Vec<Change> {
        let we_name_it = names(command, &change.path);
        let they_name_it = self.running.iter().any(|theirs| names(theirs, &change.path));
        if they_name_it && !we_name_it {
            return Vec::new();
        }
        if !self.running.is_empty() && we_name_it == they_name_it {
            change.doubt = Some(Doubt::OtherSession);
        }
        let mut parts = Vec::new();
        for Claim { change: theirs, is_early } in
            self.claims.get(&change.path).into_iter().flatten()
        {
            let follows = same(&change.before, &theirs.before);
            if same(&change.before, &theirs.after) || (*is_early && !follows) {
                continue;
            }
            if theirs.doubt == Some(Doubt::OtherSession) {
                // They could not tell either.
                if !we_name_it {
                    change.doubt = Some(Doubt::OtherSession);
                }
                continue;
            }
            if !follows {
                parts.push(Change { after: theirs.before.clone(), ..change.clone() });
            }
            change.before.clone_from(&theirs.after);
        }
        if !same(&change.before, &change.after) {
            parts.push(change);
        }
        parts
    }
}

/// Whether the program is among the command's words.
pub fn runs(command: &str, program: &str) -> bool {
    words(command).any(|word| word == program)
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| c.is_whitespace() || ";|&<>()'\"=`".contains(c);
    command
        .split(ends_word)
        .map(|word| word.trim_start_matches("./"))
        .filter(|word| !word.is_empty())
}

/// Whether a word of the command is this path or one below it. A folder above it says too little.
fn names(command: &str, path: &Path) -> bool {
    words(command).any(|word| path.ends_with(word) || Path::new(word).starts_with(path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Hash, State};

    /// `a>b` is a change of the file `f` from the content `a` to `b`. A `?` marks a doubt.
    fn change(text: &str) -> Change {
        let state = |name: &str| Some(State::File { hash: Hash(name.to_owned()), mode: None });
        let doubt = text.ends_with('?').then_some(Doubt::OtherSession);
        Change { doubt, ..Change::new("f".into(), state(&text[..1]), state(&text[2..3])) }
    }

    #[test]
    fn what_another_session_did_is_taken_out() {
        // What we saw, our command, what they logged, what they are running, and what is ours.
        let cases = [
            ("a>b", "make", "", "", "a>b"),
            ("a>b", "make", "a>b", "", ""),
            ("a>d", "make", "b>c", "", "a>b c>d"),
            ("b>c", "make", "a>b", "", "b>c"),
            ("a>b", "make", "", "make", "a>b?"),
            ("a>b", "touch ./f", "", "sleep 4", "a>b"),
            ("a>b", "sleep 4", "", "echo x>f; sleep 9", ""),
            ("a>b", "make", "a>b?", "", "a>b?"),
            ("a>b", "touch f", "a>b?", "", "a>b"),
        ];
        for (seen, command, logged, running, expected) in cases {
            let files = logged.split_terminator(' ').map(change).collect();
            let entry = Entry::Changes(Changes { files, ..Changes::default() });
            let running = running.lines().map(str::to_owned).collect();
            let others = Others::new(vec![Record { id: 1, time: 1, entry }], running, 0);
            let expected: Vec<Change> = expected.split_terminator(' ').map(change).collect();
            assert_eq!(
                others.our_part(change(seen), command),
                expected,
                "{seen} {command} {logged:?}"
            );
        }
    }
}

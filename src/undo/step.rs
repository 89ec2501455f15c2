//! What an undo does to one path.

use crate::protocol::{Change, Hash, State};
use crate::text::{self, t};

use super::revert::same_content;

/// One path's way back.
pub struct Step {
    /// From what is there now to what will be.
    pub change: Change,
    /// The path as the user sees it.
    pub shown: String,
    /// The change was found around a command, so it may be the user's own.
    pub by_command: bool,
    /// Later changes to the file are kept.
    pub merged: bool,
    /// The old content held an API key, which was never stored and is no longer set.
    pub lacks_key: bool,
    /// The file is an SQLite database, now or afterwards.
    pub is_database: bool,
    /// The file now holds something that it will not, and that is more than a respelling.
    pub discards: bool,
    /// What is there now is too large to keep for a redo.
    pub is_final: bool,
    /// Why it is not taken unless the user ticks it.
    pub caution: Option<Caution>,
}

/// Why a step is in doubt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caution {
    /// The file was moved here from where undo does not look.
    MovedIn,
    /// The turn destroyed something that cannot come back, and this may be what is left of it.
    OnlyCopy,
    /// Another session's command ran at the same time.
    OtherSession,
}

impl Caution {
    pub const ALL: [Self; 3] = [Self::MovedIn, Self::OnlyCopy, Self::OtherSession];

    pub fn reason(self) -> String {
        match self {
            Self::MovedIn => t!("undo.moved_in"),
            Self::OnlyCopy => t!("undo.only_copy"),
            Self::OtherSession => t!("undo.maybe_other"),
        }
    }
}

impl Step {
    pub fn removes(&self) -> bool {
        self.change.after.is_none()
    }

    pub fn is_folder(&self) -> bool {
        self.change.is_of_folder()
    }

    /// The content that is there now, if it is a file.
    pub fn present_hash(&self) -> Option<&Hash> {
        self.change.before.as_ref()?.hash()
    }

    pub fn wanted_hash(&self) -> Option<&Hash> {
        self.change.after.as_ref()?.hash()
    }

    /// What it does, for the user.
    pub fn describe(&self) -> String {
        let mut what = match (&self.change.before, &self.change.after) {
            (_, None) => t!("undo.remove"),
            (None, _) => t!("undo.bring_back"),
            _ if self.merged => t!("undo.merge"),
            (before, after) if same_content(before, after) => t!("undo.restore_mode"),
            (_, Some(State::Link { target })) => t!("undo.restore_link", target = target.display()),
            _ => t!("undo.restore"),
        };
        if self.change.ignored {
            what = t!("undo.ignored", what = what);
        }
        if self.is_final {
            what = t!("undo.final", what = what);
        }
        match self.caution {
            Some(caution) => format!("{what} · {}", caution.reason()),
            None => self.with_origin(what),
        }
    }

    /// What it does together with the step that brings its file back under another name.
    pub fn describe_move_to(&self, other: &Self) -> String {
        let is_same = self.present_hash() == other.wanted_hash();
        let key = if is_same { "undo.move_back" } else { "undo.move_and_restore" };
        self.with_origin(t!(key, path = other.shown))
    }

    fn with_origin(&self, what: String) -> String {
        if self.by_command { t!("undo.during_command", what = what) } else { what }
    }
}

/// The first few of these steps' paths, with a slash after each folder.
pub fn names<'a>(steps: impl IntoIterator<Item = &'a Step>) -> String {
    let name = |step: &Step| {
        let slash = if step.is_folder() { "/" } else { "" };
        format!("{}{slash}", step.shown)
    };
    text::listed(steps.into_iter().map(name))
}

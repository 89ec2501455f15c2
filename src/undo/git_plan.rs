//! Working out how to take back what a turn did to HEAD, the refs, the stash and the index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::protocol::GitChange;
use crate::sys::LogErr;
use crate::text::{self, t};
use crate::workspace::git::{self, Snapshot};

/// More steps than these are only counted.
const MOST_DESCRIBED: usize = 20;

/// What an undo can do to the repository, and what it cannot.
#[derive(Default)]
pub struct GitPlan {
    /// From how things stand now to how they will, in the order in which to take them.
    pub steps: Vec<GitChange>,
    /// A sentence for each thing that is left as it is.
    pub left: Vec<String>,
}

/// Where one thing stood before the turn, and after it.
struct Span<T> {
    before: T,
    after: T,
    /// Somebody else moved it between two of the turn's commands.
    is_broken: bool,
}

impl<T: Clone + PartialEq> Span<T> {
    fn new(before: &T) -> Self {
        Self { before: before.clone(), after: before.clone(), is_broken: false }
    }

    fn extend(&mut self, before: &T, after: &T) {
        if self.before == self.after {
            self.before = before.clone();
        } else {
            self.is_broken |= self.after != *before;
        }
        self.after = after.clone();
    }

    fn has_moved_since(&self, now: &T) -> bool {
        self.is_broken || *now != self.after
    }

    /// The turn left it as it was, or it has been put back.
    fn needs_nothing(&self, now: &T) -> bool {
        self.before == self.after || *now == self.before
    }
}

/// The net effect of a turn's commands.
#[derive(Default)]
struct Net {
    head: Option<Span<String>>,
    refs: BTreeMap<String, Span<Option<String>>>,
    staged: BTreeMap<PathBuf, Span<Vec<String>>>,
    /// Stashes and operations, which come and go whole.
    others: Vec<GitChange>,
}

impl Net {
    fn add(&mut self, change: &GitChange) {
        match change {
            GitChange::Head { before, after } => {
                self.head.get_or_insert_with(|| Span::new(before)).extend(before, after);
            }
            GitChange::Ref { name, before, after } => {
                let span = self.refs.entry(name.clone()).or_insert_with(|| Span::new(before));
                span.extend(before, after);
            }
            GitChange::Staged { path, before, after } => {
                let span = self.staged.entry(path.clone()).or_insert_with(|| Span::new(before));
                span.extend(before, after);
            }
            GitChange::Stash { .. } | GitChange::Operation { .. } => {
                match self.others.iter().position(|it| *it == change.inverse()) {
                    Some(opposite) => _ = self.others.remove(opposite),
                    None => self.others.push(change.clone()),
                }
            }
        }
    }
}

impl GitPlan {
    /// `changes` are oldest first. With `spares_pushed`, no commit that a remote has leaves a branch.
    pub fn reverting<'a>(
        checkout: &Path,
        changes: impl IntoIterator<Item = &'a GitChange>,
        spares_pushed: bool,
    ) -> Self {
        let mut net = Net::default();
        for change in changes {
            net.add(change);
        }
        let mut plan = Self::default();
        let Some(head) = &net.head else { return plan };
        let Some(now) = Snapshot::take(checkout).log_err() else {
            plan.left.push(t!("git.unreadable"));
            return plan;
        };
        let is_ours = |name: &str| {
            net.others.contains(&GitChange::Operation { name: name.to_owned(), begun: true })
        };
        let head_has_moved =
            head.has_moved_since(&now.head) || now.operation.is_some_and(|name| !is_ours(name));
        let mut stuck = BTreeSet::new();
        let mut deletions = Vec::new();
        for (name, span) in &net.refs {
            let present = now.refs.get(name).cloned();
            if span.needs_nothing(&present) {
                if span.has_moved_since(&present) && span.before == span.after {
                    stuck.insert(name);
                }
                continue;
            }
            let is_in_use = now.elsewhere.contains(name) || (head_has_moved && *name == now.head);
            if let Some(why) = obstacle(checkout, name, span, &present, is_in_use, spares_pushed) {
                plan.left.push(t!(why, name = short_name(name)));
                stuck.insert(name);
                continue;
            }
            let step =
                GitChange::Ref { name: name.clone(), before: present, after: span.before.clone() };
            if span.before.is_some() { plan.steps.push(step) } else { deletions.push(step) }
        }

        // The index goes with the commit that is checked out, so it stays wherever that does.
        let checkout_stays =
            head_has_moved || stuck.contains(&head.after) || stuck.contains(&head.before);
        if checkout_stays {
            plan.leave_checkout(&net, head, &now);
            deletions
                .retain(|step| !matches!(step, GitChange::Ref { name, .. } if *name == now.head));
        } else {
            // Listed even if it stays, so that a redo can tell whether it has moved.
            plan.steps
                .push(GitChange::Head { before: now.head.clone(), after: head.before.clone() });
            plan.add_index(&net, &now);
            plan.add_operations(&net, &now);
        }
        // First, since `a/b` has to go before there can be an `a` again.
        plan.steps.splice(..0, deletions);
        plan.add_stashes(checkout, &net, &now);
        if plan.steps.iter().all(GitChange::changes_nothing) {
            plan.steps.clear();
        } else if checkout_stays {
            plan.steps.push(GitChange::Head { before: now.head.clone(), after: now.head });
        }
        plan
    }

    fn leave_checkout(&mut self, net: &Net, head: &Span<String>, now: &Snapshot) {
        let staged = now.staged();
        let is_settled = |(path, span): (&PathBuf, &Span<Vec<String>>)| {
            span.needs_nothing(staged.get(path).unwrap_or(&Vec::new()))
        };
        if !head.needs_nothing(&now.head) || !net.staged.iter().all(is_settled) {
            self.left.push(t!("git.checkout_stays"));
        }
    }

    fn add_index(&mut self, net: &Net, now: &Snapshot) {
        if net.staged.is_empty() {
            return;
        }
        let mut staged = now.staged();
        let mut staged_since = Vec::new();
        for (path, span) in &net.staged {
            let present = staged.remove(path).unwrap_or_default();
            if span.needs_nothing(&present) {
                continue;
            }
            if span.has_moved_since(&present) {
                staged_since.push(text::slashed(path));
            } else {
                let after = span.before.clone();
                self.steps.push(GitChange::Staged { path: path.clone(), before: present, after });
            }
        }
        if !staged_since.is_empty() {
            self.left.push(t!("git.staged_since", paths = text::listed(staged_since)));
        }
    }

    fn add_operations(&mut self, net: &Net, now: &Snapshot) {
        for change in &net.others {
            let GitChange::Operation { name, begun } = change else { continue };
            if !begun {
                self.left.push(t!("git.operation_ended", name = name));
            } else if now.operation == Some(name) {
                self.steps.push(change.inverse());
            }
        }
    }

    /// The oldest goes back first, so that they keep their order.
    fn add_stashes(&mut self, checkout: &Path, net: &Net, now: &Snapshot) {
        for change in net.others.iter().rev() {
            let GitChange::Stash { commit, message, added } = change else { continue };
            let is_there = now.stashes.iter().any(|stash| stash.commit == *commit);
            if is_there != *added {
                continue;
            }
            if git::has_object(checkout, commit) {
                self.steps.push(change.inverse());
            } else {
                self.left.push(t!("git.object_gone", name = message));
            }
        }
    }

    /// A stash that the turn made holds work that only the files' undo puts back.
    pub fn keep_new_stashes(&mut self) {
        let drops = |step: &mut GitChange| matches!(step, GitChange::Stash { added: false, .. });
        if self.steps.extract_if(.., drops).count() > 0 {
            self.left.push(t!("git.stash_stays"));
        }
        if self.steps.iter().all(GitChange::changes_nothing) {
            self.steps.clear();
        }
    }

    /// A line for each step, for the user.
    pub fn describe(&self, checkout: &Path) -> Vec<String> {
        let mut lines = Vec::new();
        let mut staged = Vec::new();
        let mut more = 0;
        for step in self.steps.iter().filter(|step| !step.changes_nothing()) {
            match step {
                GitChange::Staged { path, .. } => staged.push(text::slashed(path)),
                _ if lines.len() >= MOST_DESCRIBED => more += 1,
                GitChange::Head { after, .. } => {
                    lines.push(t!("git.head", name = short_name(after)))
                }
                GitChange::Ref { name, after: None, .. } => {
                    lines.push(t!("git.delete", name = short_name(name)));
                }
                GitChange::Ref { name, before, after: Some(commit) } => {
                    let key = if before.is_some() { "git.move" } else { "git.bring_back" };
                    let subject = text::one_line(&git::subject(checkout, commit), 50);
                    let commit = short_name(commit);
                    lines.push(t!(
                        key,
                        name = short_name(name),
                        commit = commit,
                        subject = subject
                    ));
                }
                GitChange::Operation { name, .. } => lines.push(t!("git.quit", name = name)),
                GitChange::Stash { message, added, .. } => {
                    let key = if *added { "git.stash_back" } else { "git.stash_drop" };
                    lines.push(t!(key, name = text::one_line(message, 60)));
                }
            }
        }
        if more > 0 {
            lines.push(format!("+{more}"));
        }
        if !staged.is_empty() {
            lines.push(t!("git.index", paths = text::listed(staged)));
        }
        lines
    }
}

/// The key of the message that says why a ref cannot go back.
fn obstacle(
    checkout: &Path,
    name: &str,
    span: &Span<Option<String>>,
    present: &Option<String>,
    is_in_use: bool,
    spares_pushed: bool,
) -> Option<&'static str> {
    let earlier = span.before.as_deref();
    if span.has_moved_since(present) || is_in_use {
        return Some("git.moved_since");
    }
    if earlier.is_some_and(|object| !git::has_object(checkout, object)) {
        return Some("git.object_gone");
    }
    let is_branch = name.starts_with("refs/heads/");
    let is_pushed = |now: &String| git::is_on_remote(checkout, name, now, earlier);
    (spares_pushed && is_branch && present.as_ref().is_some_and(is_pushed)).then_some("git.pushed")
}

/// A branch, a tag or a commit as people write it.
fn short_name(name: &str) -> String {
    if let Some(tag) = name.strip_prefix("refs/tags/") {
        return t!("git.tag", name = tag);
    }
    name.strip_prefix("refs/heads/").unwrap_or(text::head(name, 8)).to_owned()
}

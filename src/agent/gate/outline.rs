//! The changes of a command that a diff would show as nothing, or as far more than they are.

use std::collections::HashMap;

use crate::protocol::{Change, Hash, State};
use crate::text::{self, t};

/// A command's changes, sorted by how they are best shown.
pub struct Outline {
    /// About renames, links and permissions.
    pub lines: Vec<String>,
    /// Those that leave other content.
    pub to_diff: Vec<Change>,
}

impl Outline {
    pub fn of(changes: Vec<Change>) -> Self {
        let (renames, changes) = take_renames(changes);
        let links: Vec<String> = changes.iter().filter_map(link).collect();
        let modes: Vec<String> = changes.iter().filter_map(mode).collect();
        let mut lines = Vec::new();
        if !renames.is_empty() {
            lines.push(t!("review.renamed", paths = text::listed(&renames)));
        }
        if !links.is_empty() {
            lines.push(t!("review.links", paths = text::listed(&links)));
        }
        if !modes.is_empty() {
            lines.push(t!("review.modes", paths = text::listed(&modes)));
        }
        let is_told = |change: &Change| {
            content(&change.before) == content(&change.after)
                && (link(change).is_some() || mode(change).is_some())
        };
        Self { lines, to_diff: changes.into_iter().filter(|change| !is_told(change)).collect() }
    }
}

fn content(state: &Option<State>) -> Option<&Hash> {
    state.as_ref()?.hash()
}

/// Pairs each new file with a deleted one that was just the same. Also returns the other changes.
fn take_renames(changes: Vec<Change>) -> (Vec<String>, Vec<Change>) {
    let mut deleted: HashMap<&Hash, Vec<usize>> = HashMap::new();
    for (at, change) in changes.iter().enumerate().rev() {
        if let (Some(hash), None) = (content(&change.before), &change.after) {
            deleted.entry(hash).or_default().push(at);
        }
    }
    let mut renames = Vec::new();
    let mut is_paired = vec![false; changes.len()];
    for (at, new) in changes.iter().enumerate() {
        if new.before.is_none()
            && let Some(alike) = content(&new.after).and_then(|hash| deleted.get_mut(hash))
            && let Some(old) = alike.pop_if(|old| changes[*old].before == new.after)
        {
            renames.push(format!("{} → {}", changes[old].path.display(), new.path.display()));
            is_paired[old] = true;
            is_paired[at] = true;
        }
    }
    let others = changes.into_iter().zip(is_paired).filter(|(_, is_paired)| !is_paired);
    (renames, others.map(|(change, _)| change).collect())
}

fn link(change: &Change) -> Option<String> {
    let path = change.path.display();
    match (&change.before, &change.after) {
        (_, Some(State::Link { target })) => Some(format!("{path} → {}", target.display())),
        (Some(State::Link { .. }), _) => Some(t!("review.link_gone", path = path)),
        _ => None,
    }
}

fn mode(change: &Change) -> Option<String> {
    let Some(State::File { mode: Some(old), .. }) = change.before else { return None };
    let Some(State::File { mode: Some(new), .. }) = change.after else { return None };
    (old != new).then(|| format!("{} ({old:o} → {new:o})", change.path.display()))
}

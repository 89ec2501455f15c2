//! Deciding what is stale, and when replacing it is worth breaking the provider's cache.
//!
//! Each item pays rent: its tokens times the steps since it was last of use. So a large output
//! goes soon and a small one lingers, and a file's text stays while that file is being worked on.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{ATTACHED, FileText, Item, WorkingSet, estimate, excerpt, receipt, replaced};
use crate::protocol::{ArgumentRole, Call, Form, Message, Prune, PruneReason, Replacement};
use crate::text;

/// What a cached token and a newly written one cost, against a plain one.
const CACHE_READ: f64 = 0.1;
const CACHE_WRITE: f64 = 1.25;
/// An item under this many tokens is no larger than its receipt.
const SMALL: u64 = 70;
/// A longer argument is a body rather than a name or a command.
const LONGEST_ARGUMENT: usize = 200;
/// Output goes once it has stayed this many steps and owes this rent.
const OUTPUT_STEPS: u64 = 2;
const OUTPUT_RENT: u64 = 300;
/// An idle file's text shrinks to excerpts at the first rent, and goes at the second.
const WHOLE_FILE_RENT: u64 = 20_000;
const FILE_RENT: u64 = 300_000;
const FILE_STEPS: u64 = 60;
/// Names that the model used within this many steps decide which excerpts stay.
const TOPIC_STEPS: u64 = 100;
/// A receipt's list of names is at most one part in this many of what it replaces.
const NAMES_SHARE: u64 = 30;
/// The fewest and the most requests that a prune is expected to serve.
const HORIZON: (u64, u64) = (25, 40);
const STEPS_BETWEEN_PRUNES: u64 = 4;
const LEAST_SAVING: i64 = 1000;

/// The prune to make before the next request, if one is due. `Pays` has to earn its cache rewrite.
pub fn plan(set: &WorkingSet, reason: PruneReason) -> Option<Prune> {
    let must_pay = reason == PruneReason::Pays;
    if must_pay && set.step < set.pruned_at + STEPS_BETWEEN_PRUNES {
        return None;
    }
    let mut due = stale(set, reason == PruneReason::Window);
    // A guess first, since working out the real texts at every step would be slow.
    if must_pay
        && worthwhile_from(
            set,
            &due.iter().map(|(at, _)| (*at, set.items[*at].tokens / 8)).collect(),
        )
        .is_none()
    {
        return None;
    }
    let mut replacements = shorten(set, &due, reason != PruneReason::Window);
    if must_pay {
        let first = worthwhile_from(
            set,
            &replacements
                .iter()
                .map(|(at, replacement)| (*at, size(&set.items[*at], replacement)))
                .collect(),
        )?;
        due.retain(|(at, _)| *at >= first);
        replacements = shorten(set, &due, true);
    }
    let prune = assemble(set, reason, replacements);
    (prune.freed >= if reason == PruneReason::Window { 1 } else { LEAST_SAVING }).then_some(prune)
}

/// Replaces one item by its receipt, because the user says so.
pub fn drop_item(set: &WorkingSet, at: usize) -> Prune {
    assemble(set, PruneReason::User, shorten(set, &[(at, Form::Receipt)], false))
}

pub(super) fn assemble(
    set: &WorkingSet,
    reason: PruneReason,
    replacements: Vec<(usize, Replacement)>,
) -> Prune {
    let freed = replacements
        .iter()
        .map(|(at, replacement)| {
            set.items[*at].tokens as i64 - size(&set.items[*at], replacement) as i64
        })
        .sum();
    Prune {
        reason,
        replacements: replacements.into_iter().map(|(_, replacement)| replacement).collect(),
        freed,
    }
}

fn size(item: &Item, replacement: &Replacement) -> u64 {
    estimate(&replaced(&item.message, replacement))
}

/// Each item that is due, latest first, with the form that it should take.
fn stale(set: &WorkingSet, pressed: bool) -> Vec<(usize, Form)> {
    // From the later items: when each file was last touched, and which of its lines are in view.
    type Spans = Vec<(u64, u64)>;
    let mut later: HashMap<&str, (u64, Spans)> = HashMap::new();
    let (mut due, mut repeated) = (Vec::new(), HashSet::new());
    for (at, item) in set.items.iter().enumerate().rev() {
        let (mut last_use, mut superseded) = (item.step, !item.files.is_empty());
        for FileText { path, lines } in &item.files {
            let (touched, spans) = later.entry(path).or_insert((item.step, Vec::new()));
            last_use = last_use.max(*touched);
            superseded &= spans.iter().any(|(first, end)| {
                lines.map_or(*end == u64::MAX, |own| *first <= own.0 && own.1 <= *end)
            });
            spans.extend(lines.filter(|_| item.form == Form::Whole));
        }
        let (age, idle) = (set.step - item.step, set.step - last_use);
        if item.form == Form::Receipt || item.pinned || item.tokens < SMALL {
            continue;
        }
        let is_repeat =
            matches!(item.message, Message::Tool { .. }) && !repeated.insert(item.text());
        let pressure = if pressed { 20 } else { 1 };
        let owes = |steps: u64, rent: u64| item.tokens * steps * pressure > rent;
        let form = match &item.message {
            // Each result is seen whole at least once.
            _ if age == 0 => continue,
            Message::User { text, .. }
                if text.contains(ATTACHED) && !item.is_checkpoint && owes(age, FILE_RENT) =>
            {
                Form::Receipt
            }
            Message::User { .. } => continue,
            Message::Assistant { calls, .. } if calls.is_empty() => continue,
            _ if superseded || is_repeat => Form::Receipt,
            _ if item.files.is_empty()
                && age * pressure >= OUTPUT_STEPS
                && owes(age, OUTPUT_RENT) =>
            {
                Form::Receipt
            }
            _ if item.files.is_empty() => continue,
            _ if owes(idle, FILE_RENT) && idle * pressure > FILE_STEPS => Form::Receipt,
            Message::Assistant { .. } if item.form == Form::Whole && age >= 2 => Form::Excerpt,
            Message::Tool { images, .. }
                if images.is_empty() && item.form == Form::Whole && owes(idle, WHOLE_FILE_RENT) =>
            {
                Form::Excerpt
            }
            _ => continue,
        };
        due.push((at, form));
    }
    due
}

/// The first item of the run whose saving most outweighs rewriting the cache from there on.
/// `sizes` has the new size of each item that is due.
fn worthwhile_from(set: &WorkingSet, sizes: &HashMap<usize, u64>) -> Option<usize> {
    // A session that has gone on for long is likely to go on for long.
    let requests_to_come = set.step.clamp(HORIZON.0, HORIZON.1) as f64;
    let (mut best, mut net) = ((0.0, None), 0.0);
    for (at, item) in set.items.iter().enumerate().rev().filter(|(_, item)| item.step < set.step) {
        let size = sizes.get(&at).copied().unwrap_or(item.tokens);
        net += CACHE_READ * requests_to_come * item.tokens.saturating_sub(size) as f64
            - (CACHE_WRITE - CACHE_READ) * size as f64;
        if sizes.contains_key(&at) && net > best.0 {
            best = (net, Some(at));
        }
    }
    best.1
}

fn texts(item: &Item) -> impl Iterator<Item = &str> {
    std::iter::once(item.text()).chain(item.calls().iter().map(|call| call.arguments.as_str()))
}

fn shorten(set: &WorkingSet, due: &[(usize, Form)], with_names: bool) -> Vec<(usize, Replacement)> {
    let is_recent = |item: &&Item| {
        matches!(item.message, Message::User { .. })
            || (matches!(item.message, Message::Assistant { .. })
                && item.step + TOPIC_STEPS > set.step)
    };
    let topics: HashSet<&str> =
        set.items.iter().filter(is_recent).flat_map(texts).flat_map(excerpt::names).collect();
    let going: HashSet<usize> = due.iter().map(|(at, _)| *at).collect();
    let staying = set.items.iter().enumerate().filter(|(at, _)| !going.contains(at));
    let mut in_view: HashSet<&str> =
        staying.flat_map(|(_, item)| texts(item)).flat_map(excerpt::names).collect();
    let mut replacements = Vec::new();
    for &(at, form) in due {
        let item = &set.items[at];
        let budget = if with_names { (item.tokens * 4 / NAMES_SHARE).max(60) as usize } else { 0 };
        let mut mark = |about: &str, source| match excerpt::glossary(source, &mut in_view, budget) {
            names if names.is_empty() => receipt::mark(item.id, about),
            names => receipt::mark(item.id, &format!("{about}; names:{names}")),
        };
        let (text, arguments) = match &item.message {
            Message::User { text, .. } => (
                format!(
                    "{}\n{}",
                    text.split(ATTACHED).next().unwrap_or_default(),
                    mark("attachments", text)
                ),
                Vec::new(),
            ),
            Message::Tool { text, .. } if form == Form::Receipt => {
                (mark(&item.label, text), Vec::new())
            }
            Message::Tool { text, .. } => (
                format!(
                    "{}\n{}",
                    mark("only excerpts follow", text),
                    excerpt::relevant_lines(text, &topics)
                ),
                Vec::new(),
            ),
            Message::Assistant { text, calls, .. } => {
                let said = if text.len() > 3 * LONGEST_ARGUMENT {
                    format!("{}\n{}", text::head(text, LONGEST_ARGUMENT), mark("the rest", text))
                } else {
                    text.clone()
                };
                (
                    said,
                    calls
                        .iter()
                        .map(|call| {
                            without_bodies(call, form, &mut |about| mark(about, &call.arguments))
                        })
                        .collect(),
                )
            }
        };
        let replacement = Replacement { id: item.id, form, text, arguments };
        replacements
            .extend((size(item, &replacement) * 10 < item.tokens * 9).then_some((at, replacement)));
    }
    replacements
}

/// An excerpt keeps what the call put into a file, which the next edit may quote.
fn without_bodies(call: &Call, form: Form, mark: &mut impl FnMut(&str) -> String) -> String {
    let mut arguments = call.object();
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        let body = text::of_json(value);
        let role = call.summary.role_of(name);
        let in_file = role == Some(ArgumentRole::NewText);
        if body.len() > LONGEST_ARGUMENT
            && role != Some(ArgumentRole::Path)
            && !(in_file && form == Form::Excerpt)
            && body.lines().last().and_then(receipt::id_in).is_none()
        {
            let start = if in_file || role == Some(ArgumentRole::OldText) {
                String::new()
            } else {
                format!("{}\n", text::one_line(&body, 80))
            };
            *value = Value::String(start + &mark(&format!("{} lines", body.lines().count())));
        }
    }
    arguments.to_string()
}

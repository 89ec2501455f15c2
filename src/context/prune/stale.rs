//! Which items owe enough rent to be shortened.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::context::item::{FileText, Item};
use crate::context::wording::split_attached;
use crate::context::working_set::WorkingSet;
use crate::protocol::{Form, Message};

/// An item under this many tokens is no larger than its receipt.
const SMALL: u64 = 70;
/// Output goes once it has stayed this many steps and owes this rent.
const OUTPUT_STEPS: u64 = 2;
const OUTPUT_RENT: u64 = 300;
/// An idle file's text shrinks to excerpts at the first rent, and goes at the second.
const WHOLE_FILE_RENT: u64 = 20_000;
const FILE_RENT: u64 = 300_000;
const FILE_STEPS: u64 = 60;
/// After this many steps, an edit keeps only what it put into the file.
const EDIT_STEPS: u64 = 2;
/// When the window is full, a step counts as this many.
const PRESSURE: u64 = 20;

/// An item to shorten: its place in the working set, and the form that it should take.
pub struct Due {
    pub at: usize,
    pub form: Form,
}

/// Each item that is due, latest first. `is_pressed` says that the window is full.
pub fn stale(set: &WorkingSet, is_pressed: bool) -> Vec<Due> {
    let pressure = if is_pressed { PRESSURE } else { 1 };
    let mut later_files = LaterFiles::default();
    let mut later_outputs = HashSet::new();
    let mut due = Vec::new();
    for (at, item) in set.items.iter().enumerate().rev() {
        let mut standing = later_files.visit(item, set.step);
        if item.form == Form::Receipt || item.pinned || item.tokens < SMALL {
            continue;
        }
        if item.is_result() && !later_outputs.insert(item.text()) {
            standing.is_superseded = true;
        }
        let form = form_due(item, &standing, pressure);
        if form != item.form {
            due.push(Due { at, form });
        }
    }
    due
}

/// How an item stands, given those after it.
struct Standing {
    /// The steps since it came.
    age: u64,
    /// The steps since it came, or since one of its files was last touched.
    idle: u64,
    /// Whether later items show all that it does.
    is_superseded: bool,
}

/// The form that an item should have by now, which may be the one that it has.
fn form_due(item: &Item, standing: &Standing, pressure: u64) -> Form {
    let Standing { age, idle, is_superseded } = *standing;
    let owes = |steps: u64, rent: u64| item.tokens * steps * pressure > rent;
    let shorten_if = |is_due: bool, form: Form| if is_due { form } else { item.form };

    // Each result is seen whole at least once.
    if age == 0 {
        return item.form;
    }
    let excerpt_is_due = match &item.message {
        Message::User { text, .. } => {
            let has_attachments = !item.is_checkpoint && !split_attached(text).1.is_empty();
            return shorten_if(has_attachments && owes(age, FILE_RENT), Form::Receipt);
        }
        Message::Assistant { calls, .. } if calls.is_empty() => return item.form,
        Message::Assistant { .. } => age >= EDIT_STEPS,
        Message::Tool { images, .. } => images.is_empty() && owes(idle, WHOLE_FILE_RENT),
    };
    if is_superseded {
        return Form::Receipt;
    }
    if item.files.is_empty() {
        return shorten_if(age * pressure >= OUTPUT_STEPS && owes(age, OUTPUT_RENT), Form::Receipt);
    }
    if idle * pressure > FILE_STEPS && owes(idle, FILE_RENT) {
        return Form::Receipt;
    }
    shorten_if(excerpt_is_due, Form::Excerpt)
}

/// What the items visited so far, from the latest back, hold of each file.
#[derive(Default)]
struct LaterFiles<'a>(HashMap<&'a str, LaterFile>);

struct LaterFile {
    /// The step at which it was last read or written.
    touched: u64,
    in_view: Vec<Range<u64>>,
}

impl<'a> LaterFiles<'a> {
    /// Judges an item by the later ones, and then counts it among them.
    fn visit(&mut self, item: &'a Item, latest_step: u64) -> Standing {
        let mut last_use = item.step;
        let mut is_superseded = !item.files.is_empty();
        for text in &item.files {
            let untouched = LaterFile { touched: item.step, in_view: Vec::new() };
            let file = self.0.entry(&text.path).or_insert(untouched);
            last_use = last_use.max(file.touched);
            is_superseded &= file.shows(text);
            if item.form == Form::Whole
                && let Some(lines) = &text.lines
            {
                file.in_view.push(lines.clone());
            }
        }
        Standing { age: latest_step - item.step, idle: latest_step - last_use, is_superseded }
    }
}

impl LaterFile {
    fn shows(&self, text: &FileText) -> bool {
        self.in_view.iter().any(|shown| match &text.lines {
            Some(lines) => shown.start <= lines.start && lines.end <= shown.end,
            None => shown.end == FileText::END,
        })
    }
}

//! Which items owe enough rent to be shortened.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::context::item::Evidence;
use crate::context::item::{FileText, Item};
use crate::context::wording::split_attached;
use crate::context::working_set::WorkingSet;
use crate::protocol::{Form, Message};

/// An item under this many tokens is no larger than its receipt.
const SMALL: u64 = 70;
/// When the window is full, a step counts as this many.
const PRESSURE: u64 = 20;
/// A failure of an earlier turn that nobody has run again is given up after this many steps.
const FAILURE_STEPS: u64 = 30;

/// An item is due once it has been idle for so many steps, and its tokens times those steps come
/// to more than the rent.
#[derive(Clone, Copy)]
struct Lease {
    steps: u64,
    rent: u64,
}

const OUTPUT: Lease = Lease { steps: 2, rent: 300 };
const WORK_LIST: Lease = Lease { steps: 6, rent: 300 };
const IMAGE: Lease = Lease { steps: 6, rent: 0 };
const ATTACHMENT: Lease = Lease { steps: 1, rent: 300_000 };
/// A file's text shrinks to excerpts at the first of these, and goes at the second.
const WHOLE_FILE: Lease = Lease { steps: 3, rent: 8_000 };
const FILE: Lease = Lease { steps: 16, rent: 100_000 };
const FILE_OF_THIS_TURN: Lease = Lease { steps: 60, rent: 100_000 };
/// The text from before an edit is what the next edit quotes, while the file is being worked on.
const EDITED_FILE: Lease = Lease { steps: 6, rent: 40_000 };
/// What the model said and called in a step that changed no file.
const STEP: Lease = Lease { steps: 6, rent: 600 };
/// A step that edits becomes what it wrote at the first of these, and a receipt at the second.
const EDIT: Lease = Lease { steps: 3, rent: 0 };
const WRITTEN_TEXT: Lease = Lease { steps: 61, rent: 50_000 };
const NEW_FILE: Lease = Lease { steps: 13, rent: 0 };

/// An item to shorten: its place in the working set, and the form that it should take. A reply
/// stands for its whole step.
pub struct Due {
    pub at: usize,
    pub form: Form,
    /// It holds text of a file that has changed since.
    pub is_outdated: bool,
}

/// Each item that is due, latest first. `is_pressed` says that the window is full.
pub fn stale(set: &WorkingSet, is_pressed: bool) -> Vec<Due> {
    let mut later_files = LaterFiles::default();
    let mut later_outputs = HashSet::new();
    let mut due = Vec::new();
    // Whether the results of the step that is being looked at are all done with.
    let mut results_are_spent = true;
    for (at, item) in set.items.iter().enumerate().rev() {
        let mut standing = later_files.visit(item, set, is_pressed);
        if item.is_result() && item.tokens >= SMALL && !later_outputs.insert(item.text()) {
            standing.is_superseded = true;
        }
        let form = match &item.message {
            // Each result is seen whole at least once.
            _ if item.pinned || item.step == set.step => item.form,
            Message::Tool { .. } => result_form(item, &standing),
            Message::Assistant { calls, .. } if calls.is_empty() || !results_are_spent => item.form,
            Message::Assistant { .. } => step_form(item, &standing),
            Message::User { .. } if item.is_folded => step_form(item, &standing),
            Message::User { .. } => prompt_form(item, &standing),
        };
        results_are_spent = !item.is_result() || (results_are_spent && form == Form::Receipt);
        if form > item.form && item.tokens >= SMALL {
            let is_outdated = item.is_result() && (standing.is_edited || item.is_void);
            due.push(Due { at, form, is_outdated });
        }
    }
    due
}

/// How an item stands, given those after it.
struct Standing {
    tokens: u64,
    /// The steps since it came, or since one of its files was last touched.
    idle: u64,
    is_of_this_turn: bool,
    /// Whether later items show all that it does.
    is_superseded: bool,
    /// Whether a later step edited its file.
    is_edited: bool,
    is_pressed: bool,
}

impl Standing {
    fn is_past(&self, lease: Lease) -> bool {
        let idle = if self.is_pressed { self.idle * PRESSURE } else { self.idle };
        idle >= lease.steps && self.tokens * idle > lease.rent
    }
}

fn result_form(item: &Item, standing: &Standing) -> Form {
    let gone_after = |lease| if standing.is_past(lease) { Form::Receipt } else { item.form };
    if standing.is_superseded || item.is_void {
        return Form::Receipt;
    }
    if !item.message.images().is_empty() {
        return gone_after(IMAGE);
    }
    if !item.files.is_empty() {
        return if standing.is_edited {
            gone_after(EDITED_FILE)
        } else if standing.is_past(WHOLE_FILE) {
            // A task often reads all its files first, and comes to some of them much later.
            gone_after(if standing.is_of_this_turn { FILE_OF_THIS_TURN } else { FILE })
                .max(Form::Excerpt)
        } else {
            item.form
        };
    }
    // A full window takes all else first, and then a checkpoint or a squeeze takes these too.
    let is_needed = match item.evidence {
        Evidence::Output => false,
        Evidence::WorkList => standing.idle < WORK_LIST.steps,
        Evidence::Failure(_) => standing.is_of_this_turn || standing.idle < FAILURE_STEPS,
        Evidence::Answer => standing.is_of_this_turn,
        Evidence::Plan => true,
    };
    if is_needed {
        item.form
    } else if item.tokens < SMALL {
        // It does not keep its step from going.
        Form::Receipt
    } else {
        gone_after(OUTPUT)
    }
}

/// For a reply with calls, or the note that it has become.
fn step_form(item: &Item, standing: &Standing) -> Form {
    let creates = item.files.iter().any(FileText::is_whole_file);
    let last_lease = match item.files[..] {
        [] => STEP,
        _ if creates => NEW_FILE,
        _ => WRITTEN_TEXT,
    };
    if standing.is_superseded || item.is_void || standing.is_past(last_lease) {
        Form::Receipt
    } else if !item.files.is_empty() && !creates && standing.is_past(EDIT) {
        item.form.max(Form::Excerpt)
    } else {
        item.form
    }
}

fn prompt_form(item: &Item, standing: &Standing) -> Form {
    let has_attachments = !item.is_checkpoint && !split_attached(item.text()).1.is_empty();
    let has_old_images =
        !item.message.images().is_empty() && !standing.is_of_this_turn && standing.is_past(FILE);
    if has_old_images || (has_attachments && standing.is_past(ATTACHMENT)) {
        return Form::Receipt;
    }
    item.form
}

/// What the items visited so far, from the latest back, hold of each file.
#[derive(Default)]
struct LaterFiles<'a>(HashMap<&'a str, LaterFile>);

struct LaterFile {
    /// The step at which it was last read or written.
    touched: u64,
    in_view: Vec<Range<u64>>,
    is_edited: bool,
}

impl<'a> LaterFiles<'a> {
    /// Judges an item by the later ones, and then counts it among them.
    fn visit(&mut self, item: &'a Item, set: &WorkingSet, is_pressed: bool) -> Standing {
        let mut last_use = item.last_use;
        let mut is_superseded = !item.files.is_empty();
        let mut is_edited = false;
        for text in &item.files {
            let untouched = LaterFile { touched: item.step, in_view: Vec::new(), is_edited: false };
            let file = self.0.entry(&text.path).or_insert(untouched);
            last_use = last_use.max(file.touched);
            is_superseded &= file.shows(text);
            is_edited |= file.is_edited;
            file.is_edited |= !item.is_result();
            if item.form == Form::Whole
                && let Some(lines) = &text.lines
            {
                file.in_view.push(lines.clone());
            }
        }
        Standing {
            tokens: item.tokens,
            idle: set.step - last_use,
            is_of_this_turn: item.turn == set.turn,
            is_superseded,
            is_edited,
            is_pressed,
        }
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

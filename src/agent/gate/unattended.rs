//! Refusing a call that would ask, when nobody is there to answer.

use super::dialog::warning;
use crate::policy::{Policy, Why};
use crate::protocol::{Approve, NotRun, ToolResult, Word};
use crate::text::{self, t};
use crate::tools::Pending;
use crate::ui::Ui;

const UNCONFINED: &str = "--approve all --sandbox off";

/// Tells the user what would have let the call run, and returns its result for the model.
pub fn refuse(ui: &Ui, policy: &Policy, pending: &Pending) -> ToolResult {
    let call = &pending.call;
    let mut remedy = match flags_that_allow(policy, pending) {
        Some(flags) => t!("gate.allow_with", flags = flags),
        None => t!("gate.only_by_hand"),
    };
    if let Some(warning) = warning(&pending.why) {
        remedy = format!("{warning} {remedy}");
    }
    let target = &call.summary.target;
    ui.notify("refused", t!("gate.headless", tool = call.name, target = target, remedy = remedy));
    let refusal = "Refused: this needs the user's approval, and nobody is there to give it.";
    ToolResult::not_run(NotRun::Unapproved, refusal).answering(call)
}

fn flags_that_allow(policy: &Policy, pending: &Pending) -> Option<String> {
    match pending.why {
        Why::Edit => Some(flag_for(policy.approve.with(Approve::Edits))),
        Why::Command | Why::Irreversible | Why::External => Some(narrowest_level(policy, pending)),
        Why::Unconfined | Why::Escalation => Some(UNCONFINED.to_owned()),
        Why::Hook(_) => None,
        Why::Opaque
        | Why::Hosted(_)
        | Why::Lasting
        | Why::Outside
        | Why::Unclear
        | Why::Rule(_)
        | Why::Secret
        | Why::Protected => {
            let mut flags = Vec::new();
            for rule in policy.rules_for(pending.access())? {
                flags.push(format!("--allow {}", text::shell_word(&rule.written.text)));
            }
            Some(flags.join(" "))
        }
    }
}

/// The flags for the lowest level that allows the call, and all that the present one does.
fn narrowest_level(policy: &Policy, pending: &Pending) -> String {
    for approve in [policy.approve.with(Approve::Commands), Approve::All] {
        if !pending.would_ask(&Policy { approve, ..policy.clone() }) {
            return flag_for(approve);
        }
    }
    UNCONFINED.to_owned()
}

fn flag_for(level: Approve) -> String {
    format!("--approve {}", level.word())
}

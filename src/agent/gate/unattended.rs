//! Refusing a call that would ask, when nobody is there to answer.

use super::dialog::warning;
use crate::policy::{Policy, Why};
use crate::protocol::{NotRun, ToolResult};
use crate::text::{self, t};
use crate::tools::{Action, Pending};
use crate::ui::Ui;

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
    const UNCONFINED: &str = "--approve all --sandbox off";
    let flags = match pending.why {
        Why::Edit => "--approve edits",
        Why::Command if matches!(pending.action(), Action::Permit(_)) => UNCONFINED,
        Why::Command | Why::Irreversible | Why::External => "--approve all",
        Why::Unconfined | Why::Escalation => UNCONFINED,
        Why::Hook(_) => return None,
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
            return Some(flags.join(" "));
        }
    };
    Some(flags.to_owned())
}

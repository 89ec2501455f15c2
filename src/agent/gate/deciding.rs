//! From the policy's verdict and the user's decision to a call that may run, or may not.

use super::dialog::{self, Decision, Scope, Situation};
use super::unattended;
use crate::agent::hooks;
use crate::agent::turn::Turn;
use crate::policy::{Rule, Why};
use crate::protocol::{Approve, Call, Result, ToolResult, verb};
use crate::services::Grants;
use crate::text::{self, t};
use crate::tools::{self, Action, Approved, Judged, Pending, PreparedCall};

/// How a call leaves the gate.
pub enum Decided {
    Approved(Approved),
    /// With the result that the model gets in its place.
    Refused(ToolResult),
}

/// Decides each call, and returns them in the same order. The edits among them share one dialog.
pub async fn decide(turn: &Turn<'_>, calls: &[Call], prepared: Vec<PreparedCall>) -> Vec<Decided> {
    let mut decided = Vec::new();
    let mut edits = Vec::new();
    let mut places_of_edits = Vec::new();
    for (place, (call, prepared)) in calls.iter().zip(prepared).enumerate() {
        let policy = turn.policy_for(&prepared.access).await;
        match tools::judge(call.clone(), prepared, &policy) {
            Judged::Pending(edit) if matches!(edit.action(), Action::Write(_)) => {
                edits.push(edit);
                places_of_edits.push(place);
            }
            judged => decided.extend(settle(turn, judged).await),
        }
    }
    if !edits.is_empty() {
        for (place, edit) in places_of_edits.into_iter().zip(ask(turn, edits).await) {
            decided.insert(place, edit);
        }
    }
    decided
}

/// Decides a command that the user has written, which is their yes.
pub async fn decide_users_own(turn: &Turn<'_>, call: &Call, prepared: PreparedCall) -> Decided {
    let policy = turn.policy_for(&prepared.access).await;
    match tools::judge(call.clone(), prepared, &policy) {
        Judged::Approved(approved) => Decided::Approved(approved),
        Judged::Pending(pending) => Decided::Approved(pending.approve()),
        Judged::Refused(result) => Decided::Refused(result),
    }
}

/// Asks about one call, if the policy has left it to the user.
async fn settle(turn: &Turn<'_>, judged: Judged) -> Vec<Decided> {
    match judged {
        Judged::Approved(approved) => vec![Decided::Approved(approved)],
        Judged::Refused(result) => vec![Decided::Refused(result)],
        Judged::Pending(pending) => Box::pin(ask(turn, vec![pending])).await,
    }
}

/// Puts the calls to the user in one dialog. There is at least one, and only edits come in numbers.
async fn ask(turn: &Turn<'_>, mut calls: Vec<Pending>) -> Vec<Decided> {
    let mut policy = turn.policy_for(calls[0].access()).await;
    if !turn.ui().attended {
        if calls[0].why == Why::Command {
            // This decides whether `--approve commands` would be enough.
            policy.uncovered = turn.uncovered_for(calls[0].access()).await;
        }
        let refuse = |call| Decided::Refused(unattended::refuse(turn.ui(), &policy, call));
        return calls.iter().map(refuse).collect();
    }
    let call = &calls[0].call;
    let message =
        t!("hooks.approval", deed = format!("{} {}", verb(&call.name), call.summary.target));
    hooks::session::waits_for_approval(turn.agent, message).await;
    let services = &turn.agent.services;
    let situation = Situation {
        policy: &policy,
        workspace: &services.workspace,
        has_network: turn.agent.controls.has_network(),
        runtime: turn.agent.runtime(),
        offers_commands: dialog::could_offer_commands(&calls[0], &policy)
            && turn.agent.controls.is_time_to_offer_commands(),
    };
    loop {
        let Some(chosen) = turn.ask(dialog::approval(&calls, &situation)).await else {
            turn.cancel.cancel();
            return refuse_all(&calls, &ToolResult::interrupted());
        };
        return match chosen.choice {
            Decision::Approve => approve_all(calls),
            Decision::ApproveWith(reach) => {
                calls.into_iter().map(|call| Decided::Approved(call.approve_with(reach))).collect()
            }
            Decision::Always(scope, rules) => {
                turn.ui().show_failure(save_rules(turn, scope, rules));
                approve_all(calls)
            }
            Decision::AllEdits => {
                turn.agent.controls.approve_too(Approve::Edits);
                approve_all(calls)
            }
            Decision::AllCommands(scope) => {
                turn.ui().show_failure(approve_commands(turn, scope));
                approve_all(calls)
            }
            Decision::Amend => {
                if let Err(cause) = calls[0].amend(&chosen.text) {
                    turn.ui().notify("edit_failed", t!("gate.edit_failed", cause = cause));
                    continue;
                }
                let amended = |call: Pending| match call.approve_amended(&policy) {
                    Ok(approved) => Decided::Approved(approved),
                    Err(denied) => Decided::Refused(*denied),
                };
                calls.into_iter().map(amended).collect()
            }
            Decision::OneByOne => ask_one_by_one(turn, calls).await,
            Decision::Reject => refuse_all(&calls, &ToolResult::rejected(&chosen.text)),
        };
    }
}

async fn ask_one_by_one(turn: &Turn<'_>, calls: Vec<Pending>) -> Vec<Decided> {
    let mut decided = Vec::new();
    for call in calls {
        // An earlier answer may have covered it.
        let policy = turn.policy_for(call.access()).await;
        decided.extend(settle(turn, call.judge_again(&policy)).await);
    }
    decided
}

fn approve_all(calls: Vec<Pending>) -> Vec<Decided> {
    calls.into_iter().map(|call| Decided::Approved(call.approve())).collect()
}

fn refuse_all(calls: &[Pending], result: &ToolResult) -> Vec<Decided> {
    let refuse = |pending: &Pending| Decided::Refused(result.clone().answering(&pending.call));
    calls.iter().map(refuse).collect()
}

fn approve_commands(turn: &Turn, scope: Scope) -> Result<()> {
    match scope {
        Scope::Session => turn.agent.controls.approve_too(Approve::Commands),
        Scope::Project => turn.agent.controls.rules.approve_commands_for_project()?,
    }
    turn.ui().notify("rule_added", t!("gate.commands_on"));
    Ok(())
}

fn save_rules(turn: &Turn, scope: Scope, rules: Vec<Rule>) -> Result<()> {
    let controls = &turn.agent.controls;
    let texts = text::listed(rules.iter().map(|rule| &rule.written.text));
    for rule in rules {
        match scope {
            Scope::Session => controls.grant(rule),
            Scope::Project => controls.rules.add_for_project(&rule)?,
        }
    }
    let message = match scope {
        Scope::Session => t!("gate.saved_session", rules = texts),
        Scope::Project => t!("gate.saved", rules = texts),
    };
    turn.ui().notify("rule_added", message);
    Ok(())
}

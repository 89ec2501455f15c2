//! The one gate: each plan is judged, shown if need be, and then either stands or is replaced
//! by its refusal.

mod dialog;
mod rules;

pub use rules::Rules;

use super::Host;
use crate::policy::{Confinement, Policy, Verdict, Why};
use crate::protocol::{Answer, Approve, Call, Event, NotRun, ToolResult};
use crate::text::{self, t};
use crate::tools::{Action, Plan, Reach};

/// A plan that waits for the user.
pub struct Pending<'a> {
    call: &'a Call,
    plan: &'a mut Plan,
    why: Why,
}

/// The edits among these plans share one dialog.
pub async fn pass(host: &Host, calls: &[Call], plans: &mut [Plan]) {
    let mut edits = Vec::new();
    for (call, plan) in calls.iter().zip(plans) {
        if plan.act.script.is_some() {
            let confinement = host.toolbox.confiner.confinement().await;
            host.toolbox.policy.borrow_mut().confinement = confinement;
        }
        match judge(host, call, plan).map(|why| Pending { call, plan, why }) {
            Some(pending) if matches!(pending.plan.action, Action::Write(_)) => edits.push(pending),
            Some(pending) => ask(host, &mut [pending]).await,
            None => {}
        }
    }
    if !edits.is_empty() {
        ask(host, &mut edits).await;
    }
}

/// Settles the plan, or says why the user must.
fn judge(host: &Host, call: &Call, plan: &mut Plan) -> Option<Why> {
    let verdict = match (&plan.action, host.toolbox.policy.borrow()) {
        // Our sandbox is not around what a hosted agent runs.
        (Action::Hosted(_), policy) => {
            let confinement = if policy.confinement == Confinement::Waived {
                Confinement::Waived
            } else {
                Confinement::Missing
            };
            Policy { confinement, can_look: false, ..policy.clone() }.judge(&plan.act)
        }
        (_, policy) => policy.judge(&plan.act),
    };
    match verdict {
        Verdict::Allow => {}
        Verdict::Look => set_reach(plan, Reach::Look),
        Verdict::Deny(rule) => *plan = denied(&rule),
        Verdict::Ask(why) if host.desk.attended => return Some(why),
        Verdict::Ask(why) => {
            let target = host.journal.store.secrets.hide(&call.target()).into_owned();
            host.desk.tell(
                "refused",
                t!(
                    "gate.headless",
                    tool = call.name,
                    target = target,
                    remedy = remedy(host, plan, &why)
                ),
            );
            *plan = Plan::answer(ToolResult::not_run(
                NotRun::Unapproved,
                "Refused: this needs the user's approval, and nobody is there to give it.",
            ));
        }
    }
    None
}

fn denied(rule: &str) -> Plan {
    Plan::answer(ToolResult::not_run(
        NotRun::Denied,
        format!("Refused by the user's rule: deny {rule}. Do not try another way."),
    ))
}

fn set_reach(plan: &mut Plan, reach: Reach) {
    if let Action::Run(run) = &mut plan.action {
        run.reach = reach;
    }
}

/// What would let a headless run do this.
fn remedy(host: &Host, plan: &Plan, why: &Why) -> String {
    let flags = match why {
        Why::Edit => Some("--approve edits".to_owned()),
        Why::Command if matches!(plan.action, Action::Hosted(_)) => {
            Some("--approve all --sandbox off".to_owned())
        }
        Why::Command | Why::External => Some("--approve all".to_owned()),
        Why::Unconfined | Why::Escalation => Some("--approve all --sandbox off".to_owned()),
        _ => host.toolbox.policy.borrow().rules_for(&plan.act).map(|rules| {
            rules
                .iter()
                .map(|rule| format!("--allow {}", text::shell_word(&rule.written.text)))
                .collect::<Vec<_>>()
                .join(" ")
        }),
    };
    let remedy =
        flags.map_or_else(|| t!("gate.only_by_hand"), |flags| t!("gate.allow_with", flags = flags));
    dialog::warning(why).into_iter().chain([remedy]).collect::<Vec<_>>().join(" ")
}

async fn ask(host: &Host, pending: &mut [Pending<'_>]) {
    let rules = match &*pending {
        [only] if only.why != Why::Edit => host.toolbox.policy.borrow().rules_for(&only.plan.act),
        _ => None,
    };
    loop {
        let Answer { key, text, .. } =
            host.desk.ask(dialog::question(host, pending, rules.as_deref())).await;
        let refusal = match (key, &rules) {
            (Some(dialog::EDIT), _) => match amend(host, pending[0].plan, &text) {
                Ok(()) => return,
                Err(message) => {
                    host.desk.tell("edit_failed", t!("gate.edit_failed", cause = message));
                    continue;
                }
            },
            (Some(dialog::SINGLY), _) => {
                for one in pending {
                    // An earlier answer may have covered it.
                    if judge(host, one.call, one.plan).is_some() {
                        Box::pin(ask(host, std::slice::from_mut(one))).await;
                    }
                }
                return;
            }
            (Some(dialog::REJECT), _) => ToolResult::rejected(&text),
            (None, _) => {
                host.desk.cancel().cancel();
                ToolResult::not_run(NotRun::Interrupted, "Not run: the user interrupted.")
            }
            (Some(key @ (dialog::SESSION | dialog::PROJECT)), Some(rules)) => {
                let texts = rules.iter().map(|rule| &rule.written.text);
                host.desk.tell("rule_added", t!("gate.saved", rules = text::some_of(texts)));
                return host
                    .rules
                    .grant(host, rules, key == dialog::PROJECT)
                    .unwrap_or_else(|failure| host.desk.send(Event::Error(failure)));
            }
            (Some(dialog::SESSION), None) => {
                return host.toolbox.policy.borrow_mut().approve = Approve::Edits;
            }
            (Some(dialog::NETWORK), _) => return set_reach(pending[0].plan, Reach::Network),
            (Some(dialog::OUTSIDE), _) => return set_reach(pending[0].plan, Reach::Anywhere),
            (Some(dialog::APPROVE), _) if pending[0].why == Why::Escalation => {
                return set_reach(pending[0].plan, Reach::Anywhere);
            }
            (Some(_), _) => return,
        };
        return pending
            .iter_mut()
            .for_each(|pending| *pending.plan = Plan::answer(refusal.clone()));
    }
}

/// Puts the user's version in the plan's place. A deny rule holds for that too.
fn amend(host: &Host, plan: &mut Plan, text: &str) -> Result<(), String> {
    match &mut plan.action {
        Action::Write(edits) => {
            let amendment = edits[0].amend(text)?;
            plan.remark = (!amendment.is_empty())
                .then(|| format!("The user changed your version before applying it:\n{amendment}"));
        }
        Action::Run(run) => {
            text.trim_end().clone_into(&mut run.command);
            plan.remark = Some(format!("The user changed the command. What ran: {}", run.command));
            let act = crate::policy::Act { tool: plan.act.tool.clone(), ..run.act() };
            if let Verdict::Deny(rule) = host.toolbox.policy.borrow().judge(&act) {
                *plan = denied(&rule);
            }
        }
        _ => {}
    }
    Ok(())
}

//! The one gate: each plan is judged, shown if need be, and then either stands or is replaced
//! by its refusal.

use super::Host;
use crate::i18n::t;
use crate::policy::{Verdict, Why};
use crate::protocol::{Approve, Call, Detail, FileDiff, Needs, NotRun, Question, ToolResult};
use crate::tools::{Action, Plan};

pub async fn pass(host: &Host, calls: &[Call], plans: &mut [Plan]) {
    for (call, plan) in calls.iter().zip(plans) {
        let verdict = host.policy.borrow().judge(&plan.act);
        let Verdict::Ask(why) = verdict else { continue };
        if !host.desk.attended {
            host.desk
                .tell("refused", t!("gate.headless", tool = call.name, target = call.target()));
            *plan = Plan::answer(ToolResult::not_run(
                NotRun::Unapproved,
                "Refused: this needs the user's approval, and nobody is there to give it.",
            ));
            continue;
        }
        let mut question = match &plan.action {
            Action::Write(edits) => {
                let diffs: Vec<FileDiff> = edits.iter().map(|edit| edit.diff.clone()).collect();
                let title = format!(
                    "{}  {}",
                    t!("gate.edit", path = call.target()),
                    FileDiff::stat(&diffs)
                );
                Question {
                    details: diffs.into_iter().map(Detail::Diff).collect(),
                    ..Question::new(title)
                }
            }
            Action::Run(run) => {
                Question::new(t!("gate.run")).detail(Detail::Command(run.command.clone()))
            }
            _ => Question::new(t!("gate.read", path = call.target())),
        };
        question.calls = vec![call.id.clone()];
        question = question.choice('y', t!("choice.approve"));
        match why {
            Why::Edit => question = question.choice('a', t!("choice.all_edits")),
            Why::Command => {}
            Why::Outside => question = question.detail(Detail::Warning(t!("why.outside"))),
            Why::Secret => question = question.detail(Detail::Warning(t!("why.secret"))),
        }
        let answer = host
            .desk
            .ask(question.choice_with('n', t!("choice.reject"), Needs::line(t!("gate.reason"))))
            .await;
        match answer.key {
            Some('y') => {}
            Some('a') => host.policy.borrow_mut().approve = Approve::Edits,
            Some(_) => {
                *plan = Plan::answer(ToolResult::not_run(
                    NotRun::Rejected,
                    format!("The user rejected this call. {}", answer.text).trim_end(),
                ))
            }
            None => {
                host.desk.cancel().cancel();
                *plan = Plan::answer(ToolResult::not_run(
                    NotRun::Interrupted,
                    "Not run: the user interrupted.",
                ));
            }
        }
    }
}

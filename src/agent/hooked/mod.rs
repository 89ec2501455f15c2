//! The hooks before and after the model's calls. `changed_files` has those for what a command turned
//! out to change.

mod changed_files;

use futures_util::TryStreamExt;

use super::calls;
use super::hooks::firing::{self, Firing};
use super::turn::Turn;
use crate::hooks::{Answer, HookEvent, Occasion, Permission, ToolUse};
use crate::protocol::{Call, Refusal, Result, ToolResult};
use crate::text::{self, t};
use crate::tools::hooked::{self, Deed};
use crate::tools::{self, Output, PreparedCall};

pub fn exist(turn: &Turn) -> bool {
    firing::any(turn.agent, HookEvent::is_about_calls)
}

/// A batch of calls on its way to the gate.
struct Batch<'a> {
    turn: &'a Turn<'a>,
    /// As the hooks have left them.
    calls: Vec<Call>,
    prepared: Vec<PreparedCall>,
    /// What has been said of each.
    answers: Vec<Answer>,
}

/// Executes the calls to their end, with any hooks around them. Those that follow run once all the
/// calls have, since a formatter would change a file under the next edit.
pub async fn outputs(turn: &Turn<'_>, calls: &[Call]) -> Result<Vec<Output>> {
    turn.agent.services.undo.warm_up();
    let prepared = tools::prepare(&turn.runner(), calls).await;
    let answers = calls.iter().map(|_| Answer::default()).collect();
    let mut batch = Batch { turn, calls: calls.to_vec(), prepared, answers };
    batch.consult(Occasion::PreToolUse, vec![true; calls.len()]).await?;
    if firing::any(turn.agent, |event| event == HookEvent::PermissionRequest) {
        let mut asking = Vec::new();
        for prepared in &batch.prepared {
            asking.push(tools::would_ask(prepared, &turn.policy_for(&prepared.access).await));
        }
        batch.consult(Occasion::PermissionRequest, asking).await?;
    }

    let deeds: Vec<Vec<Deed>> = (0..calls.len()).map(|at| batch.deeds(at)).collect();
    let Batch { calls, prepared, answers, .. } = batch;
    let running = calls::decide_and_run(turn, &calls, prepared).await;
    let mut outputs: Vec<Output> = running.try_collect().await?;
    for (((call, output), deeds), before) in calls.iter().zip(&mut outputs).zip(deeds).zip(answers)
    {
        after(turn, call, &deeds, output).await?;
        add_context(&mut output.result, &before);
    }
    Ok(outputs)
}

/// Puts an edit that no model has made to the guards, which may refuse it or have it ask.
pub async fn guarded(
    turn: &Turn<'_>,
    call: &Call,
    mut prepared: PreparedCall,
) -> Result<PreparedCall> {
    let mut firing = Firing::new(turn.agent, &turn.cancel);
    let mut answer = Answer::default();
    for deed in hooked::deeds(call, &prepared, &turn.agent.services.workspace) {
        answer.merge(firing.fire(Occasion::PreToolUse(deed.tool), Some(&deed.access)).await?);
    }
    firing.end().await?;
    if let Some(objection) = answer.objection().or(answer.halt) {
        return Ok(PreparedCall::answer(refusal(&objection)));
    }
    if let Some(Permission::Ask(reason)) = answer.permission {
        prepared.access.hook_asks = Some(reason);
    }
    Ok(prepared)
}

impl Batch<'_> {
    fn deeds(&self, at: usize) -> Vec<Deed> {
        hooked::deeds(&self.calls[at], &self.prepared[at], &self.turn.agent.services.workspace)
    }

    /// Puts the chosen calls to the hooks of one event, and acts on their answers.
    async fn consult(&mut self, event: fn(ToolUse) -> Occasion, chosen: Vec<bool>) -> Result<()> {
        let mut firing = Firing::new(self.turn.agent, &self.turn.cancel);
        let mut is_stale = false;
        for at in (0..self.calls.len()).filter(|at| chosen[*at]) {
            let mut answer = Answer::default();
            let mut allows_all = true;
            for deed in self.deeds(at) {
                let said = firing.fire(event(deed.tool), Some(&deed.access)).await?;
                allows_all &= said.permission.is_some();
                answer.merge(said);
            }
            // A yes to one file of a patch is no yes to the others.
            answer.permission.take_if(|it| *it == Permission::Allow && !allows_all);
            if let Some(reason) = &answer.halt {
                self.turn.halt(reason);
                answer.objections.push(format!("It ended the turn. {reason}"));
            }
            is_stale |= self.rewrite(at, &mut answer) || !answer.objections.is_empty();
            self.answers[at].merge(answer);
        }
        is_stale |= !firing.end().await?.is_empty();
        if is_stale {
            self.prepare_again().await;
        }
        for (prepared, answer) in self.prepared.iter_mut().zip(&self.answers) {
            match &answer.permission {
                Some(Permission::Allow) => prepared.access.hook_allows = true,
                Some(Permission::Ask(reason)) if answer.objections.is_empty() => {
                    prepared.access.hook_asks = Some(reason.clone());
                }
                Some(Permission::Ask(_)) | None => {}
            }
        }
        Ok(())
    }

    /// Returns whether the call is now another.
    fn rewrite(&mut self, at: usize, answer: &mut Answer) -> bool {
        let Some(input) = answer.new_input.take() else { return false };
        if self.deeds(at).iter().all(|deed| deed.tool.tool_input == input) {
            return false;
        }
        let Some(call) = hooked::rewritten(&self.calls[at], input) else {
            let objection = "It wants other arguments, which this call cannot be given.";
            answer
                .objections
                .push(format!("{objection} Change one file at a time, as plain text."));
            return false;
        };
        let arguments = text::ends(&call.arguments, 1000);
        answer.context.push(format!("It changed the arguments to {arguments}"));
        self.calls[at] = call;
        true
    }

    /// Leaves out the calls that a hook refuses, since each edit builds on those before it.
    async fn prepare_again(&mut self) {
        let mut allowed = Vec::new();
        for (call, answer) in self.calls.iter().zip(&self.answers) {
            if answer.objections.is_empty() {
                allowed.push(call.clone());
            }
        }
        let mut fresh = tools::prepare(&self.turn.runner(), &allowed).await.into_iter();
        self.prepared.clear();
        for answer in &self.answers {
            match answer.objection() {
                Some(objection) => self.prepared.push(PreparedCall::answer(refusal(&objection))),
                None => self.prepared.extend(fresh.next()),
            }
        }
    }
}

fn refusal(objection: &str) -> ToolResult {
    let output = format!("Refused by a hook of the user's: {objection}");
    ToolResult::denied(Refusal::Hook(objection.to_owned()), output)
}

/// Runs the hooks for a call that has ended, and adds what they say to its result.
async fn after(turn: &Turn<'_>, call: &Call, deeds: &[Deed], output: &mut Output) -> Result<()> {
    let result = &mut output.result;
    if !exist(turn) || (result.not_run.is_some() && output.changes.is_none()) {
        return Ok(());
    }
    let mut firing = Firing::new(turn.agent, &turn.cancel);
    let mut answer = Answer::default();
    let mut done = Vec::new();
    if let Some(changes) = output.changes.take() {
        done = changed_files::guard(turn, call, changes, result).await?;
    }
    for deed in &done {
        answer.merge(firing.fire(succeeded(deed, result), Some(&deed.access)).await?);
    }
    // It is the command's output that the model gets.
    answer.new_output = None;
    for deed in deeds.iter().filter(|deed| !deed.deletes) {
        let occasion = if result.ok { succeeded(deed, result) } else { failed(deed, result) };
        answer.merge(firing.fire(occasion, Some(&deed.access)).await?);
    }
    let changed = firing.end().await?;

    if let Some(reason) = &answer.halt {
        turn.halt(reason);
    }
    if let Some(text) = answer.new_output.take() {
        // The failure of a check is in its status too, so the verdict stands.
        output.result.output = text;
        output.result.archive.clear();
        output.cap(turn.runner().context.result_limit());
    }
    if let Some(objection) = answer.objection() {
        output.result.remark(&format!("A hook of the user's objects: {objection}"));
        let message = t!("hooks.says", message = text::ends(&objection, 500));
        turn.agent.journal.notice("hook", message).await?;
    }
    add_context(&mut output.result, &answer);
    if !changed.is_empty() {
        let paths = text::some_of(&changed);
        output.result.remark(&format!("A hook then changed: {paths}"));
        turn.agent
            .journal
            .notice("hook", t!("hooks.changed_files", paths = text::listed(&changed)))
            .await?;
    }
    Ok(())
}

fn succeeded(deed: &Deed, result: &ToolResult) -> Occasion {
    Occasion::PostToolUse { tool: deed.tool.clone(), tool_response: deed.response(result) }
}

fn failed(deed: &Deed, result: &ToolResult) -> Occasion {
    let error = result.output.clone();
    Occasion::PostToolUseFailure { tool: deed.tool.clone(), error, is_interrupt: false }
}

fn add_context(result: &mut ToolResult, answer: &Answer) {
    for context in &answer.context {
        result.remark(&format!("From a hook of the user's: {context}"));
    }
}

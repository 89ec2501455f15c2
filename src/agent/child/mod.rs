//! A subagent: another `Agent` on the same controls, which takes one turn for its parent.
//!
//! `admission` says whether it may start. `following` tells the parent's log and the screen how it
//! is getting on. `isolation` gives it a copy to work on, and brings its changes back.

mod admission;
mod following;
mod isolation;

use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::{FutureExt, LocalBoxFuture};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::conversation::{Agent, Role};
use super::hooks::session as hooks;
use super::run::{log_failure, until_it_stops};
use super::situation::situation;
use super::turn::{Supervisor, Turn};
use crate::journal::Journal;
use crate::protocol::{
    ChildEntry, ChildStart, Entry, Event, Input, NotRun, Outcome, Prompt, Refusal, Result,
    ToolResult,
};
use crate::store::Store;
use crate::text;
use crate::tools::{self, Delegation, Output, Toolset};
use crate::workspace::worktree::Copy;
use following::Follower;

/// The steps of a subagent whose definition sets no limit.
const MOST_STEPS: u64 = 100;
/// Of one that did not finish, the parent gets this much of the transcript.
const FINDINGS_BYTES: usize = 4000;

/// Takes a subagent from its task to the result for its parent's call. That result is logged at
/// once, since the call is answered only when the others of its step have ended too.
pub async fn run(parent: &Turn<'_>, call: &str, delegation: Delegation) -> Result<Output> {
    let mut output = start(parent, call, delegation).await?;
    output.cap(parent.runner().context.result_limit());
    let result = Box::new(ToolResult { call: call.to_owned(), ..output.result.clone() });
    let ended = Entry::Child(ChildEntry::Ended { result });
    parent.agent.journal.append_with(ended.clone(), output.blobs.clone()).await?;
    if let Some(mut work) = output.result.child.clone() {
        work.outline = output.result.unfolded();
        work.has_ended = true;
        parent.ui().send(Event::Child { call: call.to_owned(), work, entry: Box::new(ended) });
    }
    Ok(output)
}

async fn start(parent: &Turn<'_>, call: &str, delegation: Delegation) -> Result<Output> {
    let Delegation { task, definition } = delegation;
    let tools = Toolset::of(&definition, &parent.agent.services.workspace.project);
    if let Some(refusal) = admission::refusal(parent, &definition, &tools).await? {
        return Ok(ToolResult::denied(Refusal::Definition, refusal).into());
    }
    let models = match parent.agent.models().for_child(&definition.model).await {
        Ok(models) => models,
        Err(failure) => return Ok(ToolResult::error(failure.message).into()),
    };
    let only_reads = parent.read_only || definition.only_reads || tools.only_reads();
    let is_isolated = definition.is_isolated && !only_reads && parent.mode().writes();
    let typed = parent.agent.journal.working_set().typed_for(call).map(str::to_owned);
    let asked = text::one_line(typed.as_deref().unwrap_or(&task), 30);
    let label = format!("{}: {asked}", definition.name);
    let child = Child { parent, call, task, label, only_reads };
    let role = Role { definition, tools, models, is_isolated };
    if is_isolated {
        let copy = match isolation::make_copy(parent).await {
            Ok(copy) => copy,
            Err(cause) => return Ok(ToolResult::error(cause).into()),
        };
        let (mut output, journal) = child.run(role, Some(&copy)).await?;
        isolation::bring_back(parent, call, &child.label, copy, &journal, &mut output).await?;
        Ok(output)
    } else if only_reads {
        let _among_readers = parent.checkout.read().await;
        Ok(child.run(role, None).await?.0)
    } else {
        let _only_writer = parent.checkout.write().await;
        Ok(child.run(role, None).await?.0)
    }
}

struct Child<'a> {
    parent: &'a Turn<'a>,
    call: &'a str,
    task: String,
    /// What dialogs and notices call it.
    label: String,
    only_reads: bool,
}

impl Child<'_> {
    /// Also returns its log.
    async fn run(&self, role: Role, copy: Option<&Copy>) -> Result<(Output, Journal)> {
        let parent = self.parent.agent;
        let name = role.definition.name.clone();
        let most_steps = role.definition.most_steps.unwrap_or(MOST_STEPS);
        let (events, heard) = mpsc::unbounded_channel();
        let label = self.label.clone();
        let ui = Arc::new(parent.services.ui.for_child(events, label, self.call.to_owned()));
        let id = Store::new_child_id(&parent.journal.session());
        let mut services = parent.services.for_child(ui.clone());
        let mut journal = Journal::new(services.store.clone(), ui, tools::annotate, id.clone());
        match copy {
            Some(copy) => services = services.moved_to(copy.workspace.clone(), copy.scratch()),
            None => journal = journal.beside(&parent.journal),
        }
        let servers = admission::equip(&mut services, &role.definition).await?;
        let start = ChildStart {
            call: self.call.to_owned(),
            agent: name.clone(),
            session: id,
            writes: !self.only_reads && copy.is_none(),
            copy: copy.map(|copy| copy.root.display().to_string()),
        };
        let mut agent = Agent::new(Rc::new(services), parent.controls.clone(), journal.clone());
        agent.role = Some(role);
        agent.starts_as.set(None);
        let mut turn = Turn::new(&agent, self.parent.cancel.clone(), &Unsupervised);
        turn.parent = Some(self.parent);
        turn.read_only = self.only_reads;
        turn.budget.get_mut().steps_of_child = Some(most_steps);

        let ended = CancellationToken::new();
        let working = async {
            let outcome = match self.work(&turn, start).await {
                Ok(outcome) => outcome,
                Err(failure) => log_failure(&turn, failure).await,
            };
            agent.stop_children().await;
            servers.stop().await;
            ended.cancel();
            outcome
        };
        let follower = Follower::new(self.parent, self.call, name);
        let (outcome, follower) = tokio::join!(working, follower.follow(heard, &ended));
        let result = result_of(outcome, journal.working_set().last_reply(), follower?);
        Ok((result.into(), journal))
    }

    async fn work(&self, turn: &Turn<'_>, start: ChildStart) -> Result<Outcome> {
        let journal = &turn.agent.journal;
        let name = start.agent.clone();
        journal.write(|log| log.begin_as_child()).await?;
        self.parent.agent.journal.append(Entry::Child(ChildEntry::Started(start))).await?;
        let situation = situation(turn.agent).await;
        let prompt = Prompt { text: self.task.clone(), situation, ..Prompt::default() };
        journal.append(Entry::User(prompt)).await?;
        hooks::child_started(turn, &name).await?;
        let mut stops_refused = 0;
        loop {
            if turn.cancel.is_cancelled() {
                return Ok(Outcome::Interrupted);
            }
            if turn.is_capped().await? {
                return Ok(Outcome::Capped);
            }
            let outcome = until_it_stops(turn).await?;
            if outcome != Outcome::Finished || hooks::lets_stop(turn, &mut stops_refused).await? {
                return Ok(outcome);
            }
        }
    }
}

/// Its last answer, or else why there is none and what it had found.
fn result_of(outcome: Outcome, answer: &str, follower: Follower) -> ToolResult {
    let Follower { work, cap, began, .. } = follower;
    let cause = match &outcome {
        Outcome::Finished if answer.trim().is_empty() => Some("gave no answer".to_owned()),
        Outcome::Finished => None,
        Outcome::Failed(failure) => Some(format!("failed: {failure}")),
        Outcome::Capped => Some(format!("was stopped: {cap}")),
        Outcome::Interrupted => Some("was interrupted by the user".to_owned()),
    };
    let mut result = ToolResult::ok(answer);
    if let Some(cause) = cause {
        let findings = text::tail(&work.outline, FINDINGS_BYTES);
        result = ToolResult::error(format!("The subagent {cause}\nWhat it had done:\n{findings}"));
    }
    if outcome == Outcome::Interrupted {
        result.not_run = Some(NotRun::Interrupted);
    }
    ToolResult { child: Some(work), millis: Some(began.elapsed().as_millis() as u64), ..result }
}

/// Steering goes to the parent, and the status line is the parent's.
struct Unsupervised;

impl Supervisor for Unsupervised {
    fn take_steering(&self) -> Vec<Input> {
        Vec::new()
    }

    fn status_changed(&self) {}

    fn delegate<'a>(
        &self,
        _: &'a Turn<'a>,
        _: &'a str,
        _: Delegation,
    ) -> LocalBoxFuture<'a, Result<Output>> {
        async { Ok(ToolResult::error("A subagent cannot delegate.").into()) }.boxed_local()
    }
}

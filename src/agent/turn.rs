//! The state of one turn.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use super::budget::{Allowance, Budget};
use super::conversation::Agent;
use super::scoped::Scoped;
use crate::policy::{Access, Policy};
use crate::protocol::{Failure, FailureKind, Input, Mode, Notice, Question, Result, Usage};
use crate::services::Confiner;
use crate::text::t;
use crate::tools::{self, Context, Delegation, Output, Runner};
use crate::ui::{Chosen, Dialog, Ui};
use crate::undo::Work;

/// Whoever started a turn, and follows it.
pub trait Supervisor {
    /// The prompts that have come for the next step.
    fn take_steering(&self) -> Vec<Input>;
    /// Something that the status line shows has changed.
    fn status_changed(&self);
    /// Runs a subagent for this call of the turn's.
    fn delegate<'a>(
        &self,
        turn: &'a Turn<'a>,
        call: &'a str,
        delegation: Delegation,
    ) -> LocalBoxFuture<'a, Result<Output>>;
}

/// One prompt's worth of work.
pub struct Turn<'a> {
    pub agent: &'a Agent,
    /// Cancelled when the user interrupts, or dismisses an approval.
    pub cancel: CancellationToken,
    /// Nothing may change in this turn, whatever the session's mode.
    pub read_only: bool,
    /// The subagent that takes the whole prompt, in the model's place.
    pub fork: Option<String>,
    /// For a subagent, the turn that it works for.
    pub(super) parent: Option<&'a Turn<'a>>,
    /// The subagent whose changes its dialogs are about, while it brings those in.
    pub(super) asks_for: RefCell<Option<String>>,
    /// Shared by the subagents that read the checkout, and held by the one that writes to it.
    pub(super) checkout: RwLock<()>,
    pub(super) supervisor: &'a dyn Supervisor,
    pub(super) began: Instant,
    pub(super) budget: RefCell<Budget>,
    pub(super) instructions: RefCell<Scoped>,
    /// Why a hook has ended the turn, which takes effect once its step's calls are answered.
    pub(super) halted: RefCell<Option<Failure>>,
}

impl<'a> Turn<'a> {
    pub fn new(
        agent: &'a Agent,
        cancel: CancellationToken,
        supervisor: &'a dyn Supervisor,
    ) -> Self {
        Self {
            agent,
            cancel,
            read_only: false,
            fork: None,
            parent: None,
            asks_for: RefCell::default(),
            checkout: RwLock::default(),
            supervisor,
            began: Instant::now(),
            budget: RefCell::default(),
            instructions: RefCell::default(),
            halted: RefCell::default(),
        }
    }

    pub fn status_changed(&self) {
        self.supervisor.status_changed();
    }

    pub(super) fn count_step(&self) {
        self.budget.borrow_mut().count_step();
    }

    /// What a subagent spends counts for its parent too.
    pub(super) fn spend(&self, usage: Usage, cost: Option<f64>) {
        for turn in self.parent.into_iter().chain([self]) {
            turn.budget.borrow_mut().spend(usage, cost);
        }
    }

    pub(super) fn halt(&self, reason: &str) {
        let failure = Failure::new(FailureKind::Hook, t!("hooks.halted", reason = reason));
        self.halted.replace(Some(failure));
    }

    pub(super) fn fail_if_halted(&self) -> Result<()> {
        self.halted.take().map_or(Ok(()), Err)
    }

    pub(super) fn ui(&self) -> &Ui {
        &self.agent.services.ui
    }

    pub(super) fn mode(&self) -> Mode {
        let chosen = self.agent.controls.mode();
        if !self.read_only {
            chosen
        } else if chosen.runs() && Confiner::is_available() {
            Mode::Verify
        } else {
            // Without the sandbox, nothing would keep a command from writing.
            Mode::Plan
        }
    }

    /// Built afresh each time, since the user can change the controls at any moment.
    pub(super) fn policy(&self) -> Policy {
        Policy { mode: self.mode(), read_only: self.read_only, ..self.agent.policy() }
    }

    /// The policy that judges this access. Only a command makes us find out what the sandbox can
    /// do, which takes a process.
    pub(super) async fn policy_for(&self, access: &Access) -> Policy {
        if access.script.is_none() {
            return self.policy();
        }
        let confinement = self.agent.services.confiner.confinement().await;
        let mut policy = Policy { confinement, ..self.policy() };
        if policy.approve.reviews_commands() {
            policy.uncovered = self.uncovered_for(access).await;
        }
        policy
    }

    /// What undo could not bring back. It is looked up only for a command that could harm it.
    pub(super) async fn uncovered_for(&self, access: &Access) -> Vec<PathBuf> {
        let undo = &self.agent.services.undo;
        if access.may_destroy() || (!access.is_all_reading() && undo.covers_nothing().await) {
            return undo.uncovered().await;
        }
        Vec::new()
    }

    /// Takes back changes of a command with `revert`, and returns whether all of them went. If a
    /// file cannot be written, the user is told and the turn goes on.
    pub(super) async fn take_back(
        &self,
        revert: impl FnOnce(&Work) -> Result<bool> + Send + 'static,
    ) -> Result<bool> {
        let undo = self.agent.services.undo.clone();
        let journal = self.agent.journal.of_changes();
        match journal.write(move |log| revert(&Work::to_the_end(&undo, log))).await {
            Err(failure) if failure.kind == FailureKind::Restore => {
                self.ui().show_failure(Err(failure));
                Ok(false)
            }
            outcome => outcome,
        }
    }

    /// What the tools work with at this moment.
    pub(super) fn runner(&self) -> Runner {
        let Agent { services, controls, journal, jobs, .. } = self.agent;
        let context = Context {
            settings: services.settings.clone(),
            workspace: services.workspace.clone(),
            policy: Arc::new(self.policy()),
            journal: journal.clone(),
            memories: services.memories.clone(),
            window: self.agent.models().window(),
            cancel: self.cancel.clone(),
            closing: services.ui.closing.clone(),
            builtin_names: tools::builtin_names(),
            on_demand: tools::builtins_on_demand,
            staged: Default::default(),
        };
        Runner { context, services: services.clone(), jobs: jobs.clone(), grants: controls.clone() }
    }

    /// Whether the turn has to stop at a cap, which the user is then told of.
    pub(super) async fn is_capped(&self) -> Result<bool> {
        for turn in self.parent.into_iter().chain([self]) {
            if let Some(reason) = turn.cap_reached().await {
                self.agent.journal.notice(Notice::CAPPED, reason).await?;
                return Ok(true);
            }
        }
        // A subagent takes its step from the parent's budget at once, before the others look.
        if let Some(parent) = self.parent {
            parent.count_step();
        }
        Ok(false)
    }

    /// The reason to stop, for the user.
    pub(super) async fn cap_reached(&self) -> Option<String> {
        let allowance = self.budget.borrow_mut().allowance(&self.agent.services.settings);
        match allowance {
            Allowance::GoOn => None,
            Allowance::Stop(reason) => Some(reason),
            Allowance::Ask(steps) => {
                let question = Question::new(t!("cap.ask", steps = steps));
                let answer = self.ui().confirm(question, t!("choice.go_on"), t!("choice.stop"));
                if answer.await == Some(true) {
                    return None;
                }
                self.budget.borrow_mut().stopped_at = Some(steps);
                Some(t!("cap.steps", steps = steps))
            }
        }
    }

    /// `None` if the dialog was dismissed, or the turn is cancelled.
    pub(super) async fn ask<T>(&self, mut dialog: Dialog<T>) -> Option<Chosen<T>> {
        if let Some(label) = &*self.asks_for.borrow() {
            dialog.question.title.insert_str(0, &format!("[{label}] "));
        }
        self.cancel.run_until_cancelled(self.ui().ask(dialog)).await?
    }
}

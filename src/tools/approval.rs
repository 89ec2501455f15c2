//! The states that a prepared call goes through. There is no other way to make one run.
//!
//! ```text
//! PreparedCall ──judge──► Approved ──run──► Output
//!                  │          ▲
//!                  ├──► Pending (the user decides)
//!                  ▼          ▼
//!                   refused
//! ```

use super::commands;
use super::context::Runner;
use super::edits;
use super::output::Output;
use super::prepared::{Action, PreparedCall};
use crate::policy::{Access, Confinement, Policy, Verdict, Why};
use crate::protocol::{Call, NotRun, Refusal, Result, ToolResult};
use crate::services::Reach;
use crate::sys::off_thread;

/// Where a call stands once the policy has spoken.
pub enum Judged {
    Approved(Approved),
    Pending(Pending),
    /// With the result that says why.
    Refused(ToolResult),
}

/// A call that waits for the user's decision.
pub struct Pending {
    pub call: Call,
    pub why: Why,
    prepared: PreparedCall,
}

/// A call that the policy or the user has allowed.
pub struct Approved {
    call: Call,
    prepared: PreparedCall,
}

pub fn judge(call: Call, mut prepared: PreparedCall, policy: &Policy) -> Judged {
    match policy_around(&prepared, policy).judge(&prepared.access) {
        Verdict::Allow => Judged::Approved(Approved { call, prepared }),
        Verdict::ReadOnly => {
            set_reach(&mut prepared, Reach::ReadOnly);
            Judged::Approved(Approved { call, prepared })
        }
        Verdict::Ask(why) => Judged::Pending(Pending { call, why, prepared }),
        Verdict::Deny(rule) => Judged::Refused(denied(&rule).answering(&call)),
    }
}

pub fn would_ask(prepared: &PreparedCall, policy: &Policy) -> bool {
    matches!(policy_around(prepared, policy).judge(&prepared.access), Verdict::Ask(_))
}

/// Our sandbox is not around what an external agent runs.
fn policy_around(prepared: &PreparedCall, policy: &Policy) -> Policy {
    let mut policy = policy.clone();
    if matches!(prepared.action, Action::Permit(_)) {
        policy.has_read_only_sandbox = false;
        if policy.confinement != Confinement::Waived {
            policy.confinement = Confinement::Missing;
        }
    }
    // What is typed at a job runs in that job's sandbox, however harmless it looks.
    if matches!(&prepared.action, Action::Run(command) if command.typed_into.is_some()) {
        policy.has_read_only_sandbox = false;
    }
    policy
}

fn denied(rule: &str) -> ToolResult {
    let refusal = format!("Refused by the user's rule: deny {rule}. Do not try another way.");
    ToolResult::denied(Refusal::Rule(rule.to_owned()), refusal)
}

fn set_reach(prepared: &mut PreparedCall, reach: Reach) {
    if let Action::Run(command) = &mut prepared.action {
        command.reach = reach;
    }
}

impl Pending {
    pub fn access(&self) -> &Access {
        &self.prepared.access
    }

    pub fn action(&self) -> &Action {
        &self.prepared.action
    }

    /// Whether it would still have to wait under another policy.
    pub fn would_ask(&self, policy: &Policy) -> bool {
        would_ask(&self.prepared, policy)
    }

    /// The user said yes.
    pub fn approve(self) -> Approved {
        Approved { call: self.call, prepared: self.prepared }
    }

    /// The user said yes, and how far the command may reach.
    pub fn approve_with(mut self, reach: Reach) -> Approved {
        set_reach(&mut self.prepared, reach);
        self.approve()
    }

    /// For when the user has allowed more since the call was judged.
    pub fn judge_again(self, policy: &Policy) -> Judged {
        judge(self.call, self.prepared, policy)
    }

    /// Puts the user's text in the place of the command, or of the file's new content. The error
    /// is for the user, and leaves the call as it was.
    pub fn amend(&mut self, text: &str) -> std::result::Result<(), String> {
        let prepared = &mut self.prepared;
        match &mut prepared.action {
            Action::Write(edits) => {
                let amendment = edits[0].amend(text)?;
                if !amendment.is_empty() {
                    let remark = "The user changed your version before applying it";
                    prepared.remark = Some(format!("{remark}:\n{amendment}"));
                }
            }
            Action::Run(command) => {
                text.trim_end().clone_into(&mut command.line);
                let remark = format!("The user changed the command. What ran: {}", command.line);
                prepared.remark = Some(remark);
                let Access { paths, script, .. } = command.access();
                prepared.access.paths = paths;
                prepared.access.script = script;
            }
            Action::Answer(_) | Action::Read(_) | Action::Task(_) | Action::Permit(_) => {}
        }
        Ok(())
    }

    /// What the user has written needs no second yes, but a deny rule holds for it too.
    pub fn approve_amended(
        self,
        policy: &Policy,
    ) -> std::result::Result<Approved, Box<ToolResult>> {
        match policy.judge(self.access()) {
            Verdict::Deny(rule) => Err(Box::new(denied(&rule).answering(&self.call))),
            Verdict::Allow | Verdict::ReadOnly | Verdict::Ask(_) => Ok(self.approve()),
        }
    }
}

impl Approved {
    /// A call that the user typed, which is its approval.
    pub(super) fn typed_by_user(call: Call, prepared: PreparedCall) -> Self {
        Self { call, prepared }
    }

    /// Fails only where the log cannot be written. Anything else is a result for the model.
    pub async fn run(self, runner: &Runner) -> Result<Output> {
        let Self { call, prepared } = self;
        let context = runner.context.clone();
        let mut output = match prepared.action {
            Action::Answer(output) => *output,
            _ if context.cancel.is_cancelled() => ToolResult::interrupted().into(),
            Action::Read(read) => {
                let reading = off_thread(move || read(&context));
                match runner.context.cancel.run_until_cancelled(reading).await {
                    Some(Ok(output)) => output,
                    Some(Err(error)) => ToolResult::error(error).into(),
                    None => {
                        ToolResult::not_run(NotRun::Interrupted, "Interrupted by the user.").into()
                    }
                }
            }
            Action::Write(edits) => edits::write::apply(runner, edits).await?,
            Action::Run(command) => commands::run::run(runner, &call, *command).await?,
            Action::Task(task) => task(runner.clone(), call.clone()).await?,
            Action::Permit(_) => ToolResult::ok("Allowed.").into(),
        };
        if let Some(follow_up) = prepared.after_success
            && output.result.ok
        {
            let context = runner.context.clone();
            off_thread(move || follow_up(&context)).await?;
        }
        for remark in prepared.remark.iter().chain(&prepared.ignored) {
            output.result.remark(remark);
        }
        output.cap(runner.context.result_limit());
        output.result = output.result.answering(&call);
        Ok(output)
    }
}

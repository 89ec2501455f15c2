//! Running an approved command: in its sandbox, and watched for changes and denials.

use super::command::Command;
use super::execution::execute;
use crate::protocol::{Call, Mode, Notice, Result, ToolResult};
use crate::services::{Attempt, Reach, ReadOnlyView};
use crate::sys::sandbox::Sandbox;
use crate::sys::{LockExt, off_thread};
use crate::text::{self, t};
use crate::tools::context::Runner;
use crate::tools::output::Output;
use crate::undo::Watch;

pub async fn run(runner: &Runner, call: &Call, mut command: Command) -> Result<Output> {
    let Runner { context, services, .. } = runner;
    if context.policy.read_only {
        command.reach = Reach::ReadOnly;
    } else if command.reach == Reach::Workspace && runner.grants.has_network() {
        command.reach = Reach::Network;
    }
    let confining = services.confiner.sandbox(command.reach, &context.policy);
    if command.reach == Reach::ReadOnly {
        return Ok(execute_read_only(runner, call, command, confining.await).await.into());
    }
    let journal = &context.journal;
    let watching = Watch::begin(&services.undo, journal, &command.line);
    let (sandbox, changes) = tokio::join!(confining, context.cancel.run_until_cancelled(watching));
    let Some(mut changes) = changes else {
        return Ok(ToolResult::interrupted().into());
    };
    if let Some(sandbox) = &sandbox {
        changes.leave_out(sandbox.held_closed());
        if sandbox.may_miss_denied {
            services.ui.notify_once(Notice::new("deny_partial", t!("sandbox.deny_partial")));
        }
    }
    // One that names a secret file has been approved for reading it.
    if context.policy.approve.reviews_commands() && !command.names_secret() {
        command.masked = services.undo.secret_values().await;
    }
    let confiner = &services.confiner;
    let audit = match &sandbox {
        Some(sandbox) => Some(confiner.audit_git(sandbox, &services.undo).await),
        None => None,
    };
    let may_be_reverted =
        context.policy.approve.reviews_commands() || context.policy.has_deny_rules();
    let settings_before = if may_be_reverted { Some(confiner.git_settings().await) } else { None };
    let mut result = execute(runner, call, &command, sandbox.clone()).await;
    result.unsandboxed = command.reach == Reach::Anywhere;

    let was_redirected = sandbox.is_some() && confiner.remove_git_redirection();
    let seen = changes.record().await;
    // Even if the changes could not be logged.
    let refused = match audit {
        Some(audit) => confiner.settle_git(audit, &services.undo).await,
        None => Vec::new(),
    };
    let seen = seen?;
    if let Some(sandbox) = &sandbox {
        explain_denial(runner, &command, sandbox, &mut result).await?;
    }
    seen.add_to(&mut result);
    if !refused.is_empty() {
        let names = text::some_of(&refused);
        result.remark(&format!(
            "The sandbox did not keep these git settings or hooks, since they could run programs \
             outside it: {names}. If they are needed, call again with `escalate`"
        ));
        journal
            .notice("git_settings", t!("sandbox.git_settings", names = text::listed(&refused)))
            .await?;
    }
    let git_settings = match settings_before {
        Some(before) => off_thread(move || before.changed()).await,
        None => Vec::new(),
    };
    if !git_settings.is_empty() {
        let names = git_settings.join(&text::separator());
        journal.notice("git_settings_changed", t!("review.git_settings", names = names)).await?;
    }
    if was_redirected {
        journal.notice("git_redirection", t!("sandbox.git_redirection")).await?;
    }
    let paths = text::some_of(&seen.changed);
    if context.policy.mode == Mode::Verify && !paths.is_empty() {
        result.remark(&format!("In verify mode nothing should change, but this changed: {paths}"));
        journal
            .notice(
                "verify_changed",
                t!("mode.verify_changed", paths = text::listed(&seen.changed)),
            )
            .await?;
    } else if !paths.is_empty() {
        result.remark(&format!("changed: {paths}"));
    }
    Ok(Output { changes: Some(seen.changes), git_settings, ..result.into() })
}

async fn execute_read_only(
    runner: &Runner,
    call: &Call,
    mut command: Command,
    mut sandbox: Option<Sandbox>,
) -> ToolResult {
    let policy = runner.context.policy.clone();
    let judged = command.clone();
    let finder = runner.services.confiner.hidden_files.clone();
    let looking =
        off_thread(move || ReadOnlyView::new(&judged.access(), &policy, &mut finder.locked()));
    let view = match runner.context.cancel.run_until_cancelled(looking).await {
        Some(Ok(view)) => view,
        Some(Err(error)) => {
            return ToolResult::error(format!("Cannot start the command: {error}."));
        }
        None => return ToolResult::interrupted(),
    };
    // A script tool runs from a temporary file, which the view does not hold.
    let script_folder = command.script.as_ref().map(|_| std::env::temp_dir());
    if let Some(sandbox) = &mut sandbox {
        view.narrow(sandbox);
        sandbox.readable.get_or_insert_default().extend(script_folder);
    }
    command.env.extend(view.variables());
    let mut result = execute(runner, call, &command, sandbox.clone()).await;
    let Some(sandbox) = &sandbox else { return result };
    let policy = &runner.context.policy;
    let attempt = Attempt { line: &command.line, folder: &command.folder, sandbox, policy };
    if attempt.was_refused_a_file(&result.output) {
        result.remark(
            "Secret files, denied paths and what is outside the workspace are withheld from \
             commands that only read. If you need such a file, ask for it with read_file",
        );
    }
    result
}

/// Tells the model and the user, if the sandbox was in the command's way.
async fn explain_denial(
    runner: &Runner,
    command: &Command,
    sandbox: &Sandbox,
    result: &mut ToolResult,
) -> Result<()> {
    let context = &runner.context;
    let attempt =
        Attempt { line: &command.line, folder: &command.folder, sandbox, policy: &context.policy };
    if let Some(denial) = attempt.denial(&result.output) {
        result.remark(&denial.for_model());
        context.journal.notice("sandbox_denial", denial.for_user()).await?;
    }
    Ok(())
}

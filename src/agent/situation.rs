//! What the model is told along with a prompt: the date when it is new, and at first the workspace.

use super::conversation::Agent;
use crate::policy::Policy;
use crate::sys::off_thread;
use crate::workspace::overview;

/// Empty if there is nothing new.
pub async fn situation(agent: &Agent) -> String {
    let known = agent.journal.working_set().situation.clone();
    if !known.is_empty() {
        let today = today();
        return if known.starts_with(&today) { String::new() } else { today };
    }
    let policy = agent.policy();
    let for_git = policy.clone();
    // Asking git takes longest, so the rest is found meanwhile.
    let repository =
        off_thread(move || overview::repository(&for_git.project, |path| for_git.hides(path)));
    let check = agent.services.settings.check.clone().map(|check| check.command);
    let (today, files) = off_thread(move || (today(), files_and_check(&policy, check))).await;
    let mut lines = vec![today];
    lines.extend(repository.await);
    lines.extend(files);
    lines.join("\n")
}

fn today() -> String {
    format!("Date: {}", jiff::ZonedDateTime::now().date())
}

fn files_and_check(policy: &Policy, check: Option<String>) -> Vec<String> {
    let top = overview::top(&policy.workspace, |path| policy.hides(path));
    let mut lines = vec![format!("Files: {top}")];
    let evident = || overview::evident_check(&policy.workspace).map(str::to_owned);
    if let Some(command) = check.or_else(evident) {
        lines.push(format!("Check: {command}"));
    }
    lines
}

//! What the model is told along with a prompt: the date when it is new, and at first the workspace.

use super::conversation::Agent;
use crate::sys::off_thread;
use crate::workspace::overview;

/// Empty if there is nothing new.
pub async fn situation(agent: &Agent) -> String {
    let today = format!("Date: {}", jiff::ZonedDateTime::now().date());
    let known = agent.journal.working_set().situation.clone();
    if known.starts_with(&today) {
        return String::new();
    }
    if !known.is_empty() {
        return today;
    }
    let policy = agent.policy();
    let check = agent.services.settings.check.clone();
    off_thread(move || {
        let hides = |path: &_| policy.hides(path);
        let mut lines = vec![today];
        lines.extend(overview::repository(&policy.project, hides));
        lines.push(format!("Files: {}", overview::top(&policy.workspace, hides)));
        let evident = || overview::evident_check(&policy.workspace).map(str::to_owned);
        if let Some(command) = check.map(|check| check.command).or_else(evident) {
            lines.push(format!("Check: {command}"));
        }
        lines.join("\n")
    })
    .await
}

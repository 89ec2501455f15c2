//! Asking whether a project's own settings files may be used.

use crate::agent::ClaudeSettings;
use crate::config::{Layers, ProjectEnv, Settings};
use crate::protocol::{Detail, Question, Result};
use crate::sys::off_thread;
use crate::text::t;
use crate::ui::Ui;

/// Asks about the file as a whole, and then about each of the user's keys that it would send to
/// another address. `--trust` answers only the first question.
pub async fn agrees_to(project: &ProjectEnv, layers: &Layers, ui: &Ui) -> Result<bool> {
    let path = project.path.display();
    let mut question = Question::new(t!("trust.env_title"))
        .detail(Detail::Text(t!("trust.env", path = path)))
        .detail(Detail::Command(project.lines()));
    for model in project.models(layers) {
        let warning = t!("trust.endpoint", address = model.endpoint.address());
        question.details.push(Detail::Warning(warning));
    }
    if !layers.flags.trust && !ui.ask_trust(&project.trust(layers), question).await? {
        ui.notify("untrusted", t!("trust.env_unused", path = path));
        return Ok(false);
    }
    for (model, trust) in project.redirections(layers) {
        let Some(key) = &model.endpoint.redirected else { continue };
        let variable = &key.variable;
        let address = model.endpoint.address();
        let warning =
            t!("trust.key", key = variable, source = key.source, address = address, path = path);
        let question = Question::new(t!("trust.key_title")).detail(Detail::Warning(warning));
        if !ui.ask_trust(&trust, question).await? {
            let message = t!("trust.key_unused", path = path, key = variable, address = address);
            ui.notify("untrusted", message);
            return Ok(false);
        }
    }
    Ok(true)
}

/// Asks about the allow rules and variables in Claude Code's files, and returns the variables that
/// are trusted. `--trust` is no answer, since it never loosens approvals.
pub async fn settle_grants(settings: &Settings, ui: &Ui) -> Result<Vec<(String, String)>> {
    let for_reading = settings.clone();
    let mut variables = Vec::new();
    for file in off_thread(move || ClaudeSettings::load(&for_reading)).await {
        for problem in &file.found.problems {
            ui.notify("imported_settings", problem.clone());
        }
        if let Some(trust) = file.trust(settings) {
            let path = file.found.path.display();
            let question = Question::new(t!("trust.permissions_title"))
                .detail(Detail::Text(t!("trust.permissions", path = path)))
                .detail(Detail::Command(file.grants()));
            if !ui.ask_trust(&trust, question).await? {
                ui.notify("untrusted", t!("trust.permissions_unused", path = path));
                continue;
            }
        }
        variables.extend(file.variables);
    }
    Ok(variables)
}

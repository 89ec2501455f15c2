//! `/hooks`.

use super::lists;
use crate::hooks::Standing;
use crate::protocol::{Question, Result, Row};
use crate::session::state::Session;
use crate::text::{self, t};

pub async fn list(session: &Session, _: &str) -> Result<()> {
    let services = &session.services;
    if services.hooks.all.is_empty() {
        session.ui.notify("no_hooks", t!("hooks.none"));
        return Ok(());
    }
    let mut question = Question::expected(t!("hooks.title"));
    for loaded in &services.hooks.all {
        let hook = &loaded.hook;
        let state = match loaded.standing.get() {
            Standing::Trusted => loaded.last_result.borrow().clone().unwrap_or(t!("hooks.not_run")),
            Standing::Changed => t!("hooks.changed"),
            Standing::Declined | Standing::Unknown => t!("hooks.untrusted"),
        };
        let label = format!("{}  {}", hook.when(), text::one_line(&hook.line(), 40));
        let preview = format!("{}\n{}\n{state}", services.workspace.show(&hook.file), hook.line());
        question.rows.push(Row { preview, ..Row::new(label, text::one_line(&state, 40)) });
    }
    lists::show(&session.ui, "hooks", question).await;
    Ok(())
}

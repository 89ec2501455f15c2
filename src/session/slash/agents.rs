//! `/agents`.

use super::lists;
use crate::protocol::{Question, Result, Row};
use crate::session::state::Session;
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::workspace::agents::Agents;

pub async fn list(session: &Session, _: &str) -> Result<()> {
    let settings = session.services.settings.clone();
    let mut question = Question::expected(t!("child.title"));
    for definition in off_thread(move || Agents::load(&settings)).await.definitions {
        let mut row = Row::new(&definition.name, text::one_line(&definition.description, 64));
        if let Some(path) = &definition.path {
            let path = session.services.workspace.show(path);
            row.hint += &format!("  ({path})");
            row.preview = format!("{path}\n{}", definition.description);
        }
        question.rows.push(row);
    }
    lists::show(&session.ui, "agents", question).await;
    Ok(())
}

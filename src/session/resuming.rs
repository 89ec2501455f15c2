//! Taking up a stored session, at the start or from a slash command.

use std::sync::Arc;

use super::holders;
use crate::journal::Journal;
use crate::protocol::{Detail, Question, Result};
use crate::services::Services;
use crate::store::{SessionInfo, Store};
use crate::text::t;
use crate::tools;
use crate::ui::Ui;

/// Opens a stored session's log. If this process has it open already, the front end is sent there.
/// One that another process has open is offered as a fork.
pub async fn resume(
    store: &Arc<Store>,
    ui: &Arc<Ui>,
    mut session: SessionInfo,
) -> Result<Option<Journal>> {
    loop {
        let id = session.id.clone();
        if let Some(lock) = store.off_thread(move |store| store.lock(&id)).await? {
            let resuming =
                Journal::resume(store.clone(), ui.clone(), tools::annotate, session.id, lock);
            return resuming.await.map(Some);
        }
        if holders::of_session(store, &session).is_some() {
            holders::visit(ui, &session);
            return Ok(None);
        }
        if !ui.attended {
            return Err(Store::in_use(&session));
        }
        let question = Question::new(t!("session.in_use_title", name = session.name))
            .detail(Detail::Text(t!("session.offer_fork")));
        if ui.confirm(question, t!("choice.fork"), t!("choice.cancel")).await != Some(true) {
            return Ok(None);
        }
        session = store.off_thread(move |store| store.fork(&session, None)).await?;
    }
}

/// A session that goes on in another folder means other files by the same paths, so the user and
/// the model are both told.
pub async fn tell_of_move(journal: &Journal, services: &Services) -> Result<()> {
    if !journal.has_begun() {
        return Ok(());
    }
    let Some(before) = journal.write(|log| log.move_here()).await? else { return Ok(()) };
    let before = before.display();
    let now = services.workspace.root.display();
    services.ui.notify("session_moved", t!("session.moved", from = before, to = now));
    let note = format!(
        "The session has moved from {before} to {now}. Relative paths now start here, so read a \
         file again before you change it."
    );
    journal.note(note).await
}

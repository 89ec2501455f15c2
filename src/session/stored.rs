//! Listing, renaming and deleting stored sessions, whether or not this process has them open.

use std::path::Path;
use std::sync::Arc;

use super::holders;
use crate::config::{Layers, PromptFile, Settings};
use crate::protocol::{Failure, FailureKind, Result};
use crate::store::{SessionInfo, Store};
use crate::sys::off_thread;
use crate::text::t;

/// The sessions of a project.
pub struct Stored {
    pub store: Arc<Store>,
}

/// The project's sessions, the latest first.
pub fn list(layers: &Layers) -> Result<Vec<SessionInfo>> {
    Store::open(&Settings::resolve(layers)?)?.sessions()
}

impl Stored {
    pub async fn open(layers: Layers) -> Result<Self> {
        let store = off_thread(move || Store::open(&Settings::resolve(&layers)?)).await?;
        Ok(Self { store: Arc::new(store) })
    }

    /// The session with this id, whatever the others are called.
    pub async fn with_id(&self, id: String) -> Result<SessionInfo> {
        let found = self.store.off_thread(move |store| store.with_id(&id)).await?;
        found.ok_or_else(|| Failure::new(FailureKind::NoSession, t!("session.gone")))
    }

    /// The id of the session that has this name, if one does.
    pub async fn id_of(&self, name: String) -> Result<Option<String>> {
        let found = self.store.off_thread(move |store| store.find(&name)).await?;
        Ok(found.map(|session| session.id))
    }

    pub async fn rename(&self, session: SessionInfo, name: &str) -> Result<()> {
        let name = name.trim().to_owned();
        if name == session.name {
            return Ok(());
        }
        match holders::of_session(&self.store, &session) {
            Some(holder) => holder.rename(name).await,
            None => self.store.off_thread(move |store| store.rename(&session, &name)).await,
        }
    }

    /// A thread that holds the session is closed first, so it cannot call this itself.
    pub async fn delete(&self, session: SessionInfo, home: &Path) -> Result<()> {
        if let Some(holder) = holders::of_session(&self.store, &session) {
            let message = t!("session.deleted", name = session.name);
            holder.close(Failure::new(FailureKind::NoSession, message)).await;
        }
        let prompts = PromptFile::in_home(home);
        self.store.off_thread(move |store| store.delete_with_prompts(&session, &prompts)).await
    }
}

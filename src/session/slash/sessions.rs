//! `/new`, `/resume`, `/rename`, `/fork`, `/export` and `/lang`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::rc::Rc;

use crate::agent::Supervisor;
use crate::config::expand_home;
use crate::hooks::StartSource;
use crate::journal::Journal;
use crate::protocol::{Event, ExportFormat, Failure, Page, Result};
use crate::session::picker::{self, Picked};
use crate::session::state::Session;
use crate::session::stored::Stored;
use crate::session::{export, resuming};
use crate::store::{SessionInfo, Store};
use crate::text::{self, i18n, t};
use crate::tools;

pub async fn new(session: &Rc<Session>, name: &str) -> Result<()> {
    let store = session.services.store.clone();
    let journal = Journal::new(store, session.ui.clone(), tools::annotate, Store::new_id());
    if !name.is_empty() {
        let name = name.to_owned();
        journal.write(move |log| log.rename(&name)).await?;
    }
    session.ui.send(Event::History(Page::default()));
    let controls = Rc::new(session.agent().controls.for_new_session());
    session.switch(controls, journal, StartSource::Clear).await;
    Ok(())
}

pub async fn resume(session: &Rc<Session>, name: &str) -> Result<()> {
    let services = &session.services;
    let chosen = if name.is_empty() {
        match picker::pick(&services.store, &services.settings, &session.ui).await? {
            Some(Picked::Resume(chosen)) => chosen,
            Some(Picked::DeleteOwn(own)) => return delete_own(session, own).await,
            None => return Ok(()),
        }
    } else {
        let name = name.to_owned();
        services.store.off_thread(move |store| store.session(&name)).await?
    };
    let present = session.agent();
    if chosen.id == present.journal.session().id {
        return Ok(());
    }
    let Some(journal) = resuming::resume(&services.store, &session.ui, chosen).await? else {
        return Ok(());
    };
    let controls = present.controls.for_stored_session(services, &journal.working_set())?;
    session.switch(Rc::new(controls), journal.clone(), StartSource::Resume).await;
    resuming::tell_of_move(&journal, services).await
}

/// Goes on in a new session.
async fn delete_own(session: &Rc<Session>, own: SessionInfo) -> Result<()> {
    // A search for memories would keep the log open.
    session.learner.finish().await;
    new(session, "").await?;
    let message = t!("session.deleted", name = own.name);
    let stored = Stored { store: session.services.store.clone() };
    stored.delete(own, &session.services.settings.home).await?;
    session.ui.notify("deleted", message);
    Ok(())
}

pub async fn rename(session: &Session, name: &str) -> Result<()> {
    let new_name = name.to_owned();
    session.agent().journal.write(move |log| log.rename(&new_name)).await?;
    session.ui.notify("renamed", t!("session.renamed", name = name));
    Ok(())
}

/// The copy goes on with the same controls, its grants included.
pub async fn fork(session: &Rc<Session>, name: &str) -> Result<()> {
    let original = session.agent();
    original.stop_jobs().await;
    let wanted = if name.is_empty() { None } else { Some(name.to_owned()) };
    let forking = original.journal.write(move |log| {
        log.begin("")?;
        log.store.fork(&log.session(), wanted.as_deref())
    });
    let copy = forking.await?;
    let message = t!("session.forked", name = copy.name, from = original.journal.session().name);
    if let Some(journal) = resuming::resume(&session.services.store, &session.ui, copy).await? {
        session.switch(original.controls.clone(), journal, StartSource::Fork).await;
    }
    session.ui.notify("forked", message);
    Ok(())
}

pub async fn export(session: &Session, file: &str) -> Result<()> {
    let info = session.agent().journal.session();
    let file = match file {
        "" => format!("elpis-{}.md", info.name.replace('/', "-")),
        given => given.to_owned(),
    };
    let format =
        if file.ends_with(".jsonl") { ExportFormat::JsonLines } else { ExportFormat::Markdown };
    let path = session.services.workspace.root.join(expand_home(&file));
    let mut out = File::create_new(&path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Failure::usage(t!("session.export_exists", path = file)),
        _ => Failure::io(&path, error),
    })?;
    let write =
        move |text: &str| out.write_all(text.as_bytes()).map_err(|error| Failure::io(&path, error));
    session
        .services
        .store
        .off_thread(move |store| export::export(store, &info, format, write))
        .await?;
    session.ui.notify("exported", t!("session.exported", path = file));
    Ok(())
}

/// Without an argument, the next language.
pub fn set_language(session: &Session, wanted: &str) -> Result<()> {
    let known = i18n::languages();
    let language = if wanted.is_empty() {
        let present = known.iter().position(|language| *language == i18n::language());
        known.get(present.map_or(0, |at| (at + 1) % known.len())).cloned()
    } else {
        i18n::language_of(wanted)
    };
    let Some(language) = language else {
        return Err(Failure::usage(t!("slash.expected", values = known.join(&text::separator()))));
    };
    i18n::set_language(&language);
    // The front end learns its language from the status.
    session.status_changed();
    session.ui.notify("language", t!("language.chosen"));
    Ok(())
}

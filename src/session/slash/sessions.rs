//! Commands about the session itself.

use std::fs::File;
use std::io::Write;

use crate::journal::Journal;
use crate::protocol::{Event, ExportFormat, Failure, Page, Result};
use crate::session::actor::Session;
use crate::session::{self, opening, picker};
use crate::store::SessionInfo;
use crate::text::{i18n, t};

pub async fn new(session: &Session, name: &str) -> Result<()> {
    let journal = Journal::new(session.host().journal.store.clone(), session.desk.clone());
    if !name.is_empty() {
        journal.rename(name)?;
    }
    session.desk.send(Event::History(Page::default()));
    session.switch(journal).await
}

pub async fn resume(session: &Session, name: &str) -> Result<()> {
    let host = session.host();
    let (store, settings) = (&host.journal.store, host.settings.borrow().clone());
    let chosen = if name.is_empty() {
        picker::pick(store, &settings, &session.desk).await?
    } else {
        Some(store.session(name)?)
    };
    match chosen.filter(|chosen| chosen.id != host.journal.session().id) {
        Some(chosen) => enter(session, &chosen).await,
        None => Ok(()),
    }
}

async fn enter(session: &Session, chosen: &SessionInfo) -> Result<()> {
    match opening::resume(session.host().journal.store.clone(), &session.desk, chosen).await? {
        Some(journal) => session.switch(journal).await,
        None => Ok(()),
    }
}

pub async fn rename(session: &Session, name: &str) -> Result<()> {
    session.host().journal.rename(name)?;
    session.desk.tell("renamed", t!("session.renamed", name = name));
    Ok(())
}

pub async fn fork(session: &Session, name: &str) -> Result<()> {
    let journal = &session.host().journal;
    journal.begin("")?;
    session.host().stop_jobs().await;
    let copy =
        journal.store.fork(&journal.session(), Some(name).filter(|name| !name.is_empty()))?;
    enter(session, &copy).await?;
    session
        .desk
        .tell("forked", t!("session.forked", name = copy.name, from = journal.session().name));
    Ok(())
}

pub async fn export(session: &Session, file: &str) -> Result<()> {
    let host = session.host();
    let info = host.journal.session();
    let file = if file.is_empty() {
        format!("elpis-{}.md", info.name.replace('/', "-"))
    } else {
        file.to_owned()
    };
    let format =
        if file.ends_with(".jsonl") { ExportFormat::JsonLines } else { ExportFormat::Markdown };
    let path = host.toolbox.workspace.root.join(crate::config::expand_home(&file));
    let mut out = File::create_new(&path).map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Failure::usage(t!("session.export_exists", path = file))
        }
        _ => Failure::io(&path, error),
    })?;
    session::export::export(&host.journal.store, &info, format, |text| {
        out.write_all(text.as_bytes()).map_err(|error| Failure::io(&path, error))
    })?;
    session.desk.tell("exported", t!("session.exported", path = file));
    Ok(())
}

/// Without an argument, the next language.
pub async fn language(session: &Session, wanted: &str) -> Result<()> {
    let known = i18n::languages();
    let next = || {
        known
            .iter()
            .cycle()
            .take(2 * known.len())
            .skip_while(|language| **language != i18n::language())
            .nth(1)
            .cloned()
    };
    let language = if wanted.is_empty() { next() } else { i18n::language_of(wanted) };
    let language =
        language.ok_or_else(|| Failure::usage(t!("slash.expected", values = known.join(", "))))?;
    i18n::set_language(&language);
    session.desk.send(Event::Commands(super::list(session)));
    session.desk.tell("language", t!("language.chosen"));
    Ok(())
}

//! `elpis sessions`: the stored sessions, without opening one.

use std::io::{self, IsTerminal};
use std::path::Path;

use unicode_width::UnicodeWidthStr;

use super::subcommand::SessionsCommand;
use crate::config::{PromptFile, Settings};
use crate::protocol::{ExportFormat, Result};
use crate::session::export::export;
use crate::store::{Hit, Store};
use crate::sys::console::{confirm, print, print_line, report};
use crate::text::{self, t};

const HITS_PER_SESSION: usize = 5;

pub fn run(command: SessionsCommand, settings: &Settings) -> Result<()> {
    let store = Store::open(settings)?;
    let outcome = dispatch(command, &store, &settings.home);
    for notice in store.take_notices() {
        report(&notice.message);
    }
    outcome
}

fn dispatch(command: SessionsCommand, store: &Store, home: &Path) -> Result<()> {
    match command {
        SessionsCommand::List { json: true } => {
            print_line(&serde_json::json!(store.sessions()?).to_string())
        }
        SessionsCommand::List { json: false } => list(store),
        SessionsCommand::Show { name } => {
            export(store, &store.session(&name)?, ExportFormat::Markdown, print)
        }
        SessionsCommand::Export { name, format } => {
            export(store, &store.session(&name)?, format, print)
        }
        SessionsCommand::Search { query } => search(store, &query.join(" ")),
        SessionsCommand::Rename { name, new_name } => {
            store.rename(&store.session(&name)?, &new_name)
        }
        SessionsCommand::Fork { name, new_name } => {
            let fork = store.fork(&store.session(&name)?, new_name.as_deref())?;
            print_line(&fork.name)
        }
        SessionsCommand::Delete { name, yes } => delete(store, home, &name, yes),
    }
}

fn list(store: &Store) -> Result<()> {
    let sessions = store.sessions()?;
    let Some(widest) = sessions.iter().map(|session| session.name.width()).max() else {
        report(&t!("session.none"));
        return Ok(());
    };
    for session in &sessions {
        // `format!` pads by characters, and some are two columns wide.
        let padding = " ".repeat(widest - session.name.width());
        let updated = text::local_time(session.updated);
        print_line(&format!("{}{padding}  {updated}  {}", session.name, session.title))?;
    }
    Ok(())
}

fn search(store: &Store, query: &str) -> Result<()> {
    let mut found = false;
    for session in store.sessions()? {
        let mut hits = store.search(&session, query, HITS_PER_SESSION)?;
        for child in store.children(&session)? {
            for hit in store.search(&child, query, HITS_PER_SESSION - hits.len())? {
                hits.push(Hit { kind: format!("{} ({})", hit.kind, t!("child.of_search")), ..hit });
            }
        }
        for hit in hits {
            found = true;
            print_line(&format!("{}  #{} {}  {}", session.name, hit.id, hit.kind, hit.snippet))?;
        }
    }
    if !found {
        report(&t!("search.nothing"));
    }
    Ok(())
}

/// Only someone at a terminal is asked first.
fn delete(store: &Store, home: &Path, name: &str, yes: bool) -> Result<()> {
    let session = store.session(name)?;
    let must_ask = !yes && io::stdin().is_terminal();
    if must_ask && !confirm(&t!("session.confirm_delete", name = name))? {
        return Ok(());
    }
    store.delete_with_prompts(&session, &PromptFile::in_home(home))?;
    report(&t!("session.deleted", name = name));
    Ok(())
}

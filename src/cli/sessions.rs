//! `elpis sessions`.

use unicode_width::UnicodeWidthStr;

use super::arguments::Sessions;
use crate::config::Settings;
use crate::protocol::{ExportFormat, Result};
use crate::session::export::export;
use crate::store::Store;
use crate::sys::console::{print, print_line, report};
use crate::text::{self, t};

const HITS_A_SESSION: usize = 5;

pub fn run(command: Sessions, settings: &Settings) -> Result<()> {
    let store = Store::open(settings)?;
    let done = dispatch(command, &store);
    store.take_notices().iter().for_each(|notice| report(&notice.message));
    done
}

fn dispatch(command: Sessions, store: &Store) -> Result<()> {
    match command {
        Sessions::List { json: true } => {
            print_line(&serde_json::json!(store.sessions()?).to_string())
        }
        Sessions::List { json: false } => list(store),
        Sessions::Show { name } => {
            export(store, &store.session(&name)?, ExportFormat::Markdown, print)
        }
        Sessions::Export { name, format } => export(store, &store.session(&name)?, format, print),
        Sessions::Search { query } => search(store, &query.join(" ")),
        Sessions::Rename { name, new_name } => store.rename(&store.session(&name)?, &new_name),
        Sessions::Fork { name, new_name } => {
            print_line(&store.fork(&store.session(&name)?, new_name.as_deref())?.name)
        }
        Sessions::Delete { name, yes } => {
            let session = store.session(&name)?;
            if yes
                || !std::io::IsTerminal::is_terminal(&std::io::stdin())
                || crate::sys::console::confirm(&t!("session.confirm_delete", name = name))?
            {
                store.delete(&session)?;
                report(&t!("session.deleted", name = name));
            }
            Ok(())
        }
    }
}

fn list(store: &Store) -> Result<()> {
    let sessions = store.sessions()?;
    let Some(widest) = sessions.iter().map(|session| session.name.width()).max() else {
        report(&t!("session.none"));
        return Ok(());
    };
    sessions.iter().try_for_each(|session| {
        let padding = " ".repeat(widest - session.name.width());
        print_line(&format!(
            "{}{padding}  {}  {}",
            session.name,
            text::local_time(session.updated),
            session.title
        ))
    })
}

fn search(store: &Store, query: &str) -> Result<()> {
    let mut found = false;
    for session in store.sessions()? {
        for hit in store.search(&session, query, HITS_A_SESSION)? {
            found = true;
            print_line(&format!("{}  #{} {}  {}", session.name, hit.id, hit.kind, hit.snippet))?;
        }
    }
    if !found {
        report(&t!("search.nothing"));
    }
    Ok(())
}

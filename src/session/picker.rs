//! Choosing, renaming and deleting sessions, in this project or any.

use std::path::PathBuf;
use std::rc::Rc;

use crate::config::Settings;
use crate::journal::Desk;
use crate::protocol::{ENTER, Entry, Event, Failure, Needs, Question, Result, Row};
use crate::store::{SessionInfo, Store, projects};
use crate::text::{self, t};

/// Older sessions than these are listed without a preview, so that the list opens at once.
const PREVIEWED: usize = 200;

struct Listed {
    store: Rc<Store>,
    session: SessionInfo,
    /// The root of its project, if that is another one.
    elsewhere: Option<PathBuf>,
}

pub async fn pick(
    store: &Rc<Store>,
    settings: &Settings,
    desk: &Desk,
) -> Result<Option<SessionInfo>> {
    if !desk.attended {
        return Err(Failure::usage(t!("picker.headless")));
    }
    let mut everywhere = store.sessions()?.is_empty();
    loop {
        let listed = list(store, settings, everywhere)?;
        if listed.is_empty() {
            desk.tell("no_session", t!("session.none"));
            return Ok(None);
        }
        let question = Question::expected(if everywhere {
            t!("picker.title_all")
        } else {
            t!("picker.title")
        })
        .rows(listed.iter().enumerate().map(|(at, listed)| row(listed, at < PREVIEWED)))
        .choice(ENTER, t!("choice.resume"))
        .choice_with('r', t!("choice.rename"), Needs::line(t!("picker.new_name")))
        .choice('d', t!("choice.delete"))
        .choice('a', if everywhere { t!("picker.here") } else { t!("picker.everywhere") });
        let answer = desk.ask(question).await;
        let done = match (answer.key, answer.pick(&listed)) {
            (None, _) => return Ok(None),
            (Some('a'), _) => {
                everywhere = !everywhere || store.sessions()?.is_empty();
                Ok(())
            }
            (Some(ENTER), Some(chosen)) if chosen.elsewhere.is_none() => {
                return Ok(Some(chosen.session.clone()));
            }
            (Some(ENTER), Some(chosen)) => {
                desk.tell("imported", t!("picker.imported", name = chosen.session.name));
                return store.import(&chosen.store, &chosen.session).map(Some);
            }
            (Some('r'), Some(chosen)) => chosen.store.rename(&chosen.session, answer.text.trim()),
            (Some('d'), Some(chosen)) => delete(chosen, desk).await,
            _ => Ok(()),
        };
        done.unwrap_or_else(|failure| desk.send(Event::Error(failure)));
    }
}

async fn delete(Listed { store, session, .. }: &Listed, desk: &Desk) -> Result<()> {
    let question = Question::expected(t!("picker.confirm_delete", name = session.name))
        .choice('y', t!("choice.delete"))
        .choice('n', t!("choice.cancel"));
    if desk.ask(question).await.key == Some('y') { store.delete(session) } else { Ok(()) }
}

fn list(own: &Rc<Store>, settings: &Settings, everywhere: bool) -> Result<Vec<Listed>> {
    let mut listed: Vec<Listed> = own
        .sessions()?
        .into_iter()
        .map(|session| Listed { store: own.clone(), session, elsewhere: None })
        .collect();
    let others = if everywhere { projects::all(&settings.home) } else { Vec::new() };
    for project in others.into_iter().filter(|project| project.database != own.path()) {
        let Ok(store) = Store::open_at(project.database, settings.secrets.clone()).map(Rc::new)
        else {
            continue;
        };
        let sessions = store.sessions().unwrap_or_default();
        listed.extend(sessions.into_iter().map(|session| Listed {
            store: store.clone(),
            session,
            elsewhere: Some(project.root.clone()),
        }));
    }
    listed.sort_by_key(|listed| std::cmp::Reverse(listed.session.updated));
    Ok(listed)
}

fn row(Listed { store, session, elsewhere }: &Listed, previewed: bool) -> Row {
    let place = elsewhere.as_ref().map(|root| format!("{}  ", root.display())).unwrap_or_default();
    let records = store
        .page(session, session.head, if previewed { 12 } else { 0 })
        .map(|(page, _)| page.records)
        .unwrap_or_default();
    let said = records.iter().filter_map(|record| match &record.entry {
        Entry::User(prompt) => Some(format!("› {}", text::one_line(&prompt.text, 200))),
        Entry::Assistant(reply) if !reply.text.trim().is_empty() => {
            Some(text::one_line(&reply.text, 200))
        }
        _ => None,
    });
    let said: Vec<String> = said.collect();
    let preview = said[said.len().saturating_sub(4)..].join("\n");
    Row {
        preview,
        ..Row::new(
            &session.name,
            format!("{}  {place}{}", text::local_time(session.updated), session.title),
        )
    }
}

//! Choosing, renaming and deleting sessions, in this project or any.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::holders;
use super::stored::Stored;
use crate::config::Settings;
use crate::protocol::{Choice, ENTER, Entry, Failure, Question, QuestionKind, Result, Role, Row};
use crate::store::{SessionInfo, Store, projects};
use crate::sys::{LogErr, off_thread};
use crate::text::{self, t};
use crate::ui::{Dialog, Ui};

/// Older sessions than these are listed without a preview, so that the list opens at once.
const PREVIEWED: usize = 200;
const PREVIEW_ENTRIES: usize = 12;
const PREVIEW_LINES: usize = 4;

/// One session of the list.
#[derive(Clone)]
struct Listed {
    store: Arc<Store>,
    session: SessionInfo,
    /// The root of its project, if that is another one.
    elsewhere: Option<PathBuf>,
}

/// The sessions to choose from, the latest first.
#[derive(Default)]
struct Listing {
    sessions: Vec<Listed>,
    rows: Vec<Row>,
    /// It has the sessions of every project.
    everywhere: bool,
    /// Why a project's sessions are missing from it.
    problems: Vec<Failure>,
}

enum Action {
    Resume,
    Rename,
    Delete,
    SwitchScope,
}

/// What is left to do when the list has closed.
pub enum Picked {
    Resume(SessionInfo),
    /// Delete the session from which the list was opened, which has to be left first.
    DeleteOwn(SessionInfo),
}

/// `None` if the user backed out. A session of another project is copied into this one.
pub async fn pick(store: &Arc<Store>, settings: &Settings, ui: &Ui) -> Result<Option<Picked>> {
    if !ui.attended {
        return Err(Failure::usage(t!("picker.headless")));
    }
    let mut everywhere = false;
    loop {
        let own = store.clone();
        let home = settings.home.clone();
        let listing = off_thread(move || list(&own, &home, everywhere)).await?;
        for problem in &listing.problems {
            ui.notify_once(crate::protocol::Notice::new("store", problem.message.clone()));
        }
        if listing.sessions.is_empty() {
            ui.notify("no_session", t!("session.none"));
            return Ok(None);
        }
        let Some(chosen) = ui.ask(dialog(&listing)).await else { return Ok(None) };
        match (&chosen.choice, chosen.pick(&listing.sessions).cloned()) {
            (Action::SwitchScope, _) => everywhere = !listing.everywhere,
            (_, None) => {}
            (Action::Resume, Some(listed)) => {
                return Ok(Some(Picked::Resume(bring_here(store, listed, ui).await?)));
            }
            (Action::Rename, Some(Listed { store, session, .. })) => {
                ui.show_failure(Stored { store }.rename(session, &chosen.text).await);
            }
            (Action::Delete, Some(Listed { store, session, .. })) => {
                if !confirms_delete(&session, ui).await {
                    continue;
                }
                if holders::of_session(&store, &session).is_some_and(|holder| holder.is_on(ui)) {
                    return Ok(Some(Picked::DeleteOwn(session)));
                }
                ui.show_failure(Stored { store }.delete(session, &settings.home).await);
            }
        }
    }
}

fn dialog(listing: &Listing) -> Dialog<Action> {
    let title = if listing.everywhere { t!("picker.title_all") } else { t!("picker.title") };
    let other_scope = if listing.everywhere { t!("picker.here") } else { t!("picker.everywhere") };
    let question = Question::expected(title).rows(listing.rows.clone());
    let mut dialog = Dialog::new(QuestionKind::Pick, question);
    dialog.offer(Action::Resume, Choice::new(ENTER, Role::Accept, t!("choice.resume")));
    let rename = Choice::new('r', Role::Other, t!("choice.rename"));
    dialog.offer(Action::Rename, rename.with_line(t!("picker.new_name")));
    dialog.offer(Action::Delete, Choice::new('d', Role::Other, t!("choice.delete")));
    dialog.offer(Action::SwitchScope, Choice::new('a', Role::Other, other_scope));
    dialog
}

async fn bring_here(own: &Arc<Store>, listed: Listed, ui: &Ui) -> Result<SessionInfo> {
    if listed.elsewhere.is_none() {
        return Ok(listed.session);
    }
    ui.notify("imported", t!("picker.imported", name = listed.session.name));
    own.off_thread(move |own| own.import(&listed.store, &listed.session)).await
}

async fn confirms_delete(session: &SessionInfo, ui: &Ui) -> bool {
    let question = Question::expected(t!("picker.confirm_delete", name = session.name));
    ui.confirm(question, t!("choice.delete"), t!("choice.cancel")).await == Some(true)
}

/// Where this project has no sessions, those of every project are listed.
fn list(own: &Arc<Store>, home: &Path, everywhere: bool) -> Result<Listing> {
    let mut listing = Listing::default();
    listing.add(own, None)?;
    listing.everywhere = everywhere || listing.sessions.is_empty();
    if listing.everywhere {
        for project in projects::all(home) {
            if project.database == own.path() {
                continue;
            }
            let added = Store::open_at(project.database, own.secrets.clone())
                .and_then(|store| listing.add(&Arc::new(store), Some(&project.root)));
            if let Err(failure) = added {
                listing.problems.push(failure);
            }
        }
    }
    listing.sessions.sort_by_key(|listed| Reverse(listed.session.updated));
    for (at, listed) in listing.sessions.iter().enumerate() {
        let preview = if at < PREVIEWED { listed.preview() } else { String::new() };
        listing.rows.push(Row { preview, ..Row::new(&listed.session.name, listed.hint()) });
    }
    Ok(listing)
}

impl Listing {
    fn add(&mut self, store: &Arc<Store>, elsewhere: Option<&Path>) -> Result<()> {
        for session in store.sessions()? {
            let elsewhere = elsewhere.map(Path::to_owned);
            self.sessions.push(Listed { store: store.clone(), session, elsewhere });
        }
        Ok(())
    }
}

impl Listed {
    fn hint(&self) -> String {
        let time = text::local_time(self.session.updated);
        match &self.elsewhere {
            Some(root) => format!("{time}  {}  {}", root.display(), self.session.title),
            None => format!("{time}  {}", self.session.title),
        }
    }

    /// The last few things that were said.
    fn preview(&self) -> String {
        let page = self.store.page(&self.session, self.session.head, PREVIEW_ENTRIES);
        let Some((page, _)) = page.log_err() else { return String::new() };
        let mut said = Vec::new();
        for record in page.records {
            match record.entry {
                Entry::User(prompt) if !prompt.repeats_command() => {
                    said.push(format!("› {}", text::one_line(prompt.typed(), 200)))
                }
                Entry::Assistant(reply) if !reply.text.trim().is_empty() => {
                    said.push(text::one_line(&reply.text, 200));
                }
                _ => {}
            }
        }
        said[said.len().saturating_sub(PREVIEW_LINES)..].join("\n")
    }
}

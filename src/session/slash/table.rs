//! The list of built-in commands.

use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::catalog::Catalog;
use super::{
    agents, context, hooks, jobs, knowledge, model, network, review, safety, server_prompts,
    servers, sessions, undo, until, usage,
};
use crate::protocol::{Detail, Event, Question, Result, Row, SlashCommand};
use crate::session::state::Session;
use crate::sys::off_thread;
use crate::text::{self, t};

/// A built-in command. Its description is `command.NAME` in the locales.
pub struct Builtin {
    name: &'static str,
    timing: Timing,
    pub run: for<'a> fn(&'a Rc<Session>, &'a str) -> LocalBoxFuture<'a, Result<()>>,
}

/// When a command can run.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    /// Beside a turn too.
    AnyTime,
    /// Without an argument it opens a panel, beside a turn too. What it changes has to wait.
    Panel,
    BetweenTurns,
    /// Between turns, and not in an editor, since it goes over to another log.
    Switching,
}

impl Builtin {
    pub fn runs_beside_turn(&self, argument: &str) -> bool {
        match self.timing {
            Timing::AnyTime => true,
            Timing::Panel => argument.is_empty(),
            Timing::BetweenTurns | Timing::Switching => false,
        }
    }
}

macro_rules! builtins {
    ($($name:literal, $timing:ident => $run:path;)*) => {
        &[$(Builtin {
            name: $name,
            timing: Timing::$timing,
            run: |session, argument| Box::pin($run(session, argument)),
        }),*]
    };
}

const BUILTINS: &[Builtin] = builtins! {
    "help", AnyTime => help;
    "model", Panel => model::switch;
    "effort", BetweenTurns => model::effort;
    "mode", AnyTime => safety::mode;
    "runtime", BetweenTurns => model::runtime;
    "permissions", AnyTime => safety::permissions;
    "add-dir", AnyTime => safety::add_folder;
    "network", AnyTime => network::switch;
    "until", BetweenTurns => until::set;
    "trust", AnyTime => safety::trust;
    "context", Panel => context::show;
    "compact", BetweenTurns => context::compact;
    "status", AnyTime => usage::status;
    "undo", BetweenTurns => undo::undo;
    "redo", BetweenTurns => undo::redo;
    "rewind", BetweenTurns => undo::rewind;
    "diff", AnyTime => review::show_changes;
    "jobs", AnyTime => jobs::list;
    "mcp", AnyTime => servers::list;
    "agents", AnyTime => agents::list;
    "hooks", AnyTime => hooks::list;
    "index", BetweenTurns => knowledge::index;
    "remember", AnyTime => knowledge::remember;
    "memory", AnyTime => knowledge::memories;
    "new", Switching => sessions::new;
    "clear", Switching => sessions::new;
    "resume", Switching => sessions::resume;
    "rename", AnyTime => sessions::rename;
    "fork", Switching => sessions::fork;
    "export", AnyTime => sessions::export;
    "lang", AnyTime => language;
};

fn builtins(session: &Session) -> impl Iterator<Item = &'static Builtin> {
    BUILTINS.iter().filter(|command| !session.in_editor || command.timing != Timing::Switching)
}

pub fn find(session: &Session, name: &str) -> Option<&'static Builtin> {
    builtins(session).find(|command| command.name == name)
}

/// Reads the files of commands and skills, and tells the user of those that are broken.
pub async fn read_catalog(session: &Session) -> Catalog {
    let settings = session.services.settings.clone();
    let taken: Vec<&str> = builtins(session).map(|command| command.name).collect();
    let mut catalog = off_thread(move || Catalog::read(&settings, &taken)).await;
    for notice in catalog.notices.drain(..) {
        session.ui.notify_once(notice);
    }
    catalog
}

/// Every command. Of two with one name, the first stands.
fn list(session: &Session, catalog: &Catalog) -> Vec<SlashCommand> {
    let mut commands = Vec::new();
    for Builtin { name, .. } in builtins(session) {
        let description = t!(&format!("command.{name}"));
        commands.push(SlashCommand { name: (*name).to_owned(), description });
    }
    commands.extend(catalog.list());
    commands.extend(server_prompts::list(&session.services.hub));
    let mut names = HashSet::new();
    commands.retain(|command| names.insert(command.name.clone()));
    commands
}

/// Tells the front end which commands there are.
pub async fn announce(session: &Session) {
    let catalog = read_catalog(session).await;
    session.ui.send(Event::Commands(list(session, &catalog)));
}

/// Tells it of those that come with elpis, for the time until the files have been read.
pub fn announce_builtins(session: &Session) {
    session.ui.send(Event::Commands(list(session, &Catalog::bundled())));
}

async fn help(session: &Session, _: &str) -> Result<()> {
    let more = Detail::Text(t!("slash.help_more"));
    let mut question = Question::expected(t!("help.commands")).detail(more);
    for command in list(session, &read_catalog(session).await) {
        let description = text::one_line(&command.description, 200);
        question.rows.push(Row::new(format!("/{}", command.name), description));
    }
    super::lists::show(&session.ui, "help", question).await;
    Ok(())
}

/// The commands' descriptions change with the language.
async fn language(session: &Session, wanted: &str) -> Result<()> {
    sessions::set_language(session, wanted)?;
    announce(session).await;
    Ok(())
}

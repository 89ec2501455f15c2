//! Slash commands. They live here so that every front end has the same ones.

mod context;
pub mod custom;
mod jobs;
mod knowledge;
mod model;
mod safety;
mod servers;
mod sessions;

use futures_util::future::LocalBoxFuture;

use super::actor::Session;
use super::undo;
use crate::protocol::{Result, SlashCommand};
use crate::text::t;

pub struct Builtin {
    name: &'static str,
    /// It may run beside a turn. The others wait for the turn to end.
    pub any_time: bool,
    pub run: for<'a> fn(&'a Session, &'a str) -> LocalBoxFuture<'a, Result<()>>,
}

macro_rules! builtins {
    ($($name:literal, $any_time:literal => $run:path;)*) => {
        &[$(Builtin { name: $name, any_time: $any_time, run: |session, argument| Box::pin($run(session, argument)) }),*]
    };
}

const BUILTINS: &[Builtin] = builtins! {
    "help", true => help;
    "model", false => model::switch;
    "mode", true => safety::mode;
    "runtime", false => model::runtime;
    "permissions", true => safety::permissions;
    "trust", true => safety::trust;
    "context", false => context::show;
    "compact", false => context::compact;
    "status", true => context::status;
    "undo", false => undo::undo;
    "redo", false => undo::redo;
    "rewind", false => undo::rewind;
    "diff", true => undo::show_changes;
    "jobs", true => jobs::list;
    "mcp", true => servers::list;
    "index", false => knowledge::index;
    "remember", true => knowledge::remember;
    "memory", true => knowledge::memories;
    "new", false => sessions::new;
    "clear", false => sessions::new;
    "resume", false => sessions::resume;
    "rename", true => sessions::rename;
    "fork", false => sessions::fork;
    "export", true => sessions::export;
    "lang", true => sessions::language;
};

/// These go over to another log.
const SWITCHING: [&str; 4] = ["new", "clear", "resume", "fork"];

fn builtins(session: &Session) -> impl Iterator<Item = &'static Builtin> {
    BUILTINS.iter().filter(|command| !(session.in_editor && SWITCHING.contains(&command.name)))
}

/// A command's name and its argument. A path such as `/etc/hosts` is no command.
fn split(text: &str) -> Option<(&str, &str)> {
    let line = text.strip_prefix('/')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.is_empty() && name.chars().all(is_in_name)).then(|| (name, argument.trim()))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "-_:".contains(c)
}

pub fn is_prompt(text: &str) -> bool {
    split(text).is_none()
}

pub fn find<'a>(session: &Session, text: &'a str) -> Option<(&'static Builtin, &'a str)> {
    let (name, argument) = split(text)?;
    Some((builtins(session).find(|command| command.name == name)?, argument))
}

pub fn list(session: &Session) -> Vec<SlashCommand> {
    let builtins = builtins(session).map(|command| SlashCommand {
        name: command.name.to_owned(),
        description: t!(&format!("command.{}", command.name)),
    });
    let mut names = std::collections::HashSet::new();
    builtins
        .chain(custom::list(&session.host()))
        .filter(|command| names.insert(command.name.clone()))
        .collect()
}

async fn help(session: &Session, _: &str) -> Result<()> {
    let lines: Vec<String> = list(session)
        .iter()
        .map(|command| {
            format!("/{:<12} {}", command.name, crate::text::clip(&command.description, 64))
        })
        .collect();
    session.desk.tell("help", format!("{}\n{}", lines.join("\n"), t!("slash.help_more")));
    Ok(())
}

//! `elpis index`, `elpis search` and `elpis memory`.

use std::io::{self, IsTerminal, Write};
use std::rc::Rc;

use super::subcommand::MemoryCommand;
use crate::config::Settings;
use crate::index::{self, Index, Updated};
use crate::memory::Memories;
use crate::policy::Policy;
use crate::protocol::{Result, Word};
use crate::runtime::Rules;
use crate::store::{Memory, Store};
use crate::sys::console::{print_line, report};
use crate::sys::{LogErr, off_thread};
use crate::text::t;

pub fn open_index(settings: &Settings) -> Result<Index> {
    let own = [settings.home.clone()].into_iter().chain(settings.files.clone()).collect();
    let policy = Policy {
        workspace: settings.workspace.clone(),
        own,
        rules: Rules::new(settings).read(settings)?,
        ..Policy::default()
    };
    Index::new(settings, policy, Default::default())
}

pub fn open_memories(settings: &Settings) -> Result<Memories> {
    Ok(Memories::new(Rc::new(Store::open(settings)?), settings))
}

/// Updates the index, with a progress bar if there is a terminal to draw it on.
fn update(index: &Index) -> Result<Updated> {
    let updated = index.update(|progress| {
        if let Some(bar) = progress.bar() {
            redraw_line(&bar);
        }
    });
    redraw_line("");
    updated
}

fn redraw_line(line: &str) {
    if io::stderr().is_terminal() {
        write!(io::stderr(), "\r\x1b[K{line}").log_err();
    }
}

pub async fn index(settings: Settings) -> Result<()> {
    let updated = off_thread(move || update(&open_index(&settings)?)).await?;
    if let Some(warning) = updated.warning {
        report(&warning.for_user());
    }
    print_line(&t!("index.done", files = updated.files, read = updated.read))
}

pub async fn search(settings: Settings, query: String, limit: usize, json: bool) -> Result<()> {
    let (hits, warning) = off_thread(move || {
        let index = open_index(&settings)?;
        let updated = update(&index)?;
        index.search(&query, "", limit).map(|(hits, warning)| (hits, warning.or(updated.warning)))
    })
    .await?;
    if let Some(warning) = warning {
        report(&warning.for_user());
    }
    if json {
        print_line(&serde_json::json!(hits).to_string())
    } else if hits.is_empty() {
        report(&t!("search.nothing"));
        Ok(())
    } else {
        print_line(index::describe(&hits, None).trim_end())
    }
}

pub fn memory(command: MemoryCommand, settings: &Settings) -> Result<()> {
    let store = Rc::new(Store::open(settings)?);
    let done = run_memory_command(command, &Memories::new(store.clone(), settings));
    for notice in store.take_notices() {
        report(&notice.message);
    }
    done
}

fn run_memory_command(command: MemoryCommand, memories: &Memories) -> Result<()> {
    let is_new = matches!(command, MemoryCommand::Add { .. });
    let (listed, json) = match command {
        MemoryCommand::List { json } => (memories.all()?, json),
        MemoryCommand::Search { query, json } => (memories.search(&query.join(" "))?, json),
        MemoryCommand::Add { text, label, scope } => {
            (vec![memories.save(Memory::new(&text.join(" "), label, scope, "user", 1.0))?], false)
        }
        MemoryCommand::Edit { id, text } => {
            (vec![memories.edit(&memories.find(&id)?, &text.join(" "))?], false)
        }
        MemoryCommand::Forget { id } => {
            return memories
                .forget(&memories.find(&id)?)
                .and_then(|()| print_line(&t!("memory.forgotten", id = id)));
        }
    };
    if json {
        return print_line(&serde_json::json!(listed).to_string());
    }
    match listed.first() {
        None => report(&t!("memory.none")),
        Some(new) if is_new => memories
            .rival(new)?
            .iter()
            .for_each(|old| report(&t!("memory.similar", text = old.text, id = old.id))),
        Some(_) => {}
    }
    listed.iter().try_for_each(|memory| {
        print_line(&format!(
            "{}  {:<7}  {:<21}  {}",
            memory.id,
            memory.scope.word(),
            memory.label.word(),
            memory.text
        ))
    })
}

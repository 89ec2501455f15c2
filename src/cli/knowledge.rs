//! `elpis index`, `elpis search` and `elpis memory`.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::subcommand::MemoryCommand;
use crate::agent::Rules;
use crate::config::Settings;
use crate::index::{self, Index, Updated};
use crate::memory::Memories;
use crate::protocol::{Result, Word};
use crate::services::base_policy;
use crate::store::{Memory, Store};
use crate::sys::console::{print_line, report, show_progress};
use crate::sys::off_thread;
use crate::text::t;

/// It leaves out the same files as a session's search would.
pub fn open_index(settings: &Settings) -> Result<Index> {
    let policy = base_policy(settings, Rules::load(settings)?.all());
    Index::new(settings, policy, CancellationToken::new())
}

pub fn open_memories(settings: &Settings) -> Result<Memories> {
    Ok(Memories::new(Arc::new(Store::open(settings)?), Arc::new(settings.clone())))
}

/// Brings the index up to date, with a progress bar where there is a terminal.
fn update(index: &Index) -> Result<Updated> {
    let updated = index.update(|progress| {
        if let Some(bar) = progress.bar() {
            show_progress(&bar);
        }
    });
    show_progress("");
    updated
}

pub async fn index(settings: Settings) -> Result<()> {
    let updated = off_thread(move || update(&open_index(&settings)?)).await?;
    if let Some(warning) = &updated.warning {
        report(&warning.for_user());
    }
    print_line(&t!("index.done", files = updated.files, read = updated.read))
}

pub async fn search(settings: Settings, query: String, limit: usize, json: bool) -> Result<()> {
    let searching = off_thread(move || {
        let index = open_index(&settings)?;
        let updated = update(&index)?;
        let (hits, warning) = index.search(&query, "", limit)?;
        if let Some(warning) = warning.or(updated.warning) {
            report(&warning.for_user());
        }
        Result::Ok(hits)
    });
    let hits = searching.await?;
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
    let store = Arc::new(Store::open(settings)?);
    let memories = Memories::new(store.clone(), Arc::new(settings.clone()));
    let done = run_memory_command(command, &memories);
    for notice in store.take_notices() {
        report(&notice.message);
    }
    done
}

fn run_memory_command(command: MemoryCommand, memories: &Memories) -> Result<()> {
    match command {
        MemoryCommand::List { json } => print_memories(&memories.all()?, json),
        MemoryCommand::Search { query, json } => {
            print_memories(&memories.search(&query.join(" "))?, json)
        }
        MemoryCommand::Add { text, label, scope } => {
            let saved = memories.save(Memory::new(&text.join(" "), label, scope, "user", 1.0))?;
            if let Some(older) = memories.rival(&saved)? {
                report(&t!("memory.similar", text = older.text, id = older.id));
            }
            print_memory(&saved)
        }
        MemoryCommand::Edit { id, text } => {
            print_memory(&memories.edit(&memories.find(&id)?, &text.join(" "))?)
        }
        MemoryCommand::Forget { id } => {
            memories.forget(&memories.find(&id)?)?;
            print_line(&t!("memory.forgotten", id = id))
        }
    }
}

fn print_memories(memories: &[Memory], json: bool) -> Result<()> {
    if json {
        return print_line(&serde_json::json!(memories).to_string());
    }
    if memories.is_empty() {
        report(&t!("memory.none"));
    }
    for memory in memories {
        print_memory(memory)?;
    }
    Ok(())
}

fn print_memory(Memory { id, scope, label, text, .. }: &Memory) -> Result<()> {
    print_line(&format!("{id}  {:<7}  {:<21}  {text}", scope.word(), label.word()))
}

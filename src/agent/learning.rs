//! Finding memories in what the user has typed.

use super::conversation::Agent;
use crate::memory::extract;
use crate::protocol::{Detail, Entry, Extractor, MemoryWrite, Question, Result};
use crate::store::Memory;
use crate::text::t;

/// `typed` is what the user has lately typed, of which the last `new` have not been looked at.
pub async fn learn(agent: &Agent, typed: &[String], new: usize) -> Result<()> {
    let memories = &agent.services.memories;
    let settings = &agent.services.settings.memory;
    if settings.write == MemoryWrite::Off {
        return Ok(());
    }
    let candidates = match settings.extractor {
        Extractor::Rules => {
            let unread = &typed[typed.len().saturating_sub(new)..];
            unread.iter().flat_map(|prompt| extract::by_rules(prompt)).collect()
        }
        Extractor::Model => {
            let known = memories.off_thread(|memories| memories.all()).await?;
            let reply =
                agent.one_shot(extract::EXTRACTOR, &extract::question(typed, &known)).await?;
            agent.journal.append(Entry::Aside(reply.bill())).await?;
            extract::from_answer(&reply.text, &known)
        }
    };
    for memory in candidates {
        let known = memories.off_thread(|memories| memories.all()).await?;
        let is_new = known.iter().all(|known| known.text != memory.text);
        if is_new && memories.check(&memory).is_ok() {
            offer(agent, memory).await?;
        }
    }
    Ok(())
}

/// Saves the memory, asks about it or only names it, as the settings say.
async fn offer(agent: &Agent, memory: Memory) -> Result<()> {
    let memories = &agent.services.memories;
    let ui = &agent.services.ui;
    let about = memory.describe();
    match agent.services.settings.memory.write {
        MemoryWrite::Always => {
            memories.off_thread(|memories| memories.save(memory)).await?;
        }
        MemoryWrite::Confirm if ui.attended => {
            let question = Question::new(t!("memory.confirm")).detail(Detail::Text(about.clone()));
            let answer = ui.confirm(question, t!("choice.remember"), t!("choice.decline")).await;
            if answer != Some(true) {
                return Ok(());
            }
            memories.save_asking(memory, ui).await?;
        }
        MemoryWrite::Confirm | MemoryWrite::DryRun | MemoryWrite::Off => {
            ui.notify("memory_candidate", t!("memory.candidate", memory = about));
            return Ok(());
        }
    }
    ui.notify("remembered", t!("memory.saved", memory = about));
    Ok(())
}

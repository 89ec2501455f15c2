//! Memory around a turn: recalling before it, and learning after it.

use super::Host;
use crate::memory::extract;
use crate::protocol::{Detail, Entry, Extractor, MemoryWrite, Question, Result, Word};
use crate::text::t;

impl Host {
    /// Appended, so that the cached prefix holds, and each only once.
    pub(super) fn recall(&self, prompt: &str) -> Result<()> {
        if !self.settings.borrow().memory.retrieves {
            return Ok(());
        }
        let is_sent = |text: &String| self.journal.set().ledger.memories.contains(text);
        let relevant = self.toolbox.memories().relevant(prompt, is_sent)?;
        let memories: Vec<String> = relevant.into_iter().map(|memory| memory.text).collect();
        if memories.is_empty() {
            Ok(())
        } else {
            self.journal.append(Entry::Recalled { memories }).map(drop)
        }
    }

    /// `typed` is what the user has lately typed, of which the last `new` have not been looked at.
    pub async fn learn(&self, typed: &[String], new: usize) -> Result<()> {
        let (wishes, memories) = (self.settings.borrow().memory.clone(), self.toolbox.memories());
        let candidates = match wishes.extractor {
            _ if wishes.write == MemoryWrite::Off => return Ok(()),
            Extractor::Rules => typed[typed.len().saturating_sub(new)..]
                .iter()
                .flat_map(|prompt| extract::by_rules(prompt))
                .collect(),
            Extractor::Model => {
                let (known, client) = (memories.all()?, self.models().await?.tool);
                let question =
                    self.journal.store.secrets.hide(&extract::question(typed, &known)).into_owned();
                let reply = client
                    .ask(extract::EXTRACTOR, question)
                    .await
                    .map_err(|fault| fault.explain(&client.model()))?;
                extract::from_answer(&reply.text, &known)
            }
        };
        for memory in candidates {
            if memories.check(&memory).is_err() || memories.is_known(&memory)? {
                continue;
            }
            let about =
                format!("{} ({}, {})", memory.text, memory.label.word(), memory.scope.word());
            match wishes.write {
                MemoryWrite::Always => _ = memories.save(memory)?,
                MemoryWrite::Confirm if self.desk.attended => {
                    let question =
                        Question::new(t!("memory.confirm")).detail(Detail::Text(about.clone()));
                    if self
                        .desk
                        .ask(
                            question
                                .choice('y', t!("choice.remember"))
                                .choice('n', t!("choice.decline")),
                        )
                        .await
                        .key
                        != Some('y')
                    {
                        continue;
                    }
                    memories.save_asking(memory, &self.desk).await?;
                }
                _ => {
                    self.desk.tell("memory_candidate", t!("memory.candidate", memory = about));
                    continue;
                }
            }
            self.desk.tell("remembered", t!("memory.saved", memory = about));
        }
        Ok(())
    }
}

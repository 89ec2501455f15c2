//! Reading and writing memories.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use super::check::check;
use super::ranking::{self, likeness};
use crate::config::Settings;
use crate::protocol::{Detail, Failure, FailureKind, Label, Question, Result, Scope};
use crate::store::{Memory, Store};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::ui::Ui;

/// From this likeness on, a new memory may be meant to replace an older one.
const SIMILAR: f64 = 0.33;

/// The project's memories and the user's. The methods that are not async block.
#[derive(Clone)]
pub struct Memories {
    project: Arc<Store>,
    settings: Arc<Settings>,
}

impl Memories {
    pub fn new(project: Arc<Store>, settings: Arc<Settings>) -> Self {
        Self { project, settings }
    }

    /// Runs `work` on a worker thread.
    pub async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let memories = self.clone();
        off_thread(move || work(&memories)).await
    }

    fn users_database(&self) -> PathBuf {
        self.settings.home.join("memory.db")
    }

    /// The user's store is opened for the one use. Its notices go with the project's.
    fn in_store<T>(&self, scope: Scope, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        match scope {
            Scope::Project => work(&self.project),
            Scope::User => {
                let store = Store::open_at(self.users_database(), self.settings.secrets.clone())?;
                let done = work(&store);
                self.project.take_over_notices(&store);
                done
            }
        }
    }

    /// The latest first.
    pub fn all(&self) -> Result<Vec<Memory>> {
        let mut all = self.project.memories()?;
        if self.users_database().exists() {
            all.extend(self.in_store(Scope::User, Store::memories)?);
        }
        all.sort_by_key(|memory| Reverse(memory.updated));
        Ok(all)
    }

    /// The best first. An empty query finds all.
    pub fn search(&self, query: &str) -> Result<Vec<Memory>> {
        let mut found = ranking::score(self.all()?, query);
        found.retain(|found| found.score > 0 || found.memory.text.contains(query));
        Ok(found.into_iter().map(|found| found.memory).collect())
    }

    /// What a prompt needs and the model has not been sent, the oldest first.
    pub fn relevant(&self, prompt: &str, is_sent: impl Fn(&String) -> bool) -> Result<Vec<Memory>> {
        let mut unsent = self.all()?;
        unsent.retain(|memory| !is_sent(&memory.text));
        Ok(ranking::relevant(unsent, prompt, self.settings.memory.budget))
    }

    pub fn find(&self, id: &str) -> Result<Memory> {
        let found = self.all()?.into_iter().find(|memory| memory.id == id);
        found.ok_or_else(|| Failure::usage(t!("memory.unknown", id = id)))
    }

    /// Whether it may be saved.
    pub fn check(&self, memory: &Memory) -> Result<()> {
        check(memory, &self.settings)
    }

    /// The other memory of the same scope that is most like this one.
    fn nearest(&self, memory: &Memory) -> Result<Option<Memory>> {
        let mut others = self.all()?;
        others.retain(|other| other.scope == memory.scope && other.id != memory.id);
        Ok(others.into_iter().max_by(|a, b| likeness(memory, a).total_cmp(&likeness(memory, b))))
    }

    /// It takes the place of one that has the same id, or just the same subject.
    pub fn save(&self, mut memory: Memory) -> Result<Memory> {
        self.check(&memory)?;
        if let Some(same) = self.nearest(&memory)?
            && likeness(&memory, &same) == 1.0
        {
            self.forget(&memory)?;
            memory.id = same.id;
            memory.confidence = memory.confidence.max(same.confidence);
            if memory.label == Label::Note {
                memory.label = same.label;
            }
        }
        self.in_store(memory.scope, |store| store.set_memory(&memory.id, Some(&memory)))?;
        Ok(memory)
    }

    /// The older memory that this one is meant to replace, or one on a like subject.
    pub fn rival(&self, memory: &Memory) -> Result<Option<Memory>> {
        if let Ok(replaced) = self.find(&memory.id)
            && replaced.text != memory.text
        {
            return Ok(Some(replaced));
        }
        let nearest = self.nearest(memory)?;
        Ok(nearest.filter(|older| (SIMILAR..1.0).contains(&likeness(memory, older))))
    }

    /// Saves it, after the user has said whether a rival goes.
    pub async fn save_asking(&self, mut memory: Memory, ui: &Ui) -> Result<Memory> {
        self.check(&memory)?;
        let new = memory.clone();
        if let Some(older) = self.off_thread(move |memories| memories.rival(&new)).await? {
            let both = t!("memory.replace", old = older.text, new = memory.text);
            let question = Question::new(t!("memory.replace_title")).detail(Detail::Text(both));
            let answer = ui.confirm(question, t!("choice.replace"), t!("choice.keep_both")).await;
            memory.id = match answer {
                Some(true) => older.id,
                None if ui.attended => {
                    return Err(Failure::new(FailureKind::MemoryRefused, t!("memory.cancelled")));
                }
                Some(false) | None => text::random_id(6),
            };
        }
        self.off_thread(|memories| memories.save(memory)).await
    }

    pub fn edit(&self, old: &Memory, said: &str) -> Result<Memory> {
        let new = Memory::new(said, old.label, old.scope, "user", 1.0);
        self.save(Memory { id: old.id.clone(), ..new })
    }

    pub fn forget(&self, memory: &Memory) -> Result<()> {
        self.in_store(memory.scope, |store| store.set_memory(&memory.id, None))
    }
}

//! What the user should not have to say twice: keeping it, and choosing what a turn needs.

pub mod extract;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::Settings;
use crate::journal::Desk;
use crate::protocol::{Detail, Failure, FailureKind, Label, Question, Result, Scope, Word};
use crate::store::{Memory, Store};
use crate::text::terms::{are_akin, keywords};
use crate::text::{self, t};

const LONGEST: usize = 500;
const LEAST_CONFIDENCE: f64 = 0.6;
/// They say how strongly or which way, not what about.
const FRAMING: [&str; 14] = [
    "always", "never", "not", "don", "prefer", "use", "now", "remember", "should", "must", "以后",
    "不要", "使用", "记住",
];

static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u:\b)(sk|rk|ghp|gho|ghs|github_pat|glpat|xox[a-z]|gsk)[-_][A-Za-z0-9_-]{12,}",
        // These also start ordinary names, such as `npm-check-updates`.
        r"|(?-u:\b)(pk|hf|npm)[-_]([a-z_-]*[A-Z0-9][A-Za-z0-9_-]{9}|[a-z]{20})|AKIA[0-9A-Z]{12}|AIza[\w-]{20}|eyJ[\w-]{16}|-----BEGIN",
        r"|://[^/\s:]+:[^/\s@]+@|[A-Za-z0-9+/]{10}[0-9][A-Za-z0-9+]{24}",
        r"|(?i:password|passwd|passphrase|secret|token|api.?key|密码|密钥|口令)(\s*[=:：]\s*\S{6,}|\s*(is|是|为)\s*[[:graph:]]{3,}[0-9])",
    ))
    .ok()
});

pub struct Memories {
    project: Rc<Store>,
    settings: Settings,
}

fn subject(text: &str) -> BTreeSet<String> {
    keywords(text).into_iter().filter(|word| !FRAMING.contains(&word.as_str())).collect()
}

impl Memories {
    pub fn new(project: Rc<Store>, settings: &Settings) -> Self {
        Self { project, settings: settings.clone() }
    }

    fn store(&self, scope: Scope) -> Result<Rc<Store>> {
        match scope {
            Scope::Project => Ok(self.project.clone()),
            Scope::User => {
                Store::open_at(self.settings.home.join("memory.db"), self.settings.secrets.clone())
                    .map(Rc::new)
            }
        }
    }

    /// The latest first.
    pub fn all(&self) -> Result<Vec<Memory>> {
        let mut all = self.project.memories()?;
        if self.settings.home.join("memory.db").exists() {
            all.extend(self.store(Scope::User)?.memories()?);
        }
        all.sort_by_key(|memory| std::cmp::Reverse(memory.updated));
        Ok(all)
    }

    /// Each with the number of the query's words that it has, the best first.
    fn scored(&self, query: &str) -> Result<Vec<(usize, Memory)>> {
        let all = self.all()?;
        let asked = if all.is_empty() { Vec::new() } else { keywords(text::head(query, 4000)) };
        let score = |memory: &Memory| {
            keywords(&memory.text)
                .iter()
                .filter(|word| asked.iter().any(|other| are_akin(word, other)))
                .count()
        };
        let mut scored: Vec<(usize, Memory)> =
            all.into_iter().map(|memory| (score(&memory), memory)).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        Ok(scored)
    }

    pub fn search(&self, query: &str) -> Result<Vec<Memory>> {
        let found = self
            .scored(query)?
            .into_iter()
            .filter(|(score, memory)| *score > 0 || memory.text.contains(query));
        Ok(found.map(|(_, memory)| memory).collect())
    }

    /// For a prompt, within the budget, the oldest first. Preferences stand whatever the prompt is about.
    pub fn relevant(&self, prompt: &str, is_sent: impl Fn(&String) -> bool) -> Result<Vec<Memory>> {
        let stands = |label| {
            matches!(
                label,
                Label::UserPreference
                    | Label::ProjectConvention
                    | Label::UiPreference
                    | Label::CodingStyle
            )
        };
        let (mut left, mut scored) = (self.settings.memory.budget, self.scored(prompt)?);
        scored.sort_by_key(|(score, memory)| {
            std::cmp::Reverse(score + 2 * usize::from(stands(memory.label)))
        });
        scored.retain(|(score, memory)| {
            (*score > 0 || stands(memory.label))
                && !is_sent(&memory.text)
                && left
                    .checked_sub(text::tokens(&memory.text) + 2)
                    .inspect(|rest| left = *rest)
                    .is_some()
        });
        scored.sort_by_key(|(_, memory)| memory.updated);
        Ok(scored.into_iter().map(|(_, memory)| memory).collect())
    }

    /// Every write passes this.
    pub fn check(&self, memory: &Memory) -> Result<()> {
        let (said, labels) = (&memory.text, &self.settings.memory.labels);
        let cause = if said.is_empty() || said.chars().count() > LONGEST {
            t!("memory.length", most = LONGEST)
        } else if self.settings.secrets.has_mask(&self.settings.secrets.hide(said))
            || SECRET.as_ref().is_none_or(|secret| secret.is_match(said))
        {
            t!("memory.secret")
        } else if !labels.contains(&memory.label) {
            t!(
                "memory.label",
                label = memory.label.word(),
                labels = text::some_of(labels.iter().map(|label| label.word()))
            )
        } else if memory.confidence < LEAST_CONFIDENCE {
            t!("memory.unsure")
        } else {
            return Ok(());
        };
        Err(Failure::new(FailureKind::MemoryRefused, t!("memory.refused", cause = cause)))
    }

    /// The memory of the same scope that is most like this one, and how much of their subjects they share.
    fn nearest(&self, memory: &Memory) -> Result<Option<(f64, Memory)>> {
        let own = subject(&memory.text);
        let share = |other: &Memory| {
            let theirs = subject(&other.text);
            if other.text == memory.text {
                1.0
            } else {
                own.intersection(&theirs).count() as f64 / own.union(&theirs).count().max(1) as f64
            }
        };
        let others = self
            .all()?
            .into_iter()
            .filter(|other| other.scope == memory.scope && other.id != memory.id);
        Ok(others.map(|other| (share(&other), other)).max_by(|a, b| a.0.total_cmp(&b.0)))
    }

    pub fn is_known(&self, memory: &Memory) -> Result<bool> {
        Ok(self.all()?.iter().any(|known| known.text == memory.text))
    }

    /// It takes the place of one that has the same id, or just the same subject.
    pub fn save(&self, mut memory: Memory) -> Result<Memory> {
        self.check(&memory)?;
        let store = self.store(memory.scope)?;
        if let Some((_, same)) = self.nearest(&memory)?.filter(|(share, _)| *share == 1.0) {
            store.set_memory(&memory.id, None)?;
            let label = if memory.label == Label::Note { same.label } else { memory.label };
            memory = Memory {
                id: same.id,
                confidence: memory.confidence.max(same.confidence),
                label,
                ..memory
            };
        }
        store.set_memory(&memory.id, Some(&memory)).map(|()| memory)
    }

    /// The older memory that this one is meant to replace, or one on a like subject.
    pub fn rival(&self, memory: &Memory) -> Result<Option<Memory>> {
        let replaced = self.find(&memory.id).ok().filter(|old| old.text != memory.text);
        let similar = self.nearest(memory)?.filter(|(share, _)| (0.33..1.0).contains(share));
        Ok(replaced.or(similar.map(|(_, older)| older)))
    }

    /// The user says whether a rival goes.
    pub async fn save_asking(&self, mut memory: Memory, desk: &Desk) -> Result<Memory> {
        self.check(&memory)?;
        if let Some(older) = self.rival(&memory)? {
            let question = Question::new(t!("memory.replace_title")).detail(Detail::Text(t!(
                "memory.replace",
                old = older.text,
                new = memory.text
            )));
            memory.id = match desk
                .ask(question.choice('y', t!("choice.replace")).choice('n', t!("choice.keep_both")))
                .await
                .key
            {
                Some('y') => older.id,
                None if desk.attended => {
                    return Err(Failure::new(FailureKind::MemoryRefused, t!("memory.cancelled")));
                }
                _ => text::random_id(6),
            };
        }
        self.save(memory)
    }

    pub fn find(&self, id: &str) -> Result<Memory> {
        self.all()?
            .into_iter()
            .find(|memory| memory.id == id)
            .ok_or_else(|| Failure::usage(t!("memory.unknown", id = id)))
    }

    pub fn edit(&self, old: &Memory, said: &str) -> Result<Memory> {
        self.save(Memory {
            id: old.id.clone(),
            ..Memory::new(said, old.label, old.scope, "user", 1.0)
        })
    }

    pub fn forget(&self, memory: &Memory) -> Result<()> {
        self.store(memory.scope)?.set_memory(&memory.id, None)
    }
}

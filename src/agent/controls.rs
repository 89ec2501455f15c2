//! What the user can change in mid-session. Each choice has its one home here.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::models::Models;
use super::rules::Rules;
use crate::config::Model;
use crate::context::WorkingSet;
use crate::journal::Journal;
use crate::policy::Rule;
use crate::protocol::{Approve, Control, Entry, Mode, Result, Runtime};
use crate::services::Services;

/// One session's mode, approval level, runtime, models and rules.
///
/// A change holds at once, and reaches the log at the next `log_changes`. So a session in which
/// the user only switches the mode leaves nothing in the store.
pub struct Controls {
    pub mode: Cell<Mode>,
    pub runtime: Cell<Runtime>,
    pub rules: Rules,
    approve: Cell<Approve>,
    models: RefCell<Rc<Models>>,
    /// Changes that only go on record, and that the log therefore cannot be compared for.
    unlogged: RefCell<Vec<Control>>,
}

impl Controls {
    /// For the session that elpis starts in. What the user gave at the start beats what `logged`
    /// says.
    pub fn at_start(services: &Rc<Services>, logged: &WorkingSet) -> Result<Self> {
        let settings = &services.settings;
        let models = if settings.model_is_given {
            Models::from_settings(services)?
        } else {
            Models::restored(services, logged.model.as_ref())?
        };
        Ok(Self {
            mode: Cell::new(settings.mode.unwrap_or(logged.users_mode())),
            runtime: Cell::new(settings.runtime.unwrap_or(logged.runtime)),
            rules: Rules::load(settings)?,
            approve: Cell::new(settings.approve),
            models: RefCell::new(Rc::new(models)),
            unlogged: RefCell::default(),
        })
    }

    /// For a new session, which goes on as this one is set, without its grants.
    pub fn for_new_session(&self) -> Self {
        Self {
            mode: self.mode.clone(),
            runtime: self.runtime.clone(),
            rules: self.rules.without_grants(),
            approve: self.approve.clone(),
            models: self.models.clone(),
            unlogged: RefCell::default(),
        }
    }

    /// For a stored session, which has its own mode, runtime and model. Its mode is narrowed to
    /// the one that elpis was started with.
    pub fn for_stored_session(&self, services: &Rc<Services>, logged: &WorkingSet) -> Result<Self> {
        let mode = match services.settings.mode {
            Some(given) if !given.covers(logged.users_mode()) => given,
            _ => logged.users_mode(),
        };
        let models = Models::restored(services, logged.model.as_ref())?;
        Ok(Self {
            mode: Cell::new(mode),
            runtime: Cell::new(logged.runtime),
            models: RefCell::new(Rc::new(models)),
            ..self.for_new_session()
        })
    }

    pub fn approve(&self) -> Approve {
        self.approve.get()
    }

    pub fn set_approve(&self, level: Approve) {
        self.approve.set(level);
        self.unlogged.borrow_mut().push(Control::Approve(level));
    }

    /// Allows what the rule names until the session ends.
    pub fn grant(&self, rule: Rule) {
        self.unlogged.borrow_mut().push(Control::Grant(rule.written.text.clone()));
        self.rules.add_for_session(rule);
    }

    pub fn models(&self) -> Rc<Models> {
        self.models.borrow().clone()
    }

    /// Takes effect at the next request, which our own loop makes.
    pub fn set_model(&self, services: &Rc<Services>, model: Model) -> Result<()> {
        self.models.replace(Rc::new(Models::chosen(services, model)?));
        self.runtime.set(Runtime::Native);
        Ok(())
    }

    /// Logs each control that differs from what the log says, once the session is in the store.
    pub async fn log_changes(&self, journal: &Journal) -> Result<()> {
        if !journal.has_begun() {
            return Ok(());
        }
        let logged = journal.working_set();
        let mut entries: Vec<Entry> =
            self.unlogged.take().into_iter().map(Entry::Control).collect();
        if logged.users_mode() != self.mode.get() {
            entries.push(Entry::Control(Control::Mode(self.mode.get())));
        }
        if logged.runtime != self.runtime.get() {
            entries.push(Entry::Runtime { runtime: self.runtime.get(), thread: None });
        }
        if let Some(choice) = &self.models().choice
            && logged.model.as_ref() != Some(choice)
        {
            entries.push(Entry::Control(Control::Model(choice.clone())));
        }
        drop(logged);
        for entry in entries {
            journal.append(entry).await?;
        }
        Ok(())
    }
}

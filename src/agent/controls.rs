//! What the user can change in mid-session. Each choice has its one home here.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::models::Models;
use super::rules::Rules;
use crate::config::{Model, RuleLine};
use crate::context::WorkingSet;
use crate::journal::Journal;
use crate::policy::Rule;
use crate::protocol::{Approve, Control, Effect, Entry, Mode, ModelChoice, Result, Runtime, Word};
use crate::services::{Grants, Services};
use crate::text::t;
use crate::tools::parse_rule;

/// One session's mode, approval level, runtime, models and rules.
///
/// A change holds at once, and reaches the log at the next `log_changes`. So a session in which
/// the user only switches the mode leaves nothing in the store.
pub struct Controls {
    mode: Cell<Mode>,
    runtime: Cell<Runtime>,
    pub rules: Rules,
    approve: Cell<Approve>,
    /// Sandboxed commands get the whole network.
    network: Cell<bool>,
    models: RefCell<Rc<Models>>,
    /// The reasoning level that the user chose in the session, which beats the settings.
    effort: RefCell<Option<String>>,
    added_folders: RefCell<Vec<PathBuf>>,
    /// The command that turns have to make pass, until one has.
    until: RefCell<Option<String>>,
    /// How many command dialogs could have offered `--approve commands`.
    command_dialogs: Cell<u32>,
    /// Approval levels and grants that are not logged yet. The working set does not track them.
    unlogged: RefCell<Vec<Control>>,
    /// The user has only looked at a stored session so far, which leaves its own controls as they
    /// were, whatever flags hold for the visit.
    is_visit: Cell<bool>,
}

/// The controls of a session that is let go while its user still has it before them.
#[derive(Clone, Debug)]
pub struct SavedControls {
    mode: Mode,
    runtime: Runtime,
    grants: Vec<Rule>,
    approve: Approve,
    network: bool,
    model: Option<ModelChoice>,
    effort: Option<String>,
    added_folders: Vec<PathBuf>,
    until: Option<String>,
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
            until: RefCell::new(settings.until.clone()),
            added_folders: RefCell::new(settings.added_folders.clone()),
            command_dialogs: Cell::new(0),
            network: Cell::new(settings.network),
            models: RefCell::new(Rc::new(models.at_effort(logged.effort.as_deref()))),
            effort: RefCell::new(logged.effort.clone()),
            unlogged: RefCell::default(),
            is_visit: Cell::new(true),
        })
    }

    /// For a new session, which goes on as this one is set, without its grants.
    pub fn for_new_session(&self) -> Self {
        Self {
            mode: self.mode.clone(),
            runtime: self.runtime.clone(),
            rules: self.rules.without_grants(),
            approve: self.approve.clone(),
            until: RefCell::default(),
            added_folders: self.added_folders.clone(),
            command_dialogs: Cell::new(0),
            network: self.network.clone(),
            models: self.models.clone(),
            effort: self.effort.clone(),
            unlogged: RefCell::default(),
            is_visit: Cell::new(false),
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
            models: RefCell::new(Rc::new(models.at_effort(logged.effort.as_deref()))),
            effort: RefCell::new(logged.effort.clone()),
            is_visit: Cell::new(true),
            ..self.for_new_session()
        })
    }

    pub fn save(&self) -> SavedControls {
        SavedControls {
            mode: self.mode(),
            runtime: self.runtime(),
            grants: self.rules.granted(),
            approve: self.approve.get(),
            network: self.network.get(),
            model: self.models().choice.clone(),
            effort: self.effort.borrow().clone(),
            added_folders: self.added_folders(),
            until: self.until(),
        }
    }

    pub fn restore(&self, services: &Rc<Services>, saved: SavedControls) -> Result<()> {
        let models = Models::restored(services, saved.model.as_ref())?;
        self.models.replace(Rc::new(models.at_effort(saved.effort.as_deref())));
        self.mode.set(saved.mode);
        self.runtime.set(saved.runtime);
        for rule in saved.grants {
            self.rules.add_for_session(rule);
        }
        self.approve.set(saved.approve);
        self.network.set(saved.network);
        self.effort.replace(saved.effort);
        self.added_folders.replace(saved.added_folders);
        self.until.replace(saved.until);
        Ok(())
    }

    /// From now on the session is kept with these controls.
    pub(super) fn end_visit(&self) {
        self.is_visit.set(false);
    }

    pub fn mode(&self) -> Mode {
        self.mode.get()
    }

    pub fn set_mode(&self, mode: Mode) {
        self.mode.set(mode);
        self.end_visit();
    }

    /// Goes round the modes. In the one with all tools, edits first ask and then are accepted.
    pub fn cycle_mode(&self) {
        let level = self.approve.get();
        if self.mode() == Mode::Auto && !level.edits() {
            self.approve_too(Approve::Edits);
            return;
        }
        if self.mode() == Mode::Auto && level != Approve::All {
            self.set_approve(level.within(Approve::Commands));
        }
        self.set_mode(self.mode().next());
    }

    pub fn runtime(&self) -> Runtime {
        self.runtime.get()
    }

    pub fn set_runtime(&self, runtime: Runtime) {
        self.runtime.set(runtime);
        self.end_visit();
    }

    /// The session's level, with commands where the project's rules allow those.
    pub fn approve(&self) -> Approve {
        let level = self.approve.get();
        if self.rules.approve_commands() { level.with(Approve::Commands) } else { level }
    }

    pub fn approve_too(&self, more: Approve) {
        self.set_approve(self.approve.get().with(more));
    }

    /// Goes to the session's next level, and from the last to the first.
    pub fn approve_next(&self) {
        self.set_approve(self.approve.get().next());
    }

    /// Counts a command dialog. The offer comes in the first, and now and then after that.
    pub(super) fn is_time_to_offer_commands(&self) -> bool {
        self.command_dialogs.replace(self.command_dialogs.get() + 1).is_multiple_of(5)
    }

    pub fn until(&self) -> Option<String> {
        self.until.borrow().clone()
    }

    pub fn set_until(&self, command: Option<String>) {
        self.until.replace(command);
    }

    pub fn added_folders(&self) -> Vec<PathBuf> {
        self.added_folders.borrow().clone()
    }

    pub fn add_folder(&self, folder: PathBuf) {
        if !self.added_folders.borrow().contains(&folder) {
            self.added_folders.borrow_mut().push(folder);
        }
    }

    pub fn set_approve(&self, level: Approve) {
        self.approve.set(level);
        self.unlogged.borrow_mut().push(Control::Approve(level));
    }

    pub fn set_network(&self, is_open: bool) {
        self.network.set(is_open);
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
        let models = Models::chosen(services, model)?.at_effort(self.effort.borrow().as_deref());
        self.models.replace(Rc::new(models));
        self.set_runtime(Runtime::Native);
        Ok(())
    }

    pub fn set_effort(&self, level: String) {
        self.models.replace(Rc::new(self.models().at_effort(Some(&level))));
        self.effort.replace(Some(level));
        self.end_visit();
    }

    /// Logs each control that differs from what the log says, once the session is in the store.
    pub async fn log_changes(&self, journal: &Journal) -> Result<()> {
        if !journal.has_begun() || self.is_visit.get() {
            return Ok(());
        }
        let on_record = self.unlogged.take();
        let mode = self.mode.get();
        let runtime = self.runtime.get();
        let model = self.models().choice.clone();
        let effort = self.effort.borrow().clone();
        // Compared inside the write, since an earlier change may still be on its way to the log.
        let logging = journal.write(move |log| {
            for control in on_record {
                log.append(Entry::Control(control))?;
            }
            if log.working_set().users_mode() != mode {
                log.append(Entry::Control(Control::Mode(mode)))?;
            }
            if log.working_set().runtime != runtime {
                log.append(Entry::Runtime { runtime, thread: None })?;
            }
            if let Some(choice) = model
                && log.working_set().model.as_ref() != Some(&choice)
            {
                log.append(Entry::Control(Control::Model(choice)))?;
            }
            if let Some(level) = effort
                && log.working_set().effort.as_ref() != Some(&level)
            {
                log.append(Entry::Control(Control::Effort(level)))?;
            }
            Ok(())
        });
        logging.await
    }
}

impl Grants for Controls {
    fn has_network(&self) -> bool {
        self.network.get()
    }

    fn rules(&self) -> Arc<[Rule]> {
        self.rules.all()
    }

    fn allow_for_session(&self, rule: &str) -> Result<()> {
        self.grant(allowing(rule)?);
        Ok(())
    }

    fn allow_for_project(&self, rule: &str) -> Result<()> {
        self.rules.add_for_project(&allowing(rule)?)
    }
}

fn allowing(text: &str) -> Result<Rule> {
    let source = t!("source.session");
    parse_rule(RuleLine { effect: Effect::Allow, text: text.to_owned(), source, line: None })
}

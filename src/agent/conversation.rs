//! One conversation, and what belongs to it between turns.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::controls::Controls;
use super::models::Models;
use crate::context::WorkingSet;
use crate::external::ExternalAgent;
use crate::hooks::StartSource;
use crate::journal::Journal;
use crate::policy::Policy;
use crate::protocol::{Approve, EntryId, Reply, Request, Result, Runtime};
use crate::services::Services;
use crate::sys::LogErr;
use crate::text::{self, t};
use crate::tools::{Jobs, Toolset};
use crate::workspace::agents::Definition;

/// One conversation: its log, its background jobs, and the external agent that may take its turns.
/// Nothing here is global, so several can share one `Services`.
pub struct Agent {
    pub services: Rc<Services>,
    pub controls: Rc<Controls>,
    pub journal: Journal,
    pub jobs: Rc<Jobs>,
    /// What sets a subagent apart. `None` for the agent that the user talks to.
    pub(super) role: Option<Role>,
    /// What the hooks will be told at its first prompt. `None` after that.
    pub starts_as: Cell<Option<StartSource>>,
    /// The external agent's process, between turns.
    pub(super) external: RefCell<Option<ExternalAgent>>,
    /// The window that the external agent last reported.
    pub(super) external_window: Cell<Option<u64>>,
    /// The entry before which requests have their cache marker for the settled history.
    pub(super) cache_marker: Cell<Option<EntryId>>,
    /// The folders of the skills that the model has been told of, and may therefore read.
    pub(super) skill_folders: RefCell<Vec<PathBuf>>,
}

/// How a subagent differs from its parent, whose controls it shares.
pub(super) struct Role {
    pub definition: Definition,
    pub tools: Toolset,
    pub models: Rc<Models>,
    /// It works on a copy, whose changes pass the gate when they come back.
    pub is_isolated: bool,
}

impl Agent {
    pub fn new(services: Rc<Services>, controls: Rc<Controls>, journal: Journal) -> Self {
        let is_new = journal.working_set().items.is_empty();
        let source = if is_new { StartSource::Startup } else { StartSource::Resume };
        Self {
            role: None,
            starts_as: Cell::new(Some(source)),
            services,
            controls,
            journal,
            jobs: Rc::default(),
            external: RefCell::default(),
            external_window: Cell::default(),
            cache_marker: Cell::default(),
            skill_folders: RefCell::default(),
        }
    }

    /// What the user allows at this moment.
    pub fn policy(&self) -> Policy {
        let mut policy = self.services.policy(self.controls.rules.all());
        policy.mode = self.controls.mode();
        policy.approve = self.controls.approve();
        policy.added_folders = self.controls.added_folders();
        policy.readable.extend_from_slice(&self.skill_folders.borrow());
        if let Some(role) = &self.role {
            policy.rules = policy.rules.iter().chain(&role.tools.denied).cloned().collect();
            if role.is_isolated {
                policy.approve = policy.approve.with(Approve::Edits);
                policy.added_folders.clear();
            }
        }
        policy
    }

    pub(super) fn runtime(&self) -> Runtime {
        self.role.as_ref().map_or(self.controls.runtime(), |role| role.definition.runtime)
    }

    pub(super) fn models(&self) -> Rc<Models> {
        self.role.as_ref().map_or_else(|| self.controls.models(), |role| role.models.clone())
    }

    /// Lets a skill's files be read, before the turn has listed the skills.
    pub fn add_skill_folder(&self, folder: &Path) {
        self.skill_folders.borrow_mut().push(folder.to_owned());
    }

    /// The window of whoever takes the turns, in tokens.
    pub fn window(&self) -> u64 {
        match self.external_window.get() {
            Some(window) if self.runtime() != Runtime::Native => window,
            _ => self.models().window(),
        }
    }

    pub(super) async fn request<'a>(&self, set: &'a WorkingSet) -> Request<'a> {
        let settled = self.cache_marker.get().and_then(|id| set.place_of(id));
        Request { settled, ..self.journal.request(set).await }
    }

    /// The next request, as it would be sent now.
    pub async fn next_request(&self) -> Result<String> {
        let chat = self.models().clients().await?.chat;
        let set = self.journal.working_set();
        Ok(chat.body(&self.request(&set).await).json)
    }

    /// Asks the tool model one question beside the conversation. It does not come from the log,
    /// so its keys are hidden here.
    pub(super) async fn one_shot(&self, system: &str, question: &str) -> Result<Reply> {
        let client = self.models().clients().await?.tool;
        let reply = client.ask(system, self.journal.as_logged(question)).await;
        reply.map_err(|error| error.explain(&client.model()))
    }

    /// Stops the background jobs. If there were any, both the user and the model are told.
    pub async fn stop_jobs(&self) {
        self.stop_jobs_after(0).await;
    }

    /// The same for the jobs that began after the one with this id.
    pub(super) async fn stop_jobs_after(&self, id: usize) {
        let stopped = self.jobs.stop_after(id).await;
        if stopped.is_empty() {
            return;
        }
        let commands = text::listed(stopped.iter().map(|job| text::one_line(&job.command, 60)));
        self.services.ui.notify("jobs_stopped", t!("jobs.stopped", commands = commands));
        let ids = text::some_of(stopped.iter().map(|job| job.id.to_string()));
        self.journal.note(format!("These background jobs were stopped: {ids}.")).await.log_err();
    }

    /// Ends the background jobs and any external agent.
    pub async fn stop_children(&self) {
        self.jobs.stop_after(0).await;
        if let Some(mut external) = self.external.take() {
            external.child.stop().await;
        }
    }
}

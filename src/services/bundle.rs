//! The services of one workspace.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::confiner::Confiner;
use super::installed::installed;
use super::network::Network;
use super::places::{all_but_workspace, credentials, existing, linked_settings, own_paths};
use crate::config::Settings;
use crate::hooks::Hooks;
use crate::mcp::Hub;
use crate::memory::Memories;
use crate::policy::{Confinement, Policy, Rule};
use crate::protocol::Result;
use crate::store::{Store, projects};
use crate::sys::ignores_case;
use crate::text::t;
use crate::ui::Ui;
use crate::undo::Undo;
use crate::workspace::Workspace;

/// What a subagent on a copy can still read of the original: the repository and the dependencies.
const SHARED: [&str; 4] = [".git", "node_modules", ".venv", "venv"];

/// What the agents behind one front end's session share.
pub struct Services {
    /// As they were loaded. What can change in a session is in `agent::Controls`.
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub store: Arc<Store>,
    pub ui: Arc<Ui>,
    pub hub: Rc<Hub>,
    pub hooks: Rc<Hooks>,
    pub confiner: Rc<Confiner>,
    pub network: Network,
    pub memories: Memories,
    pub undo: Arc<Undo>,
    lasting_policy: OnceCell<Policy>,
}

impl Services {
    pub fn new(
        settings: Settings,
        store: Arc<Store>,
        ui: Arc<Ui>,
        hub: Hub,
        hooks: Hooks,
    ) -> Result<Rc<Self>> {
        let settings = Arc::new(settings);
        let workspace = Workspace::new(settings.workspace.clone());
        let folder = projects::folder(&settings)?;
        let undo = Undo::new(workspace.clone(), own_paths(&settings), folder, ui.clone());
        for path in undo.writer.recover() {
            ui.notify("write_recovered", t!("write.recovered", path = path.display()));
        }
        Ok(Rc::new(Self {
            confiner: Rc::new(Confiner::new(settings.clone())),
            network: Network::new(ui.clone()),
            memories: Memories::new(store.clone(), settings.clone()),
            undo: Arc::new(undo),
            settings,
            workspace,
            store,
            ui,
            hub: Rc::new(hub),
            hooks: Rc::new(hooks),
            lasting_policy: OnceCell::new(),
        }))
    }

    /// What `base_policy` gives, without looking up again what cannot have changed.
    pub fn policy(&self, rules: Arc<[Rule]>) -> Policy {
        let lasting = self.lasting_policy.get_or_init(|| lasting_policy(&self.settings));
        completed(lasting.clone(), rules)
    }

    /// The same services for a subagent, which has a line of its own.
    pub fn for_child(&self, ui: Arc<Ui>) -> Self {
        Self {
            settings: self.settings.clone(),
            workspace: self.workspace.clone(),
            store: self.store.clone(),
            hub: self.hub.clone(),
            hooks: self.hooks.clone(),
            confiner: self.confiner.clone(),
            network: self.network.through(ui.clone()),
            memories: self.memories.clone(),
            undo: self.undo.clone(),
            lasting_policy: self.lasting_policy.clone(),
            ui,
        }
    }

    /// The same for a copy of the workspace, with a sandbox and an undo of its own. The latter
    /// keeps its files in `scratch`.
    pub fn moved_to(self, workspace: PathBuf, scratch: PathBuf) -> Self {
        // Rules about paths now hold in the copy, so nothing else would guard the original.
        let mut closed = all_but_workspace(self.workspace.project.clone(), &workspace);
        if closed == [self.workspace.project.clone()] {
            closed = entries_of(&self.workspace.project);
        }
        closed.retain(|path| !path.is_symlink() && !SHARED.iter().any(|name| path.ends_with(name)));
        let added_folders = Vec::new();
        let settings = Arc::new(Settings {
            workspace,
            closed,
            added_folders,
            ..Settings::clone(&self.settings)
        });
        let workspace = Workspace::new(settings.workspace.clone());
        let undo = Undo::new(workspace.clone(), own_paths(&settings), scratch, self.ui.clone());
        Self {
            confiner: Rc::new(Confiner::new(settings.clone())),
            network: Network::new(self.ui.clone()),
            hooks: Rc::new(self.hooks.moved_to(settings.clone())),
            undo: Arc::new(undo),
            settings,
            workspace,
            lasting_policy: OnceCell::new(),
            ..self
        }
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The policy that the settings give by themselves. Every other policy starts from it.
pub fn base_policy(settings: &Settings, rules: Arc<[Rule]>) -> Policy {
    completed(lasting_policy(settings), rules)
}

/// Adds the rules, and the places that a command or the user can make at any moment.
fn completed(mut policy: Policy, rules: Arc<[Rule]>) -> Policy {
    let workspace = Workspace::new(policy.workspace.clone());
    policy.readable = installed(&workspace.project);
    policy.linked_settings = linked_settings(&workspace);
    policy.own.extend(existing(credentials()));
    Policy { project: workspace.project, rules, ..policy }
}

/// The part of a policy that holds for as long as the workspace is open.
fn lasting_policy(settings: &Settings) -> Policy {
    Policy {
        readable: Vec::new(),
        ignores_case: ignores_case(&settings.workspace),
        linked_settings: Vec::new(),
        workspace: settings.workspace.clone(),
        project: PathBuf::new(),
        own: own_paths(settings),
        added_folders: settings.added_folders.clone(),
        uncovered: Vec::new(),
        mode: settings.mode.unwrap_or_default(),
        approve: settings.approve,
        rules: Arc::default(),
        confinement: Confinement::Sandboxed,
        has_read_only_sandbox: Confiner::is_available(),
        read_only: false,
    }
}

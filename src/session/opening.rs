//! Getting from a command line to an agent: trust, settings, and which session.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::picker::Picked;
use super::resuming::{resume, tell_of_move};
use super::stored::Stored;
use super::{first_run, holders, inventory, picker, trust};
use crate::agent::{Agent, Controls, SavedControls};
use crate::config::{Imports, Layers, Settings};
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::mcp::Hub;
use crate::mcp::config::Config;
use crate::protocol::{Detail, Event, Failure, FailureKind, Question, Result, Runtime};
use crate::services::Services;
use crate::store::{SessionInfo, Store};
use crate::sys::{LockExt, off_thread};
use crate::text::{self, i18n, t};
use crate::tools;
use crate::ui::Ui;

/// What a front end wants opened.
#[derive(Clone, Debug)]
pub struct Opening {
    pub layers: Layers,
    pub which: Which,
    /// Somebody is there to answer questions.
    pub attended: bool,
    pub editor: Option<Editor>,
}

/// Which of the project's sessions.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Which {
    #[default]
    New,
    /// Resumed if it exists, and otherwise started.
    Named(String),
    /// A new one, which is stored under this name only once something happens in it.
    Reserved(String),
    /// The one with this id. Unlike a name, that never changes.
    Id(String),
    Latest,
    /// The one named, or else the latest. It must exist, and be open nowhere else.
    Existing(Option<String>),
    /// The one that the user picks from a list.
    Picked,
}

/// What an editor brings to a session. It can answer a question, but not type into one.
#[derive(Clone, Debug)]
pub struct Editor {
    /// For a new session, which the editor must be able to name before it has opened.
    pub id: String,
    /// MCP servers, each as `mcp.json` would have it.
    pub servers: Vec<(String, serde_json::Value)>,
    /// Filled in when the session closes, so that it can be opened again as it was.
    pub controls: Arc<Mutex<Option<SavedControls>>>,
}

/// `None` if the user backed out.
pub async fn open(opening: Opening, ui: &Arc<Ui>) -> Result<Option<Agent>> {
    let Opening { mut layers, which, editor, .. } = opening;
    let will_chat = editor.is_some() || !matches!(which, Which::Existing(_));
    let can_set_up = ui.attended && will_chat && editor.is_none();
    let mut settings = settle_settings(&mut layers, ui, can_set_up).await?;
    if will_chat {
        offer_users_files(&mut settings, &layers, ui).await?;
        settings.imports.variables = trust::settle_grants(&settings, ui).await?;
    }

    let for_store = settings.clone();
    let store = Arc::new(off_thread(move || Store::open(&for_store)).await?);
    let journal = match choose(which.clone(), &store, &settings, ui).await? {
        Some(session) => resume(&store, ui, session).await?,
        None => {
            let id = editor.as_ref().map_or_else(Store::new_id, |editor| editor.id.clone());
            Some(Journal::new(store.clone(), ui.clone(), tools::annotate, id))
        }
    };
    let Some(journal) = journal else { return Ok(None) };
    holders::hold(ui, &journal);
    if let Which::Reserved(name) = which {
        let message = t!("session.reserved", name = name);
        journal.write(|log| log.reserve_name(name)).await?;
        ui.notify("no_session", message);
    }
    for notice in store.take_notices() {
        ui.send(Event::Notice(notice));
    }

    let hub = if will_chat {
        Hub::load(&layers, &settings, ui, editors_servers(editor.as_ref(), &settings, ui)).await?
    } else {
        Hub::none(&settings, ui)
    };
    let hooks =
        if will_chat { Hooks::load(&settings, ui).await? } else { Hooks::none(&settings, ui) };
    let services = Services::new(settings, store, ui.clone(), hub, hooks)?;
    let controls = Controls::at_start(&services, &journal.working_set())?;
    if let Some(saved) = editor.and_then(|editor| editor.controls.locked().clone()) {
        controls.restore(&services, saved)?;
    }
    if will_chat {
        tell_of_move(&journal, &services).await?;
    }
    services.hub.start();
    Ok(Some(Agent::new(services, Rc::new(controls), journal)))
}

/// The settings, once the user has been asked about the project's and, if need be, for a model.
async fn settle_settings(layers: &mut Layers, ui: &Ui, can_set_up: bool) -> Result<Settings> {
    if let Some(project) = layers.untrusted.clone()
        && trust::agrees_to(&project, layers, ui).await?
    {
        *layers = layers.with_project(&project);
        i18n::set_language(&layers.language());
    }
    if let Some(ignored) = &layers.ignored {
        ui.notify("ignored_settings", ignored.to_string());
    }
    let mut settings = Settings::resolve(layers)?;
    ui.keep_secret(&settings.secrets);
    let is_native = settings.runtime.is_none_or(|runtime| runtime == Runtime::Native);
    if settings.chat.is_none() && is_native && can_set_up {
        first_run::run(layers, ui).await?;
        settings = Settings::resolve(layers)?;
        ui.keep_secret(&settings.secrets);
    }
    for model in settings.chat.iter().chain(&settings.tool) {
        let is_tuned = model.temperature.is_some() || model.max_output.is_some();
        if model.endpoint.is_plan() && is_tuned {
            ui.notify("ignored_settings", t!("login.ignored", prefix = model.prefix));
        }
    }
    Ok(settings)
}

/// Asks once whether to read the user's own files of other agents, if there are any.
async fn offer_users_files(settings: &mut Settings, layers: &Layers, ui: &Ui) -> Result<()> {
    let trust = Imports::trust(layers);
    if !ui.attended || trust.answer().is_some() {
        return Ok(());
    }
    let for_survey = settings.clone();
    let unread = off_thread(move || inventory::users_unread(&for_survey)).await;
    if unread.is_empty() {
        return Ok(());
    }
    let paths = text::listed(unread.iter().map(|found| found.path.to_string_lossy()));
    let question = Question::new(t!("trust.imports_title"))
        .detail(Detail::Text(t!("trust.imports", totals = inventory::totals(&unread))))
        .detail(Detail::Text(paths));
    if ui.ask_trust(&trust, question).await? {
        settings.imports = Imports::with_users_own();
    }
    Ok(())
}

/// The stored session that is meant. `None` starts a new one.
async fn choose(
    which: Which,
    store: &Arc<Store>,
    settings: &Settings,
    ui: &Ui,
) -> Result<Option<SessionInfo>> {
    match which {
        Which::New | Which::Reserved(_) => Ok(None),
        Which::Id(id) => Stored { store: store.clone() }.with_id(id).await.map(Some),
        Which::Named(name) => {
            store.off_thread(move |store| store.find_or_create(&name).map(Some)).await
        }
        Which::Latest => {
            let latest = store.off_thread(Store::latest).await?;
            if latest.is_none() {
                ui.notify("no_session", t!("session.none_to_continue"));
            }
            Ok(latest)
        }
        Which::Existing(name) => store.off_thread(|store| existing(store, name).map(Some)).await,
        Which::Picked => match picker::pick(store, settings, ui).await? {
            Some(Picked::Resume(session)) => Ok(Some(session)),
            Some(Picked::DeleteOwn(_)) | None => Ok(None),
        },
    }
}

fn existing(store: &Store, name: Option<String>) -> Result<SessionInfo> {
    let found = match name {
        Some(name) => store.session(&name)?,
        None => {
            let none = || Failure::new(FailureKind::NoSession, t!("session.none"));
            store.latest()?.ok_or_else(none)?
        }
    };
    match store.lock(&found.id)? {
        Some(_) => Ok(found),
        None => Err(Store::in_use(&found)),
    }
}

fn editors_servers(editor: Option<&Editor>, settings: &Settings, ui: &Ui) -> Vec<Config> {
    let mut configs = Vec::new();
    for (name, entry) in editor.iter().flat_map(|editor| &editor.servers) {
        match Config::parse(name, entry, &settings.workspace, |_| None) {
            Ok(config) => configs.push(config),
            Err(cause) => ui.notify("mcp_config", t!("mcp.failed", server = name, cause = cause)),
        }
    }
    configs
}

//! A session's models: which they are, and how much they can read.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::budget;
use crate::config::{DEFAULT_WINDOW, Model, Settings, Thinking};
use crate::protocol::{ModelChoice, Notice, Result};
use crate::provider::Client;
use crate::services::Services;
use crate::text::t;
use crate::workspace::agents::ModelWish;

const LEAST_WINDOW: u64 = 1000;

/// The chat model and the tool model. Switching to another model makes a new one of these.
pub struct Models {
    services: Rc<Services>,
    chat: RefCell<Option<Model>>,
    /// The user named the chat model, so the session keeps it whatever the settings say later.
    pub(super) choice: Option<ModelChoice>,
    window: Cell<u64>,
    clients: tokio::sync::OnceCell<Clients>,
}

/// The models, once their providers have said what they can do.
#[derive(Clone)]
pub struct Clients {
    pub chat: Rc<Client>,
    /// The chat model again, where no other is set.
    pub tool: Rc<Client>,
}

impl Models {
    /// The chat model of the settings.
    pub(super) fn from_settings(services: &Rc<Services>) -> Result<Self> {
        let settings = &services.settings;
        match settings.chat.clone() {
            Some(model) if settings.model_is_given => Self::chosen(services, model),
            chat => Self::new(services, chat, None),
        }
    }

    pub(super) fn chosen(services: &Rc<Services>, model: Model) -> Result<Self> {
        let choice = ModelChoice { provider: model.prefix.clone(), name: model.name.clone() };
        Self::new(services, Some(model), Some(choice))
    }

    /// The model that a stored session had, or that of the settings if its provider is gone.
    pub(super) fn restored(services: &Rc<Services>, choice: Option<&ModelChoice>) -> Result<Self> {
        let Some(choice) = choice else { return Self::from_settings(services) };
        if let Some(model) = find(&services.settings, choice) {
            return Self::chosen(services, model);
        }
        let message = t!("model.provider_gone", model = choice.name, provider = choice.provider);
        services.ui.notify("model_gone", message);
        Self::from_settings(services)
    }

    fn new(
        services: &Rc<Services>,
        chat: Option<Model>,
        choice: Option<ModelChoice>,
    ) -> Result<Self> {
        let settings = &services.settings;
        // A vendor may yet tell a price, or choose the model. Then the check waits for that.
        for model in chat.iter().chain(&settings.tool) {
            if settings.max_cost.is_some()
                && !model.name.is_empty()
                && model.endpoint.vendor().is_none()
            {
                budget::check_price(settings, &Client::new(model.clone()))?;
            }
        }
        let window = chat.as_ref().and_then(|model| model.window).unwrap_or(DEFAULT_WINDOW);
        Ok(Self {
            services: services.clone(),
            chat: RefCell::new(chat),
            choice,
            window: Cell::new(window),
            clients: tokio::sync::OnceCell::new(),
        })
    }

    /// The same models, with the chat model at the reasoning level that the user chose, if any.
    pub(super) fn at_effort(&self, level: Option<&str>) -> Self {
        let mut chat = self.chat();
        if let Some(model) = &mut chat
            && let Some(thinking) = level.and_then(Thinking::parse)
        {
            model.thinking = Some(thinking);
        }
        Self {
            services: self.services.clone(),
            chat: RefCell::new(chat),
            choice: self.choice.clone(),
            window: self.window.clone(),
            clients: tokio::sync::OnceCell::new(),
        }
    }

    /// The models of a subagent with this wish.
    pub(super) async fn for_child(self: &Rc<Self>, wish: &ModelWish) -> Result<Rc<Self>> {
        let Clients { chat, tool } = self.clients().await?;
        let client = match wish {
            ModelWish::Parents => return Ok(self.clone()),
            ModelWish::Small => tool,
            ModelWish::Named(name) => {
                let settings = &self.services.settings;
                let model = chat.model().named(name);
                let client = Client::discover(model, &settings.home).await?;
                budget::check_price(settings, &client)?;
                Rc::new(client)
            }
        };
        let model = client.model().clone();
        Ok(Rc::new(Self {
            services: self.services.clone(),
            chat: RefCell::new(Some(model)),
            choice: None,
            window: Cell::new(client.window()),
            clients: Clients { chat: client.clone(), tool: client }.into(),
        }))
    }

    /// The chat model's client, if its provider has been asked already.
    pub fn known_chat(&self) -> Option<&Client> {
        Some(&self.clients.get()?.chat)
    }

    pub fn chat(&self) -> Option<Model> {
        self.chat.borrow().clone()
    }

    /// In tokens. Both models read the same history, so it is the smaller of theirs.
    pub fn window(&self) -> u64 {
        self.window.get()
    }

    /// For when a server has shown that its window is smaller than it said.
    pub(super) fn shrink_window(&self, window: u64) {
        self.window.set(window.min(self.window()).max(LEAST_WINDOW));
    }

    /// The first call asks the providers about the models.
    pub async fn clients(&self) -> Result<Clients> {
        self.clients.get_or_try_init(|| self.discover()).await.cloned()
    }

    async fn discover(&self) -> Result<Clients> {
        let Services { settings, ui, .. } = &*self.services;
        let wanted = match self.chat() {
            Some(model) => model,
            None => settings.required_chat()?.clone(),
        };
        let had_no_name = wanted.name.is_empty();
        let chat = Rc::new(Client::discover(wanted, &settings.home).await?);
        let tool = match &settings.tool {
            Some(tool) => Rc::new(Client::discover(tool.clone(), &settings.home).await?),
            None => chat.clone(),
        };
        let model = chat.model().clone();
        if had_no_name {
            let address = model.endpoint.address();
            ui.notify("model_chosen", t!("model.chosen", model = model.name, address = address));
        }
        for client in [&chat, &tool] {
            budget::check_price(settings, client)?;
            if let Some(message) = client.effort_notice() {
                ui.notify_once(Notice::new("parameter_dropped", message));
            }
            if client.truncates() {
                let prefix = client.model().prefix.clone();
                let message = t!("model.fixed_window", window = client.window(), prefix = prefix);
                ui.notify_once(Notice::new("fixed_window", message));
            }
        }
        self.window.set(chat.window().min(tool.window()));
        self.chat.replace(Some(model));
        Ok(Clients { chat, tool })
    }
}

fn find(settings: &Settings, choice: &ModelChoice) -> Option<Model> {
    let provider = settings.providers.iter().find(|model| model.prefix == choice.provider)?;
    Some(provider.named(&choice.name))
}

//! The session's models: which they are, and which takes the next step.

use std::rc::Rc;

use super::Host;
use crate::config::{Model, Settings};
use crate::protocol::{Entry, ModelChoice, Notice, Result};
use crate::provider::Client;
use crate::text::t;

#[derive(Clone)]
pub struct Models {
    pub chat: Rc<Client>,
    /// The chat model again, where no other is set.
    pub tool: Rc<Client>,
}

/// The model that a resumed session had switched to, if its provider is still there.
pub fn restore(settings: &mut Settings, choice: Option<&ModelChoice>) {
    let Some(ModelChoice { provider, name }) = choice.filter(|_| !settings.model_is_given) else {
        return;
    };
    let found = settings.providers.iter().find(|model| model.prefix == *provider);
    settings.chat = found.map(|model| model.named(name)).or(settings.chat.take());
}

impl Host {
    /// The first call asks the providers about them.
    pub async fn models(&self) -> Result<Models> {
        let mut known = self.models.lock().await;
        if let Some(models) = &*known {
            return Ok(models.clone());
        }
        let wanted = self.settings.borrow().required_chat()?.clone();
        let Settings { tool, home, .. } = self.settings.borrow().clone();
        let chat = Rc::new(Client::discover(wanted.clone(), &home).await?);
        let tool = match tool {
            Some(tool) => Rc::new(Client::discover(tool, &home).await?),
            None => chat.clone(),
        };
        let model = chat.model().clone();
        if wanted.name.is_empty() {
            self.desk.tell(
                "model_chosen",
                t!("model.chosen", model = model.name, address = model.endpoint.address()),
            );
        }
        for client in [&chat, &tool].into_iter().filter(|client| client.truncates()) {
            let message =
                t!("model.fixed_window", window = client.window(), prefix = client.model().prefix);
            self.say_once(Notice::new("fixed_window", message));
        }
        // Both read the same history.
        self.toolbox.window.set(chat.window().min(tool.window()));
        self.settings.borrow_mut().chat = Some(model);
        self.send_status();
        Ok(known.insert(Models { chat, tool }).clone())
    }

    /// Takes effect at the next request.
    pub async fn switch_model(&self, model: Model) -> Result<()> {
        let mut known = self.models.lock().await;
        super::native::Caps::check(&Settings {
            chat: Some(model.clone()),
            ..self.settings.borrow().clone()
        })?;
        let choice = ModelChoice { provider: model.prefix.clone(), name: model.name.clone() };
        self.journal.append_once_begun(Entry::Model(choice))?;
        (*known, self.settings.borrow_mut().chat) = (None, Some(model));
        drop(known);
        self.models().await.map(drop)
    }
}

//! `/model`, `/effort` and `/runtime`.

use futures_util::future::join_all;

use super::{lists, parse};
use crate::config::{Model, Thinking};
use crate::protocol::{Detail, Entry, Failure, ModelChoice, Question, Result, Row, Runtime, Word};
use crate::provider;
use crate::session::state::Session;
use crate::text::{self, t};

/// `/model NAME` stays with the provider, and `/model PROVIDER NAME` goes to another.
pub async fn switch(session: &Session, argument: &str) -> Result<()> {
    let agent = session.agent();
    let providers = &session.services.settings.providers;
    let provider = |word: &str| providers.iter().find(|it| it.prefix.eq_ignore_ascii_case(word));
    let usage = || {
        let names = providers.iter().map(|provider| provider.prefix.to_lowercase());
        Failure::usage(t!("model.usage", providers = text::listed(names)))
    };
    let words: Vec<&str> = argument.split_whitespace().collect();
    let chosen = match words[..] {
        [] => pick(session, providers).await?,
        [word] if let Some(only) = provider(word) => {
            pick(session, std::slice::from_ref(only)).await?
        }
        [name] => Some(agent.controls.models().chat().ok_or_else(usage)?.named(name)),
        [word, name] => Some(provider(word).ok_or_else(usage)?.named(name)),
        _ => return Err(usage()),
    };
    let Some(model) = chosen else { return Ok(()) };
    if session.is_in_turn() {
        let command = format!("/model {} {}", model.prefix.to_lowercase(), model.name);
        session.inbox.queue(command.into());
        return Ok(());
    }
    if argument.ends_with(&model.name) {
        warn_if_unlisted(session, &model).await;
    }

    let choice = ModelChoice { provider: model.prefix.clone(), name: model.name.clone() };
    agent.controls.set_model(&session.services, model)?;
    let entry = Entry::Model(choice);
    if agent.journal.has_begun() {
        agent.journal.append(entry).await?;
    } else if let Some(announcement) = entry.announcement() {
        session.ui.notify("model_switched", announcement);
    }
    let models = agent.controls.models();
    session.ui.until_interrupted(models.clients()).await.transpose()?;
    Ok(())
}

/// Only a warning, since many servers take names that they do not list.
async fn warn_if_unlisted(session: &Session, model: &Model) {
    let listing = session.ui.until_interrupted(provider::list_models(&model.endpoint));
    let Some(Ok(listed)) = listing.await else { return };
    let names: Vec<String> = listed.into_iter().map(|listed| listed.name).collect();
    let wanted = model.name.trim_end_matches(":latest");
    if !names.is_empty() && names.iter().all(|name| name.trim_end_matches(":latest") != wanted) {
        let message = t!("model.unlisted", model = model.name, names = text::listed(names));
        session.ui.notify("model_unlisted", message);
    }
}

/// One row of the list.
struct Offer {
    model: Model,
    window: Option<u64>,
}

/// Has the user choose among these providers' models. A provider that does not answer is an error
/// only if there is nothing to choose from.
async fn pick(session: &Session, providers: &[Model]) -> Result<Option<Model>> {
    let lists = join_all(providers.iter().map(|model| provider::list_models(&model.endpoint)));
    let Some(lists) = session.ui.until_interrupted(lists).await else { return Ok(None) };
    let mut offers = Vec::new();
    let mut first_failure = None;
    for (provider, listed) in providers.iter().zip(lists) {
        let listed = listed.unwrap_or_else(|error| {
            first_failure.get_or_insert(error.explain(provider));
            Vec::new()
        });
        if !provider.name.is_empty() && listed.iter().all(|model| model.name != provider.name) {
            offers.push(Offer { model: provider.named(&provider.name), window: None });
        }
        for model in listed {
            offers.push(Offer { model: provider.named(&model.name), window: model.facts.window });
        }
    }
    let present = session.agent().controls.models().chat();
    if offers.is_empty()
        && let Some(failure) = first_failure
    {
        if present.is_none() {
            session.services.settings.required_chat()?;
        }
        return Err(failure);
    }
    let present = present.and_then(|model| offers.iter().position(|offer| offer.is_of(&model)));
    let question = Question::expected(t!("model.title")).rows(offers.iter().map(Offer::row));
    let chosen = lists::pick(&session.ui, question, present).await;
    Ok(chosen.map(|at| offers[at].model.clone()))
}

impl Offer {
    fn is_of(&self, model: &Model) -> bool {
        self.model.prefix == model.prefix && self.model.name == model.name
    }

    fn row(&self) -> Row {
        let Model { prefix, name, .. } = &self.model;
        let mut hints = vec![prefix.to_lowercase()];
        if let Some(window) = self.window {
            hints.push(text::count(window));
        }
        Row::new(name, hints.join(" · "))
    }
}

/// Sets the chat model's reasoning level, from the next step on.
pub async fn effort(session: &Session, wanted: &str) -> Result<()> {
    let controls = session.agent().controls.clone();
    let mut level = wanted.to_lowercase();
    if level.is_empty() {
        let present = controls.models().chat().and_then(|model| model.thinking);
        let Some(chosen) = pick_effort(session, present).await else { return Ok(()) };
        level = chosen.to_owned();
    }
    if Thinking::parse(&level).is_none() {
        return Err(Failure::usage(t!("effort.usage", expected = t!("expected.thinking"))));
    }
    session.ui.notify("effort", t!("effort.set", level = effort_name(&level)));
    controls.set_effort(level);
    Ok(())
}

async fn pick_effort(session: &Session, present: Option<Thinking>) -> Option<&'static str> {
    let levels: Vec<&str> = Thinking::words().collect();
    let rows = levels.iter().map(|level| Row::new(effort_name(level), ""));
    let mut question = Question::expected(t!("effort.title")).rows(rows);
    if present.is_none() {
        question.details.push(Detail::Text(t!("effort.unset")));
    }
    let present = present.and_then(|present| levels.iter().position(|it| *it == present.word()));
    Some(levels[lists::pick(&session.ui, question, present).await?])
}

/// A budget of tokens has no name.
fn effort_name(level: &str) -> String {
    if Thinking::words().any(|word| word == level) {
        t!(&format!("effort.name_{level}"))
    } else {
        level.to_owned()
    }
}

/// Takes effect at the next prompt.
pub async fn runtime(session: &Session, wanted: &str) -> Result<()> {
    let chosen = if wanted.is_empty() {
        let row = |(runtime, word): &(Runtime, &str)| {
            Row::new(runtime_name(*runtime), t!(&format!("runtime.about_{word}")))
        };
        let question = Question::expected(t!("runtime.title")).rows(Runtime::ALL.iter().map(row));
        let present = session.agent().controls.runtime();
        let present = Runtime::ALL.iter().position(|(runtime, _)| *runtime == present);
        let Some(at) = lists::pick(&session.ui, question, present).await else { return Ok(()) };
        Runtime::ALL[at].0
    } else {
        parse::word(wanted)?
    };
    let controls = &session.agent().controls;
    if controls.runtime() != chosen {
        controls.set_runtime(chosen);
        session.ui.notify("runtime", t!("runtime.switched", name = runtime_name(chosen)));
    }
    Ok(())
}

fn runtime_name(runtime: Runtime) -> String {
    match runtime {
        Runtime::Native => t!("runtime.name_native"),
        Runtime::Custom => t!("runtime.name_custom"),
        vendors => vendors.word().to_owned(),
    }
}

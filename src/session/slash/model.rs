//! `/model` and `/runtime`.

use futures_util::future::join_all;

use crate::config::Model;
use crate::protocol::{ENTER, Failure, Question, Result, Row, Runtime, Word};
use crate::provider;
use crate::session::actor::Session;
use crate::text::{self, t};

/// `/model NAME` stays with the provider, and `/model PROVIDER NAME` goes to another.
pub async fn switch(session: &Session, argument: &str) -> Result<()> {
    let host = session.host();
    let (present, providers) =
        (host.settings.borrow().chat.clone(), host.settings.borrow().providers.clone());
    let provider =
        |word: &str| providers.iter().find(|model| model.prefix.eq_ignore_ascii_case(word));
    let unknown = || {
        Failure::usage(t!(
            "model.usage",
            providers = text::some_of(providers.iter().map(|model| model.prefix.to_lowercase()))
        ))
    };
    let chosen = match argument.split_whitespace().collect::<Vec<_>>()[..] {
        [] => pick(session, &providers, present.as_ref()).await?,
        [word] if let Some(provider) = provider(word) => {
            pick(session, std::slice::from_ref(provider), present.as_ref()).await?
        }
        [name] => Some(present.ok_or_else(unknown)?.named(name)),
        [word, name] => Some(provider(word).ok_or_else(unknown)?.named(name)),
        _ => return Err(unknown()),
    };
    match chosen {
        Some(model) => {
            if argument.ends_with(&model.name) {
                warn_if_unlisted(session, &model).await;
            }
            host.switch_model(model).await?;
            host.settings.borrow_mut().runtime = Some(Runtime::Native);
            Ok(())
        }
        None => Ok(()),
    }
}

/// Only a warning, since many servers take names that they do not list.
async fn warn_if_unlisted(session: &Session, model: &Model) {
    let listed =
        session.desk.cancel().run_until_cancelled(provider::list_models(&model.endpoint)).await;
    let names: Vec<String> =
        listed.into_iter().flatten().flatten().map(|listed| listed.name).collect();
    if !names.is_empty()
        && !names
            .iter()
            .any(|name| name.trim_end_matches(":latest") == model.name.trim_end_matches(":latest"))
    {
        session.desk.tell(
            "model_unlisted",
            t!("model.unlisted", model = model.name, names = text::some_of(names)),
        );
    }
}

async fn pick(
    session: &Session,
    providers: &[Model],
    present: Option<&Model>,
) -> Result<Option<Model>> {
    let lists = join_all(providers.iter().map(|model| provider::list_models(&model.endpoint)));
    let Some(lists) = session.desk.cancel().run_until_cancelled(lists).await else {
        return Ok(None);
    };
    let (mut models, mut rows, mut fault) = (Vec::new(), Vec::new(), None);
    for (provider, listed) in providers.iter().zip(lists) {
        let listed = listed
            .map_err(|failed| fault.get_or_insert(failed.explain(provider)))
            .unwrap_or_default();
        let own = Some((&provider.name, None)).filter(|(name, _)| {
            !name.is_empty() && listed.iter().all(|model| model.name != **name)
        });
        for (name, window) in
            own.into_iter().chain(listed.iter().map(|model| (&model.name, model.facts.window)))
        {
            let in_use = present
                .is_some_and(|model| (&model.prefix, &model.name) == (&provider.prefix, name));
            let hints = [
                Some(provider.prefix.to_lowercase()),
                window.map(text::count),
                in_use.then(|| t!("model.in_use")),
            ];
            rows.push(Row::new(name, hints.into_iter().flatten().collect::<Vec<_>>().join(" · ")));
            models.push(provider.named(name));
        }
    }
    if let Some(fault) = fault.filter(|_| models.is_empty()) {
        session.host().settings.borrow().required_chat()?;
        return Err(fault);
    }
    let question = Question::expected(t!("model.title")).rows(rows).choice(ENTER, t!("choice.use"));
    Ok(session.desk.ask(question).await.pick(&models).cloned())
}

/// Takes effect at the next prompt.
pub async fn runtime(session: &Session, wanted: &str) -> Result<()> {
    let chosen = if wanted.is_empty() {
        let rows = Runtime::words()
            .into_iter()
            .map(|word| Row::new(word, t!(&format!("runtime.about_{word}"))));
        let question =
            Question::expected(t!("runtime.title")).rows(rows).choice(ENTER, t!("choice.use"));
        session.desk.ask(question).await.pick(Runtime::ALL).map(|(runtime, _)| *runtime)
    } else {
        Some(Runtime::from_word(wanted).ok_or_else(|| {
            Failure::usage(t!("slash.expected", values = Runtime::words().join(", ")))
        })?)
    };
    let host = session.host();
    if let Some(runtime) = chosen.filter(|runtime| *runtime != host.runtime()) {
        host.settings.borrow_mut().runtime = Some(runtime);
        host.journal
            .append_once_begun(crate::protocol::Entry::Runtime { runtime, thread: None })?;
        session.desk.tell("runtime", t!("runtime.switched", name = runtime.word()));
    }
    Ok(())
}

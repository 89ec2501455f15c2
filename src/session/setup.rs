//! The first run: choosing a provider and a model, and saving them once they have answered.

use crate::config::{Endpoint, Key, Layers, Model, Role, Source, VENDORS};
use crate::journal::Desk;
use crate::protocol::{
    Detail, ENTER, Failure, FailureKind, Needs, Question, Result, Row, Wire, Word,
};
use crate::provider::{self, Client, Kind};
use crate::text::{self, t};

/// Goes round until a model works or the user gives up.
pub async fn run(layers: &mut Layers, desk: &Desk) -> Result<()> {
    let Some(prefix) = layers.free_prefix() else { return Ok(()) };
    let ollama = Endpoint::ollama(layers)?;
    let mut problem = None;
    loop {
        let local = provider::list_models(&ollama).await.ok();
        let mut places: Vec<(Row, Option<Endpoint>)> = Vec::new();
        places.extend(local.map(|models| {
            (
                Row::new(
                    "Ollama",
                    t!("setup.local", count = models.len(), address = ollama.address()),
                ),
                Some(ollama.clone()),
            )
        }));
        for vendor in &VENDORS {
            places.push((
                Row::new(vendor.name, ""),
                Some(Endpoint::new(vendor.wire, vendor.base_url)?),
            ));
        }
        places.push((Row::new(t!("setup.other"), "llama.cpp, LM Studio, vLLM, Azure"), None));
        let mut question =
            Question::expected(t!("setup.title")).detail(Detail::Text(t!("setup.intro")));
        question.details.extend(problem.take().map(Detail::Warning));
        let question = question
            .rows(places.iter().map(|(row, _)| row.clone()))
            .choice(ENTER, t!("choice.use"));
        let Some((_, place)) = desk.ask(question).await.pick(&places) else { return Ok(()) };
        match try_place(&prefix, place.clone(), desk).await {
            Ok(Some(model)) => return save(layers, &model, desk),
            Ok(None) => {}
            Err(failure) => problem = Some(failure.message),
        }
    }
}

async fn line(desk: &Desk, question: Question, prompt: String, masked: bool) -> Option<String> {
    let answer = desk
        .ask(question.choice_with(ENTER, t!("choice.go_on"), Needs::Line { prompt, masked }))
        .await;
    answer.key.map(|_| answer.text.trim().to_owned())
}

/// People leave out the scheme of a local server, and the `/v1` that nearly all of them have.
fn compatible(typed: &str) -> Result<Endpoint> {
    let address = if typed.contains("://") { typed.to_owned() } else { format!("http://{typed}") };
    let endpoint = Endpoint::new(Wire::Chat, &address)?;
    if endpoint.base_url.path() == "/" {
        Endpoint::new(Wire::Chat, endpoint.url("v1").as_str())
    } else {
        Ok(endpoint)
    }
}

/// A key that is refused is asked for again.
async fn try_place(prefix: &str, place: Option<Endpoint>, desk: &Desk) -> Result<Option<Model>> {
    let endpoint = match place {
        Some(endpoint) => endpoint,
        None => match line(
            desk,
            Question::expected(t!("setup.address_title")),
            t!("setup.address"),
            false,
        )
        .await
        {
            Some(address) => compatible(&address)?,
            None => return Ok(None),
        },
    };
    let mut problem = None;
    loop {
        match try_out(prefix, endpoint.clone(), problem, desk).await {
            Err(failure) if failure.kind == FailureKind::Key && endpoint.wire != Wire::Ollama => {
                problem = Some(failure.message)
            }
            tried => return tried,
        }
    }
}

async fn try_out(
    prefix: &str,
    mut endpoint: Endpoint,
    problem: Option<String>,
    desk: &Desk,
) -> Result<Option<Model>> {
    let mut typed = String::new();
    if endpoint.wire != Wire::Ollama {
        let mut question = Question::expected(t!("setup.key_title", address = endpoint.address()));
        question.details.extend(problem.map(Detail::Warning));
        let Some(key) = line(desk, question, t!("setup.key"), true).await else {
            return Ok(None);
        };
        endpoint.key = (!key.is_empty())
            .then(|| Key::new(key.clone(), &format!("{prefix}_API_KEY"), Source::Flag))
            .transpose()?;
        typed = key;
    }
    // A server may quote the key in its refusal.
    let hidden = |mut failure: Failure| {
        failure.message =
            if typed.len() < 8 { failure.message } else { failure.message.replace(&typed, "…") };
        failure
    };
    let model = Model::new(prefix, "", endpoint);
    let listed = match provider::list_models(&model.endpoint).await {
        Err(fault) if fault.kind == Kind::Key => {
            return Err(hidden(Failure::new(
                FailureKind::Key,
                t!("setup.wrong_key", cause = fault.message),
            )));
        }
        Err(fault) if fault.kind == Kind::Unreachable => {
            return Err(hidden(fault.explain(&model)));
        }
        listed => listed.unwrap_or_default(),
    };
    let name = if listed.is_empty() {
        line(desk, Question::expected(t!("setup.no_list")), t!("setup.name"), false).await
    } else {
        let rows = listed.iter().map(|model| {
            Row::new(&model.name, model.facts.window.map(text::count).unwrap_or_default())
        });
        let answer = desk
            .ask(Question::expected(t!("model.title")).rows(rows).choice(ENTER, t!("choice.use")))
            .await;
        // What was typed and matches no row is a name that the list lacks.
        answer.pick(&listed).map(|model| model.name.clone()).or(answer.key.map(|_| answer.text))
    };
    let Some(model) = name.filter(|name| !name.is_empty()).map(|name| model.named(&name)) else {
        return Ok(None);
    };
    desk.tell("setup", t!("setup.trying", model = model.name));
    let client = Client::new(Model { window: Some(4096), ..model.clone() });
    let Some(tried) = desk.cancel().run_until_cancelled(client.probe()).await else {
        return Ok(None);
    };
    tried.map(|()| Some(model)).map_err(hidden)
}

fn save(
    layers: &mut Layers,
    Model { prefix, name, endpoint, .. }: &Model,
    desk: &Desk,
) -> Result<()> {
    let values = [
        ("MODEL", name.clone()),
        ("MODEL_PROVIDER", endpoint.wire.word().to_owned()),
        ("BASE_URL", endpoint.base_url.to_string()),
        ("API_KEY", endpoint.key.as_ref().map(|key| key.value.clone()).unwrap_or_default()),
    ];
    let mut lines = values.map(|(suffix, value)| (format!("{prefix}_{suffix}"), value)).to_vec();
    lines.extend(
        (*prefix != Role::Chat.prefix(layers))
            .then(|| (Role::Chat.prefix_variable(), prefix.clone())),
    );
    let path = layers.save(&lines)?;
    desk.tell("setup", t!("setup.saved", path = path.display()));
    Ok(())
}

//! The first run: choosing a provider and a model, and saving them once they have answered.

use crate::config::{Endpoint, Key, Layers, Model, Role, Source, VENDORS};
use crate::protocol::{Detail, Failure, FailureKind, Question, Result, Row, Wire, Word};
use crate::provider::{self, Client, Kind};
use crate::text::{self, t};
use crate::ui::Ui;

/// A key shorter than this could be an ordinary word of a message.
const SHORTEST_KEY: usize = 8;

/// Somewhere to get a model from.
struct Place {
    row: Row,
    /// `None` where the user will type the address.
    endpoint: Option<Endpoint>,
}

/// Goes round until a model works or the user gives up.
pub async fn run(layers: &mut Layers, ui: &Ui) -> Result<()> {
    let Some(prefix) = layers.free_prefix() else { return Ok(()) };
    let mut problem = None;
    loop {
        let places = places(layers).await?;
        let mut question = Question::expected(t!("setup.title"))
            .detail(Detail::Text(t!("setup.intro")))
            .rows(places.iter().map(|place| place.row.clone()));
        if let Some(problem) = problem.take() {
            question.details.push(Detail::Warning(problem));
        }
        let chosen = ui.pick(question, t!("choice.use")).await;
        let Some(place) = chosen.and_then(|chosen| chosen.pick(&places)) else { return Ok(()) };
        match try_place(&prefix, place, ui).await {
            Ok(Some(model)) => return save(layers, &model, ui),
            Ok(None) => {}
            Err(failure) => problem = Some(failure.message),
        }
    }
}

async fn places(layers: &Layers) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    let ollama = Endpoint::ollama(layers)?;
    if let Ok(models) = provider::list_models(&ollama).await {
        let hint = t!("setup.local", count = models.len(), address = ollama.address());
        places.push(Place { row: Row::new("Ollama", hint), endpoint: Some(ollama) });
    }
    for vendor in &VENDORS {
        let endpoint = Endpoint::new(vendor.wire, vendor.base_url)?;
        places.push(Place { row: Row::new(vendor.name, ""), endpoint: Some(endpoint) });
    }
    let other = Row::new(t!("setup.other"), "llama.cpp, LM Studio, vLLM, Azure");
    places.push(Place { row: other, endpoint: None });
    Ok(places)
}

/// `None` if the user backed out. A key that is refused is asked for again.
async fn try_place(prefix: &str, place: &Place, ui: &Ui) -> Result<Option<Model>> {
    let mut endpoint = match &place.endpoint {
        Some(endpoint) => endpoint.clone(),
        None => {
            let question = Question::expected(t!("setup.address_title"));
            let Some(typed) = ui.input(question, t!("setup.address")).await else {
                return Ok(None);
            };
            compatible_endpoint(typed.trim())?
        }
    };
    if endpoint.wire == Wire::Ollama {
        return try_endpoint(prefix, endpoint, ui).await;
    }
    let mut question = Question::expected(t!("setup.key_title", address = endpoint.address()));
    loop {
        let Some(typed) = ui.secret_input(question.clone(), t!("setup.key")).await else {
            return Ok(None);
        };
        let key = typed.trim();
        endpoint.key = None;
        if !key.is_empty() {
            endpoint.key =
                Some(Key::new(key.to_owned(), &format!("{prefix}_API_KEY"), Source::Flag)?);
        }
        let mut failure = match try_endpoint(prefix, endpoint.clone(), ui).await {
            Ok(model) => return Ok(model),
            Err(failure) => failure,
        };
        // A server may quote the key in its refusal, and it is not among the known secrets yet.
        if key.len() >= SHORTEST_KEY {
            failure.message = failure.message.replace(key, "…");
        }
        if failure.kind != FailureKind::Key {
            return Err(failure);
        }
        question.details = vec![Detail::Warning(failure.message)];
    }
}

/// People leave out the scheme of a local server, and the `/v1` that nearly all of them have.
fn compatible_endpoint(typed: &str) -> Result<Endpoint> {
    let address = if typed.contains("://") { typed.to_owned() } else { format!("http://{typed}") };
    let endpoint = Endpoint::new(Wire::Chat, &address)?;
    if endpoint.base_url.path() != "/" {
        return Ok(endpoint);
    }
    Endpoint::new(Wire::Chat, endpoint.url("v1").as_str())
}

/// Has the user choose one of the endpoint's models, and sends it a first request.
async fn try_endpoint(prefix: &str, endpoint: Endpoint, ui: &Ui) -> Result<Option<Model>> {
    let unnamed = Model::new(prefix, "", endpoint);
    let listed = match provider::list_models(&unnamed.endpoint).await {
        Ok(listed) => listed,
        Err(error) if error.kind == Kind::Key => {
            return Err(Failure::new(
                FailureKind::Key,
                t!("setup.wrong_key", cause = error.message),
            ));
        }
        Err(error) if error.kind == Kind::Unreachable => return Err(error.explain(&unnamed)),
        // Many servers have no list.
        Err(_) => Vec::new(),
    };
    let mut rows = Vec::new();
    for model in listed {
        rows.push(Row::new(model.name, model.facts.window.map(text::count).unwrap_or_default()));
    }
    let name = ask_model_name(rows, ui).await.unwrap_or_default();
    if name.is_empty() {
        return Ok(None);
    }
    let model = unnamed.named(&name);
    ui.notify("setup", t!("setup.trying", model = model.name));
    let client = Client::new(Model { window: Some(4096), ..model.clone() });
    let Some(probed) = ui.until_interrupted(client.probe()).await else { return Ok(None) };
    probed?;
    Ok(Some(model))
}

async fn ask_model_name(rows: Vec<Row>, ui: &Ui) -> Option<String> {
    if rows.is_empty() {
        let typed = ui.input(Question::expected(t!("setup.no_list")), t!("setup.name")).await?;
        return Some(typed.trim().to_owned());
    }
    let question = Question::expected(t!("model.title")).rows(rows.clone());
    let chosen = ui.pick(question, t!("choice.use")).await?;
    // What was typed and matches no row is a name that the list lacks.
    Some(chosen.pick(&rows).map_or(chosen.text.clone(), |row| row.label.clone()))
}

fn save(layers: &mut Layers, model: &Model, ui: &Ui) -> Result<()> {
    let Model { prefix, name, endpoint, .. } = model;
    let key = endpoint.key.as_ref().map(|key| key.value.clone());
    let mut lines = vec![
        (format!("{prefix}_MODEL"), name.clone()),
        (format!("{prefix}_MODEL_PROVIDER"), endpoint.wire.word().to_owned()),
        (format!("{prefix}_BASE_URL"), endpoint.base_url.to_string()),
        (format!("{prefix}_API_KEY"), key.unwrap_or_default()),
    ];
    if *prefix != Role::Chat.prefix(layers) {
        lines.push((Role::Chat.prefix_variable(), prefix.clone()));
    }
    let path = layers.save(&lines)?;
    ui.notify("setup", t!("setup.saved", path = path.display()));
    Ok(())
}

//! The first run: choosing a provider and a model, and saving them once they have answered.

use super::{clouds, login};
use crate::config::{
    Cloud, Credential, Endpoint, Headers, Key, Layers, Model, Role, Source, VENDORS,
};
use crate::protocol::{Detail, Failure, FailureKind, Question, Result, Row, Wire, Word};
use crate::provider::{self, Client, Kind};
use crate::text::{self, t};
use crate::ui::Ui;

/// A key shorter than this could be an ordinary word of a message.
const SHORTEST_KEY: usize = 8;
/// An Anthropic key that is for several workspaces is refused without this header, by its name.
const WORKSPACE_HEADER: &str = "anthropic-workspace-id";

/// Somewhere to get a model from.
enum Place {
    Plan,
    Known(Box<Endpoint>),
    Cloud(Cloud),
    /// The user will type the address.
    Other,
}

/// Goes round until a model works or the user gives up.
pub async fn run(layers: &mut Layers, ui: &Ui) -> Result<()> {
    let Some(prefix) = layers.free_prefix() else { return Ok(()) };
    let mut problem = None;
    loop {
        let places = places(layers).await?;
        let mut question = Question::expected(t!("setup.title"))
            .detail(Detail::Text(t!("setup.intro")))
            .rows(places.iter().map(|(row, _)| row.clone()));
        if let Some(problem) = problem.take() {
            question.details.push(Detail::Warning(problem));
        }
        let chosen = ui.pick(question, t!("choice.use")).await;
        let Some((_, place)) = chosen.and_then(|chosen| chosen.pick(&places)) else {
            return Ok(());
        };
        match try_place(&prefix, place, layers, ui).await {
            Ok(Some(model)) => return save(layers, &model, ui),
            Ok(None) => {}
            Err(failure) => problem = Some(failure.message),
        }
    }
}

/// An Ollama that answers comes first, and one that does not near the end.
async fn places(layers: &Layers) -> Result<Vec<(Row, Place)>> {
    let mut places = vec![(Row::new(t!("login.continue"), t!("login.hint")), Place::Plan)];
    for vendor in &VENDORS {
        let endpoint = Endpoint::new(vendor.wire, vendor.base_url)?;
        places.push((Row::new(vendor.name, ""), Place::Known(endpoint.into())));
    }
    places.push((Row::new("Azure", ""), Place::Cloud(Cloud::Azure)));
    places.push((Row::new("Bedrock", ""), Place::Cloud(Cloud::Bedrock)));
    places.push((Row::new("Vertex", t!("setup.vertex_hint")), Place::Cloud(Cloud::Vertex)));

    let ollama = Endpoint::ollama(layers)?;
    let address = ollama.address();
    let (at, hint) = match provider::list_models(&ollama).await {
        Ok(models) => (0, t!("setup.local", count = models.len(), address = address)),
        Err(_) => (places.len(), t!("setup.local_silent", address = address)),
    };
    places.insert(at, (Row::new("Ollama", hint), Place::Known(ollama.into())));
    places.push((Row::new(t!("setup.other"), "llama.cpp, LM Studio, vLLM"), Place::Other));
    Ok(places)
}

/// `None` if the user backed out.
async fn try_place(prefix: &str, place: &Place, layers: &Layers, ui: &Ui) -> Result<Option<Model>> {
    let model = match place {
        Place::Plan if !login::sign_in(&layers.home, ui).await? => None,
        Place::Plan => Some(Model::new(prefix, "", Endpoint::plan(layers)?)),
        Place::Known(endpoint) => Some(Model::new(prefix, "", Endpoint::clone(endpoint))),
        Place::Cloud(cloud) => clouds::ask_model(*cloud, prefix, ui).await?,
        Place::Other => ask_address(ui).await?.map(|endpoint| Model::new(prefix, "", endpoint)),
    };
    let Some(mut model) = model else { return Ok(None) };
    if matches!(place, Place::Cloud(Cloud::Vertex)) {
        let line = clouds::VERTEX_KEY_COMMAND.to_owned();
        let variable = format!("{prefix}_API_KEY_COMMAND");
        model.endpoint.key = Some(Key::command(line, &variable, Source::Flag, layers)?);
    }
    if model.endpoint.key.is_some() || model.endpoint.wire == Wire::Ollama {
        return try_model(model, ui).await;
    }
    try_keys(model, ui).await
}

/// A key that is refused is asked for again.
async fn try_keys(mut model: Model, ui: &Ui) -> Result<Option<Model>> {
    let variable = format!("{}_API_KEY", model.prefix);
    let mut question =
        Question::expected(t!("setup.key_title", address = model.endpoint.address()));
    loop {
        let Some(typed) = ui.secret_input(question.clone(), t!("setup.key")).await else {
            return Ok(None);
        };
        let key = typed.trim();
        model.endpoint.key = None;
        if !key.is_empty() {
            model.endpoint.key = Some(Key::new(key.to_owned(), &variable, Source::Flag)?);
        }
        let mut failure = match try_in_workspace(model.clone(), ui).await {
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

/// Tries the model, and again with a workspace's id if its key needs one.
async fn try_in_workspace(mut model: Model, ui: &Ui) -> Result<Option<Model>> {
    match try_model(model.clone(), ui).await {
        Err(failure) if failure.message.contains(WORKSPACE_HEADER) => {}
        outcome => return outcome,
    }
    let question = Question::expected(t!("setup.workspace_title"));
    let Some(id) = ui.input(question, t!("setup.workspace")).await else { return Ok(None) };
    let header = format!("{WORKSPACE_HEADER}: {id}");
    let variable = format!("{}_HEADERS", model.prefix);
    model.endpoint.headers = Some(Headers::parse(&header, &variable, Source::Flag)?);
    try_model(model, ui).await
}

/// People leave out the scheme of a local server, and the `/v1` that nearly all of them have.
async fn ask_address(ui: &Ui) -> Result<Option<Endpoint>> {
    let question = Question::expected(t!("setup.address_title"));
    let Some(typed) = ui.input(question, t!("setup.address")).await else { return Ok(None) };
    let typed = typed.trim();
    let address = if typed.contains("://") { typed.to_owned() } else { format!("http://{typed}") };
    let endpoint = Endpoint::at(&address)?;
    if endpoint.base_url.path() != "/" {
        return Ok(Some(endpoint));
    }
    Endpoint::new(endpoint.wire, endpoint.url("v1").as_str()).map(Some)
}

/// Has the user name the model if it has no name yet, and sends it a first request.
async fn try_model(mut model: Model, ui: &Ui) -> Result<Option<Model>> {
    if model.name.is_empty() {
        model.name = ask_model_name(listed_rows(&model).await?, ui).await.unwrap_or_default();
    }
    if model.name.is_empty() {
        return Ok(None);
    }
    ui.notify("setup", t!("setup.trying", model = model.name));
    let client = Client::new(Model { window: Some(4096), ..model.clone() });
    let Some(probed) = ui.until_interrupted(client.probe()).await else { return Ok(None) };
    probed?;
    Ok(Some(model))
}

/// A row for each model that the provider lists.
async fn listed_rows(unnamed: &Model) -> Result<Vec<Row>> {
    let listed = match provider::list_models(&unnamed.endpoint).await {
        Ok(listed) => listed,
        Err(error) if error.kind == Kind::Key => {
            return Err(Failure::new(
                FailureKind::Key,
                t!("setup.wrong_key", cause = error.message),
            ));
        }
        Err(error)
            if error.kind == Kind::Unreachable || error.message.contains(WORKSPACE_HEADER) =>
        {
            return Err(error.explain(unnamed));
        }
        // Many servers have no list.
        Err(_) => Vec::new(),
    };
    let mut rows = Vec::new();
    for model in listed {
        rows.push(Row::new(model.name, model.facts.window.map(text::count).unwrap_or_default()));
    }
    Ok(rows)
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
    let (key, command) = match endpoint.key.as_ref().map(|key| &key.credential) {
        Some(Credential::Fixed(key)) => (key.as_str(), ""),
        Some(Credential::Command(command)) => ("", command.line.as_str()),
        Some(Credential::Plan(_)) | None => ("", ""),
    };
    let (provider, address) = if endpoint.is_plan() {
        ("chatgpt", "")
    } else {
        (endpoint.wire.word(), endpoint.base_url.as_str())
    };
    let headers = endpoint.headers.as_ref().map(Headers::written);
    // An empty value unsets an earlier line, whose secret was for another address.
    let mut lines = vec![
        (format!("{prefix}_MODEL"), name.clone()),
        (format!("{prefix}_MODEL_PROVIDER"), provider.to_owned()),
        (format!("{prefix}_BASE_URL"), address.to_owned()),
        (format!("{prefix}_API_KEY"), key.to_owned()),
        (format!("{prefix}_API_KEY_COMMAND"), command.to_owned()),
        (format!("{prefix}_HEADERS"), headers.unwrap_or_default()),
    ];
    if *prefix != Role::Chat.prefix(layers) {
        lines.push((Role::Chat.prefix_variable(), prefix.clone()));
    }
    let path = layers.save(&lines)?;
    ui.notify("setup", t!("setup.saved", path = path.display()));
    Ok(())
}

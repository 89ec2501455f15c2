//! Asking a provider which models it has and what they can do.

use std::cmp::Reverse;
use std::path::Path;

use serde_json::{Value, json};

use super::cache::ModelCache;
use super::error::{Kind, ProviderError};
use super::http::Http;
use super::json::{list, string};
use super::profile::Facts;
use super::transport;
use super::{catalogue, patience, ranking};
use crate::config::{Endpoint, Model, Price};
use crate::protocol::{Failure, Result, Wire};
use crate::sys::LogErr;
use crate::text::t;

/// The window that Ollama gives a model where nothing says otherwise.
const OLLAMA_DEFAULT_WINDOW: u64 = 4096;

/// Where servers put the window in a row of their list, the most telling first.
const WINDOW_FIELDS: [&str; 8] = [
    "/loaded_context_length",
    "/meta/n_ctx",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_context_length",
];

// The `owned_by` of a listed model gives away which local server lists it.
const LLAMA_CPP: &str = "llamacpp";
const LM_STUDIO: &str = "organization_owner";
const OLLAMA: &str = "library";
const VLLM: &str = "vllm";

/// Where servers put the limit on output.
const OUTPUT_FIELDS: [&str; 4] = [
    "/max_tokens",
    "/outputTokenLimit",
    "/max_completion_tokens",
    "/top_provider/max_completion_tokens",
];
/// How many of Ollama's models are asked what they can do, which its list does not say.
const MOST_SHOWN: usize = 20;

/// A model in a provider's list.
pub struct ListedModel {
    pub name: String,
    pub facts: Facts,
    owner: String,
}

/// The provider's chat models, the most suitable first.
pub async fn list_models(endpoint: &Endpoint) -> Result<Vec<ListedModel>, ProviderError> {
    let http = Http::new(endpoint.clone());
    let mut models = fetch_models(&http).await?;
    models.retain(|model| ranking::is_for_chat(&model.name));
    for model in models.iter_mut().take(MOST_SHOWN) {
        if endpoint.wire == Wire::Ollama || model.owner == OLLAMA {
            let shown = http.json(show_path(endpoint), Some(json!({"model": model.name}))).await;
            model.facts.tools = shown.log_err().and_then(|shown| ollama_facts(&shown).tools);
        } else if let Some(known) = catalogue::find(endpoint, &model.name) {
            model.facts.tools = model.facts.tools.or(known.tools);
            model.facts.window = model.facts.window.or(Some(known.window));
        }
    }
    models.sort_by_key(|model| {
        (model.facts.tools == Some(false), !catalogue::is_default(endpoint, &model.name))
    });
    Ok(models)
}

/// The name of the model to use where the settings give none.
pub async fn default_model(model: &Model, home: &Path) -> Result<String> {
    let cache = is_worth_caching(&model.endpoint).then(|| ModelCache::new(home, model));
    if let Some(name) = cache.as_ref().and_then(ModelCache::read) {
        return Ok(name);
    }
    let usual = catalogue::default_at(&model.endpoint).map(str::to_owned);
    let best = match list_models(&model.endpoint).await {
        Ok(listed) => listed.into_iter().next().map(|best| best.name),
        Err(error) if error.kind == Kind::NotFound && usual.is_some() => usual,
        Err(error) => return Err(error.explain(model)),
    };
    let Some(best) = best else {
        let address = model.endpoint.address();
        let message = t!("model.none_listed", address = address, prefix = model.prefix);
        return Err(Failure::settings(message));
    };
    if let Some(cache) = cache {
        cache.write(&best);
    }
    Ok(best)
}

/// What the model can do, from the cache or else from its server. A server that does not answer
/// leaves it all unknown.
pub async fn facts(http: &Http, model: &Model, cache: &ModelCache) -> Facts {
    let cached: Option<Facts> = cache.read();
    let worth_caching = is_worth_caching(&model.endpoint);
    let settings_suffice = model.window.is_some()
        && !model.endpoint.host_has("openrouter.ai")
        && matches!(model.endpoint.wire, Wire::Chat | Wire::Responses);
    if settings_suffice || (worth_caching && cached.is_some()) {
        return cached.unwrap_or_default();
    }
    let fetched = fetch_facts(http, &model.name).await.log_err();
    if worth_caching && let Some(fetched) = &fetched {
        cache.write(fetched);
    }
    Facts { quirks: cached.unwrap_or_default().quirks, ..fetched.unwrap_or_default() }
}

/// Whether a server's answers are cached. A local one is quick to ask and often restarted with
/// another window, so only its quirks are.
fn is_worth_caching(endpoint: &Endpoint) -> bool {
    !transport::is_local(&endpoint.base_url) && endpoint.base_url.scheme() == "https"
}

/// All of the provider's models, the most suitable first.
async fn fetch_models(http: &Http) -> Result<Vec<ListedModel>, ProviderError> {
    let path = match http.endpoint.wire {
        Wire::Anthropic => "models?limit=1000",
        Wire::Gemini => "models?pageSize=1000",
        Wire::Ollama => "api/tags",
        Wire::Chat | Wire::Responses => "models",
    };
    let answer = http.json(path, None).await?;
    patience::note_answer(&http.endpoint);
    let rows = [&answer["data"], &answer["models"], &answer].into_iter().find_map(Value::as_array);
    let rows =
        rows.into_iter().flatten().filter(|row| can_generate(row) && row["visibility"] != "hide");
    let mut models: Vec<ListedModel> = rows.map(listed_model).collect();
    models.retain(|model| !model.name.is_empty());
    let favourite = http.endpoint.vendor().map_or("", |vendor| vendor.favourite);
    // A plan lists its models in the order in which they are to be offered.
    if !http.endpoint.is_plan() {
        models.sort_by_cached_key(|model| Reverse(ranking::rank(&model.name, favourite)));
    }
    Ok(models)
}

/// Whether a listed model writes replies. Only Gemini says, so any other is taken to.
fn can_generate(row: &Value) -> bool {
    let methods = list(&row["supportedGenerationMethods"]);
    methods.is_empty() || methods.iter().any(|method| method == "generateContent")
}

fn listed_model(row: &Value) -> ListedModel {
    let size = |fields: &[&str]| {
        let size = fields.iter().find_map(|field| row.pointer(field)?.as_u64())?;
        (256..1 << 32).contains(&size).then_some(size)
    };
    let flag = |fields: &[&str]| fields.iter().find_map(|field| row.pointer(field)?.as_bool());
    let name = row["id"].as_str().or(row["slug"].as_str()).unwrap_or(string(&row["name"]));
    let vision = flag(&["/capabilities/image_input/supported", "/capabilities/vision"]);
    ListedModel {
        name: name.trim_start_matches("models/").to_owned(),
        owner: string(&row["owned_by"]).to_owned(),
        facts: Facts {
            window: size(&WINDOW_FIELDS),
            max_output: size(&OUTPUT_FIELDS),
            tools: flag(&["/capabilities/function_calling"])
                .or(includes(&row["supported_parameters"], "tools")),
            price: listed_price(&row["pricing"]),
            vision: vision.or(includes(&row["architecture"]["input_modalities"], "image")),
            thinks: flag(&["/thinking"]),
            adaptive: flag(&["/capabilities/thinking/types/adaptive/supported"]),
            ..Facts::default()
        },
    }
}

/// OpenRouter's prices, which are texts, and for one token. A negative one stands for any.
fn listed_price(pricing: &Value) -> Option<Price> {
    let amount = |field: &str| {
        let for_one: f64 = pricing[field].as_str()?.parse().ok()?;
        (for_one >= 0.0).then_some(for_one * 1e6)
    };
    let input = amount("prompt")?;
    Some(Price {
        input,
        cached: amount("input_cache_read").unwrap_or(input),
        output: amount("completion")?,
        cache_write: amount("input_cache_write"),
    })
}

/// The route at which Ollama describes a model. Its other protocols lie under `/v1`.
fn show_path(endpoint: &Endpoint) -> &'static str {
    if endpoint.wire == Wire::Ollama { "api/show" } else { "/api/show" }
}

async fn fetch_facts(http: &Http, name: &str) -> Result<Facts, ProviderError> {
    if http.endpoint.wire == Wire::Ollama {
        let shown = http.json("api/show", Some(json!({"model": name}))).await?;
        return Ok(ollama_facts(&shown));
    }
    let is_wanted = |model: &ListedModel| {
        model.name.trim_end_matches(":latest") == name.trim_end_matches(":latest")
    };
    let models = fetch_models(http).await?;
    let is_snapshot =
        |model: &&ListedModel| catalogue::alias_of(&model.name) == catalogue::alias_of(name);
    let named = models.iter().find(|model| is_wanted(model)).or(models.iter().find(is_snapshot));
    // llama.cpp serves its one model under any name.
    let Some(model) = named.or(models.iter().find(|model| model.owner == LLAMA_CPP)) else {
        return Ok(Facts::default());
    };

    // Local servers tell the window that they really use only at an address of their own.
    let mut facts = model.facts.clone();
    match model.owner.as_str() {
        LLAMA_CPP if facts.window.is_none() => {
            let properties = http.json("/props", None).await?;
            facts.window = properties["default_generation_settings"]["n_ctx"].as_u64();
        }
        LM_STUDIO => {
            let loaded = http.json("/api/v0/models", None).await?;
            if let Some(model) = list(&loaded["data"]).iter().map(listed_model).find(is_wanted) {
                facts = model.facts;
            }
        }
        OLLAMA => {
            let shown = http.json("/api/show", Some(json!({"model": name}))).await?;
            facts = ollama_facts(&shown);
            facts.window = Some(modelfile_window(&shown).unwrap_or(OLLAMA_DEFAULT_WINDOW));
            facts.truncates = true;
        }
        _ => {}
    }
    facts.is_self_hosted = [LLAMA_CPP, LM_STUDIO, OLLAMA, VLLM].contains(&model.owner.as_str());
    Ok(facts)
}

/// The facts in an answer of Ollama's `api/show`.
fn ollama_facts(shown: &Value) -> Facts {
    let mut info = shown["model_info"].as_object().into_iter().flatten();
    let window = info.find(|(name, _)| name.ends_with(".context_length"));
    Facts {
        window: window.and_then(|(_, size)| size.as_u64()),
        tools: includes(&shown["capabilities"], "tools"),
        vision: includes(&shown["capabilities"], "vision"),
        thinks: includes(&shown["capabilities"], "thinking"),
        ..Facts::default()
    }
}

/// The window that an Ollama model's own parameters set.
fn modelfile_window(shown: &Value) -> Option<u64> {
    let mut lines = string(&shown["parameters"]).lines();
    lines.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
}

/// Whether a list has this word, or `None` if there is no list.
fn includes(words: &Value, word: &str) -> Option<bool> {
    Some(words.as_array()?.iter().any(|listed| listed == word))
}

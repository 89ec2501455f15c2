//! Asking a provider which models it has and what they can do, and remembering the answers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Fault;
use super::dialect::{list, string};
use super::http::{self, Http};
use super::target::Facts;
use crate::config::{Model, files};
use crate::protocol::{Hash, Wire};

const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
/// What Ollama gives a model where nothing says otherwise.
const OLLAMA_DEFAULT: u64 = 4096;
const NOT_FOR_CHAT: [&str; 13] = [
    "embed",
    "whisper",
    "tts",
    "audio",
    "image",
    "dall-e",
    "realtime",
    "transcribe",
    "moderation",
    "guard",
    "rerank",
    "ocr",
    "live",
];
const SECOND_CHOICE: [&str; 9] =
    ["mini", "nano", "lite", "-pro", "search", "instruct", "-chat-", "preview", "exp"];

pub struct Listed {
    pub name: String,
    pub facts: Facts,
    owner: String,
}

pub async fn models(http: &Http) -> Result<Vec<Listed>, Fault> {
    let path = match http.endpoint.wire {
        Wire::Anthropic => "models?limit=1000",
        Wire::Gemini => "models?pageSize=1000",
        Wire::Ollama => "api/tags",
        Wire::Chat | Wire::Responses => "models",
    };
    let answer = http.json(path, None).await?;
    let rows = [&answer["data"], &answer["models"], &answer].into_iter().find_map(Value::as_array);
    let chats = |row: &&Value| {
        let methods = list(&row["supportedGenerationMethods"]);
        methods.is_empty() || methods.iter().any(|method| method == "generateContent")
    };
    let mut models: Vec<Listed> = rows.into_iter().flatten().filter(chats).map(listed).collect();
    models.retain(|model| !model.name.is_empty());
    let favourite = http.endpoint.vendor().map_or("", |vendor| vendor.favourite);
    models.sort_by_cached_key(|model| std::cmp::Reverse(merit(&model.name, favourite)));
    Ok(models)
}

fn listed(row: &Value) -> Listed {
    let size = |places: &[&str]| {
        places
            .iter()
            .find_map(|place| row.pointer(place)?.as_u64())
            .filter(|size| (256..1 << 32).contains(size))
    };
    let flag = |places: &[&str]| places.iter().find_map(|place| row.pointer(place)?.as_bool());
    let inputs = row["architecture"]["input_modalities"].as_array();
    Listed {
        name: row["id"]
            .as_str()
            .unwrap_or(string(&row["name"]))
            .trim_start_matches("models/")
            .to_owned(),
        owner: string(&row["owned_by"]).to_owned(),
        facts: Facts {
            window: size(&[
                "/loaded_context_length",
                "/meta/n_ctx",
                "/max_input_tokens",
                "/inputTokenLimit",
                "/max_model_len",
                "/context_length",
                "/context_window",
                "/max_context_length",
            ]),
            max_output: size(&["/max_tokens", "/outputTokenLimit"]),
            sees: flag(&["/capabilities/image_input/supported", "/capabilities/vision"])
                .or(inputs.map(|inputs| inputs.contains(&json!("image")))),
            thinks: flag(&["/thinking"]),
            adaptive: flag(&["/capabilities/thinking/types/adaptive/supported"]),
            ..Facts::default()
        },
    }
}

/// Orders names so that the one to start with is the greatest: the newest of the favourite kind.
fn merit(name: &str, favourite: &str) -> impl Ord + use<> {
    let words = name.replace("gemini", "");
    let has = |marks: &[&str]| marks.iter().any(|mark| words.contains(mark));
    let numbers = name
        .split(|c: char| !c.is_ascii_digit())
        .map(|digits| (digits.len(), digits.parse::<u8>()));
    let version: Vec<u8> = numbers
        .take_while(|(length, _)| *length < 3)
        .filter_map(|(_, number)| number.ok())
        .take(2)
        .collect();
    let is_plausible = version.first().is_some_and(|major| *major < 20);
    (
        !has(&NOT_FOR_CHAT),
        name.contains(favourite),
        !has(&SECOND_CHOICE),
        is_plausible.then_some(version),
        std::cmp::Reverse(name.len()),
    )
}

pub fn is_for_chat(name: &str) -> bool {
    !NOT_FOR_CHAT.iter().any(|mark| name.contains(mark))
}

pub async fn facts(http: &Http, name: &str) -> Result<Facts, Fault> {
    if http.endpoint.wire == Wire::Ollama {
        return Ok(ollama_facts(&http.json("api/show", Some(json!({"model": name}))).await?));
    }
    let is_it =
        |listed: &str| listed.trim_end_matches(":latest") == name.trim_end_matches(":latest");
    let mut models = models(http).await?;
    // llama.cpp serves its one model under any name.
    let at = models
        .iter()
        .position(|model| is_it(&model.name))
        .or(models.iter().position(|model| model.owner == "llamacpp"));
    let Some(Listed { mut facts, owner, .. }) = at.map(|at| models.swap_remove(at)) else {
        return Ok(Facts::default());
    };

    match owner.as_str() {
        "llamacpp" if facts.window.is_none() => {
            facts.window =
                http.json("/props", None).await?["default_generation_settings"]["n_ctx"].as_u64();
        }
        // LM Studio.
        "organization_owner" => {
            let loaded = http.json("/api/v0/models", None).await?;
            facts = list(&loaded["data"])
                .iter()
                .map(listed)
                .find(|model| is_it(&model.name))
                .map_or(facts, |model| model.facts);
        }
        // Ollama.
        "library" => {
            let shown = http.json("/api/show", Some(json!({"model": name}))).await?;
            let set = string(&shown["parameters"])
                .lines()
                .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
            facts = Facts {
                window: set.or(Some(OLLAMA_DEFAULT)),
                truncates: true,
                ..ollama_facts(&shown)
            };
        }
        _ => {}
    }
    Ok(facts)
}

fn ollama_facts(shown: &Value) -> Facts {
    let can =
        |ability: &str| shown["capabilities"].as_array().map(|all| all.contains(&json!(ability)));
    let mut numbers = shown["model_info"].as_object().into_iter().flatten();
    Facts {
        window: numbers
            .find(|(name, _)| name.ends_with(".context_length"))
            .and_then(|(_, size)| size.as_u64()),
        sees: can("vision"),
        thinks: can("thinking"),
        ..Facts::default()
    }
}

/// What was learned about a model with these settings. A local server is quick to ask and often
/// restarted with another window, so only its refusals are of use.
pub struct Memo(PathBuf);

impl Memo {
    pub fn new(home: &Path, model: &Model) -> Self {
        let about = format!(
            "{:?} {} {} {:?} {:?}",
            model.endpoint.wire,
            model.endpoint.address(),
            model.name,
            model.temperature,
            model.thinking
        );
        Self(home.join("models").join(Hash::of(about).short()))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        self.0.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < REMEMBERED)?;
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    /// Only a cache, so a failure is no error.
    pub fn write(&self, learned: &impl Serialize) {
        _ = files::write_private(&self.0, json!(learned).to_string());
    }
}

pub fn is_worth_remembering(model: &Model) -> bool {
    !http::is_local(&model.endpoint.base_url) && model.endpoint.base_url.scheme() == "https"
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_model_to_start_with_is_the_newest_of_the_favourite_kind() {
        for (favourite, names) in [
            (
                "gpt-",
                &[
                    "gpt-5.2",
                    "gpt-5.2-2025-12-11",
                    "gpt-5.4-mini",
                    "gpt-6-realtime",
                    "gpt-4o",
                    "gpt-oss-120b",
                    "o9",
                ][..],
            ),
            (
                "sonnet",
                &[
                    "claude-sonnet-4-5-20250929",
                    "claude-3-7-sonnet-20250219",
                    "claude-sonnet-4-20250514",
                    "claude-opus-5",
                ],
            ),
            (
                "flash",
                &[
                    "gemini-2.5-flash",
                    "gemini-3-flash-lite",
                    "gemini-2.0-flash",
                    "gemini-3-flash-image",
                ],
            ),
            ("", &["qwen3:8b", "nomic-embed-text"]),
        ] {
            assert_eq!(
                names.iter().max_by_key(|name| super::merit(name, favourite)),
                names.first()
            );
        }
    }
}

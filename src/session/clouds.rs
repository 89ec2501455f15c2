//! Setting up a cloud, where the address is the customer's own and depends on the model.

use crate::config::{Cloud, Endpoint, Model};
use crate::protocol::{Failure, Question, Result};
use crate::text::t;
use crate::ui::Ui;

/// Vertex takes short-lived tokens, which Google's own tool prints.
pub const VERTEX_KEY_COMMAND: &str = "gcloud auth print-access-token";

/// Asks where the model is and what it is called. `None` if the user backed out.
pub async fn ask_model(cloud: Cloud, prefix: &str, ui: &Ui) -> Result<Option<Model>> {
    let (place_title, model_title) = match cloud {
        Cloud::Azure => (t!("setup.azure_resource"), t!("setup.azure_deployment")),
        Cloud::Bedrock => (t!("setup.bedrock_region"), t!("setup.cloud_model")),
        Cloud::Vertex => (t!("setup.vertex_project"), t!("setup.cloud_model")),
    };
    let Some(place) = ask(place_title, ui).await else { return Ok(None) };
    let Some(name) = ask(model_title, ui).await else { return Ok(None) };
    let Some(address) = address(cloud, &place, &name) else {
        return Err(Failure::settings(t!("setup.bad_place", place = place)));
    };
    Ok(Some(Model::new(prefix, &name, Endpoint::at(&address)?)))
}

async fn ask(title: String, ui: &Ui) -> Option<String> {
    let typed = ui.input(Question::expected(title), t!("setup.name")).await?;
    Some(typed.trim().to_owned()).filter(|typed| !typed.is_empty())
}

/// The address of a model at a resource, a region or a `project/location`. A URL is taken as it is.
fn address(cloud: Cloud, place: &str, model: &str) -> Option<String> {
    if place.contains("://") {
        return Some(place.to_owned());
    }
    let (place, location) = match cloud {
        Cloud::Vertex => place.split_once('/').unwrap_or((place, "global")),
        Cloud::Azure | Cloud::Bedrock => (place, "global"),
    };
    // Anything else could end the host's name early, and send the key elsewhere.
    let is_label = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    if !is_label(place) || !is_label(location) {
        return None;
    }
    let is_claude = model.contains("claude");
    Some(match cloud {
        Cloud::Azure if is_claude => format!("https://{place}.services.ai.azure.com/anthropic"),
        Cloud::Azure => format!("https://{place}.openai.azure.com"),
        Cloud::Bedrock if is_claude => format!("https://bedrock-mantle.{place}.api.aws/anthropic"),
        Cloud::Bedrock => format!("https://bedrock-runtime.{place}.amazonaws.com"),
        Cloud::Vertex => {
            let host = match location {
                "global" => "aiplatform.googleapis.com".to_owned(),
                "us" | "eu" => format!("aiplatform.{location}.rep.googleapis.com"),
                region => format!("{region}-aiplatform.googleapis.com"),
            };
            let publisher = if is_claude { "anthropic" } else { "google" };
            format!(
                "https://{host}/v1/projects/{place}/locations/{location}/publishers/{publisher}"
            )
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vertex_has_a_host_for_each_kind_of_location() {
        for (place, host) in [
            ("p", "https://aiplatform.googleapis.com/"),
            ("p/eu", "https://aiplatform.eu.rep.googleapis.com/"),
            ("p/us-east5", "https://us-east5-aiplatform.googleapis.com/"),
        ] {
            assert!(address(Cloud::Vertex, place, "m").unwrap().starts_with(host), "{place}");
        }
    }

    #[test]
    fn a_place_that_is_no_plain_name_is_refused() {
        assert_eq!(address(Cloud::Azure, "mine.example/", "m"), None);
        assert_eq!(address(Cloud::Vertex, "p/", "m"), None);
    }
}

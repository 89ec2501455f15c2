//! The kind and the message that an error response gives.

use std::time::Duration;

use serde_json::{Value, json};

use super::support::model_at;
use crate::protocol::Wire;
use crate::provider::error::{Kind, ProviderError};
use crate::provider::image_limits::ImageFault;

fn response(status: u16, body: Value) -> ProviderError {
    ProviderError::from_response(status, &Default::default(), &body.to_string())
}

fn saying(status: u16, message: &str) -> ProviderError {
    response(status, json!({"error": {"message": message}}))
}

fn after(millis: u64) -> Kind {
    Kind::Transient(Some(Duration::from_millis(millis)))
}

#[test]
fn error_bodies_that_deviate_are_understood() {
    let with = |details| json!({"error": {"message": "m", "details": details}});
    for (status, body, kind) in [
        (400, json!([with(json!([{"reason": "API_KEY_INVALID"}]))]), Kind::Key),
        (413, json!({"detail": "m"}), Kind::Images(ImageFault::TooMuch)),
        (413, json!({"detail": "m", "type": "tokens"}), Kind::Overflow),
        (429, with(json!({"error_code": "enforced_spend_limit_reached"})), Kind::Billing),
        (429, with(json!([{"retryDelay": "48s"}])), after(48_000)),
        (529, json!({"message": "m", "code": 7}), Kind::Transient(None)),
    ] {
        assert_eq!(response(status, body), ProviderError::new(kind, "m".to_owned()));
    }
}

#[test]
fn a_limit_that_lasts_for_a_day_or_more_is_no_passing_fault() {
    let quota = json!([
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},
        {"retryDelay": "48s"},
    ]);
    for error in [
        response(429, json!({"error": {"message": "m", "details": quota}})),
        response(429, json!({"error": {"code": "project_spend_limit_exceeded"}})),
        response(429, json!({"error": {"code": "subscription_sharing_usage_limit_exceeded"}})),
        saying(429, "Rate limit exceeded: free-models-per-day"),
        saying(429, "Rate limit reached on tokens per day (TPD)"),
    ] {
        assert_eq!(error.kind, Kind::Billing, "{}", error.message);
    }
}

#[test]
fn what_would_be_refused_again_is_known_without_its_status() {
    let event = json!({"error": {"code": "invalid_prompt", "message": "m"}});
    assert_eq!(ProviderError::from_event(&event).kind, Kind::Refused);
    assert_eq!(saying(500, "tools param requires --jinja flag").kind, Kind::Refused);
}

#[test]
fn a_pause_that_is_asked_for_in_words_is_read() {
    for (words, millis) in [
        ("Please try again in 28.5s. Visit the page", 28_500),
        ("Please try again in 1m20s.", 80_000),
        ("Try again in 120ms", 120),
        ("Please retry after 6 seconds. To raise it", 6_000),
    ] {
        let error = json!({"code": "rate_limit_exceeded", "message": words});
        assert_eq!(ProviderError::from_event(&json!({"error": error})).kind, after(millis));
    }
}

#[test]
fn each_providers_overflow_is_known_with_its_window() {
    for (message, window) in [
        ("Request too large", None),
        ("This model's maximum prompt length is 131072 but it has 537812 tokens", Some(131_072)),
        ("The input is longer than the model's context length (262144 tokens).", Some(262_144)),
        ("Your request exceeded model token limit: 262144 (requested: 270000)", Some(262_144)),
        ("invalid params, context window exceeds limit (2013)", None),
        ("Input is too long for requested model.", None),
        ("It is greater than the context length (n_keep: 7000>= n_ctx: 4096)", Some(4096)),
    ] {
        let error = saying(400, message);
        assert_eq!((&error.kind, error.window()), (&Kind::Overflow, window), "{message}");
    }
    let llama = json!({"message": "m", "type": "exceed_context_size_error", "n_ctx": 8192});
    assert_eq!(response(400, json!({"error": llama})).window(), Some(8192));
}

#[test]
fn the_cause_behind_openrouter_is_shown_and_matched() {
    let raw = json!({"error": {"message": "prompt is too long: 210000 tokens > 200000"}});
    let wrapped =
        json!({"message": "Provider returned error", "metadata": {"raw": raw.to_string()}});
    let error = response(400, json!({"error": wrapped}));
    assert_eq!((&error.kind, error.window()), (&Kind::Overflow, Some(200_000)));
    assert!(error.message.starts_with("Provider returned error: prompt is too long"));
}

#[test]
fn a_vendor_out_of_reach_is_not_blamed_on_its_address() {
    let model = model_at(Wire::Chat, "https://api.openai.com");
    let message = ProviderError::new(Kind::Unreachable, "m".to_owned()).explain(&model).message;
    assert!(message.contains("HTTPS_PROXY") && !message.contains("BASE_URL"), "{message}");
}

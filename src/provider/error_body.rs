//! Reading a provider's account of an error, in the many ways that they word it.

use std::time::Duration;

use serde_json::Value;

use super::json::{list, string};

// What error bodies say, in lower case, where their status does not tell the kind.
pub const OVERFLOW: &[&str] = &[
    "context window exceeds limit",
    "context_length_exceeded",
    "exceed_context_size_error",
    "exceeded model token limit",
    "exceeds the available context",
    "exceeds the context",
    "exceeds the maximum number of tokens",
    "greater than the context length",
    "input is too long",
    "input token count",
    "longer than the model's context length",
    "maximum context length",
    "maximum prompt length",
    "prompt is too long",
    "prompt too long",
    "range of input length should be",
    "reduce the length of the messages",
    "request too large",
    "tokens + `max_new_tokens` must be",
];
/// No credit, or a quota that lasts for a day or longer.
pub const BILLING: &[&str] = &[
    "credit balance is too low",
    "daily quota",
    "insufficient balance",
    "insufficient_quota",
    "per day",
    "per-day",
    "perday",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
    "usage_limit_reached",
];
pub const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
pub const BAD_CALL: &[&str] = &["tool_use_failed", "error parsing tool call"];
/// What comes with no status, or with one that would be tried again, and can never pass.
pub const HOPELESS: &[&str] = &[
    "--jinja",
    "content_policy_violation",
    "invalid_prompt",
    "permission_error",
    "roles must alternate",
];

/// What comes before the size of the window in an overflow error, once commas are taken out.
const BEFORE_WINDOW: [&str; 11] = [
    "n_ctx: ",
    "maximum context length is ",
    "maximum prompt length is ",
    "context size (",
    "context length (",
    "context length of ",
    "token limit: ",
    "tokens > ",
    "tokens allowed (",
    "should be [1 ",
    "must be <= ",
];

/// The message, wherever this server puts it, with what the other fields add to it.
pub fn message(body: &Value) -> String {
    let error = &body["error"];
    let places = [&error["message"], error, &body["message"], &body["detail"], body];
    let Some(found) = places.into_iter().find_map(Value::as_str) else { return body.to_string() };
    let mut message = found.to_owned();
    // OpenRouter wraps the error of the provider behind it.
    let raw = &error["metadata"]["raw"];
    if !raw.is_null() {
        let inner = serde_json::from_str(string(raw)).unwrap_or_else(|_| raw.clone());
        message += &format!(": {}", self::message(list(&inner).first().unwrap_or(&inner)));
    }
    if let Some(parameter) = error["param"].as_str().or(body["param"].as_str())
        && !message.contains(parameter)
    {
        message += &format!(" ({parameter})");
    }
    if let Some(window) = error["n_ctx"].as_u64() {
        message += &format!(" (n_ctx: {window})");
    }
    message
}

/// The pause that the body asks for: in Gemini's details, or in words.
pub fn delay(body: &Value, message: &str) -> Option<Duration> {
    let mut details = list(&body["error"]["details"]).iter();
    if let Some(delay) = details.find_map(|detail| duration(string(&detail["retryDelay"]))) {
        return Some(delay);
    }
    let message = message.to_lowercase();
    let marks = ["try again in ", "retry after ", "retry in "];
    let (_, after) = marks.iter().find_map(|mark| message.split_once(mark))?;
    let words: Vec<&str> = after.split(' ').map(|word| word.trim_end_matches(['.', ','])).collect();
    duration(words.first()?).or_else(|| duration(&words.get(..2)?.join(" ")))
}

/// Reads such as `28s`, `1m20.5s` and `6 seconds`.
fn duration(text: &str) -> Option<Duration> {
    text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}

/// The window that an overflow error names.
pub fn window(message: &str) -> Option<u64> {
    let plain = message.replace(',', "");
    BEFORE_WINDOW.iter().find_map(|mark| tokens_after(&plain, mark))
}

/// The output that the account can still pay for, which OpenRouter names in a 402.
pub fn affordable_output(message: &str) -> Option<u64> {
    tokens_after(message, "can only afford ")
}

/// A smaller number is of no use, whatever it counts.
fn tokens_after(text: &str, mark: &str) -> Option<u64> {
    let (_, after) = text.split_once(mark)?;
    let tokens = after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    (tokens >= 1000).then_some(tokens)
}

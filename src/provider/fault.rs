//! What went wrong with a request, and whether another try could help.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::dialect::string;
use crate::config::Model;
use crate::protocol::{Failure, FailureKind};
use crate::text::{self, t};

const LONGEST_PAUSE: Duration = Duration::from_secs(120);

const OVERFLOW: [&str; 13] = [
    "exceeds the available context",
    "context_length_exceeded",
    "prompt is too long",
    "prompt too long",
    "exceeds the maximum number of tokens",
    "input token count",
    "maximum context length",
    "exceed_context_size_error",
    "reduce the length of the messages",
    "range of input length should be",
    "greater than the context length",
    "exceeds the context",
    "request too large",
];
const BILLING: [&str; 4] = [
    "insufficient_quota",
    "enforced_spend_limit_reached",
    "credit balance is too low",
    "insufficient balance",
];
const BAD_KEY: [&str; 3] = ["api_key_invalid", "invalid_api_key", "authentication_error"];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// It may pass, after this long if the server said.
    Passing(Option<Duration>),
    Unreachable,
    Key,
    Billing,
    NotFound,
    Overflow,
    /// The server would not pass on a call that the model wrote.
    BadCall,
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: Kind, message: String) -> Self {
        Self { kind, message }
    }

    pub fn passing(message: String) -> Self {
        Self::new(Kind::Passing(None), message)
    }

    pub(super) fn cut() -> Self {
        Self::passing(t!("provider.cut"))
    }

    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed =
            serde_json::from_str(body).unwrap_or_else(|_| Value::String(text::one_line(body, 200)));
        let mut fault = Self::classify(
            status,
            if let Value::Array(list) = &parsed {
                list.first().unwrap_or(&parsed)
            } else {
                &parsed
            },
        );
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        fault.kind = match (fault.kind, header("x-should-retry")) {
            (Kind::Passing(_), Some("false")) => Kind::Refused,
            (Kind::Passing(delay), _) => Kind::Passing(
                asked_delay(header("retry-after-ms"), header("retry-after")).or(delay),
            ),
            (Kind::Refused, Some("true")) => Kind::Passing(None),
            (kind, _) => kind,
        };
        if fault.message.is_empty() {
            fault.message = header("location")
                .map_or(format!("HTTP {status}"), |to| format!("HTTP {status} → {to}"));
        }
        fault
    }

    /// An error in the middle of a stream, which has no status of its own.
    pub(super) fn from_event(event: &Value) -> Self {
        let error = if event["error"].is_object() { &event["error"] } else { event };
        let status = ["status_code", "code", "status"]
            .iter()
            .find_map(|field| error[field].as_u64())
            .filter(|status| (400..600).contains(status));
        let invalid = string(&error["type"]) == "invalid_request_error";
        Self::classify(status.unwrap_or(if invalid { 400 } else { 500 }) as u16, event)
    }

    fn classify(status: u16, body: &Value) -> Self {
        let all = body.to_string().to_lowercase();
        let says = |marks: &[&str]| marks.iter().any(|mark| all.contains(mark));
        let details = body["error"]["details"].as_array().into_iter().flatten();
        let delay = details
            .filter_map(|detail| seconds(string(&detail["retryDelay"]).trim_end_matches('s')))
            .next();
        let kind = match status {
            _ if status == 402 || says(&BILLING) => Kind::Billing,
            _ if matches!(status, 401 | 403) || says(&BAD_KEY) => Kind::Key,
            _ if status == 413 || (delay.is_none() && says(&OVERFLOW)) => Kind::Overflow,
            _ if says(&["tool_use_failed", "error parsing tool call"]) => Kind::BadCall,
            404 => Kind::NotFound,
            408 | 409 | 429 | 500.. => Kind::Passing(delay),
            _ => Kind::Refused,
        };
        let places =
            [&body["error"]["message"], &body["error"], &body["message"], &body["detail"], body];
        let message = places
            .iter()
            .find_map(|place| place.as_str())
            .map_or_else(|| body.to_string(), str::to_owned);
        Self::new(kind, text::head(&message, 2000).to_owned())
    }

    /// How long to wait after this many failures, or `None` to give up.
    pub fn pause_after(&self, failures: u32) -> Option<Duration> {
        let backoff =
            Duration::from_millis(250 << failures.min(7)).mul_f64(0.75 + fastrand::f64() / 4.0);
        match self.kind {
            Kind::Passing(asked) if failures < 6 => {
                Some(asked.unwrap_or(backoff)).filter(|pause| *pause <= LONGEST_PAUSE)
            }
            Kind::Unreachable if failures < 3 => Some(backoff),
            _ => None,
        }
    }

    /// The window that an overflow error names.
    pub fn window(&self) -> Option<u64> {
        let plain = self.message.replace(',', "");
        let marks = [
            "maximum context length is ",
            "context size (",
            "tokens > ",
            "tokens allowed (",
            "should be [1 ",
            "context length of ",
        ];
        let after = marks.iter().find_map(|mark| plain.split_once(mark))?.1;
        after
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
            .filter(|window| *window >= 1000)
    }

    pub fn explain(&self, model: &Model) -> Failure {
        let key = model
            .endpoint
            .key
            .as_ref()
            .map_or(format!("{}_API_KEY", model.prefix), |key| key.variable.clone());
        let (code, message) = match self.kind {
            Kind::Passing(_) => (FailureKind::Server, "fault.server"),
            Kind::Unreachable => (FailureKind::Unreachable, "fault.unreachable"),
            Kind::Key => (FailureKind::Key, "fault.key"),
            Kind::Billing => (FailureKind::Billing, "fault.billing"),
            Kind::NotFound => (FailureKind::NotFound, "fault.not_found"),
            Kind::Overflow => (FailureKind::Overflow, "fault.overflow"),
            Kind::BadCall => (FailureKind::BadCall, "fault.bad_call"),
            Kind::Refused => (FailureKind::Refused, "fault.refused"),
        };
        let cause = self.message.trim_end_matches('.');
        Failure::new(
            code,
            t!(
                message,
                cause = cause,
                address = model.endpoint.address(),
                prefix = model.prefix,
                key = key,
                model = model.name
            ),
        )
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let kind = if error.is_connect() || error.is_builder() {
            Kind::Unreachable
        } else {
            Kind::Passing(None)
        };
        let error = error.without_url();
        let root =
            std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        Self::new(kind, root.map(ToString::to_string).unwrap_or_default())
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn asked_delay(millis: Option<&str>, after: Option<&str>) -> Option<Duration> {
    let until = |date: &str| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    millis
        .and_then(seconds)
        .map(|delay| delay / 1000)
        .or_else(|| after.and_then(|after| seconds(after).or_else(|| until(after))))
}

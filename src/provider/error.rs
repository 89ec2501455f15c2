//! What went wrong with a request, and whether another try could help.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::error_body::{self, BAD_CALL, BAD_KEY, BILLING, HOPELESS, OVERFLOW};
use super::image_limits::{ImageFault, says_no_vision};
use super::json::{list, string};
use crate::config::Model;
use crate::protocol::{Failure, FailureKind};
use crate::text::{self, t};

/// The kinds of error, told apart by what can be done about them.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// It may pass, after this long if the server said.
    Transient(Option<Duration>),
    /// The model or its server made half a reply, or something that is none.
    /// Another try may go better.
    Spoilt,
    /// No connection could be made.
    Unreachable,
    /// The key is missing, wrong or not allowed to do this.
    Key,
    /// No key could be had, so nothing was sent. The message is whole.
    NoCredential,
    /// The account is out of credit or over its limit.
    Billing,
    /// There is no such model or path.
    NotFound,
    /// The request does not fit the context window.
    Overflow,
    /// The request may pass with fewer images.
    Images(ImageFault),
    /// The server would not pass on a call that the model wrote.
    BadCall,
    /// The same request would be refused again, for any other reason.
    Refused,
}

/// A request to a provider that failed.
#[derive(Clone, Debug, PartialEq)]
pub struct ProviderError {
    pub kind: Kind,
    /// The cause, in the server's own words where it gave any.
    pub message: String,
}

impl ProviderError {
    pub fn new(kind: Kind, message: String) -> Self {
        Self { kind, message }
    }

    /// An error that another try may not meet.
    pub fn transient(message: String) -> Self {
        Self::new(Kind::Transient(None), message)
    }

    /// The stream ended before the reply did.
    pub(super) fn cut_short() -> Self {
        Self::transient(t!("provider.cut"))
    }

    /// The server has been silent for too long.
    pub(super) fn stalled() -> Self {
        Self::transient(t!("provider.stalled"))
    }

    /// The error as it counts once the model has begun to write, which is paid for. A gateway may
    /// cut every long reply at the same point.
    pub(super) fn in_mid_reply(self) -> Self {
        if self.kind == Kind::Transient(None) {
            Self::new(Kind::Spoilt, self.message)
        } else {
            self
        }
    }

    /// A response whose status is not one of success.
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed =
            serde_json::from_str(body).unwrap_or_else(|_| Value::String(text::one_line(body, 200)));
        // Gemini wraps its error in a list.
        let mut error = Self::classify(status, list(&parsed).first().unwrap_or(&parsed));
        error.kind = match (error.kind, header(headers, "x-should-retry")) {
            (Kind::Transient(_), Some("false")) => Kind::Refused,
            (Kind::Transient(delay), _) => Kind::Transient(delay_in_headers(headers).or(delay)),
            (Kind::Refused, Some("true")) => Kind::Transient(None),
            (kind, _) => kind,
        };
        if error.message.is_empty() {
            error.message = match header(headers, "location") {
                Some(location) => format!("HTTP {status} → {location}"),
                None => format!("HTTP {status}"),
            };
        }
        error
    }

    /// An error in the middle of a stream, which has no status of its own.
    pub(super) fn from_event(event: &Value) -> Self {
        let error = if event["error"].is_object() { &event["error"] } else { event };
        let code = ["status_code", "code", "status"].iter().find_map(|field| error[field].as_u64());
        let status = match code {
            Some(status @ 400..600) => status as u16,
            _ if string(&error["code"]).contains("rate_limit") => 429,
            _ if error["type"] == "invalid_request_error" => 400,
            _ => 500,
        };
        Self::classify(status, event)
    }

    fn classify(status: u16, body: &Value) -> Self {
        let said = body.to_string().to_lowercase();
        let says = |marks: &[&str]| marks.iter().any(|mark| said.contains(mark));
        let message = error_body::message(body);
        let delay = error_body::delay(body, &message);
        let kind = if status == 402 || says(BILLING) {
            Kind::Billing
        } else if matches!(status, 401 | 403) || says(BAD_KEY) {
            Kind::Key
        } else if says_no_vision(&said) {
            Kind::Refused
        } else if let Some(fault) = ImageFault::of(status, &said) {
            Kind::Images(fault)
        } else if status == 413 || (delay.is_none() && says(OVERFLOW)) {
            Kind::Overflow
        } else if says(BAD_CALL) {
            Kind::BadCall
        } else if status == 404 {
            Kind::NotFound
        } else if matches!(status, 408 | 409 | 429 | 500..) && !says(HOPELESS) {
            Kind::Transient(delay)
        } else {
            Kind::Refused
        };
        Self::new(kind, text::head(&message, 2000).to_owned())
    }

    /// The window that an overflow error names.
    pub fn window(&self) -> Option<u64> {
        error_body::window(&self.message)
    }

    /// The error as the user is told of it, with the setting to look at.
    pub fn explain(&self, model: &Model) -> Failure {
        let key = match &model.endpoint.key {
            Some(key) => key.variable.clone(),
            None => format!("{}_API_KEY", model.prefix),
        };
        let is_plan = model.endpoint.is_plan();
        let (kind, template) = match self.kind {
            Kind::Transient(_) | Kind::Spoilt => (FailureKind::Server, "fault.server"),
            Kind::Unreachable if model.endpoint.vendor().is_some() => {
                (FailureKind::Unreachable, "fault.offline")
            }
            Kind::Unreachable => (FailureKind::Unreachable, "fault.unreachable"),
            Kind::Key if is_plan => (FailureKind::Key, "fault.plan_refused"),
            Kind::Billing if is_plan => (FailureKind::Billing, "fault.plan_limit"),
            Kind::Key => (FailureKind::Key, "fault.key"),
            Kind::NoCredential => return Failure::new(FailureKind::Key, self.message.clone()),
            Kind::Billing => (FailureKind::Billing, "fault.billing"),
            Kind::NotFound => (FailureKind::NotFound, "fault.not_found"),
            Kind::Overflow => (FailureKind::Overflow, "fault.overflow"),
            Kind::BadCall => (FailureKind::BadCall, "fault.bad_call"),
            Kind::Refused | Kind::Images(_) => (FailureKind::Refused, "fault.refused"),
        };
        let message = t!(
            template,
            cause = self.message.trim_end_matches('.'),
            address = model.endpoint.address(),
            prefix = model.prefix,
            key = key,
            model = model.name
        );
        Failure::new(kind, message + &model.endpoint.further_settings())
    }
}

impl From<reqwest::Error> for ProviderError {
    fn from(error: reqwest::Error) -> Self {
        let never_connected = error.is_connect() || error.is_builder();
        let kind = if never_connected { Kind::Unreachable } else { Kind::Transient(None) };
        // The address may hold a key.
        let mut root: &dyn Error = &error.without_url();
        while let Some(source) = root.source() {
            root = source;
        }
        Self::new(kind, root.to_string())
    }
}

/// The pause that the headers ask for, in milliseconds, in seconds or up to a date.
fn delay_in_headers(headers: &HeaderMap) -> Option<Duration> {
    if let Some(millis) = header(headers, "retry-after-ms").and_then(seconds) {
        return Some(millis / 1000);
    }
    let after = header(headers, "retry-after")?;
    if let Some(delay) = seconds(after) {
        return Some(delay);
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(after).ok()?;
    Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or(Duration::ZERO))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

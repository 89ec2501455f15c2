//! Who may talk to the server: whoever has this launch's token, at our own address, from our own page.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::protocol::{Failure, FailureKind, Hash, Result};
use crate::text::{self, t};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    port: u16,
    token: String,
    /// Leads to the token once. Other users can read the browser's command line, which gets this.
    ticket: String,
    ticket_is_used: AtomicBool,
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map(|()| text::hex(&bytes))
        .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self { port, token: secret()?, ticket: secret()?, ticket_is_used: false.into() })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    pub fn ticket_address(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.ticket)
    }

    fn admits(&self, request: &Request) -> bool {
        let (headers, path) = (request.headers(), request.uri().path());
        let host = ["127.0.0.1", "localhost"]
            .map(|name| format!("{name}:{}", self.port))
            .into_iter()
            .find(|own| headers.get(header::HOST).is_some_and(|host| host == own));
        let is_ours = host.is_some_and(|host| {
            headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
        });
        // Comparing hashes tells nothing by the time that it takes.
        let given = Hash::of(path.split('/').nth(1).unwrap_or_default());
        let has_ticket = || {
            given == Hash::of(&self.ticket)
                && path.matches('/').count() == 1
                && !self.ticket_is_used.swap(true, Ordering::Relaxed)
        };
        is_ours && (given == Hash::of(&self.token) || has_ticket())
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = if guard.admits(&request) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, t!("web.forbidden")).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

//! Who may talk to the server: whoever has this launch's token, at our address, from our page.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::protocol::{Failure, FailureKind, Hash, Result};
use crate::text::{self, t};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The secrets of one launch, one of which starts the path of every request.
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
        .map_err(|error| Failure::new(FailureKind::Io, error.to_string()))?;
    Ok(text::hex(&bytes))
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
        self.is_from_our_page(request.headers()) && self.accepts_secret(request.uri().path())
    }

    fn is_from_our_page(&self, headers: &HeaderMap) -> bool {
        for name in ["127.0.0.1", "localhost"] {
            let own = format!("{name}:{}", self.port);
            if headers.get(header::HOST).is_some_and(|host| *host == own) {
                let origin = headers.get(header::ORIGIN);
                return origin.is_none_or(|origin| *origin == format!("http://{own}"));
            }
        }
        false
    }

    /// Uses up the ticket, if that is what the path has.
    fn accepts_secret(&self, path: &str) -> bool {
        // Comparing hashes tells nothing by the time that it takes.
        let given = Hash::of(path.split('/').nth(1).unwrap_or_default());
        if given == Hash::of(&self.token) {
            return true;
        }
        let is_ticket = given == Hash::of(&self.ticket) && path.matches('/').count() == 1;
        is_ticket && !self.ticket_is_used.swap(true, Ordering::Relaxed)
    }
}

/// Turns away what the guard does not admit, and locks down every response.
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

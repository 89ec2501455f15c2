//! `elpis ui`: the session in a browser. The page only draws what it is sent, as text.
//!
//! A request passes the `Guard`, and `api` answers it. Each open session is a `Live`, which applies
//! the session's events to what is `Shown` and sends the changes to its tabs as `PageMessage`s.
//! `Sessions` finds the `Live` for an address, and a `Feed` carries the changes for a whole browser.

mod api;
mod feed;
mod guard;
mod live;
mod markdown;
mod message;
mod sessions;
mod shown;
mod tabs;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::response::Redirect;
use axum::routing::get;

use guard::Guard;
use sessions::Sessions;

use crate::protocol::{Failure, FailureKind, MAX_INPUT_BYTES, Result};
use crate::session::Opening;
use crate::sys::console::{self, Signals};
use crate::sys::sandbox::OwnPort;
use crate::text::t;

/// The largest prompt, and room for the JSON around it.
const MAX_BODY_BYTES: usize = MAX_INPUT_BYTES + (1 << 20);

/// Each file of the page: its name, its media type and its content.
const ASSETS: &[(&str, &str, &str)] = &[
    ("", "text/html", include_str!("page/index.html")),
    ("style.css", "text/css", include_str!("page/style.css")),
    ("app.js", "text/javascript", include_str!("page/app.js")),
    ("chart.js", "text/javascript", include_str!("page/chart.js")),
    ("composer.js", "text/javascript", include_str!("page/composer.js")),
    ("connection.js", "text/javascript", include_str!("page/connection.js")),
    ("dialog.js", "text/javascript", include_str!("page/dialog.js")),
    ("diff.js", "text/javascript", include_str!("page/diff.js")),
    ("dom.js", "text/javascript", include_str!("page/dom.js")),
    ("feed.js", "text/javascript", include_str!("page/feed.js")),
    ("review.js", "text/javascript", include_str!("page/review.js")),
    ("sidebar.js", "text/javascript", include_str!("page/sidebar.js")),
    ("steps.js", "text/javascript", include_str!("page/steps.js")),
    ("transcript.js", "text/javascript", include_str!("page/transcript.js")),
];

/// Serves until a signal ends it.
pub async fn run(opening: Opening, port: u16, open_browser: bool) -> Result<()> {
    let failed = |error: std::io::Error| {
        Failure::new(FailureKind::Io, t!("web.cannot_listen", port = port, error = error))
    };
    let mut signals = Signals::listen()?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
    let port = listener.local_addr().map_err(failed)?.port();
    let _own = OwnPort::mark(port);
    let guard = Arc::new(Guard::new(port)?);
    let sessions = Arc::new(Sessions::new(opening));

    console::print_line(&guard.address())?;
    console::report(&t!("web.running"));
    if open_browser {
        console::open_browser(&guard.ticket_address());
    }
    let served = tokio::select! {
        served = axum::serve(listener, routes(sessions.clone(), guard)) => served.map_err(failed),
        _ = signals.next() => Ok(()),
    };
    sessions.close().await;
    served
}

fn routes(sessions: Arc<Sessions>, guard: Arc<Guard>) -> Router {
    let mut routes = api::routes(sessions);
    for &(name, media_type, content) in ASSETS {
        let headers = [(header::CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
        routes = routes.route(&format!("/{{token}}/{name}"), get(async move || (headers, content)));
    }
    let page = guard.address();
    routes
        .route("/{ticket}", get(async move || Redirect::to(&page)))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(guard, guard::check))
}

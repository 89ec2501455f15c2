//! `elpis ui`: the session in a browser. The page only draws what it is sent, as text.

mod guard;
mod live;
mod markdown;
mod view;

use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use guard::Guard;
use live::{Live, lock};

use crate::protocol::{Answer, Command, Failure, FailureKind, MAX_INPUT_BYTES, Mode, Result};
use crate::session::{self, Opening, Which};
use crate::sys::console::{self, Endings};
use crate::text::t;

const ASSETS: [(&str, &str, &str); 8] = [
    ("", "text/html", include_str!("page/index.html")),
    ("style.css", "text/css", include_str!("page/style.css")),
    ("app.js", "text/javascript", include_str!("page/app.js")),
    ("chart.js", "text/javascript", include_str!("page/chart.js")),
    ("composer.js", "text/javascript", include_str!("page/composer.js")),
    ("dialog.js", "text/javascript", include_str!("page/dialog.js")),
    ("dom.js", "text/javascript", include_str!("page/dom.js")),
    ("transcript.js", "text/javascript", include_str!("page/transcript.js")),
];

struct Server {
    /// Its `which` holds for the first page that names no session.
    opening: Mutex<Opening>,
    open: Mutex<Vec<Arc<Live>>>,
}

type Shared = State<Arc<Server>>;

pub async fn run(opening: Opening, port: u16, open_browser: bool) -> Result<()> {
    let failed = |error: std::io::Error| {
        Failure::new(FailureKind::Io, t!("web.cannot_listen", port = port, error = error))
    };
    let (mut endings, listener) = (
        Endings::listen()?,
        tokio::net::TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?,
    );
    let guard = Arc::new(Guard::new(listener.local_addr().map_err(failed)?.port())?);
    let server = Arc::new(Server { opening: opening.into(), open: Mutex::default() });
    let mut routes = Router::new()
        .route("/{token}/sessions", get(sessions))
        .route("/{token}/open", post(open))
        .route("/{token}/live/{slot}", get(events).post(command))
        .route("/{token}/live/{slot}/before/{number}", get(older));
    for (name, kind, content) in ASSETS {
        routes = routes.route(
            &format!("/{{token}}/{name}"),
            get(async move || {
                ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], content)
            }),
        );
    }
    let page = guard.address();
    let routes = routes
        .route("/{ticket}", get(async move || Redirect::to(&page)))
        .layer(DefaultBodyLimit::max(MAX_INPUT_BYTES + (1 << 20)))
        .layer(axum::middleware::from_fn_with_state(guard.clone(), guard::check))
        .with_state(server.clone());

    console::print_line(&guard.address())?;
    console::report(&t!("web.running"));
    if open_browser {
        console::open_browser(&guard.ticket_address());
    }
    let served = tokio::select! { served = axum::serve(listener, routes) => served.map_err(failed), _ = endings.next() => Ok(()) };
    let open = lock(&server.open).clone();
    futures_util::future::join_all(open.iter().map(|live| live.close())).await;
    served
}

async fn sessions(State(server): Shared) -> Response {
    let layers = lock(&server.opening).layers.clone();
    match tokio::task::spawn_blocking(move || session::list(&layers)).await {
        Ok(Ok(sessions)) => Json(sessions).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

#[derive(Deserialize)]
struct Wanted {
    slot: Option<String>,
    name: Option<String>,
}

/// Tabs that name the same session share it.
async fn open(State(server): Shared, Json(Wanted { slot, name }): Json<Wanted>) -> Json<Value> {
    let (mut open, mut opening) = (lock(&server.open), lock(&server.opening));
    open.retain(|live| !live.is_closed());
    let is_wanted = |live: &&Arc<Live>| {
        name.as_ref().map_or(slot.as_ref() == Some(&live.slot), |name| live.has_name(name))
    };
    let live = open.iter().find(is_wanted).cloned().unwrap_or_else(|| {
        let first = std::mem::take(&mut opening.which);
        let live =
            Live::start(Opening { which: name.map_or(first, Which::Named), ..opening.clone() });
        open.push(live.clone());
        live
    });
    Json(json!({"slot": live.slot}))
}

fn find(server: &Server, slot: &str) -> Result<Arc<Live>, StatusCode> {
    lock(&server.open).iter().find(|live| live.slot == slot).cloned().ok_or(StatusCode::NOT_FOUND)
}

/// All that there is, and then each change. A tab that falls behind is cut off, and starts over.
async fn events(
    State(server): Shared,
    Path((_, slot)): Path<(String, String)>,
) -> Result<Response, StatusCode> {
    let (snapshot, changes) = find(&server, &slot)?.subscribe();
    let changes = stream::unfold(changes, async |mut changes| {
        changes.recv().await.ok().map(|change| (change, changes))
    });
    let all = stream::iter([snapshot])
        .chain(changes)
        .map(|message| Ok::<_, std::convert::Infallible>(sse::Event::default().data(&*message)));
    Ok(Sse::new(all).keep_alive(sse::KeepAlive::default()).into_response())
}

async fn older(
    State(server): Shared,
    Path((_, slot, number)): Path<(String, String, i64)>,
) -> Result<Json<Value>, StatusCode> {
    Ok(Json(find(&server, &slot)?.before(number).await))
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Order {
    Submit { text: String },
    Interrupt,
    Answer { id: u64, answer: Answer },
    Mode { mode: Mode },
    Complete { query: String },
}

async fn command(
    State(server): Shared,
    Path((_, slot)): Path<(String, String)>,
    Json(order): Json<Order>,
) -> Result<StatusCode, StatusCode> {
    let sent = find(&server, &slot)?.send(match order {
        Order::Submit { text } => Command::Submit(text.into()),
        Order::Interrupt => Command::Interrupt,
        Order::Answer { id, answer } => Command::Answer(id, answer),
        Order::Mode { mode } => Command::Mode(mode),
        Order::Complete { query } => Command::Complete(query),
    });
    Ok(if sent { StatusCode::NO_CONTENT } else { StatusCode::GONE })
}

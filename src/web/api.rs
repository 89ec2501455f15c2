//! The requests that the page makes. Each path starts with the token, which `guard` has checked.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::feed::Feeds;
use super::live::Live;
use super::message::{ItemPage, Strings};
use super::sessions::{Sessions, Wanted};
use super::view;
use crate::protocol::{Answer, Command, Failure, FailureKind, Mode};
use crate::session::{self, Stored};
use crate::sys::off_thread;

/// What every request can use.
struct Server {
    sessions: Arc<Sessions>,
    feeds: Feeds,
}

type Shared = State<Arc<Server>>;

/// A failure, as the response that tells the page of it.
struct Refusal(Failure);

#[derive(Serialize)]
struct Opened {
    slot: String,
}

#[derive(Deserialize)]
struct NewName {
    name: String,
}

/// A tab, and the session that it wants to hear of.
#[derive(Deserialize)]
struct NewWatch {
    slot: String,
    tab: String,
}

/// What a tab wants of its session.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Order {
    Submit { text: String, tab: Option<String> },
    Interrupt,
    Withdraw,
    Answer { id: u64, answer: Answer },
    Mode { mode: Mode },
    Complete { query: String },
}

impl Server {
    fn live(&self, slot: &str) -> Result<Arc<Live>, StatusCode> {
        self.sessions.in_slot(slot).ok_or(StatusCode::NOT_FOUND)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            FailureKind::NoSession => StatusCode::NOT_FOUND,
            FailureKind::SessionInUse => StatusCode::CONFLICT,
            FailureKind::Usage => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(self.0)).into_response()
    }
}

pub fn routes(sessions: Arc<Sessions>) -> Router {
    Router::new()
        .route("/{token}/strings", get(strings))
        .route("/{token}/sessions", get(list))
        .route("/{token}/sessions/{id}", post(rename).delete(delete))
        .route("/{token}/open", post(open))
        .route("/{token}/live/{slot}", get(events).post(command))
        .route("/{token}/live/{slot}/before/{number}", get(older))
        .route("/{token}/feed/{feed}", get(feed))
        .route("/{token}/feed/{feed}/{watch}", post(add_watch).delete(remove_watch))
        .with_state(Arc::new(Server { sessions, feeds: Feeds::default() }))
}

/// For a page that has no session yet.
async fn strings() -> Json<Strings> {
    Json(view::strings())
}

async fn list(State(server): Shared) -> Result<Response, Refusal> {
    let layers = server.sessions.layers();
    Ok(Json(off_thread(move || session::list(&layers)).await?).into_response())
}

async fn rename(
    State(server): Shared,
    Path((_, id)): Path<(String, String)>,
    Json(NewName { name }): Json<NewName>,
) -> Result<StatusCode, Refusal> {
    let stored = Stored::open(server.sessions.layers()).await?;
    stored.rename(stored.with_id(id).await?, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn delete(
    State(server): Shared,
    Path((_, id)): Path<(String, String)>,
) -> Result<StatusCode, Refusal> {
    let layers = server.sessions.layers();
    let stored = Stored::open(layers.clone()).await?;
    let session = stored.with_id(id).await?;
    // On a task of its own, it goes on if the tab closes while the session is being stopped.
    let deleting = tokio::spawn(async move { stored.delete(session, &layers.home).await });
    deleting.await.map_err(|error| Failure::new(FailureKind::Crashed, error.to_string()))??;
    Ok(StatusCode::NO_CONTENT)
}

async fn open(State(server): Shared, Json(wanted): Json<Wanted>) -> Result<Json<Opened>, Refusal> {
    Ok(Json(Opened { slot: server.sessions.open(wanted).await?.slot.clone() }))
}

/// The batches of one session, on a connection of their own.
async fn events(
    State(server): Shared,
    Path((_, slot)): Path<(String, String)>,
) -> Result<Response, StatusCode> {
    let watch = server.live(&slot)?.watch(None);
    Ok(event_stream(stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch)))))
}

async fn feed(State(server): Shared, Path((_, name)): Path<(String, String)>) -> Response {
    let events = stream::unfold(server.feeds.open(name), async |(feed, mut events)| {
        Some((events.recv().await?, (feed, events)))
    });
    // Some browsers take a stream to be open only once it has had an event.
    event_stream(stream::iter(["open ".to_owned()]).chain(events))
}

fn event_stream(events: impl Stream<Item = impl AsRef<str>> + Send + 'static) -> Response {
    let events = events.map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)));
    Sse::new(events).keep_alive(sse::KeepAlive::default()).into_response()
}

async fn add_watch(
    State(server): Shared,
    Path((_, feed, watch)): Path<(String, String, String)>,
    Json(NewWatch { slot, tab }): Json<NewWatch>,
) -> Result<StatusCode, StatusCode> {
    let feed = server.feeds.find(&feed).ok_or(StatusCode::NOT_FOUND)?;
    feed.add(watch, server.live(&slot)?.watch(Some(tab)));
    Ok(StatusCode::NO_CONTENT)
}

async fn remove_watch(
    State(server): Shared,
    Path((_, feed, watch)): Path<(String, String, String)>,
) -> StatusCode {
    if let Some(feed) = server.feeds.find(&feed) {
        feed.remove(&watch);
    }
    StatusCode::NO_CONTENT
}

async fn older(
    State(server): Shared,
    Path((_, slot, number)): Path<(String, String, i64)>,
) -> Result<Json<ItemPage>, StatusCode> {
    Ok(Json(server.live(&slot)?.page_before(number).await))
}

async fn command(
    State(server): Shared,
    Path((_, slot)): Path<(String, String)>,
    Json(order): Json<Order>,
) -> Result<StatusCode, StatusCode> {
    let live = server.live(&slot)?;
    let was_open = match order {
        Order::Submit { text, tab } => live.submit(text, tab),
        Order::Interrupt => live.send(Command::Interrupt),
        Order::Withdraw => live.send(Command::Withdraw),
        Order::Answer { id, answer } => live.send(Command::Answer(id, answer)),
        Order::Mode { mode } => live.send(Command::Mode(mode)),
        Order::Complete { query } => live.send(Command::Complete(query)),
    };
    Ok(if was_open { StatusCode::NO_CONTENT } else { StatusCode::GONE })
}

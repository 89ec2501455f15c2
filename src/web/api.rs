//! The requests that the page makes. Each path starts with the token, which `guard` has checked.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::live::Live;
use super::message::ItemPage;
use crate::protocol::{Answer, Command, Mode};
use crate::session::{self, Opening, Which};
use crate::sys::{LockExt, LogErr, off_thread};

/// The sessions that tabs have open.
pub struct Sessions {
    /// How to open another. Its `which` holds for the first page that names no session.
    opening: Mutex<Opening>,
    open: Mutex<Vec<Arc<Live>>>,
}

/// The session that a tab asks for: by name, else by slot, else a new one.
#[derive(Deserialize)]
struct Wanted {
    slot: Option<String>,
    name: Option<String>,
}

#[derive(Serialize)]
struct Opened {
    slot: String,
}

/// What a tab wants of its session.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Order {
    Submit { text: String },
    Interrupt,
    Answer { id: u64, answer: Answer },
    Mode { mode: Mode },
    Complete { query: String },
}

impl Sessions {
    pub fn new(opening: Opening) -> Self {
        Self { opening: Mutex::new(opening), open: Mutex::default() }
    }

    pub async fn close(&self) {
        let open = self.open.locked().clone();
        futures_util::future::join_all(open.iter().map(|live| live.close())).await;
    }

    fn find(&self, slot: &str) -> Result<Arc<Live>, StatusCode> {
        let open = self.open.locked();
        open.iter().find(|live| live.slot == slot).cloned().ok_or(StatusCode::NOT_FOUND)
    }

    /// Tabs that name the same session share it.
    fn find_or_start(&self, wanted: Wanted) -> Arc<Live> {
        let mut open = self.open.locked();
        open.retain(|live| !live.is_closed());
        let found = open.iter().find(|live| match &wanted.name {
            Some(name) => live.has_name(name),
            None => wanted.slot.as_ref() == Some(&live.slot),
        });
        if let Some(live) = found {
            return live.clone();
        }
        let mut opening = self.opening.locked();
        let first = std::mem::take(&mut opening.which);
        let which = wanted.name.map_or(first, Which::Named);
        let live = Live::start(Opening { which, ..opening.clone() });
        open.push(live.clone());
        live
    }
}

pub fn routes(sessions: Arc<Sessions>) -> Router {
    Router::new()
        .route("/{token}/sessions", get(list))
        .route("/{token}/open", post(open))
        .route("/{token}/live/{slot}", get(events).post(command))
        .route("/{token}/live/{slot}/before/{number}", get(older))
        .with_state(sessions)
}

async fn list(State(sessions): State<Arc<Sessions>>) -> Response {
    let layers = sessions.opening.locked().layers.clone();
    match off_thread(move || session::list(&layers)).await.log_err() {
        Some(stored) => Json(stored).into_response(),
        None => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn open(State(sessions): State<Arc<Sessions>>, Json(wanted): Json<Wanted>) -> Json<Opened> {
    Json(Opened { slot: sessions.find_or_start(wanted).slot.clone() })
}

/// All that there is, and then each change. A tab that falls behind is cut off, and starts over.
async fn events(
    State(sessions): State<Arc<Sessions>>,
    Path((_, slot)): Path<(String, String)>,
) -> Result<Response, StatusCode> {
    let (snapshot, changes) = sessions.find(&slot)?.subscribe();
    let changes = stream::unfold(changes, async |mut changes| {
        let change = changes.recv().await.ok()?;
        Some((change, changes))
    });
    let batches = stream::iter([snapshot]).chain(changes);
    let events = batches.map(|batch| Ok::<_, Infallible>(sse::Event::default().data(&*batch)));
    Ok(Sse::new(events).keep_alive(sse::KeepAlive::default()).into_response())
}

async fn older(
    State(sessions): State<Arc<Sessions>>,
    Path((_, slot, number)): Path<(String, String, i64)>,
) -> Result<Json<ItemPage>, StatusCode> {
    Ok(Json(sessions.find(&slot)?.page_before(number).await))
}

async fn command(
    State(sessions): State<Arc<Sessions>>,
    Path((_, slot)): Path<(String, String)>,
    Json(order): Json<Order>,
) -> Result<StatusCode, StatusCode> {
    let command = match order {
        Order::Submit { text } => Command::Submit(text.into()),
        Order::Interrupt => Command::Interrupt,
        Order::Answer { id, answer } => Command::Answer(id, answer),
        Order::Mode { mode } => Command::Mode(mode),
        Order::Complete { query } => Command::Complete(query),
    };
    let was_open = sessions.find(&slot)?.send(command);
    Ok(if was_open { StatusCode::NO_CONTENT } else { StatusCode::GONE })
}

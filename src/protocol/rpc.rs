//! JSON-RPC, a message a line, with requests going both ways.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use crate::protocol::MAX_INPUT_BYTES;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID: i64 = -32600;
    pub const NO_METHOD: i64 = -32601;
    pub const BAD_PARAMETERS: i64 = -32602;
    pub const FAILED: i64 = -32603;
    /// Ours, for a peer that has gone.
    pub const CLOSED: i64 = -1;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), data: None }
    }
}

pub type Outcome = Result<Value, Error>;

pub struct Incoming {
    /// `None` for a notification.
    pub id: Option<Value>,
    pub method: String,
    pub parameters: Value,
}

pub struct Link {
    lines: RefCell<Option<mpsc::UnboundedSender<String>>>,
    writer: RefCell<Option<JoinHandle<()>>>,
    /// `None` once the peer has gone.
    waiting: RefCell<Option<HashMap<u64, oneshot::Sender<Outcome>>>>,
    requests: Cell<u64>,
}

impl Link {
    /// A line that is no message goes to `on_malformed`. The receiver ends when the peer does.
    pub fn connect(
        reader: impl AsyncRead + Unpin + 'static,
        mut writer: impl AsyncWrite + Unpin + 'static,
        on_malformed: fn(&Self, Value, Error),
    ) -> (Rc<Self>, mpsc::UnboundedReceiver<Incoming>) {
        let ((lines, mut outbox), (incoming, inbox)) =
            (mpsc::unbounded_channel::<String>(), mpsc::unbounded_channel());
        let writer = spawn_local(async move {
            while let Some(line) = outbox.recv().await
                && writer.write_all(line.as_bytes()).await.and(writer.flush().await).is_ok()
            {
            }
        });
        let link = Rc::new(Self {
            lines: Some(lines).into(),
            writer: Some(writer).into(),
            waiting: Some(HashMap::new()).into(),
            requests: Cell::new(0),
        });
        let own = link.clone();
        spawn_local(async move {
            let mut reader = BufReader::new(reader);
            while let Some(line) = read_line(&mut reader).await {
                match line.map_err(|error| (Value::Null, error)).and_then(|line| own.take(&line)) {
                    Ok(message) => {
                        message.into_iter().for_each(|message| _ = incoming.send(message))
                    }
                    Err((id, error)) => on_malformed(&own, id, error),
                }
            }
            own.waiting.take();
        });
        (link, inbox)
    }

    /// A response goes to whoever waits for it.
    fn take(&self, line: &[u8]) -> Result<Option<Incoming>, (Value, Error)> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let message: Value = serde_json::from_slice(line)
            .map_err(|error| (Value::Null, Error::new(Error::PARSE, error)))?;
        let id = message.get("id").filter(|id| id.is_string() || id.is_number()).cloned();
        let outcome =
            match (message["method"].as_str(), message.get("result"), message.get("error")) {
                (Some(method), ..) => {
                    return Ok(Some(Incoming {
                        id,
                        method: method.to_owned(),
                        parameters: message["params"].clone(),
                    }));
                }
                (_, _, Some(error)) if !error.is_null() => {
                    Err(Error::deserialize(error)
                        .unwrap_or_else(|_| Error::new(Error::FAILED, error)))
                }
                (_, Some(result), _) => Ok(result.clone()),
                _ => {
                    return Err((
                        id.unwrap_or_default(),
                        Error::new(Error::INVALID, "Neither a request nor a response"),
                    ));
                }
            };
        let waiting = id.and_then(|id| self.waiting.borrow_mut().as_mut()?.remove(&id.as_u64()?));
        waiting.map(|waiting| waiting.send(outcome));
        Ok(None)
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.lines.borrow().iter().for_each(|lines| _ = lines.send(format!("{message}\n")));
    }

    pub fn notify(&self, method: &str, parameters: Value) {
        self.send(json!({"method": method, "params": parameters}));
    }

    /// It is sent at once, whether or not the answer is awaited.
    pub fn request(
        &self,
        method: &str,
        parameters: Value,
    ) -> impl Future<Output = Outcome> + use<> {
        let ((sender, answer), id) =
            (oneshot::channel(), self.requests.replace(self.requests.get() + 1));
        self.waiting.borrow_mut().as_mut().map(|waiting| waiting.insert(id, sender));
        self.send(json!({"id": id, "method": method, "params": parameters}));
        async { answer.await.unwrap_or_else(|_| Err(Error::new(Error::CLOSED, ""))) }
    }

    pub fn respond(&self, id: Value, outcome: Outcome) {
        self.send(outcome.map_or_else(
            |error| json!({"id": id, "error": error}),
            |result| json!({"id": id, "result": result}),
        ));
    }

    /// Waits until all that was sent has been written.
    pub async fn close(&self) {
        self.lines.take();
        if let Some(writer) = self.writer.take() {
            _ = writer.await;
        }
    }
}

/// A line that is too long is read to its end, and not kept.
async fn read_line(
    reader: &mut BufReader<impl AsyncRead + Unpin>,
) -> Option<Result<Vec<u8>, Error>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        (&mut *reader)
            .take(MAX_INPUT_BYTES as u64)
            .read_until(b'\n', &mut line)
            .await
            .ok()
            .filter(|count| *count > 0)?;
        if line.len() < MAX_INPUT_BYTES || line.ends_with(b"\n") {
            return Some(if is_too_long {
                Err(Error::new(Error::INVALID, "The message is over 16 MiB"))
            } else {
                Ok(line)
            });
        }
        is_too_long = true;
    }
}

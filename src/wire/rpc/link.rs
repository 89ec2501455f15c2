//! The connection to one peer: a task that reads, one that writes, and the requests in flight.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use super::message::{Error, Id, Malformed, Message, Method, Request, from_value, to_value};
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;

type Waiter = oneshot::Sender<Result<Value, Error>>;

/// Our end of a connection. Sending never waits, and after the peer has gone it does nothing.
pub struct Link {
    /// `None` once we have closed it.
    outbox: RefCell<Option<mpsc::UnboundedSender<String>>>,
    writer: RefCell<Option<JoinHandle<()>>>,
    /// `None` once the peer has gone.
    waiting: RefCell<Option<HashMap<Id, Waiter>>>,
    next_id: Cell<u64>,
}

impl Link {
    /// A line that is no message goes to `on_malformed`. The receiver ends when the peer does.
    pub fn connect(
        reader: impl AsyncRead + Unpin + 'static,
        writer: impl AsyncWrite + Unpin + 'static,
        on_malformed: fn(&Self, Option<Id>, Error),
    ) -> (Rc<Self>, mpsc::UnboundedReceiver<Request>) {
        let (outbox, lines) = mpsc::unbounded_channel();
        let (requests, inbox) = mpsc::unbounded_channel();
        let link = Rc::new(Self {
            outbox: RefCell::new(Some(outbox)),
            writer: RefCell::new(Some(spawn_local(write_lines(lines, writer)))),
            waiting: RefCell::new(Some(HashMap::new())),
            next_id: Cell::new(0),
        });
        spawn_local(link.clone().listen(reader, requests, on_malformed));
        (link, inbox)
    }

    async fn listen(
        self: Rc<Self>,
        reader: impl AsyncRead + Unpin,
        requests: mpsc::UnboundedSender<Request>,
        on_malformed: fn(&Self, Option<Id>, Error),
    ) {
        let mut reader = BufReader::new(reader);
        while let Some(line) = read_line(&mut reader).await {
            if line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()) {
                continue;
            }
            match line.and_then(|line| Message::parse(&line)) {
                Ok(Message::Request(request)) => _ = requests.send(request),
                Ok(Message::Response { id, outcome }) => {
                    if let Some(waiter) = id.and_then(|id| self.take_waiter(&id)) {
                        _ = waiter.send(outcome);
                    }
                }
                Err(Malformed { id, error }) => on_malformed(&self, id, error),
            }
        }
        self.waiting.take();
    }

    fn take_waiter(&self, id: &Id) -> Option<Waiter> {
        self.waiting.borrow_mut().as_mut()?.remove(id)
    }

    fn send(&self, message: Message) {
        if let Some(outbox) = &*self.outbox.borrow() {
            _ = outbox.send(message.into_line());
        }
    }

    fn send_request<M: Method + Serialize>(&self, id: Option<Id>, params: M) {
        let method = M::NAME.to_owned();
        self.send(Message::Request(Request { id, method, params: to_value(params) }));
    }

    pub fn notify<M: Method<Response = ()> + Serialize>(&self, params: M) {
        self.send_request(None, params);
    }

    /// The request is sent at once, whether or not the response is awaited.
    pub fn request<M: Method + Serialize>(
        &self,
        params: M,
    ) -> impl Future<Output = Result<M::Response, Error>> + use<M> {
        let id = Id::Number(self.next_id.get().into());
        self.next_id.set(self.next_id.get() + 1);
        let (waiter, response) = oneshot::channel();
        if let Some(waiting) = &mut *self.waiting.borrow_mut() {
            waiting.insert(id.clone(), waiter);
        }
        self.send_request(Some(id), params);
        async {
            let result = response.await.map_err(|_| Error::new(Error::CLOSED, ""))??;
            from_value(&result)
                .map_err(|error| Error::new(Error::PARSE, format!("{}: {error}", M::NAME)))
        }
    }

    pub fn respond(&self, id: Id, result: impl Serialize) {
        self.send(Message::Response { id: Some(id), outcome: Ok(to_value(result)) });
    }

    /// The id is `None` for a line that was too broken to have one.
    pub fn fail(&self, id: Option<Id>, error: Error) {
        self.send(Message::Response { id, outcome: Err(error) });
    }

    /// Answers a request with an error. A notification gets no answer.
    pub fn refuse(&self, request: &Request, error: Error) {
        if request.id.is_some() {
            self.fail(request.id.clone(), error);
        }
    }

    /// Waits until all that was sent has been written.
    pub async fn close(&self) {
        self.outbox.take();
        if let Some(writer) = self.writer.take() {
            writer.await.log_err();
        }
    }
}

async fn write_lines(
    mut lines: mpsc::UnboundedReceiver<String>,
    mut writer: impl AsyncWrite + Unpin,
) {
    while let Some(line) = lines.recv().await {
        if writer.write_all(line.as_bytes()).await.is_err() || writer.flush().await.is_err() {
            return;
        }
    }
}

/// `None` at the end of the input. A line that is too long is read to its end, and not kept.
async fn read_line(
    reader: &mut BufReader<impl AsyncRead + Unpin>,
) -> Option<Result<Vec<u8>, Malformed>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        let mut limited = (&mut *reader).take(MAX_INPUT_BYTES as u64);
        if limited.read_until(b'\n', &mut line).await.log_err()? == 0 {
            return None;
        }
        if line.len() == MAX_INPUT_BYTES && !line.ends_with(b"\n") {
            is_too_long = true;
        } else if is_too_long {
            return Some(Err(Malformed::new(Error::INVALID, "The message is over 16 MiB")));
        } else {
            return Some(Ok(line));
        }
    }
}

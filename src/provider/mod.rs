//! Talking to a model: one request, its stream, and trying again.

mod chat;
mod fault;
mod framing;
mod http;

use std::time::{Duration, Instant};

use serde_json::Value;

pub use fault::{Fault, Kind};
use framing::Framer;

use crate::config::Model;
use crate::i18n::t;
use crate::protocol::{Call, MAX_INPUT_BYTES, Reply, Request, Stop, text};

/// The silence that ends a stream once it has begun. Before that, a local model may take minutes.
const STALL: Duration = Duration::from_secs(300);

pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// All deltas so far are void, and another attempt follows after this pause.
    Retry(String, Duration),
}

/// One wire protocol.
trait Dialect {
    fn path(&self, model: &Model) -> String;
    fn body(&self, model: &Model, request: &Request) -> Value;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds a reply from the events of one stream.
trait Decoder {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault>;
    /// Fails if the stream ended without saying so.
    fn finish(&mut self, reply: &mut Reply) -> Result<(), Fault>;
}

pub struct Client {
    pub model: Model,
    dialect: &'static dyn Dialect,
    http: http::Http,
}

/// A request in its wire form.
pub struct Body(pub String);

impl Client {
    pub fn new(model: Model) -> Self {
        Self { model, dialect: &chat::Chat, http: http::Http::default() }
    }

    pub fn body(&self, request: &Request) -> Body {
        Body(self.dialect.body(&self.model, request).to_string())
    }

    /// Dropping the future drops the connection.
    pub async fn complete(
        &self,
        body: Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<Reply, Fault> {
        let mut failures = 0;
        loop {
            let fault = match self.attempt(&body, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            failures += 1;
            let Some(pause) = fault.pause_after(failures) else { return Err(fault) };
            on_delta(Delta::Retry(
                t!("provider.retry", cause = fault.message, attempt = failures + 1),
                pause,
            ));
            tokio::time::sleep(pause).await;
        }
    }

    pub async fn attempt(
        &self,
        body: &Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<Reply, Fault> {
        let started = Instant::now();
        let mut request = self
            .http
            .client(&self.model.base_url)?
            .post(self.model.url(&self.dialect.path(&self.model)));
        if let Some(key) = &self.model.key {
            request = request.bearer_auth(&key.value);
        }
        let mut response =
            http::send(request.header("content-type", "application/json").body(body.0.clone()))
                .await?;
        let mut stream = Stream::new(self.dialect);
        loop {
            let patience = if stream.has_begun() { STALL } else { STALL * 12 };
            let chunk = tokio::time::timeout(patience, response.chunk())
                .await
                .map_err(|_| Fault::passing(t!("provider.stalled")))?;
            let Some(chunk) = chunk? else { break };
            stream.feed(&chunk, on_delta)?;
        }
        let reply = stream.finish(on_delta)?;
        Ok(Reply {
            model: self.model.name.clone(),
            millis: started.elapsed().as_millis() as u64,
            ..reply
        })
    }
}

/// A response body on its way to being a reply.
struct Stream {
    framer: Framer,
    decoder: Box<dyn Decoder>,
    reply: Reply,
    /// How much of the text and of the reasoning has been passed on.
    told: (usize, usize),
}

impl Stream {
    fn new(dialect: &dyn Dialect) -> Self {
        Self {
            framer: Framer::default(),
            decoder: dialect.decoder(),
            reply: Reply::default(),
            told: (0, 0),
        }
    }

    fn has_begun(&self) -> bool {
        self.told != (0, 0) || !self.reply.calls.is_empty()
    }

    fn feed(&mut self, bytes: &[u8], on_delta: &mut impl FnMut(Delta)) -> Result<(), Fault> {
        let fed = self.framer.feed(bytes, &mut |data| self.decoder.event(data, &mut self.reply));
        self.tell(on_delta);
        let arguments: usize = self.reply.calls.iter().map(|call| call.arguments.len()).sum();
        if self.told.0 + self.told.1 + arguments > 2 * MAX_INPUT_BYTES {
            return Err(Fault::new(Kind::Refused, t!("provider.endless")));
        }
        fed
    }

    fn tell(&mut self, on_delta: &mut impl FnMut(Delta)) {
        let Reply { text, reasoning, .. } = &self.reply;
        if let Some(new) = reasoning.get(self.told.1..).filter(|new| !new.is_empty()) {
            on_delta(Delta::Reasoning(new));
        }
        if let Some(new) = text.get(self.told.0..).filter(|new| !new.is_empty()) {
            on_delta(Delta::Text(new));
        }
        self.told = (text.len(), reasoning.len());
    }

    fn finish(mut self, on_delta: &mut impl FnMut(Delta)) -> Result<Reply, Fault> {
        self.framer.finish(&mut |data| self.decoder.event(data, &mut self.reply))?;
        self.decoder.finish(&mut self.reply)?;
        self.tell(on_delta);
        let cut = self.reply.stop == Stop::Length;
        for Call { id, arguments, .. } in &mut self.reply.calls {
            if !cut && matches!(arguments.trim(), "" | "null") {
                *arguments = "{}".to_owned();
            }
            if id.is_empty() {
                *id = new_call_id();
            }
        }
        Ok(self.reply)
    }
}

pub fn new_call_id() -> String {
    format!("call_{}", text::random_id(12))
}

/// A field's text, or nothing where it is missing or no string.
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 40)
}

fn parse_event(data: &str) -> Result<Value, Fault> {
    serde_json::from_str(data)
        .map_err(|_| Fault::passing(t!("provider.garbled", start = text::one_line(data, 80))))
}

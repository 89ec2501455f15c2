//! Getting a reply from one model: the request, its rewording if it is refused, and the retries.

use std::cell::{Ref, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::Response;
use tokio::time::timeout;

use super::cache::ModelCache;
use super::discovery;
use super::error::{Kind, ProviderError};
use super::error_body;
use super::http::Http;
use super::inflow::Inflow;
use super::pace::Pacer;
use super::patience::{self, Patience};
use super::profile::{Facts, Profile};
use super::quirk::{Quirk, Quirks};
use super::registry::dialect_for;
use super::stream::{Delta, Stream};
use super::tags::TagParser;
use crate::config::{Model, Price};
use crate::protocol::{Message, Reply, Request, Result, Tariff, Wire};
use crate::text::t;

/// The silence after which a stream is given up. Before its first token it has twice as long.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);
/// A model on a laptop may take this long to read a prompt, or to write a call that its server
/// holds back.
const LOCAL_STALL_TIMEOUT: Duration = Duration::from_secs(3600);
/// The wait for the end of the body once the reply is whole. A body that is read to its end leaves
/// the connection fit for the next request.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// One model at one endpoint. Several agents on a thread may use it at once.
pub struct Client {
    /// Only what refusals teach ever changes, and it is never borrowed across an `await`.
    profile: RefCell<Profile>,
    http: Http,
    cache: Option<ModelCache>,
}

/// A request in its wire form.
#[derive(PartialEq)]
pub struct Body {
    pub json: String,
    /// The names of the tools that it offers.
    tools: Vec<String>,
}

impl Client {
    /// A client that knows only what the settings say.
    pub fn new(model: Model) -> Self {
        Self {
            http: Http::new(model.endpoint.clone()),
            profile: RefCell::new(Profile::new(model, Facts::default())),
            cache: None,
        }
    }

    /// A client that knows what the model can do. A model with no name is given one.
    pub async fn discover(mut model: Model, home: &Path) -> Result<Self> {
        if model.name.is_empty() {
            model.name = discovery::default_model(&model, home).await?;
        }
        let http = Http::new(model.endpoint.clone());
        let cache = ModelCache::new(home, &model);
        let facts = discovery::facts(&http, &model, &cache).await;
        Ok(Self { profile: RefCell::new(Profile::new(model, facts)), http, cache: Some(cache) })
    }

    pub fn model(&self) -> Ref<'_, Model> {
        Ref::map(self.profile.borrow(), |profile| &profile.model)
    }

    /// The context window, in tokens.
    pub fn window(&self) -> u64 {
        self.profile.borrow().window()
    }

    /// Whether the server would cut a prompt that is too long, and say nothing.
    pub fn truncates(&self) -> bool {
        self.profile.borrow().facts.truncates
    }

    /// Whether the provider says that the model takes no images.
    pub fn is_blind(&self) -> bool {
        self.profile.borrow().is_blind()
    }

    /// The price of a request of this size, if it is known.
    pub fn price(&self, input_tokens: u64) -> Option<Price> {
        self.profile.borrow().price(input_tokens)
    }

    pub fn tariff(&self) -> Tariff {
        self.profile.borrow().tariff()
    }

    /// What to tell the user, if the model is asked for another effort than they set.
    pub fn effort_notice(&self) -> Option<String> {
        let profile = self.profile.borrow();
        let wanted = profile.model.thinking?.effort();
        let used = profile.thinking()?.effort();
        let model = &profile.model.name;
        (used != wanted).then(|| t!("provider.effort", model = model, wanted = wanted, used = used))
    }

    /// Words a request for this model.
    pub fn body(&self, request: &Request) -> Body {
        Body {
            json: dialect_for(self.http.endpoint.wire).body(&self.profile.borrow(), request),
            tools: request.tools.iter().map(|tool| tool.name.clone()).collect(),
        }
    }

    /// Streams a reply, and tries again after an error that may pass.
    ///
    /// `render` gives the request through [`Self::body`], and is called again where the server asks
    /// for another wording. Dropping the future drops the connection.
    pub async fn complete(
        &self,
        render: impl Fn() -> Body,
        mut patience: Patience,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<Reply, ProviderError> {
        loop {
            let error = match self.attempt(&render, on_delta).await {
                Ok((reply, quirks)) => {
                    self.keep_quirks(&quirks, on_delta);
                    return Ok(reply);
                }
                Err(error) => error,
            };
            if self.lower_output_cap(&error, on_delta) {
                continue;
            }
            let Some(pause) = patience.pause_after(&error, &self.http.endpoint) else {
                return Err(error);
            };
            let cause = error.message.trim_end_matches('.');
            let message = t!("provider.retry", cause = cause, attempt = patience.attempt());
            on_delta(Delta::Retry(message, pause));
            tokio::time::sleep(pause).await;
        }
    }

    /// One question with no tools and no history, and no waiting to try again.
    pub async fn ask(&self, system: &str, question: String) -> Result<Reply, ProviderError> {
        let message = Message::user(question);
        let request = Request { system, messages: vec![&message], ..Request::default() };
        self.send_once(&request).await
    }

    pub(super) async fn send_once(&self, request: &Request<'_>) -> Result<Reply, ProviderError> {
        // Nobody would be told of a quirk, so it is left for a turn to find.
        let (reply, _) = self.attempt(&|| self.body(request), &mut |_| {}).await?;
        Ok(reply)
    }

    /// Asks for no more output than the account can pay for, if the error says how much that is.
    /// Returns whether that changes the request.
    fn lower_output_cap(&self, error: &ProviderError, on_delta: &mut impl FnMut(Delta)) -> bool {
        let Some(affordable) = error_body::affordable_output(&error.message) else { return false };
        if self.profile.borrow().output_cap().is_some_and(|cap| cap <= affordable) {
            return false;
        }
        self.profile.borrow_mut().affordable_output = Some(affordable);
        on_delta(Delta::Notice(t!("provider.affordable", tokens = affordable)));
        true
    }

    /// Sends the request, and rewords it for as long as a refusal suggests how.
    /// Returns the reply, and the quirks with which the request was accepted.
    ///
    /// The quirks on trial belong to this attempt alone. No other request sees them, and an attempt
    /// that fails or is dropped leaves none behind.
    async fn attempt(
        &self,
        render: &impl Fn() -> Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<(Reply, Quirks), ProviderError> {
        let mut quirks = self.profile.borrow().facts.quirks.clone();
        loop {
            let error = match self.exchange(self.render_with(&quirks, render), on_delta).await {
                Ok(reply) => return Ok((reply, quirks)),
                Err(error) => error,
            };
            let Some(quirk) = self.next_quirk(&error, &quirks, render) else { return Err(error) };
            quirks.insert(quirk);
        }
    }

    /// Renders the request as if the model had just these quirks. There is no `await` between
    /// putting them in and taking them out, so only `render` can see them.
    fn render_with(&self, quirks: &Quirks, render: &impl Fn() -> Body) -> Body {
        let known = std::mem::replace(&mut self.profile.borrow_mut().facts.quirks, quirks.clone());
        let body = render();
        self.profile.borrow_mut().facts.quirks = known;
        body
    }

    /// The first quirk that a refusal hints at and that changes the request.
    fn next_quirk(
        &self,
        error: &ProviderError,
        tried: &Quirks,
        render: &impl Fn() -> Body,
    ) -> Option<Quirk> {
        if !matches!(error.kind, Kind::Refused | Kind::NotFound) {
            return None;
        }
        let refused = self.render_with(tried, render);
        for quirk in Quirk::hinted_by(&error.message) {
            let mut quirks = tried.clone();
            if quirks.insert(quirk) && self.render_with(&quirks, render) != refused {
                return Some(quirk);
            }
        }
        None
    }

    /// Keeps the quirks that worked for later requests, and tells the user what the new ones cost.
    fn keep_quirks(&self, quirks: &Quirks, on_delta: &mut impl FnMut(Delta)) {
        let new = quirks - &self.profile.borrow().facts.quirks;
        if new.is_empty() {
            return;
        }
        self.profile.borrow_mut().facts.quirks.extend(&new);
        if new.contains(&Quirk::CommonEfforts)
            && let Some(notice) = self.effort_notice()
        {
            on_delta(Delta::Notice(notice));
        }
        let Profile { model, facts, .. } = &*self.profile.borrow();
        for what in new.iter().filter_map(|quirk| quirk.loss(model)) {
            on_delta(Delta::Notice(t!("provider.dropped", model = model.name, what = what)));
        }
        if let Some(cache) = &self.cache {
            let mut lasting = facts.clone();
            lasting.quirks.retain(|quirk| quirk.is_lasting());
            cache.write(&lasting);
        }
    }

    /// One HTTP request and its response.
    async fn exchange(
        &self,
        body: Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<Reply, ProviderError> {
        let started = Instant::now();
        let endpoint = &self.http.endpoint;
        let dialect = dialect_for(endpoint.wire);
        // The vendors with a protocol of their own parse their models' output themselves.
        let is_native = endpoint.vendor().is_some_and(|vendor| vendor.wire != Wire::Chat);
        let tags = (!is_native).then(|| TagParser::new(body.tools));
        let mut stream = Stream::new(dialect, tags);

        let path = dialect.path(&self.model());
        let sending = timeout(self.silence_limit(&stream), self.http.send(&path, Some(body.json)));
        let response = sending.await.map_err(|_| ProviderError::stalled())?;
        if !response.as_ref().is_err_and(|error| error.kind == Kind::Unreachable) {
            patience::note_answer(endpoint);
        }
        let response = response?;
        let received = self.receive(response, &mut stream, on_delta).await;
        let mut reply = match received.and_then(|()| stream.finish(on_delta)) {
            Ok(reply) => reply,
            Err(error) if stream.has_begun() => return Err(error.in_mid_reply()),
            Err(error) => return Err(error),
        };
        let profile = self.profile.borrow();
        reply.model = profile.model.name.clone();
        reply.millis = started.elapsed().as_millis() as u64;
        if let Some(opaque) = &mut reply.opaque {
            opaque.origin = profile.origin();
        }
        // What a provider says that it charged beats any price but the user's own.
        if let Some(usage) = reply.usage
            && (reply.cost.is_none() || profile.model.price.is_some())
        {
            reply.cost = profile.price(usage.input).map(|price| price.of(usage));
        }
        Ok(reply)
    }

    /// Feeds the whole response to `stream`.
    async fn receive(
        &self,
        response: Response,
        stream: &mut Stream,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<(), ProviderError> {
        let mut inflow = Inflow::of(response);
        let mut pacer = Pacer::new();
        loop {
            let asked = Instant::now();
            let chunk = match timeout(self.silence_limit(stream), inflow.next()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return Ok(()),
                _ if stream.is_closed() => return Ok(()),
                Ok(Err(error)) => return Err(error.into()),
                Err(_) => return Err(ProviderError::stalled()),
            };
            let waited = asked.elapsed();
            stream.feed(&chunk, on_delta)?;
            pacer.pause_if_fast(waited).await;
        }
    }

    /// How long to wait for more of this stream.
    fn silence_limit(&self, stream: &Stream) -> Duration {
        let is_own_server = self.http.endpoint.base_url.scheme() == "http";
        let usual = if is_own_server { LOCAL_STALL_TIMEOUT } else { STALL_TIMEOUT };
        if stream.is_closed() {
            DRAIN_TIMEOUT
        } else if stream.has_begun() {
            self.model().stall.unwrap_or(usual)
        } else {
            2 * usual
        }
    }
}

//! Talking to a model: one request, its stream, and trying again.

mod anthropic;
mod chat;
mod dialect;
mod discovery;
mod embedding;
mod fault;
mod framing;
mod gemini;
mod http;
mod ollama;
mod pace;
mod responses;
mod stream;
mod tags;
mod target;
#[cfg(test)]
mod tests;

use std::cell::{Ref, RefCell};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

pub use discovery::Listed;
use discovery::Memo;
pub use embedding::Embedder;
pub use fault::{Fault, Kind};
use http::Http;
pub use http::client_for;
use stream::Stream;
use tags::Tags;
use target::{Facts, Quirk, Target};

use crate::config::{Endpoint, Model};
use crate::protocol::{Message, Reply, Request, Result, Wire};
use crate::text::{self, t};

const STALL: Duration = Duration::from_secs(300);
/// A model on a laptop may take this long to read a prompt, or to write a call that its server holds back.
const LOCAL_STALL: Duration = Duration::from_secs(3600);
/// A body that is read to its end leaves the connection fit for the next request.
const LINGER: Duration = Duration::from_secs(1);
/// Starts the id of a call that came without one.
const OUR_ID: &str = "elpis_";

pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// All deltas so far are void, and another attempt follows after this pause.
    Retry(String, Duration),
    Notice(String),
}

pub struct Client {
    target: RefCell<Target>,
    http: Http,
    memo: Option<Memo>,
}

/// A request in its wire form.
#[derive(PartialEq)]
pub struct Body {
    pub json: String,
    tools: Vec<String>,
}

/// The provider's chat models, the most suitable first.
pub async fn list_models(endpoint: &Endpoint) -> Result<Vec<Listed>, Fault> {
    let mut models = discovery::models(&Http::new(endpoint.clone())).await?;
    models.retain(|model| discovery::is_for_chat(&model.name));
    Ok(models)
}

impl Client {
    /// Knows only what the settings say.
    pub fn new(model: Model) -> Self {
        Self {
            http: Http::new(model.endpoint.clone()),
            target: Target { model, facts: Facts::default() }.into(),
            memo: None,
        }
    }

    /// Gives the model a name if it has none, and finds out what it can do.
    pub async fn discover(mut model: Model, home: &Path) -> Result<Self> {
        if model.name.is_empty() {
            model.name = choose(&model, home).await?;
        }
        let (memo, lasting) = (Memo::new(home, &model), discovery::is_worth_remembering(&model));
        let mut client = Self::new(model);
        let target = client.target.get_mut();
        let known: Option<Facts> = memo.read();
        let is_told = target.model.window.is_some()
            && matches!(target.model.endpoint.wire, Wire::Chat | Wire::Responses);
        target.facts = match known {
            Some(known) if lasting => known,
            known if is_told => known.unwrap_or_default(),
            known => {
                let found = discovery::facts(&client.http, &target.model.name).await;
                found.iter().filter(|_| lasting).for_each(|facts| memo.write(facts));
                Facts { quirks: known.unwrap_or_default().quirks, ..found.unwrap_or_default() }
            }
        };
        Ok(Self { memo: Some(memo), ..client })
    }

    pub fn model(&self) -> Ref<'_, Model> {
        Ref::map(self.target.borrow(), |target| &target.model)
    }

    pub fn window(&self) -> u64 {
        self.target.borrow().window()
    }

    /// It would cut a prompt that is too long, and say nothing.
    pub fn truncates(&self) -> bool {
        self.target.borrow().facts.truncates
    }

    pub fn is_blind(&self) -> bool {
        self.target.borrow().facts.sees == Some(false)
    }

    pub fn body(&self, request: &Request) -> Body {
        let json =
            dialect::of(self.http.endpoint.wire).body(&self.target.borrow(), request).to_string();
        Body { json, tools: request.tools.iter().map(|tool| tool.name.clone()).collect() }
    }

    /// `render` words the request anew where the server asks for that. Dropping the future drops the connection.
    pub async fn complete(
        &self,
        render: impl Fn() -> Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<Reply, Fault> {
        let mut failures = 0;
        loop {
            let fault = match self.attempt(&render, on_delta).await {
                Ok((reply, cures)) => {
                    self.keep_quirks(cures, on_delta);
                    return Ok(reply);
                }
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

    /// One question with no tools and no history, and no waiting to try again.
    pub async fn ask(&self, system: &str, question: String) -> Result<Reply, Fault> {
        let message = Message::user(question);
        let request = Request { system, messages: vec![&message], ..Request::default() };
        // Nobody would be told of a quirk, so it is left for a turn to find.
        self.attempt(&|| self.body(&request), &mut |_| {}).await.map(|(reply, _)| reply)
    }

    /// Whether the endpoint, the key and the name work together.
    pub async fn probe(&self) -> Result<()> {
        let answered = self.ask("Answer in one word.", "Say OK.".to_owned()).await;
        answered.map(drop).map_err(|fault| fault.explain(&self.model()))
    }

    /// With the quirks that it took to get the reply.
    async fn attempt(
        &self,
        render: &impl Fn() -> Body,
        on_delta: &mut impl FnMut(Delta),
    ) -> Result<(Reply, BTreeSet<Quirk>), Fault> {
        let before = self.target.borrow().facts.quirks.clone();
        loop {
            let sent = self.exchange(render(), on_delta).await;
            if !sent.as_ref().is_err_and(|fault| self.mend(fault, render)) {
                let quirks = &mut self.target.borrow_mut().facts.quirks;
                let cures = &*quirks - &before;
                *quirks = before;
                return sent.map(|reply| (reply, cures));
            }
        }
    }

    /// Takes on the first quirk that the refusal hints at and that changes the request.
    fn mend(&self, fault: &Fault, render: &impl Fn() -> Body) -> bool {
        if !matches!(fault.kind, Kind::Refused | Kind::NotFound) {
            return false;
        }
        let (refused, said) = (render(), fault.message.to_lowercase());
        let hinted = Quirk::SIGNS
            .into_iter()
            .filter(|(_, signs)| signs.iter().any(|sign| said.contains(sign)));
        hinted.map(|(quirk, _)| quirk).any(|quirk| {
            let is_new = self.target.borrow_mut().facts.quirks.insert(quirk);
            let helps = is_new && render() != refused;
            if is_new && !helps {
                self.target.borrow_mut().facts.quirks.remove(&quirk);
            }
            helps
        })
    }

    fn keep_quirks(&self, cures: BTreeSet<Quirk>, on_delta: &mut impl FnMut(Delta)) {
        if cures.is_empty() {
            return;
        }
        self.target.borrow_mut().facts.quirks.extend(&cures);
        let target = self.target.borrow();
        for what in cures.iter().filter_map(|quirk| quirk.loss(&target.model)) {
            on_delta(Delta::Notice(t!("provider.dropped", model = target.model.name, what = what)));
        }
        // These are about one conversation, or one picture, as often as about the model.
        let mut lasting = target.facts.clone();
        lasting.quirks.retain(|quirk| !matches!(quirk, Quirk::NoEcho | Quirk::NoImages));
        self.memo.iter().for_each(|memo| memo.write(&lasting));
    }

    async fn exchange(&self, body: Body, on_delta: &mut impl FnMut(Delta)) -> Result<Reply, Fault> {
        let (started, endpoint, model) =
            (Instant::now(), &self.http.endpoint, self.model().clone());
        let usual = if endpoint.base_url.scheme() == "http" { LOCAL_STALL } else { STALL };
        let stalled = |_| Fault::passing(t!("provider.stalled"));
        // The vendors with a protocol of their own parse their models' output themselves.
        let is_native = endpoint.vendor().is_some_and(|vendor| vendor.wire != Wire::Chat);
        let dialect = dialect::of(endpoint.wire);
        let mut stream = Stream::new(dialect, (!is_native).then(|| Tags::new(body.tools)));
        let path = dialect.path(&model.name);
        let mut response = tokio::time::timeout(2 * usual, self.http.send(&path, Some(body.json)))
            .await
            .map_err(stalled)??;
        let mut pace = pace::Pace::default();
        loop {
            let patience = match (stream.is_closed(), stream.has_begun()) {
                (true, _) => LINGER,
                (_, true) => model.stall.unwrap_or(usual),
                _ => 2 * usual,
            };
            match tokio::time::timeout(patience, pace.next(response.chunk())).await {
                Ok(Ok(Some(chunk))) => stream.feed(&chunk, on_delta)?,
                Ok(Err(error)) if !stream.is_closed() => return Err(error.into()),
                Err(late) if !stream.is_closed() => return Err(stalled(late)),
                _ => break,
            }
        }
        let mut reply = stream.finish(on_delta)?;
        reply.opaque.iter_mut().for_each(|opaque| opaque.origin = self.target.borrow().origin());
        let cost =
            model.price.zip(reply.usage).map(|(price, usage)| price.of(usage)).or(reply.cost);
        Ok(Reply { model: model.name, millis: started.elapsed().as_millis() as u64, cost, ..reply })
    }
}

async fn choose(model: &Model, home: &Path) -> Result<String> {
    let memo = Some(Memo::new(home, model)).filter(|_| discovery::is_worth_remembering(model));
    if let Some(name) = memo.as_ref().and_then(Memo::read) {
        return Ok(name);
    }
    let listed = list_models(&model.endpoint).await.map_err(|fault| fault.explain(model))?;
    let none = || {
        crate::protocol::Failure::settings(t!(
            "model.none_listed",
            address = model.endpoint.address(),
            prefix = model.prefix
        ))
    };
    let name = listed.into_iter().next().ok_or_else(none)?.name;
    memo.iter().for_each(|memo| memo.write(&name));
    Ok(name)
}

pub fn new_call_id() -> String {
    format!("{OUR_ID}{}", text::random_id(12))
}

//! A scripted model server. It is strict: a history that a real provider would refuse gets a 400.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use super::checks::{PATIENCE, eventually};
use super::request::{Request, Wire};
use super::rules;
use super::step::{Ending, Raw, Step, fail, raw, say};

pub trait Connection: Read + Write {}
impl<T: Read + Write> Connection for T {}

type Script = Box<dyn FnMut(&Request) -> Step + Send>;

#[derive(Default)]
struct State {
    /// The next answers. Once they are used up, the script answers.
    steps: VecDeque<Step>,
    script: Option<Script>,
    /// The answers to requests that are not for a model's reply, by path.
    pages: HashMap<String, Script>,
    requests: Vec<Request>,
    /// Why a real provider would have refused each request that was refused.
    refused: Vec<String>,
    hung_up: usize,
    is_lenient: bool,
}

/// Dropping it fails the test if it had to refuse a request.
pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::downgrade(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                stream.set_nodelay(true).unwrap();
                stream.set_read_timeout(Some(PATIENCE * 2)).unwrap();
                thread::spawn(move || serve(&mut &stream, &state));
            }
        });
        server
    }

    /// For connections that arrive some other way.
    pub fn handler(&self) -> impl Fn(&mut dyn Connection) + use<> {
        let state = Arc::downgrade(&self.state);
        move |stream| {
            if let Some(state) = state.upgrade() {
                serve(stream, &state);
            }
        }
    }

    /// Only requests for our own model are checked: other agents word theirs in their own ways.
    pub fn be_lenient(&self) {
        self.state.lock().unwrap().is_lenient = true;
    }

    /// Answers every request for this path with this body.
    pub fn page(&self, path: &str, body: Value) {
        self.page_with(path, move |_| raw(200, "", &body.to_string()));
    }

    pub fn page_with(&self, path: &str, script: impl FnMut(&Request) -> Step + Send + 'static) {
        self.state.lock().unwrap().pages.insert(path.to_owned(), Box::new(script));
    }

    /// Sets the next answers. After these the script answers, or without one, "Done."
    pub fn play(&self, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().steps = steps.into_iter().collect();
    }

    /// Sets the script, which answers whenever no step is waiting.
    pub fn answer_with(&self, script: impl FnMut(&Request) -> Step + Send + 'static) {
        self.state.lock().unwrap().script = Some(Box::new(script));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    pub fn last(&self) -> Request {
        self.state.lock().unwrap().requests.last().cloned().unwrap()
    }

    /// Waits for the request with this number, counted from 1, and returns it.
    #[track_caller]
    pub fn await_requests(&self, count: usize) -> Request {
        assert!(eventually(|| self.count() >= count), "{} requests, not {count}", self.count());
        self.requests().swap_remove(count - 1)
    }

    /// How many hanging streams the client has dropped.
    pub fn hung_up(&self) -> usize {
        self.state.lock().unwrap().hung_up
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let refused = std::mem::take(&mut self.state.lock().unwrap().refused);
        self.state = Arc::default();
        // A connection wakes the listener, which finds the state gone and ends.
        _ = TcpStream::connect(self.url.trim_start_matches("http://"));
        assert!(
            thread::panicking() || refused.is_empty(),
            "a real provider would refuse: {refused:?}"
        );
    }
}

fn receive(stream: &mut dyn Connection) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers = lines.join("\n").to_lowercase();
    let length =
        headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let body = if headers.contains("x-www-form-urlencoded") {
        let form =
            reqwest::Url::parse(&format!("form:?{}", String::from_utf8_lossy(&body))).ok()?;
        form.query_pairs().into_owned().collect()
    } else {
        serde_json::from_slice(&body).unwrap_or_default()
    };
    Some(Request { path: lines.first()?.split(' ').nth(1)?.to_owned(), headers, body })
}

/// Answers one request. `None` means that the client left early.
fn serve(stream: &mut dyn Connection, state: &Mutex<State>) -> Option<()> {
    let request = receive(stream)?;
    let (step, serial) = choose(&request, &mut state.lock().unwrap());
    if let Some(Raw { status, headers, body }) = &step.raw {
        write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}").ok()?;
    } else {
        stream.write_all(b"HTTP/1.1 200 X\r\nconnection: close\r\n\r\n").ok()?;
        send_events(stream, &step, &Wire::of(&request)?.events(&request, &step, serial))?;
    }
    if step.ending == Ending::Hang {
        _ = stream.read(&mut [0]).ok()?;
        state.lock().unwrap().hung_up += 1;
    }
    Some(())
}

fn send_events(stream: &mut dyn Connection, step: &Step, events: &[String]) -> Option<()> {
    for (at, event) in events.iter().enumerate() {
        if let Some(gate) = &step.gate
            && at == events.len() / 2
        {
            eventually(|| gate.load(Ordering::Relaxed));
        }
        thread::sleep(step.pace);
        stream.write_all(event.as_bytes()).ok()?;
    }
    Some(())
}

/// The answer to a request, and the request's number, from which the ids of calls are made.
fn choose(request: &Request, state: &mut State) -> (Step, usize) {
    let Some(wire) = Wire::of(request) else {
        let path = request.path.split('?').next().unwrap();
        return match state.pages.get_mut(path) {
            Some(script) => (script(request), 0),
            None => (fail(404, "no such path"), 0),
        };
    };
    state.requests.push(request.clone());
    let is_checked = !state.is_lenient || request.body["model"] == "scripted";
    let step = if is_checked && let Err(why) = rules::check(wire, request) {
        state.refused.push(why.clone());
        fail(400, &why)
    } else if let Some(step) = state.steps.pop_front() {
        step
    } else if let Some(script) = &mut state.script {
        script(request)
    } else {
        say("Done.")
    };
    (step, state.requests.len())
}

//! A scripted model server. It is strict: a history that a real provider would refuse gets a 400.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Wire, eventually, rules};

pub trait Connection: Read + Write {}
impl<T: Read + Write> Connection for T {}

/// One response.
#[derive(Clone, Default)]
pub struct Step {
    pub text: String,
    pub reasoning: String,
    /// Names, and arguments as text.
    pub calls: Vec<(String, String)>,
    pub ending: Ending,
    /// The server reads no more tokens than this, and says nothing.
    pub window: Option<usize>,
    /// A status, extra header lines and a body, in place of a reply.
    raw: Option<(u16, String, String)>,
    /// Half-way through, wait for this.
    gate: Option<Arc<AtomicBool>>,
    pace: Duration,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Clean,
    Length,
    /// The connection closes with no end signal.
    Cut,
    /// The stream stays open until the client leaves.
    Hang,
}

pub fn say(text: &str) -> Step {
    Step { text: text.to_owned(), ..Step::default() }
}

pub fn call(tool: &str, arguments: Value) -> Step {
    Step::default().and(tool, arguments)
}

pub fn shell(command: &str) -> Step {
    call("run_terminal_cmd", json!({"command": command}))
}

pub fn read(path: &str) -> Step {
    call("read_file", json!({"path": path}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Step {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

pub fn create(path: &str, content: &str) -> Step {
    call("create_file", json!({"path": path, "content": content}))
}

pub fn fail(status: u16, message: &str) -> Step {
    raw(status, "retry-after: 0\r\n", &json!({"error": {"message": message}}).to_string())
}

pub fn raw(status: u16, headers: &str, body: &str) -> Step {
    Step { raw: Some((status, headers.to_owned(), body.to_owned())), ..Step::default() }
}

impl Step {
    /// Another call in the same response. A string is sent as it is, so it can be bad JSON.
    pub fn and(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((
            tool.to_owned(),
            arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned),
        ));
        self
    }

    pub fn with(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.to_owned(), ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub fn gated(self, gate: &Arc<AtomicBool>) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn paced(self, micros: u64) -> Self {
        Self { pace: Duration::from_micros(micros), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// In lower case, a line each.
    pub headers: String,
    pub body: Value,
}

impl Request {
    pub fn text(&self) -> String {
        self.body.to_string()
    }

    pub fn messages(&self) -> &[Value] {
        ["messages", "input", "contents"]
            .iter()
            .find_map(|field| self.body[field].as_array())
            .unwrap()
    }

    pub fn results(&self) -> Vec<String> {
        let results = self.messages().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

type Script = Box<dyn FnMut(&Request) -> Step + Send>;

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    script: Option<Script>,
    /// By path, the answers to what is no conversation.
    pages: std::collections::HashMap<String, Script>,
    requests: Vec<Request>,
    refused: Vec<String>,
    hung_up: usize,
    is_lenient: bool,
}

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
            for (stream, state) in
                listener.incoming().flatten().map_while(|stream| Some((stream, state.upgrade()?)))
            {
                stream.set_nodelay(true).unwrap();
                stream.set_read_timeout(Some(super::PATIENCE * 2)).unwrap();
                thread::spawn(move || serve(&mut &stream, &state));
            }
        });
        server
    }

    /// For connections that arrive some other way.
    pub fn handler(&self) -> impl Fn(&mut dyn Connection) + use<> {
        let state = Arc::downgrade(&self.state);
        move |stream| _ = state.upgrade().map(|state| serve(stream, &state))
    }

    /// Only requests for our own model are checked: other agents word theirs in their own ways.
    pub fn be_lenient(&self) {
        self.state.lock().unwrap().is_lenient = true;
    }

    pub fn page(&self, path: &str, body: Value) {
        self.page_with(path, move |_| raw(200, "", &body.to_string()));
    }

    pub fn page_with(&self, path: &str, script: impl FnMut(&Request) -> Step + Send + 'static) {
        self.state.lock().unwrap().pages.insert(path.to_owned(), Box::new(script));
    }

    /// After these, every answer is "Done."
    pub fn play(&self, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().steps = steps.into_iter().collect();
    }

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
    Some(Request {
        path: lines.first()?.split(' ').nth(1)?.to_owned(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn serve(stream: &mut dyn Connection, state: &Mutex<State>) -> Option<()> {
    let request = receive(stream)?;
    let (step, serial) = choose(&request, &mut state.lock().unwrap());
    let (status, headers, body) = step.raw.clone().unwrap_or((200, String::new(), String::new()));
    write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}").ok()?;
    let events = if step.raw.is_some() {
        Vec::new()
    } else {
        Wire::of(&request)?.events(&request, &step, serial)
    };
    for (at, event) in events.iter().enumerate() {
        if let Some(gate) = step.gate.as_ref().filter(|_| at == events.len() / 2) {
            eventually(|| gate.load(Ordering::Relaxed));
        }
        thread::sleep(step.pace);
        stream.write_all(event.as_bytes()).ok()?;
    }
    if step.ending == Ending::Hang {
        _ = stream.read(&mut [0]).ok()?;
        state.lock().unwrap().hung_up += 1;
    }
    Some(())
}

fn choose(request: &Request, state: &mut State) -> (Step, usize) {
    let Some(wire) = Wire::of(request) else {
        let page = request.path.split('?').next().and_then(|path| state.pages.get_mut(path));
        return (page.map_or_else(|| fail(404, "no such path"), |script| script(request)), 0);
    };
    state.requests.push(request.clone());
    let is_checked = !state.is_lenient || request.body["model"] == "scripted";
    let step = match if is_checked { rules::check(wire, request) } else { Ok(()) } {
        Ok(()) => state
            .steps
            .pop_front()
            .or_else(|| state.script.as_mut().map(|script| script(request)))
            .unwrap_or_else(|| say("Done.")),
        Err(why) => {
            state.refused.push(why.clone());
            fail(400, &why)
        }
    };
    (step, state.requests.len())
}

//! An editor's side of `elpis acp`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::site::{Site, binary};

/// An editor that dismisses every question, once it has no `clicks` left.
pub struct Editor {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// All that elpis has said.
    pub heard: String,
    /// The names of the buttons that answer the next questions.
    pub clicks: VecDeque<String>,
}

impl Editor {
    pub fn start(site: &Site, flags: &[&str]) -> Self {
        Self::start_as(site, &[&["acp"], flags].concat())
    }

    /// The client of any command that speaks JSON-RPC.
    pub fn start_as(site: &Site, arguments: &[&str]) -> Self {
        let mut child = site.program(&binary(), arguments).stdin(Stdio::piped()).spawn().unwrap();
        Self {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            heard: String::new(),
            clicks: VecDeque::new(),
        }
    }

    pub fn send(&mut self, messages: &[Value]) {
        let text: String = messages.iter().map(|message| format!("{message}\n")).collect();
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn answer(&mut self) -> Value {
        loop {
            let line = self.lines.next().unwrap().unwrap();
            self.heard += &line;
            let message: Value = serde_json::from_str(&line).unwrap();
            match message["method"].as_str() {
                None => return message,
                Some("session/request_permission") => {
                    let result = self.click(&message["params"]["options"]);
                    self.send(&[json!({"id": message["id"], "result": result})]);
                }
                Some(_) => {}
            }
        }
    }

    fn click(&mut self, options: &Value) -> Value {
        let Some(name) = self.clicks.pop_front() else { return json!({}) };
        let option = options.as_array().unwrap().iter().find(|option| option["name"] == *name);
        json!({"outcome": {"outcome": "selected", "optionId": option.unwrap()["optionId"]}})
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.send(&[json!({"id": 1, "method": method, "params": parameters})]);
        self.answer()
    }

    /// Starts a session, and returns its id.
    pub fn open(&mut self, site: &Site) -> Value {
        self.request("session/new", json!({"cwd": site.work}))["result"]["sessionId"].clone()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Waits for elpis to end, and returns all that it said.
    pub fn leave(mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        self.heard
    }
}

pub fn prompt(session: &Value, text: &str) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})
}

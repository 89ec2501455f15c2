//! An editor's side of `elpis acp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::site::{ELPIS, Site};

/// An editor that says no to every question.
pub struct Editor {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// All that elpis has said.
    pub heard: String,
}

impl Editor {
    pub fn start(site: &Site, flags: &[&str]) -> Self {
        let mut child =
            site.program(ELPIS, &[&["acp"], flags].concat()).stdin(Stdio::piped()).spawn().unwrap();
        Self {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            heard: String::new(),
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
                    self.send(&[json!({"id": message["id"], "result": {}})])
                }
                Some(_) => {}
            }
        }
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

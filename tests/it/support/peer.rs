//! A scripted program that speaks JSON lines on its standard streams. The script runs in the test,
//! and the program is a shell that only carries the lines to and from it.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// The scripted program, and all that its runs have been sent.
pub struct Peer {
    /// The bash script that stands for the program.
    pub script: String,
    heard: Arc<Mutex<Vec<Value>>>,
}

/// The connection to one run of the program.
pub struct Line {
    reader: BufReader<TcpStream>,
    heard: Arc<Mutex<Vec<Value>>>,
}

impl Peer {
    /// `on_message` is given each message of each run of the program.
    pub fn start(on_message: impl Fn(&Value, &mut Line) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & exec cat >&3",
            listener.local_addr().unwrap().port()
        );
        let peer = Self { script, heard: Arc::default() };
        let on_message = Arc::new(on_message);
        let heard = peer.heard.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                stream.set_nodelay(true).unwrap();
                let mut line = Line { reader: BufReader::new(stream), heard: heard.clone() };
                let on_message = on_message.clone();
                std::thread::spawn(move || {
                    while let Some(message) = line.receive() {
                        on_message(&message, &mut line);
                    }
                });
            }
        });
        peer
    }

    /// Its entry in `mcp.json`.
    pub fn entry(&self) -> Value {
        json!({"command": "bash", "args": ["-c", self.script]})
    }

    /// The parameters of each message with this method.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        self.heard
            .lock()
            .unwrap()
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }
}

impl Line {
    fn receive(&mut self) -> Option<Value> {
        let mut text = String::new();
        self.reader.read_line(&mut text).ok()?;
        let message: Value = serde_json::from_str(&text).ok()?;
        self.heard.lock().unwrap().push(message.clone());
        Some(message)
    }

    pub fn write(&mut self, text: &str) {
        self.write_bytes(format!("{text}\n").as_bytes());
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        _ = self.reader.get_mut().write_all(bytes);
    }

    pub fn answer(&mut self, request: &Value, result: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
    }

    /// Answers with an error, unless this is a notification.
    pub fn refuse(&mut self, request: &Value, code: i64, message: &str) {
        if !request["id"].is_null() {
            let error = json!({"code": code, "message": message});
            self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "error": error}).to_string());
        }
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": parameters}).to_string());
    }

    /// Sends a request, and waits for its result. That is null if the connection ends first.
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.write(
            &json!({"jsonrpc": "2.0", "id": "ours", "method": method, "params": parameters})
                .to_string(),
        );
        while let Some(message) = self.receive() {
            if message["id"] == "ours" {
                return message["result"].clone();
            }
        }
        Value::Null
    }

    pub fn die(&mut self) {
        _ = self.reader.get_ref().shutdown(Shutdown::Both);
    }
}

//! A scripted program that speaks JSON lines on its standard streams. The script runs in the test,
//! and the program is a shell that only carries the lines to and from it.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct Peer {
    pub script: String,
    heard: Arc<Mutex<Vec<Value>>>,
}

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
        let (peer, on_message) = (Self { script, heard: Arc::default() }, Arc::new(on_message));
        let heard = peer.heard.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                stream.set_nodelay(true).unwrap();
                let (mut line, on_message) = (
                    Line { reader: BufReader::new(stream), heard: heard.clone() },
                    on_message.clone(),
                );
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
        serde_json::from_str(&text)
            .ok()
            .inspect(|message: &Value| self.heard.lock().unwrap().push(message.clone()))
    }

    pub fn write(&mut self, text: &str) {
        _ = self.reader.get_mut().write_all(format!("{text}\n").as_bytes());
    }

    pub fn answer(&mut self, request: &Value, result: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
    }

    pub fn refuse(&mut self, request: &Value, code: i64, message: &str) {
        if !request["id"].is_null() {
            self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}}).to_string());
        }
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": parameters}).to_string());
    }

    /// Returns the result.
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.write(
            &json!({"jsonrpc": "2.0", "id": "ours", "method": method, "params": parameters})
                .to_string(),
        );
        std::iter::from_fn(|| self.receive())
            .find(|message| message["id"] == "ours")
            .unwrap_or_default()["result"]
            .clone()
    }

    pub fn die(&mut self) {
        _ = self.reader.get_ref().shutdown(Shutdown::Both);
    }
}

/// Runs the calling test again in a network namespace that has only loopback. True in that run.
pub fn in_own_network() -> bool {
    if std::env::var_os("ELPIS_TEST_ISOLATED").is_some() {
        return true;
    }
    let ran = std::process::Command::new("unshare")
        .args(if rustix::process::geteuid().is_root() {
            &["--net"][..]
        } else {
            &["--net", "--map-root-user"]
        })
        .args(["sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "--ignored", "--nocapture", std::thread::current().name().unwrap()])
        .env("ELPIS_TEST_ISOLATED", "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success() && report.contains("1 passed"), "{report}");

    false
}

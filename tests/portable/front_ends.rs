//! The browser's server, editors, and the plain chat.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::site::Site;
use crate::support::checks::{has, has_all};
use crate::support::step::say;

#[test]
fn the_page_is_served() {
    let site = Site::new();
    let mut elpis = site.command(&["ui", "--no-open"]).spawn().unwrap();
    let printed = BufReader::new(elpis.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = reqwest::Url::parse(&printed).unwrap();
    let host = address.authority();
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET {} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n", address.path())
        .unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    elpis.kill().unwrap();
    elpis.wait().unwrap();
    has_all(page, &["200 OK", "<html"]);
}

#[test]
fn an_editor_gets_an_answer() {
    let site = Site::new();
    site.server.play([say("Hello.")]);
    let mut elpis = site.command(&["acp"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = elpis.stdin.take().unwrap();
    let mut lines = BufReader::new(elpis.stdout.take().unwrap()).lines();
    let mut request = |method: &str, parameters: Value| {
        let message =
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": parameters});
        writeln!(input, "{message}").unwrap();
        loop {
            let message: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            if message["id"] == method {
                return message["result"].clone();
            }
        }
    };
    request("initialize", json!({"protocolVersion": 1}));
    let session = request("session/new", json!({"cwd": site.work, "mcpServers": []}));
    let prompt =
        json!({"sessionId": session["sessionId"], "prompt": [{"type": "text", "text": "hi"}]});
    assert_eq!(request("session/prompt", prompt)["stopReason"], "end_turn");
    drop(input);
    assert!(elpis.wait().unwrap().success());
}

#[test]
fn a_prompt_is_taken_from_a_pipe() {
    let site = Site::new();
    site.server.play([say("Hello.")]);
    let mut elpis = site.command(&["exec", "review"]).stdin(Stdio::piped()).spawn().unwrap();
    elpis.stdin.take().unwrap().write_all("第一行\r\n".as_bytes()).unwrap();
    assert_eq!(elpis.wait_with_output().unwrap().stdout, b"Hello.\n");
    has(site.server.last().text(), "第一行");
}

//! A client against a server: quirks that several requests share, and streams that break off.

use std::cell::Cell;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::support::{chunk, model_at};
use crate::protocol::{Request, Wire};
use crate::provider::client::Client;
use crate::provider::error::Kind;
use crate::provider::patience::Patience;
use crate::provider::stream::Delta;

/// A server, and a client of it that has a temperature set.
async fn connect() -> (TcpListener, Client) {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut model = model_at(Wire::Chat, &format!("http://{}", server.local_addr().unwrap()));
    model.temperature = Some(0.5);
    (server, Client::new(model))
}

/// Reads the next request, and leaves it unanswered.
async fn receive(server: &TcpListener) -> TcpStream {
    let (mut socket, _) = server.accept().await.unwrap();
    let mut request = Vec::new();
    while !request.ends_with(b"]}") {
        assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
    }
    socket
}

async fn respond(mut socket: TcpStream, status: u16, body: &str) {
    let response = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
    socket.write_all(response.as_bytes()).await.unwrap();
}

async fn refuse_temperature(socket: TcpStream) {
    respond(socket, 400, "temperature is not supported").await;
}

async fn answer(socket: TcpStream) {
    respond(socket, 200, &chunk(json!({"content": "t"}), "stop").to_string()).await;
}

fn sends_temperature(client: &Client) -> bool {
    client.body(&Request::default()).json.contains("temperature")
}

#[tokio::test]
async fn a_quirk_on_trial_is_neither_shared_nor_left_behind() {
    let (server, client) = connect().await;
    let serve = async {
        refuse_temperature(receive(&server).await).await;
        let _reworded = receive(&server).await;
        assert!(sends_temperature(&client));
    };
    tokio::select! {
        reply = client.ask("", String::new()) => panic!("{reply:?}"),
        () = serve => {}
    }
    assert!(sends_temperature(&client));
}

#[tokio::test]
async fn a_request_recovers_from_a_refusal_that_another_has_already_met() {
    let (server, client) = connect().await;
    let notices = Cell::new(0);
    let complete = async || {
        let mut count_notices = |delta: Delta| {
            if matches!(delta, Delta::Notice(_)) {
                notices.set(notices.get() + 1);
            }
        };
        let patience = Patience::new(false, None);
        client
            .complete(|| client.body(&Request::default()), patience, &mut count_notices)
            .await
            .unwrap();
    };
    let serve = async {
        let slow = receive(&server).await;
        refuse_temperature(receive(&server).await).await;
        answer(receive(&server).await).await;
        while notices.get() == 0 {
            tokio::task::yield_now().await;
        }
        refuse_temperature(slow).await;
        answer(receive(&server).await).await;
    };
    tokio::join!(complete(), complete(), serve);
    assert_eq!(notices.get(), 1);
    assert!(!sends_temperature(&client));
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_spoilt_only_once_it_has_been_paid_for() {
    let (server, client) = connect().await;
    for (text, kind) in [("", Kind::Transient(None)), ("Half", Kind::Spoilt)] {
        let body = format!("data: {}\n\n", chunk(json!({"content": text}), ""));
        let serve = async { respond(receive(&server).await, 200, &body).await };
        let (reply, ()) = tokio::join!(client.ask("", String::new()), serve);
        assert_eq!(reply.unwrap_err().kind, kind);
    }
}

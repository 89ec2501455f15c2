//! One command's proxy. It tunnels a CONNECT, and passes on one plain request a connection.

use std::io;
use std::rc::Rc;

use reqwest::Url;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use super::dial::{DialError, Dialed, Gatekeeper, Refusal, dial};
use super::http::{Head, malformed};
use super::relay::{Link, pass_on};
use super::task::Task;
use crate::policy::{Endpoint, Host};
use crate::sys::LogErr;

/// The variables by which programs find a proxy. Each is set in both cases.
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// Servers in the sandbox are reached directly.
const DIRECT: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";

/// What is said of a host, before the cause.
pub const UNREACHED: &str = "is allowed, but could not be reached";

/// A listening proxy. Dropping it ends its connections.
pub struct Proxy {
    pub port: u16,
    _task: Task,
}

impl Proxy {
    pub(super) fn new(listener: TcpListener, gatekeeper: Rc<dyn Gatekeeper>) -> io::Result<Self> {
        let port = listener.local_addr()?.port();
        let task =
            Task::serving(listener, move |client| Box::pin(serve(client, gatekeeper.clone())));
        Ok(Self { port, _task: task })
    }

    /// For a sandbox that has no loopback of its own, and may connect to this port only.
    pub fn on_machine(gatekeeper: Rc<dyn Gatekeeper>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Self::new(TcpListener::from_std(listener)?, gatekeeper)
    }

    /// What sends a command's programs here.
    pub fn variables(&self) -> Vec<(String, String)> {
        let url = format!("http://127.0.0.1:{}", self.port);
        let mut variables = vec![("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())];
        let mut set = |name: &str, value: &str| {
            variables.push((name.to_owned(), value.to_owned()));
            variables.push((name.to_lowercase(), value.to_owned()));
        };
        for name in PROXY_VARIABLES {
            set(name, &url);
        }
        set("NO_PROXY", DIRECT);
        variables
    }
}

async fn serve(client: TcpStream, gatekeeper: Rc<dyn Gatekeeper>) -> io::Result<()> {
    let mut client = Link::new(client)?;
    let Ok(request) = Head::read(&mut client.reader).await else {
        let why = "the request is malformed, or its headers are over 64 KiB";
        return turn_down(client, "400 Bad Request", why).await;
    };
    let is_tunnel = request.word(0) == "CONNECT";
    let Some((url, endpoint)) = target(&request, is_tunnel) else {
        return turn_down(client, "400 Bad Request", "this is a proxy for HTTP and CONNECT").await;
    };
    match dial(&endpoint, url.scheme(), &*gatekeeper).await {
        Ok(server) if is_tunnel => tunnel(client, server).await,
        Ok(server) => forward(client, server, request, &url).await,
        Err(DialError::Refused(Refusal(why))) => turn_down(client, "403 Forbidden", &why).await,
        Err(DialError::Failed(error)) => {
            let why = format!("{endpoint} {UNREACHED}: {error}");
            gatekeeper.note(&Refusal(why.clone()));
            turn_down(client, "502 Bad Gateway", &why).await
        }
    }
}

fn target(request: &Head, is_tunnel: bool) -> Option<(Url, Endpoint)> {
    let url = if is_tunnel {
        Url::parse(&format!("https://{}", request.word(1))).ok()?
    } else {
        Url::parse(request.word(1)).ok().filter(|url| url.scheme() == "http")?
    };
    let host = Host::parse(url.host_str()?)?;
    let port = url.port_or_known_default()?;
    Some((url, Endpoint { host, port }))
}

async fn turn_down(mut client: Link, status: &str, why: &str) -> io::Result<()> {
    let body = format!("elpis: {why}\n");
    let mut response = Head::new(format!("HTTP/1.1 {status}"));
    response.set("Content-Type", "text/plain");
    response.set("Content-Length", body.len().to_string());
    response.make_last();
    response.write(&mut client.writer).await?;
    client.writer.write_all(body.as_bytes()).await?;
    client.writer.shutdown().await?;
    // Closing on an unread body would reset the connection, and the answer could be lost.
    tokio::io::copy(&mut client.reader, &mut tokio::io::sink()).await?;
    Ok(())
}

async fn tunnel(mut client: Link, server: Dialed) -> io::Result<()> {
    let Dialed { link: mut server, detour } = server;
    if let Some(detour) = detour {
        let mut request = Head::new(format!("CONNECT {} HTTP/1.1", detour.endpoint));
        request.set("Host", detour.endpoint.to_string());
        if let Some(authorization) = detour.authorization {
            request.set("Proxy-Authorization", authorization);
        }
        request.write(&mut server.writer).await?;
        let response = Head::read(&mut server.reader).await?;
        if !response.word(1).starts_with('2') {
            let status = format!("{} From the user's own proxy", response.word(1));
            return turn_down(client, &status, &response.first_line).await;
        }
    }
    client.writer.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    client.join(server).await
}

async fn forward(mut client: Link, server: Dialed, mut request: Head, url: &Url) -> io::Result<()> {
    let Dialed { link: mut server, detour } = server;
    request.make_last();
    let host = url.host_str().ok_or_else(malformed)?;
    request.set("Host", url.port().map_or(host.to_owned(), |port| format!("{host}:{port}")));
    let mut path = url.path().to_owned();
    if let Some(query) = url.query() {
        path = format!("{path}?{query}");
    }
    if let Some(detour) = detour {
        path = format!("http://{}{path}", detour.endpoint);
        if let Some(authorization) = detour.authorization {
            request.set("Proxy-Authorization", authorization);
        }
    }
    request.first_line = format!("{} {path} {}", request.word(0), request.word(2));
    let body = request.settle_body()?;
    request.write(&mut server.writer).await?;

    let sending = async {
        // A server may answer before it has taken the whole body.
        body.pass_on(&mut client.reader, &mut server.writer).await.log_err();
        std::future::pending().await
    };
    let receiving = async {
        let mut response = Head::read(&mut server.reader).await?;
        while response.word(1).starts_with('1') {
            response.write(&mut client.writer).await?;
            response = Head::read(&mut server.reader).await?;
        }
        response.make_last();
        response.write(&mut client.writer).await?;
        pass_on(&mut server.reader, &mut client.writer).await
    };
    tokio::select! {
        received = receiving => received,
        never = sending => never,
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_request_survives_fuzzing() {
        let samples = [
            "CONNECT [::1]:443 HTTP/1.1\r\nHost: a\r\n\r\n",
            "POST http://u@a.example:80/b?c HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi",
            "PUT http://0x7f.1/ HTTP/1.1\nTransfer-Encoding: chunked\n\n2;x\r\nhi\r\n0\r\n\r\n",
        ];
        crate::text::fuzz::run(&samples, |text| {
            let mut from = text.as_bytes();
            let mut passed = Vec::new();
            let passing = async {
                let mut request = Head::read(&mut from).await?;
                target(&request, request.word(0) == "CONNECT");
                let body = request.settle_body()?;
                request.write(&mut passed).await?;
                // What is passed on is one head, however the original was spelt.
                let mut again = &passed[..];
                assert_eq!(Head::read(&mut again).await.unwrap().first_line, request.first_line);
                assert!(again.is_empty());
                body.pass_on(&mut from, &mut passed).await
            };
            assert!(passing.now_or_never().is_some());
        });
    }
}

//! From an endpoint to a connection: judging its name, finding its addresses, judging those, and
//! connecting to the very ones that were judged.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::select_ok;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use super::relay::Link;
use crate::policy::{Endpoint, Host};
use crate::sys::LogErr;
use crate::sys::sandbox::OwnPort;

pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
const CONNECTING: Duration = Duration::from_secs(30);
/// How long one address is tried alone before the next joins in.
const HEAD_START: Duration = Duration::from_millis(250);
/// Behind a proxy, this machine may be unable to resolve any name.
const RESOLVING_BEHIND_PROXY: Duration = Duration::from_secs(1);

/// The user's own `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.
static USERS_PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

/// Why a connection is not made, in English for the command and the model.
#[derive(Clone, PartialEq)]
pub struct Refusal(pub String);

/// Whoever decides where one command may connect.
#[async_trait(?Send)]
pub trait Gatekeeper {
    /// May wait for the user. `name` is the host that resolved to this endpoint, if one did.
    async fn admit(&self, endpoint: &Endpoint, name: Option<&Host>) -> Result<(), Refusal>;
    /// Whether its command is still running.
    fn is_on_duty(&self) -> bool;
    /// Refuses only what a rule denies.
    fn screen(&self, endpoint: &Endpoint) -> Result<(), Refusal>;
    /// Hears of a connection that failed for another reason than its own decision.
    fn note(&self, refusal: &Refusal);
}

/// Why there is no connection.
pub enum DialError {
    Refused(Refusal),
    Failed(io::Error),
}

impl From<Refusal> for DialError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<io::Error> for DialError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

/// A connection towards an endpoint.
pub struct Dialed {
    pub link: Link,
    /// Set if the link goes to the user's own proxy.
    pub detour: Option<Detour>,
}

/// What the user's own proxy has to be told.
pub struct Detour {
    pub endpoint: Endpoint,
    pub authorization: Option<Vec<u8>>,
}

/// The way to an endpoint that has been admitted.
pub struct Route {
    endpoint: Endpoint,
    pub addresses: Vec<SocketAddr>,
    /// The user's own, if the connection goes through it.
    pub proxy: Option<Intercept>,
}

/// `scheme` chooses among the user's proxies.
pub async fn dial(
    wanted: &Endpoint,
    scheme: &str,
    gatekeeper: &dyn Gatekeeper,
) -> Result<Dialed, DialError> {
    let Route { endpoint, addresses, proxy } = route(wanted, scheme, gatekeeper).await?;
    let Some(proxy) = proxy else {
        return Ok(Dialed { link: connect(addresses).await?, detour: None });
    };
    let authorization = proxy.basic_auth().map(|value| value.as_bytes().to_vec());
    let link = connect_to_proxy(&proxy).await?;
    Ok(Dialed { link, detour: Some(Detour { endpoint, authorization }) })
}

pub async fn route(
    wanted: &Endpoint,
    scheme: &str,
    gatekeeper: &dyn Gatekeeper,
) -> Result<Route, DialError> {
    // A name is judged before it is looked up, since a lookup can carry data out too.
    admit(wanted, None, gatekeeper).await?;
    let mut proxy = users_proxy(wanted, scheme);
    let mut addresses = if proxy.is_some() {
        let found = timeout(RESOLVING_BEHIND_PROXY, resolve(wanted)).await;
        found.log_err().and_then(LogErr::log_err).unwrap_or_default()
    } else {
        resolve(wanted).await?
    };
    let mut endpoint = wanted.clone();
    if let Some(host) = narrow(&mut addresses)
        && host != wanted.host
    {
        endpoint.host = host;
        admit(&endpoint, Some(&wanted.host), gatekeeper).await?;
        proxy = proxy.and(users_proxy(&endpoint, scheme));
    }
    for address in &addresses {
        gatekeeper.screen(&Endpoint { host: Host::at(address.ip()), port: wanted.port })?;
    }
    Ok(Route { endpoint, addresses, proxy })
}

async fn admit(
    endpoint: &Endpoint,
    name: Option<&Host>,
    gatekeeper: &dyn Gatekeeper,
) -> Result<(), Refusal> {
    if endpoint.host == Host::Localhost && OwnPort::is_marked(endpoint.port) {
        let refusal = Refusal(format!("{endpoint} is elpis's own port, which no rule opens"));
        gatekeeper.note(&refusal);
        return Err(refusal);
    }
    gatekeeper.admit(endpoint, name).await
}

fn users_proxy(endpoint: &Endpoint, scheme: &str) -> Option<Intercept> {
    if endpoint.host == Host::Localhost {
        return None;
    }
    USERS_PROXIES.intercept(&format!("{scheme}://{endpoint}").parse().ok()?)
}

async fn resolve(endpoint: &Endpoint) -> io::Result<Vec<SocketAddr>> {
    let at = |address| SocketAddr::new(address, endpoint.port);
    Ok(match &endpoint.host {
        Host::Localhost => LOOPBACK.map(at).into(),
        Host::Address(address) => vec![at(*address)],
        Host::Name(name) => lookup_host((name.as_str(), endpoint.port)).await?.collect(),
    })
}

/// Keeps the public addresses. If there are none, it keeps those of one private host, and returns
/// that host to be judged.
fn narrow(addresses: &mut Vec<SocketAddr>) -> Option<Host> {
    let is_public = |address: &SocketAddr| !Host::at(address.ip()).is_private();
    if addresses.iter().any(is_public) {
        addresses.retain(is_public);
        return None;
    }
    // The lowest, so that a name with several is judged the same way each time.
    let host = Host::at(addresses.iter().min()?.ip());
    addresses.retain(|address| Host::at(address.ip()) == host);
    Some(host)
}

async fn connect_to_proxy(proxy: &Intercept) -> io::Result<Link> {
    let uri = proxy.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other("the user's own proxy is not an http:// one"));
    }
    let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    let connecting = async { connect(lookup_host(address).await?.collect()).await };
    connecting.await.map_err(|error| io::Error::other(format!("the user's own proxy: {error}")))
}

/// Takes the first of the addresses to answer.
async fn connect(addresses: Vec<SocketAddr>) -> io::Result<Link> {
    let mut attempts = Vec::new();
    for (address, place) in addresses.into_iter().zip(0..) {
        attempts.push(Box::pin(async move {
            // Loopback answers or refuses at once, so it needs no head start.
            if place > 0 && !address.ip().is_loopback() {
                sleep(HEAD_START * place).await;
            }
            TcpStream::connect(address).await
        }));
    }
    if attempts.is_empty() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (stream, _) = timeout(CONNECTING, select_ok(attempts)).await??;
    Link::new(stream)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_addresses_that_are_judged_are_kept() {
        for (found, judged, kept) in [
            ("10.0.0.1:80 192.0.2.1:80", None, 1),
            ("10.0.0.2:80 10.0.0.1:80", Some("10.0.0.1"), 1),
            ("[::1]:80 127.0.0.1:80 192.168.0.1:80", Some("localhost"), 2),
            ("[::ffff:169.254.1.1]:80", Some("169.254.1.1"), 1),
        ] {
            let mut addresses = found.split(' ').map(|text| text.parse().unwrap()).collect();
            let host = narrow(&mut addresses).map(|host| host.to_string());
            assert_eq!((host.as_deref(), addresses.len()), (judged, kept), "{found}");
        }
    }
}

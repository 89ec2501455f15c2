//! Hosts and ports, and the patterns by which `network(…)` rules name them.

use std::fmt;
use std::net::IpAddr;

use crate::protocol::Effect;

/// What stands in a rule in place of a tool's name.
pub(super) const NETWORK: &str = "network";

/// A host, in the one spelling by which it is judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Host {
    /// This machine, by any loopback address or name.
    Localhost,
    Address(IpAddr),
    /// In lower case, with no dot at the end.
    Name(String),
}

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub host: Host,
    pub port: u16,
}

/// The pattern of a `network` rule.
#[derive(Clone, Debug)]
pub(super) struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    Any,
    /// The names that end in this, which starts with a dot.
    Under(String),
    Only(Host),
}

impl Host {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(inner) = text.strip_prefix('[') {
            return Some(Self::at(IpAddr::V6(inner.strip_suffix(']')?.parse().ok()?)));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if let Ok(address) = name.parse() {
            return Some(Self::at(IpAddr::V4(address)));
        }
        if name == "localhost" || name.ends_with(".localhost") {
            return Some(Self::Localhost);
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let is_label = |label: &str| !label.is_empty() && label.chars().all(is_allowed);
        (name.len() <= 253 && name.split('.').all(is_label)).then_some(Self::Name(name))
    }

    pub fn at(address: IpAddr) -> Self {
        let address = address.to_canonical();
        // A connection to the unspecified address arrives at this machine.
        if address.is_loopback() || address.is_unspecified() {
            Self::Localhost
        } else {
            Self::Address(address)
        }
    }

    /// Whether it is this machine, or on a private or link-local network.
    pub fn is_private(&self) -> bool {
        match self {
            Self::Localhost => true,
            Self::Address(IpAddr::V4(address)) => {
                let is_shared = matches!(address.octets(), [0, ..] | [100, 64..128, ..]);
                address.is_private() || address.is_link_local() || is_shared
            }
            Self::Address(IpAddr::V6(address)) => {
                address.is_unique_local() || address.is_unicast_link_local()
            }
            Self::Name(_) => false,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Localhost => write!(out, "localhost"),
            Self::Address(IpAddr::V4(address)) => write!(out, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(out, "[{address}]"),
            Self::Name(name) => write!(out, "{name}"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

impl HostPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let hosts = if host == "*" {
            Hosts::Any
        } else if let Some(domain) = host.strip_prefix("*.") {
            let Host::Name(domain) = Host::parse(domain)? else { return None };
            Hosts::Under(format!(".{domain}"))
        } else {
            Hosts::Only(Host::parse(host)?)
        };
        Some(Self { hosts, port })
    }

    /// A private address is allowed only by a rule that names it.
    pub fn covers(&self, endpoint: &Endpoint, effect: Effect) -> bool {
        let covers_host = match &self.hosts {
            Hosts::Any => effect != Effect::Allow || !endpoint.host.is_private(),
            Hosts::Under(end) => matches!(&endpoint.host, Host::Name(name) if name.ends_with(end)),
            Hosts::Only(host) => *host == endpoint.host,
        };
        covers_host && self.port.is_none_or(|port| port == endpoint.port)
    }
}

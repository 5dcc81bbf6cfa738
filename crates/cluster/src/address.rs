//! Where a node is reached by the others.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::limits::NODES_MAX;

const DEFAULT_PORT: u16 = 61619;
const HOST_BYTES_MAX: usize = 253;

/// A host and a port, in one spelling, so that nodes can compare them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeAddress {
    host: String,
    port: u16,
}

impl NodeAddress {
    /// Without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Other names are not looked up, since what they stand for may change.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Reads the nodes of a cluster. Each text may hold several, with commas between them.
    pub fn parse_list<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<Self>, String> {
        let mut nodes: Vec<Self> = Vec::new();
        for text in texts.into_iter().flat_map(|text| text.split(',')).filter(|text| !text.trim().is_empty()) {
            let node = text.parse()?;
            if nodes.contains(&node) {
                return Err(format!("{node} is listed twice; nodes on one host need a port each, as in HOST:PORT"));
            }
            nodes.push(node);
        }
        match nodes.len() {
            0 => Err("no node is listed; write their addresses, such as 10.0.0.1,10.0.0.2,10.0.0.3".into()),
            count if count > NODES_MAX => Err(format!("{count} nodes are listed, and the limit is {NODES_MAX}")),
            _ => Ok(nodes),
        }
    }
}

impl FromStr for NodeAddress {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let text = written.trim();
        let wrong = |cause: &str| format!("{text:?} is not a node's address: {cause}; write HOST or HOST:PORT");
        if text.contains("://") {
            return Err(wrong("it is a URL"));
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<Ipv6Addr>().is_err() && !text.ends_with(']') => {
                (host, port.parse().ok().filter(|port| *port != 0).ok_or_else(|| wrong("its port is not 1 to 65535"))?)
            }
            _ => (text, DEFAULT_PORT),
        };
        let is_name = |host: &str| {
            (1..=HOST_BYTES_MAX).contains(&host.len())
                && host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
                && !host.chars().all(|letter| letter.is_ascii_digit() || letter == '.')
        };
        let host = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_unspecified() => return Err(wrong("no other node can connect to it")),
            Ok(ip) => ip.to_string(),
            Err(_) if is_name(host) => host.to_ascii_lowercase(),
            Err(_) => return Err(wrong("its host is neither an IP address nor a name")),
        };
        Ok(Self { host, port })
    }
}

impl fmt::Display for NodeAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}

/// Such as `a:1, b:2`.
pub(crate) fn listed<'a>(addresses: impl IntoIterator<Item = &'a NodeAddress>) -> String {
    addresses.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_address_are_equal() {
        let nodes = NodeAddress::parse_list([" MQ-1.example , 10.0.0.2:7000,", "::1", "[0::2]", "[::3]:9"]).unwrap();
        assert_eq!(listed(&nodes), "mq-1.example:61619, 10.0.0.2:7000, [::1]:61619, [::2]:61619, [::3]:9");
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("a,A:61619", "listed twice"),
            (" , ", "no node"),
            ("a,b,c,d,e,f,g,h,i,j", "the limit is 9"),
            ("tcp://a:1", "a URL"),
            ("a:0", "its port"),
            ("0.0.0.0", "no other node"),
            ("127.0.0.300", "neither"),
            ("a b", "neither"),
        ] {
            let error = NodeAddress::parse_list([text]).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

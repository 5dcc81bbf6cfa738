//! Sets of network addresses, as settings write them.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Hosts and ports, such as `10.0.0.0/8`, `[::1]:5000` or `*.example.com:5000-5099`.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    hosts: Hosts,
    ports: RangeInclusive<u16>,
}

#[derive(Debug, Clone, PartialEq)]
enum Hosts {
    All,
    Network(IpAddr, u32),
    /// In lower case. With a leading dot, every name that ends so.
    Named(String),
}

/// With the address's first bit as the highest.
fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Place {
    /// Whether it can be told from the address that a connection comes from.
    pub fn is_network(&self) -> bool {
        !matches!(self.hosts, Hosts::Named(_)) && self.ports == (0..=u16::MAX)
    }

    pub(crate) fn has_address(&self, address: IpAddr, port: u16) -> bool {
        let address = address.to_canonical();
        self.ports.contains(&port)
            && match self.hosts {
                Hosts::All => !is_special(address),
                Hosts::Network(network, length) => {
                    network.is_ipv4() == address.is_ipv4() && (bits(network) ^ bits(address)).leading_zeros() >= length
                }
                Hosts::Named(_) => false,
            }
    }

    fn has_name(&self, host: &str, port: u16) -> bool {
        let Hosts::Named(name) = &self.hosts else { return false };
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        self.ports.contains(&port) && if name.starts_with('.') { host.ends_with(name) } else { host == *name }
    }
}

/// No client lives there, but a cloud's metadata service may. Such an address is called only if a network names it.
fn is_special(address: IpAddr) -> bool {
    address.is_unspecified()
        || address.is_multicast()
        || match address {
            IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        }
}

/// Whether `host` may be called at `address`. Before a name is resolved: whether that can still turn out so.
pub(crate) fn may_call(allowed: Option<&[Place]>, host: &str, port: u16, address: Option<IpAddr>) -> bool {
    let address = address.or(host.parse().ok()).map(|address| address.to_canonical());
    let is_ordinary = !address.is_some_and(is_special);
    let admits = |place: &Place| match (&place.hosts, address) {
        (Hosts::Named(_), _) => is_ordinary && place.has_name(host, port),
        (_, Some(address)) => place.has_address(address, port),
        (_, None) => place.ports.contains(&port),
    };
    allowed.map_or(is_ordinary, |places| places.iter().any(admits))
}

impl FromStr for Place {
    type Err = String;

    /// An error is a problem and a hint, with `; ` between them.
    fn from_str(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("{text:?} is no address; write it like 10.0.0.0/8, 10.1.2.3:5000-5099 or *.example.com");
        let (hosts, ports) = match (text.strip_prefix('[').and_then(|rest| rest.split_once(']')), text.split_once(':'))
        {
            (Some((hosts, "")), _) => (hosts, None),
            (Some((hosts, rest)), _) => (hosts, Some(rest.strip_prefix(':').ok_or_else(invalid)?)),
            (None, Some((hosts, ports))) if !ports.contains(':') => (hosts, Some(ports)),
            _ => (text, None),
        };
        let ports = match ports.map(|ports| ports.split_once('-').unwrap_or((ports, ports))) {
            None | Some(("*", "*")) => Some(0..=u16::MAX),
            Some((low, high)) => low.trim().parse().ok().zip(high.trim().parse().ok()).map(|(low, high)| low..=high),
        };
        let ports = ports.filter(|ports| !ports.is_empty()).ok_or_else(invalid)?;
        Ok(Self { hosts: parse_hosts(hosts.trim()).ok_or_else(invalid)?, ports })
    }
}

fn parse_hosts(text: &str) -> Option<Hosts> {
    let (address, length) = text.split_once('/').map_or((text, None), |(address, length)| (address, Some(length)));
    if let Ok(address) = address.parse::<IpAddr>() {
        let all = if address.is_ipv4() { 32 } else { 128 };
        let length = length.map_or(Some(all), |length| length.parse().ok()).filter(|length| *length <= all)?;
        return Some(Hosts::Network(address, length));
    }
    let name = text.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(text);
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        && name.bytes().any(|byte| byte.is_ascii_alphabetic());
    match text {
        "*" => Some(Hosts::All),
        _ => is_name.then(|| Hosts::Named(name.trim_end_matches('.').to_ascii_lowercase())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_places_may_be_called() {
        let places = ["10.0.0.0/8:5000-5099", "[fd00::/8]", "*.Example.com", "db:7"].map(|it| it.parse().unwrap());
        for (host, port, address, expected) in [
            ("10.9.9.9", 5099, None, true),
            ("10.9.9.9", 5100, None, false),
            ("::ffff:10.0.0.1", 5000, None, true),
            ("11.0.0.1", 5000, None, false),
            ("fd12::1", 1, None, true),
            ("a.example.COM.", 1, Some("192.0.2.1"), true),
            ("a.example.com", 1, Some("169.254.0.1"), false),
            ("badexample.com", 1, Some("192.0.2.1"), false),
            ("other", 5000, Some("10.0.0.1"), true),
            ("db", 8, Some("192.0.2.1"), false),
        ] {
            let address = address.map(|address: &str| address.parse().unwrap());
            assert_eq!(may_call(Some(&places), host, port, address), expected, "{host}:{port}");
        }
    }

    #[test]
    fn link_local_addresses_have_to_be_listed() {
        assert!(may_call(None, "127.0.0.1", 1, None) && !may_call(None, "169.254.0.1", 1, None));
        assert!(may_call(Some(&["169.254.0.0/16".parse().unwrap()]), "169.254.0.1", 1, None));
    }

    #[test]
    fn mistakes_are_refused() {
        for text in ["", "10.0.0.0/33", "10.0.0", "host:70000", "host:9-1", "a*b", "[::1]x"] {
            assert!(text.parse::<Place>().is_err(), "{text}");
        }
    }
}

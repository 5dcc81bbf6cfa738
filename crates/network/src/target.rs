//! The address of another broker.

use std::fmt;
use std::str::FromStr;

use crate::uri;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub host: String,
    pub port: u16,
    pub is_secure: bool,
    pub verifies_host_name: bool,
}

impl FromStr for Target {
    type Err = String;

    /// An error is a problem and a hint, with `; ` between them. Options that tune ActiveMQ's sockets are passed over.
    fn from_str(text: &str) -> Result<Self, String> {
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let example = "write one such as tcp://host:61616";
        let (scheme, address) =
            text.trim().split_once("://").ok_or_else(|| format!("{text:?} is no address; {example}"))?;
        if address.contains('@') {
            return Err("an address cannot hold a login; give the options userName and password".into());
        }
        let scheme = scheme.to_lowercase();
        if !scheme.split('+').all(|part| ["tcp", "nio", "ssl", "auto"].contains(&part)) {
            return Err(format!("a link cannot use the scheme {scheme:?}; write tcp:// or ssl://"));
        }
        let (host, port) = (address.trim_end_matches('/').rsplit_once(':'))
            .and_then(|(host, port)| Some((host.trim(), port.trim().parse().ok().filter(|port| *port != 0)?)))
            .ok_or_else(|| format!("{text:?} does not end in a port from 1 to 65535; {example}"))?;
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        if host.is_empty() || host.contains(char::is_whitespace) || (bracketed.is_none() && host.contains(':')) {
            return Err(format!("{text:?} names no host; {example}, with IPv6 in brackets"));
        }
        let mut verifies_host_name = true;
        for (name, value) in uri::options(query)? {
            if name.to_lowercase().ends_with("verifyhostname") {
                verifies_host_name = uri::flag(&name, &value)?;
            } else if ["duplex", "username", "password", "networkttl"].contains(&name.to_lowercase().as_str()) {
                return Err(format!("{name} is an option of the connector; write it after the closing parenthesis"));
            }
        }
        Ok(Self { host: bracketed.unwrap_or(host).into(), port, is_secure: scheme.contains("ssl"), verifies_host_name })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { host, port, .. }, scheme) = (self, if self.is_secure { "ssl" } else { "tcp" });
        if host.contains(':') {
            write!(out, "{scheme}://[{host}]:{port}")
        } else {
            write!(out, "{scheme}://{host}:{port}")
        }
    }
}

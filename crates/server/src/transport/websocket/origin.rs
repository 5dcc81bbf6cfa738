//! Which web pages may connect. Browsers let any page open a WebSocket, and only tell the server where it came from.

use std::net::IpAddr;
use std::str::FromStr;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Any,
    /// In lower case and without a default port, as browsers send it.
    Exactly(String),
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let origin = normalise(written);
        let is_site = |(_, site): (&str, &str)| !site.is_empty() && !site.contains(['/', '*', ',', ' ']);
        match origin.as_str() {
            "*" => Ok(Self::Any),
            _ if origin == "null" || origin.split_once("://").is_some_and(is_site) => Ok(Self::Exactly(origin)),
            _ => Err(format!("{written:?} is not an origin; write one such as \"https://example.com\", or \"*\"")),
        }
    }
}

fn normalise(origin: &str) -> String {
    let origin = origin.trim().trim_end_matches('/').to_lowercase();
    let default_port = if origin.starts_with("https:") { ":443" } else { ":80" };
    origin.strip_suffix(default_port).unwrap_or(&origin).to_owned()
}

/// `origin` and `host` are the request's headers.
pub(super) fn is_allowed(origin: &str, host: &str, allowed: &[Origin]) -> bool {
    let origin = normalise(origin);
    let is_same_host = origin.split_once("://").is_some_and(|(_, site)| {
        let (theirs, ours) = (without_port(site), without_port(host));
        theirs.eq_ignore_ascii_case(ours) || (is_loopback(theirs) && is_loopback(ours))
    });
    is_same_host || allowed.contains(&Origin::Any) || allowed.contains(&Origin::Exactly(origin))
}

fn without_port(authority: &str) -> &str {
    let is_port = |port: &str| port.parse::<u16>().is_ok();
    let host = authority.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(authority, |(host, _)| host);
    host.trim_matches(['[', ']'])
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

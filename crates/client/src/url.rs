//! Broker URLs.

use crate::{Error, ErrorKind, Result};

const DEFAULT_PORT: u16 = 61616;

/// The host and port of `tcp://HOST[:PORT]`. Errors do not repeat the URL, which may hold a password.
pub(crate) fn parse(url: &str) -> Result<(&str, u16)> {
    let invalid = |reason: &str| Error::new(ErrorKind::InvalidUrl, format!("the broker's URL is invalid: {reason}"));
    let authority = match url.trim().split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("tcp") => rest.trim_end_matches('/'),
        _ => return Err(invalid("it must start with tcp://")),
    };
    if authority.contains(['@', '/', '?', '#']) {
        return Err(invalid("it may hold only a host and a port, with no login, path or options"));
    }
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => {
            let port = port.parse().ok().filter(|port| *port != 0);
            (host, port.ok_or_else(|| invalid("its port is not a number from 1 to 65535"))?)
        }
        _ => (authority, DEFAULT_PORT),
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(ipv6) => Ok((ipv6, port)),
        None if host.is_empty() => Err(invalid("it names no host")),
        None if host.contains(':') => Err(invalid("an IPv6 address must be in square brackets")),
        None => Ok((host, port)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_host_and_an_optional_port() {
        assert_eq!(parse(" TCP://broker:1/\n").unwrap(), ("broker", 1));
        assert_eq!(parse("tcp://[::1]").unwrap(), ("::1", 61616));
        assert_eq!(parse("tcp://[::1]:2").unwrap(), ("::1", 2));
    }

    #[test]
    fn refuses_what_it_would_otherwise_ignore() {
        for url in ["broker:1", "ssl://a:1", "tcp://", "tcp://a:0", "tcp://a:x", "tcp://a:1?b=c", "tcp://u:secret@a"] {
            let error = parse(url).unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidUrl && !error.to_string().contains("secret"), "{url}");
        }
    }
}

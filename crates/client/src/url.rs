//! URLs and their options. Errors repeat no value from a URL, which may hold a password.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use crate::{Error, ErrorKind, Result};

pub(crate) fn invalid(reason: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidUrl, format!("the URL is invalid: {reason}"))
}

pub(crate) fn unknown_scheme() -> Error {
    invalid("it must start with tcp://, ssl://, failover:, vm://, dds:// or discovery:dds://")
}

#[allow(dead_code, reason = "a build with every feature lacks none")]
pub(crate) fn needs_feature(scheme: &str, feature: &str) -> Error {
    Error::unsupported(format!("{scheme} needs the feature `{feature}` of trunkline-client"))
}

/// The scheme in lower case, and what follows its colon.
pub(crate) fn split_scheme(url: &str) -> Result<(String, &str)> {
    let (scheme, rest) = url.trim().split_once(':').ok_or_else(unknown_scheme)?;
    Ok((scheme.to_ascii_lowercase(), rest))
}

/// `SCHEME://AUTHORITY?OPTIONS`.
pub(crate) struct Url {
    pub scheme: String,
    pub authority: String,
    pub options: Options,
}

impl Url {
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = split_scheme(url)?;
        let rest = rest.strip_prefix("//").ok_or_else(unknown_scheme)?;
        let (authority, query) = rest.split_once('?').unwrap_or((rest, ""));
        let authority = authority.trim_end_matches('/');
        if authority.contains(['@', '/', '#']) {
            return Err(invalid("it may hold no login, path or fragment"));
        }
        Ok(Self { scheme, authority: authority.to_owned(), options: Options::parse(query)? })
    }

    /// The authority as `HOST[:PORT]`.
    pub fn host_and_port(&self, default_port: u16) -> Result<(&str, u16)> {
        let (host, port) = match self.authority.rsplit_once(':') {
            Some((host, port)) if !self.authority.ends_with(']') => {
                let port = port.parse().ok().filter(|port| *port != 0);
                (host, port.ok_or_else(|| invalid("its port is not a number from 1 to 65535"))?)
            }
            _ => (self.authority.as_str(), default_port),
        };
        match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => Ok((ipv6, port)),
            None if host.is_empty() => Err(invalid("it names no host")),
            None if host.contains(':') => Err(invalid("an IPv6 address must be in square brackets")),
            None => Ok((host, port)),
        }
    }
}

/// The options of a URL, whose names match in any case. A transport takes those it knows, then calls [`Self::finish`].
#[derive(Default)]
pub(crate) struct Options {
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
}

impl Options {
    pub fn parse(query: &str) -> Result<Self> {
        let mut given: Vec<(String, String)> = Vec::new();
        for option in query.split('&').filter(|option| !option.trim().is_empty()) {
            let (name, value) = option.split_once('=').ok_or_else(|| invalid("write each option as NAME=VALUE"))?;
            let name = name.trim();
            if given.iter().any(|(known, _)| known.eq_ignore_ascii_case(name)) {
                return Err(invalid(format!("the option {name:?} is given twice")));
            }
            let value = percent_decode_str(value.trim()).decode_utf8();
            given.push((name.into(), value.map_err(|_| invalid(format!("the option {name:?} is not UTF-8")))?.into()));
        }
        Ok(Self { given, known: Vec::new() })
    }

    pub fn text(&mut self, name: &'static str) -> Option<String> {
        self.known.push(name);
        let at = self.given.iter().position(|(given, _)| given.eq_ignore_ascii_case(name))?;
        Some(self.given.remove(at).1)
    }

    /// `expected` completes "the option must be ...".
    pub fn parsed<T: FromStr>(&mut self, name: &'static str, expected: &str) -> Result<Option<T>> {
        let parsed = self.text(name).map(|text| text.to_ascii_lowercase().parse());
        parsed.transpose().map_err(|_| invalid(format!("the option {name} must be {expected}")))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.parsed(name, "true or false")
    }

    pub fn milliseconds(&mut self, name: &'static str) -> Result<Option<Duration>> {
        Ok(self.parsed::<u32>(name, "a number of milliseconds")?.map(|count| Duration::from_millis(count.into())))
    }

    /// A number, or -1 for no limit, which gives `Some(None)`.
    pub fn limit(&mut self, name: &'static str) -> Result<Option<Option<u32>>> {
        let expected = "a whole number, or -1 for no limit";
        match self.parsed::<i32>(name, expected)? {
            Some(..-1) => Err(invalid(format!("the option {name} must be {expected}"))),
            given => Ok(given.map(|number| number.try_into().ok())),
        }
    }

    /// Refuses an option that nobody has taken.
    pub fn finish(self) -> Result<()> {
        self.given.first().map_or(Ok(()), |(name, _)| {
            Err(invalid(format!("it has the unknown option {name:?}; here it takes {}", self.known.join(", "))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(url: &str) -> Result<(String, u16)> {
        let url = Url::parse(url)?;
        let (host, port) = url.host_and_port(61616).map(|(host, port)| (host.to_owned(), port))?;
        url.options.finish().map(|()| (host, port))
    }

    #[test]
    fn reads_a_host_and_an_optional_port() {
        assert_eq!(address(" TCP://broker:1/\n").unwrap(), ("broker".into(), 1));
        assert_eq!(address("tcp://[::1]").unwrap(), ("::1".into(), 61616));
        assert_eq!(address("tcp://[::1]:2").unwrap(), ("::1".into(), 2));
    }

    #[test]
    fn refuses_what_it_would_otherwise_ignore() {
        for url in ["broker:1", "tcp://", "tcp://a:0", "tcp://a:x", "tcp://a:1?b=secret", "tcp://u:secret@a"] {
            let error = address(url).unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidUrl && !error.to_string().contains("secret"), "{url}");
        }
    }

    #[test]
    fn options_are_decoded_and_match_in_any_case() {
        let mut options = Options::parse("Data=%2Fa b& tries = -1&on=TRUE").unwrap();
        assert_eq!(options.text("data").as_deref(), Some("/a b"));
        assert_eq!((options.limit("tries").unwrap(), options.flag("on").unwrap()), (Some(None), Some(true)));
        options.finish().unwrap();
        assert!(Options::parse("a=1&A=2").is_err());
    }
}

//! `tcp://HOST:PORT` and `tls://HOST:PORT`.

use std::fmt;

use crate::{Error, Result};

#[derive(Clone)]
pub struct Url {
    pub is_tls: bool,
    pub host: String,
    pub port: u16,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let read = || {
            let (scheme, place) = text.trim().trim_end_matches('/').split_once("://")?;
            let is_tls = ["tcp", "tls"].iter().position(|known| scheme.eq_ignore_ascii_case(known))? == 1;
            let (host, port) = place.rsplit_once(':')?;
            let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
            let host = bare.or(Some(host).filter(|host| !host.contains(':'))).filter(|host| !host.is_empty())?;
            Some(Self { is_tls, host: host.into(), port: port.parse().ok()? })
        };
        read().ok_or_else(|| Error::BadParameter(format!("{text:?} is not tcp://HOST:PORT or tls://HOST:PORT")))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, Self { host, port, .. }) = (if self.is_tls { "tls" } else { "tcp" }, self);
        if host.contains(':') { write!(f, "{scheme}://[{host}]:{port}") } else { write!(f, "{scheme}://{host}:{port}") }
    }
}

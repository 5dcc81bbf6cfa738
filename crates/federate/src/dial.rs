//! Opens connections to the RTI, over TCP or TLS.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use trunkline_fedpro::PORT;

use crate::Builder;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

pub(crate) struct Dialler {
    host: String,
    port: u16,
    #[cfg(feature = "tls")]
    tls: Option<(trunkline_trust::TlsConnector, trunkline_trust::rustls::pki_types::ServerName<'static>)>,
}

impl Dialler {
    pub fn new(settings: &Builder) -> Result<Self, String> {
        let (is_secure, host, port) = parse(&settings.address)?;
        if !is_secure && (settings.ca.is_some() || settings.identity.is_some() || settings.server_name.is_some()) {
            return Err("there are settings for TLS, but the address does not start with hla+ssl://".into());
        } else if is_secure && !cfg!(feature = "tls") {
            return Err("hla+ssl:// needs the feature `tls`".into());
        }
        #[cfg(feature = "tls")]
        let secure = || -> Result<_, String> {
            let name = settings.server_name.clone().unwrap_or_else(|| host.to_owned());
            let name = name.try_into().map_err(|error| format!("the server's name cannot be used: {error}"))?;
            let (certificate, key) = settings.identity.as_ref().map(|(it, key)| (&**it, &**key)).unzip();
            Ok((trunkline_trust::connector(settings.ca.as_deref(), certificate, key)?, name))
        };
        Ok(Self {
            host: host.to_owned(),
            port,
            #[cfg(feature = "tls")]
            tls: is_secure.then(secure).transpose()?,
        })
    }

    pub async fn dial(&self) -> io::Result<Box<dyn Stream>> {
        let stream = TcpStream::connect((&*self.host, self.port)).await?;
        stream.set_nodelay(true)?;
        #[cfg(feature = "tls")]
        if let Some((connector, name)) = &self.tls {
            return Ok(Box::new(connector.connect(name.clone(), stream).await?));
        }
        Ok(Box::new(stream))
    }
}

/// Whether it is for TLS, the host and the port.
fn parse(address: &str) -> Result<(bool, &str, u16), String> {
    let invalid = || format!("{address:?} is no address; write HOST, HOST:PORT or hla+ssl://HOST:PORT");
    let (scheme, rest) = address.split_once("://").unwrap_or(("hla", address));
    let is_secure = match &*scheme.to_lowercase() {
        "hla" | "tcp" => false,
        "hla+ssl" | "ssl" | "tls" => true,
        _ => return Err(invalid()),
    };
    let rest = rest.trim_end_matches('/');
    let (host, port) = match rest.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']')) {
        Some((host, port)) => (host, port.parse().map_err(|_| invalid())?),
        None => (rest, PORT),
    };
    if host.is_empty() { Err(invalid()) } else { Ok((is_secure, host.trim_matches(['[', ']']), port)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_take_every_form() {
        assert_eq!(parse("rti"), Ok((false, "rti", PORT)));
        assert_eq!(parse("HLA+SSL://rti:5/"), Ok((true, "rti", 5)));
        assert_eq!(parse("[::1]:5"), Ok((false, "::1", 5)));
        assert_eq!(parse("[::1]"), Ok((false, "::1", PORT)));
        assert!(["", "rti:x", "amqp://rti"].iter().all(|address| parse(address).is_err()));
    }
}

//! One broker's address, and how a stream to it is opened.

use std::fmt;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

#[cfg(feature = "tls")]
use super::tls::Tls;
use crate::url::{self, Options, Url};
use crate::{Error, ErrorKind, Result};

const DEFAULT_PORT: u16 = 61616;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// The options of a `tcp://` or `ssl://` URL.
#[derive(Clone)]
pub(super) struct Dialling {
    pub timeout: Option<Duration>,
    pub max_inactivity: Option<Duration>,
    tls: Option<Tls>,
}

#[cfg(not(feature = "tls"))]
#[derive(Clone)]
enum Tls {}

#[cfg(not(feature = "tls"))]
impl Tls {
    fn read(_: &mut Options) -> Result<Self> {
        Err(url::needs_feature("ssl://", "tls"))
    }

    async fn secure(&self, _: &Endpoint, _: TcpStream) -> Result<Box<dyn Stream>> {
        match *self {}
    }
}

impl Dialling {
    pub fn read(options: &mut Options, is_secure: bool) -> Result<Self> {
        Ok(Self {
            timeout: options.milliseconds("connectionTimeout")?.filter(|timeout| !timeout.is_zero()),
            max_inactivity: options.milliseconds("wireFormat.maxInactivityDuration")?,
            tls: is_secure.then(|| Tls::read(options)).transpose()?,
        })
    }

    pub fn is_secure(&self) -> bool {
        self.tls.is_some()
    }
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub host: String,
    port: u16,
    pub dialling: Dialling,
}

impl Endpoint {
    pub fn new(mut url: Url) -> Result<Self> {
        if !matches!(url.scheme.as_str(), "tcp" | "ssl") {
            return Err(url::invalid("failover: takes tcp:// and ssl:// URLs"));
        }
        let (host, port) = url.host_and_port(DEFAULT_PORT).map(|(host, port)| (host.to_owned(), port))?;
        let dialling = Dialling::read(&mut url.options, url.scheme == "ssl")?;
        url.options.finish().map(|()| Self { host, port, dialling })
    }

    /// A URL that a broker gave. Its options are those of the broker's listener, and it cannot turn TLS off.
    pub fn announced(url: &str, dialling: &Dialling) -> Option<Self> {
        let url = Url::parse(url.split('?').next()?).ok()?;
        let is_openwire = url.scheme.split('+').all(|part| matches!(part, "tcp" | "nio" | "ssl" | "auto" | "openwire"));
        let (host, port) = url.host_and_port(DEFAULT_PORT).ok()?;
        let suits = is_openwire && url.scheme.contains("ssl") == dialling.is_secure();
        suits.then(|| Self { host: host.to_owned(), port, dialling: dialling.clone() })
    }

    pub async fn open(&self) -> Result<Box<dyn Stream>> {
        let stream = TcpStream::connect((self.host.as_str(), self.port)).await;
        let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        let stream = stream.map_err(|error| self.failure(ErrorKind::Unreachable, error))?;
        // Retrying a local port that nobody listens on can in the end be given that very port as its own.
        if stream.local_addr().ok() == stream.peer_addr().ok() {
            return Err(self.failure(ErrorKind::Unreachable, "nothing listens there"));
        }
        match &self.dialling.tls {
            Some(tls) => tls.secure(self, stream).await,
            None => Ok(Box::new(stream)),
        }
    }

    pub fn failure(&self, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        Error::new(kind, format!("cannot connect to {self}: {cause}"))
    }
}

impl PartialEq for Endpoint {
    fn eq(&self, other: &Self) -> bool {
        self.port == other.port && self.host.eq_ignore_ascii_case(&other.host)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, dialling } = self;
        let scheme = if dialling.is_secure() { "ssl" } else { "tcp" };
        if host.contains(':') { write!(f, "{scheme}://[{host}]:{port}") } else { write!(f, "{scheme}://{host}:{port}") }
    }
}

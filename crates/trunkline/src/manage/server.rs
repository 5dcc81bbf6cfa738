//! Where the management API is, and who calls it.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use trunkline_trust::TlsConnector;

use crate::failure::Failure;
use crate::options;

const HTTP_PORT: u16 = 8161;
const OPENWIRE_PORT: u16 = 61616;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Server {
    /// The broker's management API [default: http://127.0.0.1:8161, or that port on the host of TRUNKLINE_URL]
    #[arg(long, env = "TRUNKLINE_API_URL", global = true)]
    url: Option<String>,
    /// The user to log in as
    #[arg(long, env = "TRUNKLINE_USER", global = true)]
    user: Option<String>,
    /// The user's password; other users of this machine can see an argument, but not the variable
    #[arg(long, env = "TRUNKLINE_PASSWORD", hide_env_values = true, global = true)]
    password: Option<String>,
    /// A JSON Web Token to log in with, instead of a user and a password
    #[arg(long, env = "TRUNKLINE_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    /// For https: the certificates to trust, as PEM, instead of the system's
    #[arg(long, env = "TRUNKLINE_CA", value_name = "FILE", global = true)]
    ca: Option<PathBuf>,
    /// For https: a client certificate, as PEM
    #[arg(long, env = "TRUNKLINE_CLIENT_CERTIFICATE", value_name = "FILE", global = true)]
    client_certificate: Option<PathBuf>,
    /// Its private key, unless that is in the same file
    #[arg(long, env = "TRUNKLINE_CLIENT_KEY", value_name = "FILE", global = true)]
    client_key: Option<PathBuf>,
    /// How long the broker may stay silent
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = options::duration, global = true)]
    pub timeout: Duration,
}

#[derive(Debug, PartialEq)]
pub struct Place {
    pub is_tls: bool,
    /// An IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
    /// Where a proxy has put the API.
    pub prefix: String,
}

impl Server {
    pub fn is_given(&self) -> bool {
        self.url.is_some()
    }

    pub fn place(&self) -> Result<Place, Failure> {
        let given = self.url.clone().or_else(|| std::env::var("TRUNKLINE_URL").ok());
        Place::parse(given.as_deref().map(str::trim).filter(|url| !url.is_empty()).unwrap_or("127.0.0.1"))
    }

    pub fn authorization(&self) -> Result<Option<String>, Failure> {
        Ok(match (&self.token, &self.user, &self.password) {
            (Some(token), ..) => Some(format!("Bearer {}", token.trim())),
            (_, Some(user), password) => {
                let pair = format!("{user}:{}", password.as_deref().unwrap_or_default());
                Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
            }
            (_, None, Some(_)) => return Err(Failure::new("there is a password, but no user").hint("give --user")),
            _ => None,
        })
    }

    pub fn connector(&self) -> Result<TlsConnector, Failure> {
        let certificate = self.client_certificate.as_deref();
        trunkline_trust::connector(self.ca.as_deref(), certificate, certificate.and(self.client_key.as_deref()))
            .map_err(|cause| Failure::new(format!("the client cannot use TLS: {cause}")))
    }
}

impl Place {
    fn parse(url: &str) -> Result<Self, Failure> {
        let invalid = |cause: &str| {
            Failure::new(format!("the URL is not that of a management API: {cause}"))
                .hint("write --url or TRUNKLINE_API_URL as http://HOST:8161, and a login as --user and --password")
        };
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let uri = format!("http://{}", if scheme.is_empty() { url } else { rest }).parse::<Uri>();
        let uri = uri.map_err(|error| invalid(&error.to_string()))?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(|| invalid("it has no host"))?;
        let written = uri.authority().map_or("", |authority| authority.as_str());
        if written.contains('@') {
            return Err(invalid("it holds a login"));
        } else if uri.port().is_none() && written != host {
            return Err(invalid("its port is not valid"));
        }
        let (is_tls, port) = match (scheme.to_lowercase().as_str(), uri.port_u16()) {
            ("", port) => (false, port.unwrap_or(HTTP_PORT)),
            ("http", port) => (false, port.unwrap_or(80)),
            ("https", port) => (true, port.unwrap_or(443)),
            // Only a broker on the standard OpenWire port can be taken to have the standard HTTP port too.
            ("tcp", None | Some(OPENWIRE_PORT)) => (false, HTTP_PORT),
            _ => return Err(invalid("it must start with http:// or https://")),
        };
        let prefix = uri.path().trim_end_matches('/').trim_end_matches("/api/v1").to_owned();
        Ok(Self { is_tls, host: host.to_owned(), port, prefix })
    }

    pub fn bare_host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "http{}://{}:{}{}", if self.is_tls { "s" } else { "" }, self.host, self.port, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_may_be_short_or_be_the_standard_one_of_openwire() {
        let read = |url| Place::parse(url).ok().map(|place| place.to_string());
        for url in ["mq", "mq:8161", "HTTP://mq:8161/", "http://mq:8161/api/v1/", "tcp://mq:61616"] {
            assert_eq!(read(url).as_deref(), Some("http://mq:8161"), "{url}");
        }
        assert_eq!(read("https://[::1]/mq").as_deref(), Some("https://[::1]:443/mq"));
        for url in ["tcp://mq:61617", "ssl://mq:61616", "http://a:b@mq", "http://", "http://mq:99999", "a b"] {
            assert_eq!(read(url), None, "{url}");
        }
    }
}

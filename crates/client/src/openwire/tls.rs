//! TLS. The broker's certificate and name are always verified.

use std::path::Path;

use tokio::net::TcpStream;
use trunkline_trust::rustls::pki_types::ServerName;
use trunkline_trust::{TlsConnector, rustls};

use super::endpoint::{Endpoint, Stream};
use crate::url::{self, Options};
use crate::{ErrorKind, Result};

#[derive(Clone)]
pub(super) struct Tls {
    connector: TlsConnector,
    server_name: Option<String>,
}

impl Tls {
    pub fn read(options: &mut Options) -> Result<Self> {
        let [ca, certificate, key, server_name] = ["ca", "certificate", "key", "serverName"].map(|it| options.text(it));
        let [ca, certificate, key] = [&ca, &certificate, &key].map(|path| path.as_deref().map(Path::new));
        Ok(Self { connector: trunkline_trust::connector(ca, certificate, key).map_err(url::invalid)?, server_name })
    }

    pub async fn secure(&self, endpoint: &Endpoint, stream: TcpStream) -> Result<Box<dyn Stream>> {
        let name = ServerName::try_from(self.server_name.as_ref().unwrap_or(&endpoint.host).clone());
        let name = name.map_err(|error| endpoint.failure(ErrorKind::InvalidUrl, error))?;
        match self.connector.connect(name, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    let hint = "the option ca=FILE names the authority to trust, and serverName= the name to expect";
                    endpoint.failure(ErrorKind::Security, format_args!("{error}; {hint}"))
                }
                Some(_) => endpoint.failure(ErrorKind::Protocol, format_args!("TLS failed: {error}")),
                None => endpoint.failure(ErrorKind::Unreachable, format_args!("TLS failed: {error}")),
            }),
        }
    }
}

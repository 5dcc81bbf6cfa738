//! TLS. The broker's certificate and name are always verified.

use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig};

use super::endpoint::{Endpoint, Stream};
use super::trust::Trust;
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
        let trusted = ca.map(|path| read_pem::<CertificateDer<'_>>("ca", &path)).transpose()?;
        let trusted = trusted.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
        let provider = ring::default_provider();
        let trust = Trust::new(trusted, provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(provider.into());
        let builder = builder.with_safe_default_protocol_versions().expect("ring has them");
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
        let config = match (certificate, key) {
            (None, None) => builder.with_no_client_auth(),
            (None, Some(_)) => return Err(url::invalid("the option key needs the option certificate")),
            (Some(certificate), key) => {
                let key = read_pem::<PrivateKeyDer<'_>>("key", key.as_ref().unwrap_or(&certificate))?.remove(0);
                let config = builder.with_client_auth_cert(read_pem("certificate", &certificate)?, key);
                config.map_err(|error| url::invalid(format!("its certificate cannot be used: {error}")))?
            }
        };
        Ok(Self { connector: Arc::new(config).into(), server_name })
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

/// At least one item.
fn read_pem<T: PemObject>(what: &str, path: &str) -> Result<Vec<T>> {
    let unusable = |cause: &dyn std::fmt::Display| url::invalid(format!("cannot read its {what} from {path}: {cause}"));
    let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
    let items: Result<Vec<T>, _> = T::pem_slice_iter(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).collect();
    items.ok().filter(|items| !items.is_empty()).ok_or_else(|| unusable(&"it must be PEM, and not encrypted"))
}

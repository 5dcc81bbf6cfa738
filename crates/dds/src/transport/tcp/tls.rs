//! TLS in which both sides show a certificate of the same authorities. The files are read for each connection, so a
//! renewal needs no restart.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{AlertDescription, CertificateError, InvalidMessage};
use rustls::{ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection};

use super::trust::Trust;
use crate::transport::Settings;
use crate::{Error, Result};

pub struct Files {
    certificate: PathBuf,
    key: PathBuf,
    ca: PathBuf,
}

fn fault(file: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", file.display()))
}

/// PEM is ASCII, so dropping all else undoes a byte order mark and UTF-16.
fn read_pem(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = std::fs::read(file).map_err(|error| fault(file, error))?;
    bytes.retain(|&byte| byte != 0 && byte.is_ascii());
    let lines: Vec<_> = bytes.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).collect();
    Ok(lines.join(&b'\n'))
}

fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(&read_pem(file)?).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(fault(file, "it holds no certificate in PEM")),
        found => found.map_err(|error| fault(file, error)),
    }
}

/// Adds to rustls's words what a user can do about the usual mistakes.
pub fn explained(error: rustls::Error) -> io::Error {
    let meaning = match &error {
        rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType) => "the other side does not use TLS",
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "no authority in this side's CA file issued the other's certificate"
        }
        rustls::Error::AlertReceived(AlertDescription::UnknownCA) => {
            "no authority in the other side's CA file issued this one's certificate"
        }
        rustls::Error::AlertReceived(
            AlertDescription::BadCertificate
            | AlertDescription::UnsupportedCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateUnknown,
        ) => "the other side refuses this one's certificate, and logs why",
        _ => return io::Error::other(error),
    };
    io::Error::other(format!("{meaning} ({error})"))
}

fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
    Arc::new(ring::default_provider())
}

impl Files {
    /// Tries them at once, so that a mistake shows at the start.
    pub fn of(settings: &Settings) -> Result<Self> {
        let need = |file: &Option<PathBuf>, what: &str, variable: &str| {
            file.clone().ok_or_else(|| {
                Error::BadParameter(format!("tls:// needs {what}, such as by TRUNKLINE_DDS_TLS_{variable}"))
            })
        };
        let certificate = need(&settings.tls_certificate, "this participant's certificate", "CERT")?;
        let ca = need(&settings.tls_ca, "the authority that issues the peers' certificates", "CA")?;
        let files = Self { key: settings.tls_key.as_ref().unwrap_or(&certificate).clone(), certificate, ca };
        files.accept().map_err(|error| Error::BadParameter(format!("cannot use {error}")))?;
        Ok(files)
    }

    fn trust<Verifier: ?Sized, E: std::fmt::Display>(
        &self,
        usual: impl FnOnce(Arc<RootCertStore>) -> std::result::Result<Arc<Verifier>, E>,
    ) -> io::Result<Arc<Trust<Verifier>>> {
        let (trusted, mut roots) = (certificates(&self.ca)?, RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        Ok(Arc::new(Trust { trusted, usual: usual(roots.into()).map_err(|error| fault(&self.ca, error))? }))
    }

    fn private_key(&self) -> io::Result<PrivateKeyDer<'static>> {
        let key = PrivateKeyDer::from_pem_slice(&read_pem(&self.key)?);
        key.map_err(|_| fault(&self.key, "it holds no private key in PEM without a password"))
    }

    fn misfit(&self, error: rustls::Error) -> io::Error {
        match error {
            rustls::Error::InvalidCertificate(CertificateError::Other(cause))
                if cause.to_string() == "UnsupportedCertVersion" =>
            {
                fault(&self.certificate, "it is of X.509 version 1; issue it with a subjectAltName, which makes it 3")
            }
            rustls::Error::InvalidCertificate(cause) => fault(&self.certificate, cause),
            _ => fault(&self.key, format_args!("it does not go with {}: {error}", self.certificate.display())),
        }
    }

    pub fn accept(&self) -> io::Result<Connection> {
        let verifier = self.trust(|roots| WebPkiClientVerifier::builder_with_provider(roots, provider()).build())?;
        let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13]);
        let builder = builder.map_err(io::Error::other)?.with_client_cert_verifier(verifier);
        let config = builder.with_single_cert(certificates(&self.certificate)?, self.private_key()?);
        let mut config = config.map_err(|error| self.misfit(error))?;
        config.send_tls13_tickets = 0;
        Ok(ServerConnection::new(Arc::new(config)).map_err(io::Error::other)?.into())
    }

    /// The listener's certificate must name `host`.
    pub fn dial(&self, host: &str) -> io::Result<Connection> {
        let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13]);
        let verifier = self.trust(|roots| WebPkiServerVerifier::builder_with_provider(roots, provider()).build())?;
        let builder = builder.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(verifier);
        let config = builder.with_client_auth_cert(certificates(&self.certificate)?, self.private_key()?);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        Ok(ClientConnection::new(Arc::new(config.map_err(|error| self.misfit(error))?), name)
            .map_err(io::Error::other)?
            .into())
    }
}

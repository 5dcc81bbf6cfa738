//! TLS in which both sides show a certificate of the same authorities. The files are read for each connection, so a
//! renewal needs no restart.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::version::TLS13;
use rustls::{AlertDescription, CertificateError, InvalidMessage};
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};
use trunkline_trust::{Scrutiny, client_verifier, pem, provider, server_verifier};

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

fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    pem::certificates(file).map_err(|cause| fault(file, cause))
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

impl Files {
    /// Tries them at once, so that a mistake shows at the start.
    pub fn of(settings: &Settings) -> Result<Self> {
        let need = |file: &Option<PathBuf>, what: &str, variable: &str| {
            file.clone().ok_or_else(|| {
                Error::BadParameter(format!("tls:// needs {what}, such as by TRUNKLINE_DDS_TLS_{variable}"))
            })
        };
        let certificate = need(&settings.tls_certificate, "this participant's certificate", "CERTIFICATE")?;
        let ca = need(&settings.tls_ca, "the authority that issues the peers' certificates", "CA")?;
        let files = Self { key: settings.tls_key.as_ref().unwrap_or(&certificate).clone(), certificate, ca };
        files.accept().map_err(|error| Error::BadParameter(format!("cannot use {error}")))?;
        Ok(files)
    }

    fn private_key(&self) -> io::Result<PrivateKeyDer<'static>> {
        pem::private_key(&self.key).map_err(|cause| fault(&self.key, cause))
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
        let verifier = client_verifier(certificates(&self.ca)?, true).map_err(|error| fault(&self.ca, error))?;
        let builder = ServerConfig::builder_with_provider(provider().into()).with_protocol_versions(&[&TLS13]);
        let builder = builder.map_err(io::Error::other)?.with_client_cert_verifier(verifier);
        let config = builder.with_single_cert(certificates(&self.certificate)?, self.private_key()?);
        let mut config = config.map_err(|error| self.misfit(error))?;
        config.send_tls13_tickets = 0;
        Ok(ServerConnection::new(Arc::new(config)).map_err(io::Error::other)?.into())
    }

    /// The listener's certificate must name `host`.
    pub fn dial(&self, host: &str) -> io::Result<Connection> {
        let builder = ClientConfig::builder_with_provider(provider().into()).with_protocol_versions(&[&TLS13]);
        let verifier = server_verifier(certificates(&self.ca)?, Scrutiny::Full);
        let builder = builder.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(verifier);
        let config = builder.with_client_auth_cert(certificates(&self.certificate)?, self.private_key()?);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        Ok(ClientConnection::new(Arc::new(config.map_err(|error| self.misfit(error))?), name)
            .map_err(io::Error::other)?
            .into())
    }
}

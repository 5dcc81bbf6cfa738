//! TLS in which both sides show a certificate of the same authorities. The files are read for each connection, so a
//! renewal needs no restart.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection};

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

    fn roots(&self) -> io::Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.ca)?);
        Ok(roots)
    }

    fn private_key(&self) -> io::Result<PrivateKeyDer<'static>> {
        let key = PrivateKeyDer::from_pem_slice(&read_pem(&self.key)?);
        key.map_err(|_| fault(&self.key, "it holds no private key in PEM without a password"))
    }

    fn misfit(&self, error: rustls::Error) -> io::Error {
        fault(&self.key, format_args!("it does not go with {}: {error}", self.certificate.display()))
    }

    pub fn accept(&self) -> io::Result<Connection> {
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots()?.into(), provider()).build();
        let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13]);
        let builder = builder
            .map_err(io::Error::other)?
            .with_client_cert_verifier(verifier.map_err(|error| fault(&self.ca, error))?);
        let config = builder.with_single_cert(certificates(&self.certificate)?, self.private_key()?);
        let mut config = config.map_err(|error| self.misfit(error))?;
        config.send_tls13_tickets = 0;
        Ok(ServerConnection::new(Arc::new(config)).map_err(io::Error::other)?.into())
    }

    /// The listener's certificate must name `host`.
    pub fn dial(&self, host: &str) -> io::Result<Connection> {
        let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13]);
        let builder = builder.map_err(io::Error::other)?.with_root_certificates(self.roots()?);
        let config = builder.with_client_auth_cert(certificates(&self.certificate)?, self.private_key()?);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        Ok(ClientConnection::new(Arc::new(config.map_err(|error| self.misfit(error))?), name)
            .map_err(io::Error::other)?
            .into())
    }
}

//! TLS to the database, with the meanings that libpq gives to `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::path::{Path, PathBuf};

use tokio_postgres::config::{ChannelBinding, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use trunkline_trust::rustls::ClientConfig;
use trunkline_trust::rustls::pki_types::CertificateDer;
use trunkline_trust::{Scrutiny, pem, provider, server_verifier};

/// Debian's and Alpine's, Red Hat's, and that of macOS and the BSDs.
const SYSTEM_ROOTS: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verification {
    #[default]
    None,
    Issuer,
    IssuerAndName,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct TlsSettings {
    pub verification: Verification,
    pub roots: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    pem::certificates(file).map_err(|cause| format!("cannot read {}: {cause}", file.display()))
}

impl TlsSettings {
    /// Reads the files, so that each new connection has them as they are.
    pub fn connector(&self, config: &Config) -> Result<MakeRustlsConnect, String> {
        let verification =
            self.roots.as_ref().map_or(self.verification, |_| self.verification.max(Verification::Issuer));
        let system = || SYSTEM_ROOTS.iter().map(Path::new).find(|file| file.exists());
        let trusted = match verification {
            Verification::None => Vec::new(),
            _ => certificates(self.roots.as_deref().or_else(system).ok_or("sslmode needs sslrootcert=FILE")?)?,
        };
        let scrutiny = match verification {
            Verification::None if config.get_channel_binding() == ChannelBinding::Require => Scrutiny::Key,
            Verification::None => Scrutiny::Nothing,
            Verification::Issuer => Scrutiny::Issuer,
            Verification::IssuerAndName => Scrutiny::Full,
        };
        let builder = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.dangerous();
        let builder = builder.with_custom_certificate_verifier(server_verifier(trusted, scrutiny));
        let Some(certificate) = &self.certificate else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        let key_file = self.key.as_ref().unwrap_or(certificate);
        let unusable = |error: &dyn std::fmt::Display| format!("cannot use the key in {}: {error}", key_file.display());
        let key = pem::private_key(key_file).map_err(|error| unusable(&error))?;
        let built = builder.with_client_auth_cert(certificates(certificate)?, key);
        built.map(MakeRustlsConnect::new).map_err(|error| unusable(&error))
    }
}

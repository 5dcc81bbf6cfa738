//! TLS to the database, with the meanings that libpq gives to `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_postgres::config::{ChannelBinding, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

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
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("{} holds no certificate in PEM", file.display())),
        found => found.map_err(|error| format!("cannot read {}: {error}", file.display())),
    }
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
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
        let (provider, mut roots) = (Arc::new(ring::default_provider()), RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        let verifier = Verifier {
            verification,
            checks_key: verification != Verification::None || config.get_channel_binding() == ChannelBinding::Require,
            pinned: if self.roots.is_some() { trusted } else { Vec::new() },
            roots,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.dangerous();
        let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
        let Some(certificate) = &self.certificate else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        let key_file = self.key.as_ref().unwrap_or(certificate);
        let unusable = |error: &dyn std::fmt::Display| format!("cannot use the key in {}: {error}", key_file.display());
        let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(&error))?;
        let built = builder.with_client_auth_cert(certificates(certificate)?, key);
        built.map(MakeRustlsConnect::new).map_err(|error| unusable(&error))
    }
}

#[derive(Debug)]
struct Verifier {
    verification: Verification,
    /// Where any certificate will do, a proof of its key adds nothing, and would shut out those of X.509 version 1.
    checks_key: bool,
    /// A self-signed certificate that is named as its own root stands for itself.
    pinned: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.verification == Verification::None {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !self.pinned.iter().any(|pinned| pinned.as_ref() == certificate.as_ref()) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        if self.verification == Verification::IssuerAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if !self.checks_key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if !self.checks_key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

//! Checks client certificates as Java does: one is good if a trusted one issued it, or if it is itself trusted.

use std::sync::Arc;

use tokio_rustls::rustls::client::danger::HandshakeSignatureValid;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::parse_x509_certificate;

use super::TlsError;

#[derive(Debug)]
struct Verifier {
    by_issuer: Arc<dyn ClientCertVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    is_required: bool,
}

pub(super) fn new(
    trusted: &[CertificateDer<'static>],
    is_required: bool,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let by_issuer = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().map_err(|_| {
        let problem = "it asks for client certificates, and has nothing to check them against";
        TlsError::new(problem, "give the issuers' certificates as --tls-client-ca, or `client_ca` under [tls]")
    })?;
    Ok(Arc::new(Verifier { by_issuer, trusted: trusted.to_vec(), is_required }))
}

pub(super) fn is_current(certificate: &CertificateDer<'_>, now: UnixTime) -> bool {
    parse_x509_certificate(certificate).is_ok_and(|(_, parsed)| {
        let validity = parsed.validity();
        (validity.not_before.timestamp()..=validity.not_after.timestamp()).contains(&now.as_secs().cast_signed())
    })
}

impl ClientCertVerifier for Verifier {
    fn client_auth_mandatory(&self) -> bool {
        self.is_required
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.by_issuer.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        // The handshake's signature, checked below, still has to prove that the client has the key.
        if self.trusted.contains(certificate) && is_current(certificate, now) {
            return Ok(ClientCertVerified::assertion());
        }
        self.by_issuer.verify_client_cert(certificate, intermediates, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_issuer.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_issuer.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_issuer.supported_verify_schemes()
    }
}

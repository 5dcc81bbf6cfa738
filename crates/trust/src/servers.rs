//! Checks the certificate of a server that has been dialled.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, SignatureScheme};

use crate::trusted::Trusted;

/// What a server has to prove. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    /// Nothing, so the connection is only encrypted. Even a certificate of X.509 version 1 will do.
    Nothing,
    /// That it has the key of its certificate.
    Key,
    /// That the certificate is trusted.
    Issuer,
    /// That the certificate names the host.
    Full,
}

pub fn server_verifier(trusted: Vec<CertificateDer<'static>>, scrutiny: Scrutiny) -> Arc<dyn ServerCertVerifier> {
    let algorithms = crate::provider().signature_verification_algorithms;
    Arc::new(Verifier { trusted: Trusted::new(trusted), scrutiny, algorithms })
}

#[derive(Debug)]
struct Verifier {
    trusted: Trusted,
    scrutiny: Scrutiny,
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
        if self.scrutiny >= Scrutiny::Issuer {
            let (parsed, roots) = (ParsedCertificate::try_from(certificate)?, &self.trusted.roots);
            self.trusted.judge(certificate, intermediates, |intermediates| {
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)
            })?;
            if self.scrutiny == Scrutiny::Full {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.scrutiny == Scrutiny::Nothing {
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
        if self.scrutiny == Scrutiny::Nothing {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

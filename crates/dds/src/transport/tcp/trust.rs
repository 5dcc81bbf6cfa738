//! Which certificates a peer may show: one that a trusted one has issued, or a trusted one itself.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

type Signed = Result<HandshakeSignatureValid, Error>;

#[derive(Debug)]
pub struct Trust<Verifier: ?Sized> {
    pub trusted: Vec<CertificateDer<'static>>,
    pub usual: Arc<Verifier>,
}

impl<Verifier: ?Sized> Trust<Verifier> {
    /// `openssl req -x509` marks its certificate as an authority's, which the usual verifier refuses in a peer. It has
    /// checked the dates by then.
    fn excuse(&self, certificate: &CertificateDer<'_>, refusal: Error) -> Result<(), Error> {
        match refusal {
            Error::InvalidCertificate(CertificateError::Other(cause)) if cause.to_string() == "CaUsedAsEndEntity" => {
                if self.trusted.contains(certificate) {
                    Ok(())
                } else {
                    Err(CertificateError::UnknownIssuer.into())
                }
            }
            other => Err(other),
        }
    }
}

/// The proof that the peer has its certificate's key is checked as usual.
macro_rules! usual_signatures {
    () => {
        fn verify_tls12_signature(&self, text: &[u8], by: &CertificateDer<'_>, it: &DigitallySignedStruct) -> Signed {
            self.usual.verify_tls12_signature(text, by, it)
        }

        fn verify_tls13_signature(&self, text: &[u8], by: &CertificateDer<'_>, it: &DigitallySignedStruct) -> Signed {
            self.usual.verify_tls13_signature(text, by, it)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.usual.supported_verify_schemes()
        }
    };
}

impl ServerCertVerifier for Trust<WebPkiServerVerifier> {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.usual.verify_server_cert(certificate, intermediates, name, ocsp, now).or_else(|refusal| {
            self.excuse(certificate, refusal)?;
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            Ok(ServerCertVerified::assertion())
        })
    }

    usual_signatures!();
}

impl ClientCertVerifier for Trust<dyn ClientCertVerifier> {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.usual.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let verdict = self.usual.verify_client_cert(certificate, intermediates, now);
        verdict.or_else(|refusal| self.excuse(certificate, refusal).map(|()| ClientCertVerified::assertion()))
    }

    usual_signatures!();
}

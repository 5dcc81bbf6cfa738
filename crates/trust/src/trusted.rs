//! As in Java, a certificate is good if a trusted one has issued it, or if it is itself trusted.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};

#[derive(Debug)]
pub(crate) struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    pub roots: Arc<RootCertStore>,
}

impl Trusted {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots: roots.into() }
    }

    /// `by_issuer` is rustls's usual check of `certificate`, through the intermediates that it is given.
    pub fn judge(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        by_issuer: impl FnOnce(&[CertificateDer<'_>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.certificates.contains(certificate) {
            return by_issuer(intermediates).map_err(|refusal| match refusal {
                // `openssl req -x509` marks its certificate as an authority's. That is the lesser fault.
                Error::InvalidCertificate(CertificateError::Other(cause))
                    if cause.to_string() == "CaUsedAsEndEntity" =>
                {
                    CertificateError::UnknownIssuer.into()
                }
                other => other,
            });
        }
        // A trusted one only has to be in date. Once it parses, that is what the usual check looks at first.
        ParsedCertificate::try_from(certificate)?;
        match by_issuer(&[]) {
            Err(Error::InvalidCertificate(fault)) if !concerns_dates(&fault) => Ok(()),
            verdict => verdict,
        }
    }
}

fn concerns_dates(fault: &CertificateError) -> bool {
    use CertificateError::{BadEncoding, Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(fault, BadEncoding | Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. })
}

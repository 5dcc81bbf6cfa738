//! TLS for the links that this broker dials. The files are read for each connection, so a renewal needs no reload.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::sign::SingleCertAndKey;
use tokio_rustls::rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use trunkline_network::Stream;

use super::TlsError;
use super::files::{Contents, certificates_in};
use super::verifier::is_current;
use crate::config::TlsFiles;

const TRUST_HINT: &str = "give the other broker's certificate, or its issuer's, as the connector's `ca`";

pub(crate) fn dialler(files: TlsFiles) -> trunkline_network::Tls {
    Arc::new(move |socket, target, ca| {
        let (config, host) = (client_config(&files, ca, target.verifies_host_name), target.host.clone());
        Box::pin(async move {
            let name = ServerName::try_from(host).map_err(io::Error::other)?;
            let stream = TlsConnector::from(config.map_err(io::Error::other)?).connect(name, socket).await?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    })
}

/// It trusts `ca`, or else the clients' issuers and this broker's own chain. It shows this broker's certificate.
pub(crate) fn client_config(
    files: &TlsFiles,
    ca: Option<&Path>,
    checks_name: bool,
) -> Result<Arc<ClientConfig>, TlsError> {
    let own = files.certificate.as_ref().map(|_| Contents::read(files)?.credentials(files)).transpose()?;
    let password = files.client_ca_password.as_deref().or(files.password.as_deref());
    let mut trusted =
        ca.or(files.client_ca.as_deref()).map_or(Ok(Vec::new()), |file| certificates_in(file, password))?;
    trusted.extend(own.iter().filter(|_| ca.is_none()).flat_map(|own| own.identity.cert.clone()));
    if trusted.is_empty() {
        return Err(TlsError::new("there is nothing to check the other broker's certificate against", TRUST_HINT));
    }
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
    let (provider, mut roots) = (Arc::new(ring::default_provider()), RootCertStore::empty());
    roots.add_parsable_certificates(trusted.iter().cloned());
    let verifier = Verifier { roots, trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| TlsError::new(error.to_string(), TRUST_HINT))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(Arc::new(match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.identity))),
        None => builder.with_no_client_auth(),
    }))
}

/// As in Java, a certificate is good if a trusted one issued it, or if it is itself trusted.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    checks_name: bool,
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
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !(self.trusted.contains(certificate) && is_current(certificate, now)) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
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
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

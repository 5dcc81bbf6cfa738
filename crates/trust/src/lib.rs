//! The TLS settings of a client, which always verifies the server's certificate and name. Internal to Trunkline: no
//! API stability is promised.

mod verifier;

use std::path::Path;
use std::sync::Arc;

use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
pub use tokio_rustls::{TlsConnector, rustls};

use self::verifier::Trust;

/// From PEM files. Without `ca`, the system's authorities are trusted; without `key`, it is with the certificate.
pub fn connector(ca: Option<&Path>, certificate: Option<&Path>, key: Option<&Path>) -> Result<TlsConnector, String> {
    let trusted = ca.map(|path| read_pem::<CertificateDer<'_>>("ca", path)).transpose()?;
    let trusted = trusted.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
    let provider = ring::default_provider();
    let trust = Trust::new(trusted, provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_safe_default_protocol_versions().expect("ring has them");
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    let config = match (certificate, key) {
        (None, None) => builder.with_no_client_auth(),
        (None, Some(_)) => return Err("the option key needs the option certificate".into()),
        (Some(certificate), key) => {
            let key = read_pem::<PrivateKeyDer<'_>>("key", key.unwrap_or(certificate))?.remove(0);
            let config = builder.with_client_auth_cert(read_pem("certificate", certificate)?, key);
            config.map_err(|error| format!("its certificate cannot be used: {error}"))?
        }
    };
    Ok(Arc::new(config).into())
}

/// At least one item.
fn read_pem<T: PemObject>(what: &str, path: &Path) -> Result<Vec<T>, String> {
    let unusable = |cause: &dyn std::fmt::Display| format!("cannot read its {what} from {}: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
    let items: Result<Vec<T>, _> = T::pem_slice_iter(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).collect();
    items.ok().filter(|items| !items.is_empty()).ok_or_else(|| unusable(&"it must be PEM, and not encrypted"))
}

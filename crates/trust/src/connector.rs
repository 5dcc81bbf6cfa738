//! The TLS settings of a client, which always verifies the server's certificate and name.

use std::path::Path;
use std::sync::Arc;

use rustls::ClientConfig;
use tokio_rustls::TlsConnector;

use crate::{Scrutiny, pem, provider, server_verifier};

/// From PEM files. Without `ca`, the system's authorities are trusted; without `key`, it is with the certificate.
pub fn connector(ca: Option<&Path>, certificate: Option<&Path>, key: Option<&Path>) -> Result<TlsConnector, String> {
    let trusted = ca.map(|file| pem::certificates(file).map_err(unreadable("ca", file))).transpose()?;
    let trusted = trusted.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    let builder = ClientConfig::builder_with_provider(provider().into());
    let builder = builder.with_safe_default_protocol_versions().expect("ring has them");
    let builder = builder.dangerous().with_custom_certificate_verifier(server_verifier(trusted, Scrutiny::Full));
    let config = match (certificate, key) {
        (None, None) => builder.with_no_client_auth(),
        (None, Some(_)) => return Err("the option key needs the option certificate".into()),
        (Some(certificate), key) => {
            let key = key.unwrap_or(certificate);
            let key = pem::private_key(key).map_err(unreadable("key", key))?;
            let chain = pem::certificates(certificate).map_err(unreadable("certificate", certificate))?;
            let config = builder.with_client_auth_cert(chain, key);
            config.map_err(|error| format!("its certificate cannot be used: {error}"))?
        }
    };
    Ok(Arc::new(config).into())
}

fn unreadable(what: &str, file: &Path) -> impl FnOnce(String) -> String {
    move |cause| format!("cannot read its {what} from {}: {cause}", file.display())
}

//! TLS for the links that this broker dials. The files are read for each connection, so a renewal needs no reload.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::sign::SingleCertAndKey;
use trunkline_network::Stream;
use trunkline_trust::{Scrutiny, provider, server_verifier};

use super::TlsError;
use super::files::{Contents, certificates_in};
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
    let verifier = server_verifier(trusted, if checks_name { Scrutiny::Full } else { Scrutiny::Issuer });
    let builder = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| TlsError::new(error.to_string(), TRUST_HINT))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    Ok(Arc::new(match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.identity))),
        None => builder.with_no_client_auth(),
    }))
}

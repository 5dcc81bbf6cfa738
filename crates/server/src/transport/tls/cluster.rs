//! TLS between the nodes of a cluster. Each shows its certificate at both ends, and checks the other's.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_rustls::rustls::client::Resumption;
use tokio_rustls::rustls::sign::SingleCertAndKey;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use trunkline_cluster::TlsSource;

use super::files::Contents;
use super::{ClientAuth, TlsError, TlsOptions};
use crate::config::TlsFiles;

/// The files are looked at for each new connection. A change takes effect only if all of it is usable.
pub(crate) fn for_cluster(files: &TlsFiles) -> Result<TlsSource, TlsError> {
    let (files, contents) = (files.clone(), Contents::read(files)?);
    let current = Mutex::new((configs(&contents, &files)?, contents));
    Ok(Arc::new(move || {
        let (in_force, seen) = &mut *current.lock();
        if let Some(contents) = Contents::read(&files).ok().filter(|contents| *contents != *seen) {
            match configs(&contents, &files) {
                Ok(renewed) => *in_force = renewed,
                Err(error) => {
                    tracing::warn!(%error, "the cluster's TLS files have changed, but the old ones stay in force")
                }
            }
            *seen = contents;
        }
        in_force.clone()
    }))
}

fn configs(contents: &Contents, files: &TlsFiles) -> Result<(Arc<ServerConfig>, Arc<ClientConfig>), TlsError> {
    let (credentials, mut options) = (contents.credentials(files)?, TlsOptions::default());
    options.client_auth = ClientAuth::Required;
    let server = options.server_config(&credentials)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(credentials.trusted);
    let mut client = ClientConfig::builder_with_provider(server.crypto_provider().clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| TlsError::new(error.to_string(), "report this as a fault"))?
        .with_root_certificates(roots)
        .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(credentials.identity)));
    // So that every connection checks the certificates as they are now.
    client.resumption = Resumption::disabled();
    Ok((server, Arc::new(client)))
}

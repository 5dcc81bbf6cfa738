//! What one listener's URI says about TLS.

use std::sync::Arc;

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::sign::SingleCertAndKey;
use tokio_rustls::rustls::version::{TLS12, TLS13};
use tokio_rustls::rustls::{ServerConfig, SupportedCipherSuite};
use trunkline_trust::client_verifier;

use super::TlsError;
use super::files::Credentials;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ClientAuth {
    Unasked,
    Optional,
    Required,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TlsOptions {
    pub client_auth: ClientAuth,
    /// Each suite belongs to one version of TLS, so these choose the versions too.
    cipher_suites: Vec<SupportedCipherSuite>,
}

impl Default for TlsOptions {
    fn default() -> Self {
        Self { client_auth: ClientAuth::Unasked, cipher_suites: ring::DEFAULT_CIPHER_SUITES.to_vec() }
    }
}

impl TlsOptions {
    /// `names` are Java's, in lower case. Versions before 1.2 stay off even if they are named.
    pub fn restrict_versions(&mut self, names: &[String]) -> Result<(), String> {
        let known = ["sslv2hello", "sslv3", "tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"];
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(format!("{name:?} is not a version of TLS; write TLSv1.2, TLSv1.3 or both"));
        }
        let version = |suite: &SupportedCipherSuite| if suite.tls13().is_some() { "TLSv1.3" } else { "TLSv1.2" };
        self.restrict(names, |suite| version(suite).into())
    }

    /// `names` are IANA's, in lower case. Those that rustls lacks stay off.
    pub fn restrict_cipher_suites(&mut self, names: &[String]) -> Result<(), String> {
        self.restrict(names, |suite| format!("{:?}", suite.suite()).replace("TLS13_", "TLS_"))
    }

    fn restrict(&mut self, names: &[String], name_of: impl Fn(&SupportedCipherSuite) -> String) -> Result<(), String> {
        let mut choices: Vec<_> = self.cipher_suites.iter().map(&name_of).collect();
        choices.dedup();
        self.cipher_suites.retain(|suite| names.contains(&name_of(suite).to_lowercase()));
        if self.cipher_suites.is_empty() {
            return Err(format!("none of these is supported; the choices are {}", choices.join(", ")));
        }
        Ok(())
    }

    pub(super) fn server_config(&self, credentials: &Credentials) -> Result<Arc<ServerConfig>, TlsError> {
        let provider = CryptoProvider { cipher_suites: self.cipher_suites.clone(), ..trunkline_trust::provider() };
        let is_used = |version: &_| self.cipher_suites.iter().any(|suite| suite.version() == *version);
        let versions: Vec<_> = [&TLS13, &TLS12].into_iter().filter(is_used).collect();
        let verifier = match self.client_auth {
            ClientAuth::Unasked => WebPkiClientVerifier::no_client_auth(),
            asked => client_verifier(credentials.trusted.clone(), asked == ClientAuth::Required).map_err(|_| {
                let problem = "it asks for client certificates, and has nothing to check them against";
                TlsError::new(problem, "give the issuers' certificates as --tls-client-ca, or `client_ca` under [tls]")
            })?,
        };
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&versions)
            .map_err(|error| TlsError::new(error.to_string(), "remove enabledProtocols and enabledCipherSuites"))?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(credentials.identity.clone())));
        Ok(Arc::new(config))
    }
}

//! Which TLS certificates are trusted, for clients, listeners, links, DDS and the database alike. Internal to Trunkline:
//! no API stability is promised.

mod clients;
#[cfg(feature = "connector")]
mod connector;
pub mod pem;
mod servers;
mod trusted;

pub use rustls;
use rustls::crypto::{CryptoProvider, ring};
#[cfg(feature = "connector")]
pub use tokio_rustls::TlsConnector;

pub use self::clients::client_verifier;
#[cfg(feature = "connector")]
pub use self::connector::connector;
pub use self::servers::{Scrutiny, server_verifier};

/// The cryptography of every connection.
pub fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with just a C compiler")]
    ring::default_provider()
}

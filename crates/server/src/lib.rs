//! The thin shell around the core: configuration, sockets, threads and clocks. Internal to Trunkline: no API
//! stability is promised.

mod clock;
mod config;
mod connection;
mod error;
mod housekeeping;
mod listener;
mod pacing;
mod protocols;
mod server;
mod transport;

pub use config::{Config, ConfigError, Listener, TlsFiles};
pub use error::ServerError;
pub use server::{Endpoint, Server};
pub use transport::tls::TlsError;
pub use transport::websocket::Origin;

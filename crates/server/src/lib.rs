//! The thin shell around the core: configuration, sockets, threads and clocks. Internal to Trunkline: no API
//! stability is promised.

mod clock;
mod config;
mod connection;
mod error;
mod housekeeping;
mod listener;
mod server;

pub use config::{Config, ConfigError};
pub use error::ServerError;
pub use server::{Endpoint, Server};

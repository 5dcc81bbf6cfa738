//! OpenWire over HTTP and over UDP, as ActiveMQ's Java client speaks it. Internal to Trunkline: no API stability is
//! promised.
//!
//! Each transport turns a client into the byte stream that it would have been over TCP, so the session behind it is the
//! ordinary one.

mod datagram;
mod http;
mod pipe;
mod udp;
mod xstream;

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::DuplexStream;
use trunkline_access::Access;

pub use self::http::Tunnels;
pub use self::udp::serve_udp;
pub use self::xstream::Exceptions;
// For the fuzzer.
#[doc(hidden)]
pub use self::{
    datagram::Conversation,
    http::gzip::inflate,
    xstream::{to_frame, to_xml},
};

/// What a client may make the broker hold before it has presented its login.
const STRANGER_BYTES_MAX: usize = 2 << 20;

/// What the server lends to one listener.
pub trait Host: Send + Sync {
    /// They hold for the clients that come from now on.
    fn terms(&self) -> Terms;

    fn access(&self) -> Arc<Access>;

    /// A port that also serves the management API stays open on a standby.
    fn is_active(&self) -> bool;

    /// Runs an OpenWire session on a stream, until either ends.
    fn serve(&self, stream: DuplexStream, visitor: Visitor) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

#[derive(Debug, Clone)]
pub struct Visitor {
    pub address: SocketAddr,
    /// The subject of its verified TLS certificate.
    pub certificate: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub options: Options,
    pub clients_max: usize,
    pub message_bytes_max: usize,
    pub handshake_timeout: Duration,
}

impl Terms {
    /// As over TCP: a body, and room for the rest of its message.
    fn frame_bytes_max(&self) -> usize {
        self.message_bytes_max + (2 << 20)
    }
}

/// What these transports cannot negotiate, and so take from the listener's URI.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// A client that has shown no sign of life for so long is dropped.
    pub silence_max: Duration,
    /// Of OpenWire, over UDP.
    pub version: u8,
    /// Over HTTP.
    pub exceptions: Exceptions,
}

impl Options {
    pub const VERSIONS: std::ops::RangeInclusive<u8> = trunkline_openwire::VERSIONS;
}

impl Default for Options {
    fn default() -> Self {
        Self { silence_max: Duration::from_secs(30), version: *Self::VERSIONS.end(), exceptions: Exceptions::Plain }
    }
}

fn random<const N: usize>() -> [u8; N] {
    use ring::rand::SecureRandom;
    let mut bytes = [0; N];
    ring::rand::SystemRandom::new().fill(&mut bytes).expect("the system has random numbers");
    bytes
}

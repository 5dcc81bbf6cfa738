//! A participant's settings.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::limits::DATAGRAM_BYTES_MAX;
use crate::{ParticipantDescription, VendorId};

/// An id that the OMG has not assigned. The "unknown" id, 00.00, is not used: Fast DDS takes it for its own.
pub const VENDOR: VendorId = VendorId(*b"TL");

pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(10);
/// What Linux gives a socket that asks for nothing.
pub(crate) const DEFAULT_RECEIVE_BUFFER_BYTES: usize = 212_992;

/// Says whether a peer may be known.
pub struct Admission<T>(pub Arc<dyn Fn(&T) -> bool + Send + Sync>);

impl<T> Clone for Admission<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Admission<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Admission")
    }
}

/// A participant's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// What it announces. `builtin_endpoints` is filled in, and a lease of zero becomes 10 s.
    pub description: ParticipantDescription,
    pub domain: u32,
    /// Participants with different tags ignore each other.
    pub domain_tag: String,
    /// Where announcements go: the multicast group, and unicast peers.
    pub discovery_targets: Vec<SocketAddr>,
    /// The largest datagram to another host. The default fits an Ethernet frame over IPv4 and IPv6.
    pub datagram_bytes_max: usize,
    /// The largest datagram within this host.
    pub loopback_datagram_bytes_max: usize,
    /// The size of our socket's buffer, as the system reports it. Peers keep their windows within it.
    pub receive_buffer_bytes: usize,
    /// How long a reliable reader may leave heartbeats unanswered before writers stop waiting for it.
    pub reader_silence_max: Duration,
    /// How long a reader that answers, but takes nothing, may hold back a writer's other readers.
    pub reader_stall_max: Duration,
    /// Asked before anything else is done with a new or changed announcement.
    pub admission: Option<Admission<ParticipantDescription>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            description: ParticipantDescription { vendor: VENDOR, lease: DEFAULT_LEASE, ..Default::default() },
            domain: 0,
            domain_tag: String::new(),
            discovery_targets: Vec::new(),
            datagram_bytes_max: 1452,
            loopback_datagram_bytes_max: DATAGRAM_BYTES_MAX,
            receive_buffer_bytes: DEFAULT_RECEIVE_BUFFER_BYTES,
            reader_silence_max: Duration::from_secs(3),
            reader_stall_max: Duration::from_secs(10),
            admission: None,
        }
    }
}

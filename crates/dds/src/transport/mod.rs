//! How datagrams get from one participant to another.
//!
//! UDP, shared memory and TCP are each a [`Transport`], and so can be anything else that carries a few hundred bytes:
//! give yours to [`ParticipantBuilder::transport`](crate::ParticipantBuilder::transport). It may lose, repeat and
//! reorder datagrams, since RTPS does discovery, fragments and repairs above it. `examples/own_transport` has one.

mod inlet;
mod router;
mod settings;
#[cfg_attr(not(target_os = "linux"), path = "shm/absent.rs")]
pub(crate) mod shm;
mod tcp;
mod udp;

use std::io::{self, IoSlice};
use std::net::SocketAddr;

pub use self::inlet::Inlet;
pub(crate) use self::router::{Opened, Unstarted, open};
pub use self::settings::Settings;
pub(crate) use self::udp::Fence;

/// Carries datagrams between participants. It is dropped when its participant has said goodbye.
pub trait Transport: Send + 'static {
    /// What [`Participant::transport_to`](crate::Participant::transport_to) and errors call it.
    fn name(&self) -> &str;

    /// Begins to hand what arrives to `inlet`, from threads or tasks of its own.
    fn start(&mut self, inlet: Inlet) -> io::Result<()>;

    /// Sends a datagram whole, or drops it. The participant stands still meanwhile, so this must neither wait nor call
    /// an [`Inlet`].
    fn send(&mut self, to: Address, datagram: Datagram<'_>);

    /// The largest datagram that it carries, from 548 to 65,500 bytes. Only a participant's announcement can be larger,
    /// if it has much user data.
    fn datagram_bytes_max(&self) -> usize {
        trunkline_rtps::limits::DATAGRAM_BYTES_MAX
    }
}

/// Where a datagram goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// Every participant that the transport reaches. Announcements go here.
    Everyone,
    /// The participant whose datagrams the transport gives this number.
    Peer(u64),
    /// A UDP locator. Only the built-in UDP transport is given these.
    Udp(SocketAddr),
}

/// One RTPS message, in parts that belong end to end.
#[derive(Clone, Copy, Debug)]
pub struct Datagram<'a> {
    parts: &'a [IoSlice<'a>],
    priority: i32,
}

impl<'a> Datagram<'a> {
    /// Its parts, for a vectored write.
    pub fn parts(&self) -> &'a [IoSlice<'a>] {
        self.parts
    }

    /// The size of all parts together.
    pub fn size(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }

    /// A copy in one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.size());
        self.parts.iter().for_each(|part| bytes.extend_from_slice(part));
        bytes
    }

    /// Its writer's transport priority.
    pub fn priority(&self) -> i32 {
        self.priority
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(run).map(drop)
}

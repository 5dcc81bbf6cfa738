//! Shared memory between the participants of one user, in one network namespace.
//!
//! A link is a ring in one direction, with a socket beside it. It carries RTPS datagrams like any transport, so
//! reliability and flow control are those of RTPS. Discovery does not use it, and whatever goes wrong with it leaves the
//! two participants on the transport that they met by.
//!
//! Locks are taken in this order: the core, the inbound links, the outbound links.

mod channel;
mod inbound;
mod outbound;
mod polling;
mod pool;
mod receiving;
mod ring;
mod segment;
#[cfg(test)]
mod tests;

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use rustix::event::epoll;
use trunkline_rtps::{GuidPrefix, Link, SharedPayload};

use self::outbound::Outbound;
pub use self::pool::{Chunk, Pool};
use self::receiving::Inbounds;
use super::{Address, Datagram, Inlet, Transport, spawn};
use crate::limits::SHARED_MEMORY_PEERS_MAX;

/// Of the notices and the ring. It is part of the socket's name, so participants of different versions use UDP.
const FORMAT_VERSION: u8 = 1;
/// Links are numbered from 1.
const LISTENER: u64 = 0;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Left,
    /// Its process has ended without a word.
    Died,
}

/// A participant's links.
pub struct Hub {
    own: GuidPrefix,
    link: Link,
    listener: OwnedFd,
    sockets: OwnedFd,
    last_number: AtomicU64,
    inbound: Mutex<Inbounds>,
    outbound: Mutex<FxHashMap<u64, Outbound>>,
    polling: Duration,
    /// A thread of the application has looked at the rings since this was cleared.
    was_polled: AtomicBool,
    is_closed: AtomicBool,
}

impl Hub {
    pub fn new(own: GuidPrefix, link: Link, polling: Duration) -> io::Result<Arc<Self>> {
        let (listener, sockets) = (channel::listen(own)?, epoll::create(epoll::CreateFlags::CLOEXEC)?);
        epoll::add(&sockets, &listener, epoll::EventData::new_u64(LISTENER), epoll::EventFlags::IN)?;
        let (last_number, inbound, outbound, was_polled, is_closed) = Default::default();
        Ok(Arc::new(Self {
            own,
            link,
            listener,
            sockets,
            last_number,
            inbound,
            outbound,
            polling,
            was_polled,
            is_closed,
        }))
    }

    fn address_of(&self, number: u64) -> SocketAddr {
        Link { number, ..self.link }.address()
    }

    /// Gives the socket its link's number.
    fn watch(&self, socket: impl AsFd) -> io::Result<u64> {
        let number = self.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        epoll::add(&self.sockets, socket, epoll::EventData::new_u64(number), epoll::EventFlags::IN)?;
        Ok(number)
    }

    /// The link can be used at once: what is sent waits in the ring until the peer has mapped it.
    pub fn connect(&self, peer: GuidPrefix) -> Option<SocketAddr> {
        let mut outbound = self.outbound.lock();
        if outbound.len() >= SHARED_MEMORY_PEERS_MAX {
            return None;
        }
        let opened = Outbound::open(self.own, peer).and_then(|link| Ok((self.watch(&link.channel)?, link)));
        let (number, link) = opened.inspect_err(|error| tracing::debug!(%peer, %error, "no shared memory")).ok()?;
        outbound.insert(number, link);
        Some(self.address_of(number))
    }

    pub fn disconnect(&self, number: u64) {
        self.outbound.lock().get_mut(&number).map(Outbound::leave);
    }

    #[inline]
    pub fn send(&self, number: u64, parts: &[IoSlice<'_>], payload: Option<&SharedPayload>) {
        if let Some(link) = self.outbound.lock().get_mut(&number) {
            link.send(parts, payload);
        }
    }
}

pub struct SharedMemory(pub Arc<Hub>);

impl Transport for SharedMemory {
    fn name(&self) -> &str {
        "shm"
    }

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        let hub = self.0.clone();
        spawn("dds-shm", move || hub.run(&inlet))
    }

    fn send(&mut self, to: Address, datagram: Datagram<'_>) {
        if let Address::Peer(number) = to {
            self.0.send(number, datagram.parts, None);
        }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        self.0.is_closed.store(true, Ordering::Relaxed);
        // This also wakes the thread.
        _ = rustix::net::shutdown(&self.0.listener, rustix::net::Shutdown::Both);
        // Now, since a process that ends before it has said so is taken to have died.
        self.0.inbound.lock().leave_all();
        self.0.outbound.lock().clear();
    }
}

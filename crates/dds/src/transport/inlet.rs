//! A transport's way into its participant.

use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};

use trunkline_rtps::{GuidPrefix, Link, holds_farewell};

use crate::shell::Shared;

/// Where the sender's GUID prefix is in an RTPS message.
const SENDER_AT: usize = 8;

/// Takes what a [`Transport`](super::Transport) receives. Any thread may use it; once the participant is gone it does
/// nothing.
#[derive(Clone)]
pub struct Inlet {
    /// Set once the participant exists. What comes earlier is dropped.
    pub(super) shared: Arc<OnceLock<Weak<Shared>>>,
    pub(super) own: GuidPrefix,
    pub(super) link: Link,
}

impl Inlet {
    /// Hands over one datagram. Answers go to [`Address::Peer`](super::Address::Peer) with the same number, so keep a
    /// participant's number the same, also when it connects again. No listener is called on this thread.
    pub fn receive(&self, peer: u64, datagram: &[u8]) {
        self.receive_in_order(self.address_of(peer), datagram, || {});
    }

    /// Says that a peer can be reached now, so that discovery need not wait for the next announcement.
    pub fn connected(&self, peer: u64) {
        if let Some(shared) = self.shared() {
            shared.with(|core| core.announce_to(self.address_of(peer)));
        }
    }

    /// A goodbye must not overtake the last samples, which may be coming another way.
    pub(super) fn receive_in_order(&self, from: SocketAddr, datagram: &[u8], catch_up: impl FnOnce()) {
        let Some(shared) = self.shared() else { return };
        if holds_farewell(datagram, self.own) {
            catch_up();
            if let Some((hub, sender)) = shared.transports.hub.as_ref().zip(datagram[SENDER_AT..].first_chunk()) {
                shared.with(|core| hub.catch_up(core, GuidPrefix(*sender)));
            }
        }
        shared.with(|core| core.handle_datagram(from, datagram));
    }

    #[inline]
    pub(super) fn shared(&self) -> Option<Arc<Shared>> {
        self.shared.get()?.upgrade()
    }

    fn address_of(&self, number: u64) -> SocketAddr {
        Link { number, ..self.link }.address()
    }
}

impl fmt::Debug for Inlet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Inlet({})", self.own)
    }
}

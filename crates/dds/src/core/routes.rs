//! What transports tell the core, beyond datagrams.

use std::io::IoSlice;
use std::net::SocketAddr;

use trunkline_rtps::{GuidPrefix, Network, SharedPayload};

use super::Core;

struct Nowhere;

impl Network for Nowhere {
    fn send(&mut self, _: SocketAddr, _: &[IoSlice<'_>], _: i32) {}
}

impl Core {
    pub fn handle_lending(&mut self, from: SocketAddr, datagram: &[u8], lent: Option<&SharedPayload>) {
        if self.is_running {
            self.rtps.handle_lending(io!(self), from, datagram, lent);
        }
    }

    pub fn announce_to(&mut self, address: SocketAddr) {
        if self.is_running {
            self.rtps.announce_to(io!(self), address);
        }
    }

    pub fn open_shortcut(&mut self, peer: GuidPrefix) {
        self.rtps.open_shortcut(io!(self), peer);
    }

    pub fn give_up_shortcut(&mut self, peer: GuidPrefix, address: SocketAddr) {
        self.rtps.give_up_shortcut(peer, address);
    }

    pub fn note_departure(&mut self, peer: GuidPrefix) {
        self.rtps.note_departure(io!(self), peer);
    }

    pub fn sample_address(&self, peer: GuidPrefix) -> Option<SocketAddr> {
        self.rtps.sample_address(peer)
    }

    /// The transports end when this is dropped.
    pub fn take_network(&mut self) -> Box<dyn Network + Send> {
        std::mem::replace(&mut self.network, Box::new(Nowhere))
    }
}

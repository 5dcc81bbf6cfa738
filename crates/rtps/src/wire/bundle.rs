//! Joins the small datagrams of discovery. Ten built-in endpoints speak to each peer, and a crowd pays for every datagram.

use std::collections::BTreeMap;
use std::io::IoSlice;
use std::net::SocketAddr;

use super::datagram::HEADER_BYTES;
use super::{flag, id};
use crate::{GuidPrefix, Network, SharedPayload};

/// Keeps the time of one part from applying to the next.
const NO_TIMESTAMP: [u8; 4] = [id::INFO_TS, flag::INVALIDATE | flag::LITTLE_ENDIAN, 0, 0];

/// Keeps the order of what goes to one address.
pub(crate) struct Bundles<'a> {
    network: &'a mut dyn Network,
    bytes_max: usize,
    open: BTreeMap<SocketAddr, Vec<u8>>,
    joined: u64,
}

impl<'a> Bundles<'a> {
    pub fn new(network: &'a mut dyn Network, bytes_max: usize) -> Self {
        Self { network, bytes_max, open: BTreeMap::new(), joined: 0 }
    }

    /// Sends what is left, and returns how many datagrams were saved.
    pub fn finish(self) -> u64 {
        for (to, bundle) in &self.open {
            self.network.send(*to, &[IoSlice::new(bundle)], 0);
        }
        self.joined
    }
}

impl Network for Bundles<'_> {
    fn open_shortcut(&mut self, peer: GuidPrefix) -> Option<SocketAddr> {
        self.network.open_shortcut(peer)
    }

    fn close_shortcut(&mut self, address: SocketAddr) {
        self.network.close_shortcut(address);
    }

    fn lend(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], payload: &SharedPayload) {
        if let Some(bundle) = self.open.remove(&to) {
            self.network.send(to, &[IoSlice::new(&bundle)], 0);
        }
        self.network.lend(to, parts, payload);
    }

    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], transport_priority: i32) {
        let small = match parts {
            [whole] if transport_priority == 0 && whole.len() < self.bytes_max => Some(whole),
            _ => None,
        };
        if let Some(mut bundle) = self.open.remove(&to) {
            // One that names no participant would be taken for the last that the bundle named.
            let fits = |more: &&[u8]| more[0] == id::INFO_DST && bundle.len() + 4 + more.len() <= self.bytes_max;
            if let Some(more) = small.map(|whole| &whole[HEADER_BYTES..]).filter(fits) {
                bundle.extend_from_slice(&NO_TIMESTAMP);
                bundle.extend_from_slice(more);
                self.open.insert(to, bundle);
                self.joined += 1;
                return;
            }
            self.network.send(to, &[IoSlice::new(&bundle)], 0);
        }
        match small {
            Some(whole) => _ = self.open.insert(to, whole.to_vec()),
            None => self.network.send(to, parts, transport_priority),
        }
    }
}

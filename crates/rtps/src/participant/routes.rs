//! Follows the links of transports as they open and close. A shortcut is opened only once samples are about to flow,
//! so a crowd that merely discovers pays nothing for them.

use std::net::SocketAddr;

use super::Participant;
use super::peer::Shortcut;
use crate::context::Io;
use crate::path::Dialect;
use crate::{ChangeHeader, EntityId, GuidPrefix};

impl Participant {
    /// Asks the network, once, for a better way for samples to this peer.
    pub fn open_shortcut(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) {
        let Some(peer) = self.peers.get_mut(&prefix).filter(|peer| peer.shortcut == Shortcut::Untried) else { return };
        let is_ours = Dialect::of(&peer.description, self.config.description.vendor) == Dialect::Trunkline;
        peer.shortcut = Shortcut::None;
        if let Some(address) = is_ours.then(|| io.network.open_shortcut(prefix)).flatten() {
            peer.shortcut = Shortcut::Open(address);
            self.reroute(prefix);
        }
    }

    /// Comes before a writer's first change. Readers that are linked later get theirs as they are linked.
    #[cold]
    pub(super) fn open_shortcuts_of(&mut self, io: &mut Io<'_>, writer: EntityId) {
        let prefixes: Vec<_> = self.writers.get(&writer).into_iter().flat_map(|writer| writer.audience()).collect();
        prefixes.into_iter().for_each(|prefix| self.open_shortcut(io, prefix));
    }

    /// Samples go the way of discovery again.
    pub fn give_up_shortcut(&mut self, prefix: GuidPrefix, address: SocketAddr) {
        if let Some(peer) = self.peers.get_mut(&prefix).filter(|peer| peer.shortcut == Shortcut::Open(address)) {
            peer.shortcut = Shortcut::None;
            self.reroute(prefix);
        }
    }

    /// Tells of this participant at once, on a link that has just come up.
    pub fn announce_to(&mut self, io: &mut Io<'_>, address: SocketAddr) {
        if !self.closed {
            self.send_announcement(io, &[address], ChangeHeader::default());
        }
    }

    /// Where samples for this peer go now.
    pub fn sample_address(&self, prefix: GuidPrefix) -> Option<SocketAddr> {
        self.peers.get(&prefix).map(|peer| peer.path(&self.config, EntityId::UNKNOWN, None).address)
    }
}

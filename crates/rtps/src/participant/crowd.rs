//! Keeps discovery cheap among many participants. Its work grows with the square of their number, so answers come
//! late, and whoever repeats a question too soon makes them later still.

use std::time::Duration;

use super::Participant;
use crate::GuidPrefix;
use crate::context::Io;
use crate::limits::{DATAGRAM_BYTES_MAX, DATAGRAM_BYTES_MIN};
use crate::wire::{Bundles, FromWriter, Message, Submessage};

/// From so many peers on, announcements are gathered and thinned out.
const CROWD: usize = 16;
const PATIENCE_PER_PEER: Duration = Duration::from_millis(10);
const PATIENCE_MAX: Duration = Duration::from_secs(1);

impl Participant {
    pub(super) fn is_in_a_crowd(&self) -> bool {
        self.peers.len() >= CROWD
    }

    /// Follows each change of the number of peers.
    pub(super) fn adjust_patience(&mut self) {
        let others = self.peers.len().saturating_sub(1) as u32;
        self.shared.discovery_patience = (PATIENCE_PER_PEER * others).min(PATIENCE_MAX);
    }

    /// What `act` sends to one address shares datagrams.
    pub(super) fn bundling(&mut self, io: &mut Io<'_>, act: impl FnOnce(&mut Self, &mut Io<'_>)) {
        let narrowest = self.config.datagram_bytes_max.min(self.config.loopback_datagram_bytes_max);
        let mut bundles = Bundles::new(io.network, narrowest.clamp(DATAGRAM_BYTES_MIN, DATAGRAM_BYTES_MAX));
        act(self, &mut Io { now: io.now, network: &mut bundles, readers: io.readers });
        self.shared.counters.datagrams_sent -= bundles.finish();
    }
}

/// Whether a datagram for `own` may tell of the end of a participant or an endpoint.
pub fn holds_farewell(datagram: &[u8], own: GuidPrefix) -> bool {
    let Ok(mut message) = Message::open(datagram, own) else { return false };
    std::iter::from_fn(|| message.next_submessage().ok()?).any(|submessage| {
        matches!(submessage, Submessage::ToReader { body: FromWriter::Data(data), .. } if data.header.status != Default::default())
    })
}

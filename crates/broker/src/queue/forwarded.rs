//! What a queue does for links, so that a message which has crossed one goes on to the consumer that it was sent for.

use trunkline_message::Message;

use super::entry::Entry;
use super::{Locked, cursors};
use crate::ConsumerId;
use crate::turn::Turn;

impl Locked<'_> {
    /// Dispatches to those whom `is_first` picks: a remote consumer by its id, and all the others as `None`.
    pub fn dispatch_first(&mut self, is_first: impl Fn(Option<ConsumerId>) -> bool, turn: &mut Turn) {
        let later = self.rotation.hold_back(|consumer| !is_first(consumer.request.is_remote.then_some(consumer.id)));
        self.dispatch(turn);
        later.into_iter().rev().for_each(|(priority, id)| self.rotation.put_back(priority, id));
    }

    /// Makes a client own the group of a message that was forwarded to it. If a remote consumer did, two brokers could
    /// send the group to each other for ever.
    pub fn settle_group(&mut self, entry: &Entry, message: &Message) {
        let Some(group) = entry.group else { return };
        let attachments = &self.rotation.attachments;
        let owner = self.groups.owner(group).and_then(|owner| attachments.get(&owner));
        let was_remote = owner.map(|owner| owner.consumer.request.is_remote);
        if was_remote == Some(false) || self.rotation.exclusive().is_some() {
            return;
        }
        let mut clients = self.takers_of(entry, message).willing;
        clients.retain(|consumer| !consumer.request.is_remote);
        let sift = |consumer: &crate::consumer::Consumer| {
            consumer.request.sieve.as_ref().is_none_or(|sieve| sieve.passes(message, self.cell))
        };
        clients.retain(|consumer| sift(consumer));
        if !clients.is_empty() {
            self.groups.assign(group, clients[(group.key() >> 1) as usize % clients.len()].id);
            if was_remote.is_some() {
                self.rotation.cursors().for_each(cursors::Cursors::reset);
            }
        }
    }

    /// Whether a consumer with credit would be given a message.
    pub fn serves(&self, id: ConsumerId) -> bool {
        !self.is_paused && self.rotation.exclusive().is_none_or(|exclusive| exclusive == id)
    }

    pub fn is_consumed(&self, ignores_remote: bool) -> bool {
        self.rotation.attachments.values().any(|attached| !(ignores_remote && attached.consumer.request.is_remote))
    }

    /// How many more messages its limits let in.
    pub fn room(&self) -> u64 {
        match self.cell.rules.bounds {
            Some(bounds) if self.depth.size_bytes >= bounds.bytes_max => 0,
            Some(bounds) => bounds.messages_max.saturating_sub(self.depth.messages),
            None => u64::MAX,
        }
    }
}

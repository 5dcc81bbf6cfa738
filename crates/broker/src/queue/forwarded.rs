//! What a queue does for links, so that a message which has crossed one goes on to the consumer that it was sent for.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use trunkline_message::Message;

use super::entry::Entry;
use super::{Locked, cursors};
use crate::consumer::Consumer;
use crate::turn::Turn;
use crate::{ConsumerId, WhenFull};

impl Locked<'_> {
    /// Dispatches to those whom `is_first` picks: a remote consumer by its id, and all the others as `None`.
    pub fn dispatch_first(&mut self, is_first: impl Fn(Option<ConsumerId>) -> bool, turn: &mut Turn) {
        let later = self.rotation.hold_back(|consumer| !is_first(consumer.request.is_remote.then_some(consumer.id)));
        self.dispatch(turn);
        later.into_iter().rev().for_each(|(priority, id)| self.rotation.put_back(priority, id));
    }

    /// Gives each link its consumers' deliveries in the queue's order, since they meet again in the next broker's queue.
    pub(super) fn release_forwarded(&mut self, mut deliveries: Vec<(usize, ConsumerId)>, turn: &mut Turn) {
        let (cell, after, mut staged) = (self.cell, self.visible_after, FxHashMap::default());
        deliveries.sort_by_key(|(link, _)| *link);
        for run in deliveries.chunk_by(|left, right| left == right) {
            let Some(attachment) = self.rotation.attachments.get_mut(&run[0].1) else { continue };
            let rest = staged.entry(run[0].1).or_insert_with(|| std::mem::take(&mut attachment.batch).into_iter());
            attachment.batch.extend(rest.take(run.len()));
            attachment.release_batch(cell, after, turn);
        }
    }

    /// Gives the group of a forwarded message to a client, or with `onward` to one of those remote consumers, unless a
    /// client has it already. If another remote consumer kept it, two brokers could send it to each other for ever.
    pub fn settle_group(&mut self, entry: &Entry, message: &Message, onward: &[ConsumerId]) {
        let Some(group) = entry.group else { return };
        let owner = self.groups.owner(group).and_then(|owner| self.rotation.attachments.get(&owner));
        let is_settled = owner.map(|it| !it.consumer.request.is_remote || onward.contains(&it.consumer.id));
        if is_settled == Some(true) || self.rotation.exclusive().is_some() {
            return;
        }
        let mut heirs = self.takers_of(entry, message).willing;
        heirs.retain(|it| if onward.is_empty() { !it.request.is_remote } else { onward.contains(&it.id) });
        heirs.retain(|it| it.request.sieve.as_ref().is_none_or(|sieve| sieve.passes(message, self.cell)));
        if !heirs.is_empty() {
            self.groups.assign(group, heirs[(group.key() >> 1) as usize % heirs.len()].id);
            if is_settled.is_some() {
                self.rotation.cursors().for_each(cursors::Cursors::reset);
            }
        }
    }

    /// Who would be given a message that is brought for a consumer.
    pub fn served_for(&self, consumer: Arc<Consumer>) -> Option<Arc<Consumer>> {
        let exclusive = self.rotation.exclusive().and_then(|id| self.rotation.attachments.get(&id));
        (!self.is_paused).then(|| exclusive.map_or(consumer, |attached| attached.consumer.clone()))
    }

    pub fn is_consumed(&self, ignores_remote: bool) -> bool {
        self.rotation.attachments.values().any(|attached| !(ignores_remote && attached.consumer.request.is_remote))
    }

    /// How many more messages its limits let in.
    pub fn room(&self) -> u64 {
        match self.cell.rules.bounds.filter(|bounds| matches!(bounds.when_full, WhenFull::Block | WhenFull::Reject)) {
            Some(bounds) if self.depth.size_bytes >= bounds.bytes_max => 0,
            Some(bounds) => bounds.messages_max.saturating_sub(self.depth.messages),
            None => u64::MAX,
        }
    }
}

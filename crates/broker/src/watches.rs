//! The memory behind a selector's `LATEST` calls: the last message that matched each of its conditions.

use std::sync::Arc;

use trunkline_filter::{MessageFields, Selector};
use trunkline_message::Message;

use crate::notes::Note;
use crate::queue::QueueId;

pub(crate) const NOTE_PREFIX: &[u8] = b"watch/";

/// For each condition, the message and its number in the order of arrival.
#[derive(Default)]
pub(crate) struct Watches(Vec<Option<(u64, Arc<Message>)>>);

impl Watches {
    pub fn matches(&self, selector: &Selector, message: &Message, redeliveries: u32) -> bool {
        let latest = self.0.iter().map(|slot| slot.as_ref().map(|(_, message)| MessageFields::new(message, 0)));
        selector.matches(&MessageFields::new(message, redeliveries).with_latest(latest.collect()))
    }

    /// Keeps `message` for each condition that it matches, unless a later one is there, and tells `kept` which.
    pub fn observe(&mut self, selector: &Selector, message: &Arc<Message>, sequence: u64, mut kept: impl FnMut(usize)) {
        for (slot, condition) in selector.watches().iter().enumerate() {
            let is_stale = self.0.get(slot).and_then(Option::as_ref).is_some_and(|(latest, _)| *latest > sequence);
            if !is_stale && condition.matches(&MessageFields::new(message, 0)) {
                self.set(slot, sequence, message.clone());
                kept(slot);
            }
        }
    }

    pub fn set(&mut self, slot: usize, sequence: u64, message: Arc<Message>) {
        self.0.resize(self.0.len().max(slot + 1), None);
        self.0[slot] = Some((sequence, message));
    }
}

/// Where a durable subscription keeps one of its watches.
pub(crate) fn note_key(queue: QueueId, slot: usize) -> Vec<u8> {
    [NOTE_PREFIX, &queue.0.to_be_bytes(), &[slot as u8]].concat()
}

pub(crate) fn note(queue: QueueId, slot: usize, message: &Message) -> Note {
    (note_key(queue, slot), Some(message.encode()))
}

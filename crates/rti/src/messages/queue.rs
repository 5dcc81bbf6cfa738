//! The messages that wait for one federate.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::MessageRetractionHandle;

use super::{Message, Selection};
use crate::limits::{MESSAGE_OVERHEAD_BYTES, QUEUE_BYTES_MAX};
use crate::time::Time;
use crate::wire;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Queued {
    #[serde(with = "wire::shared")]
    pub message: Arc<Message>,
    pub selection: Selection,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Queue {
    /// Equal timestamps sort by sender and then as sent, so the order does not depend on the network. The last
    /// part of the key tells the parts of one update apart.
    ordered: BTreeMap<(Time, MessageRetractionHandle, u64), Queued>,
    /// In receive order.
    held: VecDeque<Queued>,
    arrivals: u64,
    bytes: usize,
}

impl Queued {
    fn bytes(&self) -> usize {
        let values = self.message.values().map(|(_, value)| size_of_val(&self.message.values[0]) + value.len());
        MESSAGE_OVERHEAD_BYTES + self.message.tag().len() + values.sum::<usize>()
    }
}

impl Queue {
    /// Refuses the message if the queue is full.
    pub fn push(&mut self, queued: Queued, in_timestamp_order: bool) -> bool {
        let bytes = self.bytes + queued.bytes();
        if bytes > QUEUE_BYTES_MAX {
            return false;
        }
        self.bytes = bytes;
        self.arrivals += 1;
        match queued.message.ordering().filter(|_| in_timestamp_order) {
            Some((time, retraction)) => drop(self.ordered.insert((time, retraction, self.arrivals), queued)),
            None => self.held.push_back(queued),
        }
        true
    }

    pub fn head(&self) -> Option<Time> {
        self.ordered.first_key_value().map(|(key, _)| key.0)
    }

    pub fn pop_ordered(&mut self, due: impl Fn(Time) -> bool) -> Option<Queued> {
        let queued = self.ordered.first_entry().filter(|first| due(first.key().0))?.remove();
        self.bytes -= queued.bytes();
        Some(queued)
    }

    pub fn pop_held(&mut self) -> Option<Queued> {
        self.held.pop_front().inspect(|queued| self.bytes -= queued.bytes())
    }

    /// Whether the message was still here.
    pub fn retract(&mut self, time: Time, retraction: MessageRetractionHandle) -> bool {
        let parts = (time, retraction, 0)..=(time, retraction, u64::MAX);
        let mut freed: usize = self.ordered.extract_if(parts, |_, _| true).map(|(_, queued)| queued.bytes()).sum();
        if freed == 0 {
            self.held.retain(|queued| {
                let keep = queued.message.ordering() != Some((time, retraction));
                freed += if keep { 0 } else { queued.bytes() };
                keep
            });
        }
        self.bytes -= freed;
        freed > 0
    }

    pub fn discard_ordered(&mut self, unwanted: impl Fn(Time, &Message) -> bool) {
        let discarded = self.ordered.extract_if(.., |key, queued| unwanted(key.0, &queued.message));
        self.bytes -= discarded.map(|(_, queued)| queued.bytes()).sum::<usize>();
    }

    /// In receive order, and in timestamp order.
    pub fn lengths(&self) -> (usize, usize) {
        (self.held.len(), self.ordered.len())
    }
}

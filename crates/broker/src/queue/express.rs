//! The short ways for a batch: what a queue's one consumer can take at once never enters the backlog, and what is bound
//! for the disk is packed as it comes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use trunkline_message::Message;

use super::entry::{Entry, Position};
use super::held::Holder;
use super::{Definition, Locked};
use crate::turn::Turn;
use crate::{Delivery, Receipt};

impl Locked<'_> {
    /// Adds non-persistent messages to the backlog.
    pub fn enqueue_batch(&mut self, mut messages: &[Arc<Message>]) {
        let may_pack = !self.rotation.has_sleepers() && !self.storage.memory.is_tight();
        while let [message, ..] = messages {
            let (priority, queue) = (message.envelope.priority, &mut *self.state);
            let first = Position::new(self.cell.rules.rank(priority), queue.next_sequence);
            let packed = if may_pack { queue.backlog.pack(first, messages, self.storage) } else { 0 };
            for message in &messages[..packed] {
                queue.depth = queue.depth.plus(super::Depth { messages: 1, size_bytes: message.bytes().len() as u64 });
                queue.tally.arrive(message.bytes().len());
                queue.groups.in_use |= message.envelope.group.is_some();
            }
            queue.next_sequence += packed as u64;
            if packed > 0 {
                messages = &messages[packed..];
                continue;
            }
            // One at a time, since the next may be the one that finds the page full.
            let position = self.next_position(priority);
            self.enqueue(Entry { position, ..Entry::new(message.clone()) });
            messages = &messages[1..];
        }
    }

    /// Delivers as many of the first of some non-persistent messages as can go straight through, and returns how many.
    pub fn express(&mut self, messages: &[Arc<Message>], turn: &mut Turn) -> usize {
        let (cell, queue) = (self.cell, &mut *self.state);
        if !queue.backlog.is_empty()
            || queue.is_paused
            || cell.rules.policy.jmsx.is_some()
            || self.storage.memory.is_tight()
        {
            return 0;
        }
        let Some(attachment) = queue.rotation.sole().filter(|sole| !sole.consumer.is_selective) else { return 0 };
        let consumer = &attachment.consumer;
        // Mixed priorities need the backlog to order them.
        let is_ordinary = |Message { envelope, .. }: &Message| {
            envelope.expires_ms == 0 && envelope.group.is_none() && envelope.priority == messages[0].envelope.priority
        };
        if !consumer.outbox.has_room(0) || !messages.iter().all(|message| is_ordinary(message)) {
            return 0;
        }
        let count = consumer.take_credits(messages.len());
        // Nothing can come back to a subscription that ends with its consumer, so there is nothing to hold. An inbox
        // whose consumer settles so has no topic that lasts.
        let is_final = consumer.settles_on_send.load(Relaxed)
            && matches!(&cell.definition, Definition::Subscription(interest) if interest.name.is_none() || interest.is_inbox());
        let (holder, mut batch_bytes) = (Holder::Consumer(consumer.id), 0);
        queue.held.now_ms = turn.now_ms;
        queue.tally.dispatched += count as u64;
        let deliver = |message: &Arc<Message>| {
            batch_bytes += Entry::weight_bytes_of(message);
            queue.tally.arrive(message.bytes().len());
            let receipt = if is_final {
                cell.receipt(Position(0), Receipt::NOTHING_HELD)
            } else {
                let position = Position::new(cell.rules.rank(message.envelope.priority), queue.next_sequence);
                let entry = Entry { position, deliveries: 1, ..Entry::new(message.clone()) };
                queue.next_sequence += 1;
                queue.depth = queue.depth.plus(super::Depth::of(&entry));
                cell.receipt(position, queue.held.insert(entry, holder))
            };
            Delivery { message: message.clone(), receipt, redeliveries: 0, first_in_group: false, retained: false }
        };
        attachment.batch = messages[..count].iter().map(deliver).collect();
        attachment.batch_bytes = batch_bytes;
        if count > 0 {
            attachment.release_batch(cell, queue.visible_after, turn);
        }
        count
    }
}

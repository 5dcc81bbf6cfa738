//! A queue's consumers, and whose turn it is.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use trunkline_message::Message;

use super::browse::Browse;
use super::cursors::Cursors;
use super::entry::{Entry, Position};
use super::sleepers::{CROWD_MIN, Sleepers};
use crate::consumer::Consumer;
use crate::watches::Watches;
use crate::{ConsumerId, Delivery};

/// One consumer on one queue.
pub(super) struct Attachment {
    pub consumer: Arc<Consumer>,
    pub cursors: Cursors,
    /// Entries that it has given back for others to take.
    pub declined: BTreeSet<Position>,
    pub browse: Option<Box<Browse>>,
    /// Out of the rotation until credit comes or its connection resumes it.
    pub paused: bool,
    /// Deliveries gathered during one dispatch, which reach the outbox together.
    pub batch: Vec<Delivery>,
    pub batch_bytes: usize,
    pub watches: Watches,
    /// When it was last reported as slow.
    pub reported_slow_ms: u64,
}

#[derive(Default)]
pub(super) struct Rotation {
    pub attachments: FxHashMap<ConsumerId, Attachment>,
    /// Consumers that may be able to take a message, by falling priority and then by turn.
    turns: VecDeque<(i32, ConsumerId)>,
    /// While there is one, only it receives.
    exclusive: Option<(i32, ConsumerId)>,
    pub are_all_exclusive: bool,
    /// Consumers whose selectors look at earlier messages, and so must see those that others take.
    pub watchers: Vec<ConsumerId>,
    sleepers: Option<Box<Sleepers>>,
}

impl Rotation {
    pub fn attach(&mut self, consumer: Arc<Consumer>, browse: Option<Box<Browse>>) {
        let (id, priority) = (consumer.id, consumer.priority);
        if !consumer.browser && consumer.selector.as_ref().is_some_and(|selector| !selector.watches().is_empty()) {
            self.watchers.push(id);
        }
        if self.is_exclusive(&consumer) && self.exclusive.is_none_or(|(highest, _)| priority > highest) {
            self.exclusive = Some((priority, id));
        }
        if !consumer.browser {
            self.line_up(priority, id);
        }
        let cursors = Cursors::default();
        self.attachments.insert(
            id,
            Attachment {
                consumer,
                cursors,
                declined: BTreeSet::new(),
                browse,
                paused: false,
                batch: Vec::new(),
                batch_bytes: 0,
                watches: Watches::default(),
                reported_slow_ms: 0,
            },
        );
    }

    /// Takes a consumer out of line but keeps its exclusive claim, so that nobody overtakes what it holds.
    pub fn suspend(&mut self, id: ConsumerId) {
        self.turns.retain(|(_, other)| *other != id);
        self.sleepers.iter_mut().for_each(|sleepers| sleepers.remove(id));
    }

    pub fn detach(&mut self, id: ConsumerId) {
        self.attachments.remove(&id);
        self.watchers.retain(|other| *other != id);
        if self.exclusive.is_some_and(|(_, exclusive)| exclusive == id) {
            let consumers = self.attachments.values().map(|attachment| &attachment.consumer);
            let rivals = consumers.filter(|consumer| self.is_exclusive(consumer));
            let heir = rivals.max_by_key(|consumer| (consumer.priority, std::cmp::Reverse(consumer.id)));
            self.exclusive = heir.map(|consumer| (consumer.priority, consumer.id));
        }
    }

    pub fn resume(&mut self, id: ConsumerId) {
        if let Some(attachment) = self.attachments.get_mut(&id)
            && std::mem::take(&mut attachment.paused)
            && !attachment.consumer.browser
        {
            let priority = attachment.consumer.priority;
            self.line_up(priority, id);
        }
    }

    /// The queue's consumer, if it has exactly one and that is in line.
    pub fn sole(&mut self) -> Option<&mut Attachment> {
        let (_, id) = self.turns.front().filter(|_| self.attachments.len() == 1)?;
        self.attachments.get_mut(id)
    }

    pub fn has_turns(&self) -> bool {
        !self.turns.is_empty()
    }

    /// Takes the next consumer out of line. The caller puts it back or pauses it.
    pub fn next_turn(&mut self) -> Option<(i32, ConsumerId)> {
        match self.exclusive {
            None => self.turns.pop_front(),
            Some(exclusive) => self.turns.remove(self.turns.iter().position(|turn| *turn == exclusive)?),
        }
    }

    /// Puts a consumer behind the others of its priority.
    pub fn line_up(&mut self, priority: i32, id: ConsumerId) {
        if self.turns.back().is_none_or(|(lowest, _)| *lowest >= priority) {
            self.turns.push_back((priority, id));
        } else {
            self.turns.insert(self.turns.partition_point(|(other, _)| *other >= priority), (priority, id));
        }
    }

    /// Puts a consumer that found nothing ahead of the others of its priority: it has not had its turn.
    pub fn put_back(&mut self, priority: i32, id: ConsumerId) {
        self.turns.insert(self.turns.partition_point(|(other, _)| *other > priority), (priority, id));
    }

    /// As [`Self::put_back`], unless the consumer can sleep until something arrives at or after `next_sequence`.
    pub fn rest(&mut self, priority: i32, id: ConsumerId, next_sequence: u64) {
        let selector = self.attachments.get(&id).and_then(|attachment| attachment.consumer.selector.as_ref());
        match selector.filter(|selector| self.attachments.len() > CROWD_MIN && selector.watches().is_empty()) {
            Some(selector) => self.sleepers.get_or_insert_default().add(id, selector, next_sequence),
            None => self.put_back(priority, id),
        }
    }

    #[inline]
    pub fn wake_for(&mut self, entry: &Entry) {
        if let Some(sleepers) = &mut self.sleepers {
            sleepers.next_sequence = entry.position.sequence() + 1;
            let woken = sleepers.wake_for(entry);
            self.wake(woken, entry.position.sequence());
        }
    }

    fn wake(&mut self, ids: Vec<ConsumerId>, sequence: u64) {
        for id in ids {
            if let Some(attachment) = self.attachments.get_mut(&id) {
                attachment.cursors.skip_to(sequence);
                let priority = attachment.consumer.priority;
                self.line_up(priority, id);
            }
        }
    }

    fn is_exclusive(&self, consumer: &Consumer) -> bool {
        (consumer.exclusive || self.are_all_exclusive) && !consumer.browser
    }

    /// Shows a message that one consumer has taken to those that watch.
    pub fn show_watchers(&mut self, message: &Arc<Message>, sequence: u64) {
        for id in &self.watchers {
            if let Some(Attachment { consumer, watches, .. }) = self.attachments.get_mut(id) {
                consumer.selector.iter().for_each(|selector| watches.observe(selector, message, sequence, drop));
            }
        }
    }

    /// For rewinding, which gives sleepers something to look at too.
    pub fn cursors(&mut self) -> impl Iterator<Item = &mut Cursors> {
        if let Some((woken, sequence)) =
            self.sleepers.as_mut().map(|sleepers| (sleepers.wake_all(), sleepers.next_sequence))
        {
            self.wake(woken, sequence);
        }
        self.attachments.values_mut().map(|attachment| &mut attachment.cursors)
    }
}

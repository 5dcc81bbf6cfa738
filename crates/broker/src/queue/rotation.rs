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
    /// Out of the rotation until a message arrives that it may want.
    is_asleep: bool,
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

/// In a tie a consumer here beats one on another broker, or two brokers could each leave a queue to the other.
fn standing(consumer: &Consumer) -> impl Ord + use<> {
    (consumer.rank.standing(), !consumer.request.is_remote)
}

impl Rotation {
    pub fn attach(&mut self, consumer: Arc<Consumer>, browse: Option<Box<Browse>>) {
        let (id, priority) = (consumer.id, consumer.priority);
        if !consumer.browser && consumer.selector.as_ref().is_some_and(|selector| !selector.watches().is_empty()) {
            self.watchers.push(id);
        }
        let holder = self.exclusive.and_then(|(_, id)| self.attachments.get(&id));
        if self.is_exclusive(&consumer) && holder.is_none_or(|holder| standing(&consumer) > standing(&holder.consumer))
        {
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
                is_asleep: false,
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
            self.elect_exclusive();
        }
    }

    pub fn make_all_exclusive(&mut self, are_all_exclusive: bool) {
        if std::mem::replace(&mut self.are_all_exclusive, are_all_exclusive) != are_all_exclusive {
            self.elect_exclusive();
        }
    }

    fn elect_exclusive(&mut self) {
        let consumers = self.attachments.values().map(|attachment| &attachment.consumer);
        let rivals = consumers.filter(|consumer| self.is_exclusive(consumer));
        let heir = rivals.max_by_key(|consumer| (standing(consumer), std::cmp::Reverse(consumer.id)));
        self.exclusive = heir.map(|consumer| (consumer.priority, consumer.id));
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

    pub fn exclusive(&self) -> Option<ConsumerId> {
        self.exclusive.map(|(_, id)| id)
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

    /// Takes the consumers that `waits` picks out of line. The caller puts them back.
    pub fn hold_back(&mut self, waits: impl Fn(&Consumer) -> bool) -> Vec<(i32, ConsumerId)> {
        let mut held_back = Vec::new();
        self.turns.retain(|turn| {
            let waits = self.attachments.get(&turn.1).is_some_and(|attachment| waits(&attachment.consumer));
            held_back.extend(waits.then_some(*turn));
            !waits
        });
        held_back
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

    /// Lets a consumer that has seen everything before `next_sequence` sleep, if it is one of a selective crowd.
    /// It must be out of line. Returns whether it sleeps.
    pub fn sleep(&mut self, id: ConsumerId, next_sequence: u64) -> bool {
        let is_crowd = self.attachments.len() > CROWD_MIN;
        let Some(attachment) = self.attachments.get_mut(&id) else { return false };
        let Some(selector) = &attachment.consumer.selector else { return false };
        attachment.is_asleep = is_crowd && selector.watches().is_empty() && !attachment.consumer.browser;
        if attachment.is_asleep {
            self.sleepers.get_or_insert_default().add(id, selector, next_sequence);
            attachment.cursors.await_leads();
        }
        attachment.is_asleep
    }

    /// As [`Self::sleep`], for the consumer that has just attached to a queue where nothing waits.
    pub fn sleep_at_once(&mut self, id: ConsumerId, next_sequence: u64) {
        if let Some(at) = self.turns.iter().rposition(|(_, other)| *other == id)
            && self.sleep(id, next_sequence)
        {
            self.turns.remove(at);
        }
    }

    #[inline]
    pub fn has_sleepers(&self) -> bool {
        self.sleepers.as_ref().is_some_and(|sleepers| !sleepers.members.is_empty())
    }

    /// Leads the sleepers that may want an entry to it. If its message cannot be read, all go back to scanning.
    pub fn lead_to(&mut self, entry: &Entry, message: Option<&Message>) {
        let Some(sleepers) = &mut self.sleepers else { return };
        sleepers.next_sequence = sleepers.next_sequence.max(entry.position.sequence() + 1);
        let candidates = match message {
            Some(message) => sleepers.candidates(message, entry.deliveries.into()),
            None => sleepers.members.iter().copied().collect(),
        };
        for id in candidates {
            let follows =
                self.attachments.get_mut(&id).is_some_and(|attachment| attachment.cursors.lead(entry.position));
            self.wake(id, follows && message.is_some());
        }
    }

    fn wake(&mut self, id: ConsumerId, follows_leads: bool) {
        let (Some(attachment), Some(sleepers)) = (self.attachments.get_mut(&id), &mut self.sleepers) else { return };
        if !follows_leads {
            sleepers.remove(id);
            attachment.cursors.stop_following(sleepers.next_sequence);
        }
        if std::mem::take(&mut attachment.is_asleep) {
            let priority = attachment.consumer.priority;
            self.line_up(priority, id);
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

    /// Every consumer's cursors, for rewinding. Sleepers go back to scanning.
    pub fn cursors(&mut self) -> impl Iterator<Item = &mut Cursors> {
        let sleepers: Vec<_> = self.sleepers.iter().flat_map(|sleepers| &sleepers.members).copied().collect();
        sleepers.into_iter().for_each(|id| self.wake(id, false));
        self.attachments.values_mut().map(|attachment| &mut attachment.cursors)
    }

    /// Has those that scan look at a returned entry again. Sleepers are led to it instead.
    pub fn rewind(&mut self, position: Position) {
        if self.attachments.len() > self.sleepers.as_ref().map_or(0, |sleepers| sleepers.members.len()) {
            self.attachments.values_mut().for_each(|attachment| attachment.cursors.rewind(position));
        }
    }
}

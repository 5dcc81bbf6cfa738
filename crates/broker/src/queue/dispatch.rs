//! Hands a queue's messages to its consumers, in turn, as far as their credit goes.

use std::sync::Arc;

use trunkline_message::Message;
use trunkline_store::Claim;

use super::entry::{Entry, Position, Stored};
use super::held::Holder;
use super::rotation::Attachment;
use super::{Locked, QueueCell};
use crate::dead_letter::Cause;
use crate::fields::MessageFields;
use crate::limits::SCAN_ENTRIES_MAX;
use crate::outbox::{Event, Item};
use crate::record::Record;
use crate::turn::Turn;
use crate::{BrokerError, ConsumerId, Delivery};

/// Under memory pressure, a non-persistent message of this size is spilled while it awaits its acknowledgement.
const HELD_SPILL_BYTES_MIN: u32 = 2048;

/// What came of one consumer's turn.
enum Offer {
    Served,
    NothingSuits,
    Paused,
}

/// What one dispatch has done so far.
#[derive(Default)]
struct Round {
    served: Vec<ConsumerId>,
    to_resume: Vec<ConsumerId>,
    counts: Vec<(Position, u32)>,
    passed_over: usize,
    reopened: bool,
}

impl Locked<'_> {
    pub fn dispatch(&mut self, turn: &mut Turn) {
        if self.backlog.is_empty() || !self.rotation.has_turns() {
            return;
        }
        let mut round = Round::default();
        let mut idle = Vec::new();
        while !self.backlog.is_empty()
            && let Some((priority, id)) = self.rotation.next_turn()
        {
            match self.offer(id, &mut round, turn) {
                Offer::Served => self.rotation.line_up(priority, id),
                Offer::NothingSuits => idle.push((priority, id)),
                Offer::Paused => {}
            }
            if std::mem::take(&mut round.reopened) {
                idle.drain(..).rev().for_each(|(priority, id)| self.rotation.put_back(priority, id));
            }
        }
        idle.into_iter().rev().for_each(|(priority, id)| self.rotation.put_back(priority, id));
        self.release(round, turn);
    }

    fn offer(&mut self, id: ConsumerId, round: &mut Round, turn: &mut Turn) -> Offer {
        let (cell, queue) = (self.cell, &mut *self.state);
        let attachment = queue.rotation.attachments.get_mut(&id).expect("only attached consumers have turns");
        if !attachment.consumer.outbox.has_room(attachment.batch_bytes) {
            return attachment.pause_until_resumed(round);
        }
        if !attachment.reserve_credit(cell) {
            return Offer::Paused;
        }
        let is_selective = attachment.consumer.selector.is_some() || queue.groups.in_use;
        // Each consumer may look at a few entries however many others have used up the round's allowance.
        let passed_over_max = SCAN_ENTRIES_MAX.max(round.passed_over + 16);
        let outcome = loop {
            if round.passed_over >= passed_over_max {
                break attachment.pause_until_resumed(round);
            }
            let next = if is_selective {
                attachment.cursors.next(&mut queue.backlog, self.storage)
            } else {
                queue.backlog.pop_first(self.storage)
            };
            let Some(mut entry) = next else { break Offer::NothingSuits };
            let verdict = if entry.has_expired(turn.now_ms) {
                Verdict::Expired
            } else if queue.groups.allows(entry.group, entry.position, id) {
                attachment.consider(&entry, turn)
            } else {
                Verdict::Passed
            };
            if is_selective && !matches!(verdict, Verdict::Passed) {
                queue.backlog.remove(entry.position, self.storage);
            }
            match verdict {
                Verdict::Passed => attachment.cursors.pass(entry.position),
                Verdict::Expired => queue.held.condemn(cell, entry, Cause::Expired, turn),
                Verdict::Unreadable(error) => queue.held.set_aside(cell, entry, &error),
                Verdict::Taken(message) => {
                    let (position, redeliveries) = (entry.position, entry.deliveries);
                    let handover = queue.groups.take(entry.group, position, &attachment.consumer);
                    entry.deliveries = redeliveries.saturating_add(1);
                    if entry.is_durable() {
                        round.counts.push((position, entry.deliveries));
                        entry.stored = Stored::Logged;
                    } else if entry.size_bytes >= HELD_SPILL_BYTES_MIN && self.storage.memory.is_tight() {
                        entry.evict(self.storage);
                    }
                    if attachment.batch.is_empty() {
                        round.served.push(id);
                    }
                    attachment.batch_bytes += entry.message_weight_bytes();
                    let receipt = cell.receipt(position, queue.held.insert(entry, Holder::Consumer(id)));
                    attachment.batch.push(Delivery {
                        message,
                        receipt,
                        redeliveries,
                        first_in_group: handover.is_first,
                    });
                    if let Some(range) = handover.reopens {
                        queue.rotation.cursors().for_each(|cursors| cursors.rewind_over(&range));
                        round.reopened = true;
                    }
                    return Offer::Served;
                }
            }
            round.passed_over += 1;
        };
        attachment.return_credit(turn);
        outcome
    }

    /// Logs that the round's durable messages may have been delivered, and lets them go once that is committed.
    fn release(&mut self, round: Round, turn: &mut Turn) {
        if !round.counts.is_empty() {
            let mut record = Record::default();
            record.count(self.cell.id, &round.counts);
            // With even the reserve used up, draining matters more than the redelivered flag after a crash.
            if let Ok(index) = turn.append(Claim::Reserved, record, None) {
                self.applied(index, true);
            }
        }
        let (cell, after) = (self.cell, self.visible_after);
        for id in round.served {
            if let Some(attachment) = self.rotation.attachments.get_mut(&id) {
                attachment.release_batch(cell, after, turn);
            }
        }
        for id in round.to_resume {
            if let Some(attachment) = self.rotation.attachments.get(&id) {
                attachment.consumer.outbox.push(Item::Resume(id, cell.clone()), 0, 0, turn);
            }
        }
    }
}

pub(super) enum Verdict {
    Taken(Arc<Message>),
    Passed,
    Expired,
    Unreadable(BrokerError),
}

impl Attachment {
    pub(super) fn consider(&self, entry: &Entry, turn: &mut Turn) -> Verdict {
        let selector = self.consumer.selector.as_ref();
        match entry.message(turn) {
            Ok(message)
                if selector
                    .is_none_or(|selector| selector.matches(&MessageFields::new(&message, entry.deliveries))) =>
            {
                Verdict::Taken(message)
            }
            Ok(_) => Verdict::Passed,
            Err(error) => Verdict::Unreadable(error),
        }
    }

    /// Takes one credit, or pauses until there is some.
    pub(super) fn reserve_credit(&mut self, cell: &Arc<QueueCell>) -> bool {
        while !self.consumer.take_credit() {
            if self.consumer.starve(cell) {
                self.paused = true;
                return false;
            }
        }
        true
    }

    /// Gives back a credit that found no use. Another of the consumer's queues may have starved meanwhile.
    pub(super) fn return_credit(&self, turn: &mut Turn) {
        self.consumer.add_credit(1);
        if let Some(starved) = self.consumer.next_starved() {
            self.consumer.outbox.push(Item::Resume(self.consumer.id, starved), 0, 0, turn);
        }
    }

    pub(super) fn release_batch(&mut self, cell: &QueueCell, after: u64, turn: &mut Turn) {
        let (consumer, queue) = (self.consumer.id, cell.definition.destination().cloned());
        let event = Event::Deliveries { consumer, queue, deliveries: std::mem::take(&mut self.batch) };
        self.consumer.outbox.push(Item::Event(event), after, std::mem::take(&mut self.batch_bytes), turn);
    }

    fn pause_until_resumed(&mut self, round: &mut Round) -> Offer {
        self.paused = true;
        round.to_resume.push(self.consumer.id);
        Offer::Paused
    }
}

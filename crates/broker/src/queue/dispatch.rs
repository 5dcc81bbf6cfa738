//! Hands a queue's messages to its consumers, in turn, as far as their credit goes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use trunkline_message::{Message, Value};
use trunkline_store::Claim;

use super::entry::{Entry, Position, RETAINED, Stored};
use super::held::Holder;
use super::rotation::Attachment;
use super::{Locked, QueueCell};
use crate::advisory::Alert;
use crate::limits::SCAN_ENTRIES_MAX;
use crate::outbox::{Event, Item};
use crate::plan::Cause;
use crate::policy::Guarantee;
use crate::record::Record;
use crate::turn::Turn;
use crate::{BrokerError, ConsumerId, Delivery};

/// Under memory pressure, a non-persistent message of this size is spilled while it awaits its acknowledgement.
const HELD_SPILL_BYTES_MIN: u32 = 2048;

/// A consumer that stays slow is reported again after this long.
const SLOW_REPORT_PERIOD_MS: u64 = 60_000;
/// A queue with more consumers than this looks for slow ones once a second, rather than at each dispatch.
const SLOW_CHECK_CONSUMERS_MAX: usize = 16;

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
    /// Each delivery to a remote consumer, with what tells its link from others.
    forwarded: Vec<(usize, ConsumerId)>,
    to_resume: Vec<ConsumerId>,
    counts: Vec<(Position, u16)>,
    /// Under at-most-once delivery, the entries whose removal is logged instead.
    removed: Vec<Position>,
    passed_over: usize,
    reopened: bool,
}

impl Locked<'_> {
    pub fn dispatch(&mut self, turn: &mut Turn) {
        if self.backlog.is_empty() || self.is_paused {
            return;
        } else if self.steering.is_some() {
            self.tell_watcher(turn);
        }
        if !self.rotation.has_turns() {
            return self.report_slow_consumers(turn);
        }
        self.held.now_ms = turn.now_ms;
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
        let next_sequence = self.next_sequence;
        for (priority, id) in idle.into_iter().rev() {
            if !self.rotation.sleep(id, next_sequence) {
                self.rotation.put_back(priority, id);
            }
        }
        self.release(round, turn);
        if !self.backlog.is_empty() {
            self.report_slow_consumers(turn);
        }
    }

    /// Called while messages wait. A consumer is slow if it has no room for them.
    fn report_slow_consumers(&mut self, turn: &mut Turn) {
        if turn.now_ms.abs_diff(self.slow_checked_ms) < 1000 {
            return;
        } else if self.consumer_count() > SLOW_CHECK_CONSUMERS_MAX {
            self.slow_checked_ms = turn.now_ms;
        }
        for attachment in self.state.rotation.attachments.values_mut().filter(|attachment| attachment.paused) {
            let consumer = &attachment.consumer;
            let has_no_room = (consumer.credit() == 0 && !consumer.pulls) || !consumer.outbox.has_room(0);
            let is_due = turn.now_ms.abs_diff(attachment.reported_slow_ms) >= SLOW_REPORT_PERIOD_MS;
            if has_no_room && !consumer.browser && is_due {
                attachment.reported_slow_ms = turn.now_ms;
                turn.alerts.push(Alert::SlowConsumer(self.cell.definition.address().clone(), consumer.label.clone()));
            }
        }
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
        let is_selective = attachment.consumer.is_selective || queue.groups.in_use || !attachment.declined.is_empty();
        // Each consumer may look at a few entries however many others have used up the round's allowance.
        let passed_over_max = SCAN_ENTRIES_MAX.max(round.passed_over + 16);
        let outcome = loop {
            if round.passed_over >= passed_over_max {
                break attachment.pause_until_resumed(round);
            }
            let next = if is_selective {
                attachment.cursors.next(&mut queue.backlog, self.storage)
            } else if let Some(steering) = &mut queue.steering {
                steering.pop(&mut queue.backlog, self.storage)
            } else {
                queue.backlog.pop_first(self.storage)
            };
            let Some(entry) = next else { break Offer::NothingSuits };
            let verdict = if entry.has_expired(turn.now_ms) {
                Verdict::Expired
            } else if queue.steering.as_ref().is_some_and(|steering| !steering.wants(&entry, turn)) {
                Verdict::Unwanted
            } else if !attachment.declined.contains(&entry.position)
                && queue.groups.allows(entry.group, entry.position, id)
            {
                attachment.consider(&entry, cell, turn)
            } else {
                Verdict::Passed
            };
            if is_selective && !matches!(verdict, Verdict::Passed) {
                queue.backlog.remove(entry.position, self.storage);
            }
            match verdict {
                Verdict::Passed => attachment.cursors.pass(entry.position),
                Verdict::Expired => queue.held.condemn(cell, entry, Cause::Expired, turn),
                Verdict::Unwanted => queue.held.condemn(cell, entry, Cause::Dropped("it is not wanted"), turn),
                Verdict::Unreadable(error) => queue.held.set_aside(cell, entry, &error),
                Verdict::Taken(message) => {
                    self.hand_over(id, entry, message, round, turn.now_ms);
                    return Offer::Served;
                }
            }
            round.passed_over += 1;
        };
        attachment.return_credit(turn);
        outcome
    }

    #[inline]
    fn hand_over(
        &mut self,
        id: ConsumerId,
        mut entry: Entry,
        mut message: Arc<Message>,
        round: &mut Round,
        now_ms: u64,
    ) {
        let (cell, queue) = (self.cell, &mut *self.state);
        let (position, redeliveries) = (entry.position, entry.deliveries.into());
        queue.rotation.show_watchers(&message, position.sequence());
        entry.deliveries = entry.deliveries.saturating_add(1);
        queue.tally.dispatched += 1;
        if entry.is_durable() && cell.rules.guarantee == Guarantee::AtMostOnce {
            // From here on it lives in memory alone, in case its consumer gives it back unseen.
            round.removed.push(position);
            (entry.record, entry.stored) = (0, Stored::Resident(message.clone()));
        }
        if entry.is_durable() {
            round.counts.push((position, entry.deliveries));
            entry.stored = Stored::Logged;
        } else if entry.size_bytes >= HELD_SPILL_BYTES_MIN && self.storage.memory.is_tight() {
            entry.evict(self.storage);
        }
        if cell.rules.policy.jmsx.is_some_and(|jmsx| jmsx.receive_timestamp) {
            let now = Value::Long(now_ms.cast_signed());
            message = Arc::new(message.amended(|_, amendments| amendments.properties.set("JMSXRcvTimestamp", now)));
        }
        let attachment = queue.rotation.attachments.get_mut(&id).expect("only attached consumers have turns");
        let handover = queue.groups.take(entry.group, position, &attachment.consumer);
        if attachment.batch.is_empty() {
            round.served.push(id);
        }
        if attachment.consumer.request.is_remote {
            round.forwarded.push((Arc::as_ptr(&attachment.consumer.outbox).addr(), id));
        }
        attachment.batch_bytes += entry.message_weight_bytes();
        let retained = entry.marks & RETAINED != 0;
        let receipt = cell.receipt(position, queue.held.insert(entry, Holder::Consumer(id)));
        attachment.batch.push(Delivery { message, receipt, redeliveries, first_in_group: handover.is_first, retained });
        let forgotten =
            handover.is_first.then(|| queue.groups.forget_idle(self.storage.memory.groups_max(), &queue.held));
        for range in handover.reopens.into_iter().chain(forgotten.flatten()) {
            queue.rotation.cursors().for_each(|cursors| cursors.rewind_over(&range));
            round.reopened = true;
        }
    }

    /// Logs that the round's durable messages may have been delivered, and lets them go once that is committed.
    fn release(&mut self, round: Round, turn: &mut Turn) {
        let mut record = Record::default();
        if !round.counts.is_empty() {
            record.count(self.cell.id, &round.counts);
        }
        if !round.removed.is_empty() {
            record.remove(self.cell.id, &round.removed);
        }
        if !record.is_empty() {
            match turn.append(Claim::Reserved, record, None) {
                Ok(index) => self.applied(index, true),
                // With even the reserve used up, draining matters more than the redelivered flag after a crash.
                Err(_) if round.removed.is_empty() => {}
                // Memory no longer agrees with the log, which still has the messages for the next start.
                Err(error) => self.storage.commits.stop(format!("cannot log an at-most-once delivery: {error}")),
            }
        }
        let (cell, after) = (self.cell, self.visible_after);
        if round.served.len() > 1 && !round.forwarded.is_empty() {
            self.release_forwarded(round.forwarded, turn);
        }
        for id in round.served {
            if let Some(attachment) = self.rotation.attachments.get_mut(&id).filter(|it| !it.batch.is_empty()) {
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
    Unwanted,
    Unreadable(BrokerError),
}

impl Attachment {
    pub(super) fn consider(&mut self, entry: &Entry, cell: &QueueCell, turn: &mut Turn) -> Verdict {
        let message = match entry.message(turn) {
            Ok(message) => message,
            Err(error) => return Verdict::Unreadable(error),
        };
        if !self.consumer.is_selective {
            return Verdict::Taken(message);
        } else if self.consumer.request.sieve.as_ref().is_some_and(|sieve| !sieve.passes(&message, cell)) {
            return Verdict::Passed;
        }
        let Some(selector) = &self.consumer.selector else { return Verdict::Taken(message) };
        let wants = self.watches.matches(selector, &message, entry.deliveries.into());
        self.watches.observe(selector, &message, entry.position.sequence(), drop);
        if wants { Verdict::Taken(message) } else { Verdict::Passed }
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
        self.consumer.delivered.fetch_add(self.batch.len() as u64, Relaxed);
        let event = Event::Deliveries { consumer, queue, deliveries: std::mem::take(&mut self.batch) };
        self.consumer.outbox.push(Item::Event(event), after, std::mem::take(&mut self.batch_bytes), turn);
    }

    fn pause_until_resumed(&mut self, round: &mut Round) -> Offer {
        self.paused = true;
        round.to_resume.push(self.consumer.id);
        Offer::Paused
    }
}

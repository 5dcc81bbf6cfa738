//! One atomic change to any number of queues: a persistent send, a commit, a move to a dead-letter queue.
//!
//! All its queues are locked, in the order of their ids so that two changes cannot deadlock, while its one record
//! is appended and applied. So every queue applies records in log order, which is what lets a checkpoint describe
//! a queue by the last index that it applied.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use rustc_hash::FxHashSet;
use trunkline_message::Message;
use trunkline_store::{Claim, Index};

use crate::arrival::{Arrival, IfDuplicate};
use crate::bodies::BodyHold;
use crate::manage::TopicMeter;
use crate::notes::Note;
use crate::outbox::Outbox;
use crate::queue::{Depth, Entry, Locked, Position, QueueCell, QueueId, Stored, Trial};
use crate::record::{Record, THIS_RECORD};
use crate::turn::Turn;
use crate::withdrawal::{Withdrawal, Withdrawn};
use crate::{Broker, BrokerError, ConsumerId, Origin, Receipt, WhenFull};

/// A message shares its record with the operations only while they are few, since each read of it reads them too.
const INLINE_PLACEMENTS_MAX: usize = 16;
/// How often a long change lets its queues page out.
const PLACEMENTS_BETWEEN_SHEDS: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applied {
    Done,
    /// A queue is full. Nothing has changed, and the waiter is told when to try again.
    Blocked,
    /// A queue was deleted after it was routed to, or a job removed as it fired. Nothing has changed.
    Stale,
}

#[derive(Default)]
pub(crate) struct Change {
    pub arrivals: Vec<Arrival>,
    /// Which arrival goes to which queue.
    placements: Vec<(usize, Arc<QueueCell>)>,
    removals: Vec<(Arc<QueueCell>, Vec<Receipt>)>,
    withdrawals: Vec<(Arc<QueueCell>, Withdrawal)>,
    /// The job that it fires, which must still be wanted.
    pub firing: Option<Receipt>,
    pub origins: Vec<Origin>,
    pub notes: Vec<Note>,
    /// Each message to a topic, with its size and its copies that are passed on, to count once it has gone in.
    pub published: Vec<(Arc<TopicMeter>, u64, u64)>,
    /// Whether its messages may use the space that is kept for draining a full disk.
    pub may_use_reserve: bool,
    /// It only finds out whether its queues have room, and then has them keep that.
    pub trial: Option<Trial>,
    /// It is a link's batch, which cannot be refused or split. So room for one of its messages is enough.
    pub is_forwarded: bool,
    /// Who is served first from each queue that a link adds to: another link's consumer, or with `None` the clients.
    pub first_served: Vec<(QueueId, Option<ConsumerId>)>,
    /// The arrivals in groups that a link brings, in order, each with the remote consumers that it goes on to.
    pub forwarded_groups: Vec<(usize, Vec<ConsumerId>)>,
}

/// A placement that is going ahead.
struct Placed {
    arrival: usize,
    queue: usize,
    entry: Entry,
    duplicate_id: Option<u128>,
}

impl Change {
    /// Adds a message, and returns the number by which to [`Self::place`] it.
    pub fn add(&mut self, arrival: Arrival) -> usize {
        self.arrivals.push(arrival);
        self.arrivals.len() - 1
    }

    pub fn place(&mut self, arrival: usize, queue: &Arc<QueueCell>) {
        self.placements.push((arrival, queue.clone()));
    }

    pub fn placements(&self) -> &[(usize, Arc<QueueCell>)] {
        &self.placements
    }

    pub fn remove(&mut self, queue: Arc<QueueCell>, receipts: Vec<Receipt>) {
        self.removals.push((queue, receipts));
    }

    pub fn withdraw(&mut self, queue: &Arc<QueueCell>, withdrawal: Withdrawal) {
        self.withdrawals.push((queue.clone(), withdrawal));
    }

    /// Takes back the chosen ones among the placements so far in one queue.
    pub fn unplace(&mut self, queue: QueueId, mut is_chosen: impl FnMut(&Entry) -> bool) {
        self.placements.retain(|(arrival, cell)| cell.id != queue || !is_chosen(&self.arrivals[*arrival].entry));
    }

    /// The queues that it adds to and that have limits.
    pub fn bounded_queues(&self) -> Vec<Arc<QueueCell>> {
        let mut seen = FxHashSet::default();
        let cells = self.placements.iter().map(|(_, cell)| cell);
        cells.filter(|cell| cell.rules.bounds.is_some() && seen.insert(cell.id)).cloned().collect()
    }

    /// Applies all of it or none.
    pub fn apply(
        mut self,
        broker: &Broker,
        waiter: Option<&Arc<Outbox>>,
        turn: &mut Turn,
    ) -> Result<Applied, BrokerError> {
        let (placements, removals) = (std::mem::take(&mut self.placements), std::mem::take(&mut self.removals));
        let withdrawals = std::mem::take(&mut self.withdrawals);
        let losing = removals.iter().map(|(cell, _)| cell).chain(withdrawals.iter().map(|(cell, _)| cell));
        let mut cells: Vec<_> = placements.iter().map(|(_, cell)| cell).chain(losing).collect();
        cells.dedup_by_key(|cell| cell.id);
        cells.sort_unstable_by_key(|cell| cell.id);
        cells.dedup_by_key(|cell| cell.id);
        let _transfer = (!placements.is_empty() && !removals.is_empty()).then(|| broker.management.transfers.read());
        let mut queues: Vec<_> = cells.into_iter().map(|cell| cell.lock(&broker.storage)).collect();

        if let Some(job) = self.firing
            && let at = find(&queues, job.queue)
            && !queues[at].may_fire(job)
        {
            return Ok(Applied::Stale);
        }
        let withdrawn = Withdrawn::look_up(&withdrawals, &mut queues, broker, turn);
        let Some(mut placed) = self.position(&placements, &mut queues, turn)? else { return Ok(Applied::Stale) };
        if !self.has_room(&placed, &removals, &mut queues, waiter, turn)? {
            return Ok(Applied::Blocked);
        } else if self.trial.is_some() {
            return Ok(Applied::Done);
        }
        let bodies = hold_bodies(&placed, turn)?;
        let mut record = Record::default();
        withdrawn.record(&queues, &mut record, &mut self.notes);
        let inline = self.record_placements(&mut placed, &queues, &mut record, turn)?;
        for (cell, receipts) in &removals {
            let at = find(&queues, cell.id);
            queues[at].record_removal(receipts, &mut record);
        }
        let index = self.append(record, inline.as_deref(), broker, turn)?;

        if index.is_none() && self.arrivals.iter().any(|arrival| arrival.persistent) {
            // It may have needed no record only because a durable subscription has just been dropped.
            turn.last_index = turn.last_index.max(broker.storage.last_drop.load(Acquire));
        }

        self.published.iter().for_each(|(meter, size_bytes, passed_on)| meter.note(1, *size_bytes, *passed_on));
        // Still under the locks, so that a checkpoint that has passed these queues finds the origins too.
        self.origins.iter().for_each(|origin| origin.producer.remember(origin.sequence, origin.sequence));
        for (cell, receipts) in &removals {
            let at = find(&queues, cell.id);
            queues[at].forget(receipts);
            index.inspect(|index| queues[at].applied(*index, false));
        }
        if let Some(index) = index {
            withdrawn.apply(&mut queues, index, turn);
        }
        if !self.forwarded_groups.is_empty() {
            self.settle_groups(&placed, &mut queues, turn);
        }
        for (count, Placed { queue, mut entry, duplicate_id, .. }) in placed.into_iter().enumerate() {
            let queue = &mut queues[queue];
            if let Some(index) = index {
                queue.applied(index, true);
                entry.record = if entry.record == THIS_RECORD { index } else { entry.record };
            }
            duplicate_id.inspect(|id| queue.note_seen(*id));
            queue.admit(entry, turn);
            turn.dispatch_later(queue.cell);
            if (count + 1) % PLACEMENTS_BETWEEN_SHEDS == 0 {
                queue.shed();
            }
        }
        bodies.into_iter().for_each(|(queue, position, hold)| queues[queue].hold_body(position, hold));
        self.first_served.sort_unstable();
        for served in self.first_served.chunk_by(|left, right| left.0 == right.0) {
            let at = find(&queues, served[0].0);
            if let Some(queue) = queues.get_mut(at).filter(|queue| queue.cell.id == served[0].0) {
                queue.dispatch_first(|link| served.iter().any(|(_, first)| *first == link), turn);
            }
        }
        Ok(Applied::Done)
    }

    /// Gives the groups of forwarded messages an owner here.
    fn settle_groups(&self, placed: &[Placed], queues: &mut [Locked<'_>], turn: &mut Turn) {
        for Placed { arrival, queue, entry, .. } in placed.iter().filter(|placed| placed.entry.group.is_some()) {
            if let Ok(at) = self.forwarded_groups.binary_search_by_key(arrival, |(arrival, _)| *arrival)
                && let Ok(message) = self.arrivals[*arrival].entry.message(turn)
            {
                queues[*queue].settle_group(entry, &message, &self.forwarded_groups[at].1);
            }
        }
    }

    /// Gives each placement its entry, and leaves out duplicates. `None` if a route has gone stale.
    fn position(
        &self,
        placements: &[(usize, Arc<QueueCell>)],
        queues: &mut [Locked<'_>],
        turn: &mut Turn,
    ) -> Result<Option<Vec<Placed>>, BrokerError> {
        let (mut placed, mut ids) = (Vec::with_capacity(placements.len()), FxHashSet::default());
        for (number, cell) in placements {
            let (arrival, at) = (&self.arrivals[*number], find(queues, cell.id));
            if queues[at].is_deleted {
                match cell.definition.destination() {
                    Some(_) => return Ok(None),
                    None => continue,
                }
            }
            let duplicate_id = queues[at].duplicate_id(arrival, turn)?;
            match (duplicate_id, arrival.if_duplicate) {
                (Some(id), IfDuplicate::Drop) if queues[at].has_seen(id) || !ids.insert((at, id)) => {
                    turn.rely_on_log();
                    continue;
                }
                (Some(id), IfDuplicate::Refuse) if queues[at].has_seen(id) => {
                    turn.rely_on_log();
                    return Err(BrokerError::Duplicate(cell.definition.address().clone()));
                }
                _ => {}
            }
            let mut entry = queues[at].entry_for(arrival, turn)?;
            if cell.rules.is_steered {
                let Some(sorted) = queues[at].sort(entry, arrival.is_refusable, turn)? else { continue };
                entry = sorted;
            }
            if arrival.is_refusable {
                queues[at].check_value_count(entry.key)?;
            }
            placed.push(Placed { arrival: *number, queue: at, entry, duplicate_id });
        }
        Ok(Some(placed))
    }

    fn has_room(
        &self,
        placed: &[Placed],
        removals: &[(Arc<QueueCell>, Vec<Receipt>)],
        queues: &mut [Locked<'_>],
        waiter: Option<&Arc<Outbox>>,
        turn: &mut Turn,
    ) -> Result<bool, BrokerError> {
        let is_limited = |placed: &&Placed| {
            let bounds = queues[placed.queue].cell.rules.bounds;
            (self.arrivals[placed.arrival].is_refusable || self.trial.is_some())
                && bounds.is_some_and(|bounds| matches!(bounds.when_full, WhenFull::Block | WhenFull::Reject))
        };
        let (mut limited, mut growth): (Vec<_>, _) = (placed.iter().filter(is_limited).collect(), Vec::new());
        limited.sort_by_key(|placed| placed.queue);
        for arrivals in limited.chunk_by(|left, right| left.queue == right.queue) {
            let queue = &mut queues[arrivals[0].queue];
            let [mut all, mut replaced, mut consumed] = [Depth::default(); 3];
            for Placed { entry, .. } in arrivals {
                (all, replaced) = (all.plus(Depth::of(entry)), replaced.plus(queue.replaced_by(entry.key)));
            }
            for receipt in
                removals.iter().filter(|(cell, _)| cell.id == queue.cell.id).flat_map(|(_, receipts)| receipts)
            {
                consumed = consumed.plus(queue.held_entry(*receipt).map(Depth::of).unwrap_or_default());
            }
            let first = arrivals.iter().find(|placed| self.arrivals[placed.arrival].is_refusable);
            if let Some(Placed { entry, .. }) = first
                && let all = if self.is_forwarded { Depth::of(entry) } else { all }
                && !queue.has_room((entry, all), replaced.plus(consumed), self.trial.as_ref(), waiter, turn)?
            {
                return Ok(false);
            }
            growth.extend(self.trial.as_ref().map(|trial| (arrivals[0].queue, trial, all.minus(consumed))));
        }
        growth.into_iter().for_each(|(at, trial, depth)| queues[at].reserve_room(trial, depth));
        Ok(true)
    }

    /// Logs each message that needs it once. Returns the one that is to share the change's own record.
    fn record_placements(
        &mut self,
        placed: &mut [Placed],
        queues: &[Locked<'_>],
        record: &mut Record,
        turn: &mut Turn,
    ) -> Result<Option<Arc<Message>>, BrokerError> {
        let (mut inline, may_inline, claim) = (None, placed.len() <= INLINE_PLACEMENTS_MAX, self.claim());
        for Placed { arrival, queue, entry, duplicate_id } in placed {
            let (arrival, cell) = (&mut self.arrivals[*arrival], queues[*queue].cell);
            if !cell.is_durable || !(arrival.persistent || cell.rules.stores_all) {
                detach_from_log(entry, turn)?;
                continue;
            }
            if !arrival.entry.is_durable() {
                let message = arrival.entry.message(turn)?;
                arrival.entry.record = if inline.is_none() && may_inline {
                    inline = Some(message);
                    THIS_RECORD
                } else {
                    turn.append(claim, Record::default(), Some(&message))?
                };
            }
            entry.record = arrival.entry.record;
            record.enqueue(cell.id, entry);
            duplicate_id.inspect(|id| record.seen(cell.id, *id));
        }
        Ok(inline)
    }

    /// `None` if there is nothing durable in the change.
    fn append(
        &mut self,
        mut record: Record,
        inline: Option<&Message>,
        broker: &Broker,
        turn: &mut Turn,
    ) -> Result<Option<Index>, BrokerError> {
        self.notes.iter().for_each(|note| record.note(note));
        if record.is_empty() {
            return Ok(None);
        }
        self.origins.iter().for_each(|origin| record.origin(origin.producer.id(), origin.sequence));
        let table = (!self.notes.is_empty()).then(|| broker.notes.lock());
        let index = turn.append(if inline.is_some() { self.claim() } else { Claim::Reserved }, record, inline)?;
        table.into_iter().for_each(|mut table| self.notes.drain(..).for_each(|note| table.put(note)));
        Ok(Some(index))
    }

    fn claim(&self) -> Claim {
        if self.may_use_reserve { Claim::Reserved } else { Claim::Ordinary }
    }
}

pub(crate) fn find(queues: &[Locked<'_>], id: QueueId) -> usize {
    queues.partition_point(|queue| queue.cell.id < id)
}

/// A hold for each chunked entry, with its queue. They are taken before the change's removals can let a body go.
fn hold_bodies(placed: &[Placed], turn: &mut Turn) -> Result<Vec<(usize, Position, BodyHold)>, BrokerError> {
    let mut holds = Vec::new();
    for Placed { queue, entry, .. } in placed.iter().filter(|placed| placed.entry.is_chunked) {
        if let Some(chunks) = entry.message(turn)?.chunks() {
            holds.push((*queue, entry.position, turn.storage.bodies.hold(chunks)?));
        }
    }
    Ok(holds)
}

/// No checkpoint retains a record for an entry that is not durable, so such an entry needs a copy of its own.
fn detach_from_log(entry: &mut Entry, turn: &mut Turn) -> Result<(), BrokerError> {
    let was_logged = matches!(entry.stored, Stored::Logged);
    if was_logged {
        entry.stored = Stored::Resident(entry.message(turn)?);
    }
    entry.record = 0;
    if was_logged {
        entry.evict(&turn.storage);
    }
    Ok(())
}

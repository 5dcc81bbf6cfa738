//! A subscription whose consumer sets its terms: what it takes, in which order, and what goes when too much waits.
//!
//! Entries are always ranked by priority, so the order can change while they wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;

use trunkline_message::Message;

use super::backlog::Backlog;
use super::entry::{Entry, Position, UNSORTED};
use super::{Locked, Queue};
use crate::consumer::Consumer;
use crate::plan::Cause;
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{BrokerError, Discard, Order, Terms};

pub(super) struct Steering {
    terms: Terms,
    /// For each rank that may have entries, a sequence that none of them precedes.
    floors: BTreeMap<u16, u64>,
    /// The same, by sequence.
    by_floor: BTreeSet<(u64, u16)>,
    /// Who is woken once so many wait.
    watcher: Option<(u64, Waker)>,
}

pub(super) fn rank_of(priority: i16) -> u16 {
    i16::MAX.abs_diff(priority)
}

impl Steering {
    pub fn note(&mut self, position: Position) {
        if self.floors.get(&position.rank()).is_none_or(|floor| position.sequence() < *floor) {
            self.set_floor(position.rank(), Some(position.sequence()));
        }
    }

    /// Whether arrivals may have to be refused, which a batch cannot be.
    pub fn may_refuse(&self) -> bool {
        self.terms.refuse_at.is_some()
    }

    /// Takes out the entry whose turn it is.
    pub fn pop(&mut self, backlog: &mut Backlog, storage: &Storage) -> Option<Entry> {
        let position = match self.terms.order {
            Order::Priority => return backlog.pop_first(storage),
            Order::Arrival => self.oldest(backlog, storage),
            Order::Deadline => backlog.soonest(storage).or_else(|| self.oldest(backlog, storage)),
        };
        backlog.remove(position?, storage)
    }

    /// Judges an entry that came while the subscription had no terms, as it does just after a start.
    pub fn wants(&self, entry: &Entry, turn: &mut Turn) -> bool {
        entry.marks & UNSORTED == 0
            || entry.message(turn).ok().is_none_or(|message| {
                let standing = self.terms.sorter.sort(&message, turn.now_ms);
                standing.is_some_and(|it| it.deadline_ms == 0 || it.deadline_ms > turn.now_ms)
            })
    }

    fn oldest(&mut self, backlog: &mut Backlog, storage: &Storage) -> Option<Position> {
        loop {
            let (floor, rank) = *self.by_floor.first()?;
            let first = backlog.first_from(Position::new(rank, floor), storage).map(|entry| entry.position);
            match first.filter(|first| first.rank() == rank) {
                Some(first) if first.sequence() == floor || self.by_floor.len() == 1 => return Some(first),
                first => self.set_floor(rank, first.map(Position::sequence)),
            }
        }
    }

    fn set_floor(&mut self, rank: u16, floor: Option<u64>) {
        if let Some(old) = self.floors.remove(&rank) {
            self.by_floor.remove(&(old, rank));
        }
        self.floors.extend(floor.map(|floor| (rank, floor)));
        self.by_floor.extend(floor.map(|floor| (floor, rank)));
    }
}

impl Queue {
    fn waiting_count(&self) -> u64 {
        self.depth.messages.saturating_sub(self.held.count())
    }
}

impl Locked<'_> {
    pub fn steer(&mut self, terms: Terms) {
        if let Some(steering) = &mut self.steering {
            steering.terms = terms;
            return;
        }
        let mut steering = Steering { terms, floors: BTreeMap::new(), by_floor: BTreeSet::new(), watcher: None };
        let mut from = Some(0);
        while let Some(rank) = from.and_then(|from| self.backlog.next_rank_from(Position::new(from, 0))) {
            steering.note(Position::new(rank, 0));
            from = rank.checked_add(1);
        }
        self.steering = Some(Box::new(steering));
    }

    /// What an arrival's entry becomes under the terms. `None` if it is not wanted.
    pub fn sort(&self, entry: Entry, is_refusable: bool, turn: &mut Turn) -> Result<Option<Entry>, BrokerError> {
        let Some(Steering { terms, .. }) = self.steering.as_deref() else {
            return Ok(Some(Entry { marks: entry.marks | UNSORTED, group: None, ..entry }));
        };
        let Some(standing) = terms.sorter.sort(&*entry.message(turn)?, turn.now_ms) else { return Ok(None) };
        if is_refusable && terms.refuse_at.is_some_and(|max| self.waiting_count() >= max) {
            return Err(BrokerError::Full(self.cell.definition.address().clone()));
        }
        let position = Position::new(rank_of(standing.priority), entry.position.sequence());
        Ok(Some(Entry { position, expires_ms: standing.deadline_ms, group: None, ..entry }))
    }

    /// Adds non-persistent messages, each under the terms.
    pub fn sort_batch(&mut self, messages: &[Arc<Message>], turn: &mut Turn) {
        if self.is_deleted {
            return;
        }
        for message in messages {
            let position = self.next_position(message.envelope.priority);
            // It is in memory and cannot be refused, so nothing can fail.
            if let Ok(Some(entry)) = self.sort(Entry { position, ..Entry::new(message.clone()) }, false, turn) {
                self.admit(entry, turn);
            }
        }
        turn.dispatch_later(self.cell);
    }

    /// Sends one entry away if more wait than the terms allow. Returns whether it has.
    pub(super) fn discard_one(&mut self, arrival: Option<Position>, turn: &mut Turn) -> bool {
        let (waiting, storage, queue) = (self.waiting_count(), self.storage, &mut *self.state);
        let is_over = |steering: &&mut Steering| steering.terms.discard_above.is_some_and(|max| waiting > max);
        let Some(steering) = queue.steering.as_deref_mut().filter(is_over) else { return false };
        let backlog = &mut queue.backlog;
        let victim = match steering.terms.discard {
            Discard::Oldest => steering.oldest(backlog, storage),
            Discard::Newest => arrival
                .filter(|at| backlog.first_from(*at, storage).is_some_and(|entry| entry.position == *at))
                .or_else(|| backlog.newest(storage)),
            Discard::LowestPriority => backlog.oldest_of_last_rank(storage),
            Discard::EarliestDeadline => backlog.soonest(storage).or_else(|| steering.oldest(backlog, storage)),
        };
        victim.is_some_and(|victim| self.condemn(victim, Cause::Dropped("too many wait for its consumer"), turn))
    }

    /// How many could be delivered now. If that is fewer than `wanted`, `waker` is woken once it is not.
    pub fn watch(&mut self, wanted: u64, waker: &Waker) -> u64 {
        let ready = if self.is_paused { 0 } else { self.waiting_count() };
        if let Some(steering) = &mut self.steering {
            steering.watcher = (ready < wanted).then(|| (wanted, waker.clone()));
        }
        ready
    }

    pub(super) fn tell_watcher(&mut self, turn: &mut Turn) {
        let waiting = self.waiting_count();
        let due = self.steering.as_mut().and_then(|it| it.watcher.take_if(|(wanted, _)| waiting >= *wanted));
        turn.to_wake.extend(due.map(|(_, waker)| waker));
    }

    /// Dispatches up to `count` entries to a consumer that has no other credit. Returns how many.
    pub fn draw(&mut self, consumer: &Consumer, count: u32, turn: &mut Turn) -> u32 {
        consumer.add_credit(count);
        while consumer.next_starved().is_some() {}
        self.resume(consumer.id, turn);
        count.saturating_sub(consumer.revoke_credit())
    }
}

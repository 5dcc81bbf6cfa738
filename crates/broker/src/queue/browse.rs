//! Shows a browser what was in a queue when it came, unacknowledged messages included, and takes nothing.

use std::sync::atomic::Ordering::AcqRel;

use super::Locked;
use super::backlog::Backlog;
use super::dispatch::Verdict;
use super::entry::{Entry, Position, Stored};
use super::held::{Held, Holder};
use crate::limits::SCAN_ENTRIES_MAX;
use crate::outbox::{Event, Item};
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{ConsumerId, Delivery, Receipt};

const PIECE_BYTES_MAX: usize = 4 << 20;

pub(crate) struct Browse {
    /// What consumers held at the start, last first.
    held: Vec<Entry>,
    next: Position,
    /// Later arrivals are left out, so that a browse ends however fast the queue fills.
    end_sequence: u64,
}

impl Browse {
    pub(super) fn new(held: &Held, end_sequence: u64) -> Self {
        let visible = held.iter().filter(|holding| holding.holder != Holder::Broker);
        let mut held: Vec<_> = visible.map(|holding| holding.entry.clone()).collect();
        held.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.position));
        Self { held, next: Position(0), end_sequence }
    }

    pub fn skipping_to(self, next: Position) -> Self {
        Self { next, ..self }
    }

    /// Adds durable entries that are leaving the backlog, as far as it has yet to pass them.
    pub(super) fn include<'a>(&mut self, entries: impl Iterator<Item = &'a Entry>) {
        let is_ahead = |entry: &&Entry| entry.position >= self.next && entry.position.sequence() < self.end_sequence;
        let light = |entry: &Entry| Entry { stored: Stored::Logged, ..*entry };
        let ahead: Vec<_> = entries.filter(is_ahead).map(light).collect();
        if !ahead.is_empty() {
            self.held.extend(ahead);
            self.held.sort_by_key(|entry| std::cmp::Reverse(entry.position));
            self.held.dedup_by_key(|entry| entry.position);
        }
    }

    pub(super) fn skip_to(&mut self, position: Position) {
        self.next = position;
    }

    fn peek(&mut self, backlog: &mut Backlog, storage: &Storage) -> Option<Entry> {
        while self.held.pop_if(|entry| entry.position < self.next).is_some() {}
        let mut start = Some(self.next);
        let waiting = loop {
            match start.and_then(|start| backlog.first_from(start, storage)) {
                Some(entry) if entry.position.sequence() >= self.end_sequence => {
                    start = entry.position.rank().checked_add(1).map(|rank| Position::new(rank, 0));
                }
                found => break found.cloned(),
            }
        };
        waiting.into_iter().chain(self.held.last().cloned()).min_by_key(|entry| entry.position)
    }
}

impl Locked<'_> {
    /// Starts the broker's own look through the queue as it is now.
    pub fn start_walk(&self) -> Browse {
        Browse::new(&self.held, self.next_sequence)
    }

    /// Starts a walk anew after a restart, over the entries that came before `end_sequence`.
    pub fn start_walk_before(&mut self, end_sequence: u64) -> Browse {
        self.next_sequence = self.next_sequence.max(end_sequence);
        Browse::new(&self.held, end_sequence)
    }

    /// The next entries of a walk; fewer than `count` at its end. Only for journals and the scheduler, which log all.
    pub fn walk(&mut self, walk: &mut Browse, count: usize) -> Vec<Entry> {
        let next =
            || walk.peek(&mut self.state.backlog, self.storage).inspect(|entry| walk.next = entry.position.next());
        std::iter::from_fn(next).take(count).collect()
    }

    /// As [`Self::walk`], but it may give fewer before the end, since a copy of an entry holds a spilled body in memory.
    pub fn walk_piece(&mut self, walk: &mut Browse, count: usize) -> Vec<Entry> {
        let (mut piece, mut held_bytes) = (Vec::new(), 0);
        while piece.len() < count
            && held_bytes < PIECE_BYTES_MAX
            && let Some(entry) = walk.peek(&mut self.state.backlog, self.storage)
        {
            walk.next = entry.position.next();
            held_bytes += if entry.is_durable() { 0 } else { entry.size_bytes as usize };
            piece.push(entry);
        }
        piece
    }

    /// Passes over up to `count` entries in a bounded number of steps, whole pages unread. Returns how many: 0 at the end.
    pub fn skip(&mut self, walk: &mut Browse, count: u64) -> u64 {
        let (backlog, mut skipped) = (&mut self.state.backlog, 0);
        for _ in 0..SCAN_ENTRIES_MAX {
            if skipped == count {
                break;
            }
            let page = backlog.whole_page_from(walk.next).filter(|(last, size)| {
                (1..=count - skipped).contains(&(*size as u64))
                    && last.sequence() < walk.end_sequence
                    && walk.held.last().is_none_or(|held| held.position > *last)
            });
            let step = page.or_else(|| walk.peek(backlog, self.storage).map(|entry| (entry.position, 1)));
            let Some((last, size)) = step else { break };
            (walk.next, skipped) = (last.next(), skipped + size as u64);
        }
        skipped
    }

    pub(super) fn browse(&mut self, id: ConsumerId, turn: &mut Turn) {
        let (cell, after, queue) = (self.cell, self.visible_after, &mut *self.state);
        let Some(attachment) = queue.rotation.attachments.get_mut(&id).filter(|attachment| !attachment.paused) else {
            return;
        };
        let Some(mut browse) = attachment.browse.take() else { return };
        let (mut looked_at, mut finished, mut yields) = (0, true, false);
        while let Some(entry) = browse.peek(&mut queue.backlog, self.storage) {
            looked_at += 1;
            yields = looked_at > SCAN_ENTRIES_MAX || !attachment.consumer.outbox.has_room(attachment.batch_bytes);
            if yields {
                finished = false;
                break;
            }
            if !entry.has_expired(turn.now_ms)
                && let Verdict::Taken(message) = attachment.consider(&entry, cell, turn)
            {
                if !attachment.reserve_credit(cell) {
                    finished = false;
                    break;
                }
                attachment.batch_bytes += entry.message_weight_bytes();
                let receipt = cell.receipt(entry.position, Receipt::NOTHING_HELD);
                attachment.batch.push(Delivery {
                    message,
                    receipt,
                    redeliveries: entry.deliveries.into(),
                    first_in_group: false,
                    retained: false,
                });
            }
            browse.next = entry.position.next();
        }
        if !attachment.batch.is_empty() {
            attachment.release_batch(cell, after, turn);
        }
        let consumer = &attachment.consumer;
        if yields {
            attachment.paused = true;
            consumer.outbox.push(Item::Resume(id, cell.clone()), 0, 0, turn);
        }
        if !finished {
            attachment.browse = Some(browse);
        } else if consumer.browses_open.fetch_sub(1, AcqRel) == 1 {
            consumer.outbox.push(Item::Event(Event::BrowseEnded { consumer: id }), 0, 0, turn);
        }
    }
}

//! A queue: a paged backlog, the entries that consumers hold, and the consumers. Destinations and subscriptions
//! are both queues, each behind its own lock.

mod admission;
mod backlog;
mod browse;
mod chunked;
mod cursors;
mod definition;
mod dispatch;
mod duplicates;
mod entry;
mod express;
mod forwarded;
mod groups;
mod held;
mod inspect;
mod jobs;
mod key_filter;
mod likeness;
mod page;
mod room;
mod rotation;
mod rules;
mod settle;
mod sleepers;
mod steering;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};
use trunkline_store::Index;

use self::admission::Admission;
pub(crate) use self::admission::{REPLACED, topic_key};
use self::backlog::Backlog;
pub(crate) use self::browse::Browse;
pub(crate) use self::definition::{Definition, Interest, QueueId, Role};
pub(crate) use self::entry::{CERTIFIED, Entry, Packer, Position, REDELIVERY, RETAINED, Stored, unpack};
use self::groups::Groups;
use self::held::Held;
pub(crate) use self::held::Holder;
pub(crate) use self::inspect::{Hold, Load, Takers};
pub(crate) use self::jobs::Sweep;
pub(crate) use self::page::Frozen;
pub(crate) use self::room::Trial;
use self::rotation::Rotation;
use self::rules::Rules;
use crate::consumer::Consumer;
use crate::manage::Tally;
use crate::plan::Cause;
use crate::policy::Policies;
use crate::revised::Revised;
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{ConsumerId, Receipt};

pub(crate) struct QueueCell {
    pub id: QueueId,
    pub definition: Definition,
    pub is_durable: bool,
    /// See [`Definition::is_wide`].
    pub is_wide: bool,
    pub rules: Revised<Rules>,
    /// Nearly full, so that arrivals must be checked against its limits one by one.
    pub is_crowded: AtomicBool,
    state: Mutex<Queue>,
}

#[derive(Default)]
pub(crate) struct Queue {
    backlog: Backlog,
    held: Held,
    rotation: Rotation,
    groups: Groups,
    admission: Option<Box<Admission>>,
    /// What its creator asked for; see [`crate::Declared`].
    pub declared: Option<Box<crate::Policy>>,
    steering: Option<Box<steering::Steering>>,
    certified_count: u64,
    chunked: Option<Box<chunked::Chunked>>,
    tally: Tally,
    /// An operator has stopped its deliveries.
    pub is_paused: bool,
    /// How many consumers have ever attached, which shows use between two looks.
    pub attach_count: u64,
    slow_checked_ms: u64,
    /// Waiting and held together.
    pub depth: Depth,
    pub next_sequence: u64,
    /// The last record that changed this queue. Replay skips those up to the one in its checkpoint.
    pub applied: Index,
    /// Nothing is delivered before this record is committed, so no message overtakes an earlier persistent one.
    visible_after: Index,
    /// A route that still leads here enqueues nothing.
    pub is_deleted: bool,
    /// When the broker's timer will next look for expired entries here; 0 if it will not.
    expiry_check_ms: u64,
    charged_bytes: usize,
    charged_index_bytes: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Depth {
    pub messages: u64,
    pub size_bytes: u64,
}

impl Depth {
    pub fn of(entry: &Entry) -> Self {
        Self { messages: 1, size_bytes: entry.size_bytes.into() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { messages: self.messages + other.messages, size_bytes: self.size_bytes + other.size_bytes }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            messages: self.messages.saturating_sub(other.messages),
            size_bytes: self.size_bytes.saturating_sub(other.size_bytes),
        }
    }
}

/// A queue's durable state at one instant.
pub(crate) struct Snapshot {
    pub applied: Index,
    pub next_sequence: u64,
    pub frozen: Vec<Arc<Frozen>>,
    pub loose: Vec<Entry>,
    pub seen: Vec<u128>,
}

/// A locked queue. Releasing it pages out what no longer fits and settles its account with the memory budget.
pub(crate) struct Locked<'a> {
    pub cell: &'a Arc<QueueCell>,
    storage: &'a Storage,
    state: MutexGuard<'a, Queue>,
}

impl QueueCell {
    pub fn new(id: QueueId, definition: Definition, policies: &Policies, storage: &Storage) -> Arc<Self> {
        let rules = Rules::new(&definition, policies, None);
        storage.has_strict_queues.fetch_or(rules.is_strict, Relaxed);
        let mut queue = Queue::default();
        queue.rotation.are_all_exclusive = rules.policy.exclusive == Some(true);
        queue.backlog.is_searchable = id == QueueId::SCHEDULER;
        Arc::new(Self {
            id,
            is_durable: definition.is_durable(),
            is_wide: definition.is_wide(),
            definition,
            rules: Revised::new(rules),
            is_crowded: AtomicBool::new(false),
            state: Mutex::new(queue),
        })
    }

    /// Whoever needs several locks takes them in the order of their ids; see [`crate::change`].
    pub fn lock<'a>(self: &'a Arc<Self>, storage: &'a Storage) -> Locked<'a> {
        Locked { cell: self, storage, state: self.state.lock() }
    }

    fn receipt(&self, position: Position, slot: u32) -> Receipt {
        Receipt { queue: self.id, position, slot }
    }
}

impl Locked<'_> {
    /// The position for a new arrival.
    pub fn next_position(&mut self, priority: u8) -> Position {
        self.next_sequence += 1;
        Position::new(self.cell.rules.rank(priority), self.next_sequence - 1)
    }

    pub fn enqueue(&mut self, entry: Entry) {
        self.tally.arrive(entry.size_bytes as usize);
        self.depth = self.depth.plus(Depth::of(&entry));
        self.certified_count += u64::from(entry.marks & CERTIFIED);
        if entry.key != 0 && self.cell.rules.value_key.is_some() {
            self.index_value(&entry);
        }
        if entry.is_chunked {
            self.note_chunked(&entry);
        }
        self.groups.in_use |= entry.group.is_some();
        self.restore(entry);
    }

    /// Notes a record that changed the queue. If it `gates` deliveries, they wait for its commit.
    pub fn applied(&mut self, index: Index, gates: bool) {
        self.applied = index;
        if gates {
            self.visible_after = index;
        }
    }

    pub fn is_waiting(&mut self, position: Position) -> bool {
        self.state.backlog.first_from(position, self.storage).is_some_and(|entry| entry.position == position)
    }

    pub fn consumer_count(&self) -> usize {
        self.rotation.attachments.len()
    }

    pub fn attach(&mut self, consumer: &Arc<Consumer>, turn: &mut Turn) {
        if self.rotation.attachments.contains_key(&consumer.id) {
            return;
        }
        let browse = consumer.browser.then(|| Box::new(self.start_walk()));
        self.attach_count += 1;
        consumer.queues.lock().push(self.cell.clone());
        self.rotation.attach(consumer.clone(), browse);
        if self.rotation.exclusive() == Some(consumer.id) {
            self.free_groups_for_exclusive();
        }
        if self.backlog.is_empty() && !consumer.browser {
            let next_sequence = self.next_sequence;
            self.rotation.sleep_at_once(consumer.id, next_sequence);
        }
        self.browse(consumer.id, turn);
        turn.dispatch_later(self.cell);
    }

    /// Stops dispatch to a consumer. What it holds stays held until [`Self::take_back`].
    pub fn stop_serving(&mut self, id: ConsumerId) {
        self.rotation.suspend(id);
    }

    pub fn detach(&mut self, id: ConsumerId, unseen: &[Receipt], turn: &mut Turn) {
        self.rotation.detach(id);
        if self.groups.release(|owner| owner == id) {
            self.rotation.cursors().for_each(cursors::Cursors::reset);
        }
        self.take_back(id, unseen, turn);
    }

    /// Serves a paused consumer again.
    pub fn resume(&mut self, id: ConsumerId, turn: &mut Turn) {
        self.rotation.resume(id);
        self.browse(id, turn);
        self.dispatch(turn);
    }

    /// Empties the queue for good. Returns the consumers that were attached.
    pub fn delete(&mut self) -> Vec<Arc<Consumer>> {
        let emptied = Queue {
            is_deleted: true,
            admission: self.admission.take().map(|admission| Box::new(admission.only_waiters())),
            charged_bytes: self.charged_bytes,
            charged_index_bytes: self.charged_index_bytes,
            ..Queue::default()
        };
        let rotation = std::mem::replace(&mut *self.state, emptied).rotation;
        rotation.attachments.into_values().map(|attachment| attachment.consumer).collect()
    }

    /// Condemns the expired entries of one page. Returns false once none is due.
    pub fn expire_page(&mut self, turn: &mut Turn) -> bool {
        self.expiry_check_ms = 0;
        let in_order = self.cell.id == QueueId::SCHEDULER;
        let Some(expired) = self.state.backlog.take_expired(turn.now_ms, in_order, self.storage) else { return false };
        expired.into_iter().for_each(|entry| self.state.held.condemn(self.cell, entry, Cause::Expired, turn));
        true
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut frozen, mut loose) = (Vec::new(), Vec::new());
        let mut keep =
            |entry: &Entry| loose.extend(entry.is_durable().then(|| Entry { stored: Stored::Logged, ..*entry }));
        self.held.iter().for_each(|holding| keep(&holding.entry));
        self.backlog.snapshot(|page| frozen.push(page), keep);
        let seen = self.admission.iter().flat_map(|admission| &admission.duplicates.order).copied().collect();
        Snapshot { applied: self.applied, next_sequence: self.next_sequence, frozen, loose, seen }
    }

    /// Pages out what no longer fits. Long work under one lock calls this as it goes.
    pub fn shed(&mut self) {
        let queue = &mut *self.state;
        queue.backlog.shed(self.storage.memory.allowance(), self.storage);
        let weight_bytes = queue.backlog.weight_bytes + queue.held.weight_bytes;
        self.storage.memory.recharge(std::mem::replace(&mut queue.charged_bytes, weight_bytes), weight_bytes);
        let index_bytes = queue.groups.weight_bytes() + queue.admission.as_deref().map_or(0, Admission::weight_bytes);
        self.storage
            .memory
            .recharge_indexes(std::mem::replace(&mut queue.charged_index_bytes, index_bytes), index_bytes);
    }

    /// Other owners are no longer served, so their groups would stand still.
    fn free_groups_for_exclusive(&mut self) {
        if self.rotation.exclusive().is_some_and(|exclusive| self.groups.release(|owner| owner != exclusive)) {
            self.rotation.cursors().for_each(cursors::Cursors::reset);
        }
    }

    fn restore(&mut self, entry: Entry) {
        if self.rotation.has_sleepers() {
            let message = entry.load(self.storage, &mut Vec::new()).ok();
            self.rotation.lead_to(&entry, message.as_deref());
        }
        if let Some(steering) = &mut self.steering {
            steering.note(entry.position);
        }
        self.state.backlog.insert(entry, self.storage);
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.shed();
        self.review_room();
        if let Some(expiry_ms) = self.backlog.earliest_expiry_ms()
            && (self.expiry_check_ms == 0 || expiry_ms < self.expiry_check_ms)
        {
            self.storage.alarms.set(self.cell.id, self.expiry_check_ms, expiry_ms);
            self.expiry_check_ms = expiry_ms;
        }
    }
}

impl Deref for Locked<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Queue {
        &mut self.state
    }
}

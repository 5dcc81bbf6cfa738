//! A consumer as queues see it: its wishes, its credit, and what it is handed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use trunkline_filter::Selector;
use trunkline_message::{Address, Message};

use crate::outbox::Outbox;
use crate::queue::{Position, QueueCell, QueueId};

/// Unique in the broker for as long as it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConsumerId(pub(crate) u64);

impl ConsumerId {
    pub(crate) const NOBODY: Self = Self(0);
    /// Stands for a consumer that has let go of what a transaction claimed; see [`crate::Client::claim_for_good`].
    pub(crate) const LET_GO: Self = Self(u64::MAX);
}

/// Names one delivery when it is settled. A stale receipt is harmless.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    pub(crate) queue: QueueId,
    pub(crate) position: Position,
    pub(crate) slot: u32,
}

impl Receipt {
    /// The slot of a delivery that leaves nothing to settle.
    pub(crate) const NOTHING_HELD: u32 = u32::MAX;

    /// Names the message within its queue on every delivery, also after a restart. Keys rise in the order of delivery.
    pub fn key(self) -> u64 {
        self.position.0
    }
}

#[derive(Debug)]
pub struct Delivery {
    pub message: Arc<Message>,
    pub receipt: Receipt,
    /// How often the message may have been delivered before.
    pub redeliveries: u32,
    /// Whether this message hands its group to the consumer.
    pub first_in_group: bool,
    /// Whether it is a topic's retained message, given to a new subscription.
    pub retained: bool,
}

impl Delivery {
    /// The destination to show, and the one that the sender named if that differs. `queue` is the batch's.
    pub fn destinations<'a>(&'a self, queue: Option<&'a Address>) -> (&'a Address, Option<&'a Address>) {
        let sent_to = &self.message.envelope.destination;
        let original = self.message.amendments().and_then(|amendments| amendments.original_destination.as_ref());
        match queue {
            Some(queue) if queue != sent_to => (queue, original.or(Some(sent_to))),
            _ => (sent_to, original),
        }
    }
}

/// Decides what a link to another broker takes, from a message and its queue or topic. It is called under the queue's
/// lock, and asked about each message once.
#[derive(Clone)]
pub struct Sieve(Arc<SieveFn>);

type SieveFn = dyn Fn(&Message, &Address) -> bool + Send + Sync;

impl Sieve {
    pub fn new(passes: impl Fn(&Message, &Address) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(passes))
    }

    pub(crate) fn passes(&self, message: &Message, cell: &QueueCell) -> bool {
        (self.0)(message, cell.definition.destination().unwrap_or(&message.envelope.destination))
    }
}

impl std::fmt::Debug for Sieve {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Sieve")
    }
}

pub(crate) struct Consumer {
    pub id: ConsumerId,
    /// Its id in advisories.
    pub label: Arc<str>,
    /// Whether it asks for each message, so that having no credit does not make it slow.
    pub pulls: bool,
    pub outbox: Arc<Outbox>,
    /// What it asked for, and how many messages it has been given, for operators to see.
    pub request: crate::Subscribe,
    pub delivered: AtomicU64,
    /// For a queue's consumer. A subscription's selector is applied as messages arrive instead.
    pub selector: Option<Selector>,
    /// Whether it has a selector or a sieve.
    pub is_selective: bool,
    /// Whether it has asked for a message in vain since a link last looked.
    pub went_empty: AtomicBool,
    pub priority: i32,
    pub exclusive: bool,
    pub rank: crate::Rank,
    pub browser: bool,
    pub settles_on_send: AtomicBool,
    /// The queues that it is attached to: more than one through a wildcard or a composite.
    pub queues: Mutex<Vec<Arc<QueueCell>>>,
    /// How many of them a browser has yet to finish.
    pub browses_open: AtomicUsize,
    /// Deliveries that it will still take, from all of its queues together.
    credit: AtomicU32,
    /// Queues that had a message for it while it had no credit, in the order of their turns.
    starved: Mutex<VecDeque<Arc<QueueCell>>>,
}

impl Consumer {
    pub fn new(
        id: ConsumerId,
        label: Arc<str>,
        outbox: Arc<Outbox>,
        request: &crate::Subscribe,
        selector: Option<Selector>,
        rank: crate::Rank,
    ) -> Self {
        Self {
            id,
            label,
            pulls: request.credit == 0,
            outbox,
            request: request.clone(),
            delivered: AtomicU64::new(0),
            is_selective: selector.is_some() || request.sieve.is_some(),
            went_empty: AtomicBool::new(false),
            selector,
            priority: request.priority,
            exclusive: request.exclusive,
            rank,
            browser: request.browser,
            settles_on_send: request.settles_on_send.into(),
            queues: Mutex::default(),
            browses_open: AtomicUsize::new(0),
            credit: AtomicU32::new(request.credit),
            starved: Mutex::default(),
        }
    }

    pub fn credit(&self) -> u32 {
        self.credit.load(Relaxed)
    }

    pub fn take_credit(&self) -> bool {
        self.credit.fetch_update(Relaxed, Relaxed, |credit| credit.checked_sub(1)).is_ok()
    }

    /// Takes up to `count` credits, and returns how many it got.
    pub fn take_credits(&self, count: usize) -> usize {
        let wanted = u32::try_from(count).unwrap_or(u32::MAX);
        let before = self.credit.fetch_update(Relaxed, Relaxed, |credit| Some(credit.saturating_sub(wanted)));
        before.map_or(0, |credit| credit.min(wanted) as usize)
    }

    pub fn add_credit(&self, count: u32) {
        let _ = self.credit.fetch_update(Relaxed, Relaxed, |credit| Some(credit.saturating_add(count)));
    }

    pub fn revoke_credit(&self) -> u32 {
        let unused = self.credit.swap(0, Relaxed);
        if unused > 0 {
            self.went_empty.store(true, Relaxed);
        }
        unused
    }

    /// Returns false if credit has just come. Otherwise `queue` is resumed when some does.
    pub fn starve(&self, queue: &Arc<QueueCell>) -> bool {
        let mut starved = self.starved.lock();
        let still_none = self.credit() == 0;
        if still_none {
            starved.push_back(queue.clone());
        }
        still_none
    }

    /// The next starved queue, while there is credit to offer it.
    pub fn next_starved(&self) -> Option<Arc<QueueCell>> {
        let mut starved = self.starved.lock();
        if self.credit() == 0 { None } else { starved.pop_front() }
    }

    /// Drops its references to queues, which refer back to it.
    pub fn take_queues(&self) -> Vec<Arc<QueueCell>> {
        self.starved.lock().clear();
        std::mem::take(&mut self.queues.lock())
    }
}

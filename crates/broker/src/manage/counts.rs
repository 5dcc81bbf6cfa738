//! What is counted. The hot path only adds to plain fields under locks that it holds anyway; the rest is derived.

use std::ops::AddAssign;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

/// The first five describe the present. The others count from the start of the broker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
    /// Messages that wait or are in flight. For a topic: those in the subscriptions that name it alone.
    pub depth: u64,
    /// The size of those messages, with their headers.
    pub bytes: u64,
    /// Delivered, and not yet acknowledged or committed.
    pub in_flight: u64,
    pub consumers: u64,
    /// Producers that name the destination. STOMP and MQTT have none.
    pub producers: u64,
    /// Messages that came in. A transaction's count when it commits.
    pub enqueued: u64,
    pub enqueued_bytes: u64,
    /// Deliveries, repeated ones included.
    pub dispatched: u64,
    /// Messages that left, in whatever way.
    pub dequeued: u64,
    /// Of those that left: their time to live had passed.
    pub expired: u64,
    /// Of those that left: a consumer gave up on them.
    pub rejected: u64,
    /// Of those that left: a limit or another policy displaced them.
    pub dropped: u64,
}

impl Counts {
    /// What is left of them once their queue has gone.
    pub(crate) fn past(self) -> Self {
        Self { depth: 0, bytes: 0, in_flight: 0, consumers: 0, producers: 0, ..self }
    }

    /// A subscription's share in a sum that counts each message's arrival at its topic.
    pub(crate) fn without_arrivals(self) -> Self {
        Self { enqueued: 0, enqueued_bytes: 0, ..self }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.depth += other.depth;
        self.bytes += other.bytes;
        self.in_flight += other.in_flight;
        self.consumers += other.consumers;
        self.producers += other.producers;
        self.enqueued += other.enqueued;
        self.enqueued_bytes += other.enqueued_bytes;
        self.dispatched += other.dispatched;
        self.dequeued += other.dequeued;
        self.expired += other.expired;
        self.rejected += other.rejected;
        self.dropped += other.dropped;
    }
}

/// One queue's arrivals and deliveries. Departures follow from these and its depth.
#[derive(Default)]
pub(crate) struct Tally {
    /// The depth that recovery left.
    pub restored: u64,
    pub enqueued: u64,
    pub enqueued_bytes: u64,
    pub dispatched: u64,
}

impl Tally {
    #[inline]
    pub fn arrive(&mut self, size_bytes: usize) {
        self.enqueued += 1;
        self.enqueued_bytes += size_bytes as u64;
    }
}

/// A topic has no queue to count for it.
#[derive(Default)]
pub(crate) struct TopicMeter {
    published: AtomicU64,
    published_bytes: AtomicU64,
    /// Copies for virtual topics' queues and for subscriptions that serve other topics too, where they can no longer be told apart.
    passed_on: AtomicU64,
    /// What its own subscriptions had counted when they ended.
    pub retired: Mutex<Counts>,
}

impl TopicMeter {
    pub fn note(&self, count: u64, size_bytes: u64, passed_on: u64) {
        self.published.fetch_add(count, Relaxed);
        self.published_bytes.fetch_add(size_bytes, Relaxed);
        if passed_on > 0 {
            self.passed_on.fetch_add(passed_on, Relaxed);
        }
    }

    pub fn arrivals(&self) -> Counts {
        let (enqueued, enqueued_bytes) = (self.published.load(Relaxed), self.published_bytes.load(Relaxed));
        Counts { enqueued, enqueued_bytes, ..Counts::default() }
    }

    /// All but what its present subscriptions count.
    pub fn counts(&self) -> Counts {
        let passed_on = self.passed_on.load(Relaxed);
        let mut counts = Counts { dispatched: passed_on, dequeued: passed_on, ..self.arrivals() };
        counts += *self.retired.lock();
        counts
    }
}

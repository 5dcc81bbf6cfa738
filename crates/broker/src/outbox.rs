//! What waits for one connection, in order. An item leaves only when the record it depends on is committed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool, AtomicUsize,
    Ordering::{AcqRel, Relaxed, Release},
};
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_message::Address;
use trunkline_store::Index;

use crate::limits::OUTBOX_BYTES_MAX;
use crate::manage::Profile;
use crate::queue::QueueCell;
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{BrokerError, ConsumerId, Delivery, Receipt, Ticket};

/// What a session must tell its peer.
#[derive(Debug)]
pub enum Event {
    /// `queue` is where the messages waited, if that is a destination of its own and not a subscription.
    Deliveries { consumer: ConsumerId, queue: Option<Address>, deliveries: Vec<Delivery> },
    /// A browser has been shown everything.
    BrowseEnded { consumer: ConsumerId },
    /// A parked send, commit or prepare has gone in or has failed. To confirm it, take a barrier now.
    Unparked { ticket: Ticket, result: Result<(), BrokerError> },
    /// Another connection has taken over this one's identity. The session must close.
    Evicted,
}

pub(crate) enum Item {
    Event(Event),
    /// Dispatch to this consumer was paused, for room or to let others have the lock. Its own connection resumes it.
    Resume(ConsumerId, Arc<QueueCell>),
}

struct Waiting {
    item: Item,
    after: Index,
    size_bytes: usize,
}

#[derive(Default)]
struct State {
    items: VecDeque<Waiting>,
    /// Whether the connection has found nothing to do, and so needs waking.
    parked: bool,
    widening: Option<Arc<()>>,
}

pub(crate) struct Outbox {
    state: Mutex<State>,
    size_bytes: AtomicUsize,
    bytes_max: AtomicUsize,
    may_have_room: AtomicBool,
    pub waker: Waker,
    pub profile: Profile,
}

impl Outbox {
    pub fn new(waker: Waker) -> Self {
        Self {
            state: Mutex::default(),
            size_bytes: AtomicUsize::new(0),
            bytes_max: AtomicUsize::new(OUTBOX_BYTES_MAX),
            may_have_room: AtomicBool::new(false),
            waker,
            profile: Profile::default(),
        }
    }

    pub fn has_room(&self, staged_bytes: usize) -> bool {
        self.size_bytes.load(Relaxed) + staged_bytes < self.bytes_max.load(Relaxed)
    }

    pub fn push(&self, item: Item, after: Index, size_bytes: usize, turn: &mut Turn) {
        self.size_bytes.fetch_add(size_bytes, Relaxed);
        let mut state = self.state.lock();
        state.items.push_back(Waiting { item, after, size_bytes });
        let needs_waking = state.items.len() == 1 && std::mem::take(&mut state.parked);
        drop(state);
        turn.hasten(after);
        if needs_waking && turn.storage.commits.reached_or_wake(after, &self.waker) {
            turn.to_wake.push(self.waker.clone());
        }
    }

    /// Goes ahead of everything and wakes the connection even if it is stuck writing.
    pub fn interrupt(&self, event: Event) {
        self.state.lock().items.push_front(Waiting { item: Item::Event(event), after: 0, size_bytes: 0 });
        self.waker.wake_by_ref();
    }

    /// A queue that blocked one of the connection's sends has shrunk.
    pub fn signal_room(&self) {
        self.may_have_room.store(true, Release);
        self.waker.wake_by_ref();
    }

    pub fn take_room_signal(&self) -> bool {
        self.may_have_room.swap(false, AcqRel)
    }

    pub fn is_evicted(&self) -> bool {
        matches!(self.state.lock().items.front(), Some(Waiting { item: Item::Event(Event::Evicted), .. }))
    }

    /// The connection is running, and will look here before it sleeps.
    pub fn unpark(&self) {
        self.state.lock().parked = false;
    }

    /// With `None`, the connection is woken when there is something.
    pub fn pop(&self, storage: &Storage) -> Option<Item> {
        let commits = &storage.commits;
        // A stopped log cannot note a delivery, so after the restart the message would come again unflagged.
        if commits.stopped().is_some() {
            return None;
        }
        let mut state = self.state.lock();
        state.parked = state.items.is_empty();
        let Some(waiting) = state.items.pop_front_if(|first| commits.reached_or_wake(first.after, &self.waker)) else {
            self.fit(&mut state, storage);
            return None;
        };
        self.size_bytes.fetch_sub(waiting.size_bytes, Relaxed);
        Some(waiting.item)
    }

    /// Widens a full outbox whose connection has nothing to write, until it has caught up.
    fn fit(&self, state: &mut State, storage: &Storage) {
        if state.items.is_empty() {
            if state.widening.take().is_some() {
                self.bytes_max.store(OUTBOX_BYTES_MAX, Relaxed);
            }
        } else if state.widening.is_none()
            && !self.has_room(0)
            && let Some((bytes_max, right)) = storage.memory.widen_outbox()
        {
            self.bytes_max.store(bytes_max, Relaxed);
            state.widening = Some(right);
        }
    }

    /// Whether deliveries wait for `consumer`, or a dispatch to it waits to be resumed.
    pub fn has_any_for(&self, consumer: ConsumerId) -> bool {
        self.state.lock().items.iter().any(|waiting| {
            matches!(waiting.item, Item::Event(Event::Deliveries { consumer: to, .. }) | Item::Resume(to, _) if to == consumer)
        })
    }

    /// Takes back what has not yet gone to `consumer`.
    pub fn withdraw(&self, consumer: ConsumerId, receipts: &mut Vec<Receipt>) {
        self.state.lock().items.retain(|waiting| match &waiting.item {
            Item::Event(Event::Deliveries { consumer: to, deliveries, .. }) if *to == consumer => {
                receipts.extend(deliveries.iter().map(|delivery| delivery.receipt));
                self.size_bytes.fetch_sub(waiting.size_bytes, Relaxed);
                false
            }
            Item::Event(Event::BrowseEnded { consumer: to }) | Item::Resume(to, _) => *to != consumer,
            Item::Event(_) => true,
        });
    }
}

//! One connection's view of the broker: all that a protocol session calls.
//!
//! A session calls [`Client::begin_turn`], then whatever its input asks for, then [`Client::flush`]. Sends and
//! acknowledgements gather in between, so that a queue is locked once for all that one socket read brought.

mod catalogue;
mod consuming;
mod drawing;
mod forwarding;
mod guard;
mod identity;
mod landing;
mod leasing;
mod moving;
mod owning;
mod parking;
mod sending;
mod showing;
mod streaming;
mod subscribe;
mod transacting;
mod vetting;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::task::Waker;

use rustc_hash::FxHashMap;
use trunkline_message::{Address, Message, Serial};
use trunkline_store::{Index, Urgency};

pub use self::catalogue::{Declared, QueueFacts};
use self::consuming::Consuming;
pub use self::consuming::Outcome;
pub(crate) use self::identity::Identities;
pub use self::identity::Identity;
pub use self::landing::{Forwarded, Landing};
use self::leasing::Tenure;
use self::parking::Parking;
pub use self::parking::{Sent, Ticket};
pub use self::sending::Outgoing;
pub use self::streaming::Upload;
pub use self::subscribe::{Subscribe, Subscription};
use crate::advisory::Presence;
use crate::outbox::{Event, Item, Outbox};
use crate::plan::Sender;
use crate::queue::QueueCell;
use crate::registry::{Owner, Route, Routes};
use crate::transaction::SharedTransaction;
use crate::turn::Turn;
use crate::{Broker, BrokerError, ConsumerId, Receipt, TransactionId};

/// A point in the log. Once it is passed, all that the connection did before taking it is safe on disk.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Barrier(Index);

pub struct Client {
    broker: Arc<Broker>,
    outbox: Arc<Outbox>,
    turn: Turn,
    owner: Owner,
    /// Set by [`Client::identify`].
    client_id: Option<String>,
    /// See [`Client::hold_token`].
    tokens: Vec<String>,
    /// Set by [`Client::take_lease`].
    tenure: Option<Box<Tenure>>,
    /// Set by [`Client::act_as`].
    guard: Option<Box<guard::Guard>>,
    paused_until_ms: Option<u64>,
    last_sequence: u64,
    sender: Arc<Sender>,
    presence: Option<Presence>,
    producers: HashMap<String, Presence>,
    parking: Parking,
    routes: Routes,
    /// Non-persistent messages gathered for one route.
    batch_route: Option<Arc<Route>>,
    batch: Vec<Arc<Message>>,
    streamed_count: u64,
    unshown_sends: u64,
    /// When a delivery was last timed.
    timed_ms: u64,
    consumers: FxHashMap<ConsumerId, Consuming>,
    acknowledged: Vec<Receipt>,
    settled_queue: Option<Arc<QueueCell>>,
    credited: Vec<ConsumerId>,
    /// Why a gathered acknowledgement failed. The next confirmation reports it.
    deferred_error: Option<BrokerError>,
    transactions: FxHashMap<TransactionId, SharedTransaction>,
    temporaries: HashSet<Address>,
}

impl Client {
    pub(crate) fn new(broker: Arc<Broker>, waker: Waker, now_ms: u64) -> Self {
        let source = broker.next_number();
        Self {
            outbox: Arc::new(Outbox::new(waker)),
            turn: Turn::new(broker.storage.clone(), now_ms),
            broker,
            owner: Owner { source, connection_id: format!("ID:tl-{source}") },
            client_id: None,
            tokens: Vec::new(),
            tenure: None,
            guard: None,
            paused_until_ms: None,
            last_sequence: 0,
            sender: Arc::new(Sender { client_id: format!("ID:tl-{source}"), ..Sender::default() }),
            presence: None,
            producers: HashMap::new(),
            parking: Parking::default(),
            routes: Routes::default(),
            batch_route: None,
            batch: Vec::new(),
            streamed_count: 0,
            unshown_sends: 0,
            timed_ms: 0,
            consumers: FxHashMap::default(),
            acknowledged: Vec::new(),
            settled_queue: None,
            credited: Vec::new(),
            deferred_error: None,
            transactions: FxHashMap::default(),
            temporaries: HashSet::new(),
        }
    }

    /// The id that its protocol gave the connection, or else one of the broker's making.
    pub fn connection_id(&self) -> &str {
        &self.owner.connection_id
    }

    /// Names this run of the broker.
    pub fn broker_id(&self) -> String {
        self.broker.id()
    }

    pub fn broker_name(&self) -> &str {
        self.broker.name()
    }

    /// The broker's id for the next message that this connection sends.
    pub fn next_serial(&mut self) -> Serial {
        self.last_sequence += 1;
        Serial { source: self.owner.source, sequence: self.last_sequence }
    }

    /// A [`Serial::source`] that nothing else has, for a sender that numbers its own messages.
    pub fn new_source(&self) -> u64 {
        self.broker.next_number()
    }

    /// The wall clock at the start of this turn.
    pub fn now_ms(&self) -> u64 {
        self.turn.now_ms
    }

    /// The connection is running. It will not be woken until [`Self::next_event`] has returned `None`.
    pub fn begin_turn(&mut self, now_ms: u64) {
        self.turn.now_ms = now_ms;
        self.outbox.unpark();
        self.follow_access();
    }

    /// Applies what has gathered, dispatches, and starts a sync if anybody waits for one.
    pub fn flush(&mut self) {
        self.prepare_to_finish();
        self.broker.finish(&mut self.turn);
    }

    /// Whether the next [`Self::flush`] starts a sync that somebody waits for.
    pub fn awaits_sync(&self) -> bool {
        self.turn.flush == Some(Urgency::Now)
    }

    /// [`Self::flush`] for a caller that may block: that sync may be over when it returns.
    pub fn flush_here(&mut self) {
        self.prepare_to_finish();
        // The records of the deliveries ride on the same sync.
        self.broker.dispatch_gained(&mut self.turn);
        if self.turn.flush.take_if(|urgency| *urgency == Urgency::Now).is_some() {
            self.broker.storage.log.flush_here();
        }
        self.broker.finish(&mut self.turn);
    }

    /// What a confirmation of everything so far has to wait for.
    pub fn barrier(&mut self) -> Result<Barrier, BrokerError> {
        self.apply_gathered();
        self.run_errands();
        if !self.turn.dead_letters.is_empty() {
            self.broker.bury_dead_letters(&mut self.turn);
        }
        self.turn.hasten(self.turn.last_index);
        self.deferred_error.take().map_or(Ok(Barrier(self.turn.last_index)), Err)
    }

    /// If not, the connection is woken when it has.
    pub fn has_passed(&self, barrier: Barrier) -> bool {
        self.broker.storage.commits.reached_or_wake(barrier.0, &self.outbox.waker)
    }

    /// Whether the connection should stop reading until the disk has caught up. If so, it is woken then.
    pub fn is_ahead_of_disk(&mut self) -> bool {
        let (storage, last) = (&self.broker.storage, self.turn.last_index);
        if storage.commits.has_reached(last) || !storage.is_behind() {
            return false;
        }
        storage.log.flush(Urgency::Now);
        !self.has_passed(Barrier(last))
    }

    /// Whether another connection has taken over this one's identity.
    pub fn is_evicted(&self) -> bool {
        self.outbox.is_evicted()
    }

    /// The next thing to tell the peer. After `None`, the connection is woken when there is more.
    pub fn next_event(&mut self) -> Option<Event> {
        if let Some(event) = self.parking.finished.pop_front() {
            return Some(event);
        }
        let mut has_resumed = false;
        loop {
            match self.outbox.pop(&self.broker.storage)? {
                Item::Event(mut event) => {
                    if let Event::Deliveries { consumer, deliveries, .. } = &mut event {
                        if self.broker.storage.bodies.has_ever_had_any() {
                            self.make_deliveries_whole(*consumer, deliveries);
                            if deliveries.is_empty() {
                                continue;
                            }
                        }
                        self.show_deliveries(*consumer, deliveries);
                    }
                    return Some(event);
                }
                Item::Resume(consumer, queue) => {
                    queue.lock(&self.broker.storage).resume(consumer, &mut self.turn);
                    self.broker.finish(&mut self.turn);
                    if std::mem::replace(&mut has_resumed, true) {
                        // A long scan gives the connection's input, and other connections, their turns.
                        self.outbox.waker.wake_by_ref();
                        return None;
                    }
                }
            }
        }
    }

    /// Creates a destination. A temporary one is this connection's, and goes when it does.
    pub fn create_destination(&mut self, address: &Address) -> Result<(), BrokerError> {
        self.check_create(address)?;
        let result = self.broker.create_destination(address, &self.owner, &mut self.turn);
        let members = crate::pattern::members(address)?;
        self.temporaries.extend(members.into_iter().filter(|member| member.kind.is_temporary()));
        result
    }

    pub fn delete_destination(&mut self, address: &Address) -> Result<(), BrokerError> {
        self.apply_gathered();
        self.check_delete(address)?;
        self.broker.delete_destination(address, Some(self.owner.source), &mut self.turn)?;
        if !self.temporaries.remove(address) {
            self.audit_removal(address);
        }
        Ok(())
    }

    /// Gives up all that the connection holds. Whatever its consumers had counts as delivered.
    pub fn close(&mut self) {
        self.apply_gathered();
        self.clear_parked();
        for id in self.transactions.keys().copied().collect::<Vec<_>>() {
            self.rollback(id);
        }
        for consumer in self.consumers.keys().copied().collect::<Vec<_>>() {
            self.close_consumer(consumer, Vec::new());
        }
        self.leave_lease();
        for address in std::mem::take(&mut self.temporaries) {
            // It is refused only if another connection turned out to own the name.
            let _ = self.broker.delete_destination(&address, Some(self.owner.source), &mut self.turn);
        }
        for presence in std::mem::take(&mut self.producers).into_values().chain(self.presence.take()) {
            self.broker.withdraw(presence, &mut self.turn);
        }
        self.flush();
        self.broker.management.roster.leave(self.owner.source);
        if let Some(client_id) = self.client_id.take() {
            self.broker.identities.release(&client_id, &self.outbox);
        }
        self.tokens.drain(..).for_each(|token| self.broker.tokens.release(&token, &self.outbox));
    }

    fn prepare_to_finish(&mut self) {
        self.apply_gathered();
        self.retry_parked();
        self.resume_credited();
        self.run_errands();
        self.show_sends();
    }

    fn run_errands(&mut self) {
        if self.turn.has_queued_errands || !self.turn.errands.is_empty() {
            self.broker.run_errands(&mut self.turn);
        }
    }

    fn apply_gathered(&mut self) {
        self.publish_batch();
        self.apply_acknowledged();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close();
    }
}

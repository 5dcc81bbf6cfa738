//! An operator's changes. Each takes effect at once, and may be confirmed when [`Operator::is_synced`].

use std::sync::Arc;
use std::task::Waker;

use trunkline_message::Address;

use super::Source;
use crate::queue::{Definition, QueueId};
use crate::registry::{Owner, Routes};
use crate::transaction::Fate;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Xid};

/// With a queue's id, the key of a note that exists while the queue is paused.
const PAUSE_PREFIX: &[u8] = b"paused/";

pub struct Operator {
    pub(super) broker: Arc<Broker>,
    pub(super) turn: Turn,
    pub(super) routes: Routes,
}

impl Broker {
    pub fn operator(self: &Arc<Self>, now_ms: u64) -> Operator {
        Operator { broker: self.clone(), turn: Turn::new(self.storage.clone(), now_ms), routes: Routes::default() }
    }

    /// Starts the counts from what recovery has left, and pauses what was paused.
    pub(crate) fn restore_management(&self) {
        let registry = self.registry.read();
        registry.queues().iter().for_each(|cell| cell.lock(&self.storage).start_counting());
        let notes = self.notes.lock().starting_with(PAUSE_PREFIX);
        for (key, _) in notes {
            let id = key.last_chunk().map(|id| QueueId(u64::from_be_bytes(*id)));
            match id.and_then(|id| registry.queue_by_id(id)) {
                Some(cell) => cell.lock(&self.storage).is_paused = true,
                // Its queue has been deleted. The next checkpoint leaves it out.
                None => self.notes.lock().put((key, None)),
            }
        }
    }
}

impl Operator {
    /// Whether all that was done is on disk. If not, `waker` is woken when it is.
    pub fn is_synced(&self, waker: &Waker) -> bool {
        self.broker.storage.commits.reached_or_wake(self.turn.last_index, waker)
    }

    /// Creates a queue or a topic, unless it exists.
    pub fn create(&mut self, address: &Address) -> Result<(), BrokerError> {
        let nobody = Owner { source: 0, connection_id: String::new() };
        self.act(|broker, turn, _| broker.create_destination(address, &nobody, turn))
    }

    /// Deletes a destination with its messages and subscriptions, unless it has a consumer.
    pub fn delete(&mut self, address: &Address) -> Result<(), BrokerError> {
        self.act(|broker, turn, _| broker.delete_destination(address, None, turn))
    }

    /// Deletes a subscription with its messages, unless it has a consumer.
    pub fn unsubscribe(&mut self, id: u64) -> Result<(), BrokerError> {
        self.act(|broker, turn, _| match &broker.cell_of(&Source::Subscription(id))?.definition {
            Definition::Subscription(interest) if let Some(name) = &interest.name => broker.unsubscribe(name, turn),
            _ => Err(BrokerError::SubscriptionInUse(id.to_string())),
        })
    }

    /// Stops deliveries, or lets them go on. What consumers already have stays theirs.
    pub fn set_paused(&mut self, source: &Source, is_paused: bool) -> Result<(), BrokerError> {
        self.act(|broker, turn, _| {
            let (cell, _pausing) = (broker.cell_of(source)?, broker.management.pausing.lock());
            if cell.is_durable {
                let key = [PAUSE_PREFIX, &cell.id.0.to_be_bytes()].concat();
                broker.put_notes(vec![(key, is_paused.then(Vec::new))], turn)?;
            }
            cell.lock(&broker.storage).is_paused = is_paused;
            turn.dispatch_later(&cell);
            Ok(())
        })
    }

    /// Decides a prepared branch in its transaction manager's place.
    pub fn resolve(&mut self, xid: &Xid, commits: bool) -> Result<(), BrokerError> {
        self.act(|broker, turn, routes| {
            let branch = broker.branches.lock().get(xid).cloned().ok_or(BrokerError::NoSuchTransaction)?;
            let mut branch = branch.lock();
            match branch.fate {
                Fate::Prepared if commits => branch.resolve(Fate::Committed, broker, routes, turn),
                Fate::Prepared => branch.resolve(Fate::RolledBack, broker, routes, turn),
                Fate::Open => Err(BrokerError::WrongPhase("it has not been prepared")),
                _ => Err(BrokerError::NoSuchTransaction),
            }
        })
    }

    pub(super) fn act<T>(
        &mut self,
        work: impl FnOnce(&Broker, &mut Turn, &mut Routes) -> Result<T, BrokerError>,
    ) -> Result<T, BrokerError> {
        let (broker, turn) = (&*self.broker, &mut self.turn);
        let result = work(broker, turn, &mut self.routes);
        broker.queue_errands(turn);
        broker.finish(turn);
        // What it found already done may be another's work, and not yet on disk.
        turn.rely_on_log();
        turn.hasten(turn.last_index);
        broker.finish(turn);
        result
    }
}

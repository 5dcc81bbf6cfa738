//! A connection's sends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use trunkline_message::{Address, Message};

use super::Client;
use crate::change::{Arrival, Change};
use crate::limits::ROUTES_CACHED_MAX;
use crate::registry::Route;
use crate::{BrokerError, Origin, Producer, TransactionId};

pub struct Outgoing {
    pub message: Message,
    /// With an origin, a second copy of the message is confirmed and dropped.
    pub origin: Option<Origin>,
    pub transaction: Option<TransactionId>,
}

impl From<Message> for Outgoing {
    fn from(message: Message) -> Self {
        Self { message, origin: None, transaction: None }
    }
}

impl Client {
    /// The history of the producer with this id, whichever connection it used before.
    pub fn producer(&self, id: &[u8]) -> Producer {
        self.broker.producers.lock().get(id)
    }

    /// Checks that messages can be sent to an address, creating it if need be.
    pub fn prepare_to_send(&mut self, address: &Address) -> Result<(), BrokerError> {
        self.route_to(address).map(drop)
    }

    /// Accepts a message or refuses it. To confirm it, wait for a [`Self::barrier`] taken afterwards.
    pub fn send(&mut self, outgoing: Outgoing) -> Result<(), BrokerError> {
        let Outgoing { message, origin, transaction } = outgoing;
        if origin.as_ref().is_some_and(Origin::is_stored) {
            self.turn.rely_on_log();
            return Ok(());
        }
        let message = Arc::new(message);
        if let Some(transaction) = transaction {
            return self.stage(transaction, message, origin);
        }
        self.broker.storage.check_room()?;
        let takes_batches = self.route_to(&message.envelope.destination)?.takes_batches();
        if takes_batches && !message.envelope.persistent && origin.is_none() {
            self.batch.push(message);
            return Ok(());
        }
        self.publish_batch();
        let mut change = Change::default();
        self.plan(Arrival::new(message), &mut change)?;
        change.remember(origin);
        change.apply(&self.broker.storage, &mut self.turn)
    }

    /// Makes `address`'s route the current one.
    pub(super) fn route_to(&mut self, address: &Address) -> Result<&Route, BrokerError> {
        let generation = self.broker.route_generation.load(Acquire);
        if !self
            .current_route
            .as_ref()
            .is_some_and(|(current, route)| route.generation == generation && current == address)
        {
            self.publish_batch();
            let route = match self.routes.get(address).filter(|route| route.generation == generation) {
                Some(cached) => cached.clone(),
                None => {
                    let route = Arc::new(self.broker.route(address, &mut self.turn)?);
                    if self.routes.len() >= ROUTES_CACHED_MAX {
                        self.routes.clear();
                    }
                    self.routes.insert(address.clone(), route.clone());
                    route
                }
            };
            self.current_route = Some((address.clone(), route));
        }
        Ok(&self.current_route.as_ref().expect("it was just set").1)
    }

    /// Adds a message to `change`, along the current route.
    pub(super) fn plan(&mut self, arrival: Arrival, change: &mut Change) -> Result<(), BrokerError> {
        let (_, route) = self.current_route.as_ref().expect("a route was chosen");
        route.plan(
            arrival,
            Some(self.client_id.as_deref().unwrap_or(&self.owner.connection_id)),
            change,
            &mut self.turn,
        )
    }

    pub(super) fn publish_batch(&mut self) {
        if let Some((_, route)) = self.current_route.as_ref().filter(|_| !self.batch.is_empty()) {
            let sender = self.client_id.as_deref().unwrap_or(&self.owner.connection_id);
            route.publish(&self.batch, Some(sender), &self.broker.storage, &mut self.turn);
            self.batch.clear();
        }
    }
}

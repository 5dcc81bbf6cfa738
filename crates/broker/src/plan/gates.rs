//! Takes a message through the gates of a destination whose messages leave the broker.

use std::sync::Arc;

use trunkline_message::Message;

use super::Planner;
use crate::BrokerError;
use crate::gateway::Passage;
use crate::registry::Leg;

impl Planner<'_> {
    pub(super) fn pass_gates(&mut self, number: usize, message: &Arc<Message>, leg: &Leg) -> Result<(), BrokerError> {
        let waiter = self.waiter.filter(|_| self.change.arrivals[number].is_refusable);
        for gate in leg.gates.iter().filter(|gate| !self.sender.is_some_and(|sender| gate.is_own(&sender.client_id))) {
            let message = &match self.broker.storage.make_whole(message) {
                // There is no sender to tell. Whoever takes it from the gate finds that it has no body to read.
                Err(_) if waiter.is_none() => message.clone(),
                whole => whole?,
            };
            match gate.approach(message, leg.generation, waiter) {
                Passage::Free => {}
                Passage::Inspected(inspector) => leg.inspect(&inspector, message)?,
                Passage::Held => self.is_held = true,
            }
        }
        Ok(())
    }
}

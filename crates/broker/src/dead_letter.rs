//! Moves poison and expired messages to the dead-letter queue, by one record that also removes them.

use std::sync::Arc;

use trunkline_message::{Address, Message, Value};

use crate::change::{Arrival, Change};
use crate::queue::QueueCell;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Receipt};

const SHARED_QUEUE: &str = "ActiveMQ.DLQ";

#[derive(Debug, Clone)]
pub(crate) enum Cause {
    Expired,
    /// A consumer gave up on the message, for the reason given.
    Rejected(Arc<str>),
}

/// A held message that has to go.
pub(crate) struct DeadLetter {
    pub queue: Arc<QueueCell>,
    pub receipt: Receipt,
    pub cause: Cause,
}

/// Whether rejecting a message here would only send it round again.
pub(crate) fn is_last_resort(queue: &QueueCell) -> bool {
    queue.definition.destination().is_some_and(|address| !address.kind.is_temporary() && &*address.name == SHARED_QUEUE)
}

impl Broker {
    pub(crate) fn bury_dead_letters(&self, turn: &mut Turn) {
        let mut letters = std::mem::take(&mut turn.dead_letters).into_iter();
        while let Some(letter) = letters.next() {
            match self.bury(&letter, turn) {
                Ok(()) => {}
                Err(error) if error.is_out_of_room() => {
                    return self.stalled_dead_letters.lock().extend(std::iter::once(letter).chain(letters));
                }
                Err(error) => tracing::error!(%error, "a message cannot be dead-lettered and is set aside"),
            }
        }
    }

    fn bury(&self, letter: &DeadLetter, turn: &mut Turn) -> Result<(), BrokerError> {
        let Some(entry) = letter.queue.lock(&self.storage).held_entry(letter.receipt).cloned() else { return Ok(()) };
        let message = entry.message(turn)?;
        let mut change = Change::default();
        if message.envelope.persistent {
            let target = Address::queue(SHARED_QUEUE);
            let route = self.route(&target, turn)?;
            route.plan(Arrival::new(Arc::new(annotate(&message, letter, target))), None, &mut change, turn)?;
        }
        change.remove(letter.queue.clone(), vec![letter.receipt]);
        change.apply(&self.storage, turn)
    }
}

/// The message as ActiveMQ presents it in a dead-letter queue.
fn annotate(message: &Message, letter: &DeadLetter, target: Address) -> Message {
    message.amended(|envelope, amendments| {
        let sent_to = std::mem::replace(&mut envelope.destination, target);
        amendments.original_destination = Some(letter.queue.definition.destination().cloned().unwrap_or(sent_to));
        let expires_ms = std::mem::take(&mut envelope.expires_ms);
        let cause = match &letter.cause {
            Cause::Expired => format!("java.lang.Throwable: Message Expired. Expiration:{expires_ms}"),
            Cause::Rejected(reason) => reason.to_string(),
        };
        amendments.properties.set("dlqDeliveryFailureCause", cause);
        if amendments.properties.get("originalExpiration").is_none() {
            amendments.properties.set("originalExpiration", Value::Long(expires_ms.cast_signed()));
        }
    })
}

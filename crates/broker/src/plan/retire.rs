//! How a message leaves a queue other than by a plain acknowledgement: dead letters, redelivery by the broker, and
//! the reports of certified delivery. Each is written by the record that removes the message.

use std::sync::Arc;

use trunkline_message::{Address, Body, Envelope, Headers, Message, Value};

use super::Planner;
use super::directives::report_address;
use crate::arrival::Arrival;
use crate::policy::{DeadLetters, Policy};
use crate::queue::{CERTIFIED, Entry, QueueCell, Role};
use crate::registry::Leg;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Receipt};

#[derive(Debug, Clone)]
pub(crate) enum Cause {
    /// For the scheduler's queue, this means due.
    Expired,
    /// A consumer gave up on the message, for the reason given.
    Rejected(Arc<str>),
    /// The queue is full, and its policy dead-letters new arrivals.
    Overflow,
    /// No consumer can take it, for the reason given. That is no fault of the message's, so it is always kept.
    Undeliverable(Arc<str>),
    /// A policy discards the message, for the reason given.
    Dropped(&'static str),
}

/// A held message that has to go.
pub(crate) struct DeadLetter {
    pub queue: Arc<QueueCell>,
    pub receipt: Receipt,
    pub cause: Cause,
}

impl Broker {
    pub(crate) fn bury_dead_letters(&self, turn: &mut Turn) {
        let mut stalled = Vec::new();
        while !turn.dead_letters.is_empty() {
            for letter in std::mem::take(&mut turn.dead_letters) {
                match self.bury(&letter, turn) {
                    Ok(()) => {}
                    Err(error) if error.is_out_of_space() => stalled.push(letter),
                    Err(error) => tracing::error!(%error, "a message cannot be moved on and is set aside"),
                }
            }
        }
        if !stalled.is_empty() {
            self.stalled_dead_letters.lock().extend(stalled);
        }
    }

    fn bury(&self, letter: &DeadLetter, turn: &mut Turn) -> Result<(), BrokerError> {
        let DeadLetter { queue, receipt, cause } = letter;
        let mut locked = queue.lock(&self.storage);
        let Some(entry) = locked.held_entry(*receipt).cloned() else { return Ok(()) };
        let is_silent = (queue.definition.role().is_some() && !matches!(cause, Cause::Undeliverable(_)))
            || (matches!(cause, Cause::Dropped(_)) && entry.marks & CERTIFIED == 0);
        if queue.definition.role() == Some(Role::Scheduler) {
            drop(locked);
            return self.carry_out(None, None, turn, |planner| planner.fire(&entry, *receipt)).map(drop);
        } else if is_silent {
            return Ok(locked.acknowledge(&[*receipt], turn)?);
        }
        drop(locked);
        let message = entry.message(turn)?;
        let source = queue.definition.destination().unwrap_or(&message.envelope.destination);
        let mut is_dead_lettered = false;
        self.carry_out(None, None, turn, |planner| {
            planner.retire(letter, &entry, &message, source).map(|kept| is_dead_lettered = kept)
        })?;
        if matches!(cause, Cause::Expired) {
            self.advise_of_message("Expired", source, &message, turn);
        }
        if is_dead_lettered {
            self.advise_of_message("MessageDLQd", source, &message, turn);
        }
        Ok(())
    }
}

impl Planner<'_> {
    /// Removes acknowledged messages, and reports on those that are certified.
    pub fn consume(&mut self, queue: &Arc<QueueCell>, receipts: &[Receipt]) -> Result<(), BrokerError> {
        let certified = queue.lock(&self.broker.storage).certified(receipts);
        for entry in certified {
            let message = entry.message(self.turn)?;
            let source = queue.definition.destination().unwrap_or(&message.envelope.destination);
            self.report(&message, source, &queue.rules.policy, "consumed", None)?;
        }
        self.change.remove(queue.clone(), receipts.to_vec());
        Ok(())
    }

    /// Dead-letters a message that never got into `leg`'s destination.
    pub(super) fn divert(
        &mut self,
        number: usize,
        message: &Message,
        leg: &Leg,
        reason: &str,
    ) -> Result<(), BrokerError> {
        if self.change.arrivals[number].entry.marks & CERTIFIED != 0 {
            self.report(message, &leg.address, &leg.policy, "dead-lettered", Some(reason))?;
        }
        self.dead_letter(message, &leg.address, &leg.policy, reason)
    }

    /// Returns whether the message went to a dead-letter queue.
    fn retire(
        &mut self,
        letter: &DeadLetter,
        entry: &Entry,
        message: &Message,
        source: &Address,
    ) -> Result<bool, BrokerError> {
        let (rules, policy) = (&letter.queue.rules, &letter.queue.rules.policy);
        self.change.remove(letter.queue.clone(), vec![letter.receipt]);
        let is_wanted = !rules.is_last_resort
            && policy.dead_letter != Some(DeadLetters::Discard)
            && (message.envelope.persistent || policy.dead_letter_non_persistent == Some(true));
        let (is_kept, reason) = match &letter.cause {
            Cause::Rejected(_) if self.redeliver(message, entry, &letter.queue) => return Ok(false),
            Cause::Rejected(reason) => (is_wanted, reason.to_string()),
            Cause::Expired => (
                is_wanted && policy.dead_letter_expired != Some(false),
                format!("java.lang.Throwable: Message Expired. Expiration:{}", message.envelope.expires_ms),
            ),
            Cause::Overflow => (true, BrokerError::Full(source.clone()).to_string()),
            Cause::Undeliverable(reason) => (true, reason.to_string()),
            Cause::Dropped(reason) => (false, (*reason).to_owned()),
        };
        if is_kept {
            self.dead_letter(message, source, policy, &reason)?;
        }
        if entry.marks & CERTIFIED != 0 {
            let fate = match letter.cause {
                Cause::Expired => "expired",
                _ if is_kept => "dead-lettered",
                _ => "dropped",
            };
            self.report(message, source, policy, fate, Some(&reason))?;
        }
        Ok(is_kept)
    }

    /// Stores the message as ActiveMQ presents it in a dead-letter queue. No route or override applies to it, so
    /// nothing can send it round again.
    pub(super) fn dead_letter(
        &mut self,
        message: &Message,
        source: &Address,
        policy: &Policy,
        reason: &str,
    ) -> Result<(), BrokerError> {
        let mut target = policy.dead_letter_address(source);
        if crate::pattern::members(&target).is_err() {
            target = Policy::default().dead_letter_address(source);
        }
        let route = self.broker.route(&target, self.turn)?;
        let letter = message.amended(|envelope, amendments| {
            envelope.destination = target;
            amendments.original_destination = Some(source.clone());
            let properties = &mut amendments.properties;
            properties.set("dlqDeliveryFailureCause", reason);
            properties.set("originalExpiration", Value::Long(std::mem::take(&mut envelope.expires_ms).cast_signed()));
            if !std::mem::replace(&mut envelope.persistent, true) {
                properties.set("originalDeliveryMode", "NON_PERSISTENT");
            }
        });
        let number = self.change.add(Arrival::new(Arc::new(letter)));
        route.legs.iter().try_for_each(|leg| self.place(number, leg))
    }

    pub(super) fn report(
        &mut self,
        message: &Message,
        source: &Address,
        policy: &Policy,
        fate: &str,
        cause: Option<&str>,
    ) -> Result<(), BrokerError> {
        // A route may have dropped the request, or spoilt it.
        let Ok(Some(target)) = report_address(&message.headers()?.properties) else { return Ok(()) };
        let mut headers = Headers { correlation_id: Some(message.id().into_owned()), ..Headers::default() };
        headers.properties.set("AMQ_REPORT", fate);
        headers.properties.set("AMQ_REPORT_DESTINATION", source.to_string());
        cause.inspect(|cause| headers.properties.set("AMQ_REPORT_CAUSE", *cause));
        if let Some(transaction) =
            self.transaction.filter(|_| cause.is_none() && policy.jmsx.is_some_and(|jmsx| jmsx.consumer_transaction_id))
        {
            headers.properties.set("JMSXConsumerTXID", transaction.to_string());
        }
        let mut envelope = Envelope::new(target, self.broker.next_serial(), self.turn.now_ms);
        envelope.persistent = message.envelope.persistent;
        // A report is the broker's message: it has no sender, and has passed no route.
        let (sender, trail) = (self.sender.take(), std::mem::take(&mut self.trail));
        let copy_count = std::mem::take(&mut self.copy_count);
        let result = self.send(Message::native(envelope, &headers, &Body::None));
        (self.sender, self.trail, self.copy_count) = (sender, trail, copy_count);
        result
    }
}

//! A connection's sends.

use std::sync::Arc;

use trunkline_message::{Address, Message, Properties, Subject};

use super::parking::{Sent, Work};
use super::{Client, Upload};
use crate::arrival::IfDuplicate;
use crate::change::Applied;
use crate::notes::Note;
use crate::plan::Submission;
use crate::{BrokerError, Origin, Producer, TransactionId, advisory};

pub struct Outgoing {
    pub message: Message,
    /// The rest of the message, if its bytes end before its body.
    pub upload: Option<Box<Upload>>,
    /// With an origin, a second copy of the message is confirmed and dropped.
    pub origin: Option<Origin>,
    pub transaction: Option<TransactionId>,
    /// Make it the topic's retained message, or clear that if its body is empty.
    pub retain: bool,
    /// If this is yet to come, the message is stored until then. Its id is then its job's id.
    pub deliver_at_ms: u64,
    /// Written by the same record as the message.
    pub note: Option<Note>,
    /// Whether the sender waits for a confirmation. If it does, a send that is still parked when the connection
    /// closes is dropped. If not, it goes in regardless, since the sender believes it sent.
    pub is_awaited: bool,
    /// Whether its duplicate id stands for its whole transaction, which then fails if the id has been seen.
    pub identifies_transaction: bool,
}

impl Outgoing {
    pub(super) fn if_duplicate(&self) -> IfDuplicate {
        if self.identifies_transaction && self.transaction.is_some() { IfDuplicate::Refuse } else { IfDuplicate::Drop }
    }
}

impl From<Message> for Outgoing {
    fn from(message: Message) -> Self {
        Self {
            message,
            upload: None,
            origin: None,
            transaction: None,
            retain: false,
            deliver_at_ms: 0,
            note: None,
            is_awaited: false,
            identifies_transaction: false,
        }
    }
}

impl Client {
    /// The history of the producer with this id, whichever connection it used before.
    pub fn producer(&self, id: &[u8]) -> Producer {
        // With the user's name in it, nobody can make another's messages look like repeats.
        let own = self.checked_user().map(|user| [user.as_bytes(), b"\xff", id].concat());
        self.broker.producers.lock().get(own.as_deref().unwrap_or(id))
    }

    /// Checks that messages can be sent to an address, creating it if need be.
    pub fn prepare_to_send(&mut self, address: &Address) -> Result<(), BrokerError> {
        self.permit(address)?;
        self.routes.get(address, &self.broker, &mut self.turn).map(drop)
    }

    /// Announces a producer, whose id is unique on the connection. Its destination is not idle while it is open.
    pub fn open_producer(&mut self, id: &str, address: &Address) -> Result<(), BrokerError> {
        self.prepare_to_send(address)?;
        if !self.producers.contains_key(id) {
            let subject = advisory::notice(Subject::Producer, id, Some(address), Properties::default());
            self.outbox.profile.facts().producers.insert(id.to_owned(), address.clone());
            self.producers.insert(id.to_owned(), self.broker.announce(subject, &mut self.turn));
        }
        Ok(())
    }

    pub fn close_producer(&mut self, id: &str) {
        if let Some(presence) = self.producers.remove(id) {
            self.outbox.profile.facts().producers.remove(id);
            self.broker.withdraw(presence, &mut self.turn);
        }
    }

    /// Accepts a message, parks it or refuses it. To confirm it, wait for a [`Self::barrier`] taken once it is done.
    pub fn send(&mut self, mut outgoing: Outgoing) -> Result<Sent, BrokerError> {
        let body = self.join_upload(&mut outgoing)?;
        let is_deferred = outgoing.transaction.is_some() || outgoing.deliver_at_ms != 0;
        if let Err(error) = self.vet(&mut outgoing.message, is_deferred) {
            outgoing.transaction.inspect(|id| self.doom(*id, &error));
            return Err(error);
        }
        let if_duplicate = outgoing.if_duplicate();
        let Outgoing { message, origin, transaction, retain, deliver_at_ms, note, is_awaited, .. } = outgoing;
        self.unshown_sends += 1;
        let (envelope, storage) = (&message.envelope, &self.broker.storage);
        let is_simple = !(envelope.persistent || envelope.has_directives || retain || deliver_at_ms != 0)
            && origin.is_none()
            && transaction.is_none()
            && note.is_none()
            && body.is_none();
        if is_simple
            && self
                .routes
                .last_for(&envelope.destination, &self.broker)
                .zip(self.batch_route.as_ref())
                .is_some_and(|(last, batch)| Arc::ptr_eq(last, batch))
        {
            self.batch.push(Arc::new(message));
            return Ok(Sent::Done);
        }
        // Parking ends a batch, so one that goes on has passed this check already.
        if is_simple && !self.parking.holds_back(&envelope.destination) {
            storage.check_room()?;
            self.publish_batch();
            let route = self.routes.get(&envelope.destination, &self.broker, &mut self.turn)?;
            if route.takes_batches(&self.sender.client_id, &self.broker.storage) {
                self.batch_route = Some(route.clone());
                self.batch.push(Arc::new(message));
                return Ok(Sent::Done);
            }
        }
        let mut submission =
            Submission { origin, retain, deliver_at_ms, note, _body: body, ..Submission::new(Arc::new(message)) };
        submission.arrival.if_duplicate = if_duplicate;
        match transaction {
            Some(transaction) => self.stage(transaction, submission).map(|()| Sent::Done),
            None => self.attempt_or_park(Work::Send(submission), is_awaited),
        }
    }

    /// How many plain non-persistent messages have been sent since the last call.
    pub fn take_streamed_count(&mut self) -> u64 {
        std::mem::take(&mut self.streamed_count)
    }

    /// Removes a message that is waiting for its time. To confirm that, wait for a [`Self::barrier`].
    pub fn cancel_scheduled(&mut self, job_id: &str) -> Result<(), BrokerError> {
        let cancelled = self.broker.carry_out(None, None, &mut self.turn, |planner| {
            planner.cancel_job(job_id);
            Ok(())
        });
        cancelled.map(drop)
    }

    /// Sets a durable note, or deletes it. To confirm that, wait for a [`Self::barrier`].
    pub fn put_note(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<(), BrokerError> {
        self.put_notes(vec![(key, value)])
    }

    /// The same for several, in one record.
    pub fn put_notes(&mut self, notes: Vec<Note>) -> Result<(), BrokerError> {
        self.apply_gathered();
        self.broker.put_notes(notes, &mut self.turn)
    }

    /// The notes whose keys start with `prefix`, in the order of their keys.
    pub fn notes(&mut self, prefix: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let notes = self.broker.notes.lock().starting_with(prefix);
        self.turn.rely_on_log();
        notes
    }

    pub(super) fn attempt_send(&mut self, send: &Submission) -> Result<Applied, BrokerError> {
        if send.origin.as_ref().is_some_and(Origin::is_stored) {
            self.turn.rely_on_log();
            return Ok(Applied::Done);
        }
        self.broker.storage.check_room()?;
        self.broker.carry_out(Some(&self.sender), Some(&self.outbox), &mut self.turn, |planner| {
            let route = self.routes.get(&send.destination, planner.broker, planner.turn)?;
            planner.submit(send, route)
        })
    }

    pub(super) fn publish_batch(&mut self) {
        if let Some(route) = self.batch_route.take() {
            route.legs[0].publish(&self.batch, Some(&self.sender.client_id), &self.broker.storage, &mut self.turn);
            self.streamed_count += self.batch.len() as u64;
            self.batch.clear();
        }
    }
}

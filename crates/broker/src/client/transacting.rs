//! A connection's local transactions.

use std::sync::Arc;

use trunkline_message::Message;

use super::Client;
use crate::change::Change;
use crate::error::check_limit;
use crate::limits::TRANSACTIONS_PER_CLIENT_MAX;
use crate::transaction::Transaction;
use crate::{BrokerError, Origin, Receipt, TransactionId};

impl Client {
    pub fn begin(&mut self) -> Result<TransactionId, BrokerError> {
        check_limit(
            "the number of open transactions on a connection",
            self.transactions.len() + 1,
            TRANSACTIONS_PER_CLIENT_MAX,
        )?;
        let id = TransactionId(self.broker.next_number());
        self.transactions.insert(id, Transaction::new(id));
        Ok(id)
    }

    /// Acknowledges deliveries as part of a transaction. After a rollback they are their consumer's again.
    pub fn claim(&mut self, id: TransactionId, receipts: &[Receipt]) -> Result<(), BrokerError> {
        let result = receipts.chunk_by(|left, right| left.queue == right.queue).try_for_each(|run| {
            let Some(queue) = self.queue_of(run[0]) else { return Ok(()) };
            self.transactions.get_mut(&id).ok_or(BrokerError::NoSuchTransaction)?.claim(&queue, run, &self.broker)
        });
        result.inspect_err(|error| self.doom(id, error))
    }

    /// Makes the commit fail, because a step did.
    pub fn doom(&mut self, id: TransactionId, cause: &dyn std::fmt::Display) {
        if let Some(transaction) = self.transactions.get_mut(&id) {
            transaction.failure.get_or_insert_with(|| cause.to_string());
        }
    }

    /// Commits, or rolls back and says why. To confirm it, wait for a [`Self::barrier`] taken afterwards.
    pub fn commit(&mut self, id: TransactionId) -> Result<(), BrokerError> {
        self.apply_gathered();
        let mut transaction = self.transactions.remove(&id).ok_or(BrokerError::NoSuchTransaction)?;
        let result = match transaction.failure.take() {
            Some(cause) => Err(cause),
            None => self.apply_transaction(&mut transaction).map_err(|error| error.to_string()),
        };
        transaction.end(&self.broker, &mut self.turn);
        result.map_err(BrokerError::RolledBack)
    }

    pub fn rollback(&mut self, id: TransactionId) {
        if let Some(transaction) = self.transactions.remove(&id) {
            transaction.end(&self.broker, &mut self.turn);
        }
    }

    pub(super) fn stage(
        &mut self,
        id: TransactionId,
        message: Arc<Message>,
        origin: Option<Origin>,
    ) -> Result<(), BrokerError> {
        let result = self
            .broker
            .storage
            .check_room()
            .and_then(|()| self.prepare_to_send(&message.envelope.destination))
            .and_then(|()| {
                let transaction = self.transactions.get_mut(&id).ok_or(BrokerError::NoSuchTransaction)?;
                transaction.stage(message, origin, &self.broker, &mut self.turn)
            });
        // A reply to a requester that has gone is not worth undoing the rest for.
        result.inspect_err(|error| {
            if !matches!(error, BrokerError::NoSuchDestination(_)) {
                self.doom(id, error);
            }
        })
    }

    fn apply_transaction(&mut self, transaction: &mut Transaction) -> Result<(), BrokerError> {
        let mut change = Change::default();
        for staged in std::mem::take(&mut transaction.sends) {
            match self.route_to(&staged.destination) {
                Ok(_) => self.plan(staged.arrival, &mut change)?,
                Err(BrokerError::NoSuchDestination(_)) => {}
                Err(error) => return Err(error),
            }
            change.remember(staged.origin);
        }
        transaction.claims.values().for_each(|(queue, receipts)| change.remove(queue.clone(), receipts.clone()));
        change.apply(&self.broker.storage, &mut self.turn)?;
        transaction.claims.clear();
        Ok(())
    }
}

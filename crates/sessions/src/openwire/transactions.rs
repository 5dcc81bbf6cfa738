//! Transactions, and the acknowledgements that wait in them.

use trunkline_broker::{BrokerError, Client, ConsumerId, TransactionId};
use trunkline_openwire::{self as wire, MessageId, TransactionInfo, TransactionOperation};

use super::{Exception, OpenWire};
use crate::ledger::Unsettled;

pub(super) struct Transaction {
    pub id: TransactionId,
    /// After a rollback the client replays these from its own buffer, and acknowledges them again.
    pub acknowledged: Vec<(ConsumerId, Unsettled<MessageId>)>,
}

impl OpenWire {
    /// The open transaction that a send or an acknowledgement names.
    pub(super) fn transaction(
        &mut self,
        id: &wire::TransactionId,
        client: &mut Client,
    ) -> Result<&mut Transaction, Exception> {
        if !self.transactions.contains_key(id) {
            // Its start was lost in a failover, and perhaps some of its work too. It can only be rolled back.
            let opened = self.begin(id, client)?;
            client.doom(opened, &BrokerError::NoSuchTransaction);
        }
        self.transactions.get_mut(id).ok_or_else(|| BrokerError::NoSuchTransaction.into())
    }

    pub(super) fn transact(&mut self, info: &TransactionInfo, client: &mut Client) -> Result<(), Exception> {
        let Some(id @ wire::TransactionId::Local(_)) = &info.transaction_id else {
            return Err(Exception::new("javax.transaction.xa.XAException", &"XA transactions are not supported"));
        };
        match info.operation {
            TransactionOperation::Begin if !self.transactions.contains_key(id) => drop(self.begin(id, client)?),
            TransactionOperation::CommitOnePhase => {
                let unknown = || BrokerError::RolledBack(BrokerError::NoSuchTransaction.to_string());
                let transaction = self.transactions.remove(id).ok_or_else(unknown)?;
                client.commit(transaction.id).inspect_err(|_| self.roll_back(transaction, client))?;
            }
            TransactionOperation::Rollback => {
                self.transactions.remove(id).into_iter().for_each(|open| self.roll_back(open, client))
            }
            TransactionOperation::Begin | TransactionOperation::End => {}
            _ => return Err(Exception::illegal_state("a local transaction has one phase")),
        }
        Ok(())
    }

    pub(super) fn roll_back_all(&mut self, client: &mut Client) {
        std::mem::take(&mut self.transactions).into_values().for_each(|open| self.roll_back(open, client));
    }

    fn begin(&mut self, id: &wire::TransactionId, client: &mut Client) -> Result<TransactionId, BrokerError> {
        let opened = client.begin()?;
        self.transactions.insert(id.clone(), Transaction { id: opened, acknowledged: Vec::new() });
        Ok(opened)
    }

    fn roll_back(&mut self, transaction: Transaction, client: &mut Client) {
        client.rollback(transaction.id);
        for (consumer, delivery) in transaction.acknowledged.into_iter().rev() {
            if let Some(consumer) = self.consumers.by_core_id.get_mut(&consumer) {
                consumer.ledger.restore(delivery);
            }
        }
    }
}

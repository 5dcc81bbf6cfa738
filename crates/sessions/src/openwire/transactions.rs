//! Transactions, local and XA, and the acknowledgements that wait in them.

use std::collections::HashSet;

use trunkline_broker::{BrokerError, Client, ConsumerId, Fate, Sent, TransactionId, Xid};
use trunkline_openwire::{
    self as wire, DataStructure, Identity, MessageId, TransactionInfo, TransactionOperation, XaTransactionId,
};

use super::{Answer, Exception, OpenWire, Parked};
use crate::ledger::Unsettled;

/// The votes of `XAResource.prepare`.
pub(super) const XA_OK: i32 = 0;
const XA_READ_ONLY: i32 = 3;

pub(super) struct Transaction {
    pub id: TransactionId,
    /// After a rollback the client replays these from its own buffer, and acknowledges them again.
    pub acknowledged: Vec<(ConsumerId, Unsettled<MessageId>)>,
    /// NMS replays its individual acknowledgements after a failover, and repeats each when its message comes again.
    /// These are still to be repeated.
    pub replayed: HashSet<MessageId>,
}

impl OpenWire {
    /// The open transaction that a send or an acknowledgement names.
    pub(super) fn transaction(
        &mut self,
        id: &wire::TransactionId,
        client: &mut Client,
    ) -> Result<&mut Transaction, Exception> {
        if !self.transactions.contains_key(id) {
            let (opened, is_new) = self.begin(id, client)?;
            if is_new {
                // Its start was lost in a failover, and perhaps some of its work too. It can only be rolled back.
                client.doom(opened, &BrokerError::NoSuchTransaction);
            }
        }
        self.transactions.get_mut(id).ok_or_else(|| BrokerError::NoSuchTransaction.into())
    }

    pub(super) fn transact(&mut self, info: &TransactionInfo, client: &mut Client) -> Result<Answer, Exception> {
        self.follow_branches(client);
        match &info.transaction_id {
            _ if info.operation == TransactionOperation::Recover => {
                let xids =
                    client.prepared_branches().into_iter().map(|Xid { format_id, global_id, branch_qualifier }| {
                        let id = wire::TransactionId::Xa(XaTransactionId { format_id, global_id, branch_qualifier });
                        DataStructure::Identity(Identity::Transaction(id))
                    });
                Ok(Answer::Data(xids.collect()))
            }
            Some(id @ wire::TransactionId::Xa(branch)) => {
                self.step_branch(id, &xid(branch), info.operation, client).map_err(Exception::xa)
            }
            Some(id) => self.step_local(id, info.operation, client),
            None => Err(Exception::illegal_state("no transaction was named")),
        }
    }

    /// Catches up with branches that have ended, which any connection may have brought about.
    pub(super) fn follow_branches(&mut self, client: &mut Client) {
        if self.branch_count == 0 {
            return;
        }
        let mut fates = Vec::new();
        let ended: Vec<_> = self
            .transactions
            .extract_if(|id, open| {
                let fate = matches!(id, wire::TransactionId::Xa(_))
                    .then(|| client.branch_fate(open.id).unwrap_or(Fate::RolledBack));
                fate.filter(|fate| matches!(fate, Fate::Committed | Fate::RolledBack))
                    .map(|fate| fates.push(fate))
                    .is_some()
            })
            .collect();
        self.branch_count -= ended.len();
        for ((_, transaction), _) in ended.into_iter().zip(fates).filter(|(_, fate)| *fate == Fate::RolledBack) {
            self.roll_back(transaction, client);
        }
    }

    pub(super) fn roll_back_all(&mut self, client: &mut Client) {
        self.branch_count = 0;
        std::mem::take(&mut self.transactions).into_values().for_each(|open| self.roll_back(open, client));
    }

    pub(super) fn roll_back(&mut self, transaction: Transaction, client: &mut Client) {
        client.rollback(transaction.id);
        for (consumer, delivery) in transaction.acknowledged.into_iter().rev() {
            if let Some(consumer) = self.consumers.by_core_id.get_mut(&consumer) {
                consumer.ledger.restore(delivery);
            }
        }
    }

    fn step_local(
        &mut self,
        id: &wire::TransactionId,
        operation: TransactionOperation,
        client: &mut Client,
    ) -> Result<Answer, Exception> {
        match operation {
            TransactionOperation::Begin if !self.transactions.contains_key(id) => drop(self.begin(id, client)?),
            TransactionOperation::CommitOnePhase => {
                let unknown = || BrokerError::RolledBack(BrokerError::NoSuchTransaction.to_string());
                let transaction = self.transactions.remove(id).ok_or_else(unknown)?;
                if !transaction.replayed.is_empty() {
                    client.doom(transaction.id, &"a failover has taken messages from it that did not come again");
                }
                match client.commit(transaction.id) {
                    Ok(Sent::Done) => {}
                    Ok(Sent::Parked(ticket)) => return Ok(Answer::Later(ticket, Parked::Commit(transaction))),
                    Err(error) => {
                        self.roll_back(transaction, client);
                        return Err(error.into());
                    }
                }
            }
            TransactionOperation::Rollback => {
                self.transactions.remove(id).into_iter().for_each(|open| self.roll_back(open, client))
            }
            TransactionOperation::Begin | TransactionOperation::End => {}
            _ => return Err(Exception::illegal_state("a local transaction has one phase")),
        }
        Ok(Answer::Done)
    }

    fn step_branch(
        &mut self,
        id: &wire::TransactionId,
        xid: &Xid,
        operation: TransactionOperation,
        client: &mut Client,
    ) -> Result<Answer, BrokerError> {
        match operation {
            TransactionOperation::Begin if !self.transactions.contains_key(id) => drop(self.begin(id, client)?),
            TransactionOperation::Prepare => {
                return Ok(match client.prepare_branch(xid)? {
                    None => Answer::Integer(XA_READ_ONLY),
                    Some(Sent::Done) => Answer::Integer(XA_OK),
                    Some(Sent::Parked(ticket)) => Answer::Later(ticket, Parked::BranchPrepare),
                });
            }
            TransactionOperation::CommitOnePhase | TransactionOperation::CommitTwoPhase => {
                if let Sent::Parked(ticket) =
                    client.commit_branch(xid, operation == TransactionOperation::CommitOnePhase)?
                {
                    return Ok(Answer::Later(ticket, Parked::BranchCommit));
                }
            }
            TransactionOperation::Rollback => client.roll_back_branch(xid)?,
            // XA forgets only heuristic decisions, and the broker makes none. A prepared branch stays in doubt, and
            // an open one is given up, as in ActiveMQ.
            TransactionOperation::Forget => {
                if self.transactions.get(id).and_then(|open| client.branch_fate(open.id)) != Some(Fate::Open) {
                    return Err(BrokerError::NoSuchTransaction);
                }
                client.roll_back_branch(xid)?;
            }
            TransactionOperation::Begin | TransactionOperation::End | TransactionOperation::Recover => {}
        }
        Ok(Answer::Done)
    }

    /// Returns whether it is new, and not a branch that another connection began.
    fn begin(&mut self, id: &wire::TransactionId, client: &mut Client) -> Result<(TransactionId, bool), BrokerError> {
        let (opened, is_new) = match id {
            wire::TransactionId::Local(_) => (client.begin()?, true),
            wire::TransactionId::Xa(branch) => client.begin_branch(&xid(branch)).inspect(|_| self.branch_count += 1)?,
        };
        self.transactions
            .insert(id.clone(), Transaction { id: opened, acknowledged: Vec::new(), replayed: HashSet::new() });
        Ok((opened, is_new))
    }
}

fn xid(id: &XaTransactionId) -> Xid {
    Xid { format_id: id.format_id, global_id: id.global_id.clone(), branch_qualifier: id.branch_qualifier.clone() }
}

//! BEGIN, COMMIT and ABORT.

use trunkline_broker::{Client, ConsumerId, Sent, Ticket, TransactionId};
use trunkline_stomp::{Command, Frame};

use super::subscriptions::{AckKey, nack_outcome};
use super::{Refusal, Stomp};
use crate::context::Context;
use crate::ledger::Unsettled;

pub(super) struct Transaction {
    pub id: TransactionId,
    pub acknowledged: Vec<(ConsumerId, Unsettled<AckKey>)>,
    /// A NACK takes effect after the commit.
    pub rejected: Vec<(ConsumerId, Unsettled<AckKey>)>,
}

impl Transaction {
    /// Only 1.0 and 1.1 name a message so.
    pub fn has_acknowledged(&self, frame: &Frame<'_>) -> bool {
        let Some(id) = frame.header("message-id") else { return false };
        self.acknowledged.iter().rev().any(|(_, delivery)| delivery.key.as_deref() == Some(&id))
    }
}

impl Stomp {
    pub(super) fn transaction_of(&mut self, frame: &Frame<'_>) -> Result<Option<&mut Transaction>, Refusal> {
        let Some(name) = frame.transaction() else { return Ok(None) };
        self.transactions.get_mut(&*name).map(Some).ok_or_else(|| unknown(&name))
    }

    pub(super) fn begin(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        let name = frame.transaction().ok_or_else(|| Refusal::new("Must specify the transaction you are beginning"))?;
        if self.transactions.contains_key(&*name) {
            return Err(Refusal::new(format!("The transaction was already started: {name}")));
        }
        let transaction = Transaction { id: context.client.begin()?, acknowledged: Vec::new(), rejected: Vec::new() };
        self.transactions.insert(name.into_owned(), transaction);
        Ok(())
    }

    /// Returns a commit that waits for room.
    pub(super) fn end(
        &mut self,
        frame: &Frame<'_>,
        context: &mut Context,
    ) -> Result<Option<(Ticket, Transaction)>, Refusal> {
        let name = frame.transaction().ok_or_else(|| Refusal::new("Must specify the transaction you are ending"))?;
        let transaction = self.transactions.remove(&*name).ok_or_else(|| unknown(&name))?;
        let result = (frame.command == Command::Commit).then(|| context.client.commit(transaction.id)).transpose();
        if let Ok(Some(Sent::Parked(ticket))) = result {
            return Ok(Some((ticket, transaction)));
        }
        self.conclude(transaction, matches!(result, Ok(Some(_))), &mut context.client);
        Ok(result.map(|_| None)?)
    }

    pub(super) fn conclude(&mut self, transaction: Transaction, is_committed: bool, client: &mut Client) {
        if is_committed {
            // A message whose subscription has closed is back in its queue already.
            let open = transaction.rejected.iter().filter(|(consumer, _)| self.subscriptions.is_open(*consumer));
            open.for_each(|(_, delivery)| client.settle(&[delivery.receipt], &nack_outcome()));
        } else {
            client.rollback(transaction.id);
            for (consumer, delivery) in transaction.acknowledged.into_iter().chain(transaction.rejected).rev() {
                self.subscriptions.restore(consumer, delivery);
            }
        }
    }
}

fn unknown(name: &str) -> Refusal {
    Refusal::new(format!("Invalid transaction id: {name}"))
}

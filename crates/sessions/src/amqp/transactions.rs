//! Local transactions (part 4). One may span the sessions of its connection.

use rustc_hash::FxHashMap;
use trunkline_amqp::{Control, Declared, Outcome, Role, condition};
use trunkline_broker::{BrokerError, Client, Sent, Ticket, TransactionId};

use super::connection::Confirmation;
use super::outcomes::Verdict;
use super::producer::Arrival;
use super::unsettled::Unsettled;
use super::{Amqp, Connection, Refusal};
use crate::context::Context;

/// A transaction's id on the wire: a count from one.
pub(super) type TransactionKey = [u8; 8];

/// An id that the broker cannot have given becomes one that it never gives.
pub(super) fn key_of(txn_id: &[u8]) -> TransactionKey {
    txn_id.try_into().unwrap_or_default()
}

#[derive(Default)]
pub(super) struct Transactions {
    open: FxHashMap<TransactionKey, Transaction>,
    declared_count: u64,
    /// The deliveries of transactions whose commit waits for room.
    parked: FxHashMap<Ticket, Vec<Retired>>,
    /// The deliveries of transactions that have just ended, and whether each committed.
    ended: Vec<(Vec<Retired>, bool)>,
}

pub(super) struct Transaction {
    id: TransactionId,
    /// The channel and handle of the link that declared it.
    coordinator: (u16, u32),
    pub retired: Vec<Retired>,
    /// How many of those the core has been told of. It is told late, so that it locks each queue once.
    claimed_count: usize,
}

/// A delivery whose outcome takes effect at the commit.
pub(super) struct Retired {
    pub channel: u16,
    pub id: u32,
    pub delivery: Unsettled,
    pub verdict: Verdict,
}

impl Transaction {
    fn claim(&mut self, client: &mut Client) {
        let unclaimed = &self.retired[std::mem::replace(&mut self.claimed_count, self.retired.len())..];
        let accepted = unclaimed.iter().filter(|retired| retired.verdict == Verdict::ACCEPTED);
        // A failure dooms the transaction, and its commit reports that.
        let _ = client.claim(self.id, &accepted.map(|retired| retired.delivery.receipt).collect::<Vec<_>>());
    }
}

impl Transactions {
    pub fn id_of(&self, key: TransactionKey) -> Result<TransactionId, BrokerError> {
        self.open.get(&key).map(|transaction| transaction.id).ok_or(BrokerError::NoSuchTransaction)
    }

    pub fn get_mut(&mut self, key: TransactionKey) -> Result<&mut Transaction, BrokerError> {
        self.open.get_mut(&key).ok_or(BrokerError::NoSuchTransaction)
    }

    /// Makes what has been accepted in transactions outlast its consumer.
    pub fn claim_all(&mut self, client: &mut Client) {
        self.open.values_mut().for_each(|transaction| transaction.claim(client));
    }

    pub fn unpark(&mut self, ticket: Ticket, has_committed: bool) {
        self.ended.extend(self.parked.remove(&ticket).map(|retired| (retired, has_committed)));
    }

    /// Rolls back what a coordinator link leaves undischarged.
    pub fn abandon(&mut self, link: (u16, u32), client: &mut Client) {
        for (_, transaction) in self.open.extract_if(|_, transaction| transaction.coordinator == link) {
            client.rollback(transaction.id);
            self.ended.push((transaction.retired, false));
        }
    }
}

/// Carries out a message to the coordinator. `None` if that has answered it too.
pub(super) fn control(
    arrival: &Arrival,
    payload: &[u8],
    connection: &mut Connection,
    context: &mut Context,
) -> Result<Option<Sent>, Refusal> {
    let (transactions, client) = (&mut connection.transactions, &mut context.client);
    match Control::from_message(payload)? {
        Control::Declare(declare) if declare.global_id.is_some() => {
            Err(Refusal::new(condition::NOT_IMPLEMENTED, "distributed transactions are not supported"))
        }
        Control::Declare(_) if arrival.is_settled => {
            Err(Refusal::new(condition::ILLEGAL_STATE, "a declare that is sent settled cannot be answered"))
        }
        Control::Declare(_) => {
            let (id, coordinator) = (client.begin()?, (arrival.channel, arrival.handle));
            transactions.declared_count += 1;
            let key = transactions.declared_count.to_be_bytes();
            transactions.open.insert(key, Transaction { id, coordinator, retired: Vec::new(), claimed_count: 0 });
            arrival.settle(Outcome::Declared(Declared { txn_id: &key }), connection, context);
            Ok(None)
        }
        Control::Discharge(discharge) => {
            let mut transaction =
                transactions.open.remove(&key_of(discharge.txn_id)).ok_or(BrokerError::NoSuchTransaction)?;
            let result = if discharge.fail {
                client.rollback(transaction.id);
                Ok(Sent::Done)
            } else {
                transaction.claim(client);
                client.commit(transaction.id)
            };
            match result {
                Ok(Sent::Parked(ticket)) => drop(transactions.parked.insert(ticket, transaction.retired)),
                _ => transactions.ended.push((transaction.retired, !discharge.fail && result.is_ok())),
            }
            Ok(Some(result?))
        }
    }
}

impl Amqp {
    /// Deals with the deliveries of transactions that have ended, which may be on any session (4.4.4).
    pub(super) fn conclude_transactions(&mut self, context: &mut Context) {
        let connection = &mut self.connection;
        while let Some((retired, has_committed)) = connection.transactions.ended.pop() {
            for Retired { channel, id, delivery, verdict } in retired {
                // What a closed consumer held is back in its queue, and may be another's by now.
                let session =
                    self.sessions.get_mut(&channel).filter(|_| connection.consumers.contains_key(&delivery.consumer));
                let Some(session) = session else { continue };
                let mut is_unsettled = false;
                session.unsettled.retain_range(id, id, |_, kept| {
                    (is_unsettled, kept.is_retired) = (true, false);
                    !has_committed
                });
                match (has_committed, is_unsettled) {
                    (true, _) if verdict != Verdict::ACCEPTED => {
                        verdict.apply(&delivery, connection.is_jms, &mut context.client);
                    }
                    (false, false) => Verdict::FAILED.apply(&delivery, connection.is_jms, &mut context.client),
                    _ => {}
                }
                if has_committed && is_unsettled {
                    connection.confirm(Confirmation {
                        channel,
                        role: Role::Sender,
                        first: id,
                        last: id,
                        transaction: None,
                    });
                }
            }
        }
    }
}

//! Open transactions and prepared branches.

use std::collections::BTreeMap;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;

use super::ConnectionReport;
use super::connections::describe_connection;
use crate::transaction::{Fate, SharedTransaction, Transaction};
use crate::{Broker, Xid};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TransactionReport {
    /// For an XA branch: its format id, and its global id and qualifier in hex, with colons between them.
    pub id: String,
    /// An XA branch that waits for its transaction manager's decision, across restarts too.
    pub prepared: bool,
    pub client_id: String,
    pub user: Option<String>,
    /// None once the connection that began it has gone.
    pub connection: Option<ConnectionReport>,
    pub started_ms: Option<u64>,
    /// Messages that it sends if it commits.
    pub sends: u64,
    /// Messages that it consumes if it commits.
    pub acknowledgements: u64,
    /// The first hundred destinations that it touches.
    pub destinations: Vec<String>,
}

const DESTINATIONS_SHOWN_MAX: usize = 100;

pub(super) struct Underway {
    pub transaction: SharedTransaction,
    connection: Option<ConnectionReport>,
    started_ms: Option<u64>,
}

impl Xid {
    pub fn to_text(&self) -> String {
        let mut text = self.format_id.to_string();
        for part in [&self.global_id, &self.branch_qualifier] {
            text.push(':');
            part.iter().for_each(|byte| write!(text, "{byte:02x}").expect("a String takes every write"));
        }
        text
    }

    /// Reads what [`Self::to_text`] writes.
    pub fn from_text(text: &str) -> Option<Self> {
        let unhex = |part: &str| {
            (0..part.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(part.get(at..at + 2)?, 16).ok())
                .collect::<Option<_>>()
        };
        let [format_id, global_id, qualifier] = text.split(':').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            format_id: format_id.parse().ok()?,
            global_id: unhex(global_id)?,
            branch_qualifier: unhex(qualifier)?,
        })
    }
}

impl Underway {
    pub fn describe(&self, transaction: &Transaction) -> TransactionReport {
        let claimed = transaction.claims.values().map(|(queue, _)| queue.definition.address());
        let mut destinations = Vec::new();
        for address in claimed.chain(transaction.sends.iter().map(|send| &send.destination)) {
            if destinations.len() < DESTINATIONS_SHOWN_MAX && !destinations.contains(&address) {
                destinations.push(address);
            }
        }
        TransactionReport {
            id: transaction.xid.as_ref().map_or_else(|| transaction.id.to_string(), Xid::to_text),
            prepared: transaction.fate == Fate::Prepared,
            client_id: transaction.sender.client_id.clone(),
            user: transaction.sender.user.clone(),
            connection: self.connection.clone(),
            started_ms: self.started_ms,
            sends: transaction.sends.len() as u64,
            acknowledgements: transaction.claims.values().map(|(_, receipts)| receipts.len() as u64).sum(),
            destinations: destinations.into_iter().map(ToString::to_string).collect(),
        }
    }
}

impl Broker {
    /// Those that have done something and have not ended.
    pub fn transactions(&self) -> Vec<TransactionReport> {
        let describe = |underway: &Underway| {
            let transaction = underway.transaction.lock();
            (!transaction.sends.is_empty() || !transaction.claims.is_empty() || transaction.fate == Fate::Prepared)
                .then(|| underway.describe(&transaction))
        };
        self.underway().iter().filter_map(describe).collect()
    }

    pub(super) fn prepared_count(&self) -> u64 {
        let branches: Vec<_> = self.branches.lock().values().cloned().collect();
        branches.iter().filter(|branch| branch.lock().fate == Fate::Prepared).count() as u64
    }

    /// Some may have ended, and are then empty.
    pub(super) fn underway(&self) -> Vec<Underway> {
        let mut found = BTreeMap::new();
        for outbox in self.management.roster.all() {
            let transactions = outbox.profile.facts().transactions.clone();
            for (started_ms, transaction) in transactions {
                let Some(transaction) = transaction.upgrade() else { continue };
                let (id, connection) = (transaction.lock().id.0, describe_connection(&outbox));
                found.entry(id).or_insert(Underway { transaction, connection, started_ms: Some(started_ms) });
            }
        }
        let branches: Vec<_> = self.branches.lock().values().cloned().collect();
        for transaction in branches {
            let id = transaction.lock().id.0;
            found.entry(id).or_insert(Underway { transaction, connection: None, started_ms: None });
        }
        found.into_values().collect()
    }
}

//! What each connection shows of itself to other threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use trunkline_message::Address;

use crate::ConsumerId;
use crate::consumer::Consumer;
use crate::outbox::Outbox;
use crate::transaction::{SharedTransaction, Transaction};

#[derive(Default)]
pub(crate) struct Profile {
    /// No other lock is taken while it is held.
    facts: Mutex<Facts>,
    pub sent: AtomicU64,
    pub delivered: AtomicU64,
    /// An operator has asked for the connection to be closed.
    pub is_dismissed: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Facts {
    /// 0 unless it is on the roster.
    pub id: u64,
    pub protocol: &'static str,
    pub address: String,
    pub connected_ms: u64,
    pub connection_id: String,
    pub client_id: Option<String>,
    pub user: Option<String>,
    pub consumers: BTreeMap<ConsumerId, Weak<Consumer>>,
    pub producers: BTreeMap<String, Address>,
    /// With the time at which each began. Some may have ended.
    pub transactions: Vec<(u64, Weak<Mutex<Transaction>>)>,
}

impl Profile {
    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock()
    }

    pub fn note_transaction(&self, transaction: &SharedTransaction, now_ms: u64) {
        let transactions = &mut self.facts().transactions;
        if transactions.len() == transactions.capacity() {
            transactions.retain(|(_, transaction)| transaction.strong_count() > 0);
            transactions.reserve(transactions.len());
        }
        transactions.push((now_ms, Arc::downgrade(transaction)));
    }
}

/// The open connections, by id.
#[derive(Default)]
pub(crate) struct Roster {
    open: Mutex<BTreeMap<u64, Arc<Outbox>>>,
    pub opened: AtomicU64,
}

impl Roster {
    pub fn enter(&self, id: u64, outbox: &Arc<Outbox>) {
        self.opened.fetch_add(1, Relaxed);
        self.open.lock().insert(id, outbox.clone());
    }

    pub fn leave(&self, id: u64) {
        self.open.lock().remove(&id);
    }

    pub fn get(&self, id: u64) -> Option<Arc<Outbox>> {
        self.open.lock().get(&id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Outbox>> {
        self.open.lock().values().cloned().collect()
    }
}

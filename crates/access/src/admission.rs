//! A principal's connection: it counts against the user's limits, and follows changes of the settings.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::task::Waker;

use parking_lot::Mutex;

use crate::rate::{Bucket, Rate};
use crate::{Access, Entry, Peer, Principal, Refusal};

/// Beyond this many users, one whose last connection closes is forgotten.
const ACCOUNTS_KEPT_MAX: usize = 100_000;

/// What one user's connections share.
#[derive(Default)]
pub(crate) struct Account {
    connections: HashMap<u64, Waker>,
    sent: Arc<Mutex<Bucket>>,
}

impl Account {
    pub fn wake(&self) {
        self.connections.values().for_each(Waker::wake_by_ref);
    }
}

pub struct Admission {
    access: Arc<Access>,
    principal: Principal,
    peer: Peer,
    number: u64,
    generation: u64,
    rate: Option<Rate>,
    sent: Arc<Mutex<Bucket>>,
}

impl Access {
    /// Whether a user is below their limit on connections.
    pub fn has_room_for(&self, principal: &Principal) -> bool {
        let count = || self.accounts.lock().get(principal.name()).map_or(0, |account| account.connections.len());
        principal.limit(|limit| limit.connections).is_none_or(|max| count() < max)
    }

    /// Counts a connection in, until the admission is dropped. `waker` is woken when the settings change.
    pub fn admit(self: &Arc<Self>, principal: Principal, peer: Peer, waker: Waker) -> Result<Admission, Refusal> {
        let (number, mut accounts) = (self.next_admission.fetch_add(1, Relaxed), self.accounts.lock());
        let entry = || Entry::new("login").by(&principal).from(peer).with("method", principal.method());
        let count = accounts.get(principal.name()).map_or(0, |account| account.connections.len());
        if let Some(max) = principal.limit(|limit| limit.connections).filter(|max| count >= *max) {
            drop(accounts);
            self.audit(entry().refused(Refusal::TooManyConnections(max)));
            return Err(Refusal::TooManyConnections(max));
        }
        let account = accounts.entry(principal.name().to_owned()).or_default();
        account.connections.insert(number, waker);
        let sent = account.sent.clone();
        drop(accounts);
        if !principal.is_unchecked() && peer.address.is_some() {
            self.audit(entry());
        }
        // The settings may have changed since the login, so the first look compares them.
        Ok(Admission {
            access: self.clone(),
            rate: rate_of(&principal),
            principal,
            peer,
            number,
            generation: u64::MAX,
            sent,
        })
    }
}

fn rate_of(principal: &Principal) -> Option<Rate> {
    let per_second = principal.limit(|limit| limit.messages_per_second)?.max(1).into();
    Some(Rate { per_second, burst: per_second })
}

impl Admission {
    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Takes up the settings in force. Returns whether they are new, or why the connection has to end.
    #[inline]
    pub fn refresh(&mut self, now_ms: u64) -> Result<bool, Refusal> {
        if self.principal.expires_ms().is_some_and(|expires_ms| expires_ms <= now_ms) {
            return Err(Refusal::Withdrawn("the token has expired".into()));
        }
        let generation = self.access.generation.load(Acquire);
        if generation == self.generation { Ok(false) } else { self.renew(generation, now_ms) }
    }

    #[cold]
    fn renew(&mut self, generation: u64, now_ms: u64) -> Result<bool, Refusal> {
        let directory = self.access.directory();
        let is_new = !self.principal.is_of(&directory);
        if is_new {
            let renewed = directory.principal(self.principal.proof().clone(), now_ms);
            self.principal = match renewed {
                Ok(renewed) if renewed.name() == self.principal.name() => renewed,
                Ok(_) => return Err(Refusal::Withdrawn("the login now stands for another user".into())),
                Err(reason) => return Err(Refusal::Withdrawn(reason.into())),
            };
            self.rate = rate_of(&self.principal);
        }
        self.generation = generation;
        Ok(is_new)
    }

    /// Counts a message that is sent. Returns how many milliseconds the user's rate asks to wait before the next.
    #[inline]
    pub fn count_message(&self, now_ms: u64) -> u64 {
        let Some(rate) = self.rate else { return 0 };
        let mut sent = self.sent.lock();
        sent.wait_ms(rate, now_ms);
        sent.take();
        sent.wait_ms(rate, now_ms)
    }

    /// How many milliseconds the user's rate asks to wait before a message is sent.
    pub fn wait_ms(&self, now_ms: u64) -> u64 {
        self.rate.map_or(0, |rate| self.sent.lock().wait_ms(rate, now_ms))
    }

    /// Appends to the audit log in this connection's name.
    pub fn audit(&self, entry: Entry) {
        self.access.audit(entry.by(&self.principal).from(self.peer));
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        let (mut accounts, name) = (self.access.accounts.lock(), self.principal.name());
        let Some(account) = accounts.get_mut(name) else { return };
        account.connections.remove(&self.number);
        // A user with a rate keeps the account, or connecting again would fill the bucket.
        if account.connections.is_empty() && (self.rate.is_none() || accounts.len() > ACCOUNTS_KEPT_MAX) {
            accounts.remove(name);
        }
    }
}

//! Where a new connection finds the one whose sessions it asks for, and who may ask.
//!
//! The request names a session and has no password. So where users log in, it must also come to the same listener, from
//! the same address and with the same certificate, and an address has few guesses. A certificate alone is not enough,
//! since users with passwords of their own may share one.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Entrance, Session};

/// Wrong names that one address may try in a period. Past that, its sessions are opened afresh.
pub(super) const MISSES_MAX: u32 = 100;
const MISSES_PERIOD: Duration = Duration::from_secs(60);
/// Addresses whose misses are counted in a period. Others are taken to have none left.
const GUESSERS_MAX: usize = 100_000;

/// The waker of a connection that may move to another task.
pub struct Relay(Mutex<Waker>);

impl Relay {
    pub(crate) fn new(target: Waker) -> Arc<Self> {
        Arc::new(Self(Mutex::new(target)))
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.lock().wake_by_ref();
    }
}

/// Those of one listener.
#[derive(Default)]
pub(crate) struct Berths {
    by_session: Mutex<HashMap<String, Arc<Berth>>>,
    misses: Mutex<Misses>,
    /// What all their sessions keep to send again.
    pub(super) kept_bytes: AtomicUsize,
}

#[derive(Default)]
struct Misses {
    until: Option<Instant>,
    counts: HashMap<IpAddr, u32>,
}

impl Berths {
    pub(super) fn enter(&self, name: &str, berth: &Arc<Berth>) {
        self.by_session.lock().insert(name.to_owned(), berth.clone());
    }

    pub(super) fn leave(&self, name: &str, berth: &Arc<Berth>) {
        let mut all = self.by_session.lock();
        if all.get(name).is_some_and(|found| Arc::ptr_eq(found, berth)) {
            all.remove(name);
        }
    }

    pub(super) fn find(&self, name: &str, asker: &Entrance, now: Instant) -> Option<Arc<Berth>> {
        let (found, address) = (self.by_session.lock().get(name).cloned(), asker.address.ip());
        if asker.access.is_open() {
            return found;
        }
        let mut misses = self.misses.lock();
        if misses.until.is_none_or(|until| until <= now) {
            *misses = Misses { until: Some(now + MISSES_PERIOD), counts: HashMap::new() };
        }
        if misses.counts.get(&address).map_or(misses.counts.len() >= GUESSERS_MAX, |count| *count >= MISSES_MAX) {
            return None;
        }
        let found = found.filter(|berth| berth.address == address && berth.certificate == asker.certificate);
        if found.is_none() {
            *misses.counts.entry(address).or_default() += 1;
        }
        found
    }
}

/// That of one connection.
pub(super) struct Berth {
    address: IpAddr,
    certificate: Option<String>,
    relay: Arc<Relay>,
    /// The connections that wait to take it over.
    claimants: Mutex<Vec<Waker>>,
    /// Where it is while it has no socket.
    pub kept: Mutex<Weak<Mutex<Option<Session>>>>,
}

impl Berth {
    pub fn new(entrance: &Entrance, relay: Arc<Relay>) -> Self {
        let (address, certificate) = (entrance.address.ip(), entrance.certificate.clone());
        Self { address, certificate, relay, claimants: Mutex::default(), kept: Mutex::default() }
    }

    /// Takes the connection. If it is not ready, it is told to give up its socket, and `claimant` is woken later.
    pub fn claim(&self, claimant: &Waker) -> Option<Session> {
        let mut claimants = self.claimants.lock();
        if !claimants.iter().any(|known| known.will_wake(claimant)) {
            claimants.push(claimant.clone());
            self.relay.wake_by_ref();
        }
        drop(claimants);
        let kept = self.kept.lock().upgrade()?;
        // A reply that still waits for the disk may be one that only the old socket should have had.
        let session = kept.lock().take_if(|session| session.context.replies.is_empty())?;
        let keeper = std::mem::replace(&mut *self.relay.0.lock(), claimant.clone());
        keeper.wake();
        std::mem::take(&mut *self.claimants.lock()).into_iter().for_each(Waker::wake);
        Some(session)
    }

    pub fn is_claimed(&self) -> bool {
        !self.claimants.lock().is_empty()
    }

    pub fn wake_claimants(&self) {
        self.claimants.lock().iter().for_each(Waker::wake_by_ref);
    }
}

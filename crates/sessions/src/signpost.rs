//! What a listener tells its peers about this broker, and about the others that failover clients may use.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_openwire::ConnectionControl;

pub struct Signpost {
    /// The broker's id in its network.
    pub(crate) broker_id: String,
    pub(crate) url: String,
    /// Counts the successions that have been set.
    pub(crate) succession_count: AtomicU64,
    /// The connections of Core whose sessions may be reattached here.
    pub(crate) berths: crate::artemis::Berths,
    pub(crate) reattaches: bool,
    rebalances: bool,
    /// Counts the lists shown. With none, clients are told nothing.
    revision: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    urls: VecDeque<String>,
    succession: Option<crate::Succession>,
    followers: HashMap<u64, Waker>,
    last_follower: u64,
}

impl Signpost {
    /// With `rebalances`, each client is asked to move to the first of its list, and the brokers take turns at that.
    pub fn new(broker_id: String, url: String, rebalances: bool) -> Self {
        let (succession_count, berths, revision, state) = Default::default();
        Self { broker_id, url, succession_count, berths, reattaches: true, rebalances, revision, state }
    }

    /// If not, a session of Core ends with its socket.
    pub fn reattaching(self, reattaches: bool) -> Self {
        Self { reattaches, ..self }
    }

    /// For Core clients. One that is connected hears of it when it next sends or gets something.
    pub fn set_succession(&self, succession: crate::Succession) {
        let mut state = self.state.lock();
        state.succession = Some(succession);
        self.succession_count.fetch_add(1, Relaxed);
    }

    pub(crate) fn succession(&self) -> Option<crate::Succession> {
        self.state.lock().succession.clone()
    }

    /// Tells failover clients, now and as they come, of this broker and these others.
    pub fn show(&self, others: impl IntoIterator<Item = String>) {
        let mut state = self.state.lock();
        state.urls = std::iter::once(self.url.clone()).chain(others).collect();
        self.revision.fetch_add(1, Relaxed);
        state.followers.values().for_each(Waker::wake_by_ref);
    }

    /// `has_moved` says that the client has just failed over or been rebalanced, and so must not be moved at once.
    pub(crate) fn follow(self: &Arc<Self>, waker: &Waker, has_moved: bool) -> Option<Follower> {
        (self.revision.load(Relaxed) > 0).then(|| {
            let mut state = self.state.lock();
            state.last_follower += 1;
            let number = state.last_follower;
            state.followers.insert(number, waker.clone());
            Follower { signpost: self.clone(), number, revision: 0, has_moved }
        })
    }
}

/// One failover client's connection.
pub(crate) struct Follower {
    signpost: Arc<Signpost>,
    number: u64,
    revision: u64,
    has_moved: bool,
}

impl Follower {
    pub fn news(&mut self) -> Option<ConnectionControl> {
        let revision = self.signpost.revision.load(Relaxed);
        if std::mem::replace(&mut self.revision, revision) == revision {
            return None;
        }
        let urls = &mut self.signpost.state.lock().urls;
        let connected_brokers = Some(urls.make_contiguous().join(","));
        let rebalance_connection = !std::mem::take(&mut self.has_moved) && self.signpost.rebalances;
        urls.rotate_left(rebalance_connection.into());
        Some(ConnectionControl { connected_brokers, rebalance_connection, ..ConnectionControl::default() })
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.signpost.state.lock().followers.remove(&self.number);
    }
}

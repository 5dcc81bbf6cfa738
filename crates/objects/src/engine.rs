//! Joins a replica to its writers and readers, and decides what the application is shown.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trunkline_dds::Publisher;
use trunkline_dds::limits::LINGER;

use crate::draft::Draft;
use crate::limits::{STALL_WAIT, STALL_WAIT_MAX};
use crate::listeners::Listeners;
use crate::port::{Inlet, Outlet};
use crate::read::Oids;
use crate::replica::{Publication, Replica};
use crate::schema::Schema;
use crate::selection::Criterion;
use crate::{Error, Oid, ReadAccess, Refresh, Result};

/// How often the thread looks for stalls and vanished writers while nothing arrives.
const TICK: Duration = Duration::from_secs(1);
/// Past so many waiting tasks all are woken, which sheds those that were dropped.
const WAKERS_MAX: usize = 1024;

struct Engine {
    replica: Replica,
    /// Or why there is none.
    outlet: std::result::Result<Outlet, String>,
    criteria: HashMap<u64, Criterion>,
}

struct Window {
    shown: ReadAccess,
    refresh: Refresh,
    wakers: Vec<Waker>,
}

pub(crate) struct Shared {
    /// Taken before `window`, which readers need, and which is never held for long.
    engine: Mutex<Engine>,
    window: Mutex<Window>,
    next_oid: AtomicU64,
    pub listeners: Arc<Listeners>,
}

impl Engine {
    /// A part of a commit may have left when a write fails. Leaving the domain makes others drop that part.
    fn publish(&mut self, publication: Option<Publication>) -> Result<()> {
        let (Ok(outlet), Some(publication)) = (&self.outlet, publication) else { return Ok(()) };
        outlet.write(&publication).map_err(|error| {
            self.outlet = Err(error.to_string());
            Error::CannotPublish(error.to_string())
        })
    }

    fn take_in(&mut self, inlet: &mut Inlet, now: Instant) -> Result<()> {
        inlet.feed(&mut self.replica, now)?;
        if self.outlet.is_err() {
            self.replica.skip_upkeep();
            return Ok(());
        }
        let publication = self.replica.upkeep(now)?;
        self.publish(publication)
    }
}

impl Shared {
    pub fn new(schema: Arc<Schema>, id: u64, outlet: Option<Outlet>, refresh: Refresh) -> Self {
        let (replica, outlet) = (Replica::new(schema, id), outlet.ok_or_else(|| "it is read-only".to_owned()));
        Self {
            window: Mutex::new(Window { shown: replica.graph.latest.clone(), refresh, wakers: Vec::new() }),
            engine: Mutex::new(Engine { replica, outlet, criteria: HashMap::new() }),
            next_oid: AtomicU64::new(id),
            listeners: Arc::default(),
        }
    }

    pub fn new_oid(&self) -> Oid {
        Oid(self.next_oid.fetch_add(1, Ordering::Relaxed))
    }

    pub fn shown(&self) -> ReadAccess {
        self.window.lock().shown.clone()
    }

    pub fn publisher(&self) -> Option<Publisher> {
        self.engine.lock().outlet.as_ref().ok().map(|outlet| outlet.publisher.clone())
    }

    /// Has `waker` woken when there is something new, shown or not.
    pub fn watch(&self, waker: &Waker) -> Refresh {
        if self.window.lock().wakers.len() >= WAKERS_MAX {
            self.wake();
        }
        let mut window = self.window.lock();
        if !window.wakers.iter().any(|known| known.will_wake(waker)) {
            window.wakers.push(waker.clone());
        }
        window.refresh
    }

    fn wake(&self) {
        let wakers = std::mem::take(&mut self.window.lock().wakers);
        wakers.into_iter().for_each(Waker::wake);
    }

    pub fn set_refresh(&self, refresh: Refresh) {
        self.window.lock().refresh = refresh;
        if refresh == Refresh::Automatic {
            self.refresh();
        }
    }

    pub fn refresh(&self) {
        self.show(&mut self.engine.lock());
        self.listeners.call();
    }

    pub fn commit(&self, draft: Draft) -> Result<()> {
        let mut engine = self.engine.lock();
        engine.outlet.as_ref().map_err(|cause| Error::CannotPublish(cause.clone()))?;
        let publication = engine.replica.commit(draft, Instant::now())?;
        let outcome = engine.publish(publication);
        self.show(&mut engine);
        drop(engine);
        self.listeners.call();
        outcome
    }

    fn show(&self, engine: &mut Engine) {
        let changed = std::mem::take(&mut engine.replica.graph.changed);
        if changed.is_empty() {
            return;
        }
        let mut after = engine.replica.graph.latest.clone();
        for (&id, members) in &self.shown().selections {
            let (mut members, admits) = (members.clone(), &engine.criteria[&id]);
            for &oid in &changed {
                match (members.contains(&oid), after.value(oid).is_some_and(admits)) {
                    (false, true) => members.insert_mut(oid),
                    (true, false) => _ = members.remove_mut(&oid),
                    _ => {}
                }
            }
            after.selections.insert_mut(id, members);
        }
        self.replace_shown(after, changed);
    }

    /// Under the engine's lock.
    fn replace_shown(&self, after: ReadAccess, changed: BTreeSet<Oid>) {
        let before = std::mem::replace(&mut self.window.lock().shown, after.clone());
        self.listeners.note(before, after, changed);
        self.wake();
    }

    /// Adds or changes a selection, of which `extent` gives the candidates.
    pub fn select(&self, id: u64, criterion: Criterion, extent: impl FnOnce(&ReadAccess) -> Vec<Oid>) {
        let (mut engine, mut after) = (self.engine.lock(), self.shown());
        let is_member = |&oid: &Oid| after.value(oid).is_some_and(&criterion);
        let members: BTreeSet<_> = extent(&after).into_iter().filter(is_member).collect();
        let earlier = after.selections.get(&id).map(|earlier| earlier.iter().copied().collect::<BTreeSet<_>>());
        let changed = earlier.map(|earlier| &earlier ^ &members).unwrap_or_default();
        after.selections.insert_mut(id, members.into_iter().collect::<Oids>());
        let replaced = engine.criteria.insert(id, criterion);
        self.replace_shown(after, changed);
        drop((engine, replaced));
        self.listeners.call();
    }

    pub fn deselect(&self, id: u64) {
        let mut engine = self.engine.lock();
        self.window.lock().shown.selections.remove_mut(&id);
        let criterion = engine.criteria.remove(&id);
        drop((engine, criterion));
    }

    /// The cache's thread.
    pub fn follow(&self, mut inlet: Inlet) {
        let mut patience = STALL_WAIT;
        while !inlet.stop.is_triggered() {
            _ = inlet.news().wait(TICK);
            let (mut engine, now) = (self.engine.lock(), Instant::now());
            let mut outcome = engine.take_in(&mut inlet, now);
            match engine.replica.waiting_since() {
                Some(since) if now >= since + patience => {
                    tracing::warn!(
                        "a commit has been incomplete for {patience:?}, so the cache asks for all objects again; if that \
                         repeats, a class's type differs or some caches cannot reach each other: try `trunkline dds why`"
                    );
                    patience = (patience * 2).min(STALL_WAIT_MAX);
                    outcome = outcome.and(inlet.start_over(&mut engine.replica).map_err(Error::from));
                }
                None if !engine.replica.graph.changed.is_empty() => patience = STALL_WAIT,
                _ => {}
            }
            outcome.unwrap_or_else(|error| tracing::error!(%error, "the cache cannot keep up with its domain"));
            if self.window.lock().refresh == Refresh::Automatic {
                self.show(&mut engine);
            } else if !engine.replica.graph.changed.is_empty() {
                self.forget_fleeting(&mut engine);
                self.wake();
            }
            drop(engine);
            self.listeners.call();
        }
        let outlet = std::mem::replace(&mut self.engine.lock().outlet, Err("it is dropped".into()));
        // So that no reader hears of our leaving before it has our last commit.
        _ = outlet.map(|outlet| outlet.publisher.wait_for_acknowledgments(LINGER));
    }

    /// Objects that came and went between two refreshes would otherwise add up.
    fn forget_fleeting(&self, engine: &mut Engine) {
        let (graph, shown) = (&mut engine.replica.graph, self.shown());
        if graph.changed.len() > 2 * (graph.latest.len() + shown.len()) {
            graph.changed.retain(|&oid| graph.latest.value(oid).or(shown.value(oid)).is_some());
        }
    }
}

//! The broker as a whole: what all connections share, and the work that is nobody's request.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use parking_lot::{Mutex, RwLock};
use trunkline_access::Access;
use trunkline_message::{Formats, Serial};
use trunkline_store::{Log, Spill};

use crate::branch::Branches;
use crate::client::Identities;
use crate::consignment::Consignment;
use crate::errand::Errands;
use crate::kept::Kept;
use crate::lease::Leases;
use crate::manage::Management;
use crate::notes::Notes;
use crate::plan::DeadLetter;
use crate::policy::Policies;
use crate::queue::{QueueCell, QueueId};
use crate::reconfigure::Routing;
use crate::registry::{Idleness, Registry};
use crate::resend::Producers;
use crate::storage::Storage;
use crate::transaction::Pins;
use crate::turn::Turn;
use crate::{BrokerError, Client, Settings, recovery};

/// Pages of one queue that a tick examines for what is due, before the other queues have their turn.
const DUE_PAGES_PER_TICK_MAX: usize = 64;
/// The longest pause between ticks, and so the most by which a newly set alarm is late.
const TICK_PERIOD_MS: u64 = 20;
/// How often the chores that visit every queue are done.
const CHORE_PERIOD_MS: u64 = 200;

/// Locks are taken in this order: leases, errands, a transaction, the registry, what topics keep, a binding, queues
/// by ascending id, and then any one of the rest.
pub struct Broker {
    /// As they were at the start. What can be reconfigured is read elsewhere.
    pub(crate) settings: Settings,
    pub(crate) storage: Arc<Storage>,
    pub(crate) registry: RwLock<Registry>,
    /// Rises whenever a cached route may have become wrong.
    pub(crate) route_generation: Arc<AtomicU64>,
    pub(crate) producers: Mutex<Producers>,
    pub(crate) identities: Identities,
    pub(crate) tokens: Identities,
    pub(crate) pins: Pins,
    pub(crate) policies: Arc<Policies>,
    pub(crate) routing: RwLock<Routing>,
    pub(crate) notes: Notes,
    pub(crate) branches: Branches,
    pub(crate) scheduler: Arc<QueueCell>,
    pub(crate) kept: Kept,
    pub(crate) leases: Mutex<Leases>,
    pub(crate) errands: Mutex<Errands>,
    pub(crate) errand_count: AtomicUsize,
    pub(crate) idleness: Mutex<Idleness>,
    pub(crate) management: Management,
    pub(crate) access: OnceLock<Arc<Access>>,
    /// Those that a restart found unsettled, until the network takes them.
    pub(crate) consignments: Mutex<Vec<Consignment>>,
    /// The latest [`crate::Rank::since`] that it has given or heard of.
    pub(crate) last_rank: AtomicU64,
    last_chores_ms: AtomicU64,
    /// Dead letters that the disk had no room for. They stay held in their queues.
    pub(crate) stalled_dead_letters: Mutex<VecDeque<DeadLetter>>,
    /// The source of the messages that the broker makes itself.
    pub(crate) source: u64,
    next_number: AtomicU64,
}

impl Broker {
    /// Rebuilds the broker from its log.
    pub fn open(log: Arc<dyn Log>, spill: Spill, settings: Settings, now_ms: u64) -> Result<Arc<Self>, BrokerError> {
        let storage = Arc::new(Storage::new(log, spill, &settings));
        let policies = Arc::new(Policies::new(settings.policies.clone()));
        Self::assemble(recovery::recover(&storage, &policies)?, settings, now_ms)
    }

    pub(crate) fn assemble(
        fold: recovery::Fold<'_>,
        settings: Settings,
        now_ms: u64,
    ) -> Result<Arc<Self>, BrokerError> {
        let (storage, policies) = (fold.storage.clone(), fold.policies.clone());
        let recovery::Fold { queues, next_queue_id, producers, notes, .. } = fold;
        let mut turn = Turn::new(storage.clone(), now_ms);
        queues.values().try_for_each(|queue| queue.lock(&storage).restore_bodies(&mut turn.scratch))?;
        let registry = Registry::restore(&queues, next_queue_id, policies.clone(), &notes, &storage)?;
        // Numbers start from the clock, at a thousand a millisecond, so that no run repeats an earlier one's.
        let source = now_ms * 1000 + settings.number_offset();
        let broker = Arc::new(Self {
            routing: RwLock::new(Routing::of(&settings)),
            settings,
            storage,
            route_generation: registry.generation.clone(),
            registry: RwLock::new(registry),
            producers: Mutex::new(producers),
            identities: Identities::default(),
            tokens: Identities::default(),
            pins: Pins::default(),
            policies,
            notes,
            branches: Branches::default(),
            scheduler: queues[&QueueId::SCHEDULER].clone(),
            kept: Kept::restore(queues[&QueueId::RETAINED].clone(), &mut turn),
            leases: Mutex::default(),
            errands: Mutex::default(),
            errand_count: AtomicUsize::new(0),
            idleness: Mutex::default(),
            management: Management::default(),
            access: OnceLock::new(),
            consignments: Mutex::default(),
            last_rank: AtomicU64::new(0),
            last_chores_ms: AtomicU64::new(0),
            stalled_dead_letters: Mutex::default(),
            source,
            next_number: AtomicU64::new(source + 1),
        });
        broker.restore_management();
        broker.restore_declared(&mut turn)?;
        broker.restore_branches(&mut turn)?;
        broker.restore_consignments()?;
        broker.restore_errands(&mut turn)?;
        broker.restore_leases(&mut turn)?;
        broker.forget_void_owners();
        // A crash can come between an arrival's record and the removal of what it replaced or had no room beside.
        for queue in queues.values() {
            while queue.lock(&broker.storage).restore_rules(&mut turn) {
                broker.finish(&mut turn);
            }
        }
        broker.finish(&mut turn);
        Ok(broker)
    }

    /// Starts a connection. `waker` is woken whenever it has something to do.
    pub fn connect(self: &Arc<Self>, waker: Waker, now_ms: u64) -> Client {
        Client::new(self.clone(), waker, now_ms)
    }

    /// Why the broker has stopped, if it has. Its connections must then be dropped; a new one can be opened
    /// on the log if that still works.
    pub fn stopped(&self) -> Option<&str> {
        self.storage.commits.stopped()
    }

    /// The formats that its messages may have.
    pub fn formats(&self) -> Formats {
        self.storage.formats
    }

    /// The memory that queued messages and their indexes take.
    pub fn memory_used_bytes(&self) -> usize {
        self.storage.memory.used_bytes()
    }

    /// Does what time brings about. Returns how many milliseconds to wait before the next call.
    pub fn tick(&self, now_ms: u64) -> u64 {
        let mut turn = Turn::new(self.storage.clone(), now_ms);
        if now_ms.abs_diff(self.last_chores_ms.load(Relaxed)) >= CHORE_PERIOD_MS {
            self.last_chores_ms.store(now_ms, Relaxed);
            self.do_chores(&mut turn);
        }
        let is_stalled = !self.retry_stalled(&mut turn);
        if !is_stalled && !self.storage.is_behind() {
            self.expire(&mut turn);
        }
        let has_errands = !self.storage.is_behind() && (self.attend_absences(&mut turn) | self.run_errands(&mut turn));
        self.finish(&mut turn);
        self.queue_errands(&mut turn);
        match self.storage.alarms.first_ms().filter(|_| !is_stalled) {
            _ if self.storage.is_behind() => 1,
            _ if has_errands => 0,
            alarm_ms => alarm_ms.map_or(TICK_PERIOD_MS, |alarm_ms| alarm_ms.saturating_sub(now_ms).min(TICK_PERIOD_MS)),
        }
    }

    pub(crate) fn id(&self) -> String {
        format!("ID:tl-{}", self.source)
    }

    /// A number that this broker has not given out before.
    pub(crate) fn next_number(&self) -> u64 {
        self.next_number.fetch_add(1, Relaxed)
    }

    pub(crate) fn next_serial(&self) -> Serial {
        Serial { source: self.source, sequence: self.next_number() - self.source }
    }

    /// Carries out a turn's effects. No lock may be held.
    pub(crate) fn finish(&self, turn: &mut Turn) {
        self.dispatch_gained(turn);
        if let Some(urgency) = turn.flush.take() {
            self.storage.log.flush(urgency);
        }
        turn.to_wake.drain(..).for_each(Waker::wake);
        turn.scratch = Vec::new();
    }

    /// The effects that may add to the log.
    #[inline]
    pub(crate) fn dispatch_gained(&self, turn: &mut Turn) {
        while !(turn.to_dispatch.is_empty() && turn.dead_letters.is_empty() && turn.alerts.is_empty()) {
            let mut queues = std::mem::take(&mut turn.to_dispatch);
            queues.drain(..).for_each(|queue| queue.lock(&self.storage).dispatch(turn));
            if turn.to_dispatch.is_empty() && queues.capacity() <= 64 {
                turn.to_dispatch = queues;
            }
            self.bury_dead_letters(turn);
            self.raise_alerts(turn);
        }
    }

    /// Tries one of the dead letters that found the disk full, and the rest if it goes. Returns whether all have gone.
    fn retry_stalled(&self, turn: &mut Turn) -> bool {
        let mut stalled = std::mem::take(&mut *self.stalled_dead_letters.lock());
        turn.dead_letters.extend(stalled.pop_front());
        self.finish(turn);
        let mut again = self.stalled_dead_letters.lock();
        if !again.is_empty() {
            stalled.append(&mut again);
            *again = stalled;
            return false;
        }
        drop(again);
        turn.dead_letters.extend(stalled);
        self.finish(turn);
        self.stalled_dead_letters.lock().is_empty()
    }

    fn do_chores(&self, turn: &mut Turn) {
        self.remove_idle(turn);
        self.finish(turn);
        if self.storage.memory.is_tight() {
            // Busy queues shed as they work. This reaches the idle ones.
            let queues = self.registry.read().queues();
            queues
                .iter()
                .take_while(|_| self.storage.memory.is_tight())
                .for_each(|queue| queue.lock(&self.storage).shed());
        }
    }

    /// Sends away what has expired, and fires the jobs that are due.
    fn expire(&self, turn: &mut Turn) {
        for id in self.storage.alarms.take_due(turn.now_ms) {
            let Some(queue) = self.registry.read().queue_by_id(id) else { continue };
            for _ in 0..DUE_PAGES_PER_TICK_MAX {
                let errands = (id == QueueId::SCHEDULER).then(|| self.errands.lock());
                let mut locked = queue.lock(&self.storage);
                let more = locked.expire_page(turn);
                errands.into_iter().for_each(|mut errands| errands.show_due(&locked));
                drop(locked);
                self.finish(turn);
                if !more || self.storage.is_behind() {
                    break;
                }
            }
        }
    }
}

//! The broker as a whole: what all connections share, and the work that is nobody's request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use parking_lot::{Mutex, RwLock};
use trunkline_message::Serial;
use trunkline_store::{Log, Spill};

use crate::client::Identities;
use crate::dead_letter::DeadLetter;
use crate::registry::Registry;
use crate::resend::Producers;
use crate::storage::Storage;
use crate::transaction::Pins;
use crate::turn::Turn;
use crate::{BrokerError, Client, Settings, recovery};

/// Pages of one queue that a tick examines for expiry. The rest wait for the next tick.
const EXPIRY_PAGES_PER_TICK_MAX: usize = 256;

/// Locks are taken in this order: the registry, a binding, queues by ascending id, and then any one of the rest.
pub struct Broker {
    pub(crate) settings: Settings,
    pub(crate) storage: Arc<Storage>,
    pub(crate) registry: RwLock<Registry>,
    /// Rises whenever a cached route may have become wrong.
    pub(crate) route_generation: Arc<AtomicU64>,
    pub(crate) producers: Mutex<Producers>,
    pub(crate) identities: Identities,
    pub(crate) pins: Pins,
    /// Dead letters that the disk had no room for. They stay held in their queues.
    pub(crate) stalled_dead_letters: Mutex<Vec<DeadLetter>>,
    /// The source of the messages that the broker makes itself.
    pub(crate) source: u64,
    next_number: AtomicU64,
}

impl Broker {
    /// Rebuilds the broker from its log.
    pub fn open(log: Arc<dyn Log>, spill: Spill, settings: Settings, now_ms: u64) -> Result<Arc<Self>, BrokerError> {
        let storage = Arc::new(Storage::new(log, spill, &settings));
        let recovered = recovery::recover(&storage)?;
        let registry = Registry::restore(recovered.queues, recovered.next_queue_id)?;
        // Numbers start from the clock, at a thousand a millisecond, so that no run repeats an earlier one's.
        let source = now_ms * 1000;
        Ok(Arc::new(Self {
            settings,
            storage,
            route_generation: registry.generation.clone(),
            registry: RwLock::new(registry),
            producers: Mutex::new(recovered.producers),
            identities: Identities::default(),
            pins: Pins::default(),
            stalled_dead_letters: Mutex::default(),
            source,
            next_number: AtomicU64::new(source + 1),
        }))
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

    /// The memory that queued messages take.
    pub fn memory_used_bytes(&self) -> usize {
        self.storage.memory.used_bytes()
    }

    /// Does what time brings about. Call it a few times a second.
    pub fn tick(&self, now_ms: u64) {
        let mut turn = Turn::new(self.storage.clone(), now_ms);
        turn.dead_letters = std::mem::take(&mut self.stalled_dead_letters.lock());
        self.finish(&mut turn);
        if self.stalled_dead_letters.lock().is_empty() {
            self.expire(&mut turn);
        }
        if self.storage.memory.is_tight() {
            // Busy queues shed as they work. This reaches the idle ones.
            let queues = self.registry.read().queues();
            queues
                .iter()
                .take_while(|_| self.storage.memory.is_tight())
                .for_each(|queue| queue.lock(&self.storage).shed());
        }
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
        while !turn.to_dispatch.is_empty() || !turn.dead_letters.is_empty() {
            let mut queues = std::mem::take(&mut turn.to_dispatch);
            queues.drain(..).for_each(|queue| queue.lock(&self.storage).dispatch(turn));
            if turn.to_dispatch.is_empty() && queues.capacity() <= 64 {
                turn.to_dispatch = queues;
            }
            self.bury_dead_letters(turn);
        }
        if let Some(urgency) = turn.flush.take() {
            self.storage.log.flush(urgency);
        }
        turn.to_wake.drain(..).for_each(Waker::wake);
        turn.scratch = Vec::new();
    }

    fn expire(&self, turn: &mut Turn) {
        for id in self.storage.alarms.take_due(turn.now_ms) {
            let Some(queue) = self.registry.read().queue_by_id(id) else { continue };
            for _ in 0..EXPIRY_PAGES_PER_TICK_MAX {
                let more = queue.lock(&self.storage).expire_page(turn);
                self.finish(turn);
                if !more {
                    break;
                }
            }
        }
    }
}

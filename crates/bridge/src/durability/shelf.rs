//! The samples that are kept in one place, by the durability-service policy of the writer of each (DCPS 1.4, 2.2.3.5).

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use trunkline_dds::qos::{DurabilityService, History};
use trunkline_dds::{Guid, InstanceHandle, SampleIdentity};

use super::limits::{DISPOSAL_KEPT, SAMPLE_OVERHEAD_BYTES, SOURCE_OVERHEAD_BYTES};
use super::notes::Changes;
use super::source::{Presence, Source};

/// Disposed instances that one sweep checks for writers.
const CHECKS_PER_SWEEP: usize = 1024;

pub struct Kept {
    /// Its place in the order of arrival, which also names it in the log.
    pub number: u64,
    pub origin: SampleIdentity,
    pub source_timestamp: SystemTime,
    /// When it was written, as near as our clock can tell. The source timestamp is the application's to choose.
    pub written_at: SystemTime,
    pub key: Arc<[u8]>,
    /// `None` for a disposal.
    pub payload: Option<Box<[u8]>>,
}

impl Kept {
    pub fn is_disposal(&self) -> bool {
        self.payload.is_none()
    }

    pub fn size_bytes(&self) -> usize {
        SAMPLE_OVERHEAD_BYTES + self.key.len() + self.payload.as_ref().map_or(0, |payload| payload.len())
    }
}

#[derive(Default)]
struct Instance {
    numbers: VecDeque<u64>,
    value_count: u32,
}

pub struct Shelf {
    /// Since when it has collected, restarts included.
    pub since: SystemTime,
    pub sources: HashMap<Guid, Source>,
    pub samples: BTreeMap<u64, Arc<Kept>>,
    instances: HashMap<Arc<[u8]>, Instance>,
    /// The disposals that are their instances' last word, each with the handle under which a reader knew the instance.
    endings: BTreeMap<u64, Option<InstanceHandle>>,
    checked_through: u64,
    /// When a value's lifespan ends, or a disposed instance is forgotten.
    due: BTreeSet<(SystemTime, u64)>,
    due_of: HashMap<u64, SystemTime>,
    value_count: u32,
    sample_bytes: usize,
}

impl Shelf {
    pub fn new(since: SystemTime) -> Self {
        let (sources, samples, instances, endings, due, due_of) = Default::default();
        Self {
            since,
            sources,
            samples,
            instances,
            endings,
            checked_through: 0,
            due,
            due_of,
            value_count: 0,
            sample_bytes: 0,
        }
    }

    pub fn size_bytes(&self) -> usize {
        self.sample_bytes + self.sources.len() * SOURCE_OVERHEAD_BYTES
    }

    /// The newest sample of an instance.
    pub fn last_of(&self, key: &[u8]) -> Option<&Kept> {
        Some(&self.samples[self.instances.get(key)?.numbers.back()?])
    }

    /// Adds a sample of a known source. Returns false if it is refused for the limit on instances.
    pub fn keep(&mut self, kept: Arc<Kept>, handle: Option<InstanceHandle>, changes: &mut Changes) -> bool {
        let Some(source) = self.sources.get(&kept.origin.writer) else { return false };
        let (DurabilityService { history, resource_limits, .. }, lifespan) =
            (source.qos.durability_service, source.qos.lifespan);
        let bound = |max: Option<u32>| max.unwrap_or(u32::MAX).max(1);
        match self.last_of(&kept.key).map(|last| (last.number, last.is_disposal())) {
            Some((last, true)) if kept.is_disposal() => self.remove(last, changes),
            Some((last, true)) => self.stop_watching(last),
            Some(_) => {}
            None if self.make_room_for_instance(bound(resource_limits.max_instances), changes) => {}
            None => return false,
        }

        let (number, value_count) = (kept.number, u32::from(!kept.is_disposal()));
        let instance = self.instances.entry(kept.key.clone()).or_default();
        instance.numbers.push_back(number);
        instance.value_count += value_count;
        (self.value_count, self.sample_bytes) = (self.value_count + value_count, self.sample_bytes + kept.size_bytes());
        self.sources.entry(kept.origin.writer).and_modify(|source| source.kept_count += 1);
        self.samples.insert(number, kept.clone());
        if kept.is_disposal() {
            self.endings.insert(number, handle);
        } else {
            self.arm(number, kept.source_timestamp, lifespan);
        }

        let depth = if let History::KeepLast(depth) = history { Some(depth) } else { None };
        let depth = bound(depth).min(bound(resource_limits.max_samples_per_instance));
        // A disposal that only comes before the oldest value says nothing.
        while let Some(Instance { numbers, value_count }) = self.instances.get(&kept.key)
            && (*value_count > depth || (numbers.len() > 1 && self.samples[&numbers[0]].is_disposal()))
        {
            self.remove(numbers[0], changes);
        }
        while self.value_count > bound(resource_limits.max_samples) && self.remove_oldest(changes) {}
        true
    }

    /// Disposed instances give way to a new one.
    fn make_room_for_instance(&mut self, max: u32, changes: &mut Changes) -> bool {
        while self.instances.len() >= max as usize {
            let Some((&ending, _)) = self.endings.first_key_value() else { return false };
            self.remove_before(ending, changes);
            self.remove(ending, changes);
        }
        true
    }

    pub fn remove_oldest(&mut self, changes: &mut Changes) -> bool {
        self.samples.keys().next().copied().map(|oldest| self.remove(oldest, changes)).is_some()
    }

    /// Removes the earlier samples of this one's instance.
    fn remove_before(&mut self, number: u64, changes: &mut Changes) {
        let key = self.samples[&number].key.clone();
        while let Some(&first) = self.instances[&key].numbers.front().filter(|&&first| first < number) {
            self.remove(first, changes);
        }
    }

    fn remove(&mut self, number: u64, changes: &mut Changes) {
        let Some(kept) = self.samples.remove(&number) else { return };
        let value_count = u32::from(!kept.is_disposal());
        (self.value_count, self.sample_bytes) = (self.value_count - value_count, self.sample_bytes - kept.size_bytes());
        self.stop_watching(number);
        if let Some(instance) = self.instances.get_mut(&kept.key) {
            instance.value_count -= value_count;
            instance.numbers.binary_search(&number).into_iter().for_each(|at| _ = instance.numbers.remove(at));
            if instance.numbers.is_empty() {
                self.instances.remove(&kept.key);
            }
        }
        if let Some(source) = self.sources.get_mut(&kept.origin.writer) {
            source.kept_count -= 1;
            if source.is_persistent() {
                changes.delete_sample(number);
            }
        }
    }

    fn arm(&mut self, number: u64, from: SystemTime, delay: Duration) {
        if let Some(due) = from.checked_add(delay).filter(|_| delay != trunkline_dds::INFINITE) {
            self.due.insert((due, number));
            self.due_of.insert(number, due);
        }
    }

    fn stop_watching(&mut self, number: u64) {
        self.endings.remove(&number);
        self.due_of.remove(&number).inspect(|&due| _ = self.due.remove(&(due, number)));
    }

    /// Applies lifespans and cleanup delays. `has_writers` says whether a writer still has an instance registered.
    pub fn sweep(&mut self, now: SystemTime, has_writers: impl Fn(InstanceHandle) -> bool, changes: &mut Changes) {
        let next: Vec<_> =
            self.endings.range(self.checked_through + 1..).take(CHECKS_PER_SWEEP).map(|(n, h)| (*n, *h)).collect();
        self.checked_through = next.get(CHECKS_PER_SWEEP - 1).map_or(0, |(number, _)| *number);
        for (number, handle) in next {
            if self.due_of.contains_key(&number) || handle.is_some_and(&has_writers) {
                continue;
            }
            let delay = self.sources[&self.samples[&number].origin.writer].qos.durability_service.cleanup_delay;
            if delay.is_zero() {
                self.remove_before(number, changes);
            }
            self.arm(number, now, if delay.is_zero() { DISPOSAL_KEPT } else { delay });
        }
        while let Some(&(_, number)) = self.due.first().filter(|(due, _)| *due <= now) {
            if self.samples[&number].is_disposal() {
                self.remove_before(number, changes);
            }
            self.remove(number, changes);
        }
    }

    /// Forgets the writers that had gone before `turn` began and have left nothing.
    pub fn drop_spent_sources(&mut self, turn: Instant, changes: &mut Changes) {
        let is_spent = |source: &Source| {
            source.kept_count == 0
                && matches!(source.presence, Presence::Gone { noticed_at, .. } if noticed_at < Some(turn))
        };
        for (_, source) in self.sources.extract_if(|_, source| is_spent(source)) {
            if source.is_persistent() {
                changes.delete_source(source.number);
            }
        }
    }
}

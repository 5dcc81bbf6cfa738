//! Which of a writer's changes are still wanted: history, resource limits, lifespan and deadline.
//! RTPS holds the payloads, and is told which to forget.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_rtps::SequenceNumber;

use super::kept::{Kept, KeptQueue};
use crate::core::alarms::{Alarm, Alarms, count_periods, earliest, end_of};
use crate::core::instances::Instances;
use crate::limits::{INSTANCES_MAX, WRITER_BYTES_MAX};
use crate::qos::{self, Durability, WriterQos};
use crate::{Error, InstanceHandle, Result};

type Forget<'a> = &'a mut dyn FnMut(SequenceNumber);

pub struct Instance {
    pub key_hash: Option<[u8; 16]>,
    kept: KeptQueue,
    data_count: u32,
    is_registered: bool,
    /// Set while samples are expected of it.
    deadline_from: Option<Instant>,
    alarm: Alarm,
}

#[derive(Clone, Copy)]
struct Entry {
    sequence: SequenceNumber,
    slot: usize,
}

#[derive(Default)]
pub struct History {
    pub instances: Instances<Instance>,
    registered_count: u32,
    /// Every kept change, oldest first, among some that are no longer kept.
    order: VecDeque<Entry>,
    /// The same for those that expire. A disposal does not, and must not shelter the samples behind it.
    expiring: VecDeque<(Instant, Entry)>,
    /// A durable writer's unregistrations. Once one is acknowledged, its instance is forgotten.
    retired: VecDeque<(SequenceNumber, usize)>,
    /// A durable writer's samples that push out older ones once they are acknowledged, and how many stay.
    superseding: VecDeque<(SequenceNumber, usize, u32)>,
    pub kept_count: usize,
    data_count: u32,
    bytes: usize,
    deadlines: Alarms<usize>,
}

impl History {
    /// The slot of the instance, which is registered if it was not.
    #[inline]
    pub fn register(
        &mut self,
        key: &[u8],
        qos: &WriterQos,
        key_hash: impl FnOnce() -> Option<[u8; 16]>,
    ) -> Result<usize> {
        let found = self.instances.find(key);
        if let Some(slot) = found.filter(|&slot| self.instances[slot].is_registered) {
            return Ok(slot);
        }
        let max = qos.resource_limits.max_instances.unwrap_or(INSTANCES_MAX);
        if self.registered_count >= max {
            return Err(Error::OutOfResources(format!("the writer has its limit of {max} instances: unregister one")));
        }
        let slot = found.unwrap_or_else(|| {
            let (key_hash, kept) = (key_hash(), KeptQueue::default());
            let instance =
                Instance { key_hash, kept, data_count: 0, is_registered: false, deadline_from: None, alarm: None };
            self.instances.insert(key, instance)
        });
        self.instances[slot].is_registered = true;
        self.registered_count += 1;
        Ok(slot)
    }

    pub fn lookup(&mut self, key: &[u8]) -> Option<InstanceHandle> {
        self.instances
            .find(key)
            .filter(|&slot| self.instances[slot].is_registered)
            .map(|slot| self.instances.handle(slot))
    }

    pub fn registered_keys(&self) -> Vec<Arc<[u8]>> {
        let registered = self.instances.after(None).filter(|&slot| self.instances[slot].is_registered);
        registered.map(|slot| self.instances.key(slot).into()).collect()
    }

    /// Makes room for one more sample of the instance. At a resource limit, only what is acknowledged gives way.
    #[inline]
    pub fn make_room(
        &mut self,
        slot: usize,
        bytes: usize,
        qos: &WriterQos,
        acknowledged: SequenceNumber,
        forget: Forget,
    ) -> Result<()> {
        if qos.history == qos::History::KeepLast(self.instances[slot].data_count) {
            let has_room = self.bytes < WRITER_BYTES_MAX || self.fits_in_place(slot, bytes);
            return if has_room { Ok(()) } else { Err(full(qos)) };
        }
        let is_at = |count: u32, max: Option<u32>| max.is_some_and(|max| count >= max);
        while is_at(self.instances[slot].data_count, qos.resource_limits.max_samples_per_instance) {
            if self.instances[slot].kept.front().is_none_or(|oldest| oldest.sequence > acknowledged) {
                return Err(Error::WouldBlock);
            }
            self.drop_oldest(slot, forget);
        }
        while is_at(self.data_count, qos.resource_limits.max_samples) {
            if !self.drop_front_if(|entry| entry.sequence <= acknowledged, forget) {
                return Err(Error::WouldBlock);
            }
        }
        if self.bytes < WRITER_BYTES_MAX { Ok(()) } else { Err(full(qos)) }
    }

    /// Whether a full history takes a sample in place of an instance's oldest. Samples that grow would fill all memory.
    #[cold]
    fn fits_in_place(&self, slot: usize, bytes: usize) -> bool {
        let kept = &self.instances[slot].kept;
        let oldest = (0..).map_while(|index| kept.get(index)).find(|kept| kept.is_data());
        let freed = oldest.map_or(0, |oldest| oldest.bytes);
        bytes <= freed || self.bytes - freed < WRITER_BYTES_MAX
    }

    #[inline]
    pub fn keep(
        &mut self,
        slot: usize,
        kept: Kept,
        expires: Option<Instant>,
        qos: &WriterQos,
        now: Instant,
        forget: Forget,
    ) {
        let instance = &mut self.instances[slot];
        // Of a run of disposals only the last matters, and none pushes out the last sample.
        if !kept.is_data()
            && let Some(last) = instance.kept.pop_back_if(|last| last.status == kept.status)
        {
            (self.kept_count, self.bytes) = (self.kept_count - 1, self.bytes - last.bytes);
            forget(last.sequence);
        }
        instance.kept.push_back(kept);
        instance.data_count += u32::from(kept.is_data());
        instance.deadline_from = kept.is_data().then_some(now);
        self.deadlines.arm(
            &mut instance.alarm,
            slot,
            instance.deadline_from.and_then(|from| end_of(from, qos.deadline)),
        );
        if kept.status.unregistered {
            instance.is_registered = false;
            self.registered_count -= 1;
            if qos.durability > Durability::Volatile {
                self.retired.push_back((kept.sequence, slot));
            }
        }
        if let Some(depth) = qos.kept_for_later.filter(|_| kept.is_data() && qos.durability > Durability::Volatile) {
            self.superseding.push_back((kept.sequence, slot, depth));
        }
        self.data_count += u32::from(kept.is_data());
        (self.kept_count, self.bytes) = (self.kept_count + 1, self.bytes + kept.bytes);
        let entry = Entry { sequence: kept.sequence, slot };
        self.order.push_back(entry);
        self.expiring.extend(expires.map(|expires| (expires, entry)));
        if let qos::History::KeepLast(depth) = qos.history {
            // Disposals do not count against the depth, but there is room for only so many between the samples.
            while self.instances[slot].data_count > depth || self.instances[slot].kept.len() > depth as usize * 3 + 2 {
                self.drop_oldest(slot, forget);
            }
        }
        if self.order.len() > self.kept_count * 2 + 64 {
            self.order.retain(|entry| is_kept(&self.instances, entry));
        }
        if self.expiring.len() > self.kept_count * 2 + 64 {
            self.expiring.retain(|(_, entry)| is_kept(&self.instances, entry));
        }
    }

    fn drop_oldest(&mut self, slot: usize, forget: Forget) {
        let instance = &mut self.instances[slot];
        if let Some(kept) = instance.kept.pop_front() {
            instance.data_count -= u32::from(kept.is_data());
            self.data_count -= u32::from(kept.is_data());
            (self.kept_count, self.bytes) = (self.kept_count - 1, self.bytes - kept.bytes);
            forget(kept.sequence);
        }
        if instance.kept.front().is_none() && !instance.is_registered {
            self.deadlines.cancel(self.instances.remove(slot).alarm, slot);
        }
    }

    #[inline]
    fn drop_front_if(&mut self, is_done: impl Fn(&Entry) -> bool, forget: Forget) -> bool {
        let Some(entry) = self.order.pop_front_if(|entry| is_done(entry)) else { return false };
        if is_kept(&self.instances, &entry) {
            self.drop_oldest(entry.slot, forget);
        }
        true
    }

    /// Lets go of what every reader has, but for what a durable writer keeps.
    #[inline]
    pub fn release(&mut self, acknowledged: SequenceNumber, is_durable: bool, forget: Forget) {
        while !is_durable && self.drop_front_if(|entry| entry.sequence <= acknowledged, &mut |_| {}) {}
        while let Some((sequence, slot, depth)) =
            self.superseding.pop_front_if(|(sequence, ..)| *sequence <= acknowledged)
        {
            let has_surplus =
                |one: &Instance| one.kept.get(depth as usize).is_some_and(|kept| kept.sequence <= sequence);
            while self.instances.get(slot).is_some_and(has_surplus) {
                self.drop_oldest(slot, forget);
            }
        }
        while let Some((sequence, slot)) = self.retired.pop_front_if(|(sequence, _)| *sequence <= acknowledged) {
            while self
                .instances
                .get(slot)
                .and_then(|one| one.kept.front())
                .is_some_and(|kept| kept.sequence <= sequence)
            {
                self.drop_oldest(slot, forget);
            }
        }
    }

    pub fn expire(&mut self, now: Instant, forget: Forget) {
        while let Some((_, entry)) = self.expiring.pop_front_if(|(expires, _)| *expires <= now) {
            while is_kept(&self.instances, &entry) {
                self.drop_oldest(entry.slot, forget);
            }
        }
    }

    #[inline]
    pub fn next_due(&self) -> Option<Instant> {
        earliest([self.deadlines.first(), self.expiring.front().map(|&(expires, _)| expires)])
    }

    pub fn check_deadlines(&mut self, deadline: Duration, now: Instant, mut missed: impl FnMut(InstanceHandle, u64)) {
        while let Some(slot) = self.deadlines.pop_due(now) {
            self.instances[slot].alarm = None;
            match self.instances[slot].deadline_from.as_mut().map(|from| count_periods(from, deadline, now)) {
                Some(0) | None => {}
                Some(periods) => missed(self.instances.handle(slot), periods),
            }
            self.rearm(slot, deadline);
        }
    }

    fn rearm(&mut self, slot: usize, deadline: Duration) {
        let instance = &mut self.instances[slot];
        self.deadlines.arm(&mut instance.alarm, slot, instance.deadline_from.and_then(|from| end_of(from, deadline)));
    }

    pub fn rearm_all(&mut self, deadline: Duration) {
        self.instances.all().into_iter().for_each(|slot| self.rearm(slot, deadline));
    }
}

#[cold]
fn full(qos: &WriterQos) -> Error {
    match qos.durability {
        Durability::Volatile => Error::WouldBlock,
        _ => Error::OutOfResources(format!(
            "the writer keeps its limit of {WRITER_BYTES_MAX} bytes for later readers: bound its history or lifespan"
        )),
    }
}

#[inline]
fn is_kept(instances: &Instances<Instance>, entry: &Entry) -> bool {
    instances.get(entry.slot).is_some_and(|instance| instance.kept.contains(entry.sequence))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_instance_after_the_16_777_216th_is_refused() {
        let (mut history, qos) = (History { registered_count: 16_777_215, ..History::default() }, WriterQos::default());
        let outcomes = [b"a", b"b", b"a"].map(|key| history.register(key, &qos, || None));
        assert!(matches!(outcomes, [Ok(_), Err(Error::OutOfResources(_)), Ok(_)]));
    }
}

//! A reader's instances and their life: ownership, destination order, history and resource limits (DCPS 1.4, 2.2.2.5.1).

use std::cmp::Reverse;
use std::time::Instant;

use smallvec::SmallVec;
use trunkline_rtps::{ChangeHeader, Content, Guid, Payload, SequenceNumber, Timestamp};
use trunkline_types::Codec;

use super::hashes::Hashes;
use super::samples::{Chain, Generations, List, Samples, Stored};
use super::{Held, Sources, Turn, Update};
use crate::core::alarms::{Alarm, Alarms, has_ended};
use crate::core::instances::Instances;
use crate::limits::{INSTANCES_MAX, READER_BYTES_MAX};
use crate::qos::{DestinationOrder, History, Ownership, ReaderQos, Reliability};
use crate::status::Rejection;
use crate::{Change, InstanceState, ViewState};

pub struct Instance {
    pub(super) state: InstanceState,
    pub(super) view: ViewState,
    pub(super) generations: Generations,
    pub(super) chain: Chain,
    pub(super) writers: SmallVec<[Guid; 1]>,
    pub(super) owner: Option<Guid>,
    /// The time and writer of the last change that counted. `None` until there is one.
    newest: Option<(Timestamp, Reverse<Guid>)>,
    /// While it is alive, when its deadline began to run; otherwise, when it stopped being alive.
    pub(super) since: Instant,
    /// When the time-based filter last let a sample pass.
    pub(super) passed_at: Option<Instant>,
    /// The last sample that the filter stopped, which a reliable reader shows when its time comes.
    pub(super) withheld: Option<Box<Held>>,
    pub(super) key_hash: Option<[u8; 16]>,
    pub(super) alarm: Alarm,
    /// While ranks are worked out: how many of its samples follow, and the generation of the last.
    pub(super) ranking: Option<(u32, u32)>,
}

pub struct Cache {
    pub codec: Codec,
    pub qos: ReaderQos,
    pub instances: Instances<Instance>,
    pub(super) hashes: Hashes,
    pub(super) samples: Samples,
    pub(super) alarms: Alarms<usize>,
    pub(super) picked: Vec<u32>,
    pub(super) has_news: bool,
    pub(super) has_freed: bool,
}

impl Cache {
    pub fn new(codec: Codec, qos: ReaderQos) -> Self {
        let (instances, hashes, samples, alarms, picked) = Default::default();
        Self { codec, qos, instances, hashes, samples, alarms, picked, has_news: false, has_freed: false }
    }

    pub fn is_full(&self) -> bool {
        self.samples.bytes >= READER_BYTES_MAX || self.qos.history == History::KeepAll && self.is_at_max_samples()
    }

    fn is_at_max_samples(&self) -> bool {
        self.qos.resource_limits.max_samples.is_some_and(|max| self.samples.all.data_count >= max)
    }

    /// A rejected change leaves no trace, so that it can be offered again.
    #[inline]
    pub(super) fn apply(
        &mut self,
        key: &[u8],
        update: Update<'_>,
        sources: &Sources,
        turn: &mut Turn<'_>,
        is_forced: bool,
    ) -> Result<(), Rejection> {
        let header = update.header;
        let slot = match self.instances.find(key) {
            Some(slot) => slot,
            None if header.content != Content::Data && !header.status.disposed => return Ok(()),
            None if !is_forced && self.is_at_max_instances() => return Err(Rejection::Instances),
            None => {
                let slot = self.instances.insert(key, Instance::new(turn.now.instant));
                self.hashes.add(&self.codec, key, slot);
                slot
            }
        };
        if let (None, Some(hash)) = (self.instances[slot].key_hash, header.key_hash) {
            self.instances[slot].key_hash = Some(hash).filter(|&hash| self.hashes.claim(hash, slot));
        }
        let outcome = self.apply_to(slot, update, sources, turn, is_forced);
        let had_freed = self.has_freed;
        self.tidy(slot);
        // Forgetting the instance of a rejected change makes no room for it.
        self.has_freed &= had_freed || outcome.is_ok();
        outcome
    }

    fn is_at_max_instances(&self) -> bool {
        self.instances.len() >= self.qos.resource_limits.max_instances.unwrap_or(INSTANCES_MAX) as usize
    }

    #[inline]
    fn apply_to(
        &mut self,
        slot: usize,
        update: Update<'_>,
        sources: &Sources,
        turn: &mut Turn<'_>,
        is_forced: bool,
    ) -> Result<(), Rejection> {
        let Update { writer, sequence, header, .. } = update;
        let (instance, has_data) = (&self.instances[slot], header.content == Content::Data);
        let stamp = (header.source_timestamp.unwrap_or(turn.now.wall), Reverse(writer));
        let is_outranked = self.qos.ownership == Ownership::Exclusive
            && instance.owner.is_some_and(|owner| rank(sources, owner) > rank(sources, writer));
        let is_stale =
            self.qos.destination_order == DestinationOrder::BySourceTimestamp && Some(stamp) < instance.newest;
        let counts = !is_outranked && !is_stale;
        if has_data && counts && !is_forced {
            self.check_room(slot, &update.payload)?;
        }
        turn.count_lost(u64::from(has_data && is_stale && !is_outranked));

        let instance = &mut self.instances[slot];
        if !instance.writers.contains(&writer) {
            instance.writers.push(writer);
        }
        let extras = update.extras.clone().filter(|_| header.status.disposed);
        if counts && (has_data || header.status.disposed) {
            let is_new = instance.newest.replace(stamp).is_none();
            instance.owner = Some(writer);
            if has_data {
                self.write(slot, update, is_new, sources, turn);
            }
            if header.status.disposed && self.instances[slot].state != InstanceState::Disposed {
                let notice = Update { writer, sequence, header, payload: Payload::Borrowed(&[]), extras };
                self.end_life(slot, InstanceState::Disposed, notice, turn);
            }
        }
        if header.status.unregistered {
            self.unregister(
                slot,
                Update { writer, sequence, header, payload: Payload::Borrowed(&[]), extras: None },
                sources,
                turn,
            );
        }
        Ok(())
    }

    #[inline]
    fn check_room(&self, slot: usize, payload: &Payload<'_>) -> Result<(), Rejection> {
        let held = self.instances[slot].chain.data_count;
        if matches!(self.qos.history, History::KeepLast(depth) if held >= depth) {
            let has_room = self.samples.bytes < READER_BYTES_MAX || self.fits_in_place(slot, payload.bytes().len());
            if has_room { Ok(()) } else { Err(Rejection::Samples) }
        } else if self.qos.resource_limits.max_samples_per_instance.is_some_and(|max| held >= max) {
            Err(Rejection::SamplesPerInstance)
        } else if self.is_at_max_samples() || self.samples.bytes >= READER_BYTES_MAX {
            Err(Rejection::Samples)
        } else {
            Ok(())
        }
    }

    /// Whether a full cache takes a value in place of an instance's oldest. Values that grow would fill all memory.
    #[cold]
    fn fits_in_place(&self, slot: usize, bytes: usize) -> bool {
        let mut samples = self.samples.walk(self.instances[slot].chain.first, List::Instance);
        let oldest = samples.find(|&place| self.samples[place].change == Change::Written);
        let freed = oldest.map_or(0, |place| self.samples[place].payload.len());
        bytes <= freed || self.samples.bytes - freed < READER_BYTES_MAX
    }

    #[inline]
    fn write(&mut self, slot: usize, update: Update<'_>, is_new: bool, sources: &Sources, turn: &mut Turn<'_>) {
        let (instance, now) = (&mut self.instances[slot], turn.now.instant);
        let before = std::mem::replace(&mut instance.state, InstanceState::Alive);
        if before != InstanceState::Alive {
            let Generations { disposed, no_writers } = &mut instance.generations;
            let count = if before == InstanceState::Disposed { disposed } else { no_writers };
            *count = count.wrapping_add(u32::from(!is_new));
            (instance.view, instance.passed_at) = (ViewState::New, None);
        }
        instance.since = now;
        let separation = self.qos.time_based_filter;
        if !separation.is_zero() && instance.passed_at.is_some_and(|passed| !has_ended(passed, separation, now)) {
            instance.withheld = (self.qos.reliability == Reliability::Reliable).then(|| Box::new(update.hold()));
        } else {
            self.pass(slot, update, sources, turn);
        }
    }

    /// Stores a value that the time-based filter admits.
    #[inline]
    pub(super) fn pass(&mut self, slot: usize, update: Update<'_>, sources: &Sources, turn: &mut Turn<'_>) {
        let (instance, now) = (&mut self.instances[slot], turn.now);
        (instance.passed_at, instance.withheld) = (Some(now.instant), None);
        let written = update.header.source_timestamp.unwrap_or(now.wall);
        let expires = sources.get(&update.writer).and_then(|source| now.expiry(written, source.lifespan));
        if expires.is_some_and(|expires| expires <= now.instant) {
            return;
        }
        self.store(slot, Change::Written, update, expires, turn);
        if let History::KeepLast(depth) = self.qos.history {
            let chain = &mut self.instances[slot].chain;
            while let Some(first) = chain.first.filter(|_| chain.len > depth)
                && (chain.data_count > depth || self.samples[first].change != Change::Written)
            {
                self.samples.discard(first, chain);
            }
        }
    }

    #[inline]
    fn store(
        &mut self,
        slot: usize,
        change: Change,
        update: Update<'_>,
        expires: Option<Instant>,
        turn: &mut Turn<'_>,
    ) {
        let instance = &mut self.instances[slot];
        *turn.arrivals += 1;
        let sample = Stored {
            slot,
            change,
            payload: if change == Change::Written { self.samples.adopt(update.payload) } else { Default::default() },
            is_read: false,
            writer: update.writer,
            sequence: update.sequence,
            written: update.header.source_timestamp.unwrap_or(turn.now.wall),
            received: turn.now.wall,
            expires,
            generations: instance.generations,
            arrival: *turn.arrivals,
            extras: update.extras,
            links: Default::default(),
        };
        self.samples.push(sample, &mut instance.chain);
        self.has_news = true;
    }

    /// The news is a sample of its own, after the values. Of two in a row only the later stays.
    fn end_life(&mut self, slot: usize, state: InstanceState, notice: Update<'_>, turn: &mut Turn<'_>) {
        let instance = &mut self.instances[slot];
        (instance.state, instance.since, instance.withheld) = (state, turn.now.instant, None);
        if let Some(last) = instance.chain.last.filter(|&last| self.samples[last].change != Change::Written) {
            self.samples.discard(last, &mut instance.chain);
        }
        let change = if state == InstanceState::Disposed { Change::Disposed } else { Change::NoWriters };
        self.store(slot, change, notice, None, turn);
    }

    fn unregister(&mut self, slot: usize, notice: Update<'_>, sources: &Sources, turn: &mut Turn<'_>) {
        let instance = &mut self.instances[slot];
        instance.writers.retain(|writer| *writer != notice.writer);
        if instance.owner == Some(notice.writer) {
            instance.owner = instance.writers.iter().copied().max_by_key(|&writer| rank(sources, writer));
        }
        if instance.writers.is_empty() && instance.state == InstanceState::Alive {
            self.end_life(slot, InstanceState::NoWriters, notice, turn);
        }
    }

    /// The writer is gone or has fallen silent.
    pub(super) fn remove_writer(&mut self, writer: Guid, sources: &Sources, turn: &mut Turn<'_>) {
        let (header, sequence) = (&ChangeHeader::default(), SequenceNumber(0));
        for slot in self.instances.all() {
            if self.instances[slot].writers.contains(&writer) {
                let notice = Update { writer, sequence, header, payload: Payload::Borrowed(&[]), extras: None };
                self.unregister(slot, notice, sources, turn);
                self.tidy(slot);
            }
        }
    }
}

/// Of two writers of equal strength, the one with the lesser GUID owns an instance, at every reader alike.
fn rank(sources: &Sources, writer: Guid) -> Option<(i32, Reverse<Guid>)> {
    sources.get(&writer).map(|source| (source.strength, Reverse(writer)))
}

impl Instance {
    fn new(now: Instant) -> Self {
        Self {
            state: InstanceState::NoWriters,
            view: ViewState::New,
            generations: Generations::default(),
            chain: Chain::default(),
            writers: SmallVec::new(),
            owner: None,
            newest: None,
            since: now,
            passed_at: None,
            withheld: None,
            key_hash: None,
            alarm: None,
            ranking: None,
        }
    }
}

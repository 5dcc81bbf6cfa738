//! Reads and takes: picks samples by their states, puts them in order, and works out their ranks.

use trunkline_rtps::Buffer;
use trunkline_types::Encoding;

use super::cache::Cache;
use super::samples::{List, Stored};
use crate::core::Now;
use crate::selection::Scope;
use crate::{Change, SampleInfo, SampleState, Selection, ViewState};

/// A sample that has left the cache, still serialized. One without a value has its key and defaults.
pub struct Lent {
    pub info: SampleInfo,
    pub payload: Buffer,
}

impl Cache {
    #[cfg(test)]
    pub fn spare_count(&self) -> usize {
        self.samples.spare_count()
    }

    /// The places of the oldest `max` samples that `selection` admits, or the first in its query's order.
    pub(super) fn pick(&mut self, selection: &Selection, max: usize, now: Now) -> &[u32] {
        let mut picked = std::mem::take(&mut self.picked);
        picked.clear();
        let order = selection.query.as_ref().filter(|query| query.is_ordered());
        let mut gather = |from, list| {
            let admitted =
                self.samples.walk(from, list).filter(|&place| self.admits(selection, &self.samples[place], now));
            picked.extend(admitted.take(if order.is_some() { usize::MAX } else { max }));
            !picked.is_empty()
        };
        let mut gather_instance = |slot: usize| gather(self.instances[slot].chain.first, List::Instance);
        match selection.scope {
            Scope::Instance(handle) => self.instances.find_handle(handle).is_some_and(gather_instance),
            Scope::NextInstance(previous) => self.instances.after(previous).any(&mut gather_instance),
            Scope::All if selection.sample_state == Some(SampleState::NotRead) => {
                gather(self.samples.first_unread, List::All)
            }
            Scope::All => gather(self.samples.all.first, List::All),
        };
        if let Some(order) = order {
            let key = |place: u32| self.payload_of(&self.samples[place]);
            picked.sort_by(|&a, &b| order.compare(&key(a), &key(b)));
            picked.truncate(max);
        }
        self.picked = picked;
        &self.picked
    }

    pub(super) fn arrivals(&mut self, selection: &Selection, max: usize, now: Now) -> impl Iterator<Item = u64> {
        self.pick(selection, max, now);
        self.picked.iter().map(|&place| self.samples[place].arrival)
    }

    #[inline]
    fn admits(&self, selection: &Selection, sample: &Stored, now: Now) -> bool {
        let instance = &self.instances[sample.slot];
        selection.sample_state.is_none_or(|state| sample.is_read == (state == SampleState::Read))
            && selection.admits_instance(instance.view, instance.state)
            && sample.expires.is_none_or(|expires| now.instant < expires)
            && selection.query.as_ref().is_none_or(|query| query.passes(&self.payload_of(sample)))
    }

    fn payload_of<'a>(&self, sample: &'a Stored) -> std::borrow::Cow<'a, [u8]> {
        if sample.change == Change::Written {
            return (*sample.payload).into();
        }
        let mut payload = Vec::new();
        self.codec.sample_of_key(self.instances.key(sample.slot), Encoding::Xcdr2, &mut payload);
        payload.into()
    }

    pub(super) fn select(
        &mut self,
        selection: &Selection,
        max: usize,
        in_arrival_order: bool,
        is_take: bool,
        now: Now,
        out: &mut Vec<Lent>,
    ) {
        // A notice's buffer did not come from the spares, and would add to them for ever.
        let values = out.drain(..).filter(|lent| lent.info.change == Change::Written);
        values.for_each(|lent| self.samples.recycle(lent.payload));
        self.pick(selection, max, now);
        let mut picked = std::mem::take(&mut self.picked);
        let is_sorted = in_arrival_order || selection.query.as_ref().is_some_and(|query| query.is_ordered());
        if !is_sorted && self.instances.len() > 1 {
            let sample = |place: u32| &self.samples[place];
            picked.sort_unstable_by_key(|&place| (self.instances.handle(sample(place).slot), sample(place).arrival));
        }
        out.extend(
            picked.iter().map(|&place| Lent { info: self.info_of(&self.samples[place]), payload: Buffer::default() }),
        );

        for (lent, &place) in out.iter_mut().zip(&picked).rev() {
            let sample = &self.samples[place];
            let generation = sample.generations.total();
            let (following, last_generation) = self.instances[sample.slot].ranking.get_or_insert((0, generation));
            (lent.info.sample_rank, lent.info.generation_rank) =
                (*following, last_generation.saturating_sub(generation));
            *following += 1;
        }
        for (lent, &place) in out.iter_mut().zip(&picked) {
            let slot = self.samples[place].slot;
            lent.payload = self.lend(place, is_take);
            if lent.info.sample_rank == 0 {
                let instance = &mut self.instances[slot];
                instance.ranking = None;
                if lent.info.absolute_generation_rank == 0 {
                    instance.view = ViewState::NotNew;
                }
                self.tidy(slot);
            }
        }
        self.has_freed |= is_take && !picked.is_empty();
        self.picked = picked;
    }

    #[inline]
    fn lend(&mut self, place: u32, is_take: bool) -> Buffer {
        let sample = &self.samples[place];
        let notice = (sample.change != Change::Written).then(|| Buffer::Own(self.payload_of(sample).into_owned()));
        if is_take {
            let chain = &mut self.instances[sample.slot].chain;
            let stored = self.samples.remove(place, chain).payload;
            return notice.unwrap_or(stored);
        }
        self.samples.mark_read(place);
        notice.or_else(|| self.samples[place].payload.shared().cloned().map(Buffer::Shared)).unwrap_or_else(|| {
            let mut copy = self.samples.buffer(self.samples[place].payload.len());
            copy.extend_from_slice(&self.samples[place].payload);
            Buffer::Own(copy)
        })
    }

    #[inline]
    fn info_of(&self, sample: &Stored) -> SampleInfo {
        let instance = &self.instances[sample.slot];
        SampleInfo {
            change: sample.change,
            sample_state: if sample.is_read { SampleState::Read } else { SampleState::NotRead },
            view_state: instance.view,
            instance_state: instance.state,
            instance: self.instances.handle(sample.slot),
            writer: sample.writer,
            sequence: sample.sequence,
            source_timestamp: sample.written.into(),
            reception_timestamp: sample.received.into(),
            disposed_generation_count: sample.generations.disposed,
            no_writers_generation_count: sample.generations.no_writers,
            sample_rank: 0,
            generation_rank: 0,
            absolute_generation_rank: instance.generations.total().wrapping_sub(sample.generations.total()),
            extras: sample.extras.clone(),
        }
    }
}

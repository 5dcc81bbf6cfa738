//! All readers of a participant, as RTPS sees them, and what follows when one has changed.

use rustc_hash::{FxHashMap, FxHashSet};
use trunkline_rtps::{Delivery, EntityId, GuidPrefix, Readers, Receipt};

use super::{Lent, Reader, Turn, Update};
use crate::core::alarms::earliest;
use crate::core::{Core, Entities, Now};
use crate::qos::AccessScope;
use crate::status::StatusKind;
use crate::{Error, Result, Selection};

pub struct Inbox {
    pub now: Now,
    pub readers: FxHashMap<EntityId, Reader>,
    pub entities: Entities,
    /// The readers to settle at the end of the turn, so that a datagram of many samples wakes each once.
    pub touched: Vec<EntityId>,
    /// Cyclone DDS participants with manual-by-participant writers. They send no assertion beside their samples.
    pub assert_by_writing: FxHashSet<GuidPrefix>,
    /// Those of them that have done so in this turn.
    pub asserted: Vec<GuidPrefix>,
    arrivals: u64,
}

impl Readers for Inbox {
    fn deliver(&mut self, delivery: Delivery<'_>) -> Receipt {
        self.note_assertion(delivery.writer.prefix);
        self.open(delivery.reader).map_or(Receipt::Accepted, |(reader, mut turn)| reader.receive(delivery, &mut turn))
    }
}

impl Inbox {
    pub fn new(now: Now) -> Self {
        let (readers, entities, touched, assert_by_writing, asserted) = Default::default();
        Self { now, readers, entities, touched, assert_by_writing, asserted, arrivals: 0 }
    }

    /// One of the participant's writers has written, or has asserted its liveliness.
    #[inline]
    pub fn note_assertion(&mut self, prefix: GuidPrefix) {
        if self.assert_by_writing.contains(&prefix) && !self.asserted.contains(&prefix) {
            self.asserted.push(prefix);
        }
    }

    #[inline]
    pub(super) fn open(&mut self, id: EntityId) -> Option<(&mut Reader, Turn<'_>)> {
        let reader = self.readers.get_mut(&id)?;
        if !std::mem::replace(&mut reader.is_touched, true) {
            self.touched.push(id);
        }
        Some((reader, Turn { reader: id, now: self.now, entities: &mut self.entities, arrivals: &mut self.arrivals }))
    }

    pub fn touch(&mut self, id: EntityId) {
        self.open(id);
    }

    /// Adds a sample that no writer wrote.
    pub fn inject(&mut self, id: EntityId, update: Update<'_>) {
        if let Some((reader, mut turn)) = self.open(id) {
            _ = reader.apply(update, &mut turn, true);
        }
    }

    pub fn handle_timeout(&mut self, id: EntityId) {
        if let Some((reader, mut turn)) = self.open(id) {
            reader.alarm = None;
            reader.cache.handle_timeout(&reader.sources, &mut turn);
            reader.check_leases(&mut turn);
        }
    }
}

impl Core {
    pub(in crate::core) fn settle_reader(&mut self, id: EntityId) {
        if let Some(reader) = self.inbox.readers.get(&id).filter(|reader| reader.is_grouped()) {
            self.release_group(reader.group);
        }
        let Some(reader) = self.inbox.readers.get_mut(&id) else { return };
        reader.is_touched = false;
        self.alarms.arm(&mut reader.alarm, id, earliest([reader.cache.next_due(), reader.lease_check_at]));
        if std::mem::take(&mut reader.cache.has_news) {
            self.inbox.entities.raise_data(id, reader.group);
            self.pace.end_burst();
        }
        if std::mem::take(&mut reader.cache.has_freed) && std::mem::take(&mut reader.is_blocked) {
            self.rtps.resume_reader(io!(self), id);
        }
    }

    /// Reads or takes into `out`, whose old buffers go back to the reader.
    pub fn select(&mut self, id: EntityId, selection: &Selection, is_take: bool, out: &mut Vec<Lent>) -> Result<()> {
        let (reader, turn) = self.inbox.open(id).filter(|(reader, _)| reader.is_enabled).ok_or(Error::NotEnabled)?;
        let is_ordered = reader.presentation.ordered_access && reader.presentation.access_scope > AccessScope::Instance;
        // Within an ordered access to a group, each reader gives one sample at its turn (DCPS 1.4, 2.2.2.5.3.8).
        let is_one_by_one = is_ordered && reader.is_grouped() && self.groups[&reader.group].accesses > 0;
        let max_samples = selection.max_samples.min(if is_one_by_one { 1 } else { usize::MAX });
        reader.cache.select(selection, max_samples, is_ordered || selection.in_arrival_order, is_take, turn.now, out);
        turn.entities.clear(id, StatusKind::DataAvailable);
        turn.entities.clear(reader.group, StatusKind::DataOnReaders);
        if !is_take {
            // A condition on samples that are read may now hold.
            turn.entities.wake(id);
        }
        Ok(())
    }

    pub fn has_samples(&mut self, id: EntityId, selection: &Selection) -> bool {
        let now = self.inbox.now;
        self.inbox.readers.get_mut(&id).is_some_and(|reader| !reader.cache.pick(selection, 1, now).is_empty())
    }

    pub fn has_history(&self, id: EntityId) -> bool {
        let is_builtin = self.builtin_readers.iter().any(|&(reader, _)| reader == id);
        is_builtin || self.inbox.entities.is_enabled(id) && self.rtps.has_history(id) && !self.is_awaiting_type(id)
    }

    /// The subscriber's readers that have such samples. Under ordered group access, one entry for each sample.
    pub fn readers_with(&mut self, subscriber: EntityId, selection: &Selection) -> Vec<EntityId> {
        let (now, mut found) = (self.inbox.now, Vec::new());
        for id in &self.groups[&subscriber].members {
            let Some(reader) = self.inbox.readers.get_mut(id) else { continue };
            let max = if reader.is_grouped() && reader.presentation.ordered_access { usize::MAX } else { 1 };
            found.extend(reader.cache.arrivals(selection, max, now).map(|arrival| (arrival, *id)));
        }
        found.sort_unstable();
        found.into_iter().map(|(_, id)| id).collect()
    }
}

//! Reclaims space after a checkpoint: dead segments go, and sparse or small neighbours are packed into one.

use std::sync::Arc;

use super::Shared;
use super::cursor::Cursor;
use super::frame::HEADER_BYTES;
use super::packer::Packer;
use super::segment::{Extent, Segment, Tally};
use crate::preamble::PREAMBLE_BYTES;
use crate::{Index, LogError, Retained};

/// A segment with less live data is compacted, which keeps the disk under twice the live data.
const LIVE_PERCENT_MIN: u64 = 60;
/// The same when the disk is full, where space is worth more than the copying.
const LIVE_PERCENT_MIN_WHEN_SHORT: u64 = 90;
/// A segment under this fraction of a compacted one is merged with its neighbours however live it is.
const SMALL_FRACTION: u64 = 8;

/// Neighbours that become one segment.
#[derive(Default)]
struct Group {
    segments: Vec<Arc<Segment>>,
    live_bytes: u64,
    has_sparse: bool,
}

fn live_indexes<'a>(segment: &Segment, retained: &'a Retained) -> impl Iterator<Item = Index> + 'a {
    let (first, next) = (segment.identity.first, segment.extent().next);
    let mut indexes = retained.iter();
    indexes.advance_to(first);
    indexes.skip_while(move |&index| index < first).take_while(move |&index| index < next)
}

fn live_records(segment: &Segment, retained: &Retained) -> u64 {
    retained.rank(segment.extent().next - 1) - retained.rank(segment.identity.first - 1)
}

impl Shared {
    pub(super) fn sweep(
        self: &Arc<Self>,
        replay_from: Index,
        retained: &Retained,
        is_short: bool,
    ) -> Result<(), LogError> {
        let mut old = self.shelf.segments();
        old.retain(|segment| matches!(segment.extent(), Extent { sealed: true, next, .. } if next <= replay_from));
        let (dead, live): (Vec<_>, Vec<_>) = old.into_iter().partition(|segment| live_records(segment, retained) == 0);
        self.replace(&dead, None)?;
        self.reclaim(&dead)?;

        let mut groups =
            self.plan(live, retained, if is_short { LIVE_PERCENT_MIN_WHEN_SHORT } else { LIVE_PERCENT_MIN })?;
        // The cheapest first, so that on a full disk each makes room for the next.
        groups.sort_by_key(|group| group.live_bytes);
        let mut outcome = Ok(());
        for group in groups {
            match self.compact(&group.segments, retained) {
                // Without room it waits until more has been consumed. The checkpoint holds all the same.
                Ok(()) | Err(LogError::Full) => {}
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    fn plan(&self, segments: Vec<Arc<Segment>>, retained: &Retained, percent: u64) -> Result<Vec<Group>, LogError> {
        let group_bytes_max = self.tail.lock().pool.sizes.compaction_bytes;
        let mut groups = Vec::new();
        let mut group = Group::default();
        for segment in segments {
            let extent = segment.extent();
            // Skips and the file header are not worth a compaction, since it would write them again.
            let overhead = if segment.identity.packed { PREAMBLE_BYTES as u64 + 4 * extent.tally.records } else { 0 };
            let least_bytes = extent.end.saturating_sub(overhead) * percent / 100;
            let live_bytes = self.live_bytes(&segment, retained, least_bytes)?;
            let is_sparse = live_bytes < least_bytes;
            let is_candidate = is_sparse || extent.end < group_bytes_max / SMALL_FRACTION;
            if !is_candidate || group.live_bytes + live_bytes > group_bytes_max {
                groups.push(std::mem::take(&mut group));
            }
            if is_candidate {
                group.segments.push(segment);
                group.live_bytes += live_bytes;
                group.has_sparse |= is_sparse;
            }
        }
        groups.push(group);
        groups.retain(|group| group.has_sparse || group.segments.len() > 1);
        Ok(groups)
    }

    /// An upper bound that is on the right side of `threshold`. The segment is read only if counting cannot tell,
    /// which takes records of mixed sizes.
    fn live_bytes(&self, segment: &Arc<Segment>, retained: &Retained, threshold: u64) -> Result<u64, LogError> {
        let Extent { tally, largest_bytes, .. } = segment.extent();
        let records = live_records(segment, retained);
        let at_most = tally.bytes.min(records.saturating_mul(largest_bytes));
        let at_least = tally.bytes.saturating_sub(tally.records.saturating_sub(records).saturating_mul(largest_bytes));
        if at_most < threshold || at_least >= threshold {
            return Ok(at_most);
        }
        let tally = self.measure(segment, live_indexes(segment, retained))?;
        segment.extent.lock().tally = tally;
        Ok(tally.bytes)
    }

    pub(super) fn measure(
        &self,
        segment: &Arc<Segment>,
        indexes: impl Iterator<Item = Index>,
    ) -> Result<Tally, LogError> {
        let mut cursor = Cursor::open(&*self.disk, segment)?;
        let mut tally = Tally::default();
        for index in indexes {
            let bytes = HEADER_BYTES + cursor.seek(index)?;
            if cursor.at.index == index {
                tally = Tally { records: tally.records + 1, bytes: tally.bytes + bytes };
            }
        }
        Ok(tally)
    }

    fn compact(self: &Arc<Self>, sources: &[Arc<Segment>], retained: &Retained) -> Result<(), LogError> {
        let mut packer = Packer::begin(self, sources[0].identity.first);
        let mut record = Vec::new();
        for source in sources {
            let mut cursor = Cursor::open(&*self.disk, source)?;
            for index in live_indexes(source, retained) {
                match cursor.read(index, &mut record) {
                    // An earlier checkpoint purged it.
                    Err(LogError::Missing(_)) => continue,
                    result => result?,
                }
                packer.put(index, &record)?;
            }
        }
        self.replace(sources, Some(packer.keep()?))?;
        self.reclaim(sources)
    }

    /// Durably takes segments, which are in order, out of the log, and puts another in their place.
    fn replace(&self, leaving: &[Arc<Segment>], coming: Option<Arc<Segment>>) -> Result<(), LogError> {
        if leaving.is_empty() {
            return Ok(());
        }
        let mut manifest = self.manifest.lock();
        self.tail.lock().check_running()?;
        let first_of = |segment: &Arc<Segment>| segment.identity.first;
        let mut segments = self.shelf.segments();
        segments.retain(|segment| leaving.binary_search_by_key(&first_of(segment), first_of).is_err());
        segments.extend(coming);
        segments.sort_by_key(first_of);
        self.or_stop(manifest.save(&segments))?;
        self.shelf.publish(segments, leaving);
        Ok(())
    }
}

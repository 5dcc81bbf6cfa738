//! Reads records: from memory before their commit, and afterwards through a cache that reads ahead.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use trunkline_store::{Index, LogError};

use crate::batch::Batch;
use crate::log::Shared;
use crate::session::Session;
use crate::statements;

const READ_AHEAD_BYTES: i64 = 128 << 10;
/// Room for some sixty backlogs that are drained at once.
const CACHE_BYTES_MAX: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Cache {
    by_last: BTreeMap<Index, Arc<Batch>>,
    /// The keys, oldest first.
    arrivals: VecDeque<Index>,
    bytes: usize,
}

impl Cache {
    fn find(&self, index: Index) -> Option<Arc<Batch>> {
        self.by_last.range(index..).next().map(|(_, batch)| batch.clone()).filter(|batch| batch.first <= index)
    }

    fn add(&mut self, batch: &Arc<Batch>) {
        if batch.bytes.len() > CACHE_BYTES_MAX / 4 || self.by_last.contains_key(&batch.last) {
            return;
        }
        self.by_last.insert(batch.last, batch.clone());
        self.arrivals.push_back(batch.last);
        self.bytes += batch.bytes.len();
        while self.bytes > CACHE_BYTES_MAX
            && let Some(oldest) = self.arrivals.pop_front().and_then(|last| self.by_last.remove(&last))
        {
            self.bytes -= oldest.bytes.len();
        }
    }
}

impl Shared {
    pub fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        record.clear();
        let tail = self.tail.lock();
        if let Some(found) = tail.open.record(index) {
            record.extend_from_slice(found);
            return Ok(());
        } else if index == 0 || index > tail.progress.appended {
            return Err(LogError::Missing(index));
        }
        let uncommitted = tail.sealed.iter().rfind(|batch| batch.first <= index).cloned();
        drop(tail);
        let cached = uncommitted.or_else(|| self.cache.lock().find(index));
        let batch = cached.map_or_else(|| self.load(index), Ok)?;
        record.extend_from_slice(batch.record(index).ok_or(LogError::Missing(index))?);
        Ok(())
    }

    fn load(&self, index: Index) -> Result<Arc<Batch>, LogError> {
        let mut session = self.reader.lock();
        let batches: Vec<_> = self.fetch(&mut session, index, READ_AHEAD_BYTES)?.into_iter().map(Arc::new).collect();
        let mut cache = self.cache.lock();
        batches.iter().for_each(|batch| cache.add(batch));
        // A successor may have purged the record, which is then no loss, and must not be reported as one.
        batches
            .into_iter()
            .next()
            .ok_or_else(|| self.tail.lock().check_running().err().unwrap_or(LogError::Missing(index)))
    }

    /// The batch that has `index` or else the next one, and those after it until there are `bytes`.
    pub fn fetch(&self, session: &mut Session, index: Index, bytes: i64) -> Result<Vec<Batch>, LogError> {
        let mut batches = Vec::new();
        for row in self.ask(session, statements::READ_BATCHES, &[&(index as i64), &bytes])? {
            let (first, last) = (row.get::<_, i64>(0) as u64, row.get::<_, i64>(1) as u64);
            match Batch::decode(first, last, row.get(2), row.get(3)) {
                Some(batch) => batches.push(batch),
                None if batches.is_empty() => {
                    let reason = format!("the row of the records {first} to {last} fails its checksum");
                    return Err(LogError::Damaged { place: self.link.address.to_string(), reason });
                }
                None => break,
            }
        }
        Ok(batches)
    }

    /// After rows have changed. It waits for a read that is under way, which may bring them as they were.
    pub fn forget_reads(&self) {
        let _session = self.reader.lock();
        *self.cache.lock() = Cache::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_rows_leave_the_cache_past_sixteen_megabytes() {
        let mut cache = Cache::default();
        let mut oldest_after = |index, size_bytes| {
            let mut row = Batch::default();
            (row.first, row.last, row.bytes) = (index, index, vec![0; size_bytes]);
            cache.add(&Arc::new(row));
            (1..=index).find(|index| cache.find(*index).is_some())
        };
        assert!((1..=16).all(|index| oldest_after(index, 1 << 20) == Some(1)));
        assert_eq!(oldest_after(17, 1), Some(2));
    }
}

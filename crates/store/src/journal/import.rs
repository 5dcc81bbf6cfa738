//! Takes another journal's checkpoint and records into new files, which then replace all of this one's in one step.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use super::checkpoint::{Draft, checkpoint_name};
use super::packer::Packer;
use super::segment::Segment;
use super::{Journal, Shared};
use crate::{Index, LogError, disk};

/// Dropping it unfinished leaves the journal as it was. No checkpoint can begin while it exists.
pub struct Import {
    shared: Arc<Shared>,
    checkpoint: Draft,
    segments: Vec<Arc<Segment>>,
    packer: Option<Packer>,
    /// `None` if the other journal has no checkpoint.
    replay_from: Option<Index>,
    last: Index,
}

impl Journal {
    pub fn begin_import(&self, replay_from: Option<Index>) -> Result<Import, LogError> {
        let (shared, checkpoint) = (self.shared.clone(), Draft::begin(&self.shared)?);
        Ok(Import { shared, checkpoint, segments: Vec::new(), packer: None, replay_from, last: 0 })
    }
}

impl Import {
    /// Takes the checkpoint's bytes.
    pub fn state(&mut self) -> &mut dyn Write {
        &mut self.checkpoint
    }

    /// Records come in ascending order, and from the checkpoint's `replay_from` on without a gap.
    pub fn put(&mut self, index: Index, record: &[u8]) -> Result<(), LogError> {
        if index <= self.last || index > self.through() + 1 {
            return Err(LogError::Missing(self.through() + 1));
        }
        let file_bytes = self.shared.tail.lock().pool.sizes.file_bytes;
        if let Some(full) = self.packer.take_if(|packer| packer.size() >= file_bytes) {
            self.segments.push(full.keep()?);
        }
        self.last = index;
        self.packer.get_or_insert_with(|| Packer::begin(&self.shared, index)).put(index, record)
    }

    /// The last index that the journal would have.
    pub fn through(&self) -> Index {
        self.last.max(self.replay_from.unwrap_or(1).saturating_sub(1))
    }

    /// Syncs what it has taken, so that `finish` has little left to write.
    pub fn sync(&mut self) -> Result<(), LogError> {
        self.segments.extend(self.packer.take().map(Packer::keep).transpose()?);
        Ok(())
    }

    /// Nobody may append meanwhile. `annex` is saved in the same step.
    pub fn finish(mut self, annex: Vec<u8>) -> Result<(), LogError> {
        self.sync()?;
        let (shared, through) = (self.shared.clone(), self.through());
        let checkpoint = self.replay_from.map(|replay_from| self.checkpoint.keep(replay_from)).transpose()?;
        let _housekeeping = shared.housekeeping.lock();
        let mut writer = shared.writer.lock();
        shared.drain(&mut writer, true)?;
        let mut manifest = shared.manifest.lock();
        let (leaving, coming) = (shared.shelf.segments(), std::mem::take(&mut self.segments));
        let previous = std::mem::replace(&mut manifest.checkpoint, checkpoint);
        manifest.annex = annex;
        shared.or_stop(manifest.save(&coming))?;
        shared.synced.store(through, Release);
        shared.shelf.publish(coming, &leaving);
        let replay_bytes = shared.or_stop(shared.shelf.bytes_from(&*shared.disk, manifest.replay_from()))?;
        let mut tail = shared.tail.lock();
        (tail.appended, tail.synced, tail.announced) = (through, through, through);
        tail.synced_bytes_since_checkpoint = replay_bytes;
        tail.pool.checkpoint_bytes = checkpoint.map_or(0, |entry| entry.file_bytes);
        tail.pool.records_since_checkpoint = through + 1 - manifest.replay_from();
        drop((tail, manifest, writer));
        previous.map_or(Ok(()), |entry| disk::remove(&*shared.disk, &checkpoint_name(entry.generation)))?;
        shared.reclaim(&leaving)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        // What cannot be removed now becomes a spare at the next start.
        if !self.segments.is_empty() && self.shared.tail.lock().stopped.is_none() {
            let _ = self.shared.reclaim(&self.segments);
        }
    }
}

//! Secures space for the pool, writes it out ahead of use, and lends it to checkpoints and compaction.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Shared;
use super::pool::{FILE_BYTES_MIN, Sizes, Space};
use super::segment::{Segment, segment_name};
use super::slot::{Slot, whole_pages};
use super::tail::Tail;
use crate::disk::{self, NamedFile, PAGE_BYTES};
use crate::{Claim, LogError};

/// How far ahead of the last record space is written out: 40 ms at 200 MB/s, and all that an idle start writes.
const PREPARED_AHEAD_BYTES: u64 = 8 << 20;

/// Batches this large spend their time on bytes and not on metadata, so writing zeros first would only halve the rate.
const STREAMING_BATCH_BYTES: u64 = 128 << 10;

/// How often a full disk is looked at again.
const RETRY: Duration = Duration::from_millis(200);

/// The right to create, resize and remove the pool's files.
pub struct Growth {
    pub next_file: u64,
}

impl Growth {
    pub fn new_file(&mut self) -> u64 {
        self.next_file += 1;
        self.next_file - 1
    }
}

impl Tail {
    fn unprepared(&self) -> Option<&Arc<Slot>> {
        self.pool.unprepared(PREPARED_AHEAD_BYTES).filter(|_| self.batch_bytes < STREAMING_BATCH_BYTES)
    }

    fn lacks_space(&self) -> bool {
        self.full || self.pool.secured_bytes() < self.pool.wanted_bytes()
    }

    pub(super) fn needs_space_work(&self) -> bool {
        self.unprepared().is_some() || (self.lacks_space() && self.pool.secured_when_short.is_none())
    }
}

impl Shared {
    /// The preparer thread.
    pub(super) fn run_preparer(&self) {
        loop {
            while self.tend_space() {}
            let mut tail = self.tail.lock();
            if tail.stopped.is_some() {
                return;
            } else if tail.lacks_space() {
                self.wake_preparer.wait_for(&mut tail, RETRY);
            } else if tail.unprepared().is_none() {
                self.wake_preparer.wait(&mut tail);
            }
        }
    }

    /// Secures or writes out some space. Returns whether it did.
    pub(super) fn tend_space(&self) -> bool {
        let tail = self.tail.lock();
        if tail.stopped.is_some() {
            return false;
        }
        let (lacks_space, unprepared) = (tail.lacks_space(), tail.unprepared().cloned());
        drop(tail);
        // An error here comes back to `append` when the space is really needed.
        if lacks_space && self.refill(&mut self.growth.lock()).unwrap_or(false) {
            return true;
        }
        unprepared.map(|slot| self.or_stop(slot.prepare())).is_some()
    }

    /// Brings the pool to the size that is wanted, as far as the disk allows. Returns whether it grew.
    pub(super) fn refill(&self, growth: &mut Growth) -> Result<bool, LogError> {
        let mut grew = false;
        loop {
            let mut tail = self.tail.lock();
            tail.check_running()?;
            let is_enough = tail.pool.secured_bytes() >= tail.pool.wanted_bytes();
            if is_enough {
                tail.pool.secured_when_short = None;
            }
            let surplus = tail.pool.trim();
            drop(tail);
            match surplus {
                Some(space) => self.release(space)?,
                None if !is_enough && self.grow(growth, 0)? => grew = true,
                None => break,
            }
        }
        let mut tail = self.tail.lock();
        tail.full = self.note_owed(&tail) > 0;
        Ok(grew)
    }

    /// Publishes what the reserve lacks before it has room for a small record.
    pub(super) fn note_owed(&self, tail: &Tail) -> u64 {
        let owed = (tail.pool.floor(Claim::Ordinary) + PAGE_BYTES as u64).saturating_sub(tail.pool.secured_bytes());
        self.disk.owed_bytes().store(owed, Relaxed);
        owed
    }

    /// Secures more space, with room for a batch of `batch_bytes` in one file. Returns whether the disk had any.
    pub(super) fn grow(&self, growth: &mut Growth, batch_bytes: u64) -> Result<bool, LogError> {
        let grew = match self.try_grow(growth, batch_bytes) {
            Err(LogError::Full) => false,
            result => result.map(|()| true)?,
        };
        let mut tail = self.tail.lock();
        if !grew {
            let secured = tail.pool.secured_bytes() + tail.pool.lent_bytes;
            tail.pool.secured_when_short.get_or_insert(secured);
        }
        self.note_owed(&tail);
        Ok(grew)
    }

    fn try_grow(&self, growth: &mut Growth, batch_bytes: u64) -> Result<(), LogError> {
        let free = whole_pages(disk::free_bytes(&*self.disk)?);
        let mut tail = self.tail.lock();
        let sizes = Sizes::new(self.segment_bytes, free);
        if sizes.file_bytes > tail.pool.sizes.file_bytes {
            tail.pool.sizes = sizes;
        }
        let pool = &tail.pool;
        let has_fit = batch_bytes == 0 || pool.active_fits(batch_bytes) || pool.spare_for(batch_bytes).is_some();
        let least = if has_fit { 0 } else { pool.capacity_for(pool.sector_bytes + batch_bytes) };
        let least = least.next_multiple_of(PAGE_BYTES as u64).max(FILE_BYTES_MIN);
        let most = pool.sizes.file_bytes.max(least);
        let last = pool.spares.back().filter(|last| last.capacity < most).cloned();
        // Each spare and each unwritten batch can become an entry, as can the new file and one being compacted.
        let entries = pool.spares.len() + tail.closed.len() + 3;
        drop(tail);

        if let Some(Space { slot, capacity }) = last {
            match grow_within(&slot, least.max(capacity + PAGE_BYTES as u64), most.min(capacity + free)) {
                Err(LogError::Full) => {}
                result => {
                    let capacity = result?;
                    let pool = &mut self.tail.lock().pool;
                    let mut spaces = pool.spares.iter_mut().chain(&mut pool.active);
                    if let Some(space) = spaces.find(|space| Arc::ptr_eq(&space.slot, &slot)) {
                        space.capacity = capacity;
                    }
                    return Ok(());
                }
            }
        }
        if free < least {
            return Err(LogError::Full);
        }
        self.manifest.lock().make_room(self.shelf.segments().len() + entries)?;
        let id = growth.new_file();
        NamedFile::create(&*self.disk, &segment_name(id))?;
        let space = Slot::open(&*self.disk, id, 0)
            .and_then(|slot| Ok(Space { capacity: grow_within(&slot, least, most.min(free))?, slot }))
            .or_else(|error| disk::remove(&*self.disk, &segment_name(id)).and(Err(error)))?;
        self.tail.lock().pool.spares.push_back(space);
        Ok(())
    }

    /// Shrinks a file to the capacity that the pool has left it.
    fn release(&self, Space { slot, capacity }: Space) -> Result<(), LogError> {
        slot.shrink(capacity)?;
        if capacity == 0 { disk::remove(&*self.disk, &segment_name(slot.id)) } else { Ok(()) }
    }

    /// Runs a write of housekeeping. If the disk is full, the reserve makes way for it.
    pub(super) fn with_room(
        &self,
        bytes: u64,
        mut write: impl FnMut() -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        self.tail.lock().check_running()?;
        let mut growth = None;
        let mut lending_helps = true;
        loop {
            match write() {
                Err(LogError::Full) if lending_helps => growth.get_or_insert_with(|| self.growth.lock()),
                result => return result,
            };
            let mut tail = self.tail.lock();
            let space = tail.pool.lend(bytes + PAGE_BYTES as u64).ok_or(LogError::Full)?;
            self.note_owed(&tail);
            drop(tail);
            self.release(space)?;
            // Where freed space goes to somebody else, the rest of the reserve is better kept for acknowledgements.
            lending_helps = disk::free_bytes(&*self.disk)? > 0;
        }
    }

    /// Recycles or deletes the files of segments that have left the manifest, and takes back what was lent.
    pub(super) fn reclaim(&self, segments: &[Arc<Segment>]) -> Result<(), LogError> {
        let tail = self.tail.lock();
        let file_bytes = tail.pool.sizes.file_bytes;
        self.note_owed(&tail);
        drop(tail);
        let is_written_out = |segment: &&Arc<Segment>| (file_bytes / 2..=file_bytes).contains(&segment.extent().end);
        let recycled = segments.iter().filter(|segment| segment.is_recyclable()).find(is_written_out);
        for segment in segments.iter().filter(|segment| !recycled.is_some_and(|kept| Arc::ptr_eq(kept, segment))) {
            disk::remove(&*self.disk, &segment.name())?;
        }
        let mut growth = self.growth.lock();
        if let Some(segment) = recycled {
            let slot = Slot::open(&*self.disk, segment.identity.file, segment.extent().end)?;
            match slot.grow(file_bytes) {
                Ok(()) => self.tail.lock().pool.spares.push_front(Space { capacity: slot.size(), slot }),
                Err(_) => disk::remove(&*self.disk, &segment.name())?,
            }
        }
        let mut tail = self.tail.lock();
        (tail.pool.lent_bytes, tail.pool.secured_when_short) = (0, None);
        drop(tail);
        self.wake_preparer.notify_one();
        self.refill(&mut growth).map(drop)
    }
}

/// Grows a file to the largest size in the range that it can have. Quotas and limits show only by trying.
fn grow_within(slot: &Slot, least: u64, most: u64) -> Result<u64, LogError> {
    let mut size = most;
    while size >= least {
        match slot.grow(size) {
            Err(LogError::Full) if size > least => size = least + whole_pages((size - least) / 2),
            result => return result.map(|()| size),
        }
    }
    Err(LogError::Full)
}

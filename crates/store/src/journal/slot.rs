//! A segment file whose space is secured: a spare, or the one being appended to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;

use super::segment::segment_name;
use crate::disk::{Aligned, NamedFile, PAGE_BYTES};
use crate::{Disk, LogError};

/// Zeros written at a time. A sync that arrives meanwhile queues behind them, and each piece costs the file system
/// one commit of its own.
const PREPARE_BYTES: u64 = 512 << 10;

pub struct Slot {
    pub id: u64,
    pub file: NamedFile,
    /// Zeros are written from here on. Everything before has been written, or belongs to the journal's writer.
    prepared: AtomicU64,
    /// The file's size. Held while zeros are written, so that they land on no record and grow no file.
    size: Mutex<u64>,
}

impl Slot {
    pub fn open(disk: &dyn Disk, id: u64, prepared: u64) -> Result<Arc<Self>, LogError> {
        let file = NamedFile::open_for_sectors(disk, &segment_name(id))?;
        let size = Mutex::new(whole_pages(file.size()?));
        Ok(Arc::new(Self { id, file, prepared: AtomicU64::new(whole_pages(prepared)), size }))
    }

    pub fn size(&self) -> u64 {
        *self.size.lock()
    }

    pub fn prepared(&self) -> u64 {
        self.prepared.load(SeqCst)
    }

    /// Keeps zeros away from the bytes before `end`.
    pub fn claim(&self, end: u64) {
        if end > self.prepared() {
            let _size = self.size.lock();
            self.prepared.fetch_max(end.next_multiple_of(PAGE_BYTES as u64), SeqCst);
        }
    }

    /// Writes out one more piece, since a sync of blocks that were only allocated also has to commit metadata.
    pub fn prepare(&self) -> Result<(), LogError> {
        let size = self.size.lock();
        let from = self.prepared();
        let bytes = size.saturating_sub(from).min(PREPARE_BYTES);
        let result = match bytes {
            0 => Err(LogError::Full),
            _ => self.file.write_synced(from, Aligned::zeroed(bytes as usize).bytes()),
        };
        match result {
            Ok(()) => self.prepared.store(from + bytes, SeqCst),
            // Preparation only saves time, so it gives way on a file system that needs new space to overwrite.
            Err(LogError::Full) => self.prepared.store(u64::MAX, SeqCst),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn grow(&self, to: u64) -> Result<(), LogError> {
        let mut size = self.size.lock();
        if to > *size {
            self.file.allocate(to)?;
            *size = to;
        }
        Ok(())
    }

    pub fn shrink(&self, to: u64) -> Result<(), LogError> {
        let mut size = self.size.lock();
        if to < *size {
            *size = to;
            self.file.truncate(to)?;
        }
        Ok(())
    }

    /// Ends preparation for good, and gives back the space after `end` unless it is little.
    pub fn finish(&self, end: u64) -> Result<(), LogError> {
        let size = self.size.lock();
        self.prepared.store(u64::MAX, SeqCst);
        let end = end.next_multiple_of(PAGE_BYTES as u64);
        let is_wasteful = size.saturating_sub(end) > *size / 32;
        drop(size);
        if is_wasteful { self.shrink(end) } else { Ok(()) }
    }
}

pub fn whole_pages(bytes: u64) -> u64 {
    bytes - bytes % PAGE_BYTES as u64
}

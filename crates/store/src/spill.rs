//! Scratch space for what does not fit in memory and need not outlive the process: one file, never synced.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::disk::{self, NamedFile};
use crate::preamble::{Kind, checksum};
use crate::write_behind::{Held, WriteBehind};
use crate::{Disk, LogError, RECORD_BYTES_MAX};

/// From this size on, asking whether there is room costs less than a write that fails.
const LARGE_BYTES: u64 = 1 << 20;
const NAME: &str = "spill";

/// Blobs take whole units, which keeps slivers out of the free list. The first unit holds the file's header.
const UNIT_BYTES: u64 = 256;

/// Free space goes back to the file system in aligned pieces of this size, so most drops make no system call.
const RELEASE_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub struct Spill {
    disk: Arc<dyn Disk>,
    /// Made by the first `put`, so that opening works on a full disk.
    heap: Arc<Mutex<Option<Arc<Heap>>>>,
    write_behind: Option<Arc<WriteBehind>>,
}

/// Bytes in the spill. Dropping it frees their space.
pub struct Blob(Whereabouts);

enum Whereabouts {
    Written(Extent),
    Deferred(Arc<Held>),
}

/// Bytes in the file.
pub(crate) struct Extent {
    heap: Arc<Heap>,
    offset: u64,
    bytes: u32,
    checksum: u32,
}

struct Heap {
    file: NamedFile,
    free: Mutex<FreeList>,
}

impl Spill {
    /// Discards what an earlier run left.
    pub fn open(disk: Arc<dyn Disk>) -> Result<Spill, LogError> {
        disk::remove(&*disk, NAME)?;
        Ok(Spill { disk, heap: Arc::default(), write_behind: None })
    }

    /// Lets [`Self::put_later`] use a thread, which starts when it is first needed.
    pub fn with_thread(self) -> Spill {
        Spill { write_behind: Some(Arc::new(WriteBehind::new(self.clone()))), ..self }
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Blob, LogError> {
        self.write(bytes).map(|extent| Blob(Whereabouts::Written(extent)))
    }

    /// Leaves the writing to the spill's thread. It gives the bytes back, for [`Self::put`], if there is none, if they
    /// are too few to be worth it, or if too much waits already.
    pub fn put_later(&self, bytes: Vec<u8>) -> Result<Blob, Vec<u8>> {
        match &self.write_behind {
            Some(write_behind) => write_behind.take(bytes).map(|held| Blob(Whereabouts::Deferred(held))),
            None => Err(bytes),
        }
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> Result<Extent, LogError> {
        let size_bytes = bytes.len() as u64;
        if size_bytes > RECORD_BYTES_MAX {
            return Err(LogError::RecordTooLarge { size_bytes, max_bytes: RECORD_BYTES_MAX });
        }
        let owed = self.disk.owed_bytes().load(Relaxed);
        if (owed > 0 || size_bytes >= LARGE_BYTES) && disk::free_bytes(&*self.disk)? < owed + size_bytes {
            return Err(LogError::Full);
        }
        let heap = self.heap()?;
        let offset = heap.free.lock().take(footprint(size_bytes));
        let extent = Extent { heap, offset, bytes: size_bytes as u32, checksum: checksum(0, offset, bytes) };
        extent.heap.file.write_at(offset, bytes)?;
        Ok(extent)
    }

    fn heap(&self) -> Result<Arc<Heap>, LogError> {
        let mut heap = self.heap.lock();
        if let Some(heap) = &*heap {
            return Ok(heap.clone());
        }
        let file = NamedFile::create(&*self.disk, NAME)?;
        file.write_at(0, &Kind::Spill.preamble(0))?;
        let free = Mutex::new(FreeList { end: UNIT_BYTES, ..FreeList::default() });
        Ok(heap.insert(Arc::new(Heap { file, free })).clone())
    }
}

fn footprint(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(UNIT_BYTES)
}

impl Blob {
    pub fn len(&self) -> usize {
        match &self.0 {
            Whereabouts::Written(extent) => extent.bytes as usize,
            Whereabouts::Deferred(held) => held.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the contents of `bytes` with the blob's.
    pub fn read(&self, bytes: &mut Vec<u8>) -> Result<(), LogError> {
        match &self.0 {
            Whereabouts::Written(extent) => extent.read(bytes),
            Whereabouts::Deferred(held) => held.read(bytes),
        }
    }
}

impl Extent {
    pub fn read(&self, bytes: &mut Vec<u8>) -> Result<(), LogError> {
        bytes.resize(self.bytes as usize, 0);
        self.heap.file.read_at(self.offset, bytes)?;
        if checksum(0, self.offset, bytes) != self.checksum {
            bytes.clear();
            return Err(self.heap.file.damaged(self.offset, "a blob fails its checksum"));
        }
        Ok(())
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Blob({} bytes)", self.len())
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        let own_end = self.offset + footprint(self.bytes.into());
        // The lock is held throughout, or the space could be handed out and written before it is released.
        let mut free = self.heap.free.lock();
        let (start, end) = free.give(self.offset, own_end);
        let file = &self.heap.file.raw;
        // Where releasing fails, the space is still used again by later blobs.
        if start == free.end {
            if start / RELEASE_BYTES < end / RELEASE_BYTES {
                let _ = file.truncate(start);
            }
            return;
        }
        let from = start.next_multiple_of(RELEASE_BYTES).max(self.offset - self.offset % RELEASE_BYTES);
        let to = (end - end % RELEASE_BYTES).min(own_end.next_multiple_of(RELEASE_BYTES));
        if from < to {
            let _ = file.punch(from, to - from);
        }
    }
}

/// The gaps before `end`. No two are adjacent.
#[derive(Default)]
struct FreeList {
    end: u64,
    by_offset: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
}

impl FreeList {
    /// Takes from the smallest gap that fits, or else from the end.
    fn take(&mut self, bytes: u64) -> u64 {
        let Some(&(size, offset)) = self.by_size.range((bytes, 0)..).next() else {
            self.end += bytes;
            return self.end - bytes;
        };
        self.remove(offset);
        if size > bytes {
            self.insert(offset + bytes, size - bytes);
        }
        offset
    }

    /// Frees a range, and returns it joined with the gaps on either side.
    fn give(&mut self, mut start: u64, mut end: u64) -> (u64, u64) {
        let before = self.by_offset.range(..start).next_back();
        if let Some((&offset, _)) = before.filter(|&(offset, size)| offset + size == start) {
            start -= self.remove(offset);
        }
        end += self.remove(end);
        if end == self.end {
            self.end = start;
        } else {
            self.insert(start, end - start);
        }
        (start, end)
    }

    fn insert(&mut self, offset: u64, size: u64) {
        self.by_offset.insert(offset, size);
        self.by_size.insert((size, offset));
    }

    /// Removes the gap at `offset`, if there is one, and returns its size.
    fn remove(&mut self, offset: u64) -> u64 {
        let size = self.by_offset.remove(&offset).unwrap_or(0);
        self.by_size.remove(&(size, offset));
        size
    }
}

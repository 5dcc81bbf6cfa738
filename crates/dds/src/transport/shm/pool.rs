//! The memory that one writer lends. Its readers can map it only for reading.
#![allow(unsafe_code)]

use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use trunkline_rtps::SharedBytes;

use super::segment::{Access, Segment};

/// Each slab is as large as all before it, within these bounds, so that there are few.
const SLAB_BYTES_MIN: usize = 256 << 10;
pub const SLAB_BYTES_MAX: usize = 256 << 20;
const CACHE_LINE_BYTES: usize = 64;
const PAGE_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Slab {
    pub id: u64,
    pub file: OwnedFd,
    segment: Segment,
}

#[derive(Debug)]
pub struct Pool {
    /// Where in its slot a payload begins, so that the value after its head is aligned.
    lead_bytes: usize,
    payload_bytes: usize,
    slot_bytes: usize,
    /// The free slots, the last used on top, and the size of all slabs.
    free: Mutex<(Vec<FreeSlot>, usize)>,
}

/// A slab, and where in it the payload begins.
type FreeSlot = (Arc<Slab>, usize);

impl Pool {
    pub fn new(head_bytes: usize, payload_bytes: usize, alignment: usize) -> Option<Arc<Self>> {
        let alignment = Some(alignment.max(CACHE_LINE_BYTES)).filter(|&alignment| alignment <= PAGE_BYTES)?;
        let lead_bytes = head_bytes.next_multiple_of(alignment) - head_bytes;
        let slot_bytes = (lead_bytes + payload_bytes).next_multiple_of(alignment);
        Some(Arc::new(Self { lead_bytes, payload_bytes, slot_bytes, free: Mutex::default() }))
    }

    /// `None` if the system gives no more.
    #[inline]
    pub fn take(self: &Arc<Self>) -> Option<Chunk> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let (free, total_bytes) = &mut *self.free.lock();
        if free.is_empty() {
            let slots = ((*total_bytes).clamp(SLAB_BYTES_MIN, SLAB_BYTES_MAX) / self.slot_bytes).max(1);
            let created = Segment::create("trunkline-dds-samples", slots * self.slot_bytes, Access::Read);
            let (segment, file) =
                created.inspect_err(|error| tracing::debug!(%error, "cannot lend shared memory")).ok()?;
            *total_bytes += segment.size();
            let slab = Arc::new(Slab { id: LAST_ID.fetch_add(1, Ordering::Relaxed), file, segment });
            free.extend((0..slots).rev().map(|slot| (slab.clone(), slot * self.slot_bytes + self.lead_bytes)));
        }
        let (slab, start) = free.pop()?;
        Some(Chunk { slab, range: start..start + self.payload_bytes, pool: Arc::downgrade(self) })
    }
}

/// One slot. It is free again when the history, the local readers and every peer have let it go.
#[derive(Debug)]
pub struct Chunk {
    pub(super) slab: Arc<Slab>,
    pub(super) range: Range<usize>,
    pool: Weak<Pool>,
}

impl Chunk {
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: a slot has one chunk at a time, and one that is lent to a peer is in an `Arc` until it is returned.
        unsafe { self.slab.segment.slice_mut(&self.range) }
    }
}

impl SharedBytes for Chunk {
    #[inline]
    fn bytes(&self) -> &[u8] {
        // SAFETY: only `bytes_mut` writes to the slot, since the slab is sealed against all other mappings.
        unsafe { self.slab.segment.slice(&self.range) }
    }
}

impl Drop for Chunk {
    #[inline]
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.free.lock().0.push((self.slab.clone(), self.range.start));
        }
    }
}

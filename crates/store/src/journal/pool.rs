//! Accounts for secured space: the rest of the active segment and the spares. The reserve is a floor under their
//! sum, not a file. There is no I/O here.

use std::collections::VecDeque;
use std::sync::Arc;

use super::slot::{Slot, whole_pages};
use crate::Claim;
use crate::disk::PAGE_BYTES;

/// The smallest file worth having: a header, some batches and a closing mark.
pub const FILE_BYTES_MIN: u64 = 4 * PAGE_BYTES as u64;

/// What a new record may add to the room for checkpoints: up to 8 bytes, in the next one and in the one after.
const CHECKPOINT_BYTES_PER_RECORD: u64 = 16;

#[derive(Clone, Copy)]
pub struct Sizes {
    /// A new segment file. Two of them, the reserve within, stay under twice `segment_bytes`.
    pub file_bytes: u64,
    /// The room for one compaction, and so the most that is merged into one file.
    pub compaction_bytes: u64,
    /// The room for reserved records between two checkpoints of a full disk.
    pub reserved_bytes: u64,
}

impl Sizes {
    /// `disk_bytes` is what the journal has or could get. On a small disk everything shrinks with it.
    pub fn new(segment_bytes: u64, disk_bytes: u64) -> Self {
        let file_bytes = whole_pages((segment_bytes / 4 * 3).min(disk_bytes / 16)).max(FILE_BYTES_MIN);
        let share = |percent: u64| (segment_bytes / 100 * percent).clamp(FILE_BYTES_MIN, file_bytes);
        Self { file_bytes, compaction_bytes: share(45), reserved_bytes: share(15) }
    }
}

#[derive(Clone)]
pub struct Space {
    pub slot: Arc<Slot>,
    pub capacity: u64,
}

pub struct Pool {
    pub sizes: Sizes,
    pub sector_bytes: u64,
    pub active: Option<Space>,
    /// Where the next byte goes in the active segment.
    pub offset: u64,
    /// Used from the front; grown, lent and trimmed at the back.
    pub spares: VecDeque<Space>,
    pub checkpoint_bytes: u64,
    pub records_since_checkpoint: u64,
    /// Given to the checkpoint or compaction in progress.
    pub lent_bytes: u64,
    /// What was secured when the disk was first found full after a checkpoint or a start.
    pub secured_when_short: Option<u64>,
}

impl Pool {
    pub fn new(sizes: Sizes, sector_bytes: u64) -> Self {
        Self {
            sizes,
            sector_bytes,
            active: None,
            offset: 0,
            spares: VecDeque::new(),
            checkpoint_bytes: 0,
            records_since_checkpoint: 0,
            lent_bytes: 0,
            secured_when_short: None,
        }
    }

    fn spare_bytes(&self) -> u64 {
        self.spares.iter().map(|spare| spare.capacity).sum()
    }

    pub fn secured_bytes(&self) -> u64 {
        self.spare_bytes() + self.active.as_ref().map_or(0, |active| active.capacity - self.offset)
    }

    /// What must stay secured after a record of that claim.
    pub fn floor(&self, claim: Claim) -> u64 {
        let housekeeping = self.sizes.compaction_bytes
            + self.checkpoint_bytes
            + self.records_since_checkpoint * CHECKPOINT_BYTES_PER_RECORD;
        match claim {
            Claim::Ordinary => housekeeping + self.sizes.reserved_bytes,
            // However short the reserve has fallen, some acknowledgements get in, or nothing could ever drain.
            Claim::Reserved => {
                let bearable = self.secured_when_short.map_or(u64::MAX, |secured| secured / 8 * 7);
                housekeeping.min(bearable).saturating_sub(self.lent_bytes)
            }
        }
    }

    /// What the background keeps secured, so that `append` seldom has to.
    pub fn wanted_bytes(&self) -> u64 {
        self.floor(Claim::Ordinary) + (self.sizes.file_bytes / 8).max(PAGE_BYTES as u64)
    }

    /// The capacity that frames up to `end` need: their padding, and a sector for the closing mark.
    pub fn capacity_for(&self, end: u64) -> u64 {
        (end + 2 * self.sector_bytes - 1) & !(self.sector_bytes - 1)
    }

    pub fn active_fits(&self, bytes: u64) -> bool {
        self.active.as_ref().is_some_and(|active| self.capacity_for(self.offset + bytes) <= active.capacity)
    }

    /// The spare in which a batch of that size would start a new segment.
    pub fn spare_for(&self, bytes: u64) -> Option<usize> {
        let capacity = self.capacity_for(self.sector_bytes + bytes);
        self.spares.iter().position(|spare| spare.capacity >= capacity)
    }

    /// Makes a spare the active segment, if that leaves the claim's floor.
    pub fn roll(&mut self, claim: Claim, bytes: u64) -> bool {
        let Some(position) = self.spare_for(bytes) else { return false };
        if self.spare_bytes() < self.sector_bytes + bytes + self.floor(claim) {
            return false;
        }
        self.active = self.spares.remove(position);
        self.offset = self.sector_bytes;
        true
    }

    /// Gives up about `bytes`. Returns the file to shrink, with its new capacity.
    pub fn lend(&mut self, bytes: u64) -> Option<Space> {
        let in_use = self.capacity_for(self.offset + self.sector_bytes).next_multiple_of(PAGE_BYTES as u64);
        let (space, least) = match self.spares.back_mut() {
            Some(spare) => (spare, 0),
            None => (self.active.as_mut().filter(|active| active.capacity > in_use)?, in_use),
        };
        let kept = Some(whole_pages(space.capacity.saturating_sub(bytes))).filter(|&kept| kept >= FILE_BYTES_MIN);
        let kept = kept.unwrap_or(0).max(least);
        self.lent_bytes += space.capacity - kept;
        space.capacity = kept;
        if kept == 0 { self.spares.pop_back() } else { Some(space.clone()) }
    }

    /// Gives up a spare that is not needed, or the part of one that was grown for a large record in vain.
    pub fn trim(&mut self) -> Option<Space> {
        let surplus = self.secured_bytes().saturating_sub(self.wanted_bytes());
        let is_only = self.spares.len() == 1;
        let last = self.spares.back_mut()?;
        if (last.capacity <= surplus && !is_only) || last.capacity < FILE_BYTES_MIN {
            return self.spares.pop_back().map(|spare| Space { capacity: 0, ..spare });
        }
        let kept = last.capacity.saturating_sub(whole_pages(surplus)).max(self.sizes.file_bytes);
        (last.capacity > kept).then(|| {
            last.capacity = kept;
            last.clone()
        })
    }

    /// The file to write out next, so that `ahead` bytes after the last record are ready.
    pub fn unprepared(&self, ahead: u64) -> Option<&Arc<Slot>> {
        let mut ahead = ahead;
        for (space, from) in
            self.active.iter().map(|active| (active, self.offset)).chain(self.spares.front().zip(Some(0)))
        {
            if space.slot.prepared() < space.capacity.min(from + ahead) {
                return Some(&space.slot);
            }
            ahead = ahead.saturating_sub(space.capacity - from);
        }
        None
    }
}

//! Reads all that can be read of one segment, and finds its way back to the records after a fault.

use std::ops::Range;

use super::frame::{Frame, HEADER_BYTES, WORD_BYTES, batch_header, record_header};
use super::segment::{Extent, Identity, Mark};
use super::survey::Fault;
use crate::disk::PAGE_BYTES;
use crate::preamble::{checksum, u32_at};
use crate::{Index, LogError};

/// Bodies can look like the headers of long records. Past this many times the segment's size in wasted checksums,
/// the search after a fault considers only short ones.
const SEARCH_EFFORT: u64 = 16;
const SHORT_RECORD_BYTES: u64 = 4096;
/// Where more indexes than this are possible, one fits by chance too often, and the next record must agree.
const INDEXES_UNCONFIRMED_MAX: u64 = 1 << 16;

pub type Visitor<'a> = dyn FnMut(Index, &[u8]) -> Result<(), LogError> + 'a;

pub struct Scan<'a> {
    pub place: &'a str,
    pub bytes: &'a [u8],
    pub identity: Identity,
    pub extent: Extent,
}

impl Scan<'_> {
    pub fn run(&self, faults: &mut Vec<Fault>, visit: &mut Visitor<'_>) -> Result<(), LogError> {
        let Extent { sealed, next, end: vouched_end, .. } = self.extent;
        let size = self.bytes.len() as u64;
        let is_cut = size < vouched_end || !(sealed || size.is_multiple_of(PAGE_BYTES as u64));
        let last_batch = if sealed { None } else { self.last_batch() };
        let next = if sealed { next } else { Index::MAX };
        let fault = |offset, reason: &str, lost| Fault::damage(self.place, offset, reason).losing(lost);
        let mut at = Mark { index: self.identity.first, offset: self.identity.alignment };
        // `sound` is just after the last record that passed its checksum. Other frames have none.
        let (mut sound, mut is_in_batch, mut effort) = (at, false, SEARCH_EFFORT * size);
        let mut unresolved = None;
        while at.offset < self.end() {
            match self.step(at) {
                Ok((frame, after)) => {
                    is_in_batch = !matches!(frame, Frame::End);
                    if let Frame::Record(_) = frame {
                        visit(at.index, &self.bytes[(at.offset + HEADER_BYTES) as usize..after.offset as usize])?;
                        sound = after;
                    }
                    at = after;
                }
                Err(_) if !sealed && at.offset >= vouched_end && last_batch.is_none_or(|last| last <= at.offset) => {
                    if !is_cut && (is_in_batch || self.step(Mark { offset: at.offset + HEADER_BYTES, ..at }).is_ok()) {
                        faults.push(Fault::torn_tail(self.place, at.offset));
                    }
                    break;
                }
                Err(reason) => {
                    let search_end = last_batch.map_or(self.end(), |last| last + HEADER_BYTES + 1);
                    let Some(found) = self.find_record(sound, at, search_end, next, &mut effort) else {
                        unresolved = Some(reason);
                        break;
                    };
                    faults.push(fault(at.offset.min(found.offset), reason, sound.index..found.index));
                    at = found;
                }
            }
        }
        if is_cut {
            faults.push(fault(size, "the file is cut short", sound.index..next));
        } else if let Some(reason) = unresolved {
            faults.push(fault(at.offset, reason, sound.index..next));
        } else if sound.index < next && next != Index::MAX {
            faults.push(fault(sound.offset, "the records end early", sound.index..next));
        }
        Ok(())
    }

    fn end(&self) -> u64 {
        (self.bytes.len() as u64).min(if self.extent.sealed { self.extent.end } else { u64::MAX })
    }

    fn get(&self, offset: u64, bytes: u64) -> Option<&[u8]> {
        self.bytes[..self.end() as usize].get(offset as usize..(offset + bytes) as usize)
    }

    pub fn frame_at(&self, offset: u64) -> Option<Frame> {
        Frame::decode(u32_at(self.get(offset, WORD_BYTES)?, 0))
    }

    pub fn has_batch_at(&self, offset: u64) -> bool {
        self.frame_at(offset).is_some()
            && self.get(offset, HEADER_BYTES) == Some(&batch_header(self.identity.generation, offset))
    }

    fn last_batch(&self) -> Option<u64> {
        let alignment = self.identity.alignment;
        (1..=self.end() / alignment).rev().map(|sector| sector * alignment).find(|&offset| self.has_batch_at(offset))
    }

    /// Checks the frame at a mark, and gives the mark after it.
    fn step(&self, Mark { index, offset }: Mark) -> Result<(Frame, Mark), &'static str> {
        const INVALID: &str = "an invalid frame";
        let frame = self.frame_at(offset).ok_or(INVALID)?;
        let (indexes, offset) = match frame {
            Frame::Record(bytes) => {
                let whole = self.get(offset, HEADER_BYTES + u64::from(bytes)).ok_or("a record of impossible length")?;
                let (header, record) = whole.split_at(HEADER_BYTES as usize);
                if header != record_header(self.identity.generation, index, record) {
                    return Err("a record fails its checksum");
                }
                (1, offset + whole.len() as u64)
            }
            Frame::Skip(indexes) if self.identity.packed => (indexes.into(), offset + WORD_BYTES),
            Frame::Batch if self.has_batch_at(offset) => (0, offset + HEADER_BYTES),
            Frame::End if !self.identity.packed => (0, (offset + WORD_BYTES).next_multiple_of(self.identity.alignment)),
            _ => return Err(INVALID),
        };
        Ok((frame, Mark { index: index + indexes, offset }))
    }

    /// The first whole record after `sound`, given that the frame at `bad` is not what it should be.
    fn find_record(&self, sound: Mark, bad: Mark, search_end: u64, next: Index, effort: &mut u64) -> Option<Mark> {
        // Mostly the damage is in a body, whose length then leads to the next record.
        let by_length = match self.frame_at(bad.offset) {
            Some(Frame::Record(bytes)) => Some(bad.offset + HEADER_BYTES + u64::from(bytes)),
            _ => None,
        };
        let after = by_length.and_then(|offset| self.record_from(Mark { index: bad.index + 1, offset }));
        after.or_else(|| {
            (sound.offset..search_end).find_map(|offset| {
                let Frame::Record(bytes) = self.frame_at(offset)? else { return None };
                let (bytes, end) = (u64::from(bytes), offset + HEADER_BYTES + u64::from(bytes));
                if (end != self.end() && self.frame_at(end).is_none()) || bytes > SHORT_RECORD_BYTES.max(*effort) {
                    return None;
                }
                *effort = effort.saturating_sub(bytes);
                let passed = if self.identity.packed { Index::MAX } else { (offset - sound.offset) / HEADER_BYTES + 1 };
                let indexes = sound.index..next.min(sound.index.saturating_add(passed));
                let index = self.index_at(offset, &indexes)?;
                let is_sure = indexes.end - indexes.start <= INDEXES_UNCONFIRMED_MAX
                    || index + 1 == next
                    || self.record_from(Mark { index: index + 1, offset: end }).is_some();
                is_sure.then_some(Mark { index, offset })
            })
        })
    }

    /// The next record, if it and the frames before it are whole.
    fn record_from(&self, mut at: Mark) -> Option<Mark> {
        loop {
            match self.step(at).ok()? {
                (Frame::Record(_), _) => return Some(at),
                (_, after) => at = after,
            }
        }
    }

    /// No index is stored, but a checksum is linear, so it gives away the low half of the one that it covers.
    pub fn index_at(&self, offset: u64, indexes: &Range<Index>) -> Option<Index> {
        let Frame::Record(bytes) = self.frame_at(offset)? else { return None };
        let (header, record) = self.get(offset, HEADER_BYTES + u64::from(bytes))?.split_at(HEADER_BYTES as usize);
        let solve = |high: u64| {
            let difference = u32_at(header, 4) ^ checksum(self.identity.generation, high << 32, record);
            high << 32 | u64::from(rewind(difference, size_of::<Index>() + record.len()))
        };
        (indexes.start >> 32..=indexes.end >> 32).take(2).map(solve).find(|index| indexes.contains(index))
    }
}

/// Undoes what `bytes` zeros do to a CRC32C register: divides it by x to the power of their bits.
fn rewind(mut register: u32, bytes: usize) -> u32 {
    const POLYNOMIAL: u32 = 0x82F6_3B78;
    const INVERSE_OF_X: u32 = (POLYNOMIAL ^ 1 << 31) << 1 | 1;
    let multiply = |left: u32, mut right: u32| {
        (0..32).rev().fold(0, |product, bit| {
            let term = if left >> bit & 1 == 1 { right } else { 0 };
            right = right >> 1 ^ if right & 1 == 1 { POLYNOMIAL } else { 0 };
            product ^ term
        })
    };
    let (mut power, mut bits) = (INVERSE_OF_X, 8 * bytes);
    while bits > 0 {
        if bits & 1 == 1 {
            register = multiply(register, power);
        }
        (power, bits) = (multiply(power, power), bits >> 1);
    }
    register
}

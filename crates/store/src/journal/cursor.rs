//! Walks the frames of one segment through a read-ahead window.

use std::sync::Arc;

use super::frame::{Frame, HEADER_BYTES, RECORD_BYTES_MAX, WORD_BYTES, batch_header, record_header};
use super::segment::{MARK_STRIDE_BYTES, Mark, Segment};
use crate::disk::NamedFile;
use crate::preamble::u32_at;
use crate::{Disk, Index, LogError};

/// The read-ahead of a run of reads. A larger record goes straight to the caller's buffer.
const WINDOW_BYTES: u64 = 128 << 10;

pub struct Cursor {
    pub segment: Arc<Segment>,
    pub file: NamedFile,
    pub at: Mark,
    /// The segment's extent when last looked at. Nothing beyond it is read, since it may still change.
    pub next: Index,
    pub end: u64,
    window: Vec<u8>,
    window_offset: u64,
    mark_due: u64,
}

impl Cursor {
    pub fn open(disk: &dyn Disk, segment: &Arc<Segment>) -> Result<Self, LogError> {
        NamedFile::open(disk, &segment.name()).map(|file| Self::on(file, segment))
    }

    pub fn on(file: NamedFile, segment: &Arc<Segment>) -> Self {
        let extent = segment.extent();
        Self {
            segment: segment.clone(),
            file,
            at: segment.mark_before(0),
            next: extent.next,
            end: extent.end,
            window: Vec::new(),
            window_offset: 0,
            mark_due: 0,
        }
    }

    /// Replaces `record` with the record of that index.
    pub fn read(&mut self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        let bytes = self.seek(index)?;
        // A gap is believed only once the record after it has passed its checksum.
        let found = self.take(bytes, record)?;
        if found.index == index { Ok(()) } else { Err(LogError::Missing(index)) }
    }

    /// Moves to the first record from `index` on, and returns its length.
    pub fn seek(&mut self, index: Index) -> Result<u64, LogError> {
        if index >= self.next {
            let extent = self.segment.extent();
            (self.next, self.end) = (extent.next, extent.end);
            if index >= self.next {
                return Err(LogError::Missing(index));
            }
        }
        if index != self.at.index {
            let mark = self.segment.mark_before(index);
            if index < self.at.index || mark.offset > self.at.offset {
                self.at = mark;
            }
        }
        loop {
            if self.at.offset >= self.mark_due {
                self.mark_due = self.segment.offer_mark(self.at);
            }
            let bytes = self.next_record()?;
            if self.at.index >= index {
                return Ok(bytes);
            }
            self.pass(bytes);
        }
    }

    /// Passes other frames up to the next record, and returns its length.
    pub fn next_record(&mut self) -> Result<u64, LogError> {
        let identity = self.segment.identity;
        loop {
            let offset = self.at.offset;
            match Frame::decode(u32_at(self.peek(WORD_BYTES)?, 0)) {
                Some(Frame::Record(bytes)) => {
                    let bytes = u64::from(bytes);
                    if bytes > RECORD_BYTES_MAX || offset + HEADER_BYTES + bytes > self.end {
                        return Err(self.file.damaged(offset, "a record of impossible length"));
                    }
                    return Ok(bytes);
                }
                Some(Frame::Skip(indexes)) if identity.packed => {
                    self.at = Mark { index: self.at.index + u64::from(indexes), offset: offset + WORD_BYTES };
                }
                Some(Frame::Batch) if self.peek(HEADER_BYTES)? == batch_header(identity.generation, offset) => {
                    self.at.offset += HEADER_BYTES;
                }
                Some(Frame::End) => self.at.offset = (offset + WORD_BYTES).next_multiple_of(identity.alignment),
                _ => return Err(self.file.damaged(offset, "an invalid frame")),
            }
        }
    }

    /// Reads and checks the record that `next_record` found, and returns where it was.
    pub fn take(&mut self, bytes: u64, record: &mut Vec<u8>) -> Result<Mark, LogError> {
        let at = self.at;
        let mut header = [0; HEADER_BYTES as usize];
        record.clear();
        if HEADER_BYTES + bytes <= WINDOW_BYTES {
            let (head, body) = self.peek(HEADER_BYTES + bytes)?.split_at(header.len());
            header.copy_from_slice(head);
            record.extend_from_slice(body);
        } else {
            header.copy_from_slice(self.peek(HEADER_BYTES)?);
            record.resize(bytes as usize, 0);
            self.file.read_at(at.offset + HEADER_BYTES, record)?;
        }
        if header != record_header(self.segment.identity.generation, at.index, record) {
            record.clear();
            return Err(self.file.damaged(at.offset, "a record fails its checksum"));
        }
        self.pass(bytes);
        Ok(at)
    }

    fn pass(&mut self, bytes: u64) {
        self.at = Mark { index: self.at.index + 1, offset: self.at.offset + HEADER_BYTES + bytes };
    }

    /// The bytes at the cursor, which does not move.
    pub fn peek(&mut self, bytes: u64) -> Result<&[u8], LogError> {
        let offset = self.at.offset;
        let window_end = self.window_offset + self.window.len() as u64;
        if offset < self.window_offset || offset + bytes > window_end {
            if offset + bytes > self.end {
                return Err(self.file.damaged(offset, "the records end early"));
            }
            let is_run =
                !self.window.is_empty() && (self.window_offset..window_end + MARK_STRIDE_BYTES).contains(&offset);
            let ahead = if is_run { WINDOW_BYTES } else { MARK_STRIDE_BYTES.max(bytes) };
            self.window.resize(ahead.min(self.end - offset) as usize, 0);
            self.window_offset = offset;
            self.file.read_at(offset, &mut self.window).inspect_err(|_| self.window.clear())?;
        }
        Ok(&self.window[(offset - self.window_offset) as usize..][..bytes as usize])
    }
}

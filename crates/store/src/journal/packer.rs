//! Writes a packed segment: records in ascending order, with gaps and without batches.

use std::sync::Arc;

use super::Shared;
use super::frame::{Frame, SKIP_MAX, record_header};
use super::new_file::NewFile;
use super::segment::{Extent, Identity, Mark, Segment, segment_name};
use crate::preamble::{Kind, PREAMBLE_BYTES};
use crate::{Index, LogError};

pub struct Packer {
    segment: Arc<Segment>,
    extent: Extent,
    output: NewFile,
}

impl Packer {
    pub fn begin(shared: &Arc<Shared>, first: Index) -> Self {
        let file = shared.growth.lock().new_file();
        let generation = shared.manifest.lock().new_generation();
        let identity = Identity { file, generation, first, alignment: PREAMBLE_BYTES as u64, packed: true };
        let extent = Extent { sealed: true, ..Extent::empty(&identity) };
        let output = NewFile::new(shared, segment_name(file), &Kind::Segment.preamble(generation));
        Self { segment: Segment::new(identity, extent), extent, output }
    }

    pub fn size(&self) -> u64 {
        self.output.size()
    }

    pub fn put(&mut self, index: Index, record: &[u8]) -> Result<(), LogError> {
        while self.extent.next < index {
            let gap = (index - self.extent.next).min(SKIP_MAX);
            self.output.put(&Frame::Skip(gap as u32).word())?;
            self.extent.next += gap;
        }
        let at = Mark { index, offset: self.output.size() };
        self.segment.offer_mark(at);
        self.extent.add(at, record.len());
        self.output.put(&record_header(self.segment.identity.generation, index, record))?;
        self.output.put(record)
    }

    /// Makes the file durable. It is for the caller to put it in the manifest.
    pub fn keep(self) -> Result<Arc<Segment>, LogError> {
        self.output.keep()?;
        *self.segment.extent.lock() = self.extent;
        Ok(self.segment)
    }
}

//! Copies the whole records of a damaged journal into a new one, where they keep their indexes.

use std::borrow::Cow;
use std::sync::Arc;

use super::frame::{Frame, SKIP_MAX, record_header};
use super::manifest::Manifest;
use super::segment::{Extent, Identity, Mark, Segment, segment_name};
use super::survey::{Reporter, Survey, survey};
use crate::disk::NamedFile;
use crate::preamble::{Kind, PREAMBLE_BYTES};
use crate::{Disk, Index, LogError, Retained};

const SEGMENT_BYTES: usize = 16 << 20;

/// Also gives the indexes that `target` now has. It has gaps and no checkpoint, so it cannot be replayed as it is.
pub fn rescue(source: &dyn Disk, target: &dyn Disk, report: &mut Reporter<'_>) -> Result<(Survey, Retained), LogError> {
    rescue_with(source, target, report, &mut |_, record| record.into())
}

/// Gives what is to be saved in place of a record.
type Resolver<'a> = dyn for<'r> FnMut(Index, &'r [u8]) -> Cow<'r, [u8]> + 'a;

pub(crate) fn rescue_with(
    source: &dyn Disk,
    target: &dyn Disk,
    report: &mut Reporter<'_>,
    resolve: &mut Resolver<'_>,
) -> Result<(Survey, Retained), LogError> {
    let (mut manifest, segments) = Manifest::load(target, false)?;
    manifest.complete(target)?;
    let (mut output, mut saved) = (Output { target, manifest, segments, bytes: Vec::new() }, Retained::new());
    let found = survey(source, report, &mut |index, record| {
        saved.insert(index);
        output.put(index, &resolve(index, record))
    })?;
    output.write_segment()?;
    crate::disk::sync_directory(target)?;
    output.manifest.save(&output.segments)?;
    Ok((found, saved))
}

struct Output<'a> {
    target: &'a dyn Disk,
    manifest: Manifest,
    segments: Vec<Arc<Segment>>,
    /// The last segment, until it is written.
    bytes: Vec<u8>,
}

impl Output<'_> {
    fn put(&mut self, index: Index, record: &[u8]) -> Result<(), LogError> {
        if self.bytes.is_empty() {
            let (file, generation) = (self.segments.len() as u64 + 1, self.manifest.new_generation());
            let identity = Identity { file, generation, first: index, alignment: PREAMBLE_BYTES as u64, packed: true };
            self.segments.push(Segment::new(identity, Extent { sealed: true, ..Extent::empty(&identity) }));
            self.bytes.extend(Kind::Segment.preamble(generation));
        }
        let segment = &self.segments[self.segments.len() - 1];
        let mut extent = segment.extent.lock();
        for from in (extent.next..index).step_by(SKIP_MAX as usize) {
            self.bytes.extend(Frame::Skip((index - from).min(SKIP_MAX) as u32).word());
        }
        extent.add(Mark { index, offset: self.bytes.len() as u64 }, record.len());
        drop(extent);
        self.bytes.extend(record_header(segment.identity.generation, index, record));
        self.bytes.extend_from_slice(record);
        if self.bytes.len() >= SEGMENT_BYTES { self.write_segment() } else { Ok(()) }
    }

    fn write_segment(&mut self) -> Result<(), LogError> {
        if !self.bytes.is_empty() {
            NamedFile::create(self.target, &segment_name(self.segments.len() as u64))?.write_synced(0, &self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }
}

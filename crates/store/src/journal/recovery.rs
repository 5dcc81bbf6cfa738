//! Opens what a previous run left. Nothing is written until every file has been recognised.
//!
//! The last segment is sealed at its last whole record and never appended to again, so nothing that lies beyond that
//! record can come back.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::checkpoint::{checkpoint_name, open_checkpoint};
use super::cursor::Cursor;
use super::frame::{HEADER_BYTES, batch_header};
use super::manifest::Manifest;
use super::pool::{Pool, Sizes, Space};
use super::segment::{Extent, Mark, Segment, segment_name};
use super::shelf::Shelf;
use super::slot::Slot;
use super::tail::Tail;
use crate::disk::{self, Context, NamedFile};
use crate::preamble::Kind;
use crate::{Disk, LogError};

pub struct Recovered {
    pub manifest: Manifest,
    pub shelf: Shelf,
    pub tail: Tail,
    pub next_file: u64,
}

pub fn recover(disk: &dyn Disk, segment_bytes: u64) -> Result<Recovered, LogError> {
    let mut names = disk.list().context("list", &disk.place(""))?;
    names.sort();
    let mut files: BTreeSet<u64> = names.iter().filter_map(|name| file_number(name)).collect();
    names.retain(|name| checkpoint_generation(name).is_some());
    let next_file = files.last().map_or(1, |last| last + 1);

    let (mut manifest, mut segments) = Manifest::load(disk, !files.is_empty() || !names.is_empty())?;
    let checkpoint = manifest.checkpoint;
    checkpoint.map(|entry| open_checkpoint(disk, entry)).transpose()?;
    for segment in &segments {
        let file = NamedFile::open(disk, &segment.name())?;
        Kind::Segment.check(&file, segment.identity.generation, segment.extent().end)?;
    }
    let unsealed = segments.last().filter(|last| !last.extent().sealed).cloned();
    if let Some(last) = &unsealed {
        let extent = find_end(disk, last)?;
        *last.extent.lock() = extent;
        segments.pop_if(|_| extent.next == last.identity.first);
    }
    let shelf = Shelf::new(segments.clone());
    let replay_from = manifest.replay_from();
    let replay_bytes = shelf.bytes_from(disk, replay_from)?;

    manifest.complete(disk)?;
    manifest.save(&segments)?;
    if let Some(last) = unsealed.filter(|last| last.extent().next > last.identity.first) {
        Slot::open(disk, last.identity.file, 0)?.finish(last.extent().end)?;
    }
    names.retain(|name| checkpoint.is_none_or(|entry| *name != checkpoint_name(entry.generation)));
    names.iter().try_for_each(|name| disk::remove(disk, name))?;

    let mut own_bytes = 0;
    for segment in &segments {
        files.remove(&segment.identity.file);
        own_bytes += segment.extent().end;
    }
    let spares = adopt(disk, &files)?;
    own_bytes += spares.iter().map(|spare| spare.capacity).sum::<u64>();
    let sizes = Sizes::new(segment_bytes, own_bytes + disk::free_bytes(disk)?);
    let next = segments.last().map_or(1, |last| last.extent().next).max(replay_from);
    let pool = Pool {
        spares: spares.into(),
        checkpoint_bytes: checkpoint.map_or(0, |entry| entry.file_bytes),
        records_since_checkpoint: next - replay_from,
        ..Pool::new(sizes, disk.sector_bytes())
    };
    Ok(Recovered { manifest, shelf, tail: Tail::new(pool, next - 1, replay_bytes), next_file })
}

pub fn file_number(name: &str) -> Option<u64> {
    let number = name.strip_prefix("segment-")?.parse().ok()?;
    (name == segment_name(number) && number < u64::MAX / 2).then_some(number)
}

pub fn checkpoint_generation(name: &str) -> Option<u64> {
    let generation = name.strip_prefix("checkpoint-").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    generation.filter(|&generation| name == checkpoint_name(generation))
}

/// More than any reserve takes. The rest are the leavings of a sweep that was cut short.
const SPARES_ADOPTED_MAX: usize = 64;

/// Segment files that the manifest does not list are spares, whatever they were before.
fn adopt(disk: &dyn Disk, files: &BTreeSet<u64>) -> Result<Vec<Space>, LogError> {
    let mut spares = Vec::new();
    for &file in files {
        let slot = Slot::open(disk, file, 0)?;
        let capacity = slot.size();
        // A crash or a sparse copy may have left holes, which are not secured space.
        if spares.len() < SPARES_ADOPTED_MAX && capacity > 0 && slot.file.allocate(capacity).is_ok() {
            spares.push(Space { slot, capacity });
        } else {
            disk::remove(disk, &segment_name(file))?;
        }
    }
    Ok(spares)
}

/// Reads on from what the manifest vouches for to the first fault. That is a torn write or the end, unless a later
/// batch exists: one is written only after everything before it was synced.
pub fn find_end(disk: &dyn Disk, segment: &Arc<Segment>) -> Result<Extent, LogError> {
    let mut extent = segment.extent();
    let mut cursor = Cursor::open(disk, segment)?;
    cursor.at = Mark { index: extent.next, offset: extent.end };
    cursor.end = cursor.file.size()?;
    let mut record = Vec::new();
    let fault = loop {
        match cursor.next_record().and_then(|bytes| cursor.take(bytes, &mut record)) {
            Ok(at) => extent.add(at, record.len()),
            Err(fault @ LogError::Damaged { .. }) => break fault,
            Err(error) => return Err(error),
        }
    };
    let (generation, alignment) = (segment.identity.generation, segment.identity.alignment);
    let fault_offset = cursor.at.offset;
    cursor.at.offset = (fault_offset + 1).next_multiple_of(alignment);
    while cursor.at.offset + HEADER_BYTES <= cursor.end {
        let expected = batch_header(generation, cursor.at.offset);
        if cursor.peek(HEADER_BYTES)? == expected {
            return Err(fault);
        }
        cursor.at.offset += alignment;
    }
    if !fault_offset.is_multiple_of(alignment) {
        tracing::warn!("{}: dropped a write that a crash tore at offset {fault_offset}", cursor.file.place);
    }
    // After a killed process these records may be in the page cache alone.
    cursor.file.sync()?;
    Ok(Extent { sealed: true, ..extent })
}

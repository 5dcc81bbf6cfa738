//! Examines a journal that is not in use, goes on after every fault, and writes nothing to it.

use std::ops::Range;
use std::sync::Arc;

use super::checkpoint::{checkpoint_name, read_leniently};
use super::frame::{Frame, HEADER_BYTES, WORD_BYTES};
use super::manifest::{CheckpointEntry, Manifest};
use super::recovery::{checkpoint_generation, file_number};
use super::scan::{Scan, Visitor};
use super::segment::{Extent, Identity, Segment};
use crate::disk::{Context, NamedFile, PAGE_BYTES};
use crate::preamble::{Kind, PREAMBLE_BYTES};
use crate::{Disk, Index, LogError};

const READ_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub file: String,
    pub offset: u64,
    pub reason: String,
    /// A crash interrupted the last write. Nothing in it was confirmed, and a start drops it.
    pub is_torn_tail: bool,
    /// The records that cannot be read. It ends at `Index::MAX` if their number is unknown.
    pub lost: Range<Index>,
}

impl Fault {
    pub(super) fn damage(file: &str, offset: u64, reason: &str) -> Self {
        Self { file: file.into(), offset, reason: reason.into(), is_torn_tail: false, lost: 0..0 }
    }

    pub(super) fn torn_tail(file: &str, offset: u64) -> Self {
        Self { is_torn_tail: true, ..Self::damage(file, offset, "the last write is incomplete") }
    }

    pub(super) fn losing(self, lost: Range<Index>) -> Self {
        Self { lost, ..self }
    }

    /// From the error of a reader that stops at its first fault.
    pub(super) fn of(file: &str, error: &LogError) -> Self {
        let reason = if let LogError::Damaged { reason, .. } = error { reason.clone() } else { error.to_string() };
        match reason.rsplit_once(" at offset ").and_then(|(what, offset)| Some((what, offset.parse().ok()?))) {
            Some((what, offset)) => Self::damage(file, offset, what),
            None => Self::damage(file, 0, &reason),
        }
    }
}

#[derive(Debug, Default)]
pub struct Survey {
    pub faults: Vec<Fault>,
    pub segments: u64,
    /// Those that are whole.
    pub records: u64,
    /// The checkpoint's bytes up to its first fault; `None` if there never was one.
    pub checkpoint: Option<Vec<u8>>,
    /// `None` if the manifest is lost.
    pub replay_from: Option<Index>,
    /// Records of which only the head was saved, since their separate store lacks the body.
    pub bodiless: crate::Retained,
}

/// Told how many segments have been read, and of how many.
pub type Reporter<'a> = dyn FnMut(u64, u64) + 'a;

/// Checks every file of a journal against its checksums.
pub fn verify(disk: &dyn Disk, report: &mut Reporter<'_>) -> Result<Survey, LogError> {
    survey(disk, report, &mut |_, _| Ok(()))
}

/// Visits the whole records in order.
pub(super) fn survey(disk: &dyn Disk, report: &mut Reporter<'_>, visit: &mut Visitor<'_>) -> Result<Survey, LogError> {
    let names = journal_files(disk)?;
    let mut found = Survey::default();
    let (manifest, faults) = Manifest::inspect(disk)?;
    found.faults = faults;
    let (checkpoint, segments) = match manifest {
        Some((manifest, segments)) => {
            found.replay_from = Some(manifest.replay_from());
            (manifest.checkpoint, segments)
        }
        None => guess_manifest(disk, &names)?,
    };
    if let Some(entry) = checkpoint {
        let place = disk.place(&checkpoint_name(entry.generation));
        let bytes = read_file(disk, &checkpoint_name(entry.generation), &mut found.faults)?;
        bytes.iter().for_each(|bytes| check_header(Kind::Checkpoint, entry.generation, &place, bytes, &mut found));
        let state = bytes.map(|bytes| read_leniently(&place, &bytes, entry, &mut found.faults));
        found.checkpoint = Some(state.unwrap_or_default());
    }
    let mut last = 0;
    for segment in &segments {
        report(found.segments, segments.len() as u64);
        found.segments += 1;
        let (identity, extent, place) = (segment.identity, segment.extent(), disk.place(&segment.name()));
        let Some(bytes) = read_file(disk, &segment.name(), &mut found.faults)? else {
            let lost = identity.first..if extent.sealed { extent.next } else { Index::MAX };
            found.faults.last_mut().into_iter().for_each(|fault| fault.lost = lost.clone());
            continue;
        };
        check_header(Kind::Segment, identity.generation, &place, &bytes, &mut found);
        Scan { place: &place, bytes: &bytes, identity, extent }.run(&mut found.faults, &mut |index, record| {
            // Without a manifest, a segment may be there both compacted and as it was.
            if index <= last {
                return Ok(());
            }
            (last, found.records) = (index, found.records + 1);
            visit(index, record)
        })?;
    }
    Ok(found)
}

/// The directory's names, if any of them is a journal's.
pub(super) fn journal_files(disk: &dyn Disk) -> Result<Vec<String>, LogError> {
    let names = disk.list().context("list", &disk.place(""))?;
    if names.iter().any(|name| is_journal_file(name)) {
        return Ok(names);
    }
    let source = std::io::Error::new(std::io::ErrorKind::NotFound, "it holds no journal");
    Err(LogError::Io { action: format!("read {}", disk.place("")), source })
}

pub fn is_journal_file(name: &str) -> bool {
    super::manifest::NAMES.contains(&name) || file_number(name).or(checkpoint_generation(name)).is_some()
}

fn check_header(kind: Kind, generation: u64, place: &str, bytes: &[u8], found: &mut Survey) {
    if !bytes.starts_with(&kind.preamble(generation)) {
        found.faults.push(Fault::damage(place, 0, "a bad file header"));
    }
}

/// `None` if it is missing. What the disk refuses to give is left as zeros.
fn read_file(disk: &dyn Disk, name: &str, faults: &mut Vec<Fault>) -> Result<Option<Vec<u8>>, LogError> {
    let file = match NamedFile::open(disk, name) {
        Err(error @ LogError::Damaged { .. }) => {
            faults.push(Fault::of(&disk.place(name), &error));
            return Ok(None);
        }
        file => file?,
    };
    let mut bytes = vec![0; file.size()? as usize];
    for (start, piece) in (0..).step_by(READ_BYTES).zip(bytes.chunks_mut(READ_BYTES)) {
        if file.raw.read_at(start, piece).is_ok() {
            continue;
        }
        let mut was_bad = false;
        for (offset, page) in (start..).step_by(PAGE_BYTES).zip(piece.chunks_mut(PAGE_BYTES)) {
            let error = file.raw.read_at(offset, page).inspect_err(|_| page.fill(0)).err();
            if let (false, Some(error)) = (std::mem::replace(&mut was_bad, error.is_some()), error) {
                faults.push(Fault::damage(&file.place, offset, &format!("the disk cannot read it: {error}")));
            }
        }
    }
    Ok(Some(bytes))
}

/// With both copies lost, the files' own headers and first records have to do.
fn guess_manifest(disk: &dyn Disk, names: &[String]) -> Result<(Option<CheckpointEntry>, Vec<Arc<Segment>>), LogError> {
    // A newer one may be unfinished, and nothing is swept while an older one is there.
    let checkpoint = names.iter().filter_map(|name| checkpoint_generation(name)).min().map(|generation| {
        let file_bytes = NamedFile::open(disk, &checkpoint_name(generation))?.size()?;
        Ok::<_, LogError>(CheckpointEntry { generation, replay_from: 1, file_bytes })
    });
    let mut segments = Vec::new();
    for (name, file) in names.iter().filter_map(|name| Some((name, file_number(name)?))) {
        let Ok(generation) = Kind::Segment.read_tag(&NamedFile::open(disk, name)?) else { continue };
        let bytes = read_file(disk, name, &mut Vec::new())?.unwrap_or_default();
        let identity = Identity { file, generation, first: 1, alignment: PREAMBLE_BYTES as u64, packed: true };
        segments.extend(guess_segment(Scan { place: name, bytes: &bytes, identity, extent: Extent::empty(&identity) }));
    }
    segments.sort_by_key(|segment| segment.identity.first);
    Ok((checkpoint.transpose()?, segments))
}

fn guess_segment(scan: Scan<'_>) -> Option<Arc<Segment>> {
    let (mut identity, mut offset, mut skipped) = (scan.identity, scan.identity.alignment, 0);
    if let Some(alignment) = [512, 1024, 2048, 4096].into_iter().find(|&offset| scan.has_batch_at(offset)) {
        (identity.alignment, identity.packed, offset) = (alignment, false, alignment + HEADER_BYTES);
    }
    while let Some(Frame::Skip(indexes)) = scan.frame_at(offset) {
        (offset, skipped) = (offset + WORD_BYTES, skipped + u64::from(indexes));
    }
    identity.first = scan.index_at(offset, &(1..1 << 32))?.checked_sub(skipped)?;
    let whole = Extent { next: Index::MAX, end: scan.bytes.len() as u64, sealed: true, ..scan.extent };
    Some(Segment::new(identity, if identity.packed { whole } else { Extent::empty(&identity) }))
}

//! The journal's files as they were at one instant, to be copied at leisure while it goes on.
//!
//! Its files are open, so deleting them takes nothing away, and its segments are marked so that none is recycled.

use std::io::{self, Write};
use std::sync::Arc;

use super::Journal;
use super::checkpoint::{checkpoint_name, open_checkpoint};
use super::cursor::Cursor;
use super::manifest::{Manifest, NAMES};
use super::recovery::find_end;
use super::segment::{Extent, Segment};
use super::survey::journal_files;
use crate::archive::ArchiveWriter;
use crate::disk::NamedFile;
use crate::preamble::Kind;
use crate::{Checkpoint, Disk, Index, LogError};

pub struct Snapshot {
    small_files: Vec<(String, Vec<u8>)>,
    checkpoint: Option<(String, NamedFile, u64, Checkpoint)>,
    segments: Vec<(Arc<Segment>, NamedFile)>,
    /// Those of other journals, each with what its files' names start with.
    nested: Vec<(String, Snapshot)>,
}

impl Journal {
    /// It has every record that was synced before the call. It may wait for a compaction; appends never wait for it.
    pub fn snapshot(&self) -> Result<Snapshot, LogError> {
        let shared = &self.shared;
        let _housekeeping = shared.housekeeping.lock();
        let manifest = shared.manifest.lock();
        let segments = shared.shelf.segments();
        segments.iter().for_each(|segment| segment.forbid_recycling());
        let (frozen, copy) = (freeze(&segments), manifest.detached());
        drop(manifest);
        Snapshot::open(&*shared.disk, &copy, frozen)
    }
}

/// The segments as far as they are synced, and sealed there.
fn freeze(segments: &[Arc<Segment>]) -> Vec<Arc<Segment>> {
    let frozen = segments.iter().map(|it| Segment::new(it.identity, Extent { sealed: true, ..it.extent() }));
    frozen.filter(|segment| segment.extent().next > segment.identity.first).collect()
}

impl Snapshot {
    /// Of a journal that nobody has open. It writes nothing.
    pub fn of_stopped(disk: &dyn Disk) -> Result<Self, LogError> {
        journal_files(disk)?;
        let (manifest, segments) = Manifest::load(disk, true)?;
        if let Some(last) = segments.last().filter(|last| !last.extent().sealed) {
            let extent = find_end(disk, last)?;
            *last.extent.lock() = extent;
        }
        Self::open(disk, &manifest.detached(), freeze(&segments))
    }

    fn open(disk: &dyn Disk, manifest: &Manifest, segments: Vec<Arc<Segment>>) -> Result<Self, LogError> {
        let small_files = NAMES.map(|name| (name.to_owned(), manifest.to_bytes(&segments))).into();
        let checkpoint = manifest.checkpoint.map(|entry| {
            let name = checkpoint_name(entry.generation);
            let file = NamedFile::open(disk, &name)?;
            Ok::<_, LogError>((name, file, entry.file_bytes, open_checkpoint(disk, entry)?))
        });
        let segments = segments.into_iter().map(|segment| {
            let file = NamedFile::open(disk, &segment.name())?;
            Kind::Segment.check(&file, segment.identity.generation, segment.extent().end).map(|()| (segment, file))
        });
        let (checkpoint, segments) = (checkpoint.transpose()?, segments.collect::<Result<_, _>>()?);
        Ok(Self { small_files, checkpoint, segments, nested: Vec::new() })
    }

    /// Adds a file that is no part of the journal.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>) {
        self.small_files.push((name.to_owned(), bytes));
    }

    /// Its contents rather than its files, for another journal to import.
    pub fn export(self) -> Export {
        let checkpoint = self.checkpoint.map(|(.., checkpoint)| checkpoint);
        Export { checkpoint, segments: self.segments.into_iter(), cursor: None }
    }

    /// Writes an archive, and lets go of each file as soon as it is copied. Damage is copied too, and noted.
    pub fn write_archive(self, out: &mut dyn Write, now_ms: u64) -> io::Result<()> {
        let mut archive = ArchiveWriter::start(out, now_ms, self.total_bytes())?;
        let damage = self.put("", &mut archive)?;
        archive.finish(damage.as_deref())
    }

    /// Adds the files of another journal, under names that start with `prefix`.
    pub fn nest(&mut self, prefix: String, other: Snapshot) {
        self.nested.push((prefix, other));
    }

    fn total_bytes(&self) -> u64 {
        self.small_files.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>()
            + self.checkpoint.as_ref().map_or(0, |(_, _, bytes, _)| *bytes)
            + self.segments.iter().map(|(segment, _)| segment.extent().end).sum::<u64>()
            + self.nested.iter().map(|(_, other)| other.total_bytes()).sum::<u64>()
    }

    /// Gives the first damage that it finds.
    fn put(self, prefix: &str, archive: &mut ArchiveWriter<'_>) -> io::Result<Option<String>> {
        let mut damage = None;
        for (name, bytes) in &self.small_files {
            archive.put_bytes(&format!("{prefix}{name}"), bytes)?;
        }
        if let Some((name, file, bytes, mut checkpoint)) = self.checkpoint {
            damage = io::copy(&mut checkpoint.state, &mut io::sink()).err().map(|error| error.to_string());
            archive.put_file(&format!("{prefix}{name}"), &file, bytes)?;
        }
        for (segment, file) in self.segments {
            damage = damage.or_else(|| check_records(&segment, &file).err().map(|error| error.to_string()));
            archive.put_file(&format!("{prefix}{}", segment.name()), &file, segment.extent().end)?;
        }
        for (prefix, other) in self.nested {
            damage = damage.or(other.put(&prefix, archive)?);
        }
        Ok(damage)
    }
}

pub struct Export {
    pub checkpoint: Option<Checkpoint>,
    segments: std::vec::IntoIter<(Arc<Segment>, NamedFile)>,
    cursor: Option<Cursor>,
}

impl Export {
    /// Replaces `record` with the next one that has not been swept away, and gives its index.
    pub fn next_record(&mut self, record: &mut Vec<u8>) -> Result<Option<Index>, LogError> {
        loop {
            if let Some(cursor) = self.cursor.as_mut().filter(|cursor| cursor.at.index < cursor.next) {
                let bytes = cursor.next_record()?;
                return cursor.take(bytes, record).map(|at| Some(at.index));
            }
            let Some((segment, file)) = self.segments.next() else { return Ok(None) };
            self.cursor = Some(Cursor::on(file, &segment));
        }
    }
}

fn check_records(segment: &Arc<Segment>, file: &NamedFile) -> Result<(), LogError> {
    let (mut cursor, mut record) = (Cursor::on(file.clone(), segment), Vec::new());
    while cursor.at.index < cursor.next {
        let bytes = cursor.next_record()?;
        cursor.take(bytes, &mut record)?;
    }
    Ok(())
}

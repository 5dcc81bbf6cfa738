//! The journal's files, as recovery, `verify`, a rescue and a backup read them. Checksums are put right, unless a step
//! asks otherwise, so that mutations get past them.

use std::io::{Read, Write};
use std::sync::Arc;

use trunkline_store::{
    ArchiveReader, Claim, Disk, Journal, JournalOptions, Log, MemoryDisk, Piece, Retained, Snapshot, Urgency, rescue,
    verify,
};

use crate::{Target, input};

pub const TARGET: Target = Target { name: "journal", run, seeds, words: &[], memory_mb_max: 600 };

const OPTIONS: JournalOptions = JournalOptions { segment_bytes: 16 << 10 };
const DISK_BYTES: u64 = 1 << 20;
const PREAMBLE_BYTES: usize = 24;
const SECTOR_BYTES: usize = 512;
/// In a step's first byte. Its low bits are the size of the file, in pages.
const UNSEALED: u8 = 0x80;
/// Stands for the zeros up to the next sector, on which mutations would be wasted.
const PADDING: [u8; 2] = *b"\xf9_";

fn number(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    Some(bytes.get(at..at + width)?.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

fn put(file: &mut [u8], at: usize, value: u32) -> Option<()> {
    file.get_mut(at..at + 4).map(|place| place.copy_from_slice(&value.to_le_bytes()))
}

fn checksum(tag: u64, position: u64, bytes: &[u8]) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(&(u128::from(position) << 64 | u128::from(tag)).to_le_bytes()), bytes)
}

/// The manifest lists a segment by its generation, its first index and where its first frame is.
fn seal_segment(file: &mut [u8], tag: u64, manifest: &[u8]) -> Option<()> {
    let listed = (0..manifest.len()).step_by(8).rfind(|at| number(manifest, *at, 8) == Some(tag))?;
    let (mut index, mut at) = (number(manifest, listed + 8, 8)?, number(manifest, listed + 16, 4)? as usize);
    loop {
        let word = number(file, at, 4)?;
        let value = word & ((1 << 30) - 1);
        match word >> 30 {
            1 => {
                put(file, at + 4, checksum(tag, index, file.get(at + 8..at + 8 + value as usize)?))?;
                (index, at) = (index.wrapping_add(1), at + 8 + value as usize);
            }
            2 => (index, at) = (index.wrapping_add(value), at + 4),
            _ if word == 0xF5BA_7C41 => {
                put(file, at + 4, checksum(tag, at as u64, b"batch"))?;
                at += 8;
            }
            _ => at = (at + 4).next_multiple_of(SECTOR_BYTES),
        }
    }
}

fn seal(file: &mut [u8], manifest: &[u8]) -> Option<()> {
    let tag = number(file, 12, 8)?;
    put(file, 20, crc32c::crc32c(&file[..20]))?;
    match &file[..8] {
        b"TRNKMANI" => put(file, 28, checksum(tag, 0, file.get(32..32 + number(file, 24, 4)? as usize)?)),
        b"TRNKCKPT" => {
            let end = file.len() - 4;
            put(file, end, checksum(tag, PREAMBLE_BYTES as u64, file.get(PREAMBLE_BYTES..end)?))
        }
        _ => seal_segment(file, tag, manifest),
    }
}

/// A step is a file: its name, a line break and its bytes.
fn disk_of(input: &[u8]) -> Option<Arc<MemoryDisk>> {
    let (disk, mut manifest) = (Arc::new(MemoryDisk::new(DISK_BYTES)), Vec::new());
    for (control, piece) in input::steps(input).take(16) {
        let (name, mut rest) = piece.split_at(memchr::memchr(b'\n', piece)?);
        let (name, mut bytes) = (str::from_utf8(name).ok()?, Vec::new());
        rest = &rest[1..];
        while let Some(at) = memchr::memmem::find(rest, &PADDING) {
            bytes.extend(&rest[..at]);
            bytes.resize(bytes.len().next_multiple_of(SECTOR_BYTES), 0);
            rest = &rest[at + PADDING.len()..];
        }
        bytes.extend(rest);
        bytes.resize(bytes.len().max(usize::from(control & 15) << 12), 0);
        if control & UNSEALED == 0 {
            seal(&mut bytes, &manifest);
        }
        disk.create(name).and_then(|file| file.write_at(0, &bytes)).ok()?;
        if name.starts_with("manifest") {
            manifest = bytes;
        }
    }
    Some(disk)
}

fn commit(journal: &Journal) {
    journal.flush(Urgency::Now);
    assert!((0..10_000).any(|_| !journal.step()), "the journal never comes to rest");
}

fn read_archive(bytes: &[u8]) -> Option<()> {
    let mut reader = ArchiveReader::open(bytes, "archive").ok()?;
    while !matches!(reader.next_piece().ok()?, Piece::End(_)) {}
    Some(())
}

fn run(input: &[u8]) -> bool {
    if input.starts_with(b"TRNK") {
        return read_archive(input).is_some();
    }
    let Some(disk) = disk_of(input) else { return false };
    let _ = verify(&*disk, &mut |_, _| {});
    let _ = Snapshot::of_stopped(&*disk).map(|snapshot| snapshot.write_archive(&mut Vec::new(), 0));
    let rescued = Arc::new(MemoryDisk::new(DISK_BYTES));
    if rescue(&*disk, &*rescued, &mut |_, _| {}).is_ok() {
        let _ = Journal::open_manual(rescued, OPTIONS);
    }
    let Ok(journal) = Journal::open_manual(disk, OPTIONS) else { return false };
    if let Ok(Some(mut checkpoint)) = journal.checkpoint() {
        let _ = checkpoint.state.read_to_end(&mut Vec::new());
    }
    let is_whole = journal.replay(journal.replay_from(), &mut |_, _| Ok(())).is_ok();
    (1..12).for_each(|index| drop(journal.read(index, &mut Vec::new())));
    if let Ok(index) = journal.append(Claim::Ordinary, &[b"more"]) {
        commit(&journal);
        let _ = journal.begin_checkpoint().and_then(|writer| writer.finish(index, &Retained::from_iter([2, 5])));
    }
    is_whole && journal.progress().appended > 1
}

fn seed_of(disk: &MemoryDisk) -> Vec<u8> {
    let mut names = disk.list().expect("it is in memory");
    names.retain(|name| name != "manifest-b");
    input::join(names.iter().map(|name| {
        let file = disk.open(name).expect("it is listed");
        let mut bytes = vec![0; file.size().expect("it is in memory") as usize];
        file.read_at(0, &mut bytes).expect("it is in memory");
        let mut step = input::step((bytes.len() >> 12) as u8, format!("{name}\n"));
        for sector in bytes.chunks(SECTOR_BYTES) {
            let used = sector.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
            step.extend(if sector.len() < SECTOR_BYTES { sector } else { &sector[..used] });
            step.extend(PADDING.iter().filter(|_| sector.len() == SECTOR_BYTES && (1..SECTOR_BYTES).contains(&used)));
        }
        step
    }))
}

/// A journal after each few batches, as it rolls, takes a checkpoint and is compacted.
fn seeds() -> Vec<Vec<u8>> {
    let disk = Arc::new(MemoryDisk::new(DISK_BYTES));
    let journal = Journal::open_manual(disk.clone(), OPTIONS).expect("an empty disk opens");
    let mut seeds = Vec::new();
    for batch in 1..=70 {
        commit(&journal);
        let last = journal.append(Claim::Ordinary, &[b"record"]).expect("there is room");
        commit(&journal);
        if batch % 33 == 3 {
            let mut writer = journal.begin_checkpoint().expect("there is room");
            writer.write_all(b"state").expect("there is room");
            writer.finish(last, &Retained::from_iter([2, 5])).expect("there is room");
        }
        if matches!(batch, 2 | 4 | 35 | 37 | 70) {
            seeds.push(seed_of(&disk));
        }
    }
    let mut archive = Vec::new();
    journal.snapshot().expect("it is running").write_archive(&mut archive, 0).expect("it is in memory");
    seeds.push(archive);
    seeds
}

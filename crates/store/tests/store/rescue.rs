//! Verifying and rescuing go on after damage, and a snapshot outlasts the sweeps under it.

use std::sync::Arc;

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

const RECORDS: u64 = 30;

/// Three batches, or every third of their records compacted.
fn small_journal(is_compacted: bool) -> (Arc<SimDisk>, Vec<Index>) {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    for _ in 0..3 {
        append(&*journal, RECORDS / 3, 20);
        settle(&journal);
    }
    let live: Vec<_> = (1..=RECORDS).filter(|index| !is_compacted || index % 3 == 0).collect();
    if is_compacted {
        journal.close().unwrap();
        checkpoint(&*open(&disk).unwrap(), b"state", RECORDS + 1, &live.iter().copied().collect()).unwrap();
    }
    disk.sync_directory().unwrap();
    (disk.cut_power(), live)
}

fn rescued(disk: &SimDisk, record_bytes: usize) -> (Survey, Retained) {
    let (before, target) = (contents(disk), SimDisk::new(2));
    let (survey, saved) = rescue(disk, &*target, &mut |_, _| {}).unwrap();
    assert_bodies(&*open(&target.cut_power()).unwrap(), saved.iter(), record_bytes);
    assert!(contents(disk) == before, "the original has changed");
    (survey, saved)
}

#[test]
fn one_damaged_byte_anywhere_costs_at_most_one_record_and_is_reported() {
    for (is_compacted, offsets) in [(false, 512..2048), (true, 0..24 + 10 * 32)] {
        let mut losses = 0;
        for offset in offsets {
            let (disk, live) = small_journal(is_compacted);
            assert!(disk.corrupt(&segments(&*disk)[0], offset));
            let (survey, saved) = rescued(&disk, 20);
            let lost: Vec<_> = live.iter().filter(|index| !saved.contains(**index)).collect();
            assert!(lost.len() <= 1 && survey.faults.iter().all(|fault| !fault.is_torn_tail), "offset {offset}");
            assert!(lost.iter().all(|index| survey.faults.iter().any(|fault| fault.lost.contains(index))));
            losses += lost.len();
        }
        // Exactly the bytes of records cost one. Those of other frames cost nothing.
        assert_eq!(losses, 28 * if is_compacted { 10 } else { 30 });
    }
}

#[test]
fn records_are_found_again_after_a_stretch_of_noise() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    append(&*journal, 300, 100);
    journal.close().unwrap();
    let (mut noise, name) = (vec![0; 108 * 50], &segments(&*disk)[0]);
    fastrand::Rng::with_seed(1).fill(&mut noise);
    disk.open(name).unwrap().write_at(520 + 108 * 100, &noise).unwrap();
    let (survey, saved) = rescued(&disk, 100);
    let [fault] = &survey.faults[..] else { panic!("{:?}", survey.faults) };
    assert_eq!((fault.offset, fault.lost.clone(), saved.len()), (520 + 108 * 100, 101..151, 250));
}

#[test]
fn a_crash_at_any_point_is_no_damage() {
    let mut torn = 0;
    for seed in 0..100 {
        let disk = SimDisk::new(seed);
        let journal = open(&disk).unwrap();
        append(&*journal, 10, 100);
        settle(&journal);
        append(&*journal, 50, 100);
        journal.flush(Urgency::Now);
        journal.step();
        let disk = disk.cut_power();
        let survey = verify(&*disk, &mut |_, _| {}).unwrap();
        assert!(survey.faults.iter().all(|fault| fault.is_torn_tail), "seed {seed}: {:?}", survey.faults);
        assert_eq!(survey.records, open(&disk).unwrap().progress().appended, "seed {seed}");
        torn += survey.faults.len();
    }
    assert!(torn > 0);
}

#[test]
fn segments_are_read_without_a_manifest() {
    for is_compacted in [false, true] {
        let (disk, live) = small_journal(is_compacted);
        ["manifest-a", "manifest-b"].iter().for_each(|name| disk.remove(name).unwrap());
        let (survey, saved) = rescued(&disk, 20);
        assert_eq!((saved.iter().collect::<Vec<_>>(), survey.faults.len()), (live, 2));
    }
}

fn unpack(archive: &[u8]) -> Result<(Arc<SimDisk>, Option<String>), LogError> {
    let (disk, mut reader, mut file) = (SimDisk::new(3), ArchiveReader::open(archive, "the archive")?, None);
    loop {
        match reader.next_piece()? {
            Piece::File(name) => file = Some(disk.create(name).unwrap()),
            Piece::Data(bytes) => file.iter().for_each(|file| file.write_at(file.size().unwrap(), bytes).unwrap()),
            Piece::End(damage) => return Ok((disk, damage)),
        }
    }
}

fn archive_of(snapshot: Snapshot) -> Vec<u8> {
    let mut archive = Vec::new();
    snapshot.write_archive(&mut archive, 1).map(|()| archive).unwrap()
}

#[test]
fn a_snapshot_is_whole_after_all_its_segments_have_been_swept() {
    let directory = tempfile::tempdir().unwrap();
    let journal = open(&Arc::new(LocalDisk::open(directory.path()).unwrap())).unwrap();
    let fill = || {
        append(&*journal, 200, 1000);
        settle(&journal);
    };
    fill();
    checkpoint(&*journal, b"early", 101, &(1..101).collect()).unwrap();
    let snapshot = journal.snapshot().unwrap();
    for _ in 0..3 {
        fill();
        let next = journal.progress().appended + 1;
        checkpoint(&*journal, b"late", next, &[7].into_iter().collect()).unwrap();
    }
    let (disk, damage) = unpack(&archive_of(snapshot)).unwrap();
    let restored = open(&disk).unwrap();
    assert_eq!((damage, restored.progress().appended), (None, 200));
    assert_eq!(stored_checkpoint(&*restored), Some((101, b"early".to_vec())));
    assert_bodies(&*restored, 1..=200, 1000);
}

#[test]
fn no_change_to_an_archive_passes() {
    let archive = archive_of(Snapshot::of_stopped(&*small_journal(true).0).unwrap());
    assert!(unpack(&archive).is_ok() && unpack(&[&archive[..], &[0]].concat()).is_err());
    for at in 0..archive.len() {
        let mut changed = archive.clone();
        changed[at] ^= 4;
        assert!(unpack(&changed).is_err() && unpack(&archive[..at]).is_err(), "offset {at}");
    }
}

#[test]
fn a_name_that_leads_out_of_the_directory_is_refused() {
    for name in ["../escaped", "/escaped", "a/../../escaped", "..", "", "a\0b", "a\\b"] {
        let mut snapshot = Snapshot::of_stopped(&*small_journal(false).0).unwrap();
        snapshot.add(name, b"x".to_vec());
        let error = unpack(&archive_of(snapshot)).err().unwrap();
        assert!(error.to_string().contains("unsafe file name"), "{error}");
    }
}

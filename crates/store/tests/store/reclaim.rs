//! Checkpoints keep the disk under twice the live data plus two segments.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

const LARGE_SEGMENT_BYTES: u64 = 512 << 10;

/// Passes 6 MB through the journal. `record` gives each index's size, and whether it stays live.
fn assert_bounded(record: impl Fn(Index) -> (usize, bool)) {
    let disk = SimDisk::new(1);
    let journal = Journal::open_manual(disk.clone(), JournalOptions { segment_bytes: LARGE_SEGMENT_BYTES }).unwrap();
    let (mut retained, mut live_bytes, mut index) = (Retained::new(), 0, 0);
    for _ in 0..20 {
        let mut passed = 0;
        while passed < 300_000 {
            index += 1;
            let (bytes, is_live) = record(index);
            append(&*journal, 1, bytes);
            passed += bytes;
            if is_live {
                retained.insert(index);
                live_bytes += bytes as u64;
            }
        }
        settle(&journal);
        checkpoint(&*journal, b"state", index + 1, &retained).unwrap();
        settle(&journal);
        assert!(disk.used_bytes() < 2 * live_bytes + 2 * LARGE_SEGMENT_BYTES, "{} for {live_bytes}", disk.used_bytes());
    }
    let journal = open(&disk.cut_power()).unwrap();
    retained.iter().for_each(|index| assert_bodies(&*journal, [index], record(index).0));
}

#[test]
fn one_old_message_pins_nothing() {
    assert_bounded(|index| (500, index == 1));
}

#[test]
fn scattered_survivors_are_packed() {
    for live_tenths in [1, 4, 7] {
        assert_bounded(|index| (500, index % 10 < live_tenths));
    }
}

#[test]
fn liveness_is_judged_by_bytes_and_not_by_count() {
    assert_bounded(|index| if index % 20 == 0 { (50_000, false) } else { (100, true) });
}

#[test]
fn dead_file_is_written_again_and_its_old_records_never_pass() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    append(&*journal, 100, 492);
    settle(&journal);
    let first_file = segments(&*disk).remove(0);
    checkpoint(&*journal, b"", 101, &Retained::new()).unwrap();
    while segments(&*disk).last() != Some(&first_file) {
        append(&*journal, 1, 492);
        settle(&journal);
        assert!(journal.progress().appended < 400, "the file was not recycled");
    }
    assert_eq!(open(&disk.cut_power()).unwrap().progress().appended, journal.progress().appended);
}

#[test]
fn segments_left_by_restarts_are_merged() {
    let disk = SimDisk::new(1);
    for _ in 0..10 {
        let journal = open(&disk).unwrap();
        append(&*journal, 4, 492);
        journal.close().unwrap();
    }
    let journal = open(&disk).unwrap();
    assert_eq!(segments(&*disk).len(), 10);
    checkpoint(&*journal, b"", 41, &(1..=40).collect()).unwrap();
    assert_eq!(segments(&*disk).len(), 1);
    assert_bodies(&*journal, 1..=40, 492);
}

#[test]
fn reads_go_on_during_compaction() {
    let directory = tempfile::tempdir().unwrap();
    let journal = Journal::open(Arc::new(LocalDisk::open(directory.path()).unwrap()), options()).unwrap();
    let listener = Listener::watching(&*journal);
    let add = |count| {
        append(&*journal, count, 200);
        journal.flush(Urgency::Now);
        listener.wait_for_commit(journal.progress().appended);
    };
    add(4096);
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                assert_bodies(&*journal, (64..=4096).step_by(64), 200);
            }
        });
        let outcome = [2, 4, 8, 16, 32, 64].into_iter().try_for_each(|stride| {
            add(500);
            let retained = (stride..=4096).step_by(stride as usize).collect();
            checkpoint(&*journal, b"", journal.progress().appended + 1, &retained)
        });
        done.store(true, SeqCst);
        outcome.unwrap();
    });
    assert!(matches!(read(&*journal, 65), Err(LogError::Missing(65))));
}

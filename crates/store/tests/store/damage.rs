//! Damage is reported with its place and never skipped, and a file from a newer version is left alone.

use std::sync::Arc;

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

/// A disk after a power cut, with batches of ten 100-byte records. The first record of a segment is at offset 520.
fn crashed_with(batches: u64) -> Arc<SimDisk> {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    for _ in 0..batches {
        append(&*journal, 10, 100);
        settle(&journal);
    }
    checkpoint(&*journal, &body(0, 100_000), 1, &Retained::new()).unwrap();
    append(&*journal, 10, 100);
    settle(&journal);
    disk.cut_power()
}

fn checkpoint_file(disk: &SimDisk) -> String {
    disk.list().unwrap().into_iter().find(|name| name.starts_with("checkpoint-")).unwrap()
}

fn open_and_replay(disk: &Arc<SimDisk>) -> Result<Index, LogError> {
    let journal = open(disk)?;
    journal.replay(1, &mut |index, record| {
        assert_eq!(record, body(index, 100));
        Ok(())
    })?;
    Ok(journal.progress().appended)
}

fn assert_damaged<T>(outcome: Result<T, LogError>, name: &str, detail: &str) {
    let Err(LogError::Damaged { place, reason }) = outcome else { panic!("damage to {name} went unreported") };
    assert!(place.ends_with(name) && reason.contains(detail), "{place}: {reason}");
}

#[test]
fn damaged_record_is_named_and_its_neighbours_stay_readable() {
    let disk = crashed_with(100);
    let name = &segments(&*disk)[0];
    assert!(disk.corrupt(name, 520 + 108 + 50));
    assert_damaged(open_and_replay(&disk), name, "offset 628");
    assert_bodies(&*open(&disk).unwrap(), [1, 3, 1010], 100);
}

#[test]
fn no_damaged_byte_of_a_synced_batch_passes_for_a_torn_tail() {
    for offset in (0..24).chain(512..512 + 8 + 10 * 108) {
        let disk = crashed_with(0);
        let name = &segments(&*disk)[0];
        assert!(disk.corrupt(name, offset));
        let outcome = open_and_replay(&disk);
        assert!(matches!(outcome, Err(LogError::Damaged { .. } | LogError::NewerFormat { .. })), "offset {offset}");
    }
}

#[test]
fn torn_tail_is_repaired_and_its_later_records_never_return() {
    let disk = crashed_with(0);
    let journal = open(&disk).unwrap();
    append(&*journal, 10, 100);
    journal.flush(Urgency::Now);
    assert!(journal.step());
    assert_eq!(journal.progress().synced, 10);
    drop(journal);
    assert!(disk.corrupt(&segments(&*disk)[1], 520 + 2 * 108 + 50));
    let journal = open(&disk).unwrap();
    assert_eq!(journal.progress().appended, 12);
    append(&*journal, 1, 100);
    settle(&journal);
    assert_eq!(open_and_replay(&disk.cut_power()).unwrap(), 13);
}

#[test]
fn missing_or_shortened_file_is_damage() {
    for position in 0..segments(&*crashed_with(100)).len() + 1 {
        let disk = crashed_with(100);
        let name = &segments(&*disk).get(position).cloned().unwrap_or_else(|| checkpoint_file(&disk));
        disk.open(name).unwrap().truncate(600).unwrap();
        assert_damaged(open(&disk), name, "offset 600");
        disk.remove(name).unwrap();
        let before = contents(&*disk);
        assert_damaged(open(&disk), name, "missing");
        assert!(contents(&*disk) == before);
    }
}

#[test]
fn damaged_checkpoint_yields_no_bad_byte() {
    let disk = crashed_with(1);
    let name = checkpoint_file(&disk);
    assert!(disk.corrupt(&name, 90_000));
    let mut state = Vec::new();
    let outcome = open(&disk).unwrap().checkpoint().unwrap().unwrap().state.read_to_end(&mut state);
    assert_damaged(outcome.map_err(|error| error.downcast().unwrap()), &name, "offset 65564");
    assert!(body(0, 100_000).starts_with(&state));
}

#[test]
fn manifest_survives_the_loss_of_one_copy_but_not_of_both() {
    let disk = crashed_with(50);
    assert!(disk.corrupt("manifest-a", 60));
    assert_eq!(open_and_replay(&disk).unwrap(), 510);
    disk.remove("manifest-b").unwrap();
    assert_eq!(open_and_replay(&disk).unwrap(), 510);
    assert!(disk.corrupt("manifest-a", 60) && disk.corrupt("manifest-b", 60));
    assert_damaged(open(&disk), "manifest-a", "checksum");
}

#[test]
fn newer_format_is_refused_untouched() {
    for file in 0..4 {
        let disk = crashed_with(1);
        let name = &["manifest-a", "manifest-b", &checkpoint_file(&disk), &segments(&*disk)[0]].map(String::from)[file];
        disk.open(name).unwrap().write_at(8, &2u32.to_le_bytes()).unwrap();
        let before = contents(&*disk);
        assert!(matches!(open(&disk), Err(LogError::NewerFormat { found: 2, supported: 1, .. })), "{name}");
        assert!(contents(&*disk) == before);
    }
}

#[test]
fn failed_sync_stops_the_log_for_good() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    let listener = Listener::watching(&*journal);
    append(&*journal, 1, 100);
    settle(&journal);
    append(&*journal, 1, 100);
    disk.fail_syncs(true);
    settle(&journal);
    disk.fail_syncs(false);
    settle(&journal);
    assert_eq!((listener.heard().commits, listener.heard().failures.len()), (vec![1], 1));
    assert!(matches!(journal.append(Claim::Reserved, &[b"more"]), Err(LogError::Stopped(_))));
    assert!(matches!(journal.close(), Err(LogError::Stopped(reason)) if reason.contains("sync")));
    assert_eq!(open_and_replay(&disk.cut_power()).unwrap(), 1);
}

#[test]
fn no_number_in_a_manifest_with_a_good_checksum_causes_a_panic() {
    let files = contents(&*crashed_with(1));
    let body_bytes = u32::from_le_bytes(*files["manifest-a"][24..].first_chunk().unwrap()) as usize;
    let mut refused = 0;
    for (at, number) in (32..32 + body_bytes).step_by(8).flat_map(|at| [0, 1, 1 << 62, u64::MAX].map(|it| (at, it))) {
        let disk = Arc::new(MemoryDisk::new(1 << 26));
        for (name, mut bytes) in files.clone() {
            if name.starts_with("manifest") {
                bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
                let checksum = crc32c::crc32c(&[&bytes[12..20], &[0; 8], &bytes[32..32 + body_bytes]].concat());
                bytes[28..32].copy_from_slice(&checksum.to_le_bytes());
            }
            disk.create(&name).unwrap().write_at(0, &bytes).unwrap();
        }
        let _ = verify(&*disk, &mut |_, _| {});
        match open(&disk) {
            Ok(journal) => drop(checkpoint(&*journal, b"state", journal.progress().appended + 1, &Retained::new())),
            Err(error) => refused += usize::from(error.to_string().contains("an impossible number")),
        }
    }
    assert!(refused >= 20, "{refused}");
}

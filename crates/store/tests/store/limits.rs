//! The journal's sizes and counts, each met and then passed.

use std::sync::Arc;

use trunkline_store::*;

use crate::support::*;

const MB: usize = 1 << 20;

fn journal_with(options: JournalOptions) -> (Arc<Journal>, Arc<MemoryDisk>) {
    let disk = Arc::new(MemoryDisk::new(1 << 40));
    (Journal::open_manual(disk.clone(), options).unwrap(), disk)
}

fn segment_sizes(disk: &dyn Disk) -> Vec<u64> {
    segments(disk).iter().map(|name| disk.open(name).unwrap().size().unwrap()).collect()
}

#[test]
fn a_batch_of_two_megabytes_is_written_without_a_flush() {
    let (journal, _) = journal_with(JournalOptions { segment_bytes: 8 << 20 });
    let committed = [MB, MB - 1, 1].map(|bytes| {
        append(&*journal, 1, bytes);
        while journal.step() {}
        journal.progress().committed
    });
    assert_eq!(committed, [0, 0, 2]);
}

#[test]
fn only_a_large_record_makes_a_segment_larger_than_the_setting_and_none_is_under_sixteen_kilobytes() {
    for (segment_bytes, sizes) in [(1, 16 << 10..=16 << 10), (64 << 10, 16 << 10..=64 << 10)] {
        let (journal, disk) = journal_with(JournalOptions { segment_bytes });
        append(&*journal, 100, 1000);
        settle(&journal);
        let found = segment_sizes(&*disk);
        assert!(found.len() > 1 && found.iter().all(|size| sizes.contains(size)), "{found:?}");
        append(&*journal, 1, 100_000);
        settle(&journal);
        assert_bodies(&*journal, [101], 100_000);
    }
}

#[test]
fn reads_in_any_number_of_segments_keep_32_files_open() {
    let (journal, disk) = journal_with(options());
    append(&*journal, 40, 30_000);
    settle(&journal);
    assert_eq!(segments(&*disk).len(), 40);
    let handles = || segments(&*disk).iter().map(|name| Arc::strong_count(&disk.open(name).unwrap())).sum::<usize>();
    let before = handles();
    for (last, open_count) in [(31, 31), (32, 32), (40, 32), (40, 32)] {
        assert_bodies(&*journal, 1..=last, 30_000);
        assert_eq!(handles() - before, open_count);
    }
}

#[test]
#[ignore = "takes a gigabyte"]
fn the_largest_record_and_blob_are_kept_and_a_byte_more_is_refused() {
    let (bytes, (journal, disk)) = (vec![7; 256 * MB + 1], journal_with(JournalOptions::default()));
    let (spill, mut blob) = (Spill::open(disk.clone()).unwrap(), Vec::new());
    assert!(matches!(spill.put(&bytes), Err(LogError::RecordTooLarge { .. })));
    spill.put(&bytes[1..]).unwrap().read(&mut blob).unwrap();
    assert!(blob == bytes[1..]);
    drop((spill, blob));

    assert!(matches!(journal.append(Claim::Ordinary, &[&bytes]), Err(LogError::RecordTooLarge { .. })));
    journal.append(Claim::Ordinary, &[&bytes[1..]]).unwrap();
    settle(&journal);
    drop(journal);
    assert!(read(&*Journal::open_manual(disk, JournalOptions::default()).unwrap(), 1).unwrap() == bytes[1..]);
}

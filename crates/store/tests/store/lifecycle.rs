//! Locking, closing, and the journal's own threads.

use std::sync::Arc;

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

#[test]
fn second_opener_is_refused_and_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("not/yet/there");
    let disk = Arc::new(LocalDisk::open(&path).unwrap());
    let journal = open(&disk).unwrap();
    let before = contents(&*disk);
    assert!(matches!(LocalDisk::open(&path), Err(LogError::Locked { .. })));
    assert!(contents(&*disk) == before);
    drop((journal, disk));
    LocalDisk::open(&path).unwrap();
}

#[test]
fn close_syncs_what_was_never_flushed() {
    let disk = SimDisk::new(1);
    let journal = Journal::open(disk.clone(), options()).unwrap();
    let listener = Listener::watching(&*journal);
    append(&*journal, 3, 10);
    journal.close().unwrap();
    journal.close().unwrap();
    assert_eq!(listener.heard().commits, [3]);
    assert!(matches!(journal.append(Claim::Reserved, &[]), Err(LogError::Stopped(_))));
    assert_bodies(&*open(&disk.cut_power()).unwrap(), 1..=3, 10);
}

#[test]
fn append_touches_no_disk_and_a_batch_shares_one_sync() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    append(&*journal, 1, 10);
    settle(&journal);
    let before = disk.operations();
    append(&*journal, 50, 10);
    journal.flush(Urgency::Now);
    assert_eq!(disk.operations(), before);
    assert!(journal.step() && journal.step());
    assert_eq!((journal.progress().committed, disk.operations()), (51, before + 2));
}

#[test]
fn flush_here_commits_with_no_other_thread() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    let listener = Listener::watching(&*journal);
    append(&*journal, 3, 10);
    journal.flush_here();
    assert_eq!(listener.heard().commits, [3]);
    assert_bodies(&*open(&disk.cut_power()).unwrap(), 1..=3, 10);
}

#[test]
fn flush_here_commits_nothing_if_its_sync_fails() {
    let disk = SimDisk::new(1);
    let journal = open(&disk).unwrap();
    let listener = Listener::watching(&*journal);
    append(&*journal, 1, 10);
    disk.fail_syncs(true);
    journal.flush_here();
    assert_eq!((listener.heard().commits, listener.heard().failures.len()), (vec![], 1));
    assert!(matches!(journal.append(Claim::Reserved, &[]), Err(LogError::Stopped(_))));
}

#[test]
fn callers_and_the_writer_thread_share_the_syncs() {
    let disk = SimDisk::new(1);
    let journal = Journal::open(disk.clone(), options()).unwrap();
    let listener = Listener::watching(&*journal);
    let produce = |producer: u64| {
        let records = (0..100).map(|number| {
            let seed = producer << 32 | number;
            let index = journal.append(Claim::Ordinary, &[&body(seed, 100)]).unwrap();
            if (producer + number).is_multiple_of(3) {
                journal.flush(Urgency::Now)
            } else {
                journal.flush_here()
            }
            listener.wait_for(|heard| heard.commits.iter().any(|committed| *committed >= index));
            (index, seed)
        });
        records.collect::<Vec<_>>()
    };
    let confirmed: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|producer| scope.spawn(move || produce(producer))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let recovered = open(&disk.cut_power()).unwrap();
    assert!(confirmed.into_iter().all(|(index, seed)| read(&*recovered, index).unwrap() == body(seed, 100)));
}

#[test]
fn writer_thread_reports_a_dead_disk() {
    let disk = SimDisk::new(1);
    let journal = Journal::open(disk.clone(), options()).unwrap();
    let listener = Listener::watching(&*journal);
    append(&*journal, 1, 10);
    disk.fail_after(0);
    journal.flush(Urgency::Now);
    listener.wait_for(|heard| !heard.failures.is_empty());
    assert_eq!(listener.heard().commits, []);
}

#[test]
fn concurrent_producers_each_get_their_own_records_back() {
    let directory = tempfile::tempdir().unwrap();
    let disk = Arc::new(LocalDisk::open(directory.path()).unwrap());
    let journal = Journal::open(disk.clone(), options()).unwrap();
    let listener = Listener::watching(&*journal);
    let produce = |producer: u64| {
        for number in 0..150 {
            let record = body(producer << 32 | number, 10 * number as usize);
            let index = journal.append(Claim::Ordinary, &[&record]).unwrap();
            journal.flush(Urgency::Now);
            assert_eq!(read(&*journal, index).unwrap(), record);
            listener.wait_for_commit(index);
            assert_eq!(read(&*journal, index).unwrap(), record);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|producer| drop(scope.spawn(move || produce(producer)))));
    assert!(listener.heard().commits.is_sorted());
    drop(journal);
    assert_eq!(open(&disk).unwrap().progress().committed, 1200);
}

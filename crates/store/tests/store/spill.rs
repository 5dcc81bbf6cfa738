//! Blobs keep their bytes, and give their space back.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

fn assert_holds(blob: &Blob, seed: u64) {
    let mut bytes = b"left over".to_vec();
    blob.read(&mut bytes).unwrap();
    assert!(bytes == body(seed, blob.len()));
}

#[test]
fn random_puts_and_drops_never_disturb_other_blobs() {
    let disk = SimDisk::new(1);
    let spill = Spill::open(disk.clone()).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut blobs = Vec::new();
    for seed in 0..600 {
        let bytes = [0, rng.usize(..3000), rng.usize(..300_000)][rng.usize(..3)];
        blobs.push((spill.put(&body(seed, bytes)).unwrap(), seed));
        if blobs.len() > 40 {
            let (blob, seed) = blobs.swap_remove(rng.usize(..blobs.len()));
            assert_holds(&blob, seed);
        }
    }
    assert!(disk.used_bytes() < 6 << 20);
    blobs.clear();
    assert!(disk.used_bytes() <= 256 << 10);
}

#[test]
fn draining_from_the_front_gives_disk_back() {
    let directory = tempfile::tempdir().unwrap();
    let spill = Spill::open(Arc::new(LocalDisk::open(directory.path()).unwrap())).unwrap();
    let mut blobs: Vec<_> = (0..1000).map(|seed| spill.put(&body(seed, 8000)).unwrap()).collect();
    blobs.drain(..999);
    assert_holds(&blobs[0], 999);
    if cfg!(target_os = "linux") {
        assert!(directory.path().join("spill").metadata().unwrap().blocks() * 512 < 1 << 20);
    }
}

#[test]
fn damage_is_reported_and_a_restart_starts_empty() {
    let disk = SimDisk::new(1);
    let blob = Spill::open(disk.clone()).unwrap().put(&[7; 1000]).unwrap();
    assert!(disk.corrupt("spill", 900));
    assert!(matches!(blob.read(&mut Vec::new()), Err(LogError::Damaged { .. })));
    Spill::open(disk.clone()).unwrap();
    assert_eq!(disk.used_bytes(), 0);
}

#[test]
fn deferred_blobs_are_readable_throughout_and_reach_the_disk() {
    let disk = SimDisk::new(1);
    let spill = Spill::open(disk.clone()).unwrap().with_thread();
    let blobs: Vec<_> = (0..100).map(|seed| spill.put_later(body(seed, 64 << 10)).ok().unwrap()).collect();
    let deadline = Instant::now() + Duration::from_secs(60);
    while disk.used_bytes() < 5 << 20 {
        assert!(Instant::now() < deadline, "the thread has written only {} bytes", disk.used_bytes());
        (0..).zip(&blobs).for_each(|(seed, blob)| assert_holds(blob, seed));
    }
    (0..).zip(&blobs).for_each(|(seed, blob)| assert_holds(blob, seed));
}

#[test]
fn on_a_full_disk_deferred_blobs_stay_in_bounded_memory() {
    let disk = SimDisk::new(1);
    disk.set_capacity(0);
    let spill = Spill::open(disk).unwrap().with_thread();
    let blobs: Vec<_> = (0..1000).map_while(|seed| spill.put_later(body(seed, 64 << 10)).ok()).collect();
    assert!((100..=256).contains(&blobs.len()), "{} are held", blobs.len());
    (0..).zip(&blobs).for_each(|(seed, blob)| assert_holds(blob, seed));
    drop(blobs);
    assert!(spill.put_later(body(0, 64 << 10)).is_ok());
}

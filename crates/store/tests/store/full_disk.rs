//! A full disk refuses new data, can be drained, and then accepts again.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

const MESSAGE_BYTES: usize = 150;

/// A queue as the broker keeps it, reduced to what the journal sees.
struct Queue {
    disk: Arc<SimDisk>,
    journal: Arc<Journal>,
    live: VecDeque<Index>,
}

impl Queue {
    fn on(disk: Arc<SimDisk>, live: VecDeque<Index>) -> Self {
        Self { journal: Journal::open_manual(disk.clone(), JournalOptions::default()).unwrap(), disk, live }
    }

    fn with_capacity(bytes: u64) -> Self {
        let disk = SimDisk::new(1);
        disk.set_capacity(bytes);
        Self::on(disk, VecDeque::new())
    }

    fn send(&mut self) -> bool {
        let index = self.journal.progress().appended + 1;
        match self.journal.append(Claim::Ordinary, &[&body(index, MESSAGE_BYTES)]) {
            Err(LogError::Full) => return false,
            result => self.live.push_back(result.unwrap()),
        }
        true
    }

    fn checkpoint(&self) {
        settle(&self.journal);
        let progress = self.journal.progress();
        assert_eq!(progress.committed, progress.appended, "an accepted record was not written");
        let retained = self.live.iter().copied().collect();
        checkpoint(&*self.journal, &body(0, 6 * self.live.len()), progress.appended + 1, &retained).unwrap();
    }

    /// Sends until even a checkpoint makes no room.
    fn fill(&mut self) {
        while self.send() {
            while self.send() {}
            assert!(self.journal.progress().full);
            self.checkpoint();
        }
    }

    /// Acknowledges each message with a sync of its own, which is what takes the most space.
    fn drain(&mut self) {
        while let Some(index) = self.live.front().copied() {
            assert_bodies(&*self.journal, [index], MESSAGE_BYTES);
            if self.journal.append(Claim::Reserved, &[&[0; 16]]).is_err() {
                assert!(self.journal.progress().full);
                self.checkpoint();
                self.journal.append(Claim::Reserved, &[&[0; 16]]).unwrap();
            }
            self.live.pop_front();
            settle(&self.journal);
        }
        self.checkpoint();
        assert!(!self.journal.progress().full);
    }

    fn shuffle(&mut self) {
        fastrand::Rng::with_seed(1).shuffle(self.live.make_contiguous());
    }
}

#[test]
fn fills_drains_in_any_order_and_fills_again() {
    for capacity in [256 << 10, 2 << 20] {
        let mut queue = Queue::with_capacity(capacity);
        for round in 0..3 {
            queue.fill();
            assert!((queue.live.len() * MESSAGE_BYTES) as u64 > capacity / 2, "round {round}: {}", queue.live.len());
            if round == 1 {
                queue.shuffle();
            }
            queue.drain();
        }
    }
}

#[test]
fn drains_after_restarts_on_a_disk_that_others_keep_full() {
    let mut queue = Queue::with_capacity(1 << 20);
    queue.fill();
    for _ in 0..3 {
        queue.disk.set_capacity(queue.disk.used_bytes());
        queue = Queue::on(queue.disk.cut_power(), queue.live);
        settle(&queue.journal);
    }
    queue.shuffle();
    queue.drain();
    assert!(queue.send());
}

#[test]
fn accepts_again_when_another_program_frees_space() {
    let mut queue = Queue::with_capacity(1 << 20);
    queue.fill();
    queue.disk.set_capacity(2 << 20);
    settle(&queue.journal);
    assert!(!queue.journal.progress().full);
    assert!(queue.send());
}

#[test]
fn reserve_is_kept_when_freed_space_goes_to_others() {
    let mut queue = Queue::with_capacity(16 << 20);
    assert!(queue.send());
    settle(&queue.journal);
    queue.disk.set_capacity(0);
    assert!(matches!(checkpoint(&*queue.journal, b"state", 1, &Retained::new()), Err(LogError::Full)));
    queue.journal.append(Claim::Reserved, &[b"acknowledgement"]).unwrap();
}

#[test]
fn record_larger_than_the_disk_harms_no_other() {
    let mut queue = Queue::with_capacity(1 << 20);
    for bytes in [2 << 20, 950 << 10] {
        assert!(matches!(queue.journal.append(Claim::Ordinary, &[&vec![0; bytes]]), Err(LogError::Full)));
        assert!(queue.send());
        settle(&queue.journal);
        assert!(queue.disk.used_bytes() < 400 << 10);
    }
}

#[test]
fn spill_cannot_take_the_reserve() {
    let mut queue = Queue::with_capacity(1 << 20);
    let spill = Spill::open(queue.disk.clone()).unwrap();
    let hog = || std::iter::from_fn(|| spill.put(&[1; 2000]).ok()).collect::<Vec<_>>();
    let blobs = hog();
    assert!(blobs.len() > 300 && matches!(spill.put(&[1; 2000]), Err(LogError::Full)));
    queue.fill();
    queue.journal.append(Claim::Reserved, &[b"acknowledgement"]).unwrap();
    queue.checkpoint();
    drop(blobs);
    queue.fill();
    let _blobs = hog();
    queue.drain();
}

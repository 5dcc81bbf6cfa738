//! What the tests share.

use std::io::Write;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use trunkline_store::*;

pub const SEGMENT_BYTES: u64 = 64 << 10;

pub fn options() -> JournalOptions {
    JournalOptions { segment_bytes: SEGMENT_BYTES }
}

pub fn open(disk: &Arc<impl Disk + 'static>) -> Result<Arc<Journal>, LogError> {
    Journal::open_manual(disk.clone(), options())
}

/// Bytes that differ for every `seed`.
pub fn body(seed: u64, bytes: usize) -> Vec<u8> {
    let mut body = (seed + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes()[..7].repeat(bytes / 7 + 1);
    body.truncate(bytes);
    body
}

/// Appends records whose bodies follow from their indexes.
pub fn append(log: &dyn Log, count: u64, bytes: usize) {
    for _ in 0..count {
        let index = log.progress().appended + 1;
        assert_eq!(log.append(Claim::Ordinary, &[&body(index, bytes)]).unwrap(), index);
    }
}

pub fn read(log: &dyn Log, index: Index) -> Result<Vec<u8>, LogError> {
    let mut record = b"left over".to_vec();
    log.read(index, &mut record).map(|()| record)
}

pub fn assert_bodies(log: &dyn Log, indexes: impl IntoIterator<Item = Index>, bytes: usize) {
    for index in indexes {
        assert!(read(log, index).unwrap() == body(index, bytes), "record {index} differs");
    }
}

pub fn settle(journal: &Journal) {
    journal.flush(Urgency::Now);
    while journal.step() {}
}

pub fn checkpoint(log: &dyn Log, state: &[u8], replay_from: Index, retained: &Retained) -> Result<(), LogError> {
    let mut writer = log.begin_checkpoint()?;
    writer.write_all(state).map_err(|error| error.downcast::<LogError>().unwrap())?;
    writer.finish(replay_from, retained)
}

pub fn stored_checkpoint(log: &dyn Log) -> Option<(Index, Vec<u8>)> {
    let mut checkpoint = log.checkpoint().unwrap()?;
    let mut state = Vec::new();
    checkpoint.state.read_to_end(&mut state).unwrap();
    Some((checkpoint.replay_from, state))
}

#[derive(Default, Clone)]
pub struct Heard {
    pub commits: Vec<Index>,
    pub discards: Vec<Index>,
    pub failures: Vec<String>,
}

#[derive(Default)]
pub struct Listener {
    heard: Mutex<Heard>,
    changed: Condvar,
}

impl Listener {
    pub fn watching(log: &dyn Log) -> Arc<Self> {
        let listener = Arc::new(Self::default());
        log.watch(listener.clone());
        listener
    }

    pub fn heard(&self) -> Heard {
        self.heard.lock().unwrap().clone()
    }

    pub fn wait_for(&self, condition: impl Fn(&Heard) -> bool) {
        let heard = self.heard.lock().unwrap();
        let (heard, wait) =
            self.changed.wait_timeout_while(heard, Duration::from_secs(120), |heard| !condition(heard)).unwrap();
        assert!(!wait.timed_out(), "the watcher never heard it; failures: {:?}", heard.failures);
    }

    pub fn wait_for_commit(&self, index: Index) {
        self.wait_for(|heard| heard.commits.last() >= Some(&index));
    }

    fn note(&self, change: impl FnOnce(&mut Heard)) {
        change(&mut self.heard.lock().unwrap());
        self.changed.notify_all();
    }
}

impl Watcher for Listener {
    fn committed(&self, index: Index) {
        self.note(|heard| heard.commits.push(index));
    }

    fn discarded(&self, first: Index) {
        self.note(|heard| heard.discards.push(first));
    }

    fn failed(&self, error: &LogError) {
        self.note(|heard| heard.failures.push(error.to_string()));
    }
}

/// The segment files that hold records, oldest first, going by the generation in their headers.
pub fn segments(disk: &dyn Disk) -> Vec<String> {
    let generation = |name: &String| {
        let mut header = [0; 20];
        disk.open(name).unwrap().read_at(0, &mut header).ok()?;
        header.starts_with(b"TRNKSEGM").then(|| u64::from_le_bytes(*header.last_chunk().unwrap()))
    };
    let mut names = disk.list().unwrap();
    names.retain(|name| generation(name).is_some());
    names.sort_by_key(generation);
    names
}

/// Every file's name and bytes.
pub fn contents(disk: &dyn Disk) -> std::collections::BTreeMap<String, Vec<u8>> {
    let read = |name: String| {
        let file = disk.open(&name).unwrap();
        let mut bytes = vec![0; file.size().unwrap() as usize];
        file.read_at(0, &mut bytes).unwrap();
        (name, bytes)
    };
    disk.list().unwrap().into_iter().map(read).collect()
}

//! A log that is a list in memory. It has no checksums for a mutation to fail, and costs nothing to open.

use std::io::{self, Cursor, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_store::{
    Checkpoint, CheckpointWriter, Claim, Index, Log, LogError, Progress, Retained, Urgency, Vote, Watcher,
    replay_by_reading,
};

#[derive(Clone, Default)]
pub struct Contents {
    pub records: Vec<Vec<u8>>,
    /// With the first record that it does not cover.
    pub checkpoint: Option<(Index, Vec<u8>)>,
}

pub struct ListLog {
    contents: Arc<Mutex<Contents>>,
    committed: Mutex<Index>,
    watcher: Mutex<Option<Arc<dyn Watcher>>>,
}

impl ListLog {
    pub fn new(contents: Contents) -> Arc<Self> {
        let committed = Mutex::new(contents.records.len() as Index);
        Arc::new(Self { contents: Arc::new(Mutex::new(contents)), committed, watcher: Mutex::default() })
    }

    pub fn contents(&self) -> Contents {
        self.contents.lock().clone()
    }

    pub fn commit(&self) {
        let (last, watcher) = (self.contents.lock().records.len() as Index, self.watcher.lock().clone());
        if std::mem::replace(&mut *self.committed.lock(), last) < last {
            watcher.inspect(|watcher| watcher.committed(last));
        }
    }
}

impl Log for ListLog {
    fn append(&self, _: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        let records = &mut self.contents.lock().records;
        records.push(parts.concat());
        Ok(records.len() as Index)
    }

    fn flush(&self, _: Urgency) {}

    fn progress(&self) -> Progress {
        let (appended, committed) = (self.contents.lock().records.len() as Index, *self.committed.lock());
        Progress { appended, synced: committed, committed, buffered_bytes: 0, bytes_since_checkpoint: 0, full: false }
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        *self.watcher.lock() = Some(watcher);
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        let contents = self.contents.lock();
        record.clone_from(contents.records.get(index.wrapping_sub(1) as usize).ok_or(LogError::Missing(index))?);
        Ok(())
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        replay_by_reading(self, first, visit)
    }

    fn drop_suffix(&self, _: Index) -> Result<(), LogError> {
        unreachable!("only a cluster drops records")
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        Ok(Box::new(Draft { contents: self.contents.clone(), state: Vec::new() }))
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        let saved = self.contents.lock().checkpoint.clone();
        Ok(saved.map(|(replay_from, state)| Checkpoint { replay_from, state: Box::new(Cursor::new(state)) }))
    }

    fn vote(&self) -> Result<Vote, LogError> {
        Ok(Vote::default())
    }

    fn save_vote(&self, _: Vote) -> Result<(), LogError> {
        unreachable!("only a cluster votes")
    }
}

struct Draft {
    contents: Arc<Mutex<Contents>>,
    state: Vec<u8>,
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.state.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl CheckpointWriter for Draft {
    fn finish(self: Box<Self>, replay_from: Index, _: &Retained) -> Result<(), LogError> {
        self.contents.lock().checkpoint = Some((replay_from.max(1), self.state));
        Ok(())
    }
}

//! The journal as openraft's log.

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, stream};
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{EntryPayload, LogState, RaftLogReader};
use trunkline_store::{Claim, Index, Log, LogError, Urgency};

use super::{State, Store};
use crate::limits::REQUEST_BYTES;
use crate::types::{Entry, LogId, Members, Record, Types, Vote, term_of};

/// How often a follower looks at its full disk again.
const FULL_RETRY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Storage(pub Arc<Store>);

fn out_of_place(id: LogId) -> LogError {
    LogError::Stopped(format!("entry {id} does not follow the one before it"))
}

impl Store {
    async fn append_record(&self, id: LogId, bytes: Option<Bytes>) -> Result<(), LogError> {
        let mut has_warned = false;
        let index = match &bytes {
            None => self.journal.progress().appended.min(self.state.lock().outline.logged + 1),
            // The leader has decided whether there is room, so the part that is kept for acknowledgements may be used.
            Some(bytes) => loop {
                match self.journal.append(Claim::Reserved, &[bytes]) {
                    Err(LogError::Full) if std::mem::replace(&mut has_warned, true) => {}
                    Err(LogError::Full) => tracing::error!("the disk is full, so this node cannot follow the leader"),
                    result => break result?,
                }
                self.journal.flush(Urgency::Now);
                tokio::time::sleep(FULL_RETRY).await;
            },
        };
        let mut state = self.state.lock();
        state.outline.logged += 1;
        state.appended_bytes += bytes.map_or(0, |bytes| bytes.len() as u64);
        if index == state.outline.logged && state.outline.last() == Some(id) { Ok(()) } else { Err(out_of_place(id)) }
    }

    /// A mark is durable before anybody hears of it. Otherwise a restart would give its index to the next record.
    async fn append_mark(&self, id: LogId, members: Option<Members>) -> Result<(), LogError> {
        self.sync().await?;
        let Some(last) = self.state.lock().outline.last().filter(|last| last.index + 1 == id.index) else {
            return Err(out_of_place(id));
        };
        if term_of(&last) != term_of(&id) {
            self.drop_unlogged()?;
        }
        self.state.lock().outline.push_mark(id, members);
        self.save()
    }

    async fn truncate(&self, index: u64) -> Result<(), LogError> {
        self.end_reign("another node is the leader");
        self.sync().await?;
        let mut outline = self.state.lock().outline.clone();
        if index >= outline.next_index() {
            return Ok(());
        }
        outline.truncate(index);
        // Records go first: without their mark, they would pass for the term before.
        self.journal.drop_suffix(outline.logged + 1)?;
        self.state.lock().outline.truncate(index);
        self.save()
    }

    /// As many entries as fit a request, up to the first whose bytes `bytes_of` does not give.
    fn gather(
        &self,
        indexes: Range<u64>,
        mut bytes_of: impl FnMut(Index) -> Result<Option<Bytes>, LogError>,
    ) -> Result<Vec<Entry>, LogError> {
        let (mut entries, mut size_bytes) = (Vec::new(), 0);
        for index in indexes {
            let locate = |state: &State| Some((state.outline.entry(index)?, state.outline.record_at(index)));
            let Some((mut entry, record)) = locate(&self.state.lock()) else { break };
            if let EntryPayload::Normal(Record(place)) = &mut entry.payload {
                let Some(bytes) = bytes_of(record)? else { break };
                size_bytes += place.insert(bytes).len();
            }
            entries.push(entry);
            if size_bytes >= REQUEST_BYTES {
                break;
            }
        }
        Ok(entries)
    }

    fn read_record(&self, index: Index) -> Result<Option<Bytes>, LogError> {
        let mut record = Vec::new();
        match self.journal.read(index, &mut record) {
            // A deposed leader's suffix may be dropped under its reader. Raft then sends nothing of what was read.
            Err(LogError::Missing(_)) => Ok(None),
            result => result.map(|()| Some(record.into())),
        }
    }

    fn clamp(&self, range: &impl RangeBounds<u64>) -> Range<u64> {
        let outline = &self.state.lock().outline;
        let edge = |bound: Bound<&u64>, past_included: u64, open: u64| match bound {
            Bound::Included(index) => index + past_included,
            Bound::Excluded(index) => index + 1 - past_included,
            Bound::Unbounded => open,
        };
        let first = outline.purged().map_or(0, |purged| purged.index + 1);
        edge(range.start_bound(), 0, 0).max(first)..edge(range.end_bound(), 1, u64::MAX).min(outline.next_index())
    }
}

impl RaftLogReader<Types> for Storage {
    /// Records come without their bytes, which only replication needs.
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<Entry>> {
        let range = self.0.clamp(&range);
        let state = self.0.state.lock();
        Ok(range.map_while(|index| state.outline.entry(index)).collect())
    }

    /// One at a time, since a restart applies millions at once.
    async fn entries_stream<R>(&mut self, range: R) -> impl Stream<Item = io::Result<Entry>> + Send
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        let store = self.0.clone();
        stream::iter(self.0.clamp(&range).map_while(move |index| store.state.lock().outline.entry(index).map(Ok)))
    }

    /// Replication's reads. Like openraft's own, they give nothing only once `start` has left the log, as a deposed
    /// leader's suffix does. An error then would stop the node.
    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        let store = self.0.clone();
        let mut entries = store.gather(start..end, |record| Ok(store.recent(record)));
        if entries.as_ref().is_ok_and(Vec::is_empty) {
            entries = self.0.offload(move || store.gather(start..end, |record| store.read_record(record))).await;
        }
        if entries.as_ref().is_ok_and(Vec::is_empty) {
            // Nothing is dropped while this thread reads, so a record that is missing now would be asked for for ever.
            let read = |record| self.0.read_record(record)?.ok_or(LogError::Missing(record)).map(Some);
            entries = self.0.gather(start..end.min(start + 1), read);
        }
        entries.map_err(io::Error::other)
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.0.state.lock().vote)
    }
}

impl RaftLogStorage<Types> for Storage {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let outline = &self.0.state.lock().outline;
        Ok(LogState { last_purged_log_id: outline.purged(), last_log_id: outline.last() })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.0.end_reign("a new leader is being elected");
        self.0.sync().await.map_err(io::Error::other)?;
        self.0.state.lock().vote = Some(*vote);
        self.0.save().map_err(io::Error::other)
    }

    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + Send,
        I::IntoIter: Send,
    {
        let store = &self.0;
        for Entry { log_id, payload } in entries {
            match payload {
                EntryPayload::Normal(Record(bytes)) => store.append_record(log_id, bytes).await,
                EntryPayload::Blank => store.append_mark(log_id, None).await,
                EntryPayload::Membership(members) => store.append_mark(log_id, Some(members)).await,
            }
            .map_err(io::Error::other)?;
        }
        {
            let state = &mut *store.state.lock();
            state.flushes.push_back((state.outline.logged, callback));
        }
        store.journal.flush(Urgency::Now);
        store.note_syncs();
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        self.0.truncate(last.map_or(0, |last| last.index + 1)).await.map_err(io::Error::other)
    }

    /// The records stay until the next checkpoint sweeps them, and that saves the outline first.
    async fn purge(&mut self, id: LogId) -> io::Result<()> {
        self.0.state.lock().outline.purge(id);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use trunkline_store::{Journal, JournalOptions, MemoryDisk};

    use super::*;
    use crate::types::log_id;

    #[tokio::test]
    async fn a_missing_record_is_an_error_until_its_entry_has_left_the_log() {
        let (disk, options) = (Arc::new(MemoryDisk::new(64 << 20)), JournalOptions { segment_bytes: 128 << 10 });
        let store = Store::open(Journal::open_manual(disk, options).unwrap(), 1, false).unwrap();
        store.journal.append(Claim::Reserved, &[b"the only one"]).unwrap();
        store.state.lock().outline.push_mark(log_id(1, 0), None);
        store.state.lock().outline.logged = 2;
        let mut storage = Storage(store.clone());

        assert_eq!(storage.limited_get_log_entries(1, 3).await.unwrap().len(), 1);
        let error = storage.limited_get_log_entries(2, 3).await.unwrap_err();
        assert_eq!(error.to_string(), LogError::Missing(2).to_string());

        store.state.lock().outline.truncate(2);
        assert!(storage.limited_get_log_entries(2, 3).await.unwrap().is_empty());
    }
}

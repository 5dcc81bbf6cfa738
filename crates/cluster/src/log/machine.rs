//! Raft's state machine. The state is the journal itself, so applying an entry only says that it is committed.

use std::io;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::SnapshotOf;
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot};
use trunkline_store::{Import, Index, Log, LogError};

use super::{Outline, Store};
use crate::types::{LogId, SnapshotMeta, StoredMembers, Types};

#[derive(Clone)]
pub struct Machine(pub Arc<Store>);

/// A snapshot's data.
pub enum Parcel {
    /// This node's journal as far as that record.
    Through(Index),
    /// The leader's, in files that are not yet in force.
    Received(Box<Import>),
}

impl Store {
    /// Waits for this node's own sync too, so that nothing is committed here that a restart would not find.
    async fn apply_through(&self, index: u64) -> Result<(), LogError> {
        self.until(|state| self.journal.progress().synced >= state.outline.record_at(index)).await?;
        self.state.lock().outline.applied = Some(index);
        self.announce();
        self.changed.notify_waiters();
        Ok(())
    }

    async fn install(&self, meta: &SnapshotMeta, import: Import) -> Result<(), LogError> {
        let is_logged = |id: &LogId| self.state.lock().outline.id_at(id.index) == Some(*id);
        // Raft then keeps the entries that follow the snapshot, so the journal must.
        if let Some(last) = meta.last_log_id.filter(is_logged) {
            return self.apply_through(last.index).await;
        }
        self.end_reign("another node is the leader");
        self.sync().await?;
        let _saving = self.saving.lock();
        let outline = Outline::after(meta.clone(), import.through());
        let annex = self.state.lock().annex(&outline);
        import.finish(annex)?;
        let mut state = self.state.lock();
        (state.outline, state.shipment) = (outline, None);
        tracing::info!(records_through = state.outline.logged, "this node has caught up by a snapshot");
        Ok(())
    }

    fn snapshot(&self) -> SnapshotOf<Types, Parcel> {
        let outline = &self.state.lock().outline;
        Snapshot { meta: outline.snapshot(), snapshot: Parcel::Through(outline.committed()) }
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Parcel;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembers)> {
        let meta = self.0.snapshot().meta;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let (mut last, mut has_mark, mut responders) = (None, false, Vec::new());
        while let Some(next) = entries.next().await {
            let (entry, responder) = next?;
            last = Some(entry.log_id.index);
            has_mark |= !matches!(entry.payload, EntryPayload::Normal(_));
            responders.extend(responder);
        }
        if let Some(last) = last {
            self.0.apply_through(last).await.map_err(io::Error::other)?;
        }
        if has_mark {
            self.0.marked.notify_one();
        }
        responders.into_iter().for_each(|responder| responder.send(()));
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, snapshot: Parcel) -> io::Result<()> {
        match snapshot {
            Parcel::Received(import) => self.0.install(meta, *import).await.map_err(io::Error::other),
            Parcel::Through(_) => Err(io::Error::other("a node's own snapshot is never ahead of it")),
        }
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Parcel>>> {
        Ok(Some(self.0.snapshot()).filter(|snapshot| snapshot.meta.last_log_id.is_some()))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Parcel;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Parcel>> {
        Ok(self.0.snapshot())
    }
}

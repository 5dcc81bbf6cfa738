//! Sends a checkpoint to a follower that keeps up, and a snapshot to one that cannot.
//!
//! A follower runs no broker. It takes the leader's checkpoints for its own, which lets it sweep its journal and
//! bounds what it replays when it takes over. A snapshot is the checkpoint and every record that is still there.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytes::Bytes;
use openraft::Snapshot;
use trunkline_store::{Export, Index, Log, LogError, Retained};

use super::{Link, Request, within};
use crate::Node;
use crate::limits::{REQUEST_BYTES, TRANSFER_TIMEOUT};
use crate::log::{Parcel, Shipment, Store};
use crate::types::{Raft, SnapshotMeta, Vote};
use crate::wire::{wire_enum, wire_struct};

pub struct SnapshotHead {
    vote: Vote,
    meta: SnapshotMeta,
    /// Of the checkpoint, if there is one.
    replay_from: Option<Index>,
    through: Index,
}

wire_struct!(SnapshotHead { vote, meta, replay_from, through });

pub struct CheckpointHead {
    replay_from: Index,
    reflects: Index,
    /// The leader's last purged entry. A follower keeps as much, since it may have to serve a slower one.
    purged: u64,
}

wire_struct!(CheckpointHead { replay_from, reflects, purged });

enum Piece {
    State(Bytes),
    Retained(Bytes),
    Records(Vec<(Index, Bytes)>),
    End(()),
}

wire_enum!(Piece { 1 => State, 2 => Retained, 3 => Records, 4 => End });

fn overtaken() -> io::Error {
    io::Error::other("a newer checkpoint has been taken")
}

/// Sends each piece that `next` makes, and waits until it has been written, so that neither end holds many.
async fn send_pieces<S: Send + 'static>(
    store: &Store,
    link: &mut Link,
    mut source: S,
    next: impl Fn(&mut S) -> io::Result<Option<Piece>> + Copy + Send + 'static,
) -> io::Result<()> {
    loop {
        let piece;
        (piece, source) = store.offload(move || (next(&mut source), source)).await;
        let Some(piece) = piece? else { return Ok(()) };
        within(TRANSFER_TIMEOUT, link.call::<()>(&piece)).await?;
    }
}

/// Accepts the head that came before, and then each piece up to the end.
async fn receive_pieces<S: Send + 'static>(
    store: &Store,
    link: &mut Link,
    mut sink: S,
    put: fn(&mut S, Piece) -> io::Result<()>,
) -> io::Result<S> {
    loop {
        link.reply(Ok::<_, String>(())).await?;
        let piece = within(TRANSFER_TIMEOUT, link.receive()).await?;
        let (is_last, outcome) =
            (matches!(piece, Piece::End(())), store.offload(move || put(&mut sink, piece).map(|()| sink)));
        sink = outcome.await?;
        if is_last {
            return Ok(sink);
        }
    }
}

fn next_bytes(input: &mut impl Read) -> io::Result<Option<Bytes>> {
    let mut bytes = Vec::new();
    input.take(REQUEST_BYTES as u64).read_to_end(&mut bytes).map(|size_bytes| (size_bytes > 0).then(|| bytes.into()))
}

fn next_records((export, through): &mut (Export, Index)) -> io::Result<Option<Piece>> {
    let (mut records, mut size_bytes, mut record) = (Vec::new(), 0, Vec::new());
    while size_bytes < REQUEST_BYTES
        && let Some(index) =
            export.next_record(&mut record).map_err(io::Error::other)?.filter(|index| *index <= *through)
    {
        size_bytes += size_of::<(Index, Bytes)>() + record.len();
        records.push((index, std::mem::take(&mut record).into()));
    }
    Ok((!records.is_empty()).then_some(Piece::Records(records)))
}

/// Returns the follower's vote.
pub async fn send_snapshot(
    store: &Store,
    link: &mut Link,
    vote: Vote,
    meta: SnapshotMeta,
    through: Index,
) -> io::Result<Vote> {
    let journal = store.journal.clone();
    let mut export = store.offload(move || journal.snapshot()).await.map_err(io::Error::other)?.export();
    if store.state.lock().shipment.as_ref().is_some_and(|shipment| shipment.reflects > through) {
        return Err(overtaken());
    }
    let (replay_from, state) =
        export.checkpoint.take().map(|checkpoint| (checkpoint.replay_from, checkpoint.state)).unzip();
    let head = Request::Snapshot(SnapshotHead { vote, meta, replay_from, through });
    within(TRANSFER_TIMEOUT, link.call::<()>(&head)).await?;
    if let Some(state) = state {
        send_pieces(store, link, state, |state| Ok(next_bytes(state)?.map(Piece::State))).await?;
    }
    send_pieces(store, link, (export, through), next_records).await?;
    within(TRANSFER_TIMEOUT, link.call(&Piece::End(()))).await
}

/// Returns this node's vote.
pub async fn receive_snapshot(store: &Store, raft: &Raft, link: &mut Link, head: SnapshotHead) -> io::Result<Vote> {
    let import = store.journal.begin_import(head.replay_from).map_err(io::Error::other)?;
    let import = receive_pieces(store, link, import, |import, piece| match piece {
        Piece::State(bytes) => import.state().write_all(&bytes),
        Piece::Records(records) => {
            records.iter().try_for_each(|(index, record)| import.put(*index, record)).map_err(io::Error::other)
        }
        Piece::End(()) => import.sync().map_err(io::Error::other),
        Piece::Retained(_) => Err(io::ErrorKind::InvalidData.into()),
    })
    .await?;
    if import.through() != head.through {
        return Err(io::Error::other(LogError::Missing(import.through() + 1)));
    }
    let snapshot = Snapshot { meta: head.meta, snapshot: Parcel::Received(Box::new(import)) };
    raft.install_full_snapshot(head.vote, snapshot).await.map(|response| response.vote).map_err(io::Error::other)
}

pub async fn send_checkpoint(store: &Store, link: &mut Link, shipment: Arc<Shipment>) -> io::Result<()> {
    let checkpoint = store.journal.checkpoint().map_err(io::Error::other)?;
    let Shipment { replay_from, reflects, .. } = *shipment;
    let checkpoint = checkpoint.filter(|checkpoint| checkpoint.replay_from == replay_from).ok_or_else(overtaken)?;
    let purged = store.state.lock().outline.purged().map_or(0, |purged| purged.index);
    let head = Request::Checkpoint(CheckpointHead { replay_from, reflects, purged });
    within(TRANSFER_TIMEOUT, link.call::<()>(&head)).await?;
    send_pieces(store, link, checkpoint.state, |state| Ok(next_bytes(state)?.map(Piece::State))).await?;
    let mut retained = Vec::new();
    shipment.retained.serialize_into(&mut retained)?;
    send_pieces(store, link, io::Cursor::new(retained), |bytes| Ok(next_bytes(bytes)?.map(Piece::Retained))).await?;
    within(TRANSFER_TIMEOUT, link.call(&Piece::End(()))).await
}

/// A checkpoint reflects only committed records, so it is good from any leader, past or present.
pub async fn receive_checkpoint(node: &Node, raft: &Raft, link: &mut Link, head: CheckpointHead) -> io::Result<()> {
    let (store, CheckpointHead { replay_from, reflects, purged }) = (&node.store, head);
    let has_records =
        async { store.until(|state| state.outline.committed() >= reflects).await.map_err(io::Error::other) };
    within(crate::limits::APPEND_TIMEOUT, has_records).await?;
    let writer = store.journal.begin_checkpoint().map_err(io::Error::other)?;
    let (writer, retained) =
        receive_pieces(store, link, (writer, Vec::new()), |(writer, retained), piece| match piece {
            Piece::State(bytes) => writer.write_all(&bytes),
            Piece::Retained(bytes) => retained.write_all(&bytes),
            Piece::End(()) => Ok(()),
            Piece::Records(_) => Err(io::ErrorKind::InvalidData.into()),
        })
        .await?;
    let shipment = Shipment { replay_from, reflects, retained: Retained::deserialize_from(&retained[..])? };
    node.purge(raft, purged).await;
    let adopting = store.clone();
    store.offload(move || adopting.adopt_checkpoint(writer, shipment)).await.map_err(io::Error::other)
}

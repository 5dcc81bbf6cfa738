//! The connections between nodes: a greeting, and then requests that are answered in order.

mod heartbeat;
mod inbound;
mod link;
mod peer;
pub mod tcp;
pub mod transfer;

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use openraft::raft::{TransferLeaderRequest, VoteRequest};
use tokio::io::{AsyncRead, AsyncWrite};
use trunkline_store::Index;

pub use self::link::{Link, within};
pub use self::peer::Peers;
use self::transfer::{CheckpointHead, SnapshotHead};
use crate::limits::CALL_TIMEOUT;
use crate::types::{ClusterId, NodeId, Types};
use crate::wire::{wire_enum, wire_struct};
use crate::{Node, NodeAddress};

pub trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for S {}

/// Sockets, or a simulation's pipes.
pub trait Network: Send + Sync {
    fn connect<'a>(&'a self, address: &'a NodeAddress) -> BoxFuture<'a, io::Result<Box<dyn Stream>>>;
}

const MAGIC: u64 = u64::from_be_bytes(*b"TRNKRAFT");
const PROTOCOL_VERSION: u64 = 1;
/// How a leader refuses a node that has been removed, and what that then says of itself.
pub const NO_MEMBER: &str = "this node is not a member of the cluster";

/// The first frame, after the magic and the version.
struct Greeting {
    from: NodeAddress,
    cluster: Option<ClusterId>,
    /// The member that the caller means. Without one it may only ask, and takes whoever answers.
    to: Option<NodeId>,
}

wire_struct!(Greeting { from, cluster, to });

pub enum Request {
    Describe(()),
    PreVote(VoteRequest<Types>),
    Vote(VoteRequest<Types>),
    TransferLeader(TransferLeaderRequest<Types>),
    /// From here on the connection carries only appends.
    Appends(()),
    /// Or only heartbeats.
    Heartbeats(()),
    Snapshot(SnapshotHead),
    Checkpoint(CheckpointHead),
    /// An operator's change as JSON, or none for the status alone.
    Manage(String),
}

wire_enum!(Request {
    1 => Describe, 2 => PreVote, 3 => Vote, 4 => TransferLeader, 5 => Appends, 6 => Snapshot, 7 => Checkpoint,
    8 => Manage, 9 => Heartbeats
});

/// What a node says of itself to any other.
#[derive(Clone)]
pub struct Description {
    pub node: NodeId,
    pub cluster: Option<ClusterId>,
    /// The nodes that it was started with, in order.
    pub listed: Vec<NodeAddress>,
    /// Its last record on disk.
    pub synced: Index,
    pub replay_from: Index,
}

wire_struct!(Description { node, cluster, listed, synced, replay_from });

/// For the fuzzer: what is written of a frame that has been read as the one of its kinds that `kind` chooses.
pub fn rewrite_frame(kind: u8, bytes: &[u8]) -> Option<Vec<u8>> {
    fn rewrite<T: crate::wire::Wire>(bytes: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        T::take(&mut trunkline_message::Reader::new(bytes)).ok()?.put(&mut out);
        Some(out)
    }
    match kind % 5 {
        0 => rewrite::<Greeting>(bytes),
        1 => rewrite::<Request>(bytes),
        2 => rewrite::<Description>(bytes),
        3 => rewrite::<openraft::raft::AppendEntriesRequest<Types>>(bytes),
        _ => rewrite::<openraft::raft::VoteResponse<Types>>(bytes),
    }
}

impl Node {
    pub(crate) async fn dial(&self, address: &NodeAddress, to: Option<NodeId>) -> io::Result<Link> {
        let (from, cluster) = (self.settings.address.clone(), self.store.state.lock().cluster);
        within(CALL_TIMEOUT, async {
            let mut link = Link::new(self.network.connect(address).await?);
            link.call::<()>(&((MAGIC, PROTOCOL_VERSION), Greeting { from, cluster, to })).await?;
            Ok(link.trusted())
        })
        .await
    }

    /// Asks whoever is at an address. `link` is kept for the next time, if it works.
    pub(crate) async fn probe(
        self: &Arc<Self>,
        address: &NodeAddress,
        link: &mut Option<Link>,
    ) -> io::Result<Description> {
        let mut open = match link.take() {
            Some(open) => open,
            None => self.dial(address, None).await?,
        };
        let description = within(CALL_TIMEOUT, open.call(&Request::Describe(()))).await?;
        *link = Some(open);
        Ok(description)
    }
}

//! What openraft's types are here.

use std::fmt;

use bytes::Bytes;
use openraft::impls::leader_id_std::LeaderId;
use openraft::type_config::alias;

use crate::NodeAddress;
use crate::log::Machine;

/// Drawn at random for a data directory. So a node that has been wiped is a stranger, who has no vote.
pub type NodeId = u64;
/// The id of the node that founded it.
pub type ClusterId = u64;

openraft::declare_raft_types!(
    pub Types:
        D = Record,
        R = (),
        NodeId = NodeId,
        Node = NodeAddress,
        LeaderId = LeaderId<u64, NodeId>,
);

pub type Raft = openraft::Raft<Types, Machine>;
pub type Metrics = openraft::RaftMetrics<Types>;
pub type LogId = alias::LogIdOf<Types>;
pub type Vote = alias::VoteOf<Types>;
pub type Entry = alias::EntryOf<Types>;
pub type Members = openraft::Membership<NodeId, NodeAddress>;
pub type StoredMembers = alias::StoredMembershipOf<Types>;
pub type SnapshotMeta = alias::SnapshotMetaOf<Types>;

/// One record of the journal. Its bytes are there only on the way to a follower: the leader's broker has appended them
/// before Raft hears of them, and applying an entry only moves the committed index.
#[derive(Clone)]
pub struct Record(pub Option<Bytes>);

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a record")
    }
}

/// Never the bytes, which are users' messages.
impl fmt::Debug for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

pub fn log_id(term: u64, index: u64) -> LogId {
    LogId::new(term.into(), index)
}

pub fn term_of(id: &LogId) -> u64 {
    id.leader_id.term
}

pub fn spelled(id: u64) -> String {
    format!("{id:016x}")
}

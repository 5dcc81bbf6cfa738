//! The changes to a federation's shared state, which its coordinator orders.

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use super::{Join, Seat, Sent};
use crate::plain::PlainChange;
use crate::time::{Request, Time};
use crate::wire::{self, Blob};
use crate::{ClientId, NodeId, Range};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub node: NodeId,
    pub client: Option<ClientId>,
    /// The last operation that `node` had applied.
    pub seen: u64,
    /// How many messages it has sent to each other node.
    pub counts: Vec<(NodeId, u64)>,
    /// The timestamps that it has sent since its last proposal, with their receivers.
    pub timestamps: Vec<(FederateHandle, Time)>,
    pub operation: Operation,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Operation {
    /// A member's call that needs nothing from its seat.
    Call(#[serde(with = "wire::call")] Call),
    Join(Join),
    Destroy,
    Lose {
        reason: String,
    },
    Delete {
        object: ObjectInstanceHandle,
        tag: Blob,
        time: Option<Time>,
        retraction: MessageRetractionHandle,
    },
    /// The member has been told of the object's removal.
    Forget(ObjectInstanceHandle),
    Rediscover(ObjectInstanceHandle),
    Retract(Sent),
    /// The message that the member's grant was for has turned out not to be delivered, so it waits on.
    Readvance(Request),
    Commit(Vec<(RegionHandle, Vec<Range>)>),
    /// Carries only timestamps.
    Report,
    BeginSave,
    SaveSeats {
        attempt: u64,
        seats: Vec<(FederateHandle, Seat)>,
    },
    Stored {
        attempt: u64,
        synced: bool,
    },
    Loaded {
        attempt: u64,
        save: Option<Blob>,
    },
    Plain {
        writer: String,
        change: PlainChange,
    },
    AddNode(NodeId),
    RemoveNode(NodeId),
}

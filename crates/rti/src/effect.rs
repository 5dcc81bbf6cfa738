//! What a node asks of its shell.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;
use trunkline_fom::Model;

use crate::{Message, Range, TimeValue};

/// Names one run of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u128);

impl fmt::Display for NodeId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:x}", self.0)
    }
}

/// The shell's number for a federate's session, which it never uses again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub u64);

/// To be carried out in the order given.
#[derive(Debug)]
pub enum Effect {
    Reply {
        client: ClientId,
        token: u64,
        result: Outcome,
    },
    Callback {
        client: ClientId,
        callback: Callback,
    },
    /// A callback that other federates get too, from the same allocation, so that it can be encoded once.
    Shared {
        client: ClientId,
        callback: Arc<Callback>,
    },
    /// The node has forgotten this client, and its unanswered calls. End the session after what precedes.
    Close {
        client: ClientId,
        reason: String,
    },
    Send {
        peer: NodeId,
        bytes: Arc<[u8]>,
    },
    /// Replace the save of this name, and call [`Node::stored`](crate::Node::stored) once it is synced.
    Store {
        ticket: u64,
        federation: String,
        label: String,
        state: Vec<u8>,
    },
    /// Answer with [`Node::loaded`](crate::Node::loaded).
    Load {
        ticket: u64,
        federation: String,
        label: String,
    },
    /// For the operator. The text may quote federates.
    Log {
        federation: String,
        text: String,
    },
    /// `coordinator` says whether this node coordinates the federation.
    Tap {
        federation: Arc<str>,
        coordinator: bool,
        event: Tap,
    },
}

/// What happens in a federation, for those who watch without joining. Management classes are left out.
#[derive(Clone, Debug)]
pub enum Tap {
    /// The federation is new to this node, or its model has changed.
    Model(Arc<Model>),
    Ended,
    Registered {
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        name: Arc<str>,
    },
    Deleted {
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        name: Arc<str>,
    },
    /// Only on the sender's node, and not for plain writers.
    Updated {
        class: ObjectClassHandle,
        name: Arc<str>,
        federate: Arc<str>,
        /// More than one if its attributes differ in order, transportation or regions.
        parts: Vec<Arc<Message>>,
    },
    /// Likewise. `target` names the object of a directed interaction.
    Interaction {
        class: InteractionClassHandle,
        target: Option<Arc<str>>,
        federate: Arc<str>,
        message: Arc<Message>,
    },
    /// Committed, or without `ranges`, deleted.
    Region {
        region: RegionHandle,
        federate: Arc<str>,
        ranges: Option<Vec<Range>>,
    },
    SyncPoint {
        label: String,
        waiting: Vec<Arc<str>>,
        synchronized: bool,
    },
    Save {
        label: String,
        phase: SavePhase,
    },
    /// Joined or granted, or without `time`, resigned.
    Time {
        federate: Arc<str>,
        time: Option<TimeValue>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavePhase {
    Saving,
    Saved,
    NotSaved,
    Restoring,
    Restored,
    NotRestored,
}

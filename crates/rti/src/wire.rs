//! What nodes send each other: a format version, then a frame in the postcard encoding.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use trunkline_fedpro::{Bytes, Call};

use crate::NodeId;
use crate::federation::{FederationId, Proposal, Snapshot};
use crate::messages::{Message, Target};

/// Of frames. Nodes apply the same operations, so a change in what an operation does needs a new version too.
pub(crate) const LINK_VERSION: u8 = 1;

/// Why bytes from another node, or from a save, were refused.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the format version is {found}, and this build of Trunkline reads {expected}")]
    Version { found: u8, expected: u8 },
    #[error("the bytes are damaged: {0}")]
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "the large variant is the common one, and frames are not kept")]
pub(crate) enum Frame<'a> {
    /// The sender wants to create a federation of this name.
    Claim {
        name: String,
        ticket: u64,
    },
    /// It may, unless a snapshot with that name came before this.
    Yield {
        ticket: u64,
    },
    /// It has created the federation, or will not.
    Unclaim {
        name: String,
    },
    Snapshot(Box<Snapshot<'a>>),
    Federation(FederationId, Body<'a>),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Body<'a> {
    /// To the coordinator.
    Propose(Cow<'a, Proposal>),
    /// From the coordinator.
    Apply { index: u64, proposal: Cow<'a, Proposal> },
    /// `seen` is the last operation that the sender had applied.
    Data { seen: u64, message: Cow<'a, Message>, targets: Cow<'a, [Target]> },
    /// To the coordinator: messages between the sender and this node may have been lost.
    Unreachable { node: NodeId, seen: u64 },
    /// To the coordinator: the sender has dropped its replica.
    Dropped { seen: u64 },
}

pub(crate) fn encode(version: u8, value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.push(version);
    postcard::to_extend(value, bytes).expect("every length is known")
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(expected: u8, bytes: &'a [u8]) -> Result<T, LinkError> {
    match bytes.split_first() {
        Some((&found, _)) if found != expected => Err(LinkError::Version { found, expected }),
        Some((_, rest)) => postcard::from_bytes(rest).map_err(|error| LinkError::Damaged(error.to_string())),
        None => Err(LinkError::Damaged("there are none".into())),
    }
}

impl Frame<'_> {
    pub fn bytes(&self) -> Arc<[u8]> {
        encode(LINK_VERSION, self).into()
    }
}

/// Shared bytes that can be serialised.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Blob(pub Bytes);

impl Blob {
    /// A copy, so that what is kept does not pin a connection's read buffer.
    pub fn kept(tag: &Bytes) -> crate::Result<Self> {
        let max = crate::limits::KEPT_TAG_BYTES_MAX;
        crate::require!(tag.len() <= max, RtiInternalError, "the tag is over the limit of {max} bytes");
        Ok(Self(Bytes::copy_from_slice(tag)))
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(Bytes::copy_from_slice(bytes)))
    }
}

/// Serialises a call as the Federate Protocol does.
pub(crate) mod call {
    use super::*;

    pub fn serialize<S: Serializer>(call: &Call, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        call.encode(&mut bytes);
        serializer.serialize_bytes(&bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Call, D::Error> {
        Call::decode(&Blob::deserialize(deserializer)?.0).map(|(_, call)| call).map_err(serde::de::Error::custom)
    }
}

/// Serialises a shared message as a message of its own.
pub(crate) mod shared {
    use super::*;

    pub fn serialize<S: Serializer>(message: &Arc<Message>, serializer: S) -> Result<S::Ok, S::Error> {
        Message::serialize(message, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Message>, D::Error> {
        Message::deserialize(deserializer).map(Arc::new)
    }
}

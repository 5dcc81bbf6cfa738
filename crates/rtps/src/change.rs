//! What passes between RTPS and the layers on either side of it.

use std::io::IoSlice;
use std::net::SocketAddr;

use crate::{EntityId, Guid, GuidPrefix, SequenceNumber, SharedPayload, Timestamp};

/// The bits of PID_STATUS_INFO. Both are clear for a plain write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusInfo {
    pub disposed: bool,
    pub unregistered: bool,
}

/// Names one change throughout the domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SampleIdentity {
    /// The writer that made it.
    pub writer: Guid,
    /// Its number there.
    pub sequence: SequenceNumber,
}

/// Inline QoS that few changes have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlineQos {
    /// PID_COHERENT_SET: the first change of the writer's coherent set.
    pub coherent_set: Option<SequenceNumber>,
    /// PID_GROUP_COHERENT_SET: the group sequence number that began the publisher's coherent set.
    pub group_coherent_set: Option<SequenceNumber>,
    /// PID_GROUP_SEQ_NUM: the change's place among all of its publisher's.
    pub group_sequence: Option<SequenceNumber>,
    /// PID_WRITER_GROUP_INFO: a digest of the publisher's writers.
    pub writer_group: Option<[u8; 4]>,
    /// PID_ORIGINAL_WRITER_INFO: set by a service that passes on another writer's change.
    pub original: Option<SampleIdentity>,
    /// The request that this answers, as Fast DDS sends it (PIDs 0x0083 and 0x800f).
    pub related: Option<SampleIdentity>,
    /// Never sent as such: the key payload for Cyclone DDS 0.10, where that is not the change's own.
    pub flat_key: Option<Vec<u8>>,
}

/// What a change's payload holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Data,
    Key,
    /// A key hash alone, or the end of a coherent set.
    Nothing,
}

/// All of a change but its payload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeHeader {
    pub content: Content,
    pub status: StatusInfo,
    pub key_hash: Option<[u8; 16]>,
    pub source_timestamp: Option<Timestamp>,
    pub inline: Option<Box<InlineQos>>,
}

/// A serialized payload, with its encapsulation header.
#[derive(Debug)]
pub enum Payload<'a> {
    /// Part of a datagram.
    Borrowed(&'a [u8]),
    /// Reassembled or held back. Whoever accepts it may swap in a spare buffer, so that nothing is copied or allocated.
    Owned(&'a mut Vec<u8>),
    /// Whoever accepts it may keep a reference.
    Shared(&'a SharedPayload),
}

impl Payload<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Shared(shared) => shared.bytes(),
        }
    }
}

/// A change on its way to a reader: once, and in its writer's order.
#[derive(Debug)]
pub struct Delivery<'a> {
    pub reader: EntityId,
    pub writer: Guid,
    pub sequence: SequenceNumber,
    /// How many changes before this one were meant for the reader and will never come.
    pub lost: u64,
    pub header: &'a ChangeHeader,
    pub payload: Payload<'a>,
}

/// A reader's answer to a [`Delivery`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Accepted,
    /// No room. A reliable reader keeps the change unacknowledged, and offers it again on `resume_reader`.
    Full,
}

/// Where datagrams go.
pub trait Network {
    /// Sends the concatenation of `parts` as one datagram, or drops it.
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], transport_priority: i32);

    /// The address of a [`Reach::Shortcut`](crate::Reach) to this participant, if there can be one.
    fn open_shortcut(&mut self, _peer: GuidPrefix) -> Option<SocketAddr> {
        None
    }

    fn close_shortcut(&mut self, _address: SocketAddr) {}

    /// Sends a datagram over a shortcut, or drops it. Its one DATA without a payload stands for `payload`.
    fn lend(&mut self, _to: SocketAddr, _parts: &[IoSlice<'_>], _payload: &SharedPayload) {}
}

/// Where changes go.
pub trait Readers {
    fn deliver(&mut self, delivery: Delivery<'_>) -> Receipt;
}

/// A reader's content filter, run at the writer.
pub trait PayloadFilter: Send + Sync {
    fn passes(&self, payload: &[u8]) -> bool;
}

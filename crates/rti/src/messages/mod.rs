//! Updates, interactions and removals: sent from a replica without waiting for the coordinator, and queued for
//! federates that are constrained.

mod delivery;
mod queue;
mod retraction;
mod sending;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

pub(crate) use self::queue::Queue;
pub(crate) use self::retraction::SERIAL_BITS;
pub(crate) use self::sending::{Sending, parameters};
use crate::time::{Time, TimeType};
use crate::wire::Blob;
use crate::{Range, TimeValue};

/// What a federate has sent. All receivers on a node share one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub(crate) producer: FederateHandle,
    pub(crate) subject: Subject,
    pub(crate) values: Vec<(u32, Blob)>,
    pub(crate) tag: Blob,
    pub(crate) transportation: TransportationTypeHandle,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) regions: Vec<Vec<Range>>,
    /// For the receivers that get all of it as it was sent, by the order in which they receive it.
    #[serde(skip)]
    pub(crate) callbacks: [OnceLock<Arc<Callback>>; 2],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Subject {
    Update(ObjectInstanceHandle),
    Interaction(InteractionClassHandle),
    Directed(InteractionClassHandle, ObjectInstanceHandle),
    Removal(ObjectInstanceHandle),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub time: Time,
    pub time_type: TimeType,
    /// Present if it was sent in timestamp order.
    pub retraction: Option<MessageRetractionHandle>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub federate: FederateHandle,
    pub selection: Selection,
}

/// What the receiver's subscriptions asked for when the message was sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Selection {
    All,
    Attributes(Vec<AttributeHandle>),
    /// An interaction, as an instance of this superclass.
    Promoted(InteractionClassHandle),
    /// The federation evaluates subscriptions at delivery.
    Late,
}

impl Message {
    pub(crate) fn new(
        producer: FederateHandle,
        subject: Subject,
        values: Vec<(u32, Blob)>,
        tag: Bytes,
        transportation: TransportationTypeHandle,
    ) -> Self {
        let (stamp, regions, callbacks) = Default::default();
        Self { producer, subject, values, tag: Blob(tag), transportation, stamp, regions, callbacks }
    }

    /// The numbers of the attribute or parameter handles, with the encoded values.
    pub fn values(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.values.iter().map(|(handle, value)| (*handle, &value.0[..]))
    }

    pub fn tag(&self) -> &[u8] {
        &self.tag.0
    }

    pub fn time(&self) -> Option<TimeValue> {
        self.stamp.map(|stamp| stamp.time_type.value(stamp.time))
    }

    /// The regions that it was sent with. None at all is the default region.
    pub fn regions(&self) -> &[Vec<Range>] {
        &self.regions
    }

    /// Its time and handle, if it was sent in timestamp order.
    pub(crate) fn ordering(&self) -> Option<(Time, MessageRetractionHandle)> {
        self.stamp.and_then(|stamp| Some((stamp.time, stamp.retraction?)))
    }
}

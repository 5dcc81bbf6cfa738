//! What a participant tells the layer above.

use std::sync::Arc;

use crate::qos::LivelinessKind;
use crate::{EndpointDescription, EntityId, Guid, GuidPrefix, ParticipantDescription};

/// Something that happened in a [`Participant`](crate::Participant).
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Comes again when the description changes.
    ParticipantFound(ParticipantDescription),
    /// Follows an `EndpointLost` for each of its endpoints.
    ParticipantLost(GuidPrefix),
    /// A remote endpoint. Comes again when the description changes.
    EndpointFound(Arc<EndpointDescription>),
    EndpointLost(Guid),
    /// A participant message.
    ParticipantAlive {
        prefix: GuidPrefix,
        kind: LivelinessKind,
    },
    /// A heartbeat with the liveliness flag.
    WriterAlive(Guid),
    /// This writer's `acknowledged`, `has_room` or `is_confirmed` moved.
    Acknowledged(EntityId),
    /// This reader's `has_history` may have become true.
    HistoryReceived(EntityId),
    TypeRequest {
        from: GuidPrefix,
        payload: Vec<u8>,
    },
    TypeReply {
        from: GuidPrefix,
        payload: Vec<u8>,
    },
}

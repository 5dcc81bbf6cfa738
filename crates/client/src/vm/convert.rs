//! Between the client's model and the core's. A message of bare text or bytes takes a short way in both directions.

use std::sync::Arc;

use trunkline_broker::{self as broker, BrokerError, Client};
use trunkline_message::{self as common, Address, DecodeError, Envelope, Group, Plain, Serial};

use crate::message::whole_ms;
use crate::transport::{Outgoing, Received};
use crate::{Body, Destination, Error, ErrorKind, Message, MessageId, Result};

/// How many messages share one copy of their destination's name. With one for all, a producer's and a consumer's
/// threads would contend for its reference count on every message.
const MESSAGES_PER_NAME: u64 = 256;

/// What the ids of a source's messages start with.
fn origin(source: u64) -> Arc<str> {
    let id = Serial { source, sequence: 0 }.to_string();
    id.strip_suffix(":0").unwrap_or(&id).into()
}

fn fresh(address: &Address) -> Address {
    Address::new(address.kind, &*address.name)
}

/// One producer's way into the core.
pub(super) struct Packer {
    source: u64,
    pub origin: Arc<str>,
    destination: Address,
}

impl Packer {
    pub fn new(client: &Client) -> Self {
        let source = client.new_source();
        Self { source, origin: origin(source), destination: Address::queue("") }
    }

    #[inline]
    pub fn pack(&mut self, outgoing: Outgoing<'_>, now_ms: u64) -> broker::Outgoing {
        let Outgoing { sequence, destination, message, .. } = outgoing;
        if sequence % MESSAGES_PER_NAME == 0 || self.destination != *destination {
            self.destination = fresh(destination);
        }
        let (timestamp_ms, expires_ms) = message.times_ms(now_ms);
        let mut envelope = Envelope {
            persistent: message.is_persistent(),
            priority: message.priority(),
            timestamp_ms,
            expires_ms,
            ..Envelope::new(self.destination.clone(), Serial { source: self.source, sequence }, now_ms)
        };
        let packed = match message.body() {
            Body::Bytes(bytes) if message.is_bare() => Plain::Bytes(bytes).into_message(envelope),
            Body::Text(text) if message.is_bare() => Plain::Text(text).into_message(envelope),
            body => {
                let headers = message.common_headers();
                envelope.group = headers.group_id.as_ref().map(|id| Group::new(id.as_bytes(), headers.group_sequence));
                envelope.has_directives =
                    headers.properties.iter().any(|(name, _)| name.starts_with("AMQ_") || name == "ActiveMQ.Retain");
                common::Message::native(envelope, &headers, &body.to_common())
            }
        };
        let deliver_at_ms = message.delay().map_or(0, |delay| now_ms.saturating_add(whole_ms(delay)));
        broker::Outgoing { deliver_at_ms, is_awaited: true, ..packed.into() }
    }
}

/// One consumer's way out of the core. It has its own copies of the names that its last message had.
pub(super) struct Unpacker {
    source: u64,
    origin: Arc<str>,
    destination: Address,
}

impl Unpacker {
    pub fn new() -> Self {
        Self { source: 0, origin: origin(0), destination: Address::queue("") }
    }

    #[inline]
    pub fn unpack(&mut self, stored: &common::Message, destination: &Address) -> Result<Arc<Received>> {
        let Envelope { serial, persistent, priority, timestamp_ms: sent_ms, expires_ms, .. } = stored.envelope;
        let (message, foreign_id) = match Plain::of(stored).filter(|_| expires_ms == 0) {
            Some(Plain::Bytes(bytes)) => (Message::new(bytes), None),
            Some(Plain::Text(text)) => (Message::new(text), None),
            None => read_whole(stored).map_err(|error| Error::unreadable(serial, error))?,
        };
        if self.source != serial.source {
            (self.source, self.origin) = (serial.source, origin(serial.source));
        }
        if self.destination != *destination {
            self.destination = fresh(destination);
        }
        Ok(Arc::new(Received {
            message: message.with_persistence(persistent).with_priority(priority),
            id: foreign_id.unwrap_or_else(|| MessageId::new(self.origin.clone(), serial.sequence)),
            destination: Destination(self.destination.clone()),
            sent_ms,
            expires_ms,
        }))
    }
}

/// Also gives the id that another protocol gave the message.
fn read_whole(stored: &common::Message) -> Result<(Message, Option<MessageId>), DecodeError> {
    let (headers, envelope) = (stored.headers()?.clone(), &stored.envelope);
    let id = headers.message_id.as_deref().map(MessageId::from_text);
    let message = Message::new(Body::from_common(stored.body()?));
    Ok((message.with_common(headers, (envelope.timestamp_ms, envelope.expires_ms)), id))
}

/// A function, since a public `From` would show the core's type.
pub(super) fn refusal(error: BrokerError) -> Error {
    let kind = match &error {
        BrokerError::InvalidDestination { .. }
        | BrokerError::NoSuchDestination(_)
        | BrokerError::NotOwner(_)
        | BrokerError::NoSuchSubscription(_) => ErrorKind::InvalidDestination,
        BrokerError::InvalidSelector(_) => ErrorKind::InvalidSelector,
        BrokerError::ClientIdInUse(_) => ErrorKind::InvalidClientId,
        BrokerError::RolledBack(_) => ErrorKind::RolledBack,
        error if error.is_out_of_room() => ErrorKind::ResourceLimit,
        _ => ErrorKind::Refused,
    };
    Error::new(kind, error.to_string())
}

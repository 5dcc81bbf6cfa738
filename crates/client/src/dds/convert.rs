//! Between the client's model and the envelope. A message of bare text or bytes takes a short way in both directions.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind};
use trunkline_peer::{BodyKind, Envelope, Fault, id_prefix, is_directive};

use crate::message::whole_ms;
use crate::transport::{Outgoing, Received};
use crate::{Body, Destination, Error, ErrorKind, Message, MessageId, Result};

/// Overwrites `envelope`, whose memory it uses again, and leaves it without a destination.
#[inline]
pub(super) fn pack(outgoing: Outgoing<'_>, first_source: u64, now_ms: u64, envelope: &mut Envelope) -> Result<()> {
    let message = outgoing.message;
    let (timestamp_ms, expires_ms) = message.times_ms(now_ms);
    *envelope = Envelope {
        body: std::mem::take(&mut envelope.body),
        persistent: message.is_persistent(),
        priority: message.priority(),
        timestamp_ms,
        expires_ms,
        delivery_ms: message.delay().map_or(0, |delay| now_ms.saturating_add(whole_ms(delay))),
        source: first_source + outgoing.producer,
        serial: outgoing.sequence,
        ..Envelope::default()
    };
    let mut copy = |kind, bytes: &[u8]| {
        envelope.body_kind = kind;
        bytes.clone_into(&mut envelope.body);
    };
    match message.body() {
        Body::Bytes(bytes) => copy(BodyKind::Bytes, bytes),
        Body::Text(text) => copy(BodyKind::Text, text.as_bytes()),
        other => envelope.set_body(other.to_common()),
    }
    if !message.is_bare() {
        if let Some((name, _)) = message.properties().find(|(name, _)| is_directive(name)) {
            let cause = format!("the property {name:?} instructs a broker, which dds:// cannot do; use tcp://");
            return Err(Error::unsupported(cause));
        }
        envelope.set_headers(message.common_headers());
    }
    envelope.check().map_err(|error| Error::invalid(error.cause))
}

/// For a message that the sender holds.
pub(super) fn pack_addressed(outgoing: Outgoing<'_>, first_source: u64, now_ms: u64) -> Result<Envelope> {
    let mut envelope = Envelope::default();
    pack(outgoing, first_source, now_ms, &mut envelope)?;
    Ok(Envelope { destination: Some(outgoing.destination.to_string()), ..envelope })
}

/// One consumer's way out of envelopes. It keeps what the ids of its last message's source start with.
pub(super) struct Unpacker {
    pub address: Address,
    source: u64,
    origin: Arc<str>,
}

impl Unpacker {
    pub fn new(address: Address) -> Self {
        Self { address, source: 0, origin: id_prefix(0).into() }
    }

    #[inline]
    pub fn unpack(&mut self, mut envelope: Envelope) -> Arc<Received> {
        let Envelope { persistent, priority, timestamp_ms: sent_ms, expires_ms, source, serial, .. } = envelope;
        let mut message = Message::new(Body::from_common(envelope.take_body()));
        if expires_ms != 0 || !envelope.is_bare() {
            message = message.with_common(envelope.take_headers(), (sent_ms, expires_ms));
        }
        if self.source != source {
            (self.source, self.origin) = (source, id_prefix(source).into());
        }
        let own_id = || MessageId::new(self.origin.clone(), serial);
        let is_other = |text: &&str| text.strip_prefix(self.address.kind.prefix()) != Some(&*self.address.name);
        let other = envelope.destination.as_deref().filter(is_other);
        Arc::new(Received {
            message: message.with_persistence(persistent).with_priority(priority.min(9)),
            id: envelope.message_id.as_deref().map_or_else(own_id, MessageId::from_text),
            destination: Destination(
                other.map_or_else(|| self.address.clone(), |text| Address::parse(text, AddressKind::Queue)),
            ),
            sent_ms,
            expires_ms,
        })
    }
}

/// A function, since a public `From` would show the protocol's type.
pub(crate) fn refusal(error: trunkline_peer::Error) -> Error {
    let kind = match error.fault {
        Fault::Invalid => ErrorKind::InvalidInput,
        Fault::Selector => ErrorKind::InvalidSelector,
        Fault::Destination => ErrorKind::InvalidDestination,
        Fault::Unsupported => ErrorKind::Unsupported,
        Fault::Denied => ErrorKind::Security,
        Fault::InUse | Fault::Storage => ErrorKind::Refused,
        Fault::Limit => ErrorKind::ResourceLimit,
        Fault::RolledBack => return Error::rolled_back(error),
        Fault::Unanswered => ErrorKind::InDoubt,
        Fault::Network => ErrorKind::Unreachable,
    };
    Error::new(kind, error.cause)
}

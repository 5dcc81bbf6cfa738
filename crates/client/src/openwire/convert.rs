//! Between the client's model and OpenWire's commands.

use std::sync::Arc;

use trunkline_message::{self as common, Address, DecodeError};
use trunkline_openwire::{
    self as wire, BodyKind, ConnectionId, ConsumerId, DestinationInfo, DestinationOperation, EncodeError,
    JavaException, LocalTransactionId, ProducerId, SessionId, TransactionId, Utf, WireMessage, decode_properties,
    encode_body, encode_properties,
};

use super::requests::Requests;
use crate::message::{now_ms, whole_ms};
use crate::transport::{Key, Outgoing, Received};
use crate::{Body, Destination, Error, ErrorKind, Message, MessageId, Result};

const SESSION: i64 = 1;
const DELAY_PROPERTY: &str = "AMQ_SCHEDULED_DELAY";

pub(super) struct Ids {
    pub connection: ConnectionId,
}

impl Ids {
    pub fn session(&self) -> SessionId {
        SessionId { connection: self.connection.clone(), value: SESSION }
    }

    pub fn producer(&self, key: Key) -> ProducerId {
        ProducerId { connection: self.connection.clone(), session: SESSION, value: key.cast_signed() }
    }

    pub fn consumer(&self, key: Key) -> ConsumerId {
        ConsumerId { connection: self.connection.clone(), session: SESSION, value: key.cast_signed() }
    }

    pub fn transaction(&self, number: u64) -> TransactionId {
        TransactionId::Local(LocalTransactionId { value: number.cast_signed(), connection: self.connection.clone() })
    }

    pub fn destination(&self, address: &Address, operation: DestinationOperation) -> DestinationInfo {
        let (connection_id, destination) = (Some(self.connection.clone()), Some(address.clone()));
        DestinationInfo { connection_id, destination, operation, ..DestinationInfo::default() }
    }
}

/// Writes a send that asks for a response.
pub(super) fn write_message(
    outgoing: Outgoing<'_>,
    transaction_id: Option<TransactionId>,
    ids: &Ids,
    requests: &mut Requests,
) -> Result<()> {
    let unsendable = |error: EncodeError| Error::invalid(error.to_string());
    let message = outgoing.message;
    let converted;
    let (kind, content) = match message.body() {
        Body::Bytes(bytes) => (BodyKind::Bytes, Some(bytes.into())),
        other => {
            converted = other.to_common();
            encode_body(&converted).map_err(unsendable)?
        }
    };
    let mut headers = if message.is_bare() { common::Headers::default() } else { message.common_headers() };
    if let Some(delay) = message.delay() {
        headers.properties.set(DELAY_PROPERTY, common::Value::Long(whole_ms(delay).cast_signed()));
    }
    let mut properties = Vec::new();
    if !headers.properties.is_empty() {
        encode_properties(&headers.properties, &mut properties).map_err(unsendable)?;
    }
    let ((sent_ms, expires_ms), producer) = (message.times_ms(now_ms()), ids.producer(outgoing.producer));
    let command = WireMessage {
        kind,
        producer_id: Some(producer.clone()),
        destination: Some(outgoing.destination.clone()),
        transaction_id,
        message_id: wire::MessageId::new(producer, outgoing.sequence.cast_signed()),
        group_id: headers.group_id.as_deref().map(Utf::from),
        group_sequence: headers.group_sequence,
        correlation_id: headers.correlation_id.as_deref().map(Utf::from),
        message_type: headers.message_type.as_deref().map(Utf::from),
        persistent: message.is_persistent(),
        priority: message.priority().cast_signed(),
        expiration_ms: expires_ms.cast_signed(),
        timestamp_ms: sent_ms.cast_signed(),
        reply_to: headers.reply_to.clone(),
        content: content.as_deref(),
        properties: (!properties.is_empty()).then_some(&properties),
        ..WireMessage::default()
    };
    requests.write(command, true)
}

/// Remembers the last producer, whose id then need not be written out for each message.
#[derive(Default)]
pub(super) struct Unpacker(Option<(ProducerId, Arc<str>)>);

impl Unpacker {
    pub fn unpack(&mut self, wire: &WireMessage<'_>, destination: &Address) -> Result<Arc<Received>> {
        let times_ms = (wire.timestamp_ms.max(0).cast_unsigned(), wire.expiration_ms.max(0).cast_unsigned());
        Ok(Arc::new(Received {
            message: read_message(wire, times_ms).map_err(|error| Error::unreadable(&wire.message_id, error))?,
            id: self.id(&wire.message_id),
            destination: Destination(wire.destination.as_ref().unwrap_or(destination).clone()),
            sent_ms: times_ms.0,
            expires_ms: times_ms.1,
        }))
    }

    fn id(&mut self, id: &wire::MessageId) -> MessageId {
        let (None, Ok(sequence)) = (&id.text_view, u64::try_from(id.sequence)) else {
            return MessageId::from_text(&id.to_string());
        };
        self.0.take_if(|(known, _)| *known != id.producer);
        let (_, origin) = self.0.get_or_insert_with(|| (id.producer.clone(), id.producer.to_string().into()));
        MessageId::new(origin.clone(), sequence)
    }
}

fn read_message(wire: &WireMessage<'_>, times_ms: (u64, u64)) -> Result<Message, DecodeError> {
    let owned = |text: &Option<Utf<'_>>| text.as_ref().map(|text| text.to_str().into_owned());
    // `WireMessage::headers` would write out the message's id too.
    let headers = common::Headers {
        correlation_id: owned(&wire.correlation_id),
        reply_to: wire.reply_to.clone(),
        message_type: owned(&wire.message_type),
        user_id: owned(&wire.user_id),
        group_id: owned(&wire.group_id),
        group_sequence: wire.group_sequence,
        properties: decode_properties(wire.properties.unwrap_or_default())?,
        ..common::Headers::default()
    };
    let message = Message::new(Body::from_common(wire.body()?)).with_persistence(wire.persistent);
    Ok(message.with_priority(wire.priority.clamp(0, 9).cast_unsigned()).with_common(headers, times_ms))
}

pub(super) fn refusal(exception: Option<JavaException>) -> Error {
    let JavaException { class, message } = exception.unwrap_or_default();
    let kind = match class.rsplit('.').next().unwrap_or_default() {
        "InvalidDestinationException" | "DestinationDoesNotExistException" => ErrorKind::InvalidDestination,
        "InvalidSelectorException" => ErrorKind::InvalidSelector,
        "InvalidClientIDException" => ErrorKind::InvalidClientId,
        "SecurityException" | "JMSSecurityException" => ErrorKind::Security,
        "ResourceAllocationException" => ErrorKind::ResourceLimit,
        "TransactionRolledBackException" => ErrorKind::RolledBack,
        _ => ErrorKind::Refused,
    };
    let text = message.unwrap_or(class).replace(char::is_control, " ");
    let subject = if kind == ErrorKind::InvalidSelector { " the selector" } else { "" };
    Error::new(kind, format!("the broker refused{subject}: {text}"))
}

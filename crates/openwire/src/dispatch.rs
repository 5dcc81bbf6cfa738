//! Delivers any of the broker's messages to an OpenWire consumer.

use trunkline_message::{Address, Amendments, FormatId, Message, Properties, Serial, Value};

use crate::cache::fingerprint;
use crate::primitives::{amend_properties, with_modified_utf8};
use crate::stored::{connection_id, load, store};
use crate::structure::Object;
use crate::{
    BodyKind, BrokerId, ConnectionId, ConsumerId, DataStructure, EncodeError, Encoder, LocalTransactionId,
    MessageDispatch, MessageId, ProducerId, TransactionId, Utf, WireMessage, encode_body, encode_properties,
};

/// How many senders' connection ids an encoder keeps. Past that, a dispatch may allocate one.
const CONNECTION_IDS_KEPT: usize = 64;

/// The longest foreign message id that is shown. The client echoes it in acknowledgements, and Java cannot write a
/// string of 32,767 bytes; past this length the consumer sees the serial instead.
const TEXT_VIEW_BYTES_MAX: usize = 16_000;

/// The version from which `JMSXGroupFirstForConsumer` is a field. Before it, it is a property.
const GROUP_FIRST_VERSION: u8 = 10;

/// What differs between two deliveries of one message.
#[derive(Debug, Clone, Copy)]
pub struct Delivery<'a> {
    pub consumer_id: &'a ConsumerId,
    /// What the consumer sees as `JMSDestination`, and names in its acknowledgements.
    pub destination: &'a Address,
    /// Overrides that of the amendments, which overrides the sender's.
    pub original_destination: Option<&'a Address>,
    /// 0 on the first delivery.
    pub redelivery_counter: u32,
    pub broker_sequence: i64,
    pub group_first_for_consumer: bool,
    pub broker_in_ms: u64,
    pub broker_out_ms: u64,
    /// The subject of an advisory.
    pub data_structure: Option<&'a DataStructure<'a>>,
}

impl<'a> Delivery<'a> {
    /// A first delivery, with nothing else set.
    pub fn new(consumer_id: &'a ConsumerId, destination: &'a Address) -> Self {
        Self {
            consumer_id,
            destination,
            original_destination: None,
            redelivery_counter: 0,
            broker_sequence: 0,
            group_first_for_consumer: false,
            broker_in_ms: 0,
            broker_out_ms: 0,
            data_structure: None,
        }
    }
}

/// Recent senders, so that the id which a dispatch returns takes no allocation.
#[derive(Default)]
pub(crate) struct ConnectionIds(Vec<Option<ConnectionId>>);

impl ConnectionIds {
    #[inline]
    fn get(&mut self, bytes: &[u8]) -> ConnectionId {
        if self.0.is_empty() {
            self.0.resize(CONNECTION_IDS_KEPT, None);
        }
        match &mut self.0[fingerprint(bytes) as usize % CONNECTION_IDS_KEPT] {
            Some(known) if known.value.as_bytes() == bytes => known.clone(),
            slot => slot.insert(connection_id(bytes)).clone(),
        }
    }
}

impl Encoder {
    /// Appends a `MessageDispatch`, and returns the id that the client will acknowledge.
    ///
    /// The message carries no transaction id, unless a policy has stamped it: the client has no other use for it.
    pub fn dispatch(
        &mut self,
        message: &Message,
        delivery: &Delivery<'_>,
        out: &mut Vec<u8>,
    ) -> Result<MessageId, EncodeError> {
        let stored = stored_form(message)?;
        let (marked_properties, respelled);
        let redelivery_counter = i32::try_from(delivery.redelivery_counter).unwrap_or(i32::MAX);
        let mut dispatch = MessageDispatch {
            message: Some(load(stored, |bytes| self.connection_ids.get(bytes))?),
            consumer_id: delivery.consumer_id.clone(),
            destination: Some(delivery.destination.clone()),
            redelivery_counter,
        };
        if let Some(wire) = &mut dispatch.message {
            address_to(wire, message, delivery);
            wire.redelivery_counter = redelivery_counter;
            if delivery.group_first_for_consumer && self.settings().version < GROUP_FIRST_VERSION {
                let mark = Properties(vec![("JMSXGroupFirstForConsumer".to_owned(), Value::Bool(true))]);
                marked_properties = amend_properties(wire.properties.unwrap_or_default(), &mark)?;
                wire.properties = Some(&marked_properties);
            }
            // What an OpenWire client has written passes as it is, as through ActiveMQ.
            if self.settings().reads_only_modified_utf8 && !std::ptr::eq(stored, message.bytes()) {
                let map = wire.content.filter(|_| wire.kind == BodyKind::Map && !wire.compressed);
                respelled = [wire.properties, map].map(|bytes| with_modified_utf8(bytes?));
                wire.properties = respelled[0].as_deref().or(wire.properties);
                wire.content = respelled[1].as_deref().or(wire.content);
            }
        }
        self.frame(dispatch.code(), 0, false, out, |output| dispatch.write_fields(output))?;
        Ok(dispatch.message.map(|wire| wire.message_id).unwrap_or_default())
    }
}

impl<'a> WireMessage<'a> {
    /// Any of the broker's messages, as one broker sends it on to another. It names no producer yet.
    pub fn forwarding(message: &'a Message, destination: &Address) -> Result<Self, EncodeError> {
        let mut wire = load(stored_form(message)?, connection_id)?;
        apply_envelope(&mut wire, message, destination);
        Ok(wire)
    }

    /// The brokers of an ActiveMQ network that a message has been through.
    pub fn broker_path_of(message: &Message) -> Vec<BrokerId> {
        let stored =
            (message.format() == FormatId::OPENWIRE).then(|| load(message.bytes(), |_| ConnectionId::default()));
        stored.and_then(|wire| wire.ok()?.broker_path).unwrap_or_default()
    }

    /// Gives it an id of its sender's, under which no broker takes it for a repeat. Consumers still see the old one.
    pub fn renumber(&mut self, producer: ProducerId, sequence: i64) {
        let text_view = Some(self.message_id.text_view.take().unwrap_or_else(|| self.message_id.to_string().into()));
        self.message_id = MessageId { text_view, ..MessageId::new(producer, sequence) };
    }
}

#[inline]
fn stored_form(message: &Message) -> Result<&[u8], EncodeError> {
    match (message.format(), message.amendments()) {
        (FormatId::OPENWIRE, None) => Ok(message.bytes()),
        (FormatId::OPENWIRE, Some(changes)) => message.converted(FormatId::OPENWIRE, || amend(message, changes)),
        _ => message.converted(FormatId::OPENWIRE, || convert(message)),
    }
}

#[inline]
fn signed(time_ms: u64) -> i64 {
    i64::try_from(time_ms).unwrap_or(i64::MAX)
}

/// Fills in what the stored form leaves to the envelope and the amendments.
#[inline]
fn apply_envelope(wire: &mut WireMessage<'_>, message: &Message, destination: &Address) {
    let envelope = &message.envelope;
    wire.destination = Some(destination.clone());
    wire.persistent = envelope.persistent;
    wire.priority = envelope.priority.cast_signed();
    wire.timestamp_ms = signed(envelope.timestamp_ms);
    wire.expiration_ms = signed(envelope.expires_ms);
    if let Some(amendments) = message.amendments() {
        wire.original_transaction_id = stamped_transaction(amendments);
        if let Some(original) = &amendments.original_destination {
            wire.original_destination = Some(original.clone());
        }
    }
}

/// Fills in all that the stored form leaves out, for one delivery.
#[inline]
fn address_to<'a>(wire: &mut WireMessage<'a>, message: &Message, delivery: &Delivery<'a>) {
    apply_envelope(wire, message, delivery.destination);
    wire.producer_id = Some(wire.message_id.producer.clone());
    wire.message_id.broker_sequence = delivery.broker_sequence;
    wire.broker_in_ms = signed(delivery.broker_in_ms);
    wire.broker_out_ms = signed(delivery.broker_out_ms);
    wire.group_first_for_consumer = delivery.group_first_for_consumer;
    if let Some(original) = delivery.original_destination {
        wire.original_destination = Some(original.clone());
    }
    if let Some(structure) = delivery.data_structure {
        wire.data_structure = Some(structure.clone());
    }
}

/// The `JMSXProducerTXID` that a policy has set. Java reads it from a field, and shows that as `TX:connection:value`.
fn stamped_transaction(amendments: &Amendments) -> Option<TransactionId> {
    let text = amendments.properties.get("JMSXProducerTXID")?.as_str()?;
    let (connection, value) = text.strip_prefix("TX:")?.rsplit_once(':')?;
    let connection = ConnectionId::new(connection.to_owned());
    Some(TransactionId::Local(LocalTransactionId { value: value.parse().ok()?, connection }))
}

/// The stored form of an OpenWire message with its amendments worked in.
fn amend(message: &Message, amendments: &Amendments) -> Result<Vec<u8>, EncodeError> {
    let mut wire = load(message.bytes(), connection_id)?;
    wire.received_by_bridge = wire.broker_path.is_some();
    let properties = amend_properties(wire.properties.unwrap_or_default(), &amendments.properties)?;
    wire.properties = Some(&properties);
    lift_headers(&mut wire, &amendments.properties);
    if amendments.renamed {
        wire.message_id = serial_id(message.envelope.serial);
    }
    store(&wire)
}

/// The stored form of another protocol's message.
fn convert(message: &Message) -> Result<Vec<u8>, EncodeError> {
    let (headers, body) = (message.headers()?, message.body()?);
    let (kind, content) = encode_body(&body)?;
    let mut properties = Vec::new();
    if !headers.properties.is_empty() {
        encode_properties(&headers.properties, &mut properties)?;
    }
    let text_view = headers.message_id.as_deref().filter(|id| id.len() <= TEXT_VIEW_BYTES_MAX).map(Into::into);
    let mut wire = WireMessage {
        kind,
        message_id: MessageId { text_view, ..serial_id(message.envelope.serial) },
        correlation_id: headers.correlation_id.as_deref().map(Utf::from),
        message_type: headers.message_type.as_deref().map(Utf::from),
        user_id: headers.user_id.as_deref().map(Utf::from),
        group_id: headers.group_id.as_deref().map(Utf::from),
        group_sequence: headers.group_sequence,
        // Java drops the connection on reading a destination with a blank name.
        reply_to: headers.reply_to.clone().filter(|address| !crate::ids::is_blank(&address.name)),
        content: content.as_deref(),
        properties: Some(&properties),
        ..WireMessage::default()
    };
    lift_headers(&mut wire, &headers.properties);
    store(&wire)
}

/// Java reads these properties from the message's fields, and never from its map.
fn lift_headers<'a>(wire: &mut WireMessage<'a>, properties: &'a Properties) {
    for (name, value) in properties.iter() {
        match name {
            "JMSXGroupID" => wire.group_id = value.as_str().map(Utf::from),
            "JMSXUserID" => wire.user_id = value.as_str().map(Utf::from),
            "JMSXGroupSeq" => wire.group_sequence = value.to_i64().and_then(|n| n.try_into().ok()).unwrap_or(0),
            _ => {}
        }
    }
}

/// The id whose text form is the serial's.
fn serial_id(serial: Serial) -> MessageId {
    let connection = ConnectionId::new(format!("ID:tl-{}", serial.source));
    MessageId::new(ProducerId { connection, session: 1, value: 1 }, serial.sequence.cast_signed())
}

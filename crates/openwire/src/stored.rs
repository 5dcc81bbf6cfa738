//! The form in which the broker keeps an OpenWire message. It is on disk for good: extend it, never change it.
//!
//! It depends on no connection's version, encoding or cache. What the envelope holds (destination, persistence,
//! priority and times) is left out, and so is what belongs to one transfer (transaction, redelivery).
//!
//! | field | encoding | present |
//! |---|---|---|
//! | layout version, 1 | byte | always |
//! | OpenWire type code, 23 to 29 | byte | always |
//! | flags; bit 0 says that the content is compressed | varint | always |
//! | the message id's connection | sized UTF-8 | always |
//! | its session, producer and sequence | 3 signed varints | always |
//! | correlation id, type, group id, user id | sized modified UTF-8 | bits 3, 4, 5, 6 |
//! | reply-to, original destination | [`Address::encode`] | bits 7, 8 |
//! | group sequence | signed varint | bit 9 |
//! | the message id's text view | sized UTF-8 | bit 10 |
//! | the broker path of a message that a network bridge brought | a count, then sized UTF-8 | bit 13 |
//! | data structure | nested structure: version 12, loose, no cache, no stack traces | bit 11 |
//! | a blob's URL, MIME type and deletion flag | fields, encoded likewise | bit 12 |
//! | marshalled properties, as sent | sized | bit 2 |
//! | content, as sent | the rest | bit 1 |
//!
//! Varints and sized fields are those of [`Reader`].

use std::cell::RefCell;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use trunkline_message::{
    Address, Body, DecodeError, Envelope, Format, FormatId, Group, Headers, Message, Reader, Serial, Writer,
};

use crate::cache::ReadCache;
use crate::input::{Input, missing};
use crate::primitives::scan_properties;
use crate::structure::unknown_code;
use crate::{
    BodyKind, BrokerId, ConnectionId, EncodeError, Encoder, MessageId, ProducerId, Settings, Utf, WireMessage,
};

const LAYOUT_VERSION: u8 = 1;
const EMBEDDED_VERSION: u8 = 12;

const COMPRESSED: u32 = 0;
const CONTENT: u32 = 1;
const PROPERTIES: u32 = 2;
const CORRELATION_ID: u32 = 3;
const MESSAGE_TYPE: u32 = 4;
const GROUP_ID: u32 = 5;
const USER_ID: u32 = 6;
const REPLY_TO: u32 = 7;
const ORIGINAL_DESTINATION: u32 = 8;
const GROUP_SEQUENCE: u32 = 9;
const TEXT_VIEW: u32 = 10;
const DATA_STRUCTURE: u32 = 11;
const BLOB: u32 = 12;
const BROKER_PATH: u32 = 13;

/// How much of a thread's scratch space is kept between messages. Ordinary headers take under 200 bytes.
const SCRATCH_BYTES_KEPT: usize = 4096;

/// Reads stored OpenWire messages into the common model.
pub static FORMAT: &dyn Format = &Stored;

/// Common to `AMQ_` and `ActiveMQ.Retain`, so that one search finds both.
static DIRECTIVE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("MQ"));

thread_local! {
    /// Holds the headers until their size is known, so that a message takes one allocation of the exact size.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

struct Stored;

impl Format for Stored {
    fn id(&self) -> FormatId {
        FormatId::OPENWIRE
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        load(bytes, connection_id)?.headers()
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        load(bytes, |_| ConnectionId::default())?.body()
    }
}

impl WireMessage<'_> {
    /// The message as the broker keeps it. Fails if it has no destination or its properties are malformed.
    pub fn to_message(&self, serial: Serial, now_ms: u64) -> Result<Message, DecodeError> {
        let properties = self.properties.unwrap_or_default();
        let mut names_user = self.user_id.is_some();
        scan_properties(properties, |name, _| names_user |= may_be_user_id(name))?;
        let envelope = Envelope {
            destination: self.destination.clone().ok_or_else(|| missing("the message's destination"))?,
            serial,
            persistent: self.persistent,
            priority: self.priority.clamp(0, 9).cast_unsigned(),
            timestamp_ms: self.timestamp_ms.max(0).cast_unsigned(),
            expires_ms: self.expiration_ms.max(0).cast_unsigned(),
            received_ms: now_ms,
            group: self.group_id.as_ref().map(|id| Group::new(id.to_str().as_bytes(), self.group_sequence)),
            has_reply_to: self.reply_to.is_some(),
            names_user,
            has_directives: !properties.is_empty()
                && DIRECTIVE.find_iter(properties).any(|at| {
                    properties[at..].starts_with(b"MQ.Retain")
                        || properties[..at].ends_with(b"A") && properties[at..].starts_with(b"MQ_")
                }),
        };
        let reason = "one of its strings or arrays is too long";
        let bytes = store(self).map_err(|_| DecodeError::Invalid { field: "the message's data structure", reason })?;
        Ok(Message::new(envelope, FORMAT, bytes.into()))
    }
}

/// Java also reads letters that are spelled in more bytes than they need.
fn may_be_user_id(name: &[u8]) -> bool {
    match name {
        [b'J' | 0xc1 | 0xe0, ..] => name == trunkline_message::USER_ID.as_bytes() || str::from_utf8(name).is_err(),
        _ => false,
    }
}

pub(crate) fn store(message: &WireMessage<'_>) -> Result<Vec<u8>, EncodeError> {
    SCRATCH.with_borrow_mut(|headers| {
        headers.clear();
        headers.shrink_to(SCRATCH_BYTES_KEPT);
        write_headers(message, headers)?;
        Ok([headers, message.properties.unwrap_or_default(), message.content.unwrap_or_default()].concat())
    })
}

fn write_headers(message: &WireMessage<'_>, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let id = &message.message_id;
    let broker_path = message.broker_path.as_ref().filter(|_| message.received_by_bridge);
    let bit = |position: u32, set: bool| u64::from(set) << position;
    out.extend_from_slice(&[LAYOUT_VERSION, message.kind as u8]);
    out.put_varint(
        bit(COMPRESSED, message.compressed)
            | bit(CONTENT, message.content.is_some())
            | bit(PROPERTIES, message.properties.is_some_and(|properties| !properties.is_empty()))
            | bit(CORRELATION_ID, message.correlation_id.is_some())
            | bit(MESSAGE_TYPE, message.message_type.is_some())
            | bit(GROUP_ID, message.group_id.is_some())
            | bit(USER_ID, message.user_id.is_some())
            | bit(REPLY_TO, message.reply_to.is_some())
            | bit(ORIGINAL_DESTINATION, message.original_destination.is_some())
            | bit(GROUP_SEQUENCE, message.group_sequence != 0)
            | bit(TEXT_VIEW, id.text_view.is_some())
            | bit(DATA_STRUCTURE, message.data_structure.is_some())
            | bit(BLOB, message.blob.is_some())
            | bit(BROKER_PATH, broker_path.is_some()),
    );
    out.put_text(&id.producer.connection.value);
    for number in [id.producer.session, id.producer.value, id.sequence] {
        out.put_signed_varint(number);
    }
    let texts = [&message.correlation_id, &message.message_type, &message.group_id, &message.user_id];
    texts.into_iter().flatten().for_each(|text| out.put_sized(&text.0));
    [&message.reply_to, &message.original_destination].into_iter().flatten().for_each(|address| address.encode(out));
    if message.group_sequence != 0 {
        out.put_signed_varint(message.group_sequence.into());
    }
    if let Some(text) = &id.text_view {
        out.put_text(text);
    }
    if let Some(path) = broker_path {
        out.put_list(path, |out, broker| out.put_text(&broker.value));
    }
    if message.data_structure.is_some() || message.blob.is_some() {
        let mut encoder = Encoder::new(embedded_settings());
        let mut output = encoder.output(out);
        message.data_structure.iter().for_each(|structure| output.nested_required(structure));
        message.blob.iter().for_each(|blob| output.plain(&**blob));
        output.error.map_or(Ok(()), Err)?;
    }
    if let Some(properties) = message.properties.filter(|properties| !properties.is_empty()) {
        out.put_varint(properties.len() as u64);
    }
    Ok(())
}

/// Reads what [`store`] wrote. `connection` makes the id from its bytes, which lets a caller reuse one.
#[inline]
pub(crate) fn load<'a>(
    bytes: &'a [u8],
    connection: impl FnOnce(&[u8]) -> ConnectionId,
) -> Result<WireMessage<'a>, DecodeError> {
    let field = "stored OpenWire message";
    let mut reader = Reader::new(bytes);
    let [layout, code] = reader.array(field)?;
    if layout != LAYOUT_VERSION {
        return Err(unknown_code("layout version of a stored OpenWire message", layout));
    }
    let kind = BodyKind::from_code(code, field)?;
    let flags = reader.varint(field)?;
    if flags >> BROKER_PATH > 1 {
        return Err(DecodeError::UnknownCode { field: "flags of a stored OpenWire message", code: flags });
    }
    let has = |position: u32| flags >> position & 1 == 1;
    let producer = ProducerId {
        connection: connection(reader.sized(field)?),
        session: reader.signed_varint(field)?,
        value: reader.signed_varint(field)?,
    };
    let sequence = reader.signed_varint(field)?;
    let mut text = |position| has(position).then(|| reader.sized(field).map(Utf::borrowed)).transpose();
    let (correlation_id, message_type) = (text(CORRELATION_ID)?, text(MESSAGE_TYPE)?);
    let (group_id, user_id) = (text(GROUP_ID)?, text(USER_ID)?);
    let mut address = |position| has(position).then(|| Address::decode(&mut reader)).transpose();
    let (reply_to, original_destination) = (address(REPLY_TO)?, address(ORIGINAL_DESTINATION)?);
    let group_sequence = if has(GROUP_SEQUENCE) { reader.signed_varint(field)? as i32 } else { 0 };
    let text_view = if has(TEXT_VIEW) { Some(reader.text(field)?.into()) } else { None };
    let broker_path = if has(BROKER_PATH) { Some(read_path(&mut reader, field)?) } else { None };
    let (mut data_structure, mut blob) = (None, None);
    if has(DATA_STRUCTURE) || has(BLOB) {
        let (settings, mut cache) = (embedded_settings(), ReadCache::default());
        let mut input = Input::new(reader.rest(), &settings, &mut cache);
        data_structure = has(DATA_STRUCTURE).then(|| input.nested_required(field)).transpose()?;
        blob = has(BLOB).then(|| input.plain(field).map(Box::new)).transpose()?;
        reader = input.reader;
    }
    Ok(WireMessage {
        properties: if has(PROPERTIES) { Some(reader.sized(field)?) } else { None },
        content: has(CONTENT).then_some(reader.rest()),
        compressed: has(COMPRESSED),
        message_id: MessageId { text_view, producer, sequence, broker_sequence: 0 },
        kind,
        correlation_id,
        message_type,
        group_id,
        user_id,
        reply_to,
        original_destination,
        group_sequence,
        data_structure,
        blob,
        producer_id: None,
        destination: None,
        transaction_id: None,
        original_transaction_id: None,
        persistent: false,
        expiration_ms: 0,
        priority: 0,
        timestamp_ms: 0,
        target_consumer_id: None,
        redelivery_counter: 0,
        broker_path,
        arrival_ms: 0,
        received_by_bridge: false,
        droppable: false,
        cluster: None,
        broker_in_ms: 0,
        broker_out_ms: 0,
        group_first_for_consumer: false,
    })
}

#[cold]
fn read_path(reader: &mut Reader<'_>, field: &'static str) -> Result<Vec<BrokerId>, DecodeError> {
    reader.list(field, |reader| Ok(BrokerId { value: reader.text(field)?.into() }))
}

pub(crate) fn connection_id(bytes: &[u8]) -> ConnectionId {
    ConnectionId::new(String::from_utf8_lossy(bytes))
}

fn embedded_settings() -> Settings {
    Settings { version: EMBEDDED_VERSION, tight: false, cache_slots: 0, stack_traces: false, ..Settings::default() }
}

//! A message as selectors see it. Headers and body are decoded only if the selector asks for them.

use std::borrow::Cow;
use std::cell::OnceCell;

use trunkline_message::{Address, Body, Headers, Message, Properties, Value};

use crate::{Document, Fields, Header, MapBody, Operand};

pub struct MessageFields<'a> {
    message: &'a Message,
    redeliveries: u32,
    body: OnceCell<Content>,
    latest: Vec<Option<MessageFields<'a>>>,
}

enum Content {
    None,
    Text(String),
    Map(MapFields),
}

struct MapFields(Properties);

impl<'a> MessageFields<'a> {
    pub fn new(message: &'a Message, redeliveries: u32) -> Self {
        Self { message, redeliveries, body: OnceCell::new(), latest: Vec::new() }
    }

    /// Offers the messages that a selector's `LATEST` calls refer to.
    pub fn with_latest(self, latest: Vec<Option<Self>>) -> Self {
        Self { latest, ..self }
    }

    fn text(&self, pick: impl FnOnce(&Headers) -> &Option<String>) -> Operand<'_> {
        let text = self.message.headers().ok().and_then(|headers| pick(headers).as_deref());
        text.map_or(Operand::Null, |text| Operand::Text(text.into()))
    }
}

impl Fields for MessageFields<'_> {
    fn header(&self, header: Header) -> Operand<'_> {
        let envelope = &self.message.envelope;
        let headers = || self.message.headers().ok();
        let address = |address: &Address| Operand::Text(address.to_string().into());
        match header {
            Header::Destination => {
                let original =
                    self.message.amendments().and_then(|amendments| amendments.original_destination.as_ref());
                address(original.unwrap_or(&envelope.destination))
            }
            Header::ReplyTo => headers().and_then(|headers| headers.reply_to.as_ref()).map_or(Operand::Null, address),
            Header::Type => self.text(|headers| &headers.message_type),
            Header::DeliveryMode => {
                Operand::Text(if envelope.persistent { "PERSISTENT" } else { "NON_PERSISTENT" }.into())
            }
            Header::Priority => Operand::Long(envelope.priority.into()),
            Header::MessageId => Operand::Text(self.message.id()),
            Header::Timestamp => Operand::Long(envelope.timestamp_ms.cast_signed()),
            Header::CorrelationId => self.text(|headers| &headers.correlation_id),
            Header::Expiration => Operand::Long(envelope.expires_ms.cast_signed()),
            Header::Redelivered => Operand::Bool(self.redeliveries > 0),
            Header::DeliveryCount => Operand::Long(i64::from(self.redeliveries) + 1),
            Header::GroupId => self.text(|headers| &headers.group_id),
            Header::GroupSeq => Operand::Long(headers().map_or(0, |headers| headers.group_sequence.into())),
            Header::GroupFirstForConsumer => Operand::Bool(false),
            Header::UserId => self.text(|headers| &headers.user_id),
            Header::ProducerTxId => self.property("JMSXProducerTXID"),
            Header::BrokerInTime => Operand::Long(envelope.received_ms.cast_signed()),
            Header::BrokerOutTime => Operand::Long(0),
            Header::BrokerPath => Operand::Text("null".into()),
        }
    }

    fn property(&self, name: &str) -> Operand<'_> {
        self.message.headers().ok().and_then(|headers| headers.properties.get(name)).map_or(Operand::Null, operand)
    }

    fn latest(&self, slot: usize) -> Option<&dyn Fields> {
        Some(self.latest.get(slot)?.as_ref()?)
    }

    fn body(&self) -> Document<'_> {
        let decode = || match self.message.body() {
            Ok(Body::Text(Some(text))) => Content::Text(text),
            Ok(Body::Bytes(bytes)) => String::from_utf8(bytes).map_or(Content::None, Content::Text),
            Ok(Body::Map(map)) => Content::Map(MapFields(map)),
            _ => Content::None,
        };
        match self.body.get_or_init(decode) {
            Content::None => Document::None,
            Content::Text(text) => Document::Text(text),
            Content::Map(map) => Document::Map(map),
        }
    }
}

impl MapBody for MapFields {
    fn field(&self, path: &[&str]) -> Operand<'_> {
        let Some((first, rest)) = path.split_first() else { return Operand::Opaque };
        let found = self.0.get(first).and_then(|value| {
            rest.iter().try_fold(value, |value, step| match value {
                Value::Map(map) => map.get(step),
                Value::List(items) => items.get(step.parse::<usize>().ok()?),
                _ => None,
            })
        });
        found.map_or(Operand::Null, operand)
    }
}

fn operand(value: &Value) -> Operand<'_> {
    match value {
        Value::Null => Operand::Null,
        Value::Bool(value) => Operand::Bool(*value),
        Value::Byte(value) => Operand::Long((*value).into()),
        Value::Short(value) => Operand::Long((*value).into()),
        Value::Int(value) => Operand::Long((*value).into()),
        Value::Long(value) => Operand::Long(*value),
        Value::Float(value) => Operand::Float(*value),
        Value::Double(value) => Operand::Double(*value),
        Value::String(text) => Operand::Text(Cow::Borrowed(text)),
        Value::Char(_) | Value::Bytes(_) | Value::List(_) | Value::Map(_) => Operand::Opaque,
    }
}

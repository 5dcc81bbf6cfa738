//! The stored form of an MQTT message. It is kept on disk, so a change needs a new layout number.
//!
//! | part | content |
//! |---|---|
//! | layout | one byte: 1 |
//! | flags | one byte: QoS and retain, where PUBLISH has them |
//! | properties | as in version 5, behind their length: those that every subscriber gets unchanged |
//! | payload | all the remaining bytes |
//!
//! The topic and the expiry are in the envelope.

use std::collections::HashSet;

use trunkline_message::{
    Address, Body, DecodeError, Envelope, Format, FormatId, Group, Headers, Message, Reader, Serial, Value, Writer,
};

use crate::packet::publish_flag;
use crate::primitives::variable_bytes;
use crate::render::{correlation_id, name};
use crate::{Content, Properties, Property, PropertyId, PropertyList, Publish, QoS, Violation, parse_topic};

const LAYOUT: u8 = 1;

pub static FORMAT: &dyn Format = &MqttFormat;

struct MqttFormat;

impl Format for MqttFormat {
    fn id(&self) -> FormatId {
        FormatId::MQTT
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        let content = Content::read(bytes)?;
        let mut headers = Headers::default();
        let properties = &mut headers.properties;
        properties.set(name::QOS, Value::Int(content.qos as i32));
        if content.retain {
            properties.set(name::RETAIN, Value::Bool(true));
        }
        // The common model holds a name once, so the first value stands.
        let mut seen = HashSet::from([name::QOS, name::RETAIN, name::RETAINED, name::USER_ID]);
        for property in content.properties.iter() {
            let (name, value) = match property {
                (PropertyId::ContentType, Property::Text(text)) => (name::CONTENT_TYPE, text),
                (PropertyId::User, Property::Pair(name, value)) => (name, value),
                (PropertyId::ResponseTopic, Property::Text(topic)) => {
                    headers.reply_to = parse_topic(topic).ok();
                    continue;
                }
                (PropertyId::CorrelationData, Property::Binary(data)) => {
                    headers.correlation_id = Some(correlation_id(data));
                    continue;
                }
                _ => continue,
            };
            match name {
                _ if !seen.insert(name) => {}
                name::TYPE => headers.message_type = Some(value.to_owned()),
                name::GROUP_ID => headers.group_id = Some(value.to_owned()),
                _ => properties.0.push((name.to_owned(), value.into())),
            }
        }
        Ok(headers)
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        let Content { properties, payload, .. } = Content::read(bytes)?;
        let text = (properties.number(PropertyId::PayloadFormat) == Some(1)).then(|| str::from_utf8(payload));
        Ok(match text {
            Some(Ok(text)) => Body::Text(Some(text.to_owned())),
            _ => Body::Bytes(payload.to_vec()),
        })
    }
}

impl<'a> Content<'a> {
    #[inline]
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let (mut reader, field) = (Reader::new(bytes), "MQTT layout");
        let [layout, flags] = reader.array(field)?;
        if layout != LAYOUT {
            return Err(DecodeError::UnknownCode { field, code: layout.into() });
        }
        Ok(Self {
            qos: QoS::from_bits(flags >> publish_flag::QOS_SHIFT).unwrap_or_default(),
            retain: flags & publish_flag::RETAIN != 0,
            properties: Properties(reader.sized("MQTT properties")?),
            payload: reader.rest(),
        })
    }

    #[inline]
    pub(crate) fn store(&self) -> Vec<u8> {
        let list = self.properties.0;
        let mut out = Vec::with_capacity(2 + variable_bytes(list.len()) + list.len() + self.payload.len());
        out.extend_from_slice(&[LAYOUT, Publish { qos: self.qos, retain: self.retain, ..Publish::default() }.flags()]);
        out.put_sized(list);
        out.extend_from_slice(self.payload);
        out
    }
}

impl Publish<'_> {
    /// The message that a client's PUBLISH or will stands for. `destination` is that of its topic or alias.
    #[inline]
    pub fn to_message(&self, destination: Address, serial: Serial, now_ms: u64) -> Result<Message, Violation> {
        let mut envelope = Envelope::new(destination, serial, now_ms);
        envelope.persistent = self.qos != QoS::AtMostOnce;
        let mut kept = PropertyList::default();
        if !self.properties.is_empty() {
            self.sort_properties(&mut envelope, &mut kept)?;
        }
        let content = Content { qos: self.qos, retain: self.retain, properties: kept.view(), payload: self.payload };
        Ok(Message::new(envelope, FORMAT, content.store().into()))
    }

    fn sort_properties(&self, envelope: &mut Envelope, kept: &mut PropertyList) -> Result<(), Violation> {
        for (id, value) in self.properties.iter() {
            match (id, value) {
                (PropertyId::TopicAlias | PropertyId::WillDelay, _) => continue,
                (PropertyId::MessageExpiry, Property::Number(interval_s)) => {
                    // Mosquitto and others take an interval of 0 for none, and clients have come to send it.
                    if interval_s > 0 {
                        envelope.expires_ms = envelope.received_ms + u64::from(interval_s) * 1000;
                    }
                    continue;
                }
                (PropertyId::SubscriptionId, _) => {
                    return Err(Violation::protocol("a client's PUBLISH has a subscription identifier"));
                }
                (PropertyId::ResponseTopic, Property::Text(topic)) if topic.contains(['+', '#']) => {
                    return Err(Violation::protocol("the response topic holds a wildcard"));
                }
                (PropertyId::ResponseTopic, _) => envelope.has_reply_to = true,
                (PropertyId::User, Property::Pair(name, value)) => {
                    envelope.names_user |= name == name::USER_ID;
                    envelope.has_directives |= name.contains("AMQ_");
                    if name == name::GROUP_ID {
                        envelope.group.get_or_insert_with(|| Group::new(value.as_bytes(), 0));
                    }
                }
                _ => {}
            }
            kept.push(id, value);
        }
        Ok(())
    }
}

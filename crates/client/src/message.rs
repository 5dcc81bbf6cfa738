use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trunkline_message::{DEFAULT_PRIORITY, DecodeError};
use trunkline_openwire::{MessageId, Utf, WireMessage, decode_properties};

use crate::body::map_from_common;
use crate::{Body, Destination, Value};

pub(crate) const GROUP_ID: &str = "JMSXGroupID";
pub(crate) const GROUP_SEQUENCE: &str = "JMSXGroupSeq";

/// A body with its headers and properties. As in JMS, it starts out persistent, of priority 4, and never expiring.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub(crate) body: Body,
    pub(crate) properties: Vec<(String, Value)>,
    pub(crate) persistent: bool,
    pub(crate) priority: u8,
    pub(crate) time_to_live: Option<Duration>,
    pub(crate) correlation_id: Option<String>,
    pub(crate) message_type: Option<String>,
    pub(crate) reply_to: Option<Destination>,
}

impl Message {
    /// A message of text (from a `&str` or `String`), of bytes (from a `&[u8]` or `Vec<u8>`), or of any other [`Body`].
    pub fn new(body: impl Into<Body>) -> Self {
        Self {
            body: body.into(),
            properties: Vec::new(),
            persistent: true,
            priority: DEFAULT_PRIORITY,
            time_to_live: None,
            correlation_id: None,
            message_type: None,
            reply_to: None,
        }
    }

    /// Sets a property, which selectors can test. `JMSXGroupID` and `JMSXGroupSeq` put the message in a group.
    #[must_use]
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let name = name.into();
        self.properties.retain(|(known, _)| *known != name);
        self.properties.push((name, value.into()));
        self
    }

    /// Sets whether the broker keeps the message on disk, so that it survives a restart.
    #[must_use]
    pub fn with_persistence(self, persistent: bool) -> Self {
        Self { persistent, ..self }
    }

    /// Sets the priority, from 0 to 9; the highest is delivered first. Sending fails with any other.
    #[must_use]
    pub fn with_priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// Makes the message expire this long after it is sent. As in JMS, zero means never.
    #[must_use]
    pub fn with_time_to_live(self, time_to_live: Duration) -> Self {
        Self { time_to_live: Some(time_to_live).filter(|time| !time.is_zero()), ..self }
    }

    /// Sets `JMSCorrelationID`, which usually ties a reply to its request.
    #[must_use]
    pub fn with_correlation_id(self, id: impl Into<String>) -> Self {
        Self { correlation_id: Some(id.into()), ..self }
    }

    /// Sets `JMSType`, whose meaning is the application's.
    #[must_use]
    pub fn with_message_type(self, message_type: impl Into<String>) -> Self {
        Self { message_type: Some(message_type.into()), ..self }
    }

    /// Sets where a reply should go.
    #[must_use]
    pub fn with_reply_to(self, destination: Destination) -> Self {
        Self { reply_to: Some(destination), ..self }
    }

    /// The body.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Takes the body.
    pub fn into_body(self) -> Body {
        self.body
    }

    /// The property of this name.
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.properties().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Every property.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.properties.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Whether the broker keeps the message on disk.
    pub fn is_persistent(&self) -> bool {
        self.persistent
    }

    /// The priority, from 0 to 9.
    pub fn priority(&self) -> u8 {
        self.priority
    }

    /// How long after it is sent the message expires, if ever.
    pub fn time_to_live(&self) -> Option<Duration> {
        self.time_to_live
    }

    /// `JMSCorrelationID`.
    pub fn correlation_id(&self) -> Option<&str> {
        self.correlation_id.as_deref()
    }

    /// `JMSType`.
    pub fn message_type(&self) -> Option<&str> {
        self.message_type.as_deref()
    }

    /// Where a reply should go.
    pub fn reply_to(&self) -> Option<&Destination> {
        self.reply_to.as_ref()
    }

    pub(crate) fn from_wire(wire: &WireMessage<'_>) -> Result<Self, DecodeError> {
        let owned = |text: &Option<Utf<'_>>| text.as_ref().map(|text| text.to_str().into_owned());
        let mut properties = decode_properties(wire.properties.unwrap_or_default())?;
        if let Some(group) = owned(&wire.group_id) {
            properties.set(GROUP_ID, group);
            properties.set(GROUP_SEQUENCE, trunkline_message::Value::Int(wire.group_sequence));
        }
        if let Some(user) = owned(&wire.user_id) {
            properties.set("JMSXUserID", user);
        }
        let lifetime_ms = wire.expiration_ms.saturating_sub(wire.timestamp_ms).max(1).cast_unsigned();
        Ok(Self {
            body: Body::from_common(wire.body()?),
            properties: map_from_common(properties),
            persistent: wire.persistent,
            priority: wire.priority.clamp(0, 9).cast_unsigned(),
            time_to_live: (wire.expiration_ms > 0).then(|| Duration::from_millis(lifetime_ms)),
            correlation_id: owned(&wire.correlation_id),
            message_type: owned(&wire.message_type),
            reply_to: wire.reply_to.clone().map(Destination),
        })
    }
}

/// A message as a [`Consumer`](crate::Consumer) received it.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub(crate) message: Message,
    pub(crate) id: MessageId,
    pub(crate) destination: Destination,
    pub(crate) timestamp_ms: i64,
    pub(crate) redeliveries: u32,
    /// How many deliveries its consumer returned before this one.
    pub(crate) ordinal: u64,
}

impl Delivery {
    /// The message.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Takes the message.
    pub fn into_message(self) -> Message {
        self.message
    }

    /// `JMSMessageID`.
    pub fn message_id(&self) -> String {
        self.id.to_string()
    }

    /// Where the message was sent, which a consumer of a wildcard cannot otherwise tell.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// When the message was sent, by its sender's clock, if the sender said.
    pub fn sent_at(&self) -> Option<SystemTime> {
        let timestamp_ms = u64::try_from(self.timestamp_ms).ok().filter(|time| *time != 0)?;
        UNIX_EPOCH.checked_add(Duration::from_millis(timestamp_ms))
    }

    /// Whether the message may have been delivered before.
    pub fn is_redelivered(&self) -> bool {
        self.redeliveries > 0
    }

    /// How often the message has been delivered, counting this time.
    pub fn delivery_count(&self) -> u32 {
        self.redeliveries + 1
    }
}

pub(crate) fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as i64)
}

//! A message as an application makes it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trunkline_message::{self as common, DEFAULT_PRIORITY, NESTING_MAX, USER_ID};

use crate::value::{entry_as, map_from_common, map_into_common, map_size_bytes};
use crate::{Body, Destination, Error, Result, Value};

const GROUP_ID: &str = "JMSXGroupID";
const GROUP_SEQUENCE: &str = "JMSXGroupSeq";
const PRIORITY_MAX: u8 = 9;

/// A body with its headers and properties. As in JMS, it starts out persistent, of priority 4, and never expiring.
#[derive(Debug, Clone)]
pub struct Message {
    body: Body,
    properties: Vec<(String, Value)>,
    persistent: bool,
    priority: u8,
    /// Most messages have none, and are moved about faster without them.
    headers: Option<Box<Headers>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Headers {
    time_to_live: Option<Duration>,
    delay: Option<Duration>,
    sent_ms: Option<u64>,
    correlation_id: Option<String>,
    message_type: Option<String>,
    reply_to: Option<Destination>,
}

impl Message {
    /// A message of text (from a `&str` or `String`), of bytes (from a `&[u8]` or `Vec<u8>`), or of any other [`Body`].
    #[inline]
    pub fn new(body: impl Into<Body>) -> Self {
        Self { body: body.into(), properties: Vec::new(), persistent: true, priority: DEFAULT_PRIORITY, headers: None }
    }

    /// Sets a property, which selectors can test. `JMSXGroupID` and `JMSXGroupSeq` put the message in a group.
    #[must_use]
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let name = name.into();
        self.properties.retain(|(known, _)| *known != name);
        self.properties.push((name, value.into()));
        self
    }

    /// Sets whether the message is kept on disk, so that it survives a restart.
    #[must_use]
    #[inline]
    pub fn with_persistence(self, persistent: bool) -> Self {
        Self { persistent, ..self }
    }

    /// Sets the priority, from 0 to 9; the highest is delivered first. Sending fails with any other.
    #[must_use]
    #[inline]
    pub fn with_priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// Makes the message expire this long after it is sent. As in JMS, zero means never.
    #[must_use]
    pub fn with_time_to_live(self, time_to_live: Duration) -> Self {
        self.with(|headers| headers.time_to_live = Some(time_to_live).filter(|time| !time.is_zero()))
    }

    /// Keeps the message from consumers for this long after it is sent.
    #[must_use]
    pub fn with_delay(self, delay: Duration) -> Self {
        self.with(|headers| headers.delay = Some(delay).filter(|delay| !delay.is_zero()))
    }

    /// Sets `JMSTimestamp`, from which the time to live counts. By default it is the time of sending.
    #[must_use]
    pub fn with_timestamp(self, time: SystemTime) -> Self {
        self.with(|headers| headers.sent_ms = Some(unix_ms(time)))
    }

    /// Sets `JMSCorrelationID`, which usually ties a reply to its request.
    #[must_use]
    pub fn with_correlation_id(self, id: impl Into<String>) -> Self {
        self.with(|headers| headers.correlation_id = Some(id.into()))
    }

    /// Sets `JMSType`, whose meaning is the application's.
    #[must_use]
    pub fn with_message_type(self, message_type: impl Into<String>) -> Self {
        self.with(|headers| headers.message_type = Some(message_type.into()))
    }

    /// Sets where a reply should go.
    #[must_use]
    pub fn with_reply_to(self, destination: Destination) -> Self {
        self.with(|headers| headers.reply_to = Some(destination))
    }

    /// The body.
    #[inline]
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The body, to be changed in place. Sending one message again and again saves making a new one each time.
    #[inline]
    pub fn body_mut(&mut self) -> &mut Body {
        &mut self.body
    }

    /// Takes the body.
    pub fn into_body(self) -> Body {
        self.body
    }

    /// The property of this name.
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.properties().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Reads a property by [JMS's conversion rules](Value). One that is absent is null.
    pub fn property_as<T: for<'a> TryFrom<&'a Value, Error = Error>>(&self, name: &str) -> Result<T> {
        entry_as(&self.properties, name)
    }

    /// Every property.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.properties.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Whether the message is kept on disk.
    #[inline]
    pub fn is_persistent(&self) -> bool {
        self.persistent
    }

    /// The priority, from 0 to 9.
    #[inline]
    pub fn priority(&self) -> u8 {
        self.priority
    }

    /// How long after it is sent the message expires, if ever.
    pub fn time_to_live(&self) -> Option<Duration> {
        self.headers.as_ref()?.time_to_live
    }

    /// How long after it is sent the message may be delivered. One that has been received has no delay left.
    pub fn delay(&self) -> Option<Duration> {
        self.headers.as_ref()?.delay
    }

    /// `JMSCorrelationID`.
    pub fn correlation_id(&self) -> Option<&str> {
        self.headers.as_ref()?.correlation_id.as_deref()
    }

    /// `JMSType`.
    pub fn message_type(&self) -> Option<&str> {
        self.headers.as_ref()?.message_type.as_deref()
    }

    /// Where a reply should go.
    pub fn reply_to(&self) -> Option<&Destination> {
        self.headers.as_ref()?.reply_to.as_ref()
    }

    fn with(mut self, change: impl FnOnce(&mut Headers)) -> Self {
        let mut headers = self.headers.take().unwrap_or_default();
        change(&mut headers);
        Self { headers: (*headers != Headers::default()).then_some(headers), ..self }
    }
}

/// Properties are equal in any order, since not every broker keeps theirs.
impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        (&self.body, self.persistent, self.priority, &self.headers, self.properties.len())
            == (&other.body, other.persistent, other.priority, &other.headers, other.properties.len())
            && self.properties().all(|(name, value)| other.property(name) == Some(value))
    }
}

/// What transports need.
impl Message {
    /// Refuses what no transport can send.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.priority > PRIORITY_MAX {
            return Err(Error::invalid(format!("the priority is {}, but must be from 0 to 9", self.priority)));
        }
        self.reply_to().map(Destination::checked).transpose()?;
        for (name, value) in self.properties() {
            let fault = match name {
                "" => "must have a name",
                GROUP_ID if !matches!(value, Value::String(_)) => "must be a string",
                GROUP_SEQUENCE if group_sequence(value).is_none() => "must be a 32-bit integer",
                _ => continue,
            };
            return Err(Error::invalid(format!("the property {name:?} {fault}")));
        }
        let is_shallow = is_map_within(&self.properties, NESTING_MAX)
            && match &self.body {
                Body::Map(entries) => is_map_within(entries, NESTING_MAX),
                Body::Stream(items) => items.iter().all(|item| is_within(item, NESTING_MAX)),
                _ => true,
            };
        if is_shallow { Ok(()) } else { Err(Error::invalid(format!("values nest more than {NESTING_MAX} deep"))) }
    }

    /// Whether it has no properties and no optional headers.
    #[inline]
    pub(crate) fn is_bare(&self) -> bool {
        self.properties.is_empty() && self.headers.is_none()
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size_bytes(&self) -> usize {
        size_of::<Self>() + size_of::<Headers>() + self.body.size_bytes() + map_size_bytes(&self.properties)
    }

    /// A copy whose timestamp is fixed.
    pub(crate) fn stamped(&self) -> Self {
        self.clone().with(|headers| headers.sent_ms = headers.sent_ms.or_else(|| Some(now_ms())))
    }

    /// When it is sent and when it expires (0 for never), in milliseconds since 1970.
    #[inline]
    pub(crate) fn times_ms(&self, now_ms: u64) -> (u64, u64) {
        let Some(headers) = &self.headers else { return (now_ms, 0) };
        let sent_ms = headers.sent_ms.unwrap_or(now_ms);
        let expires_ms = |lifetime| sent_ms.saturating_add(whole_ms(lifetime)).min(i64::MAX.cast_unsigned());
        (sent_ms, headers.time_to_live.map_or(0, expires_ms))
    }

    /// Its headers and properties in the common model, where the group's two properties are headers.
    pub(crate) fn common_headers(&self) -> common::Headers {
        let mut properties = map_into_common(self.properties.clone());
        properties.remove(GROUP_SEQUENCE);
        common::Headers {
            correlation_id: self.correlation_id().map(Into::into),
            reply_to: self.reply_to().map(|destination| destination.0.clone()),
            message_type: self.message_type().map(Into::into),
            group_id: properties.remove(GROUP_ID).and_then(|id| id.as_str().map(Into::into)),
            group_sequence: self.property(GROUP_SEQUENCE).and_then(group_sequence).unwrap_or(0),
            properties,
            ..common::Headers::default()
        }
    }

    /// Adds what [`Self::common_headers`] and [`Self::times_ms`] gave the sender.
    pub(crate) fn with_common(mut self, headers: common::Headers, (sent_ms, expires_ms): (u64, u64)) -> Self {
        let common::Headers { correlation_id, reply_to, message_type, mut properties, .. } = headers;
        if let Some(group) = headers.group_id {
            properties.set(GROUP_ID, group);
            properties.set(GROUP_SEQUENCE, common::Value::Int(headers.group_sequence));
        }
        if let Some(user) = headers.user_id {
            properties.set(USER_ID, user);
        }
        self.properties = map_from_common(properties);
        let time_to_live = (expires_ms > 0).then(|| Duration::from_millis(expires_ms.saturating_sub(sent_ms).max(1)));
        let reply_to = reply_to.map(Destination);
        let headers = Headers { time_to_live, correlation_id, message_type, reply_to, ..Headers::default() };
        Self { headers: (headers != Headers::default()).then(|| Box::new(headers)), ..self }
    }
}

fn group_sequence(value: &Value) -> Option<i32> {
    value.to::<i64>().ok()?.try_into().ok()
}

fn is_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::List(items) => depth > 0 && items.iter().all(|item| is_within(item, depth - 1)),
        Value::Map(entries) => depth > 0 && is_map_within(entries, depth - 1),
        _ => true,
    }
}

#[inline]
fn is_map_within(map: &[(String, Value)], depth: usize) -> bool {
    map.iter().all(|(_, value)| is_within(value, depth))
}

/// Rounds up, so that a short time is not taken for none.
pub(crate) fn whole_ms(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).min(i64::MAX as u128) as u64
}

pub(crate) fn now_ms() -> u64 {
    unix_ms(SystemTime::now())
}

fn unix_ms(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis().min(i64::MAX as u128) as u64)
}

//! What an expression may ask of a message.

use std::borrow::Cow;

/// A value in an expression.
#[derive(Debug, Clone, PartialEq)]
pub enum Operand<'a> {
    /// A missing value, and the "unknown" of three-valued logic.
    Null,
    Bool(bool),
    /// Any whole number that fits.
    Long(i64),
    /// A whole number above `i64::MAX`, which only DDS and CORBA have.
    Huge(u64),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    /// Present, but comparable with nothing: bytes, a list or a map.
    Opaque,
}

impl Operand<'_> {
    /// A `Long` if it fits.
    pub fn unsigned(value: u64) -> Self {
        i64::try_from(value).map_or(Self::Huge(value), Self::Long)
    }

    pub fn into_owned(self) -> Operand<'static> {
        match self {
            Self::Null => Operand::Null,
            Self::Bool(value) => Operand::Bool(value),
            Self::Long(value) => Operand::Long(value),
            Self::Huge(value) => Operand::Huge(value),
            Self::Float(value) => Operand::Float(value),
            Self::Double(value) => Operand::Double(value),
            Self::Text(text) => Operand::Text(text.into_owned().into()),
            Self::Opaque => Operand::Opaque,
        }
    }

    /// A copy that allocates nothing.
    #[inline]
    pub fn borrowed(&self) -> Operand<'_> {
        match self {
            Self::Text(text) => Operand::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

impl<'a> From<&'a str> for Operand<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Operand<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Operand<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl<T: Into<Self>> From<Option<T>> for Operand<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The names that ActiveMQ resolves from a message's headers and not from its properties.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Header {
    /// Text such as `queue://orders`: the original destination, if there is one.
    Destination,
    /// Text such as `queue://replies`.
    ReplyTo,
    Type,
    /// The text `PERSISTENT` or `NON_PERSISTENT`.
    DeliveryMode,
    Priority,
    MessageId,
    Timestamp,
    CorrelationId,
    Expiration,
    Redelivered,
    /// 1 on the first delivery.
    DeliveryCount,
    GroupId,
    /// 0 when not set.
    GroupSeq,
    GroupFirstForConsumer,
    /// Where this is null, the engine reads the property `JMSXUserID`.
    UserId,
    ProducerTxId,
    BrokerInTime,
    BrokerOutTime,
    /// Text such as `[a, b]`; ActiveMQ gives the text `null` for a message that crossed no other broker.
    BrokerPath,
}

impl Header {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("JMS")? {
            "Destination" => Self::Destination,
            "ReplyTo" => Self::ReplyTo,
            "Type" => Self::Type,
            "DeliveryMode" => Self::DeliveryMode,
            "Priority" => Self::Priority,
            "MessageID" => Self::MessageId,
            "Timestamp" => Self::Timestamp,
            "CorrelationID" => Self::CorrelationId,
            "Expiration" => Self::Expiration,
            "Redelivered" => Self::Redelivered,
            "XDeliveryCount" => Self::DeliveryCount,
            "XGroupID" => Self::GroupId,
            "XGroupSeq" => Self::GroupSeq,
            "XGroupFirstForConsumer" => Self::GroupFirstForConsumer,
            "XUserID" => Self::UserId,
            "XProducerTXID" => Self::ProducerTxId,
            "ActiveMQBrokerInTime" => Self::BrokerInTime,
            "ActiveMQBrokerOutTime" => Self::BrokerOutTime,
            "ActiveMQBrokerPath" => Self::BrokerPath,
            _ => return None,
        })
    }
}

/// A body, as far as filters can look into it.
#[derive(Clone, Copy)]
pub enum Document<'a> {
    None,
    /// JSON or XML, from a text body or from a bytes body that is UTF-8.
    Text(&'a str),
    Map(&'a dyn MapBody),
}

pub trait MapBody {
    /// Follows `path` through nested maps; a step of digits indexes a list from 0. Null if there is no such field.
    fn field(&self, path: &[&str]) -> Operand<'_>;
}

pub trait Fields {
    fn header(&self, header: Header) -> Operand<'_>;
    fn property(&self, name: &str) -> Operand<'_>;
    /// Called only by filters on content, and once for each field that they read.
    fn body(&self) -> Document<'_>;
    /// A field that a schema numbered.
    fn slot(&self, _slot: usize) -> Operand<'_> {
        Operand::Null
    }
    /// The latest message that matched the selector's watch number `slot`.
    fn latest(&self, _slot: usize) -> Option<&dyn Fields> {
        None
    }
}

//! The common model: what a message says, whichever protocol brought it.

use crate::{Address, Properties, Value};

/// The headers that the broker does not need on every message, and so decodes on demand.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Headers {
    /// The id that the sender's protocol gave. With none, the id is the envelope's serial.
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub reply_to: Option<Address>,
    pub message_type: Option<String>,
    pub user_id: Option<String>,
    pub group_id: Option<String>,
    pub group_sequence: i32,
    pub properties: Properties,
    /// What an advisory message is about.
    pub notice: Option<Box<Notice>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Body {
    /// A message of no body type.
    #[default]
    None,
    /// `None` is a null text, which differs from an empty one.
    Text(Option<String>),
    Bytes(Vec<u8>),
    Map(Properties),
    Stream(Vec<Value>),
    /// A serialised Java object. The broker never looks inside.
    Object(Vec<u8>),
}

impl Body {
    /// `None` for a map or a stream, whose size depends on its encoding.
    pub fn size_bytes(&self) -> Option<usize> {
        match self {
            Self::None => Some(0),
            Self::Text(text) => Some(text.as_ref().map_or(0, String::len)),
            Self::Bytes(bytes) | Self::Object(bytes) => Some(bytes.len()),
            Self::Map(_) | Self::Stream(_) => None,
        }
    }
}

/// The kind of thing that an advisory reports. The discriminants are stored on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Destination = 0,
    Connection = 1,
    Producer = 2,
    Consumer = 3,
    Message = 4,
}

/// The structured part of an advisory, which each protocol renders in its own way.
#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub subject: Subject,
    /// False when the subject has gone.
    pub present: bool,
    /// The subject's id; for a destination, its owner's connection id, if any.
    pub id: String,
    pub address: Option<Address>,
    pub details: Properties,
}

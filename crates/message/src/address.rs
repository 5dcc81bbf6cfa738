//! The name of a destination, independent of any protocol's spelling.

use std::fmt;
use std::sync::Arc;

use crate::{DecodeError, Reader, Writer};

/// The discriminants are stored on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AddressKind {
    Queue = 0,
    Topic = 1,
    TempQueue = 2,
    TempTopic = 3,
}

impl AddressKind {
    const ALL: [Self; 4] = [Self::Queue, Self::Topic, Self::TempQueue, Self::TempTopic];

    pub fn is_topic(self) -> bool {
        matches!(self, Self::Topic | Self::TempTopic)
    }

    pub fn is_temporary(self) -> bool {
        matches!(self, Self::TempQueue | Self::TempTopic)
    }

    /// The prefix of the qualified form, as in `queue://orders`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Queue => "queue://",
            Self::Topic => "topic://",
            Self::TempQueue => "temp-queue://",
            Self::TempTopic => "temp-topic://",
        }
    }
}

/// A destination. The name may hold wildcards, or be a comma-separated composite.
#[derive(Debug, Clone, Eq, Hash, PartialOrd, Ord)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "equality only takes a short cut")]
pub struct Address {
    pub kind: AddressKind,
    pub name: Arc<str>,
}

impl Address {
    pub fn new(kind: AddressKind, name: impl Into<Arc<str>>) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn queue(name: impl Into<Arc<str>>) -> Self {
        Self::new(AddressKind::Queue, name)
    }

    pub fn topic(name: impl Into<Arc<str>>) -> Self {
        Self::new(AddressKind::Topic, name)
    }

    /// Reads the qualified form. A name with no prefix has the kind `unqualified`.
    pub fn parse(text: &str, unqualified: AddressKind) -> Self {
        AddressKind::ALL
            .into_iter()
            .find_map(|kind| text.strip_prefix(kind.prefix()).map(|name| Self::new(kind, name)))
            .unwrap_or_else(|| Self::new(unqualified, text))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.kind as u8);
        out.put_text(&self.name);
    }

    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let field = "destination kind";
        let code = reader.u8(field)?;
        let kind =
            AddressKind::ALL.get(usize::from(code)).ok_or(DecodeError::UnknownCode { field, code: code.into() })?;
        Ok(Self::new(*kind, reader.text("destination name")?))
    }
}

impl PartialEq for Address {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // On the hot path the two nearly always share their name.
        self.kind == other.kind && (Arc::ptr_eq(&self.name, &other.name) || self.name == other.name)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.prefix(), self.name)
    }
}

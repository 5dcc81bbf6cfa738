//! The names of participants, endpoints and changes.

use std::fmt;

/// The part of a [`Guid`] that names a participant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GuidPrefix(pub [u8; 12]);

/// An entity within its participant: three bytes of key, then its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityId(pub [u8; 4]);

impl EntityId {
    /// No entity, or any.
    pub const UNKNOWN: Self = Self([0; 4]);
    /// The participant itself.
    pub const PARTICIPANT: Self = Self([0, 0, 1, 0xc1]);
    /// Writes TypeLookup requests.
    #[doc(hidden)]
    pub const TYPE_REQUEST_WRITER: Self = Self([0, 3, 0, 0xc3]);
    /// Reads TypeLookup requests.
    #[doc(hidden)]
    pub const TYPE_REQUEST_READER: Self = Self([0, 3, 0, 0xc4]);
    /// Writes TypeLookup replies.
    #[doc(hidden)]
    pub const TYPE_REPLY_WRITER: Self = Self([0, 3, 1, 0xc3]);
    /// Reads TypeLookup replies.
    #[doc(hidden)]
    pub const TYPE_REPLY_READER: Self = Self([0, 3, 1, 0xc4]);

    pub(crate) const PARTICIPANTS_WRITER: Self = Self([0, 1, 0, 0xc2]);
    pub(crate) const PARTICIPANTS_READER: Self = Self([0, 1, 0, 0xc7]);
    pub(crate) const PUBLICATIONS_WRITER: Self = Self([0, 0, 3, 0xc2]);
    pub(crate) const PUBLICATIONS_READER: Self = Self([0, 0, 3, 0xc7]);
    pub(crate) const SUBSCRIPTIONS_WRITER: Self = Self([0, 0, 4, 0xc2]);
    pub(crate) const SUBSCRIPTIONS_READER: Self = Self([0, 0, 4, 0xc7]);
    pub(crate) const MESSAGE_WRITER: Self = Self([0, 2, 0, 0xc2]);
    pub(crate) const MESSAGE_READER: Self = Self([0, 2, 0, 0xc7]);

    pub(crate) fn is_builtin(self) -> bool {
        self.0[3] & 0xc0 == 0xc0
    }

    /// Whether this is a writer or reader of a topic with a key.
    pub fn is_keyed(self) -> bool {
        matches!(self.0[3] & 0x3f, 0x02 | 0x07)
    }
}

/// The name of an entity throughout the domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guid {
    /// The entity's participant.
    pub prefix: GuidPrefix,
    /// The entity within it.
    pub entity: EntityId,
}

impl fmt::Display for GuidPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:08x}", self.prefix, u32::from_be_bytes(self.entity.0))
    }
}

/// Who made a participant's implementation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VendorId(pub [u8; 2]);

impl VendorId {
    /// eProsima Fast DDS.
    pub const FAST_DDS: Self = Self([0x01, 0x0f]);
    /// Eclipse Cyclone DDS.
    pub const CYCLONE: Self = Self([0x01, 0x10]);

    pub(crate) const OPEN_DDS: Self = Self([0x01, 0x03]);
}

/// A change's number at its writer, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SequenceNumber(pub i64);

//! What decides the bytes of a value: GIOP version, byte order and code set. Wide text is always UTF-16.

use crate::ByteOrder;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    V1_0,
    V1_1,
    V1_2,
}

impl Version {
    /// What to speak to a peer that offers version 1.`minor`.
    pub(crate) fn up_to(minor: u8) -> Self {
        match minor {
            0 => Self::V1_0,
            1 => Self::V1_1,
            _ => Self::V1_2,
        }
    }
}

/// The code set of `char` and `string`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CharSet {
    /// ISO 8859-1, which holds until another is negotiated.
    Latin1,
    Utf8,
}

// From the Open Software Foundation's registry.
pub(crate) const LATIN_1: u32 = 0x0001_0001;
pub(crate) const ASCII: u32 = 0x0001_0020;
pub(crate) const UTF_8: u32 = 0x0501_0001;
pub(crate) const UCS_2: u32 = 0x0001_0100;
pub(crate) const UTF_16: u32 = 0x0001_0109;

impl CharSet {
    pub(crate) fn id(self) -> u32 {
        match self {
            Self::Latin1 => LATIN_1,
            Self::Utf8 => UTF_8,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    pub version: Version,
    pub order: ByteOrder,
    pub chars: CharSet,
}

impl Syntax {
    /// That of values in memory and in the log. It can hold whatever the others can.
    pub const STORED: Self = Self { version: Version::V1_2, order: ByteOrder::Little, chars: CharSet::Utf8 };
}

pub(crate) fn order_of(flag: u8) -> ByteOrder {
    if flag & 1 == 1 { ByteOrder::Little } else { ByteOrder::Big }
}

pub(crate) fn from_latin_1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

//! XCDR1 and XCDR2 (XTypes 1.3, 7.4.3): alignment, byte order, and the headers around members and collections.
//!
//! The code that `#[derive(DdsType)]` emits and the [`Codec`](crate::Codec) both stand on this one layer.

mod decoder;
mod encapsulation;
mod encoder;
mod members;
mod number;

pub use decoder::{Decoder, Section};
pub use encoder::{Encoder, Pending};
#[doc(hidden)]
pub use members::Scope;
pub use number::Number;

/// A version of Extended CDR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// Classic CDR, and parameter lists for mutable types. Every peer reads it.
    Xcdr1,
    /// Aligns to 4 bytes at most, and lets nested appendable types evolve.
    Xcdr2,
}

/// The order of a number's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Most significant first.
    Big,
    /// Least significant first.
    Little,
}

impl ByteOrder {
    /// This machine's order, which needs no swapping.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

impl Encoding {
    #[inline]
    const fn alignment_mask(self) -> usize {
        match self {
            Self::Xcdr1 => 7,
            Self::Xcdr2 => 3,
        }
    }
}

/// What a container needs to know about a value's bytes to frame it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A primitive of so many bytes. Collections of these have no DHEADER.
    Primitive(u8),
    /// An enumeration, bitmask or bitset of so many bytes.
    Holder(u8),
    /// In XCDR2, its first word counts the rest in units of 1, 4 or 8 bytes.
    Counted(u8),
    Other,
}

impl Form {
    #[inline]
    pub(crate) const fn is_primitive(self) -> bool {
        matches!(self, Self::Primitive(_))
    }

    #[inline]
    pub(crate) const fn sequence(self) -> Self {
        match self {
            Self::Primitive(bytes @ (1 | 4 | 8)) => Self::Counted(bytes),
            Self::Primitive(_) => Self::Other,
            _ => Self::Counted(1),
        }
    }

    #[inline]
    pub(crate) const fn array(self) -> Self {
        if self.is_primitive() { Self::Other } else { Self::Counted(1) }
    }

    /// A map with such values. XTypes gives it a DHEADER for its keys' sake too, but no peer does.
    #[inline]
    pub(crate) const fn map(self) -> Self {
        if matches!(self, Self::Primitive(_) | Self::Holder(_)) { Self::Other } else { Self::Counted(1) }
    }
}

/// What the wire says about a member.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Tag {
    pub id: u32,
    pub must_understand: bool,
    pub optional: bool,
}

impl Tag {
    pub const DISCRIMINATOR: Self = Self { id: 0, must_understand: true, optional: false };
}

// Parameter ids of XCDR1 (7.4.1.2.1).
const PID_MASK: u16 = 0x3fff;
const PID_MUST_UNDERSTAND: u16 = 0x4000;
const PID_VENDOR: u16 = 0x8000;
const PID_RESERVED: u16 = 0x3f00;
const PID_EXTENDED: u16 = 0x3f01;
const PID_LIST_END: u16 = 0x3f02;
const PID_IGNORE: u16 = 0x3f03;

const EMHEADER_MUST_UNDERSTAND: u32 = 1 << 31;
const LENGTH_CODE_SHIFT: u32 = 28;

/// Why a collection or string of `length` breaks its `bound`, if it does.
#[inline]
pub(crate) fn excess(length: usize, bound: Option<u32>, unit: &str) -> Option<String> {
    #[cold]
    fn describe(length: usize, bound: u32, unit: &str) -> String {
        format!("too long: {length} {unit}, and the bound is {bound}")
    }
    bound.filter(|&bound| length > bound as usize).map(|bound| describe(length, bound, unit))
}

#[cold]
pub(crate) fn too_deep() -> String {
    format!("nested more than {} levels deep", crate::limits::NESTING_MAX)
}

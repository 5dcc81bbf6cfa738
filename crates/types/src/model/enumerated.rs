//! The types that name the values or the bits of one integer.

use super::{Extensibility, Primitive};

/// IDL's, where a type has no `@bit_bound`.
const DEFAULT_BIT_BOUND: u16 = 32;

/// An enumeration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Enum {
    /// Whether values may be added.
    pub extensibility: Extensibility,
    /// The bits that a value may take.
    pub bit_bound: u16,
    /// Its values, as declared.
    pub literals: Vec<Enumerator>,
}

impl Enum {
    /// A final enumeration of 32 bits.
    pub fn new(literals: Vec<Enumerator>) -> Self {
        Self { extensibility: Extensibility::Final, bit_bound: DEFAULT_BIT_BOUND, literals }
    }

    setters! {
        with_extensibility => extensibility: Extensibility,
        with_bit_bound => bit_bound: u16,
    }
}

/// One value of an enumeration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Enumerator {
    /// Its name in IDL and JSON.
    pub name: String,
    /// Its number in a payload.
    pub value: i32,
    /// `@default_literal`. Without one, the first is the default.
    pub is_default: bool,
}

impl Enumerator {
    /// A value without annotations.
    pub fn new(name: impl Into<String>, value: i32) -> Self {
        Self { name: name.into(), value, is_default: false }
    }

    setters! { with_default => is_default: bool, }
}

/// A set of named flags.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bitmask {
    /// Whether flags may be added.
    pub extensibility: Extensibility,
    /// The bits that it has room for.
    pub bit_bound: u16,
    /// Those that have names.
    pub flags: Vec<Flag>,
}

impl Bitmask {
    /// A final bitmask of 32 bits.
    pub fn new(flags: Vec<Flag>) -> Self {
        Self { extensibility: Extensibility::Final, bit_bound: DEFAULT_BIT_BOUND, flags }
    }

    setters! {
        with_extensibility => extensibility: Extensibility,
        with_bit_bound => bit_bound: u16,
    }
}

/// One flag of a bitmask.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Flag {
    /// Its name in IDL and JSON.
    pub name: String,
    /// Its bit, counted from the lowest.
    pub position: u16,
}

impl Flag {
    /// A name for the bit at `position`.
    pub fn new(name: impl Into<String>, position: u16) -> Self {
        Self { name: name.into(), position }
    }
}

/// Small integers packed into one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bitset {
    /// Inherited fields are included.
    pub fields: Vec<Bitfield>,
}

impl Bitset {
    /// A bitset of these fields.
    pub fn new(fields: Vec<Bitfield>) -> Self {
        Self { fields }
    }
}

/// One field of a bitset.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bitfield {
    /// Empty for padding.
    pub name: String,
    /// Its lowest bit.
    pub position: u16,
    /// Its width.
    pub bits: u8,
    /// The type that it is read as.
    pub holder: Primitive,
}

impl Bitfield {
    /// A field of so many `bits`, from `position` up.
    pub fn new(name: impl Into<String>, position: u16, bits: u8, holder: Primitive) -> Self {
        Self { name: name.into(), position, bits, holder }
    }
}

//! A type in the form that work on payloads wants: aliases followed, bases merged, and look-ups prepared.

use crate::cdr::{Form, Tag};
use crate::{Bitfield, Extensibility, Flag, Primitive, TryConstruct, Type};

pub type NodeId = usize;

#[derive(Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub form: Form,
    pub ty: Type,
    /// The size of the default value. `usize::MAX` if that contains itself.
    pub default_bytes: usize,
}

#[derive(Debug)]
pub enum NodeKind {
    Primitive(Primitive),
    Text {
        bound: Option<u32>,
        wide: bool,
    },
    Enum(Enumeration),
    Bitmask {
        flags: Vec<Flag>,
        bit_bound: u16,
    },
    /// Without its padding.
    Bitset(Vec<Bitfield>),
    Sequence {
        element: NodeId,
        bound: Option<u32>,
    },
    /// `element` is no array.
    Array {
        element: NodeId,
        dimensions: Vec<u32>,
    },
    Map {
        key: NodeId,
        value: NodeId,
        bound: Option<u32>,
    },
    Struct(Record),
    Union(Choice),
}

/// A member of a structure or union.
#[derive(Debug)]
pub struct Slot {
    pub name: String,
    /// The name in quotes, and a colon.
    pub json_name: Vec<u8>,
    pub node: NodeId,
    pub form: Form,
    pub tag: Tag,
    /// Part of the key, if its structure is. Where no member is marked, all are (XTypes 7.6.8).
    pub in_key: bool,
    /// Optional or external, so that its value is not held in place.
    pub is_indirect: bool,
    pub default: Option<Constant>,
    pub try_construct: TryConstruct,
}

#[derive(Debug)]
pub enum Constant {
    Bits(u64),
    LongDouble(u128),
    Text(String),
}

#[derive(Debug, Default)]
pub struct Record {
    pub extensibility: Extensibility,
    pub slots: Vec<Slot>,
    pub has_marked_key: bool,
    /// Places in `slots`: of the key members as declared and by id, and of all members by id and by name.
    pub keys: Vec<usize>,
    pub keys_by_id: Vec<usize>,
    pub by_id: Vec<usize>,
    pub by_name: Vec<usize>,
}

#[derive(Debug)]
pub struct Choice {
    pub extensibility: Extensibility,
    pub discriminator: Slot,
    pub discriminator_is_key: bool,
    pub cases: Vec<Slot>,
    /// A discriminator that selects each case. `None` for a default case that the labels leave no value for.
    pub selectors: Vec<Option<u64>>,
    /// Labels as the wire has them, sorted, each with its case.
    pub labels: Vec<(u64, usize)>,
    pub default_case: Option<usize>,
    /// The discriminator of the default value.
    pub default_bits: u64,
}

#[derive(Debug)]
pub struct Enumeration {
    pub name: String,
    /// Sorted by `bits`.
    pub literals: Vec<Enumerator>,
    pub default_bits: u64,
}

#[derive(Debug)]
pub struct Enumerator {
    pub name: String,
    pub value: i32,
    /// The value as the wire has it.
    pub bits: u64,
}

impl Node {
    /// The size of a primitive, enumeration, bitmask or bitset; 0 for all else.
    #[inline]
    pub fn width(&self) -> u8 {
        match self.form {
            Form::Primitive(bytes) | Form::Holder(bytes) => bytes,
            Form::Counted(_) | Form::Other => 0,
        }
    }

    /// `value` cut to the node's width.
    pub fn truncate(&self, value: i128) -> u64 {
        value as u64 & low_bits(8 * self.width())
    }

    pub fn default_bits(&self) -> u64 {
        if let NodeKind::Enum(enumeration) = &self.kind { enumeration.default_bits } else { 0 }
    }

    /// Whether a value is one number or one text.
    pub fn is_scalar(&self) -> bool {
        self.width() > 0 || matches!(self.kind, NodeKind::Text { .. })
    }

    /// Whether XCDR2 opens a value with a DHEADER.
    #[inline]
    pub fn is_delimited(&self, nodes: &[Node]) -> bool {
        let is_complex = |id: &NodeId| !nodes[*id].form.is_primitive();
        match &self.kind {
            NodeKind::Sequence { element, .. } | NodeKind::Array { element, .. } => is_complex(element),
            NodeKind::Map { .. } => self.form == Form::Counted(1),
            NodeKind::Struct(Record { extensibility, .. }) | NodeKind::Union(Choice { extensibility, .. }) => {
                *extensibility != Extensibility::Final
            }
            _ => false,
        }
    }

    #[inline]
    pub fn extensibility(&self) -> Extensibility {
        match &self.kind {
            NodeKind::Struct(record) => record.extensibility,
            NodeKind::Union(choice) => choice.extensibility,
            _ => Extensibility::Final,
        }
    }

    /// The primitive, if any bytes are a valid and canonical value of it, so that a row can be taken whole.
    #[inline]
    pub fn bulk(&self) -> Option<Primitive> {
        match self.kind {
            NodeKind::Primitive(Primitive::Boolean | Primitive::Float128) => None,
            NodeKind::Primitive(primitive) => Some(primitive),
            _ => None,
        }
    }
}

impl Slot {
    #[inline]
    pub fn trims(&self) -> bool {
        self.try_construct == TryConstruct::Trim
    }
}

impl Record {
    pub fn knows(&self, id: u32) -> bool {
        self.by_id.binary_search_by_key(&id, |&index| self.slots[index].tag.id).is_ok()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let found = self.by_name.binary_search_by_key(&name, |&index| &self.slots[index].name);
        found.ok().map(|place| self.by_name[place])
    }
}

impl Choice {
    /// The case that a discriminator selects.
    pub fn select(&self, bits: u64) -> Option<usize> {
        let found = self.labels.binary_search_by_key(&bits, |label| label.0);
        found.ok().map(|place| self.labels[place].1).or(self.default_case)
    }
}

impl Enumeration {
    #[inline]
    pub fn find(&self, bits: u64) -> Option<&Enumerator> {
        // Most enumerations count from 0.
        let direct = self.literals.get(bits as usize).filter(|literal| literal.bits == bits);
        direct.or_else(|| {
            self.literals.binary_search_by_key(&bits, |literal| literal.bits).ok().map(|at| &self.literals[at])
        })
    }

    pub fn named(&self, name: &str) -> Option<&Enumerator> {
        self.literals.iter().find(|literal| literal.name == name)
    }
}

/// A mask of the lowest `count` bits.
pub(crate) fn low_bits(count: u8) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(count.into())).unwrap_or(0)
}

#[inline]
pub fn width(primitive: Primitive) -> u8 {
    use Primitive::*;
    match primitive {
        Boolean | Byte | Int8 | UInt8 | Char8 => 1,
        Int16 | UInt16 | Char16 => 2,
        Int32 | UInt32 | Float32 => 4,
        Int64 | UInt64 | Float64 => 8,
        Float128 => 16,
    }
}

#[inline]
pub(crate) fn is_signed(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Int8 | Primitive::Int16 | Primitive::Int32 | Primitive::Int64)
}

/// The values of an integer of `bits` bits.
pub(crate) fn integer_range(bits: u8, signed: bool) -> std::ops::RangeInclusive<i128> {
    if signed { -(1 << (bits - 1))..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 }
}

#[inline]
pub(crate) fn sign_extend(value: u64, bits: u8) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The innermost rows of an array. Going through them needs no stack, however many dimensions there are.
pub struct Rows<'a> {
    outer: &'a [u32],
    length: usize,
    indexes: std::ops::Range<usize>,
}

pub struct Row {
    pub index: usize,
    pub length: usize,
    /// How many inner dimensions begin before the row, and end after it.
    pub begins: usize,
    pub ends: usize,
}

impl<'a> Rows<'a> {
    pub fn of(dimensions: &'a [u32]) -> Self {
        let (&length, outer) = dimensions.split_last().unwrap_or((&0, &[]));
        let count = outer.iter().fold(1usize, |count, &length| count.saturating_mul(length as usize));
        Self { outer, length: length as usize, indexes: 0..count }
    }

    /// The row's index in each outer dimension, innermost first.
    pub fn coordinates(&self, mut index: usize) -> impl Iterator<Item = usize> {
        self.outer.iter().rev().map(move |&length| {
            let coordinate = index % length as usize;
            index /= length as usize;
            coordinate
        })
    }

    fn edges_before(&self, index: usize) -> usize {
        (1 + self.coordinates(index).take_while(|&coordinate| coordinate == 0).count()).min(self.outer.len())
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    #[inline]
    fn next(&mut self) -> Option<Row> {
        let index = self.indexes.next()?;
        Some(Row { index, length: self.length, begins: self.edges_before(index), ends: self.edges_before(index + 1) })
    }
}

//! A type object (XTypes 1.3, 7.3.4.5), of either form. It keeps a peer's flags as they came, so that the minimal
//! object worked out from a complete one has the hash that the peer gave it.

use super::identifier::{Element, Identifier, TypeHash, hex};
use crate::Bitfield;

/// The codes of the kinds of object.
pub(super) mod kind {
    pub(crate) const ALIAS: u8 = 0x30;
    pub(crate) const ENUM: u8 = 0x40;
    pub(crate) const BITMASK: u8 = 0x41;
    pub(crate) const STRUCT: u8 = 0x51;
    pub(crate) const UNION: u8 = 0x52;
    pub(crate) const BITSET: u8 = 0x53;
    pub(crate) const SEQUENCE: u8 = 0x60;
    pub(crate) const ARRAY: u8 = 0x61;
    pub(crate) const MAP: u8 = 0x62;
}

/// The flags of a type.
pub(super) mod type_flag {
    pub(crate) const FINAL: u16 = 1;
    pub(crate) const APPENDABLE: u16 = 2;
    pub(crate) const MUTABLE: u16 = 4;
    pub(crate) const NESTED: u16 = 8;
    pub(crate) const HASHED_IDS: u16 = 16;
}

/// The flags of a member, an element or a literal.
pub(super) mod flag {
    pub(crate) const DISCARD: u16 = 1;
    pub(crate) const USE_DEFAULT: u16 = 2;
    pub(crate) const TRIM: u16 = 3;
    pub(crate) const TRY_CONSTRUCT: u16 = 3;
    pub(crate) const EXTERNAL: u16 = 4;
    pub(crate) const OPTIONAL: u16 = 8;
    pub(crate) const MUST_UNDERSTAND: u16 = 16;
    pub(crate) const KEY: u16 = 32;
    pub(crate) const DEFAULT: u16 = 64;
}

#[derive(Clone, Debug)]
pub(super) struct Object {
    pub(super) flags: u16,
    /// Empty in a minimal object.
    pub(super) name: String,
    pub(super) body: Body,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Alias(Element),
    /// A collection that has an object of its own because it is annotated. Read, and never written.
    Collection(Identifier),
    Struct {
        base: Identifier,
        members: Vec<Part>,
    },
    Union {
        discriminator: Element,
        members: Vec<Part>,
    },
    Enum {
        bit_bound: u16,
        literals: Vec<Constant>,
    },
    Bitmask {
        bit_bound: u16,
        flags: Vec<Constant>,
    },
    Bitset(Vec<Bitfield>),
}

/// A member of a structure, or of a union if it has labels or is the default.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) id: u32,
    pub(super) element: Element,
    pub(super) labels: Vec<i32>,
    pub(super) name: String,
    pub(super) hash_id: Option<String>,
}

/// An enumerator's value, or a flag's position.
#[derive(Clone, Debug)]
pub(super) struct Constant {
    pub(super) value: i32,
    pub(super) flags: u16,
    pub(super) name: String,
}

impl Object {
    /// Visits the objects that this one refers to, in the order in which Cyclone DDS lists dependencies.
    pub(super) fn visit_hashes(&mut self, visit: &mut dyn FnMut(&mut TypeHash)) {
        let (first, members) = match &mut self.body {
            Body::Alias(Element { ty, .. }) | Body::Collection(ty) => (ty, &mut [][..]),
            Body::Struct { base: ty, members } | Body::Union { discriminator: Element { ty, .. }, members } => {
                (ty, &mut members[..])
            }
            Body::Enum { .. } | Body::Bitmask { .. } | Body::Bitset(_) => return,
        };
        first.visit_hashes(visit);
        members.iter_mut().for_each(|member| member.element.ty.visit_hashes(visit));
    }

    pub(super) fn references(&mut self) -> Vec<TypeHash> {
        let mut references = Vec::new();
        self.visit_hashes(&mut |hash| references.push(*hash));
        references
    }

    /// Whether a peer's object can be offered to others as it is. Cyclone DDS refuses flags that some vendors leave 0.
    pub(super) fn is_portable(&self) -> bool {
        match &self.body {
            Body::Alias(_) | Body::Bitset(_) => self.flags == 0,
            Body::Collection(_) => false,
            Body::Struct { members, .. } | Body::Union { members, .. } => {
                self.flags != 0 && members.iter().all(|member| member.element.flags & flag::TRY_CONSTRUCT != 0)
            }
            Body::Enum { .. } | Body::Bitmask { .. } => matches!(self.flags, type_flag::FINAL | type_flag::APPENDABLE),
        }
    }
}

const UNNAMED: &str = "unnamed_";

/// Stands for a name of which a minimal object gives only the hash.
pub(super) fn placeholder(hash: &[u8]) -> String {
    format!("{UNNAMED}{}", hex(hash))
}

/// What a minimal object keeps of a name. A placeholder has the hash of the name that it stands for.
pub(crate) fn name_hash(name: &str) -> [u8; 4] {
    let digits = name.strip_prefix(UNNAMED).filter(|digits| digits.len() == 8);
    match digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
        Some(hash) => hash.to_be_bytes(),
        None => {
            let digest = md5::compute(name);
            std::array::from_fn(|index| digest[index])
        }
    }
}

//! Type identifiers (XTypes 1.3, 7.3.4.2): a hash for a named type, and a full description for any other.

use std::fmt;

use super::limits::DEPTH_MAX;
use super::wire::{Malformed, Parsed, Reader, Writer};
use crate::Primitive;
use crate::limits::DIMENSIONS_MAX;

const NONE: u8 = 0;
const BOTH_FORMS: u8 = 0xf3;
const COMPONENT: u8 = 0xb0;
// Each of these has a twin with the low bit set, whose bounds take 32 bits instead of 8.
const STRING: u8 = 0x70;
const WIDE_STRING: u8 = 0x72;
const SEQUENCE: u8 = 0x80;
const ARRAY: u8 = 0x90;
const MAP: u8 = 0xa0;

const PRIMITIVES: [(u8, Primitive); 15] = [
    (0x01, Primitive::Boolean),
    (0x02, Primitive::Byte),
    (0x03, Primitive::Int16),
    (0x04, Primitive::Int32),
    (0x05, Primitive::Int64),
    (0x06, Primitive::UInt16),
    (0x07, Primitive::UInt32),
    (0x08, Primitive::UInt64),
    (0x09, Primitive::Float32),
    (0x0a, Primitive::Float64),
    (0x0b, Primitive::Float128),
    (0x0c, Primitive::Int8),
    (0x0d, Primitive::UInt8),
    (0x10, Primitive::Char8),
    (0x11, Primitive::Char16),
];

pub(super) fn primitive_code(primitive: Primitive) -> u8 {
    PRIMITIVES.iter().find(|entry| entry.1 == primitive).map_or(NONE, |entry| entry.0)
}

pub(super) fn primitive_of(code: u8) -> Parsed<Primitive> {
    PRIMITIVES.iter().find(|entry| entry.0 == code).map(|entry| entry.1).ok_or(Malformed("an unknown kind of type"))
}

/// A complete object has names; a minimal one has only what decides whether types match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Minimal = 0xf1,
    Complete = 0xf2,
}

impl Form {
    pub(super) fn of(code: u8) -> Parsed<Self> {
        let mut forms = [Self::Minimal, Self::Complete].into_iter();
        forms.find(|form| *form as u8 == code).ok_or(Malformed("neither minimal nor complete"))
    }
}

/// Names a minimal or a complete type object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeHash {
    pub(super) form: Form,
    pub(super) digest: [u8; 14],
    /// Types that contain each other share a digest. This is their number, and this one's place from 1.
    pub(super) component: Option<(u32, u32)>,
}

impl TypeHash {
    pub(super) fn of(form: Form, object: &[u8]) -> Self {
        let digest = md5::compute(object);
        Self { form, digest: std::array::from_fn(|index| digest[index]), component: None }
    }

    pub(super) fn write(&self, to: &mut Writer) {
        let plain = |to: &mut Writer| {
            to.u8(self.form as u8);
            to.octets(&self.digest);
        };
        let Some((count, place)) = self.component else { return plain(to) };
        to.u8(COMPONENT);
        to.delimited(|to| {
            plain(to);
            to.u32(count);
            to.u32(place);
        });
    }

    /// Reads any identifier, and gives it if it is a hash.
    pub(super) fn read(from: &mut Reader) -> Parsed<Option<Self>> {
        Ok(if let Identifier::Hash(hash) = Identifier::read(from)? { Some(hash) } else { None })
    }
}

impl fmt::Debug for TypeHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}:{}", self.form, hex(&self.digest))?;
        self.component.map_or(Ok(()), |(count, place)| write!(f, ":{place}/{count}"))
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A bound of 0 is none.
#[derive(Clone, Debug, Default)]
pub(super) enum Identifier {
    #[default]
    None,
    Primitive(Primitive),
    String {
        is_wide: bool,
        bound: u32,
    },
    Sequence {
        bound: u32,
        element: Box<Element>,
    },
    Array {
        dimensions: Vec<u32>,
        element: Box<Element>,
    },
    Map {
        bound: u32,
        key: Box<Element>,
        element: Box<Element>,
    },
    Hash(TypeHash),
}

/// A type with the flags of the place where it is used.
#[derive(Clone, Debug, Default)]
pub(super) struct Element {
    pub(super) flags: u16,
    pub(super) ty: Identifier,
}

impl Element {
    pub(super) fn read(from: &mut Reader) -> Parsed<Self> {
        Ok(Self { flags: from.u16()?, ty: Identifier::read(from)? })
    }

    pub(super) fn write(&self, to: &mut Writer) {
        to.u16(self.flags);
        self.ty.write(to);
    }
}

impl Identifier {
    pub(super) fn read(from: &mut Reader) -> Parsed<Self> {
        Self::read_nested(from, 0)
    }

    fn read_nested(from: &mut Reader, depth: usize) -> Parsed<Self> {
        if depth > DEPTH_MAX {
            return Err(Malformed("collections are nested too deeply"));
        }
        let code = from.u8()?;
        let bound = |from: &mut Reader| if code & 1 == 0 { from.u8().map(u32::from) } else { from.u32() };
        let header = |from: &mut Reader| from.u8().and_then(|_form| from.u16());
        let element =
            |from: &mut Reader, flags| Ok(Box::new(Element { flags, ty: Self::read_nested(from, depth + 1)? }));
        Ok(match (code, code & !1) {
            (NONE, _) => Self::None,
            (_, kind @ (STRING | WIDE_STRING)) => Self::String { is_wide: kind == WIDE_STRING, bound: bound(from)? },
            (_, SEQUENCE) => {
                let flags = header(from)?;
                Self::Sequence { bound: bound(from)?, element: element(from, flags)? }
            }
            (_, ARRAY) => {
                let flags = header(from)?;
                Self::Array { dimensions: read_dimensions(from, bound)?, element: element(from, flags)? }
            }
            (_, MAP) => {
                let (flags, bound) = (header(from)?, bound(from)?);
                let (value, key_flags) = (element(from, flags)?, from.u16()?);
                Self::Map { bound, element: value, key: element(from, key_flags)? }
            }
            (COMPONENT, _) => Self::Hash(from.delimited(|from| {
                let (form, digest) = (Form::of(from.u8()?)?, from.octets()?);
                Ok(TypeHash { form, digest, component: Some((from.u32()?, from.u32()?)) })
            })?),
            _ => match Form::of(code) {
                Ok(form) => Self::Hash(TypeHash { form, digest: from.octets()?, component: None }),
                Err(_) => Self::Primitive(primitive_of(code)?),
            },
        })
    }

    pub(super) fn write(&self, to: &mut Writer) {
        let (code, bounds, element) = match self {
            Self::None => return to.u8(NONE),
            Self::Primitive(primitive) => return to.u8(primitive_code(*primitive)),
            Self::Hash(hash) => return hash.write(to),
            Self::String { is_wide, bound } => {
                (if *is_wide { WIDE_STRING } else { STRING }, std::slice::from_ref(bound), None)
            }
            Self::Sequence { bound, element } => (SEQUENCE, std::slice::from_ref(bound), Some(element)),
            Self::Array { dimensions, element } => (ARRAY, &dimensions[..], Some(element)),
            Self::Map { bound, element, .. } => (MAP, std::slice::from_ref(bound), Some(element)),
        };
        let is_large = bounds.iter().any(|bound| *bound > u8::MAX.into());
        to.u8(code | u8::from(is_large));
        if let Some(element) = element {
            let mut form = BOTH_FORMS;
            self.clone().visit_hashes(&mut |hash| form = hash.form as u8);
            to.u8(form);
            to.u16(element.flags);
        }
        if code == ARRAY {
            to.u32(bounds.len() as u32);
        }
        bounds.iter().for_each(|&bound| if is_large { to.u32(bound) } else { to.u8(bound as u8) });
        if let Some(element) = element {
            element.ty.write(to);
        }
        if let Self::Map { key, .. } = self {
            key.write(to);
        }
    }

    pub(super) fn visit_hashes(&mut self, visit: &mut dyn FnMut(&mut TypeHash)) {
        match self {
            Self::None | Self::Primitive(_) | Self::String { .. } => {}
            Self::Sequence { element, .. } | Self::Array { element, .. } => element.ty.visit_hashes(visit),
            Self::Map { key, element, .. } => {
                key.ty.visit_hashes(visit);
                element.ty.visit_hashes(visit);
            }
            Self::Hash(hash) => visit(hash),
        }
    }
}

pub(super) fn read_dimensions(from: &mut Reader, read: impl FnMut(&mut Reader) -> Parsed<u32>) -> Parsed<Vec<u32>> {
    let dimensions = from.counted(read)?;
    let is_sound = (1..=DIMENSIONS_MAX).contains(&dimensions.len()) && !dimensions.contains(&0);
    if is_sound { Ok(dimensions) } else { Err(Malformed("an array has no elements, or too many dimensions")) }
}

//! Whether a reader's type can take the samples of a writer's (XTypes 1.3, 7.2.4).
//!
//! Differences that real peers show for the same IDL, and that change no byte of a sample, are let through.
//! `docs/dds-type-matching.md` lists them.

mod enumerated;
mod structure;
mod union;
mod words;

use std::collections::HashSet;
use std::fmt;

use crate::{DynamicType, Extensibility, Kind, Primitive, Type, TypeId, TypeSet};

/// Two types that contain themselves can be walked in step for much longer than either is deep.
const DEPTH_MAX: usize = 200;
/// Parts compared in one check. Each pair of named types is compared once, but two large types have many pairs.
const STEPS_MAX: usize = 1 << 21;

/// The reader's type consistency policy. The default is that of XTypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Strictness {
    /// If false, the types must be the same but for their own names, and the other settings do not count.
    pub allow_coercion: bool,
    /// Match even if the writer's sequences and maps may be longer than the reader's.
    pub ignore_sequence_bounds: bool,
    /// Match even if the writer's strings may be longer than the reader's.
    pub ignore_string_bounds: bool,
    /// Pair members by id alone.
    pub ignore_member_names: bool,
    /// Refuse a writer that lacks a member which the reader does not call optional.
    pub prevent_type_widening: bool,
    /// No part of the policy: the samples come in XCDR1, which gives appendable values and collections no length.
    pub is_xcdr1: bool,
}

impl Default for Strictness {
    fn default() -> Self {
        Self {
            allow_coercion: true,
            ignore_sequence_bounds: true,
            ignore_string_bounds: true,
            ignore_member_names: false,
            prevent_type_widening: false,
            is_xcdr1: false,
        }
    }
}

/// Why two types do not match, in words that name the member.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Unassignable {
    /// Such as `.pose.points[]`. Empty for the topic's type itself.
    path: String,
    cause: String,
}

impl fmt::Display for Unassignable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.') {
            Some(path) => write!(f, "member `{path}` {}", self.cause),
            None => write!(f, "the type {}", self.cause),
        }
    }
}

impl std::error::Error for Unassignable {}

type Verdict = Result<(), Unassignable>;

fn refuse(cause: impl Into<String>) -> Verdict {
    Err(Unassignable { path: String::new(), cause: cause.into() })
}

/// Says that the two sides differ, as in "is long for the reader but short for the writer".
fn differ(verb: &str, reader: impl fmt::Display, writer: impl fmt::Display) -> Verdict {
    refuse(format!("{verb} {reader} for the reader but {writer} for the writer"))
}

/// Refuses a trait that only one side has.
fn same_trait(what: &str, reader: bool, writer: bool) -> Verdict {
    match (reader, writer) {
        (true, false) => refuse(format!("{what} for the reader but not for the writer")),
        (false, true) => refuse(format!("{what} for the writer but not for the reader")),
        _ => Ok(()),
    }
}

fn in_member(name: &str, verdict: Verdict) -> Verdict {
    verdict.map_err(|error| Unassignable { path: format!(".{name}{}", error.path), ..error })
}

fn in_element(verdict: Verdict) -> Verdict {
    verdict.map_err(|error| Unassignable { path: format!("[]{}", error.path), ..error })
}

/// Checks that a reader of one type can take every sample that a writer of another may send.
#[doc(hidden)]
pub fn assignable(reader: &DynamicType, writer: &DynamicType, mut strictness: Strictness) -> Result<(), Unassignable> {
    strictness.ignore_member_names &= strictness.allow_coercion;
    let mut check =
        Check { reader: reader.set(), writer: writer.set(), strictness, seen: HashSet::new(), depth: 0, steps: 0 };
    check.values(&Type::Named(reader.root()), &Type::Named(writer.root()), Role::Topic, true)
}

/// Where a value stands, which decides whether its keys count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Topic,
    /// Part of the topic's key. The reader must be able to hold every value, or instances would merge.
    Key,
    Data,
}

struct Check<'a> {
    reader: &'a TypeSet,
    writer: &'a TypeSet,
    strictness: Strictness,
    /// Pairs that have passed or are being checked. Any failure ends the whole check.
    seen: HashSet<(TypeId, TypeId, Role, bool)>,
    depth: usize,
    steps: usize,
}

impl Check<'_> {
    fn types(&mut self, reader: &Type, writer: &Type, role: Role) -> Verdict {
        self.values(reader, writer, role, false)
    }

    /// `is_framed` if what holds the value shows where it ends, as a payload or a member's header does.
    fn values(&mut self, reader: &Type, writer: &Type, role: Role, is_framed: bool) -> Verdict {
        self.spend(1)?;
        self.depth += 1;
        let has_end = is_framed || !self.strictness.is_xcdr1;
        let verdict = self.resolved(self.reader.resolve(reader), self.writer.resolve(writer), role, has_end);
        self.depth -= 1;
        verdict
    }

    fn spend(&mut self, steps: usize) -> Verdict {
        self.steps += steps;
        if self.steps > STEPS_MAX || self.depth > DEPTH_MAX { refuse("is too intricate to compare") } else { Ok(()) }
    }

    fn resolved(&mut self, reader: &Type, writer: &Type, role: Role, has_end: bool) -> Verdict {
        let Strictness { ignore_sequence_bounds, ignore_string_bounds, allow_coercion, .. } = self.strictness;
        match (reader, writer) {
            (Type::Primitive(ours), Type::Primitive(theirs)) if as_announced(*ours) == as_announced(*theirs) => Ok(()),
            (Type::String { bound: ours }, Type::String { bound: theirs })
            | (Type::WString { bound: ours }, Type::WString { bound: theirs }) => {
                self.bounds(*ours, *theirs, ignore_string_bounds, role)
            }
            (Type::Sequence { element, bound }, Type::Sequence { element: their_element, bound: their_bound }) => {
                self.bounds(*bound, *their_bound, ignore_sequence_bounds, role)?;
                in_element(self.elements(element, their_element, role))
            }
            (Type::Array { element, dimensions }, Type::Array { element: their_element, dimensions: theirs })
                if dimensions == theirs =>
            {
                in_element(self.elements(element, their_element, role))
            }
            (Type::Array { .. }, Type::Array { .. })
                if let (ours, theirs) = (flatten(self.reader, reader), flatten(self.writer, writer))
                    && ours.0 == theirs.0
                    && matches!((ours.1, theirs.1), (Type::Primitive(_), Type::Primitive(_))) =>
            {
                in_element(self.types(ours.1, theirs.1, role))
            }
            (Type::Map { key, value, bound }, Type::Map { key: their_key, value: their_value, bound: their_bound }) => {
                self.bounds(*bound, *their_bound, ignore_sequence_bounds, role)?;
                in_member("key", self.types(key, their_key, role))?;
                in_element(self.types(value, their_value, role))
            }
            (Type::Named(ours), Type::Named(theirs)) => self.named(*ours, *theirs, role, has_end),
            (Type::Named(id), Type::Primitive(plain)) if allow_coercion && holds(self.reader, *id, *plain) => Ok(()),
            (Type::Primitive(plain), Type::Named(id)) if allow_coercion && holds(self.writer, *id, *plain) => Ok(()),
            _ => self.unlike(reader, writer),
        }
    }

    /// XCDR2 opens a sequence or an array of bitmasks with its length, and one of integers not.
    fn elements(&mut self, reader: &Type, writer: &Type, role: Role) -> Verdict {
        match (self.reader.resolve(reader), self.writer.resolve(writer)) {
            (Type::Named(_), Type::Primitive(_)) | (Type::Primitive(_), Type::Named(_))
                if !self.strictness.is_xcdr1 =>
            {
                self.unlike(self.reader.resolve(reader), self.writer.resolve(writer))
            }
            _ => self.types(reader, writer, role),
        }
    }

    fn named(&mut self, reader: TypeId, writer: TypeId, role: Role, has_end: bool) -> Verdict {
        if !self.seen.insert((reader, writer, role, has_end)) {
            return Ok(());
        }
        match (&self.reader.get(reader).kind, &self.writer.get(writer).kind) {
            (Kind::Struct(ours), Kind::Struct(theirs)) => self.structures(ours, theirs, role, has_end),
            (Kind::Union(ours), Kind::Union(theirs)) => self.unions(ours, theirs, role, has_end),
            (Kind::Enum(ours), Kind::Enum(theirs)) => self.enumerations(ours, theirs, role),
            (Kind::Bitmask(ours), Kind::Bitmask(theirs)) => enumerated::bitmasks(ours, theirs),
            (Kind::Bitset(ours), Kind::Bitset(theirs)) => enumerated::bitsets(ours, theirs),
            _ => self.unlike(&Type::Named(reader), &Type::Named(writer)),
        }
    }

    fn unlike(&self, reader: &Type, writer: &Type) -> Verdict {
        differ("is", words::describe(self.reader, reader), words::describe(self.writer, writer))
    }

    fn bounds(&self, reader: Option<u32>, writer: Option<u32>, are_ignored: bool, role: Role) -> Verdict {
        let fits = match self.strictness.allow_coercion {
            true => (are_ignored && role != Role::Key) || reader.unwrap_or(u32::MAX) >= writer.unwrap_or(u32::MAX),
            false => reader == writer,
        };
        let words = |bound: Option<u32>| bound.map_or("no bound".into(), |bound| format!("the bound {bound}"));
        let verb = if role == Role::Key { "is part of the key, and has" } else { "has" };
        if fits { Ok(()) } else { differ(verb, words(reader), words(writer)) }
    }

    /// Why both sides must have the same parts, if they must. Without `has_end`, a reader could not skip any.
    fn rigidity(&self, extensibility: Extensibility, has_end: bool) -> Option<&'static str> {
        match (extensibility, self.strictness.allow_coercion) {
            (Extensibility::Final, _) => Some("the type that holds it is final"),
            (_, false) => Some("the reader allows no type coercion"),
            (Extensibility::Appendable, _) if !has_end => {
                Some("in XCDR1 only the outermost appendable type can evolve")
            }
            _ => None,
        }
    }
}

fn same_extensibility(reader: Extensibility, writer: Extensibility) -> Verdict {
    let word = |extensibility| format!("{extensibility:?}").to_lowercase();
    if reader == writer { Ok(()) } else { differ("is", word(reader), word(writer)) }
}

/// Cyclone DDS 0.10 announces `uint8` as `octet`, and `int8` as `char`.
fn as_announced(primitive: Primitive) -> Primitive {
    match primitive {
        Primitive::UInt8 => Primitive::Byte,
        Primitive::Int8 => Primitive::Char8,
        other => other,
    }
}

/// The dimensions and the element of an array of arrays. Rust types cannot tell it from one with more dimensions.
fn flatten<'a>(set: &'a TypeSet, mut ty: &'a Type) -> (Vec<u32>, &'a Type) {
    let mut all = Vec::new();
    while let Type::Array { element, dimensions } = ty {
        all.extend(dimensions);
        ty = set.resolve(element);
    }
    (all, ty)
}

/// Whether `id` is a bitmask that is serialized as `plain`.
fn holds(set: &TypeSet, id: TypeId, plain: Primitive) -> bool {
    let bits = match plain {
        Primitive::Byte | Primitive::UInt8 => 8,
        Primitive::UInt16 => 16,
        Primitive::UInt32 => 32,
        Primitive::UInt64 => 64,
        _ => return false,
    };
    matches!(&set.get(id).kind, Kind::Bitmask(mask) if enumerated::serialized_bits(mask.bit_bound) == bits)
}

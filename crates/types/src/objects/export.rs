//! From the model to complete type objects. Where Cyclone DDS 0.10 and 11 write different flags, these are 11's.

use std::collections::HashMap;

use super::identifier::{Element, Form, Identifier, TypeHash};
use super::limits::{DEPTH_MAX, NAME_BYTES_MAX};
use super::object::{Body, Constant, Object, Part, flag, type_flag};
use crate::{DynamicType, Extensibility, Kind, Member, TryConstruct, Type, TypeId, TypeSet};

/// The hash of the type's own object, and every object by its hash. `None` if peers could not take the type: it
/// contains itself, is not wholly defined, or has a name or a label that an object cannot hold.
pub(super) fn export(ty: &DynamicType) -> Option<(TypeHash, HashMap<TypeHash, Vec<u8>>)> {
    let mut exporter = Exporter { set: ty.set(), hashes: HashMap::new(), objects: HashMap::new() };
    let root = exporter.named(ty.root(), 0)?;
    Some((root, exporter.objects))
}

struct Exporter<'a> {
    set: &'a TypeSet,
    hashes: HashMap<TypeId, TypeHash>,
    objects: HashMap<TypeHash, Vec<u8>>,
}

impl Exporter<'_> {
    /// A type that contains itself runs into the limit on depth.
    fn named(&mut self, id: TypeId, depth: usize) -> Option<TypeHash> {
        if let Some(hash) = self.hashes.get(&id) {
            return Some(*hash);
        }
        if depth > DEPTH_MAX {
            return None;
        }
        let definition = self.set.get(id);
        let (flags, body) = self.body(&definition.kind, depth + 1)?;
        let bytes = Object { flags, name: name(&definition.name)?, body }.to_bytes(Form::Complete)?;
        let hash = TypeHash::of(Form::Complete, &bytes);
        self.hashes.insert(id, hash);
        self.objects.insert(hash, bytes);
        Some(hash)
    }

    fn body(&mut self, kind: &Kind, depth: usize) -> Option<(u16, Body)> {
        Some(match kind {
            Kind::Forward => return None,
            Kind::Alias(target) => (0, Body::Alias(Element { flags: 0, ty: self.identifier(target, depth)? })),
            Kind::Struct(structure) => {
                let base = match structure.base {
                    Some(base) => Identifier::Hash(self.named(base, depth)?),
                    None => Identifier::None,
                };
                let members = structure.members.iter().map(|member| {
                    let flags = when(member.key, flag::KEY)
                        | when(member.optional, flag::OPTIONAL)
                        | when(member.must_understand, flag::MUST_UNDERSTAND);
                    self.part(member, flags, &[], depth)
                });
                let body = Body::Struct { base, members: members.collect::<Option<_>>()? };
                (aggregate_flags(structure.extensibility, structure.nested, structure.hashed_ids), body)
            }
            Kind::Union(union) => {
                let flags = flag::DISCARD | flag::MUST_UNDERSTAND | when(union.discriminator_is_key, flag::KEY);
                let discriminator = Element { flags, ty: self.identifier(&union.discriminator, depth)? };
                let members = (union.cases.iter())
                    .map(|case| self.part(&case.member, when(case.is_default, flag::DEFAULT), &case.labels, depth));
                let body = Body::Union { discriminator, members: members.collect::<Option<_>>()? };
                (aggregate_flags(union.extensibility, union.nested, union.hashed_ids), body)
            }
            Kind::Enum(enumeration) => {
                let literals = &enumeration.literals;
                let default = literals.iter().find(|literal| literal.is_default).or(literals.first())?.value;
                let literals = (literals.iter())
                    .map(|literal| (literal.value, when(literal.value == default, flag::DEFAULT), &literal.name));
                let body = Body::Enum { bit_bound: enumeration.bit_bound, literals: constants(literals)? };
                (enumerated_flags(enumeration.extensibility), body)
            }
            Kind::Bitmask(mask) => {
                let flags = constants(mask.flags.iter().map(|flag| (flag.position.into(), 0, &flag.name)))?;
                (enumerated_flags(mask.extensibility), Body::Bitmask { bit_bound: mask.bit_bound, flags })
            }
            Kind::Bitset(bitset) => {
                // Positions imply the padding, except at the end, where it may decide the size.
                let (last, others) = bitset.fields.split_last()?;
                let fields = others.iter().filter(|field| !field.name.is_empty()).chain([last]);
                (0, Body::Bitset(fields.cloned().collect()))
            }
        })
    }

    fn part(&mut self, member: &Member, flags: u16, labels: &[i64], depth: usize) -> Option<Part> {
        let try_construct = match member.try_construct {
            TryConstruct::Discard => flag::DISCARD,
            TryConstruct::UseDefault => flag::USE_DEFAULT,
            TryConstruct::Trim => flag::TRIM,
        };
        let flags = flags | try_construct | when(member.external, flag::EXTERNAL);
        Some(Part {
            id: member.id,
            element: Element { flags, ty: self.identifier(&member.ty, depth)? },
            labels: labels.iter().map(|label| i32::try_from(*label).ok()).collect::<Option<_>>()?,
            name: name(&member.name)?,
            hash_id: member.hash_id.clone(),
        })
    }

    fn identifier(&mut self, ty: &Type, depth: usize) -> Option<Identifier> {
        let mut inner = |ty| Some(Box::new(Element { flags: flag::DISCARD, ty: self.identifier(ty, depth + 1)? }));
        Some(match ty {
            Type::Primitive(primitive) => Identifier::Primitive(*primitive),
            Type::String { bound } => Identifier::String { is_wide: false, bound: bound.unwrap_or(0) },
            Type::WString { bound } => Identifier::String { is_wide: true, bound: bound.unwrap_or(0) },
            Type::Sequence { element, bound } => {
                Identifier::Sequence { bound: bound.unwrap_or(0), element: inner(element)? }
            }
            Type::Array { element, dimensions } => {
                Identifier::Array { dimensions: dimensions.clone(), element: inner(element)? }
            }
            Type::Map { key, value, bound } => {
                Identifier::Map { bound: bound.unwrap_or(0), key: inner(key)?, element: inner(value)? }
            }
            Type::Named(id) => Identifier::Hash(self.named(*id, depth)?),
        })
    }
}

fn when(condition: bool, flag: u16) -> u16 {
    if condition { flag } else { 0 }
}

fn name(name: &str) -> Option<String> {
    (name.len() <= NAME_BYTES_MAX).then(|| name.to_owned())
}

fn aggregate_flags(extensibility: Extensibility, nested: bool, hashed_ids: bool) -> u16 {
    let extensibility = match extensibility {
        Extensibility::Mutable => type_flag::MUTABLE,
        other => enumerated_flags(other),
    };
    extensibility | when(nested, type_flag::NESTED) | when(hashed_ids, type_flag::HASHED_IDS)
}

fn enumerated_flags(extensibility: Extensibility) -> u16 {
    if extensibility == Extensibility::Final { type_flag::FINAL } else { type_flag::APPENDABLE }
}

/// Sorted by value. `None` if there are none, which Cyclone DDS refuses.
fn constants<'a>(items: impl Iterator<Item = (i32, u16, &'a String)>) -> Option<Vec<Constant>> {
    let items = items.map(|(value, flags, text)| Some(Constant { value, flags, name: name(text)? }));
    let mut constants: Vec<_> = items.collect::<Option<_>>()?;
    constants.sort_by_key(|constant| constant.value);
    (!constants.is_empty()).then_some(constants)
}

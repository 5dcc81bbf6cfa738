//! From a peer's type objects to the model.

use std::collections::HashMap;
use std::sync::Arc;

use super::identifier::{Identifier, TypeHash};
use super::object::{Body, Object, Part, flag, name_hash, placeholder, type_flag};
use super::soundness;
use crate::{
    Bitfield, Bitmask, Bitset, Case, DynamicType, Enum, Enumerator, Extensibility, Flag, Kind, Member, Primitive,
    Struct, TryConstruct, Type, TypeId, TypeSet, Union,
};

/// `objects` holds the topic's type first, and then all that it refers to. The error says what is wrong with them.
pub(super) fn import(objects: &[(TypeHash, &[u8])]) -> Result<DynamicType, String> {
    let mut importer = Importer { set: TypeSet::default(), ids: HashMap::new() };
    let mut declared = Vec::new();
    for (hash, bytes) in objects {
        let object = Object::from_bytes(bytes).map_err(|error| format!("in the object {hash:?}, {}", error.0))?;
        let name = match object.name.trim_start_matches("::") {
            "" => placeholder(&hash.digest),
            name => name.to_owned(),
        };
        let id = importer.set.declare(name);
        importer.ids.insert(*hash, id);
        declared.push((id, object));
    }
    let root = declared.first().ok_or("it has no objects")?.0;
    for (id, object) in declared {
        let kind = importer.kind(object).map_err(|cause| format!("{} {cause}", importer.set.get(id).name))?;
        importer.set.define(id, kind);
    }
    let mut set = importer.set;
    soundness::check_aliases(&set)?;
    look_through_aliases(&mut set);
    let &Type::Named(root) = set.resolve(&Type::Named(root)) else { return Err(soundness::NOT_A_TOPIC.into()) };
    soundness::check(&set, root)?;
    Ok(DynamicType::new(Arc::new(set), root))
}

struct Importer {
    set: TypeSet,
    ids: HashMap<TypeHash, TypeId>,
}

impl Importer {
    fn kind(&self, object: Object) -> Result<Kind, &'static str> {
        let has = |flag: u16| object.flags & flag != 0;
        // Fast DDS sets no flag on an enumeration. The default of XTypes is appendable.
        let extensibility = match (has(type_flag::MUTABLE), has(type_flag::FINAL)) {
            (true, _) => Extensibility::Mutable,
            (_, true) => Extensibility::Final,
            _ => Extensibility::Appendable,
        };
        let (nested, hashed_ids) = (has(type_flag::NESTED), has(type_flag::HASHED_IDS));
        Ok(match object.body {
            Body::Alias(target) => Kind::Alias(self.ty(&target.ty)?),
            Body::Collection(ty) => Kind::Alias(self.ty(&ty)?),
            Body::Struct { base, members } => {
                let base = match base {
                    Identifier::None => None,
                    Identifier::Hash(hash) => Some(self.id(&hash)?),
                    _ => return Err("has a base that is not a structure"),
                };
                let members = members.into_iter().map(|part| self.member(part)).collect::<Result<_, _>>()?;
                Kind::Struct(Struct { extensibility, base, members, nested, hashed_ids })
            }
            Body::Union { discriminator, members } => Kind::Union(Union {
                extensibility,
                discriminator: self.ty(&discriminator.ty)?,
                discriminator_is_key: discriminator.flags & flag::KEY != 0,
                cases: members.into_iter().map(|part| self.case(part)).collect::<Result<_, _>>()?,
                nested,
                hashed_ids,
            }),
            Body::Enum { bit_bound, literals } => {
                let literals = literals.into_iter().enumerate().map(|(index, literal)| Enumerator {
                    // The first is the default anyway.
                    is_default: index > 0 && literal.flags & flag::DEFAULT != 0,
                    name: literal.name,
                    value: literal.value,
                });
                Kind::Enum(Enum { extensibility, bit_bound, literals: literals.collect() })
            }
            Body::Bitmask { bit_bound, flags } => {
                let flags = flags.into_iter().map(|flag| Flag { name: flag.name, position: flag.value as u16 });
                Kind::Bitmask(Bitmask { extensibility, bit_bound, flags: flags.collect() })
            }
            Body::Bitset(fields) => Kind::Bitset(bitset(fields)?),
        })
    }

    fn case(&self, part: Part) -> Result<Case, &'static str> {
        let labels = part.labels.iter().map(|label| i64::from(*label)).collect();
        let is_default = part.element.flags & flag::DEFAULT != 0;
        Ok(Case { labels, is_default, member: Member { key: false, optional: false, ..self.member(part)? } })
    }

    fn member(&self, part: Part) -> Result<Member, &'static str> {
        let flags = part.element.flags;
        Ok(Member {
            key: flags & flag::KEY != 0,
            optional: flags & flag::OPTIONAL != 0,
            must_understand: flags & flag::MUST_UNDERSTAND != 0,
            external: flags & flag::EXTERNAL != 0,
            hash_id: part.hash_id,
            try_construct: match flags & flag::TRY_CONSTRUCT {
                flag::USE_DEFAULT => TryConstruct::UseDefault,
                flag::TRIM => TryConstruct::Trim,
                _ => TryConstruct::Discard,
            },
            ..Member::new(part.name, part.id, self.ty(&part.element.ty)?)
        })
    }

    fn id(&self, hash: &TypeHash) -> Result<TypeId, &'static str> {
        self.ids.get(hash).copied().ok_or("refers to an unknown type")
    }

    fn ty(&self, identifier: &Identifier) -> Result<Type, &'static str> {
        let limit = |bound: &u32| Some(*bound).filter(|bound| *bound != 0);
        let inner = |identifier| self.ty(identifier).map(Box::new);
        Ok(match identifier {
            Identifier::None => return Err("has a part without a type"),
            Identifier::Primitive(primitive) => Type::Primitive(*primitive),
            Identifier::String { is_wide: false, bound } => Type::String { bound: limit(bound) },
            Identifier::String { is_wide: true, bound } => Type::WString { bound: limit(bound) },
            Identifier::Sequence { bound, element } => {
                Type::Sequence { element: inner(&element.ty)?, bound: limit(bound) }
            }
            Identifier::Array { dimensions, element } => {
                Type::Array { element: inner(&element.ty)?, dimensions: dimensions.clone() }
            }
            Identifier::Map { bound, key, element } => {
                Type::Map { key: inner(&key.ty)?, value: inner(&element.ty)?, bound: limit(bound) }
            }
            Identifier::Hash(hash) => Type::Named(self.id(hash)?),
        })
    }
}

/// Puts back the padding that an object leaves out.
fn bitset(mut given: Vec<Bitfield>) -> Result<Bitset, &'static str> {
    given.sort_by_key(|field| field.position);
    let (mut fields, mut end) = (Vec::new(), 0);
    for mut field in given {
        if field.bits == 0 || field.position < end || u32::from(field.position) + u32::from(field.bits) > u64::BITS {
            return Err("has fields that are empty, overlap or pass 64 bits");
        }
        if field.position > end {
            let bits = (field.position - end) as u8;
            fields.push(Bitfield { name: String::new(), position: end, bits, holder: Primitive::UInt64 });
        }
        if name_hash(&field.name) == name_hash("") {
            field.name.clear();
        }
        end = field.position + u16::from(field.bits);
        fields.push(field);
    }
    if fields.is_empty() { Err("has no fields") } else { Ok(Bitset { fields }) }
}

/// Makes each base the structure itself, and gives unsigned labels their value back: objects hold them as signed.
fn look_through_aliases(set: &mut TypeSet) {
    for id in set.iter().map(|(id, _)| id).collect::<Vec<_>>() {
        let mut kind = set.get(id).kind.clone();
        match &mut kind {
            Kind::Struct(Struct { base: Some(base), .. }) => {
                if let &Type::Named(target) = set.resolve(&Type::Named(*base)) {
                    *base = target;
                }
            }
            Kind::Union(union) => {
                let mask = match set.resolve(&union.discriminator) {
                    Type::Primitive(Primitive::Byte | Primitive::UInt8 | Primitive::Char8) => u8::MAX.into(),
                    Type::Primitive(Primitive::UInt16 | Primitive::Char16) => u16::MAX.into(),
                    Type::Primitive(Primitive::UInt32) => u32::MAX.into(),
                    _ => -1_i64,
                };
                union.cases.iter_mut().flat_map(|case| &mut case.labels).for_each(|label| *label &= mask);
            }
            _ => continue,
        }
        set.define(id, kind);
    }
}

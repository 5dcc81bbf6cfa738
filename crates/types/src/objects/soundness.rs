//! Refuses a peer's type that is contradictory, or that no sample could have, before any other code walks it.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::limits::{DEPTH_MAX, FIXED_VALUES_MAX, MEMBERS_MAX};
use crate::limits::MEMBER_ID_MAX;
use crate::{Kind, Member, Primitive, Type, TypeId, TypeSet};

pub(super) const NOT_A_TOPIC: &str = "it is neither a structure nor a union";
/// An empty structure takes no bytes, so nothing else bounds the time spent on an array of them.
const EMPTY_STRUCT_VALUES: u64 = 4096;

/// An alias must end, and may not contain itself without a structure or a union in between.
pub(super) fn check_aliases(set: &TypeSet) -> Result<(), String> {
    fn is_shallow(set: &TypeSet, ty: &Type, steps: &mut usize) -> bool {
        *steps += 1;
        *steps <= DEPTH_MAX
            && match ty {
                Type::Sequence { element, .. } | Type::Array { element, .. } => is_shallow(set, element, steps),
                Type::Map { key, value, .. } => is_shallow(set, key, steps) && is_shallow(set, value, steps),
                Type::Named(id) if let Kind::Alias(target) = &set.get(*id).kind => is_shallow(set, target, steps),
                _ => true,
            }
    }
    match set.iter().find(|(id, _)| !is_shallow(set, &Type::Named(*id), &mut 0)) {
        Some((_, alias)) => Err(format!("{} stands for itself, or has more than {DEPTH_MAX} levels", alias.name)),
        None => Ok(()),
    }
}

pub(super) fn check(set: &TypeSet, root: TypeId) -> Result<(), String> {
    if !matches!(set.get(root).kind, Kind::Struct(_) | Kind::Union(_)) {
        return Err(NOT_A_TOPIC.into());
    }
    Depth { set, heights: HashMap::new() }.of(&Type::Named(root), 0)?;
    let (mut sizes, mut member_count) = (Sizes { set, known: HashMap::new() }, 0);
    for (id, definition) in set.iter() {
        // Finds cycles of bases too, so it comes before anything that lists inherited members.
        let checked = sizes.of(&Type::Named(id), 0).and_then(|_| parts(set, &definition.kind));
        member_count += checked.map_err(|cause| format!("{} {cause}", definition.name))?;
        if member_count > MEMBERS_MAX {
            return Err(format!("it has more than {MEMBERS_MAX} members"));
        }
    }
    Ok(())
}

fn require(condition: bool, cause: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(cause) }
}

fn are_distinct<T: Eq + Hash>(mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    items.all(|item| seen.insert(item))
}

/// Gives the number of members.
fn parts(set: &TypeSet, kind: &Kind) -> Result<usize, &'static str> {
    let members: Vec<&Member> = match kind {
        Kind::Struct(structure) => {
            let base = structure.base.map(|base| &set.get(base).kind);
            require(matches!(base, None | Some(Kind::Struct(_))), "has a base that is not a structure")?;
            set.members(structure)
        }
        Kind::Union(union) => {
            let is_discrete = match set.resolve(&union.discriminator) {
                Type::Primitive(Primitive::Float32 | Primitive::Float64 | Primitive::Float128) => false,
                Type::Primitive(_) => true,
                Type::Named(id) => matches!(set.get(*id).kind, Kind::Enum(_) | Kind::Bitmask(_)),
                _ => false,
            };
            require(is_discrete, "has a discriminator that cannot have labels")?;
            require(!union.cases.is_empty(), "has no cases")?;
            require(
                union.cases.iter().all(|case| case.is_default || !case.labels.is_empty()),
                "has an unlabelled case",
            )?;
            require(are_distinct(union.cases.iter().flat_map(|case| &case.labels)), "has a label twice")?;
            require(union.cases.iter().filter(|case| case.is_default).count() <= 1, "has two default cases")?;
            union.cases.iter().map(|case| &case.member).collect()
        }
        Kind::Enum(enumeration) => {
            let literals = enumeration.literals.iter();
            require((1..=32).contains(&enumeration.bit_bound), "has a bit bound outside 1 to 32")?;
            require(literals.len() > 0, "has no values")?;
            require(are_distinct(literals.clone().map(|literal| literal.value)), "has a value twice")?;
            require(are_distinct(literals.map(|literal| &literal.name)), "has a name twice")?;
            Vec::new()
        }
        Kind::Bitmask(mask) => {
            require((1..=64).contains(&mask.bit_bound), "has a bit bound outside 1 to 64")?;
            require(mask.flags.iter().all(|flag| flag.position < mask.bit_bound), "has a flag past its bit bound")?;
            require(are_distinct(mask.flags.iter().map(|flag| flag.position)), "has a position twice")?;
            Vec::new()
        }
        Kind::Forward | Kind::Alias(_) | Kind::Bitset(_) => Vec::new(),
    };
    require(members.iter().all(|member| member.id <= MEMBER_ID_MAX), "has a member id past 28 bits")?;
    require(are_distinct(members.iter().map(|member| member.id)), "has a member id twice")?;
    require(are_distinct(members.iter().map(|member| &member.name)), "has a member name twice")?;
    require(!members.iter().any(|member| member.key && member.optional), "has an optional key")?;
    Ok(members.len())
}

/// Measures nesting. A type that is met inside itself adds nothing.
struct Depth<'a> {
    set: &'a TypeSet,
    heights: HashMap<TypeId, usize>,
}

impl Depth<'_> {
    fn of(&mut self, ty: &Type, above: usize) -> Result<usize, String> {
        let known = if let Type::Named(id) = ty { self.heights.get(id).copied() } else { None };
        if above + known.unwrap_or(0) > DEPTH_MAX {
            return Err(format!("it has more than {DEPTH_MAX} levels of nesting"));
        }
        match (ty, known) {
            (_, Some(height)) => Ok(height),
            (Type::Sequence { element, .. } | Type::Array { element, .. }, _) => self.around([&**element], above),
            (Type::Map { key, value, .. }, _) => self.around([&**key, &**value], above),
            (Type::Named(id), _) => {
                self.heights.insert(*id, 0);
                let height = match &self.set.get(*id).kind {
                    Kind::Alias(target) => self.around([target], above)?,
                    Kind::Struct(structure) => {
                        let base = structure.base.map(Type::Named);
                        self.around(base.iter().chain(structure.members.iter().map(|member| &member.ty)), above)?
                    }
                    Kind::Union(union) => self.around(union.cases.iter().map(|case| &case.member.ty), above)?,
                    _ => 0,
                };
                self.heights.insert(*id, height);
                Ok(height)
            }
            _ => Ok(0),
        }
    }

    fn around<'t>(&mut self, inner: impl IntoIterator<Item = &'t Type>, above: usize) -> Result<usize, String> {
        inner.into_iter().try_fold(0, |height, ty| Ok(height.max(self.of(ty, above + 1)? + 1)))
    }
}

/// Counts the values in the smallest sample of a type.
struct Sizes<'a> {
    set: &'a TypeSet,
    known: HashMap<TypeId, u64>,
}

impl Sizes<'_> {
    fn of(&mut self, ty: &Type, depth: usize) -> Result<u64, &'static str> {
        require(depth <= DEPTH_MAX, "contains or inherits from itself")?;
        let size = match ty {
            Type::Array { element, dimensions } => dimensions
                .iter()
                .fold(self.of(element, depth + 1)?, |size, length| size.saturating_mul((*length).into())),
            Type::Named(id) if let Some(size) = self.known.get(id) => *size,
            Type::Named(id) => {
                let size = self.of_kind(&self.set.get(*id).kind, depth + 1)?;
                self.known.insert(*id, size);
                size
            }
            _ => 1,
        };
        require(size <= FIXED_VALUES_MAX, "is larger than any sample can be").map(|()| size)
    }

    fn of_kind(&mut self, kind: &Kind, depth: usize) -> Result<u64, &'static str> {
        match kind {
            Kind::Alias(target) => self.of_part(target, false, depth),
            Kind::Struct(structure) => {
                let inherited = structure.base.map_or(Ok(0), |base| self.of(&Type::Named(base), depth))?;
                let size = structure.members.iter().try_fold(inherited, |size, member| {
                    self.of_part(&member.ty, member.optional, depth).map(|own| size + own)
                })?;
                Ok(if size == 0 { EMPTY_STRUCT_VALUES } else { size })
            }
            // Another case may end the recursion of an external member.
            Kind::Union(union) => union.cases.iter().try_fold(1, |size: u64, case| {
                self.of_part(&case.member.ty, case.member.external, depth).map(|own| size.max(own))
            }),
            _ => Ok(1),
        }
    }

    /// What a sample may leave out counts as one value, but an array in it must still be of a possible size.
    fn of_part(&mut self, ty: &Type, may_be_absent: bool, depth: usize) -> Result<u64, &'static str> {
        require(has_possible_arrays(ty), "is larger than any sample can be")?;
        if may_be_absent { Ok(1) } else { self.of(ty, depth) }
    }
}

fn has_possible_arrays(ty: &Type) -> bool {
    match ty {
        Type::Array { element, dimensions } => {
            let count = dimensions.iter().fold(1_u64, |count, length| count.saturating_mul((*length).into()));
            count <= FIXED_VALUES_MAX && has_possible_arrays(element)
        }
        Type::Sequence { element, .. } => has_possible_arrays(element),
        Type::Map { key, value, .. } => has_possible_arrays(key) && has_possible_arrays(value),
        _ => true,
    }
}

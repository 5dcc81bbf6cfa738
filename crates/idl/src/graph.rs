//! Which types refer to which. Nothing here recurses from one definition to the next, since a chain may be long.

use std::collections::{HashMap, HashSet};

use trunkline_types::{Kind, Member, Type, TypeId, TypeSet};

/// Which references count.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Those that every value holds in place.
    Always,
    /// Also external members, unless they are optional.
    Required,
    /// Also optional members, unless they are external.
    InPlace,
    All,
}

pub fn own_members(kind: &Kind) -> Vec<&Member> {
    match kind {
        Kind::Struct(structure) => structure.members.iter().collect(),
        Kind::Union(union) => union.cases.iter().map(|case| &case.member).collect(),
        _ => Vec::new(),
    }
}

pub fn named_in(ty: &Type, reach: Reach, found: &mut Vec<TypeId>) {
    match ty {
        Type::Named(id) => found.push(*id),
        Type::Array { element, .. } => named_in(element, reach, found),
        Type::Sequence { element, .. } if reach == Reach::All => named_in(element, reach, found),
        Type::Map { key, value, .. } if reach == Reach::All => {
            named_in(key, reach, found);
            named_in(value, reach, found);
        }
        _ => {}
    }
}

pub fn references(kind: &Kind, reach: Reach) -> Vec<TypeId> {
    let mut found = Vec::new();
    match kind {
        Kind::Alias(ty) => named_in(ty, reach, &mut found),
        Kind::Struct(structure) => found.extend(structure.base),
        Kind::Union(union) => named_in(&union.discriminator, reach, &mut found),
        _ => {}
    }
    for member in own_members(kind) {
        let counts = match reach {
            Reach::Always => !member.external && !member.optional,
            Reach::Required => !member.optional,
            Reach::InPlace => !member.external,
            Reach::All => true,
        };
        if counts {
            named_in(&member.ty, reach, &mut found);
        }
    }
    found
}

/// All that `roots` reach, each after those that it refers to, as far as cycles allow.
pub fn in_order(set: &TypeSet, roots: impl IntoIterator<Item = TypeId>, reach: Reach) -> Vec<TypeId> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    for root in roots {
        let mut stack = vec![(root, false)];
        while let Some((id, is_done)) = stack.pop() {
            if is_done {
                order.push(id);
            } else if seen.insert(id) {
                stack.push((id, true));
                stack.extend(references(&set.get(id).kind, reach).into_iter().rev().map(|next| (next, false)));
            }
        }
    }
    order
}

/// Types that reach themselves: at least one of each cycle.
pub fn in_cycles(set: &TypeSet, reach: Reach) -> HashSet<TypeId> {
    let (mut done, mut found) = (HashSet::new(), HashSet::new());
    for id in in_order(set, set.iter().map(|(id, _)| id), reach) {
        found.extend(references(&set.get(id).kind, reach).into_iter().filter(|next| !done.contains(next)));
        done.insert(id);
    }
    found
}

/// Every type that reaches one of `targets`, themselves included, with the one that it reaches.
pub fn users_of(set: &TypeSet, targets: impl IntoIterator<Item = TypeId>) -> HashMap<TypeId, TypeId> {
    let mut direct: HashMap<TypeId, Vec<TypeId>> = HashMap::new();
    for (id, definition) in set.iter() {
        references(&definition.kind, Reach::All).into_iter().for_each(|used| direct.entry(used).or_default().push(id));
    }
    let mut pending: Vec<TypeId> = targets.into_iter().collect();
    let mut users: HashMap<TypeId, TypeId> = pending.iter().map(|id| (*id, *id)).collect();
    while let Some(id) = pending.pop() {
        for user in direct.remove(&id).unwrap_or_default() {
            if !users.contains_key(&user) {
                users.insert(user, users[&id]);
                pending.push(user);
            }
        }
    }
    users
}

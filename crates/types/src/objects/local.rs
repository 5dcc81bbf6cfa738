//! The types that a participant has announced, and so must be able to describe.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use super::identifier::{Form, TypeHash};
use super::information::{Listing, TypeInformation};
use super::limits::{CACHE_BYTES_MAX, DEPTH_MAX};
use super::object::Object;
use super::store::{Closure, ENTRY_BYTES, Stored};
use crate::{DynamicType, TypeSet};

/// The objects of one type, in both forms.
pub(super) struct Description {
    objects: HashMap<TypeHash, Stored>,
    /// The minimal hash for each complete one.
    minimal: HashMap<TypeHash, TypeHash>,
    root: TypeHash,
}

impl Description {
    /// Works out the minimal objects. `None` if the complete ones are not fit to be offered.
    pub(super) fn new<'a>(root: TypeHash, complete: &dyn Fn(&TypeHash) -> Option<&'a [u8]>) -> Option<Self> {
        let mut description = Self { objects: HashMap::new(), minimal: HashMap::new(), root };
        description.add(root, complete, 0)?;
        Some(description)
    }

    fn add<'a>(&mut self, hash: TypeHash, find: &dyn Fn(&TypeHash) -> Option<&'a [u8]>, depth: usize) -> Option<()> {
        if self.minimal.contains_key(&hash) {
            return Some(());
        }
        if hash.form != Form::Complete || hash.component.is_some() || depth > DEPTH_MAX {
            return None;
        }
        let bytes = find(&hash)?;
        let mut object = Object::from_bytes(bytes).ok().filter(Object::is_portable)?;
        let references = object.references();
        references.iter().try_for_each(|reference| self.add(*reference, find, depth + 1))?;
        self.objects.insert(hash, Stored { bytes: bytes.to_vec(), references });

        object.visit_hashes(&mut |reference| *reference = self.minimal[reference]);
        let bytes = object.to_bytes(Form::Minimal)?;
        let minimal = TypeHash::of(Form::Minimal, &bytes);
        self.minimal.insert(hash, minimal);
        self.objects.insert(minimal, Stored { bytes, references: object.references() });
        Some(())
    }

    fn listing(&self, root: TypeHash) -> Option<Listing> {
        let closure = Closure::of(&[root], |hash| self.objects.get(hash)).ok()?;
        let mut sized = closure.objects.iter().map(|(hash, bytes)| (*hash, bytes.len() as u32));
        Some(Listing::new(sized.next()?, sized.collect()))
    }
}

#[derive(Default)]
pub(super) struct LocalTypes {
    objects: HashMap<TypeHash, Stored>,
    size_bytes: usize,
    /// By complete hash.
    users: HashMap<TypeHash, Users>,
}

struct Users {
    minimal: TypeHash,
    /// The type is in use while one of these lives.
    sets: Vec<Weak<TypeSet>>,
}

impl LocalTypes {
    pub(super) fn get(&self, hash: &TypeHash) -> Option<&Stored> {
        self.objects.get(hash)
    }

    /// `None` if the type is past the limits, or the types still in use leave no room.
    pub(super) fn add(&mut self, ty: &DynamicType, description: Description) -> Option<TypeInformation> {
        let (root, minimal) = (description.root, description.minimal[&description.root]);
        let information = TypeInformation {
            minimal: Some(description.listing(minimal)?),
            complete: Some(description.listing(root)?),
        };
        let fits = |local: &Self| {
            let new = description.objects.iter().filter(|(hash, _)| !local.objects.contains_key(hash));
            local.size_bytes + new.map(|(_, stored)| cost(stored)).sum::<usize>() <= CACHE_BYTES_MAX
        };
        if !fits(self) {
            self.forget_unused();
            fits(self).then_some(())?;
        }
        for (hash, stored) in description.objects {
            self.size_bytes += cost(&stored);
            self.size_bytes -= self.objects.insert(hash, stored).as_ref().map_or(0, cost);
        }
        let (users, set) = (self.users.entry(root).or_insert(Users { minimal, sets: Vec::new() }), ty.set());
        users.sets.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(set));
        users.sets.push(Arc::downgrade(set));
        Some(information)
    }

    fn forget_unused(&mut self) {
        self.users.retain(|_, users| users.sets.iter().any(|set| set.strong_count() > 0));
        let closures = (self.users.iter())
            .flat_map(|(root, users)| [*root, users.minimal])
            .flat_map(|root| Closure::of(&[root], |hash| self.objects.get(hash)));
        let needed: HashSet<_> = closures.flat_map(|closure| closure.objects).map(|(hash, _)| hash).collect();
        self.objects.retain(|hash, _| needed.contains(hash));
        self.size_bytes = self.objects.values().map(cost).sum();
    }
}

fn cost(stored: &Stored) -> usize {
    stored.bytes.len() + ENTRY_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Announces a type whose two objects count for so much together.
    fn announce(local: &mut LocalTypes, number: u8, bytes: usize) -> Option<DynamicType> {
        let mut set = TypeSet::default();
        let id = set.declare("T");
        let ty = DynamicType::new(Arc::new(set), id);
        let [root, minimal] = [Form::Complete, Form::Minimal].map(|form| TypeHash::of(form, &[number]));
        let stored = || Stored { bytes: vec![0; bytes / 2 - ENTRY_BYTES], references: Vec::new() };
        let objects = [(root, stored()), (minimal, stored())].into();
        local.add(&ty, Description { objects, minimal: [(root, minimal)].into(), root }).map(|_| ty)
    }

    #[test]
    fn past_16_mib_a_type_is_announced_only_in_place_of_a_dropped_one() {
        let mut local = LocalTypes::default();
        let mut in_use = Vec::from_iter((0..4).map(|number| announce(&mut local, number, 4 << 20).unwrap()));
        assert!(announce(&mut local, 4, 2 * ENTRY_BYTES).is_none());
        in_use.pop();
        assert!(announce(&mut local, 4, 4 << 20).is_some());
        let is_kept = |number| local.get(&TypeHash::of(Form::Complete, &[number])).is_some();
        assert_eq!([0, 1, 2, 3, 4].map(is_kept), [true, true, true, false, true]);
    }
}

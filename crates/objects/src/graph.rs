//! Makes a sound graph of the values that were published.
//!
//! One commit is sound by itself, but two that cross may not be together: one refers to an object that the other
//! deletes, or each sets one end of an association. A link shows only if its target exists and its inverse agrees.
//! That depends on the values alone, so every cache comes to the same graph.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::class::Value;
use crate::schema::Schema;
use crate::{Oid, ReadAccess};

/// New values, with `None` for a deletion.
pub(crate) type Changes = BTreeMap<Oid, Option<Value>>;

pub(crate) struct Graph {
    pub latest: ReadAccess,
    /// The objects that differ from when this was last emptied.
    pub changed: BTreeSet<Oid>,
    published: HashMap<Oid, Value>,
    /// Whose published values name an object, whether or not it exists.
    referrers: HashMap<Oid, HashSet<Oid>>,
}

impl Graph {
    pub fn new(schema: Arc<Schema>) -> Self {
        let (changed, published, referrers) = Default::default();
        Self { latest: ReadAccess::empty(schema), changed, published, referrers }
    }

    pub fn published(&self, oid: Oid) -> Option<&Value> {
        self.published.get(&oid)
    }

    pub fn referrers(&self, oid: Oid) -> impl Iterator<Item = Oid> {
        self.referrers.get(&oid).into_iter().flatten().copied()
    }

    pub fn apply(&mut self, changes: Changes) {
        let mut neighbours = BTreeSet::new();
        for (&oid, new) in &changes {
            let old = match new {
                Some(value) => self.published.insert(oid, value.clone()),
                None => self.published.remove(&oid),
            };
            if old.as_ref().map(|old| old.class) != new.as_ref().map(|new| new.class) {
                neighbours.extend(self.referrers(oid));
            }
            let (before, after) = (self.associates(old.as_ref()), self.associates(new.as_ref()));
            neighbours.extend(before.symmetric_difference(&after).map(|&(_, target)| target));
            self.index(oid, old.as_ref(), new.as_ref());
        }
        for &oid in changes.keys() {
            let value = self.sound_value(oid);
            if value.is_some() || self.latest.value(oid).is_some() {
                self.show(oid, value);
            }
        }
        let links = |value: &Value| value.object.links().iter().map(|links| links.targets()).collect::<Vec<_>>();
        for oid in neighbours.into_iter().filter(|oid| !changes.contains_key(oid)) {
            let value = self.sound_value(oid);
            if value.as_ref().map(links) != self.latest.value(oid).map(links) {
                self.show(oid, value);
            }
        }
    }

    fn show(&mut self, oid: Oid, value: Option<Value>) {
        self.latest.set(oid, value);
        self.changed.insert(oid);
    }

    /// The links that have an inverse, each with its relation's place.
    fn associates(&self, value: Option<&Value>) -> HashSet<(usize, Oid)> {
        let Some(value) = value else { return HashSet::new() };
        let inverses = &self.latest.schema.classes[value.class].inverses;
        let associations = value.object.links().into_iter().enumerate().filter(|(at, _)| inverses[*at].is_some());
        associations.flat_map(|(at, links)| links.targets().into_iter().map(move |target| (at, target))).collect()
    }

    fn index(&mut self, oid: Oid, old: Option<&Value>, new: Option<&Value>) {
        let [old, new] = [old, new].map(|value| value.map(Value::targets).unwrap_or_default());
        if old == new {
            return;
        }
        for target in old {
            if self.referrers.get_mut(&target).is_some_and(|others| others.remove(&oid) && others.is_empty()) {
                self.referrers.remove(&target);
            }
        }
        new.into_iter().for_each(|target| _ = self.referrers.entry(target).or_default().insert(oid));
    }

    fn sound_value(&self, oid: Oid) -> Option<Value> {
        let (published, classes) = (self.published.get(&oid)?, &self.latest.schema.classes);
        let (class, mut value) = (&classes[published.class], published.clone());
        for (at, links) in published.object.links().into_iter().enumerate() {
            let is_sound = |target| {
                self.published.get(&target).is_some_and(|target| {
                    classes[target.class].is_a(class.relations()[at].target)
                        && class.inverses[at].is_none_or(|inverse| target.object.links()[inverse].has(oid))
                })
            };
            if !links.targets().into_iter().all(is_sound) {
                value.make_mut().links_mut()[at].keep(&is_sound);
            }
        }
        Some(value)
    }
}

//! Changes that are published together.

use std::any::TypeId;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::class::Value;
use crate::draft::Draft;
use crate::read::missing;
use crate::schema::not_registered;
use crate::{Cache, Error, Object, ReadAccess, Ref, Result};

/// A private copy of a cache's objects, in which to create, change and delete. Dropping it discards the changes.
///
/// It holds no lock. Inverses, the deletion of parts and the removal of references to what is deleted follow at the
/// commit.
#[must_use = "nothing is published until `commit`"]
pub struct WriteAccess<'a> {
    cache: &'a Cache,
    draft: Draft,
    /// The first object that could not be created, which fails the commit.
    fault: Option<Error>,
}

impl<'a> WriteAccess<'a> {
    pub(crate) fn new(cache: &'a Cache) -> Self {
        Self { cache, draft: Draft::new(cache.read()), fault: None }
    }

    /// Adds an object. The commit fails if its class is not registered.
    pub fn create<T: Object>(&mut self, object: T) -> Ref<T> {
        let oid = self.cache.shared.new_oid();
        let class = self.draft.base.schema.place_of::<T>();
        self.fault = self.fault.take().or_else(|| class.is_none().then(not_registered::<T>));
        self.draft.edited.insert(oid, Value { class: class.unwrap_or_default(), object: Arc::new(object) });
        Ref::from_oid(oid)
    }

    /// The object with the changes so far, unless it does not exist. `write[object]` panics then.
    pub fn get<T: Object>(&self, object: Ref<T>) -> Option<&T> {
        self.draft.value(object.oid()).filter(|_| !self.draft.deleted.contains(&object.oid()))?.get()
    }

    /// The same, for changing. The object is published whether or not it is changed.
    pub fn get_mut<T: Object>(&mut self, object: Ref<T>) -> Option<&mut T> {
        self.get(object)?;
        self.draft.edit(object.oid())?.make_mut().as_part_mut(TypeId::of::<T>())?.downcast_mut()
    }

    /// Deletes an object and the parts that it owns. Returns whether it existed.
    pub fn delete<T: Object>(&mut self, object: Ref<T>) -> bool {
        self.get(object).is_some() && self.draft.deleted.insert(object.oid())
    }

    /// The objects of a class and of its subclasses, with the changes so far.
    pub fn all<T: Object>(&self) -> impl Iterator<Item = (Ref<T>, &T)> {
        let created = self.draft.edited.keys().filter(|&&oid| self.draft.base.value(oid).is_none());
        let objects =
            self.draft.base.all::<T>().map(|(object, _)| object).chain(created.map(|&oid| Ref::from_oid(oid)));
        objects.filter_map(|object| Some((object, self.get(object)?)))
    }

    /// The objects as they were when the access began.
    pub fn before(&self) -> &ReadAccess {
        &self.draft.base
    }

    /// Publishes the changes as one coherent set, and refreshes the cache. It waits only if readers are far behind.
    pub fn commit(self) -> Result<()> {
        self.fault.map_or_else(|| self.cache.shared.commit(self.draft), Err)
    }
}

impl<T: Object> Index<Ref<T>> for WriteAccess<'_> {
    type Output = T;

    fn index(&self, object: Ref<T>) -> &T {
        self.get(object).unwrap_or_else(|| missing(object))
    }
}

impl<T: Object> IndexMut<Ref<T>> for WriteAccess<'_> {
    fn index_mut(&mut self, object: Ref<T>) -> &mut T {
        self.get_mut(object).unwrap_or_else(|| missing(object))
    }
}

impl std::fmt::Debug for WriteAccess<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WriteAccess")
            .field("edited", &self.draft.edited.keys())
            .field("deleted", &self.draft.deleted)
            .finish()
    }
}

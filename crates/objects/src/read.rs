//! The whole graph at one moment.

use std::any::TypeId;
use std::ops::Index;
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use crate::class::Value;
use crate::schema::{Cast, Schema};
use crate::{Object, Oid, Ref, Selection};

pub(crate) type Oids = RedBlackTreeSetSync<Oid>;

/// The objects of a cache as they were at one moment. Every reference among them leads to an object.
///
/// It never changes, holds no lock, and is cheap to make, to clone and to keep: it shares what has not changed since.
#[derive(Clone)]
pub struct ReadAccess {
    pub(crate) schema: Arc<Schema>,
    objects: RedBlackTreeMapSync<Oid, Value>,
    /// The objects of each class, without those of its subclasses.
    extents: Vec<Oids>,
    pub(crate) selections: RedBlackTreeMapSync<u64, Oids>,
}

impl ReadAccess {
    pub(crate) fn empty(schema: Arc<Schema>) -> Self {
        let extents = vec![Oids::default(); schema.classes.len()];
        Self { schema, objects: Default::default(), extents, selections: Default::default() }
    }

    pub(crate) fn value(&self, oid: Oid) -> Option<&Value> {
        self.objects.get(&oid)
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.size()
    }

    pub(crate) fn set(&mut self, oid: Oid, value: Option<Value>) {
        let classes = (self.objects.get(&oid).map(|old| old.class), value.as_ref().map(|new| new.class));
        if classes.0 != classes.1 {
            classes.0.inspect(|&class| _ = self.extents[class].remove_mut(&oid));
            classes.1.inspect(|&class| self.extents[class].insert_mut(oid));
        }
        match value {
            Some(value) => self.objects.insert_mut(oid, value),
            None => _ = self.objects.remove_mut(&oid),
        }
    }

    /// The object, unless it does not exist at this moment. `read[object]` panics then.
    pub fn get<T: Object>(&self, object: Ref<T>) -> Option<&T> {
        self.value(object.oid())?.get()
    }

    /// The objects of a class and of its subclasses.
    pub fn all<T: Object>(&self) -> impl Iterator<Item = (Ref<T>, &T)> {
        self.resolve(self.extents_of::<T>().flatten())
    }

    /// How many those are.
    pub fn count<T: Object>(&self) -> usize {
        self.extents_of::<T>().map(Oids::size).sum()
    }

    /// The members of a selection. There are none if it was made after this access, or in another cache.
    pub fn selected<T: Object>(&self, selection: &Selection<T>) -> impl Iterator<Item = (Ref<T>, &T)> + use<'_, T> {
        self.resolve(self.selections.get(&selection.id()).into_iter().flatten())
    }

    /// The same object as one of a subclass, if it is one.
    pub fn downcast<Sub: Object>(&self, object: Ref<impl Object>) -> Option<Ref<Sub>> {
        Some(Ref::from_oid(object.oid())).filter(|&object| self.get(object).is_some())
    }

    /// The object as a `dyn Trait`, by the implementation of its own class or else of its nearest base.
    /// [`CacheBuilder::implements`](crate::CacheBuilder::implements) says which classes have one.
    pub fn as_dyn<D: ?Sized + 'static>(&self, object: Ref<impl Object>) -> Option<&D> {
        let value = self.value(object.oid())?;
        self.schema.classes[value.class].description.lineage.iter().find_map(|&class| {
            let cast: &Cast<D> = self.schema.casts.get(&(class, TypeId::of::<D>()))?.downcast_ref()?;
            cast(value.object.as_part(class)?)
        })
    }

    fn extents_of<T: Object>(&self) -> impl Iterator<Item = &Oids> {
        let classes = self.schema.classes.iter().zip(&self.extents);
        classes.filter(|(class, _)| class.is_a(TypeId::of::<T>())).map(|(_, extent)| extent)
    }

    fn resolve<'a, T: Object>(&'a self, oids: impl Iterator<Item = &'a Oid>) -> impl Iterator<Item = (Ref<T>, &'a T)> {
        oids.map(|&oid| Ref::from_oid(oid)).filter_map(|object| Some((object, self.get(object)?)))
    }
}

pub(crate) fn missing<T: Object>(object: Ref<T>) -> ! {
    panic!("this access has no {} with the identity {}", T::describe_class().name, object.oid())
}

impl<T: Object> Index<Ref<T>> for ReadAccess {
    type Output = T;

    fn index(&self, object: Ref<T>) -> &T {
        self.get(object).unwrap_or_else(|| missing(object))
    }
}

impl std::fmt::Debug for ReadAccess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = self.schema.classes.iter().map(|class| class.description.name);
        f.debug_map().entries(names.zip(self.extents.iter().map(Oids::size))).finish()
    }
}

//! The objects of one class.

use std::marker::PhantomData;

use crate::{Cache, Event, Listener, Object, ReadAccess, Ref, Result, Selection};

/// A cache's objects of one class and of its subclasses.
#[derive(Debug)]
pub struct Home<T> {
    cache: Cache,
    class: PhantomData<fn() -> T>,
}

impl<T> Clone for Home<T> {
    fn clone(&self) -> Self {
        Self { cache: self.cache.clone(), class: PhantomData }
    }
}

impl<T: Object> Home<T> {
    pub(crate) fn new(cache: Cache) -> Self {
        Self { cache, class: PhantomData }
    }

    /// Its cache.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Its objects, as of the last refresh.
    pub fn objects(&self) -> Vec<Ref<T>> {
        self.cache.read().all().map(|(object, _)| object).collect()
    }

    /// The objects for which `criterion` holds, from now on. That is asked once for each change of an object, under the
    /// cache's lock, so it must depend on the object alone and not use the cache.
    pub fn select(&self, criterion: impl Fn(&T) -> bool + Send + 'static) -> Selection<T> {
        Selection::by_function(self.cache.clone(), criterion)
    }

    /// The same with a condition in DDS SQL, such as `speed > %0`.
    pub fn query(&self, condition: &str, parameters: &[&str]) -> Result<Selection<T>> {
        Selection::by_query(self.cache.clone(), condition, parameters)
    }

    /// Calls `listener` for each object that is created, modified or deleted, as [`Cache::listen`] does.
    pub fn listen(&self, mut listener: impl FnMut(&ReadAccess, Event<'_, T>) + Send + 'static) -> Listener {
        self.cache.listen(move |update| update.events().for_each(|event| listener(update.after(), event)))
    }
}

//! The objects of a home that meet a criterion.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use trunkline_dds::service::compile_filter;
use trunkline_dds::types::{ByteOrder, Codec, Encoding, encode, type_of};

use crate::class::Value;
use crate::{Cache, Event, Listener, Object, ReadAccess, Ref, Result};

pub(crate) type Criterion = Box<dyn Fn(&Value) -> bool + Send>;

/// The objects of a home that meet a criterion. It changes in the same step as they do.
#[derive(Debug)]
pub struct Selection<T> {
    cache: Cache,
    id: u64,
    /// If it is a query.
    condition: Option<String>,
    class: PhantomData<fn() -> T>,
}

impl<T: Object> Selection<T> {
    fn new(cache: Cache, condition: Option<String>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { cache, id: NEXT.fetch_add(1, Ordering::Relaxed), condition, class: PhantomData }
    }

    pub(crate) fn by_function(cache: Cache, criterion: impl Fn(&T) -> bool + Send + 'static) -> Self {
        let selection = Self::new(cache, None);
        selection.set_criterion(criterion);
        selection
    }

    pub(crate) fn by_query(cache: Cache, condition: &str, parameters: &[&str]) -> Result<Self> {
        let selection = Self::new(cache, Some(condition.into()));
        selection.set_parameters(parameters).map(|()| selection)
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Its members, as of the last refresh. [`ReadAccess::selected`] gives them with their values.
    pub fn objects(&self) -> Vec<Ref<T>> {
        self.cache.read().selected(self).map(|(object, _)| object).collect()
    }

    /// Replaces its criterion. Its listeners hear of the objects that enter and leave.
    pub fn set_criterion(&self, criterion: impl Fn(&T) -> bool + Send + 'static) {
        // A criterion that panics admits nothing, and leaves the cache's thread alive.
        let admits = move |object: &T| catch_unwind(AssertUnwindSafe(|| criterion(object))).unwrap_or(false);
        let extent = |read: &ReadAccess| read.all::<T>().map(|(object, _)| object.oid()).collect();
        self.cache.shared.select(self.id, Box::new(move |value| value.get().is_some_and(&admits)), extent);
    }

    /// The same for a query, with other values of `%0`, `%1` and so on.
    pub fn set_parameters(&self, parameters: &[&str]) -> Result<()> {
        let no_query = || trunkline_dds::Error::PreconditionNotMet("only a query has parameters".into());
        let codec = type_of::<T>().and_then(Codec::new).map_err(trunkline_dds::Error::from)?;
        let parameters: Vec<_> = parameters.iter().map(|&parameter| parameter.into()).collect();
        let passes = compile_filter(&codec, self.condition.as_ref().ok_or_else(no_query)?, &parameters)?;
        self.set_criterion(move |object| {
            let mut payload = Vec::new();
            encode(object, Encoding::Xcdr2, ByteOrder::NATIVE, &mut payload).is_ok() && passes(&payload)
        });
        Ok(())
    }

    /// Calls `listener` for each object that enters it, is modified in it or leaves it, as [`Cache::listen`] does.
    pub fn listen(&self, mut listener: impl FnMut(&ReadAccess, Event<'_, T>) + Send + 'static) -> Listener {
        let id = self.id;
        self.cache
            .listen(move |update| update.events_within(Some(id)).for_each(|event| listener(update.after(), event)))
    }
}

impl<T> Drop for Selection<T> {
    fn drop(&mut self) {
        self.cache.shared.deselect(self.id);
    }
}

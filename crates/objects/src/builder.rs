//! The settings of a cache.

use std::any::{Any, TypeId};
use std::sync::Arc;

use trunkline_dds::Participant;
use trunkline_dds::qos::GroupQos;

use crate::port::{Inlet, Outlet, Topics};
use crate::schema::{Cast, Class, Schema};
use crate::{Cache, Error, Object, Result};

/// When a cache shows what others have committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refresh {
    /// As soon as it is whole.
    #[default]
    Automatic,
    /// At [`Cache::refresh`], and at the cache's own commits and waits.
    OnDemand,
}

/// Makes a [`Cache`].
#[must_use]
pub struct CacheBuilder {
    participant: Participant,
    schema: Schema,
    group: GroupQos,
    refresh: Refresh,
    is_read_only: bool,
    fault: Option<Error>,
}

impl CacheBuilder {
    pub(crate) fn new(participant: Participant) -> Self {
        let (schema, group, refresh) = Default::default();
        Self { participant, schema, group, refresh, is_read_only: false, fault: None }
    }

    /// Registers a class. A base needs this only if it has objects of its own.
    pub fn class<T: Object>(mut self) -> Self {
        match Class::of::<T>() {
            Ok(class) if self.schema.place_of::<T>().is_none() => self.schema.classes.push(class),
            Ok(_) => {}
            Err(error) => self.fault = self.fault.or(Some(error)),
        }
        self
    }

    /// Says that a class implements a trait, for [`ReadAccess::as_dyn`](crate::ReadAccess::as_dyn):
    /// `.implements::<Track, dyn Describe>(|track| track)`.
    pub fn implements<T: Object, D: ?Sized + 'static>(mut self, cast: fn(&T) -> &D) -> Self {
        let cast: Cast<D> = Box::new(move |part: &dyn Any| part.downcast_ref().map(cast));
        self.schema.casts.insert((TypeId::of::<T>(), TypeId::of::<D>()), Box::new(cast));
        self
    }

    /// Adds a partition. Caches that share none have separate graphs.
    pub fn partition(self, name: impl Into<String>) -> Self {
        Self { group: self.group.partition(name), ..self }
    }

    /// When it shows what others have committed.
    pub fn refresh(self, refresh: Refresh) -> Self {
        Self { refresh, ..self }
    }

    /// It makes no writers: it cannot commit, and keeps nothing for late caches.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Makes the cache, which starts empty and fills as it finds others.
    pub fn build(self) -> Result<Cache> {
        self.fault.map_or_else(|| self.schema.check(!self.is_read_only), Err)?;
        let schema = Arc::new(self.schema);
        let topics = Topics::new(self.participant, self.group, schema.clone())?;
        let outlet = (!self.is_read_only).then(|| Outlet::new(&topics)).transpose()?;
        Cache::start(schema, Inlet::new(topics, outlet.as_ref())?, outlet, self.refresh)
    }
}

impl std::fmt::Debug for CacheBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.schema.classes.iter().map(|class| class.description.name)).finish()
    }
}

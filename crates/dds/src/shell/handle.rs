//! Owns one entity of the core, and keeps alive those that it was made from.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use trunkline_rtps::{EntityId, Guid};

use super::{Shared, block_on, wait};
use crate::core::Core;
use crate::limits::LINGER;
use crate::{Error, Result};

pub struct Handle {
    pub shared: Arc<Shared>,
    pub id: EntityId,
    pub guid: Guid,
    /// Dropped after the entity itself.
    _parents: Vec<Arc<Handle>>,
}

impl Handle {
    pub fn of_participant(shared: Arc<Shared>) -> Arc<Self> {
        let guid = shared.with(|core| core.guid(EntityId::PARTICIPANT));
        Arc::new(Self { shared, id: guid.entity, guid, _parents: Vec::new() })
    }

    /// Makes an entity from this one, and from a topic if it is an endpoint.
    pub fn create(
        self: &Arc<Self>,
        topic: Option<&Arc<Self>>,
        create: impl FnOnce(&mut Core) -> Result<EntityId>,
    ) -> Result<Arc<Self>> {
        if topic.is_some_and(|topic| !Arc::ptr_eq(&topic.shared, &self.shared)) {
            return Err(Error::BadParameter("the topic belongs to another participant".into()));
        }
        let id = self.shared.with(create)?;
        let (guid, parents) = (Guid { entity: id, ..self.guid }, topic.into_iter().chain([self]).cloned().collect());
        Ok(Arc::new(Self { shared: self.shared.clone(), id, guid, _parents: parents }))
    }

    #[inline]
    pub fn with<R>(&self, turn: impl FnOnce(&mut Core, EntityId) -> R) -> R {
        self.shared.with(|core| turn(core, self.id))
    }

    /// If `check` finds nothing, `waker` is woken at the entity's next change.
    #[inline]
    pub fn poll<R>(&self, waker: &Waker, check: impl FnOnce(&mut Core, EntityId) -> Option<R>) -> Poll<R> {
        self.with(|core, id| {
            check(core, id).map(Poll::Ready).unwrap_or_else(|| {
                core.entities().watch(id, waker);
                // Whoever waits may be waiting for an answer to what is held.
                core.flush_held();
                wait::note_waiting_on(&self.shared);
                Poll::Pending
            })
        })
    }

    pub async fn until<R>(&self, mut check: impl FnMut(&mut Core, EntityId) -> Option<R>) -> R {
        poll_fn(|context| self.poll(context.waker(), &mut check)).await
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        drop(self.with(|core, id| core.entities().set_listener(id, None)));
        if self.id != EntityId::PARTICIPANT {
            return self.with(Core::delete);
        }
        if self.shared.clock.is_real() {
            _ = block_on(LINGER, self.until(|core, _| core.writers.is_empty().then_some(())));
        }
        self.shared.close();
    }
}

//! What all entities can do.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream;
use parking_lot::Mutex;

use crate::core::Core;
use crate::shell::{Handle, block_on};
use crate::status::{Status, StatusKind, StatusMask};
use crate::{EntityId, Guid, Result, StatusCondition};

/// Not exported, so that [`Entity`] can grow.
pub trait Sealed {
    #[doc(hidden)]
    fn handle(&self) -> &Arc<Handle>;
}

/// A participant, topic, publisher, subscriber, writer or reader.
pub trait Entity: Sealed {
    /// Its name throughout the domain.
    fn guid(&self) -> Guid {
        self.handle().guid
    }

    /// Enables an entity that was not enabled as it was made. Until then all its policies can change.
    fn enable(&self) -> Result<()> {
        self.handle().with(Core::enable)
    }

    /// Whether it takes part in the domain.
    fn is_enabled(&self) -> bool {
        self.handle().with(|core, id| core.entities().is_enabled(id))
    }

    /// The statuses that have changed since they were last taken.
    fn status_changes(&self) -> StatusMask {
        self.handle().with(|core, id| core.entities().changes(id))
    }

    /// A status as it is, which stays marked as changed if it was.
    fn status(&self, kind: StatusKind) -> Status {
        self.handle().with(|core, id| core.entities().peek_status(id, kind))
    }

    /// A status, whose changes count from now on.
    fn take_status(&self, kind: StatusKind) -> Status {
        self.handle().with(|core, id| core.entities().take_status(id, kind))
    }

    /// Takes each of these statuses as it changes.
    fn statuses(&self, mask: impl Into<StatusMask>) -> StatusStream {
        StatusStream { handle: self.handle().clone(), mask: mask.into() }
    }

    /// A condition that holds while one of these statuses has changed and is not taken.
    fn status_condition(&self, mask: impl Into<StatusMask>) -> StatusCondition {
        StatusCondition::new(self.handle().clone(), mask.into())
    }

    /// Calls `listener` with each of these statuses that changes, or has changed already, and the entity whose it is:
    /// this one, or one made from it that does not listen for the status itself.
    ///
    /// A participant's listeners run one at a time on its own threads, and while one runs no sample is received.
    /// A listener that owns its entity keeps it alive until [`clear_listener`](Self::clear_listener).
    fn set_listener(
        &self,
        mask: impl Into<StatusMask>,
        listener: impl FnMut(Guid, Status) + Send + 'static,
    ) -> Result<()> {
        self.handle().shared.start_listener_thread()?;
        let (mask, listener) = (mask.into(), Arc::new(Mutex::new(listener)));
        drop(self.handle().with(|core, id| core.entities().set_listener(id, Some((mask, listener)))));
        Ok(())
    }

    /// Removes the listener. A call that has begun goes on.
    fn clear_listener(&self) {
        drop(self.handle().with(|core, id| core.entities().set_listener(id, None)));
    }
}

/// The changes of an entity's statuses. It never ends, and changes that come faster than they are taken add up.
pub struct StatusStream {
    handle: Arc<Handle>,
    mask: StatusMask,
}

impl StatusStream {
    /// Waits for the next change.
    pub fn recv(&self, timeout: Duration) -> Result<Status> {
        block_on(timeout, self.recv_async())
    }

    /// The same, asynchronously.
    pub async fn recv_async(&self) -> Status {
        self.handle.until(|core, id| self.take_changed(core, id)).await
    }

    fn take_changed(&self, core: &mut Core, id: EntityId) -> Option<Status> {
        let kind = core.entities().changes(id).iter().find(|&kind| self.mask.contains(kind))?;
        Some(core.entities().take_status(id, kind))
    }
}

impl Stream for StatusStream {
    type Item = Status;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Status>> {
        self.handle.poll(context.waker(), |core, id| self.take_changed(core, id)).map(Some)
    }
}

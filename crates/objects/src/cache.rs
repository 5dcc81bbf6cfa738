//! The cache as an application holds it.

use std::any::TypeId;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::thread::JoinHandle;
use std::time::Duration;

use trunkline_dds::service::block_on;
use trunkline_dds::{GuardCondition, Participant};

use crate::engine::Shared;
use crate::limits::UPDATE_ATTEMPTS_MAX;
use crate::port::{Inlet, Outlet};
use crate::schema::{Schema, not_registered};
use crate::{CacheBuilder, Error, Home, Listener, Object, ReadAccess, Refresh, Result, Update, WriteAccess};

/// The objects of some classes, kept in step with the other caches of a domain by a thread of its own.
///
/// A clone is the same cache. When the last is dropped it delivers its commits and leaves; its objects live on in the
/// other caches.
#[derive(Clone)]
pub struct Cache {
    pub(crate) shared: Arc<Shared>,
    _thread: Arc<Thread>,
}

struct Thread {
    handle: Option<JoinHandle<()>>,
    stop: GuardCondition,
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.stop.set(true);
        // A listener may hold the last clone.
        if let Some(handle) = self.handle.take().filter(|handle| handle.thread().id() != std::thread::current().id()) {
            _ = handle.join();
        }
    }
}

fn system(action: &str, cause: std::io::Error) -> Error {
    Error::Dds(trunkline_dds::Error::system(action)(cause))
}

impl Cache {
    /// For a cache in the participant's domain.
    pub fn builder(participant: &Participant) -> CacheBuilder {
        CacheBuilder::new(participant.clone())
    }

    pub(crate) fn start(schema: Arc<Schema>, inlet: Inlet, outlet: Option<Outlet>, refresh: Refresh) -> Result<Self> {
        let id =
            getrandom::u64().map_err(|cause| system("get random bytes", std::io::Error::other(cause.to_string())))?;
        // Identities count up from it, and so fit the signed integers of other languages.
        let (shared, stop) = (Arc::new(Shared::new(schema, id >> 2, outlet, refresh)), inlet.stop.clone());
        let theirs = shared.clone();
        let spawned = std::thread::Builder::new().name("dds-objects".into()).spawn(move || theirs.follow(inlet));
        let handle = Some(spawned.map_err(|cause| system("start the cache's thread", cause))?);
        Ok(Self { shared, _thread: Arc::new(Thread { handle, stop }) })
    }

    /// The objects as of the last refresh.
    pub fn read(&self) -> ReadAccess {
        self.shared.shown()
    }

    /// A private copy of the same, to change and commit.
    pub fn write(&self) -> WriteAccess<'_> {
        WriteAccess::new(self)
    }

    /// Refreshes, lets `change` fill a write access, and commits it. After a conflict it does all that again.
    pub fn update<R>(&self, mut change: impl FnMut(&mut WriteAccess<'_>) -> R) -> Result<R> {
        let mut attempts = 1..UPDATE_ATTEMPTS_MAX;
        loop {
            self.refresh();
            let mut write = self.write();
            let value = change(&mut write);
            match write.commit() {
                Err(Error::Conflict(_)) if attempts.next().is_some() => {}
                outcome => return outcome.map(|()| value),
            }
        }
    }

    /// Shows every commit that has come whole, calls the listeners, and returns the objects.
    pub fn refresh(&self) -> ReadAccess {
        self.shared.refresh();
        self.read()
    }

    /// Changes when it refreshes.
    pub fn set_refresh(&self, refresh: Refresh) {
        self.shared.set_refresh(refresh);
    }

    /// The objects of a class and of its subclasses. It fails if none of those is registered.
    pub fn home<T: Object>(&self) -> Result<Home<T>> {
        let is_known = self.read().schema.classes.iter().any(|class| class.is_a(TypeId::of::<T>()));
        if is_known { Ok(Home::new(self.clone())) } else { Err(not_registered::<T>()) }
    }

    /// Calls `listener` once for each refresh that changes something, until the result is dropped.
    ///
    /// A cache's listeners run one at a time and with no lock held, on the thread that refreshed or committed. They may
    /// commit. What changes while they run comes as one further update.
    pub fn listen(&self, listener: impl FnMut(&Update) + Send + 'static) -> Listener {
        self.shared.listeners.add(listener)
    }

    /// Refreshes as commits come, until `condition` holds. Returns the objects for which it did.
    pub fn wait_until(&self, timeout: Duration, condition: impl FnMut(&ReadAccess) -> bool) -> Result<ReadAccess> {
        Ok(block_on(timeout, self.wait_until_async(condition))?)
    }

    /// The same, asynchronously, on any executor.
    pub async fn wait_until_async(&self, mut condition: impl FnMut(&ReadAccess) -> bool) -> ReadAccess {
        poll_fn(|context| {
            let read =
                if self.shared.watch(context.waker()) == Refresh::OnDemand { self.refresh() } else { self.read() };
            if condition(&read) { Poll::Ready(read) } else { Poll::Pending }
        })
        .await
    }

    /// Waits until the readers that it has found have all that it has committed.
    pub fn wait_for_acknowledgments(&self, timeout: Duration) -> Result<()> {
        Ok(block_on(timeout, self.wait_for_acknowledgments_async())?)
    }

    /// The same, asynchronously.
    pub async fn wait_for_acknowledgments_async(&self) {
        if let Some(publisher) = self.shared.publisher() {
            publisher.wait_for_acknowledgments_async().await;
        }
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Cache").field(&self.read()).finish()
    }
}

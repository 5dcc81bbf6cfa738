//! The Event Service 1.2 and the Notification Service 1.1, as an adapter on the broker's core.
//!
//! Channel X is the topic `corba.X`. A supplier's push is a send to it, and each connected consumer has a subscription
//! whose terms come from its proxy's filters and properties. So events wait, page out and persist in the core's queues.
//! What is kept here is the tree of channels, admins, proxies and filters, behind one lock that no event takes.

mod connection;
mod errors;
mod intake;
mod kept;
mod limits;
mod object;
mod operations;
mod qos;
mod registry;
mod screen;
mod session;
mod shape;
mod sharing;
mod sorting;
mod station;
mod status;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Release};
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_access::Access;
use trunkline_broker::{Barrier, Broker};
use trunkline_giop::{Ior, SystemException};

use self::object::{FACTORY_KEYS, Id};
use self::registry::Registry;
use self::session::ChannelSession;
pub use self::status::{AdminStatus, ChannelStatus, ProxyStatus};
use crate::Catalog;
use crate::orb::{Caller, Orb, Service, Session, wall_ms};

/// Dropping it ends its tasks. No client is told: what is persistent goes on at the next start.
pub struct Channels {
    orb: Arc<Orb>,
    broker: Arc<Broker>,
    access: Arc<Access>,
    registry: Mutex<Registry>,
    /// Rises with each change, which outdates what connections remember of a proxy.
    revision: AtomicU64,
}

impl Channels {
    /// Restores what is persistent, and takes up its deliveries. Call it inside the runtime.
    pub fn start(orb: Arc<Orb>, broker: Arc<Broker>, access: Arc<Access>, catalog: Catalog) -> Arc<Self> {
        let channels = Arc::new_cyclic(|channels| Self {
            registry: Mutex::new(Registry::new(orb.clone(), broker.clone(), access.clone(), catalog, channels.clone())),
            orb,
            broker,
            access,
            revision: AtomicU64::new(0),
        });
        channels.registry.lock().restore();
        channels
    }

    /// Makes a change and logs what is persistent of it. If that is anything, a confirmation waits for the barrier.
    fn change<T, E: From<SystemException>>(
        &self,
        change: impl FnOnce(&mut Registry) -> Result<T, E>,
    ) -> Result<(T, Option<Barrier>), E> {
        let mut registry = self.registry.lock();
        let result = change(&mut registry);
        self.revision.fetch_add(1, Release);
        let saved = registry.save();
        Ok((result?, saved?))
    }

    /// Destroys a proxy whose client has gone.
    fn give_up(&self, id: Id) {
        let destroy = |registry: &mut Registry| {
            registry.destroy(id);
            Ok::<_, SystemException>(())
        };
        if let Err(error) = self.change(destroy) {
            tracing::warn!(%error, "the end of a CORBA proxy cannot be logged");
        }
    }
}

impl Service for Channels {
    fn open(self: Arc<Self>, caller: &Caller, waker: &Waker) -> Result<Box<dyn Session>, SystemException> {
        self.registry.lock().refusal.clone().map_or(Ok(()), Err)?;
        Ok(Box::new(ChannelSession::open(self, caller, waker)?))
    }

    fn channel_names(&self) -> Vec<String> {
        self.registry.lock().by_name.keys().cloned().collect()
    }

    fn find(&self, name: &str) -> Option<Ior> {
        let registry = self.registry.lock();
        match FACTORY_KEYS.contains(&name) {
            true => Some(registry.factory_reference()),
            false => registry.by_name.get(name).map(|id| registry.reference(*id)),
        }
    }
}

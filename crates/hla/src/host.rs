//! Owns the node and its lock, and gives it the time and its saves.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use trunkline_access::Access;
use trunkline_rti::{Effect, FederationStatus, Node, NodeId};

use crate::exchange::Exchange;
use crate::limits::TICK;
use crate::{Saves, Settings};

/// Takes effects in their order, under the host's lock. So it must neither wait nor call the host.
pub type Outlet = Box<dyn FnMut(Effect) + Send>;

#[derive(Clone, Copy)]
pub(crate) struct Now {
    pub instant: Instant,
    pub wall_ms: u64,
}

impl Now {
    pub fn read() -> Self {
        Self { instant: Instant::now(), wall_ms: wall_ms() }
    }
}

pub(crate) fn wall_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// A number that nobody can guess, and that is not 0.
pub(crate) fn secret_number() -> u64 {
    getrandom::u64().expect("the system has random numbers").max(1)
}

pub struct Host {
    pub(crate) settings: Settings,
    pub(crate) access: Arc<Access>,
    pub(crate) exchange: Mutex<Exchange>,
}

impl Host {
    /// Also gives the task that has to run for as long as the host serves. Without an `id`, the node gets a random one.
    pub fn start(
        settings: &Settings,
        id: Option<NodeId>,
        saves: Arc<Saves>,
        access: Arc<Access>,
    ) -> (Arc<Self>, impl Future<Output = ()> + Send + use<>) {
        let id = id.unwrap_or_else(|| NodeId(u128::from(secret_number()) << 64 | u128::from(secret_number())));
        // A federation waits for its save or restore, so each has at most one here.
        let (store, errands) = mpsc::unbounded_channel();
        let exchange = Exchange::new(Node::new(id, Instant::now()), Box::new(move |errand| _ = store.send(errand)));
        let host = Arc::new(Self { settings: settings.clone(), access, exchange: Mutex::new(exchange) });
        (host.clone(), async move {
            tokio::join!(host.keep_time(), host.keep_saves(&saves, errands));
        })
    }

    /// Sends [`Effect::Send`] and [`Effect::Tap`] to `outlet`. Call it before any federate connects.
    pub fn set_outlet(&self, outlet: Outlet) {
        let mut exchange = self.exchange.lock();
        exchange.node.set_tap(true);
        exchange.outlet = Some(outlet);
    }

    /// Gives the node some input, and carries out the effects.
    pub fn with_node<T>(&self, work: impl FnOnce(&mut Node, Instant) -> T) -> T {
        let mut exchange = self.exchange.lock();
        let now = Instant::now();
        let result = work(&mut exchange.node, now);
        exchange.hand_on(None, now);
        result
    }

    /// Stops reading from all federates, or goes on.
    pub fn hold(&self, is_held: bool) {
        let mut exchange = self.exchange.lock();
        exchange.is_held = is_held;
        exchange.wake_paused();
    }

    pub fn status(&self) -> Vec<FederationStatus> {
        self.exchange.lock().node.status()
    }

    async fn keep_time(&self) {
        loop {
            tokio::time::sleep(TICK).await;
            self.exchange.lock().tick(&self.settings, Now::read());
        }
    }

    async fn keep_saves(&self, saves: &Saves, mut errands: mpsc::UnboundedReceiver<Effect>) {
        while let Some(errand) = errands.recv().await {
            match errand {
                Effect::Store { ticket, federation, label, state } => {
                    let result = saves.store(&federation, &label, &state).await;
                    if let Err(reason) = &result {
                        tracing::error!(federation, label, reason, "a federation cannot be saved");
                    }
                    self.with_node(|node, now| node.stored(now, ticket, result));
                }
                Effect::Load { ticket, federation, label } => {
                    let state = saves.load(&federation, &label).await.unwrap_or_else(|reason| {
                        tracing::error!(federation, label, reason, "a save cannot be read");
                        None
                    });
                    self.with_node(|node, now| node.loaded(now, ticket, state));
                }
                _ => {}
            }
        }
    }
}

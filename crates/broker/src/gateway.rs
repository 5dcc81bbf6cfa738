//! What a bridge to another kind of network needs of the core: to learn who listens, and to look at a message before
//! its destination takes it.

use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, Weak};
use std::task::Waker;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_message::{Address, Message};

use crate::outbox::Outbox;
use crate::{Broker, SubscriptionName};

/// The client id of the subscriptions through which messages leave.
const OUTLET_CLIENT_ID: &str = "$outlet";

/// Both methods are called under the registry's lock, so they must not call the broker.
pub trait Gateway: Send + Sync {
    /// The gates that a message to this destination has to pass.
    fn gates(&self, address: &Address) -> Vec<Arc<Gate>>;

    /// A subscription to this topic or pattern has come or gone.
    fn note_subscription(&self, pattern: &Address);
}

/// Says why a message cannot leave, if it cannot.
pub type Inspector = Arc<dyn Fn(&Message) -> Result<(), String> + Send + Sync>;

/// Who takes what is sent to a topic, apart from outlets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Demand {
    /// The first and the last subscription, by numbers that only rise.
    pub subscriptions: Option<(u64, u64)>,
    /// The first that is durable. A queue, or what a route or a policy keeps, counts as 0.
    pub durable: Option<u64>,
    /// Whether several consumers may divide the messages, so that groups matter.
    pub is_divided: bool,
}

impl Demand {
    pub fn is_wanted(&self) -> bool {
        self.subscriptions.is_some() || self.durable.is_some()
    }
}

impl SubscriptionName {
    /// Names a subscription that holds little, and makes senders wait when it is full.
    pub fn of_outlet(name: String) -> Self {
        Self { client_id: Some(OUTLET_CLIENT_ID.to_owned()), name }
    }

    pub(crate) fn is_outlet(&self) -> bool {
        self.client_id.as_deref() == Some(OUTLET_CLIENT_ID)
    }
}

/// Stands before a destination whose messages leave the broker. It starts shut: senders wait, and its owner is woken.
pub struct Gate {
    /// What this client sends came in from the other side, and passes.
    own_client_id: String,
    on_demand: Waker,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The first generation of routes that lead to the outlet. `None` while there is no outlet.
    open_since: Option<u64>,
    /// `None` while senders have to wait.
    inspector: Option<Inspector>,
    /// The connections that have sent here, and whether each waits.
    senders: FxHashMap<usize, (Weak<Outbox>, bool)>,
    is_used: bool,
    /// What could not wait for an outlet.
    strays: Vec<Arc<Message>>,
}

pub(crate) enum Passage {
    Free,
    Inspected(Inspector),
    Held,
}

impl Gate {
    pub fn new(own_client_id: String, on_demand: Waker) -> Self {
        Self { own_client_id, on_demand, state: Mutex::default() }
    }

    /// Says that the outlet's subscription now exists.
    pub fn open(&self, broker: &Broker) {
        self.state.lock().open_since = Some(broker.route_generation.load(Acquire));
    }

    /// Lets in what `inspector` accepts. With `None`, senders wait.
    pub fn admit(&self, inspector: Option<Inspector>) {
        let mut state = self.state.lock();
        let is_admitting = inspector.is_some();
        state.inspector = inspector;
        let waiting = state.senders.values_mut().filter(|(_, waits)| is_admitting && *waits);
        let woken: Vec<_> = waiting
            .filter_map(|(outbox, waits)| {
                *waits = false;
                outbox.upgrade()
            })
            .collect();
        drop(state);
        woken.iter().for_each(|outbox| outbox.signal_room());
    }

    /// Whether anything was sent since the last call.
    pub fn take_use(&self) -> bool {
        std::mem::take(&mut self.state.lock().is_used)
    }

    /// Whether a connection that has sent here is still open.
    pub fn has_senders(&self) -> bool {
        let senders = &mut self.state.lock().senders;
        senders.retain(|_, (outbox, _)| outbox.strong_count() > 0);
        !senders.is_empty()
    }

    /// The messages that came while there was no outlet. One that came as it opened may be in its subscription too.
    pub fn take_strays(&self) -> Vec<Arc<Message>> {
        std::mem::take(&mut self.state.lock().strays)
    }

    /// Shuts the gate, unless it was used since [`Self::take_use`]. Returns whether it has.
    pub fn shut_if_unused(&self) -> bool {
        let mut state = self.state.lock();
        if !state.is_used {
            *state = State::default();
        }
        !state.is_used
    }

    /// The inspector, for a message that is only sent later.
    pub(crate) fn inspector(&self) -> Option<Inspector> {
        self.state.lock().inspector.clone()
    }

    pub(crate) fn is_own(&self, client_id: &str) -> bool {
        self.own_client_id == client_id
    }

    /// Without a `waiter` the message passes unseen. `generation` is that of the route that it follows.
    pub(crate) fn approach(&self, message: &Arc<Message>, generation: u64, waiter: Option<&Arc<Outbox>>) -> Passage {
        let mut state = self.state.lock();
        state.is_used = true;
        let reaches_outlet = state.open_since.is_some_and(|since| generation >= since);
        let passage = match (waiter, &state.inspector) {
            (None, _) => Passage::Free,
            (Some(_), Some(inspector)) if reaches_outlet => Passage::Inspected(inspector.clone()),
            (Some(_), _) => Passage::Held,
        };
        match waiter {
            Some(waiter) => {
                if state.senders.len() == state.senders.capacity() {
                    state.senders.retain(|_, (outbox, _)| outbox.strong_count() > 0);
                    state.senders.reserve(1);
                }
                let (_, waits) =
                    state.senders.entry(Arc::as_ptr(waiter).addr()).or_insert_with(|| (Arc::downgrade(waiter), false));
                *waits |= matches!(passage, Passage::Held);
            }
            None if !reaches_outlet => state.strays.push(message.clone()),
            None => {}
        }
        let is_only_outdated = !reaches_outlet && state.inspector.is_some();
        drop(state);
        if !reaches_outlet {
            self.on_demand.wake_by_ref();
        }
        waiter.filter(|_| is_only_outdated).inspect(|waiter| waiter.signal_room());
        passage
    }
}

impl Broker {
    pub fn set_gateway(&self, gateway: Arc<dyn Gateway>) {
        self.registry.write().set_gateway(gateway);
    }
}

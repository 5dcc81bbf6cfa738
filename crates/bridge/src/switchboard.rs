//! The bridge as the broker sees it. It only takes notes for the supervisor, since it is called under a lock.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::task::Wake;

use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_broker::{Gate, Gateway, is_wildcard};
use trunkline_message::Address;

use crate::link::{LinkKey, client_id};
use crate::{Direction, Route, Target};

#[derive(Default)]
pub(crate) struct Notes {
    /// Links that somebody sends to.
    pub sent_to: HashMap<LinkKey, Arc<Gate>>,
    /// Links of which a task has ended.
    pub ended: HashSet<LinkKey>,
    /// Destinations whose subscribers have changed.
    pub subscribed: HashSet<Address>,
    /// Whether those of a pattern have.
    pub is_any_subscribed: bool,
}

#[derive(Default)]
pub(crate) struct Inbox {
    pub notes: Mutex<Notes>,
    pub bell: Notify,
}

pub(crate) struct Switchboard {
    /// Each has its domain.
    pub routes: Vec<Arc<Route>>,
    pub inbox: Arc<Inbox>,
    gates: Mutex<HashMap<LinkKey, Weak<Gate>>>,
}

/// Tells of a sender at a shut gate. The note keeps the gate, and what was left at it, after the sender has gone.
struct Knock(LinkKey, Arc<Inbox>, Weak<Gate>);

impl Wake for Knock {
    fn wake(self: Arc<Self>) {
        self.1.notes.lock().sent_to.extend(self.2.upgrade().map(|gate| (self.0.clone(), gate)));
        self.1.bell.notify_one();
    }
}

impl Switchboard {
    pub fn new(routes: Vec<Route>) -> Self {
        Self { routes: routes.into_iter().map(Arc::new).collect(), inbox: Arc::default(), gates: Mutex::default() }
    }

    /// The destination of a link, unless a configured route has taken it from one that is on demand.
    pub fn address_of(&self, (route, topic): &LinkKey) -> Option<Address> {
        let route = &self.routes[*route];
        let address = route.names.address_of(topic)?;
        let mut configured = self.routes.iter().filter(|other| !other.is_on_demand && other.target == Target::Broker);
        let is_taken = route.is_on_demand && configured.any(|other| other.names.topic_of(&address).is_some());
        (!is_taken).then_some(address)
    }

    pub fn gate(&self, key: &LinkKey) -> Arc<Gate> {
        let mut gates = self.gates.lock();
        gates.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let id = client_id(self.routes[key.0].domain.unwrap_or_default(), &key.1);
            let gate = Arc::new_cyclic(|gate| {
                Gate::new(id, Arc::new(Knock(key.clone(), self.inbox.clone(), gate.clone())).into())
            });
            if gates.len() == gates.capacity() {
                gates.retain(|_, gate| gate.strong_count() > 0);
            }
            gates.insert(key.clone(), Arc::downgrade(&gate));
            gate
        })
    }

    /// The links whose destination this is.
    pub fn links_of(&self, address: &Address) -> impl Iterator<Item = LinkKey> {
        let routes = self.routes.iter().enumerate().filter(|(_, route)| route.target == Target::Broker);
        routes
            .filter_map(|(at, route)| Some((at, route.names.topic_of(address)?)))
            .filter(|key| self.address_of(key).is_some())
    }
}

impl Gateway for Switchboard {
    fn gates(&self, address: &Address) -> Vec<Arc<Gate>> {
        let leaving = self.links_of(address).filter(|(route, _)| self.routes[*route].direction != Direction::FromDds);
        leaving.map(|key| self.gate(&key)).collect()
    }

    fn note_subscription(&self, pattern: &Address) {
        if is_wildcard(&pattern.name) {
            self.inbox.notes.lock().is_any_subscribed = true;
        } else if self.links_of(pattern).next().is_some() {
            self.inbox.notes.lock().subscribed.insert(pattern.clone());
        } else {
            return;
        }
        self.inbox.bell.notify_one();
    }
}

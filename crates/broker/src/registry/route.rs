//! Where a message sent to one address goes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rustc_hash::FxHashSet;
use trunkline_message::{Address, AddressKind, Message};

use super::Registry;
use super::binding::{Binding, Subscriber};
use super::trunks::Trunk;
use crate::errand::Service;
use crate::limits::ROUTES_CACHED_MAX;
use crate::manage::TopicMeter;
use crate::policy::{Policy, WhenFull};
use crate::queue::{Definition, QueueCell, Role};
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Gate, Inspector, RouteRule, Topic, pattern};

/// Valid while the registry's generation is unchanged. Subscribers come and go within its bindings.
pub(crate) struct Route {
    pub address: Address,
    /// One for each member of a composite.
    pub legs: Vec<Leg>,
    generation: u64,
}

/// One destination, with all that it does to a message.
#[derive(Clone)]
pub(crate) struct Leg {
    pub address: Address,
    pub policy: Arc<Policy>,
    /// The configured routes that start here.
    pub rules: Vec<Arc<RouteRule>>,
    pub service: Option<Service>,
    pub gates: Vec<Arc<Gate>>,
    /// That of the registry when it was resolved.
    pub generation: u64,
    pub meter: Option<Arc<TopicMeter>>,
    pub journal: Option<Arc<QueueCell>>,
    pub recovery: Option<Arc<QueueCell>>,
    /// A virtual topic's queues that do more than take a message, so that it is sent to each as if by a route.
    pub groups: Vec<Address>,
    /// Whether it only hands messages on, so that they need not be looked at.
    pub is_plain: bool,
    queues: Vec<Arc<QueueCell>>,
    bindings: Vec<Arc<Binding>>,
    /// Those whose brokers want only some messages. The others are among `queues`.
    trunks: Vec<Trunk>,
}

impl Route {
    /// What is left of it for a message from another broker, which has chosen the brokers that get it. A virtual topic
    /// feeds only the queues that `feeds` picks. Routes and policies have had their say too, unless it `is_sent` anew.
    pub fn for_forwarded(&self, is_sent: bool, feeds: &dyn Fn(&Address) -> bool) -> Self {
        let narrow = |mut leg: Leg| {
            leg.trunks.clear();
            leg.groups.retain(feeds);
            leg.queues
                .retain(|cell| cell.definition.destination().is_some_and(|own| *own == leg.address || feeds(own)));
            if !is_sent {
                (leg.policy, leg.rules, leg.gates) = Default::default();
                leg.journal.take_if(|_| !leg.address.kind.is_topic());
            }
            leg
        };
        let legs = self.legs.iter().cloned().map(narrow).collect();
        Self { address: self.address.clone(), legs, generation: self.generation }
    }

    /// Whether non-persistent messages may go by [`Leg::publish`], which refuses nothing.
    pub fn takes_batches(&self, client_id: &str, storage: &Storage) -> bool {
        let [leg] = &self.legs[..] else { return false };
        if !leg.is_plain || leg.address != self.address || !leg.gates.iter().all(|gate| gate.is_own(client_id)) {
            return false;
        }
        if !storage.has_strict_queues.load(Relaxed) {
            return true;
        }
        let mut is_easy = true;
        !leg.for_each_plain(Some(client_id), |queue| {
            is_easy &= !queue.rules.is_strict && !queue.is_crowded.load(Relaxed)
        }) && is_easy
    }

    /// Refuses a message that a destination would refuse for its size, before it waits for a commit or a schedule.
    pub fn check_size(&self, message: &Message) -> Result<(), BrokerError> {
        self.legs
            .iter()
            .filter(|leg| leg.policy.when_full != Some(WhenFull::DeadLetter))
            .try_for_each(|leg| leg.check_size(message))
    }

    /// The size of a body past which [`Self::check_size`] refuses it.
    pub fn message_bytes_max(&self) -> u64 {
        let refusing = self.legs.iter().filter(|leg| leg.policy.when_full != Some(WhenFull::DeadLetter));
        refusing.filter_map(|leg| leg.policy.max_message_bytes).min().unwrap_or(u64::MAX)
    }

    /// Refuses a message that a gate is known to refuse, before it waits for a commit or a schedule. A chunked one is
    /// only inspected then.
    pub fn check_gates(&self, message: &Message) -> Result<(), BrokerError> {
        self.legs.iter().filter(|leg| leg.rules.is_empty() && message.chunks().is_none()).try_for_each(|leg| {
            leg.gates
                .iter()
                .filter_map(|gate| gate.inspector())
                .try_for_each(|inspector| leg.inspect(&inspector, message))
        })
    }
}

impl Leg {
    pub fn inspect(&self, inspector: &Inspector, message: &Message) -> Result<(), BrokerError> {
        inspector(message).map_err(|reason| BrokerError::Unfit { destination: self.address.clone(), reason })
    }

    pub fn has_subscribers(&self) -> bool {
        !self.bindings.is_empty()
    }

    /// The limit is on the body, which is only measured if the whole message is over it.
    pub fn check_size(&self, message: &Message) -> Result<(), BrokerError> {
        let Some(max) = self.policy.max_message_bytes.filter(|max| message.size_bytes() > *max) else {
            return Ok(());
        };
        let chunked_bytes = message.chunks().map(|chunks| chunks.size_bytes as usize);
        let size_bytes = chunked_bytes.or_else(|| message.body().ok()?.size_bytes()).unwrap_or(message.bytes().len());
        if size_bytes as u64 > max {
            Err(BrokerError::TooLarge { destination: self.address.clone(), size_bytes, max })
        } else {
            Ok(())
        }
    }

    /// Enqueues non-persistent messages, locking each queue once for all of them.
    pub fn publish(&self, messages: &[Arc<Message>], sender: Option<&str>, storage: &Storage, turn: &mut Turn) {
        let mut passed_on = 0;
        let mut enqueue = |cell: &Arc<QueueCell>, messages: &[Arc<Message>]| {
            passed_on += if Self::passes_on_to(cell) { messages.len() as u64 } else { 0 };
            let mut queue = cell.lock(storage);
            if cell.rules.is_steered {
                return queue.sort_batch(messages, turn);
            }
            let delivered = queue.express(messages, turn);
            if !queue.is_deleted && delivered < messages.len() {
                queue.enqueue_batch(&messages[delivered..]);
                turn.dispatch_later(cell);
            }
        };
        if self.for_each_plain(sender, |cell| enqueue(cell, messages)) {
            for message in messages {
                self.select(message, sender, false, |_, _| {})
                    .iter()
                    .for_each(|cell| enqueue(cell, std::slice::from_ref(message)));
            }
        }
        if let Some(meter) = &self.meter {
            let size_bytes = messages.iter().map(|message| message.bytes().len() as u64).sum();
            meter.note(messages.len() as u64, size_bytes, passed_on);
        }
    }

    /// Whether a message that goes to `cell` is thereby out of its topic's counts.
    pub fn passes_on_to(cell: &QueueCell) -> bool {
        cell.is_wide || !matches!(cell.definition, Definition::Subscription(_))
    }

    /// Visits the queues that take every message. Returns whether any subscriber has to be asked.
    pub fn for_each_plain(&self, sender: Option<&str>, mut visit: impl FnMut(&Arc<QueueCell>)) -> bool {
        self.queues.iter().for_each(&mut visit);
        let (may_repeat, mut visited) = (self.bindings.len() > 1, FxHashSet::default());
        let mut visit_once = |subscriber: &Subscriber| {
            if !(subscriber.skips_reserved && Topic::is_reserved(&self.address.name))
                && (!(may_repeat && subscriber.may_overlap) || visited.insert(subscriber.queue.id))
            {
                visit(&subscriber.queue);
            }
        };
        self.bindings.iter().fold(!self.trunks.is_empty(), |selective, binding| {
            binding.for_each_plain(sender, &mut visit_once) | selective
        })
    }

    pub fn select(
        &self,
        message: &Arc<Message>,
        sender: Option<&str>,
        is_trial: bool,
        mut watched: impl FnMut(&QueueCell, usize),
    ) -> Vec<Arc<QueueCell>> {
        let mut chosen = Vec::new();
        self.bindings.iter().for_each(|binding| binding.select(message, sender, is_trial, &mut chosen, &mut watched));
        chosen.extend(self.trunks.iter().filter(|trunk| trunk.wants(message)).map(|trunk| trunk.queue.clone()));
        chosen.sort_unstable_by_key(|cell| cell.id);
        chosen.dedup_by_key(|cell| cell.id);
        chosen
    }
}

impl Registry {
    /// The subscriptions of a topic, and nothing else. It creates nothing.
    pub fn listeners(&self, address: Address) -> Leg {
        let mut bindings = Vec::new();
        self.bindings[address.kind].patterns_matching(&address.name, &mut |binding| bindings.push(binding.clone()));
        let policy = self.policies.of(&address);
        Leg {
            address,
            policy,
            rules: Vec::new(),
            service: None,
            gates: Vec::new(),
            generation: self.generation.load(Acquire),
            meter: None,
            journal: None,
            recovery: None,
            groups: Vec::new(),
            is_plain: true,
            queues: Vec::new(),
            bindings,
            trunks: Vec::new(),
        }
    }
}

impl Broker {
    /// Resolves an address for sending, creating the destinations that it names.
    pub(crate) fn route(&self, address: &Address, turn: &mut Turn) -> Result<Route, BrokerError> {
        let members = pattern::members(address)?;
        if let Some(route) = self.resolve(&self.registry.read(), address, &members) {
            return Ok(route);
        }
        let mut registry = self.registry.write();
        for member in &members {
            self.ensure_destination(&mut registry, member, turn)?;
            for role in companion_roles(member, &self.policies.of(member)) {
                registry.ensure_companion(role, member, turn)?;
            }
        }
        self.resolve(&registry, address, &members).ok_or_else(|| BrokerError::NoSuchDestination(address.clone()))
    }

    /// `None` if something has yet to be created.
    fn resolve(&self, registry: &Registry, address: &Address, members: &[Address]) -> Option<Route> {
        let legs = members.iter().map(|member| self.leg(registry, member)).collect::<Option<_>>()?;
        Some(Route { address: address.clone(), legs, generation: registry.generation.load(Acquire) })
    }

    fn leg(&self, registry: &Registry, address: &Address) -> Option<Leg> {
        let mut leg = registry.listeners(address.clone());
        match registry.destination(address) {
            Some(found) => {
                leg.queues.extend(found.queue.clone());
                leg.meter.clone_from(&found.meter);
            }
            None if registry.should_list(address) => return None,
            None => {}
        }
        leg.trunks = registry.trunks_of(address);
        leg.queues.extend(leg.trunks.extract_if(.., |trunk| trunk.selectors.is_none()).map(|trunk| trunk.queue));
        let routing = self.routing.read();
        for queue in registry.queues_fed_by(address, &routing.virtual_topics) {
            let group = queue.definition.address();
            if self.policies.of(group).looks_at_arrivals()
                || routing.routes.iter().any(|rule| pattern::covers(&rule.from, group))
            {
                leg.groups.push(group.clone());
            } else {
                leg.queues.push(queue);
            }
        }
        for role in companion_roles(address, &leg.policy) {
            *if role == Role::Journal { &mut leg.journal } else { &mut leg.recovery } =
                Some(registry.companion(role, address)?);
        }
        leg.rules = routing.routes.iter().filter(|rule| pattern::covers(&rule.from, address)).cloned().collect();
        leg.service = Service::at(address);
        leg.gates = registry.gateway.as_ref().map(|gateway| gateway.gates(address)).unwrap_or_default();
        leg.is_plain = leg.rules.is_empty()
            && leg.service.is_none()
            && leg.recovery.is_none()
            && leg.groups.is_empty()
            && !leg.policy.looks_at_arrivals();
        Some(leg)
    }
}

fn companion_roles(address: &Address, policy: &Policy) -> impl Iterator<Item = Role> + use<> {
    let recovers = policy.has_recovery() && address.kind == AddressKind::Topic;
    [policy.has_journal().then_some(Role::Journal), recovers.then_some(Role::Recovery)].into_iter().flatten()
}

/// One connection's cache of routes, which keeps its sends off the registry's lock.
#[derive(Default)]
pub(crate) struct Routes {
    last: Option<Arc<Route>>,
    known: HashMap<Address, Arc<Route>>,
}

impl Routes {
    /// The route used last, if it is for `address` and still holds.
    pub fn last_for(&self, address: &Address, broker: &Broker) -> Option<&Arc<Route>> {
        self.last
            .as_ref()
            .filter(|route| route.generation == broker.route_generation.load(Acquire) && route.address == *address)
    }

    pub fn get(&mut self, address: &Address, broker: &Broker, turn: &mut Turn) -> Result<&Arc<Route>, BrokerError> {
        if self.last_for(address, broker).is_none() {
            let generation = broker.route_generation.load(Acquire);
            self.last = self.known.get(address).filter(|route| route.generation == generation).cloned();
        }
        if self.last.is_none() {
            let route = Arc::new(broker.route(address, turn)?);
            if self.known.len() >= ROUTES_CACHED_MAX {
                self.known.clear();
            }
            self.known.insert(address.clone(), route.clone());
            self.last = Some(route);
        }
        self.last.as_ref().ok_or_else(|| BrokerError::NoSuchDestination(address.clone()))
    }
}

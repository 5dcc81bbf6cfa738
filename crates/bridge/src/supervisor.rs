//! Starts and ends the links' tasks, and tells them when their peers or subscribers change.

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};

use tokio::sync::watch;
use tokio::task::JoinHandle;
use trunkline_broker::Gate;
use trunkline_dds::{DataReader, EndpointData, Entity, Selection};

use crate::inbound::Inlet;
use crate::link::{Link, LinkKey};
use crate::outbound::Outlet;
use crate::relay::Relay;
use crate::switchboard::Switchboard;
use crate::turn::{self, Machine, Signal};
use crate::{BridgeError, Direction, Host, Query, Target};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    FromDds,
    ToDds,
}

struct Task {
    signal: Arc<Signal>,
    handle: JoinHandle<()>,
    gate: Option<Arc<Gate>>,
}

pub(crate) struct Supervisor {
    host: Arc<Host>,
    switchboard: Arc<Switchboard>,
    /// The built-in readers of publications and subscriptions, with their domains.
    discovery: Vec<(u32, DataReader<EndpointData>)>,
    tasks: HashMap<(LinkKey, Way), Task>,
}

impl Supervisor {
    pub fn new(host: Arc<Host>, switchboard: Arc<Switchboard>) -> Result<Self, BridgeError> {
        let mut discovery = Vec::new();
        for (&domain, participant) in &host.participants {
            for reader in [participant.create_publications_reader(), participant.create_subscriptions_reader()] {
                discovery.push((domain, reader.map_err(|source| BridgeError::Join { domain, source })?));
            }
        }
        Ok(Self { host, switchboard, discovery, tasks: HashMap::new() })
    }

    pub async fn run(mut self, mut stop: watch::Receiver<bool>) {
        for (at, route) in self.switchboard.clone().routes.iter().enumerate() {
            route.names.only_topic().inspect(|topic| self.review(&(at, (*topic).to_owned())));
        }
        let inbox = self.switchboard.inbox.clone();
        loop {
            tokio::select! {
                changed = poll_fn(|context| self.poll_discovery(context)) => {
                    changed.iter().for_each(|(domain, topic)| self.review_topic(*domain, topic));
                }
                () = inbox.bell.notified() => self.read_notes(),
                _ = stop.changed() => break,
            }
        }
        self.tasks.values().for_each(|task| task.signal.stop());
        for (_, task) in self.tasks {
            let _ = task.handle.await;
        }
    }

    /// The topics whose endpoints have changed.
    fn poll_discovery(&self, context: &mut Context<'_>) -> Poll<BTreeSet<(u32, String)>> {
        let (mut changed, all) = (BTreeSet::new(), Selection::all());
        for (domain, reader) in &self.discovery {
            if let Poll::Ready(Ok(loan)) = pin!(reader.recv_loaned_async(&all)).poll(context) {
                changed.extend(loan.iter().filter_map(|one| Some((*domain, one.decode().ok()?.topic_name))));
                context.waker().wake_by_ref();
            }
        }
        if changed.is_empty() { Poll::Pending } else { Poll::Ready(changed) }
    }

    fn read_notes(&mut self) {
        let (switchboard, host) = (self.switchboard.clone(), self.host.clone());
        let notes = std::mem::take(&mut *switchboard.inbox.notes.lock());
        notes.ended.iter().for_each(|key| self.clear_away(key));
        notes.sent_to.keys().for_each(|key| self.ensure(key, Way::ToDds));
        notes.subscribed.iter().flat_map(|address| switchboard.links_of(address)).for_each(|key| self.review(&key));
        if notes.is_any_subscribed {
            for (&domain, participant) in &host.participants {
                participant.topic_names().iter().for_each(|topic| self.review_topic(domain, topic));
            }
        }
    }

    fn review_topic(&mut self, domain: u32, topic: &str) {
        self.host.ros.note_change(topic);
        for (at, route) in self.switchboard.clone().routes.iter().enumerate() {
            if route.domain == Some(domain) || route.target == Target::Domain(domain) {
                let joined = route.query.as_ref().map(Query::topics).filter(|all| all.iter().any(|one| one == topic));
                self.review(&(at, joined.map_or(topic, |all| &all[0]).to_owned()));
            }
        }
    }

    /// Starts the tasks that a link needs, and tells those that it has to look again.
    fn review(&mut self, key: &LinkKey) {
        let Some(address) = self.switchboard.address_of(key) else { return };
        let route = self.switchboard.routes[key.0].clone();
        for (way, excluded) in [(Way::FromDds, Direction::ToDds), (Way::ToDds, Direction::FromDds)] {
            let is_wanted =
                || !route.is_on_demand || way == Way::FromDds && self.host.broker.demand(&address).is_wanted();
            if !self.has_ended(key, way) || route.direction != excluded && is_wanted() && self.is_present(key) {
                self.ensure(key, way);
            }
        }
    }

    fn has_ended(&self, key: &LinkKey, way: Way) -> bool {
        self.tasks
            .get(&(key.clone(), way))
            .is_none_or(|task| task.signal.has_ended.load(SeqCst) || task.handle.is_finished())
    }

    /// Whether the route names the topic, or a peer has an endpoint of it.
    fn is_present(&self, (route, topic): &LinkKey) -> bool {
        let route = &self.switchboard.routes[*route];
        let is_routed = |domain: u32| route.domain == Some(domain) || route.target == Target::Domain(domain);
        let mut participants = self.host.participants.iter().filter(|(domain, _)| is_routed(**domain));
        route.names.only_topic().is_some()
            || participants.any(|(_, own)| own.endpoints(topic).iter().any(|one| one.participant() != own.guid()))
    }

    fn ensure(&mut self, key: &LinkKey, way: Way) {
        if !self.has_ended(key, way) {
            return self.tasks[&(key.clone(), way)].signal.tell();
        }
        let (route, Some(address)) = (&self.switchboard.routes[key.0], self.switchboard.address_of(key)) else {
            return;
        };
        let link = Link::new(&self.host, route, route.domain.unwrap_or_default(), &key.1);
        let task = match (route.target, way) {
            (Target::Domain(other), _) => {
                let other = Link::new(&self.host, route, other, &key.1);
                let (from, to) = if way == Way::FromDds { (link, other) } else { (other, link) };
                self.spawn(key, Relay::new(from, to))
            }
            (Target::Broker, Way::FromDds) => self.spawn(key, Inlet::new(link, address)),
            (Target::Broker, Way::ToDds) => {
                let gate = self.switchboard.gate(key);
                Task { gate: Some(gate.clone()), ..self.spawn(key, Outlet::new(link, address, gate)) }
            }
        };
        self.tasks.insert((key.clone(), way), task);
    }

    fn spawn(&self, key: &LinkKey, machine: impl Machine + Send + 'static) -> Task {
        let (signal, key, inbox) = (Arc::new(Signal::default()), key.clone(), self.switchboard.inbox.clone());
        let own = signal.clone();
        let handle = tokio::spawn(async move {
            turn::run(&own, machine).await;
            own.has_ended.store(true, SeqCst);
            inbox.notes.lock().ended.insert(key);
            inbox.bell.notify_one();
        });
        Task { signal, handle, gate: None }
    }

    /// Forgets a link's ended tasks, and starts them again if they were told something as they ended.
    fn clear_away(&mut self, key: &LinkKey) {
        for way in [Way::FromDds, Way::ToDds] {
            if self.has_ended(key, way)
                && let Some(Task { gate: Some(gate), .. }) = self.tasks.remove(&(key.clone(), way))
                && gate.take_use()
            {
                self.ensure(key, way);
            }
        }
        self.review(key);
    }
}

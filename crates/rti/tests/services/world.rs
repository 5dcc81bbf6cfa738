//! Nodes, the links between them, a disk, and the federates' ends of their sessions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use trunkline_fedpro::*;
use trunkline_fom::{Model, Module};
use trunkline_rti::{ClientId, Effect, Node, NodeId, Tap};

const MODEL: &str = include_str!("model.xml");
pub const FEDERATION: &str = "traffic";

pub struct Handles {
    pub vehicle: ObjectClassHandle,
    pub car: ObjectClassHandle,
    pub position: AttributeHandle,
    pub fuel: AttributeHandle,
    pub noise: AttributeHandle,
    pub doors: AttributeHandle,
    pub signal: InteractionClassHandle,
    pub alarm: InteractionClassHandle,
    pub order: InteractionClassHandle,
    pub code: ParameterHandle,
    pub level: ParameterHandle,
    pub dimensions: [DimensionHandle; 3],
    pub model: Model,
}

pub static H: LazyLock<Handles> = LazyLock::new(|| {
    let model = Model::new(&[Module::parse("model.xml", MODEL.as_bytes()).unwrap()]).unwrap();
    let (car, alarm) = (model.object_class("Vehicle.Car").unwrap(), model.interaction_class("Signal.Alarm").unwrap());
    let attribute = |name| AttributeHandle(model.attribute(car, name).unwrap().0 + 1);
    let interaction = |name| InteractionClassHandle(model.interaction_class(name).unwrap().0 + 1);
    let parameter = |name| ParameterHandle(model.parameter(alarm, name).unwrap().0 + 1);
    Handles {
        vehicle: ObjectClassHandle(model.object_class("Vehicle").unwrap().0 + 1),
        car: ObjectClassHandle(car.0 + 1),
        position: attribute("Position"),
        fuel: attribute("Fuel"),
        noise: attribute("Noise"),
        doors: attribute("Doors"),
        signal: interaction("Signal"),
        alarm: interaction("Signal.Alarm"),
        order: interaction("Order"),
        code: parameter("Code"),
        level: parameter("Level"),
        dimensions: ["X", "Y", "Z"].map(|name| DimensionHandle(model.dimension(name).unwrap().0 + 1)),
        model,
    }
});

pub const NO_TAG: Bytes = Bytes::new();

pub fn at(time: i64) -> LogicalTime {
    LogicalTime::integer(time)
}

pub fn module(name: &str, text: &str) -> FomModule {
    FomModule::File { name: name.into(), content: Bytes::copy_from_slice(text.as_bytes()) }
}

/// The model with one of its switches on.
pub fn model_with(switch: &str) -> String {
    MODEL.replace("<updateRates>", &format!("<switches><{switch} isEnabled=\"true\"/></switches><updateRates>"))
}

pub fn create(model: &str, time: &str) -> Call {
    let (modules, time_implementation) = (vec![module("model.xml", model)], Some(time.into()));
    Call::CreateFederationExecution { federation: FEDERATION.into(), modules, mim: None, time_implementation }
}

pub fn create_default() -> Call {
    create(MODEL, "HLAinteger64Time")
}

pub fn join(name: &str, modules: Vec<FomModule>) -> Call {
    let (name, federate_type) = (Some(name.into()), "driver".into());
    Call::JoinFederationExecution { name, federate_type, federation: FEDERATION.into(), modules }
}

pub fn signal(time: Option<i64>) -> Call {
    let parameters = vec![(H.code, Bytes::from_static(b"code"))];
    Call::SendInteraction { interaction: H.signal, parameters, tag: NO_TAG, time: time.map(at) }
}

pub fn update(object: ObjectInstanceHandle, attributes: &[AttributeHandle], time: Option<i64>) -> Call {
    let values = attributes.iter().map(|&attribute| (attribute, Bytes::from_static(b"value"))).collect();
    Call::UpdateAttributeValues { object, values, tag: NO_TAG, time: time.map(at) }
}

#[derive(Debug)]
pub enum Event {
    Reply(Outcome),
    Callback(Callback),
}

#[derive(Default)]
pub struct Session {
    pub node: usize,
    pub events: VecDeque<Event>,
    pub closed: bool,
    /// Calls made, and replies had.
    pub tokens: (u64, u64),
}

pub struct World {
    pub now: Instant,
    pub random: fastrand::Rng,
    pub nodes: BTreeMap<usize, Node>,
    pub links: BTreeMap<(usize, usize), VecDeque<Arc<[u8]>>>,
    /// Links that deliver nothing for now.
    pub stalled: BTreeSet<(usize, usize)>,
    pub sessions: Vec<Session>,
    pub disk: BTreeMap<String, Vec<u8>>,
    /// Saves that are not synced yet: the node, the ticket, the label and the bytes.
    pub unsynced: Vec<(usize, u64, String, Vec<u8>)>,
    pub syncs: bool,
    pub taps: Vec<(usize, Tap)>,
    pub log: Vec<String>,
}

impl World {
    pub fn new(nodes: usize, seed: u64) -> Self {
        let mut world = Self {
            now: Instant::now(),
            random: fastrand::Rng::with_seed(seed),
            nodes: BTreeMap::new(),
            links: BTreeMap::new(),
            stalled: BTreeSet::new(),
            sessions: Vec::new(),
            disk: BTreeMap::new(),
            unsynced: Vec::new(),
            syncs: true,
            taps: Vec::new(),
            log: Vec::new(),
        };
        (0..nodes).for_each(|node| world.start(node));
        world
    }

    /// Runs a scenario with three federates, first on one node, and then on a node each.
    pub fn each(scenario: impl Fn(&mut Self, [usize; 3])) {
        for nodes in [1, 3] {
            scenario(&mut Self::joined(nodes, create_default()), [0, 1, 2]);
        }
    }

    pub fn joined(nodes: usize, create: Call) -> Self {
        let mut world = Self::new(nodes, 1);
        let federates = [0, 1, 2].map(|index| world.connect(index % nodes));
        world.ok(0, create);
        federates.into_iter().zip(["a", "b", "c"]).for_each(|(it, name)| drop(world.ok(it, join(name, Vec::new()))));
        world
    }

    pub fn start(&mut self, node: usize) {
        let others: Vec<_> = self.nodes.keys().copied().collect();
        self.nodes.entry(node).or_insert(Node::new(NodeId(node as u128), self.now)).set_tap(true);
        others.into_iter().for_each(|other| self.link(node, other));
    }

    pub fn link(&mut self, a: usize, b: usize) {
        self.links.extend([(a, b), (b, a)].map(|pair| (pair, VecDeque::new())));
        for (from, to) in [(a, b), (b, a)] {
            self.input(from, |node, now| node.peer_up(now, NodeId(to as u128)));
        }
    }

    /// What is on its way is lost.
    pub fn cut(&mut self, a: usize, b: usize) {
        self.links.retain(|&pair, _| pair != (a, b) && pair != (b, a));
        for (from, to) in [(a, b), (b, a)] {
            self.input(from, |node, now| node.peer_lost(now, NodeId(to as u128)));
        }
    }

    pub fn kill(&mut self, node: usize) {
        self.nodes.remove(&node);
        self.sessions.iter_mut().filter(|session| session.node == node).for_each(|session| session.closed = true);
        self.nodes.keys().copied().collect::<Vec<_>>().into_iter().for_each(|other| self.cut(node, other));
    }

    pub fn input<T>(&mut self, index: usize, input: impl FnOnce(&mut Node, Instant) -> T) -> Option<T> {
        let result = input(self.nodes.get_mut(&index)?, self.now);
        self.take_effects(index);
        Some(result)
    }

    fn take_effects(&mut self, index: usize) {
        let mut loads = Vec::new();
        for effect in self.nodes.get_mut(&index).unwrap().drain() {
            let (client, event) = match effect {
                Effect::Reply { client, token, result } => {
                    let replies = &mut self.sessions[client.0 as usize].tokens.1;
                    assert_eq!(token, std::mem::replace(replies, token + 1), "replies come in the order of the calls");
                    (client, Event::Reply(result))
                }
                Effect::Callback { client, callback } => (client, Event::Callback(callback)),
                Effect::Shared { client, callback } => (client, Event::Callback(Callback::clone(&callback))),
                other => {
                    match other {
                        Effect::Close { client, .. } => self.sessions[client.0 as usize].closed = true,
                        Effect::Send { peer, bytes } => {
                            self.links.entry((index, peer.0 as usize)).and_modify(|link| link.push_back(bytes));
                        }
                        Effect::Store { ticket, label, state, .. } => self.unsynced.push((index, ticket, label, state)),
                        Effect::Load { ticket, label, .. } => loads.push((ticket, self.disk.get(&label).cloned())),
                        Effect::Log { text, .. } => self.log.push(text),
                        Effect::Tap { event, .. } => self.taps.push((index, event)),
                        _ => {}
                    }
                    continue;
                }
            };
            self.sessions[client.0 as usize].events.push_back(event);
        }
        for (ticket, state) in loads {
            self.input(index, |node, now| node.loaded(now, ticket, state));
        }
    }

    /// Delivers one frame on a random link, or else syncs one save. Whether there was any.
    pub fn step(&mut self) -> bool {
        let ready = self.links.iter_mut().filter(|(pair, link)| !link.is_empty() && !self.stalled.contains(pair));
        if let Some((&(from, to), link)) = self.random.choice(ready.collect::<Vec<_>>()) {
            let bytes = link.pop_front().unwrap();
            self.input(to, |node, now| node.receive(now, NodeId(from as u128), &bytes).unwrap());
        } else if let Some((index, ticket, label, state)) = self.unsynced.pop_if(|_| self.syncs) {
            self.disk.insert(label, state);
            self.input(index, |node, now| node.stored(now, ticket, Ok(())));
        } else {
            return false;
        }
        true
    }

    pub fn settle(&mut self) {
        while self.step() {}
    }

    pub fn tick(&mut self, by: Duration) {
        self.now += by;
        for index in self.nodes.keys().copied().collect::<Vec<_>>() {
            self.input(index, Node::tick);
        }
    }

    pub fn attach(&mut self, node: usize) -> usize {
        let client = self.sessions.len();
        self.sessions.push(Session { node, ..Session::default() });
        self.input(node, |node, _| node.attach(ClientId(client as u64), "host"));
        client
    }

    pub fn connect(&mut self, node: usize) -> usize {
        let client = self.attach(node);
        self.ok(client, Call::Connect { configuration: None, credentials: None });
        client
    }

    pub fn detach(&mut self, client: usize) {
        self.sessions[client].closed = true;
        self.input(self.sessions[client].node, |node, now| node.detach(now, ClientId(client as u64), "it hung up"));
    }

    /// Makes a call without waiting for its reply.
    pub fn send(&mut self, client: usize, call: Call) {
        let Session { node, tokens, .. } = &mut self.sessions[client];
        let (node, token) = (*node, std::mem::replace(&mut tokens.0, 0));
        tokens.0 = token + 1;
        self.input(node, |node, now| node.call(now, ClientId(client as u64), token, call));
    }

    #[track_caller]
    pub fn reply(&mut self, client: usize) -> Outcome {
        self.settle();
        let events = &mut self.sessions[client].events;
        match events.iter().position(|event| matches!(event, Event::Reply(_))).and_then(|at| events.remove(at)) {
            Some(Event::Reply(outcome)) => outcome,
            _ => panic!("the call has no reply"),
        }
    }

    #[track_caller]
    pub fn ok(&mut self, client: usize, call: Call) -> Reply {
        self.send(client, call);
        self.reply(client).unwrap()
    }

    #[track_caller]
    pub fn fails(&mut self, client: usize, call: Call, kind: ExceptionKind) {
        self.send(client, call);
        assert_eq!(self.reply(client).map_err(|exception| exception.kind), Err(kind));
    }

    /// The callbacks since the last look.
    pub fn take(&mut self, client: usize) -> Vec<Callback> {
        self.settle();
        let events = std::mem::take(&mut self.sessions[client].events).into_iter();
        events.filter_map(|event| if let Event::Callback(callback) = event { Some(callback) } else { None }).collect()
    }

    pub fn clear(&mut self) {
        (0..self.sessions.len()).for_each(|client| drop(self.take(client)));
    }

    pub fn publish(&mut self, client: usize, class: ObjectClassHandle, attributes: &[AttributeHandle]) {
        self.ok(client, Call::PublishObjectClassAttributes { class, attributes: attributes.into() });
    }

    pub fn subscribe(&mut self, client: usize, class: ObjectClassHandle, attributes: &[AttributeHandle]) {
        let attributes = attributes.into();
        self.ok(client, Call::SubscribeObjectClassAttributes { class, attributes, rate: None, passive: false });
    }

    pub fn register(&mut self, client: usize, class: ObjectClassHandle) -> ObjectInstanceHandle {
        let Reply::Object(object) = self.ok(client, Call::RegisterObjectInstance { class, name: None }) else {
            panic!()
        };
        object
    }

    /// All publish and subscribe to signals and to the position and fuel of vehicles, and the first registers one.
    pub fn share_vehicle(&mut self, federates: &[usize]) -> ObjectInstanceHandle {
        for &federate in federates {
            self.publish(federate, H.vehicle, &[H.position, H.fuel]);
            self.subscribe(federate, H.vehicle, &[H.position, H.fuel]);
            self.ok(federate, Call::PublishInteractionClass { interaction: H.signal });
            self.ok(federate, Call::SubscribeInteractionClass { interaction: H.signal, passive: false });
        }
        let object = self.register(federates[0], H.vehicle);
        self.clear();
        object
    }

    pub fn manage_time(&mut self, client: usize, lookahead: Option<i64>, constrained: bool) {
        if let Some(lookahead) = lookahead.map(LogicalTimeInterval::integer) {
            self.ok(client, Call::EnableTimeRegulation { lookahead });
        }
        if constrained {
            self.ok(client, Call::EnableTimeConstrained);
        }
        self.take(client);
    }
}

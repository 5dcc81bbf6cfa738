//! What one broker knows of its network, shared by all its links. It sleeps until the first link comes up, so a broker
//! that has none stores nothing and follows no subscription.
//!
//! Whoever locks it calls [`Mesh::begin`], makes changes, and ends with [`Mesh::settle`].

mod demand;
mod doubts;
mod learning;
mod notes;
mod plans;
mod ports;
mod report;
mod retiring;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;

use trunkline_broker::{Appetite, Barrier, Broker, BrokerError, Client, Note, Want};
use trunkline_message::Address;

use self::demand::OwnWants;
use self::doubts::Doubts;
pub(crate) use self::doubts::{Intake, label_of};
pub(crate) use self::notes::intake_note;
pub(crate) use self::plans::{Plan, Purpose};
use self::ports::Port;
pub(crate) use self::ports::{Mail, PortId};
pub use self::report::Wanted;
use crate::advert::{Edge, Identity, Item, Update, WantId};
use crate::frame::{Frame, Introduction};
use crate::graph::Graph;
use crate::limits::{FORGET_AFTER_MS, GRACE_MS, RETRY_MS};
use crate::topics::Topics;
use crate::{NodeId, Now};

/// Versions and epochs count up from the run, shifted by this much. Runs are milliseconds apart, so none overlap.
const RUN_SHIFT: u32 = 20;
/// The number of the item that is a broker's [`Identity`].
const IDENTITY: u64 = 0;

/// One broker's items, as last heard.
#[derive(Default)]
struct Node {
    version: u64,
    identity: Identity,
    edges: BTreeMap<u64, Arc<Edge>>,
    wants: BTreeMap<u64, Arc<Want>>,
    absent_since_ms: Option<u64>,
    /// It has been absent for longer than [`GRACE_MS`].
    is_lapsed: bool,
}

pub(crate) struct Mesh {
    broker: Arc<Broker>,
    client: Client,
    own: NodeId,
    /// The time of this start, or later than any earlier run's.
    run: u64,
    /// Passed once the id and the run are stored. `None` while the mesh sleeps.
    awake: Option<Barrier>,
    now_ms: u64,
    next_tick_ms: u64,
    /// The last version or epoch.
    last_number: u64,
    /// The last number of one of this broker's items.
    last_item: u64,
    /// This broker too.
    nodes: BTreeMap<NodeId, Node>,
    graph: Arc<Graph>,
    topics: Arc<Topics>,
    own_wants: OwnWants,
    /// The consumers by which links serve other brokers' wants.
    proxies: HashMap<WantId, Vec<(PortId, Appetite)>>,
    /// How many brokers claim each temporary destination: two while its client moves.
    mirrors: HashMap<Address, usize>,
    ports: BTreeMap<PortId, Port>,
    /// Those of the links that the configuration has this broker dial.
    lanes: Vec<String>,
    /// This broker's edges that no connector stands behind.
    abandoned_since_ms: BTreeMap<u64, u64>,
    doubts: Doubts,
    /// Frames that vouch for the log, each for one link or else for the broker that it names.
    vouching: VecDeque<(Barrier, Option<PortId>, Frame)>,
    pending: Pending,
    /// Rises with each change of the topology or of demand.
    pub revision: u64,
}

/// What [`Mesh::settle`] has to do.
#[derive(Default)]
struct Pending {
    own_items: Vec<(u64, Option<Item>)>,
    notes: Vec<Note>,
    is_graph_stale: bool,
    topics: Vec<Address>,
}

impl Mesh {
    /// `fresh_id` is used if the log has none. `waker` is woken when [`Self::tick`] has something to do.
    pub fn open(
        broker: Arc<Broker>,
        (fresh_id, urls): (u64, Vec<String>),
        waker: Waker,
        now: Now,
    ) -> Result<Self, BrokerError> {
        let mut client = broker.connect(waker, now.wall_ms);
        let stored = notes::read_self(&mut client)?;
        let (own, run) = stored.map_or((NodeId(fresh_id), now.wall_ms), |(id, run)| (id, now.wall_ms.max(run + 1)));
        let identity = Identity { name: broker.name().into(), urls };
        let mut mesh = Self {
            broker,
            client,
            own,
            run,
            awake: None,
            now_ms: now.steady_ms,
            next_tick_ms: 0,
            last_number: run << RUN_SHIFT,
            last_item: IDENTITY,
            nodes: BTreeMap::from([(own, Node { version: run << RUN_SHIFT, identity, ..Node::default() })]),
            graph: Arc::new(Graph::new(own, BTreeMap::new())),
            topics: Arc::default(),
            own_wants: OwnWants::default(),
            proxies: HashMap::new(),
            mirrors: HashMap::new(),
            ports: BTreeMap::new(),
            lanes: Vec::new(),
            abandoned_since_ms: BTreeMap::new(),
            doubts: Doubts::default(),
            vouching: VecDeque::new(),
            pending: Pending::default(),
            revision: 0,
        };
        if stored.is_some() {
            mesh.restore()?;
            mesh.awaken()?;
        }
        Ok(mesh)
    }

    /// Nothing may be said to another broker before the barrier is passed.
    pub fn awaken(&mut self) -> Result<Barrier, BrokerError> {
        if let Some(barrier) = self.awake {
            return Ok(barrier);
        }
        self.client.put_notes(vec![notes::self_note(self.own, self.run)])?;
        let barrier = *self.awake.insert(self.client.barrier()?);
        self.broker.set_router(self.topics.clone());
        self.broker.watch_wants(self.client.waker().clone());
        self.client.waker().wake_by_ref();
        self.settle();
        Ok(barrier)
    }

    pub fn introduction(&self) -> Introduction {
        Introduction { id: self.own, run: self.run, name: self.own_node().identity.name.clone() }
    }

    pub fn begin(&mut self, now: Now) {
        self.now_ms = now.steady_ms;
        self.client.begin_turn(now.wall_ms);
    }

    /// Takes up what clients have done meanwhile, tells the links, and puts all changes in force.
    pub fn settle(&mut self) {
        self.follow_own_wants();
        if !self.pending.own_items.is_empty() {
            let (version, items) = (self.next_number(), std::mem::take(&mut self.pending.own_items));
            let base = std::mem::replace(&mut self.nodes.entry(self.own).or_default().version, version);
            self.flood(&Frame::Update(Update { node: self.own, base, version, items }), None);
        }
        // Before the routes change, so that no stored message is for a broker that a restart would not know.
        if !self.pending.notes.is_empty() && self.client.put_notes(self.pending.notes.clone()).is_ok() {
            self.pending.notes.clear();
        }
        let is_graph_stale = std::mem::take(&mut self.pending.is_graph_stale);
        if is_graph_stale {
            self.redraw();
        }
        if is_graph_stale || !self.pending.topics.is_empty() {
            self.broker.reroute(&std::mem::take(&mut self.pending.topics));
        }
        self.release_ports();
        self.client.flush();
        while let Some((_, port, frame)) = self.vouching.pop_front_if(|(barrier, ..)| self.client.has_passed(*barrier))
        {
            match (port, frame) {
                (Some(port), frame) => self.send(port, &frame),
                (None, Frame::Letter(letter)) => self.post(letter),
                (None, _) => {}
            }
        }
    }

    /// Does what time brings about. Returns when to call it again, unless the mesh sleeps.
    pub fn tick(&mut self, now: Now) -> Option<u64> {
        self.awake?;
        self.begin(now);
        if self.now_ms >= self.next_tick_ms {
            self.next_tick_ms = self.now_ms + RETRY_MS;
            self.inquire();
            self.expire_absent();
            self.retire_edges();
        }
        self.settle();
        Some(self.next_tick_ms)
    }

    fn redraw(&mut self) {
        let edges = |node: &Node| node.edges.iter().map(|(id, edge)| (*id, edge.clone())).collect();
        self.graph = Arc::new(Graph::new(self.own, self.nodes.iter().map(|(id, node)| (*id, edges(node))).collect()));
        let (mut returned, mut is_anybody_back) = (Vec::new(), false);
        for (id, node) in self.nodes.iter_mut().filter(|(id, _)| **id != self.own) {
            if self.graph.reachable.contains_key(id) {
                is_anybody_back |= node.absent_since_ms.take().is_some();
                returned.extend(node.is_lapsed.then_some(*id));
            } else {
                node.absent_since_ms.get_or_insert(self.now_ms);
            }
        }
        returned.into_iter().for_each(|id| self.set_lapsed(id, false));
        let lapsed: BTreeSet<_> = self.nodes.iter().filter(|(_, node)| node.is_lapsed).map(|(id, _)| *id).collect();
        self.topics.follow(self.graph.clone(), lapsed);
        self.ports.values_mut().for_each(Port::outdate);
        self.revision += 1;
        if is_anybody_back {
            self.inquire();
        }
    }

    fn expire_absent(&mut self) {
        let absent =
            self.nodes.iter().filter_map(|(id, node)| Some((*id, self.now_ms.saturating_sub(node.absent_since_ms?))));
        let absent: Vec<_> = absent.collect();
        for (id, _) in absent.iter().filter(|(_, absence_ms)| *absence_ms >= GRACE_MS) {
            self.pending.is_graph_stale |= !self.nodes[id].is_lapsed;
            self.set_lapsed(*id, true);
        }
        // One that is awaited may lie behind any of the others.
        if absent.iter().any(|(_, absence_ms)| *absence_ms >= FORGET_AFTER_MS)
            && !absent.iter().any(|(id, _)| self.is_awaited(*id))
        {
            absent
                .iter()
                .filter(|(_, absence_ms)| *absence_ms >= FORGET_AFTER_MS)
                .for_each(|(id, _)| self.drop_node(*id));
        }
    }

    fn own_node(&self) -> &Node {
        &self.nodes[&self.own]
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn next_item(&mut self) -> u64 {
        self.last_item += 1;
        self.last_item
    }

    /// Changes one of this broker's items. The others are told when the mesh settles.
    fn publish(&mut self, id: u64, item: Option<Item>) {
        self.set_item(self.own, id, item.clone());
        self.pending.own_items.push((id, item));
    }
}

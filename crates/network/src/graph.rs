//! The network at one moment, and the shortest paths through it from this broker.
//!
//! The rest of a shortest path is one for the next broker too, so a message that each sends on in this way comes
//! nearer with every link.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_message::Address;

use crate::NodeId;
use crate::advert::Edge;
use crate::limits::PATHS_CACHED_MAX;

/// The start of the way to a broker.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Path {
    /// The number of this broker's edge.
    pub edge: u64,
    pub hops: u32,
}

pub(crate) type Paths = BTreeMap<NodeId, Path>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Links {
    Up,
    /// Those that are down too.
    Known,
}

type Edges = BTreeMap<NodeId, Vec<(u64, Arc<Edge>)>>;
type Cache = HashMap<(Option<Address>, Links), Arc<Paths>>;

pub(crate) struct Graph {
    own: NodeId,
    edges: Edges,
    /// The edges that forward something statically, each with the broker that it leaves.
    statics: Vec<(NodeId, Arc<Edge>)>,
    /// Whether paths differ between destinations.
    pub is_selective: bool,
    /// For control frames, which cross every link both ways.
    pub reachable: Paths,
    cache: Mutex<Cache>,
}

impl Graph {
    pub fn new(own: NodeId, edges: Edges) -> Self {
        let all = || edges.iter().flat_map(|(from, edges)| edges.iter().map(|(_, edge)| (*from, edge.clone())));
        let statics = all().filter(|(_, edge)| !edge.statics().is_empty()).collect();
        let is_selective = all().any(|(_, edge)| edge.is_selective());
        let reachable = search(own, &edges, u32::MAX, |edge| edge.is_up);
        Self { own, edges, statics, is_selective, reachable, cache: Mutex::default() }
    }

    /// The paths that a destination's messages may take. Unless the graph is selective, any destination gives the same.
    pub fn paths(&self, destination: &Address, links: Links) -> Arc<Paths> {
        let (key, mut cache) = ((self.is_selective.then(|| destination.clone()), links), self.cache.lock());
        if cache.len() >= PATHS_CACHED_MAX {
            cache.clear();
        }
        cache.entry(key).or_insert_with(|| Arc::new(self.find_paths(destination, links))).clone()
    }

    pub fn leads(&self, edge: u64, to: NodeId, destination: &Address) -> bool {
        self.paths(destination, Links::Up).get(&to).is_some_and(|path| path.edge == edge)
    }

    /// The brokers that get a topic's messages whether or not they have subscribers.
    pub fn static_targets(&self, topic: &Address) -> impl Iterator<Item = NodeId> {
        self.statics.iter().filter(|(_, edge)| edge.is_static(topic)).map(|(_, edge)| edge.to)
    }

    /// Whether static forwarding would bring a queue's messages back here from `start`.
    pub fn returns_statically(&self, start: NodeId, queue: &Address) -> bool {
        let (mut seen, mut to_visit) = (BTreeSet::new(), vec![start]);
        while let Some(at) = to_visit.pop() {
            let onward = self.statics.iter().filter(|(from, edge)| *from == at && edge.is_static(queue));
            to_visit.extend(onward.map(|(_, edge)| edge.to).filter(|to| seen.insert(*to)));
        }
        seen.contains(&self.own)
    }

    /// A path may be no longer than the least TTL on it, so there is one search for each TTL in use.
    fn find_paths(&self, destination: &Address, links: Links) -> Paths {
        let ttl = |edge: &Edge| edge.terms.as_ref().and_then(|terms| terms.ttl).unwrap_or(u32::MAX);
        let ttls: BTreeSet<_> = self.edges.values().flatten().map(|(_, edge)| ttl(edge)).collect();
        let mut paths = Paths::new();
        for hops_max in ttls {
            let is_usable = |edge: &Edge| {
                (edge.is_up || links == Links::Known) && ttl(edge) >= hops_max && edge.carries(destination)
            };
            for (node, path) in search(self.own, &self.edges, hops_max, is_usable) {
                paths.entry(node).or_insert(path);
            }
        }
        paths
    }
}

fn search(own: NodeId, edges: &Edges, hops_max: u32, is_usable: impl Fn(&Edge) -> bool) -> Paths {
    let (mut paths, mut frontier) = (Paths::new(), VecDeque::from([(own, None::<Path>)]));
    while let Some((at, so_far)) = frontier.pop_front() {
        for (id, edge) in edges.get(&at).into_iter().flatten() {
            let path = so_far.map_or(Path { edge: *id, hops: 1 }, |path| Path { hops: path.hops + 1, ..path });
            if path.hops <= hops_max && edge.to != own && !paths.contains_key(&edge.to) && is_usable(edge) {
                paths.insert(edge.to, path);
                frontier.push_back((edge.to, Some(path)));
            }
        }
    }
    paths
}

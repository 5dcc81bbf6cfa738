//! What others may read of the mesh.

use trunkline_broker::{Want, WantKind, is_wildcard};

use super::{Mesh, Node};
use crate::graph::Links;
use crate::{BrokerReport, EdgeReport, NodeId};

/// Something that this broker, or one that it can send to, wants.
#[derive(Debug, Clone, PartialEq)]
pub struct Wanted {
    pub id: (NodeId, u64),
    pub want: Want,
    /// 0 for this broker's own.
    pub hops: u32,
}

impl Mesh {
    /// Durable subscriptions count even while their brokers cannot be reached.
    pub fn demand(&self) -> Vec<Wanted> {
        let mut demand = Vec::new();
        for (node, known) in &self.nodes {
            for (id, want) in &known.wants {
                let links = if want.kind == WantKind::Durable { Links::Known } else { Links::Up };
                let path = || self.graph.paths(&want.destination, links).get(node).map(|path| path.hops);
                // Paths for a pattern may differ from one of its destinations to the next.
                let any_path = || self.graph.reachable.get(node).filter(|_| is_wildcard(&want.destination.name));
                let hops = if *node == self.own { Some(0) } else { path().or_else(|| Some(any_path()?.hops)) };
                demand.extend(hops.map(|hops| Wanted { id: (*node, *id), want: Want::clone(want), hops }));
            }
        }
        demand
    }

    /// This broker comes first.
    pub fn brokers(&self) -> Vec<BrokerReport> {
        let mut brokers: Vec<_> = self.nodes.iter().map(|(id, node)| self.describe(*id, node)).collect();
        brokers.sort_by_cached_key(|broker| (broker.hops != Some(0), broker.name.clone()));
        brokers
    }

    /// The brokers that have this name or id, each with whether it can be reached.
    pub fn find(&self, name: &str) -> Vec<(NodeId, bool)> {
        let named = self.nodes.iter().filter(|(id, node)| node.identity.name == name || id.to_string() == name);
        named.map(|(id, node)| (*id, node.absent_since_ms.is_none())).collect()
    }

    fn describe(&self, id: NodeId, node: &Node) -> BrokerReport {
        let hops = if id == self.own { Some(0) } else { self.graph.reachable.get(&id).map(|path| path.hops) };
        let edges = node.edges.values().filter(|edge| self.nodes.contains_key(&edge.to));
        BrokerReport {
            id: id.to_string(),
            name: node.identity.name.clone(),
            urls: node.identity.urls.clone(),
            reachable: hops.is_some(),
            hops,
            subscriptions: node.wants.values().filter(|want| want.kind != WantKind::Temporary).count() as u64,
            waiting_messages: self.broker.trunk_depth(id.0),
            unsettled_messages: self.doubts.message_count(id),
            links: edges
                .map(|edge| EdgeReport {
                    to: edge.to.to_string(),
                    // A broker that has died has not said so.
                    up: edge.is_up && hops.is_some(),
                    forwards: edge.terms.is_some(),
                })
                .collect(),
        }
    }
}

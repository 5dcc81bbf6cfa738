//! Gives up links whose connectors have been removed. A link that is down still counts as a way for topics' messages,
//! which would pile up for ever behind one that nobody will dial again.

use super::Mesh;
use crate::advert::{ACCEPTED, DIALLED, Edge};
use crate::limits::GRACE_MS;

impl Mesh {
    /// Names the links that this broker dials. A lane that ends in `/` stands for all that begin with it.
    pub fn set_lanes(&mut self, lanes: Vec<String>) {
        self.lanes = lanes;
    }

    /// The wait lets a connector that was only changed make its new link first.
    pub(super) fn retire_edges(&mut self) {
        let abandoned = self.own_node().edges.iter().filter(|(_, edge)| self.is_abandoned(edge));
        let since = |id: &u64| self.abandoned_since_ms.get(id).copied().unwrap_or(self.now_ms);
        self.abandoned_since_ms = abandoned.map(|(id, _)| (*id, since(id))).collect();
        let due = self.abandoned_since_ms.iter().filter(|(_, since_ms)| self.now_ms >= **since_ms + GRACE_MS);
        due.map(|(id, _)| *id).collect::<Vec<_>>().into_iter().for_each(|id| self.publish(id, None));
    }

    /// The way to a broker that cannot be reached is kept, since it may have moved. An operator can forget it.
    fn is_abandoned(&self, edge: &Edge) -> bool {
        if edge.is_up || !self.graph.reachable.contains_key(&edge.to) {
            return false;
        }
        match edge.lane.strip_prefix(DIALLED) {
            Some(lane) => !self.lanes.iter().any(|it| it == lane || (it.ends_with('/') && lane.starts_with(it))),
            None => {
                !self.nodes.get(&edge.to).into_iter().flat_map(|peer| peer.edges.values()).any(|back| {
                    back.to == self.own && back.lane.strip_prefix(DIALLED) == edge.lane.strip_prefix(ACCEPTED)
                })
            }
        }
    }
}

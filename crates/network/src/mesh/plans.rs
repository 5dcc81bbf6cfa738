//! The consumers that each link has to have: one for each want, and each trunk, whose path begins with that link.

use std::sync::Arc;

use trunkline_broker::{Rank, Sieve, Subscribe, Want, WantKind, is_wildcard};
use trunkline_message::Address;

use super::{Mesh, PortId};
use crate::NodeId;
use crate::advert::WantId;
use crate::frame::Demand;
use crate::graph::Links;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    Queue(Demand),
    Trunk(NodeId),
}

#[derive(Clone)]
pub(crate) struct Plan {
    /// `None` for a trunk.
    pub want: Option<Arc<Want>>,
    priority: i32,
    /// The broker that it leads to.
    to: NodeId,
    /// It holds for one graph.
    pub sieve: Option<Sieve>,
}

impl Plan {
    /// Whether a consumer that was made for one serves the other too.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.want, self.priority) == (&other.want, other.priority) && self.sieve.is_none() && other.sieve.is_none()
    }

    pub fn request(&self, want: &Want) -> Subscribe {
        Subscribe {
            selector: want.selector.clone(),
            exclusive: want.kind == WantKind::Exclusive,
            priority: self.priority,
            sieve: self.sieve.clone(),
            is_remote: true,
            rank: want.rank.or(Some(Rank::lowest(self.to.0))),
            ..Subscribe::new(want.destination.clone(), 0)
        }
    }
}

impl Mesh {
    /// Tells the links of a queue's want that has come or gone.
    pub(super) fn order(&mut self, id: WantId, want: Option<&Arc<Want>>) {
        let current = self.ports.iter().filter(|(_, port)| port.is_current());
        let orders: Vec<_> =
            current.map(|(at, port)| (*at, want.and_then(|it| self.plan_want(port.edge, id.0, it)))).collect();
        for (port, plan) in orders {
            let is_concerned = plan.is_some() || want.is_none();
            self.ports.get_mut(&port).filter(|_| is_concerned).into_iter().for_each(|port| {
                port.order(Purpose::Queue(Demand::Want(id)), plan.clone());
            });
        }
    }

    pub(super) fn plan_all(&self, port: PortId) -> Vec<(Purpose, Option<Plan>)> {
        let (edge, mut plans) = (self.ports[&port].edge, Vec::new());
        for (id, node) in self.nodes.iter().filter(|(id, _)| self.graph.reachable.contains_key(id)) {
            plans.push((Purpose::Trunk(*id), self.plan(edge, *id, None)));
            let queues =
                node.wants.iter().filter(|(_, it)| !it.destination.kind.is_topic() && it.kind != WantKind::Temporary);
            plans.extend(
                queues.map(|(at, want)| (Purpose::Queue(Demand::Want((*id, *at))), self.plan_want(edge, *id, want))),
            );
        }
        let statics = self.own_node().edges.get(&edge).into_iter().flat_map(|edge| edge.statics());
        for pattern in statics.filter(|pattern| !pattern.kind.is_topic()) {
            plans.push((Purpose::Queue(Demand::Static(pattern.clone())), self.plan_static(edge, pattern)));
        }
        plans.retain(|(_, plan)| plan.is_some());
        plans
    }

    fn plan_want(&self, edge: u64, node: NodeId, want: &Arc<Want>) -> Option<Plan> {
        let queue = Some(&want.destination).filter(|queue| !is_wildcard(&queue.name));
        let (link, graph) = (self.own_node().edges.get(&edge)?, &self.graph);
        // The link takes all of such a queue anyway, and brings it to the other broker's routes.
        if queue.is_some_and(|queue| link.is_static(queue) && !graph.returns_statically(link.to, queue)) {
            return None;
        }
        Some(Plan { want: Some(want.clone()), ..self.plan(edge, node, queue)? })
    }

    /// With no one destination, and links that have filters, each message is asked which way it goes.
    fn plan(&self, edge: u64, node: NodeId, destination: Option<&Address>) -> Option<Plan> {
        let terms = self.own_node().edges.get(&edge)?.terms.as_ref()?;
        if destination.is_none() && self.graph.is_selective {
            let (graph, hops) = (self.graph.clone(), self.graph.reachable.get(&node)?.hops);
            let sieve = Sieve::new(move |_, destination| graph.leads(edge, node, destination));
            return Some(Plan { want: None, priority: terms.priority(hops), to: node, sieve: Some(sieve) });
        }
        let paths = self.graph.paths(destination.unwrap_or(&Address::queue("any")), Links::Up);
        let path = paths.get(&node).filter(|path| path.edge == edge)?;
        Some(Plan { want: None, priority: terms.priority(path.hops), to: node, sieve: None })
    }

    fn plan_static(&self, edge: u64, pattern: &Address) -> Option<Plan> {
        let (graph, edge) = (self.graph.clone(), self.own_node().edges.get(&edge)?.clone());
        let (priority, to) = (edge.terms.as_ref()?.priority(1), edge.to);
        let sieve = Sieve::new(move |_, queue| edge.is_static(queue) && !graph.returns_statically(edge.to, queue));
        let want = Want {
            destination: pattern.clone(),
            selector: None,
            kind: WantKind::Consumer,
            rank: None,
            via: Vec::new(),
        };
        Some(Plan { want: Some(Arc::new(want)), priority, to, sieve: Some(sieve) })
    }
}

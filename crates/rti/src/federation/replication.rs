//! Keeps replicas in step over links that are ordered, but independent of each other.
//!
//! Two rules give causal order. A message waits until the operations that its sender had seen are applied. An
//! operation waits until the messages that its proposer had sent are delivered. Those were sent before the operation
//! had a place in the order, so they wait only for earlier operations, and the rules cannot deadlock.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use trunkline_fedpro::*;

use super::{Caller, Federation, Operation, Proposal};
use crate::limits::{LINK_BYTES_MAX, LINK_WAIT};
use crate::management::Invocation;
use crate::messages::{Message, Target};
use crate::wire::{Body, Frame};
use crate::{ClientId, NodeId, Tap, exception};

pub(crate) struct Replica {
    /// The index of the last operation applied.
    pub applied: u64,
    /// The nodes that hold a replica, with the index of the operation that added each.
    pub nodes: BTreeMap<NodeId, u64>,
    /// Operations that are ordered but not applied, with the size of their frames.
    ordered: VecDeque<(Proposal, usize)>,
    links: BTreeMap<NodeId, Link>,
    /// The size of `ordered`, and of the messages that the links hold.
    held_bytes: usize,
    /// This node's proposals for clients, which come back in this order.
    outstanding: VecDeque<Outstanding>,
    /// Since when the next operation has been waiting with no progress: `applied`, and the awaited link's count.
    stalled: Option<(Instant, (u64, u64))>,
}

pub(crate) struct Outstanding {
    pub client: ClientId,
    pub caller: Caller,
    pub invocation: Option<Invocation>,
}

#[derive(Default)]
struct Link {
    sent: u64,
    delivered: u64,
    held: VecDeque<Held>,
    /// The coordinator has been told that it is broken.
    reported: bool,
}

struct Held {
    seen: u64,
    message: Message,
    targets: Vec<Target>,
    bytes: usize,
}

impl Replica {
    pub fn new(applied: u64, nodes: BTreeMap<NodeId, u64>) -> Self {
        let (ordered, links, outstanding) = Default::default();
        Self { applied, nodes, ordered, links, held_bytes: 0, outstanding, stalled: None }
    }

    /// Whether a node that had seen the operation `seen` knew of `node` as it is now, and not an earlier replica.
    fn knew(&self, node: NodeId, seen: u64) -> bool {
        self.nodes.get(&node).is_some_and(|&added| seen >= added)
    }

    fn removal_is_ordered(&self, node: NodeId) -> bool {
        self.ordered.iter().any(|(later, _)| matches!(later.operation, Operation::RemoveNode(gone) if gone == node))
    }

    /// The node whose messages the next operation is waiting for. Nobody waits for a node that is to be removed.
    fn awaited(&self, here: NodeId) -> Option<NodeId> {
        let (next, _) = self.ordered.front()?;
        let (_, sent) = next.counts.iter().find(|&&(node, _)| node == here && self.knew(here, next.seen))?;
        let delivered = self.links.get(&next.node).map_or(0, |link| link.delivered);
        (delivered < *sent && !self.removal_is_ordered(next.node)).then_some(next.node)
    }
}

impl Federation {
    /// Whether the client's next call must wait, so as to follow what it has done.
    pub fn is_busy(&self, client: ClientId) -> bool {
        self.replica.outstanding.iter().any(|outstanding| outstanding.client == client)
    }

    /// Proposes what the RTI does of itself, or for a federate of this node. `run` applies it.
    pub fn submit(&mut self, federate: Option<FederateHandle>, operation: Operation) {
        match federate.and_then(|federate| self.out.client(federate)) {
            Some(client) => self.submit_call(client, Caller::Rti, None, operation),
            None => self.propose(None, operation),
        }
    }

    pub fn submit_call(&mut self, client: ClientId, caller: Caller, invocation: Option<Invocation>, op: Operation) {
        self.replica.outstanding.push_back(Outstanding { client, caller, invocation });
        self.propose(Some(client), op);
    }

    fn propose(&mut self, client: Option<ClientId>, operation: Operation) {
        let links = self.replica.links.iter().filter(|(_, link)| link.sent > 0);
        let counts = links.map(|(&node, link)| (node, link.sent)).collect();
        let timestamps = std::mem::take(&mut self.unreported).into_iter().collect();
        let proposal = Proposal { node: self.here, client, seen: self.replica.applied, counts, timestamps, operation };
        if self.coordinates() {
            self.order(proposal);
        } else {
            self.send(self.id.coordinator, Body::Propose(Cow::Owned(proposal)));
        }
    }

    fn order(&mut self, proposal: Proposal) {
        if self.replica.nodes.len() > 1 {
            let index = self.replica.applied + self.replica.ordered.len() as u64 + 1;
            let bytes = Frame::Federation(self.id, Body::Apply { index, proposal: Cow::Borrowed(&proposal) }).bytes();
            let others = self.replica.nodes.keys().filter(|&&node| node != self.here);
            self.out.frames.extend(others.map(|&node| (node, bytes.clone())));
        }
        self.replica.ordered.push_back((proposal, 0));
    }

    fn send(&mut self, node: NodeId, body: Body<'_>) {
        self.out.frames.push((node, Frame::Federation(self.id, body).bytes()));
    }

    pub fn send_data(&mut self, node: NodeId, message: &Message, targets: &[Target]) {
        // The federates of a removed node leave one by one. Counting for it would stall the replica that it gets next.
        if !self.replica.nodes.contains_key(&node) {
            return;
        }
        self.replica.links.entry(node).or_default().sent += 1;
        let (message, targets) = (Cow::Borrowed(message), Cow::Borrowed(targets));
        self.send(node, Body::Data { seen: self.replica.applied, message, targets });
    }

    pub fn receive(&mut self, peer: NodeId, body: Body<'_>, bytes: usize) {
        let (coordinates, replica) = (self.coordinates(), &mut self.replica);
        match body {
            Body::Propose(proposal) if coordinates && replica.knew(peer, proposal.seen) => {
                self.order(proposal.into_owned());
            }
            Body::Apply { index, proposal } if peer == self.id.coordinator => {
                if index != replica.applied + replica.ordered.len() as u64 + 1 {
                    return self.abandon("frames from the coordinating process were lost");
                }
                if matches!(proposal.operation, Operation::RemoveNode(node) if node == self.here) {
                    return self.abandon("another process of the federation cannot reach this one");
                }
                replica.held_bytes += bytes;
                replica.ordered.push_back((proposal.into_owned(), bytes));
            }
            Body::Data { seen, message, targets } if replica.knew(self.here, seen) => {
                let held = Held { seen, message: message.into_owned(), targets: targets.into_owned(), bytes };
                replica.held_bytes += bytes;
                replica.links.entry(peer).or_default().held.push_back(held);
            }
            Body::Unreachable { node, seen } if coordinates && replica.knew(peer, seen) && replica.knew(node, seen) => {
                let keep_peer = self.state.has_federates_on(peer) || !self.state.has_federates_on(node);
                self.submit(None, Operation::RemoveNode(if keep_peer && node != self.here { node } else { peer }));
            }
            Body::Dropped { seen }
                if coordinates && (replica.knew(peer, seen) || !replica.nodes.contains_key(&peer)) =>
            {
                self.add_node(peer);
            }
            _ => {}
        }
        if self.replica.held_bytes > LINK_BYTES_MAX {
            self.abandon("too much is waiting for a slow link to another process");
        }
    }

    /// Applies and delivers all that no longer has to wait.
    pub fn run(&mut self) {
        while !self.ended {
            if self.replica.held_bytes > 0 {
                self.deliver_held();
            }
            if self.replica.awaited(self.here).is_some() {
                return;
            }
            let Some((proposal, bytes)) = self.replica.ordered.pop_front() else {
                if self.settle_management() {
                    continue;
                }
                return;
            };
            self.replica.held_bytes -= bytes;
            self.replica.applied += 1;
            let own = proposal.node == self.here && proposal.client.is_some();
            let outstanding = if own { self.replica.outstanding.pop_front() } else { None };
            self.apply(proposal, outstanding);
        }
    }

    fn deliver_held(&mut self) {
        loop {
            let replica = &mut self.replica;
            let due = |held: &mut Held| held.seen <= replica.applied;
            let next = replica.links.iter_mut().find_map(|(&node, link)| Some((node, link.held.pop_front_if(due)?)));
            let Some((node, held)) = next else { return };
            replica.held_bytes -= held.bytes;
            // Grants no longer wait for a node that is to be removed, so what it sent may be too late.
            if replica.knew(node, held.seen) && !replica.removal_is_ordered(node) {
                replica.links.entry(node).or_default().delivered += 1;
                let message = Arc::new(held.message);
                held.targets.into_iter().for_each(|target| self.accept(&message, target, true));
            }
        }
    }

    /// At the coordinator: gives `node` a new replica, in place of any that it had.
    pub fn add_node(&mut self, node: NodeId) {
        self.lose_link(node);
        self.run();
        self.submit(None, Operation::AddNode(node));
    }

    pub(super) fn apply_add_node(&mut self, node: NodeId) {
        self.replica.nodes.insert(node, self.replica.applied);
        if self.coordinates() {
            let bytes = Frame::Snapshot(Box::new(self.snapshot())).bytes();
            self.out.frames.push((node, bytes));
        }
    }

    pub(super) fn apply_remove_node(&mut self, node: NodeId) {
        self.replica.nodes.remove(&node);
        if let Some(link) = self.replica.links.get_mut(&node) {
            // What it holds may be from the node's next replica.
            *link = Link { held: std::mem::take(&mut link.held), ..Link::default() };
            if link.held.is_empty() {
                self.replica.links.remove(&node);
            }
        }
        self.lose_federates_of(node);
    }

    /// Frames to or from `node` may have been lost.
    pub fn lose_link(&mut self, node: NodeId) {
        if node == self.id.coordinator {
            self.abandon("the process that coordinated the federation is lost");
        } else if self.coordinates() && self.replica.nodes.contains_key(&node) {
            self.submit(None, Operation::RemoveNode(node));
        } else if self.replica.links.contains_key(&node) || self.needs_link(node) {
            self.report_unreachable(node);
        }
    }

    pub fn needs_link(&self, node: NodeId) -> bool {
        node != self.here && self.state.has_federates_on(node) && !self.seats.is_empty()
    }

    /// Gives up on counted messages that do not come, which would otherwise stop this replica for ever.
    pub(super) fn tick_links(&mut self) {
        let replica = &mut self.replica;
        let stalled = replica.stalled.take();
        let Some(node) = replica.awaited(self.here) else { return };
        let progress = (replica.applied, replica.links.get(&node).map_or(0, |link| link.delivered));
        let since = stalled.filter(|&(_, then)| then == progress).map_or(self.now, |(since, _)| since);
        replica.stalled = Some((since, progress));
        if self.now >= since + LINK_WAIT {
            self.report_unreachable(node);
        }
    }

    fn report_unreachable(&mut self, node: NodeId) {
        if self.replica.nodes.contains_key(&node)
            && !std::mem::replace(&mut self.replica.links.entry(node).or_default().reported, true)
        {
            self.send(self.id.coordinator, Body::Unreachable { node, seen: self.replica.applied });
        }
    }

    /// Drops this replica, and with it the federates of this node.
    pub fn abandon(&mut self, reason: &str) {
        if !self.seats.is_empty() {
            self.out.log(format!("{} federates are lost: {reason}", self.seats.len()));
        }
        self.seats.keys().for_each(|&federate| self.out.close(federate, reason));
        self.send(self.id.coordinator, Body::Dropped { seen: self.replica.applied });
        self.end();
    }

    pub fn end(&mut self) {
        self.ended = true;
        for Outstanding { client, caller, .. } in std::mem::take(&mut self.replica.outstanding) {
            let outcome = match self.out.federate(client) {
                Some(_) => exception!(NotConnected, "the federation {} is lost", self.name),
                None => exception!(FederationExecutionDoesNotExist, "the federation {} has ended", self.name),
            };
            self.answer(client, caller, None, Err(outcome), self.out.effects.len());
        }
        self.out.tap(|| Tap::Ended);
    }
}

//! The links to other processes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use super::Node;
use crate::federation::{Federation, Snapshot};
use crate::limits::{FEDERATIONS_MAX, LINK_BYTES_MAX, LINK_WAIT};
use crate::wire::{self, Body, Frame, LINK_VERSION};
use crate::{Effect, LinkError, NodeId};

#[derive(Default)]
pub(super) struct Peers {
    up: BTreeSet<NodeId>,
    /// Processes that this one needs, and whose links are not up. A coordinator may find a process before we do.
    awaited: BTreeMap<NodeId, Awaited>,
    /// For lost coordinators, in case they come back and still count on this node's federates. The latest are kept.
    farewells: VecDeque<(NodeId, Arc<[u8]>)>,
}

struct Awaited {
    since: Instant,
    frames: Vec<Arc<[u8]>>,
    bytes: usize,
}

impl Peers {
    pub fn up(&self) -> BTreeSet<NodeId> {
        self.up.clone()
    }

    pub fn send(&mut self, now: Instant, peer: NodeId, bytes: Arc<[u8]>, effects: &mut Vec<Effect>) {
        if self.up.contains(&peer) {
            return effects.push(Effect::Send { peer, bytes });
        }
        let awaited = self.await_link(now, peer);
        awaited.bytes += bytes.len();
        if awaited.bytes <= LINK_BYTES_MAX {
            awaited.frames.push(bytes);
        }
    }

    fn await_link(&mut self, now: Instant, peer: NodeId) -> &mut Awaited {
        self.awaited.entry(peer).or_insert(Awaited { since: now, frames: Vec::new(), bytes: 0 })
    }
}

impl Node {
    /// What this node sends to `peer` from now on will reach it.
    pub fn peer_up(&mut self, now: Instant, peer: NodeId) {
        self.now = now;
        if self.peers.awaited.get(&peer).is_some_and(|awaited| awaited.bytes > LINK_BYTES_MAX) {
            self.peer_lost(now, peer);
        }
        if peer == self.id || !self.peers.up.insert(peer) {
            return;
        }
        // Federations first, so that a yield that has been waiting follows them.
        self.with_each(|federation| {
            if federation.coordinates() {
                federation.add_node(peer);
            }
        });
        let (farewells, others) = self.peers.farewells.drain(..).partition(|&(node, _)| node == peer);
        self.peers.farewells = others;
        let waiting = self.peers.awaited.remove(&peer).into_iter().flat_map(|awaited| awaited.frames);
        let frames = VecDeque::into_iter(farewells).map(|(_, bytes)| bytes).chain(waiting);
        self.effects.extend(frames.map(|bytes| Effect::Send { peer, bytes }));
        self.claim_from(peer);
        self.resume();
    }

    /// The process is gone, or frames to or from it have been lost. It may come up again.
    pub fn peer_lost(&mut self, now: Instant, peer: NodeId) {
        self.now = now;
        self.peers.up.remove(&peer);
        self.peers.awaited.remove(&peer);
        self.claims.lose(peer);
        self.with_each(|federation| federation.lose_link(peer));
        let parting = self.peers.awaited.remove(&peer).into_iter().flat_map(|awaited| awaited.frames);
        let is_farewell = |bytes: &Arc<[u8]>| {
            matches!(wire::decode(LINK_VERSION, bytes), Ok(Frame::Federation(_, Body::Dropped { .. })))
        };
        self.peers.farewells.extend(parting.filter(is_farewell).map(|bytes| (peer, bytes)));
        let excess = self.peers.farewells.len().saturating_sub(FEDERATIONS_MAX);
        self.peers.farewells.drain(..excess);
        self.resume();
    }

    /// Takes one frame. After an error the peer counts as lost.
    pub fn receive(&mut self, now: Instant, peer: NodeId, bytes: &[u8]) -> Result<(), LinkError> {
        self.now = now;
        let taken = wire::decode(LINK_VERSION, bytes).and_then(|frame| {
            match frame {
                Frame::Claim { name, ticket } => self.claimed(peer, name, ticket),
                Frame::Yield { ticket } => self.claims.yielded(peer, ticket),
                Frame::Unclaim { name } => self.claims.withdrawn(peer, name),
                Frame::Snapshot(snapshot) => self.learn(*snapshot)?,
                Frame::Federation(id, body) => {
                    self.with(id, |federation| federation.receive(peer, body, bytes.len()));
                }
            }
            Ok(())
        });
        match taken {
            Ok(()) => self.resume(),
            Err(_) => self.peer_lost(now, peer),
        }
        taken
    }

    fn learn(&mut self, snapshot: Snapshot<'_>) -> Result<(), LinkError> {
        self.with(snapshot.id, |old| old.abandon("the coordinating process had given this one up"));
        let federation = Federation::from_snapshot(snapshot, self.id, self.now);
        self.install(federation.map_err(|exception| LinkError::Damaged(exception.to_string()))?);
        Ok(())
    }

    pub(super) fn send(&mut self, peer: NodeId, frame: &Frame<'_>) {
        self.peers.send(self.now, peer, frame.bytes(), &mut self.effects);
    }

    pub(super) fn tick_peers(&mut self) {
        for federation in self.federations.values() {
            for &node in federation.replica.nodes.keys() {
                if !self.peers.up.contains(&node) && federation.needs_link(node) {
                    self.peers.await_link(self.now, node);
                }
            }
        }
        let overdue = |awaited: &Awaited| self.now >= awaited.since + LINK_WAIT || awaited.bytes > LINK_BYTES_MAX;
        let lost: Vec<NodeId> =
            self.peers.awaited.iter().filter(|(_, it)| overdue(it)).map(|(&node, _)| node).collect();
        lost.into_iter().for_each(|peer| self.peer_lost(self.now, peer));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_wait_for_a_link_up_to_512_mb() {
        let megabyte: Arc<[u8]> = vec![0; 1 << 20].into();
        for (excess, expected) in [(0, 512), (1, 0)] {
            let (now, peer) = (Instant::now(), NodeId(2));
            let mut node = Node::new(NodeId(1), now);
            for frame in std::iter::repeat_n(megabyte.clone(), 512).chain([vec![0; excess].into()]) {
                node.peers.send(now, peer, frame, &mut node.effects);
            }
            node.peer_up(now, peer);
            let sent =
                node.drain().filter(|effect| matches!(effect, Effect::Send { bytes, .. } if bytes.len() == 1 << 20));
            assert_eq!(sent.count(), expected);
        }
    }
}

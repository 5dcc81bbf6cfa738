//! Lets only one process create a federation of a name.
//!
//! A process claims the name from all its peers, and creates it once each has yielded. A peer yields at once, unless
//! it claims the same name and has the lower id: then it yields after it has sent the federation that it created.

use std::collections::{BTreeMap, BTreeSet};

use super::Node;
use crate::NodeId;
use crate::wire::Frame;

#[derive(Default)]
pub(super) struct Claims {
    own: BTreeMap<String, Claim>,
    /// With the ticket, while this node has yet to yield.
    foreign: BTreeMap<(String, NodeId), Option<u64>>,
}

struct Claim {
    ticket: u64,
    awaited: BTreeSet<NodeId>,
}

impl Claims {
    pub fn is_claimed(&self, name: &str) -> bool {
        self.own.contains_key(name) || self.foreign.keys().any(|(claimed, _)| claimed == name)
    }

    pub fn yielded(&mut self, peer: NodeId, ticket: u64) {
        for claim in self.own.values_mut().filter(|claim| claim.ticket == ticket) {
            claim.awaited.remove(&peer);
        }
    }

    pub fn withdrawn(&mut self, peer: NodeId, name: String) {
        self.foreign.remove(&(name, peer));
    }

    pub fn lose(&mut self, peer: NodeId) {
        self.foreign.retain(|&(_, claimant), _| claimant != peer);
        for claim in self.own.values_mut() {
            claim.awaited.remove(&peer);
        }
    }
}

impl Node {
    /// Whether this node may create the federation now. If not, it has begun to find out.
    pub(super) fn claim(&mut self, name: &str) -> bool {
        if let Some(claim) = self.claims.own.get(name) {
            return claim.awaited.is_empty();
        }
        if self.claims.is_claimed(name) {
            return false;
        }
        let (awaited, ticket) = (self.peers.up(), self.serial());
        if awaited.is_empty() {
            return true;
        }
        awaited.iter().for_each(|&peer| self.send(peer, &Frame::Claim { name: name.into(), ticket }));
        self.claims.own.insert(name.into(), Claim { ticket, awaited });
        false
    }

    pub(super) fn claim_from(&mut self, peer: NodeId) {
        for (name, claim) in &mut self.claims.own {
            claim.awaited.insert(peer);
            let bytes = Frame::Claim { name: name.clone(), ticket: claim.ticket }.bytes();
            self.peers.send(self.now, peer, bytes, &mut self.effects);
        }
    }

    pub(super) fn claimed(&mut self, peer: NodeId, name: String, ticket: u64) {
        self.claims.foreign.insert((name, peer), Some(ticket));
    }

    /// Ends the claims that the waiting calls have had their chance to use, and yields where this node now may.
    pub(super) fn release_claims(&mut self) {
        if self.claims.own.is_empty() && self.claims.foreign.is_empty() {
            return;
        }
        let won: Vec<_> = self.claims.own.extract_if(.., |_, claim| claim.awaited.is_empty()).collect();
        let any_won = !won.is_empty();
        for (name, _) in won {
            self.peers.up().into_iter().for_each(|peer| self.send(peer, &Frame::Unclaim { name: name.clone() }));
        }
        for ((name, peer), ticket) in &mut self.claims.foreign {
            if let Some(ticket) = ticket.take_if(|_| *peer < self.id || !self.claims.own.contains_key(name)) {
                self.peers.send(self.now, *peer, Frame::Yield { ticket }.bytes(), &mut self.effects);
            }
        }
        if any_won {
            self.resume();
        }
    }
}

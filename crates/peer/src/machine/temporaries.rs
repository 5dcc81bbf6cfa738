//! Temporary destinations. Each peer tells all others of its own, and they last as long as its epoch does.

use trunkline_message::{Address, AddressKind};

use super::Node;
use crate::frame::{Command, PeerId};
use crate::limits::{CONSUMERS_MAX, TEMPORARIES_KNOWN_MAX};
use crate::{Fault, Result};

impl Node {
    pub(super) fn handle_own(&mut self, peer: PeerId, destination: &str) {
        let address = Address::parse(destination, AddressKind::Queue);
        if address.kind.is_temporary() && self.owners.len() < TEMPORARIES_KNOWN_MAX {
            self.owners.entry(address).or_insert(peer);
        }
    }

    pub(super) fn handle_disown(&mut self, peer: PeerId, destination: &str) {
        let address = Address::parse(destination, AddressKind::Queue);
        if self.owner(&address) == Some(peer) {
            self.forget_temporary(&address);
        }
    }

    pub fn owner(&self, address: &Address) -> Option<PeerId> {
        self.owners.get(address).copied()
    }

    pub(super) fn owned_by(&self, peer: PeerId) -> Vec<Address> {
        self.owners.iter().filter(|(_, owner)| **owner == peer).map(|(address, _)| address.clone()).collect()
    }

    pub fn create_temporary(&mut self, address: &Address) -> Result<()> {
        if self.owners.len() >= CONSUMERS_MAX && self.owned_by(self.exchange.id()).len() >= CONSUMERS_MAX {
            let cause = format!("a connection has {CONSUMERS_MAX} temporary destinations at most");
            return Err(Fault::Limit.because(cause));
        }
        self.owners.insert(address.clone(), self.exchange.id());
        self.exchange.send_to_others(&Command::Own(address.to_string()));
        Ok(())
    }

    pub fn delete_temporary(&mut self, address: &Address) {
        self.forget_temporary(address);
        self.exchange.send_to_others(&Command::Disown(address.to_string()));
    }

    pub fn delete_temporaries(&mut self) {
        self.owned_by(self.exchange.id()).iter().for_each(|address| self.delete_temporary(address));
    }

    pub(super) fn forget_temporary(&mut self, address: &Address) {
        self.owners.remove(address);
        self.outbox.touch(address);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::LEASE;
    use crate::machine::Now;

    #[test]
    fn a_temporary_destination_past_262_144_stays_unknown() {
        let mut node = Node::new(1, LEASE, None, Now { steady_ms: 0, wall_ms: 0 }).unwrap();
        let name = |number: u32| format!("temp-queue://{number}");
        (1..=262_145).for_each(|number| node.handle_own(2, &name(number)));
        let owner = |number| node.owner(&Address::parse(&name(number), AddressKind::Queue));
        assert_eq!([262_144, 262_145].map(owner), [Some(2), None]);
    }
}

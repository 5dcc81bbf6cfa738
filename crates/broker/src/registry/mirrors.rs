//! A mirror stands for a temporary destination of another broker, so that replies can be sent to it from here.

use trunkline_message::Address;

use super::{Owner, Registry};
use crate::turn::Turn;
use crate::{Broker, BrokerError};

/// The owner of mirrors, which no connection has for its number.
const MIRRORS: u64 = u64::MAX;

impl Registry {
    pub(super) fn is_mirror(&self, address: &Address) -> bool {
        self.destination(address).and_then(|found| found.owner.as_ref()).is_some_and(|owner| owner.source == MIRRORS)
    }

    /// A client that has failed over from another broker makes its destinations again, under its connection's id.
    pub(super) fn take_over_mirror(&mut self, address: &Address, owner: &Owner) {
        let is_own = address.name.strip_prefix(&owner.connection_id).is_some_and(|rest| rest.starts_with(':'));
        if is_own
            && self.is_mirror(address)
            && let Some(mirror) = self.destinations[address.kind].slot(&address.name)
        {
            mirror.owner = Some(owner.clone());
            self.feed_temporary(address);
        }
    }
}

impl Broker {
    /// Makes a mirror or removes it. A destination of this broker's own is left as it is.
    pub(crate) fn set_mirror(&self, address: &Address, exists: bool, turn: &mut Turn) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        if exists && address.kind.is_temporary() && !registry.has_destination(address) {
            registry.check_room()?;
            let owner = Owner { source: MIRRORS, connection_id: self.id() };
            self.add_destination(&mut registry, address, Some(owner), turn)
        } else if !exists && registry.is_mirror(address) {
            self.remove_destination(&mut registry, address, false, turn)
        } else {
            Ok(())
        }
    }
}

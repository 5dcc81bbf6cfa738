//! The temporary destinations here that stand for the peer's, so that replies can be sent to them.

use std::collections::HashMap;

use trunkline_broker::{BrokerError, Client};
use trunkline_message::Address;
use trunkline_openwire::BrokerId;

use super::Shared;

/// A request may overtake the news of the destination for its reply. That is taken to exist for so long.
pub(super) const PRESUMED_MS: u64 = 10_000;

pub(super) struct Mirrors<'a> {
    shared: &'a Shared,
    /// Each with the time of its removal, if that is due or the peer has not told of it.
    removal_ms: HashMap<Address, Option<u64>>,
}

impl<'a> Mirrors<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self { shared, removal_ms: HashMap::new() }
    }

    /// `path` ends in the peer. A destination that exists for another reason is left alone.
    pub fn add(&mut self, address: &Address, path: Vec<BrokerId>, is_presumed: bool, client: &mut Client) {
        if let Some(removal_ms) = self.removal_ms.get_mut(address) {
            *removal_ms = removal_ms.filter(|_| is_presumed);
        } else if address.kind.is_temporary() && !address.name.contains(',') {
            // Held throughout, so that no link sees the destination without knowing where it is from.
            let mut mirrored = self.shared.mirrored.lock();
            if client.create_destination(address).is_ok() {
                mirrored.insert(address.clone(), path);
                self.removal_ms.insert(address.clone(), is_presumed.then(|| client.now_ms() + PRESUMED_MS));
            }
        }
    }

    pub fn remove(&mut self, address: &Address) {
        if let Some(removal_ms) = self.removal_ms.get_mut(address) {
            *removal_ms = Some(0);
        }
    }

    /// Removes those that are due. One that still has a consumer waits for the next time.
    pub fn sweep(&mut self, client: &mut Client) {
        self.removal_ms.retain(|address, removal_ms| {
            let stays = removal_ms.is_none_or(|due_ms| due_ms > client.now_ms())
                || matches!(client.delete_destination(address), Err(BrokerError::DestinationInUse(_)));
            if !stays {
                self.shared.mirrored.lock().remove(address);
            }
            stays
        });
    }
}

impl Drop for Mirrors<'_> {
    fn drop(&mut self) {
        self.shared.mirrored.lock().retain(|address, _| !self.removal_ms.contains_key(address));
    }
}

#[cfg(test)]
mod tests {
    use trunkline_message::AddressKind;

    use super::*;

    #[test]
    fn a_destination_that_is_only_presumed_goes_after_ten_seconds() {
        let (shared, mut client) = (Shared::default(), crate::simulation::lone_client());
        let (mut mirrors, start_ms) = (Mirrors::new(&shared), client.now_ms());
        let [presumed, announced] = ["a", "b"].map(|name| Address::new(AddressKind::TempQueue, name));
        for (address, is_presumed) in [(&presumed, true), (&announced, true), (&announced, false)] {
            mirrors.add(address, Vec::new(), is_presumed, &mut client);
        }
        for (elapsed_ms, left) in [(9999, [true, true]), (10_000, [false, true])] {
            client.begin_turn(start_ms + elapsed_ms);
            mirrors.sweep(&mut client);
            assert_eq!([&presumed, &announced].map(|address| shared.mirrored.lock().contains_key(address)), left);
        }
    }
}

//! The peer's consumers and durable subscriptions, as its advisories tell of them.
//!
//! Durable ones are kept in notes, since ActiveMQ says nothing of one that is offline when a link comes up. A note's
//! key ends in the subscription's name, and its value is the topic.

use std::collections::{HashMap, HashSet};

use trunkline_broker::{BrokerError, Client, members};
use trunkline_message::Address;
use trunkline_openwire::{BrokerId, ConsumerId, ConsumerInfo};

use super::pact::Pact;

/// A peer with more ends its link.
const HOLDERS_MAX: usize = 250_000;
/// How ActiveMQ's own links name the durable subscriptions that they make.
const LINK_SUBSCRIPTION_PREFIX: &str = "NC-DS_";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Name {
    Consumer(ConsumerId),
    Durable(String),
}

pub(super) struct Holder {
    pub destinations: Vec<Address>,
    pub selector: Option<String>,
    pub is_durable: bool,
    /// The brokers between the consumer and the peer.
    pub path: Vec<BrokerId>,
}

pub(super) struct Holders {
    by_name: HashMap<Name, Holder>,
    note_prefix: Vec<u8>,
    pub has_changed: bool,
}

/// ActiveMQ announces a link's subscription under one client id, and its removal under another.
fn durable_name(client_id: Option<&str>, name: &str) -> String {
    let client_id = client_id.filter(|_| !name.starts_with(LINK_SUBSCRIPTION_PREFIX));
    format!("{}\0{name}", client_id.unwrap_or_default())
}

/// ActiveMQ announces the subscription of a STOMP, MQTT or AMQP client without its client id. Namesakes on one topic
/// then cannot be told apart, so no removal applies to them, and only the peer's full list ends them.
fn announced_name(info: &ConsumerInfo) -> Option<String> {
    let (name, topic) = (info.subscription_name.as_ref()?, info.destination.as_ref()?);
    match info.client_id.is_some() || name.starts_with(LINK_SUBSCRIPTION_PREFIX) {
        true => Some(durable_name(info.client_id.as_deref(), name)),
        false => Some(format!("\0\0{}", topic.name)),
    }
}

fn admitted(destination: &Address, pact: &Pact) -> Vec<Address> {
    members(destination).unwrap_or_default().into_iter().filter(|member| pact.admits(member)).collect()
}

/// Whether the peer's own link towards a consumer would not let a message from here go all the way.
fn is_out_of_reach(info: &ConsumerInfo, links_beyond: usize) -> bool {
    // Each version of OpenWire has one of the two.
    let ttl = info.additional_predicate.as_ref().map(|filter| filter.message_ttl.max(filter.network_ttl));
    ttl.and_then(|ttl| usize::try_from(ttl).ok()).is_some_and(|ttl| (1..=links_beyond).contains(&ttl))
}

impl Holders {
    pub fn restore(pact: &Pact, client: &mut Client) -> Self {
        let note_prefix = pact.note_prefix("wanted");
        let restore = |(key, topic): (Vec<u8>, Vec<u8>)| {
            let destinations = admitted(&Address::topic(String::from_utf8_lossy(&topic)), pact);
            let name = Name::Durable(String::from_utf8_lossy(&key[note_prefix.len()..]).into_owned());
            (name, Holder { destinations, selector: None, is_durable: true, path: Vec::new() })
        };
        // The rest are for other links to the same peer.
        let restored = client.notes(&note_prefix).into_iter().map(restore);
        let by_name = restored.filter(|(_, holder)| !holder.destinations.is_empty()).collect();
        Self { by_name, note_prefix, has_changed: true }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Holder> {
        self.by_name.values()
    }

    pub fn add(&mut self, info: &ConsumerInfo, pact: &Pact, client: &mut Client) -> Result<(), BrokerError> {
        let path = info.broker_path.clone().unwrap_or_default();
        // After a restart, a subscription that ActiveMQ keeps for this broker has only its client id to show that.
        let is_ours = info.client_id.as_ref().is_some_and(|id| id.contains(&format!("_{}_inbound_", pact.own_name)));
        let Some(destination) = info.destination.as_ref().filter(|_| !info.browser && !is_ours && pact.hears(&path))
        else {
            return Ok(());
        };
        let destinations = admitted(destination, pact);
        if destinations.is_empty() || is_out_of_reach(info, path.len()) {
            return Ok(());
        }
        let durable = announced_name(info);
        let name = durable.clone().map_or_else(|| Name::Consumer(info.consumer_id.clone()), Name::Durable);
        if self.by_name.len() >= HOLDERS_MAX && !self.by_name.contains_key(&name) {
            return Err(BrokerError::OverLimit { what: "the number of consumers behind a link", max: HOLDERS_MAX });
        }
        if let Some(name) = &durable {
            client.put_note([&self.note_prefix, name.as_bytes()].concat(), Some(destination.name.as_bytes().into()))?;
        }
        let selector = info.selector.clone().filter(|text| !text.trim().is_empty());
        let holder = Holder { destinations, selector, is_durable: durable.is_some(), path };
        self.by_name.insert(name, holder);
        self.has_changed = true;
        Ok(())
    }

    pub fn remove_consumer(&mut self, id: &ConsumerId) {
        self.has_changed |= self.by_name.remove(&Name::Consumer(id.clone())).is_some();
    }

    pub fn unsubscribe(&mut self, client_id: Option<&str>, name: &str, client: &mut Client) -> Result<(), BrokerError> {
        self.remove_durable(durable_name(client_id, name), client)
    }

    /// Takes the peer's list of its durable subscriptions, offline ones included.
    pub fn synchronise(
        &mut self,
        listed: &[ConsumerInfo],
        pact: &Pact,
        client: &mut Client,
    ) -> Result<(), BrokerError> {
        let mut names = HashSet::new();
        for info in listed {
            if let Some(name) = announced_name(info) {
                names.insert(name);
                self.add(info, pact, client)?;
            }
        }
        let is_gone = |name: &String, holder: &Holder| {
            !names.contains(name) && holder.destinations.iter().all(|topic| pact.lists(topic))
        };
        let gone = self.by_name.iter().filter_map(|(name, holder)| match name {
            Name::Durable(name) if is_gone(name, holder) => Some(name.clone()),
            _ => None,
        });
        gone.collect::<Vec<_>>().into_iter().try_for_each(|name| self.remove_durable(name, client))
    }

    fn remove_durable(&mut self, name: String, client: &mut Client) -> Result<(), BrokerError> {
        let key = [&self.note_prefix, name.as_bytes()].concat();
        if self.by_name.remove(&Name::Durable(name)).is_none() {
            return Ok(());
        }
        self.has_changed = true;
        client.put_note(key, None)
    }
}

#[cfg(test)]
mod tests {
    use trunkline_openwire::BrokerInfo;

    use super::*;

    #[test]
    fn past_250_000_consumers_only_a_known_one_may_be_announced() {
        let id = |text: &str| BrokerId { value: text.into() };
        let peer = BrokerInfo { broker_id: Some(id("a")), ..BrokerInfo::default() };
        let (pact, mut client) =
            (Pact::of_caller((id("t"), "T".into()), &peer).unwrap(), crate::simulation::lone_client());
        let mut holders = Holders::restore(&pact, &mut client);
        let holder = || Holder { destinations: Vec::new(), selector: None, is_durable: true, path: Vec::new() };
        holders.by_name.extend((1..250_000).map(|number| (Name::Durable(number.to_string()), holder())));
        let mut takes = |topic: &str| {
            let (destination, subscription_name) = (Some(Address::topic(topic)), Some("s".into()));
            holders
                .add(&ConsumerInfo { destination, subscription_name, ..ConsumerInfo::default() }, &pact, &mut client)
                .is_ok()
        };
        assert_eq!([takes("last"), takes("further"), takes("last")], [true, false, true]);
    }
}

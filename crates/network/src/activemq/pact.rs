//! The terms of one link, and their form in `BrokerInfo`: the dialling end's connector, as Java properties.

use std::collections::HashMap;
use std::fmt::Write;

use trunkline_broker::{covers, stays_local};
use trunkline_message::{Address, AddressKind};
use trunkline_openwire::{BrokerId, BrokerInfo};

use super::{ADVISORY_PREFIX, PATH_MAX};
use crate::{Connector, Terms};

/// ActiveMQ's default, and the most that it may ask for.
const PREFETCH: u32 = 1000;
const PREFETCH_MAX: u32 = 32_767;

#[derive(Debug)]
pub(super) struct Pact {
    pub own_id: BrokerId,
    pub own_name: String,
    pub peer_id: BrokerId,
    pub peer_name: String,
    /// Where the peer's clients connect.
    pub peer_url: Option<String>,
    pub terms: Terms,
    /// Whether messages go to the peer, and whether they come from it.
    pub forwards: bool,
    pub receives: bool,
    pub prefetch: u32,
    /// A message or a consumer that has been through so many brokers goes no further.
    pub message_ttl: usize,
    pub consumer_ttl: usize,
    /// Whether the peer merges our consumers of one destination, and drops their selectors.
    pub is_conduit: bool,
    /// The topics of which the peer lists all durable subscriptions, if it lists any.
    pub listed: Vec<Address>,
}

impl Pact {
    pub fn of_connector(connector: &Connector, own: (BrokerId, String), peer: &BrokerInfo) -> Result<Self, String> {
        let ttl = connector.terms.ttl.map_or(PATH_MAX, |ttl| PATH_MAX.min(ttl as usize));
        Ok(Self {
            own_id: own.0,
            own_name: own.1,
            peer_id: peer.broker_id.clone().ok_or("it has no broker id")?,
            peer_name: peer.broker_name.clone().unwrap_or_default(),
            peer_url: peer.broker_url.clone(),
            terms: connector.terms.clone(),
            forwards: true,
            receives: connector.terms.duplex,
            prefetch: connector.prefetch,
            message_ttl: ttl,
            consumer_ttl: ttl,
            is_conduit: false,
            listed: included_or_all(&connector.terms),
        })
    }

    /// What is not given, or not understood, has ActiveMQ's default.
    pub fn of_caller(own: (BrokerId, String), peer: &BrokerInfo) -> Result<Self, String> {
        let properties = read_properties(peer.network_properties.as_deref().unwrap_or_default());
        let flag = |name: &str, default| properties.get(name).map_or(default, |value| value == "true");
        let number = |name: &str, default: i32| properties.get(name).and_then(|it| it.parse().ok()).unwrap_or(default);
        let ttl = |name| usize::try_from(number(name, 1)).map_or(PATH_MAX, |ttl| ttl.min(PATH_MAX));
        let list = |name: &str| properties.get(name).map(|text| read_list(text)).unwrap_or_default();
        let terms = Terms {
            duplex: peer.duplex_connection,
            decrease_priority: flag("decreaseNetworkConsumerPriority", false),
            priority_base: number("consumerPriorityBase", -5),
            temporary: flag("bridgeTempDestinations", true),
            static_only: flag("staticBridge", false),
            included: list("dynamicallyIncludedDestinations"),
            excluded: list("excludedDestinations"),
            statics: list("staticallyIncludedDestinations"),
            ..Terms::default()
        };
        Ok(Self {
            own_id: own.0,
            own_name: own.1,
            peer_id: peer.broker_id.clone().ok_or("it has no broker id")?,
            peer_name: peer.broker_name.clone().unwrap_or_default(),
            peer_url: peer.broker_url.clone(),
            forwards: terms.duplex,
            receives: true,
            prefetch: u32::try_from(number("prefetchSize", -1)).unwrap_or(PREFETCH).clamp(1, PREFETCH_MAX),
            message_ttl: ttl("messageTTL"),
            consumer_ttl: ttl("consumerTTL"),
            is_conduit: flag("conduitSubscriptions", true),
            listed: terms.included.clone(),
            terms,
        })
    }

    /// Whether messages of a destination, or of some that a pattern matches, may cross.
    pub fn admits(&self, address: &Address) -> bool {
        !stays_local(address) && !address.name.starts_with(ADVISORY_PREFIX) && self.terms.admits(address)
    }

    /// Whether news of a consumer or a temporary destination is for this broker.
    pub fn hears(&self, path: &[BrokerId]) -> bool {
        path.len() < self.consumer_ttl && !path.contains(&self.own_id)
    }

    pub fn lists(&self, topic: &Address) -> bool {
        self.listed.iter().any(|pattern| covers(pattern, topic))
    }

    /// The start of the keys of the durable notes about this peer. The number is the version of their layout.
    pub fn note_prefix(&self, kind: &str) -> Vec<u8> {
        format!("activemq/1/{kind}/{}\0", self.peer_name).into_bytes()
    }
}

/// ActiveMQ lists durable subscriptions only of what is included by name.
fn included_or_all(terms: &Terms) -> Vec<Address> {
    if terms.included.is_empty() { vec![Address::queue(">"), Address::topic(">")] } else { terms.included.clone() }
}

/// What tells ActiveMQ how to run its half of a link that this broker dials.
pub(super) fn properties_of(connector: &Connector, name: &str) -> String {
    let terms = &connector.terms;
    let ttl = terms.ttl.map_or("-1".into(), |ttl| ttl.to_string());
    let list = |addresses: &[Address]| {
        let names: Vec<_> = addresses.iter().map(Address::to_string).collect();
        (!names.is_empty()).then(|| format!("[{}]", names.join(", ")))
    };
    let properties = [
        ("name", Some(name.to_owned())),
        ("duplex", Some(terms.duplex.to_string())),
        ("messageTTL", Some(ttl.clone())),
        ("consumerTTL", Some(ttl)),
        ("prefetchSize", Some(connector.prefetch.min(PREFETCH_MAX).to_string())),
        ("decreaseNetworkConsumerPriority", Some(terms.decrease_priority.to_string())),
        ("consumerPriorityBase", Some(terms.priority_base.to_string())),
        ("bridgeTempDestinations", Some(terms.temporary.to_string())),
        ("staticBridge", Some(terms.static_only.to_string())),
        // A conduit would drop the selectors of our queues' consumers.
        ("conduitSubscriptions", Some("false".into())),
        ("syncDurableSubs", Some((!terms.static_only).to_string())),
        ("dynamicallyIncludedDestinations", list(&included_or_all(terms))),
        ("staticallyIncludedDestinations", list(&terms.statics)),
        ("excludedDestinations", list(&terms.excluded)),
        // With these ActiveMQ's half logs in to its own broker.
        ("userName", connector.user.clone()),
        ("password", connector.password.clone()),
    ];
    properties.into_iter().filter_map(|(name, value)| Some(format!("{name}={}\n", escape(&value?)))).collect()
}

fn escape(value: &str) -> String {
    value.encode_utf16().fold(String::new(), |mut text, unit| {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_graphic() && byte != b'\\' => text.push(byte.into()),
            _ => drop(write!(text, "\\u{unit:04x}")),
        }
        text
    })
}

/// Reads what `Properties.store` writes.
fn read_properties(text: &str) -> HashMap<&str, String> {
    let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name, unescape(value))).collect()
}

fn unescape(value: &str) -> String {
    let (mut units, mut letters) = (Vec::new(), value.chars());
    while let Some(letter) = letters.next() {
        match if letter == '\\' { (true, letters.next().unwrap_or(' ')) } else { (false, letter) } {
            (true, 'u') => units.extend(u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16)),
            (_, letter) => units.extend_from_slice(letter.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16_lossy(&units)
}

/// Reads `[queue://a, topic://b?option=1]`.
fn read_list(text: &str) -> Vec<Address> {
    let items = text.trim().trim_matches(['[', ']']).split(',');
    let names = items.filter_map(|item| item.split('?').next()).map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| Address::parse(name, AddressKind::Queue)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callers_terms_are_read_as_java_stores_them() {
        let properties = "#\n#Fri Dec 25\nmessageTTL=-1\nconsumerTTL=2\nprefetchSize=0\nbridgeTempDestinations=false\n\
                          excludedDestinations=[queue\\://caf\\u00E9.>, topic\\://b?forceDurable\\=true]\n";
        let id = |text: &str| BrokerId { value: text.into() };
        let info = BrokerInfo {
            broker_id: Some(id("a")),
            network_properties: Some(properties.into()),
            ..BrokerInfo::default()
        };
        let pact = Pact::of_caller((id("t"), "T".into()), &info).unwrap();
        assert_eq!((pact.message_ttl, pact.consumer_ttl, pact.prefetch), (PATH_MAX, 2, 1));
        assert_eq!(pact.terms.excluded, [Address::queue("café.>"), Address::topic("b")]);
        assert!(pact.is_conduit && !pact.terms.temporary);
        assert!(pact.hears(&[id("b")]) && !pact.hears(&[id("t")]) && !pact.hears(&[id("b"), id("c")]));
    }

    #[test]
    fn no_value_can_add_a_property() {
        let password = " a\\b\nduplex=true 😀";
        assert_eq!(read_properties(&format!("p={}\n", escape(password))), HashMap::from([("p", password.to_owned())]));
    }

    #[test]
    fn a_caller_gets_no_more_than_the_largest_prefetch_and_the_longest_path() {
        use crate::activemq::taps::{Return, may_cross};

        let id = |text: &str| BrokerId { value: text.into() };
        let pact_of = |properties: String| {
            let info =
                BrokerInfo { broker_id: Some(id("a")), network_properties: Some(properties), ..BrokerInfo::default() };
            Pact::of_caller((id("t"), "T".into()), &info).unwrap()
        };
        let prefetches = [32_766, 32_767, 32_768].map(|asked| pact_of(format!("prefetchSize={asked}")).prefetch);
        assert_eq!(prefetches, [32_766, 32_767, 32_767]);
        let pact = pact_of("messageTTL=100\nconsumerTTL=100".into());
        for (passed_count, goes_on) in [(63, true), (64, false)] {
            let path = vec![id("b"); passed_count];
            assert_eq!([pact.hears(&path), may_cross(&path, Return::Never, &pact)], [goes_on; 2]);
        }
    }
}

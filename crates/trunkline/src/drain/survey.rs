//! Finds what the old broker has, over OpenWire alone.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use trunkline_message::{Address, AddressKind};
use trunkline_openwire::{BrokerId, BrokerInfo, Command, DataStructure, DestinationOperation};

use super::link::{Endpoint, Fault, Link};

/// ActiveMQ replays advisories before it answers the subscription, so this only covers a straggler.
const REPLAY_PATIENCE: Duration = Duration::from_millis(100);
/// What a network connector says to be told of all durable subscriptions, as ActiveMQ can from 5.14 on.
const LIST_SUBSCRIPTIONS: &str = "syncDurableSubs=true\nconsumerTTL=-1\ndynamicallyIncludedDestinations=[topic://>]\n";

#[derive(Debug, Clone, PartialEq)]
pub struct Durable {
    pub client_id: String,
    pub name: String,
    pub topic: Address,
    pub selector: Option<String>,
    pub no_local: bool,
}

impl Durable {
    /// Why it would be of no use as a JMS subscription.
    pub fn obstacle(&self) -> Option<&'static str> {
        let is_named = |prefixes: &[&str]| prefixes.iter().any(|prefix| self.name.starts_with(prefix));
        if is_named(&["AT_MOST_ONCE:", "AT_LEAST_ONCE:", "EXACTLY_ONCE:"]) {
            Some("it is part of an MQTT session; let its client empty it, and subscribe again at Trunkline")
        } else {
            is_named(&["NC-DS_"]).then_some("it belongs to a network connector; let that forward its messages")
        }
    }
}

impl FromStr for Durable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(4, ',').map(str::trim).map(|part| Some(part).filter(|part| !part.is_empty()));
        let mut next = || parts.next().flatten();
        let (Some(client_id), Some(name), Some(topic)) = (next(), next(), next()) else {
            return Err("write CLIENT_ID,NAME,TOPIC, and after another comma the selector if it has one");
        };
        let (topic, selector) = (Address::parse(topic, AddressKind::Topic), next().map(Into::into));
        Ok(Self { client_id: client_id.into(), name: name.into(), topic, selector, no_local: false })
    }
}

impl fmt::Display for Durable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{}", self.client_id, self.name, self.topic.name)
    }
}

/// The queues or topics that the advisories name. With advisories off there are none.
pub fn advised(link: &mut Link, kind: AddressKind) -> Result<BTreeSet<String>, Fault> {
    let topic = if kind.is_topic() { "ActiveMQ.Advisory.Topic" } else { "ActiveMQ.Advisory.Queue" };
    let (consumer, mut names) = (link.listen(&Address::topic(topic), false)?, BTreeSet::new());
    while let Some(dispatch) = link.next(&consumer, REPLAY_PATIENCE)? {
        if let Some(DataStructure::Command(command)) = dispatch.message().data_structure
            && let Command::DestinationInfo(info) = *command
            && info.operation == DestinationOperation::Add
        {
            names.extend(info.destination.filter(|it| it.kind == kind).map(|address| address.name.to_string()));
        }
    }
    link.unsubscribe(consumer).map(|()| names)
}

/// All queues, or where advisories are off or forbidden, those that hold messages.
pub fn queues(link: &mut Link) -> Result<BTreeSet<String>, Fault> {
    let mut names = match advised(link, AddressKind::Queue) {
        Err(Fault::Refused { .. }) => BTreeSet::new(),
        result => result?,
    };
    if names.is_empty() {
        link.browse(&Address::queue(">"), |dispatch| {
            names.extend(dispatch.destination.map(|queue| queue.name.to_string()));
        })?;
    }
    Ok(names)
}

/// `None` if the broker does not tell. Advisories would show only the subscriptions that are in use.
pub fn subscriptions(endpoint: &Endpoint) -> Result<Option<Vec<Durable>>, Fault> {
    let mut link = Link::connect(endpoint)?;
    let introduction = BrokerInfo {
        broker_id: Some(BrokerId { value: link.unique_name().into() }),
        broker_name: Some("trunkline-drain".into()),
        network_connection: true,
        network_properties: Some(LIST_SUBSCRIPTIONS.into()),
        ..BrokerInfo::default()
    };
    link.tell(introduction)?;
    // The list comes before the login's answers. A broker that allows no network may hang up instead.
    let listed = link.log_in(endpoint, None).ok().and_then(|()| link.listed_subscriptions.take());
    let _ = link.close();
    Ok(listed.map(|infos| {
        let mut found: Vec<_> = (infos.into_iter())
            .filter_map(|info| {
                let (client_id, name, topic) = (info.client_id?, info.subscription_name?, info.destination?);
                Some(Durable { client_id, name, topic, selector: info.selector, no_local: info.no_local })
            })
            .collect();
        found.sort_by_cached_key(Durable::to_string);
        found
    }))
}

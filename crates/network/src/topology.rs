//! The network as operators see it.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Topology {
    /// This broker's.
    pub name: String,
    pub id: String,
    /// This broker, and then every Trunkline that it has heard of.
    pub brokers: Vec<BrokerReport>,
    /// This broker's own links.
    pub links: Vec<LinkReport>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct BrokerReport {
    pub id: String,
    pub name: String,
    /// Where its clients connect.
    pub urls: Vec<String>,
    pub reachable: bool,
    /// How many links away it is.
    pub hops: Option<u32>,
    /// Its distinct pairs of destination and selector.
    pub subscriptions: u64,
    /// Topics' messages that wait here for it.
    pub waiting_messages: u64,
    /// Messages that were on their way to it when a link broke, and wait for it to say whether they arrived.
    pub unsettled_messages: u64,
    pub links: Vec<EdgeReport>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct EdgeReport {
    /// A broker's id.
    pub to: String,
    pub up: bool,
    /// Whether messages flow this way.
    pub forwards: bool,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct LinkReport {
    pub connector: String,
    pub product: &'static str,
    pub address: String,
    /// The other broker's name, once it is known.
    pub peer: Option<String>,
    /// Whether this broker has the connector.
    pub dialled: bool,
    pub duplex: bool,
    pub up: bool,
    /// Why it is down.
    pub error: Option<String>,
    pub messages_sent: u64,
    pub messages_received: u64,
    /// All frames but messages, their acknowledgements and keep-alives.
    pub control_frames_sent: u64,
    pub control_bytes_sent: u64,
}

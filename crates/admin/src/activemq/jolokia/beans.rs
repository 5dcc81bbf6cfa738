//! ActiveMQ's beans for the broker, its health and its destinations.

use serde_json::{Map, Value, json};
use trunkline_access::Role;
use trunkline_broker::manage::{Counts, DestinationReport, percent};
use trunkline_message::{Address, AddressKind};

use super::name::{ObjectName, encode};
use crate::{Call, now_ms};

const DOMAIN: &str = "org.apache.activemq";
/// Each kind, with its `destinationType` and the broker's attribute that lists it.
const KINDS: [(AddressKind, &str, &str); 4] = [
    (AddressKind::Queue, "Queue", "Queues"),
    (AddressKind::Topic, "Topic", "Topics"),
    (AddressKind::TempQueue, "TempQueue", "TemporaryQueues"),
    (AddressKind::TempTopic, "TempTopic", "TemporaryTopics"),
];

pub(super) enum Bean {
    Broker,
    Health,
    Destination(Box<DestinationReport>),
}

fn name_with(call: &Call, more: &[(&str, &str)]) -> ObjectName {
    ObjectName::new(DOMAIN, &[&[("type", "Broker"), ("brokerName", &*encode(call.broker().name()))], more].concat())
}

fn name_of(call: &Call, word: &str, report: &DestinationReport) -> ObjectName {
    name_with(call, &[("destinationType", word), ("destinationName", &encode(&report.name))])
}

/// The beans that match and that the caller may see, and how many were looked at.
pub(super) fn find(call: &Call, wanted: &ObjectName) -> (Vec<(ObjectName, Bean)>, usize) {
    let mut beans = vec![(name_with(call, &[("service", "Health")]), Bean::Health)];
    beans.extend((call.principal.role() >= Role::Viewer).then(|| (name_with(call, &[]), Bean::Broker)));
    for (kind, word, _) in KINDS.into_iter().filter(|(_, word, _)| wanted.admits("destinationType", word)) {
        // The encoding loses characters, so a name that may have been encoded has to be searched for.
        let exact = wanted.keys.get("destinationName").filter(|name| !name.contains(['*', '?']));
        let reports = match exact.map(|name| (name, call.broker().destination(&Address::new(kind, name.as_str())))) {
            Some((_, Ok(report))) => vec![report],
            Some((name, Err(_))) if !name.contains(['_', '&']) => Vec::new(),
            _ => call.broker().destinations(kind, ">"),
        };
        let seen = reports.into_iter().filter(|report| call.sees(&report.address));
        beans.extend(seen.map(|report| (name_of(call, word, &report), Bean::Destination(Box::new(report)))));
    }
    let looked_at = beans.len();
    beans.retain(|(name, _)| wanted.matches(name));
    beans.sort_by_cached_key(|(name, _)| name.to_string());
    (beans, looked_at)
}

impl Bean {
    /// It has at least the `wanted` that it knows; all of its attributes if none is named.
    pub fn attributes(&self, call: &Call, wanted: &[String]) -> Map<String, Value> {
        let pairs = match self {
            Self::Broker => broker_attributes(call, wanted),
            Self::Health if call.broker().is_disk_full() => {
                vec![("CurrentStatus", json!("Getting Worried {disk full}"))]
            }
            Self::Health => vec![("CurrentStatus", json!("Good"))],
            Self::Destination(report) => destination_attributes(call, report),
        };
        pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

fn average_size(counts: &Counts) -> Value {
    json!(counts.enqueued_bytes.checked_div(counts.enqueued).unwrap_or(0))
}

fn destination_attributes(call: &Call, report: &DestinationReport) -> Vec<(&'static str, Value)> {
    let (counts, limit_bytes) = (&report.counts, call.broker().memory_limit_bytes() as u64);
    let mut attributes = vec![
        ("Name", json!(report.name)),
        ("QueueSize", json!(counts.depth)),
        ("EnqueueCount", json!(counts.enqueued)),
        ("DequeueCount", json!(counts.dequeued)),
        ("DispatchCount", json!(counts.dispatched)),
        ("InFlightCount", json!(counts.in_flight)),
        ("ExpiredCount", json!(counts.expired)),
        ("ConsumerCount", json!(counts.consumers + report.offline_subscriptions)),
        ("ProducerCount", json!(counts.producers)),
        ("StoreMessageSize", json!(counts.bytes)),
        ("AverageMessageSize", average_size(counts)),
        ("MemoryUsageByteCount", json!(report.memory_bytes)),
        ("MemoryLimit", json!(limit_bytes)),
        ("MemoryPercentUsage", json!(percent(report.memory_bytes, limit_bytes))),
        ("DLQ", json!(report.dead_letter_queue)),
        // Links count what they forward; destinations do not.
        ("ForwardCount", json!(0)),
    ];
    attributes.extend((!report.address.kind.is_topic()).then(|| ("Paused", json!(report.paused))));
    // These are not measured. A collector that names one would lose its whole reading without it.
    let unmeasured =
        ["AverageEnqueueTime", "MinEnqueueTime", "MaxEnqueueTime", "MinMessageSize", "MaxMessageSize", "BlockedSends"];
    attributes.extend(unmeasured.map(|name| (name, Value::Null)));
    attributes
}

fn broker_attributes(call: &Call, wanted: &[String]) -> Vec<(&'static str, Value)> {
    let (broker, uptime_ms) = (call.broker(), now_ms().saturating_sub(call.admin.started_ms));
    let (totals, disk, limit_bytes) = (broker.totals(), broker.disk_usage(), broker.memory_limit_bytes() as u64);
    let (counts, disk_bytes) = (&totals.counts, disk.used_bytes + disk.free_bytes);
    let connectors: Map<_, _> = broker
        .host()
        .iter()
        .flat_map(|host| &host.connectors)
        .map(|(scheme, uri)| (scheme.clone(), json!(uri)))
        .collect();
    let mut attributes = vec![
        ("BrokerName", json!(broker.name())),
        ("BrokerId", json!(broker.run_id())),
        ("BrokerVersion", json!(env!("CARGO_PKG_VERSION"))),
        ("Uptime", json!(uptime(uptime_ms))),
        ("UptimeMillis", json!(uptime_ms)),
        ("CurrentConnectionsCount", json!(totals.connections)),
        ("TotalConnectionsCount", json!(totals.connections_opened)),
        ("TotalEnqueueCount", json!(counts.enqueued)),
        ("TotalDequeueCount", json!(counts.dequeued)),
        ("TotalMessageCount", json!(counts.depth)),
        ("TotalConsumerCount", json!(counts.consumers)),
        ("TotalProducerCount", json!(counts.producers)),
        ("TotalQueuesCount", json!(totals.queues)),
        ("TotalTopicsCount", json!(totals.topics)),
        ("AverageMessageSize", average_size(counts)),
        ("MemoryLimit", json!(limit_bytes)),
        ("MemoryPercentUsage", json!(percent(broker.memory_used_bytes() as u64, limit_bytes))),
        ("StoreLimit", json!(disk_bytes)),
        ("StorePercentUsage", json!(percent(disk.used_bytes, disk_bytes))),
        // Spill space and schedules are part of the store.
        ("TempLimit", json!(disk_bytes)),
        ("TempPercentUsage", json!(0)),
        ("JobSchedulerStoreLimit", json!(disk_bytes)),
        ("JobSchedulerStorePercentUsage", json!(0)),
        ("Persistent", json!(true)),
        ("Slave", json!(false)),
        ("StatisticsEnabled", json!(true)),
        ("DataDirectory", json!(broker.host().map(|host| &host.data_directory))),
        ("TransportConnectors", connectors.into()),
    ];
    for (kind, word, list) in
        KINDS.into_iter().filter(|(.., list)| wanted.is_empty() || wanted.iter().any(|it| it == list))
    {
        let mut names: Vec<_> =
            broker.destinations(kind, ">").iter().map(|it| name_of(call, word, it).to_string()).collect();
        names.sort_unstable();
        attributes.push((list, names.into_iter().map(|name| json!({"objectName": name})).collect()));
    }
    attributes
}

fn uptime(uptime_ms: u64) -> String {
    let counted = |count: u64, unit: &str| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    match uptime_ms / 60_000 {
        0 => format!("{:.3} seconds", uptime_ms as f64 / 1000.0),
        minutes @ ..60 => counted(minutes, "minute"),
        minutes @ ..1440 => format!("{} {}", counted(minutes / 60, "hour"), counted(minutes % 60, "minute")),
        minutes => format!("{} {}", counted(minutes / 1440, "day"), counted(minutes / 60 % 24, "hour")),
    }
}

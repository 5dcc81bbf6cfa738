//! The list of verdicts, with an entry for all that no translator knew.

use std::fmt;

use crate::ImportError;
use crate::node::{Attribute, Judgement, Node, no_value};

/// What to say of settings that have no translation, by their names.
const NOTES: &[(&str, Status, &str)] = &[
    (
        "persistenceAdapter persistenceFactory jobSchedulerStore tempDataStore schedulerDirectory tmpDataDirectory \
         kahaDB storeOpenWireVersion",
        Status::Approximated,
        "Trunkline has its own store in its data directory, and syncs before it confirms; `trunkline drain` moves \
         the messages",
    ),
    (
        "managementContext useJmx enableStatistics brokerObjectName populateUserNameInMBeans",
        Status::Approximated,
        "there is no JMX; the management port serves Jolokia's reads, an API and metrics",
    ),
    (
        "proxyConnectors masterConnector masterConnectorURI ldapNetworkConnector multicastNetworkConnector",
        Status::Unsupported,
        "Trunkline has no such connector; it links to other brokers with [[network]] and [[bridge_queue]]",
    ),
    (
        "networkBridgeFilterFactory",
        Status::Approximated,
        "a queue's messages always follow their consumers back, at once",
    ),
    (
        "pendingMessageLimitStrategy messageEvictionStrategy slowConsumerStrategy",
        Status::Unsupported,
        "a slow subscriber's backlog waits on disk, up to 10GB. `max_messages` with `when_full = \"drop-oldest\"` \
         would bound it, but would drop from durable subscriptions too",
    ),
    (
        "memoryLimit producerFlowControl cursorMemoryHighWaterMark pendingQueuePolicy pendingSubscriberPolicy \
         pendingDurableSubscriberPolicy",
        Status::Approximated,
        "a backlog moves to disk under the broker's memory limit; producers wait only at `max_bytes` or `max_messages`",
    ),
    (
        "storeUsage tempUsage jobSchedulerUsage storeUsageHighWaterMark",
        Status::Unsupported,
        "Trunkline uses its disk until that is full, and then refuses sends; `max_bytes` bounds a destination",
    ),
    (
        "maxPageSize maxBrowsePageSize maxExpirePageSize expireMessagesPeriod useCache optimizedDispatch lazyDispatch \
         reduceMemoryFootprint enableAudit maxAuditDepth maxProducersToAudit maxQueueAuditDepth dedicatedTaskRunner \
         taskRunnerFactory cacheTempDestinations splitSystemUsageForProducersConsumers messageGroupMapFactory \
         offlineDurableSubscriberTaskSchedule schedulePeriodForDestinationPurge startAsync percentUsageMinDelta",
        Status::Approximated,
        "it tunes ActiveMQ's workings; Trunkline does this work in its own way",
    ),
    (
        "queuePrefetch topicPrefetch durableTopicPrefetch queueBrowserPrefetch usePrefetchExtension",
        Status::Unsupported,
        "each consumer's own prefetch holds; set it in the client",
    ),
    (
        "shutdownHooks useShutdownHook systemExitOnShutdown useLoggingForShutdownErrors ioExceptionHandler start \
         destroyApplicationContextOnStop destroyApplicationContextOnShutdown restartAllowed",
        Status::Approximated,
        "Trunkline stops cleanly on SIGTERM, and with an error if its storage fails",
    ),
    (
        "deleteAllMessagesOnStartup",
        Status::Unsupported,
        "messages are kept; to start afresh, remove the data directory",
    ),
];

/// An element with one of these in its name is never passed over.
const SECURITY_WORDS: [&str; 5] = ["authenticat", "authoriz", "authoris", "shiro", "jaas"];
/// Attributes that tell one element from its siblings.
const LABELS: [&str; 6] = ["name", "username", "physicalName", "queue", "topic", "match"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Honoured,
    Approximated,
    Unsupported,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Honoured => "honoured",
            Self::Approximated => "approximated",
            Self::Unsupported => "unsupported",
        })
    }
}

/// Neither text holds a control character or a password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub path: String,
    pub status: Status,
    pub note: String,
}

impl Setting {
    pub(crate) fn new(path: &str, status: Status, note: &str) -> Self {
        Self { path: printable(path), status, note: printable(note) }
    }
}

pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Such as `policyEntry[queue=a.>]`. Labels are cut short, since each entry below repeats them.
fn step(node: &Node) -> String {
    let label =
        LABELS.iter().find_map(|name| node.raw(name)).or(node.raw("uri").filter(|_| node.is("transportConnector")));
    match label {
        Some(Attribute { name, value, .. }) if name == "queue" || name == "topic" => {
            format!("{}[{name}={:.200}]", node.name, value.trim())
        }
        Some(label) => format!("{}[{:.200}]", node.name, label.text().split('?').next().unwrap_or_default()),
        None if node.title() != node.name => format!("{}[{:.200}]", node.name, node.title()),
        None => format!("{:.200}", node.name),
    }
}

fn known_verdict(name: &str) -> Option<(Status, &'static str)> {
    let is_it = |known: &str| match known.strip_suffix('*') {
        Some(start) => name.to_lowercase().starts_with(start),
        None => known.eq_ignore_ascii_case(name),
    };
    let known = NOTES.iter().chain(crate::artemis::NOTES).find(|(names, ..)| names.split(' ').any(is_it));
    known.map(|(_, status, note)| (*status, *note))
}

fn default_verdict(name: &str) -> (Status, &'static str) {
    known_verdict(name).unwrap_or((Status::Unsupported, "Trunkline has no such setting, or it is misspelt"))
}

pub fn list(node: &Node, parent: &str, settings: &mut Vec<Setting>) -> Result<(), ImportError> {
    // A wrapper often has its child's name, which says nothing twice.
    let path = match step(node) {
        _ if parent.is_empty() => if node.is("core") { "core" } else { "broker" }.to_owned(),
        step if parent.rsplit('/').next() == Some(&step) => parent.to_owned(),
        step => format!("{parent}/{step}"),
    };
    match &*node.verdict.0.borrow() {
        Judgement::Given(status, note) => settings.push(Setting::new(&path, *status, note)),
        Judgement::Pending if !node.is_open.get() => {
            let is_guard = |node: &&Node| SECURITY_WORDS.iter().any(|word| node.name.to_lowercase().contains(word));
            let mut guards = node.descendants().into_iter().filter(is_guard);
            if let Some(guard) = guards.find(|guard| known_verdict(&guard.name).is_none()) {
                return Err(guard.unsafe_to_drop(guard, format!("Trunkline has nothing like it at {path}")));
            }
            let (status, note) = default_verdict(&node.name);
            settings.push(Setting::new(&path, status, note));
        }
        _ => {}
    }
    if !node.is_open.get() {
        return Ok(());
    }
    for attribute in &node.attributes {
        let path = format!("{path}/@{}", attribute.name);
        settings.push(match (&*attribute.verdict.0.borrow(), &attribute.unresolved) {
            (Judgement::Covered, _) => continue,
            (Judgement::Given(status, note), _) => Setting::new(&path, *status, note),
            (Judgement::Pending, Some(placeholder)) => Setting::new(&path, Status::Unsupported, &no_value(placeholder)),
            (Judgement::Pending, None) => {
                let (status, note) = default_verdict(&attribute.name);
                Setting::new(&path, status, note)
            }
        });
    }
    node.children.iter().try_for_each(|child| list(child, &path, settings))
}

pub fn list_other_broker(broker: &Node, settings: &mut Vec<Setting>) {
    let path = format!("broker[{:.200}]", broker.raw("brokerName").map_or("", Attribute::text));
    let note = "only the file's first broker is imported; give this one a file of its own";
    settings.push(Setting::new(&path, Status::Unsupported, note));
    for connector in broker.descendants().into_iter().filter(|node| node.is("transportConnector")) {
        settings.push(Setting::new(
            &format!("{path}/transportConnectors/{}", step(connector)),
            Status::Unsupported,
            note,
        ));
    }
}

//! The attributes of `<broker>`, and its system usage.

use std::path::Path;

use crate::ImportError;
use crate::draft::{Draft, Value};
use crate::node::Node;
use crate::policies::EVERYTHING;

/// Switches that Trunkline has in one position only, with what that means.
const FIXED: [(&str, bool, &str); 7] = [
    ("persistent", true, "persistent messages are always stored"),
    ("schedulerSupport", true, "the scheduler is always on"),
    ("advisorySupport", true, "advisories are always on, and are made only while somebody listens"),
    ("keepDurableSubsActive", true, "durable subscriptions always collect their messages"),
    ("deleteAllMessagesOnStartup", false, "messages are kept; to start afresh, remove the data directory"),
    ("useMirroredQueues", false, "queues are not mirrored; a [[route]] with `keep = true` copies one"),
    ("useAuthenticatedPrincipalForJMSXUserID", true, "JMSXUserID is always the authenticated name"),
];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    let check = draft.check;
    broker.open();
    if broker.raw("messageAuthorizationPolicy").is_some() || !broker.within("messageAuthorizationPolicy").is_empty() {
        return Err(broker.unsafe_to_drop(broker, "its messageAuthorizationPolicy is Java code"));
    }
    if let Some(name) = broker.get("brokerName") {
        name.verdict.follow(draft.root.try_set("name", name.text(), check));
    }
    if let Some(directory) = broker.get("dataDirectory").or(broker.get("dataDirectoryFile")) {
        let own = Path::new(directory.text()).join("trunkline");
        let written = (!directory.is_guessed).then(|| draft.root.try_set("data", &*own.to_string_lossy(), check));
        directory.verdict.approximate(match written {
            Some(Ok(note)) => format!("Trunkline keeps its own store beside ActiveMQ's: {note}"),
            _ => "it is not known from the file, so data goes to ./trunkline-data; choose with `data` or --data".into(),
        });
    }
    for (name, position, note) in FIXED {
        let Some(attribute) = broker.get(name) else { continue };
        match attribute.flag() {
            Some(flag) if flag == position => attribute.verdict.honour(note),
            Some(true) => attribute.verdict.reject(note),
            Some(false) => attribute.verdict.approximate(note),
            None => {}
        }
    }
    for memory in usages(broker).flat_map(|usage| usage.items("memoryUsage", "memoryUsage")) {
        if let Some(limit) = memory.open().get("limit") {
            limit.verdict.follow(draft.root.try_set("memory_limit", limit.text(), check));
        }
        if let Some(share) = memory.get("percentOfJvmHeap") {
            share.verdict.approximate("there is no heap to take a share of; `memory_limit` is 512MB unless it is set");
        }
    }
    Ok(())
}

fn usages(broker: &Node) -> impl Iterator<Item = &Node> {
    broker.items("systemUsage", "systemUsage").into_iter().map(Node::open)
}

/// What holds for every destination, whichever policy entry it has.
pub fn translate_overrides(broker: &Node, draft: &mut Draft<'_>) {
    if let Some(populate) = broker.get("populateJMSXUserID") {
        match populate.flag() {
            Some(true) => populate.verdict.follow(draft.set_policy(&EVERYTHING, "jmsx", Value::list(["JMSXUserID"]))),
            Some(false) => populate.verdict.honour("JMSXUserID is not added"),
            None => {}
        }
    }
    if let Some(timeout) = broker.get("offlineDurableSubscriberTimeout") {
        match timeout.number() {
            Some(..0) => timeout.verdict.honour("durable subscriptions are kept"),
            Some(ms) => {
                timeout.verdict.follow(draft.set_policy(&["topic://>"], "subscription_timeout", Value::duration(ms)))
            }
            None => {}
        }
    }
    usages(broker).for_each(|usage| crate::policies::fail_when_full(usage, &EVERYTHING, draft));
}

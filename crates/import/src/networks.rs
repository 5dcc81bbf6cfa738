//! Network connectors, as `[[network]]` tables.

use crate::ImportError;
use crate::authentication::is_encrypted;
use crate::destinations::{named_by, nameless, qualify};
use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node, no_value};

const FLAGS: [(&str, &str); 4] = [
    ("duplex", "duplex"),
    ("decreaseNetworkConsumerPriority", "decrease_priority"),
    ("bridgeTempDestinations", "temporary"),
    ("staticBridge", "static_only"),
];
const NUMBERS: [(&str, &str); 2] = [("prefetchSize", "prefetch"), ("consumerPriorityBase", "priority_base")];
const LISTS: [(&str, &str); 3] = [
    ("dynamicallyIncludedDestinations", "include"),
    ("excludedDestinations", "exclude"),
    ("staticallyIncludedDestinations", "static"),
];
/// What links do in their own way, by the names of the attributes that would change it.
const FIXED: [(&str, &str); 5] = [
    (
        "conduitSubscriptions conduitNetworkQueueSubscriptions",
        "selectors hold across a link, and a message crosses once",
    ),
    (
        "dynamicOnly syncDurableSubs",
        "durable subscriptions are always known across a link, and collect while it is down",
    ),
    ("suppressDuplicateQueueSubscriptions suppressDuplicateTopicSubscriptions", "messages take a shortest path"),
    ("alwaysSyncSend checkDuplicateMessagesOnDuplex", "a message leaves a broker only when the next has confirmed it"),
    (
        "dispatchAsync useCompression advisoryPrefetchSize advisoryAckPercentage gcDestinationViews gcSweepTime \
         useBrokerNamesAsIdSeed",
        "it tunes ActiveMQ's workings; Trunkline does this work in its own way",
    ),
];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    for connector in broker.items("networkConnectors", "networkConnector") {
        match table_of(connector, draft)?.and_then(|table| draft.add(table)) {
            Ok(()) => connector.open().verdict.honour("it is a [[network]]"),
            Err(cause) => connector.verdict.reject(cause),
        }
    }
    let mut add = |uri: &str| {
        let table = Table::new("[[network]]").with("uri", unannounced(uri, draft).as_str());
        draft.add(table).map(|()| "it is a [[network]]".into())
    };
    for value in broker.within("networkConnectorURIs") {
        value.verdict.follow(value.get("value").map_or_else(|| Err(nameless(value)), |uri| add(uri.text())));
    }
    if let Some(uri) = broker.get("networkConnectorURIs") {
        uri.verdict.follow(add(uri.text()));
    }
    Ok(())
}

/// An ActiveMQ with no `discoveryUri` only listens, while Trunkline would announce itself.
fn unannounced(uri: &str, draft: &Draft<'_>) -> String {
    let is_announced = draft.listeners.iter().any(|listener| listener.contains("discoveryUri="));
    if is_announced || !uri.to_lowercase().starts_with("multicast:") {
        return uri.into();
    }
    format!("{uri}{}announce=false", if uri.contains('?') { '&' } else { '?' })
}

/// Sets `user` and `password` from two attributes. The inner error is why the connector has to be left out.
pub fn set_login(node: &Node, names: [&str; 2], table: &mut Table) -> Result<Result<(), String>, ImportError> {
    for (name, key) in names.into_iter().zip(["user", "password"]) {
        match node.raw(name) {
            Some(Attribute { unresolved: Some(placeholder), .. }) => return Ok(Err(no_value(placeholder))),
            Some(secret) if is_encrypted(&secret.value) => {
                return Err(node.unsafe_to_drop(node, format!("{name} is encrypted; give it in plain text")));
            }
            Some(attribute) => {
                table.set(key, &*attribute.value);
                attribute.verdict.honour(format!("it is `{key}`"));
            }
            None => {}
        }
    }
    Ok(Ok(()))
}

fn table_of(connector: &Node, draft: &Draft<'_>) -> Result<Result<Table, String>, ImportError> {
    let mut table = Table::new("[[network]]");
    let is_remote = connector.raw("remoteUserName").is_some();
    let login = if is_remote { ["remoteUserName", "remotePassword"] } else { ["userName", "password"] };
    let logged_in = set_login(connector, login, &mut table)?;
    for local in ["userName", "password"].iter().filter_map(|name| connector.raw(name)).filter(|_| is_remote) {
        local.verdict.honour("a link needs no login to its own broker");
    }
    Ok(logged_in.and_then(|()| fill(connector, &mut table, draft)).map(|()| table))
}

fn fill(connector: &Node, table: &mut Table, draft: &Draft<'_>) -> Result<(), String> {
    match connector.raw("uri") {
        Some(Attribute { unresolved: Some(placeholder), .. }) => return Err(no_value(placeholder)),
        Some(uri) => table.keys.insert(0, ("uri", unannounced(uri.text(), draft).as_str().into())),
        None => return Err("it has no uri".into()),
    }
    connector.take("uri");
    (draft.check)(&table.to_string())?;
    // Without one of its lists, it would carry other destinations than were meant.
    for (name, key) in LISTS {
        let listed = destinations(connector, name)?;
        if !listed.is_empty() {
            table.try_set(key, Value::list(listed), draft.check)?;
        }
    }
    let mut set = |attribute: &Attribute, key, value: Option<Value>| {
        value.into_iter().for_each(|value| attribute.verdict.follow(table.try_set(key, value, draft.check)));
    };
    connector.get("name").inspect(|name| set(name, "name", Some(name.text().into())));
    for (name, key) in FLAGS {
        connector.get(name).inspect(|attribute| set(attribute, key, attribute.flag().map(Value::from)));
    }
    for (name, key) in NUMBERS {
        connector.get(name).inspect(|attribute| set(attribute, key, attribute.number().map(Value::from)));
    }
    limit_hops(connector, table, draft);
    for (names, note) in FIXED {
        names.split_whitespace().filter_map(|name| connector.get(name)).for_each(|it| it.verdict.approximate(note));
    }
    Ok(())
}

/// A message goes only as far as both it and news of its consumer may.
fn limit_hops(connector: &Node, table: &mut Table, draft: &Draft<'_>) {
    let [network, message, consumer] = ["networkTTL", "messageTTL", "consumerTTL"].map(|name| connector.get(name));
    let limits = [message.or(network), consumer.or(network)].map(|attribute| attribute?.number());
    let written = match limits.into_iter().flatten().filter(|ttl| *ttl >= 0).min() {
        Some(ttl) => table.try_set("ttl", ttl, draft.check),
        None => Ok("there is no limit on the links that a message crosses".into()),
    };
    [network, message, consumer].into_iter().flatten().filter(|it| it.verdict.is_pending()).for_each(|attribute| {
        attribute.verdict.follow(written.clone());
    });
}

/// What a list names, whether it is an element or an attribute.
fn destinations(connector: &Node, list: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for node in connector.within(list) {
        let named = named_by(node);
        if named.is_empty() {
            return Err(format!("in {list}, {}", nameless(node)));
        }
        node.verdict.honour("it is listed");
        names.extend(named);
    }
    match connector.raw(list) {
        Some(Attribute { unresolved: Some(placeholder), .. }) => return Err(no_value(placeholder)),
        Some(attribute) => {
            names.extend(qualify("queue", &Attribute::new(list, attribute.text().trim_matches(['[', ']']))));
            attribute.verdict.honour("they are listed");
        }
        None => {}
    }
    // Such as `?forceDurable=true`.
    Ok(names.iter().map(|name| name.split('?').next().unwrap_or_default().to_owned()).collect())
}

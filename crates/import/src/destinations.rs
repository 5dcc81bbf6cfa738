//! Start-up destinations, virtual topics and composite destinations.

use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node};

/// Each member of a composite name, with its kind.
pub fn qualify(kind: &str, names: &Attribute) -> Vec<String> {
    let qualified = |name: &str| if name.contains("://") { name.to_owned() } else { format!("{kind}://{name}") };
    names.list().into_iter().map(qualified).collect()
}

/// What a `<queue>` or `<topic>` names, or the attributes `queue` and `topic` or the `<destination>` of another element.
pub fn named_by(node: &Node) -> Vec<String> {
    let mut names = Vec::new();
    for kind in ["queue", "topic"] {
        let name = if node.is(kind) { node.take("physicalName").or(node.take("name")) } else { node.take(kind) };
        names.extend(name.map(|name| qualify(kind, name)).unwrap_or_default());
    }
    for destination in node.within("destination") {
        destination.open();
        names.extend(named_by(destination));
    }
    names
}

/// Why [`named_by`] found nothing.
pub fn nameless(node: &Node) -> String {
    let unresolved = node.attributes.iter().find_map(|attribute| attribute.unresolved.as_deref());
    unresolved.map_or("it names no queue or topic".into(), crate::node::no_value)
}

pub fn translate(broker: &Node, draft: &mut Draft<'_>) {
    let mut created = Vec::new();
    for node in broker.within("destinations") {
        let names = named_by(node);
        let trial = Table::default().with("destinations", Value::list(&names));
        let loads = if names.is_empty() { Err(nameless(node)) } else { (draft.check)(&trial.to_string()) };
        node.verdict.follow(loads.map(|()| created.extend(names)).map(|()| "it is created at start".into()));
    }
    if !created.is_empty() {
        draft.root.set("destinations", Value::list(created));
    }

    let mut has_virtual_topics = false;
    for interceptor in broker.items("destinationInterceptors", "virtualDestinationInterceptor") {
        let direct = interceptor.open().children.iter().filter(|child| !child.is("virtualDestinations"));
        for node in interceptor.within("virtualDestinations").into_iter().chain(direct) {
            if node.is("virtualTopic") {
                has_virtual_topics |= virtual_topic(node, draft);
            } else if node.is("compositeQueue") || node.is("compositeTopic") {
                composite(node, draft);
            }
        }
    }
    // In ActiveMQ, any list of interceptors replaces the one for `VirtualTopic.>`.
    let switch = broker.get("useVirtualTopics");
    let is_on = switch.and_then(|switch| switch.flag().inspect(|_| switch.verdict.honour("as in ActiveMQ")));
    if !has_virtual_topics && (is_on == Some(false) || !broker.within("destinationInterceptors").is_empty()) {
        draft.root.set("virtual_topic", Value::list([""; 0]));
    }
}

/// Returns whether it was imported.
fn virtual_topic(node: &Node, draft: &mut Draft<'_>) -> bool {
    let text = |name, default| node.raw(name).map_or(Some(default), |_| node.take(name).map(Attribute::text));
    let added = match (text("name", ">"), text("prefix", "Consumer.*.")) {
        _ if node.raw("postfix").is_some_and(|postfix| !postfix.text().is_empty()) => {
            Err("a postfix is not supported".to_owned())
        }
        (Some(name), Some(prefix)) => {
            draft.add(Table::new("[[virtual_topic]]").with("match", name).with("prefix", prefix))
        }
        _ => Err(nameless(node)),
    };
    if let Some(aware) = node.get("selectorAware") {
        match aware.flag() {
            Some(true) => {
                aware.verdict.reject("every consumer queue gets every message, and keeps what nobody selects")
            }
            Some(false) => aware.verdict.cover(),
            None => {}
        }
    }
    always_atomic(node);
    node.is_open.set(added.is_ok());
    node.verdict.follow(added.map(|()| "it is a [[virtual_topic]]".into()));
    node.is_open.get()
}

fn always_atomic(node: &Node) {
    for attribute in ["concurrentSend", "transactedSend", "copyMessage"].iter().filter_map(|name| node.get(name)) {
        attribute.verdict.approximate("all copies are always stored at once, by one record");
    }
}

fn composite(node: &Node, draft: &mut Draft<'_>) {
    let kind = if node.is("compositeQueue") { "queue" } else { "topic" };
    let sources = node.take("name").map(|name| qualify(kind, name)).unwrap_or_default();
    if sources.is_empty() {
        return node.verdict.reject(nameless(node));
    }
    let mut keeps = node.open().take("forwardOnly").and_then(Attribute::flag) == Some(false);
    let targets = node.within("forwardTo");
    // ActiveMQ does not forward again what is forwarded to the destination itself.
    keeps |= targets.iter().any(|target| target.raw("selector").is_none() && named_by(target) == sources);
    let mut takes_all = false;
    for target in targets {
        let (mut names, selector) = (named_by(target), target.raw("selector").filter(|it| !it.text().is_empty()));
        let is_named = !names.is_empty() && selector.is_none_or(|selector| selector.unresolved.is_none());
        names.retain(|name| !sources.contains(name));
        let route = |from: &String| {
            let route = Table::new("[[route]]").with("from", &**from).with("to", Value::list(&names));
            let route = selector.into_iter().fold(route, |route, selector| route.with("filter", selector.text()));
            add_route(if keeps { route.with("keep", true) } else { route }, &names, draft)
        };
        let added = match (is_named, names.is_empty()) {
            (false, _) => Err(nameless(target)),
            (true, true) if !keeps => Err("a route cannot lead to its own source".into()),
            (true, true) => Ok(()),
            (true, false) => sources.iter().try_for_each(route),
        };
        takes_all |= added.is_ok() && selector.is_none();
        target.verdict.follow(added.map(|()| "it is a [[route]]".into()));
    }
    always_atomic(node);
    if keeps || takes_all {
        node.verdict.honour("its targets are routes");
    } else {
        node.verdict.approximate("a message that no route takes stays here, where ActiveMQ drops it");
    }
}

/// A loop shows only beside the routes so far, and only if one of them starts at a target of this one.
fn add_route(route: Table, targets: &[String], draft: &mut Draft<'_>) -> Result<(), String> {
    let may_start_there = |(key, from): &(&str, Value)| {
        *key == "from" && (from.is_pattern() || targets.iter().any(|target| Value::from(&**target) == *from))
    };
    if draft.tables.iter().any(|table| table.keys.iter().any(may_start_there)) {
        (draft.check)(&draft.tables.iter().chain([&route]).map(Table::to_string).collect::<String>())?;
    }
    draft.add(route)
}

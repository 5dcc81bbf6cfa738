//! Addresses, their queues, and the diverts between them.
//!
//! A multicast address is a topic, and an anycast queue is a queue. Where the queue's name is not its address's, a
//! route leads from one to the other.

use std::collections::{BTreeMap, BTreeSet};

use super::patterns::literal;
use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node, no_value, split_list};

#[derive(Default)]
pub struct Addresses {
    /// The anycast ones, with the names of their queues.
    anycast: BTreeMap<String, Vec<String>>,
    multicast: BTreeSet<String>,
    /// The queues of those.
    pub subscriptions: BTreeSet<String>,
    destinations: Vec<String>,
}

fn name_of(node: &Node) -> Result<&str, String> {
    match node.raw("name") {
        Some(Attribute { unresolved: Some(placeholder), .. }) => Err(no_value(placeholder)),
        _ => literal(node.take("name").map_or("", Attribute::text)),
    }
}

impl Addresses {
    pub fn translate(document: &Node, core: &Node, draft: &mut Draft<'_>) -> Self {
        let mut addresses = Self::default();
        for address in core.items("addresses", "address") {
            match name_of(address) {
                Ok(name) => addresses.address(address.open(), name, draft),
                Err(cause) => address.verdict.reject(cause),
            }
        }
        for queue in core.items("queues", "queue") {
            addresses.multicast.extend(queue.setting("address").map(|address| address.text.clone()));
            addresses.subscription(queue);
        }
        // Before version 2, JMS had a section of its own.
        for place in document.items("configuration", "jms").into_iter().flat_map(|jms| &jms.open().children) {
            match (name_of(place), place.is("topic")) {
                (Ok(name), true) => place.verdict.follow(addresses.topic(name, draft)),
                (Ok(name), false) if place.is("queue") => addresses.queues(name, &[place], draft),
                (Ok(_), false) => {}
                (Err(cause), _) => place.verdict.reject(cause),
            }
        }
        if !addresses.destinations.is_empty() {
            draft.root.set("destinations", Value::list(&addresses.destinations));
        }
        addresses
    }

    fn address(&mut self, address: &Node, name: &str, draft: &mut Draft<'_>) {
        for multicast in address.named("multicast") {
            multicast.open().verdict.follow(self.topic(name, draft));
            multicast.named("queue").into_iter().for_each(|queue| self.subscription(queue));
        }
        for anycast in address.named("anycast") {
            self.queues(name, &anycast.open().named("queue"), draft);
            if anycast.named("queue").is_empty() {
                anycast.verdict.follow(self.declare(format!("queue://{name}"), draft));
            }
        }
        if address.children.is_empty() {
            address.verdict.approximate("it has no routing type; a queue or a topic is created on its first use");
        }
    }

    fn declare(&mut self, destination: String, draft: &Draft<'_>) -> Result<String, String> {
        (draft.check)(&Table::default().with("destinations", &*destination).to_string())?;
        let note = format!("{destination} is created at start");
        self.destinations.push(destination);
        Ok(note)
    }

    fn topic(&mut self, name: &str, draft: &Draft<'_>) -> Result<String, String> {
        self.multicast.insert(name.into());
        self.declare(format!("topic://{name}"), draft)
    }

    fn subscription(&mut self, queue: &Node) {
        self.subscriptions.extend(queue.raw("name").map(|name| name.text().to_owned()));
        queue.verdict.reject(
            "a file cannot declare a subscription. `trunkline drain` creates it, with its filter; otherwise it \
             collects only once its consumer has made it",
        );
    }

    fn queues(&mut self, address: &str, queues: &[&Node], draft: &mut Draft<'_>) {
        let (mut names, mut takes_the_rest) = (Vec::new(), None);
        let has_own_queue = queues.iter().any(|queue| name_of(queue) == Ok(address));
        for queue in queues {
            let declared = name_of(queue).and_then(|name| Ok((name, self.declare(format!("queue://{name}"), draft)?)));
            let (name, note, selector) = match declared.and_then(|(name, note)| Ok((name, note, queue.selector()?))) {
                Ok(parts) => parts,
                Err(cause) => {
                    queue.verdict.reject(cause);
                    continue;
                }
            };
            names.push(name.to_owned());
            super::policies::of_queue(queue.open(), name, draft);
            let mut route = Table::new("[[route]]")
                .with("from", &*format!("queue://{address}"))
                .with("to", &*format!("queue://{name}"));
            selector.iter().for_each(|selector| route.set("filter", &**selector));
            let first = takes_the_rest.or(has_own_queue.then_some(address));
            match (name == address, selector.is_some(), first) {
                (true, false, _) => queue.verdict.honour(note),
                (true, true, _) => queue.verdict.approximate(note + ", but its filter does not apply"),
                (false, false, Some(first)) => queue.verdict.approximate(format!(
                    "{note}, but queues do not take turns: what is sent to {address} goes to {first}"
                )),
                (false, is_filtered, _) => match draft.add(route) {
                    Err(cause) => queue.verdict.approximate(format!("{note}, but has no route: {cause}")),
                    Ok(()) if is_filtered => queue.verdict.approximate(format!(
                        "{note}, and a [[route]] leads there. What several queues would take goes to each"
                    )),
                    Ok(()) => {
                        takes_the_rest = Some(name);
                        queue.verdict.honour(format!("{note}, and a [[route]] leads there from {address}"));
                    }
                },
            }
        }
        self.anycast.entry(address.into()).or_default().extend(names);
    }

    /// Each anycast queue whose name is not its address's, as the address and the name.
    pub fn aliases(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs =
            self.anycast.iter().flat_map(|(address, queues)| queues.iter().map(move |queue| (&**address, &**queue)));
        pairs.filter(|(address, queue)| address != queue)
    }

    pub fn is_anycast(&self, address: &str, queue: &str) -> bool {
        self.anycast.get(address).is_some_and(|queues| queues.iter().any(|own| own == queue))
    }

    pub fn queue_of<'a>(&'a self, address: &'a str) -> &'a str {
        self.anycast.get(address).and_then(|queues| queues.first()).map_or(address, |queue| queue)
    }

    /// Nothing if the file does not say.
    fn kinds_of(&self, address: &str) -> Vec<&'static str> {
        let kinds = [("queue", self.anycast.contains_key(address)), ("topic", self.multicast.contains(address))];
        kinds.into_iter().filter(|(_, is_one)| *is_one).map(|(kind, _)| kind).collect()
    }

    pub fn translate_diverts(&self, core: &Node, draft: &mut Draft<'_>) {
        for divert in core.items("diverts", "divert") {
            let before = draft.tables.len();
            match self.divert(divert, draft) {
                Ok(None) => divert.open().verdict.honour("it is a [[route]]"),
                Ok(Some(departure)) => divert.open().verdict.approximate(format!("it is a [[route]], but {departure}")),
                Err(cause) => {
                    draft.tables.truncate(before);
                    divert.verdict.reject(cause);
                }
            }
        }
    }

    fn divert(&self, divert: &Node, draft: &mut Draft<'_>) -> Result<Option<&'static str>, String> {
        if let Some(placeholder) = divert.children.iter().find_map(Node::unresolved) {
            return Err(no_value(placeholder));
        } else if divert.children.iter().any(|child| child.name.starts_with("transformer")) {
            return Err("its transformer is Java code; a [[route]] can set, rename and drop properties".into());
        }
        divert.take("name");
        divert.take_setting("routing-name");
        let from = literal(divert.take_setting("address").unwrap_or_default())?;
        let targets = split_list(divert.take_setting("forwarding-address").unwrap_or_default());
        let forced = match divert.take_setting("routing-type").map(str::to_uppercase).as_deref() {
            Some("ANYCAST") => Some("queue"),
            Some("MULTICAST") => Some("topic"),
            _ => None,
        };
        let exclusive = divert.setting("exclusive").inspect(|it| it.verdict.cover()).map(Node::flag);
        let is_exclusive = exclusive.unwrap_or(Some(false)).ok_or("its `exclusive` is not true or false")?;
        let (selector, mut departure) = (divert.selector()?, None);
        let kinds = Some(self.kinds_of(from)).filter(|kinds| !kinds.is_empty()).unwrap_or(vec!["queue", "topic"]);
        for kind in kinds {
            let mut to = Vec::new();
            for target in &targets {
                let kinds = forced.map_or_else(|| self.kinds_of(target), |forced| vec![forced]);
                let (target, kinds) = (literal(target)?, if kinds.is_empty() { vec![kind] } else { kinds });
                to.extend(kinds.iter().map(|kind| format!("{kind}://{target}")));
            }
            // Its own queue gets its copy by another route.
            let is_routed_on = kind == "queue" && self.queue_of(from) != from;
            if is_routed_on && is_exclusive {
                departure = Some("the address's own queue gets the message too");
            }
            let mut route =
                Table::new("[[route]]").with("from", &*format!("{kind}://{from}")).with("to", Value::list(to));
            selector.iter().for_each(|selector| route.set("filter", &**selector));
            draft.add(route.with("keep", !is_exclusive && !is_routed_on))?;
        }
        Ok(departure)
    }
}

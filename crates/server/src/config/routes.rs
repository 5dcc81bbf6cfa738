//! The `[[route]]` and `[[virtual_topic]]` tables. `docs/destinations.md` is the reference.

use trunkline_broker::{RouteRule, VirtualTopic, is_wildcard, members};
use trunkline_filter::Selector;
use trunkline_message::{Address, AddressKind, BodyForm, Properties};

use super::document::{Mistake, Table, Value};

/// One name or pattern. A plain name is of the kind `unqualified`.
pub(super) fn address(value: Value<'_>, unqualified: AddressKind) -> Result<Address, Mistake> {
    let text = value.text()?;
    let (scheme, name) =
        text.split_once("://").map_or((String::new(), text), |(scheme, name)| (scheme.to_lowercase(), name.trim()));
    let address = match scheme.as_str() {
        "" => Address::new(unqualified, name),
        "queue" => Address::queue(name),
        "topic" => Address::topic(name),
        _ => return Err(value.mistake(format!("{scheme}:// is not a kind of destination; write queue:// or topic://"))),
    };
    members(&address).map_err(|error| value.mistake(error))?;
    let mut segments = name.split('.');
    let problem = if name.contains(',') {
        "it names several destinations; give each on its own"
    } else if name.starts_with("/queue/") || name.starts_with("/topic/") {
        "that is STOMP's spelling; write queue://NAME or topic://NAME"
    } else if segments.clone().any(|segment| segment.len() > 1 && segment.contains(['*', '>'])) {
        "a wildcard must be a whole segment; write it between dots, as in orders.*"
    } else if segments.any(|segment| segment == ">") && segments.next().is_some() {
        "nothing can follow >; use * for one segment"
    } else {
        return Ok(address);
    };
    Err(value.mistake(problem))
}

pub(super) fn destination(value: Value<'_>) -> Result<Address, Mistake> {
    address(value, AddressKind::Queue)
}

/// A destination that messages can be sent to.
pub(super) fn target(value: Value<'_>) -> Result<Address, Mistake> {
    let address = destination(value)?;
    if is_wildcard(&address.name) {
        Err(value.mistake("a pattern cannot be sent to; name one destination"))
    } else {
        Ok(address)
    }
}

pub(super) fn read_routes(root: &mut Table<'_>) -> Result<Vec<RouteRule>, Mistake> {
    let read = root.read("route", |tables| tables.each(|value| Ok((read_route(value)?, value))))?;
    let (rules, places): (Vec<_>, Vec<_>) = read.unwrap_or_default().into_iter().unzip();
    match RouteRule::find_loop(&rules).map(|at| places[at]) {
        Some(place) => Err(place
            .entry("to")
            .unwrap_or(place)
            .mistake("this route is part of a loop that has no filter; add a filter, or forward elsewhere")),
        None => Ok(rules),
    }
}

fn read_route(value: Value<'_>) -> Result<RouteRule, Mistake> {
    let (from, rule) = value.table(|table| {
        let rule = RouteRule {
            from: Address::queue(""),
            to: table.read("to", |value| value.each(target))?.unwrap_or_default(),
            filter: table.read("filter", filter)?,
            keep: table.read("keep", |value| value.flag())?.unwrap_or(false),
            rename: table
                .read("rename", |value| value.pairs(|name| name.text().map(str::to_owned)))?
                .unwrap_or_default(),
            drop: table.read("drop", |value| value.each(|name| name.text().map(str::to_owned)))?.unwrap_or_default(),
            set: Properties(table.read("set", |value| value.pairs(|value| value.scalar()))?.unwrap_or_default()),
            body: table.read("body", |value| {
                value.choice(&[("json", BodyForm::Json), ("xml", BodyForm::Xml), ("map", BodyForm::Map)])
            })?,
        };
        Ok((table.read("from", destination)?, rule))
    })?;
    let from = from.ok_or_else(|| value.mistake("`from` is missing; name the destination to forward from"))?;
    if rule.to.is_empty() {
        return Err(value
            .entry("to")
            .unwrap_or(value)
            .mistake("`to` is missing or empty; name one destination or a list"));
    }
    if let Some(name) = rule.drop.iter().find(|name| rule.set.get(name).is_some()) {
        return Err(value
            .entry("drop")
            .unwrap_or(value)
            .mistake(format!("{name:?} is both dropped and set; remove one of the two")));
    }
    Ok(RouteRule { from, ..rule })
}

pub(super) fn filter(value: Value<'_>) -> Result<Selector, Mistake> {
    let selector = Selector::parse(value.text()?).map_err(|error| value.mistake(error))?;
    if selector.watches().is_empty() {
        Ok(selector)
    } else {
        Err(value.mistake("a route cannot use LATEST; put it in a consumer's selector"))
    }
}

/// `None` leaves ActiveMQ's convention in force.
pub(super) fn read_virtual_topics(root: &mut Table<'_>) -> Result<Option<Vec<VirtualTopic>>, Mistake> {
    let read = |value: Value<'_>| {
        let (pattern, prefix) = value.table(|table| Ok((table.get("match")?, table.get("prefix")?)))?;
        let place = pattern.ok_or_else(|| value.mistake("`match` is missing; name a topic or a pattern"))?;
        let pattern = address(place, AddressKind::Topic)?;
        if pattern.kind != AddressKind::Topic {
            return Err(place.mistake("it must be a topic; leave out queue://"));
        }
        let prefix = match prefix.map(|place| destination(place).map(|address| (address.name, place))).transpose()? {
            Some((name, place)) if !name.ends_with('.') => {
                return Err(place.mistake("it must end with a dot; write it as \"Consumer.*.\""));
            }
            Some((name, _)) => name.to_string(),
            None => VirtualTopic::default().prefix,
        };
        Ok(VirtualTopic { pattern: pattern.name.to_string(), prefix })
    };
    root.read("virtual_topic", |tables| tables.each(read))
}

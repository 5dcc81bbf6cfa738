//! The `[[bridge_queue]]` tables. `docs/other-brokers.md` is the reference.

use trunkline_message::Address;
use trunkline_network::queues::{BridgeQueue, Direction};

use super::document::{Mistake, Table, Value};
use super::routes;

pub(super) fn read(root: &mut Table<'_>) -> Result<Vec<BridgeQueue>, Mistake> {
    let read = root.read("bridge_queue", |tables| tables.each(|place| Ok((read_table(place)?, place))))?;
    let mut bridges: Vec<BridgeQueue> = Vec::new();
    for (bridge, place) in read.unwrap_or_default() {
        // Several may feed one queue, or share out its messages. Each would take the other for a consumer here.
        let clashes = |other: &BridgeQueue| {
            other.queue == bridge.queue && [other.direction, bridge.direction].contains(&Direction::Both)
        };
        if bridges.iter().any(clashes) {
            let place = place.entry("queue").unwrap_or(place);
            return Err(
                place.mistake("another [[bridge_queue]] has this queue; give each the direction \"in\" or \"out\"")
            );
        }
        bridges.push(bridge);
    }
    Ok(bridges)
}

fn queue(value: Value<'_>) -> Result<Address, Mistake> {
    let address = routes::target(value)?;
    if address.kind.is_topic() { Err(value.mistake("it must be a queue; leave out topic://")) } else { Ok(address) }
}

fn read_table(place: Value<'_>) -> Result<BridgeQueue, Mistake> {
    place.table(|table| {
        let (queue, uri) = (table.read("queue", queue)?, table.get("uri")?);
        let queue = queue.ok_or_else(|| place.mistake("`queue` is missing; name the local queue"))?;
        let uri = uri.ok_or_else(|| place.mistake("`uri` is missing; write uri = \"tcp://host:61616\""))?;
        let mut bridge = uri.quantity(|uri| BridgeQueue::new(queue, uri))?;
        let text = |value: Value<'_>| value.text().map(String::from);
        table.set("remote", &mut bridge.remote, text)?;
        table.set("direction", &mut bridge.direction, |value| {
            value.choice(&[("both", Direction::Both), ("out", Direction::Out), ("in", Direction::In)])
        })?;
        table.set("user", &mut bridge.user, |value| text(value).map(Some))?;
        table.set("password", &mut bridge.password, |value| value.exact_text().map(|text| Some(text.into())))?;
        table.set("ca", &mut bridge.ca, |value| value.path().map(Some))?;
        table.set("virtual_host", &mut bridge.virtual_host, text)?;
        Ok(bridge)
    })
}

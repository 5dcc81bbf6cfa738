//! The `[[network]]` tables, or their URIs alone. `docs/networks.md` is the reference.

use trunkline_network::Connector;

use super::document::{Mistake, Table, Value};
use super::{routes, units};

pub(super) fn read(root: &mut Table<'_>) -> Result<Vec<Connector>, Mistake> {
    let connector =
        |value: Value<'_>| if value.text().is_ok() { value.quantity(str::parse) } else { read_table(value) };
    Ok(root.read("network", |list| list.each(connector))?.unwrap_or_default())
}

fn read_table(place: Value<'_>) -> Result<Connector, Mistake> {
    place.table(|table| {
        let missing = || place.mistake("`uri` is missing; write uri = \"static:(tcp://host:61616)\"");
        let mut connector: Connector = table.read("uri", |uri| uri.quantity(str::parse))?.ok_or_else(missing)?;
        table.set("name", &mut connector.name, |value| value.text().map(Into::into))?;
        table.set("user", &mut connector.user, |value| value.text().map(|user| Some(user.into())))?;
        table.set("password", &mut connector.password, |value| value.exact_text().map(|text| Some(text.into())))?;
        table.set("ca", &mut connector.ca, |value| value.path().map(Some))?;
        table.set("prefetch", &mut connector.prefetch, |value| value.whole_number(1, Connector::PREFETCH_MAX))?;
        let duration = |value: Value<'_>| value.quantity(units::parse_duration);
        table.set("reconnect_delay", &mut connector.backoff.initial, duration)?;
        table.set("reconnect_delay_max", &mut connector.backoff.max, duration)?;
        let terms = &mut connector.terms;
        table.set("duplex", &mut terms.duplex, |value| value.flag())?;
        table.set("ttl", &mut terms.ttl, |value| value.whole_number(1, i32::MAX as u32).map(Some))?;
        table.set("decrease_priority", &mut terms.decrease_priority, |value| value.flag())?;
        table.set("priority_base", &mut terms.priority_base, |value| value.whole_number(-128, 127))?;
        table.set("temporary", &mut terms.temporary, |value| value.flag())?;
        table.set("static_only", &mut terms.static_only, |value| value.flag())?;
        table.set("include", &mut terms.included, |value| value.each(routes::destination))?;
        table.set("exclude", &mut terms.excluded, |value| value.each(routes::destination))?;
        table.set("static", &mut terms.statics, |value| value.each(routes::destination))?;
        Ok(connector)
    })
}

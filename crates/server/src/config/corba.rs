//! The `[corba]` table.

use std::time::Duration;

use trunkline_corba::{Catalog, Client, Place, Settings};

use super::document::{Mistake, Table, Value};
use super::{Config, units};
use crate::ServerError;

pub(super) fn read(root: &mut Table<'_>, settings: &mut Settings) -> Result<(), Mistake> {
    root.section("corba", |table| {
        table.set("enabled", &mut settings.is_enabled, |value| value.flag())?;
        settings.advertised_host = table.read("advertised_host", host)?;
        settings.advertised_port = table.read("advertised_port", |value| value.whole_number(1, u16::MAX))?;
        settings.call_back = table.read("call_back", |value| value.each(place))?;
        table.set("call_timeout", &mut settings.call_timeout, duration)?;
        table.set("call_retries", &mut settings.call_retries, |value| value.whole_number(0, u32::MAX))?;
        table.set("retry_delay_max", &mut settings.retry_delay_max, duration)?;
        let paths = |value: Value<'_>| value.each(|item| item.path());
        table.set("idl", &mut settings.idl, paths)?;
        table.set("idl_include", &mut settings.idl_include, paths)?;
        table.set("client", &mut settings.clients, |value| value.each(client))
    })
}

impl Config {
    pub(crate) fn corba_catalog(&self) -> Result<Catalog, ServerError> {
        Catalog::load(&self.corba).map_err(ServerError::CorbaIdl)
    }
}

fn host(value: Value<'_>) -> Result<String, Mistake> {
    let host = value.text()?.trim_matches(['[', ']']);
    if host.contains([':', '/', ' ']) && host.parse::<std::net::Ipv6Addr>().is_err() {
        return Err(value.mistake(format!("{host:?} is no host; write a name or an address, without a port")));
    }
    Ok(host.into())
}

fn duration(value: Value<'_>) -> Result<Duration, Mistake> {
    value.quantity(units::parse_duration)
}

fn place(value: Value<'_>) -> Result<Place, Mistake> {
    value.text()?.parse().map_err(|problem: String| value.mistake(problem))
}

fn client(value: Value<'_>) -> Result<Client, Mistake> {
    let network = |value: Value<'_>| {
        let problem = "a client is known only by its address; write one such as 10.1.2.3 or 10.0.0.0/8";
        Some(place(value)?).filter(Place::is_network).ok_or_else(|| value.mistake(problem))
    };
    let client = value.table(|table| {
        let from = table.read("from", |value| value.each(network))?;
        let user = table.read("user", |value| value.text().map(Into::into))?;
        Ok(from.zip(user).map(|(from, user)| Client { from, user }))
    })?;
    client.ok_or_else(|| value.mistake("a client needs both `from` and `user`"))
}

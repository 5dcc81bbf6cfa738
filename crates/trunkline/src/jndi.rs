//! `trunkline jndi`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use trunkline_client::discovery::{Broker, Directory};

use crate::failure::Failure;
use crate::{options, terminal};

const CONTEXT_FACTORY: &str = "org.apache.activemq.jndi.ActiveMQInitialContextFactory";
const FACTORIES: [&str; 4] =
    ["ConnectionFactory", "QueueConnectionFactory", "TopicConnectionFactory", "XAConnectionFactory"];
/// The stock context binds these itself.
const RESERVED: [&str; 2] = ["dynamicQueues", "dynamicTopics"];

#[derive(clap::Args)]
pub struct Args {
    /// The domain that the brokers have joined
    #[arg(long, env = "TRUNKLINE_DDS_DOMAIN", default_value_t = 0, value_name = "N", value_parser = clap::value_parser!(u32).range(..=232))]
    dds_domain: u32,
    /// A network interface for DDS, by name or address, instead of all; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    dds_interface: Vec<String>,
    /// A host, or HOST:PORT, with a broker that multicast does not reach; may be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    dds_peer: Vec<String>,
    /// Fail if no broker announces itself for this long; a bare number is seconds
    #[arg(long, short, default_value = "5s", value_name = "DURATION", value_parser = options::duration)]
    timeout: Duration,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let list = |items: &[String]| utf8_percent_encode(&items.join(","), NON_ALPHANUMERIC).to_string();
    let (domain, interfaces, peers) = (args.dds_domain, list(&args.dds_interface), list(&args.dds_peer));
    let joined = Directory::open(&format!("dds://{domain}?interfaces={interfaces}&peers={peers}"));
    let directory =
        joined.map_err(|error| Failure::new(error.to_string()).hint("check --dds-interface and --dds-peer"))?;
    let mut brokers = directory.wait(args.timeout);
    if brokers.is_empty() {
        let hint = format!(
            "start one with `trunkline serve --dds-domain {domain}`, or give --dds-peer where multicast does not reach"
        );
        return Err(Failure::new(format!("no broker announces itself in DDS domain {domain}")).hint(hint));
    }
    brokers.retain(|broker| !broker.urls.is_empty());
    if brokers.is_empty() {
        let cause = format!("no broker in DDS domain {domain} has an OpenWire listener that this host can reach");
        return Err(Failure::new(cause).hint("start the broker with --bind 0.0.0.0"));
    }
    terminal::write(properties(&brokers).into_bytes())
}

fn properties(brokers: &[Broker]) -> String {
    let urls = Vec::from_iter(brokers.iter().filter_map(|broker| Some(broker.urls.first()?.as_str())));
    let mut text = format!("java.naming.factory.initial={CONTEXT_FACTORY}\n");
    text += &format!("java.naming.provider.url=failover:({})\n", urls.join(","));
    text += &format!("connectionFactoryNames={}\n", FACTORIES.join(","));
    let names = |of: fn(&Broker) -> &Vec<String>| BTreeSet::from_iter(brokers.iter().flat_map(of).map(String::as_str));
    for (key, name) in bindings(&names(|broker| &broker.queues), &names(|broker| &broker.topics)) {
        text += &format!("{}={}\n", escape(&key), escape(name));
    }
    text
}

/// Each property's key, with its destination. JNDI has one space of names for factories, queues and topics.
fn bindings<'a>(queues: &BTreeSet<&'a str>, topics: &BTreeSet<&'a str>) -> BTreeMap<String, &'a str> {
    let mut taken = BTreeSet::from_iter(FACTORIES.into_iter().chain(RESERVED).map(String::from));
    let all = queues.iter().map(|&name| ("queue", name)).chain(topics.iter().map(|&name| ("topic", name)));
    let (mut bindings, mut clashing) = (BTreeMap::new(), Vec::new());
    for (kind, name) in all {
        match taken.insert(name.to_owned()) {
            true => drop(bindings.insert(format!("{kind}.{name}"), name)),
            false => clashing.push((kind, name)),
        }
    }
    for (kind, name) in clashing {
        let mut free = name.to_owned();
        while !taken.insert(free.clone()) {
            free += &format!(".{kind}");
        }
        bindings.insert(format!("{kind}.{free}"), name);
    }
    bindings
}

/// As `java.util.Properties` reads it, in ASCII.
fn escape(text: &str) -> String {
    let escape_unit = |unit: u16| match u8::try_from(unit) {
        Ok(special @ (b' ' | b'=' | b':' | b'#' | b'!' | b'\\')) => format!("\\{}", char::from(special)),
        Ok(plain) if plain.is_ascii_graphic() => char::from(plain).into(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(escape_unit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_add_a_property() {
        assert_eq!(escape("a=b\n é😀\\"), r"a\=b\u000a\ \u00e9\ud83d\ude00\\");
    }

    #[test]
    fn names_that_clash_are_told_apart() {
        let bound = bindings(&["a", "a.topic", "ConnectionFactory"].into(), &["a"].into());
        let lines = Vec::from_iter(bound.iter().map(|(key, name)| format!("{key}={name}")));
        let expected = [
            "queue.ConnectionFactory.queue=ConnectionFactory",
            "queue.a=a",
            "queue.a.topic=a.topic",
            "topic.a.topic.topic=a",
        ];
        assert_eq!(lines, expected);
    }
}

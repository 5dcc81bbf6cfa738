//! JMS queue bridges whose connection factory names a broker, as `[[bridge_queue]]` tables.

use crate::ImportError;
use crate::draft::{Draft, Table};
use crate::networks::set_login;
use crate::node::{Attribute, Node};

/// Each kind of bridge with its list, the attribute that names the remote queue, and its direction.
const BRIDGES: [(&str, &str, &str, &str); 2] = [
    ("outboundQueueBridges", "outboundQueueBridge", "outboundQueueName", "out"),
    ("inboundQueueBridges", "inboundQueueBridge", "inboundQueueName", "in"),
];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    for connector in broker.within("jmsBridgeConnectors") {
        if !(connector.is("jmsQueueConnector") || connector.is("simpleJmsQueueConnector")) {
            connector.verdict.reject("only queues are bridged; link to an ActiveMQ with a [[network]] for its topics");
            continue;
        }
        match shared_keys(connector)? {
            Ok(table) => bridge_each(connector.open(), &table, draft),
            Err(cause) => connector.verdict.reject(cause),
        }
    }
    Ok(())
}

/// The address and the login, which all of a connector's bridges have.
fn shared_keys(connector: &Node) -> Result<Result<Table, String>, ImportError> {
    let factories = connector.within("outboundQueueConnectionFactory");
    let uri_of =
        |factory: &'_ Node| ["brokerURL", "remoteURI", "argument"].iter().find_map(|name| factory.get(name)).cloned();
    let Some((factory, uri)) = factories.into_iter().find_map(|factory| Some((factory, uri_of(factory)?))) else {
        return Ok(Err("its connection factory has no brokerURL or remoteURI; write a [[bridge_queue]] for it".into()));
    };
    // A bridge queue reconnects by itself.
    let text = uri.text().trim_start_matches("failover:").trim_start_matches(['/', '(']);
    let address = text.split([',', ')', '?']).next().unwrap_or_default();
    match address == uri.text() {
        true => factory.verdict.honour("its address is `uri`"),
        false => factory.verdict.approximate("its first address is `uri`; further ones and options are left out"),
    }
    let mut table = Table::new("[[bridge_queue]]").with("uri", address.replacen("nio://", "tcp://", 1).as_str());
    let of_factory = set_login(factory, ["userName", "password"], &mut table)?;
    Ok(of_factory.and(set_login(connector, ["outboundUsername", "outboundPassword"], &mut table)?).map(|()| table))
}

fn bridge_each(connector: &Node, shared: &Table, draft: &mut Draft<'_>) {
    for (list, element, remote_name, direction) in BRIDGES {
        for bridge in connector.items(list, element) {
            let remote = bridge.take(remote_name).map(Attribute::text);
            let added = match (remote, bridge.take("localQueueName").map(Attribute::text).or(remote)) {
                _ if bridge.raw("selector").is_some() => Err("a bridge queue has no selector".to_owned()),
                (Some(remote), Some(local)) => {
                    draft.add(shared.clone().with("queue", local).with("remote", remote).with("direction", direction))
                }
                _ => Err(format!("it has no {remote_name}")),
            };
            match added {
                Ok(()) => bridge.open().verdict.approximate("it is a [[bridge_queue]], which carries no replies back"),
                Err(cause) => bridge.verdict.reject(cause),
            }
        }
    }
}

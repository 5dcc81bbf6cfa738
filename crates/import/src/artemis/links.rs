//! Bridges as bridge queues, and cluster connections as links. Both go to the other broker's OpenWire.

use super::acceptors::Place;
use super::addresses::Addresses;
use super::broker::is_masked;
use super::patterns::literal;
use crate::draft::{Draft, Table};
use crate::node::{Node, no_value};

const STOCK_CLUSTER_USER: &str = "ACTIVEMQ.CLUSTER.ADMIN.USER";
/// Everybody knows it, so it is never made a login.
const STOCK_CLUSTER_PASSWORD: &str = "CHANGE ME!!";

/// Returns the login with which the other brokers of a cluster link to this one.
pub fn translate<'a>(core: &'a Node, addresses: &Addresses, draft: &mut Draft<'_>) -> Option<(&'a str, &'a str)> {
    for connector in core.items("connectors", "connector") {
        connector.verdict.approximate("it counts only where a bridge or a cluster connection names it");
    }
    for bridge in core.items("bridges", "bridge") {
        match bridge_queue(core, bridge, addresses).and_then(|table| draft.add(table)) {
            Ok(()) => bridge
                .open()
                .verdict
                .approximate("it is a [[bridge_queue]] to its first connector, which must take OpenWire"),
            Err(cause) => bridge.verdict.reject(cause),
        }
    }
    let (user, password) = (core.setting("cluster-user"), core.setting("cluster-password"));
    let secret =
        password.map(|it| &*it.text).filter(|it| ![STOCK_CLUSTER_PASSWORD, ""].contains(it) && !is_masked(core, it));
    let login = secret.map(|secret| (user.map_or(STOCK_CLUSTER_USER, |user| &user.text), secret));
    let mut is_linked = false;
    for connection in core.items("cluster-connections", "cluster-connection") {
        let table = network(core, connection).map(|table| match login {
            Some((user, password)) => table.with("user", user).with("password", password),
            None => table,
        });
        match table.and_then(|table| draft.add(table)) {
            Ok(()) => {
                is_linked = true;
                let lack = if login.is_none() { ". It has no login; where there are users, give it one" } else { "" };
                connection.open().verdict.approximate(format!(
                    "it is a [[network]], to the OpenWire of other Trunklines; messages follow their consumers{lack}"
                ));
            }
            Err(cause) => connection.verdict.reject(cause),
        }
    }
    for part in user.into_iter().chain(password) {
        match (is_linked, login) {
            (true, Some(_)) => part.verdict.honour("it is the login of the links, with every right"),
            (true, None) => {
                part.verdict.reject("the password is masked or the stock one; give the [[network]] a login")
            }
            (false, _) => part.verdict.approximate("no link needs it, so it is no user"),
        }
    }
    login.filter(|_| is_linked)
}

/// The addresses of its static connectors, but for this broker's own.
fn urls(core: &Node, user: &Node, own: Option<&str>) -> Result<Vec<String>, String> {
    let connectors = core.items("connectors", "connector");
    let url = |reference: &&Node| {
        reference.verdict.cover();
        let named = connectors.iter().find(|it| it.raw("name").is_some_and(|name| name.text() == reference.text));
        let connector = named.ok_or_else(|| format!("there is no connector {:.200}", reference.text))?;
        let url = Place::of(connector)?.url();
        connector.unresolved().filter(|_| url.contains("${")).map_or(Ok(url), |placeholder| Err(no_value(placeholder)))
    };
    let references = user.within("static-connectors");
    references.iter().for_each(|reference| reference.verdict.cover());
    references.iter().filter(|reference| Some(&*reference.text) != own).map(url).collect()
}

fn bridge_queue(core: &Node, bridge: &Node, addresses: &Addresses) -> Result<Table, String> {
    if let Some(placeholder) = bridge.children.iter().find_map(Node::unresolved) {
        return Err(no_value(placeholder));
    } else if bridge.selector()?.is_some() || bridge.children.iter().any(|child| child.name.starts_with("transformer"))
    {
        return Err("a bridge queue has no filter or transformer; put a [[route]] before one".into());
    }
    bridge.take("name");
    let queue = literal(bridge.take_setting("queue-name").unwrap_or_default())?;
    if addresses.subscriptions.contains(queue) {
        return Err("its queue is a subscription; lead the topic to a queue with a [[route]], and bridge that".into());
    }
    let address = addresses.aliases().find(|(_, alias)| *alias == queue).map_or(queue, |(address, _)| address);
    let remote = bridge.take_setting("forwarding-address").unwrap_or(address);
    let url = urls(core, bridge, None)?.into_iter().next().ok_or("it has no static connector")?;
    let mut table = Table::new("[[bridge_queue]]").with("queue", queue).with("uri", &*url).with("remote", remote);
    for key in ["user", "password"] {
        match bridge.take_setting(key) {
            Some(text) if key == "password" && is_masked(core, text) => {
                return Err("its password is masked; give it in plain text".into());
            }
            Some(text) => table.set(key, text),
            None => {}
        }
    }
    Ok(table.with("direction", "out"))
}

fn network(core: &Node, connection: &Node) -> Result<Table, String> {
    let hops = connection
        .take_setting("max-hops")
        .map_or(Ok(1), str::parse::<i64>)
        .map_err(|_| "its max-hops is no number")?;
    if hops == 0
        || connection.take_setting("message-load-balancing").is_some_and(|mode| mode.eq_ignore_ascii_case("OFF"))
    {
        return Err("it forwards no messages, so no link is made".into());
    }
    let urls = urls(core, connection, connection.take_setting("connector-ref"))?;
    let uri = match connection.named("discovery-group-ref").pop() {
        Some(reference) => multicast(core, reference)?,
        None if urls.is_empty() => return Err("it names no other broker".into()),
        None => format!("static:({})", urls.join(",")),
    };
    let mut table = Table::new("[[network]]").with("uri", &*uri).with("ttl", hops);
    connection.take("name").iter().for_each(|name| table.set("name", name.text()));
    Ok(table)
}

fn multicast(core: &Node, reference: &Node) -> Result<String, String> {
    let wanted = reference.raw("discovery-group-name").map(|name| name.text());
    let groups = core.items("discovery-groups", "discovery-group");
    let group = groups.iter().find(|group| group.raw("name").map(|name| name.text()) == wanted);
    let place = group.and_then(|group| Some((group, group.setting("group-address")?, group.setting("group-port")?)));
    let (group, address, port) =
        place.ok_or("its discovery group has no known multicast address; list the brokers in a [[network]]")?;
    reference.verdict.cover();
    group
        .verdict
        .approximate("Trunklines find each other in this group, in ActiveMQ's format, which Artemis does not read");
    Ok(format!("multicast://{}:{}", address.text, port.text))
}

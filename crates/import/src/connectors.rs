//! Transport connectors. Each has one entry in the report, which also speaks for its options and attributes.

use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node, no_value};
use crate::report::{Setting, Status};
use crate::{Check, ImportError};

const MANAGEMENT_PORT: u16 = 8161;
/// Options that take effect. The loader accepts many more, and ignores them.
const EFFECTIVE: [&str; 14] = [
    "updateclusterclients",
    "rebalanceclusterclients",
    "updateclusterclientsonremove",
    "updateclusterfilter",
    "discoveryuri",
    "maximumconnections",
    "maxframesize",
    "needclientauth",
    "wantclientauth",
    "enabledprotocols",
    "enabledciphersuites",
    "protocols",
    "proxyprotocol",
    "transformer",
];
/// These have an effect unless the listener is a tunnel.
const HABITS: [&str; 7] = [
    "allowlinkstealing",
    "maxinactivityduration",
    "useinactivitymonitor",
    "defaultheartbeat",
    "hbgraceperiodmultiplier",
    "defaultkeepalive",
    "idletimeout",
];
/// Attributes that are options of a listener's URI here.
const AS_OPTIONS: [&str; 6] = [
    "allowLinkStealing",
    "updateClusterClients",
    "rebalanceClusterClients",
    "updateClusterClientsOnRemove",
    "updateClusterFilter",
    "discoveryUri",
];
/// Without an option that has one of these in its name, more clients would be let in.
const GUARDS: [&str; 4] = ["clientauth", "verifyhost", "nonsasl", "auto.protocols"];
/// For a port that is not known, by the start of the scheme.
const USUAL_PORTS: [(&str, u16, u16); 6] = [
    ("openwire+http", 80, 443),
    ("amqp", 5672, 5671),
    ("stomp", 61613, 61612),
    ("mqtt", 1883, 8883),
    ("ws", 61614, 61619),
    ("", 61616, 61617),
];

pub fn is_secure(uri: &str) -> bool {
    uri.split("://").next().is_some_and(|scheme| scheme.contains("ssl") || scheme == "wss" || scheme.ends_with("https"))
}

fn is_effective(listener: &str, option: &str) -> bool {
    let is_tunnel = listener.starts_with("udp") || listener.starts_with("openwire+http");
    let own: &[&str] = if is_tunnel { &["readchecktime", "version"] } else { &HABITS };
    EFFECTIVE.contains(&option) || own.contains(&option)
}

fn port_of(uri: &str) -> Option<u16> {
    uri.split('?').next()?.rsplit(':').next()?.parse().ok()
}

pub fn translate(broker: &Node, console_port: Option<u16>, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    for connector in broker.items("transportConnectors", "transportConnector") {
        let (status, note) = listen(connector, connector.raw("uri"), draft)?;
        connector.verdict.give(status, note);
    }
    for value in broker.within("transportConnectorURIs") {
        let (status, note) = listen(value, value.raw("value"), draft)?;
        value.verdict.give(status, note);
    }
    if let Some(uris) = broker.get("transportConnectorURIs") {
        let each =
            uris.list().into_iter().map(|uri| listen(&Node::default(), Some(&Attribute::new("uri", uri)), draft));
        let (statuses, notes): (Vec<_>, Vec<_>) = each.collect::<Result<_, _>>()?;
        uris.verdict.give(statuses.into_iter().max().unwrap_or(Status::Honoured), notes.join(". "));
    }
    write_listeners(console_port, draft);
    Ok(())
}

/// Adds the management port to those that the file has.
pub fn write_listeners(console_port: Option<u16>, draft: &mut Draft<'_>) {
    if draft.listeners.is_empty() {
        let note = "no connector was imported, so Trunkline listens on its standard ports of 127.0.0.1";
        draft.remarks.push(Setting::new("listeners", Status::Approximated, note));
        return;
    }
    let (mut listeners, port) = (draft.listeners.clone(), console_port.unwrap_or(MANAGEMENT_PORT));
    if !listeners.iter().any(|uri| port_of(uri) == Some(port)) {
        let only = if port == MANAGEMENT_PORT { "" } else { "?openwire=false" };
        listeners.push(format!("http://127.0.0.1:{port}{only}"));
        let note = format!(
            "the console and API are on 127.0.0.1:{port}, for the broker's users; Jetty's realm, host and TLS are not read"
        );
        draft.remarks.push(Setting::new("console", Status::Approximated, &note));
    }
    draft.root.set("listeners", Value::list(listeners));
}

fn loads(uri: &str, check: Check<'_>) -> Result<(), String> {
    check(&Table::default().with("listeners", uri).to_string())
}

pub fn listen(
    connector: &Node,
    uri: Option<&Attribute>,
    draft: &mut Draft<'_>,
) -> Result<(Status, String), ImportError> {
    let Some(uri) = uri else { return Ok((Status::Unsupported, "it has no uri".into())) };
    let mut departures = Vec::new();
    let (base, query) = uri.text().split_once('?').unwrap_or((uri.text(), ""));
    let base = address(base.trim(), &mut departures).and_then(|base| loads(&base, draft.check).map(|()| base));
    let mut listener = match base {
        Ok(base) => base,
        Err(cause) => {
            let missing = uri.unresolved.as_ref().map(|placeholder| format!("; {}", no_value(placeholder)));
            return Ok((Status::Unsupported, cause + &missing.unwrap_or_default()));
        }
    };
    if port_of(&listener) != Some(0) && draft.listeners.iter().any(|it| it.split('?').next() == Some(&listener)) {
        return Ok((Status::Unsupported, format!("an earlier connector has {listener}")));
    }
    let escaped = |text: &str| text.replace('%', "%25").replace('&', "%26").replace('=', "%3D");
    let attributes: Vec<_> =
        AS_OPTIONS.iter().filter_map(|name| Some(format!("{name}={}", escaped(connector.get(name)?.text())))).collect();
    for option in query.split('&').chain(attributes.iter().map(|it| &**it)).map(str::trim).filter(|it| !it.is_empty()) {
        let name = option.split('=').next().unwrap_or_default().trim();
        let (lower, option) = (name.to_lowercase(), option.replace("%2C", ",").replace("%2c", ","));
        let longer = format!("{listener}{}{option}", if listener.contains('?') { '&' } else { '?' });
        let unresolved = uri.unresolved.as_ref().and_then(|_| draft.placeholders.fill("", &option).unresolved);
        match unresolved.map_or_else(|| loads(&longer, draft.check), |placeholder| Err(no_value(&placeholder))) {
            Ok(()) if is_effective(&listener, lower.rsplit('.').next().unwrap_or_default()) => listener = longer,
            Ok(()) => departures.push(format!("{name} has no effect")),
            // Options that stand behind a placeholder are not known at all.
            Err(cause)
                if GUARDS.iter().any(|word| lower.contains(word)) || is_secure(&listener) && name.contains("${") =>
            {
                return Err(connector.unsafe_to_drop(connector, format!("{name}: {cause}")));
            }
            Err(cause) if cause.contains("unknown option") => departures.push(format!("{name} is not supported")),
            Err(cause) => departures.push(format!("{name} is left out: {cause}")),
        }
    }
    let names = connector.attributes.iter().map(|attribute| &attribute.name);
    for name in names.chain(connector.children.iter().map(|child| &child.name)) {
        if name.eq_ignore_ascii_case("messageAuthorizationPolicy") {
            return Err(connector.unsafe_to_drop(connector, "its messageAuthorizationPolicy is Java code"));
        } else if AS_OPTIONS.iter().any(|known| name.eq_ignore_ascii_case(known)) {
            departures.extend(connector.raw(name).and_then(|it| it.unresolved.as_deref()).map(no_value));
        } else if !["name", "uri", "value"].iter().any(|known| name.eq_ignore_ascii_case(known)) {
            departures.push(format!("{name} is not supported"));
        }
    }
    if listener.starts_with("ws") {
        departures.push("pages from other hosts must be in `websocket.allowed_origins`".into());
    }
    let status = if departures.is_empty() { Status::Honoured } else { Status::Approximated };
    departures.insert(0, format!("listens on {listener}"));
    draft.listeners.push(listener);
    Ok((status, departures.join("; ")))
}

/// A URI without its options. What is not known of it is taken to be as usual, on loopback.
fn address(base: &str, departures: &mut Vec<String>) -> Result<String, String> {
    let (scheme, authority) = base.split_once("://").ok_or("its uri is not of the form scheme://host:port")?;
    let scheme = scheme.trim().to_lowercase();
    // Here `http` alone would also serve the management API.
    let scheme = if scheme == "http" || scheme == "https" { format!("openwire+{scheme}") } else { scheme };
    match scheme.split(':').next().unwrap_or_default() {
        "vm" => return Err("vm:// is within one Java process; have those clients connect over tcp".into()),
        "multicast" | "discovery" | "peer" | "xmpp" => {
            return Err(format!("the {scheme} transport is not served"));
        }
        _ => {}
    }
    let authority = authority.split('/').next().unwrap_or_default().rsplit('@').next().unwrap_or_default().trim();
    let (host, port) = authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).unwrap_or((authority, ""));
    let is_name = |letter: char| letter.is_alphanumeric() || "-_.:[]%".contains(letter);
    let mut assume = |written: &str, what: &str, usual: String| {
        let cause = if written.contains('{') { no_value(written) } else { format!("{written:?} is no {what}") };
        departures.push(format!("the {what} is taken to be {usual}, as {cause}"));
        usual
    };
    let host = if host.chars().all(is_name) { host.into() } else { assume(host, "host", "127.0.0.1".into()) };
    let usual = USUAL_PORTS.iter().find(|(start, ..)| scheme.starts_with(start));
    let usual = usual.map_or(0, |(_, plain, secure)| if is_secure(&scheme) { *secure } else { *plain });
    let is_number = !port.is_empty() && port.trim().bytes().all(|byte| byte.is_ascii_digit());
    let port = if is_number { port.trim().into() } else { assume(port, "port", usual.to_string()) };
    Ok(format!("{scheme}://{host}:{port}"))
}

//! Acceptors, as listeners and their key stores. Each has one entry in the report, with its parameters.

use super::broker::is_masked;
use crate::draft::Draft;
use crate::node::{Attribute, Node, no_value, split_list};
use crate::report::{self, Setting, Status};
use crate::{ImportError, connectors, tls};

/// Parameters that are options of a listener, by their names here.
const OPTIONS: [(&str, &str); 6] = [
    ("needClientAuth", "needClientAuth"),
    ("wantClientAuth", "wantClientAuth"),
    ("enabledProtocols", "enabledProtocols"),
    ("enabledCipherSuites", "enabledCipherSuites"),
    ("connectionsAllowed", "maximumConnections"),
    ("proxyProtocolEnabled", "proxyProtocol"),
];
/// And those that are attributes of ActiveMQ's `sslContext`.
const STORES: [(&str, &str); 4] = [
    ("keyStorePath", "keyStore"),
    ("keyStorePassword", "keyStorePassword"),
    ("trustStorePath", "trustStore"),
    ("trustStorePassword", "trustStorePassword"),
];
/// These tune threads, buffers and credit, or say what Trunkline finds out by itself.
const TUNING: &str = "tcpSendBufferSize tcpReceiveBufferSize tcpNoDelay useEpoll useKQueue useNio remotingThreads \
    nioRemotingThreads directDeliver batchDelay backlog amqpCredits amqpLowCredits amqpMinLargeMessageSize \
    amqpDuplicateDetection supportAdvisory suppressInternalManagementObjects writeBufferLowWaterMark \
    writeBufferHighWaterMark sslProvider keyStoreType trustStoreType keyStoreProvider trustStoreProvider sslAutoReload";
/// Without one of these, more clients would be let in.
const GUARDS: [&str; 5] = ["crlPath", "securityDomain", "trustManagerFactoryPlugin", "sniHost", "sslContext"];

/// An acceptor's or a connector's address.
pub struct Place {
    pub host: String,
    pub port: String,
    parameters: Vec<(String, String)>,
}

impl Place {
    pub fn of(node: &Node) -> Result<Self, String> {
        let (base, query) = node.text.split_once('?').unwrap_or((&node.text, ""));
        let factory = node.setting("factory-class").map_or("", |class| &class.text);
        let authority = match base.trim().split_once("://") {
            _ if factory.contains("InVM") || base.starts_with("vm:") => {
                return Err("vm:// is within one Java process; have those clients connect over tcp".into());
            }
            Some((scheme, authority)) if scheme.trim().eq_ignore_ascii_case("tcp") => authority.trim_end_matches('/'),
            None if factory.contains("Netty") => "",
            _ => return Err(node.unresolved().map_or("it is not of the form tcp://host:port".into(), no_value)),
        };
        let pairs = query.split([';', '&']).filter(|pair| !pair.trim().is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let written =
            node.named("param").into_iter().filter_map(|it| Some((it.raw("key")?.text(), it.raw("value")?.text())));
        let parameters =
            pairs.chain(written).map(|(name, value)| (name.trim().into(), decoded(value.trim()))).collect();
        let (host, port) =
            authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).unwrap_or((authority, "61616"));
        let place =
            Self { host: if host.is_empty() { "localhost" } else { host }.into(), port: port.into(), parameters };
        let (host, port) =
            (place.get("host").unwrap_or(&place.host).into(), place.get("port").unwrap_or(&place.port).into());
        Ok(Self { host, port, ..place })
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().rfind(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn is_secure(&self) -> bool {
        self.is_on("sslEnabled")
    }

    /// As another broker dials it.
    pub fn url(&self) -> String {
        format!("{}://{}:{}", if self.is_secure() { "ssl" } else { "tcp" }, self.host, self.port)
    }
}

/// With `%41` as `A`.
fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn translate(core: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    let mut stores = Node { name: "sslContext".into(), file: core.file.clone(), line: core.line, ..Node::default() };
    for acceptor in core.items("acceptors", "acceptor") {
        let (status, note) = match Place::of(acceptor) {
            Ok(place) => listen(core, acceptor, &place, &mut stores, draft)?,
            Err(cause) => (Status::Unsupported, cause),
        };
        acceptor.verdict.give(status, note);
    }
    if !draft.listeners.is_empty() {
        let note =
            "Artemis also takes WebSocket on its acceptors; such clients need a listener with the scheme ws or wss";
        draft.remarks.push(Setting::new("websocket", Status::Approximated, note));
    }
    connectors::write_listeners(None, draft);
    if stores.attributes.is_empty() {
        return tls::translate(&Node::default(), draft);
    }
    let broker = Node { children: vec![stores], ..Node::default() };
    tls::translate(&broker, draft)?;
    report::list(&broker.children[0], "core/acceptors", &mut draft.remarks)
}

fn listen(
    core: &Node,
    acceptor: &Node,
    place: &Place,
    stores: &mut Node,
    draft: &mut Draft<'_>,
) -> Result<(Status, String), ImportError> {
    let fail = |cause: String| acceptor.unsafe_to_drop(acceptor, cause);
    let (mut options, mut departures) = (Vec::new(), Vec::new());
    let scheme = match scheme(place, &mut options, &mut departures) {
        Ok(scheme) => scheme,
        Err(cause) => return Ok((Status::Unsupported, cause)),
    };
    for (name, value) in &place.parameters {
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        let find = |table: &[(&str, &'static str)]| table.iter().find(|(theirs, _)| is(theirs)).map(|(_, ours)| *ours);
        let is_for_tls = find(&OPTIONS[..4]).or(find(&STORES)).is_some();
        let is_open = value.contains("${") && ["sslEnabled", "verifyHost", "saslMechanisms"].iter().any(|it| is(it));
        if is_open || name.contains("${") {
            return Err(fail(no_value(if is_open { value } else { name })));
        } else if GUARDS.iter().any(|guard| is(guard)) || (is("verifyHost") && place.is_on(name) && place.is_secure()) {
            return Err(fail(format!("{name} is not supported")));
        } else if is("saslMechanisms") && !value.to_uppercase().contains("PLAIN") && value.to_uppercase() != "EXTERNAL"
        {
            return Err(fail(format!("its clients log in by {value:.200}, where Trunkline has PLAIN and EXTERNAL")));
        } else if (is_for_tls && !place.is_secure()) || (is("connectionsAllowed") && value == "-1") {
            // It has no effect in Artemis either.
        } else if let Some(ours) = find(&OPTIONS) {
            options.push(format!("{ours}={value}"));
        } else if let Some(ours) = find(&STORES) {
            match stores.raw(ours) {
                _ if ours.ends_with("Password") && is_masked(core, value) => {
                    return Err(fail(format!("{name} is masked; give it in plain text")));
                }
                None => stores.attributes.push(draft.placeholders.fill(ours, value)),
                Some(first) if first.value == *value => {}
                Some(_) if ours == "trustStore" => {
                    return Err(fail("all listeners share one trust store, and it has another".into()));
                }
                Some(_) => departures.push(format!("{name} is that of the first acceptor, as all listeners share it")),
            }
        } else if !["host", "port", "protocols", "sslEnabled", "verifyHost"]
            .into_iter()
            .chain(TUNING.split(' '))
            .any(is)
            && !is_hornetq_prefix(place, name, value)
        {
            departures.push(format!("{name:.200} is not supported"));
        }
    }
    let uri = format!("{scheme}://{}:{}?{}", place.host, place.port, options.join("&"));
    let uri = Attribute { unresolved: acceptor.placeholder.clone(), ..Attribute::new("uri", &uri) };
    let bare =
        Node { name: acceptor.name.clone(), file: acceptor.file.clone(), line: acceptor.line, ..Node::default() };
    let (status, note) = connectors::listen(&bare, Some(&uri), draft)?;
    Ok(match status {
        Status::Unsupported => (status, note),
        _ if departures.is_empty() => (status, note),
        _ => (Status::Approximated, format!("{note}; {}", departures.join("; "))),
    })
}

/// HornetQ's clients are always read with these.
fn is_hornetq_prefix(place: &Place, name: &str, value: &str) -> bool {
    let serves_hornetq = place.get("protocols").is_some_and(|protocols| protocols.to_uppercase().contains("HORNETQ"));
    serves_hornetq && matches!((name, value), ("anycastPrefix", "jms.queue.") | ("multicastPrefix", "jms.topic."))
}

fn scheme(place: &Place, options: &mut Vec<String>, departures: &mut Vec<String>) -> Result<String, String> {
    let written = place.get("protocols").unwrap_or_default().to_lowercase().replace("hornetq", "core");
    let (mut known, unknown): (Vec<_>, Vec<_>) =
        split_list(&written).into_iter().partition(|name| ["core", "openwire", "amqp", "stomp", "mqtt"].contains(name));
    known.sort_unstable();
    known.dedup();
    departures.extend(unknown.iter().map(|name| format!("the protocol {name:.200} is not served")));
    let base = match known[..] {
        [] if !unknown.is_empty() => return Err(departures.join("; ")),
        ["openwire"] => return Ok(if place.is_secure() { "ssl" } else { "tcp" }.into()),
        [only] => only,
        [] | [_, _, _, _, _] => "auto",
        _ => {
            options.push(format!("auto.protocols={}", known.join(",")));
            "auto"
        }
    };
    Ok(format!("{base}{}", if place.is_secure() { "+ssl" } else { "" }))
}

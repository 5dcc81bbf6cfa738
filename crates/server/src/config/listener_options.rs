//! The options after the `?` of a listener's URI.

use std::time::Duration;

use trunkline_sessions::Wire;
use trunkline_tunnel::{Exceptions, Options};

use super::document::suggest;
use super::listener::{Framing, Listener, Publicity};
use super::{MESSAGE_BYTES_MAX, listener_habits, units};
use crate::transport::tls::{ClientAuth, TlsOptions};

/// ActiveMQ sends an option to one of its layers by these. Each name below has one meaning, so they are optional.
const PREFIXES: [&str; 4] = ["transport.", "wireformat.", "socket.", "websocket."];

pub(super) type Setter = fn(&mut Listener, &str) -> Result<(), String>;

const HONOURED: &[(&str, Setter)] = &[
    ("maximumConnections", |listener, value| {
        let count = value.parse().ok().filter(|count| *count > 0);
        listener.connections_max = count;
        count.map(drop).ok_or(format!("{value:?} is not a count; write a whole number above 0"))
    }),
    ("maxFrameSize", |listener, value| {
        // Files often give a huge number to mean no limit.
        listener.message_bytes_max = Some(units::size_within(value, 1, usize::MAX)?.min(MESSAGE_BYTES_MAX));
        Ok(())
    }),
    ("needClientAuth", |listener, value| ask_for_certificates(listener, value, ClientAuth::Required)),
    ("wantClientAuth", |listener, value| ask_for_certificates(listener, value, ClientAuth::Optional)),
    ("enabledProtocols", |listener, value| tls_of(listener)?.restrict_versions(&list(value))),
    ("enabledCipherSuites", |listener, value| tls_of(listener)?.restrict_cipher_suites(&list(value))),
    ("auto.protocols", restrict_protocols),
    ("proxyProtocol", |listener, value| {
        listener.expects_proxy_header = flag(value)?;
        refuse_if(listener.expects_proxy_header && listener.framing == Framing::Udp, "datagrams have no PROXY header")
    }),
    ("publishedHost", |listener, value| {
        let is_host = !value.is_empty() && value.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:".contains(it));
        listener.publicity.host = Some(value.into());
        is_host.then_some(()).ok_or(format!("{value:?} is no host; write a name or an address, with no port"))
    }),
    ("standby", |listener, value| {
        let places = list(value).into_iter().map(|place| super::listener::parse_address(&place));
        listener.publicity.standbys = places.collect::<Result<_, _>>()?;
        require_core(listener)
    }),
    ("reattach", |listener, value| {
        listener.reattaches = flag(value)?;
        require_core(listener)
    }),
    ("discoveryUri", |listener, value| unescaped(value).parse().map(|it| listener.publicity.discovery = Some(it))),
    ("updateClusterClients", |listener, value| {
        publicity_of(listener)?.updates_clients = flag(value)?;
        Ok(())
    }),
    ("rebalanceClusterClients", |listener, value| {
        publicity_of(listener)?.rebalances = flag(value)?;
        Ok(())
    }),
    ("updateClusterClientsOnRemove", |listener, value| {
        publicity_of(listener)?.updates_on_remove = flag(value)?;
        Ok(())
    }),
    ("updateClusterFilter", filter_brokers),
    ("openwire", |listener, value| {
        listener.takes_tunnels = flag(value)?;
        refuse_if(listener.framing != Framing::Http, "it is for the schemes http and https")
    }),
    ("exceptionClasses", |listener, value| {
        let is_http = matches!(listener.framing, Framing::Http | Framing::HttpTunnel);
        refuse_if(!is_http, "it is for the schemes http, https, openwire+http and openwire+https")?;
        listener.tunnel.exceptions = match &*value.to_lowercase() {
            "plain" => Exceptions::Plain,
            "javax" => Exceptions::Javax,
            "jakarta" => Exceptions::Jakarta,
            _ => return Err(format!("{value:?} is not valid; write plain, javax or jakarta")),
        };
        Ok(())
    }),
    ("verifyHostName", |_, value| refuse_if(flag(value)?, "client certificates are not matched to host names")),
    ("allowNonSaslConnections", |_, value| refuse_if(!flag(value)?, "AMQP clients may always leave out SASL")),
    ("transformer", |_, value| {
        let is_known = ["jms", "native", "raw"].iter().any(|name| value.eq_ignore_ascii_case(name));
        refuse_if(!is_known, "the transformers are jms, native and raw, which all convert as jms does")
    }),
];

/// Honoured where OpenWire goes over HTTP or UDP, which negotiate nothing. Elsewhere they are among the ignored.
const FOR_TUNNELS: &[(&str, Setter)] = &[
    ("readCheckTime", |listener, value| {
        let silence_ms = value.parse().ok().filter(|silence_ms| (100..=86_400_000).contains(silence_ms));
        let silence_ms =
            silence_ms.ok_or(format!("{value:?} is not valid; write milliseconds, from 100 to 86400000"))?;
        listener.tunnel.silence_max = Duration::from_millis(silence_ms);
        Ok(())
    }),
    ("version", |listener, value| {
        let version = value.parse().ok().filter(|version| Options::VERSIONS.contains(version));
        listener.tunnel.version =
            version.ok_or(format!("{value:?} is no version of OpenWire; write one from 6 to 12"))?;
        Ok(())
    }),
];

/// Unless it is honoured above, each of these tunes threads, buffers, timers or encodings. Ignoring it lets nobody in
/// and loses no message.
const IGNORED: &str = "activeMQSubscriptionPrefetch allowLinkStealing backlog cacheEnabled cacheSize closeAsync \
    connectAttemptTimeout connectionTimeout daemon defaultHeartBeat defaultKeepAlive diffServ dynamicManagement \
    hbGracePeriodMultiplier host idleTimeout includePlatformDetails initialDelayTime ioBufferSize jmxPort keepAlive \
    keepAliveResponseRequired logWriterName maxAmqpFrameSize maxConnectionThreadPoolSize maxFrameSizeEnabled \
    maxIdleTime maxInactivityDuration maxInactivityDurationInitalDelay maxTextMessageSize minmumWireFormatVersion \
    prefetch producerCredit protocolDetectionTimeOut publishDollarTopics readCheckTime reuseAddress \
    sizePrefixDisabled socketBufferSize soLinger soTimeout soWriteTimeout stackSize stackTraceEnabled startLogging \
    subscriptionStrategy tcpNoDelay tcpNoDelayEnabled threadName tightEncodingEnabled trace typeOfService \
    useInactivityMonitor useKeepAlive useQueueForAccept version";

pub(super) fn apply(query: &str, listener: &mut Listener) -> Result<(), String> {
    // A URI pasted from activemq.xml still has XML's escape.
    let query = query.replace("&amp;", "&");
    let mut seen = Vec::new();
    for option in query.split('&').map(str::trim).filter(|option| !option.is_empty()) {
        let (written, value) = option.split_once('=').unwrap_or((option, ""));
        let (written, value) = (written.trim(), value.trim());
        let name = bare_name(written);
        if value.contains('=') && name != "discoveryuri" {
            return Err(format!("{option:?} is more than one option; put & between options"));
        }
        let own = if listener.takes_tunnels { FOR_TUNNELS } else { listener_habits::OPTIONS };
        let mut honoured = HONOURED.iter().chain(own);
        if let Some((name, set)) = honoured.find(|(known, _)| known.eq_ignore_ascii_case(&name)) {
            if seen.iter().any(|(earlier, its_value)| earlier == name && *its_value != value) {
                return Err(format!("the option {name} is given two values; remove one"));
            }
            seen.push((*name, value));
            set(listener, value).map_err(|problem| format!("{written}: {problem}"))?;
        } else if let Some(name) = IGNORED.split(' ').find(|known| known.eq_ignore_ascii_case(&name)) {
            listener.ignored_options.push(name);
        } else {
            return Err(format!("unknown option {written:?}; {}", suggest_option(&name)));
        }
    }
    Ok(())
}

fn bare_name(written: &str) -> String {
    let name = written.to_lowercase();
    let Some(bare) = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)) else { return name };
    // An `auto` listener names the protocol too, as in `wireFormat.amqp.idleTimeout`.
    let protocols = ["default.", "amqp.", "stomp.", "mqtt."];
    protocols.iter().find_map(|protocol| bare.strip_prefix(protocol)).unwrap_or(bare).to_owned()
}

fn suggest_option(name: &str) -> String {
    let honoured = HONOURED.iter().map(|(name, _)| *name);
    let is_close = |known: &&str| strsim::damerau_levenshtein(name, &known.to_lowercase()) <= 2;
    match honoured.clone().chain(IGNORED.split(' ')).find(is_close) {
        Some(known) => suggest(known, &[known]),
        None => suggest(name.rsplit('.').next().unwrap_or(name), &honoured.collect::<Vec<_>>()),
    }
}

pub(super) fn flag(value: &str) -> Result<bool, String> {
    value.to_lowercase().parse().map_err(|_| format!("{value:?} is not valid; write true or false"))
}

fn list(value: &str) -> Vec<String> {
    value.to_lowercase().replace("%2c", ",").split(',').map(|item| item.trim().to_owned()).collect()
}

fn refuse_if(is_unsupported: bool, reason: &str) -> Result<(), String> {
    if is_unsupported { Err(format!("this is not supported, as {reason}; remove the option")) } else { Ok(()) }
}

fn tls_of(listener: &mut Listener) -> Result<&mut TlsOptions, String> {
    listener.tls.as_mut().ok_or("this listener has no TLS; use a scheme such as ssl, stomp+ssl or wss".into())
}

fn require_core(listener: &Listener) -> Result<(), String> {
    let serves_core = listener.protocols.iter().any(|protocol| protocol.wire == Wire::Core);
    serves_core.then_some(()).ok_or("this listener serves no Core clients; use the scheme auto or core".into())
}

fn unescaped(value: &str) -> String {
    value.replace("%26", "&").replace("%3D", "=").replace("%3d", "=").replace("%25", "%")
}

fn publicity_of(listener: &mut Listener) -> Result<&mut Publicity, String> {
    match listener.protocols.iter().any(|protocol| protocol.wire == Wire::OpenWire) {
        true => Ok(&mut listener.publicity),
        false => Err("this listener serves no OpenWire; use the scheme tcp, ssl or auto".into()),
    }
}

/// As in ActiveMQ, each of the patterns must match a whole name.
fn filter_brokers(listener: &mut Listener, value: &str) -> Result<(), String> {
    let filter = format!("^(?:{})$", unescaped(value).replace(',', "|"));
    fancy_regex::Regex::new(&filter)
        .map_err(|_| format!("{value:?} is not a regular expression; write patterns such as east-.*,hub"))?;
    publicity_of(listener)?.filter = (!value.is_empty()).then_some(filter);
    Ok(())
}

fn ask_for_certificates(listener: &mut Listener, value: &str, client_auth: ClientAuth) -> Result<(), String> {
    if flag(value)? {
        let tls = tls_of(listener)?;
        tls.client_auth = tls.client_auth.max(client_auth);
    }
    Ok(())
}

fn restrict_protocols(listener: &mut Listener, value: &str) -> Result<(), String> {
    if !matches!(listener.framing, Framing::Detected | Framing::WebSocket) {
        return Err("this listener serves one protocol; use the scheme auto or ws".into());
    }
    let names: Vec<_> = list(value).into_iter().map(|name| name.replace("default", "openwire")).collect();
    let known: Vec<_> = listener.protocols.iter().map(|protocol| protocol.scheme).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("this listener cannot serve {name:?}; {}", suggest(name, &known)));
    }
    listener.protocols.retain(|protocol| names.iter().any(|name| name == protocol.scheme));
    Ok(())
}

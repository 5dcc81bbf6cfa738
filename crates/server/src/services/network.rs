//! Starts the broker's links, and shows them in the management API and in the metrics.

use std::net::SocketAddr;
use std::sync::Arc;

use trunkline_access::Role;
use trunkline_admin::{AddMetrics, AddRoutes, ApiError, Call, Code, Exposition, Method, Nothing, labels};
use trunkline_bridge::Bridge;
use trunkline_network::{BrokerReport, LinkReport, Network, Parts, Peers, Stream, activemq};
use trunkline_sessions::{Caller, Handover};

use crate::services::Context;
use crate::transport::tls;
use crate::{Config, Endpoint, ServerError};

/// A name's ending, its help, and its value.
type Series<T> = (&'static str, &'static str, fn(&T) -> u64);

const LINK_SERIES: [Series<LinkReport>; 5] = [
    ("up", "1 while the link is up", |link| link.up.into()),
    ("messages_sent_total", "Messages that the other broker has confirmed", |link| link.messages_sent),
    ("messages_received_total", "Messages taken from the other broker", |link| link.messages_received),
    ("control_frames_sent_total", "Frames about topology, demand and credit", |link| link.control_frames_sent),
    ("control_bytes_sent_total", "The size of those frames", |link| link.control_bytes_sent),
];

const BROKER_SERIES: [Series<BrokerReport>; 4] = [
    ("reachable", "1 while some path leads to the broker", |broker| broker.reachable.into()),
    ("subscriptions", "Its distinct subscriptions", |broker| broker.subscriptions),
    ("waiting_messages", "Topics' messages that wait here for it", |broker| broker.waiting_messages),
    ("unsettled_messages", "Messages that it may or may not have", |broker| broker.unsettled_messages),
];

pub(crate) fn start(context: &Context<'_>) -> Result<Arc<Network>, ServerError> {
    let Context { config, broker, access, endpoints } = *context;
    check(config)?;
    let parts = Parts {
        broker: broker.clone(),
        access: access.clone(),
        connectors: config.networks.clone(),
        urls: endpoints.iter().map(Endpoint::url).collect(),
        tls: tls::dialler(config.tls.clone()),
    };
    Network::start(parts).map_err(|source| ServerError::Data { path: config.data.clone(), source })
}

/// Runs the link of a connection that has turned out to be another broker's.
pub(crate) async fn accept(
    network: Arc<Network>,
    (stream, handover): (Box<dyn Stream>, Handover),
    address: SocketAddr,
    certificate: Option<String>,
) {
    let Handover::ActiveMq(caller) = handover else { return network.accept(stream, address, certificate).await };
    let Caller { client, info, decoder, encoder, unread } = *caller;
    activemq::answer(network, stream, address, activemq::Caller { client, info, decoder, encoder, unread }).await;
}

/// Tells the connectors that find brokers through DDS who is there.
pub(crate) fn follow_announcements(config: &Config, network: &Arc<Network>, bridge: &mut Bridge) {
    if config.networks.iter().any(|connector| matches!(connector.peers, Peers::Announced(_))) {
        let network = network.clone();
        bridge.follow_brokers(move |brokers| network.set_announced(brokers));
    }
}

/// Reads the files that links over TLS need.
pub(crate) fn check(config: &Config) -> Result<(), ServerError> {
    let mut dialled: Vec<_> = config.bridge_queues.iter().map(|bridge| (&bridge.target, &bridge.ca)).collect();
    for connector in &config.networks {
        if let Peers::Announced(domain) = connector.peers
            && config.dds.domain != Some(domain)
        {
            return Err(ServerError::NotInDomain(domain));
        }
        if let Peers::Static(links) = &connector.peers {
            dialled.extend(links.iter().flatten().map(|target| (target, &connector.ca)));
        }
    }
    for (target, ca) in dialled.into_iter().filter(|(target, _)| target.is_secure) {
        let checked = tls::client_config(&config.tls, ca.as_deref(), target.verifies_host_name);
        checked.map_err(|source| ServerError::Tls { address: target.to_string(), source })?;
    }
    Ok(())
}

pub(crate) fn routes(network: &Arc<Network>) -> AddRoutes {
    let network = network.clone();
    Box::new(move |routes| {
        let (shown, changed) = (network.clone(), network.clone());
        routes.get("/network", "The brokers of the network, and this one's links", move |call, _: Nothing| {
            call.require_role(Role::Viewer)?;
            Ok(shown.topology())
        });
        let summary = "Gives up on a broker that has gone, and drops the topics' messages that wait for it";
        routes.add(
            Method::DELETE,
            "/network/brokers/{name}",
            Some("forget"),
            summary,
            move |call: Call, _: Nothing| {
                let network = changed.clone();
                async move { call.look(move |call| forget(&network, call)).await }
            },
        );
    })
}

fn forget(network: &Network, call: &Call) -> Result<Nothing, ApiError> {
    call.require_role(Role::Operator)?;
    let name = call.parameter("name").unwrap_or_default();
    let named = network.find(name);
    match named.iter().filter(|(_, is_reachable)| !is_reachable).collect::<Vec<_>>()[..] {
        _ if named.is_empty() => {
            Err(ApiError::new(Code::NotFound, format!("no broker of the network is named {name:?}")))
        }
        [(id, _)] if network.forget(*id) => Ok(Nothing {}),
        [_, _, ..] => {
            Err(ApiError::new(Code::Conflict, format!("several brokers are named {name:?}")).hint("give an id"))
        }
        _ => Err(ApiError::new(Code::Conflict, format!("the broker {name:?} can be reached")).hint("stop it first")),
    }
}

pub(crate) fn metrics(network: &Arc<Network>) -> AddMetrics {
    let network = network.clone();
    Box::new(move |out| {
        let topology = network.topology();
        let link = |it: &LinkReport| {
            labels(&[
                ("connector", &it.connector),
                ("address", &it.address),
                ("peer", it.peer.as_deref().unwrap_or("")),
            ])
        };
        add_series(out, "network_link", &LINK_SERIES, &topology.links, link);
        let broker = |it: &BrokerReport| labels(&[("broker", &it.name), ("id", &it.id)]);
        add_series(out, "network_broker", &BROKER_SERIES, &topology.brokers[1..], broker);
    })
}

fn add_series<T>(out: &mut Exposition, prefix: &str, series: &[Series<T>], items: &[T], label: impl Fn(&T) -> String) {
    let labelled: Vec<_> = items.iter().map(|item| (label(item), item)).collect();
    for (name, help, value) in series {
        out.family(&format!("{prefix}_{name}"), help, labelled.iter().map(|(labels, item)| (&**labels, value(item))));
    }
}

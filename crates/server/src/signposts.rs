//! Makes listeners known: to other brokers by multicast, and the network's brokers to failover clients.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fancy_regex::Regex;
use tokio::task::JoinSet;
use trunkline_network::{Group, Network, Peers, Target};
use trunkline_sessions::{Signpost, Succession};

use crate::config::{ClusterConfig, Framing, Publicity};
use crate::services::Context;
use crate::{Endpoint, Listener};

/// Brokers that come and go within this time make one update.
const UPDATE_PAUSE: Duration = Duration::from_millis(100);
/// The most brokers that a client is told of. Past that, those that have gone are forgotten, and then the rest cut.
const BROKERS_MAX: usize = 256;

type Key = (bool, String);

#[derive(Clone)]
pub(crate) struct Signposts(Arc<[(Key, Arc<Signpost>)]>);

impl Signposts {
    pub fn start(context: &Context<'_>, network: &Arc<Network>, tasks: &mut JoinSet<()>) -> Self {
        for (group, endpoint) in announcements(context) {
            tasks.spawn(group.announce(for_clients(&endpoint.url()), network.is_on_loopback()));
        }
        let mut listeners = Vec::new();
        let start = |endpoint: &Endpoint| {
            let publicity = &endpoint.listener.publicity;
            let signpost = Signpost::new(network.id().to_string(), for_clients(&endpoint.url()), publicity.rebalances)
                .reattaching(endpoint.listener.reattaches);
            let (signpost, succession) = (Arc::new(signpost), succession(endpoint, &context.config.cluster));
            listeners.push((endpoint.clone(), succession.is_none().then(|| signpost.clone())));
            succession.into_iter().for_each(|succession| signpost.set_succession(succession));
            if publicity.updates_clients {
                signpost.show([]);
                tasks.spawn(keep_up_to_date(signpost.clone(), endpoint.clone(), network.clone()));
            }
            (key(&endpoint.listener), signpost)
        };
        let signposts = Self(context.endpoints.iter().map(start).collect());
        tasks.spawn(crate::standbys::receive(context.config, listeners));
        signposts
    }

    pub fn of(&self, listener: &Listener) -> Option<Arc<Signpost>> {
        let key = key(listener);
        self.0.iter().find(|(own, _)| *own == key).map(|(_, signpost)| signpost.clone())
    }
}

/// The standbys that a listener names, or else the same port on the other nodes of a cluster that are each bound to
/// their own host.
fn succession(endpoint: &Endpoint, cluster: &ClusterConfig) -> Option<Succession> {
    let (own, is_secure) = ((endpoint.host(), endpoint.address.port()), endpoint.listener.tls.is_some());
    let mut standbys = endpoint.listener.publicity.standbys.clone();
    let nodes: Vec<_> = cluster.nodes.iter().map(|node| (node.host().to_owned(), own.1)).collect();
    if standbys.is_empty() && !is_secure && nodes.contains(&own) {
        standbys = nodes;
    }
    standbys.retain(|standby| *standby != own);
    (!standbys.is_empty()).then_some(Succession { own, standbys, is_secure })
}

/// A TCP and a UDP listener may have one address.
fn key(listener: &Listener) -> Key {
    (listener.framing == Framing::Udp, listener.address())
}

/// To a Java client, `http` means OpenWire.
fn for_clients(url: &str) -> String {
    url.strip_prefix("openwire+").unwrap_or(url).to_owned()
}

/// If no listener asks for any, the first that takes links is announced wherever a connector listens.
fn announcements<'a>(Context { config, endpoints, .. }: &Context<'a>) -> Vec<(Group, &'a Endpoint)> {
    let asked: Vec<_> =
        endpoints.iter().filter_map(|it| Some((it.listener.publicity.discovery.clone()?, it))).collect();
    let first = endpoints.iter().find(|endpoint| endpoint.url().parse::<Target>().is_ok());
    let Some(endpoint) = first.filter(|_| asked.is_empty()) else { return asked };
    let groups = config.networks.iter().filter_map(|connector| match &connector.peers {
        Peers::Multicast(uri) => uri.parse::<Group>().ok(),
        Peers::Static(_) | Peers::Announced(_) => None,
    });
    groups.filter(|group| group.announces).map(|group| (group, endpoint)).collect()
}

async fn keep_up_to_date(signpost: Arc<Signpost>, endpoint: Endpoint, network: Arc<Network>) {
    let Publicity { filter, updates_on_remove, .. } = &endpoint.listener.publicity;
    let filter = filter.as_deref().and_then(|filter| Regex::new(filter).ok());
    // A client that came over TLS must not be sent to a port without it.
    let (prefix, own_url) = (format!("{}://", endpoint.scheme), endpoint.url());
    let (mut changes, mut neighbours, mut shown) = (network.changes(), network.foreign.changes(), BTreeSet::new());
    loop {
        let trunklines = network.topology().brokers.into_iter().skip(1).filter(|broker| broker.reachable);
        let others = network.foreign.neighbours().into_iter().map(|(name, url)| (name, vec![url]));
        let present: BTreeSet<_> = (trunklines.map(|broker| (broker.name, broker.urls)).chain(others))
            .filter(|(name, _)| filter.as_ref().is_none_or(|filter| filter.is_match(name).unwrap_or(false)))
            .filter_map(|(_, urls)| urls.into_iter().find(|url| url.starts_with(&prefix)))
            // Options in a URL would be obeyed by the client.
            .filter_map(|url| url.split(['?', ',']).next().filter(|url| *url != own_url).map(for_clients))
            .collect();
        let urls = to_show(present, (!updates_on_remove).then_some(&shown));
        if urls != shown {
            signpost.show(urls.iter().cloned());
            shown = urls;
        }
        tokio::time::sleep(UPDATE_PAUSE).await;
        // Neither ends while the network is held.
        let _ = tokio::select! {
            changed = changes.changed() => changed,
            changed = neighbours.changed() => changed,
        };
    }
}

/// `earlier` is the last list, if brokers that have left it are to stay on it.
fn to_show(present: BTreeSet<String>, earlier: Option<&BTreeSet<String>>) -> BTreeSet<String> {
    let all = earlier.map(|earlier| earlier | &present).filter(|all| all.len() <= BROKERS_MAX);
    all.unwrap_or(present).into_iter().take(BROKERS_MAX).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_256_brokers_those_that_have_left_are_dropped_and_then_the_last_by_url() {
        let urls = |ports: std::ops::Range<u16>| BTreeSet::from_iter(ports.map(|port| format!("tcp://h:{port}")));
        assert_eq!(to_show(urls(101..356), Some(&urls(100..200))), urls(100..356));
        assert_eq!(to_show(urls(101..357), Some(&urls(100..200))), urls(101..357));
        assert_eq!(to_show(urls(101..358), None), urls(101..357));
    }
}

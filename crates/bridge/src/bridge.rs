//! Starting and stopping.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;
use tokio::task::JoinSet;
use trunkline_access::Access;
use trunkline_broker::Broker;
use trunkline_dds::idl::Catalog;

use crate::ros::Ros;
use crate::supervisor::Supervisor;
use crate::switchboard::Switchboard;
use crate::{Host, Reach, Route, Settings, Target};

#[derive(Debug, thiserror::Error)]
pub enum BridgeError {
    #[error("cannot join DDS domain {domain}: {source}")]
    Join { domain: u32, source: trunkline_dds::Error },
    #[error("cannot read the IDL directory {}: {source}", .path.display())]
    Directory { path: PathBuf, source: std::io::Error },
    #[error("cannot read the ROS directory {}: {source}", .path.display())]
    RosDirectory { path: PathBuf, source: std::io::Error },
    #[error("[[dds.route]] number {0} has no domain; set `domain` there or under [dds], or start with --dds-domain")]
    NoDomain(usize),
    #[error("nobody can reach DDS domain {0}: `listen` serves another, and UDP is off; set `udp = true` under [dds]")]
    Unreachable(u32),
}

pub struct Bridge {
    host: Arc<Host>,
    tasks: JoinSet<()>,
    stop: watch::Sender<bool>,
}

impl Bridge {
    /// Joins the domains, within a Tokio runtime. `None` if the settings name none.
    pub fn start(
        settings: &Settings,
        name: &str,
        broker: &Arc<Broker>,
        access: &Arc<Access>,
    ) -> Result<Option<Self>, BridgeError> {
        let ros = Ros::new(settings)?;
        let mut routes = settings.all_routes(&ros);
        if routes.is_empty() {
            return Ok(None);
        }
        let catalog = load_catalog(&settings.idl_directories)?;
        let (reach, mut participants) = (Reach::of(settings, access), BTreeMap::new());
        for (domain, own) in settings.by_domain(&routes)? {
            let joined = reach.participant(&own, domain).name(format!("Trunkline {name}")).build();
            participants.insert(domain, joined.map_err(|source| BridgeError::Join { domain, source })?);
        }
        routes.iter_mut().for_each(|route| route.domain = route.domain.or(settings.domain));
        let (broker, access, settings) = (broker.clone(), access.clone(), settings.clone());
        let host =
            Arc::new(Host { broker, settings, participants, catalog, ros, access, reach, joined_at: Instant::now() });
        let switchboard = Arc::new(Switchboard::new(routes));
        let supervisor = Supervisor::new(host.clone(), switchboard.clone())?;
        host.broker.set_gateway(switchboard);
        let mut bridge = Self { host, tasks: JoinSet::new(), stop: watch::Sender::new(false) };
        bridge.tasks.spawn(supervisor.run(bridge.stop.subscribe()));
        Ros::start(&mut bridge);
        if let Some(domain) = bridge.host.settings.domain {
            bridge.spawn(crate::durability::run(bridge.host.clone(), domain));
            bridge.tasks.spawn(crate::jms::run(bridge.host.clone(), domain, bridge.stop.subscribe()));
        }
        Ok(Some(bridge))
    }

    /// Has `sink` called with the OpenWire URLs of each other broker in the domain, whenever their announcements change.
    pub fn follow_brokers(&mut self, sink: impl Fn(&[Vec<String>]) + Send + 'static) {
        if let Some(domain) = self.host.settings.domain {
            self.spawn(crate::jms::follow_brokers(self.host.participants[&domain].clone(), sink));
        }
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    /// Runs a service until the bridge stops.
    pub fn spawn(&mut self, service: impl Future<Output = ()> + Send + 'static) {
        let mut stop = self.stop.subscribe();
        self.tasks.spawn(async move {
            tokio::select! {
                () = service => {}
                _ = stop.changed() => {}
            }
        });
    }

    /// Passes on what is under way, as far as there is room, and leaves the domains.
    pub async fn stop(self) {
        self.stop.send_replace(true);
        self.tasks.join_all().await;
        // Leaving waits for readers to acknowledge.
        let _ = tokio::task::spawn_blocking(move || drop(self.host)).await;
    }
}

fn load_catalog(directories: &[PathBuf]) -> Result<Catalog, BridgeError> {
    for path in directories {
        std::fs::metadata(path).map_err(|source| BridgeError::Directory { path: path.clone(), source })?;
    }
    let (catalog, faults) = Catalog::load(directories);
    faults.iter().for_each(|fault| tracing::warn!("an IDL file is left out: {fault}"));
    Ok(catalog)
}

impl Settings {
    /// For a further participant of the process. Only one can listen at an address, and TLS there still turns UDP off.
    pub fn without_listening(&self) -> Self {
        let mut settings = self.clone();
        if std::mem::take(&mut settings.transports.listen).iter().any(|url| url.to_lowercase().starts_with("tls:")) {
            settings.transports.udp.get_or_insert(false);
        }
        settings
    }

    /// For a domain that the listening addresses do not serve.
    fn for_other(&self, domain: u32) -> Result<Self, BridgeError> {
        let other = self.without_listening();
        let has_no_way = other.transports.udp == Some(false) && other.peers.is_empty();
        if has_no_way && !self.transports.listen.is_empty() { Err(BridgeError::Unreachable(domain)) } else { Ok(other) }
    }

    /// The domains that the routes name, each with the settings for its participant.
    fn by_domain(&self, routes: &[Route]) -> Result<BTreeMap<u32, Self>, BridgeError> {
        let listening_domain = self.domain.or_else(|| routes.first()?.domain);
        let mut domains = BTreeMap::new();
        for (at, route) in routes.iter().enumerate() {
            let own = route.domain.or(self.domain).ok_or(BridgeError::NoDomain(at + 1))?;
            let other = if let Target::Domain(other) = route.target { Some(other) } else { None };
            for domain in [own].into_iter().chain(other) {
                if let Entry::Vacant(place) = domains.entry(domain) {
                    place.insert(if listening_domain == Some(domain) { self.clone() } else { self.for_other(domain)? });
                }
            }
        }
        Ok(domains)
    }

    /// Finds what would stop a start, without joining a domain.
    pub fn check(&self) -> Result<(), BridgeError> {
        let routes = self.all_routes(&Ros::new(self)?);
        self.by_domain(&routes)?;
        if routes.is_empty() { Ok(()) } else { load_catalog(&self.idl_directories).map(drop) }
    }
}

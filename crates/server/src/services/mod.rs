//! What runs beside the broker, and only while this node is the active one.

mod bridge_queues;
mod corba;
mod corba_status;
mod dds_map;
mod hla;
mod hla_saves;
pub(crate) mod network;

use std::sync::Arc;

use tokio::task::JoinSet;
use trunkline_access::Access;
use trunkline_admin::{AddMetrics, AddRoutes};
use trunkline_bridge::Bridge;
use trunkline_broker::Broker;
use trunkline_hla::{Host, Saves};
use trunkline_network::Network;

use self::bridge_queues::BridgeQueues;
use crate::config::Framing;
use crate::signposts::Signposts;
use crate::{Config, Endpoint, ServerError};

/// What a service may start from. The ports are bound, and no client has been accepted yet.
pub(crate) struct Context<'a> {
    pub config: &'a Config,
    pub broker: &'a Arc<Broker>,
    pub access: &'a Arc<Access>,
    pub endpoints: &'a [Endpoint],
}

pub(crate) struct Services {
    bridge: Option<Bridge>,
    /// If there is a listener for federates.
    pub hla: Option<Arc<Host>>,
    hla_saves: Arc<Saves>,
    /// If there is a listener for IIOP.
    pub corba: Option<Arc<trunkline_corba::Host>>,
    channels: Option<Arc<trunkline_corba::Channels>>,
    pub network: Arc<Network>,
    pub signposts: Signposts,
    bridge_queues: BridgeQueues,
    tasks: JoinSet<()>,
}

impl Services {
    pub fn start(context: &Context<'_>) -> Result<Self, ServerError> {
        let Context { config, broker, access, .. } = context;
        let network = network::start(context)?;
        let mut bridge = Bridge::start(&config.dds, &config.name, broker, access)?;
        bridge.iter_mut().for_each(|bridge| network::follow_announcements(config, &network, bridge));
        let mut tasks = JoinSet::new();
        tasks.spawn(network.clone().run());
        let signposts = Signposts::start(context, &network, &mut tasks);
        let bridge_queues = BridgeQueues::start(config, &network, &mut tasks);
        let hla_saves = Saves::open(broker);
        let is_rti = context.endpoints.iter().any(|it| it.listener.framing == Framing::Hla);
        let hla = is_rti.then(|| hla::start_host(context, &hla_saves, &mut tasks)).transpose()?;
        let (corba, channels) = corba::start(context, &mut tasks)?.unzip();
        Ok(Self { bridge, hla, hla_saves, corba, channels, network, signposts, bridge_queues, tasks })
    }

    /// Runs a task until the tenure ends.
    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    pub fn add_routes(&self) -> Vec<AddRoutes> {
        let dds = self.bridge.as_ref().map(|bridge| Arc::downgrade(bridge.host())).unwrap_or_default();
        let joined = move || dds.upgrade().iter().flat_map(|host| host.participants.values().cloned()).collect();
        vec![
            Box::new(move |routes| dds_map::add_route(routes, joined.clone())),
            network::routes(&self.network),
            self.bridge_queues.routes(),
            hla::routes(self.hla.as_ref()),
            hla_saves::routes(&self.hla_saves),
            corba_status::routes(self.channels.as_ref()),
        ]
    }

    pub fn add_metrics(&self) -> Vec<AddMetrics> {
        vec![network::metrics(&self.network), self.bridge_queues.metrics()]
    }

    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        if let Some(bridge) = self.bridge {
            bridge.stop().await;
        }
    }
}

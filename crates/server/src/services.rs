//! What runs beside the broker, and only while this node is the active one.

use std::sync::Arc;

use tokio::task::JoinSet;
use trunkline_access::Access;
use trunkline_admin::AddRoutes;
use trunkline_bridge::Bridge;
use trunkline_broker::Broker;

use crate::{Config, Endpoint, ServerError, dds_map};

/// What a service may start from. The ports are bound, and no client has been accepted yet.
pub(crate) struct Context<'a> {
    pub config: &'a Config,
    pub broker: &'a Arc<Broker>,
    pub access: &'a Arc<Access>,
    #[expect(dead_code, reason = "no service announces the node yet")]
    pub endpoints: &'a [Endpoint],
}

pub(crate) struct Services {
    bridge: Option<Bridge>,
    tasks: JoinSet<()>,
}

impl Services {
    pub fn start(context: &Context<'_>) -> Result<Self, ServerError> {
        let Context { config, broker, access, .. } = context;
        let bridge = Bridge::start(&config.dds, &config.name, broker, access)?;
        Ok(Self { bridge, tasks: JoinSet::new() })
    }

    /// Runs a task until the tenure ends.
    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    pub fn add_routes(&self) -> Vec<AddRoutes> {
        let dds = self.bridge.as_ref().map(|bridge| Arc::downgrade(bridge.host())).unwrap_or_default();
        let joined = move || dds.upgrade().iter().flat_map(|host| host.participants.values().cloned()).collect();
        vec![Box::new(move |routes| dds_map::add_route(routes, joined.clone()))]
    }

    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        if let Some(bridge) = self.bridge {
            bridge.stop().await;
        }
    }
}

//! Starts the bridge queues, and shows them in the management API and in the metrics.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::JoinSet;
use trunkline_access::Role;
use trunkline_admin::{AddMetrics, AddRoutes, Nothing, labels};
use trunkline_network::Network;
use trunkline_network::queues::{Bridge, BridgeReport};

use crate::Config;

#[derive(Serialize, JsonSchema)]
struct BridgeReports {
    items: Vec<BridgeReport>,
}

#[derive(Clone)]
pub(crate) struct BridgeQueues(Arc<[Arc<Bridge>]>);

impl BridgeQueues {
    pub fn start(config: &Config, network: &Arc<Network>, tasks: &mut JoinSet<()>) -> Self {
        let bridges = config.bridge_queues.iter().map(|it| Bridge::new(it.clone(), network.broker().clone()));
        Self(bridges.inspect(|bridge| drop(tasks.spawn(bridge.clone().run(network.clone())))).collect())
    }

    fn reports(&self) -> Vec<BridgeReport> {
        self.0.iter().map(|bridge| bridge.report()).collect()
    }

    pub fn routes(&self) -> AddRoutes {
        let bridges = self.clone();
        Box::new(move |routes| {
            let bridges = bridges.clone();
            routes.get(
                "/bridge-queues",
                "The queues that stand for those of other brokers",
                move |call, _: Nothing| {
                    call.require_role(Role::Viewer)?;
                    Ok(BridgeReports { items: bridges.reports() })
                },
            );
        })
    }

    pub fn metrics(&self) -> AddMetrics {
        let bridges = self.clone();
        Box::new(move |out| {
            let mut flows = Vec::new();
            for BridgeReport { queue, uri, remote, sending, receiving, .. } in bridges.reports() {
                for (direction, flow) in [("out", sending), ("in", receiving)] {
                    let names = [("queue", &*queue), ("uri", &uri), ("remote", &remote), ("direction", direction)];
                    flows.extend(flow.map(|flow| (labels(&names), flow)));
                }
            }
            let failing = flows.iter().map(|(labels, flow)| (&**labels, u64::from(flow.error.is_some())));
            out.family("bridge_queue_failing", "1 while the remote queue cannot be used", failing);
            let crossed = flows.iter().map(|(labels, flow)| (&**labels, flow.messages));
            out.family("bridge_queue_messages_total", "Messages that have crossed a bridge queue", crossed);
        })
    }
}

//! ROS 2's conventions on top of DDS: its names, its interface files, its services and its list of nodes.
//! `docs/ros.md` is the reference.

mod calls;
mod door;
mod interfaces;
mod line;
mod names;
mod node;
mod server;
mod service;

use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_dds::qos::DataRepresentation;

use crate::turn::{self, Signal};
use crate::{Bridge, BridgeError, QosChoices, Route, Settings};
use calls::{Call, Calls};
pub(crate) use door::Door;
use interfaces::Interfaces;
pub use names::NodeName;
use node::Node;

/// What the rest of the bridge shares with the two tasks here, which sleep while a domain has no ROS.
pub(crate) struct Ros {
    interfaces: Arc<Interfaces>,
    /// Calls on their way from the outlets, with their services' names.
    arrivals: Mutex<Vec<(Arc<str>, Call)>>,
    calls: Signal,
    node: Signal,
}

impl Ros {
    pub fn new(settings: &Settings) -> Result<Self, BridgeError> {
        for path in &settings.ros_directories {
            std::fs::read_dir(path).map_err(|source| BridgeError::RosDirectory { path: path.clone(), source })?;
        }
        if !settings.ros_directories.is_empty() && settings.domain.is_none() && settings.routes.is_empty() {
            tracing::warn!(
                "--ros-share has no effect without a domain; add --dds-domain with the robot's ROS_DOMAIN_ID"
            );
        }
        let interfaces = Arc::new(Interfaces::new(&settings.ros_directories));
        Ok(Self { interfaces, arrivals: Mutex::default(), calls: Signal::default(), node: Signal::default() })
    }

    /// The route of the topics.
    pub fn route(&self) -> Route {
        let qos = QosChoices { representation: Some(DataRepresentation::Xcdr1), ..QosChoices::default() };
        self.with_types(Route { qos, ..Route::on_demand(names::Topics) })
    }

    /// Lets a route find ROS's types, in case its topics are ROS's.
    pub fn with_types(&self, route: Route) -> Route {
        Route { type_source: route.type_source.or_else(|| Some(self.interfaces.clone())), ..route }
    }

    /// The endpoints of this DDS topic have changed.
    pub fn note_change(&self, dds_topic: &str) {
        if dds_topic == node::TOPIC {
            self.node.tell();
        } else if names::is_of_service(dds_topic) {
            self.calls.tell();
        }
    }

    pub fn start(bridge: &mut Bridge) {
        let host = bridge.host().clone();
        let Some(participant) = host.settings.domain.map(|domain| host.participants[&domain].clone()) else { return };
        let node = Node::new(participant.clone(), host.settings.ros_node.clone());
        let (calls, shared) = (Calls::new(host.clone(), participant), host.clone());
        bridge.spawn(async move { turn::run(&shared.ros.node, node).await });
        bridge.spawn(async move { turn::run(&host.ros.calls, calls).await });
    }
}

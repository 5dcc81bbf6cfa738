//! What the bridge is told to do.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use trunkline_dds::qos::{DataRepresentation, Durability, Ownership, Reliability};
use trunkline_dds::transport;
use trunkline_dds::types::DynamicType;

use crate::limits::IDLE_TIMEOUT;
use crate::ros::Ros;
use crate::{Names, NodeName, Prefixed, TypeSource};

/// The `[dds]` table.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// The domain whose topics are the broker's `dds.*`.
    pub domain: Option<u32>,
    pub idl_directories: Vec<PathBuf>,
    /// Where ROS 2's interface files are.
    pub ros_directories: Vec<PathBuf>,
    pub ros_node: NodeName,
    pub interfaces: Vec<String>,
    pub peers: Vec<String>,
    pub uses_multicast: bool,
    /// All else about the network.
    pub transports: transport::Settings,
    /// The user whose rights the bridge has. Without one, it may use every destination that it maps.
    pub user: Option<String>,
    pub groups: Vec<String>,
    pub idle_timeout: Duration,
    pub routes: Vec<Route>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            domain: None,
            idl_directories: Vec::new(),
            ros_directories: Vec::new(),
            ros_node: NodeName::default(),
            interfaces: Vec::new(),
            peers: Vec::new(),
            uses_multicast: true,
            transports: transport::Settings::default(),
            user: None,
            groups: Vec::new(),
            idle_timeout: IDLE_TIMEOUT,
            routes: Vec::new(),
        }
    }
}

impl Settings {
    /// The configured routes, and then those that a domain has by itself.
    pub(crate) fn all_routes(&self, ros: &Ros) -> Vec<Route> {
        let implied = self.domain.into_iter().flat_map(|_| [Route::on_demand(Prefixed("dds.")), ros.route()]);
        self.routes.iter().map(|route| ros.with_types(route.clone())).chain(implied).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    FromDds,
    ToDds,
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyForm {
    Json,
    Map,
    /// The sample's bytes, with their encapsulation header.
    Cdr,
}

/// What is on the other side of a route.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Broker,
    /// The topics of the same names in another domain.
    Domain(u32),
}

/// Policies that are set, where the bridge would otherwise follow its peers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct QosChoices {
    pub reliability: Option<Reliability>,
    pub durability: Option<Durability>,
    pub ownership: Option<Ownership>,
    pub ownership_strength: i32,
    /// The samples of an instance that a durable writer keeps for later readers.
    pub depth: Option<u32>,
    pub deadline: Option<Duration>,
    pub lifespan: Option<Duration>,
    pub representation: Option<DataRepresentation>,
}

/// A multi-topic's query, whose results stand in for a topic's samples.
#[derive(Debug, Clone)]
pub struct Query {
    pub(crate) expression: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) topics: Vec<String>,
}

impl Query {
    /// Finds the faults that need no types.
    pub fn new(expression: &str, parameters: Vec<String>) -> trunkline_dds::Result<Self> {
        let topics = trunkline_dds::service::Join::new(expression, parameters.clone(), None)?.topics();
        Ok(Self { expression: expression.into(), parameters, topics })
    }

    /// The first is the one that the route goes by.
    pub fn topics(&self) -> &[String] {
        &self.topics
    }
}

#[derive(Clone)]
pub struct Route {
    pub names: Arc<dyn Names>,
    /// `None` is the domain of the settings.
    pub domain: Option<u32>,
    pub target: Target,
    pub direction: Direction,
    /// Whether it has endpoints only while there are subscribers or senders. Such a route leaves a destination alone
    /// that a configured one has.
    pub is_on_demand: bool,
    /// `None` is all of them.
    pub partitions: Option<Vec<String>>,
    /// The type of all its topics, whatever the peers offer.
    pub ty: Option<DynamicType>,
    /// Asked before the IDL directories, for a type that the network does not offer.
    pub type_source: Option<Arc<dyn TypeSource>>,
    pub qos: QosChoices,
    /// DDS SQL, for samples.
    pub filter: Option<String>,
    pub query: Option<Query>,
    /// A selector, for messages.
    pub selector: Option<String>,
    /// Members of the type, and their names in messages.
    pub renames: Vec<(String, String)>,
    pub body: BodyForm,
    /// `None` follows the writer's reliability; on demand, whether a subscription is durable.
    pub persistent: Option<bool>,
}

impl Route {
    /// A configured route with every default.
    pub fn new(names: impl Names + 'static) -> Self {
        Self {
            names: Arc::new(names),
            domain: None,
            target: Target::Broker,
            direction: Direction::Both,
            is_on_demand: false,
            partitions: None,
            ty: None,
            type_source: None,
            qos: QosChoices::default(),
            filter: None,
            query: None,
            selector: None,
            renames: Vec::new(),
            body: BodyForm::Json,
            persistent: None,
        }
    }

    /// A route that behaves as `dds.*` does.
    pub fn on_demand(names: impl Names + 'static) -> Self {
        Self { is_on_demand: true, ..Self::new(names) }
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { names, domain, target, direction, partitions, qos, filter, selector, renames, body, .. } = self;
        let ty = self.ty.as_ref().map(|ty| (ty.name(), ty.set().iter().collect::<Vec<_>>()));
        let mapping = (names, domain, target, direction, self.is_on_demand, partitions);
        f.debug_tuple("Route")
            .field(&mapping)
            .field(&(ty, qos, filter, &self.query, selector, renames, body, self.persistent))
            .finish()
    }
}

/// Two routes are equal if they read the same, since their names are behind a trait.
impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

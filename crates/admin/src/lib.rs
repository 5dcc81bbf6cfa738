//! Everything that Trunkline serves over HTTP. Internal to Trunkline: no API stability is promised for this crate.
//! Its routes are promised; `docs/api.md` and `docs/monitoring.md` describe them.
//!
//! A request passes the guards (host, login, origin), and then reaches the JSON API, the metrics, an endpoint of
//! ActiveMQ's, or the console.

mod activemq;
mod api;
mod call;
mod connection;
mod console;
mod download;
mod error;
mod guard;
mod history;
mod impatient;
mod messaging;
mod metrics;
mod openapi;
mod routes;
mod standby;

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use axum::Router;
pub use axum::http::Method;
use axum::routing::{any, get};
use parking_lot::RwLock;
use tokio::sync::Semaphore;
use trunkline_access::Access;
use trunkline_broker::Broker;
use trunkline_store::Histogram;

pub use self::call::Call;
pub use self::connection::Visitor;
pub use self::download::Download;
pub use self::error::{ApiError, Code};
pub use self::impatient::Impatient;
pub use self::metrics::{Exposition, labels};
pub use self::routes::{Nothing, Routes};

/// Looks at the broker that may run at once, each on a thread. Others wait their turn.
const LOOKS_AT_ONCE_MAX: usize = 4;

pub type AddRoutes = Box<dyn Fn(&mut Routes) + Send + Sync>;
pub type AddMetrics = Box<dyn Fn(&mut Exposition) + Send + Sync>;
/// How long each batch of the log took to commit.
pub type SyncTimes = Arc<dyn AsRef<Histogram> + Send + Sync>;

pub enum Duty {
    Active {
        broker: Arc<Broker>,
        sync_times: SyncTimes,
        more_metrics: Vec<AddMetrics>,
    },
    /// With what the node waits for.
    Standby(String),
}

/// What the server lends to the API. It makes a new `Admin` whenever the duty changes.
pub struct Parts {
    pub duty: Duty,
    pub access: Arc<Access>,
    pub sites: RwLock<Sites>,
    /// Adds the routes that need more of the server than these parts. A standby's must not ask for the broker.
    pub more_routes: Vec<AddRoutes>,
    /// Metrics that a standby has too.
    pub node_metrics: AddMetrics,
}

pub struct Sites {
    /// Names that requests may have in `Host`, besides those that cannot be a stranger's. `*` stands for any start.
    pub allowed_hosts: Vec<String>,
    /// Other sites whose pages may change things, in the form in which browsers send them.
    pub allowed_origins: Vec<String>,
}

pub struct Admin {
    parts: Parts,
    started_ms: u64,
    /// Built for the first request, so that a broker that gets none does not pay for it.
    router: OnceLock<Router>,
    looks: Arc<Semaphore>,
    jobs: api::Jobs,
    history: history::History,
    receivers: activemq::Receivers,
}

impl Admin {
    pub fn new(parts: Parts) -> Arc<Self> {
        Arc::new(Self {
            parts,
            started_ms: now_ms(),
            router: OnceLock::new(),
            looks: Arc::new(Semaphore::new(LOOKS_AT_ONCE_MAX)),
            jobs: api::Jobs::default(),
            history: history::History::default(),
            receivers: activemq::Receivers::default(),
        })
    }

    pub fn set_sites(&self, sites: Sites) {
        *self.parts.sites.write() = sites;
    }

    fn active(&self) -> (&Arc<Broker>, &Histogram) {
        match &self.parts.duty {
            Duty::Active { broker, sync_times, .. } => (broker, (**sync_times).as_ref()),
            Duty::Standby(_) => unreachable!("a standby has no route that needs the broker"),
        }
    }

    fn broker(&self) -> &Arc<Broker> {
        self.active().0
    }

    fn sync_times(&self) -> &Histogram {
        self.active().1
    }

    fn routes(&self) -> Routes {
        let mut routes = Routes::default();
        api::add_node_routes(&mut routes);
        if let Duty::Active { .. } = self.parts.duty {
            api::add_routes(&mut routes);
        }
        self.parts.more_routes.iter().for_each(|add| add(&mut routes));
        routes
    }

    fn router(&self) -> &Router {
        self.router.get_or_init(|| {
            let of_duty = match &self.parts.duty {
                Duty::Active { .. } => activemq::router().route("/api/{*rest}", any(error::no_such_route)),
                Duty::Standby(awaited) => standby::router(awaited),
            };
            self.routes()
                .into_router()
                .route("/api/v1/openapi.json", get(openapi::serve))
                .route("/metrics", get(metrics::serve))
                .merge(of_duty)
                .merge(console::router())
                .method_not_allowed_fallback(error::wrong_method)
        })
    }
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

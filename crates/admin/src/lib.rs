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
mod messaging;
mod metrics;
mod openapi;
mod routes;

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use axum::Router;
pub use axum::http::Method;
use axum::routing::{any, get};
use parking_lot::RwLock;
use tokio::sync::Semaphore;
use trunkline_access::Access;
use trunkline_broker::Broker;
use trunkline_store::Journal;

pub use self::call::Call;
pub use self::connection::Visitor;
pub use self::download::Download;
pub use self::error::{ApiError, Code};
pub use self::routes::{Nothing, Routes};

/// Looks at the broker that may run at once, each on a thread. Others wait their turn.
const LOOKS_AT_ONCE_MAX: usize = 4;

/// What the server lends to the API.
pub struct Parts {
    pub broker: Arc<Broker>,
    pub journal: Arc<Journal>,
    pub access: Arc<Access>,
    pub sites: RwLock<Sites>,
    /// Adds the routes that need more of the server than these parts.
    #[expect(clippy::type_complexity, reason = "an alias would hide what it is given")]
    pub more_routes: Vec<Box<dyn Fn(&mut Routes) + Send + Sync>>,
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

    fn routes(&self) -> Routes {
        let mut routes = Routes::default();
        api::add_routes(&mut routes);
        self.parts.more_routes.iter().for_each(|add| add(&mut routes));
        routes
    }

    fn router(&self) -> &Router {
        self.router.get_or_init(|| {
            self.routes()
                .into_router()
                .route("/api/v1/openapi.json", get(openapi::serve))
                .route("/metrics", get(metrics::serve))
                .merge(activemq::router())
                .route("/api/{*rest}", any(error::no_such_route))
                .merge(console::router())
                .method_not_allowed_fallback(error::wrong_method)
        })
    }
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

//! The sockets, tasks and clocks of a broker's links.

mod dialling;
mod driver;
mod handshake;

use std::collections::BTreeSet;
use std::collections::hash_map::RandomState;
use std::hash::BuildHasher;
use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use trunkline_access::Access;
use trunkline_broker::{Broker, BrokerError};

pub use self::handshake::Greeted;
use crate::limits::CONNECT_MS;
use crate::mesh::Mesh;
use crate::meter::Meters;
use crate::{Connector, LinkReport, Meter, NodeId, Now, Target, Topology, Wanted};

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

pub type Securing = Pin<Box<dyn Future<Output = io::Result<Box<dyn Stream>>> + Send>>;
/// Does a client's side of TLS, trusting the certificates in a file or else the server's own choice.
pub type Tls = Arc<dyn Fn(TcpStream, &Target, Option<&Path>) -> Securing + Send + Sync>;

pub struct Parts {
    pub broker: Arc<Broker>,
    pub access: Arc<Access>,
    pub connectors: Vec<Connector>,
    /// Where clients can reach this broker.
    pub urls: Vec<String>,
    pub tls: Tls,
}

pub struct Network {
    parts: Parts,
    mesh: Arc<Mutex<Mesh>>,
    id: NodeId,
    alarm: Arc<Alarm>,
    /// An address of each broker in the DDS domain, and one with TLS of each that has any.
    announced: watch::Sender<BTreeSet<String>>,
    announced_secure: watch::Sender<BTreeSet<String>>,
    changes: watch::Sender<()>,
    meters: Meters,
    started: Instant,
    pub foreign: crate::activemq::Shared,
}

#[derive(Default)]
struct Alarm(Notify);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Network {
    /// Reads what the log knows of the network. It accepts links at once, and dials while [`Self::run`] is polled.
    pub fn start(parts: Parts) -> Result<Arc<Self>, BrokerError> {
        let (alarm, started) = (Arc::<Alarm>::default(), Instant::now());
        // The standard library seeds its hashers from the operating system.
        let identity = (RandomState::new().hash_one(SystemTime::now()), parts.urls.clone());
        let mut mesh = Mesh::open(parts.broker.clone(), identity, Waker::from(alarm.clone()), now_since(started))?;
        mesh.set_lanes(parts.connectors.iter().enumerate().flat_map(dialling::lanes).collect());
        let (id, mesh) = (mesh.introduction().id, Arc::new(Mutex::new(mesh)));
        Ok(Arc::new(Self {
            parts,
            mesh,
            id,
            alarm,
            announced: Default::default(),
            announced_secure: Default::default(),
            changes: watch::Sender::new(()),
            meters: Meters::default(),
            foreign: Default::default(),
            started,
        }))
    }

    /// Keeps the connectors' links up. Dropping it closes them.
    pub async fn run(self: Arc<Self>) {
        let mut links = JoinSet::new();
        self.parts.connectors.iter().enumerate().for_each(|(at, _)| dialling::start(&self, at, &mut links));
        let mut revision = 0;
        loop {
            let (due_ms, current) = {
                let mut mesh = self.mesh.lock();
                (mesh.tick(self.now()), mesh.revision)
            };
            if std::mem::replace(&mut revision, current) != current {
                self.changes.send_replace(());
            }
            match due_ms {
                Some(due_ms) => drop(tokio::time::timeout_at(self.instant(due_ms), self.alarm.0.notified()).await),
                None => self.alarm.0.notified().await,
            }
        }
    }

    /// Takes the OpenWire URLs of each broker that announces itself in the DDS domain, the preferred one first.
    pub fn set_announced(&self, brokers: &[Vec<String>]) {
        let choose = |start: &str| {
            brokers.iter().filter_map(|urls| urls.iter().find(|url| url.starts_with(start))).cloned().collect()
        };
        self.announced.send_replace(choose(""));
        self.announced_secure.send_replace(choose("ssl:"));
    }

    pub fn id(&self) -> NodeId {
        self.id
    }

    pub fn broker(&self) -> &Arc<Broker> {
        &self.parts.broker
    }

    pub fn access(&self) -> &Arc<Access> {
        &self.parts.access
    }

    pub fn urls(&self) -> &[String] {
        &self.parts.urls
    }

    /// ActiveMQ takes two connectors of one name for the same, so all but the first get a number.
    pub(crate) fn distinct_name(&self, connector: &Connector) -> String {
        let namesakes = self.parts.connectors.iter().filter(|other| other.name == connector.name);
        match namesakes.take_while(|other| !std::ptr::eq(*other, connector)).count() {
            0 => connector.name.clone(),
            earlier_count => format!("{}-{}", connector.name, earlier_count + 1),
        }
    }

    /// Whether only this machine can reach the broker.
    pub fn is_on_loopback(&self) -> bool {
        self.urls().iter().all(|url| url.contains("://127.") || url.contains("://localhost:"))
    }

    /// Connects, with TLS if the target asks for it.
    pub async fn dial(&self, target: &Target, ca: Option<&Path>) -> io::Result<Box<dyn Stream>> {
        let connecting = TcpStream::connect((target.host.as_str(), target.port));
        let socket = tokio::time::timeout(Duration::from_millis(CONNECT_MS), connecting).await;
        let socket = socket.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "it does not answer"))??;
        socket.set_nodelay(true)?;
        match target.is_secure {
            true => handshake::in_time((self.parts.tls)(socket, target, ca)).await.map_err(io::Error::other)?,
            false => Ok(Box::new(socket)),
        }
    }

    /// All that is wanted here, and by the Trunklines that this one can send to.
    pub fn demand(&self) -> Vec<Wanted> {
        let mut mesh = self.mesh.lock();
        mesh.begin(self.now());
        if let Err(error) = mesh.awaken() {
            tracing::warn!(%error, "the network cannot follow this broker's subscriptions");
        }
        mesh.settle();
        mesh.demand()
    }

    /// Tells of changes to the demand and to the topology.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Lists a link, as down. One with no connector's name was accepted.
    pub fn meter(&self, connector: &str, product: &'static str, address: String) -> Meter {
        let dialled = !connector.is_empty();
        self.meters.add(LinkReport { connector: connector.into(), product, address, dialled, ..LinkReport::default() })
    }

    pub fn topology(&self) -> Topology {
        let (brokers, links) = (self.mesh.lock().brokers(), self.meters.reports());
        Topology { name: self.broker().name().into(), id: self.id.to_string(), brokers, links }
    }

    /// The brokers that have this name or id, each with whether it can be reached.
    pub fn find(&self, name: &str) -> Vec<(NodeId, bool)> {
        self.mesh.lock().find(name)
    }

    /// Has all brokers give up on one that cannot be reached. Returns false if it can.
    pub fn forget(&self, node: NodeId) -> bool {
        let mut mesh = self.mesh.lock();
        mesh.begin(self.now());
        let is_forgotten = mesh.forget(node, None);
        mesh.settle();
        is_forgotten
    }

    fn now(&self) -> Now {
        now_since(self.started)
    }

    fn instant(&self, steady_ms: u64) -> tokio::time::Instant {
        (self.started + Duration::from_millis(steady_ms)).into()
    }
}

fn now_since(started: Instant) -> Now {
    let wall_ms = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64);
    Now { steady_ms: started.elapsed().as_millis() as u64, wall_ms }
}

//! An object request broker, with no knowledge of the objects that it serves.
//!
//! A connection's task reads requests, runs them and writes their replies. A task that calls a client does so on a
//! connection that it holds alone. So neither direction has a hop between tasks.

mod connection;
mod dispatch;
mod exception;
mod identities;
pub mod limits;
mod link;
mod pool;
mod request;

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::task::Waker;
use std::time::{Instant, SystemTime};

pub(crate) use connection::serve;
pub use exception::{Exception, UserException};
pub use link::{Link, Reply};
pub use request::{Done, Request, Responder};
use trunkline_access::{Access, Peer, Principal};
use trunkline_giop::{Address, CharSet, Ior, SystemException, Version};

use crate::Settings;

/// Some objects.
pub trait Service: Send + Sync {
    /// One is made for each user of a connection. `waker` leads to a [`Session::turn`].
    fn open(self: Arc<Self>, caller: &Caller, waker: &Waker) -> Result<Box<dyn Session>, SystemException>;

    /// What the root naming context lists, beside its own bindings.
    fn channel_names(&self) -> Vec<String>;

    /// What the root naming context gives for a name that is not bound.
    fn find(&self, name: &str) -> Option<Ior>;
}

/// Who has logged in. The service admits them, and checks their rights.
pub struct Caller {
    pub principal: Principal,
    pub peer: Peer,
}

/// Why an object's interfaces are asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    IsA,
    NonExistent,
    Locate,
}

pub trait Session: Send {
    /// Repository ids, the most derived first.
    fn interfaces(&mut self, key: &[u8], probe: Probe) -> Result<Cow<'static, [&'static str]>, SystemException>;

    fn invoke(&mut self, request: &mut Request<'_>) -> Result<Done, Exception>;

    /// Runs on every wake and after each batch of requests, before replies are written. An error closes the connection.
    fn turn(&mut self, now_ms: u64) -> Result<(), SystemException>;

    /// The caller, under the rules that are now in force.
    fn principal(&self) -> Option<&Principal>;

    fn wants_input(&self) -> bool {
        true
    }

    /// When it needs a turn, though nothing may wake it.
    fn wake_at_ms(&self) -> Option<u64> {
        None
    }
}

/// A connection, as its listener knows it.
pub struct Visitor {
    pub address: SocketAddr,
    /// The subject of its verified certificate.
    pub certificate: Option<String>,
    /// By when it has to have sent something.
    pub deadline: Instant,
    pub message_bytes_max: usize,
}

/// A listener.
pub struct Door {
    pub address: SocketAddr,
    /// The name by which others reach it.
    pub host: Option<String>,
    pub is_secure: bool,
}

pub struct Orb {
    pub settings: Settings,
    /// What references say, but for the key.
    address: Address,
    doors: Vec<SocketAddr>,
    access: Arc<Access>,
    message_bytes_max: usize,
    pool: pool::Pool,
}

impl Orb {
    /// References name the first plain door and the first secure one.
    pub fn new(settings: Settings, doors: &[Door], access: Arc<Access>, message_bytes_max: usize) -> Arc<Self> {
        let [plain, secure] = [false, true].map(|is_secure| doors.iter().find(|door| door.is_secure == is_secure));
        let first = plain.or(secure).expect("there is a listener");
        let host = settings.advertised_host.clone().or_else(|| first.host.clone());
        let port_of =
            |door: &Door| settings.advertised_port.filter(|_| std::ptr::eq(door, first)).unwrap_or(door.address.port());
        let address = Address {
            version: Version::V1_2,
            host: host.unwrap_or_else(|| reachable(first.address.ip()).to_string()),
            port: plain.map_or(0, port_of),
            tls_port: secure.map(port_of),
            key: Vec::new(),
            chars: Some(CharSet::Utf8),
            takes_password: false,
        };
        let doors = doors.iter().map(|door| door.address).collect();
        Arc::new(Self { settings, address, doors, access, message_bytes_max, pool: pool::Pool::default() })
    }

    pub fn reference(&self, type_id: &str, key: &[u8]) -> Ior {
        let takes_password = !self.access.is_open();
        Ior::new(type_id, &[Address { key: key.into(), takes_password, ..self.address.clone() }])
    }

    /// The key of one of this broker's objects.
    pub fn own_key(&self, ior: &Ior) -> Option<Vec<u8>> {
        let is_own = |Address { host, port, tls_port, .. }: &Address| {
            let ip = if host == "localhost" { Some(Ipv4Addr::LOCALHOST.into()) } else { host.parse::<IpAddr>().ok() };
            let leads_to = |door: &SocketAddr| {
                door.port() == *port
                    && ip.is_some_and(|ip| ip == door.ip() || ip.is_loopback() && door.ip().is_unspecified())
            };
            let is_same_port = *port == self.address.port && (*port != 0 || *tls_port == self.address.tls_port);
            host.eq_ignore_ascii_case(&self.address.host) && is_same_port || self.doors.iter().any(leads_to)
        };
        ior.addresses().into_iter().find(is_own).map(|address| address.key)
    }

    pub(crate) async fn close_idle_connections(&self) {
        self.pool.close_idle().await;
    }
}

/// A listener on every interface goes by the first that others can reach, as with other ORBs.
fn reachable(bound: IpAddr) -> IpAddr {
    if !bound.is_unspecified() {
        return bound;
    }
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let usable = interfaces.iter().filter(|it| !it.is_loopback() && !it.is_link_local()).map(if_addrs::Interface::ip);
    usable
        .filter(|ip| ip.is_ipv4() || bound.is_ipv6())
        .min_by_key(IpAddr::is_ipv6)
        .unwrap_or(Ipv4Addr::LOCALHOST.into())
}

pub(crate) fn wall_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

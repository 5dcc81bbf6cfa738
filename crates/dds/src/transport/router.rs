//! Starts a participant's transports, and hands each datagram to the one that its address names.

use std::fmt;
use std::io::IoSlice;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use trunkline_rtps::limits::DATAGRAM_BYTES_MAX;
use trunkline_rtps::{Config, GuidPrefix, Link, Network, Reach, SharedPayload, ports};

use super::shm::{Hub, SharedMemory};
use super::tcp::Tcp;
use super::udp::{Fence, Udp};
use super::{Address, Datagram, Inlet, Settings, Transport};
use crate::shell::Shared;
use crate::{Error, Result};

/// The smallest datagram that every IPv4 host takes.
const DATAGRAM_BYTES_MIN: usize = 548;

/// A user's transport, in a builder that can be cloned.
#[derive(Clone)]
pub struct Unstarted(Arc<Mutex<Option<Box<dyn Transport>>>>);

impl Unstarted {
    pub fn new(transport: impl Transport) -> Self {
        Self(Arc::new(Mutex::new(Some(Box::new(transport)))))
    }
}

impl fmt::Debug for Unstarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transport")
    }
}

/// What is known of the transports outside the core's lock.
#[derive(Default)]
pub struct Opened {
    pub hub: Option<Arc<Hub>>,
    pub listening: Vec<SocketAddr>,
    names: Vec<String>,
    participant: Arc<OnceLock<Weak<Shared>>>,
}

impl Opened {
    pub fn connect(&self, shared: &Arc<Shared>) {
        _ = self.participant.set(Arc::downgrade(shared));
    }

    #[inline]
    pub fn polled_hub(&self) -> Option<&Hub> {
        self.hub.as_deref().filter(|hub| hub.is_polled())
    }

    pub fn name_of(&self, address: SocketAddr) -> Option<&str> {
        self.names.get(Link::of(address).map_or(0, |link| link.transport.into())).map(String::as_str)
    }
}

#[derive(Default)]
pub struct Router {
    /// UDP is the first, if it is used.
    transports: Vec<Box<dyn Transport>>,
    has_udp: bool,
    hub: Option<Arc<Hub>>,
}

/// Notes in `config` where the participant is, and whom it announces to.
pub fn open(
    settings: &Settings,
    fence: Option<Fence>,
    own: &[Unstarted],
    config: &mut Config,
) -> Result<(Router, Opened)> {
    settings.check()?;
    let (domain, prefix) = (config.domain, config.description.prefix);
    if ports::data_unicast(domain, 0).is_none() {
        return Err(Error::BadParameter(format!("domain {domain} has no ports: use 0 to 232")));
    }
    let (mut router, mut opened) = (Router { has_udp: settings.uses_udp(), ..Router::default() }, Opened::default());
    if router.has_udp {
        router.add(Box::new(Udp::open(settings, fence, config)?), None, &mut opened, config)?;
    }
    if let Some(tcp) = Tcp::open(settings, domain, prefix)? {
        opened.listening = tcp.listening();
        router.add(Box::new(tcp), Some(Reach::Peer), &mut opened, config)?;
    }
    for unstarted in own {
        let used = || Error::PreconditionNotMet("the transport belongs to another participant already".into());
        router.add(unstarted.0.lock().take().ok_or_else(used)?, Some(Reach::Peer), &mut opened, config)?;
    }
    if router.transports.is_empty() {
        return Err(Error::BadParameter("UDP is off, and there is no tcp:// or tls:// address to use instead".into()));
    }
    if settings.shared_memory != Some(false) {
        match Hub::new(
            prefix,
            router.next_link(Reach::Shortcut, DATAGRAM_BYTES_MAX),
            settings.polling.unwrap_or_default(),
        ) {
            Ok(hub) => {
                router.add(Box::new(SharedMemory(hub.clone())), Some(Reach::Shortcut), &mut opened, config)?;
                (router.hub, opened.hub) = (Some(hub.clone()), Some(hub));
            }
            Err(error) => tracing::debug!(%error, "no shared memory"),
        }
    }
    Ok((router, opened))
}

impl Router {
    fn next_link(&self, reach: Reach, datagram_bytes: usize) -> Link {
        Link { transport: self.transports.len() as u16, reach, number: 0, datagram_bytes: datagram_bytes as u16 }
    }

    /// UDP has no `reach`, since its addresses are real.
    fn add(
        &mut self,
        mut transport: Box<dyn Transport>,
        reach: Option<Reach>,
        opened: &mut Opened,
        config: &mut Config,
    ) -> Result<()> {
        let (name, bytes) = (transport.name().to_owned(), transport.datagram_bytes_max().min(DATAGRAM_BYTES_MAX));
        if bytes < DATAGRAM_BYTES_MIN {
            let cause = format!("the transport {name} carries {bytes} bytes, and must carry {DATAGRAM_BYTES_MIN}");
            return Err(Error::BadParameter(cause));
        }
        // Fragments are cut for the narrowest way.
        config.datagram_bytes_max = config.datagram_bytes_max.min(bytes);
        let link = self.next_link(reach.unwrap_or(Reach::Peer), bytes);
        if reach == Some(Reach::Peer) {
            config.discovery_targets.push(Link { reach: Reach::Everyone, ..link }.address());
        }
        let inlet = Inlet { shared: opened.participant.clone(), own: config.description.prefix, link };
        transport.start(inlet).map_err(Error::system(format!("start the transport {name}")))?;
        self.transports.push(transport);
        opened.names.push(name);
        Ok(())
    }
}

impl Network for Router {
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], priority: i32) {
        let (index, address) = match Link::of(to) {
            None if self.has_udp => (0, Address::Udp(to)),
            None => return,
            Some(link) if link.reach == Reach::Everyone => (link.transport, Address::Everyone),
            Some(link) => (link.transport, Address::Peer(link.number)),
        };
        if let Some(transport) = self.transports.get_mut(usize::from(index)) {
            transport.send(address, Datagram { parts, priority });
        }
    }

    fn open_shortcut(&mut self, peer: GuidPrefix) -> Option<SocketAddr> {
        self.hub.as_ref()?.connect(peer)
    }

    fn close_shortcut(&mut self, address: SocketAddr) {
        if let Some((hub, link)) = self.hub.as_ref().zip(Link::of(address)) {
            hub.disconnect(link.number);
        }
    }

    fn lend(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], payload: &SharedPayload) {
        if let Some((hub, link)) = self.hub.as_ref().zip(Link::of(to)) {
            hub.send(link.number, parts, Some(payload));
        }
    }
}

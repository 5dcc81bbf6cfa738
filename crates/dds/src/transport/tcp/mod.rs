//! TCP and TLS between Trunkline participants. One side listens and the other dials, again whenever the connection ends.
//! Both then use it for everything, so the one that dials may be behind NAT.

mod connection;
mod stream;
mod tls;
mod url;

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use socket2::SockRef;
use trunkline_rtps::GuidPrefix;

use self::connection::Connection;
use self::stream::Stream;
pub use self::url::Url;
use super::{Address, Datagram, Inlet, Settings, Transport, spawn};
use crate::limits::{CONNECTION_SILENCE_MAX, CONNECTIONS_MAX};
use crate::{Error, Result};

/// The wait before dialling again doubles between these.
const REDIAL_MIN: Duration = Duration::from_millis(20);
const REDIAL_MAX: Duration = Duration::from_secs(1);
/// How long the goodbye may take to leave.
const CLOSE_WAIT: Duration = Duration::from_millis(500);

pub struct Tcp {
    listeners: Vec<(Url, Arc<TcpListener>)>,
    dialled: Vec<Url>,
    site: Arc<Site>,
}

/// What the threads share.
struct Site {
    domain: u32,
    own: GuidPrefix,
    tls: Option<tls::Files>,
    /// A peer has several if both sides dial, or an old one has not timed out yet. The newest is used.
    connections: Mutex<FxHashMap<u64, Vec<Arc<Connection>>>>,
    is_closed: AtomicBool,
}

impl Tcp {
    /// `None` if the settings have no use for it.
    pub fn open(settings: &Settings, domain: u32, own: GuidPrefix) -> Result<Option<Self>> {
        let dialled = settings.dialled().map(|url| Url::parse(url)).collect::<Result<Vec<_>>>()?;
        let listened = settings.listen.iter().map(|url| Url::parse(url)).collect::<Result<Vec<_>>>()?;
        let uses_tls = dialled.iter().chain(&listened).any(|url| url.is_tls);
        if !uses_tls && (settings.tls_certificate.is_some() || settings.tls_ca.is_some()) {
            tracing::warn!("DDS is not encrypted: it has TLS files, but no tls:// address to listen on or to dial");
        }
        if dialled.is_empty() && listened.is_empty() {
            return Ok(None);
        }
        let tls = uses_tls.then(|| tls::Files::of(settings)).transpose()?;
        let bind = |url: Url| {
            let listener = TcpListener::bind((url.host.as_str(), url.port));
            let listener = listener.map_err(Error::system(format!("listen on {url}")))?;
            Ok((url, Arc::new(listener)))
        };
        let listeners = listened.into_iter().map(bind).collect::<Result<_>>()?;
        let site = Site { domain, own, tls, connections: Mutex::default(), is_closed: AtomicBool::new(false) };
        Ok(Some(Self { listeners, dialled, site: Arc::new(site) }))
    }

    pub fn listening(&self) -> Vec<SocketAddr> {
        self.listeners.iter().filter_map(|(_, listener)| listener.local_addr().ok()).collect()
    }
}

impl Transport for Tcp {
    fn name(&self) -> &str {
        "tcp"
    }

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        for (url, listener) in self.listeners.clone() {
            let (site, inlet) = (self.site.clone(), inlet.clone());
            spawn("dds-tcp-accept", move || site.accept_all(&listener, url.is_tls, &inlet))?;
        }
        for url in self.dialled.clone() {
            let (site, inlet) = (self.site.clone(), inlet.clone());
            spawn("dds-tcp-dial", move || site.keep_dialling(&url, &inlet))?;
        }
        Ok(())
    }

    fn send(&mut self, to: Address, datagram: Datagram<'_>) {
        let connections = self.site.connections.lock();
        let send = |to_peer: &Vec<Arc<Connection>>| to_peer.last().into_iter().for_each(|newest| newest.send(datagram));
        match to {
            Address::Peer(peer) => connections.get(&peer).into_iter().for_each(send),
            _ => connections.values().for_each(send),
        }
    }
}

impl Drop for Tcp {
    fn drop(&mut self) {
        self.site.is_closed.store(true, Ordering::SeqCst);
        self.listeners.iter().for_each(|(_, listener)| _ = SockRef::from(&**listener).shutdown(Shutdown::Both));
        let connections = std::mem::take(&mut *self.site.connections.lock());
        connections.values().flatten().for_each(|connection| connection.begin_closing());
        let deadline = Instant::now() + CLOSE_WAIT;
        connections.values().flatten().for_each(|connection| connection.end_by(deadline));
    }
}

impl Site {
    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    fn accept_all(self: &Arc<Self>, listener: &TcpListener, is_tls: bool, inlet: &Inlet) {
        // Each connection's thread holds a clone.
        let (seats, last_refusal) = (Arc::new(()), Arc::new(Mutex::new(String::new())));
        while !self.is_closed() {
            let Ok((socket, from)) = listener.accept() else {
                thread::sleep(REDIAL_MIN);
                continue;
            };
            let (site, inlet, seat, last_refusal) = (self.clone(), inlet.clone(), seats.clone(), last_refusal.clone());
            let refuse = move |cause: String| {
                // One that is refused dials again and again.
                let refusal = format!("{}: {cause}", from.ip());
                if std::mem::replace(&mut *last_refusal.lock(), refusal.clone()) != refusal {
                    tracing::warn!("refused a DDS connection from {refusal}");
                }
            };
            if Arc::strong_count(&seats) - 1 > CONNECTIONS_MAX {
                refuse(format!("there are {CONNECTIONS_MAX} already"));
                continue;
            }
            _ = spawn("dds-tcp-read", move || {
                let tls = site.tls.as_ref().filter(|_| is_tls).map(tls::Files::accept).transpose();
                if let Err(error) = tls.and_then(|tls| site.serve(Stream::new(socket, tls)?, &inlet)) {
                    refuse(error.to_string());
                }
                drop(seat);
            });
        }
    }

    fn keep_dialling(&self, url: &Url, inlet: &Inlet) {
        let (mut wait, mut last_failure) = (REDIAL_MIN, None);
        while !self.is_closed() {
            let failure =
                self.dial(url).and_then(|stream| self.serve(stream, inlet)).err().map(|error| error.to_string());
            match &failure {
                None => wait = REDIAL_MIN,
                Some(cause) if failure != last_failure => {
                    tracing::warn!("cannot reach the DDS peer {url}, and will keep trying: {cause}")
                }
                Some(_) => {}
            }
            thread::sleep(wait);
            (wait, last_failure) = ((2 * wait).min(REDIAL_MAX), failure);
        }
    }

    /// The name is looked up each time, since the peer may have moved.
    fn dial(&self, url: &Url) -> io::Result<Stream> {
        let mut socket = Err(io::Error::other("it has no address"));
        for address in (url.host.as_str(), url.port).to_socket_addrs()? {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&address, CONNECTION_SILENCE_MAX));
        }
        Stream::new(socket?, self.tls.as_ref().filter(|_| url.is_tls).map(|files| files.dial(&url.host)).transpose()?)
    }

    /// Returns when the connection has ended. It is an error only if it never came about.
    fn serve(&self, stream: Stream, inlet: &Inlet) -> io::Result<()> {
        let (connection, input) = Connection::greet(stream, self.domain, self.own)?;
        let (peer, written) = (connection.peer, connection.clone());
        spawn("dds-tcp-write", move || written.write_all())?;
        self.connections.lock().entry(peer).or_default().push(connection.clone());
        if !self.is_closed() {
            inlet.connected(peer);
            let cause = connection.read_all(input, |datagram| inlet.receive(peer, datagram));
            tracing::debug!(%cause, "a DDS connection ended");
        }
        self.connections.lock().retain(|_, to_peer| {
            to_peer.retain(|other| !Arc::ptr_eq(other, &connection));
            !to_peer.is_empty()
        });
        connection.end_by(Instant::now());
        Ok(())
    }
}

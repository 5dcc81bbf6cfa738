//! UDP over IPv4 or IPv6, which every vendor speaks. It has a thread for each socket.

mod barrier;
mod fence;
mod interfaces;
mod sockets;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Shutdown, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use socket2::SockRef;
use trunkline_rtps::Link;

use self::barrier::Barrier;
pub use self::fence::Fence;
use self::interfaces::Interface;
use super::{Address, Datagram, Inlet, Transport, spawn};

/// Any UDP datagram fits.
const RECEIVE_BYTES: usize = 1 << 16;

pub struct Udp {
    data: Arc<UdpSocket>,
    discovery: Vec<Arc<UdpSocket>>,
    /// One address of each that multicast is sent on.
    interfaces: Vec<Interface>,
    fence: Option<Fence>,
    dscp: u32,
    is_closed: Arc<AtomicBool>,
}

impl Transport for Udp {
    fn name(&self) -> &str {
        "udp"
    }

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        let barrier = Arc::new(Barrier::new(self.data.clone())?);
        for socket in &self.discovery {
            let (inlet, barrier) = (inlet.clone(), barrier.clone());
            // Discovery calls no listener, so that a slow one cannot make a peer's lease run out.
            self.receive_from("dds-discovery", socket, move |from, datagram| {
                inlet.receive_in_order(from, datagram, || barrier.wait_for_data_thread());
            })?;
        }
        self.receive_from("dds-data", &self.data, move |from, datagram| match inlet.shared() {
            _ if datagram.is_empty() => barrier.pass(),
            Some(shared) => shared.receive(|core| core.handle_datagram(from, datagram)),
            None => {}
        })
    }

    fn send(&mut self, to: Address, datagram: Datagram<'_>) {
        let Address::Udp(to) = to else { return };
        let (socket, dscp) = (SockRef::from(&*self.data), datagram.priority.clamp(0, 63) as u32);
        if std::mem::replace(&mut self.dscp, dscp) != dscp {
            _ = if to.is_ipv4() { socket.set_tos_v4(dscp << 2) } else { socket.set_tclass_v6(dscp << 2) };
        }
        let send = || {
            if let Err(error) = socket.send_to_vectored(datagram.parts, &to.into()) {
                tracing::trace!(%to, %error, "cannot send a datagram");
            }
        };
        let choose = |interface: &&Interface| match interface.address {
            IpAddr::V4(address) => socket.set_multicast_if_v4(&address).is_ok(),
            IpAddr::V6(_) => socket.set_multicast_if_v6(interface.index).is_ok(),
        };
        if to.ip().is_multicast() {
            self.interfaces.iter().filter(choose).for_each(|_| send());
        } else {
            send();
        }
    }
}

impl Udp {
    fn receive_from(
        &self,
        name: &str,
        socket: &Arc<UdpSocket>,
        handle: impl Fn(SocketAddr, &[u8]) + Send + 'static,
    ) -> io::Result<()> {
        let (socket, is_closed, mut fence) = (socket.clone(), self.is_closed.clone(), self.fence.clone());
        spawn(name, move || {
            let mut buffer = vec![0; RECEIVE_BYTES];
            while !is_closed.load(Ordering::Relaxed) {
                match socket.recv_from(&mut buffer) {
                    Ok((_, from)) if fence.as_mut().is_some_and(|fence| !fence.admits(from.ip())) => {}
                    Ok((bytes, from)) if Link::of(from).is_none() => handle(from, &buffer[..bytes]),
                    // It claims to have come by another transport.
                    Ok(_) => {}
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                    Err(error) => tracing::trace!(%error, "cannot receive a datagram"),
                }
            }
        })
    }
}

impl Drop for Udp {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        // Linux reports an error for an unconnected socket, but wakes its reader.
        for socket in self.discovery.iter().chain([&self.data]) {
            _ = SockRef::from(&**socket).shutdown(Shutdown::Read);
        }
    }
}

//! Keeps a writer's goodbye from overtaking its last samples, which come through another socket and thread.
//!
//! Before a goodbye is handled, an empty one is sent to the data socket. When the data thread gets to
//! that, it has handled all that came earlier.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// How long discovery waits for a data thread that is busy, and how long it then goes on without waiting.
const WAIT_MAX: Duration = Duration::from_millis(20);
const REST: Duration = Duration::from_millis(200);

pub struct Barrier {
    socket: Arc<UdpSocket>,
    address: SocketAddr,
    gave_up_at: Mutex<Option<Instant>>,
    passed: Condvar,
}

impl Barrier {
    pub fn new(socket: Arc<UdpSocket>) -> io::Result<Self> {
        let mut address = socket.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        Ok(Self { socket, address, gave_up_at: Mutex::new(None), passed: Condvar::new() })
    }

    pub fn wait_for_data_thread(&self) {
        let mut gave_up_at = self.gave_up_at.lock();
        if gave_up_at.is_none_or(|at| at.elapsed() > REST)
            && self.socket.send_to(&[], self.address).is_ok()
            && self.passed.wait_for(&mut gave_up_at, WAIT_MAX).timed_out()
        {
            *gave_up_at = Some(Instant::now());
        }
    }

    pub fn pass(&self) {
        let _waiter_is_waiting = self.gave_up_at.lock();
        self.passed.notify_one();
    }
}

//! A participant's threads: one for each socket, one for timers, and one for listeners once there are any.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;
use std::thread;

use parking_lot::MutexGuard;

use super::barrier::Barrier;
use super::{Shared, Sockets};
use crate::{Error, Result};

/// Any UDP datagram fits.
const RECEIVE_BYTES: usize = 1 << 16;

impl Shared {
    pub fn start_threads(self: &Arc<Self>, sockets: &Sockets) -> Result<()> {
        self.spawn("dds-timers", Self::run_timers)?;
        let barrier = Arc::new(Barrier::new(sockets.data.clone()).map_err(Error::system("inspect a socket"))?);
        let (data, passed) = (sockets.data.clone(), barrier.clone());
        self.spawn("dds-data", move |shared| shared.run_data(&data, &passed))?;
        for socket in &sockets.discovery {
            let (socket, barrier) = (socket.clone(), barrier.clone());
            self.spawn("dds-discovery", move |shared| shared.run_discovery(&socket, &barrier))?;
        }
        Ok(())
    }

    pub fn start_listener_thread(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        if !state.has_listener_thread && self.clock.is_real() {
            self.spawn("dds-listeners", Self::run_listeners)?;
            state.has_listener_thread = true;
        }
        Ok(())
    }

    fn spawn(self: &Arc<Self>, name: &str, run: impl FnOnce(&Self) + Send + 'static) -> Result<()> {
        let shared = self.clone();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || run(&shared))
            .map_err(Error::system("start a thread"))?;
        Ok(())
    }

    fn run_data(&self, socket: &UdpSocket, barrier: &Barrier) {
        self.receive_from(socket, |from, datagram| match datagram {
            [] => barrier.pass(),
            _ => self.receive(from, datagram),
        });
    }

    /// Discovery calls no listener, so that a slow one cannot make a peer's lease run out.
    fn run_discovery(&self, socket: &UdpSocket, barrier: &Barrier) {
        let own = self.state.lock().core.prefix;
        self.receive_from(socket, |from, datagram| {
            if trunkline_rtps::holds_farewell(datagram, own) {
                barrier.wait_for_data_thread();
            }
            self.with(|core| core.handle_datagram(from, datagram));
        });
    }

    fn receive_from(&self, socket: &UdpSocket, mut handle: impl FnMut(SocketAddr, &[u8])) {
        let mut buffer = vec![0; RECEIVE_BYTES];
        while !self.is_closed.load(Ordering::Relaxed) {
            match socket.recv_from(&mut buffer) {
                Ok((bytes, from)) => handle(from, &buffer[..bytes]),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                Err(error) => tracing::trace!(%error, "cannot receive a datagram"),
            }
        }
    }

    fn run_timers(&self) {
        let mut state = self.state.lock();
        while !self.is_closed.load(Ordering::Relaxed) {
            state.core.inbox.now = self.clock.now();
            state.core.handle_timeout();
            state.core.settle();
            if state.core.entities().has_calls() {
                self.listener_thread.notify_one();
            }
            state.timer_wakes_at = state.core.poll_timeout();
            let wakeups = std::mem::take(&mut state.core.entities().wakeups);
            match state.timer_wakes_at {
                _ if !wakeups.is_empty() => {
                    MutexGuard::unlocked(&mut state, || wakeups.into_iter().for_each(Waker::wake))
                }
                Some(due) if due <= state.core.inbox.now.instant => MutexGuard::bump(&mut state),
                Some(due) => _ = self.timer_thread.wait_until(&mut state, due),
                None => self.timer_thread.wait(&mut state),
            }
        }
    }

    fn run_listeners(&self) {
        loop {
            let mut state = self.state.lock();
            while !self.is_closed.load(Ordering::Relaxed) && (state.is_calling || !state.core.entities().has_calls()) {
                self.listener_thread.wait(&mut state);
            }
            if self.is_closed.load(Ordering::Relaxed) {
                return;
            }
            self.call_listeners(&mut state);
            self.end(state);
        }
    }
}

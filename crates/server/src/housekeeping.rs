//! The two threads that work while no connection does: one for timers, one for checkpoints.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::Notify;
use trunkline_broker::{Broker, Checkpointer};

use crate::clock;

const TIMER_PERIOD: Duration = Duration::from_millis(50);
const CHECKPOINT_POLL_PERIOD: Duration = Duration::from_millis(100);

/// Dropping it stops both threads and waits for them.
pub(crate) struct Housekeeping(Vec<(Sender<()>, JoinHandle<()>)>);

impl Housekeeping {
    /// `stopped` is notified if the broker stops by itself.
    pub fn start(broker: &Arc<Broker>, stopped: Arc<Notify>) -> io::Result<Self> {
        let mut threads = Self(Vec::new());
        let ticking = broker.clone();
        threads.spawn("timers", TIMER_PERIOD, move || match ticking.stopped() {
            Some(_) => stopped.notify_one(),
            None => ticking.tick(clock::wall_ms()),
        })?;
        let mut checkpointer = Checkpointer::new(broker.clone(), clock::wall_ms());
        threads.spawn("checkpoints", CHECKPOINT_POLL_PERIOD, move || {
            if let Err(error) = checkpointer.poll(clock::wall_ms()) {
                tracing::warn!(%error, "a checkpoint failed, and will be tried again");
            }
        })?;
        Ok(threads)
    }

    fn spawn(&mut self, name: &str, period: Duration, mut work: impl FnMut() + Send + 'static) -> io::Result<()> {
        let (keep_running, stop) = mpsc::channel();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            while stop.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                work();
            }
        })?;
        self.0.push((keep_running, thread));
        Ok(())
    }
}

impl Drop for Housekeeping {
    fn drop(&mut self) {
        for (keep_running, thread) in self.0.drain(..) {
            drop(keep_running);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

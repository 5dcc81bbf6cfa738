//! The two threads that work while no connection does: one for timers, one for checkpoints.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::Notify;
use trunkline_access::Access;
use trunkline_broker::{Broker, Checkpointer};

use crate::clock;

const CHECKPOINT_POLL_PERIOD: Duration = Duration::from_millis(100);

/// Dropping it stops both threads and waits for them.
pub(crate) struct Housekeeping(Vec<(Sender<()>, JoinHandle<()>)>);

impl Housekeeping {
    /// `stopped` is notified if the broker stops by itself. One without listeners has no `access`.
    pub fn start(broker: &Arc<Broker>, access: Option<Arc<Access>>, stopped: Arc<Notify>) -> io::Result<Self> {
        let mut threads = Self(Vec::new());
        let (ticking, mut last) = (broker.clone(), clock::now());
        threads.spawn("timers", move || {
            if ticking.stopped().is_some() {
                stopped.notify_one();
                return CHECKPOINT_POLL_PERIOD;
            }
            let now = clock::now();
            if let Some(jump_ms) = clock::jump_ms(std::mem::replace(&mut last, now), now) {
                tracing::warn!(seconds = jump_ms / 1000, "the time of day has jumped; expiry and schedules follow it");
                ticking.note_clock_jump();
            }
            access.iter().for_each(|access| access.arrivals.review(now.instant));
            Duration::from_millis(ticking.tick(now.wall_ms))
        })?;
        let (mut checkpointer, broker) = (Checkpointer::new(broker.clone(), clock::wall_ms()), broker.clone());
        threads.spawn("checkpoints", move || {
            if let Err(error) = checkpointer.poll(clock::wall_ms())
                && broker.stopped().is_none()
            {
                tracing::warn!(%error, "a checkpoint failed, and will be tried again");
            }
            CHECKPOINT_POLL_PERIOD
        })?;
        Ok(threads)
    }

    /// `work` returns how long to wait before it is called again.
    fn spawn(&mut self, name: &str, mut work: impl FnMut() -> Duration + Send + 'static) -> io::Result<()> {
        let (keep_running, stop) = mpsc::channel();
        let thread = thread::Builder::new()
            .name(name.into())
            .spawn(move || while stop.recv_timeout(work()) == Err(RecvTimeoutError::Timeout) {})?;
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

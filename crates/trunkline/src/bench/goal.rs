//! How far the consumers have come.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, SetOnce};
use tokio::time::timeout;
use trunkline_client::{Consumer, Delivery};

use crate::failure::Failure;

/// How many messages one consumer, or several together, have yet to receive.
pub struct Goal {
    count: u64,
    remaining: AtomicU64,
    progressed: Notify,
    reached: SetOnce<()>,
}

impl Goal {
    pub fn new(count: u64) -> Self {
        Self { count, remaining: AtomicU64::new(count), progressed: Notify::new(), reached: SetOnce::new() }
    }

    /// Counts a message, unless other consumers have already reached the goal.
    pub fn claim(&self) -> bool {
        let before = self.remaining.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        if before == Ok(1) {
            self.reached.set(()).ok();
        }
        before.is_ok()
    }

    pub fn is_reached(&self) -> bool {
        self.reached.initialized()
    }

    /// Tells producers of what has been claimed.
    pub fn announce(&self) {
        self.progressed.notify_waiters();
    }

    /// Waits until at least `count` messages have been received, and says how many have.
    pub async fn received(&self, count: u64) -> u64 {
        loop {
            let progressed = self.progressed.notified();
            let received = self.count - self.remaining.load(Ordering::Relaxed);
            if received >= count {
                return received;
            }
            progressed.await;
        }
    }

    /// Waits for a message, until the goal is reached or no consumer has come closer to it for `patience`.
    pub async fn wait(&self, consumer: &mut Consumer, patience: Duration) -> Result<Option<Delivery>, Failure> {
        loop {
            let before = self.remaining.load(Ordering::Relaxed);
            tokio::select! {
                biased;
                _ = self.reached.wait() => return Ok(None),
                next = timeout(patience, consumer.receive()) => match next {
                    Ok(delivery) => return Ok(Some(delivery?)),
                    Err(_) if self.remaining.load(Ordering::Relaxed) == before => return Ok(None),
                    Err(_) => {}
                },
            }
        }
    }
}

//! Waiting for the first of several conditions.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;

use super::condition::Waiters;
use crate::shell::block_on;
use crate::{Condition, Result};

/// Conditions, of any participants, that are waited for together. They can be attached during a wait.
#[derive(Default)]
pub struct WaitSet {
    attached: Mutex<(Vec<Condition>, Waiters)>,
}

impl WaitSet {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a condition, unless it is there.
    pub fn attach(&self, condition: &Condition) {
        let (conditions, waiters) = &mut *self.attached.lock();
        if !conditions.contains(condition) {
            conditions.push(condition.clone());
            waiters.wake();
        }
    }

    /// Removes a condition, and tells whether it was there.
    pub fn detach(&self, condition: &Condition) -> bool {
        self.attached.lock().0.extract_if(.., |attached| attached == condition).count() > 0
    }

    /// Its conditions.
    pub fn conditions(&self) -> Vec<Condition> {
        self.attached.lock().0.clone()
    }

    /// Waits until some conditions hold, and returns those.
    pub fn wait(&self, timeout: Duration) -> Result<Vec<Condition>> {
        block_on(timeout, self.wait_async())
    }

    /// The same, asynchronously.
    pub async fn wait_async(&self) -> Vec<Condition> {
        poll_fn(|context| {
            self.attached.lock().1.add(context.waker());
            let mut triggered = self.conditions();
            triggered.retain(|condition| condition.poll(context.waker()));
            if triggered.is_empty() { Poll::Pending } else { Poll::Ready(triggered) }
        })
        .await
    }
}

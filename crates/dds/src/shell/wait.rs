//! The blocking API is the asynchronous one, run on the calling thread.

use std::cell::Cell;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{IS_IN_LISTENER, Shared};
use crate::{Error, Result};

struct Unpark {
    thread: Thread,
    is_woken: AtomicBool,
}

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

fn new_unpark() -> Arc<Unpark> {
    Arc::new(Unpark { thread: thread::current(), is_woken: AtomicBool::new(false) })
}

thread_local! {
    static UNPARK: Arc<Unpark> = new_unpark();
    /// The participant in polling mode that this thread last had to wait for.
    static POLLED: Cell<Weak<Shared>> = const { Cell::new(Weak::new()) };
}

#[inline]
pub(super) fn note_waiting_on(shared: &Arc<Shared>) {
    if shared.transports.polled_hub().is_some() && !IS_IN_LISTENER.get() {
        _ = POLLED.try_with(|polled| polled.set(Arc::downgrade(shared)));
    }
}

/// Runs a future on this thread, for so long at most.
pub fn block_on<T>(timeout: Duration, future: impl Future<Output = T>) -> Result<T> {
    // An entity in another thread-local may be dropped after this one is gone.
    let unpark = UNPARK.try_with(Arc::clone).unwrap_or_else(|_| new_unpark());
    let waker = Waker::from(unpark.clone());
    let (mut future, mut started) = (pin!(future), None::<Instant>);
    loop {
        unpark.is_woken.store(false, Ordering::Relaxed);
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(value);
        }
        let now = Instant::now();
        let end = started.get_or_insert(now).checked_add(timeout);
        if let Some(shared) = POLLED.try_with(Cell::take).unwrap_or_default().upgrade()
            && let Some(hub) = shared.transports.polled_hub()
            && hub.poll_until(&shared, end, || unpark.is_woken.load(Ordering::Acquire))
        {
            continue;
        }
        match end {
            Some(end) if end <= now => return Err(Error::Timeout),
            Some(end) => thread::park_timeout(end.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}

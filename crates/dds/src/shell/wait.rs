//! The blocking API is the asynchronous one, run on the calling thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::{Error, Result};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn new_waker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

thread_local! {
    static WAKER: Waker = new_waker();
}

/// Runs a future on this thread, for so long at most.
pub fn block_on<T>(timeout: Duration, future: impl Future<Output = T>) -> Result<T> {
    // An entity in another thread-local may be dropped after this one is gone.
    let waker = WAKER.try_with(Waker::clone).unwrap_or_else(|_| new_waker());
    let (mut future, mut started) = (pin!(future), None::<Instant>);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(value);
        }
        let now = Instant::now();
        match started.get_or_insert(now).checked_add(timeout) {
            Some(end) if end <= now => return Err(Error::Timeout),
            Some(end) => thread::park_timeout(end - now),
            None => thread::park(),
        }
    }
}

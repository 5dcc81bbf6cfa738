//! How a Java thread waits for the client's futures.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

struct Sleeper(Thread);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

thread_local! {
    static WAKER: Waker = Arc::new(Sleeper(thread::current())).into();
}

/// Polls at least once. Gives `None` if the time runs out.
pub fn wait_for<F: Future>(patience: Duration, future: F) -> Option<F::Output> {
    let (mut future, mut start) = (pin!(future), None);
    loop {
        match WAKER.with(|waker| future.as_mut().poll(&mut Context::from_waker(waker))) {
            Poll::Ready(output) => return Some(output),
            Poll::Pending if patience.is_zero() => return None,
            Poll::Pending => {
                thread::park_timeout(patience.checked_sub(start.get_or_insert_with(Instant::now).elapsed())?)
            }
        }
    }
}

pub fn wait<F: Future>(future: F) -> F::Output {
    wait_for(Duration::MAX, future).expect("the longest duration does not run out")
}

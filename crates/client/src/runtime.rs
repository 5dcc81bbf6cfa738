//! Where background tasks run, and how a thread waits for a future.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::{Error, ErrorKind, Result};

/// One thread, which serves every connection that was made outside a Tokio runtime or through the blocking API.
pub(crate) fn background() -> Result<Handle> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(1).thread_name("trunkline-client").enable_all().build()
    });
    let failed = |error| Error::new(ErrorKind::ResourceLimit, format!("cannot start the client's thread: {error}"));
    RUNTIME.as_ref().map(|runtime| runtime.handle().clone()).map_err(failed)
}

/// Runs `work` to its end on `runtime`, even if the caller stops waiting.
pub(crate) async fn detached<T: Send + 'static>(
    runtime: &Handle,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    runtime.spawn(work).await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Err(Error::no_runtime()),
    })
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Unparks the calling thread.
pub(crate) fn thread_waker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

/// Waits for a future that needs no runtime of the caller's. Gives `None` at the deadline.
pub(crate) fn block_until<F: Future>(future: F, deadline: Option<Instant>) -> Option<F::Output> {
    thread_local! {
        static WAKER: Waker = thread_waker();
    }
    // On a runtime's own thread, a spent budget would otherwise never be renewed.
    let mut future = pin!(tokio::task::unconstrained(future));
    WAKER.with(|waker| {
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(waker)) {
                return Some(output);
            }
            match deadline {
                Some(deadline) => thread::park_timeout(deadline.checked_duration_since(Instant::now())?),
                None => thread::park(),
            }
        }
    })
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    block_until(future, None).expect("only a deadline ends the wait early")
}

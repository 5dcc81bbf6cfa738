//! The thread that drives the connections. The log's callers block, and may be all the threads of their own runtime.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// Its thread ends when it is dropped.
pub(crate) struct Engine {
    pub handle: Handle,
    _keep_running: oneshot::Sender<()>,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Engine {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (keep_running, stop)) = (runtime.handle().clone(), oneshot::channel());
        thread::Builder::new().name("postgres".into()).spawn(move || drop(runtime.block_on(stop)))?;
        Ok(Self { handle, _keep_running: keep_running })
    }

    /// Blocks any thread but the engine's own until `work` is done. Tokio's `block_on` refuses a runtime's threads.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        let _entered = self.handle.enter();
        // A task that has used up its budget would be told to yield to a scheduler that it is blocking.
        let mut work = pin!(tokio::task::coop::unconstrained(work));
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => thread::park(),
            }
        }
    }
}

//! Counts what waits to go out, and holds federates back while that is too much.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tokio::sync::Notify;

use super::limits::CONGESTED_BYTES;
use crate::Host;

/// What queueing anything costs.
const OVERHEAD_BYTES: usize = 128;

#[derive(Default)]
pub struct Pressure {
    bytes: AtomicUsize,
    crossed: Notify,
}

/// Counts until it is dropped.
pub struct Load(Arc<Pressure>, usize);

impl Pressure {
    pub fn add(self: &Arc<Self>, bytes: usize) -> Load {
        let bytes = bytes + OVERHEAD_BYTES;
        let before = self.bytes.fetch_add(bytes, SeqCst);
        self.note(before, before + bytes);
        Load(self.clone(), bytes)
    }

    fn note(&self, lower: usize, higher: usize) {
        if (lower..higher).contains(&CONGESTED_BYTES) {
            self.crossed.notify_one();
        }
    }

    pub async fn govern(&self, host: &Host) {
        loop {
            host.hold(self.bytes.load(SeqCst) > CONGESTED_BYTES);
            self.crossed.notified().await;
        }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        let before = self.0.bytes.fetch_sub(self.1, SeqCst);
        self.0.note(before - self.1, before);
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};
    use std::time::Instant;

    use parking_lot::Mutex;
    use trunkline_access::Access;
    use trunkline_rti::{Node, NodeId};

    use super::*;
    use crate::Settings;
    use crate::exchange::Exchange;

    #[test]
    fn federates_are_held_while_over_16_mb_wait() {
        let exchange = Mutex::new(Exchange::new(Node::new(NodeId(1), Instant::now()), Box::new(drop)));
        let host = Host { settings: Settings::default(), access: Access::new(Default::default()), exchange };
        let pressure = Arc::new(Pressure::default());
        let mut governing = std::pin::pin!(pressure.govern(&host));
        let mut is_held = || {
            assert!(governing.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            host.exchange.lock().is_held
        };
        let _most = pressure.add((16 << 20) - OVERHEAD_BYTES);
        assert!(!is_held());
        let more = pressure.add(0);
        assert!(is_held());
        drop(more);
        assert!(!is_held());
    }
}

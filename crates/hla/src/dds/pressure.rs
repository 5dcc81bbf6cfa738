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

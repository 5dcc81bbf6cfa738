//! The only place that reads the time.

use std::time::{Instant, SystemTime};

use trunkline_sessions::Now;

pub(crate) fn wall_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

pub(crate) fn now() -> Now {
    Now { instant: Instant::now(), wall_ms: wall_ms() }
}

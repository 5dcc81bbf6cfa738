//! The only place that reads the time.

use std::time::{Duration, Instant, SystemTime};

use trunkline_sessions::Now;

pub(crate) fn wall_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

pub(crate) fn now() -> Now {
    Now { instant: Instant::now(), wall_ms: wall_ms() }
}

/// How far the time of day has been set between two readings, if by more than their own imprecision.
pub(crate) fn jump_ms(earlier: Now, later: Now) -> Option<i64> {
    const IMPRECISION: Duration = Duration::from_secs(2);
    let jump_ms = later.wall_ms as i64 - earlier.wall_ms as i64 - (later.instant - earlier.instant).as_millis() as i64;
    (u128::from(jump_ms.unsigned_abs()) > IMPRECISION.as_millis()).then_some(jump_ms)
}

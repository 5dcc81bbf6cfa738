//! Wall-clock time as it crosses the wire. Timers use `Instant`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The duration that stands for "never" in every policy.
pub const INFINITE: Duration = Duration::MAX;

/// Nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timestamp(pub i64);

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let nanos = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        Self(i64::try_from(nanos).unwrap_or(i64::MAX))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + Duration::from_nanos(time.0.max(0) as u64)
    }
}

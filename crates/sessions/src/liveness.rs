//! Keep-alives in both directions.

use std::time::{Duration, Instant};

/// A peer cannot make the broker send keep-alives, or expect them, more often than this.
const INTERVAL_MIN: Duration = Duration::from_millis(10);
/// Longer intervals count as this, which keeps deadlines from overflowing.
const INTERVAL_MAX: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Liveness {
    silence_max: Option<Duration>,
    keep_alive_interval: Option<Duration>,
    pub last_heard: Instant,
    pub last_spoke: Instant,
}

impl Liveness {
    pub fn new(now: Instant) -> Self {
        Self { silence_max: None, keep_alive_interval: None, last_heard: now, last_spoke: now }
    }

    /// The peer is dropped after `silence_max`, and is sent something at least every `keep_alive_interval`.
    pub fn agree(&mut self, silence_max: Option<Duration>, keep_alive_interval: Option<Duration>) {
        let bounded = |interval: Duration| interval.clamp(INTERVAL_MIN, INTERVAL_MAX);
        (self.silence_max, self.keep_alive_interval) = (silence_max.map(bounded), keep_alive_interval.map(bounded));
    }

    pub fn silence_deadline(&self) -> Option<Instant> {
        self.silence_max.map(|silence| self.last_heard + silence)
    }

    pub fn keep_alive_deadline(&self) -> Option<Instant> {
        self.keep_alive_interval.map(|interval| self.last_spoke + interval)
    }
}

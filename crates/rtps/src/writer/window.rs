//! How much may be on its way to one reader, and when to ask it how far it has come.
//!
//! RTPS cannot acknowledge part of a sample, so the window is not opened by sequence numbers. A heartbeat serves as a
//! probe: its answer shows that everything sent before it has left the network and the reader's socket. One probe is
//! open at a time, so each loss is reported, and repaired, once in a round trip.

use std::time::{Duration, Instant};

use crate::config::DEFAULT_RECEIVE_BUFFER_BYTES;
use crate::limits::UNACKNOWLEDGED_CHANGES_MAX;
use crate::path::Path;

/// Fits the smallest usual socket buffer, even when the system charges twice a datagram's size.
const SAFE_BYTES: usize = DEFAULT_RECEIVE_BUFFER_BYTES / 2;
const BYTES_MAX: usize = 4 * 1024 * 1024;
/// While nothing is urgent, a heartbeat rides with data this often.
const PIGGYBACK_INTERVAL: Duration = Duration::from_millis(10);
/// Data that no heartbeat has followed gets one after this time. It bounds the repair of a lost last sample.
pub(super) const TAIL_DELAY: Duration = Duration::from_millis(15);
/// After a loss, every flush has a heartbeat for this long.
const WARY_TIME: Duration = Duration::from_millis(500);
const RETRY_MIN: Duration = Duration::from_millis(2);
const RETRY_MAX: Duration = Duration::from_millis(500);
/// So many probes may be lost by chance before the interval starts to double.
const QUICK_RETRIES: u32 = 3;

struct Probe {
    sent_at: Instant,
    count: i32,
    covers_bytes: usize,
}

pub(super) struct Window {
    bytes: usize,
    floor: usize,
    ceiling: usize,
    has_lost: bool,
    in_flight: usize,
    unprobed_changes: usize,
    probe: Option<Probe>,
    /// The time and the count of the latest heartbeat.
    latest: Option<(Instant, i32)>,
    /// The count of the last heartbeat of the last probe that was answered.
    answered_through: Option<i32>,
    pub retries: u32,
    round_trip: Duration,
    wary_until: Option<Instant>,
}

impl Window {
    pub fn new(path: Option<&Path>) -> Self {
        let ceiling = path.map_or(SAFE_BYTES, |path| (path.buffer_bytes / 2).clamp(16 * 1024, BYTES_MAX));
        let floor = SAFE_BYTES.min(ceiling);
        // Within a host, the socket's buffer is the only queue.
        let bytes = if path.is_some_and(|path| path.same_host && path.buffer_is_known) { ceiling } else { floor };
        Self {
            bytes,
            floor,
            ceiling,
            has_lost: false,
            in_flight: 0,
            unprobed_changes: 0,
            probe: None,
            latest: None,
            answered_through: None,
            retries: 0,
            round_trip: Duration::ZERO,
            wary_until: None,
        }
    }

    pub fn room(&self) -> usize {
        self.bytes.saturating_sub(self.in_flight)
    }

    pub fn sent(&mut self, bytes: usize, changes: usize) {
        self.in_flight += bytes;
        self.unprobed_changes += changes;
    }

    /// When the open probe was first sent.
    pub fn asked_at(&self) -> Option<Instant> {
        self.probe.as_ref().map(|probe| probe.sent_at)
    }

    pub fn is_wary(&self, now: Instant) -> bool {
        self.wary_until.is_some_and(|until| now < until)
    }

    /// Whether an answer is needed soon to keep data flowing.
    pub fn is_filling(&self) -> bool {
        self.in_flight >= self.bytes / 4 || self.unprobed_changes >= UNACKNOWLEDGED_CHANGES_MAX / 4
    }

    pub fn piggyback_is_due(&self, now: Instant) -> bool {
        self.latest.is_none_or(|(at, _)| now >= at + PIGGYBACK_INTERVAL)
    }

    /// Notes a heartbeat, and returns how long to wait for its answer.
    pub fn probed(&mut self, now: Instant, count: i32) -> Duration {
        self.latest = Some((now, count));
        if self.probe.is_some() {
            // The answer may be to the first, so it vouches for no more than that did.
            self.retries = self.retries.saturating_add(1);
        } else {
            self.probe = Some(Probe { sent_at: now, count, covers_bytes: self.in_flight });
            self.unprobed_changes = 0;
        }
        self.patience()
    }

    pub fn patience(&self) -> Duration {
        let doublings = self.retries.saturating_sub(QUICK_RETRIES).min(8);
        ((2 * self.round_trip).max(RETRY_MIN) * (1 << doublings)).min(RETRY_MAX)
    }

    /// Takes what the open probe covers to be gone from the network.
    pub fn give_up_probe(&mut self) {
        let covered = self.probe.take().map_or(0, |probe| probe.covers_bytes);
        (self.in_flight, self.retries) = (self.in_flight.saturating_sub(covered), 0);
    }

    /// Whether this answers a repeat of a probe that is closed. What it reports missing is being repaired already.
    pub fn is_outdated(&self, echo: i32) -> bool {
        self.answered_through.is_some_and(|count| echo.wrapping_sub(count) <= 0)
    }

    fn measure(&mut self, now: Instant, probe: &Probe, echo: Option<i32>) {
        let sample = match (echo, self.latest) {
            (Some(echo), Some((at, count))) if echo == count => now - at,
            (Some(echo), _) if echo == probe.count => now - probe.sent_at,
            (Some(_), _) => return,
            (None, _) if self.retries == 0 => now - probe.sent_at,
            // This is only an upper bound. It still has to count, or a long path would never be learned.
            (None, _) => (now - probe.sent_at).min(2 * self.round_trip + RETRY_MIN),
        };
        let weight = if self.round_trip.is_zero() { 0 } else { 3 };
        self.round_trip = (weight * self.round_trip + sample.min(RETRY_MAX)) / (weight + 1);
    }

    pub fn answered(&mut self, now: Instant, echo: Option<i32>, loss: bool, all_acknowledged: bool) {
        if let Some(probe) = self.probe.take() {
            self.measure(now, &probe, echo);
            self.answered_through = self.latest.map(|(_, count)| count);
            if loss {
                (self.bytes, self.has_lost) = (self.floor.max(self.bytes / 3 * 2), true);
            } else if self.in_flight >= self.bytes / 4 {
                let growth = if self.has_lost { probe.covers_bytes / 16 } else { probe.covers_bytes };
                self.bytes = self.ceiling.min(self.bytes + growth);
            }
            self.in_flight = self.in_flight.saturating_sub(probe.covers_bytes);
        }
        if loss {
            self.wary_until = Some(now + WARY_TIME);
        }
        if all_acknowledged {
            (self.in_flight, self.unprobed_changes) = (0, 0);
        }
        self.retries = 0;
    }
}

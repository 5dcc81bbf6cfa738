//! Decides whether a change leaves at once or waits for company.
//!
//! A datagram costs some microseconds whatever it holds. A lone sample is sent at once. While the application writes
//! faster than datagrams could leave, samples are held until a datagram is full, the application turns to wait for
//! something, or [`HOLD`] has passed.

use std::time::{Duration, Instant};

use trunkline_rtps::EntityId;

use crate::core::Core;

/// A write that begins this soon after the last one ended is part of a burst.
const BURST_GAP: Duration = Duration::from_micros(15);
/// So many writes of a burst leave one by one.
const BURST_WRITES: u32 = 4;
/// The longest that the end of a burst waits.
const HOLD: Duration = Duration::from_micros(300);
/// The longest that a latency budget holds a sample.
const BUDGET_HOLD_MAX: Duration = Duration::from_millis(100);
/// A sample of this size pays for its own datagram.
const LARGE_BYTES: usize = 16 << 10;

pub struct Pace {
    last_write: Instant,
    streak: u32,
    held: Vec<EntityId>,
    pub flush_at: Option<Instant>,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { last_write: now, streak: 0, held: Vec::new(), flush_at: None }
    }

    /// A write that follows a delivery may be an answer, for which someone waits.
    pub fn end_burst(&mut self) {
        self.streak = 0;
    }
}

impl Core {
    #[inline]
    pub(super) fn send_or_hold(&mut self, id: EntityId, bytes: usize) -> bool {
        let (now, pace) = (self.inbox.now.instant, &mut self.pace);
        let Some(writer) = self.writers.get_mut(&id) else { return false };
        pace.streak = if now < pace.last_write + BURST_GAP { pace.streak.saturating_add(1) } else { 0 };
        pace.last_write = now;
        let may_wait = bytes < LARGE_BYTES && writer.qos.transport_priority <= 0;
        if may_wait && writer.qos.latency_budget > HOLD * 2 {
            writer.flush_at.get_or_insert(now + (writer.qos.latency_budget / 2).min(BUDGET_HOLD_MAX));
        } else if may_wait && pace.streak >= BURST_WRITES {
            if !std::mem::replace(&mut writer.is_held, true) {
                pace.held.push(id);
                pace.flush_at.get_or_insert(now + HOLD);
            }
        } else {
            self.flush(id);
            return true;
        }
        false
    }

    /// The time that a send took is no pause of the application's.
    pub fn note_sent(&mut self, at: Instant) {
        self.pace.last_write = at;
    }

    pub fn flush(&mut self, id: EntityId) {
        if let Some(writer) = self.writers.get_mut(&id).filter(|writer| writer.is_enabled) {
            writer.flush_at = None;
            self.rtps.flush(io!(self), id);
        }
    }

    pub fn flush_held(&mut self) {
        self.pace.flush_at = None;
        while let Some(id) = self.pace.held.pop() {
            self.writers.entry(id).and_modify(|writer| writer.is_held = false);
            self.flush(id);
        }
    }
}

//! Holds back the replies that a federate does not wait for, so that they leave with its next frames.
//!
//! A write for such a reply alone costs as much as all else in an update, and wakes two of the federate's threads.

use std::time::Instant;

use crate::limits::{CORK_BYTES_MAX, CORK_MAX, CORK_REST};

/// Replies that had to leave alone, in a row, after which the federate is taken to wait for them after all.
const EXPIRIES_MAX: u8 = 3;

#[derive(Default)]
pub(crate) struct Cork {
    /// Whether the federate has been seen to go on without the reply to an update or an interaction.
    is_wanted: bool,
    resting_until: Option<Instant>,
    /// Until when the unsent frames may wait, if all of them may.
    until: Option<Instant>,
    expiries: u8,
}

impl Cork {
    pub fn note_streaming(&mut self, now: Instant) {
        self.is_wanted = self.resting_until.is_none_or(|end| now >= end);
    }

    /// Offers it the reply to an update or an interaction. Returns whether that may wait.
    pub fn hold(&mut self, unsent_bytes: usize, now: Instant) -> bool {
        match self.until {
            None if self.is_wanted && unsent_bytes == 0 => self.until = Some(now + CORK_MAX),
            Some(_) if unsent_bytes < CORK_BYTES_MAX => {}
            _ => return false,
        }
        true
    }

    /// Another frame takes the held ones along.
    pub fn release(&mut self) {
        if self.until.take().is_some() {
            self.expiries = 0;
        }
    }

    /// When to ask again, if the unsent frames are still to wait.
    pub fn waits_until(&mut self, now: Instant) -> Option<Instant> {
        if self.until.take_if(|until| now >= *until).is_some() {
            self.expiries += 1;
            if self.expiries == EXPIRIES_MAX {
                *self = Self { resting_until: Some(now + CORK_REST), ..Self::default() };
            }
        }
        self.until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_streaming_federate_s_replies_wait_and_never_in_front_of_other_frames() {
        let (now, mut cork) = (Instant::now(), Cork::default());
        assert!(!cork.hold(0, now));
        cork.note_streaming(now);
        assert!(!cork.hold(40, now));
        assert!(cork.hold(0, now) && cork.hold(40, now + CORK_MAX / 2));
        assert_eq!(cork.waits_until(now), Some(now + CORK_MAX));
        assert!(!cork.hold(CORK_BYTES_MAX, now));
        cork.release();
        assert_eq!(cork.waits_until(now), None);
    }

    #[test]
    fn a_federate_that_waits_after_all_loses_little_time() {
        let (start, mut cork) = (Instant::now(), Cork::default());
        let (mut now, mut waits) = (start, 0);
        for _ in 0..100_000 {
            cork.note_streaming(now);
            if cork.hold(0, now) {
                (now, waits) = (now + CORK_MAX, waits + 1);
                assert_eq!(cork.waits_until(now), None);
            }
            now += CORK_MAX / 50;
        }
        assert!(waits > 0 && CORK_MAX * waits < (now - start) / 50);
    }
}

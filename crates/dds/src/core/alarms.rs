//! At most one timer for each key. An alarm only moves earlier, so its owner checks what is really due and sets it again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// The least time between two firings of a periodic policy, however short its period.
pub const TICK: Duration = Duration::from_millis(1);

pub struct Alarms<K>(BTreeSet<(Instant, K)>);

/// An owner's note of its alarm. The owner clears it when the alarm fires.
pub type Alarm = Option<Instant>;

impl<K> Default for Alarms<K> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<K: Copy + Ord> Alarms<K> {
    #[inline]
    pub fn arm(&mut self, alarm: &mut Alarm, key: K, due: Option<Instant>) {
        if let Some(due) = due
            && alarm.is_none_or(|set| due < set)
        {
            self.cancel(alarm.replace(due), key);
            self.0.insert((due, key));
        }
    }

    pub fn cancel(&mut self, alarm: Alarm, key: K) {
        if let Some(due) = alarm {
            self.0.remove(&(due, key));
        }
    }

    #[inline]
    pub fn first(&self) -> Option<Instant> {
        self.0.first().map(|&(due, _)| due)
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<K> {
        (self.first()? <= now).then(|| self.0.pop_first()).flatten().map(|(_, key)| key)
    }
}

#[inline]
pub fn earliest<const N: usize>(times: [Option<Instant>; N]) -> Option<Instant> {
    times.into_iter().flatten().min()
}

/// When a period ends, unless it is infinite.
#[inline]
pub fn end_of(start: Instant, period: Duration) -> Option<Instant> {
    if period == Duration::MAX { None } else { start.checked_add(period.max(TICK)) }
}

pub fn has_ended(start: Instant, period: Duration, now: Instant) -> bool {
    end_of(start, period).is_some_and(|end| end <= now)
}

/// Counts the whole periods since `start`, and moves it past them.
pub fn count_periods(start: &mut Instant, period: Duration, now: Instant) -> u64 {
    if !has_ended(*start, period, now) {
        return 0;
    }
    let (elapsed, period) = (now.duration_since(*start).as_nanos(), period.as_nanos().max(1));
    *start = now - Duration::from_nanos((elapsed % period) as u64);
    (elapsed / period) as u64
}

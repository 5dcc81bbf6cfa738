//! Which queues have something due, and when, so that the timer visits only those.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::queue::QueueId;

#[derive(Default)]
pub(crate) struct Alarms(Mutex<BTreeSet<(u64, QueueId)>>);

impl Alarms {
    /// Moves a queue's alarm from `old_ms`, if it had one there, to `new_ms`.
    pub fn set(&self, queue: QueueId, old_ms: u64, new_ms: u64) {
        let mut alarms = self.0.lock();
        alarms.remove(&(old_ms, queue));
        alarms.insert((new_ms, queue));
    }

    pub fn first_ms(&self) -> Option<u64> {
        self.0.lock().first().map(|(alarm_ms, _)| *alarm_ms)
    }

    pub fn take_due(&self, now_ms: u64) -> Vec<QueueId> {
        let mut alarms = self.0.lock();
        let later = alarms.split_off(&(now_ms + 1, QueueId(0)));
        std::mem::replace(&mut *alarms, later).into_iter().map(|(_, queue)| queue).collect()
    }
}

//! What time does to a reader's instances: deadline, lifespan, the time-based filter and purging.

use std::time::{Duration, Instant};

use super::cache::Cache;
use super::{Sources, Turn};
use crate::InstanceState;
use crate::core::alarms::{count_periods, earliest, end_of, has_ended};
use crate::status::StatusKind;

impl Cache {
    pub(super) fn next_due(&self) -> Option<Instant> {
        self.alarms.first()
    }

    /// After any change to an instance: forgets it if nothing is left of it, or else sets its alarm.
    #[inline]
    pub(super) fn tidy(&mut self, slot: usize) {
        let period = self.period_of(self.instances[slot].state);
        let instance = &mut self.instances[slot];
        if instance.chain.len == 0 && instance.writers.is_empty() {
            let claimed = instance.key_hash;
            self.hashes.remove(&self.codec, self.instances.key(slot), claimed, slot);
            let instance = self.instances.remove(slot);
            self.alarms.cancel(instance.alarm, slot);
            self.has_freed = true;
            return;
        }
        let is_timed = instance.state == InstanceState::Alive || instance.chain.len > 0;
        let due = earliest([
            end_of(instance.since, period).filter(|_| is_timed),
            instance.chain.first.and_then(|first| self.samples[first].expires),
            instance.withheld.as_ref().and_then(|_| end_of(instance.passed_at?, self.qos.time_based_filter)),
        ]);
        self.alarms.arm(&mut instance.alarm, slot, due);
    }

    /// The deadline of an instance that is alive; the delay before one that is not is purged.
    #[inline]
    fn period_of(&self, state: InstanceState) -> Duration {
        match state {
            InstanceState::Alive => self.qos.deadline,
            InstanceState::Disposed => self.qos.autopurge_disposed_delay,
            InstanceState::NoWriters => self.qos.autopurge_no_writers_delay,
        }
    }

    pub fn rearm_all(&mut self) {
        self.instances.all().into_iter().for_each(|slot| self.tidy(slot));
    }

    pub(super) fn handle_timeout(&mut self, sources: &Sources, turn: &mut Turn<'_>) {
        let now = turn.now.instant;
        while let Some(slot) = self.alarms.pop_due(now) {
            let (period, handle) = (self.period_of(self.instances[slot].state), self.instances.handle(slot));
            let instance = &mut self.instances[slot];
            instance.alarm = None;
            let is_alive = instance.state == InstanceState::Alive;
            if is_alive && let missed @ 1.. = count_periods(&mut instance.since, period, now) {
                // An owner that misses a deadline gives way to whoever writes next.
                instance.owner = None;
                let kind = StatusKind::RequestedDeadlineMissed;
                turn.entities.raise(turn.reader, kind, |statuses| statuses.count_missed_deadlines(handle, missed));
            }
            let is_purged = !is_alive && has_ended(instance.since, period, now);
            while let Some(first) = instance.chain.first
                && (is_purged || self.samples[first].expires.is_some_and(|expires| expires <= now))
            {
                self.samples.discard(first, &mut instance.chain);
                self.has_freed = true;
            }
            let may_pass = instance.passed_at.is_none_or(|passed| has_ended(passed, self.qos.time_based_filter, now));
            if let Some(mut withheld) = instance.withheld.take_if(|_| may_pass) {
                self.pass(slot, withheld.update(), sources, turn);
            }
            self.tidy(slot);
        }
    }
}

//! Which changes a reader holds back, within its limits.

use std::time::Instant;

use super::WriterProxy;
use super::held::{Absorbed, Held, sample_bytes};
use crate::context::Shared;
use crate::limits::*;
use crate::wire::Data;

impl WriterProxy {
    pub(super) fn find(&self, sequence: i64) -> Result<usize, usize> {
        match self.held.back() {
            Some(newest) if newest.sequence >= sequence => {
                self.held.binary_search_by_key(&sequence, |held| held.sequence)
            }
            _ => Err(self.held.len()),
        }
    }

    pub(super) fn hold(&mut self, now: Instant, shared: &mut Shared, data: &Data<'_>) {
        let bytes_max = if self.link.writer.entity.is_builtin() { BUILTIN_SAMPLE_BYTES_MAX } else { SAMPLE_BYTES_MAX };
        if sample_bytes(data) > bytes_max {
            // Asking for it again would block the writer's later changes for ever.
            shared.counters.oversized_fragments += 1;
            if self.link.reliable && data.sequence == self.next {
                self.skip_to(shared, data.sequence + 1);
            }
            return;
        }
        let Some(index) = self.find(data.sequence).ok().or_else(|| self.admit(now, shared, data)) else {
            shared.counters.dropped_for_memory += 1;
            return;
        };
        self.absorbed_at = now;
        match self.held[index].absorb(data, &mut shared.holdings) {
            Absorbed::Taken if !self.link.reliable && self.held[index].is_whole() => {
                self.skip_to(shared, data.sequence)
            }
            Absorbed::Taken => {}
            Absorbed::Duplicate => shared.counters.duplicates += 1,
            Absorbed::Refused => shared.counters.dropped_for_memory += 1,
        }
    }

    fn admit(&mut self, now: Instant, shared: &mut Shared, data: &Data<'_>) -> Option<usize> {
        let is_next = data.sequence == self.next;
        if self.link.reliable {
            if !is_next && (self.held.len() >= HELD_CHANGES_MAX || self.held_bytes >= HELD_BYTES_MAX) {
                return None;
            }
        } else {
            while (self.held.len() >= BEST_EFFORT_PARTIALS_MAX || self.held_bytes >= HELD_BYTES_MAX)
                && let Some(oldest) = self.held.front().map(|held| held.sequence)
            {
                if data.sequence < oldest {
                    return None;
                }
                self.skip_to(shared, oldest + 1);
            }
        }
        let held = shared.holdings.admit(data, is_next)?;
        let index = self.find(data.sequence).err()?;
        self.held_bytes += held.cost();
        self.held.insert(index, held);
        self.alarm.set(now + PARTIAL_IDLE_MAX);
        shared.alarm.include(self.alarm);
        Some(index)
    }

    pub(super) fn release(&mut self, shared: &mut Shared, held: Held) {
        self.held_bytes -= held.cost();
        shared.holdings.release(held);
    }

    pub(super) fn abandon(&mut self, shared: &mut Shared, chosen: impl Fn(&Held) -> bool) {
        for held in std::mem::take(&mut self.held) {
            if chosen(&held) {
                shared.counters.abandoned_changes += 1;
                self.release(shared, held);
            } else {
                self.held.push_back(held);
            }
        }
    }
}

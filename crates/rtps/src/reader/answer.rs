//! What a reliable reader tells a writer: ACKNACK and NACK_FRAG.

use std::time::{Duration, Instant};

use super::WriterProxy;
use crate::context::{Io, Shared};
use crate::path::Dialect;
use crate::wire::{AckNack, Datagram, NackFrag, NumberSet};
use crate::{SampleIdentity, SequenceNumber};

/// Heartbeats that queued up in the socket get one answer, or the writer would repair each loss several times.
const REPEAT_MIN: Duration = Duration::from_micros(500);
const GREETING_FIRST: Duration = Duration::from_millis(20);
const GREETING_MAX: Duration = Duration::from_secs(4);
const REMINDER_FIRST: Duration = Duration::from_millis(10);
const REMINDER_MAX: Duration = Duration::from_secs(1);
const NACK_FRAGS_MAX: usize = 32;

impl WriterProxy {
    /// Asks for a first heartbeat. Cyclone calls the usual base of 0 malformed, and knows this form by its count of 0.
    pub(super) fn greet(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        let mut out =
            Datagram::new(&mut shared.outbox, io.network, &mut shared.counters.datagrams_sent, &self.link.path, 0);
        let greeting = AckNack { missing: NumberSet::new(1), count: 0, is_final: false, echo: None };
        out.acknack([self.link.reader, self.link.writer.entity], &greeting);
        out.send();
        shared.counters.acknacks_sent += 1;
        self.greeting_interval = (2 * self.greeting_interval).clamp(GREETING_FIRST, GREETING_MAX);
        self.alarm.set(io.now + self.greeting_interval.max(shared.discovery_patience));
        shared.alarm.include(self.alarm);
    }

    /// Answers the heartbeats of the datagram just read, if they call for it.
    pub fn answer(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        let repeated = !self.has_news && self.answered_at.is_some_and(|at| io.now < at + REPEAT_MIN);
        if std::mem::take(&mut self.owes_answer) && !repeated {
            let echo = self.heartbeats.last().filter(|_| self.link.path.dialect == Dialect::Trunkline);
            self.acknowledge(io, shared, echo);
        }
    }

    /// Other vendors' writers may send a heartbeat only every few seconds (Fast DDS: 3), so the reader does not wait for one.
    #[inline]
    pub(super) fn plan_reminder(&mut self, shared: &mut Shared, now: Instant) {
        if self.link.reliable && self.link.path.dialect != Dialect::Trunkline {
            self.reminder_interval = REMINDER_FIRST;
            self.reminder.set(now + REMINDER_FIRST);
            shared.alarm.include(self.reminder);
        }
    }

    pub(super) fn remind(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        // While fragments still come, the newest sample is not yet missing any.
        let newest = self.held.back().map_or(0, |held| held.sequence - i64::from(self.has_news));
        self.announced = self.announced.max(newest);
        let misses_some = !self.is_full && (self.announced >= self.next || !self.held.is_empty());
        if self.history_end.is_none() || !(misses_some || self.acknowledged < self.next - 1) {
            return;
        }
        if self.answered_at.is_none_or(|at| io.now >= at + REMINDER_FIRST) {
            self.acknowledge(io, shared, None);
        }
        self.reminder.set(io.now + self.reminder_interval);
        self.reminder_interval = (2 * self.reminder_interval).min(REMINDER_MAX);
    }

    pub fn unacknowledged(&self) -> Option<SampleIdentity> {
        let last = SampleIdentity { writer: self.link.writer, sequence: SequenceNumber(self.next - 1) };
        (self.link.reliable && last.sequence.0 > self.link.acknowledges_through).then_some(last)
    }

    pub fn hold_acknowledgements(&mut self) {
        self.link.acknowledges_through = self.link.acknowledges_through.min(self.acknowledged);
    }

    pub fn allow_acknowledgement(&mut self, io: &mut Io<'_>, shared: &mut Shared, through: i64) {
        self.link.acknowledges_through = self.link.acknowledges_through.max(through);
        if self.link.reliable && self.history_end.is_some() && self.acknowledged < through {
            self.acknowledge(io, shared, None);
        }
    }

    fn next_count(count: &mut i32) -> i32 {
        *count = count.wrapping_add(1);
        *count
    }

    pub(super) fn acknowledge(&mut self, io: &mut Io<'_>, shared: &mut Shared, echo: Option<i32>) {
        (self.has_news, self.answered_at) = (false, Some(io.now));
        self.acknowledged = self.link.acknowledges_through.min(self.next - 1);
        // A full reader asks for nothing: it could not keep it.
        let last = if self.is_full { 0 } else { self.announced };
        let mut missing = NumberSet::new(self.acknowledged + 1);
        let mut held = self.held.iter().map(|held| held.sequence).peekable();
        for sequence in self.irrelevant.missing(self.next..(last + 1).min(self.next + NumberSet::SPAN)).flatten() {
            while held.next_if(|&held| held < sequence).is_some() {}
            if held.peek() != Some(&sequence) {
                missing.insert(sequence);
            }
        }
        let ends = [self.link.reader, self.link.writer.entity];
        let mut out =
            Datagram::new(&mut shared.outbox, io.network, &mut shared.counters.datagrams_sent, &self.link.path, 0);
        out.acknack(ends, &AckNack { missing, count: Self::next_count(&mut self.count), is_final: true, echo });
        shared.counters.acknacks_sent += 1;

        let mut budget = if self.is_full { 0 } else { NACK_FRAGS_MAX };
        for held in self.held.iter().take(NumberSet::SPAN as usize) {
            let sent = match self.announced_fragments {
                _ if held.sequence <= last => u32::MAX,
                (sequence, last_fragment) if sequence == held.sequence => last_fragment,
                _ => break,
            };
            let mut fragments = held.missing_fragments(sent).flatten().peekable();
            while budget > 0
                && let Some(&base) = fragments.peek()
            {
                let mut missing = NumberSet::new(base);
                while fragments.next_if(|&fragment| missing.insert(fragment)).is_some() {}
                let nack = NackFrag { sequence: held.sequence, missing, count: Self::next_count(&mut self.count) };
                budget = if out.nack_frag(ends, &nack) { budget - 1 } else { 0 };
            }
        }
        out.send();
    }
}

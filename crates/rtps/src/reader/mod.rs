//! One reader's view of one remote writer: delivers each change once, and in order (RTPS 8.4.12).

mod answer;
mod early;
mod held;
mod holding;
mod partial_announcements;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

pub(crate) use early::EarlyChanges;
use held::Held;
pub(crate) use held::Holdings;
pub(crate) use partial_announcements::PartialAnnouncements;

use crate::context::{Alarm, CountFilter, Freshness, Io, Shared};
use crate::limits::PARTIAL_IDLE_MAX;
use crate::path::Path;
use crate::ranges::Ranges;
use crate::wire::{Data, FromWriter, Heartbeat};
use crate::{Delivery, EntityId, Event, Guid, Payload, Receipt, SequenceNumber};

/// A reader that is catching up tells the writer after so many changes, without being asked.
const PROGRESS_REPORT_CHANGES: i64 = 64;

pub(crate) struct WriterLink {
    pub reader: EntityId,
    pub writer: Guid,
    pub path: Path,
    pub reliable: bool,
    /// Both are durable, so the reader is owed the writer's history.
    pub gets_history: bool,
    /// The writer would give its history to this reader, which must not have it.
    pub skips_history: bool,
    /// No later change is acknowledged, though it is delivered.
    pub acknowledges_through: i64,
}

pub(crate) struct WriterProxy {
    pub link: WriterLink,
    next: i64,
    /// Sorted, and none before `next`.
    held: VecDeque<Held>,
    held_bytes: usize,
    irrelevant: Ranges,
    /// The writer no longer has any change before this.
    available: i64,
    /// The last change that the latest heartbeat named.
    announced: i64,
    announced_fragments: (i64, u32),
    /// The last change that the first heartbeat named.
    history_end: Option<i64>,
    history_reported: bool,
    /// Changes that are missed from now on are lost. Earlier ones were not meant for this reader.
    started: bool,
    lost: u64,
    is_full: bool,
    heartbeats: CountFilter,
    /// The writer's heartbeats count from the start again.
    pub restarted: bool,
    pub owes_answer: bool,
    has_news: bool,
    answered_at: Option<Instant>,
    acknowledged: i64,
    /// Of the last ACKNACK or NACK_FRAG.
    pub count: i32,
    greeting_interval: Duration,
    reminder: Alarm,
    reminder_interval: Duration,
    absorbed_at: Instant,
    alarm: Alarm,
}

impl WriterProxy {
    pub fn new(io: &mut Io<'_>, shared: &mut Shared, link: WriterLink, count: i32) -> Self {
        let mut proxy = Self {
            link,
            next: 1,
            held: VecDeque::new(),
            held_bytes: 0,
            irrelevant: Ranges::default(),
            available: 1,
            announced: 0,
            announced_fragments: (0, 0),
            history_end: None,
            history_reported: false,
            started: false,
            lost: 0,
            is_full: false,
            heartbeats: CountFilter::default(),
            restarted: false,
            owes_answer: false,
            has_news: false,
            answered_at: None,
            acknowledged: 0,
            count,
            greeting_interval: Duration::ZERO,
            reminder: Alarm::default(),
            reminder_interval: Duration::ZERO,
            absorbed_at: io.now,
            alarm: Alarm::default(),
        };
        if proxy.link.reliable {
            proxy.greet(io, shared);
        }
        proxy
    }

    pub fn may_have_restarted(&self) -> bool {
        self.heartbeats.may_have_restarted()
    }

    pub fn has_history(&self) -> bool {
        !(self.link.gets_history && self.link.reliable) || self.history_end.is_some_and(|end| self.next > end)
    }

    /// Takes in one submessage. If `owes_answer` is then set, `answer` must follow at the end of the datagram.
    #[inline]
    pub fn handle(&mut self, io: &mut Io<'_>, shared: &mut Shared, message: &FromWriter<'_>) {
        match message {
            FromWriter::Data(data) if data.filtered => self.pass_over(data.sequence..data.sequence + 1),
            FromWriter::Data(data) => self.handle_data(io, shared, data),
            FromWriter::Gap { run, more } => {
                std::iter::once(run.clone()).chain(more.runs()).for_each(|run| self.pass_over(run))
            }
            _ if !self.link.reliable => return,
            FromWriter::Heartbeat(heartbeat) => self.handle_heartbeat(heartbeat, io.now),
            &FromWriter::HeartbeatFrag { sequence, last_fragment } => {
                self.announced_fragments = (sequence, last_fragment);
                let partial = self.find(sequence).ok().map(|index| &self.held[index]);
                self.owes_answer |= partial.is_some_and(|held| held.missing_fragments(last_fragment).next().is_some());
            }
        }
        self.advance(io, shared);
        if self.has_news {
            self.plan_reminder(shared, io.now);
        }
        if matches!(message, FromWriter::Heartbeat(_)) {
            self.started = true;
        }
    }

    fn pass_over(&mut self, run: Range<i64>) {
        self.has_news = true;
        self.irrelevant.insert(run.start.max(self.next)..run.end);
    }

    fn handle_heartbeat(&mut self, heartbeat: &Heartbeat, now: Instant) {
        match self.heartbeats.judge(heartbeat.count, now) {
            Freshness::Stale => return,
            freshness => self.restarted = freshness == Freshness::Restarted,
        }
        if std::mem::take(&mut self.link.skips_history) {
            self.next = heartbeat.last + 1;
        }
        self.has_news |= heartbeat.first > self.next || heartbeat.last != self.announced;
        self.history_end.get_or_insert(heartbeat.last);
        (self.available, self.announced) = (self.available.max(heartbeat.first), heartbeat.last);
        let misses_some = heartbeat.last >= self.next.max(self.available) && !self.is_full;
        self.owes_answer |= !heartbeat.is_final || (misses_some && !heartbeat.liveliness);
    }

    #[inline]
    fn handle_data(&mut self, io: &mut Io<'_>, shared: &mut Shared, data: &Data<'_>) {
        self.has_news = true;
        if std::mem::take(&mut self.link.skips_history) {
            self.next = data.sequence;
        }
        if data.sequence < self.next {
            shared.counters.duplicates += 1;
            return;
        }
        if data.fragments.is_none() {
            if !self.link.reliable {
                self.skip_to(shared, data.sequence);
            }
            if data.sequence == self.next
                && !self.is_full
                && self.held.front().is_none_or(|held| held.sequence > self.next)
            {
                let payload = data.lent.map_or(Payload::Borrowed(data.payload), Payload::Shared);
                let receipt = io.readers.deliver(self.delivery(&data.header, payload));
                if self.take_receipt(shared, receipt) {
                    return;
                }
            }
        }
        self.hold(io.now, shared, data);
    }

    #[inline]
    fn delivery<'a>(&self, header: &'a crate::ChangeHeader, payload: Payload<'a>) -> Delivery<'a> {
        let WriterLink { reader, writer, .. } = self.link;
        Delivery { reader, writer, sequence: SequenceNumber(self.next), lost: self.lost, header, payload }
    }

    /// Returns whether the change is done with.
    #[inline]
    fn take_receipt(&mut self, shared: &mut Shared, receipt: Receipt) -> bool {
        self.is_full = receipt == Receipt::Full && self.link.reliable;
        if !self.is_full {
            shared.counters.rejected_changes += u64::from(receipt == Receipt::Full);
            (self.next, self.started) = (self.next + 1, true);
        }
        if receipt == Receipt::Accepted {
            self.lost = 0;
        }
        !self.is_full
    }

    /// Gives up on all before `sequence`.
    #[inline]
    fn skip_to(&mut self, shared: &mut Shared, sequence: i64) {
        if sequence <= self.next {
            return;
        }
        while let Some(held) = self.held.pop_front_if(|held| held.sequence < sequence) {
            shared.counters.abandoned_changes += 1;
            self.release(shared, held);
        }
        if self.started {
            let missed: i64 = self.irrelevant.missing(self.next..sequence).map(|run| run.end - run.start).sum();
            self.lost = self.lost.saturating_add(missed as u64);
        }
        self.next = sequence;
    }

    /// Delivers what is now in order, and passes over what will never come.
    #[inline]
    fn advance(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        while !self.is_full {
            if let Some(mut held) = self.held.pop_front_if(|held| held.sequence == self.next && held.is_whole()) {
                let receipt = io.readers.deliver(self.delivery(&held.header, Payload::Owned(&mut held.payload)));
                if self.take_receipt(shared, receipt) {
                    self.release(shared, held);
                } else {
                    self.held.push_front(held);
                }
                continue;
            }
            let gap_end = self.irrelevant.first().filter(|run| run.start <= self.next).map_or(0, |run| run.end);
            let target = gap_end.max(self.available);
            if target > self.next {
                let whole = self.held.iter().take_while(|held| held.sequence < target).find(|held| held.is_whole());
                self.skip_to(shared, whole.map_or(target, |held| held.sequence));
            } else if gap_end > 0 {
                self.irrelevant.discard_below(self.next);
            } else {
                break;
            }
        }
        if !self.history_reported && self.has_history() {
            self.history_reported = true;
            if self.link.gets_history && !self.link.reader.is_builtin() {
                shared.events.push_back(Event::HistoryReceived(self.link.reader));
            }
        }
    }

    pub fn resume(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        if std::mem::take(&mut self.is_full) {
            self.advance(io, shared);
            if !self.is_full || self.next - self.acknowledged > PROGRESS_REPORT_CHANGES {
                self.acknowledge(io, shared, None);
            }
        }
    }

    pub fn handle_timeout(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        if self.reminder.ring(io.now) {
            self.remind(io, shared);
        }
        shared.alarm.include(self.reminder);
        if self.alarm.ring(io.now) {
            if self.link.reliable && self.history_end.is_none() {
                self.greet(io, shared);
            }
            if io.now >= self.absorbed_at + PARTIAL_IDLE_MAX {
                self.abandon(shared, |held| !held.is_whole());
            } else if !self.held.is_empty() {
                self.alarm.set(self.absorbed_at + PARTIAL_IDLE_MAX);
            }
        }
        shared.alarm.include(self.alarm);
    }

    /// Offers what is in order a last time, and frees the rest.
    pub fn close(mut self, io: &mut Io<'_>, shared: &mut Shared, offer: bool) {
        if offer {
            self.is_full = false;
            self.advance(io, shared);
        }
        self.abandon(shared, |_| true);
    }
}

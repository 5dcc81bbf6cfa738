//! Sends a remote participant's readers what their windows allow: repairs, new changes, then a heartbeat.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::history::History;
use super::proxy::{Cursor, ReaderProxy};
use super::window::TAIL_DELAY;
use crate::EntityId;
use crate::context::Alarm;
use crate::limits::{UNACKNOWLEDGED_BYTES_MAX, UNACKNOWLEDGED_CHANGES_MAX};
use crate::path::Path;
use crate::wire::{Datagram, Form, Heartbeat};

/// An ACKNACK names 256 changes at most, so under loss it is no use to run far ahead of the reader.
const AHEAD_UNDER_LOSS_MAX: usize = 1024;

pub(super) struct Sender<'a> {
    pub out: Datagram<'a>,
    pub path: Path,
    pub writer: EntityId,
    pub history: &'a History,
    pub released: i64,
    pub now: Instant,
    pub discovery_patience: Duration,
    pub heartbeat_count: &'a mut i32,
    pub heartbeats_sent: &'a mut u64,
    pub retransmissions: &'a mut u64,
}

impl Sender<'_> {
    /// With `together`, the readers are all of their participant's and at the same place, so one copy serves them.
    pub fn serve(mut self, readers: &mut [ReaderProxy], together: bool) {
        readers.iter_mut().for_each(|reader| self.repair(reader));
        let before = readers[0].cursor;
        if readers[0].confirmed && readers.iter().all(|reader| reader.repairs.is_empty()) {
            let addressee = if together { EntityId::UNKNOWN } else { readers[0].link.guid.entity };
            self.send_new(readers, [addressee, self.writer]);
        }
        let sent_new = readers[0].cursor != before;
        readers.iter_mut().filter(|reader| reader.link.reliable).for_each(|reader| self.follow_up(reader, sent_new));
        self.out.send();
    }

    fn repair(&mut self, reader: &mut ReaderProxy) {
        if reader.repairs.is_empty() {
            return;
        }
        let ends = [reader.link.guid.entity, self.writer];
        let (history, first) = (self.history, reader.first_available(self.history));
        let before = self.out.cost();
        let limit = before + reader.window.room();
        let mut gap = 0..0;
        while self.out.cost() < limit
            && let Some(mut repair) = reader.repairs.pop_front()
        {
            let sequence = repair.sequence;
            // The heartbeat that follows tells of those before the first.
            if sequence < first.max(gap.end) {
                continue;
            }
            let next = history.next_from(sequence).map(|(_, change)| change);
            let Some(change) = next.filter(|change| change.sequence == sequence && reader.wants(change)) else {
                let end = next.map_or(history.last + 1, |change| change.sequence).min(reader.cursor.sequence);
                self.extend_gap(ends, &mut gap, sequence..end.max(sequence + 1));
                continue;
            };
            *self.retransmissions += 1;
            let form = Form::on_path(&change.header, &change.payload, &self.path);
            if form.fits(&self.path) {
                self.out.data(ends, sequence, &form);
                continue;
            }
            let wanted = &mut repair.fragments;
            wanted.end = wanted.end.min(form.fragment_count(&self.path));
            while wanted.start < wanted.end && self.out.cost() < limit {
                wanted.start = self.out.fragments(ends, sequence, &form, &self.path, wanted.clone());
            }
            if wanted.start < wanted.end {
                reader.repairs.push_front(repair);
            }
        }
        self.end_gap(ends, &mut gap);
        reader.window.sent(self.out.cost() - before, 0);
        reader.wants_probe = true;
    }

    fn extend_gap(&mut self, ends: [EntityId; 2], gap: &mut Range<i64>, more: Range<i64>) {
        if gap.end != more.start {
            self.end_gap(ends, gap);
            gap.start = more.start;
        }
        gap.end = more.end;
    }

    #[inline]
    fn end_gap(&mut self, ends: [EntityId; 2], gap: &mut Range<i64>) {
        if !gap.is_empty() {
            self.out.gap(ends, gap.clone());
            gap.start = gap.end;
        }
    }

    fn send_new(&mut self, readers: &mut [ReaderProxy], ends: [EntityId; 2]) {
        let (history, mut cursor) = (self.history, readers[0].cursor);
        if cursor.sequence > self.released {
            return;
        }
        let reliable = || readers.iter().filter(|reader| reader.link.reliable);
        let before = self.out.cost();
        let limit = reliable().map(|reader| before + reader.window.room()).min().unwrap_or(usize::MAX);
        let behind = reliable().map(|reader| reader.acknowledged + 1).min();
        let behind_position = behind.map(|sequence| history.position(sequence));
        let wary = reliable().any(|reader| reader.window.is_wary(self.now));
        let ahead_max = if wary { AHEAD_UNDER_LOSS_MAX } else { UNACKNOWLEDGED_CHANGES_MAX };
        let (mut gap, mut changes, mut urgent) = (0..0, 0, false);

        // A started datagram is filled even past the window, which is sized with that to spare.
        while cursor.sequence <= self.released && (self.out.cost() < limit || (changes > 0 && self.fills(cursor))) {
            let next = history.next_from(cursor.sequence).filter(|(_, change)| change.sequence <= self.released);
            let kept = next.map_or(self.released + 1, |(_, change)| change.sequence);
            if kept > cursor.sequence {
                if behind.is_some() && cursor.sequence < history.first() {
                    // Unlike a GAP, this lets the reader count them as lost.
                    self.heartbeat(ends, kept, kept - 1, true);
                } else if behind.is_some() {
                    self.extend_gap(ends, &mut gap, cursor.sequence..kept);
                }
                cursor = Cursor::at(kept);
            }
            let Some((position, change)) = next else { break };
            if cursor.fragment == 0 {
                let too_far = |from| {
                    position >= from + ahead_max || history.bytes_between(from, position) >= UNACKNOWLEDGED_BYTES_MAX
                };
                if behind_position.is_some_and(too_far) {
                    urgent = changes > 0;
                    break;
                }
                if !readers[0].wants(change) {
                    self.extend_gap(ends, &mut gap, kept..kept + 1);
                    (cursor, changes) = (Cursor::at(kept + 1), changes + 1);
                    continue;
                }
            }
            self.end_gap(ends, &mut gap);
            let form = Form::on_path(&change.header, &change.payload, &self.path);
            if form.fits(&self.path) {
                self.out.data(ends, kept, &form);
            } else {
                for reader in readers.iter_mut().filter(|reader| reader.link.reliable) {
                    if reader.finishing <= reader.acknowledged {
                        reader.finishing = kept;
                    }
                    if reader.acknowledged + 1 == kept {
                        reader.waiting_since = None;
                    }
                }
                let count = form.fragment_count(&self.path);
                while cursor.fragment < count && self.out.cost() < limit {
                    cursor.fragment = self.out.fragments(ends, kept, &form, &self.path, cursor.fragment..count);
                }
                urgent = true;
                if cursor.fragment < count {
                    break;
                }
            }
            (cursor, changes) = (Cursor::at(kept + 1), changes + 1);
        }
        self.end_gap(ends, &mut gap);

        for reader in readers {
            reader.cursor = cursor;
            if reader.link.reliable {
                reader.window.sent(self.out.cost() - before, changes);
                reader.wants_probe |= urgent;
            } else {
                reader.acknowledged = cursor.sequence - 1;
            }
        }
    }

    /// Whether the change at `cursor` still fits the datagram that is being built.
    fn fills(&self, cursor: Cursor) -> bool {
        self.history.next_from(cursor.sequence).is_some_and(|(_, change)| {
            self.out.has_room(Form::on_path(&change.header, &change.payload, &self.path).bytes())
        })
    }

    /// Sends a heartbeat if one is due, and sees to it that one will be otherwise.
    fn follow_up(&mut self, reader: &mut ReaderProxy, sent_new: bool) {
        // OpenDDS completes a match only at a heartbeat. This one is final, so that the exchange ends.
        if std::mem::take(&mut reader.awaits_heartbeat) && !reader.owes_answer() {
            let (ends, last) = ([reader.link.guid.entity, self.writer], reader.acknowledged);
            self.heartbeat(ends, reader.first_available(self.history).min(last + 1), last, true);
        }
        if !reader.owes_answer() && reader.repairs.is_empty() && reader.window.room() > 0 {
            reader.wants_probe &= !self.out.is_empty();
        }
        let (window, now) = (&reader.window, self.now);
        let least =
            if self.writer.is_builtin() || !reader.confirmed { self.discovery_patience } else { Duration::ZERO };
        let is_open = window.asked_at().is_some();
        let urgent = reader.wants_probe || window.is_filling() || (sent_new && window.is_wary(now));
        if reader.must_probe || (!is_open && (urgent || (sent_new && window.piggyback_is_due(now)))) {
            let patience = self.probe(reader).max(least);
            // Where nothing waits for the answer, a short timer would only wake the thread for nothing.
            let relaxed = !urgent && reader.window.retries == 0 && reader.confirmed;
            reader.alarm = Alarm(Some(now + if relaxed { patience.max(TAIL_DELAY) } else { patience }));
        } else if reader.owes_answer() {
            if is_open && urgent {
                reader.alarm.set(now + reader.window.patience().max(least));
            } else if reader.alarm.0.is_none() {
                reader.alarm.set(now + TAIL_DELAY.max(least));
            }
        }
    }

    fn probe(&mut self, reader: &mut ReaderProxy) -> Duration {
        let ends = [reader.link.guid.entity, self.writer];
        let Cursor { sequence, fragment } = reader.cursor;
        // A reader that gets the history learns at once how long that is. Any other hears only of what was sent.
        let last = if reader.confirmed { sequence - 1 } else { (sequence - 1).max(reader.joined_after) };
        if fragment > 0 {
            self.out.heartbeat_frag(ends, sequence, fragment, self.heartbeat_count.wrapping_add(1));
        }
        self.heartbeat(ends, reader.first_available(self.history).min(last + 1), last, false);
        // A repeat does not stand for a wanted probe: the answer may be to the earlier one.
        reader.wants_probe &= reader.window.asked_at().is_some();
        reader.must_probe = false;

        reader.window.probed(self.now, *self.heartbeat_count)
    }

    fn heartbeat(&mut self, ends: [EntityId; 2], first: i64, last: i64, is_final: bool) {
        *self.heartbeat_count = self.heartbeat_count.wrapping_add(1);
        *self.heartbeats_sent += 1;
        self.out.heartbeat(ends, Heartbeat { first, last, count: *self.heartbeat_count, is_final, liveliness: false });
    }
}

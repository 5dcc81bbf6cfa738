//! How far a writer's readers have come, and which of them it still waits for.

use std::time::Instant;

use super::Writer;
use super::proxy::{ReaderProxy, Standing};
use crate::context::{Alarm, Io, Shared};
use crate::limits::{SET_ASIDE_BYTES_MAX, SET_ASIDE_CHANGES_MAX};
use crate::wire::FromReader;
use crate::{Event, Guid};

impl Writer {
    /// Takes in one submessage. `finish_answers` must follow at the end of the datagram.
    pub fn handle(&mut self, shared: &mut Shared, reader: Guid, request: &FromReader, now: Instant) {
        let Ok(index) = self.find(reader) else { return };
        let proxy = &mut self.readers[index];
        let (was_confirmed, was_set_aside) = (proxy.confirmed, proxy.standing != Standing::Awaited);
        match request {
            _ if !proxy.link.reliable => {}
            FromReader::AckNack(acknack) => proxy.handle_acknack(acknack, self.released, now),
            FromReader::NackFrag(nack) => proxy.handle_nack_frag(nack, now),
        }
        if proxy.confirmed != was_confirmed || was_set_aside {
            self.notify(shared);
        }
    }

    pub fn finish_answers(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        self.readers.iter_mut().for_each(|proxy| proxy.finish_answer(io.now));
        self.transmit(io, shared);
    }

    pub fn handle_timeout(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        let now = io.now;
        let awaited = |proxy: &&ReaderProxy| proxy.standing == Standing::Awaited;
        // A reader that answers is only set aside for the sake of another that could go on without it.
        let leader = self.readers.iter().filter(awaited).map(|proxy| proxy.acknowledged).max().unwrap_or(0);
        let mut confirmed_any = false;
        for proxy in &mut self.readers {
            if !proxy.alarm.ring(now) {
                continue;
            }
            if !proxy.link.reliable {
                (proxy.confirmed, confirmed_any) = (true, true);
                continue;
            }
            proxy.guess_unreported_losses(now);
            proxy.must_probe = proxy.owes_answer() || proxy.window.asked_at().is_some();
            if proxy.standing != Standing::Awaited {
                continue;
            }
            let is_excused = self.is_patient && proxy.confirmed && leader <= proxy.acknowledged;
            if !is_excused && proxy.window.asked_at().is_some_and(|at| now - at >= shared.reader_silence_max) {
                proxy.standing = Standing::Silent;
            } else if leader > proxy.acknowledged
                && proxy.waiting_since.is_some_and(|at| now - at >= shared.reader_stall_max)
            {
                proxy.standing = Standing::Stalled;
            }
            shared.counters.readers_set_aside += u64::from(proxy.standing != Standing::Awaited);
        }
        if confirmed_any {
            self.notify(shared);
        }
        self.transmit(io, shared);
    }

    pub(super) fn notify(&mut self, shared: &mut Shared) {
        if !self.notified && !self.id.is_builtin() {
            self.notified = true;
            shared.events.push_back(Event::Acknowledged(self.id));
        }
    }

    /// Works out what is acknowledged, frees what nobody needs, and sets the alarm.
    pub(super) fn settle(&mut self, shared: &mut Shared, now: Instant) {
        let (mut awaited, mut room_from, mut all) = (self.released, self.released, self.released);
        self.alarm = Alarm::default();
        for proxy in &mut self.readers {
            all = all.min(proxy.acknowledged);
            if proxy.standing == Standing::Awaited {
                awaited = awaited.min(proxy.acknowledged);
                // A late joiner that is still reading the history holds nobody back by it.
                room_from = room_from.min(proxy.acknowledged.max(proxy.joined_after));
            }
            if proxy.acknowledged < self.released {
                proxy.waiting_since.get_or_insert(now);
            }
            self.alarm.include(proxy.alarm);
        }
        shared.alarm.include(self.alarm);

        let Self { doomed, readers, history, released, .. } = self;
        doomed.retain(|&sequence| {
            let stays = sequence > *released || readers.iter().any(|proxy| proxy.is_receiving(sequence));
            if !stays {
                history.forget(sequence);
            }
            stays
        });
        if !self.durable {
            history.release_through(all);
            while history.first() <= awaited && {
                let (changes, bytes) = history.size_after(0);
                changes > SET_ASIDE_CHANGES_MAX || bytes > SET_ASIDE_BYTES_MAX
            } {
                history.release_through(history.first());
            }
            awaited = awaited.max(self.acknowledged);
        }
        if (awaited, room_from) != (self.acknowledged, self.room_from) {
            (self.acknowledged, self.room_from) = (awaited, room_from);
            self.notify(shared);
        }
    }
}

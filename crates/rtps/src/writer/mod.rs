//! A writer: its history, its readers, and what has been acknowledged (RTPS 8.4.9).

mod history;
mod progress;
mod proxy;
mod sender;
mod transmit;
mod window;

use std::time::Duration;

use history::{Addressee, History};
pub(crate) use proxy::ReaderLink;
use proxy::ReaderProxy;

use crate::context::{Alarm, Io, Shared};
use crate::limits::*;
use crate::path::{Dialect, Path};
use crate::wire::{Datagram, Form};
use crate::{Buffer, ChangeHeader, EntityId, Guid, GuidPrefix};

/// How long changes wait for a best-effort reader's participant to acknowledge the writer's announcement.
const BEST_EFFORT_HOLD: Duration = Duration::from_secs(1);

pub(crate) struct Writer {
    id: EntityId,
    reliable: bool,
    durable: bool,
    pub priority: i32,
    /// See [`crate::Audience`].
    pub passed_over: Vec<Guid>,
    /// It sets a silent reader aside only for the sake of another, as it does one that takes nothing.
    pub is_patient: bool,
    history: History,
    /// Sorted, so that those of one participant are neighbours.
    readers: Vec<ReaderProxy>,
    /// Changes up to here may be sent. Later ones wait for a flush or a full datagram.
    released: i64,
    queued_bytes: usize,
    /// The room in the smallest datagram that any reader takes.
    batch_bytes: usize,
    suspended: bool,
    /// Forgotten changes that stay until they have had their chance to be sent.
    doomed: Vec<i64>,
    acknowledged: i64,
    /// Changes after this one count against `has_room`.
    room_from: i64,
    heartbeat_count: i32,
    /// An `Event::Acknowledged` is queued.
    pub notified: bool,
    pub alarm: Alarm,
}

impl Writer {
    pub fn new(id: EntityId, reliable: bool, durable: bool) -> Self {
        Self {
            id,
            reliable,
            durable,
            priority: 0,
            passed_over: Vec::new(),
            is_patient: false,
            history: History::default(),
            readers: Vec::new(),
            released: 0,
            queued_bytes: 0,
            batch_bytes: DATAGRAM_BYTES_MAX,
            suspended: false,
            doomed: Vec::new(),
            acknowledged: 0,
            room_from: 0,
            heartbeat_count: 0,
            notified: false,
            alarm: Alarm::default(),
        }
    }

    pub fn next_sequence(&self) -> i64 {
        self.history.last + 1
    }

    pub fn acknowledged(&self) -> i64 {
        self.acknowledged
    }

    /// Like `acknowledged`, but counting readers that are set aside.
    pub fn acknowledged_by_all(&self) -> i64 {
        self.readers.iter().map(|reader| reader.acknowledged).fold(self.released, i64::min)
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        let (changes, bytes) = self.history.size_after(self.room_from);
        // While it is suspended, waiting would not make room.
        self.suspended || (changes < UNACKNOWLEDGED_CHANGES_MAX && bytes < UNACKNOWLEDGED_BYTES_MAX)
    }

    /// The participant of each reader.
    pub fn audience(&self) -> impl Iterator<Item = GuidPrefix> {
        self.readers.iter().map(|reader| reader.link.guid.prefix)
    }

    fn find(&self, reader: Guid) -> Result<usize, usize> {
        self.readers.binary_search_by_key(&reader, |proxy| proxy.link.guid)
    }

    fn reader(&self, reader: Guid) -> Option<&ReaderProxy> {
        self.find(reader).ok().map(|index| &self.readers[index])
    }

    pub fn is_confirmed(&self, reader: Guid) -> bool {
        self.reader(reader).is_some_and(|proxy| proxy.confirmed)
    }

    pub fn has_unconfirmed_best_effort_reader(&self) -> bool {
        self.readers.iter().any(|proxy| !proxy.confirmed && !proxy.link.reliable)
    }

    pub fn is_acknowledged_by(&self, reader: Guid, sequence: i64) -> bool {
        self.reader(reader).is_some_and(|proxy| proxy.acknowledged >= sequence)
    }

    /// Whether the reader has all that was written before it was linked.
    pub fn has_given_history(&self, reader: Guid) -> bool {
        self.reader(reader).is_some_and(|proxy| proxy.confirmed && proxy.acknowledged >= proxy.joined_after)
    }

    pub fn link(&mut self, io: &mut Io<'_>, shared: &mut Shared, mut link: ReaderLink) {
        link.reliable &= self.reliable;
        match self.find(link.guid) {
            Ok(index) => (self.readers[index].link.path, self.readers[index].link.filter) = (link.path, link.filter),
            Err(index) => {
                let mut proxy = if self.durable && link.durable {
                    ReaderProxy::new(link, self.history.first().min(self.released + 1), self.released)
                } else {
                    ReaderProxy::new(link, self.history.last + 1, self.history.last)
                };
                proxy.is_passed_over = self.passed_over.contains(&proxy.link.guid);
                if !proxy.link.reliable {
                    proxy.alarm.set(io.now + BEST_EFFORT_HOLD);
                }
                self.readers.insert(index, proxy);
            }
        }
        self.readers_changed(io, shared);
    }

    pub fn unlink(&mut self, io: &mut Io<'_>, shared: &mut Shared, leaves: impl Fn(Guid) -> bool) {
        let before = self.readers.len();
        self.readers.retain(|proxy| !leaves(proxy.link.guid));
        if self.readers.len() < before {
            self.readers_changed(io, shared);
        }
    }

    pub fn reroute(&mut self, prefix: GuidPrefix, path_of: impl Fn(Guid) -> Path) {
        for proxy in self.readers.iter_mut().filter(|proxy| proxy.link.guid.prefix == prefix) {
            proxy.link.path = Some(path_of(proxy.link.guid));
        }
    }

    fn readers_changed(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        let capacities = self.readers.iter().filter_map(|proxy| proxy.link.path.as_ref()).map(Datagram::capacity);
        self.batch_bytes = capacities.min().unwrap_or(DATAGRAM_BYTES_MAX);
        self.transmit(io, shared);
    }

    /// Confirms a reader of this participant, or a remote participant's best-effort readers, which cannot answer.
    pub fn confirm(&mut self, io: &mut Io<'_>, shared: &mut Shared, chosen: impl Fn(Guid) -> bool) {
        let mut any = false;
        for proxy in &mut self.readers {
            if !proxy.confirmed && (!proxy.link.reliable || proxy.link.path.is_none()) && chosen(proxy.link.guid) {
                (proxy.confirmed, proxy.alarm, any) = (true, Alarm::default(), true);
            }
        }
        if any {
            self.notify(shared);
            self.transmit(io, shared);
        }
    }

    #[inline]
    pub fn write(&mut self, io: &mut Io<'_>, shared: &mut Shared, header: ChangeHeader, payload: &mut Vec<u8>) -> i64 {
        let payload = self.history.adopt(payload);
        self.append(io, shared, header, payload)
    }

    #[inline]
    pub fn append(&mut self, io: &mut Io<'_>, shared: &mut Shared, header: ChangeHeader, payload: Buffer) -> i64 {
        // The largest form that any reader is sent.
        let bytes = Form::new(&header, &payload, Dialect::Other).bytes();
        if self.queued_bytes > 0 && self.queued_bytes + bytes > self.batch_bytes {
            self.flush(io, shared);
        }
        self.history.push(header, payload, None);
        self.queued_bytes += bytes;
        if !self.has_room() {
            self.request_acknowledgement(io, shared);
        } else if self.queued_bytes >= self.batch_bytes {
            self.flush(io, shared);
        }
        self.history.last
    }

    /// Sends a change to one participant at once. Those that it leaves unacknowledged beyond the writer's room are dropped.
    pub fn write_to(&mut self, io: &mut Io<'_>, shared: &mut Shared, addressee: GuidPrefix, payload: &mut Vec<u8>) {
        while !self.has_room() {
            self.history.release_through(self.history.first());
        }
        self.write_for(io, shared, addressee, ChangeHeader::default(), payload);
    }

    /// Sends a change to one participant at once, and returns its number. The others get a GAP.
    pub fn write_for(
        &mut self,
        io: &mut Io<'_>,
        shared: &mut Shared,
        prefix: GuidPrefix,
        header: ChangeHeader,
        payload: &mut Vec<u8>,
    ) -> i64 {
        let process = self.readers.iter().find(|proxy| proxy.link.guid.prefix == prefix).and_then(ReaderProxy::process);
        let payload = self.history.adopt(payload);
        self.history.push(header, payload, Some(Box::new(Addressee { prefix, process })));
        self.request_acknowledgement(io, shared);
        self.history.last
    }

    pub fn flush(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        if !self.suspended && self.released < self.history.last {
            (self.released, self.queued_bytes) = (self.history.last, 0);
            self.transmit(io, shared);
        }
    }

    pub fn request_acknowledgement(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        if !self.suspended {
            (self.released, self.queued_bytes) = (self.history.last, 0);
        }
        for proxy in &mut self.readers {
            proxy.wants_probe |= proxy.acknowledged < self.released;
        }
        self.transmit(io, shared);
    }

    pub fn set_suspended(&mut self, io: &mut Io<'_>, shared: &mut Shared, suspended: bool) {
        self.suspended = false;
        self.flush(io, shared);
        self.suspended = suspended;
    }

    pub fn forget(&mut self, sequence: i64) {
        let queued = !self.suspended && (self.released + 1..=self.history.last).contains(&sequence);
        if queued || self.readers.iter().any(|proxy| proxy.is_receiving(sequence)) {
            self.doomed.push(sequence);
        } else {
            self.history.forget(sequence);
        }
    }
}

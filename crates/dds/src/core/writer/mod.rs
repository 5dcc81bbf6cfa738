//! A writer: its readers, its timers, and its end.

mod history;
mod kept;
mod pace;
mod sets;
mod writing;

use std::collections::BTreeSet;
use std::time::Instant;

use trunkline_rtps::{Audience, EntityId, Guid, SequenceNumber, StatusInfo};
use trunkline_types::Codec;

use self::history::History;
pub use self::pace::Pace;
use self::sets::Markers;
pub use self::sets::Numbering;
pub use self::writing::Outgoing;
use super::Core;
use super::alarms::{Alarm, earliest};
use super::liveliness::Beat;
use crate::INFINITE;
use crate::limits::LINGER;
use crate::qos::{Durability, WriterQos};
use crate::status::StatusKind;

pub struct Writer {
    pub group: EntityId,
    pub topic: EntityId,
    pub codec: Codec,
    pub qos: WriterQos,
    pub is_enabled: bool,
    pub audience: Option<Audience>,
    /// It matches no reader but these, though all hear of it.
    pub only_readers: Option<Vec<Guid>>,
    pub history: History,
    /// The readers that are known to know this writer. Only these count as matched, so that a sample which is
    /// written after a match is never lost.
    pub matched: BTreeSet<Guid>,
    unconfirmed: Vec<Guid>,
    pub is_alive: bool,
    pub beat: Beat,
    /// Whether its publisher's changes are numbered or gathered in sets.
    is_presented: bool,
    markers: Markers,
    /// Whether it is among the writers that the pace holds back.
    is_held: bool,
    /// When its latency budget runs out.
    flush_at: Option<Instant>,
    /// When it stops lingering, once it is deleted.
    closes_at: Option<Instant>,
    alarm: Alarm,
}

impl Writer {
    pub fn new(group: EntityId, topic: EntityId, codec: Codec, qos: WriterQos, now: Instant) -> Self {
        Self {
            group,
            topic,
            codec,
            qos,
            is_enabled: false,
            audience: None,
            only_readers: None,
            history: History::default(),
            matched: BTreeSet::new(),
            unconfirmed: Vec::new(),
            is_alive: true,
            beat: Beat::new(now),
            is_presented: false,
            markers: Markers::default(),
            is_held: false,
            flush_at: None,
            closes_at: None,
            alarm: None,
        }
    }

    pub fn add_reader(&mut self, reader: Guid) {
        if !self.matched.contains(&reader) && !self.unconfirmed.contains(&reader) {
            self.unconfirmed.push(reader);
        }
    }

    /// Returns whether it counted as matched.
    pub fn remove_reader(&mut self, reader: Guid) -> bool {
        self.unconfirmed.retain(|&other| other != reader);
        self.matched.remove(&reader)
    }

    fn is_durable(&self) -> bool {
        self.qos.durability > Durability::Volatile
    }
}

impl Core {
    pub(super) fn start_writer(&mut self, id: EntityId) {
        let Some(writer) = self.writers.get_mut(&id) else { return };
        let group = &self.groups[&writer.group];
        let (presentation, has_lease) = (group.qos.presentation, writer.qos.liveliness.lease != INFINITE);
        writer.is_presented = presentation.coherent_access || presentation.ordered_access;
        (writer.is_enabled, writer.beat) = (true, Beat::new(self.inbox.now.instant));
        if group.suspensions > 0 {
            self.rtps.set_suspended(io!(self), id, true);
        }
        if has_lease {
            self.recount_leases();
        }
        self.arm_writer(id);
    }

    #[inline]
    pub(super) fn arm_writer(&mut self, id: EntityId) {
        let Some(writer) = self.writers.get_mut(&id).filter(|writer| writer.is_enabled) else { return };
        let liveliness = writer.is_alive.then(|| self.assertions.writer_due(writer.qos.liveliness, &writer.beat));
        let due = earliest([writer.history.next_due(), liveliness.flatten(), writer.flush_at, writer.closes_at]);
        self.alarms.arm(&mut writer.alarm, id, due);
    }

    pub(super) fn handle_writer_timeout(&mut self, id: EntityId) {
        let now = self.inbox.now.instant;
        let Some(writer) = self.writers.get_mut(&id) else { return };
        writer.alarm = None;
        if writer.closes_at.is_some_and(|end| end <= now) {
            return self.remove_writer(id);
        }
        let entities = &mut self.inbox.entities;
        writer.history.check_deadlines(writer.qos.deadline, now, |instance, periods| {
            let kind = StatusKind::OfferedDeadlineMissed;
            entities.raise(id, kind, |statuses| statuses.count_missed_deadlines(instance, periods));
        });
        writer.history.expire(now, &mut |sequence| self.rtps.forget(id, sequence));
        entities.wake(id);
        if writer.flush_at.is_some_and(|due| due <= now) {
            self.flush(id);
        }
        self.check_writer_liveliness(id);
        self.arm_writer(id);
    }

    /// Frees what the readers now have, and counts the readers that have answered for the first time.
    pub(super) fn handle_acknowledgement(&mut self, id: EntityId) {
        let Some(writer) = self.writers.get_mut(&id) else { return };
        let acknowledged = self.rtps.acknowledged(id);
        writer.history.release(acknowledged, writer.is_durable(), &mut |sequence| self.rtps.forget(id, sequence));
        let (entities, matched_before) = (&mut self.inbox.entities, writer.matched.len());
        for reader in writer.unconfirmed.extract_if(.., |&mut reader| self.rtps.is_confirmed(id, reader)) {
            writer.matched.insert(reader);
            entities.raise(id, StatusKind::PublicationMatched, |statuses| statuses.count_match(reader, true));
        }
        entities.wake(id);
        entities.wake(writer.group);
        if writer.closes_at.is_some() {
            if acknowledged >= self.last_sequence(id) {
                self.remove_writer(id);
            }
        } else if writer.is_presented && writer.matched.len() > matched_before {
            self.greet_group_reader(id);
        }
    }

    pub fn last_sequence(&self, id: EntityId) -> SequenceNumber {
        SequenceNumber(self.rtps.next_sequence(id).0 - 1)
    }

    pub fn acknowledged(&self, id: EntityId) -> SequenceNumber {
        self.rtps.acknowledged(id)
    }

    pub fn acknowledged_by_all(&self, id: EntityId) -> SequenceNumber {
        self.rtps.acknowledged_by_all(id)
    }

    /// Whether the samples up to `last` are with every matched reader, and with any other that is still waited for.
    pub fn is_delivered(&self, id: EntityId, last: SequenceNumber) -> bool {
        let has_all = |&reader: &Guid| self.rtps.is_acknowledged_by(id, reader, last);
        self.writers.get(&id).is_none_or(|writer| self.acknowledged(id) >= last && writer.matched.iter().all(has_all))
    }

    pub fn readers_behind(&self, id: EntityId) -> Vec<Guid> {
        let (writer, last) = (&self.writers[&id], self.last_sequence(id));
        let readers = writer.matched.iter().chain(&writer.unconfirmed).copied();
        readers.filter(|&reader| !self.rtps.is_acknowledged_by(id, reader, last)).collect()
    }

    pub fn request_acknowledgement(&mut self, id: EntityId) {
        self.rtps.request_acknowledgement(io!(self), id);
    }

    pub fn set_suspended(&mut self, publisher: EntityId, is_suspended: bool) {
        let Some(group) = self.groups.get_mut(&publisher) else { return };
        group.suspensions = group.suspensions.saturating_add_signed(if is_suspended { 1 } else { -1 });
        if group.suspensions == u32::from(is_suspended) {
            for &id in &group.members {
                self.rtps.flush(io!(self), id);
                self.rtps.set_suspended(io!(self), id, is_suspended);
                self.rtps.flush(io!(self), id);
            }
        }
    }

    /// Unregisters the writer's instances, and keeps it until its readers have everything or [`LINGER`] has passed.
    pub(super) fn close_writer(&mut self, id: EntityId) {
        let Some(writer) = self.writers.get_mut(&id).filter(|writer| writer.is_enabled) else {
            return self.remove_writer(id);
        };
        writer.closes_at = Some(self.inbox.now.instant + LINGER);
        let (codec, encoding) = (writer.codec.clone(), writer.qos.encoding(&writer.codec));
        let keys = if codec.is_keyed() { writer.history.registered_keys() } else { Vec::new() };
        for key in keys {
            let mut payload = Vec::new();
            codec.key_payload(&key, encoding, &mut payload);
            let status = StatusInfo { disposed: false, unregistered: true };
            // An unregistration needs no room.
            _ = self.queue_change(
                id,
                &mut Outgoing { status, key: &key, payload: &mut payload, shared: None, timestamp: None, inline: None },
            );
        }
        self.end_set_of_writer(id);
        self.rtps.set_suspended(io!(self), id, false);
        self.request_acknowledgement(id);
        self.arm_writer(id);
        self.handle_acknowledgement(id);
    }

    fn remove_writer(&mut self, id: EntityId) {
        // Parting from a reader must not end the writer a second time.
        self.writers.entry(id).and_modify(|writer| writer.closes_at = None);
        self.withdraw(id);
        let Some(writer) = self.writers.remove(&id) else { return };
        self.alarms.cancel(writer.alarm, id);
        if writer.qos.liveliness.lease != INFINITE {
            self.recount_leases();
        }
        self.entities().wake(writer.group);
        self.entities().wake(EntityId::PARTICIPANT);
    }
}

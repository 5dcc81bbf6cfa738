//! A reader's writers, and whether they are alive.

use std::time::{Duration, Instant};

use trunkline_rtps::{EndpointDescription, EntityId, Guid, GuidPrefix, VendorId};

use super::staging::Staging;
use super::{Inbox, Reader, Turn};
use crate::INFINITE;
use crate::core::Core;
use crate::core::alarms::{earliest, end_of, has_ended};
use crate::matching::is_from;
use crate::qos::{Liveliness, LivelinessKind};
use crate::status::StatusKind;

pub struct Source {
    guid: Guid,
    pub publisher: Guid,
    pub strength: i32,
    pub lifespan: Duration,
    liveliness: Liveliness,
    is_alive: bool,
    heard_at: Instant,
    pub(super) staging: Staging,
}

impl Source {
    #[inline]
    pub(super) fn renew(&mut self, check_at: &mut Option<Instant>, turn: &mut Turn<'_>) {
        self.heard_at = turn.now.instant;
        if !std::mem::replace(&mut self.is_alive, true) {
            *check_at = earliest([*check_at, self.lease_end()]);
            self.count(1, -1, turn);
        }
    }

    fn lease_end(&self) -> Option<Instant> {
        end_of(self.heard_at, self.liveliness.lease).filter(|_| self.is_alive)
    }

    fn count(&self, alive: i64, not_alive: i64, turn: &mut Turn<'_>) {
        let kind = StatusKind::LivelinessChanged;
        turn.entities.raise(turn.reader, kind, |statuses| statuses.count_liveliness(self.guid, alive, not_alive));
    }
}

impl Reader {
    pub(super) fn check_leases(&mut self, turn: &mut Turn<'_>) {
        let now = turn.now.instant;
        if self.lease_check_at.is_none_or(|due| now < due) {
            return;
        }
        let mut lapsed = Vec::new();
        for source in self.sources.values_mut() {
            if source.is_alive && has_ended(source.heard_at, source.liveliness.lease, now) {
                source.is_alive = false;
                source.count(-1, 1, turn);
                lapsed.push(source.guid);
            }
        }
        lapsed.into_iter().for_each(|writer| self.cache.remove_writer(writer, &self.sources, turn));
        self.lease_check_at = self.sources.values().filter_map(Source::lease_end).min();
    }
}

impl Inbox {
    /// Adds a writer to a reader, or takes note of its new policies.
    pub fn add_source(&mut self, id: EntityId, writer: &EndpointDescription) {
        let Liveliness { kind, lease } = writer.qos.liveliness;
        if kind == LivelinessKind::ManualByParticipant
            && lease != INFINITE
            && is_from(writer.guid.prefix, VendorId::CYCLONE)
        {
            self.assert_by_writing.insert(writer.guid.prefix);
        }
        let Some((reader, mut turn)) = self.open(id) else { return };
        let (guid, qos) = (writer.guid, &writer.qos);
        let source = reader.sources.entry(guid).or_insert_with(|| {
            turn.entities.raise(id, StatusKind::SubscriptionMatched, |statuses| statuses.count_match(guid, true));
            let source = Source {
                guid,
                publisher: writer.group.unwrap_or(guid),
                strength: 0,
                lifespan: INFINITE,
                liveliness: qos.liveliness,
                is_alive: true,
                heard_at: turn.now.instant,
                staging: Staging::default(),
            };
            source.count(1, 0, &mut turn);
            source
        });
        (source.strength, source.lifespan) = (qos.ownership_strength, qos.lifespan);
        reader.lease_check_at = earliest([reader.lease_check_at, source.lease_end()]);
    }

    /// A manual assertion shows the automatic writers to be alive too.
    pub fn renew_participant(&mut self, prefix: GuidPrefix, kind: LivelinessKind) {
        self.renew_where(|source| source.guid.prefix == prefix && source.liveliness.kind <= kind);
    }

    pub fn renew_writer(&mut self, writer: Guid) {
        self.note_assertion(writer.prefix);
        self.renew_where(|source| source.guid == writer);
    }

    fn renew_where(&mut self, is_meant: impl Fn(&Source) -> bool) {
        let is_meant = |source: &Source| source.liveliness.lease != INFINITE && is_meant(source);
        let readers = self.readers.iter().filter(|(_, reader)| reader.sources.values().any(is_meant));
        for id in readers.map(|(&id, _)| id).collect::<Vec<_>>() {
            let Some((reader, mut turn)) = self.open(id) else { continue };
            for source in reader.sources.values_mut().filter(|source| is_meant(source)) {
                source.renew(&mut reader.lease_check_at, &mut turn);
            }
        }
    }
}

impl Core {
    pub(in crate::core) fn remove_source(&mut self, id: EntityId, writer: Guid) {
        self.abandon_staged(id, writer);
        let Some((reader, mut turn)) = self.inbox.open(id) else { return };
        let Some(source) = reader.sources.remove(&writer) else { return };
        turn.entities.raise(id, StatusKind::SubscriptionMatched, |statuses| statuses.count_match(writer, false));
        source.count(-i64::from(source.is_alive), -i64::from(!source.is_alive), &mut turn);
        reader.cache.remove_writer(writer, &reader.sources, &mut turn);
    }
}
